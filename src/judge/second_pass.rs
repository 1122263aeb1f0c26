//! Metrics of traces that are whole already, by the same folds as a live run's.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::rc::Rc;

use super::folds::Builder;
use super::metrics::Request;
use super::{Check, Judge};
use crate::compile::Scope;
use crate::lanes::Shape;
use crate::plan::{Band, Limits, Measure, Window};
use crate::sim::{Batch, Param, Rig, SignalId, Status, Tick, Timeline, Trace, TraceSource, play_back};

/// A signal has reached its last value if it stays within this share of its step through the window's last tenth.
const SETTLED: f64 = 0.02;

/// Each lane's signals, given once.
#[derive(Clone, Default)]
struct Given(Rc<RefCell<Vec<Vec<Vec<f64>>>>>);

impl TraceSource for Given {
    fn fetch(&mut self, _: &Batch, lane: usize, trace: &mut Trace) -> Option<Status> {
        trace.signals = std::mem::take(&mut self.0.borrow_mut()[lane]);
        Some(Status::Ok)
    }
}

fn judge_all(rig: &mut Rig, judge: &mut Judge, batch: &Batch) {
    judge.reset(batch);
    // Whoever goes on will see that the campaign was stopped.
    let _stopped = rig.run(batch, |tile| {
        judge.fold(tile, batch);
        ControlFlow::Continue(())
    });
    judge.conclude(batch);
}

/// The six standard metrics of one trace, at two or more rising times. NaN where one does not apply.
pub fn standard_metrics(times: &[f64], setpoint: f64, measurement: &[f64], command: &[f64]) -> [f64; 6] {
    let scope = Rc::new(Scope::new(Shape { width: 1, rows: 64 }));
    let timeline = Timeline::Logged(times.into());
    let mut tick = Tick::new(&scope, &timeline, 3);
    play_back(&mut tick, 2, Given(Rc::new(vec![vec![measurement.into(), command.into()]].into())));
    tick.write(SignalId(2), scope.constant(setpoint));
    let mut judge = Builder::new(&mut tick, false).standard([2, 0, 1].map(|signal| Some(SignalId(signal)))).finish();
    let mut batch = Batch::new(1, 0, Default::default());
    batch.begin([0].into_iter());
    judge_all(&mut tick.compile(), &mut judge, &batch);
    let is_finite = batch.statuses()[0].is_ok();
    std::array::from_fn(|metric| if is_finite { judge.standard(metric, 0) } else { f64::NAN })
}

/// A metric with `reference: final`. Once the runs have ended, that reference is known, and they are folded again.
pub struct AgainstFinal {
    rig: Rig<'static>,
    judge: Judge,
    given: Given,
    is_of_step: bool,
    /// The `band` of a settling time, if it is not a share of the step.
    band: Option<f64>,
}

impl AgainstFinal {
    pub fn new(measure: &Measure, limits: Limits<Param>, timeline: &Timeline, width: usize) -> Self {
        let (scope, given) = (Rc::new(Scope::new(Shape { width, rows: 128 })), Given::default());
        let mut tick = Tick::new(&scope, timeline, 3);
        let [signal, reference, is_in_window] = [0, 1, 2].map(SignalId);
        play_back(&mut tick, 3, given.clone());
        tick.unwatched = vec![signal, reference];
        let during = tick.signal(is_in_window);
        let builder = Builder::new(&mut tick, true);
        let plain = builder.request(measure.metric, signal, Some(reference));
        let judge = builder.of_metric(Request { band: measure.band, limits, is_windowed: true, ..plain }, during);
        let is_of_step = measure.metric.is_of_step(measure.band);
        let band = if let Band::Absolute(band) = measure.band { Some(band) } else { None };
        Self { rig: tick.compile(), judge, given, is_of_step, band }
    }

    /// Takes each lane's signal and windows.
    pub fn measure<'a>(&mut self, batch: &Batch, lanes: impl Iterator<Item = (&'a [f64], &'a [Window])>) {
        let signals = |(values, windows): (&[f64], &[Window])| {
            let [mut reference, mut is_in_window] = [(); 2].map(|()| vec![0.0; values.len()]);
            for window in windows {
                reference[window.rows()].fill(values[window.last as usize]);
                is_in_window[window.rows()].fill(1.0);
            }
            vec![values.to_vec(), reference, is_in_window]
        };
        *self.given.0.borrow_mut() = lanes.map(signals).collect();
        judge_all(&mut self.rig, &mut self.judge, batch);
    }

    /// The check of a lane's worst window, if it has any.
    pub fn check(&mut self, batch: &Batch, lane: usize, values: &[f64], windows: &[Window]) -> Option<Check> {
        let mut worst = None;
        self.judge.check(0, lane, batch, |check| worst = Some(check));
        let still_moves = |&Window { first, last, .. }: &Window| {
            let (start, end) = (values[first as usize], values[last as usize]);
            let tail = &values[self.rig.timeline.last_tenth(first, last) as usize..=last as usize];
            let allowed = SETTLED * (end - start).abs();
            match self.band {
                // Noise within the band is no drift, so the tail's two halves are compared.
                Some(band) => {
                    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
                    let (early, late) = tail.split_at(tail.len() / 2);
                    2.0 * (mean(late) - mean(early)).abs() > allowed.max(0.1 * band)
                }
                None => self.is_of_step && tail.iter().any(|value| (value - end).abs() > allowed),
            }
        };
        let why =
            "the signal is still moving in the last tenth of the window, so it has no final value; lengthen `duration`";
        let check = worst?.unless(windows.iter().any(still_moves), why);
        Some(check.unless_outlasting(*windows.last()?))
    }
}
