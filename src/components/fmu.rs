//! A co-simulation FMU, as a plant or as a device.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::controller;
use super::mechanism::{self, Mechanism};
use super::{
    Component, Controller, Declaration, Fault, Isolation, Kind, Limit, Pace, Pins, Prepared, Reuse, Role, Rung, Site,
    Traits, Trouble, Type, Unlisted, pid,
};
use crate::fmi::{Causality, Description, Fmu, Slave};
use crate::isolate::Pulse;
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::read::{Node, Reader, listed, suggest};
use crate::plan::{Name, Params};
use crate::sim::{Row, Tick};

/// How long one call into an FMU may take.
const TIMEOUT: Duration = Duration::from_secs(10);

const FILE: Key = key("file", Shape::Text).required();
const PLANT_KEYS: [Key; 3] = [FILE, key("inputs", Shape::Names), key("outputs", Shape::Names)];

pub static PLANT: Type = Type {
    name: "fmu",
    doc: "An FMI 2 or 3 co-simulation.",
    traits: Traits {
        rung: Rung::SiL,
        runs_code: true,
        isolated: true,
        hosted: false,
        repeatable: true,
        exclusive: false,
        pace: Pace::Called,
    },
    keys: &PLANT_KEYS,
    defaults: Params::default,
    offer: Some(|| json!({})),
    read: |reader, declaration| read(Role::Plant, reader, declaration),
    hand_over: None,
};

pub static DEVICE: Type =
    Type { keys: &[FILE], read: |reader, declaration| read(Role::Device, reader, declaration), ..PLANT };

#[derive(Debug)]
struct Imported {
    role: Role,
    fmu: Arc<Fmu>,
    /// The variables that the component's reads and writes stand for.
    inputs: Vec<String>,
    outputs: Vec<String>,
}

fn parameter(fmu: &Fmu, name: &str) -> Unlisted {
    match fmu.description.find(name).map(|variable| variable.start) {
        Some(Some(start)) => Unlisted::Starts(start),
        Some(None) => Unlisted::Refused(format!(
            "the FMU's `{name}` cannot be set: it is a constant, an input, calculated or only a solver's guess; make it a parameter, and export the FMU again"
        )),
        None => {
            let settable = fmu.description.variables.iter().filter(|variable| variable.start.is_some());
            let hint = suggest(name, settable.map(|variable| variable.name.as_str()));
            Unlisted::Refused(format!("the FMU has no parameter `{name}`; {hint}"))
        }
    }
}

fn read(role: Role, reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    let node = declaration.node;
    let given = reader.required(node, FILE.name, "an `fmu`")?;
    let fmu = match Fmu::open(&reader.file(given, FILE.name)?) {
        Ok(fmu) => Arc::new(fmu),
        Err(why) => return reader.fail(given.at, format!("this FMU cannot be used: {why}")),
    };
    for (name, value) in reader.free_params(node) {
        match parameter(&fmu, &name.text) {
            Unlisted::Refused(why) => reader.refuse(name.at, why),
            _ => declaration.params.0.push((name.text, value)),
        }
    }
    let [input_key, output_key] = if role == Role::Plant { ["inputs", "outputs"] } else { ["reads", "writes"] };
    let (reads, inputs) = signals(reader, &fmu, node, input_key, Causality::Input);
    let (writes, outputs) = signals(reader, &fmu, node, output_key, Causality::Output);
    if role == Role::Plant && (reads.is_empty() || writes.is_empty()) {
        return reader
            .fail(node.at, "this FMU needs an input and an output that are single numbers or Booleans, to be a plant");
    }
    if writes.is_empty() {
        return reader.fail(node.at, "this FMU needs an output that is a single number or a Boolean, to be a device");
    }
    declaration.reads = reads;
    declaration.writes = writes;
    Some(Arc::new(Imported { role, fmu, inputs, outputs }))
}

/// The signals under a key, and the FMU's variables that they stand for. By default they are all those of a
/// causality. A device's signals may have other names, if they are as many and in the FMU's order.
fn signals(reader: &Reader, fmu: &Fmu, node: &Node, key: &str, causality: Causality) -> (Vec<Name>, Vec<String>) {
    let own: Vec<&str> = fmu.description.named(causality).collect();
    let Some(given) = node.get(key) else {
        return own
            .iter()
            .filter(|name| !["t", "run"].contains(name))
            .map(|&name| (Name::new(name, node.at), name.to_owned()))
            .unzip();
    };
    let names = reader.names(given, key);
    let exists = |name: &Name| {
        fmu.description
            .find(&name.text)
            .is_some_and(|found| causality == Causality::Output || found.causality == causality)
    };
    let keeps_places = names.iter().zip(&own).all(|(name, own)| !exists(name) || name.text == *own);
    if matches!(key, "reads" | "writes") && names.len() == own.len() && keeps_places && !names.iter().all(exists) {
        return (names, own.into_iter().map(Into::into).collect());
    }
    for name in names.iter().filter(|name| !exists(name)) {
        reader.refuse(name.at, format!("`{name}` cannot be among the FMU's {key}; those are {}", listed(&own)));
    }
    let variables = names.iter().map(|name| name.text.clone()).collect();
    (names, variables)
}

impl Kind for Imported {
    fn type_name(&self) -> &str {
        PLANT.name
    }

    fn traits(&self) -> Traits {
        PLANT.traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        let (folder, pulse) = site.native(self.origin());
        let mut inputs = self.inputs.clone();
        if let Some(place) = pins.setpoint {
            inputs[place..].rotate_left(1);
        }
        let running = Running {
            fmu: self.fmu.clone(),
            folder: folder.into(),
            inputs,
            outputs: self.outputs.clone(),
            pulse,
            slave: None,
        };
        match self.role {
            Role::Plant => mechanism::call(running, pins, tick),
            Role::Device => controller::call(running, pins, tick),
        }
    }

    fn document(&self, declared: &Component, place: Place) -> Value {
        let file = json!(place(&self.fmu.file));
        match self.role {
            Role::Plant => {
                keys::object(&PLANT_KEYS, [file, keys::names(&declared.reads), keys::names(&declared.writes)])
            }
            Role::Device => keys::object(&[FILE], [file]),
        }
    }

    fn origin(&self) -> Option<String> {
        Some(format!("{:?}", self.fmu.file))
    }

    fn prepare(&self, _: &Path) -> Result<Option<Prepared>, Trouble> {
        let scratch = tempfile::Builder::new().prefix("xiloop-fmu").tempdir();
        let scratch = scratch.map_err(|error| format!("cannot make a folder for the FMU: {error}"))?;
        self.fmu.unpack(scratch.path())?;
        let Description { version, tool, token, .. } = &self.fmu.description;
        Ok(Some(Prepared {
            path: scratch.path().to_owned(),
            label: self.fmu.file.file_name().unwrap_or_default().to_string_lossy().into(),
            identity: format!("FMI {version} from {tool}, {token}"),
            scratch: Some(scratch),
        }))
    }

    fn isolation(&self) -> Option<Isolation> {
        let reuse = if self.fmu.description.once_per_process { Reuse::Never } else { Reuse::AfterSuccess };
        Some(Isolation { timeout: TIMEOUT, reuse })
    }

    fn names_its_signals(&self) -> bool {
        true
    }

    fn unlisted(&self, name: &str) -> Unlisted {
        parameter(&self.fmu, name)
    }

    fn limits(&self, pins: &Pins) -> Vec<Limit> {
        if self.role == Role::Device { pid::output_limits(pins) } else { Vec::new() }
    }
}

/// An FMU in a child process.
struct Running {
    fmu: Arc<Fmu>,
    /// Where it is unpacked.
    folder: PathBuf,
    /// The variables to set and to get. As a device, the one that takes the setpoint comes last.
    inputs: Vec<String>,
    outputs: Vec<String>,
    pulse: Pulse,
    slave: Option<Slave>,
}

impl Running {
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
