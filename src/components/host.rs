//! Classes of the language that hosts XiLoop, as that host offers them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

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
