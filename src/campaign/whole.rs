//! What no fold can judge: the plan's own metrics, `matches`, and stability margins.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::assemble::Workshop;
use super::context::Context;
use super::stability::Stability;
use crate::Result;
use crate::evidence::{Evidence, Place, StoredRuns};
use crate::judge::{Check, Verdict, compare};
use crate::plan::{Form, Loop, Matches, Scenario, Window};
use crate::sim::{Batch, Recorder, Rig, Shape, Status, Trace};
use crate::table::Aggregate;

/// One of the plan's metrics over one window.
struct Measurement {
    metric: usize,
    window: Window,
    /// None if the scenario lacks a signal that it reads. The places of its columns, `None` for the time.
    aggregate: Option<(Aggregate, Vec<Option<usize>>)>,
    values: Vec<f64>,
}

/// The same runs with another device, or with a probe. One signal of each is recorded.
pub(super) struct Reference<'a> {
    pub wired: &'a Loop,
    rig: Rig<'a>,
    pub recorder: Recorder,
    pub statuses: Vec<Status>,
}

#[derive(Default)]
pub(super) struct Whole<'a> {
    /// Each metric over the whole run, then those over a requirement's window.
    measurements: Vec<Measurement>,
    references: Vec<Reference<'a>>,
    pub stability: Stability,
    baselines: HashMap<usize, (&'a Evidence, StoredRuns<'a>)>,
    times: Vec<f64>,
}

impl<'a> Whole<'a> {
    pub fn is_needed(context: &Context, scenario: &Scenario) -> bool {
        let plan = context.plan;
        !plan.metrics.is_empty()
            || scenario.loops.len() > 1
            || scenario.requirements.iter().any(|&place| matches!(plan.requirements[place].form, Form::Matches(_)))
    }

    pub fn new(shop: &Workshop<'a>, index: usize, shape: Shape) -> Result<Self> {
        let (context, scenario, plan) = (shop.context, shop.scenario, shop.context.plan);
        let mut whole = Self::default();
        let is_margin = |&place: &usize| matches!(&plan.requirements[place].form, Form::Metric(measure, _) if measure.metric.is_margin());
        if scenario.requirements.iter().any(is_margin) {
            whole.stability = Stability::new(&scenario.loops[0], shape.width);
        }
        if !Self::is_needed(context, scenario) {
            return Ok(whole);
        }
        whole.times = (0..scenario.timeline.rows()).map(|k| scenario.timeline.time(k)).collect();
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
            if !whole.measurements.iter().any(|known| (known.metric, known.window) == (metric, window)) {
                let places = |aggregate: &Aggregate| {
                    aggregate.columns.iter().map(|name| scenario.signals().find(name).filter(|_| name != "t")).collect()
                };
                let aggregate = Aggregate::new(&plan.metrics[metric].1, &names)
                    .ok()
                    .map(|aggregate| (aggregate.clone(), places(&aggregate)));
                whole.measurements.push(Measurement { metric, window, aggregate, values: Vec::new() });
            }
        }
        for (place, wired) in scenario.loops.iter().enumerate().skip(1) {
            let signal = match (wired.probe, wired.requirement.map(|requirement| &plan.requirements[requirement].form))
            {
                (Some(probe), _) => probe.signal,
                (_, Some(Form::Matches(matches))) => wired.signals.place(&matches.signal.text),
                _ => continue,
            };
            let rig = shop.anywhere(index, place, shape)?;
            whole.references.push(Reference {
                wired,
                recorder: Recorder::new(&rig.signals[signal..=signal]),
                rig,
                statuses: Vec::new(),
            });
        }
        for (&requirement, evidence) in &context.baselines {
            whole.baselines.insert(requirement, (evidence, StoredRuns::new(evidence)?));
        }
        Ok(whole)
    }

    /// Runs the batch with each other device and each probe. `begin` starts the batch afresh.
    pub fn run_references(&mut self, batch: &mut Batch, begin: impl Fn(&mut Batch)) {
        self.stability.reset(batch);
        for Reference { rig, recorder, statuses, .. } in &mut self.references {
            begin(batch);
            recorder.reset(batch);
            let _stopped = rig.run(batch, |tile| {
                recorder.record(tile, batch);
                ControlFlow::Continue(())
            });
            *statuses = batch.statuses().to_vec();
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

    pub fn check(
        &mut self,
        shop: &Workshop,
        place: usize,
        batch: &Batch,
        (lane, at): (usize, Place),
        trace: &Trace,
    ) -> Result<Check> {
        let (scenario, requirement) = (shop.scenario, &shop.context.plan.requirements[place]);
        let window = requirement.window(&scenario.timeline);
        let matches = match &requirement.form {
            Form::Sql(metric, bounds) => {
                let measurement =
                    self.measurements.iter().find(|known| (known.metric, known.window) == (*metric, window));
                return Ok(Check::of_value(measurement.map_or(f64::NAN, |found| found.values[lane]), *bounds, window));
            }
            Form::Metric(measure, bounds) => {
                return Ok(self.stability.check(shop, (measure, *bounds), &self.references, batch, (lane, at)));
            }
            Form::Matches(matches) => matches,
            _ => unreachable!("the judge folds the other forms"),
        };
        let values = &trace.signals[scenario.signals().place(&matches.signal.text)];
        let against =
            |own: &[f64], other: [&[f64]; 2]| compare(matches, window, &scenario.timeline, [own, values], other);
        let Some(reference) = self.references.iter().find(|reference| reference.wired.requirement == Some(place))
        else {
            return Ok(match self.baseline(shop, place, matches, at)? {
                Ok([times, other]) => against(&self.times, [&times, &other]),
                Err(why) => Check::unmeasured(Verdict::Inconclusive, why),
            });
        };
        Ok(match &reference.statuses[lane] {
            Status::Ok => against(&self.times, [&self.times, &reference.recorder.traces[lane].signals[0]]),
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
        shop: &Workshop,
        place: usize,
        matches: &Matches,
        at: Place,
    ) -> Result<Result<[Vec<f64>; 2], &'static str>> {
        let (evidence, runs) = self.baselines.get_mut(&place).expect("each baseline was opened");
        let (ours, theirs) = (&shop.context.outline, evidence.outline());
        let Some(scenario) = theirs.scenarios.iter().position(|scenario| scenario.name == shop.scenario.name.text)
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
