//! A signal that is worked out from others at the end of each row.

use super::{Kind, Pace, Pins, Site, Traits};
use crate::sim::{Expression, Tick};

#[derive(Debug)]
pub struct Derived(pub Expression);

impl Kind for Derived {
    fn type_name(&self) -> &str {
        "signal"
    }

    fn traits(&self) -> Traits {
        Traits::built_in(Pace::Arithmetic)
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, _: &Site) {
        let value = self.0.value(tick);
        tick.write(pins.writes[0], value);
    }
}
