//! The built-in metrics, read from spans that they share.

use std::cell::Cell;

use fearless_simd::prelude::*;

use super::extremes::Extremes;
use super::span::{Event, Integrand, Interval, Source, Span, Values, outside};
use super::verdict::OUTLASTS;
use super::{Check, Verdict};
use crate::expr::{Id, IdMap};
use crate::lanes::{Column, LANES, Mask, Pack, Vector, clamp, vectorized};
use crate::plan::{Band, Bounds, Metric, Window};
use crate::sim::{SignalId, Tick, Tile, Timeline};

/// What to measure.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub metric: Metric,
    pub signal: usize,
    /// Any signal, for a metric that needs none.
    pub reference: usize,
    pub band: Band,
    pub window: Window,
    /// Whether the plan gives that window.
    pub is_windowed: bool,
    pub bounds: Bounds,
}

/// Where a metric's parts are among the spans.
pub(super) struct Gauge {
    request: Request,
    span: usize,
    /// The places in that span of two watches, or of an integral.
    parts: [usize; 2],
    /// The watch for the first row that breaks the bounds.
    breach: Option<usize>,
    /// For a step: the reference over the window, and over the row before it and its first.
    step: Option<(usize, Option<usize>)>,
    /// The time at which the window's last tenth begins.
    tail_time: f64,
    /// Each pack's values, and its lanes that have each of [`FLAWS`].
    results: Vec<(Pack, Cell<[u64; 3]>)>,
}

/// Why a run has no step to measure.
const FLAWS: [&str; 3] = [
    "the reference changes within the window, so it is not one step; set `from` and `to` around one",
    "the reference does not change where the window starts; set `from` to the time of a step",
    "the reference equals the signal's first value, so there is no step to measure; change the setpoint",
];

impl Gauge {
    /// A lane's metric as [`Metrics::conclude`] found it; NaN if it has none.
    #[inline(always)]
    pub fn value(&self, lane: usize) -> f64 {
        self.results[lane / LANES].0.get(lane % LANES)
    }
}

/// A signal, or with a reference, that reference less the signal. Both are places among the signals.
#[derive(Clone, Copy, PartialEq)]
struct Subject {
    signal: usize,
    reference: Option<usize>,
    /// Whether only its largest magnitude is wanted.
    peak: bool,
}

pub(super) struct Metrics {
    spans: Vec<Span>,
    /// What each span is of.
    subjects: Vec<Subject>,
    /// What the tick keeps up, by the value's id and whether that is only of its magnitude.
    extremes: IdMap<Extremes, (Id, bool)>,
    /// The signals that steps go to, by their places.
    targets: IdMap<Column>,
    timeline: Timeline,
}

const INFINITY: f64 = f64::INFINITY;

impl Metrics {
    pub fn new(tick: &Tick) -> Self {
        Self {
            spans: Vec::new(),
            subjects: Vec::new(),
            extremes: IdMap::default(),
            targets: IdMap::default(),
            timeline: tick.timeline.clone(),
        }
    }

    fn source(&mut self, tick: &mut Tick, Subject { signal, reference, peak }: Subject) -> Source {
        let mut value = tick.signal(SignalId(signal));
        let mut reference = reference.map(|reference| tick.signal(SignalId(reference)));
        // The extremes of an error follow from the signal's, unless its reference moves.
        if let Some(moving) = reference.take_if(|reference| !reference.is_steady()) {
            value = moving - value;
        }
        let is_steady = value.is_steady();
        let peak = peak && !is_steady;
        let new = || if peak { Extremes::of_magnitude(tick, value) } else { Extremes::of(tick, value) };
        let extremes = self.extremes.entry((value.id, peak)).or_insert_with(new).clone();
        Source {
            column: tick.record(value),
            reference: reference.map(|reference| tick.record(reference)),
            extremes,
            is_steady,
        }
    }

    /// The place of a span, added unless it is there.
    fn span(&mut self, tick: &mut Tick, subject: Subject, rows: (u64, u64)) -> usize {
        let mut known = self.subjects.iter().zip(&self.spans);
        known.position(|(known, span)| *known == subject && span.rows == rows).unwrap_or_else(|| {
            let source = self.source(tick, subject);
            if !source.is_steady {
                tick.cut_before(rows.0);
                tick.cut_before(rows.1 + 1);
            }
            self.subjects.push(subject);
            self.spans.push(Span::new(source, rows));
            self.spans.len() - 1
        })
    }

    pub fn gauge(&mut self, tick: &mut Tick, request: Request) -> Gauge {
        use Metric::*;
        let Request { metric, signal, reference, band, window: Window { first, last, .. }, is_windowed, bounds } =
            request;
        let tail = self.timeline.last_tenth(first, last);
        let is_step = matches!((metric, band), (RiseTime | Overshoot | Undershoot, _) | (SettlingTime, Band::Pct(_)));
        let subject = Subject {
            signal,
            reference: (metric.needs_reference() && !is_step).then_some(reference),
            peak: metric == PeakCommand,
        };
        let is_of_tail = metric == SteadyStateError || metric == Ripple && !is_windowed;
        let place = self.span(tick, subject, (if is_of_tail { tail } else { first }, last));
        let step = is_step.then(|| {
            let subject = Subject { signal: reference, reference: None, peak: false };
            (
                self.span(tick, subject, (first, last - 1)),
                (first > 0).then(|| self.span(tick, subject, (first - 1, first))),
            )
        });
        if is_step {
            self.targets.insert(reference, tick.record(tick.signal(SignalId(reference))));
        }
        let span = &mut self.spans[place];
        let within = |low, high| Interval { low, high, step_to: is_step.then_some(reference) };
        let parts = match (metric, band) {
            (RiseTime, _) => [0.1, 0.9].map(|share| span.watch(Event::Reach, within(-INFINITY, share))),
            (SettlingTime, Band::Pct(pct)) => {
                [span.watch(Event::Entry, within(1.0 - pct / 100.0, 1.0 + pct / 100.0)); 2]
            }
            (SettlingTime, Band::Absolute(band)) => [span.watch(Event::Entry, within(-band, band)); 2],
            (Mean, _) => [span.integral(Integrand::Value); 2],
            (Iae, _) => [span.integral(Integrand::Magnitude); 2],
            (Ise | Rms | RmsCommand, _) => [span.integral(Integrand::Square); 2],
            (Itae, _) => [span.integral(Integrand::TimedMagnitude); 2],
            _ => [0; 2],
        };
        let allowed = match (metric, bounds.min, bounds.max) {
            (Overshoot, _, Some(max)) => Some(within(-INFINITY, 1.0 + max / 100.0)),
            (Undershoot, _, Some(max)) => Some(within(-max / 100.0, INFINITY)),
            (PeakCommand | PeakError, _, Some(max)) => Some(within(-max, max)),
            (Max, _, Some(max)) => Some(within(-INFINITY, max)),
            (Min, Some(min), _) => Some(within(min, INFINITY)),
            _ => None,
        };
        let breach = allowed.map(|allowed| span.watch(Event::Exit, allowed));
        let results = vec![Default::default(); tick.scope.memory.shape().width];
        Gauge { request, span: place, parts, breach, step, tail_time: self.timeline.time(tail), results }
    }

    #[inline]
    pub fn fold(&mut self, tile: Tile) {
        vectorized!(s => {
            for span in &mut self.spans {
                if span.needs(tile) {
                    span.fold(s, tile, &self.targets);
                }
            }
        });
    }

    /// Works out a metric in every lane, once the runs have ended.
    pub fn conclude(&self, gauge: &Gauge) {
        vectorized!(s => {
            for (pack, (value, flaws)) in gauge.results.iter().enumerate() {
                let (found, flawed) = self.measure(s, gauge, pack);
                value.store((flawed[0] | flawed[1] | flawed[2]).select(Vector::splat(s, f64::NAN), found + 0.0));
                flaws.set([flawed[0].to_bitmask(), flawed[1].to_bitmask(), flawed[2].to_bitmask()]);
            }
        });
    }

    /// A pack's metric, and the lanes that have each of [`FLAWS`].
    #[inline(always)]
    fn measure<S: Simd>(&self, s: S, gauge: &Gauge, pack: usize) -> (Vector<S>, [Mask<S>; 3]) {
        use Metric::*;
        let span = &self.spans[gauge.span];
        let Values { least, greatest, first, last } = &span.values[pack];
        let (least, greatest, first, last) = (least.load(s), greatest.load(s), first.load(s), last.load(s));
        let (zero, infinity) = (Vector::splat(s, 0.0), Vector::splat(s, INFINITY));
        let (mut target, mut flawed) = (zero, [zero.is_nan(); 3]);
        if let Some((during, at_start)) = gauge.step {
            let reference = &self.spans[during].values[pack];
            target = reference.least.load(s);
            flawed[0] = !target.simd_eq(reference.greatest.load(s));
            if let Some(before) = at_start.map(|span| &self.spans[span].values[pack]) {
                flawed[1] = before.least.load(s).simd_eq(before.greatest.load(s));
            }
            flawed[2] = (target - first).abs().simd_le(target.abs() * 1e-12);
        }
        let crossing = |part: usize| &span.watches[gauge.parts[part]].packs[pack];
        let integral =
            span.integrals.get(gauge.parts[0]).map_or(&span.values[pack].first, |sums| &sums.1[pack]).load(s) * 0.5;
        let (rises, peak) = (target.simd_gt(first), least.abs().max(greatest.abs()));
        let value = match gauge.request.metric {
            RiseTime => {
                let end = crossing(1).time.load(s);
                end.simd_eq(INFINITY).select(infinity, end - crossing(0).time.load(s))
            }
            Overshoot => clamp((rises.select(greatest, least) - target) / (target - first), zero, infinity) * 100.0,
            Undershoot => clamp((first - rises.select(least, greatest)) / (target - first), zero, infinity) * 100.0,
            SettlingTime => {
                let band = crossing(0);
                outside(last, band.low.load(s), band.high.load(s)).select(infinity, band.time.load(s) - span.start_time)
            }
            Final => last,
            SteadyStateError => last.abs(),
            PeakCommand | PeakError => peak,
            Iae | Ise | Itae => integral,
            Min => least,
            Max => greatest,
            Mean => clamp(self.mean(span, integral, first + last), least, greatest),
            Rms | RmsCommand => {
                clamp(self.mean(span, integral, first * first + last * last).sqrt(), least.max(-greatest), peak)
            }
            Ripple => greatest - least,
            GainMargin | PhaseMargin | DelayMargin | Bandwidth => unreachable!("a margin is not a fold"),
        };
        (value, flawed)
    }

    /// With half a tick more at each end, the trapezoid rule gives evenly spaced rows equal weights.
    #[inline(always)]
    fn mean<S: Simd>(&self, span: &Span, integral: Vector<S>, ends: Vector<S>) -> Vector<S> {
        let step = self.timeline.end_step(span.rows);
        (integral + ends * (0.5 * step)) / (span.last_time - span.start_time + step)
    }

    /// When a signal left its bounds, in a run that may have been cut short.
    pub fn broken_at(&self, gauge: &Gauge, lane: usize) -> Option<f64> {
        let watch = gauge.breach.filter(|_| gauge.step.is_none())?;
        Some(self.spans[gauge.span].watches[watch].packs[lane / LANES].row_time.get(lane % LANES))
    }

    #[inline(always)]
    pub fn check(&self, gauge: &Gauge, lane: usize) -> Check {
        let Request { metric, bounds, window, .. } = gauge.request;
        let (value, pack, lane, span) = (gauge.value(lane), lane / LANES, lane % LANES, &self.spans[gauge.span]);
        if value.is_nan()
            && let Some(flaw) = gauge.results[pack].1.get().iter().position(|lanes| lanes >> lane & 1 == 1)
        {
            return Check::unmeasured(Verdict::Inconclusive, FLAWS[flaw]);
        }
        let crossing = |watch: usize| &span.watches[watch].packs[pack];
        let broken_at = || {
            let limit = bounds.max.filter(|&max| value > max).unwrap_or(value);
            let time = match (gauge.breach, metric) {
                (Some(watch), _) => crossing(watch).row_time.get(lane),
                (_, Metric::RiseTime) => (crossing(gauge.parts[0]).time.get(lane) + limit).min(span.last_time),
                (_, Metric::SettlingTime) => (span.start_time + limit).min(span.last_time),
                (_, Metric::Final | Metric::SteadyStateError) => span.last_time,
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
        match metric {
            _ if window.outlasts => check.inconclusive(OUTLASTS),
            Metric::SettlingTime => check.unless(
                crossing(gauge.parts[0]).row_time.get(lane) > gauge.tail_time,
                "it settles only in the last tenth of the window, too late to tell that it stays; lengthen `duration`",
            ),
            Metric::SteadyStateError => {
                let (least, greatest) = (span.values[pack].least.get(lane), span.values[pack].greatest.get(lane));
                let (smallest, largest) = (least.max(-greatest).max(0.0), greatest.max(-least));
                check.unless(
                    bounds.margin(smallest) < 0.0 || bounds.margin(largest) < 0.0,
                    "the error is within bounds at the end, but not through the last tenth of the window; lengthen `duration`",
                )
            }
            _ => check,
        }
    }
}
