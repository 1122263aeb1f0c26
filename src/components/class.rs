//! A class of the language that hosts XiLoop, as a plant or as a device.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::controller;
use super::mechanism::{self, Mechanism};
use super::{
    Class, Component, Controller, Declaration, Fault, Instance, Kind, Limit, Pace, Pins, Role, Rung, Site, Traits,
    Trouble, Type, pid,
};
use crate::files::files_below;
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::read::Reader;
use crate::plan::{Domain, Number, Params, Quantity};
use crate::sim::{Row, Tick};

const KEYS: [Key; 1] = [key("folder", Shape::Text)];

pub static PLANT: Type = Type {
    name: "module:Class",
    doc: "A Python class in the project.",
    traits: Traits {
        rung: Rung::SiL,
        runs_code: true,
        isolated: false,
        hosted: true,
        repeatable: true,
        exclusive: false,
        pace: Pace::Called,
    },
    keys: &KEYS,
    defaults: Params::default,
    offer: None,
    read: |reader, declaration| read(Role::Plant, reader, declaration),
    hand_over: None,
};

pub static DEVICE: Type = Type { read: read_device, ..PLANT };

#[derive(Clone, Debug)]
struct Named {
    role: Role,
    /// As `module:Class`.
    name: String,
    /// None if the plan was read without loading code.
    class: Option<Arc<dyn Class>>,
    /// Where its module was found, unless that is installed.
    folder: Option<PathBuf>,
}

fn read_device(reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    let measured = declaration.reads.iter().filter(|name| name.text != "setpoint").count();
    if (measured, declaration.writes.len()) != (1, 1) {
        let why = "a class reads one signal, and `setpoint` if it is among its `reads`, and writes one";
        return reader.fail(declaration.at, why);
    }
    read(Role::Device, reader, declaration)
}

fn read(role: Role, reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    let node = declaration.node;
    let name = reader.name(node.get("type")?, "type")?;
    let own_folder = match node.fields(&KEYS) {
        [Some(given)] => Some(reader.path(given, "folder")?),
        [None] => None,
    };
    if reader.options.inert {
        declaration.params =
            Params(reader.free_params(node).into_iter().map(|(name, value)| (name.text, value)).collect());
        return Some(Arc::new(Named { role, name: name.text, class: None, folder: own_folder }));
    }
    let Some(classes) = &reader.options.classes else {
        return reader.fail(name.at, format!("`{name}` is a Python class, which needs the Python package: `pip install .` in XiLoop's checkout, and use its `xiloop` command"));
    };
    let folders: Vec<PathBuf> = match own_folder {
        Some(folder) => vec![folder],
        None => [reader.folder()].into_iter().chain(std::env::current_dir()).collect(),
    };
    let class = match classes.find(&name.text, role, &folders, reader.confinement(name.at).map(PathBuf::as_path)) {
        Ok(class) => class,
        Err(why) => return reader.fail(name.at, format!("cannot use `{name}`: {why}")),
    };
    let defaults =
        class.params().into_iter().map(|(name, value)| (name, Quantity::Number(Number::new(value, Domain::Any))));
    let params = reader.declared_params(node, &format!("`{name}`"), &[], Params(defaults.collect()));
    for missing in params.names().filter(|param| params.optional(param).is_none()) {
        reader.refuse(node.at, format!("`{name}` has no default for `{missing}`; give it under `params`"));
    }
    declaration.params = params;
    let folder = class.files().map(|(folder, _)| folder);
    Some(Arc::new(Named { role, name: name.text, class: Some(class), folder }))
}

impl Kind for Named {
    fn type_name(&self) -> &str {
        &self.name
    }

    fn traits(&self) -> Traits {
        PLANT.traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        if let Some(class) = self.class.clone() {
            let waits = site.waits;
            tick.host.get_or_insert(Box::new(move |run| class.host(waits, run)));
        }
        let running = Running { class: self.clone(), instance: None };
        match self.role {
            Role::Plant => mechanism::call(running, pins, tick),
            Role::Device => controller::call(running, pins, tick),
        }
    }

    fn document(&self, _: &Component, place: Place) -> Value {
        keys::object(&KEYS, [json!(self.folder.as_deref().map(place))])
    }

    fn files(&self, _: &Path) -> Result<Vec<PathBuf>, Trouble> {
        Ok(match (&self.class, &self.folder) {
            (Some(class), _) => class.files().map(|(_, files)| files).unwrap_or_default(),
            // Only a plan from evidence is read without its classes, and that folder holds just what they need.
            (None, Some(folder)) => files_below(folder)?,
            (None, None) => Vec::new(),
        })
    }

    fn limits(&self, pins: &Pins) -> Vec<Limit> {
        if self.role == Role::Device { pid::output_limits(pins) } else { Vec::new() }
    }
}

/// An object of the class, for one run at a time.
struct Running {
    class: Named,
    instance: Option<Box<dyn Instance>>,
}

impl Running {
    fn start(&mut self, params: &[(&str, f64)]) -> Result<(), String> {
        let class = self.class.class.as_ref().ok_or_else(|| format!("`{}` was not loaded", self.class.name))?;
        class.instantiate(params).map(|instance| self.instance = Some(instance))
    }

    fn instance(&mut self) -> &mut dyn Instance {
        self.instance.as_deref_mut().expect("a run has begun")
    }
}

impl Mechanism for Running {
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

impl Controller for Running {
    fn begin(&mut self, params: &[(&str, f64)]) -> Result<(), Fault> {
        self.start(params).map_err(Fault::at(0))
    }

    fn set_setpoint(&mut self, row: Row, value: f64) -> Result<(), Fault> {
        self.instance().set_setpoint(value).map_err(Fault::at(row.k))
    }

    fn tick(&mut self, row: Row, reads: &[f64], writes: &mut [f64], dt: f64) -> Result<(), Fault> {
        self.instance().step(reads[0], dt).map(|command| writes[0] = command).map_err(Fault::at(row.k))
    }
}
