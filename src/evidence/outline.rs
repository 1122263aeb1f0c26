//! What a reader of evidence needs to know of its plan. With it, no later version has to understand that plan.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::RequirementOutline;
use crate::circuit::Stage;
use crate::components::{self, Component};
use crate::plan::{Metric, Plan, Scenario, keys};
use crate::sim::Param;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outline {
    pub name: String,
    pub description: String,
    /// The plant's type; with several, their types with `+` between.
    pub plant: String,
    pub devices: Vec<DeviceOutline>,
    pub scenarios: Vec<ScenarioOutline>,
    pub requirements: Vec<RequirementOutline>,
    /// The swept paths: the grid's in order, then those that only have a tolerance.
    pub paths: Vec<PathOutline>,
    /// The plan's own metrics.
    pub metrics: Vec<String>,
    /// The columns of the telemetry, after `run` and `t`.
    pub signals: Vec<String>,
    /// By the name of a signal or of a parameter.
    #[serde(default)]
    pub units: BTreeMap<String, String>,
    pub designs: u64,
    pub corners: u64,
    pub samples: u64,
    /// Runs of kind `search`, which come after the others.
    pub searches: u64,
    /// All runs, searches included.
    pub runs: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DeviceOutline {
    pub name: Option<String>,
    pub r#type: String,
    /// `SiL`, `PiL` or `HiL`.
    pub rung: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ScenarioOutline {
    pub name: String,
    pub description: String,
    /// With `steps`, this and `rows` are the most that a run can have.
    pub duration_s: f64,
    pub dt_s: f64,
    pub rows: u64,
    /// The names of the steps of its sequence.
    #[serde(default)]
    pub steps: Vec<String>,
    /// Whether a requirement covers it.
    pub checked: bool,
    /// Its signals, each by one name.
    pub signals: Vec<String>,
    pub limits: Vec<Limit>,
    /// Those that the plan never set, each with its path.
    #[serde(default)]
    pub default_limits: Vec<(String, Limit)>,
}

/// Where a controller or a plant clips a signal, if that is the same in every run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Limit {
    pub signal: String,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PathOutline {
    pub path: String,
    /// Its column in `runs`.
    pub column: String,
    /// How many values the grid gives it; 0 if none.
    pub steps: u64,
    /// Those values, or the first of each of 300 equal groups of them.
    pub values: Vec<f64>,
    pub tolerance: bool,
}

impl Limit {
    pub fn is_reached_by(&self, value: f64) -> bool {
        // A device that works in 32 bits clips at the nearest such number.
        value <= self.low + self.low.abs() * 1e-7 || value >= self.high - self.high.abs() * 1e-7
    }
}

/// The places of the requirements that cover each scenario.
#[derive(Default)]
pub(super) struct Coverage<'a> {
    of_all: Vec<i32>,
    by_name: std::collections::HashMap<&'a str, Vec<i32>>,
}

impl Coverage<'_> {
    pub fn of(&self, scenario: &str) -> Vec<i32> {
        let mut places = [&self.of_all[..], self.by_name.get(scenario).map_or(&[], Vec::as_slice)].concat();
        places.sort_unstable();
        places
    }
}

impl Outline {
    pub fn of(plan: &Plan) -> Self {
        let mut seen = std::collections::HashSet::new();
        let names = plan.scenarios.iter().flat_map(|scenario| scenario.signals().all()).map(|(name, _)| name);
        let mut signals: Vec<&str> = names.filter(|&name| seen.insert(name)).collect();
        signals.sort_by_key(|name| {
            ["setpoint", "measurement", "command"].iter().position(|first| first == name).unwrap_or(3)
        });
        let device = |device: &Component| DeviceOutline {
            name: device.name.as_ref().map(|name| name.text.clone()),
            r#type: device.kind.type_name().into(),
            rung: format!("{:?}", device.kind.traits().rung),
        };
        let path = |swept: &crate::plan::Swept| PathOutline {
            path: swept.path.text.clone(),
            column: swept.column(),
            steps: swept.axis.as_ref().map_or(0, |axis| axis.steps()),
            values: swept
                .axis
                .iter()
                .flat_map(|axis| {
                    let (steps, groups) = (axis.steps(), axis.steps().min(300));
                    (0..groups).map(move |group| axis.value((group * steps).div_ceil(groups)))
                })
                .collect(),
            tolerance: swept.tolerance.is_some(),
        };
        let types: Vec<&str> = plan.plants.iter().map(|plant| plant.kind.type_name()).collect();
        Self {
            name: plan.name.clone(),
            description: plan.description.clone(),
            plant: if types.is_empty() { keys::NONE.into() } else { types.join(" + ") },
            devices: plan.devices.iter().map(device).collect(),
            scenarios: plan.scenarios.iter().map(ScenarioOutline::of).collect(),
            requirements: plan
                .requirements
                .iter()
                .map(|requirement| RequirementOutline::of(requirement, plan, &signals))
                .collect(),
            paths: plan.sweep.paths.iter().map(path).collect(),
            metrics: plan.metrics.iter().map(|metric| metric.0.text.clone()).collect(),
            units: plan
                .units
                .iter()
                .map(|(name, _)| name.text.as_str())
                .chain(signals.iter().copied())
                .filter_map(|name| Some((name.into(), plan.unit_of(name)?.into())))
                .collect(),
            signals: signals.into_iter().map(Into::into).collect(),
            designs: plan.sweep.designs(),
            corners: plan.sweep.corner_count(),
            samples: plan.sweep.samples,
            searches: plan.scenarios.iter().map(|scenario| plan.searches_in(scenario)).sum(),
            runs: plan.runs(),
        }
    }

    pub fn units(&self) -> u64 {
        1 + self.corners + self.samples
    }

    pub fn runs_per_scenario(&self) -> u64 {
        self.designs * self.units()
    }

    /// The number of the first run of kind `search`.
    pub fn first_search(&self) -> u64 {
        self.runs - self.searches
    }

    pub(super) fn coverage(&self) -> Coverage<'_> {
        let mut coverage = Coverage::default();
        for (place, requirement) in (0..).zip(&self.requirements) {
            match &requirement.scenarios {
                None => coverage.of_all.push(place),
                Some(names) => names.iter().for_each(|name| coverage.by_name.entry(name).or_default().push(place)),
            }
        }
        coverage
    }

    pub fn is_sweep(&self) -> bool {
        self.runs > self.scenarios.len() as u64
    }

    /// The columns of `runs` that hold numbers of the run's own: swept paths, then metrics.
    pub fn value_columns(&self) -> impl Iterator<Item = &str> {
        let paths = self.paths.iter().map(|path| path.column.as_str());
        paths.chain(Metric::STANDARD.map(Metric::name)).chain(self.metrics.iter().map(String::as_str))
    }
}

impl ScenarioOutline {
    fn of(scenario: &Scenario) -> Self {
        let (circuit, timeline) = (scenario.circuit(), &scenario.timeline);
        let mut limits: Vec<Limit> = Vec::new();
        let mut default_limits = Vec::new();
        let mut places = std::collections::HashMap::new();
        // Devices' limits come before the plant's.
        let (devices, others): (Vec<_>, Vec<_>) = circuit.nodes.iter().partition(|node| node.stage == Stage::Device);
        for (node, components::Limit { signal, low, high, name }) in devices
            .iter()
            .chain(&others)
            .flat_map(|node| node.kind.limits(&node.pins).into_iter().map(move |limit| (node, limit)))
        {
            if node.pins.params.is_default(name) {
                let (signal, low) =
                    (circuit.signals.name(signal).into(), if low.is_some() { f64::MIN } else { -high.value });
                default_limits.push((format!("{}.{name}", node.name), Limit { signal, low, high: high.value }));
            }
            let low = low.unwrap_or(Param { value: -high.value, ..high });
            if low.swept.or(high.swept).is_some() {
                continue;
            }
            let place = *places.entry(signal).or_insert(limits.len());
            if place == limits.len() {
                limits.push(Limit { signal: circuit.signals.name(signal).into(), low: low.value, high: high.value });
            }
            let limit = &mut limits[place];
            limit.low = limit.low.max(low.value);
            limit.high = limit.high.min(high.value);
        }
        Self {
            name: scenario.name.text.clone(),
            description: scenario.description.clone(),
            duration_s: timeline.between(0, timeline.last()),
            dt_s: timeline.dt(),
            rows: timeline.rows(),
            steps: scenario.model.sequence.iter().map(|step| step.name.text.clone()).collect(),
            checked: !scenario.requirements.is_empty(),
            signals: scenario.signals().names().into(),
            limits,
            default_limits,
        }
    }
}
