//! Plants whose code is not ours, and which serve one run at a time.

use super::Pins;
use crate::blocks::{Terminals, Wires};
use crate::sim::{Batch, Block, Param, Row, Status};

/// An error is the text that the evidence keeps.
pub trait Mechanism {
    fn begin(&mut self, params: &[(&str, f64)], outputs: &mut [f64]) -> Result<(), String>;

    /// Moves on by `dt` from this row, with the inputs held.
    fn advance(&mut self, row: Row, inputs: &[f64], dt: f64, outputs: &mut [f64]) -> Result<(), String>;

    /// Closes a run that `begin` opened, unless the plant has failed in it.
    fn end(&mut self) -> Result<(), String>;
}

/// A mechanism in the first lane, for batches of one run.
pub struct ForeignPlant<M> {
    mechanism: M,
    params: Vec<(String, Param)>,
    terminals: Terminals,
    dt: f64,
    inputs: Vec<f64>,
    outputs: Vec<f64>,
    /// The latest row, while the mechanism is well.
    row: Option<u64>,
}

impl<M: Mechanism> ForeignPlant<M> {
    pub fn new(mechanism: M, plant: &Pins, wires: Wires) -> Self {
        let (terminals, dt) = (wires.terminals(), wires.dt);
        let params = plant.params.numbers().map(|(name, param)| (name.to_owned(), param)).collect();
        Self {
            mechanism,
            params,
            inputs: vec![0.0; terminals.inputs.len()],
            outputs: vec![0.0; terminals.outputs.len()],
            terminals,
            dt,
            row: None,
        }
    }

    fn note(&mut self, outcome: Result<(), String>, row: u64, batch: &Batch) {
        self.row = outcome.is_ok().then_some(row);
        if let Err(why) = outcome {
            batch.end(0, Status::Error { row, message: format!("at tick {row}, in the plant: {why}") });
        }
    }
}

impl<M: Mechanism> Block for ForeignPlant<M> {
    fn reset(&mut self, batch: &Batch) {
        self.row = None;
        if !batch.ended_before(0) {
            let params: Vec<_> =
                self.params.iter().map(|(name, param)| (name.as_str(), batch.value(*param, 0))).collect();
            let outcome = self.mechanism.begin(&params, &mut self.outputs);
            self.note(outcome, 0, batch);
        }
    }

    fn step(&mut self, row: Row, _: &Batch) {
        self.terminals.outputs.iter().zip(&self.outputs).for_each(|(column, &value)| column.broadcast(row.slot, value));
    }

    fn advance(&mut self, row: Row, batch: &Batch) {
        self.inputs.iter_mut().zip(&self.terminals.inputs).for_each(|(value, column)| *value = column.get(row.slot, 0));
        self.terminals.disturbance.iter().for_each(|disturbance| self.inputs[0] += disturbance.get(row.slot, 0));
        // A value that is not finite ends the run as diverged, and is not passed on.
        if self.row.is_some()
            && !batch.ended_before(row.k + 1)
            && !batch.stopped()
            && self.inputs.iter().chain(&self.outputs).all(|value| value.is_finite())
        {
            let outcome = self.mechanism.advance(row, &self.inputs, self.dt, &mut self.outputs);
            self.note(outcome, row.k + 1, batch);
        }
    }

    fn finish(&mut self, batch: &Batch) {
        if let Some(row) = self.row {
            let outcome = self.mechanism.end();
            self.note(outcome, row + 1, batch);
        }
    }
}
