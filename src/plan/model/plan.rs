//! A whole plan.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::keys::TELEMETRIES;
use super::{Assignments, Form, Loop, Matches, Name, Other, Params, Requirement, Scenario, Sweep, TuneRange};
use crate::components::{Component, Kind, Pace, Side, Traits};

/// The most runs in a campaign.
pub const MAX_RUNS: u64 = 100_000_000;

/// A plan that can run.
#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    pub description: String,
    /// These three are as they are before any scenario's `set`.
    pub params: Params,
    pub plants: Vec<Component>,
    pub devices: Vec<Component>,
    pub signals: Assignments,
    /// By the name of a signal or of a parameter.
    pub units: Vec<(Name, String)>,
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
    pub(crate) const ALL: [(&str, Self); 3] =
        [(TELEMETRIES[0], Self::Auto), (TELEMETRIES[1], Self::All), (TELEMETRIES[2], Self::None)];
}

impl Plan {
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

    /// The devices that its requirements compare the plan's own with.
    pub fn other_devices(&self) -> impl Iterator<Item = &Component> {
        self.requirements.iter().flat_map(|requirement| match &requirement.form {
            Form::Matches(Matches { other: Other::Devices { devices, .. }, .. }) => devices.as_slice(),
            _ => &[],
        })
    }

    /// The value of one of its `params`, if that is the same in every run.
    pub fn fixed_param(&self, name: &str) -> Option<f64> {
        let value = self.scenarios.first()?.model.params.optional(name)?.value;
        let has_it = |scenario: &Scenario| scenario.model.params.optional(name).is_some_and(|param| param.is(value));
        self.scenarios.iter().all(has_it).then_some(value)
    }

    /// The unit of a signal or a parameter. What a sensor or an actuator makes of a signal has that signal's.
    pub fn unit_of(&self, name: &str) -> Option<&str> {
        let given = |name: &str| Some(self.units.iter().find(|unit| unit.0.text == name)?.1.as_str());
        let sources = [Side::Sensor, Side::Actuator].map(|side| name.strip_suffix(side.suffix()));
        given(name).or_else(|| sources.into_iter().flatten().find_map(given))
    }

    /// The loops of all scenarios.
    pub fn loops(&self) -> impl Iterator<Item = &Loop> {
        self.scenarios.iter().flat_map(|scenario| &scenario.loops)
    }

    /// The kinds of the nodes in the loops that are `wanted`. One that several nodes share comes once.
    pub fn kinds(&self, wanted: impl Fn(&Loop) -> bool) -> Vec<&dyn Kind> {
        let mut seen = HashSet::new();
        let nodes = self.loops().filter(|each| wanted(each)).flat_map(|each| &each.circuit.nodes);
        nodes.filter(|node| seen.insert(Arc::as_ptr(&node.kind).addr())).map(|node| &*node.kind).collect()
    }

    /// Whether any node of any loop has these traits.
    pub fn any(&self, has: impl Fn(Traits) -> bool) -> bool {
        self.loops().any(|each| each.circuit.any(&has))
    }

    /// The pace of its slowest node.
    pub fn pace(&self) -> Pace {
        self.loops().map(|each| each.circuit.pace()).max().unwrap_or(Pace::Arithmetic)
    }

    /// Whether running it talks to a link, which may not repeat itself.
    pub fn has_links(&self) -> bool {
        self.any(|traits| !traits.repeatable)
    }

    /// Whether running it runs code that it names.
    pub fn has_code(&self) -> bool {
        self.any(|traits| traits.runs_code)
    }
}
