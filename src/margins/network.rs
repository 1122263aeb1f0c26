//! A sampled linear loop as equations between its signals and states, and its margins.

use std::f64::consts::{FRAC_PI_2, PI};

use num_complex::Complex64;

use super::response::{Margins, Point, angle, log_size};

/// Radians a sample at which the loop counts as being at rest. A slower mode counts as an integrator.
const REST: f64 = 1e-9;
const MOST_POINTS: usize = 1 << 20;

/// A weight times a variable as it was `delay` samples ago, differenced so many times.
#[derive(Clone, Copy)]
pub struct Term {
    pub variable: usize,
    pub weight: f64,
    pub delay: u64,
    pub differences: usize,
}

impl Term {
    pub fn of(variable: usize, weight: f64) -> Self {
        Self { variable, weight, delay: 0, differences: 0 }
    }

    pub fn delayed(self, delay: u64) -> Self {
        Self { delay, ..self }
    }

    pub fn differenced(self, differences: usize) -> Self {
        Self { differences, ..self }
    }
}

/// Why a model shows no margins.
#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("the loop's frequency response cannot be resolved; with a very long dead time, use a longer `dt`")]
    TooFine,
    #[error("nothing comes back around the loop, so it has no margins; check its gains and `open_at`")]
    NoReturn,
}

/// For each variable, the terms of its own that add up to the same as some terms that it reads.
#[derive(Default)]
pub struct Network {
    /// Each with its equation's variable, and whether it is one of that variable's own.
    terms: Vec<(usize, bool, Term)>,
    variables: usize,
    matrix: Vec<Complex64>,
}

/// The loop at one frequency.
#[derive(Clone, Copy)]
struct Sample {
    frequency: f64,
    gain: Complex64,
    /// The closed loop's characteristic polynomial: a number in its direction, and the log of its size.
    characteristic: (Complex64, f64),
}

impl Network {
    pub fn reset(&mut self, variables: usize) {
        self.terms.clear();
        self.variables = variables;
    }

    /// Adds variables, such as a plant's states, and returns the first.
    pub fn add_variables(&mut self, count: usize) -> usize {
        self.variables += count;
        self.variables - count
    }

    pub fn own(&mut self, term: Term) {
        self.terms.extend((term.weight != 0.0).then_some((term.variable, true, term)));
    }

    pub fn reads(&mut self, variable: usize, term: Term) {
        self.terms.extend((term.weight != 0.0).then_some((variable, false, term)));
    }

    /// Eliminates every variable but the one where the loop is opened, which is moved to the end for that.
    fn sample(&mut self, open: usize, frequency: f64) -> Sample {
        let (n, (sine, cosine)) = (self.variables, libm::sincos(frequency / 2.0));
        let difference = Complex64::new(2.0 * sine * sine, 2.0 * sine * cosine);
        let powers = [Complex64::ONE, difference, difference * difference];
        let place = |variable: usize| if variable == open { n - 1 } else { variable - usize::from(variable > open) };
        let (matrix, mut own, mut latest) = (&mut self.matrix, Complex64::ZERO, (1, 1.0 - difference));
        matrix.clear();
        matrix.resize(n * n, Complex64::ZERO);
        for &(variable, is_own, term) in &self.terms {
            if term.delay != latest.0 && term.delay != 0 {
                let (sine, cosine) = libm::sincos(frequency * term.delay as f64);
                latest = (term.delay, Complex64::new(cosine, -sine));
            }
            let value =
                powers[term.differences] * term.weight * if term.delay == 0 { Complex64::ONE } else { latest.1 };
            match (is_own, variable == open) {
                (true, true) => own += value,
                _ => matrix[place(variable) * n + place(term.variable)] += if is_own { value } else { -value },
            }
        }
        let (mut product, mut log_scale) = (Complex64::ONE, 0.0);
        for k in 0..n - 1 {
            let best = (k..n - 1)
                .max_by(|&a, &b| matrix[a * n + k].l1_norm().total_cmp(&matrix[b * n + k].l1_norm()))
                .unwrap_or(k);
            (k..n).for_each(|j| matrix.swap(k * n + j, best * n + j));
            let (pivot, inverse) = (matrix[k * n + k], matrix[k * n + k].inv());
            product *= if best == k { pivot } else { -pivot };
            if !(1e-50..1e50).contains(&product.l1_norm()) {
                log_scale += libm::log(product.l1_norm());
                product /= product.l1_norm();
            }
            for i in k + 1..n {
                let multiple = matrix[i * n + k] * inverse;
                for j in (k + 1..n).filter(|_| multiple != Complex64::ZERO) {
                    matrix[i * n + j] = matrix[i * n + j] - multiple * matrix[k * n + j];
                }
            }
        }
        let (returned, characteristic) = (matrix[n * n - 1], product * (own + matrix[n * n - 1]));
        Sample {
            frequency,
            gain: returned / own,
            characteristic: (characteristic, log_size(characteristic) + log_scale),
        }
    }

    /// Adds samples after `a` up to `b`, close enough that nothing happens unseen between them.
    fn refine(&mut self, open: usize, [a, b]: [Sample; 2], samples: &mut Vec<Sample>) {
        let middle = self.sample(open, (a.frequency * b.frequency).sqrt());
        let turns = |of: fn(&Sample) -> Complex64| [angle(of(&middle) / of(&a)), angle(of(&b) / of(&middle))];
        let is_smooth = |[first, second]: [f64; 2], bend: f64| {
            first.abs().max(second.abs()) < 1.0 && (first - second).abs() < 0.5 && bend < 0.3
        };
        let bend = |[a, middle, b]: [f64; 3]| (a + b - 2.0 * middle).abs();
        let (sizes, gain_turns) = ([a, middle, b].map(|sample| log_size(sample.gain)), turns(|sample| sample.gain));
        // A curve that bends near a line may touch it, and come back, between two samples.
        let grazes = |values: [f64; 3], bend: f64| {
            bend > 1e-6 && values.iter().any(|value| value.abs() < bend) && (values[0] > 0.0) == (values[2] > 0.0)
        };
        let resolved = is_smooth(
            turns(|sample| sample.characteristic.0),
            bend([a, middle, b].map(|sample| sample.characteristic.1)),
        ) && (!sizes.iter().any(|size| size.abs() < 18.0)
            || is_smooth(gain_turns, bend(sizes))
                && !grazes(sizes, bend(sizes))
                && !grazes([a, middle, b].map(|sample| angle(-sample.gain)), (gain_turns[0] - gain_turns[1]).abs()));
        if resolved
            || b.frequency < a.frequency * (1.0 + 1e-11)
            || samples.len() > MOST_POINTS
            || !middle.characteristic.1.is_finite()
        {
            samples.extend([middle, b]);
        } else {
            self.refine(open, [a, middle], samples);
            self.refine(open, [middle, b], samples);
        }
    }

    /// The margins of the loop opened at a variable, and its response; or why they cannot be told.
    pub fn margins(&mut self, open: usize, dt: f64) -> Result<(Margins, Vec<Point>), Unresolved> {
        let longest = self
            .terms
            .iter()
            .map(|term| term.2.delay)
            .filter(|&delay| delay > 1)
            .collect::<std::collections::BTreeSet<_>>();
        let widest_step = 2.0 / (longest.iter().sum::<u64>() as f64).max(2.0);
        let mut samples = vec![self.sample(open, REST)];
        while let Some(&last) = samples.last().filter(|last| last.frequency < PI && samples.len() <= MOST_POINTS) {
            let next = self.sample(open, (last.frequency * 6.0).min(last.frequency + widest_step).min(PI));
            self.refine(open, [last, next], &mut samples);
        }
        if samples.len() > MOST_POINTS || !samples.iter().all(|sample| sample.characteristic.1.is_finite()) {
            return Err(Unresolved::TooFine);
        }
        if samples.iter().all(|sample| sample.gain == Complex64::ZERO) {
            return Err(Unresolved::NoReturn);
        }
        // By the argument principle, each unstable pole turns the polynomial back by half a turn on the way to the
        // Nyquist frequency, and each integrator that the loop leaves alone by a quarter.
        let turns = || samples.windows(2).map(|pair| angle(pair[1].characteristic.0 / pair[0].characteristic.0));
        let integrators =
            (self.sample(open, REST * 1.01).characteristic.1 - samples[0].characteristic.1) / libm::log(1.01);
        let stable =
            -turns().sum::<f64>() - integrators.round() * FRAC_PI_2 < FRAC_PI_2 && turns().all(|turn| turn.abs() < 2.0);
        let points: Vec<Point> = samples.iter().map(|sample| (sample.frequency, sample.gain)).collect();
        Ok((Margins::of(&points, |frequency| self.sample(open, frequency).gain, stable, dt), points))
    }

    /// The response at more frequencies, for a smooth plot.
    pub fn densely(&mut self, open: usize, points: &[Point]) -> Vec<Point> {
        let more = (0..400)
            .map(|i| PI * libm::exp(-0.04 * f64::from(i)))
            .map(|frequency| (frequency, self.sample(open, frequency).gain));
        let mut all: Vec<Point> = more.chain(points.iter().copied()).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all
    }
}
