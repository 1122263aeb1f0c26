//! Stability margins from a loop's frequency response, however that was found.

use std::f64::consts::{LN_10, PI, TAU};

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use crate::judge::{Check, Verdict};
use crate::plan::{Bounds, Metric};

/// A loop's gain at a frequency in radians a sample. The loop is on the edge where its gain is -1.
pub type Point = (f64, Complex64);

/// At both ends of the band a gain is real, to within this share.
const REAL_WITHIN: f64 = 1e-3;
/// A larger gain at rest belongs to integrators, which no change of gain takes to the edge.
const INTEGRATING: f64 = 1e6;
/// A closed loop has no gain at rest if the log of that is below this.
const NO_GAIN: f64 = -12.0;

pub(super) fn log_size(value: Complex64) -> f64 {
    0.5 * libm::log(value.norm_sqr())
}

pub(super) fn angle(value: Complex64) -> f64 {
    libm::atan2(value.im, value.re)
}

/// Each is the smallest change that takes the loop to the edge, infinite if none does, and negative if the loop is
/// unstable.
#[derive(Clone, Copy, Debug)]
pub struct Margins {
    pub gain_db: f64,
    pub phase_deg: f64,
    pub delay_s: f64,
    /// At most the Nyquist frequency. NaN if the closed loop is unstable, or has no gain at rest.
    pub bandwidth_hz: f64,
    pub stable: bool,
    /// The lowest frequency at which the gain is 1, in radians a sample; infinite if there is none.
    pub(super) lowest_crossing: f64,
}

/// A loop's frequency response, thinned for a Bode plot.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FrequencyResponse {
    pub run: u64,
    pub open_at: String,
    /// Whether it was measured by injection, and not worked out from the model.
    pub measured: bool,
    pub frequency_hz: Vec<f64>,
    pub gain_db: Vec<f64>,
    pub phase_deg: Vec<f64>,
}

/// The frequency responses of the first few nominal runs that have a stability margin.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Responses {
    pub responses: Vec<FrequencyResponse>,
}

impl Responses {
    pub fn add(&mut self, more: impl IntoIterator<Item = FrequencyResponse>) {
        self.responses.extend(more);
        self.responses.sort_by(|a, b| (a.run, &a.open_at).cmp(&(b.run, &b.open_at)));
        self.responses.dedup_by(|a, b| (a.run, &a.open_at) == (b.run, &b.open_at));
        self.responses.truncate(6);
    }
}

/// Where `f` of the gain is zero between two points at which it has opposite signs.
fn root([mut a, mut b]: [Point; 2], at: &mut impl FnMut(f64) -> Complex64, f: impl Fn(Complex64) -> f64) -> Point {
    let (mut fa, mut fb) = (f(a.1), f(b.1));
    // The Illinois method.
    for _ in 0..30 {
        if fb.abs() < 1e-9 || fa == fb {
            break;
        }
        let frequency = b.0 - fb * (b.0 - a.0) / (fb - fa);
        let next = (frequency, at(frequency));
        (a, fa) = if f(next.1) * fb < 0.0 { (b, fb) } else { (a, fa / 2.0) };
        (b, fb) = (next, f(next.1));
    }
    b
}

impl Margins {
    /// `points` run from rest to the Nyquist frequency, close enough to show every crossing; `at` gives any other.
    pub(super) fn of(points: &[Point], mut at: impl FnMut(f64) -> Complex64, stable: bool, dt: f64) -> Self {
        let closed = |gain: Complex64| -log_size(gain.inv() + 1.0);
        let level = closed(points[0].1) - 0.15 * LN_10;
        let [mut gain, mut phase, mut delay, mut excess, mut lowest_crossing] = [f64::INFINITY; 5];
        let mut bandwidth = None;
        for end in [points[0].1, points[points.len() - 1].1] {
            if end.re < 0.0 && end.im.abs() < -REAL_WITHIN * end.re && end.re > -INTEGRATING {
                gain = gain.min(log_size(end).abs());
            }
        }
        for &pair in points.array_windows() {
            let [a, b] = pair.map(|point| point.1);
            if (a.norm_sqr() > 1.0) != (b.norm_sqr() > 1.0) {
                let (frequency, found) = root(pair, &mut at, log_size);
                let lead = angle(-found);
                phase = phase.min(lead.abs());
                delay = delay.min(lead.rem_euclid(TAU) / frequency);
                excess = excess.min(lead.abs() / frequency);
                lowest_crossing = lowest_crossing.min(frequency);
            }
            let near_worst =
                || log_size(a).abs().min(log_size(b).abs()) < gain + 1.0 || log_size(a) * log_size(b) < 0.0;
            if (a.im > 0.0) != (b.im > 0.0) && (angle(-a) - angle(-b)).abs() < PI && near_worst() {
                gain = gain.min(log_size(root(pair, &mut at, |gain| angle(-gain)).1).abs());
            }
            if bandwidth.is_none() && closed(b) < level {
                bandwidth = Some(root(pair, &mut at, |gain| closed(gain) - level).0);
            }
        }
        let gain_db = gain * 20.0 / LN_10;
        if stable {
            let bandwidth_hz = if level > NO_GAIN { bandwidth.unwrap_or(PI) / (TAU * dt) } else { f64::NAN };
            let (phase_deg, delay_s) = (phase.to_degrees(), delay * dt);
            return Self { gain_db, phase_deg, delay_s, bandwidth_hz, stable, lowest_crossing };
        }
        // An unstable loop that never crosses is as far from the edge as a sampled loop can be.
        let phase_deg = -phase.min(PI).to_degrees();
        let delay_s = -dt * if excess.is_finite() { excess } else { 1.0 };
        Self { gain_db: -gain_db, phase_deg, delay_s, bandwidth_hz: f64::NAN, stable, lowest_crossing }
    }

    pub fn value(&self, metric: Metric) -> f64 {
        match metric {
            Metric::GainMargin => self.gain_db,
            Metric::PhaseMargin => self.phase_deg,
            Metric::DelayMargin => self.delay_s,
            _ => self.bandwidth_hz,
        }
    }

    pub fn check(&self, metric: Metric, bounds: Bounds) -> Check {
        let value = self.value(metric);
        match self.stable {
            true if value.is_nan() => {
                Check::unmeasured(Verdict::Inconclusive, "the closed loop has no gain at rest, so it has no bandwidth")
            }
            true => Check::bounded(value, bounds, || f64::NAN),
            false => {
                let short = [bounds.margin(value), value, bounds.margin(0.0)].into_iter().find(|margin| *margin < 0.0);
                Check::pass(value, short.unwrap_or(f64::NEG_INFINITY)).failed(f64::NAN, "the loop is unstable")
            }
        }
    }
}

impl FrequencyResponse {
    pub fn new(run: u64, open_at: &str, measured: bool, points: &[Point], dt: f64) -> Self {
        let mut response = Self {
            run,
            open_at: open_at.into(),
            measured,
            frequency_hz: Vec::new(),
            gain_db: Vec::new(),
            phase_deg: Vec::new(),
        };
        // Below the lowest frequency at which anything happens, a decade is enough.
        let slope = |pair: &[Point]| angle(pair[1].1 / pair[0].1).abs() / libm::log(pair[1].0 / pair[0].0);
        let eventful = points
            .windows(2)
            .find(|pair| slope(pair) > 0.05 || pair[0].1.norm_sqr() > 1.0 && pair[1].1.norm_sqr() <= 1.0);
        let (lowest, mut drawn, mut phase) =
            (eventful.map_or(1e-3, |pair| pair[0].0 / 3.0), (0.0, f64::NAN), None::<f64>);
        for &(frequency, gain) in
            points.iter().filter(|point| point.0 >= lowest && (1e-18..1e18).contains(&point.1.norm_sqr()))
        {
            let before = phase.unwrap_or(-0.75 * PI);
            let (unwrapped, db) =
                (before + (angle(gain) - before + PI).rem_euclid(TAU) - PI, log_size(gain) * 20.0 / LN_10);
            phase = Some(unwrapped);
            if (frequency > drawn.0 * 1.03 || (db - drawn.1).abs() > 3.0 && !measured) && response.gain_db.len() < 1000
            {
                drawn = (frequency, db);
                response.frequency_hz.push(frequency / (TAU * dt));
                response.gain_db.push(db);
                response.phase_deg.push(unwrapped.to_degrees());
            }
        }
        response
    }
}
