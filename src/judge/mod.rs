//! Metrics and requirements, as folds over rows. Stored telemetry and logs go through the same folds as a live run.

mod condition;
mod matches;
mod metrics;
mod span;
mod verdict;
mod when;
mod yields;

pub use matches::compare;
pub use verdict::{Check, Verdict};
pub use yields::{lower_bound, samples_needed, yield_verdict};

use crate::circuit::Signals;
use crate::expr::Compiler;
use crate::plan::{Band, Bounds, Form, Metric, Requirement, Window};
use crate::sim::{Batch, Column, Rig, Shape, Status, Tile, Timeline};
use condition::Condition;
use metrics::{Gauge, Metrics, Request};
use when::Response;

enum Fold {
    Metric(Gauge),
    /// With the time of the window's last row.
    Condition(Condition, f64),
    When(Box<Response>),
    /// The requirement needs whole traces, or the loop's frequency response.
    None,
}

/// Judges the runs of one scenario.
pub struct Judge {
    metrics: Metrics,
    standard: [Option<Gauge>; 6],
    folds: Vec<Fold>,
    time: Option<Column>,
    lanes: usize,
}

fn standard_gauges(
    metrics: &mut Metrics,
    find: impl Fn(&str) -> Option<usize>,
    timeline: &Timeline,
) -> [Option<Gauge>; 6] {
    Metric::STANDARD.map(|metric| {
        let signal = find(metric.default_signal())?;
        let reference = if metric.needs_reference() { find("setpoint")? } else { signal };
        let window = Window::new(None, None, timeline);
        Some(metrics.gauge(Request {
            metric,
            signal,
            reference,
            band: Band::default(),
            window,
            bounds: Bounds::default(),
        }))
    })
}

impl Judge {
    pub fn new(requirements: &[&Requirement], signals: &Signals, rig: &Rig) -> Self {
        let (shape, timeline) = (rig.shape, &rig.timeline);
        let mut metrics = Metrics::new(shape, &rig.signals, timeline);
        let standard = standard_gauges(&mut metrics, |name| signals.resolve(name).ok().map(|id| id.0), timeline);
        let formulas = || requirements.iter().flat_map(|requirement| requirement.formulas());
        let time = formulas().any(|formula| formula.expr.reads("t")).then(|| Column::tiled(shape));
        let mut compiler = Compiler::new(shape, timeline.dt());
        time.iter().for_each(|time| _ = compiler.define_column("t", time));
        for (name, _) in formulas().flat_map(|formula| &formula.expr.names) {
            if compiler.find(name).is_none() {
                compiler.define_column(name, &rig.signals[signals.resolve(name).ok().unwrap().0]);
            }
        }
        let scratch = std::cell::LazyCell::new(|| [(); 3].map(|()| Column::tiled(shape)));
        let fold = |requirement: &&Requirement| {
            let window = requirement.window(timeline);
            match &requirement.form {
                Form::Metric(measure, _) if measure.metric.is_margin() => Fold::None,
                Form::Metric(measure, bounds) => {
                    let signal = signals.resolve(&measure.signal.text).ok().unwrap().0;
                    let reference = signals.resolve(&measure.reference.text).map_or(signal, |id| id.0);
                    Fold::Metric(metrics.gauge(Request {
                        metric: measure.metric,
                        signal,
                        reference,
                        band: measure.band,
                        window,
                        bounds: *bounds,
                    }))
                }
                Form::Condition(quantifier, formula) => Fold::Condition(
                    Condition::new(*quantifier, formula, window, &mut compiler, &scratch),
                    timeline.time(window.last),
                ),
                Form::When(when) => {
                    Fold::When(Box::new(Response::new(when, window, timeline, &mut compiler, &scratch)))
                }
                Form::Sql(..) | Form::Matches(_) => Fold::None,
            }
        };
        let folds = requirements.iter().map(fold).collect();
        Self { metrics, standard, folds, time, lanes: 0 }
    }

    pub fn reset(&mut self, batch: &Batch) {
        self.lanes = batch.runs.len();
        for fold in &mut self.folds {
            match fold {
                Fold::Condition(condition, _) => condition.reset(batch),
                Fold::When(response) => response.reset(batch),
                Fold::Metric(_) | Fold::None => {}
            }
        }
    }

    pub fn fold(&mut self, tile: Tile) {
        self.metrics.fold(tile);
        self.time.iter().for_each(|time| tile.rows().for_each(|row| time.fill(row.slot, row.t)));
        for fold in &mut self.folds {
            match fold {
                Fold::Condition(condition, _) => condition.fold(tile),
                Fold::When(response) => response.fold(tile, self.lanes),
                Fold::Metric(_) | Fold::None => {}
            }
        }
    }

    /// Works out the metrics, after the last tile.
    pub fn conclude(&self) {
        let asked =
            self.folds.iter().filter_map(|fold| if let Fold::Metric(gauge) = fold { Some(gauge) } else { None });
        self.standard.iter().flatten().chain(asked).for_each(|gauge| self.metrics.conclude(gauge));
    }

    /// One of the six standard metrics, of a run that ended well; NaN if it does not apply.
    #[inline(always)]
    pub fn standard(&self, metric: usize, lane: usize) -> f64 {
        self.standard[metric].as_ref().map_or(f64::NAN, |gauge| gauge.value(lane))
    }

    /// Gives `take` a requirement's check of a run that ended well, and tells whether a fold could. Ask once for each run.
    #[inline(always)]
    pub fn check(&mut self, requirement: usize, lane: usize, take: impl FnOnce(Check)) -> bool {
        match &mut self.folds[requirement] {
            Fold::Metric(gauge) => take(self.metrics.check(gauge, lane)),
            Fold::Condition(condition, end) => take(condition.check(lane, *end)),
            Fold::When(response) => take(response.check(lane)),
            Fold::None => return false,
        }
        true
    }
}

/// The six standard metrics of one trace, at two or more rising times. NaN where one does not apply.
pub fn standard_metrics(times: &[f64], setpoint: f64, measurement: &[f64], command: &[f64]) -> [f64; 6] {
    let (shape, timeline) = (Shape { width: 1, rows: 64 }, Timeline::Logged(times.into()));
    let columns = [Column::held(1), Column::tiled(shape), Column::tiled(shape)];
    let mut metrics = Metrics::new(shape, &columns, &timeline);
    let gauges = standard_gauges(
        &mut metrics,
        |name| ["setpoint", "measurement", "command"].iter().position(|known| *known == name),
        &timeline,
    );
    columns[0].fill(0, setpoint);
    for (first, times) in (0..).step_by(shape.rows).zip(times.chunks(shape.rows)) {
        for (column, values) in columns[1..].iter().zip([measurement, command]) {
            (0..times.len()).for_each(|slot| column.fill(slot, values[first + slot]));
        }
        metrics.fold(Tile { first: first as u64, times, ends: false });
    }
    let finite = measurement.iter().chain(command).all(|value| value.is_finite());
    gauges.map(|gauge| {
        gauge.filter(|_| finite).inspect(|gauge| metrics.conclude(gauge)).map_or(f64::NAN, |gauge| gauge.value(0))
    })
}

impl Check {
    /// What every requirement says of a run that did not end well.
    pub fn of_status(status: &Status, timeline: &Timeline) -> Option<Self> {
        Some(match status {
            Status::Ok => return None,
            Status::Diverged { row } => Self::pass(f64::NAN, f64::NAN).failed(
                timeline.time(*row),
                "the run diverged: a signal stopped being finite; check the loop's sign and gains",
            ),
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
            check if window.outlasts => check.inconclusive(verdict::OUTLASTS),
            check if value.is_infinite() => {
                Self { margin: f64::NEG_INFINITY, ..check }.failed(f64::NAN, "the metric is infinite")
            }
            check => check,
        }
    }
}
