//! What a reader of evidence needs to know of its plan. With it, no later version has to understand that plan.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::circuit::Stage;
use crate::components::{self, Component};
use crate::plan::{Band, Bounds, Form, Hold, Metric, MinYield, Other, Plan, Requirement, Scenario};
use crate::sim::Param;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outline {
    pub name: String,
    pub description: String,
    /// The plant's type.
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
    pub duration_s: f64,
    pub dt_s: f64,
    pub rows: u64,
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
pub struct RequirementOutline {
    pub id: String,
    pub description: String,
    /// The metric's name, or `always`, `never`, `eventually`, `when` or `matches`.
    pub metric: String,
    /// What must hold, in words.
    pub bound: String,
    /// The bounds on `measured`, for a metric.
    pub bounds: Bounds,
    /// What its margin is divided by, to compare it with other requirements'.
    pub scale: f64,
    pub min_yield: Option<MinYield>,
    /// The scenarios that it covers, if not all.
    pub scenarios: Option<Vec<String>>,
    pub from_s: Option<f64>,
    pub to_s: Option<f64>,
    /// The signals that it reads. A metric's own comes first, then its reference.
    pub signals: Vec<String>,
    pub band_pct: Option<f64>,
    pub band: Option<f64>,
    /// The numbers that its conditions compare signals with.
    pub levels: Vec<(String, f64)>,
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
        Self {
            name: plan.name.clone(),
            description: plan.description.clone(),
            plant: plan.plant.kind.type_name().into(),
            devices: plan.devices.iter().map(device).collect(),
            scenarios: plan.scenarios.iter().map(ScenarioOutline::of).collect(),
            requirements: plan
                .requirements
                .iter()
                .map(|requirement| RequirementOutline::of(requirement, plan))
                .collect(),
            paths: plan.sweep.paths.iter().map(path).collect(),
            metrics: plan.metrics.iter().map(|metric| metric.0.text.clone()).collect(),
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
            checked: !scenario.requirements.is_empty(),
            signals: scenario.signals().names().into(),
            limits,
            default_limits,
        }
    }
}

impl RequirementOutline {
    fn of(requirement: &Requirement, plan: &Plan) -> Self {
        let short = |bound: f64| {
            if bound == 0.0 || (1e-6..1e9).contains(&bound.abs()) { bound.to_string() } else { format!("{bound:e}") }
        };
        let in_words = |bounds: &Bounds| match (bounds.min, bounds.max) {
            (Some(min), Some(max)) => format!(">= {} and <= {}", short(min), short(max)),
            (Some(min), None) => format!(">= {}", short(min)),
            (None, max) => format!("<= {}", short(max.unwrap_or(f64::INFINITY))),
        };
        let (mut bounds, mut band) = (Bounds::default(), None);
        let (metric, mut bound) = match &requirement.form {
            Form::Metric(measure, given) => {
                (bounds, band) = (*given, Some(measure.band).filter(|_| measure.metric == Metric::SettlingTime));
                let of = if measure.signal.text == measure.metric.default_signal() {
                    String::new()
                } else {
                    format!(" {} {}", if measure.metric.is_margin() { "at" } else { "of" }, measure.signal)
                };
                let within = match measure.band {
                    Band::Absolute(band) => format!(", band {band}"),
                    Band::Pct(pct) if measure.band != Band::default() => format!(", band {pct} %"),
                    Band::Pct(_) => String::new(),
                };
                (measure.metric.name(), format!("{}{of}{within}", in_words(given)))
            }
            Form::Sql(metric, given) => {
                bounds = *given;
                (plan.metrics[*metric].0.text.as_str(), in_words(given))
            }
            Form::Condition(quantifier, condition) => (quantifier.name(), condition.expr.text.clone()),
            Form::When(when) => {
                let clause = |words: &str, seconds: f64| {
                    if seconds > 0.0 { format!("{words} {seconds} s") } else { String::new() }
                };
                let hold = match &when.hold {
                    Hold::Deadline => String::new(),
                    Hold::For(seconds) => format!(", held {seconds} s"),
                    Hold::End => ", held to the end".into(),
                    Hold::Until(until) => format!(", until {}", until.expr.text),
                };
                let (lasting, early) = (clause(" for", when.lasting), clause(", not before", when.not_before));
                (
                    "when",
                    format!(
                        "{}{lasting}, then {} within {} s{early}{hold}",
                        when.trigger.expr.text, when.response.expr.text, when.within
                    ),
                )
            }
            Form::Matches(matches) => {
                let other = match &matches.other {
                    Other::Devices { devices, .. } => {
                        devices.iter().map(|device| device.kind.type_name()).collect::<Vec<_>>().join(" + ")
                    }
                    Other::Evidence(_) => "the baseline".into(),
                };
                let tolerances = [("abs", matches.abs), ("rel", matches.rel), ("time", matches.time)]
                    .into_iter()
                    .filter(|given| given.1 > 0.0);
                (
                    "matches",
                    tolerances.fold(format!("{} as with {other}", matches.signal), |text, (key, value)| {
                        format!("{text}, {key} {value}")
                    }),
                )
            }
        };
        for (word, time) in [("from", requirement.from), ("to", requirement.to)] {
            bound.extend(time.map(|time| format!(", {word} {time} s")));
        }
        bound.extend(requirement.min_yield.map(|wanted| format!(", yield >= {}", wanted.share)));
        let formulas = requirement.formulas();
        Self {
            id: requirement.id.text.clone(),
            description: requirement.description.clone(),
            metric: metric.into(),
            bound,
            bounds,
            scale: requirement.scale(),
            min_yield: requirement.min_yield,
            scenarios: requirement.scenarios.as_ref().map(|names| names.iter().map(|name| name.text.clone()).collect()),
            from_s: requirement.from,
            to_s: requirement.to,
            signals: requirement.signals().into_iter().map(Into::into).collect(),
            band_pct: if let Some(Band::Pct(pct)) = band { Some(pct) } else { None },
            band: if let Some(Band::Absolute(band)) = band { Some(band) } else { None },
            levels: formulas
                .iter()
                .flat_map(|formula| formula.expr.levels())
                .filter(|level| level.1.is_finite())
                .map(|(name, level)| (name.into(), level))
                .collect(),
        }
    }
}
