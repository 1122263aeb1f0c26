//! The runs that measure a loop's margins, each made when it is asked for.

use std::ops::ControlFlow;

use super::Job;
use super::assembly::Assembly;
use crate::judge::{Check, Verdict};
use crate::margins::{Probe, Recording};
use crate::sim::{Batch, Rig, Status};

/// The runs of a sweep mostly ask for the same few probes, so the rigs of so many are kept.
pub const KEPT_RIGS: usize = 16;

pub struct Probes<'a> {
    job: Job<'a>,
    /// The latest last.
    rigs: Vec<(Probe, Rig<'a>)>,
}

impl<'a> Probes<'a> {
    pub fn new(job: Job<'a>) -> Self {
        Self { job, rigs: Vec::new() }
    }

    /// Runs a batch of one run with a probe. If that does not end well, gives the check that stands for all its margins.
    pub fn run(&mut self, probe: Probe, batch: &Batch) -> Result<Recording, Check> {
        let error = |why: &str| Check::unmeasured(Verdict::Error, format!("during injection: {why}"));
        let mut rig = match self.rigs.iter().position(|(known, _)| *known == probe) {
            Some(place) => self.rigs.remove(place).1,
            None => {
                let wired = self.job.scenario.loops[0].probed(probe);
                let assembly = Assembly::plain(&wired, 0, self.job.shape(&wired, 1));
                self.job.rig(assembly, |_| ()).map_err(|why| error(&why.to_string()))?.0
            }
        };
        let column = rig.signals[probe.signal.0].clone();
        let mut recording = Recording::default();
        let mut next = probe.start();
        let flow = rig.run(batch, |tile| {
            for slot in tile.slots(0, probe.after) {
                recording.peak = recording.peak.max(column.get(slot, 0).abs());
            }
            while next < tile.end() {
                recording.samples.push(column.get((next - tile.first) as usize, 0));
                next += probe.every;
            }
            ControlFlow::Continue(())
        });
        self.rigs.drain(..self.rigs.len().saturating_sub(KEPT_RIGS));
        self.rigs.push((probe, rig));
        match &batch.statuses()[0] {
            _ if flow.is_break() => Err(error("the campaign was stopped")),
            Status::Ok | Status::Done { .. } => Ok(recording),
            Status::Error { message, .. } | Status::NotRun { message } => Err(error(message)),
            _ => Err(Check::unmeasured(
                Verdict::Fail,
                "the loop diverged as it ran on past the scenario's end, so it is unstable",
            )),
        }
    }
}
