//! Plants whose code is not ours, and which serve one run at a time.

use super::Pins;
use crate::lanes::Column;
use crate::sim::{Batch, Hook, Param, Read, Row, Status, Tick};

/// An error is the text that the evidence keeps.
pub trait Mechanism {
    fn begin(&mut self, params: &[(&str, f64)], outputs: &mut [f64]) -> Result<(), String>;

    /// Moves on by `dt` from this row, with the inputs held.
    fn advance(&mut self, row: Row, inputs: &[f64], dt: f64, outputs: &mut [f64]) -> Result<(), String>;

    /// Closes a run that `begin` opened, unless the plant has failed in it.
    fn end(&mut self) -> Result<(), String>;
}

/// A mechanism in the first lane, for batches of one run.
struct OneLane<M> {
    mechanism: M,
    params: Vec<(String, Param)>,
    dt: f64,
    /// The inputs of the row before.
    inputs: Vec<Column>,
    outputs: Vec<Column>,
    held: Vec<f64>,
    measured: Vec<f64>,
    is_well: bool,
    /// The row that its outputs are those of.
    reached: Row,
}

const START: Row = Row { k: 0, slot: 0, t: 0.0 };

/// Has each row but the first begin by advancing a mechanism to it.
pub(super) fn call(mechanism: impl Mechanism + 'static, pins: &Pins, tick: &mut Tick) {
    let mut inputs: Vec<_> = pins.reads.iter().map(|&read| tick.read(read)).collect();
    if let Some(signal) = pins.disturbance {
        inputs[0] = inputs[0] + tick.read(Read { signal, late: true });
    }
    let inputs: Vec<Column> = inputs.into_iter().map(|input| tick.record(input)).collect();
    let outputs: Vec<Column> = pins.writes.iter().map(|_| tick.scope.memory.held()).collect();
    tick.call(OneLane {
        mechanism,
        params: pins.params.numbers().map(|(name, param)| (name.to_owned(), param)).collect(),
        dt: tick.timeline.dt(),
        held: vec![0.0; inputs.len()],
        measured: vec![0.0; outputs.len()],
        inputs,
        outputs: outputs.clone(),
        is_well: false,
        reached: START,
    });
    for (&signal, output) in pins.writes.iter().zip(&outputs) {
        tick.write(signal, tick.scope.each_row_alike(output));
    }
}

impl<M: Mechanism> OneLane<M> {
    fn note(&mut self, outcome: Result<(), String>, row: u64, batch: &Batch) {
        self.is_well = outcome.is_ok();
        if let Err(why) = outcome {
            batch.end(0, Status::Error { row, message: format!("at tick {row}, in the plant: {why}") });
        }
    }
}

impl<M: Mechanism> Hook for OneLane<M> {
    fn reset(&mut self, batch: &Batch) {
        self.is_well = false;
        self.reached = START;
        if !batch.ended_before(0) {
            let params: Vec<_> =
                self.params.iter().map(|(name, param)| (name.as_str(), batch.value(*param, 0))).collect();
            let outcome = self.mechanism.begin(&params, &mut self.measured);
            self.note(outcome, 0, batch);
        }
    }

    fn call(&mut self, row: Row, batch: &Batch) {
        for (value, column) in self.held.iter_mut().zip(&self.inputs) {
            *value = column.get(row.slot, 0);
        }
        // A value that is not finite ends the run as diverged, and is not passed on.
        if row.k > 0
            && self.is_well
            && !batch.ended_before(row.k)
            && !batch.stopped()
            && self.held.iter().chain(&self.measured).all(|value| value.is_finite())
        {
            let outcome = self.mechanism.advance(self.reached, &self.held, self.dt, &mut self.measured);
            self.note(outcome, row.k, batch);
            self.reached = row;
        }
        for (column, &value) in self.outputs.iter().zip(&self.measured) {
            column.broadcast(value);
        }
    }

    fn finish(&mut self, batch: &Batch) {
        if self.is_well {
            let outcome = self.mechanism.end();
            self.note(outcome, self.reached.k + 1, batch);
        }
    }
}
