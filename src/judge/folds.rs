//! The folds of one scenario's requirements.

use std::ops::ControlFlow;
use std::rc::Rc;

use super::Check;
use super::Verdict;
use super::condition::Condition;
use super::metrics::{Gauge, Metrics, Request};
use super::verdict::OUTLASTS;
use super::when::Response;
use crate::circuit::{Operand, Signals, Taps};
use crate::compile::{Scope, Value};
use crate::expr::Op;
use crate::lanes::Shape;
use crate::plan::{Band, Bounds, Form, Metric, Requirement, Window};
use crate::sim::{Batch, SignalId, Status, Tick, Tile, Timeline, Trace, TraceSource, play_back};

enum Fold {
    Metric(Gauge),
    Condition(Condition),
    When(Box<Response>),
    /// The requirement needs whole traces, or the loop's frequency response.
    None,
}

/// Judges the runs of one scenario.
pub struct Judge {
    metrics: Metrics,
    standard: [Option<Gauge>; 6],
    folds: Vec<Fold>,
}

/// The values of a requirement's formulas.
fn formulas<'s>(requirement: &Requirement, taps: &Taps, tick: &mut Tick<'s, '_>) -> Vec<Value<'s>> {
    let mut values = Vec::new();
    for (formula, operands) in requirement.formulas().into_iter().zip(&taps.formulas) {
        let value = |&operand: &Operand| match operand {
            // A run with a signal that is not finite has diverged, and is not judged.
            Operand::Signal(signal) => tick.signal(signal).unary(Op::Finite),
            Operand::Time => tick.time().unary(Op::Finite),
            Operand::Step => tick.scope.constant(tick.timeline.dt()),
        };
        let names: Vec<Value> = operands.iter().map(value).collect();
        values.push(tick.scope.expression(&formula.expr, &names));
    }
    values
}

impl Judge {
    /// Adds the folds to a tick whose signals are all written. `taps` are those of each requirement.
    pub fn new(requirements: &[&Requirement], taps: &[Taps], signals: &Signals, tick: &mut Tick) -> Self {
        let mut judge = Self::of_standard(signals.setpoint, signals.measurement, signals.command, tick);
        for (requirement, taps) in requirements.iter().zip(taps) {
            let window = requirement.window(tick.timeline);
            let values = formulas(requirement, taps, tick);
            judge.folds.push(match (&requirement.form, taps.signal) {
                (Form::Metric(measure, bounds), Some(SignalId(signal))) if !measure.metric.is_margin() => {
                    let reference = taps.reference.map_or(signal, |reference| reference.0);
                    let request = Request {
                        metric: measure.metric,
                        signal,
                        reference,
                        band: measure.band,
                        window,
                        is_windowed: requirement.from.or(requirement.to).is_some(),
                        bounds: *bounds,
                    };
                    Fold::Metric(judge.metrics.gauge(tick, request))
                }
                (Form::Condition(quantifier, _), _) => {
                    Fold::Condition(Condition::new(*quantifier, values[0], window, tick))
                }
                (Form::When(when), _) => Fold::When(Box::new(Response::new(when, &values, window, tick))),
                (Form::Metric(..) | Form::Sql(..) | Form::Matches(_), _) => Fold::None,
            });
        }
        judge
    }

    /// A judge of the six standard metrics alone.
    fn of_standard(
        setpoint: Option<SignalId>,
        measurement: Option<SignalId>,
        command: Option<SignalId>,
        tick: &mut Tick,
    ) -> Self {
        let mut metrics = Metrics::new(tick);
        let window = Window::new(None, None, tick.timeline);
        let standard = Metric::STANDARD.map(|metric| {
            let signal = if metric == Metric::PeakCommand { command } else { measurement }?.0;
            let reference = if metric.needs_reference() { setpoint?.0 } else { signal };
            Some(metrics.gauge(
                tick,
                Request {
                    metric,
                    signal,
                    reference,
                    band: Band::default(),
                    window,
                    is_windowed: false,
                    bounds: Bounds::default(),
                },
            ))
        });
        Self { metrics, standard, folds: Vec::new() }
    }

    pub fn reset(&mut self) {
        for fold in &mut self.folds {
            if let Fold::When(response) = fold {
                response.reset();
            }
        }
    }

    pub fn fold(&mut self, tile: Tile) {
        self.metrics.fold(tile);
        for fold in &mut self.folds {
            match fold {
                Fold::Condition(condition) => condition.fold(tile),
                Fold::When(response) => response.fold(tile),
                Fold::Metric(_) | Fold::None => {}
            }
        }
    }

    /// Works out the metrics, after the last tile.
    pub fn conclude(&self) {
        let asked =
            self.folds.iter().filter_map(|fold| if let Fold::Metric(gauge) = fold { Some(gauge) } else { None });
        for gauge in self.standard.iter().flatten().chain(asked) {
            self.metrics.conclude(gauge);
        }
    }

    /// One of the six standard metrics, of a run that ended well; NaN if it does not apply.
    #[inline(always)]
    pub fn standard(&self, metric: usize, lane: usize) -> f64 {
        self.standard[metric].as_ref().map_or(f64::NAN, |gauge| gauge.value(lane))
    }

    /// When a requirement was broken, if that is sure however the run went on. It tells only of a window that has begun.
    pub fn broken_at(&self, requirement: usize, lane: usize) -> Option<f64> {
        match &self.folds[requirement] {
            Fold::Metric(gauge) => self.metrics.broken_at(gauge, lane),
            Fold::Condition(condition) => condition.broken_at(lane),
            Fold::When(_) | Fold::None => None,
        }
    }

    /// Gives `take` a requirement's check of a run that ended well, and tells whether a fold could. Ask once for each run.
    #[inline(always)]
    pub fn check(&mut self, requirement: usize, lane: usize, take: impl FnOnce(Check)) -> bool {
        match &mut self.folds[requirement] {
            Fold::Metric(gauge) => take(self.metrics.check(gauge, lane)),
            Fold::Condition(condition) => take(condition.check(lane)),
            Fold::When(response) => take(response.check(lane)),
            Fold::None => return false,
        }
        true
    }
}

/// One run's signals, given once.
struct Given(Vec<Vec<f64>>);

impl TraceSource for Given {
    fn fetch(&mut self, _: &Batch, _: usize, trace: &mut Trace) -> Option<Status> {
        trace.signals = std::mem::take(&mut self.0);
        Some(Status::Ok)
    }
}

/// The six standard metrics of one trace, at two or more rising times. NaN where one does not apply.
pub fn standard_metrics(times: &[f64], setpoint: f64, measurement: &[f64], command: &[f64]) -> [f64; 6] {
    let scope = Rc::new(Scope::new(Shape { width: 1, rows: 64 }));
    let timeline = Timeline::Logged(times.into());
    let mut tick = Tick::new(&scope, &timeline, 3);
    play_back(&mut tick, 2, Given(vec![measurement.into(), command.into()]));
    tick.write(SignalId(2), scope.constant(setpoint));
    let mut judge = Judge::of_standard(Some(SignalId(2)), Some(SignalId(0)), Some(SignalId(1)), &mut tick);
    let mut batch = Batch::new(1, 0, Default::default());
    batch.begin([0].into_iter());
    let _never_stopped = tick.compile().run(&batch, |tile| {
        judge.fold(tile);
        ControlFlow::Continue(())
    });
    judge.conclude();
    let is_finite = batch.statuses()[0] == Status::Ok;
    std::array::from_fn(|metric| if is_finite { judge.standard(metric, 0) } else { f64::NAN })
}

impl Check {
    /// What a requirement says of a run that did not end well. It may have been broken before that.
    pub fn of_status(status: &Status, timeline: &Timeline, broken_at: Option<f64>) -> Option<Self> {
        Some(match status {
            Status::Ok => return None,
            Status::Diverged { row } => Self::pass(f64::NAN, f64::NAN).failed(
                timeline.time(*row),
                "the run diverged: a signal stopped being finite; check the loop's sign and gains",
            ),
            Status::Error { row, message } if let Some(time) = broken_at.filter(|&time| time < timeline.time(*row)) => {
                let note = format!("it was broken at t = {time} s, and then {message}");
                Self { t: time, ..Self::unmeasured(Verdict::Error, note) }
            }
            Status::Error { message, .. } | Status::NotRun { message } => {
                Self::unmeasured(Verdict::Error, message.clone())
            }
            Status::Untraced => Self::unmeasured(
                Verdict::Inconclusive,
                "the run's trace was not kept and cannot be replayed; run it again with `--telemetry all`, or pass `--allow-code`",
            ),
        })
    }

    /// Judges one of the plan's own metrics.
    pub fn of_value(value: f64, bounds: Bounds, window: Window) -> Self {
        match Self::bounded(value, bounds, || f64::NAN) {
            check if window.outlasts => check.inconclusive(OUTLASTS),
            check if value.is_infinite() => {
                Self { margin: f64::NEG_INFINITY, ..check }.failed(f64::NAN, "the metric is infinite")
            }
            check => check,
        }
    }
}
