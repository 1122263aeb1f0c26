//! An FMU while it runs.

use std::path::PathBuf;
use std::sync::Arc;

use crate::components::mechanism::Mechanism;
use crate::components::{Controller, Fault};
use crate::fmi::{Fmu, Slave};
use crate::isolate::Pulse;
use crate::sim::Row;

/// An FMU in a child process.
pub struct Running {
    pub fmu: Arc<Fmu>,
    /// Where it is unpacked.
    pub folder: PathBuf,
    /// The variables to set and to get. As a device, the one that takes the setpoint comes last.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Its parameters that are text.
    pub texts: Vec<(String, String)>,
    pub pulse: Pulse,
    pub slave: Option<Slave>,
}

impl Running {
    fn start(&mut self, params: &[(&str, f64)]) -> Result<&Slave, String> {
        self.pulse.during(|| {
            let slave = self
                .slave
                .take()
                .map_or_else(|| Slave::load(self.fmu.clone(), &self.folder, &self.inputs, &self.outputs), Ok)?;
            let slave = self.slave.insert(slave);
            slave.begin(params, &self.texts).map(|()| &*slave)
        })
    }

    fn slave(&self) -> &Slave {
        self.slave.as_ref().expect("a run has begun")
    }
}

impl Mechanism for Running {
    fn begin(&mut self, params: &[(&str, f64)], outputs: &mut [f64]) -> Result<(), String> {
        self.start(params)?;
        self.pulse.during(|| self.slave().get_outputs(outputs))
    }

    #[inline(always)]
    fn advance(&mut self, row: Row, inputs: &[f64], dt: f64, outputs: &mut [f64]) -> Result<(), String> {
        let slave = self.slave();
        self.pulse.during(|| {
            inputs.iter().enumerate().try_for_each(|(place, &value)| slave.set_input(place, value))?;
            slave.step(row.t, dt).and_then(|()| slave.get_outputs(outputs))
        })
    }

    fn end(&mut self) -> Result<(), String> {
        self.pulse.during(|| self.slave.as_mut().map_or(Ok(()), Slave::end))
    }
}

/// A tick sets the inputs, takes a step, and then reads the outputs.
impl Controller for Running {
    fn begin(&mut self, params: &[(&str, f64)]) -> Result<(), Fault> {
        self.start(params).map(drop).map_err(Fault::at(0))
    }

    fn set_setpoint(&mut self, row: Row, value: f64) -> Result<(), Fault> {
        self.pulse.during(|| self.slave().set_input(self.inputs.len() - 1, value)).map_err(Fault::at(row.k))
    }

    fn tick(&mut self, row: Row, reads: &[f64], writes: &mut [f64], dt: f64) -> Result<(), Fault> {
        self.advance(row, reads, dt, writes).map_err(Fault::at(row.k))
    }

    fn end(&mut self) -> Result<(), Fault> {
        Mechanism::end(self).map_err(Fault::Error)
    }
}
