//! The runs that a requirement compares with: those with other devices.

use std::ops::ControlFlow;

use crate::circuit::SignalId;
use crate::plan::Purpose;
use crate::sim::{Batch, Recorder, Rig, Status};

/// A loop that is run beside the plan's own, of which one signal is recorded.
pub struct Reference<'a> {
    pub purpose: Purpose,
    rig: Rig<'a>,
    recorder: Recorder,
    pub statuses: Vec<Status>,
}

impl<'a> Reference<'a> {
    pub fn new(purpose: Purpose, rig: Rig<'a>, SignalId(signal): SignalId) -> Self {
        Self { purpose, recorder: Recorder::new(&rig.signals[signal..=signal]), rig, statuses: Vec::new() }
    }

    pub fn run(&mut self, batch: &Batch) {
        self.recorder.reset(batch);
        // Whoever runs the plan's own loop next will see that the campaign was stopped.
        let _stopped = self.rig.run(batch, |tile| {
            self.recorder.record(tile, batch);
            ControlFlow::Continue(())
        });
        self.statuses = batch.statuses().to_vec();
    }

    /// The recorded signal in one lane.
    pub fn values(&self, lane: usize) -> &[f64] {
        &self.recorder.traces[lane].signals[0]
    }
}
