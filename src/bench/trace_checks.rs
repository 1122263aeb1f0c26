//! What no fold can judge: the plan's own metrics, `matches`, and stability margins.

use std::collections::HashMap;

use super::margin_checks::MarginChecks;
use super::reference::Reference;
use super::{Context, Job};
use crate::Result;
use crate::evidence::{Evidence, Place, StoredRuns};
use crate::judge::{Check, Verdict, compare};
use crate::lanes::Shape;
use crate::plan::{Form, Matches, Purpose, Scenario, Window};
use crate::sim::{Batch, Status, Trace};
use crate::table::Aggregate;

/// One of the plan's metrics over one window.
struct Measurement {
    metric: usize,
    window: Window,
    /// None if the scenario lacks a signal that it reads. The places of its columns, `None` for the time.
    aggregate: Option<(Aggregate, Vec<Option<usize>>)>,
    values: Vec<f64>,
}

#[derive(Default)]
pub(super) struct TraceChecks<'a> {
    /// Each metric over the whole run, then those over a requirement's window.
    measurements: Vec<Measurement>,
    references: Vec<Reference<'a>>,
    pub margins: MarginChecks,
    baselines: HashMap<usize, (&'a Evidence, StoredRuns<'a>)>,
    times: Vec<f64>,
}

impl<'a> TraceChecks<'a> {
    pub fn is_needed(context: &Context, scenario: &Scenario) -> bool {
        let plan = context.plan;
        !plan.metrics.is_empty()
            || scenario.loops.len() > 1
            || scenario.requirements.iter().any(|&place| matches!(plan.requirements[place].form, Form::Matches(_)))
    }

    pub fn new(job: &Job<'a>, shape: Shape) -> Result<Self> {
        let (context, scenario, plan) = (job.context, job.scenario, job.context.plan);
        let mut checks = Self::default();
        let is_margin = |&place: &usize| matches!(&plan.requirements[place].form, Form::Metric(measure, _) if measure.metric.is_margin());
        if scenario.requirements.iter().any(is_margin) {
            checks.margins = MarginChecks::new(&scenario.loops[0]);
        }
        if !Self::is_needed(context, scenario) {
            return Ok(checks);
        }
        checks.times = (0..scenario.timeline.rows()).map(|k| scenario.timeline.time(k)).collect();
        let windowed = scenario.requirements.iter().map(|&place| &plan.requirements[place]).filter_map(|requirement| {
            match requirement.form {
                Form::Sql(metric, _) => Some((metric, requirement.window(&scenario.timeline))),
                _ => None,
            }
        });
        let names: Vec<&str> = scenario.signals().all().map(|known| known.0).collect();
        for (metric, window) in
            (0..plan.metrics.len()).map(|metric| (metric, Window::new(None, None, &scenario.timeline))).chain(windowed)
        {
            if !checks.measurements.iter().any(|known| (known.metric, known.window) == (metric, window)) {
                let places = |aggregate: &Aggregate| {
                    let signal = |name: &String| scenario.signals().resolve(name).ok().filter(|_| name != "t");
                    aggregate.columns.iter().map(|name| Some(signal(name)?.0)).collect()
                };
                let aggregate = Aggregate::new(&plan.metrics[metric].1, &names)
                    .ok()
                    .map(|aggregate| (aggregate.clone(), places(&aggregate)));
                checks.measurements.push(Measurement { metric, window, aggregate, values: Vec::new() });
            }
        }
        for (place, wired) in scenario.loops.iter().enumerate().skip(1) {
            let signal = match wired.purpose {
                Purpose::Probe(probe) => probe.signal,
                Purpose::Reference { signal, .. } => signal,
                Purpose::Own => continue,
            };
            checks.references.push(Reference::new(wired.purpose, job.rig(place, shape, false, |_| ())?.0, signal));
        }
        for (&requirement, evidence) in &context.baselines {
            checks.baselines.insert(requirement, (evidence, StoredRuns::new(evidence)?));
        }
        Ok(checks)
    }

    /// Runs the batch with each other device and each probe. `begin` starts the batch afresh.
    pub fn run_references(&mut self, batch: &mut Batch, begin: impl Fn(&mut Batch)) {
        self.margins.reset(batch);
        for reference in &mut self.references {
            begin(batch);
            reference.run(batch);
        }
    }

    /// Works out the plan's metrics for the runs that ended well.
    pub fn measure(&mut self, batch: &Batch, traces: &[Trace]) -> Result<(), String> {
        for Measurement { window, aggregate, values, .. } in &mut self.measurements {
            let lanes: Vec<usize> =
                (0..batch.runs.len()).filter(|&lane| batch.statuses()[lane] == Status::Ok).collect();
            *values = vec![f64::NAN; batch.runs.len()];
            let Some((aggregate, places)) = aggregate.as_ref().filter(|_| !lanes.is_empty()) else { continue };
            let rows = window.first as usize..window.last as usize + 1;
            let column = |place: &Option<usize>| {
                let of_lane =
                    |&lane: &usize| &place.map_or(&self.times, |place| &traces[lane].signals[place])[rows.clone()];
                lanes.iter().map(of_lane).collect::<Vec<_>>().concat()
            };
            let runs =
                lanes.iter().flat_map(|&lane| std::iter::repeat_n(batch.runs[lane] as i64, rows.len())).collect();
            for (run, value) in aggregate
                .of(runs, places.iter().map(column).collect())
                .map_err(|why| format!("one of the plan's metrics failed: {why}"))?
            {
                batch
                    .runs
                    .iter()
                    .position(|&known| known as i64 == run)
                    .into_iter()
                    .for_each(|lane| values[lane] = value);
            }
        }
        Ok(())
    }

    /// A lane's value of one of the plan's metrics.
    pub fn metric(&self, metric: usize, lane: usize) -> f64 {
        self.measurements[metric].values[lane]
    }

    /// Judges the requirement in this place among those `covering` the scenario.
    pub fn check(
        &mut self,
        job: &Job,
        covering: usize,
        batch: &Batch,
        (lane, at): (usize, Place),
        trace: &Trace,
    ) -> Result<Check> {
        let scenario = job.scenario;
        let place = scenario.requirements[covering];
        let requirement = &job.context.plan.requirements[place];
        let signal = || scenario.taps[covering].signal.expect("it names a signal");
        let window = requirement.window(&scenario.timeline);
        let matches = match &requirement.form {
            Form::Sql(metric, bounds) => {
                let measurement =
                    self.measurements.iter().find(|known| (known.metric, known.window) == (*metric, window));
                return Ok(Check::of_value(measurement.map_or(f64::NAN, |found| found.values[lane]), *bounds, window));
            }
            Form::Metric(measure, bounds) => {
                return Ok(self.margins.check(job, (measure, signal(), *bounds), &self.references, batch, (lane, at)));
            }
            Form::Matches(matches) => matches,
            _ => unreachable!("the judge folds the other forms"),
        };
        let values = &trace.signals[signal().0];
        let against =
            |own: &[f64], other: [&[f64]; 2]| compare(matches, window, &scenario.timeline, [own, values], other);
        let Some(reference) = self.references.iter().find(
            |reference| matches!(reference.purpose, Purpose::Reference { requirement, .. } if requirement == place),
        ) else {
            return Ok(match self.baseline(job, place, matches, at)? {
                Ok([times, other]) => against(&self.times, [&times, &other]),
                Err(why) => Check::unmeasured(Verdict::Inconclusive, why),
            });
        };
        Ok(match &reference.statuses[lane] {
            Status::Ok => against(&self.times, [&self.times, reference.values(lane)]),
            Status::Error { message, .. } | Status::NotRun { message } => {
                Check::unmeasured(Verdict::Error, format!("with the other device: {message}"))
            }
            _ => Check::unmeasured(
                Verdict::Inconclusive,
                "the run with the other device diverged, so the two cannot be compared",
            ),
        })
    }

    /// The times and values of the same run in a baseline, or why there are none.
    fn baseline(
        &mut self,
        job: &Job,
        place: usize,
        matches: &Matches,
        at: Place,
    ) -> Result<Result<[Vec<f64>; 2], &'static str>> {
        let (evidence, runs) = self.baselines.get_mut(&place).expect("each baseline was opened");
        let (ours, theirs) = (&job.context.outline, evidence.outline());
        let Some(scenario) = theirs.scenarios.iter().position(|scenario| scenario.name == job.scenario.name.text)
        else {
            return Ok(Err("the baseline has no scenario of this name; record a new baseline"));
        };
        if ours.paths != theirs.paths
            || ours.corners != theirs.corners
            || at.unit >= theirs.units()
            || at.kind == crate::evidence::Kind::Search
        {
            return Ok(Err("the baseline's sweep does not have this run; record a new baseline"));
        }
        let run = scenario as u64 * theirs.runs_per_scenario() + at.design * theirs.units() + at.unit;
        let (Some(signal), Some(mut stored)) =
            (theirs.signals.iter().position(|name| *name == matches.signal.text), runs.get(run)?)
        else {
            return Ok(Err("the baseline kept no trace of this signal in this run; record it with `--telemetry all`"));
        };
        if runs.status(run, stored.times.len() as u64)? != Status::Ok {
            return Ok(Err("this run did not end well in the baseline, so the two cannot be compared"));
        }
        Ok(Ok([stored.times, stored.trace.signals.swap_remove(signal)]))
    }
}
