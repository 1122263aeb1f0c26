//! The parts of a checked plan.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::diagnostic::Position;
use super::foreign::Class;
use super::number::{Number, Params};
use crate::expr::Expr;
use crate::fmi::Fmu;

/// A name, and where the plan gives it.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub at: Position,
}

impl Name {
    pub(super) fn new(text: &str, at: Position) -> Self {
        Self { text: text.to_owned(), at }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// An expression, and where the plan gives it.
#[derive(Clone, Debug)]
pub struct Formula {
    pub expr: Arc<Expr>,
    pub at: Position,
}

/// Names with their expressions, in order.
pub type Assignments = Vec<(Name, Formula)>;

#[derive(Clone, Debug)]
pub struct Plant {
    pub kind: PlantKind,
    pub params: Params,
    pub inputs: Vec<Name>,
    pub outputs: Vec<Name>,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub enum PlantKind {
    Linear {
        model: LinearModel,
        solver: Solver,
    },
    Equations(Arc<Dynamics>),
    Fmu(Arc<Fmu>),
    Class(Arc<ClassRef>),
    /// What a real bench recorded. It has outputs alone.
    Log(Arc<Recording>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinearModel {
    Actuator,
    FirstOrder,
    DcMotor,
    TransferFunction,
    StateSpace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    Exact,
    Euler,
}

/// A plant's equations. `derivatives` are in the order of `states`.
#[derive(Debug)]
pub struct Dynamics {
    pub states: Assignments,
    pub lets: Assignments,
    pub derivatives: Assignments,
    pub outputs: Assignments,
}

/// A log that stands in for plant and device.
#[derive(Debug)]
pub struct Recording {
    pub file: PathBuf,
    pub log: Arc<crate::table::Log>,
    /// Signals that go by another name in the log.
    pub columns: Vec<(String, String)>,
    /// The values of the plant's outputs.
    pub values: Vec<Arc<[f64]>>,
}

#[derive(Clone, Debug)]
pub struct Device {
    pub name: Option<Name>,
    pub kind: DeviceKind,
    pub params: Params,
    pub reads: Vec<Name>,
    pub writes: Vec<Name>,
    pub period: Option<f64>,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub enum DeviceKind {
    Pid(PidOptions),
    Equations(Arc<Logic>),
    C(Arc<CSources>),
    Link(Arc<Link>),
    Fmu(Arc<FmuDevice>),
    Class(Arc<ClassRef>),
}

#[derive(Debug)]
pub struct FmuDevice {
    pub fmu: Arc<Fmu>,
    /// The variables that the device's `reads` and `writes` stand for.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

/// A `module:Class`.
#[derive(Debug)]
pub struct ClassRef {
    pub name: String,
    /// None if the plan was read without loading code.
    pub class: Option<Arc<dyn Class>>,
    /// Where its module was found, unless that is installed.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PidOptions {
    /// Whether the derivative term differences the measurement in place of the error.
    pub on_measurement: bool,
    pub anti_windup: AntiWindup,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AntiWindup {
    #[default]
    Conditional,
    Clamp,
    BackCalculation,
    None,
}

/// A device's equations.
#[derive(Debug)]
pub struct Logic {
    pub states: Assignments,
    pub each_tick: Assignments,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct CSources {
    pub sources: Vec<PathBuf>,
    pub include: Vec<PathBuf>,
    pub flags: Vec<Argument>,
    /// Seconds that one call may take.
    pub timeout: std::time::Duration,
}

/// A device that speaks the line protocol.
#[derive(Debug)]
pub struct Link {
    /// Identical boards, any of which will do.
    pub addresses: Vec<Address>,
    pub timeout: std::time::Duration,
    pub boot_timeout: std::time::Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Process { command: Vec<Argument>, folder: PathBuf },
    Socket { host: String, port: u16 },
    Serial { port: String, baud: u32, dtr: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Text(String),
    /// A file or folder beside the plan, which the evidence keeps.
    File(PathBuf),
}

impl Argument {
    pub fn as_os_str(&self) -> &std::ffi::OsStr {
        match self {
            Self::Text(text) => text.as_ref(),
            Self::File(path) => path.as_ref(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Process { command, .. } => {
                let program = std::path::Path::new(command[0].as_os_str());
                write!(f, "process {}", program.file_name().unwrap_or(program.as_os_str()).display())
            }
            Self::Socket { host, port } => write!(f, "{host}:{port}"),
            Self::Serial { port, .. } => f.write_str(port),
        }
    }
}

impl Device {
    /// The plan's word for its type.
    pub fn type_name(&self) -> &str {
        match &self.kind {
            DeviceKind::Pid(_) => "pid",
            DeviceKind::Equations(_) => "equations",
            DeviceKind::C(_) => "c",
            DeviceKind::Fmu(_) => "fmu",
            DeviceKind::Class(class) => &class.name,
            DeviceKind::Link(link) => match link.addresses[0] {
                Address::Process { .. } => "process",
                Address::Socket { .. } => "socket",
                Address::Serial { .. } => "serial",
            },
        }
    }

    /// Its rung on the ladder from software to hardware in the loop.
    pub fn rung(&self) -> &'static str {
        match self.type_name() {
            "serial" => "HiL",
            "c" | "process" | "socket" => "PiL",
            _ => "SiL",
        }
    }

    /// Whether running it runs code that the plan names.
    pub fn is_code(&self) -> bool {
        !matches!(self.type_name(), "pid" | "equations" | "socket" | "serial")
    }

    pub fn link(&self) -> Option<&Arc<Link>> {
        if let DeviceKind::Link(link) = &self.kind { Some(link) } else { None }
    }

    /// How a message calls it.
    pub fn label(&self) -> String {
        self.name.as_ref().map_or_else(|| "the device".into(), |name| format!("device `{name}`"))
    }
}

/// A value over time.
#[derive(Clone, Debug)]
pub enum Profile {
    Number(Number),
    Formula(Formula),
    Points(Arc<Points>),
}

/// Values at rising times.
#[derive(Debug)]
pub struct Points {
    pub times: Arc<[f64]>,
    pub values: Arc<[f64]>,
    pub origin: PointsOrigin,
}

impl Points {
    /// The value at `t`, by when so many points have `passed`.
    #[inline]
    pub fn at(&self, passed: usize, t: f64) -> f64 {
        let Self { times, values, origin } = self;
        match (origin, passed) {
            (PointsOrigin::Steps, 0) => 0.0,
            (_, 0) => values[0],
            (PointsOrigin::Ramp, i) if i < times.len() => {
                values[i - 1] + (values[i] - values[i - 1]) * ((t - times[i - 1]).max(0.0) / (times[i] - times[i - 1]))
            }
            (_, i) => values[i - 1],
        }
    }
}

#[derive(Debug)]
pub enum PointsOrigin {
    /// Held between points, and 0 before the first.
    Steps,
    /// Linear between points, and flat beyond them.
    Ramp,
    /// Held between the rows of a log, and flat beyond them.
    File { file: PathBuf, column: String },
}

/// What a sensor or an actuator does to one signal: the keys given, with their values.
#[derive(Clone, Debug)]
pub struct Channel {
    pub signal: Name,
    pub settings: Vec<(&'static str, Profile)>,
}

impl Channel {
    pub fn get(&self, key: &str) -> Option<&Profile> {
        self.settings.iter().find(|setting| setting.0 == key).map(|setting| &setting.1)
    }

    /// A setting that cannot vary with time.
    pub fn param(&self, key: &str) -> Option<crate::sim::Param> {
        if let Profile::Number(number) = self.get(key)? { number.given() } else { None }
    }

    pub fn is_noisy(&self) -> bool {
        self.get("noise").is_some() && !self.param("noise").is_some_and(|noise| noise.is(0.0))
    }
}
