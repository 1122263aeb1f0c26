//! The built-in metrics, read from spans that they share.

use std::cell::Cell;

use fearless_simd::prelude::*;

use super::span::{Event, Integrand, Values, outside};
use super::spans::{Folding, Spans, Subject};
use super::verdict::OUTLASTS;
use super::{Check, Verdict};
use crate::compile::Value;
use crate::lanes::{LANES, Mask, Pack, Vector, clamp};
use crate::plan::{Band, Bounds, Limits, Metric, Window};
use crate::sim::{Batch, Param, Timeline};

/// What to measure.
#[derive(Clone, Copy)]
pub(super) struct Request<'s> {
    pub metric: Metric,
    pub signal: Value<'s>,
    /// Any value, for a metric that needs none.
    pub reference: Value<'s>,
    pub band: Band,
    pub limits: Limits<Param>,
    /// The window, where all lanes have the same.
    pub window: Option<Window>,
    /// Whether the plan narrows the rows.
    pub is_windowed: bool,
    /// Whether a window may begin after row 0, and must then begin with a change of the reference to be a step.
    pub needs_change: bool,
    /// Whether the signal or the reference may be no number in a run that goes on.
    pub may_be_undefined: bool,
}

/// A window, with the times that its metrics need.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub window: Window,
    pub last_time: f64,
    /// When its last tenth begins.
    tail_time: f64,
    end_step: f64,
}

impl Frame {
    pub fn new(window: Window, timeline: &Timeline) -> Self {
        let Window { first, last, .. } = window;
        let tail_time = timeline.time(timeline.last_tenth(first.min(last), last));
        Self { window, last_time: timeline.time(last), tail_time, end_step: timeline.end_step((first, last)) }
    }
}

/// The span of a step's reference, and its watch for a change.
#[derive(Clone, Copy)]
struct Step {
    span: usize,
    change: usize,
    needs_change: bool,
}

/// Where a metric's parts are among the spans.
pub(super) struct Gauge {
    metric: Metric,
    limits: Limits<Param>,
    span: usize,
    /// The places in that span of two watches, or of an integral.
    parts: [usize; 2],
    /// The watch for the first row that breaks the bounds.
    breach: Option<usize>,
    /// The watch for an error's last return to its bounds, where the span is longer than the window's last tenth.
    recovery: Option<usize>,
    step: Option<Step>,
    /// The span that is above zero where a value is not finite.
    undefined: Option<usize>,
    /// Each pack's values, and its lanes that have each of [`FLAWS`].
    results: Vec<(Pack, Cell<[u64; 4]>)>,
}

/// Why a run has nothing to measure.
const FLAWS: [&str; 4] = [
    UNDEFINED,
    "the reference changes within the window, so it is not one step; set `from` and `to` around one",
    "the reference does not change where the window starts; set `from` to the time of a step",
    "the reference equals the signal's first value, so there is no step to measure; change the setpoint",
];

pub(super) const UNDEFINED: &str =
    "the signal was not a finite number, as 0 / 0 is not; guard it with `if`, or start the window later";

const INFINITY: f64 = f64::INFINITY;

/// The values that break no bound, where a single row can break one.
fn allowed<'s>(metric: Metric, [min, max]: [Option<Value<'s>>; 2], infinity: Value<'s>) -> Option<[Value<'s>; 2]> {
    use Metric::*;
    match (metric, min, max) {
        (Overshoot, _, Some(max)) => Some([-infinity, 1.0 + max / 100.0]),
        (Undershoot, _, Some(max)) => Some([-max / 100.0, infinity]),
        (PeakCommand | PeakError, _, Some(max)) => Some([-max, max]),
        (Max, _, Some(max)) => Some([-infinity, max]),
        (Min, Some(min), _) => Some([min, infinity]),
        _ => None,
    }
}

impl Gauge {
    pub fn new<'s>(request: Request<'s>, spans: &mut Spans, folding: &mut Folding<'_, 's, '_>) -> Self {
        use Metric::*;
        let Request { metric, signal, reference, band, limits, window, is_windowed, needs_change, .. } = request;
        let is_step = metric.is_of_step(band);
        let error_from = (metric.needs_reference() && !is_step).then_some(reference);
        let subject = Subject { reference: error_from, peak: metric == PeakCommand, ..Subject::of(signal) };
        let is_of_tail = metric == SteadyStateError || metric == Ripple && !is_windowed;
        let timeline = folding.tick.timeline;
        let start = |Window { first, last, .. }| if is_of_tail { timeline.last_tenth(first, last) } else { first };
        let rows = window.map(|window| (start(window), window.last));
        let place = spans.of(folding, subject, rows);
        let step = is_step.then(|| {
            let span = spans.of(folding, Subject { looks_back: needs_change, ..Subject::of(reference) }, rows);
            let change = spans.all[span].watch(Event::Exit, folding.between([0.0; 2], Some(reference)));
            Step { span, change, needs_change }
        });
        let is_undefined = || !(signal.is_finite() & reference.is_finite());
        let undefined = request.may_be_undefined.then(|| spans.of(folding, Subject::of(is_undefined()), rows));

        let (span, step_to) = (&mut spans.all[place], is_step.then_some(reference));
        let mut watch = |event, ends| span.watch(event, folding.between(ends, step_to));
        let parts = match (metric, band) {
            (RiseTime, _) => [0.1, 0.9].map(|share| watch(Event::Reach, [-INFINITY, share])),
            (SettlingTime, Band::Pct(pct)) => [watch(Event::Entry, [1.0 - pct / 100.0, 1.0 + pct / 100.0]); 2],
            (SettlingTime, Band::Absolute(band)) => [watch(Event::Entry, [-band, band]); 2],
            (Mean, _) => [span.integral(Integrand::Value); 2],
            (Iae, _) => [span.integral(Integrand::Magnitude); 2],
            (Ise | Rms | RmsCommand, _) => [span.integral(Integrand::Square); 2],
            (Itae, _) => [span.integral(Integrand::TimedMagnitude); 2],
            _ => [0; 2],
        };
        let bounds = [limits.min, limits.max].map(|bound| bound.map(|bound| folding.tick.param(bound)));
        let allowed = allowed(metric, bounds, signal.scope.constant(INFINITY));
        let breach = allowed.map(|ends| span.watch(Event::Exit, folding.interval(ends, step_to)));
        let recovered = bounds[1].filter(|_| metric == SteadyStateError && window.is_none());
        let recovery = recovered.map(|max| span.watch(Event::Entry, folding.interval([-max, max], None)));
        let results = vec![Default::default(); signal.scope.memory.shape().width];
        Self { metric, limits, span: place, parts, breach, recovery, step, undefined, results }
    }

    /// A lane's metric as [`Self::conclude`] found it; NaN if it has none.
    #[inline(always)]
    pub fn value(&self, lane: usize) -> f64 {
        self.results[lane / LANES].0.get(lane % LANES)
    }

    /// Works out the metric in those lanes of a pack whose window has just ended.
    #[inline(always)]
    pub fn conclude<S: Simd>(&self, s: S, spans: &Spans, pack: usize, frame: &Frame) {
        let ((found, [a, b, c, d]), (value, flaws)) = (self.measure(s, spans, pack, frame), &self.results[pack]);
        value.store((a | b | c | d).select(Vector::splat(s, f64::NAN), found + 0.0));
        flaws.set([a.to_bitmask(), b.to_bitmask(), c.to_bitmask(), d.to_bitmask()]);
    }

    /// A pack's metric, and the lanes that have each of [`FLAWS`].
    #[inline(always)]
    fn measure<S: Simd>(&self, s: S, spans: &Spans, pack: usize, frame: &Frame) -> (Vector<S>, [Mask<S>; 4]) {
        use Metric::*;
        let span = &spans.all[self.span];
        let Values { least, greatest, first, last, start_time, .. } = &span.values[pack];
        let (least, greatest, first, last) = (least.load(s), greatest.load(s), first.load(s), last.load(s));
        let (zero, infinity) = (Vector::splat(s, 0.0), Vector::splat(s, INFINITY));
        let (mut target, mut flawed) = (zero, [zero.is_nan(); 4]);
        if let Some(undefined) = self.undefined {
            flawed[0] = spans.all[undefined].values[pack].greatest.load(s).simd_gt(0.0);
        }
        if let Some(Step { span, change, needs_change }) = self.step {
            let reference = &spans.all[span];
            target = reference.values[pack].first.load(s);
            flawed[1] = reference.watches[change].packs[pack].row_time.load(s).simd_lt(frame.last_time);
            if needs_change && frame.window.first > 0 {
                flawed[2] = reference.values[pack].before_first.load(s).simd_eq(target);
            }
            flawed[3] = (target - first).abs().simd_le(target.abs() * 1e-12);
        }
        let crossing = |part: usize| &span.watches[self.parts[part]].packs[pack];
        let integral =
            span.integrals.get(self.parts[0]).map_or(&span.values[pack].first, |sums| &sums.1[pack]).load(s) * 0.5;
        let (rises, peak) = (target.simd_gt(first), least.abs().max(greatest.abs()));
        // With half a tick more at each end, the trapezoid rule gives evenly spaced rows equal weights.
        let Frame { end_step, last_time, .. } = *frame;
        let length = -start_time.load(s) + last_time + end_step;
        let value = match self.metric {
            RiseTime => {
                let end = crossing(1).time.load(s);
                end.simd_eq(INFINITY).select(infinity, end - crossing(0).time.load(s))
            }
            Overshoot => clamp((rises.select(greatest, least) - target) / (target - first), zero, infinity) * 100.0,
            Undershoot => clamp((first - rises.select(least, greatest)) / (target - first), zero, infinity) * 100.0,
            SettlingTime => {
                let band = crossing(0);
                outside(last, band.low.load(s), band.high.load(s))
                    .select(infinity, band.time.load(s) - start_time.load(s))
            }
            Final => last,
            SteadyStateError => last.abs(),
            PeakCommand | PeakError => peak,
            Iae | Ise | Itae => integral,
            Min => least,
            Max => greatest,
            Mean => clamp((integral + (first + last) * (0.5 * end_step)) / length, least, greatest),
            Rms | RmsCommand => clamp(
                ((integral + (first * first + last * last) * (0.5 * end_step)) / length).sqrt(),
                least.max(-greatest),
                peak,
            ),
            Ripple => greatest - least,
            GainMargin | PhaseMargin | DelayMargin | Bandwidth | Amplitude | Gain | Phase | Thd => {
                unreachable!("it is no fold")
            }
        };
        (value, flawed)
    }

    /// Whether one row can break it, whatever the rest of its window.
    pub fn breaks_at_once(&self) -> bool {
        self.breach.is_some() && self.step.is_none()
    }

    /// When a signal left its bounds, in a run that may have been cut short.
    pub fn broken_at(&self, spans: &Spans, lane: usize) -> Option<f64> {
        let watch = self.breach.filter(|_| self.breaks_at_once())?;
        Some(spans.all[self.span].watches[watch].packs[lane / LANES].row_time.get(lane % LANES))
    }

    #[inline(always)]
    pub fn check(&self, spans: &Spans, lane: usize, frame: &Frame, batch: &Batch) -> Check {
        let (metric, bounds) = (self.metric, self.limits.bounds(|&bound| batch.value(bound, lane)));
        let (value, pack, lane, span) = (self.value(lane), lane / LANES, lane % LANES, &spans.all[self.span]);
        if value.is_nan()
            && let Some(flaw) = self.results[pack].1.get().iter().position(|lanes| lanes >> lane & 1 == 1)
        {
            return Check::unmeasured(Verdict::Inconclusive, FLAWS[flaw]);
        }
        let crossing = |watch: usize| &span.watches[watch].packs[pack];
        let broken_at = || {
            let limit = bounds.max.filter(|&max| value > max).unwrap_or(value);
            let time = match (self.breach, metric) {
                (Some(watch), _) => crossing(watch).row_time.get(lane),
                (_, Metric::RiseTime) => (crossing(self.parts[0]).time.get(lane) + limit).min(frame.last_time),
                (_, Metric::SettlingTime) => (span.values[pack].start_time.get(lane) + limit).min(frame.last_time),
                (_, Metric::Final | Metric::SteadyStateError) => frame.last_time,
                _ => f64::NAN,
            };
            if time.is_finite() { time } else { f64::NAN }
        };
        let check = match metric {
            _ if value.is_finite() => Check::bounded(value, bounds, broken_at),
            Metric::RiseTime => {
                Check::pass(value, -INFINITY).failed(broken_at(), "the signal never reaches 90 % of the step")
            }
            Metric::SettlingTime => {
                Check::pass(value, -INFINITY).failed(broken_at(), "the signal ends outside its band")
            }
            _ => Check::pass(value, -INFINITY).failed(f64::NAN, "the metric overflows"),
        };
        let enters_late = |watch| crossing(watch).row_time.get(lane) > frame.tail_time;
        match metric {
            _ if frame.window.outlasts => check.inconclusive(OUTLASTS),
            Metric::SettlingTime => check.unless(
                enters_late(self.parts[0]),
                "it settles only in the last tenth of the window, too late to tell that it stays; lengthen `duration`",
            ),
            Metric::SteadyStateError => check.unless(
                self.recovery.map_or_else(|| leaves(bounds, &span.values[pack], lane), enters_late),
                "the error is within bounds at the end, but not through the last tenth of the window; lengthen `duration`",
            ),
            _ => check,
        }
    }
}

/// Whether an error's size left its bounds anywhere in its span.
fn leaves(bounds: Bounds, error: &Values, lane: usize) -> bool {
    let (least, greatest) = (error.least.get(lane), error.greatest.get(lane));
    let (smallest, largest) = (least.max(-greatest).max(0.0), greatest.max(-least));
    bounds.margin(smallest) < 0.0 || bounds.margin(largest) < 0.0
}
