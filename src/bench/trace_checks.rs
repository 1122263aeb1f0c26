//! What no fold can judge: the plan's own metrics, and `matches`.

use std::collections::HashMap;
use std::sync::Mutex;

use super::assembly::Assembly;
use super::reference::Reference;
use super::{Context, Job};
use crate::circuit::SignalId;
use crate::evidence::{Evidence, Place, StoredRuns};
use crate::judge::{Check, Samples, Verdict, compare};
use crate::lanes::Shape;
use crate::plan::{Form, Matches, Purpose, Scenario, Window};
use crate::sim::{Batch, Recorder, Rig, Status, Tile};
use crate::table::Aggregate;
use crate::{Result, lock};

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
    baselines: HashMap<usize, (&'a Evidence, StoredRuns<'a>)>,
    /// The signals that they read, and those over the whole of each run.
    signals: Vec<SignalId>,
    recorder: Recorder,
    rows: usize,
    times: Vec<f64>,
}

/// A metric over many rows takes several times their memory, so only one is worked out at a time.
static MANY_ROWS_TURN: Mutex<()> = Mutex::new(());

impl<'a> TraceChecks<'a> {
    pub fn is_needed(context: &Context, scenario: &Scenario) -> bool {
        let plan = context.plan;
        !plan.metrics.is_empty()
            || scenario.loops.len() > 1
            || scenario.requirements.iter().any(|&place| matches!(plan.requirements[place].form, Form::Matches(_)))
    }

    pub fn new(job: &Job<'a>, shape: Shape, own: &Rig) -> Result<Self> {
        let (context, scenario, plan) = (job.context, job.scenario, job.context.plan);
        let mut checks = Self::default();
        if !Self::is_needed(context, scenario) {
            return Ok(checks);
        }
        checks.signals = scenario.held.clone();
        checks.rows = scenario.timeline.rows() as usize;
        checks.recorder =
            Recorder::new(&scenario.held.iter().map(|signal| own.signals[signal.0].clone()).collect::<Vec<_>>());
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
                    aggregate.columns.iter().map(|name| Some(checks.place_of(signal(name)?))).collect()
                };
                let aggregate = Aggregate::new(&plan.metrics[metric].1, &names)
                    .ok()
                    .map(|aggregate| (aggregate.clone(), places(&aggregate)));
                checks.measurements.push(Measurement { metric, window, aggregate, values: Vec::new() });
            }
        }
        let reads_time =
            |measurement: &Measurement| measurement.aggregate.iter().any(|(_, places)| places.contains(&None));
        let is_matched =
            scenario.requirements.iter().any(|&place| matches!(plan.requirements[place].form, Form::Matches(_)));
        if is_matched || checks.measurements.iter().any(reads_time) {
            checks.times = (0..scenario.timeline.rows()).map(|k| scenario.timeline.time(k)).collect();
        }
        for (place, wired) in scenario.loops.iter().enumerate().skip(1) {
            if let Purpose::Reference { signal, .. } = wired.purpose {
                let (rig, ()) = job.rig(Assembly::plain(wired, place, shape), |_| ())?;
                checks.references.push(Reference::new(wired.purpose, rig, signal));
            }
        }
        for (&requirement, evidence) in &context.baselines {
            checks.baselines.insert(requirement, (evidence, StoredRuns::new(evidence)?));
        }
        Ok(checks)
    }

    fn place_of(&self, signal: SignalId) -> usize {
        self.signals.iter().position(|&held| held == signal).expect("a scenario holds what its checks read")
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

    /// Works out the plan's metrics for the runs that ended well.
    pub fn measure(&mut self, batch: &Batch) -> Result<(), String> {
        let traces = &self.recorder.traces;
        for Measurement { window, aggregate, values, .. } in &mut self.measurements {
            let lanes: Vec<usize> =
                (0..batch.runs.len()).filter(|&lane| batch.statuses()[lane] == Status::Ok).collect();
            *values = vec![f64::NAN; batch.runs.len()];
            let Some((aggregate, places)) = aggregate.as_ref().filter(|_| !lanes.is_empty()) else { continue };
            let rows = window.first as usize..window.last as usize + 1;
            let _turn = (rows.len() > Aggregate::MANY_ROWS).then(|| lock(&MANY_ROWS_TURN));
            let column = |place: &Option<usize>| {
                let of_lane =
                    |&lane: &usize| &place.map_or(&self.times, |place| &traces[lane].signals[place])[rows.clone()];
                lanes.iter().map(of_lane).collect::<Vec<_>>().concat()
            };
            let runs: Vec<i64> = lanes.iter().map(|&lane| batch.runs[lane] as i64).collect();
            for (run, value) in aggregate
                .of(&runs, rows.len(), places.iter().map(column).collect())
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
    pub fn check(&mut self, job: &Job, covering: usize, (lane, at): (usize, Place)) -> Result<Check> {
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
            Form::Matches(matches) => matches,
            _ => unreachable!("the judge folds the other forms"),
        };
        let held = self.place_of(signal());
        let own = Samples { times: &self.times, values: &self.recorder.traces[lane].signals[held] };
        let against = |times: &[f64], values: &[f64]| {
            compare(matches, window, &scenario.timeline, own, Samples { times, values })
        };
        let Some(reference) = self.references.iter().find(
            |reference| matches!(reference.purpose, Purpose::Reference { requirement, .. } if requirement == place),
        ) else {
            let baseline = self.baselines.get_mut(&place).expect("each baseline was opened");
            return Ok(match Self::baseline(baseline, job, matches, at)? {
                Ok([times, other]) => against(&times, &other),
                Err(why) => Check::unmeasured(Verdict::Inconclusive, why),
            });
        };
        Ok(match &reference.statuses[lane] {
            Status::Ok => against(&self.times, reference.values(lane)),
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
        (evidence, runs): &mut (&'a Evidence, StoredRuns<'a>),
        job: &Job,
        matches: &Matches,
        at: Place,
    ) -> Result<Result<[Vec<f64>; 2], &'static str>> {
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
