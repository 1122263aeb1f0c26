//! What every kind of component tells of itself. Nothing outside a kind's own file asks which kind it is.

use std::any::Any;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::Site;
use super::link::Address;
use crate::circuit::{Read, SignalId};
use crate::logs::Log;
use crate::plan::keys::Place;
use crate::plan::{Name, Params, Position, Quantity, Rule};
use crate::sim::{Param, Tick, Timeline, split_ticks};

/// A plant or a device as the plan declares it.
#[derive(Clone, Debug)]
pub struct Component {
    pub name: Option<Name>,
    pub kind: Arc<dyn Kind>,
    pub params: Params,
    /// A device's reads, or a plant's inputs.
    pub reads: Vec<Name>,
    pub writes: Vec<Name>,
    pub period: Option<f64>,
    pub at: Position,
}

impl Component {
    /// How a message calls it. `role` is `plant` or `device`.
    pub fn label(&self, role: &str) -> String {
        self.name.as_ref().map_or_else(|| format!("the {role}"), |name| format!("{role} `{name}`"))
    }

    /// The start of the paths to its parameters.
    pub fn path(&self, role: &str) -> String {
        self.name.as_ref().map_or_else(|| role.into(), |name| format!("{role}.{name}"))
    }
}

/// A node's parameters and signals.
#[derive(Clone, Debug, Default)]
pub struct Pins {
    pub params: Params,
    /// Seconds between its ticks, unless it acts in every row.
    pub period: Option<f64>,
    pub reads: Vec<Read>,
    pub writes: Vec<SignalId>,
    /// Which of a device's reads is the setpoint, which foreign code is told of apart from the others.
    pub setpoint: Option<usize>,
    /// What is added to a plant's only input.
    pub disturbance: Option<SignalId>,
    /// The signals that show some of a plant's states, each with the place of its state.
    pub shown: Vec<(usize, SignalId)>,
}

impl Pins {
    pub fn between(reads: Vec<Read>, writes: Vec<SignalId>) -> Self {
        Self { reads, writes, ..Self::default() }
    }

    /// Seconds from one of its ticks to the next.
    pub fn dt(&self, timeline: &Timeline) -> f64 {
        self.period.unwrap_or(timeline.dt())
    }

    /// Rows from one of its ticks to the next.
    pub fn every(&self, timeline: &Timeline) -> u64 {
        self.period.map_or(1, |period| split_ticks(period, timeline.dt()).0.max(1))
    }
}

/// A step on the ladder from software to hardware in the loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub enum Rung {
    SiL,
    PiL,
    HiL,
}

/// How quickly a node's rows come, from the quickest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Pace {
    /// A fixed number of operations, over lanes.
    Arithmetic,
    /// As many substeps as accuracy takes, over lanes.
    Integrated,
    /// A call into foreign code, one run at a time.
    Called,
    /// A round trip to another program or a board.
    Linked,
}

/// What scheduling, evidence and replay need to know of a kind. Each kind states all of them.
#[derive(Clone, Copy, Debug, Serialize, utoipa::ToSchema)]
pub struct Traits {
    pub rung: Rung,
    /// Whether it runs code that the plan names.
    pub runs_code: bool,
    /// Whether that is native code, which is called only in a child process.
    pub isolated: bool,
    /// Whether it calls the interpreter that hosts XiLoop.
    pub hosted: bool,
    /// Whether a run is sure to give the same rows again.
    pub repeatable: bool,
    /// Whether a job needs one of its boards to itself.
    pub exclusive: bool,
    pub pace: Pace,
}

impl Traits {
    /// The traits of a law that is wholly our own.
    pub const fn built_in(pace: Pace) -> Self {
        Self {
            rung: Rung::SiL,
            runs_code: false,
            isolated: false,
            hosted: false,
            repeatable: true,
            exclusive: false,
            pace,
        }
    }
}

/// How a child process treats an isolated kind.
#[derive(Clone, Copy, Debug)]
pub struct Isolation {
    /// How long one call may take.
    pub timeout: Duration,
    pub reuse: Reuse,
}

/// How far a child may go on after a run, from the furthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reuse {
    /// It is given runs ahead, and outlives one that ends in an error.
    Freely,
    /// What it prints belongs to one run, and an error may leave it unfit for another.
    AfterSuccess,
    Never,
}

/// What was made for a kind before any run.
pub struct Prepared {
    /// A library or an unpacked folder.
    pub path: PathBuf,
    /// What it was made from, and what the evidence says it is.
    pub label: String,
    pub identity: String,
    /// A library that a child process must have loaded before all others.
    pub preload: Option<PathBuf>,
    /// A folder that is removed when the campaign ends.
    pub scratch: Option<tempfile::TempDir>,
}

/// Why a kind's files cannot be listed or prepared.
pub type Trouble = Box<dyn std::error::Error + Send + Sync>;

/// What a kind says of a parameter that its `params` do not list.
pub enum Unlisted {
    Absent,
    /// It has one, with this value.
    Starts(Quantity),
    /// It has none that can be set, for this reason.
    Refused(String),
    /// Only the firmware knows.
    Unknown {
        can_be_sent: bool,
    },
}

/// Where a node clips a signal.
pub struct Limit {
    pub signal: SignalId,
    /// If not given, the negative of `high`.
    pub low: Option<Param>,
    pub high: Param,
    /// The parameter that gives `high`.
    pub name: &'static str,
}

/// A log that stands in for plant and device.
#[derive(Debug)]
pub struct Recording {
    pub file: PathBuf,
    pub log: Arc<Log>,
    /// Signals that go by another name in the log.
    pub columns: Vec<(String, String)>,
    /// The values of the plant's outputs.
    pub values: Vec<Arc<[f64]>>,
}

/// A kind of component, with the settings that are its own.
pub trait Kind: Any + Debug + Send + Sync {
    /// The plan's word for it.
    fn type_name(&self) -> &str;

    fn traits(&self) -> Traits;

    /// Adds a node's law to the tick: reads its signals, and writes each of its own.
    ///
    /// Where the site has a linearisation, a kind adds its small-signal law to that. One that does not is measured.
    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site);

    /// Its own keys, as the sealed plan has them.
    fn document(&self, _declared: &Component, _place: Place) -> Value {
        Value::Null
    }

    /// The files that it needs beside those that its keys name. `folder` is the plan's.
    fn files(&self, _folder: &Path) -> Result<Vec<PathBuf>, Trouble> {
        Ok(Vec::new())
    }

    /// What it is made from, if it must be prepared. Kinds of one origin share what is made, in child processes too.
    fn origin(&self) -> Option<String> {
        None
    }

    /// Makes what its runs need. `folder` is the plan's.
    fn prepare(&self, _folder: &Path) -> Result<Option<Prepared>, Trouble> {
        Ok(None)
    }

    /// Present if its traits say that it is isolated.
    fn isolation(&self) -> Option<Isolation> {
        None
    }

    /// Identical boards, any of which will do, if its traits say that it is exclusive.
    fn boards(&self) -> &[Address] {
        &[]
    }

    /// The rows that it brings, if it stands in for a whole loop.
    fn recording(&self) -> Option<&Recording> {
        None
    }

    /// Whether its signals' names come from a file, and so need not be fit for an expression.
    fn names_its_signals(&self) -> bool {
        false
    }

    /// The states that a plan can read by their names.
    fn states(&self) -> Vec<&Name> {
        Vec::new()
    }

    fn unlisted(&self, _name: &str) -> Unlisted {
        Unlisted::Absent
    }

    /// Whether anything that it writes can depend on a parameter.
    fn depends_on(&self, _param: &str) -> bool {
        true
    }

    /// The rules that its numbers must obey, in ticks of so many seconds.
    fn rules(&self, _params: &Params, _dt: f64) -> Vec<Rule> {
        Vec::new()
    }

    fn dead_time(&self, _params: &Params) -> Option<Param> {
        None
    }

    /// The limits that reports draw.
    fn limits(&self, _pins: &Pins) -> Vec<Limit> {
        Vec::new()
    }
}
