//! What a requirement reads in one scenario.

use super::names::Context;
use super::{Mistake, Refuse, SignalId, Signals};
use crate::plan::{Form, Limits, Metric, Name, Requirement};
use crate::sim::{Expression, Param};

/// The `reference` that stands for the signal's own last value.
const FINAL: &str = "final";

#[derive(Clone, Debug)]
pub struct Taps {
    /// The signal that is measured or matched, or where the loop is opened.
    pub signal: Option<SignalId>,
    /// None for a metric that needs none, or that takes the signal's last value.
    pub reference: Option<SignalId>,
    pub is_against_final: bool,
    /// The conditions of its form.
    pub formulas: Vec<Expression>,
    pub during: Option<Expression>,
    pub limits: Limits<Param>,
    pub hz: Option<Param>,
    /// Whether it is judged on whole traces, since what it makes of a row depends on where its window ends.
    pub needs_traces: bool,
}

impl Taps {
    /// `numbers` are the requirement's own, as this scenario has them.
    pub fn of(
        requirement: &Requirement,
        signals: &Signals,
        numbers: [Option<Param>; 3],
        has_sequence: bool,
        refuse: Refuse,
    ) -> Self {
        let named = requirement.named_signals();
        let metric = if let Form::Metric(measure, _) = &requirement.form { Some(measure.metric) } else { None };
        let is_against_final = named.get(1).is_some_and(|name| name.text == FINAL && !signals.is_known(FINAL))
            && !metric.is_some_and(Metric::is_at_frequency);
        let mut resolve = |name: &&Name| {
            let mistake = |missing: super::Missing| Mistake { at: name.at, offset: None, message: missing.to_string() };
            signals.measured(&name.text).map_err(|missing| refuse(mistake(missing))).ok()
        };
        let signal = named.first().and_then(&mut resolve);
        let reference = named.get(1).filter(|_| !is_against_final).and_then(resolve);
        let mut bind = |formula| signals.bind(formula, Context::default(), refuse);
        let [min, max, hz] = numbers;
        let is_of_last_tenth = metric == Some(Metric::Ripple) && has_sequence && !requirement.is_windowed();
        Self {
            signal,
            reference,
            is_against_final,
            formulas: requirement.formulas().into_iter().map(&mut bind).collect(),
            during: requirement.during.as_ref().map(bind),
            limits: Limits { min, max },
            hz,
            needs_traces: is_against_final
                || is_of_last_tenth
                || hz.is_some()
                || matches!(requirement.form, Form::Matches(_)),
        }
    }
}
