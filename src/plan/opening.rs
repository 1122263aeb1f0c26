//! How a scenario's stability margins are found: from its model, or by runs with a small signal injected.

use super::model::Model;
use super::reader::Reader;
use super::requirement::{Form, Requirement};
use super::scenario::Loop;
use super::spec::{Channel, DeviceKind, PlantKind, Solver};
use crate::sim::{Timeline, split_ticks};

/// A signal added where the loop is opened, once the scenario has brought the loop to its operating point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Probe {
    /// The place of the signal.
    pub signal: usize,
    /// Its root mean square, if not a hundredth of the signal's peak in the scenario.
    pub amplitude: Option<f64>,
    /// 0 adds nothing. 1 and 2 add different signals, the second half as large.
    pub variant: u8,
    /// The first row, the rows between samples, and the samples in a period. Two periods are run.
    pub start: u64,
    pub every: u64,
    pub period: usize,
}

impl Model {
    /// The rows between a device's ticks.
    fn ticks(&self, device: usize, timeline: &Timeline) -> u64 {
        self.devices[device].period.map_or(1, |period| split_ticks(period, timeline.dt()).0.max(1))
    }

    /// The time between samples, if for small signals the loop is linear and the same in every sample.
    pub fn linear_period(&self, timeline: &Timeline) -> Option<f64> {
        let PlantKind::Linear { solver, .. } = self.plant.kind else { return None };
        let is_linear = |channel: &Channel| {
            let off = |key| channel.get(key).is_none() || channel.param(key).is_some_and(|param| param.is(0.0));
            off("stuck") && off("deadband") && channel.get("gain").is_none_or(|_| channel.param("gain").is_some())
        };
        let (every, mut channels) = (self.ticks(0, timeline), self.sensors.iter().chain(&self.actuators));
        let in_step = (0..self.devices.len())
            .all(|i| matches!(self.devices[i].kind, DeviceKind::Pid(_)) && self.ticks(i, timeline) == every);
        let steady =
            if every == 1 { channels.all(is_linear) } else { channels.next().is_none() && solver == Solver::Exact };
        (in_step && steady).then(|| timeline.time(every))
    }
}

impl Reader<'_> {
    /// Checks where each margin opens the loop. Returns the runs that measuring them takes, if the model will not do.
    pub(super) fn probes(&self, own: &Loop, covering: &[&Requirement]) -> Vec<Loop> {
        let (Loop { model, signals, timeline, .. }, mut probes) = (own, Vec::<Loop>::new());
        for requirement in covering {
            let Form::Metric(measure, _) = &requirement.form else { continue };
            let Some(signal) = signals.find(&measure.signal.text).filter(|_| measure.metric.is_margin()) else {
                continue;
            };
            let writes = |names: &[super::Name]| names.iter().any(|name| signals.find(&name.text) == Some(signal));
            let writer = model.devices.iter().position(|device| writes(&device.writes));
            if model.devices.is_empty() {
                self.refuse(requirement.id.at, "a log has no loop to open, so it cannot show a stability margin");
            } else if writer.is_none() && !writes(&model.plant.outputs) {
                self.refuse(
                    measure.signal.at,
                    format!(
                        "a loop is opened at an output of a device or of the plant, which `{}` is not",
                        measure.signal
                    ),
                );
            } else if model.linear_period(timeline).is_none() {
                let every = writer.map_or(1, |device| model.ticks(device, timeline));
                let (start, period) = (
                    timeline.rows().next_multiple_of(every),
                    (timeline.last() / every).next_power_of_two().clamp(256, 1 << 16),
                );
                for variant in 0..3 {
                    let probe = Some(Probe {
                        signal,
                        amplitude: measure.amplitude,
                        variant,
                        start,
                        every,
                        period: period as usize,
                    });
                    if probes.iter().all(|known| known.probe != probe) {
                        probes.push(Loop {
                            probe,
                            timeline: timeline.with_last(start + 2 * period * every),
                            ..own.clone()
                        });
                    }
                }
            }
        }
        probes
    }
}
