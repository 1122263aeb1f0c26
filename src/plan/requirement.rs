//! Reads `requirements`.

use super::diagnostic::suggest;
use super::metric::Metric;
use super::number::Domain;
use super::reader::Reader;
use super::spec::{Device, Formula, Name};
use super::tree::Node;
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

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Bounds {
    /// The distance to the nearest bound, negative when broken.
    #[inline]
    pub fn margin(self, value: f64) -> f64 {
        let above = self.min.map_or(f64::INFINITY, |min| value - min);
        self.max.map_or(above, |max| above.min(max - value))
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
    Devices { devices: Vec<Device>, inherited: bool },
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

const COMMON: [&str; 7] = ["id", "description", "scenarios", "from", "to", "min_yield", "confidence"];

/// Each form's key, then the others that it takes.
const FORMS: [&[&str]; 6] = [
    &["metric", "min", "max", "signal", "reference", "band", "band_pct", "open_at", "amplitude"],
    &["always"],
    &["never"],
    &["eventually"],
    &["when", "then", "within", "not_before", "for", "hold", "until"],
    &["matches", "signal", "abs", "rel", "time"],
];

impl Reader<'_> {
    /// Reads a requirement. `device` is the plan's, which that of a `matches` replaces.
    pub(super) fn requirement(&self, node: &Node, metrics: &[(Name, String)], device: &Node) -> Option<Requirement> {
        let forms: Vec<_> = FORMS.into_iter().filter(|keys| node.get(keys[0]).is_some()).collect();
        let own = if forms.len() == 1 { forms.concat() } else { FORMS.concat() };
        self.keys(node, "this requirement", &[&COMMON[..], &own].concat());
        node.entries()?;
        let id = self.required(node, "id", "a requirement").and_then(|id| self.name(id, "id"));
        let scenarios = node.get("scenarios").map(|given| {
            if self.items(given).is_empty() {
                self.refuse(
                    given.at,
                    "with no `scenarios` this requirement would never be checked; name some, or remove the key",
                );
            }
            self.names(given, "scenarios")
        });
        let (from, to) = (self.field(node, "from", Domain::Time), self.field(node, "to", Domain::Time));
        let min_yield = self.min_yield(node);
        let condition = |quantifier: Quantifier| {
            self.formula(node.get(quantifier.name())?, quantifier.name())
                .map(|formula| Form::Condition(quantifier, formula))
        };
        let form = match forms[..] {
            [["metric", ..]] => self.metric(node, metrics),
            [["always"]] => condition(Quantifier::Always),
            [["never"]] => condition(Quantifier::Never),
            [["eventually"]] => condition(Quantifier::Eventually),
            [["when", ..]] => self.when(node),
            [["matches", ..]] => self.matches(node, device),
            _ => self.fail(
                node.at,
                "a requirement has exactly one of `metric`, `always`, `never`, `eventually`, `when` and `matches`",
            ),
        };
        Some(Requirement {
            id: id?,
            description: self.prose(node, "description"),
            scenarios,
            from,
            to,
            form: form?,
            min_yield,
        })
    }

    fn min_yield(&self, node: &Node) -> Option<MinYield> {
        let share = |key| {
            let value = self.field(node, key, Domain::Positive)?;
            let why = format!("`{key}` is a share below 1, such as 0.99, not {value}");
            if value < 1.0 { Some(value) } else { self.fail(node.get(key)?.at, why) }
        };
        if let (None, Some(confidence)) = (node.get("min_yield"), node.get("confidence")) {
            self.refuse(confidence.at, "`confidence` does nothing without `min_yield`");
        }
        let confidence = share("confidence").unwrap_or(0.95);
        Some(MinYield { share: share("min_yield")?, confidence })
    }

    fn signal(&self, node: &Node, key: &str, default: &str) -> Option<Name> {
        node.get(key).map_or_else(|| Some(Name::new(default, node.at)), |given| self.name(given, key))
    }

    fn metric(&self, node: &Node, own: &[(Name, String)]) -> Option<Form> {
        let name = self.name(node.get("metric")?, "metric")?;
        let built_in = Metric::ALL.iter().copied().find(|metric| metric.name().eq_ignore_ascii_case(&name.text));
        let domain =
            if built_in.is_some_and(|metric| metric.name().ends_with("_s")) { Domain::Time } else { Domain::Any };
        let bounds = Bounds { min: self.field(node, "min", domain), max: self.field(node, "max", domain) };
        if node.get("min").or(node.get("max")).is_none() {
            self.refuse(node.at, "this requirement has no bound, so it could never fail; give it `min`, `max` or both");
        }
        if let (Some(min), Some(max)) = (bounds.min, bounds.max)
            && min > max
        {
            self.refuse(node.get("min")?.at, format!("`min` ({min}) is above `max` ({max})"));
        }
        let takes = |key: &str| match (key, built_in) {
            ("from" | "to", metric) => !metric.is_some_and(Metric::is_margin),
            (_, None) => false,
            ("signal", Some(metric)) => !metric.is_margin(),
            ("open_at" | "amplitude", Some(metric)) => metric.is_margin(),
            ("reference", Some(metric)) => metric.needs_reference(),
            (_, metric) => metric == Some(Metric::SettlingTime),
        };
        let sql = own.iter().position(|metric| metric.0.text.to_lowercase() == name.text.to_lowercase());
        if built_in.is_none() && sql.is_none() {
            let names =
                Metric::ALL.iter().map(|metric| metric.name()).chain(own.iter().map(|metric| metric.0.text.as_str()));
            return self.fail(name.at, format!("there is no metric `{name}`; {}", suggest(&name.text, names)));
        }
        for key in ["signal", "reference", "band", "band_pct", "open_at", "amplitude", "from", "to"]
            .into_iter()
            .filter(|key| !takes(key))
        {
            if let Some(given) = node.get(key) {
                self.refuse(given.at, format!("`{name}` takes no `{key}`"));
            }
        }
        let Some(metric) = built_in else { return Some(Form::Sql(sql?, bounds)) };
        let band = match (self.field(node, "band", Domain::Positive), self.field(node, "band_pct", Domain::Positive)) {
            (Some(_), Some(_)) => return self.fail(node.at, "give `band` or `band_pct`, not both"),
            (absolute, pct) => absolute.map(Band::Absolute).or(pct.map(Band::Pct)).unwrap_or_default(),
        };
        let (signal, reference) = (
            self.signal(node, if metric.is_margin() { "open_at" } else { "signal" }, metric.default_signal()),
            self.signal(node, "reference", "setpoint"),
        );
        Some(Form::Metric(
            Measure {
                metric,
                amplitude: self.field(node, "amplitude", Domain::Positive),
                signal: signal?,
                reference: reference?,
                band,
            },
            bounds,
        ))
    }

    fn when(&self, node: &Node) -> Option<Form> {
        let formula = |key| self.formula(self.required(node, key, "a `when` requirement")?, key);
        let (trigger, response) = (formula("when"), formula("then"));
        let within = self
            .required(node, "within", "a `when` requirement")
            .and_then(|given| self.value(given, "within", Domain::Time));
        let [not_before, lasting] = ["not_before", "for"].map(|key| self.field(node, key, Domain::Time).unwrap_or(0.0));
        let hold = match (node.get("hold"), node.get("until")) {
            (None, None) => Some(Hold::Deadline),
            (Some(hold), None) if hold.text().is_some_and(|text| text.eq_ignore_ascii_case("end")) => Some(Hold::End),
            (Some(hold), None) => self.value(hold, "hold", Domain::Time).map(Hold::For),
            (None, Some(_)) => formula("until").map(Hold::Until),
            (Some(hold), Some(_)) => self.fail(hold.at, "give `hold` or `until`, not both"),
        };
        let within = within?;
        if not_before > within {
            self.refuse(node.at, format!("`not_before` ({not_before} s) is after `within` ({within} s)"));
        }
        Some(Form::When(Box::new(When {
            trigger: trigger?,
            response: response?,
            within,
            not_before,
            lasting,
            hold: hold?,
        })))
    }

    fn matches(&self, node: &Node, device: &Node) -> Option<Form> {
        let given = node.get("matches")?;
        self.keys(given, "`matches`", &["device", "evidence", "signal", "abs", "rel", "time"]);
        // The tolerances may stand inside `matches` or beside it.
        let mut node = node.clone();
        for key in ["signal", "abs", "rel", "time"] {
            match (given.get(key), node.get(key)) {
                (Some(inner), Some(_)) => self.refuse(inner.at, format!("`{key}` is given twice")),
                (Some(inner), None) => node = node.with(key, Some(inner.clone())),
                (None, _) => {}
            }
        }
        let [abs, rel] = ["abs", "rel"].map(|key| self.field(&node, key, Domain::NonNegative).unwrap_or(0.0));
        let (time, signal) =
            (self.field(&node, "time", Domain::Time).unwrap_or(0.0), self.signal(&node, "signal", "measurement"));
        let other = match (given.get("device"), given.get("evidence")) {
            (Some(other), None) => {
                let inherited = self.items(other).iter().all(|device| device.get("params").is_none());
                Other::Devices { devices: self.devices(&self.swap(device, other)?)?, inherited }
            }
            (None, Some(folder)) => Other::Evidence(self.path(folder, "evidence")?),
            _ => return self.fail(given.at, "`matches` takes one of {device: ..} and {evidence: FOLDER}"),
        };
        Some(Form::Matches(Matches { other, signal: signal?, abs, rel, time }))
    }
}
