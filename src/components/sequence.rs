//! A scenario's steps, each of which is a signal that is 1 while it is active.

use super::{Kind, Pace, Pins, Site, Traits};
use crate::sim::{Step, Tick};

#[derive(Debug)]
pub struct Sequence(pub Vec<Step>);

impl Kind for Sequence {
    fn type_name(&self) -> &str {
        "sequence"
    }

    fn traits(&self) -> Traits {
        Traits::built_in(Pace::Arithmetic)
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, _: &Site) {
        for (&signal, is_active) in pins.writes.iter().zip(tick.sequence(&self.0)) {
            tick.write(signal, is_active);
        }
    }
}
