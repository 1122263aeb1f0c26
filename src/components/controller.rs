//! Devices that serve one run at a time.

use super::{Fault, Pins};
use crate::lanes::Column;
use crate::sim::{Batch, Hook, Param, Row, Status, Tick};

/// Code that is not ours, behind the steps that the line protocol has.
pub trait Controller {
    /// Clears the state, then sets each parameter.
    fn begin(&mut self, params: &[(&str, f64)]) -> Result<(), Fault>;

    fn set_setpoint(&mut self, row: Row, value: f64) -> Result<(), Fault>;

    /// `reads` are all but the setpoint.
    fn tick(&mut self, row: Row, reads: &[f64], writes: &mut [f64], dt: f64) -> Result<(), Fault>;

    /// Closes a run that `begin` opened, unless the controller has failed in it.
    fn end(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

/// A controller in the first lane, for batches of one run.
struct OneLane<C> {
    controller: C,
    params: Vec<(String, Param)>,
    /// Rows and seconds between its ticks.
    every: u64,
    dt: f64,
    setpoint: Option<Column>,
    inputs: Vec<Column>,
    outputs: Vec<Column>,
    /// The setpoint that it was last told of.
    sent: f64,
    reads: Vec<f64>,
    writes: Vec<f64>,
    /// The row after the latest tick, while the controller is well.
    next_row: Option<u64>,
}

/// Has the tick call a controller.
pub(super) fn call(controller: impl Controller + 'static, pins: &Pins, tick: &mut Tick) {
    let mut inputs = Vec::new();
    for &read in &pins.reads {
        let value = tick.read(read);
        inputs.push(tick.record(value));
    }
    let mut params: Vec<_> = pins.params.numbers().map(|(name, param)| (name.to_owned(), param)).collect();
    // Firmware lets `out_min` follow `out_max` until it is set.
    params.sort_by_key(|(name, _)| name == "out_min");
    let outputs: Vec<Column> = pins.writes.iter().map(|_| tick.scope.memory.held()).collect();
    tick.call(OneLane {
        controller,
        params,
        every: pins.every(tick.timeline),
        dt: pins.dt(tick.timeline),
        setpoint: pins.setpoint.map(|place| inputs.remove(place)),
        sent: f64::NAN,
        reads: vec![0.0; inputs.len()],
        writes: vec![0.0; outputs.len()],
        inputs,
        outputs: outputs.clone(),
        next_row: None,
    });
    for (&signal, output) in pins.writes.iter().zip(&outputs) {
        tick.write(signal, tick.scope.each_row_alike(output));
    }
}

impl<C: Controller> OneLane<C> {
    #[inline(always)]
    fn tick(&mut self, row: Row) -> Result<(), Fault> {
        for (value, column) in self.reads.iter_mut().zip(&self.inputs) {
            *value = column.get(row.slot, 0);
        }
        let setpoint = self.setpoint.as_ref().map(|column| column.get(row.slot, 0));
        if !self.reads.iter().chain(&setpoint).all(|value| value.is_finite()) {
            return Err(Fault::Overflow);
        }
        if let Some(setpoint) = setpoint.filter(|&setpoint| setpoint != self.sent) {
            self.controller.set_setpoint(row, setpoint)?;
            self.sent = setpoint;
        }
        self.controller.tick(row, &self.reads, &mut self.writes, self.dt)
    }

    #[cold]
    fn fail(&mut self, fault: Fault, row: u64, batch: &Batch) {
        let status = match fault {
            Fault::Error(message) => Status::Error { row, message },
            Fault::Dead(message) => Status::NotRun { message },
            Fault::Overflow => Status::Diverged { row },
        };
        if !matches!(status, Status::Diverged { .. }) {
            self.next_row = None;
        }
        batch.end(0, status);
        self.writes.fill(f64::NAN);
    }
}

impl<C: Controller> Hook for OneLane<C> {
    fn reset(&mut self, batch: &Batch) {
        self.sent = f64::NAN;
        self.next_row = None;
        if batch.ended_before(0) {
            return;
        }
        let params: Vec<_> = self.params.iter().map(|(name, param)| (name.as_str(), batch.value(*param, 0))).collect();
        match self.controller.begin(&params) {
            Ok(()) => self.next_row = Some(0),
            Err(fault) => self.fail(fault, 0, batch),
        }
    }

    fn call(&mut self, row: Row, batch: &Batch) {
        let is_due = self.every == 1 || row.k.is_multiple_of(self.every);
        if is_due && self.next_row.is_some() && !batch.ended_before(row.k) && !batch.stopped() {
            match self.tick(row) {
                Ok(()) => self.next_row = Some(row.k + 1),
                Err(fault) => self.fail(fault, row.k, batch),
            }
        }
        for (column, &value) in self.outputs.iter().zip(&self.writes) {
            column.broadcast(value);
        }
    }

    fn finish(&mut self, batch: &Batch) {
        if let Some(row) = self.next_row.take()
            && let Err(fault) = self.controller.end()
        {
            self.fail(fault, row, batch);
        }
    }
}

/// Refuses values that a 32-bit float cannot hold.
pub(super) fn fit_floats(values: &[f64]) -> Result<(), Fault> {
    if values.iter().all(|value| value.abs() <= f64::from(f32::MAX)) { Ok(()) } else { Err(Fault::Overflow) }
}
