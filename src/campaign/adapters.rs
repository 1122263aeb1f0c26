//! FMUs and classes, as plants and as devices.

use std::path::PathBuf;
use std::sync::Arc;

use crate::device::{Controller, Fault, Pulse};
use crate::fmi::{Fmu, Slave};
use crate::plan::{ClassRef, Instance};
use crate::plant::Mechanism;
use crate::sim::Row;

pub(super) struct FmuBlock {
    pub fmu: Arc<Fmu>,
    /// Where it is unpacked.
    pub folder: PathBuf,
    /// The variables to set and to get. As a device, the one that takes the setpoint comes last.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub pulse: Pulse,
    pub slave: Option<Slave>,
}

impl FmuBlock {
    fn start(&mut self, params: &[(&str, f64)]) -> Result<&Slave, String> {
        self.pulse.during(|| {
            let slave = self
                .slave
                .take()
                .map_or_else(|| Slave::load(self.fmu.clone(), &self.folder, &self.inputs, &self.outputs), Ok)?;
            let slave = self.slave.insert(slave);
            slave.begin(params).map(|()| &*slave)
        })
    }

    fn slave(&self) -> &Slave {
        self.slave.as_ref().expect("a run has begun")
    }
}

impl Mechanism for FmuBlock {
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

fn at(tick: u64) -> impl Fn(String) -> Fault {
    move |why| Fault::Error(format!("at tick {tick}, in the device: {why}"))
}

/// A tick sets the inputs, takes a step, and then reads the outputs.
impl Controller for FmuBlock {
    fn begin(&mut self, params: &[(&str, f64)]) -> Result<(), Fault> {
        self.start(params).map(drop).map_err(at(0))
    }

    fn set_setpoint(&mut self, row: Row, value: f64) -> Result<(), Fault> {
        self.pulse.during(|| self.slave().set_input(self.inputs.len() - 1, value)).map_err(at(row.k))
    }

    fn tick(&mut self, row: Row, reads: &[f64], writes: &mut [f64], dt: f64) -> Result<(), Fault> {
        self.advance(row, reads, dt, writes).map_err(at(row.k))
    }

    fn end(&mut self) -> Result<(), Fault> {
        Mechanism::end(self).map_err(Fault::Error)
    }
}

pub(super) struct ClassBlock {
    pub class: Arc<ClassRef>,
    pub instance: Option<Box<dyn Instance>>,
}

impl ClassBlock {
    fn start(&mut self, params: &[(&str, f64)]) -> Result<(), String> {
        let class = self.class.class.as_ref().ok_or_else(|| format!("`{}` was not loaded", self.class.name))?;
        class.instantiate(params).map(|instance| self.instance = Some(instance))
    }

    fn instance(&mut self) -> &mut dyn Instance {
        self.instance.as_deref_mut().expect("a run has begun")
    }
}

impl Mechanism for ClassBlock {
    fn begin(&mut self, params: &[(&str, f64)], outputs: &mut [f64]) -> Result<(), String> {
        self.start(params)?;
        self.instance().output().map(|output| outputs[0] = output)
    }

    fn advance(&mut self, _: Row, inputs: &[f64], dt: f64, outputs: &mut [f64]) -> Result<(), String> {
        self.instance().step(inputs[0], dt).map(|output| outputs[0] = output)
    }

    fn end(&mut self) -> Result<(), String> {
        Ok(())
    }
}

impl Controller for ClassBlock {
    fn begin(&mut self, params: &[(&str, f64)]) -> Result<(), Fault> {
        self.start(params).map_err(at(0))
    }

    fn set_setpoint(&mut self, row: Row, value: f64) -> Result<(), Fault> {
        self.instance().set_setpoint(value).map_err(at(row.k))
    }

    fn tick(&mut self, row: Row, reads: &[f64], writes: &mut [f64], dt: f64) -> Result<(), Fault> {
        self.instance().step(reads[0], dt).map(|command| writes[0] = command).map_err(at(row.k))
    }
}
