//! Runs of one scenario: simulated a batch at a time, judged, and recorded if anything wants their rows.

use std::ops::ControlFlow;

use super::Event;
use super::again::Stored;
use super::assemble::Workshop;
use super::context::Context;
use super::isolate::Isolated;
use super::whole::Whole;
use crate::evidence::{Outcomes, Place};
use crate::judge::{Check, Judge};
use crate::plan::{Address, Metric, Scenario};
use crate::sim::{Batch, LANES, Playback, Recorder, Rig, Shape, Status, Trace};
use crate::{Error, Result};

/// Values that a batch's traces should stay within, and that they must if a batch is to have several runs.
const FEW_VALUES: u64 = 1 << 19;
const MANY_VALUES: u64 = 1 << 23;

/// A long run alone in its batch is handed on in pieces of this many rows, and reports progress as often.
const PIECE_ROWS: u64 = 1 << 16;

pub(super) const NOT_PHYSICAL: &str = "this run's values are not physical";

/// Consecutive rows of a run.
pub struct Rows<'a> {
    pub run: u64,
    pub scenario: &'a Scenario,
    pub times: &'a [f64],
    /// In the order of the scenario's signals.
    pub trace: &'a Trace,
}

impl Rows<'_> {
    pub fn signal(&self, name: &str) -> Option<&[f64]> {
        self.scenario.signals().find(name).map(|place| self.trace.signals[place].as_slice())
    }
}

/// Takes each run's rows, in order.
pub(super) type Sink<'s> = &'s mut dyn FnMut(&Rows) -> Result<()>;

/// The times of the rows last asked for, which are most often asked for again.
#[derive(Default)]
struct Times {
    first: u64,
    values: Vec<f64>,
}

impl Times {
    fn hand_on(&mut self, run: u64, scenario: &Scenario, trace: &Trace, sink: Sink) -> Result<()> {
        if self.first != trace.first || self.values.len() != trace.rows() {
            self.first = trace.first;
            self.values.resize(trace.rows(), 0.0);
            scenario.timeline.fill(trace.first, &mut self.values);
        }
        if trace.rows() == 0 { Ok(()) } else { sink(&Rows { run, scenario, times: &self.values, trace }) }
    }
}

pub(super) struct Bench<'a> {
    shop: Workshop<'a>,
    index: usize,
    lanes: usize,
    /// None if the code could not be built.
    rig: Option<(Rig<'a>, Judge, Recorder)>,
    whole: Whole<'a>,
    batch: Batch,
    places: Vec<Place>,
    /// Each lane's swept values, and the lanes whose values are not physical.
    values: Vec<f64>,
    rejected: Vec<(usize, String)>,
    times: Times,
}

impl<'a> Workshop<'a> {
    /// A rig for one of the scenario's loops, wherever that has to run.
    pub fn anywhere(&self, index: usize, place: usize, shape: Shape) -> Result<Rig<'a>> {
        let wired = &self.scenario.loops[place];
        Ok(match self.context.stored {
            Some(evidence) if place == 0 => {
                let stored = Stored::new(evidence, &wired.signals)?;
                self.played(wired, shape, |signals| Playback::new(stored, signals))
            }
            _ if wired.is_foreign() => {
                self.played(wired, shape, |signals| Playback::new(Isolated::new(self.clone(), index, place), signals))
            }
            _ => self.rig(wired, shape),
        })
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
        let (plan, scenario) = (context.plan, &context.plan.scenarios[index]);
        let shop = Workshop { context, scenario, boards, seen: Default::default(), shared: None };
        let requirements: Vec<_> = scenario.requirements.iter().map(|&place| &plan.requirements[place]).collect();
        let suited =
            scenario.loops.iter().enumerate().map(|(place, wired)| {
                if place == 0 && context.stored.is_some() { 4 * LANES } else { shop.lanes(wired) }
            });
        let mut lanes = suited.min().unwrap_or(1).min(runs).max(1);
        if records || Whole::is_needed(context, scenario) || context.stored.is_some() || scenario.loops[0].is_foreign()
        {
            let values: u64 =
                scenario.loops.iter().map(|wired| wired.timeline.rows() * wired.signals.names.len() as u64).sum();
            let few = (FEW_VALUES / values) as usize / LANES * LANES;
            lanes = lanes.min(few.max((MANY_VALUES / values).clamp(1, LANES as u64) as usize));
        }
        let spare = if requirements.iter().any(|requirement| !requirement.formulas().is_empty()) { 2 } else { 0 };
        let shape = shop.shape(&scenario.loops[0], lanes, spare);
        let (mut rig, mut whole) = (None, Whole::default());
        if context.built().is_ok() {
            let main = shop.anywhere(index, 0, shape)?;
            let (judge, recorder) =
                (Judge::new(&requirements, scenario.signals(), &main), Recorder::new(&main.signals));
            (rig, whole) = (Some((main, judge, recorder)), Whole::new(&shop, index, shape)?);
        }
        let batch = Batch::new(shape.width, plan.sweep.paths.len(), context.settings.stop.clone());
        Ok(Self {
            shop,
            index,
            lanes,
            rig,
            whole,
            batch,
            places: Vec::new(),
            values: Vec::new(),
            rejected: Vec::new(),
            times: Times::default(),
        })
    }

    /// Runs and judges `runs`, adding them to `outcomes`.
    pub fn run(&mut self, runs: &[u64], outcomes: &mut Outcomes, mut sink: Option<Sink>) -> Result<()> {
        outcomes.reserve(runs.len(), self.shop.scenario.requirements.len());
        for runs in runs.chunks(self.lanes) {
            let (context, index) = (self.shop.context, self.index);
            self.load(runs, |run, values| context.locate(run, index, values));
            let reported = self.simulate(runs, sink.as_mut().map(|sink| &mut **sink as Sink), true)?;
            self.shop.context.check_stop()?;
            self.judge(outcomes)?;
            if let (Some(sink), Some((.., recorder))) = (&mut sink, &self.rig) {
                runs.iter()
                    .zip(&recorder.traces)
                    .try_for_each(|(&run, trace)| self.times.hand_on(run, self.shop.scenario, trace, *sink))?;
            }
            let (runs, rows) = (runs.len() as u64, self.shop.scenario.timeline.rows() - reported);
            (self.shop.context.settings.listener)(Event::Progress { runs, rows: rows * runs });
        }
        outcomes.seen.merge(&self.shop.seen.take());
        outcomes.drawn.add(self.whole.stability.drawn.responses.drain(..));
        Ok(())
    }

    /// Runs and judges swept values, each with its sample, that are no runs of the campaign.
    pub fn trial(&mut self, trials: &[(Vec<f64>, u64)]) -> Result<Outcomes> {
        let (mut outcomes, runs) =
            (Outcomes::new(&self.shop.context.outline), (0..trials.len() as u64).collect::<Vec<_>>());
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
        let (context, scenario, batch) = (self.shop.context, self.shop.scenario, &mut self.batch);
        let paths = &context.plan.sweep.paths;
        self.places.clear();
        self.rejected.clear();
        self.values.resize(runs.len() * paths.len(), 0.0);
        for (lane, &run) in runs.iter().enumerate() {
            let values = &mut self.values[lane * paths.len()..][..paths.len()];
            let (place, sample) = locate(run, values);
            let out_of_range = |(swept, &value): (&crate::plan::Swept, &f64)| {
                swept.domain.objection(value).map(|objection| format!("`{}` {objection}, but is {value}", swept.path))
            };
            let broken = || {
                scenario
                    .rules
                    .iter()
                    .find_map(|rule| rule.objection(|param| param.swept.map_or(param.value, |path| values[path])))
            };
            let objection = paths.iter().zip(values.iter()).find_map(out_of_range).or_else(broken);
            let used = if objection.is_some() { &scenario.nominal[..] } else { values };
            self.rejected.extend(objection.map(|why| (lane, format!("{NOT_PHYSICAL}: {why}; narrow the sweep"))));
            // The last run also fills the lanes that are left over.
            for lane in lane..if lane + 1 == runs.len() { batch.samples.len() } else { lane + 1 } {
                batch.swept.iter().zip(used).for_each(|(column, &value)| column.set(0, lane, value));
                batch.samples[lane] = sample;
            }
            self.places.push(place);
        }
    }

    /// Runs the batch through every loop. Returns how many of each run's rows were reported as progress.
    fn simulate(&mut self, runs: &[u64], mut sink: Option<Sink>, reports: bool) -> Result<u64> {
        let Self { shop: Workshop { context, scenario, .. }, batch, whole, rejected, times, .. } = self;
        let begin = |batch: &mut Batch| {
            batch.begin(runs.iter().copied());
            rejected
                .iter()
                .for_each(|(lane, message)| batch.end(*lane, Status::Error { row: 0, message: message.clone() }));
        };
        whole.run_references(batch, begin);
        begin(batch);
        let Some((rig, judge, recorder)) = &mut self.rig else {
            let message = || "not run, since the device could not be built".to_owned();
            (0..runs.len()).for_each(|lane| batch.end(lane, Status::NotRun { message: message() }));
            return Ok(0);
        };
        let needs_whole = Whole::is_needed(context, scenario);
        let (records, streams) = (needs_whole || sink.is_some(), runs.len() == 1 && !needs_whole);
        let piece = if context.settings.live { 1 } else { PIECE_ROWS };
        // One row of a link or in real time is slow enough to be worth a report.
        let report_every = if rig.shape.rows == 1 { 16 } else { PIECE_ROWS };
        let (mut reported, mut failure) = (0, None);
        judge.reset(batch);
        recorder.reset(batch);
        let flow = rig.run(batch, |tile| {
            judge.fold(tile);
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
                failure = times.hand_on(runs[0], scenario, &recorder.traces[0], *sink).err();
                recorder.traces[0].drain();
            }
            if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        recorder.traces.iter_mut().zip(batch.statuses().iter()).for_each(|(trace, status)| trace.cut(status));
        if flow.is_break() { Err(failure.unwrap_or(Error::Interrupted)) } else { Ok(reported) }
    }

    fn judge(&mut self, outcomes: &mut Outcomes) -> Result<()> {
        let Self { shop, batch, whole, rig, places, values, .. } = self;
        let (scenario, statuses, first_row) = (shop.scenario, batch.statuses(), outcomes.run.len());
        if let Some((_, judge, recorder)) = rig {
            judge.conclude();
            whole.measure(batch, &recorder.traces).map_err(Error::Bench)?;
        }
        outcomes.push_runs(&batch.runs, self.index, places, &statuses);
        let (swept, metrics) = outcomes.values.split_at_mut(batch.swept.len());
        for (path, column) in swept.iter_mut().enumerate() {
            column.extend(values.chunks_exact(batch.swept.len()).map(|values| values[path]));
        }
        for (metric, column) in metrics.iter_mut().enumerate() {
            column.extend(statuses.iter().enumerate().map(|(lane, status)| match (status, &*rig) {
                (Status::Ok, Some((_, judge, _))) if metric < Metric::STANDARD.len() => judge.standard(metric, lane),
                (Status::Ok, _) => whole.metric(metric - Metric::STANDARD.len(), lane),
                _ => f64::NAN,
            }));
        }
        for (lane, status) in statuses.iter().enumerate() {
            let (Status::Ok, Some((_, judge, recorder))) = (status, &mut *rig) else {
                let checks = Check::of_status(status, &scenario.timeline).into_iter().cycle();
                scenario
                    .requirements
                    .iter()
                    .zip(checks)
                    .for_each(|(&requirement, check)| outcomes.push_check(first_row + lane, requirement, check));
                continue;
            };
            for (i, &requirement) in scenario.requirements.iter().enumerate() {
                if !judge.check(
                    i,
                    lane,
                    #[inline(always)]
                    |check| outcomes.push_check(first_row + lane, requirement, check),
                ) {
                    let check = whole.check(shop, requirement, batch, (lane, places[lane]), &recorder.traces[lane])?;
                    outcomes.push_check(first_row + lane, requirement, check);
                }
            }
        }
        Ok(())
    }
}
