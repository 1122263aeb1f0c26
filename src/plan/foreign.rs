//! Reads plants and devices whose code is not ours: FMUs, and classes of the language that hosts XiLoop.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::diagnostic::{listed, suggest};
use super::number::{Domain, Number, Params, Quantity};
use super::reader::Reader;
use super::spec::{ClassRef, Name, Plant, PlantKind};
use super::tree::Node;
use crate::fmi::{Causality, Fmu};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Plant,
    Device,
}

/// Finds what `module:Class` names. The Python package is the only one to have any.
pub trait Classes: Send + Sync + std::fmt::Debug {
    /// Loads a class from the first of `folders` that has its module, or else from the installed packages. With
    /// `confined`, only XiLoop's own modules and those inside that folder may be loaded.
    fn find(
        &self,
        name: &str,
        role: Role,
        folders: &[PathBuf],
        confined: Option<&Path>,
    ) -> Result<Arc<dyn Class>, String>;

    /// The classes that a project's files define, with the defaults of their parameters. Nothing is run to find them.
    fn list(&self, project: &Path, role: Role) -> Vec<(String, Vec<(String, f64)>)>;
}

pub trait Class: Send + Sync + std::fmt::Debug {
    /// Its parameters, with their defaults. A NaN is one that the plan must give.
    fn params(&self) -> Vec<(String, f64)>;

    /// The folder that it was loaded from and the files there that it needs, unless it is installed.
    fn files(&self) -> Option<(PathBuf, Vec<PathBuf>)>;

    /// An object with these parameters, reset for a run.
    fn instantiate(&self, params: &[(&str, f64)]) -> Result<Box<dyn Instance>, String>;

    /// Carries out one whole run of a loop that has this class, so that an interpreter is entered once and not on
    /// each tick. With `waits`, the run also waits for a link or for the clock, and must not hold other threads up.
    fn host(&self, waits: bool, run: &mut (dyn FnMut() + '_));
}

/// A plant or a device with one input and one output. An error is the text that the evidence keeps.
pub trait Instance {
    /// A plant's measurement before its first step.
    fn output(&mut self) -> Result<f64, String>;

    fn set_setpoint(&mut self, value: f64) -> Result<(), String>;

    /// A plant's next measurement for a command, or a device's command for a measurement.
    fn step(&mut self, input: f64, dt: f64) -> Result<f64, String>;
}

/// Adds a parameter of an FMU at its start value, or says why it cannot be set.
pub(super) fn declare(fmu: &Fmu, params: &mut Params, name: &str) -> Result<(), String> {
    let settable = || {
        fmu.description
            .variables
            .iter()
            .filter(|variable| variable.start.is_some())
            .map(|variable| variable.name.as_str())
    };
    match fmu.description.find(name).map(|variable| variable.start) {
        _ if params.find(name).is_some() => Ok(()),
        Some(Some(start)) => {
            params.0.push((name.into(), Quantity::Number(Number::new(start, Domain::Any))));
            Ok(())
        }
        Some(None) => Err(format!(
            "the FMU's `{name}` cannot be set: it is a constant, an input, calculated or only a solver's guess; make it a parameter, and export the FMU again"
        )),
        None => Err(format!("the FMU has no parameter `{name}`; {}", suggest(name, settable()))),
    }
}

impl Reader<'_> {
    /// Opens an FMU, and reads the values that the plan gives its parameters.
    pub(super) fn fmu(&self, node: &Node) -> Option<(Arc<Fmu>, Params)> {
        let given = self.required(node, "file", "an `fmu`")?;
        let fmu = Fmu::open(&self.file(given, "file")?)
            .map_err(|why| self.refuse(given.at, format!("this FMU cannot be used: {why}")))
            .ok()?;
        let mut params = Params::default();
        for (name, value) in self.free_params(node) {
            match declare(&fmu, &mut Params::default(), &name.text) {
                Ok(()) => params.0.push((name.text, value)),
                Err(why) => self.refuse(name.at, why),
            }
        }
        Some((Arc::new(fmu), params))
    }

    /// The signals under a key, and the FMU's variables that they stand for. By default they are all those of a
    /// causality. A device's signals may have other names, if they are as many and in the FMU's order.
    pub(super) fn fmu_signals(
        &self,
        fmu: &Fmu,
        node: &Node,
        key: &str,
        causality: Causality,
    ) -> (Vec<Name>, Vec<String>) {
        let own: Vec<&str> = fmu.description.named(causality).collect();
        let Some(given) = node.get(key) else {
            return own
                .iter()
                .filter(|name| !["t", "run"].contains(name))
                .map(|&name| (Name::new(name, node.at), name.to_owned()))
                .unzip();
        };
        let names = self.names(given, key);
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
            self.refuse(name.at, format!("`{name}` cannot be among the FMU's {key}; those are {}", listed(&own)));
        }
        let variables = names.iter().map(|name| name.text.clone()).collect();
        (names, variables)
    }

    pub(super) fn fmu_plant(&self, node: &Node) -> Option<Plant> {
        self.keys(node, "an `fmu` plant", &["type", "params", "file", "inputs", "outputs"]);
        let (fmu, params) = self.fmu(node)?;
        let [inputs, outputs] = [("inputs", Causality::Input), ("outputs", Causality::Output)]
            .map(|(key, causality)| self.fmu_signals(&fmu, node, key, causality).0);
        if inputs.is_empty() || outputs.is_empty() {
            return self.fail(
                node.at,
                "this FMU needs an input and an output that are single numbers or Booleans, to be a plant",
            );
        }
        Some(Plant { kind: PlantKind::Fmu(fmu), params, inputs, outputs, at: node.at })
    }

    /// Loads the class that `type` names, and reads its parameters.
    pub(super) fn class(&self, node: &Node, role: Role) -> Option<(Arc<ClassRef>, Params)> {
        let name = self.name(node.get("type")?, "type")?;
        let own = node.get("folder").map(|given| self.path(given, "folder").map(|folder| vec![folder]));
        let folders =
            own.unwrap_or_else(|| Some([self.folder()].into_iter().chain(std::env::current_dir()).collect()))?;
        if self.options.inert {
            let params = Params(self.free_params(node).into_iter().map(|(name, value)| (name.text, value)).collect());
            return Some((
                Arc::new(ClassRef {
                    name: name.text,
                    class: None,
                    folder: node.get("folder").and(folders.first().cloned()),
                }),
                params,
            ));
        }
        let Some(classes) = &self.options.classes else {
            return self.fail(name.at, format!("`{name}` is a Python class, which needs the Python package: `pip install .` in XiLoop's checkout, and use its `xiloop` command"));
        };
        let found = classes.find(&name.text, role, &folders, self.confinement(name.at).map(PathBuf::as_path));
        let class = found.map_err(|why| self.refuse(name.at, format!("cannot use `{name}`: {why}"))).ok()?;
        let defaults =
            class.params().into_iter().map(|(name, value)| (name, Quantity::Number(Number::new(value, Domain::Any))));
        let params = self.declared_params(node, &format!("`{name}`"), &[], Params(defaults.collect()));
        for missing in params.names().filter(|param| params.optional(param).is_none()) {
            self.refuse(node.at, format!("`{name}` has no default for `{missing}`; give it under `params`"));
        }
        Some((
            Arc::new(ClassRef { name: name.text, folder: class.files().map(|files| files.0), class: Some(class) }),
            params,
        ))
    }

    pub(super) fn class_plant(&self, node: &Node) -> Option<Plant> {
        self.keys(node, "a plant that is a class", &["type", "params", "folder"]);
        let (class, params) = self.class(node, Role::Plant)?;
        Some(Plant {
            kind: PlantKind::Class(class),
            params,
            inputs: vec![Name::new("command", node.at)],
            outputs: vec![Name::new("measurement", node.at)],
            at: node.at,
        })
    }
}

/// Whether a plant's or a device's `type` is `module:Class`.
pub(super) fn names_class(node: &Node) -> bool {
    node.get("type").and_then(Node::text).is_some_and(|name| name.contains(':'))
}
