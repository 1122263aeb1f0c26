//! `matches`: one trace against another, within tolerances of value and of time.

use std::collections::VecDeque;
use std::ops::Range;

use super::verdict::OUTLASTS;
use super::{Check, Verdict};
use crate::plan::{Matches, Window};
use crate::sim::Timeline;

/// The rows that may yet be the extreme of a sliding window, most extreme first.
#[derive(Default)]
struct Candidates(VecDeque<usize>);

impl Candidates {
    fn push(&mut self, row: usize, is_outdone: impl Fn(usize) -> bool) {
        while self.0.pop_back_if(|back| is_outdone(*back)).is_some() {}
        self.0.push_back(row);
    }

    /// The extreme among the rows from `first` on.
    fn from(&mut self, first: usize) -> Option<usize> {
        while self.0.pop_front_if(|front| *front < first).is_some() {}
        self.0.front().copied()
    }
}

/// A signal's values at rising times. It is linear between them.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub times: &'a [f64],
    pub values: &'a [f64],
}

/// The values that a signal takes near each of a rising series of times.
struct Envelope<'a> {
    signal: Samples<'a>,
    /// Seconds to either side, and how far a time may be from a row's and still be on it.
    reach: f64,
    slack: f64,
    lows: Candidates,
    highs: Candidates,
    /// The rows that lay within reach of the latest time.
    rows: Range<usize>,
}

impl<'a> Envelope<'a> {
    fn new(signal: Samples<'a>, reach: f64, slack: f64) -> Self {
        Self { signal, reach, slack, lows: Candidates::default(), highs: Candidates::default(), rows: 0..0 }
    }

    /// The signal at a time just before its row `next`.
    fn before(&self, next: usize, t: f64) -> f64 {
        let Samples { times, values } = self.signal;
        match next {
            0 => values[0],
            _ if next == times.len() || t <= times[next - 1] + self.slack => values[next - 1],
            _ if t >= times[next] - self.slack => values[next],
            _ => {
                let share = (t - times[next - 1]) / (times[next] - times[next - 1]);
                values[next - 1] + (values[next] - values[next - 1]) * share
            }
        }
    }

    /// Of the values within reach of a time, the one nearest to `value`.
    fn nearest(&mut self, t: f64, value: f64) -> f64 {
        let (Samples { times, values }, from, to) = (self.signal, t - self.reach, t + self.reach);
        while let Some(&new) = values.get(self.rows.end).filter(|_| times[self.rows.end] <= to + self.slack) {
            self.lows.push(self.rows.end, |row| values[row] >= new);
            self.highs.push(self.rows.end, |row| values[row] <= new);
            self.rows.end += 1;
        }
        self.rows.start += times[self.rows.start..].iter().take_while(|&&time| time < from - self.slack).count();
        let (left, right) = (self.before(self.rows.start, from), self.before(self.rows.end, to));
        let low = self.lows.from(self.rows.start).map_or(left, |row| values[row]).min(left).min(right);
        let high = self.highs.from(self.rows.start).map_or(left, |row| values[row]).max(left).max(right);
        value.max(low).min(high)
    }
}

/// The pairs of values that have been compared so far.
struct Comparison<'a> {
    wanted: &'a Matches,
    largest: f64,
    margin: f64,
    /// The earliest pair that lay too far apart: its time, our value and the other.
    breach: Option<[f64; 3]>,
}

impl Comparison<'_> {
    #[inline]
    fn add(&mut self, t: f64, own: f64, other: f64) {
        let (difference, allowed) = ((own - other).abs(), self.wanted.abs + self.wanted.rel * other.abs());
        self.largest = if difference > self.largest { difference } else { self.largest };
        self.margin = if allowed - difference < self.margin { allowed - difference } else { self.margin };
        if difference > allowed && self.breach.is_none_or(|[earlier, ..]| t < earlier) {
            self.breach = Some([t, own, other]);
        }
    }
}

/// Judges a signal that follows `timeline`. Each of the two must lie within the tolerances of the other.
pub fn compare(wanted: &Matches, window: Window, timeline: &Timeline, own: Samples, other: Samples) -> Check {
    let slack = timeline.slack();
    let (start, end) = (timeline.time(window.first), timeline.time(window.last));
    let covers = |(first, last): (&f64, &f64)| *first <= start + slack && *last >= end - slack;
    let near = |time: f64| other.times.partition_point(|&t| t < time);
    let used =
        near(start - wanted.time + slack).saturating_sub(1)..other.times.len().min(near(end + wanted.time - slack) + 1);
    // Only a derived signal can be no number, and then it does no harm outside the window.
    let is_finite = other.values[used].iter().chain(&own.values[window.rows()]).all(|value| value.is_finite());
    if !other.times.first().zip(other.times.last()).is_some_and(covers) || !is_finite {
        let why = "a trace is not finite over the whole window, so the two cannot be compared";
        return Check::unmeasured(Verdict::Inconclusive, why);
    }
    let mut comparison = Comparison { wanted, largest: 0.0, margin: f64::INFINITY, breach: None };
    let rows = window.rows();
    if wanted.time == 0.0 && other.times.get(rows.clone()) == Some(&own.times[rows.clone()]) {
        for k in rows {
            comparison.add(own.times[k], own.values[k], other.values[k]);
        }
    } else {
        let [mut around_own, mut around_other] = [own, other].map(|signal| Envelope::new(signal, wanted.time, slack));
        for (&t, &value) in own.times[rows.clone()].iter().zip(&own.values[rows]) {
            comparison.add(t, value, around_other.nearest(t, value));
        }
        for (&t, &value) in
            other.times.iter().zip(other.values).filter(|(t, _)| (start - slack..=end + slack).contains(t))
        {
            comparison.add(t, around_own.nearest(t, value), value);
        }
    }
    let check = Check::pass(comparison.largest, comparison.margin);
    let Some([t, own, other]) = comparison.breach else { return check.unless(window.outlasts, OUTLASTS) };
    let (signal, difference) = (&wanted.signal, (own - other).abs());
    check.failed(
        t,
        format!(
            "`{signal}` first differs at t = {t} s, by {difference:.3e}: it is {own:.6e} and the other {other:.6e}"
        ),
    )
}

/// The same where each run has a sequence that ends it. Where a window reaches either end, they must be together.
pub fn compare_sequenced(wanted: &Matches, window: Window, timeline: &Timeline, own: Samples, other: Samples) -> Check {
    let ([.., own_end], [.., other_end]) = (own.times, other.times) else {
        return compare(wanted, window, timeline, own, other);
    };
    let common = own.times.partition_point(|&time| time <= other_end + timeline.slack()).max(1) as u64 - 1;
    let shared = Window { last: window.last.min(common), ..window };
    let check = (shared.first <= shared.last).then(|| compare(wanted, shared, timeline, own, other));
    let reaches_an_end = window.last >= common;
    match check {
        Some(check) if check.verdict == Verdict::Fail || !reaches_an_end => check,
        _ if (own_end - other_end).abs() > wanted.time + timeline.slack() => {
            let why = format!(
                "the run ends at t = {own_end} s and the other at {other_end} s, further apart than `time` allows"
            );
            Check::pass(f64::NAN, f64::NAN).failed(own_end.min(*other_end), why)
        }
        _ => check.unwrap_or_else(|| {
            Check::unmeasured(Verdict::Inconclusive, "the other run ends before this window begins")
        }),
    }
}
