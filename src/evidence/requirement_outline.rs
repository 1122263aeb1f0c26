//! A requirement as a reader of evidence needs it: in words, and with what to draw.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::circuit::Signals;
use crate::expr::Expr;
use crate::plan::{Band, Bounds, Form, Hold, Limits, Metric, MinYield, Number, Other, Plan, Requirement};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RequirementOutline {
    pub id: String,
    pub description: String,
    /// The metric's name, or `always`, `never`, `eventually`, `when` or `matches`.
    pub metric: String,
    /// What must hold, in words.
    pub bound: String,
    /// The bounds on `measured`, for a metric, where all runs have the same.
    pub bounds: Bounds,
    /// What its margin is divided by, to compare it with other requirements'.
    pub scale: f64,
    pub min_yield: Option<MinYield>,
    /// The scenarios that it covers, if not all.
    pub scenarios: Option<Vec<String>>,
    /// With this, `from_s` and `to_s` count from the start of each stretch in which it holds. Fixed `params` are numbers in it.
    #[serde(default)]
    pub during: Option<String>,
    pub from_s: Option<f64>,
    pub to_s: Option<f64>,
    /// The signals that it reads. A metric's own comes first, then its reference.
    pub signals: Vec<String>,
    /// That of what it measures, if the plan's `units` tell it.
    #[serde(default)]
    pub unit: Option<String>,
    pub band_pct: Option<f64>,
    pub band: Option<f64>,
    /// The numbers that its conditions compare signals with.
    pub levels: Vec<(String, f64)>,
}

impl RequirementOutline {
    /// `recorded` are the columns of the telemetry.
    pub(super) fn of(requirement: &Requirement, plan: &Plan, recorded: &[&str]) -> Self {
        let fixed = |expr: &Expr| expr.given(|name| plan.fixed_param(name));
        let value = |number: &Number| {
            number.formula.as_ref().map_or(Some(number.value), |formula| fixed(&formula.expr).constant())
        };
        let short = |number: &Number| match (&number.formula, number.value) {
            (Some(formula), _) => formula.expr.text.clone(),
            (None, bound) if bound == 0.0 || (1e-6..1e9).contains(&bound.abs()) => bound.to_string(),
            (None, bound) => format!("{bound:e}"),
        };
        let in_words = |Limits { min, max }: &Limits| {
            let words =
                [(">=", min), ("<=", max)].map(|(sign, bound)| Some(format!("{sign} {}", short(bound.as_ref()?))));
            words.into_iter().flatten().collect::<Vec<_>>().join(" and ")
        };
        let [min, max, _] = requirement.numbers().map(|number| number.and_then(value));
        let (mut band, mut unit) = (None, None);
        let (metric, mut bound) = match &requirement.form {
            Form::Metric(measure, given) => {
                band = Some(measure.band).filter(|_| measure.metric == Metric::SettlingTime);
                unit = plan
                    .unit_of(&measure.signal.text)
                    .filter(|_| measure.metric.has_unit_of_signal())
                    .map(str::to_owned);
                let at = measure.hz.as_ref().map_or(String::new(), |hz| format!(" at {} Hz", short(hz)));
                let of = if measure.signal.text == measure.metric.default_signal() {
                    String::new()
                } else {
                    format!(" {} {}", if measure.metric.is_margin() { "at" } else { "of" }, measure.signal)
                };
                let against = match measure.reference.text.as_str() {
                    reference if reference == "setpoint" || !measure.metric.needs_reference() => String::new(),
                    reference => format!(" against {reference}"),
                };
                let within = match measure.band {
                    Band::Absolute(band) => format!(", band {band}"),
                    Band::Pct(pct) if measure.band != Band::default() => format!(", band {pct} %"),
                    Band::Pct(_) => String::new(),
                };
                (measure.metric.name(), format!("{}{of}{against}{at}{within}", in_words(given)))
            }
            Form::Sql(metric, given) => (plan.metrics[*metric].0.text.as_str(), in_words(given)),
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
        let during = requirement.during.as_ref().map(|during| &during.expr);
        bound.extend(during.map(|during| format!(", during {}", during.text)));
        for (word, time) in [("from", requirement.from), ("to", requirement.to)] {
            bound.extend(time.map(|time| format!(", {word} {time} s")));
        }
        bound.extend(requirement.min_yield.map(|wanted| format!(", yield >= {}", wanted.share)));
        let formulas: Vec<Expr> = requirement.formulas().into_iter().map(|formula| fixed(&formula.expr)).collect();
        let column = |name: &str| {
            let names = [Signals::name_of_expression(name), name.trim_matches('`').to_owned()];
            let is_param = plan.params.find(name).is_some();
            names
                .iter()
                .find(|name| recorded.contains(&name.as_str()))
                .cloned()
                .or((!is_param).then(|| name.to_owned()))
        };
        Self {
            id: requirement.id.text.clone(),
            description: requirement.description.clone(),
            metric: metric.into(),
            bound,
            bounds: Bounds { min, max },
            during: during.map(|during| fixed(during).text),
            unit,
            scale: requirement.scale(&plan.params),
            min_yield: requirement.min_yield,
            scenarios: requirement.scenarios.as_ref().map(|names| names.iter().map(|name| name.text.clone()).collect()),
            from_s: requirement.from,
            to_s: requirement.to,
            signals: requirement.signals().into_iter().filter_map(column).collect(),
            band_pct: if let Some(Band::Pct(pct)) = band { Some(pct) } else { None },
            band: if let Some(Band::Absolute(band)) = band { Some(band) } else { None },
            levels: formulas
                .iter()
                .flat_map(Expr::levels)
                .filter(|level| level.1.is_finite())
                .map(|(name, level)| (name.into(), level))
                .collect(),
        }
    }
}
