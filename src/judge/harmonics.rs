//! Metrics at a frequency, from a least-squares fit of a constant and harmonics to a window's last whole periods.
//!
//! Unlike a Fourier sum, a fit needs no whole number of rows in a period, nor even steps between them.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::Check;
use super::matches::Samples;
use super::metrics::UNDEFINED;
use crate::plan::{Bounds, Metric};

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
/// Harmonics are looked for at multiples of the signal's own fundamental if that slips by more periods than this.
const MOST_SLIP: f64 = 2e-3;
/// A phase is worked out anew once in so many rows, and turned on from there.
const TURNED_ROWS: usize = 64;

/// Why a window has no such metric.
type Reason = &'static str;

const NYQUIST: Reason = "`hz` is at or too near the Nyquist frequency, half the rate of the rows; shorten `dt`";
const UNCLEAR: Reason =
    "the signal has no clear component at `hz`; check `hz`, and start the window after any transient";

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
        Ok(Self::last(times, hz, periods))
    }

    fn last(times: &'a [f64], hz: f64, count: f64) -> Self {
        let start = (times[times.len() - 1] - count / hz).max(times[0]);
        let first = (times.partition_point(|&time| time <= start) - 1).min(times.len() - 2);
        let times = &times[first..];
        Self { times, first, late: (start - times[0]) / (times[1] - times[0]), hz, count }
    }

    /// How many harmonics lie below the Nyquist frequency of the longest step.
    fn harmonics(&self) -> usize {
        let step = self.times.array_windows().map(|[a, b]| b - a).fold(0.0, f64::max);
        (((0.5 - 1e-9) / (step * self.hz)) as usize).min(HIGHEST_HARMONIC)
    }

    /// How many of them to fit where only the first is wanted.
    fn fitted(&self) -> usize {
        if self.times.len() <= MANY_ROWS { self.harmonics().max(1) } else { 1 }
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

    /// The size of what noise or other frequencies add to a signal's component, if that is a good part of it.
    fn leakage(&self, component: Complex64, values: &[f64]) -> Option<f64> {
        let [least, greatest] = extremes(&values[self.first..]);
        // A true component adds nothing to the waves that have one period more or fewer in the same rows.
        let beside = |count: f64| {
            let found = Self { hz: self.hz * count / self.count, ..*self }.fit(values, 1).ok()?;
            Some(size(found[0])).filter(|&other| other > LEAKED * size(component))
        };
        if size(component) >= WHOLE * (greatest - least) {
            return None;
        }
        Some(beside(self.count - 1.0)?.midpoint(beside(self.count + 1.0)?))
    }

    /// Whether a signal's component is no more than rounding, noise, or what leaks from other frequencies.
    fn is_absent(&self, component: Complex64, values: &[f64]) -> bool {
        let [least, greatest] = extremes(&values[self.first..]);
        size(component) <= (ABSENT[0] * greatest.max(-least)).max(ABSENT[1] * (greatest - least))
            || self.leakage(component, values).is_some()
    }

    /// By how many periods the signal's own fundamental gains on `hz` over these rows, from its phase in each half.
    fn slip(&self, values: &[f64]) -> Result<f64, Reason> {
        let (values, half) = (&values[self.first..], (self.count / 2.0).floor());
        let phase_until = |end: usize| -> Result<_, Reason> {
            let part = Periods::last(&self.times[..end], self.hz, half);
            let phase = part.fit(&values[..end], part.fitted())?[0];
            let turns = libm::atan2(phase.im, phase.re) / TAU - (part.times[0] - self.times[0]) * self.hz;
            Ok((turns, self.times[end - 1]))
        };
        let middle = self.times.partition_point(|&time| (time - self.times[1]) * self.hz < half) + 1;
        let ((early, from), (late, to)) =
            (phase_until(middle.min(self.times.len() - 1))?, phase_until(self.times.len())?);
        Ok((late - early - (late - early).round()) * self.count / ((to - from) * self.hz))
    }
}

fn extremes(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| values.iter().copied().fold(values[0], pick))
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

fn energy(components: &[Complex64]) -> f64 {
    components.iter().map(Complex64::norm_sqr).sum()
}

/// The harmonics against the fundamental, in per cent. That may be a little off `hz`, as that of the mains is.
fn distortion<'a>(mut periods: Periods<'a>, Samples { times, values }: Samples<'a>) -> Result<f64, Reason> {
    let mut found = periods.fit(values, periods.harmonics())?;
    for _ in 0..3 {
        let Some(slip) = periods.slip(values).ok().filter(|slip| slip.abs() > MOST_SLIP) else { break };
        let Ok(nearer) = Periods::of(times, periods.hz * (1.0 + slip / periods.count)) else { break };
        match nearer.fit(values, nearer.harmonics().max(1)) {
            Ok(better) if energy(&better) > energy(&found) => (periods, found) = (nearer, better),
            _ => break,
        }
    }
    Ok(100.0 * energy(&found[1..]).sqrt() / size(found[0]))
}

/// Judges one of the metrics at a frequency, over a window's rows.
pub fn at_frequency(metric: Metric, hz: f64, bounds: Bounds, own: Samples, reference: &[f64]) -> Result<Check, Reason> {
    let periods = Periods::of(own.times, hz)?;
    let used = [own.values, reference].map(|values| values.get(periods.first..).unwrap_or_default());
    if !used.iter().all(|values| values.iter().all(|value| value.is_finite())) {
        return Err(UNDEFINED);
    }
    match periods.harmonics() {
        0 => return Err(NYQUIST),
        1 if metric == Metric::Thd => return Err("no harmonic of `hz` lies below the Nyquist frequency; shorten `dt`"),
        _ => {}
    }
    let component = periods.fit(own.values, periods.fitted())?[0];
    if matches!(metric, Metric::Phase | Metric::Thd) && periods.is_absent(component, own.values) {
        return Err(UNCLEAR);
    }
    let against = match metric {
        Metric::Gain | Metric::Phase => Some(periods.fit(reference, periods.fitted())?[0])
            .filter(|&other| !periods.is_absent(other, reference))
            .ok_or("the reference has no clear component at `hz`; check `hz` and `reference`, and start the window after any transient")?,
        _ => Complex64::ONE,
    };
    let (check, ratio) = (|value| Check::bounded(value, bounds, || f64::NAN), component / against);
    let of_size =
        |size: f64| check(if metric == Metric::Gain { 20.0 * libm::log10(size.max(0.0)) } else { size.max(0.0) });
    Ok(match metric {
        Metric::Phase => check(libm::atan2(ratio.im, ratio.re).to_degrees()),
        Metric::Thd => check(distortion(periods, own)?),
        _ => {
            let leaked = periods.leakage(component, own.values).map_or(0.0, |leaked| leaked / size(against));
            let could_break = [-leaked, leaked].iter().any(|more| of_size(size(ratio) + more).margin < 0.0);
            of_size(size(ratio)).unless(could_break, UNCLEAR)
        }
    })
}
