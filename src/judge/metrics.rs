//! The built-in metrics, read from spans that they share.

use super::span::{Event, Integrand, Interval, Source, Span, Values};
use super::verdict::OUTLASTS;
use super::{Check, Verdict};
use crate::plan::{Band, Bounds, Metric, Window};
use crate::sim::{Column, LANES, Shape, Tile, Timeline};

/// What to measure.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub metric: Metric,
    pub signal: usize,
    /// Any signal, for a metric that needs none.
    pub reference: usize,
    pub band: Band,
    pub window: Window,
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
}

pub(super) struct Metrics {
    spans: Vec<Span>,
    signals: Vec<Column>,
    shape: Shape,
    timeline: Timeline,
}

const INFINITY: f64 = f64::INFINITY;

impl Metrics {
    pub fn new(shape: Shape, signals: &[Column], timeline: &Timeline) -> Self {
        Self { spans: Vec::new(), signals: signals.to_vec(), shape, timeline: timeline.clone() }
    }

    fn span(&mut self, source: Source, rows: (u64, u64)) -> usize {
        self.spans.iter().position(|span| span.source == source && span.rows == rows).unwrap_or_else(|| {
            self.spans.push(Span::new(source, rows, self.shape, &self.signals));
            self.spans.len() - 1
        })
    }

    pub fn gauge(&mut self, request: Request) -> Gauge {
        use Metric::*;
        let Request { metric, signal, reference, band, window: Window { first, last, .. }, bounds } = request;
        let tail = self.timeline.last_tenth(first, last);
        let is_step = matches!((metric, band), (RiseTime | Overshoot | Undershoot, _) | (SettlingTime, Band::Pct(_)));
        let source = Source {
            signal,
            reference: (metric.needs_reference() && !is_step).then_some(reference),
            peak: metric == PeakCommand,
        };
        let place = self.span(source, (if matches!(metric, SteadyStateError | Ripple) { tail } else { first }, last));
        let step = is_step.then(|| {
            let source = Source { signal: reference, reference: None, peak: false };
            (self.span(source, (first, last - 1)), (first > 0).then(|| self.span(source, (first - 1, first))))
        });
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
        Gauge { request, span: place, parts, breach, step, tail_time: self.timeline.time(tail) }
    }

    #[inline]
    pub fn fold(&mut self, tile: Tile) {
        self.spans.iter_mut().filter(|span| span.needs(tile)).for_each(|span| span.fold(tile, &self.signals));
    }

    /// A lane's metric, or why it has none.
    #[inline(always)]
    pub fn value(&self, gauge: &Gauge, lane: usize) -> Result<f64, &'static str> {
        use Metric::*;
        let (pack, lane, span) = (lane / LANES, lane % LANES, &self.spans[gauge.span]);
        let read = |Values { least, greatest, first, last }: &Values| {
            [least, greatest, first, last].map(|value| value.get(lane))
        };
        let [least, greatest, first, last] = read(&span.values[pack]);
        let mut target = f64::NAN;
        if let Some((during, at_start)) = gauge.step {
            let [low, high, ..] = read(&self.spans[during].values[pack]);
            target = low;
            if low != high {
                return Err(
                    "the reference changes within the window, so it is not one step; set `from` and `to` around one",
                );
            }
            if at_start
                .is_some_and(|span| matches!(read(&self.spans[span].values[pack]), [low, high, ..] if low == high))
            {
                return Err("the reference does not change where the window starts; set `from` to the time of a step");
            }
            if (target - first).abs() <= 1e-12 * target.abs() {
                return Err(
                    "the reference equals the signal's first value, so there is no step to measure; change the setpoint",
                );
            }
        }
        let crossing = |part: usize| &span.watches[gauge.parts[part]].packs[pack];
        let integral = || 0.5 * span.integrals[gauge.parts[0]].1[pack].get(lane);
        // With half a tick more at each end, the trapezoid rule gives evenly spaced rows equal weights.
        let mean = |ends: f64| {
            let step = self.timeline.end_step(span.rows);
            (integral() + 0.5 * step * ends) / (span.last_time - span.start_time + step)
        };
        let peak = least.abs().max(greatest.abs());
        let value = match gauge.request.metric {
            RiseTime => match crossing(1).time.get(lane) {
                INFINITY => INFINITY,
                end => end - crossing(0).time.get(lane),
            },
            Overshoot => 100.0 * ((if target > first { greatest } else { least } - target) / (target - first)).max(0.0),
            Undershoot => 100.0 * ((first - if target > first { least } else { greatest }) / (target - first)).max(0.0),
            SettlingTime if last < crossing(0).low.get(lane) || last > crossing(0).high.get(lane) => INFINITY,
            SettlingTime => crossing(0).time.get(lane) - span.start_time,
            Final => last,
            SteadyStateError => last.abs(),
            PeakCommand | PeakError => peak,
            Iae | Ise | Itae => integral(),
            Min => least,
            Max => greatest,
            Mean => mean(first + last).max(least).min(greatest),
            Rms | RmsCommand => mean(first * first + last * last).sqrt().max(least).max(-greatest).min(peak),
            Ripple => greatest - least,
            GainMargin | PhaseMargin | DelayMargin | Bandwidth => unreachable!("a margin is not a fold"),
        };
        Ok(value + 0.0)
    }

    #[inline(always)]
    pub fn check(&self, gauge: &Gauge, lane: usize) -> Check {
        let Request { metric, bounds, window, .. } = gauge.request;
        let value = match self.value(gauge, lane) {
            Ok(value) => value,
            Err(why) => return Check::unmeasured(Verdict::Inconclusive, why),
        };
        let (pack, lane, span) = (lane / LANES, lane % LANES, &self.spans[gauge.span]);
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
