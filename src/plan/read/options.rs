//! What changes a plan as it is read.

use std::path::PathBuf;

use super::Source;
use crate::components::Classes;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A device, as YAML, to put in the place of the plan's.
    pub device: Option<String>,
    /// Values as `PATH=VALUE`.
    pub set: Vec<String>,
    /// Whether to build all C with sanitizers.
    pub sanitize: bool,
    /// Another plan, whose name, requirements and metrics replace this one's.
    pub requirements: Option<Source>,
    /// Whether that plan's scenarios and sweep do too, where it gives them.
    pub conditions: bool,
    /// A log to judge in place of running the loop.
    pub log: Option<LogChoice>,
    /// Top-level keys, each with the text of a value that replaces the plan's.
    pub replace: Vec<(&'static str, Source)>,
    /// Reads the plan for a quick look: with no grid and no samples, and with no need of requirements.
    pub glance: Option<Glance>,
    /// The only folder whose files may be named by text that is not trusted. Such text cannot carry a command or
    /// compiler flags either.
    pub confined: Option<PathBuf>,
    /// Whether the plan's own text is trusted, if not the options'.
    pub trusted: bool,
    /// The stage of tuning that the plan is read for.
    pub tuning: Option<Tuning>,
    /// What finds `module:Class`, under Python.
    pub classes: Option<std::sync::Arc<dyn Classes>>,
    /// The format of the evidence that the plan was sealed in. What has been run is not refused for testing nothing.
    pub sealed: Option<u32>,
    /// Takes classes on trust and loads none, so that no code runs. Such a plan cannot be simulated.
    pub inert: bool,
}

/// Which units a quick look has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Glance {
    Nominal,
    /// The corners too, or a few samples where they would be too many.
    Corners,
    /// Those that the plan has.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tuning {
    /// The tuned paths are swept, so that a search can give them values, over the corners or a few samples.
    Trial,
    /// The tuned paths are off the grid, and the samples are new ones.
    Confirmation,
    /// The tuned paths are off the grid.
    Result,
}

/// A log to judge.
#[derive(Clone, Debug)]
pub struct LogChoice {
    pub file: PathBuf,
    /// The scenario that it records, which a plan with several must be told.
    pub scenario: Option<String>,
}
