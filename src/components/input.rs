//! A signal that a scenario gives, which depends on the time alone.

use super::{Kind, Pace, Pins, Sampling, Site, SmallSignal, Traits};
use crate::blocks::{self, Wires};
use crate::margins::{Network, Term};
use crate::plan::Profile;
use crate::sim::{Batch, Block};

#[derive(Debug)]
pub struct Input(pub Profile);

impl Kind for Input {
    fn type_name(&self) -> &str {
        "input"
    }

    fn traits(&self) -> Traits {
        Traits::built_in(Pace::Arithmetic)
    }

    fn build(&self, _: &Pins, wires: Wires, _: &Site) -> Box<dyn Block> {
        Box::new(blocks::Input::new(&self.0, wires.writes[0].clone(), &wires.timeline))
    }

    fn small_signal(&self, pins: &Pins, _: Sampling) -> Option<Box<dyn SmallSignal>> {
        let signal = pins.writes[0].0;
        Some(Box::new(move |network: &mut Network, _: &Batch, _: usize| network.own(Term::of(signal, 1.0))))
    }
}
