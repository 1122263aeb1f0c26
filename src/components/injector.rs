//! Adds a probe's small signal where a loop is opened.

use super::{Kind, Pace, Pins, Site, Traits};
use crate::margins::{Excitation, Probe, Variant};
use crate::sim::Tick;

#[derive(Debug)]
pub struct Injector(pub Probe);

impl Kind for Injector {
    fn type_name(&self) -> &str {
        "injector"
    }

    fn traits(&self) -> Traits {
        Traits::built_in(Pace::Arithmetic)
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, _: &Site) {
        let probe = self.0;
        let mut signal = tick.read(pins.reads[0]);
        if probe.variant != Variant::Quiet {
            let (excitation, start) = (Excitation::of(probe), probe.start());
            let sample = move |rows: u64| probe.rms() * excitation.at((rows / probe.every) as usize, probe.is_burst());
            signal = signal + tick.of_row(move |row| row.k.checked_sub(start).map_or(0.0, &sample));
        }
        tick.write(pins.writes[0], signal);
    }
}
