//! Devices that serve one run at a time, as blocks.

use super::{Fault, Pins};
use crate::blocks::Wires;
use crate::sim::{Batch, Block, Param, Row, Status};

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
pub struct OneLane<C> {
    controller: C,
    params: Vec<(String, Param)>,
    pins: Wires,
    setpoint: Option<crate::sim::Column>,
    sent: f64,
    reads: Vec<f64>,
    writes: Vec<f64>,
    /// The row after the latest tick, while the controller is well.
    next_row: Option<u64>,
}

impl<C: Controller> OneLane<C> {
    pub fn new(controller: C, device: &Pins, mut pins: Wires) -> Self {
        let setpoint = device.setpoint.map(|place| pins.reads.remove(place));
        let mut params: Vec<_> = device.params.numbers().map(|(name, param)| (name.to_owned(), param)).collect();
        // Firmware lets `out_min` follow `out_max` until it is set.
        params.sort_by_key(|param| param.0 == "out_min");
        let (reads, writes) = (vec![0.0; pins.reads.len()], vec![0.0; pins.writes.len()]);
        Self { controller, params, pins, setpoint, sent: f64::NAN, reads, writes, next_row: None }
    }

    #[inline(always)]
    fn tick(&mut self, row: Row) -> Result<(), Fault> {
        self.reads.iter_mut().zip(&self.pins.reads).for_each(|(value, column)| *value = column.get(row.slot, 0));
        let setpoint = self.setpoint.as_ref().map(|column| column.get(row.slot, 0));
        if !self.reads.iter().chain(&setpoint).all(|value| value.is_finite()) {
            return Err(Fault::Overflow);
        }
        if let Some(setpoint) = setpoint.filter(|&setpoint| setpoint != self.sent) {
            self.controller.set_setpoint(row, setpoint)?;
            self.sent = setpoint;
        }
        self.controller.tick(row, &self.reads, &mut self.writes, self.pins.dt)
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

impl<C: Controller> Block for OneLane<C> {
    fn reset(&mut self, batch: &Batch) {
        (self.sent, self.next_row) = (f64::NAN, None);
        if batch.ended_before(0) {
            return;
        }
        let params: Vec<_> = self.params.iter().map(|(name, param)| (name.as_str(), batch.value(*param, 0))).collect();
        match self.controller.begin(&params) {
            Ok(()) => self.next_row = Some(0),
            Err(fault) => self.fail(fault, 0, batch),
        }
    }

    fn step(&mut self, row: Row, batch: &Batch) {
        if self.next_row.is_some() && !batch.ended_before(row.k) && !batch.stopped() {
            match self.tick(row) {
                Ok(()) => self.next_row = Some(row.k + 1),
                Err(fault) => self.fail(fault, row.k, batch),
            }
        }
        self.pins.writes.iter().zip(&self.writes).for_each(|(column, &value)| column.broadcast(row.slot, value));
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
