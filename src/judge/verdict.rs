//! What a requirement says of one run.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::plan::Bounds;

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
    /// When it was first broken.
    pub t: f64,
    /// Why it is not a pass.
    pub note: Option<Cow<'static, str>>,
}

pub(super) const OUTLASTS: &str = "the window outlasts the run; lengthen `duration` or shorten `to`";
pub(super) const NOT_A_NUMBER: &str =
    "a condition was not a number, as 0 / 0 is not; guard it with `if`, or start the window later";

impl Check {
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
    pub fn inconclusive(self, note: &'static str) -> Self {
        Self { verdict: Verdict::Inconclusive, t: f64::NAN, note: Some(note.into()), ..self }
    }

    /// Takes back a pass that the run does not bear out.
    #[inline]
    pub fn unless(self, doubtful: bool, note: &'static str) -> Self {
        if doubtful && self.verdict == Verdict::Pass { self.inconclusive(note) } else { self }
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
}
