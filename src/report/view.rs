//! One run, thinned for drawing, with its metrics and checks.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{CircuitView, Guide, guides, thin};
use crate::evidence::{Outcomes, Outline, STATUSES, StoredRun, Worst};
use crate::judge::Verdict;

#[derive(Serialize, ToSchema)]
pub struct RunView {
    pub scenario: String,
    pub run: u64,
    /// `ok`, `diverged`, `error` or `not_run`; `stopped` for a preview that was.
    pub status: String,
    pub note: Option<String>,
    /// The rows before thinning.
    pub samples: usize,
    pub t: Vec<f64>,
    pub signals: Vec<SignalView>,
    /// The six standard metrics and the plan's own. Null where one does not apply or is infinite.
    #[schema(value_type = std::collections::BTreeMap<String, Option<f64>>)]
    pub metrics: Value,
    pub parameters: Vec<(String, Option<f64>)>,
    pub checks: Vec<CheckView>,
    /// The scenario's wiring, where its plan is at hand.
    pub circuit: Option<CircuitView>,
}

#[derive(Serialize, ToSchema)]
pub struct SignalView {
    pub name: String,
    #[schema(value_type = Vec<Option<f64>>)]
    #[serde(serialize_with = "for_drawing")]
    pub values: Vec<f64>,
    /// The least over the other units, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high: Option<Vec<f64>>,
}

#[derive(Serialize, ToSchema)]
pub struct CheckView {
    pub id: String,
    pub verdict: Verdict,
    pub measured: Option<f64>,
    /// Whether what was measured is infinite.
    pub never: bool,
    pub margin: Option<f64>,
    pub t: Option<f64>,
    pub note: Option<String>,
    pub guides: Vec<Guide>,
}

/// Seven digits draw the same, and halve a reply, unless the signal's range is too small a part of its size.
fn for_drawing<S: serde::Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    let (low, high) =
        values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)));
    let size = low.abs().max(high.abs());
    let suffices = (1e-30..1e30).contains(&size) && (high - low > 0.01 * size || low == high);
    if suffices {
        serializer.collect_seq(values.iter().map(|&value| value as f32))
    } else {
        serializer.collect_seq(values)
    }
}

impl RunView {
    /// The first run of `outcomes` in at most `points` rows. Any traces after the first make its envelope.
    pub fn new(outline: &Outline, scenario: usize, outcomes: &Outcomes, traces: &[StoredRun], points: usize) -> Self {
        let trace = &traces[0];
        let signals: Vec<(&String, &[f64])> =
            outline.signals.iter().filter_map(|name| Some((name, trace.signal(outline, name)?))).collect();
        let rows = thin(&signals.iter().map(|signal| signal.1).collect::<Vec<_>>(), trace.times.len(), points);
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
        let signal = |&(name, values): &(&String, &[f64])| {
            let edge = |better: fn(f64, f64) -> f64| {
                let units = traces[1..].iter().filter_map(|unit| unit.signal(outline, name));
                let widen = |edge: Vec<f64>, unit: &[f64]| {
                    edge.into_iter()
                        .zip(&rows)
                        .map(|(edge, &row)| unit.get(row).map_or(edge, |&value| better(edge, value)))
                        .collect()
                };
                (traces.len() > 1).then(|| units.fold(pick(values), widen))
            };
            SignalView { name: name.clone(), values: pick(values), low: edge(f64::min), high: edge(f64::max) }
        };
        let check = |row: usize| {
            let requirement = &outline.requirements[outcomes.checks.requirement[row] as usize];
            let Worst { verdict, measured, never, margin, t, note, .. } = Worst::of(outcomes, outline, 0, row);
            CheckView {
                id: requirement.id.clone(),
                verdict,
                measured,
                never,
                margin,
                t,
                note,
                guides: guides(requirement, outline, trace),
            }
        };
        let first = |values: &Vec<f64>| values.first().copied().filter(|value| value.is_finite());
        Self {
            scenario: outline.scenarios[scenario].name.clone(),
            run: outcomes.run.first().map_or(0, |&run| run as u64),
            status: outcomes.status.first().map_or("stopped", |&status| STATUSES[status as usize]).into(),
            note: outcomes.run.first().and_then(|_| outcomes.note.get(0)).map(Into::into),
            circuit: None,
            samples: trace.times.len(),
            t: pick(&trace.times),
            signals: signals.iter().map(signal).collect(),
            metrics: outline.value_columns().zip(outcomes.values.iter().map(first)).skip(outline.paths.len()).collect(),
            parameters: outline
                .paths
                .iter()
                .map(|path| path.path.clone())
                .zip(outcomes.values.iter().map(first))
                .collect(),
            checks: outcomes.rows().take(1).flat_map(|rows| rows.1).map(check).collect(),
        }
    }

    /// Takes a signal's values out.
    pub fn take(&mut self, name: &str) -> Vec<f64> {
        self.signals
            .iter_mut()
            .find(|signal| signal.name == name)
            .map(|signal| std::mem::take(&mut signal.values))
            .unwrap_or_default()
    }
}
