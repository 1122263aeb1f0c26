//! What no fold can judge, since it needs a run's whole trace.

use std::collections::HashMap;

use super::assembly::Assembly;
use super::baseline::{self, Baseline};
use super::own_metrics::Measurement;
use super::reference::Reference;
use super::{Context, Job};
use crate::Result;
use crate::circuit::SignalId;
use crate::evidence::{Place, StoredRuns};
use crate::judge::{AgainstFinal, Check, Judge, Samples, Verdict, at_frequency, compare, compare_sequenced};
use crate::lanes::Shape;
use crate::plan::{Form, Matches, Purpose, Scenario, Window};
use crate::sim::{Batch, Recorder, Rig, Status, Tile};

#[derive(Default)]
pub(super) struct TraceChecks<'a> {
    measurements: Vec<Measurement>,
    references: Vec<Reference<'a>>,
    baselines: HashMap<usize, Baseline<'a>>,
    /// By the place of their requirement among the scenario's.
    finals: HashMap<usize, AgainstFinal>,
    /// The signals that the scenario holds, over the whole of each run.
    recorder: Recorder,
    /// The rows of every run, where that is known beforehand.
    rows: usize,
    /// Those of the longest run so far, if anything reads them.
    times: Option<Vec<f64>>,
}

/// One held signal of a lane.
fn held<'r>(recorder: &'r Recorder, scenario: &Scenario, lane: usize, signal: Option<SignalId>) -> &'r [f64] {
    let place = scenario.held.iter().position(|&held| Some(held) == signal);
    place.map_or(&[], |place| &recorder.traces[lane].signals[place])
}

impl<'a> TraceChecks<'a> {
    pub fn is_needed(context: &Context, scenario: &Scenario) -> bool {
        !context.plan.metrics.is_empty() || !scenario.held.is_empty()
    }

    pub fn new(job: &Job<'a>, shape: Shape, own: &Rig) -> Result<Self> {
        let (context, scenario) = (job.context, job.scenario);
        let mut checks = Self::default();
        if !Self::is_needed(context, scenario) {
            return Ok(checks);
        }
        checks.rows = if scenario.has_sequence() { 0 } else { scenario.timeline.rows() as usize };
        checks.recorder =
            Recorder::new(&scenario.held.iter().map(|signal| own.signals[signal.0].clone()).collect::<Vec<_>>());
        checks.measurements = Measurement::all(job);
        let reads_time = checks.measurements.iter().any(Measurement::reads_time);
        checks.times = (reads_time || scenario.taps.iter().any(|taps| taps.needs_traces)).then(Vec::new);
        for (place, wired) in scenario.loops.iter().enumerate().skip(1) {
            if let Purpose::Reference { signal, .. } = wired.purpose {
                let (rig, ()) = job.rig(Assembly::plain(wired, place, shape), |_| ())?;
                checks.references.push(Reference::new(wired.purpose, rig, signal));
            }
        }
        for (&requirement, evidence) in &context.baselines {
            checks.baselines.insert(requirement, (evidence, StoredRuns::new(evidence)?));
        }
        for (place, taps) in scenario.taps.iter().enumerate().filter(|(_, taps)| taps.is_against_final) {
            if let Form::Metric(measure, _) = &context.plan.requirements[scenario.requirements[place]].form {
                checks.finals.insert(place, AgainstFinal::new(measure, taps.limits, &scenario.timeline, shape.width));
            }
        }
        Ok(checks)
    }

    pub fn record(&mut self, tile: Tile, batch: &Batch) {
        if tile.first == 0 {
            self.recorder.reset(batch);
            // Growing by steps would take up to three times the room.
            for values in self.recorder.traces.iter_mut().flat_map(|trace| &mut trace.signals) {
                values.reserve_exact(self.rows);
            }
        }
        self.recorder.record(tile, batch);
    }

    /// Runs the batch with each other device. `begin` starts the batch afresh.
    pub fn run_references(&mut self, batch: &mut Batch, begin: impl Fn(&mut Batch)) {
        for reference in &mut self.references {
            begin(batch);
            reference.run(batch);
        }
    }

    /// Does what is done for all the runs that ended well at once.
    pub fn measure(&mut self, job: &Job, batch: &Batch, judge: &Judge) -> Result<(), String> {
        let (scenario, timeline) = (job.scenario, &job.scenario.timeline);
        let is_ok = |lane: &usize| batch.statuses()[*lane].is_ok();
        let lanes = || (0..batch.runs.len()).filter(is_ok);
        if !Self::is_needed(job.context, scenario) || lanes().next().is_none() {
            return Ok(());
        }
        let rows = |lane| batch.rows_of(lane, timeline.rows());
        if let Some(times) = &mut self.times {
            let others =
                self.references.iter().flat_map(|reference| lanes().map(|lane| reference.values(lane).len() as u64));
            let longest = lanes().map(rows).chain(others).max().unwrap_or(0);
            times.extend((times.len() as u64..longest).map(|row| timeline.time(row)));
        }
        for measurement in &mut self.measurements {
            let windows = |lane| match measurement.requirement {
                Some(requirement) => judge.windows(requirement, lane).to_vec(),
                None => vec![Window { first: 0, last: rows(lane) - 1, outlasts: false }],
            };
            let windows: Vec<_> =
                lanes().flat_map(|lane| windows(lane).into_iter().map(move |window| (lane, window))).collect();
            measurement.measure(batch, &windows, &self.recorder.traces, self.times.as_deref().unwrap_or_default())?;
        }
        for (&place, against_final) in &mut self.finals {
            let lane = |lane| match is_ok(&lane) {
                true => (held(&self.recorder, scenario, lane, scenario.taps[place].signal), judge.windows(place, lane)),
                false => Default::default(),
            };
            against_final.measure(batch, (0..batch.runs.len()).map(lane));
        }
        Ok(())
    }

    /// A lane's value of one of the plan's metrics.
    pub fn metric(&self, metric: usize, lane: usize) -> f64 {
        self.measurements[metric].values[lane][0]
    }

    /// Judges the requirement in this place among those `covering` the scenario.
    pub fn check(
        &mut self,
        job: &Job,
        (batch, judge): (&Batch, &Judge),
        covering: usize,
        (lane, at): (usize, Place),
    ) -> Result<Check> {
        let (scenario, taps) = (job.scenario, &job.scenario.taps[covering]);
        let requirement = &job.context.plan.requirements[scenario.requirements[covering]];
        let (windows, bounds) = (judge.windows(covering, lane), taps.limits.bounds(|&bound| batch.value(bound, lane)));
        let [values, reference] =
            [taps.signal, taps.reference].map(|signal| held(&self.recorder, scenario, lane, signal));
        let checks: Vec<Check> = match &requirement.form {
            Form::Matches(matches) => {
                self.matches(job, (covering, matches), [windows, judge.single_rows(covering, lane)], (lane, at))?
            }
            Form::Sql(metric, _) => {
                let own = requirement.is_windowed().then_some(covering);
                let found = self.measurements.iter().find(|known| known.serves(*metric, own)).expect("it was measured");
                found.values[lane]
                    .iter()
                    .zip(windows)
                    .map(|(&value, &window)| Check::of_value(value, bounds, window))
                    .collect()
            }
            _ if let Some(against_final) = self.finals.get_mut(&covering) => {
                against_final.check(batch, lane, values, windows).into_iter().collect()
            }
            Form::Metric(measure, _) => {
                let times = self.times.as_deref().unwrap_or_default();
                let check = |&window: &Window| match taps.hz {
                    Some(hz) => {
                        let own = Samples { times: &times[window.rows()], values: &values[window.rows()] };
                        let reference = reference.get(window.rows()).unwrap_or_default();
                        at_frequency(measure.metric, batch.value(hz, lane), bounds, own, reference)
                            .unwrap_or_else(|why| Check::unmeasured(Verdict::Inconclusive, why))
                            .unless_outlasting(window)
                    }
                    None => {
                        let tail = &values[scenario.timeline.last_tenth(window.first, window.last) as usize..];
                        Check::bounded(ripple(tail), bounds, || f64::NAN).unless_outlasting(window)
                    }
                };
                windows.iter().map(check).collect()
            }
            _ => unreachable!("the judge folds the other forms"),
        };
        Ok(judge.worst_of(covering, lane, checks))
    }

    fn matches(
        &mut self,
        job: &Job,
        (covering, matches): (usize, &Matches),
        [windows, single_rows]: [&[Window]; 2],
        (lane, at): (usize, Place),
    ) -> Result<Vec<Check>> {
        let (scenario, times) = (job.scenario, self.times.as_deref().unwrap_or_default());
        let place = scenario.requirements[covering];
        let values = held(&self.recorder, scenario, lane, scenario.taps[covering].signal);
        let own = Samples { times: &times[..values.len()], values };
        let against = |times: &[f64], values: &[f64]| {
            let compare = if scenario.has_sequence() { compare_sequenced } else { compare };
            let check = |&window: &Window| compare(matches, window, &scenario.timeline, own, Samples { times, values });
            windows.iter().map(check).chain(single_rows.iter().map(check).filter(Check::is_broken_in_a_row)).collect()
        };
        let inconclusive = |why| vec![Check::unmeasured(Verdict::Inconclusive, why)];
        let is_it = |reference: &&Reference| matches!(reference.purpose, Purpose::Reference { requirement, .. } if requirement == place);
        let Some(reference) = self.references.iter().find(is_it) else {
            let baseline = self.baselines.get_mut(&place).expect("each baseline was opened");
            return Ok(baseline::trace_in(baseline, job, matches, at)?
                .map_or_else(inconclusive, |[times, other]| against(&times, &other)));
        };
        let other = reference.values(lane);
        Ok(match &reference.statuses[lane] {
            Status::Ok | Status::Done { .. } => against(&times[..other.len()], other),
            Status::Error { message, .. } | Status::NotRun { message } => {
                vec![Check::unmeasured(Verdict::Error, format!("with the other device: {message}"))]
            }
            Status::Timeout { .. } => {
                inconclusive("the run with the other device timed out, so the two cannot be compared")
            }
            _ => inconclusive("the run with the other device diverged, so the two cannot be compared"),
        })
    }
}

/// The range of some values; NaN if one is.
fn ripple(values: &[f64]) -> f64 {
    let [least, greatest] = [f64::min, f64::max].map(|pick| values.iter().copied().fold(values[0], pick));
    if values.iter().all(|value| value.is_finite()) { greatest - least } else { f64::NAN }
}
