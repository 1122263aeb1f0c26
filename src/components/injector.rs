//! Adds a probe's small signal where a loop is opened.

use super::{Kind, Pace, Pins, Site, Traits};
use crate::margins::{AMPLITUDE_AT_REST, Excitation, PEAKS_PER_AMPLITUDE, Probe};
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
        let Probe { start, every, period, amplitude, .. } = self.0;
        let samples = Excitation::new(self.0).samples;
        let sample = tick
            .of_row(move |row| row.k.checked_sub(start).map_or(0.0, |rows| samples[(rows / every) as usize % period]));
        let signal = tick.read(pins.reads[0]);
        let amplitude = amplitude.map(|amplitude| tick.scope.constant(amplitude)).unwrap_or_else(|| {
            let peak = tick.carried(0.0);
            let has_begun = tick.of_row(move |row| f64::from(row.k >= start)).above(0.0);
            tick.keep(&peak, has_begun.select(peak.now, signal.abs().max_or(peak.now)));
            peak.now.above(0.0).select(peak.now / PEAKS_PER_AMPLITUDE, AMPLITUDE_AT_REST)
        });
        tick.write(pins.writes[0], signal + amplitude * sample);
    }
}
