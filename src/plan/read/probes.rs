//! Checks where each stability margin opens its loop, and adds the runs that measure those that no model gives.

use super::Reader;
use crate::circuit::{Stage, Taps};
use crate::margins::Probe;
use crate::plan::{Form, Loop, Measure, Purpose, Requirement};

impl Reader<'_> {
    pub(super) fn probes(&self, own: &Loop, covering: &[&Requirement], taps: &[Taps]) -> Vec<Loop> {
        let Loop { circuit, timeline, .. } = own;
        let mut loops: Vec<Loop> = Vec::new();
        for (requirement, taps) in covering.iter().zip(taps) {
            let Form::Metric(measure, _) = &requirement.form else { continue };
            let Some(signal) = taps.signal.filter(|_| measure.metric.is_margin()) else { continue };
            let writer = circuit.writer(signal).map(|place| &circuit.nodes[place]);
            let writer = writer.filter(|writer| matches!(writer.stage, Stage::Plant | Stage::Device));
            if circuit.devices().next().is_none() {
                self.refuse(requirement.id.at, "a log has no loop to open, so it cannot show a stability margin");
                continue;
            }
            let Some(writer) = writer else {
                let Measure { signal: name, .. } = measure;
                let why = format!("a loop is opened at an output of a device or of the plant, which `{name}` is not");
                self.refuse(name.at, why);
                continue;
            };
            if circuit.small_signal(timeline).is_some() {
                continue;
            }
            for probe in Probe::set(signal, measure.amplitude, writer.pins.every(timeline), timeline) {
                if loops.iter().all(|known| known.purpose != Purpose::Probe(probe)) {
                    loops.push(Loop {
                        circuit: circuit.probed(probe),
                        timeline: timeline.with_last(probe.last_row()),
                        purpose: Purpose::Probe(probe),
                    });
                }
            }
        }
        loops
    }
}
