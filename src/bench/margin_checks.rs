//! A run's stability margins: from its model if that is linear, else from the runs of its probes.

use super::Job;
use super::reference::Reference;
use crate::circuit::{Linearised, SignalId};
use crate::evidence::Place;
use crate::judge::{Check, Verdict};
use crate::margins::{Excitation, FrequencyResponse, Margins, Network, Point, Probe, Responses, measure};
use crate::plan::{Bounds, Loop, Measure, Purpose};
use crate::sim::{Batch, Status};

/// Where a run's loop is opened, and the amplitude asked for.
#[derive(Clone, Copy, PartialEq)]
struct Opening {
    run: u64,
    signal: SignalId,
    amplitude: Option<f64>,
}

/// A loop's margins, and its response to samples `dt` apart.
struct Found {
    margins: Margins,
    points: Vec<Point>,
    dt: f64,
}

#[derive(Default)]
pub struct MarginChecks {
    linear: Option<Linearised>,
    network: Network,
    excitations: Vec<(Probe, [Excitation; 2])>,
    pub drawn: Responses,
    /// Requirements on one opening most often follow each other.
    latest: Option<(Opening, Result<Margins, Check>)>,
}

fn inconclusive(why: impl ToString) -> Check {
    Check::unmeasured(Verdict::Inconclusive, why.to_string())
}

impl MarginChecks {
    pub fn new(wired: &Loop) -> Self {
        Self { linear: wired.circuit.small_signal(&wired.timeline), ..Self::default() }
    }

    pub fn reset(&mut self, batch: &Batch) {
        for node in self.linear.iter_mut().flat_map(|linear| &mut linear.nodes) {
            node.reset(batch);
        }
        self.latest = None;
    }

    fn by_injection(
        &mut self,
        opening: Opening,
        references: &[Reference],
        lane: usize,
        dt: f64,
    ) -> Result<Found, Check> {
        let mut probes = Vec::new();
        let mut traces = Vec::new();
        for reference in references {
            let Purpose::Probe(probe) = reference.purpose else { continue };
            if (probe.signal, probe.amplitude) != (opening.signal, opening.amplitude) {
                continue;
            }
            match &reference.statuses[lane] {
                Status::Ok => {}
                Status::Error { message, .. } | Status::NotRun { message } => {
                    return Err(Check::unmeasured(Verdict::Error, format!("during injection: {message}")));
                }
                _ => {
                    let why = "the loop diverged when a small signal was injected, so it is unstable";
                    return Err(Check::unmeasured(Verdict::Fail, why));
                }
            }
            probes.push(probe);
            traces.push(reference.values(lane));
        }
        let (&[quiet, full, half], Ok(traces)) = (&probes[..], traces.try_into()) else {
            unreachable!("each opening has a set of three probes")
        };
        let known = self.excitations.iter().position(|(known, _)| *known == quiet).unwrap_or_else(|| {
            self.excitations.push((quiet, [full, half].map(Excitation::new)));
            self.excitations.len() - 1
        });
        let dt = dt * quiet.every as f64;
        let (margins, points) = measure(&self.excitations[known].1, traces, dt).map_err(inconclusive)?;
        Ok(Found { margins, points, dt })
    }

    pub fn check(
        &mut self,
        job: &Job,
        (wanted, signal, bounds): (&Measure, SignalId, Bounds),
        references: &[Reference],
        batch: &Batch,
        (lane, at): (usize, Place),
    ) -> Check {
        let opening = Opening { run: batch.runs[lane], signal, amplitude: wanted.amplitude };
        let known = self.latest.take().filter(|(latest, _)| *latest == opening).map(|(_, found)| found);
        let found = known.unwrap_or_else(|| {
            let is_drawn = (at.design, at.unit) == (0, 0);
            let Found { margins, points, dt } = match &self.linear {
                None => self.by_injection(opening, references, lane, job.scenario.timeline.dt())?,
                Some(Linearised { dt, nodes }) => {
                    self.network.reset(job.scenario.signals().names().len());
                    for node in nodes {
                        node.write(&mut self.network, batch, lane);
                    }
                    let (margins, points) = self.network.margins(signal.0, *dt).map_err(inconclusive)?;
                    let points = if is_drawn { self.network.densely(signal.0, &points) } else { points };
                    Found { margins, points, dt: *dt }
                }
            };
            if is_drawn {
                let measured = self.linear.is_none();
                self.drawn.add([FrequencyResponse::new(opening.run, &wanted.signal.text, measured, &points, dt)]);
            }
            Ok(margins)
        });
        let check = found.as_ref().map_or_else(Check::clone, |margins| margins.check(wanted.metric, bounds));
        self.latest = Some((opening, found));
        check
    }
}
