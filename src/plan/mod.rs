//! Text to a tree with source positions, then to a checked [`Plan`], with every diagnostic.

mod c_sources;
mod device;
mod diagnostic;
mod dump;
mod equations;
mod foreign;
mod logged;
mod metric;
mod model;
mod number;
mod opening;
mod physics;
mod plant;
mod profile;
mod read;
mod reader;
mod rejudge;
mod requirement;
mod scenario;
mod spec;
mod sweep;
mod tree;
mod tuning;
mod wiring;

use std::io::Read;
use std::path::{Path, PathBuf};

pub use device::PID_PARAMS;
pub use diagnostic::{Diagnostic, Refusal, suggest};
pub use foreign::{Class, Classes, Instance, Role};
pub use logged::LogChoice;
pub use metric::Metric;
pub use model::Model;
pub use number::{Domain, Number, Params, Quantity};
pub use opening::Probe;
pub use physics::{MAX_DELAY_TICKS, Rule};
pub use plant::MAX_STATES;
pub use requirement::{
    Band, Bounds, Form, Hold, Matches, Measure, MinYield, Other, Quantifier, Requirement, When, Window,
};
pub use scenario::{Loop, Scenario};
pub use spec::*;
pub use sweep::{Axis, Sweep, Swept, Tolerance};
pub use tuning::{TuneRange, Tuning};
pub use wiring::Signals;

/// The most bytes in a plan.
pub const MAX_BYTES: u64 = 4 << 20;

/// The most runs in a campaign.
pub const MAX_RUNS: u64 = 100_000_000;

/// A plan that can run.
#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    pub description: String,
    /// The plant before any scenario's `set`.
    pub plant: Plant,
    /// The devices before any scenario's `set`.
    pub devices: Vec<Device>,
    pub scenarios: Vec<Scenario>,
    pub requirements: Vec<Requirement>,
    pub sweep: Sweep,
    /// The plan's own metrics, with their SQL.
    pub metrics: Vec<(Name, String)>,
    pub tune: Vec<TuneRange>,
    pub telemetry: Telemetry,
    pub folder: PathBuf,
}

/// Which traces the evidence keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Telemetry {
    /// All of them up to 5 million rows, or from a link; past that, the worst runs and a few others
    #[default]
    Auto,
    /// Every run's
    All,
    /// None
    None,
}

impl Telemetry {
    const ALL: [(&str, Self); 3] = [("auto", Self::Auto), ("all", Self::All), ("none", Self::None)];
}

/// The text of a plan.
#[derive(Clone, Debug)]
pub struct Source {
    /// What messages call it.
    pub name: String,
    pub text: String,
    /// The folder that its paths start from.
    pub folder: PathBuf,
}

impl Source {
    pub fn new(name: &str, text: &str, folder: &Path) -> Self {
        let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        Self { name: name.to_owned(), text: text.trim_start_matches('\u{feff}').to_owned(), folder }
    }

    pub fn load(path: &Path) -> Result<Self, Refusal> {
        Self::load_up_to(path, MAX_BYTES)
    }

    /// Loads a plan of up to `limit` bytes. One with its defaults filled in is longer than what was typed.
    pub fn load_up_to(path: &Path, limit: u64) -> Result<Self, Refusal> {
        let refuse = |why: String| Refusal::of(path.display(), why);
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
        if read.map_err(|error| refuse(format!("cannot read the plan: {error}")))? as u64 > limit {
            return Err(refuse(format!(
                "the plan is past the limit of {} MiB; move long profiles into CSV files",
                limit >> 20
            )));
        }
        let text = crate::table::decode(&bytes).map_err(refuse)?;
        Ok(Self::new(&path.display().to_string(), &text, folder_of(path)))
    }

    pub fn is_named_as_plan(path: &Path) -> bool {
        path.extension()
            .is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
    }

    fn option(name: &str, text: &str) -> Self {
        Self::new(name, text, Path::new("."))
    }
}

/// The folder that a file is in.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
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

/// What changes a plan as it is read.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A device, as YAML, to put in the place of the plan's.
    pub device: Option<String>,
    /// Values as `PATH=VALUE`.
    pub set: Vec<String>,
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
    /// Takes classes on trust and loads none, so that no code runs. Such a plan cannot be simulated.
    pub inert: bool,
}

impl Plan {
    pub fn read(source: Source, options: &Options) -> Result<Self, Refusal> {
        let reader = reader::Reader::new(options);
        let file_name = Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let root = reader.root(source);
        let plan = root.as_ref().and_then(|root| reader.plan(root, &file_name));
        plan.filter(|_| reader.mistakes() == 0).ok_or_else(|| reader.refusal(root.as_ref()))
    }

    /// Checks a document that a program has built, for a quick look. Parsing it as text would take as long as a run.
    pub fn of_document(
        name: &str,
        document: &serde_json::Value,
        classes: Option<std::sync::Arc<dyn Classes>>,
    ) -> Result<Self, Refusal> {
        let options = Options { glance: Some(Glance::All), classes, ..Options::default() };
        let reader = reader::Reader::new(&options);
        reader.add(Source { name: name.into(), text: String::new(), folder: ".".into() });
        let plan = reader.plan(&tree::Node::of(document), name);
        plan.filter(|_| reader.mistakes() == 0).ok_or_else(|| reader.refusal(None))
    }

    pub fn load(path: &Path, options: &Options) -> Result<Self, Refusal> {
        Self::read(Source::load(path)?, options)
    }

    /// Runs in each scenario, those of a search aside.
    pub fn runs_per_scenario(&self) -> u64 {
        self.sweep.designs() * self.sweep.units()
    }

    /// Runs of kind `search` in a scenario: one for each design and requirement.
    pub fn searches_in(&self, scenario: &Scenario) -> u64 {
        u64::from(self.sweep.search) * self.sweep.designs() * scenario.requirements.len() as u64
    }

    pub fn runs(&self) -> u64 {
        self.scenarios.iter().map(|scenario| self.runs_per_scenario() + self.searches_in(scenario)).sum()
    }

    /// Rows in all runs together.
    pub fn rows(&self) -> u64 {
        self.scenarios
            .iter()
            .map(|scenario| scenario.timeline.rows() * (self.runs_per_scenario() + self.searches_in(scenario)))
            .sum()
    }

    /// The plan's devices, then those that its requirements compare them with.
    pub fn all_devices(&self) -> impl Iterator<Item = &Device> {
        let others = self.requirements.iter().flat_map(|requirement| match &requirement.form {
            Form::Matches(Matches { other: Other::Devices { devices, .. }, .. }) => devices.as_slice(),
            _ => &[],
        });
        self.devices.iter().chain(others)
    }

    /// Whether running it talks to a link, which may not repeat itself.
    pub fn has_links(&self) -> bool {
        self.all_devices().any(|device| device.link().is_some())
    }

    /// Whether running it runs code that it names.
    pub fn has_code(&self) -> bool {
        self.plant.is_code() || self.all_devices().any(Device::is_code)
    }
}

/// A document as YAML.
pub fn yaml(document: &serde_json::Value) -> String {
    serde_saphyr::to_string(document).expect("JSON values are YAML values")
}

/// A plan's text as a document, with its merges made but nothing else checked or filled in.
pub fn document_of(source: Source) -> Result<serde_json::Value, Refusal> {
    let options = Options::default();
    let reader = reader::Reader::new(&options);
    let root = reader.parse(source);
    root.as_ref().filter(|_| reader.mistakes() == 0).map(dump::json_of).ok_or_else(|| reader.refusal(root.as_ref()))
}

/// The JSON Schema of a plan. It serves editors; the reader's own checks go further.
pub fn schema() -> serde_json::Value {
    let mut schema =
        document_of(Source::option("schema", include_str!("schema.yaml"))).expect("the schema is valid YAML");
    let metrics =
        Metric::ALL.iter().map(|metric| serde_json::json!({"const": metric.name(), "description": metric.meaning()}));
    schema["$defs"]["requirement"]["properties"]["metric"]["anyOf"] =
        metrics.chain([serde_json::json!({"type": "string"})]).collect();
    schema
}
