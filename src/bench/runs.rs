//! Runs of one scenario: simulated a batch at a time, judged, and recorded if anything wants their rows.

use std::ops::ControlFlow;

use super::assembly::Assembly;
use super::margin_checks::MarginChecks;
use super::trace_checks::TraceChecks;
use super::{Context, Event, Job, Rows};
use crate::circuit::SignalId;
use crate::components::Pace;
use crate::components::link::Address;
use crate::evidence::{Outcomes, Place};
use crate::judge::{Check, Judge};
use crate::lanes::{LANES, Shape};
use crate::plan::{Form, Loop, Metric, Scenario};
use crate::sim::{Batch, Recorder, Rig, Status, Tick, Trace};
use crate::{Error, Result};

/// Values that a batch's traces should stay within, and that they must if a batch is to have several runs.
const FEW_VALUES: u64 = 1 << 19;
const MANY_VALUES: u64 = 1 << 23;

/// A long run alone in its batch is handed on in pieces of this many rows, and reports progress as often.
const PIECE_ROWS: u64 = 1 << 16;

pub const NOT_PHYSICAL: &str = "this run's values are not physical";

/// Takes each run's rows, in order.
pub type Sink<'s> = &'s mut dyn FnMut(&Rows) -> Result<()>;

/// Hands a scenario's rows on. It keeps the times of those last asked for, which are most often asked for again.
struct Courier {
    columns: Vec<Option<SignalId>>,
    first: u64,
    times: Vec<f64>,
}

impl Courier {
    fn hand_on(&mut self, run: u64, scenario: &Scenario, trace: &Trace, sink: Sink) -> Result<()> {
        if trace.rows() == 0 {
            return Ok(());
        }
        if self.first != trace.first || self.times.len() != trace.rows() {
            self.first = trace.first;
            self.times.resize(trace.rows(), 0.0);
            scenario.timeline.fill(trace.first, &mut self.times);
        }
        sink(&Rows {
            run,
            scenario: &scenario.name.text,
            signals: scenario.signals(),
            columns: &self.columns,
            times: &self.times,
            trace,
        })
    }
}

pub struct Bench<'a> {
    job: Job<'a>,
    lanes: usize,
    /// None if the code could not be built.
    rig: Option<Judged<'a>>,
    trace_checks: TraceChecks<'a>,
    batch: Batch,
    places: Vec<Place>,
    /// Each lane's swept values, and the lanes whose values are not physical.
    values: Vec<f64>,
    rejected: Vec<(usize, String)>,
    /// The values that such a lane runs with.
    harmless: Vec<f64>,
    courier: Courier,
}

/// The rig of a scenario's own loop, and all that watches it.
struct Judged<'a> {
    rig: Rig<'a>,
    judge: Judge,
    recorder: Recorder,
    margins: Option<MarginChecks<'a>>,
}

impl<'a> Judged<'a> {
    fn new(job: &Job<'a>, shape: Shape, is_lean: bool) -> Result<Self> {
        let (plan, scenario) = (job.context.plan, job.scenario);
        let requirements: Vec<_> = scenario.requirements.iter().map(|&place| &plan.requirements[place]).collect();
        let judge = |tick: &mut Tick| {
            Judge::new(&requirements, &scenario.taps, scenario.signals(), scenario.has_sequence(), tick)
        };
        let margins = MarginChecks::new(job);
        let linear = margins.as_ref().filter(|_| !scenario.has_sequence()).map(|margins| &margins.linear);
        let (rig, judge) = job.rig(Assembly { wired: &scenario.loops[0], place: 0, shape, is_lean, linear }, judge)?;
        Ok(Self { recorder: Recorder::new(&rig.signals), rig, judge, margins })
    }
}

impl<'a> Bench<'a> {
    /// A bench for up to `runs` runs of a scenario, whose rows something may want.
    pub fn new(
        context: &'a Context<'a>,
        index: usize,
        runs: usize,
        records: bool,
        boards: &'a [Address],
    ) -> Result<Self> {
        let job = Job::new(context, index, boards);
        let scenario = job.scenario;
        let mut lanes = scenario.loops.iter().map(|wired| job.lanes(wired)).min().unwrap_or(1).min(runs).max(1);
        let holds_all = records || context.stored.is_some() || scenario.circuit().is_isolated();
        let records = records || TraceChecks::is_needed(context, scenario);
        if records || holds_all {
            let signals =
                |wired: &Loop| if holds_all { wired.circuit.signals.names().len() } else { scenario.held.len() + 1 };
            let values: u64 = scenario.loops.iter().map(|wired| wired.timeline.rows() * signals(wired) as u64).sum();
            let few = (FEW_VALUES / values) as usize / LANES * LANES;
            lanes = lanes.min(few.max((MANY_VALUES / values).clamp(1, LANES as u64) as usize));
        }
        let shape = job.shape(&scenario.loops[0], lanes);
        let mut rig = None;
        let mut trace_checks = TraceChecks::default();
        if context.prepared().is_ok() {
            let is_lean = !records && context.stored.is_none() && lanes > LANES && !context.settings.realtime;
            let judged =
                rig.insert(Judged::new(&job, shape, is_lean && scenario.circuit().pace() <= Pace::Integrated)?);
            trace_checks = TraceChecks::new(&job, shape, &judged.rig)?;
        }
        let batch = Batch::new(shape.width, scenario.derivations.columns(), context.settings.stop.clone());
        Ok(Self {
            job,
            lanes,
            rig,
            trace_checks,
            batch,
            places: Vec::new(),
            values: Vec::new(),
            harmless: scenario.values_with(&scenario.nominal),
            rejected: Vec::new(),
            courier: Courier {
                columns: scenario.signals().columns(&context.outline.signals),
                first: 0,
                times: Vec::new(),
            },
        })
    }

    /// Runs and judges `runs`, adding them to `outcomes`.
    pub fn run(&mut self, runs: &[u64], outcomes: &mut Outcomes, mut sink: Option<Sink>) -> Result<()> {
        outcomes.reserve(runs.len(), self.job.scenario.requirements.len());
        for runs in runs.chunks(self.lanes) {
            let (context, index) = (self.job.context, self.job.index);
            self.load(runs, |run, values| context.locate(run, index, values));
            let reported = self.simulate(runs, sink.as_mut().map(|sink| &mut **sink as Sink), true)?;
            self.judge(outcomes)?;
            if let (Some(sink), Some(Judged { recorder, .. })) = (&mut sink, &self.rig) {
                runs.iter()
                    .zip(&recorder.traces)
                    .try_for_each(|(&run, trace)| self.courier.hand_on(run, self.job.scenario, trace, *sink))?;
            }
            let (runs, rows) = (runs.len() as u64, self.job.scenario.timeline.rows() - reported);
            (self.job.context.settings.listener)(Event::Progress { runs, rows: rows * runs });
        }
        outcomes.seen.merge(&self.job.seen.take());
        if let Some(Judged { margins: Some(margins), .. }) = &mut self.rig {
            outcomes.drawn.add(margins.drawn.responses.drain(..));
        }
        Ok(())
    }

    /// Runs and judges swept values, each with its sample, that are no runs of the campaign.
    pub fn trial(&mut self, trials: &[(Vec<f64>, u64)]) -> Result<Outcomes> {
        let (mut outcomes, runs) =
            (Outcomes::new(&self.job.context.outline), (0..trials.len() as u64).collect::<Vec<_>>());
        for runs in runs.chunks(self.lanes) {
            self.load(runs, |run, values| {
                values.copy_from_slice(&trials[run as usize].0);
                (Place { unit: 1, ..Place::default() }, trials[run as usize].1)
            });
            self.simulate(runs, None, false)?;
            self.judge(&mut outcomes)?;
        }
        Ok(outcomes)
    }

    /// Gives each lane its run's values.
    fn load(&mut self, runs: &[u64], locate: impl Fn(u64, &mut [f64]) -> (Place, u64)) {
        let (context, scenario, batch) = (self.job.context, self.job.scenario, &mut self.batch);
        let paths = &context.plan.sweep.paths;
        self.places.clear();
        self.rejected.clear();
        let columns = batch.swept.len();
        self.values.resize(runs.len() * columns, 0.0);
        for (lane, &run) in runs.iter().enumerate() {
            let values = &mut self.values[lane * columns..][..columns];
            let (place, sample) = locate(run, &mut values[..paths.len()]);
            let derived = scenario.derivations.complete(values);
            let out_of_range = |(swept, &value): (&crate::plan::Swept, &f64)| {
                swept.domain.objection(value).map(|objection| format!("`{}` {objection}, but is {value}", swept.path))
            };
            let broken = || {
                scenario
                    .rules
                    .iter()
                    .find_map(|rule| rule.objection(|param| param.swept.map_or(param.value, |path| values[path])))
            };
            let objection = paths.iter().zip(values.iter()).find_map(out_of_range).or(derived).or_else(broken);
            let used = if objection.is_some() { &self.harmless[..] } else { values };
            self.rejected.extend(objection.map(|why| (lane, format!("{NOT_PHYSICAL}: {why}; narrow the sweep"))));
            // The last run also fills the lanes that are left over.
            for lane in lane..if lane + 1 == runs.len() { batch.samples.len() } else { lane + 1 } {
                for (column, &value) in batch.swept.iter().zip(used) {
                    column.set(0, lane, value);
                }
                batch.samples[lane] = sample;
            }
            self.places.push(place);
        }
    }

    /// Runs the batch through every loop. Returns how many of each run's rows were reported as progress.
    fn simulate(&mut self, runs: &[u64], mut sink: Option<Sink>, reports: bool) -> Result<u64> {
        let Self { job: Job { context, scenario, .. }, batch, trace_checks, rejected, courier, .. } = self;
        let begin = |batch: &mut Batch| {
            batch.begin(runs.iter().copied());
            rejected
                .iter()
                .for_each(|(lane, message)| batch.end(*lane, Status::Error { row: 0, message: message.clone() }));
        };
        trace_checks.run_references(batch, begin);
        begin(batch);
        let Some(Judged { rig, judge, recorder, .. }) = &mut self.rig else {
            let message = || "not run, since the device could not be built".to_owned();
            (0..runs.len()).for_each(|lane| batch.end(lane, Status::NotRun { message: message() }));
            return Ok(0);
        };
        let needs_whole = TraceChecks::is_needed(context, scenario);
        let (records, streams) = (sink.is_some(), runs.len() == 1);
        let piece = if context.settings.live { 1 } else { PIECE_ROWS };
        // One row of a link or in real time is slow enough to be worth a report.
        let report_every = if rig.shape.rows == 1 { 16 } else { PIECE_ROWS };
        let (mut reported, mut failure) = (0, None);
        judge.reset(batch);
        recorder.reset(batch);
        let flow = rig.run(batch, |tile| {
            judge.fold(tile, batch);
            if needs_whole {
                trace_checks.record(tile, batch);
            }
            if records {
                recorder.record(tile, batch);
            }
            if reports && tile.first >= reported + report_every {
                (context.settings.listener)(Event::Progress {
                    runs: 0,
                    rows: (tile.first - reported) * runs.len() as u64,
                });
                reported = tile.first;
            }
            if let Some(sink) = sink.as_mut().filter(|_| streams && recorder.traces[0].rows() as u64 >= piece) {
                failure = courier.hand_on(runs[0], scenario, &recorder.traces[0], *sink).err();
                recorder.traces[0].drain();
            }
            if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if rig.lost_a_row() {
            let shape = rig.shape;
            self.rig = Some(Judged::new(&self.job, shape, false)?);
            return self.simulate(runs, sink, reports);
        }
        recorder.traces.iter_mut().zip(batch.statuses().iter()).for_each(|(trace, status)| trace.cut(status));
        if flow.is_break() { Err(failure.unwrap_or(Error::Interrupted)) } else { Ok(reported) }
    }

    fn judge(&mut self, outcomes: &mut Outcomes) -> Result<()> {
        let Self { job, batch, trace_checks, rig, places, values, .. } = self;
        job.context.check_stop()?;
        let (scenario, first_row) = (job.scenario, outcomes.run.len());
        if let Some(Judged { judge, margins, .. }) = rig {
            margins.iter_mut().for_each(MarginChecks::reset);
            judge.conclude(batch);
            trace_checks.measure(job, batch, judge).map_err(Error::Bench)?;
        }
        let statuses = batch.statuses();
        outcomes.push_runs(&batch.runs, job.index, places, &statuses);
        let (swept, metrics) = outcomes.values.split_at_mut(job.context.plan.sweep.paths.len());
        for (path, column) in swept.iter_mut().enumerate() {
            column.extend(values.chunks_exact(batch.swept.len()).map(|values| values[path]));
        }
        for (metric, column) in metrics.iter_mut().enumerate() {
            column.extend(statuses.iter().enumerate().map(|(lane, status)| match (status.is_ok(), &*rig) {
                (true, Some(Judged { judge, .. })) if metric < Metric::STANDARD.len() => judge.standard(metric, lane),
                (true, _) => trace_checks.metric(metric - Metric::STANDARD.len(), lane),
                _ => f64::NAN,
            }));
        }
        for (lane, status) in statuses.iter().enumerate() {
            let (true, Some(Judged { judge, margins, .. })) = (status.is_ok(), &mut *rig) else {
                for (i, &requirement) in scenario.requirements.iter().enumerate() {
                    let broken_at = rig.as_ref().and_then(|judged| judged.judge.broken_at(i, lane));
                    let window = job.context.plan.requirements[requirement].window(&scenario.timeline);
                    let broken_at = broken_at.filter(|&time| time >= scenario.timeline.time(window.first));
                    let check = Check::of_status(status, &scenario.timeline, broken_at);
                    outcomes.push_check(first_row + lane, requirement, check.expect("it did not end well"));
                }
                continue;
            };
            let unmet = scenario.unmet.as_ref().filter(|unmet| status.rows(scenario.timeline.rows()) <= unmet.rows);
            for (i, &requirement) in scenario.requirements.iter().enumerate() {
                if !judge.check(
                    i,
                    lane,
                    batch,
                    #[inline(always)]
                    |check| outcomes.push_check(first_row + lane, requirement, check.unless_unmet(unmet)),
                ) {
                    let at = (lane, places[lane]);
                    let check = match (
                        &job.context.plan.requirements[requirement].form,
                        &mut *margins,
                        scenario.taps[i].signal,
                    ) {
                        (Form::Metric(measure, _), Some(margins), Some(signal)) if measure.metric.is_margin() => {
                            let bounds = scenario.taps[i].limits.bounds(|&bound| batch.value(bound, lane));
                            margins.check(job, (measure, signal, bounds), batch, at)
                        }
                        _ => trace_checks.check(job, (batch, judge), i, at)?,
                    };
                    outcomes.push_check(first_row + lane, requirement, check.unless_unmet(unmet));
                }
            }
        }
        // Measuring a margin takes runs of its own.
        job.context.check_stop()
    }
}
