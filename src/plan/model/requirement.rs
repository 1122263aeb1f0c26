//! What a plan asks of its runs.

use super::{Formula, Limits, Metric, Name, Number, Params};
use crate::components::Component;
use crate::sim::Timeline;

#[derive(Clone, Debug)]
pub struct Requirement {
    pub id: Name,
    pub description: String,
    /// The scenarios that it covers, if not all.
    pub scenarios: Option<Vec<Name>>,
    /// Each stretch of rows in which this holds has a window of its own, which `from` and `to` count from.
    pub during: Option<Formula>,
    pub from: Option<f64>,
    pub to: Option<f64>,
    pub form: Form,
    /// Its `signal` and `reference` as expressions, where they can be read as that.
    pub expressions: Vec<Formula>,
    pub min_yield: Option<MinYield>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct MinYield {
    pub share: f64,
    pub confidence: f64,
}

#[derive(Clone, Debug)]
pub enum Form {
    Metric(Box<Measure>, Limits),
    /// One of the plan's own metrics, by its place among them.
    Sql(usize, Limits),
    Condition(Quantifier, Formula),
    When(Box<When>),
    Matches(Matches),
}

#[derive(Clone, Debug)]
pub struct Measure {
    pub metric: Metric,
    /// For a stability margin, where the loop is opened.
    pub signal: Name,
    /// For a stability margin, the root mean square of an injected signal.
    pub amplitude: Option<f64>,
    pub reference: Name,
    pub band: Band,
    pub hz: Option<Number>,
}

/// Where a signal counts as settled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Band {
    /// Within this percentage of the step.
    Pct(f64),
    Absolute(f64),
}

impl Metric {
    /// Whether it needs one step, and is measured in shares of that.
    pub fn is_of_step(self, band: Band) -> bool {
        matches!(
            (self, band),
            (Self::RiseTime | Self::Overshoot | Self::Undershoot, _) | (Self::SettlingTime, Band::Pct(_))
        )
    }
}

impl Default for Band {
    fn default() -> Self {
        Self::Pct(2.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantifier {
    Always,
    Never,
    Eventually,
}

impl Quantifier {
    pub fn name(self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::Never => "never",
            Self::Eventually => "eventually",
        }
    }
}

#[derive(Clone, Debug)]
pub struct When {
    pub trigger: Formula,
    pub response: Formula,
    pub within: f64,
    pub not_before: f64,
    /// Seconds that the trigger must last.
    pub lasting: f64,
    pub hold: Hold,
}

/// How long a response must stay true.
#[derive(Clone, Debug)]
pub enum Hold {
    Deadline,
    For(f64),
    End,
    Until(Formula),
}

#[derive(Clone, Debug)]
pub struct Matches {
    pub other: Other,
    pub signal: Name,
    pub abs: f64,
    pub rel: f64,
    pub time: f64,
}

/// Where the trace to match comes from.
#[derive(Clone, Debug)]
pub enum Other {
    /// The same run with these devices. Those that took the plan's parameters follow `--set`.
    Devices { devices: Vec<Component>, inherited: bool },
    /// The same run in earlier evidence.
    Evidence(std::path::PathBuf),
}

/// The rows that a requirement looks at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub first: u64,
    pub last: u64,
    /// Whether the window reaches past the run's end, or before a log's start.
    pub outlasts: bool,
}

impl Window {
    pub fn rows(&self) -> std::ops::Range<usize> {
        self.first as usize..self.last as usize + 1
    }

    pub fn new(from: Option<f64>, to: Option<f64>, timeline: &Timeline) -> Self {
        let start = timeline.time(0);
        let last = to.map_or(timeline.last(), |to| timeline.at_most(0, to - start));
        let first = from.map_or(0, |from| timeline.at_least(0, (from - start).max(0.0)));
        Self {
            first,
            last: last.min(timeline.last()),
            outlasts: last > timeline.last()
                || from.map_or(to.is_some_and(|to| start > 0.1 * to), |from| from < start - timeline.dt()),
        }
    }
}

impl Requirement {
    pub fn window(&self, timeline: &Timeline) -> Window {
        Window::new(self.from, self.to, timeline)
    }

    /// What it measures, if that is a stability margin.
    pub fn margin(&self) -> Option<&Measure> {
        match &self.form {
            Form::Metric(measure, _) if measure.metric.is_margin() => Some(measure),
            _ => None,
        }
    }

    /// The size of its bound, which makes its margin a share; 1 if it has none.
    pub fn scale(&self, params: &Params) -> f64 {
        let bounds = self.limits().map(|limits| limits.bounds(|number| number.value)).unwrap_or_default();
        let size = match &self.form {
            Form::Metric(..) | Form::Sql(..) => match (bounds.min, bounds.max) {
                (Some(min), Some(max)) => max / 2.0 - min / 2.0,
                (min, max) => min.or(max).unwrap_or(0.0).abs(),
            },
            Form::Condition(_, condition) => {
                let condition = condition.expr.given(|name| Some(params.optional(name)?.value));
                condition.levels().iter().map(|level| level.1.abs()).fold(0.0, f64::max)
            }
            Form::When(when) => when.within - when.not_before,
            Form::Matches(matches) => matches.abs,
        };
        if size.is_normal() { size } else { 1.0 }
    }

    pub fn limits(&self) -> Option<&Limits> {
        if let Form::Metric(_, limits) | Form::Sql(_, limits) = &self.form { Some(limits) } else { None }
    }

    /// Its `min`, its `max` and its `hz`.
    pub fn numbers(&self) -> [Option<&Number>; 3] {
        let hz = if let Form::Metric(measure, _) = &self.form { measure.hz.as_ref() } else { None };
        let limits = self.limits();
        [limits.and_then(|limits| limits.min.as_ref()), limits.and_then(|limits| limits.max.as_ref()), hz]
    }

    /// Whether the plan narrows the rows that it looks at.
    pub fn is_windowed(&self) -> bool {
        self.from.or(self.to).is_some() || self.during.is_some()
    }

    /// The conditions of its form.
    pub fn formulas(&self) -> Vec<&Formula> {
        match &self.form {
            Form::Condition(_, condition) => vec![condition],
            Form::When(when) => {
                let until = if let Hold::Until(until) = &when.hold { Some(until) } else { None };
                [&when.trigger, &when.response].into_iter().chain(until).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The signals that it names outside expressions.
    pub fn named_signals(&self) -> Vec<&Name> {
        match &self.form {
            Form::Metric(measure, _) if measure.metric.needs_reference() => vec![&measure.signal, &measure.reference],
            Form::Metric(measure, _) => vec![&measure.signal],
            Form::Matches(matches) => vec![&matches.signal],
            _ => Vec::new(),
        }
    }

    /// The signals that it names, and then the names in its conditions.
    pub fn signals(&self) -> Vec<&str> {
        let in_formulas = self.formulas().into_iter().flat_map(|formula| formula.expr.read_names());
        let mut names: Vec<&str> = Vec::new();
        for name in self.named_signals().into_iter().map(|name| name.text.as_str()).chain(in_formulas) {
            if !names.contains(&name) && name != "t" && name != "dt" {
                names.push(name);
            }
        }
        names
    }

    /// Every name that it reads, of a signal or of a parameter.
    pub fn read_names(&self) -> impl Iterator<Item = &str> {
        let others = match &self.form {
            Form::Matches(Matches { other: Other::Devices { devices, .. }, .. }) => &devices[..],
            _ => &[],
        };
        let params = others.iter().flat_map(|device| &device.params.0).flat_map(|(_, quantity)| quantity.numbers());
        let in_numbers = self.numbers().into_iter().flatten().chain(params).flat_map(Number::read_names);
        let in_formulas = self.expressions.iter().chain(&self.during).flat_map(|formula| formula.expr.read_names());
        self.signals().into_iter().chain(in_formulas).chain(in_numbers)
    }
}
