//! `matches`: one trace against another, within tolerances of value and of time.

use std::collections::VecDeque;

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

/// Judges `values`, which follow `timeline`, against `other`, which is linear between its `times`.
pub fn compare(
    wanted: &Matches,
    window: Window,
    timeline: &Timeline,
    [own_times, values]: [&[f64]; 2],
    [times, other]: [&[f64]; 2],
) -> Check {
    let slack = timeline.slack();
    let covers = |(first, last): (&f64, &f64)| {
        *first <= timeline.time(window.first) + slack && *last >= timeline.time(window.last) - slack
    };
    if !times.first().zip(times.last()).is_some_and(covers) || !other.iter().all(|value| value.is_finite()) {
        return Check::unmeasured(
            Verdict::Inconclusive,
            "the other trace is not finite over the whole window, so the two cannot be compared",
        );
    }
    // The other trace at a time just before its row `next`.
    let before = |next: usize, t: f64| match next {
        0 => other[0],
        _ if next == times.len() || t <= times[next - 1] + slack => other[next - 1],
        _ if t >= times[next] - slack => other[next],
        _ => {
            other[next - 1]
                + (other[next] - other[next - 1]) * ((t - times[next - 1]) / (times[next] - times[next - 1]))
        }
    };
    let (mut lows, mut highs, mut first, mut end) = (Candidates::default(), Candidates::default(), 0, 0);
    let (mut largest, mut margin, mut breach) = (0.0_f64, f64::INFINITY, None);
    let mut around = |t: f64| {
        let (from, to) = (t - wanted.time, t + wanted.time);
        while end < times.len() && times[end] <= to + slack {
            lows.push(end, |row| other[row] >= other[end]);
            highs.push(end, |row| other[row] <= other[end]);
            end += 1;
        }
        first += times[first..].iter().take_while(|&&time| time < from - slack).count();
        let (left, right) = (before(first, from), before(end, to));
        let low = lows.from(first).map_or(left, |row| other[row]).min(left).min(right);
        let high = highs.from(first).map_or(left, |row| other[row]).max(left).max(right);
        (low, high)
    };
    let rows = window.first as usize..window.last as usize + 1;
    let in_step = wanted.time == 0.0 && times.get(rows.clone()) == Some(&own_times[rows.clone()]);
    for k in rows {
        let (t, value) = (own_times[k], values[k]);
        let (low, high) = if in_step { (other[k], other[k]) } else { around(t) };
        let nearest = if value < low {
            low
        } else if value > high {
            high
        } else {
            value
        };
        let (difference, allowed) = ((value - nearest).abs(), wanted.abs + wanted.rel * nearest.abs());
        largest = if difference > largest { difference } else { largest };
        margin = if allowed - difference < margin { allowed - difference } else { margin };
        if difference > allowed && breach.is_none() {
            breach = Some((
                t,
                format!(
                    "`{}` first differs at t = {t} s, by {difference:.3e}: it is {value:.6e} and the other {nearest:.6e}",
                    wanted.signal
                ),
            ));
        }
    }
    match breach {
        Some((t, note)) => Check::pass(largest, margin).failed(t, note),
        None => Check::pass(largest, margin).unless(window.outlasts, OUTLASTS),
    }
}
