//! A loop's margins with what is in doubt about them, and the verdicts that they bear out.

use super::Opened;
use super::response::{Margins, Point};
use super::scan::{Scan, Unresolved};
use crate::judge::{Check, Verdict};
use crate::plan::{Bounds, Metric, figure};

/// A measurement is precise once it is this certain: in decibels, in degrees, and as a share of a time or a frequency.
const PRECISE: [f64; 3] = [0.4, 1.0, 0.04];
/// A loop is at its operating point if its margins move by no more than so many times that as its run ends.
const SETTLED: f64 = 8.0;

const UNSETTLED: &str = "the loop's gain is still changing as the run ends, so it has no one margin; let the scenario settle, or lengthen `duration`";

#[derive(Clone)]
pub struct Finding {
    pub margins: Margins,
    /// What else they might be.
    pub(super) others: Vec<Margins>,
    /// That of the injection, if they were measured.
    pub amplitude: Option<f64>,
    /// The loop's response, to samples `dt` apart.
    pub points: Vec<Point>,
    pub dt: f64,
}

/// Finds the margins of a loop that is wholly known.
pub struct Linearised {
    pub opened: Opened,
    /// Seconds between rows.
    pub dt: f64,
}

impl Linearised {
    /// With `dense`, the response has enough points for a plot.
    pub fn finding(mut self, dense: bool) -> Result<Finding, Unresolved> {
        let dt = self.dt * self.opened.every as f64;
        let mut scan = Scan { known: &mut self.opened, measured: None };
        let (margins, points) = scan.margins(dt)?;
        let points = if dense { scan.densely(&points) } else { points };
        Ok(Finding { margins, others: Vec::new(), amplitude: None, points, dt })
    }
}

impl Finding {
    /// Adds the margins that the loop had at another moment of its run's end, if it had any.
    pub fn also(&mut self, other: Option<Margins>) {
        self.others.push(other.unwrap_or(Margins { stable: false, ..self.margins }));
    }

    /// The least and the greatest that a margin may be.
    fn range(&self, metric: Metric) -> [f64; 2] {
        let value = self.margins.value(metric);
        let others = self.others.iter().map(|other| other.value(metric));
        others.fold([value; 2], |[least, greatest], other| [least.min(other), greatest.max(other)])
    }

    fn uncertainty(&self, metric: Metric) -> f64 {
        let ([least, greatest], value) = (self.range(metric), self.margins.value(metric));
        if least == greatest { 0.0 } else { (value - least).max(greatest - value) }
    }

    /// A margin's uncertainty, in units of what counts as precise.
    pub(super) fn doubt(&self, metric: Metric) -> f64 {
        let uncertainty = self.uncertainty(metric);
        match metric {
            _ if self.others.iter().any(|other| other.stable != self.margins.stable) => f64::INFINITY,
            _ if !self.margins.stable || self.margins.value(metric).is_nan() => 0.0,
            _ if uncertainty == 0.0 || uncertainty.is_infinite() => uncertainty,
            Metric::GainMargin => uncertainty / PRECISE[0],
            Metric::PhaseMargin => uncertainty / PRECISE[1],
            _ => uncertainty / (PRECISE[2] * self.margins.value(metric)),
        }
    }

    pub fn check(&self, metric: Metric, bounds: Bounds) -> Check {
        let check = self.margins.check(metric, bounds);
        let is_borne_out = self.others.iter().all(|other| other.check(metric, bounds).verdict == check.verdict);
        let Some(amplitude) = self.amplitude else {
            return check.unless(!is_borne_out || self.doubt(metric) > SETTLED, UNSETTLED);
        };
        let method = format!("measured with an `amplitude` of {}", figure(amplitude));
        let [least, greatest] = self.range(metric);
        let between = format!("between {} and {}", figure(least), figure(greatest));
        if !is_borne_out {
            let why = format!(
                "{method}, it lies {between}, which does not decide; try {}, or lengthen `duration`",
                figure(3.0 * amplitude)
            );
            return Check { verdict: Verdict::Inconclusive, note: Some(why.into()), ..check };
        }
        match check.verdict {
            Verdict::Pass if self.doubt(metric) > 1.0 => {
                let worst = if bounds.margin(least) <= bounds.margin(greatest) { least } else { greatest };
                Check {
                    note: Some(format!("{method}, it lies {between}").into()),
                    ..Check::pass(worst, bounds.margin(worst))
                }
            }
            Verdict::Pass => {
                Check { note: Some(format!("{method}, to within {:.2e}", self.uncertainty(metric)).into()), ..check }
            }
            _ => check,
        }
    }
}
