//! What a requirement says of one run.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::plan::{Bounds, Unmet, Window};
use crate::sim::{Status, Timeline};

/// In order from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    /// It was judged and holds.
    Pass,
    /// It could not be judged.
    Inconclusive,
    /// It does not hold.
    Fail,
    /// The bench could not do its job.
    Error,
    /// One shard cannot tell. No check has this verdict.
    Partial,
}

impl Verdict {
    /// The verdicts of checks, in order.
    pub const OF_CHECKS: [Self; 4] = [Self::Pass, Self::Inconclusive, Self::Fail, Self::Error];

    pub fn name(self) -> &'static str {
        ["PASS", "INCONCLUSIVE", "FAIL", "ERROR", "PARTIAL"][self as usize]
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One requirement on one run. A NaN is a value that is not defined.
#[derive(Clone, Debug)]
pub struct Check {
    pub verdict: Verdict,
    pub measured: f64,
    /// The distance to the nearest bound, negative when broken.
    pub margin: f64,
    /// When it was first broken, or when an `eventually` first held.
    pub t: f64,
    /// Why it is not a pass.
    pub note: Option<Cow<'static, str>>,
}

pub(super) const OUTLASTS: &str = "the window outlasts the run; lengthen `duration` or shorten `to`";
pub(super) const NOT_A_NUMBER: &str =
    "a condition was not a number, as 0 / 0 is not; guard it with `if`, or start the window later";

/// The note on a pass that rests on its guard alone.
pub const NEVER_MATTERED: &str =
    "one part of the condition settled it in every row, so the rest was never tested; put that part under `during`";

impl Check {
    /// The worse of two windows' checks, or the earlier of two that are as bad.
    pub fn worse(self, later: Self) -> Self {
        let has_mattered = [&self, &later].iter().any(|check| check.note.as_deref() != Some(NEVER_MATTERED));
        let is_later_worse =
            later.verdict > self.verdict || later.verdict == self.verdict && later.margin < self.margin;
        let mut worse = if is_later_worse { later } else { self };
        worse.note.take_if(|note| has_mattered && note == NEVER_MATTERED);
        worse
    }

    #[inline]
    pub fn pass(measured: f64, margin: f64) -> Self {
        // Adding zero leaves no negative zero in the evidence.
        Self { verdict: Verdict::Pass, measured: measured + 0.0, margin: margin + 0.0, t: f64::NAN, note: None }
    }

    /// A check with nothing measured.
    #[inline]
    pub fn unmeasured(verdict: Verdict, note: impl Into<Cow<'static, str>>) -> Self {
        Self { verdict, note: Some(note.into()), ..Self::pass(f64::NAN, f64::NAN) }
    }

    #[inline]
    pub fn failed(self, t: f64, note: impl Into<Cow<'static, str>>) -> Self {
        Self { verdict: Verdict::Fail, t, note: Some(note.into()), ..self }
    }

    #[inline]
    pub fn inconclusive(self, note: impl Into<Cow<'static, str>>) -> Self {
        Self { verdict: Verdict::Inconclusive, t: f64::NAN, note: Some(note.into()), ..self }
    }

    pub fn is_broken_in_a_row(&self) -> bool {
        self.verdict == Verdict::Fail && self.t.is_finite()
    }

    pub fn unless_outlasting(self, window: Window) -> Self {
        if window.outlasts { self.inconclusive(OUTLASTS) } else { self }
    }

    /// Takes back a pass that the run does not bear out.
    #[inline]
    pub fn unless(self, doubtful: bool, note: &'static str) -> Self {
        if doubtful && self.verdict == Verdict::Pass { self.inconclusive(note) } else { self }
    }

    #[inline(always)]
    pub fn unless_unmet(self, unmet: Option<&Unmet>) -> Self {
        match unmet {
            Some(unmet) if self.verdict == Verdict::Pass => self.inconclusive(unmet.why.clone()),
            _ => self,
        }
    }

    /// Holds a value against its bounds. `broken_at` tells when it left them.
    #[inline]
    pub fn bounded(value: f64, bounds: Bounds, broken_at: impl FnOnce() -> f64) -> Self {
        if value.is_nan() {
            return Self::unmeasured(
                Verdict::Inconclusive,
                "the metric has no value in this run; check its definition and its window",
            );
        }
        let check = Self::pass(value, bounds.margin(value));
        match bounds.max {
            _ if check.margin >= 0.0 => check,
            Some(max) if value > max => check.failed(broken_at(), "above the maximum"),
            _ => check.failed(broken_at(), "below the minimum"),
        }
    }

    /// What a requirement says of a run that did not end well. It may have been broken before that.
    pub fn of_status(status: &Status, timeline: &Timeline, broken_at: Option<f64>) -> Option<Self> {
        Some(match status {
            Status::Ok | Status::Done { .. } => return None,
            Status::Timeout { row, message } => {
                Self::pass(f64::NAN, f64::NAN).failed(timeline.time(*row), message.clone())
            }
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

    /// Judges a metric that was worked out from a whole trace.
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
