//! Metrics at a frequency, from a least-squares fit of a constant and harmonics to a window's last whole periods.
//!
//! Unlike a Fourier sum, a fit needs no whole number of rows in a period, nor even steps between them.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::matches::Samples;
use super::metrics::UNDEFINED;
use crate::plan::Metric;

const HIGHEST_HARMONIC: usize = 40;
/// Over more rows than this, harmonics leak too little into the component itself to need fitting beside it.
const MANY_ROWS: usize = 512;
/// A wave that the others, or sampling near the Nyquist frequency, leave less than this share of cannot be fitted.
const DISTINCT: f64 = 1e-3;
/// A component is absent if it is below the first share of its signal's size, or the second of its range.
const ABSENT: [f64; 2] = [1e-12, 1e-4];
/// A component is what leaks from other frequencies if those on both sides of it have this share of its size.
const LEAKED: f64 = 0.25;
/// One that is this share of its signal's range is all of that signal.
const WHOLE: f64 = 0.45;
/// A phase is worked out anew once in so many rows, and turned on from there.
const TURNED_ROWS: usize = 64;

/// Why a window has no such metric.
type Reason = &'static str;

const NYQUIST: Reason = "`hz` is at or too near the Nyquist frequency, half the rate of the rows; shorten `dt`";

/// The rows of the most whole periods that end with a window.
#[derive(Clone, Copy)]
struct Periods<'a> {
    times: &'a [f64],
    /// The place of the first in the window, and how far after it the periods begin, as a share of a step.
    first: usize,
    late: f64,
    hz: f64,
    count: f64,
}

impl<'a> Periods<'a> {
    fn of(times: &'a [f64], hz: f64) -> Result<Self, Reason> {
        let end = times[times.len() - 1];
        let periods = ((end - times[0]) * hz + 1e-9).floor();
        if periods < 2.0 {
            return Err("the window has fewer than two periods of `hz`; lengthen it");
        }
        let start = (end - periods / hz).max(times[0]);
        let first = (times.partition_point(|&time| time <= start) - 1).min(times.len() - 2);
        let times = &times[first..];
        Ok(Self { times, first, late: (start - times[0]) / (times[1] - times[0]), hz, count: periods })
    }

    /// How many harmonics lie below the Nyquist frequency of the longest step.
    fn harmonics(&self) -> usize {
        let step = self.times.array_windows().map(|[a, b]| b - a).fold(0.0, f64::max);
        (((0.5 - 1e-9) / (step * self.hz)) as usize).min(HIGHEST_HARMONIC)
    }

    /// A row's weight by the trapezoid rule, over just those periods.
    fn weight(&self, row: usize) -> f64 {
        let (times, rest) = (self.times, 1.0 - self.late);
        let before = row.checked_sub(1).map_or(0.0, |earlier| times[row] - times[earlier]);
        let after = times.get(row + 1).map_or(0.0, |later| later - times[row]);
        match row {
            0 => after * rest * rest,
            1 => before * rest * (1.0 + self.late) + after,
            _ => before + after,
        }
    }

    /// Each row's phase, as a point on the unit circle.
    fn phases(&self) -> impl Iterator<Item = Complex64> {
        let turn = |seconds: f64| {
            let (sine, cosine) = libm::sincos(TAU * (seconds * self.hz).fract());
            Complex64::new(cosine, sine)
        };
        let (mut phase, mut step, mut stepped) = (Complex64::ONE, f64::NAN, Complex64::ONE);
        self.times.iter().enumerate().map(move |(row, time)| {
            let since = time - self.times[row.saturating_sub(1)];
            if row % TURNED_ROWS != 0 && (since - step).abs() * self.hz < 1e-12 {
                phase *= stepped;
            } else {
                (phase, step, stepped) = (turn(time - self.times[0]), since, turn(since));
            }
            phase
        })
    }

    /// A signal's harmonics from the first on, each as its amplitude and phase.
    fn fit(&self, values: &[f64], harmonics: usize) -> Result<Vec<Complex64>, Reason> {
        let values = &values[self.first..];
        // The weighted sums of each power of the phase, alone and times the signal.
        let (mut plain, mut shown) = (vec![Complex64::ZERO; 2 * harmonics + 1], vec![Complex64::ZERO; harmonics + 1]);
        for (row, (phase, value)) in self.phases().zip(values).enumerate() {
            let (mut power, value) = (Complex64::from(self.weight(row)), value - values[0]);
            for (order, sum) in plain.iter_mut().enumerate() {
                *sum += power;
                if let Some(shown) = shown.get_mut(order) {
                    *shown += power * value;
                }
                power *= phase;
            }
        }
        // The waves are the constant, and then each harmonic's cosine and sine.
        let wave = |place: usize| (place.div_ceil(2), place > 0 && place.is_multiple_of(2));
        let product = |a: usize, b: usize| {
            let ((m, is_first_sine), (n, is_second_sine)) = (wave(a), wave(b));
            let (difference, sum) = (plain[m - n], plain[m + n]);
            0.5 * match (is_first_sine, is_second_sine) {
                (false, false) => difference.re + sum.re,
                (true, true) => difference.re - sum.re,
                (true, false) => sum.im + difference.im,
                (false, true) => sum.im - difference.im,
            }
        };
        let along = (0..=2 * harmonics)
            .map(wave)
            .map(|(order, is_sine)| if is_sine { shown[order].im } else { shown[order].re });
        let weights = solve(product, along.collect(), DISTINCT * plain[0].re);
        weights[1].and(weights[2]).ok_or(NYQUIST)?;
        let harmonic = |pair: &[Option<f64>]| Complex64::new(pair[0].unwrap_or(0.0), -pair[1].unwrap_or(0.0));
        Ok(weights[1..].chunks(2).map(harmonic).collect())
    }

    /// Whether a signal's component is no more than rounding, noise, or what leaks from other frequencies.
    fn is_absent(&self, component: Complex64, values: &[f64]) -> bool {
        let used = &values[self.first..];
        let [least, greatest] = [f64::min, f64::max].map(|pick| used.iter().copied().fold(used[0], pick));
        let (own, range) = (size(component), greatest - least);
        // A true component adds nothing to the waves that have one period more or fewer in the same rows.
        let is_spread_to = |count: f64| {
            let beside = Self { hz: self.hz * count / self.count, ..*self };
            beside.fit(values, 1).is_ok_and(|found| size(found[0]) > LEAKED * own)
        };
        own <= (ABSENT[0] * greatest.max(-least)).max(ABSENT[1] * range)
            || own < WHOLE * range && is_spread_to(self.count - 1.0) && is_spread_to(self.count + 1.0)
    }
}

/// Solves normal equations by Cholesky's method, given their lower half. An unknown whose pivot is below `least` is left out.
fn solve(matrix: impl Fn(usize, usize) -> f64, mut right: Vec<f64>, least: f64) -> Vec<Option<f64>> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (mut rows, mut inverses): (Vec<Vec<f64>>, Vec<f64>) = Default::default();
    for i in 0..right.len() {
        let mut row = Vec::with_capacity(i);
        for j in 0..i {
            row.push((matrix(i, j) - dot(&row, &rows[j])) * inverses[j]);
        }
        let pivot = matrix(i, i) - dot(&row, &row);
        inverses.push(if pivot > least { 1.0 / pivot.sqrt() } else { 0.0 });
        right[i] = (right[i] - dot(&row, &right)) * inverses[i];
        rows.push(row);
    }
    for i in (0..right.len()).rev() {
        right[i] = (right[i] - (i + 1..right.len()).map(|j| rows[j][i] * right[j]).sum::<f64>()) * inverses[i];
    }
    right.into_iter().zip(inverses).map(|(weight, inverse)| (inverse > 0.0).then_some(weight)).collect()
}

fn size(component: Complex64) -> f64 {
    component.norm_sqr().sqrt()
}

/// One of the metrics at a frequency, over a window's rows.
pub fn at_frequency(
    metric: Metric,
    hz: f64,
    Samples { times, values }: Samples,
    reference: &[f64],
) -> Result<f64, Reason> {
    let periods = Periods::of(times, hz)?;
    let used = [values, reference].map(|values| values.get(periods.first..).unwrap_or_default());
    if !used.iter().all(|values| values.iter().all(|value| value.is_finite())) {
        return Err(UNDEFINED);
    }
    let harmonics = match periods.harmonics() {
        0 => return Err(NYQUIST),
        1 if metric == Metric::Thd => return Err("no harmonic of `hz` lies below the Nyquist frequency; shorten `dt`"),
        all if metric == Metric::Thd || periods.times.len() <= MANY_ROWS => all,
        _ => 1,
    };
    let own = periods.fit(values, harmonics)?;
    if matches!(metric, Metric::Phase | Metric::Thd) && periods.is_absent(own[0], values) {
        return Err("the signal has no clear component at `hz`; check `hz`, and start the window after any transient");
    }
    let against = || match periods.fit(reference, harmonics)?[0] {
        other if periods.is_absent(other, reference) => Err(
            "the reference has no clear component at `hz`; check `hz` and `reference`, and start the window after any transient",
        ),
        other => Ok(own[0] / other),
    };
    Ok(match metric {
        Metric::Gain => 20.0 * libm::log10(size(against()?)),
        Metric::Phase => against().map(|ratio| libm::atan2(ratio.im, ratio.re).to_degrees())?,
        Metric::Thd => 100.0 * own[1..].iter().map(Complex64::norm_sqr).sum::<f64>().sqrt() / size(own[0]),
        _ => size(own[0]),
    })
}
