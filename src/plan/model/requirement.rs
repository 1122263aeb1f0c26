//! What a plan asks of its runs.

use super::{Bounds, Formula, Metric, Name};
use crate::components::Component;
use crate::sim::Timeline;

#[derive(Clone, Debug)]
pub struct Requirement {
    pub id: Name,
    pub description: String,
    /// The scenarios that it covers, if not all.
    pub scenarios: Option<Vec<Name>>,
    pub from: Option<f64>,
    pub to: Option<f64>,
    pub form: Form,
    pub min_yield: Option<MinYield>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct MinYield {
    pub share: f64,
    pub confidence: f64,
}

#[derive(Clone, Debug)]
pub enum Form {
    Metric(Measure, Bounds),
    /// One of the plan's own metrics, by its place among them.
    Sql(usize, Bounds),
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
}

/// Where a signal counts as settled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Band {
    /// Within this percentage of the step.
    Pct(f64),
    Absolute(f64),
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
    pub fn scale(&self) -> f64 {
        let size = match &self.form {
            Form::Metric(_, bounds) | Form::Sql(_, bounds) => match (bounds.min, bounds.max) {
                (Some(min), Some(max)) => max / 2.0 - min / 2.0,
                (min, max) => min.or(max).unwrap_or(0.0).abs(),
            },
            Form::Condition(_, condition) => {
                condition.expr.levels().iter().map(|level| level.1.abs()).fold(0.0, f64::max)
            }
            Form::When(when) => when.within - when.not_before,
            Form::Matches(matches) => matches.abs,
        };
        if size.is_normal() { size } else { 1.0 }
    }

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
            Form::Metric(Measure { signal, .. }, _) | Form::Matches(Matches { signal, .. }) => vec![signal],
            _ => Vec::new(),
        }
    }

    /// Every signal that it reads.
    pub fn signals(&self) -> Vec<&str> {
        let in_formulas =
            self.formulas().into_iter().flat_map(|formula| &formula.expr.names).map(|name| name.0.as_str());
        let mut names: Vec<&str> = Vec::new();
        for name in self.named_signals().into_iter().map(|name| name.text.as_str()).chain(in_formulas) {
            if !names.contains(&name) && name != "t" && name != "dt" {
                names.push(name);
            }
        }
        names
    }
}
