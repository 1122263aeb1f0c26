//! Adds a probe's small signal where a loop is opened.

use super::{Kind, Pace, Pins, Site, Traits};
use crate::blocks::Wires;
use crate::margins::Probe;
use crate::sim::Block;

#[derive(Debug)]
pub struct Injector(pub Probe);

impl Kind for Injector {
    fn type_name(&self) -> &str {
        "injector"
    }

    fn traits(&self) -> Traits {
        Traits::built_in(Pace::Arithmetic)
    }

    fn build(&self, _: &Pins, wires: Wires, _: &Site) -> Box<dyn Block> {
        Box::new(crate::margins::Injector::new(self.0, wires.writes[0].clone()))
    }
}
