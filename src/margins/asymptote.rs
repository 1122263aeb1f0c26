//! Continues a measured response below its band, by the simplest law that fits its lowest frequencies.
//!
//! In the difference d, a law is (c0 + c1 d + ..) / (d^integrators (1 + pole d)). A PID is one exactly.

use num_complex::Complex64;

use super::opened::difference;

/// A law fits if its misses are at most so many deviations, as a root mean square.
const FITS_WITHIN: f64 = 2.5;
/// No measurement is trusted to a smaller share than this.
const LEAST_DEVIATION: f64 = 1e-7;
/// Where no law fits to the noise, the best one serves if it misses by no more than this share.
const CLOSE_ENOUGH: f64 = 1e-3;
const MOST_UNKNOWNS: usize = 5;
/// Each law's integrators, and whether it has a pole.
const FORMS: [(i32, bool); 8] =
    [(0, false), (1, false), (2, false), (3, false), (-1, false), (0, true), (1, true), (2, true)];

/// A measured gain, with its standard deviation.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    pub frequency: f64,
    pub gain: Complex64,
    pub deviation: f64,
}

pub(super) struct Asymptote {
    /// The highest frequency that it was fitted to, in which d is counted.
    pub top: f64,
    integrators: i32,
    numerator: Vec<f64>,
    pole: f64,
}

/// The real weights of the columns that come nearest to `target`, by Gram and Schmidt's method.
fn least_squares(mut columns: Vec<Vec<Complex64>>, target: Vec<Complex64>) -> Vec<f64> {
    let dot = |a: &[Complex64], b: &[Complex64]| a.iter().zip(b).map(|(a, b)| a.re * b.re + a.im * b.im).sum::<f64>();
    let count = columns.len();
    columns.push(target);
    let mut shares = vec![vec![0.0; count + 1]; count];
    for (i, shares) in shares.iter_mut().enumerate() {
        let (done, later) = columns.split_at_mut(i + 1);
        for (column, share) in later.iter_mut().zip(&mut shares[i + 1..]) {
            *share = dot(column, &done[i]) / dot(&done[i], &done[i]);
            for (cell, base) in column.iter_mut().zip(&done[i]) {
                *cell -= base * *share;
            }
        }
    }
    let mut weights = vec![0.0; count];
    for i in (0..count).rev() {
        weights[i] = shares[i][count] - (i + 1..count).map(|j| shares[i][j] * weights[j]).sum::<f64>();
    }
    weights
}

impl Asymptote {
    /// The simplest laws that fit, the best first. There are several where the measurement cannot tell them apart.
    pub fn fit(lowest: &[Measured]) -> Vec<Self> {
        let top = lowest[lowest.len() - 1].frequency;
        let differences: Vec<Complex64> = lowest.iter().map(|point| difference(point.frequency) / top).collect();
        let deviation = |point: &Measured| point.deviation.max(LEAST_DEVIATION * point.gain.norm_sqr().sqrt());
        let fitted = |integrators: i32, terms: usize, has_pole: bool| {
            let column = |cell: &dyn Fn(Complex64, Complex64) -> Complex64| -> Vec<Complex64> {
                lowest.iter().zip(&differences).map(|(point, &d)| cell(point.gain, d) / deviation(point)).collect()
            };
            let mut columns: Vec<_> =
                (0..terms as i32).map(|power| column(&|_, d| d.powi(power - integrators))).collect();
            columns.extend(has_pole.then(|| column(&|gain, d| -gain * d)));
            let mut numerator = least_squares(columns, column(&|gain, _| gain));
            let pole = numerator.pop_if(|_| has_pole).unwrap_or(0.0);
            Self { top, integrators, numerator, pole }
        };
        let miss = |law: &Self, scale: &dyn Fn(&Measured) -> f64| {
            let square = |(point, &d): (&Measured, _)| ((law.of(d) - point.gain) / scale(point)).norm_sqr();
            (lowest.iter().zip(&differences).map(square).sum::<f64>() / lowest.len() as f64).sqrt()
        };
        let mut laws: Vec<(f64, Self)> = Vec::new();
        for unknowns in 1..=MOST_UNKNOWNS {
            laws.clear();
            for (integrators, has_pole) in FORMS {
                if let Some(terms @ 1..) = unknowns.checked_sub(has_pole.into()) {
                    let law = fitted(integrators, terms, has_pole);
                    laws.extend(Some((miss(&law, &deviation), law)).filter(|(missed, _)| missed.is_finite()));
                }
            }
            laws.sort_by(|a, b| a.0.total_cmp(&b.0));
            if laws.first().is_some_and(|best| best.0 <= FITS_WITHIN) {
                break;
            }
        }
        let Some(&(least, ref best)) = laws.first() else { return Vec::new() };
        let fits = least <= FITS_WITHIN || miss(best, &|point| point.gain.norm_sqr().sqrt()) <= CLOSE_ENOUGH;
        let as_good = laws.into_iter().take_while(|law| fits && law.0 <= FITS_WITHIN.max(least));
        as_good.map(|(_, law)| law).collect()
    }

    pub fn unknowns(&self) -> usize {
        self.numerator.len() + usize::from(self.pole != 0.0)
    }

    fn of(&self, d: Complex64) -> Complex64 {
        let numerator = self.numerator.iter().rev().fold(Complex64::ZERO, |sum, weight| sum * d + weight);
        numerator * d.powi(-self.integrators) / (1.0 + self.pole * d)
    }

    pub fn gain(&self, frequency: f64) -> Complex64 {
        self.of(difference(frequency) / self.top)
    }

    /// The polynomial of its poles. One above the fitted band only stands in for other terms, and is left out.
    pub fn poles(&self, frequency: f64) -> Complex64 {
        let d = difference(frequency) / self.top;
        d.powi(self.integrators.max(0)) * if self.pole.abs() > 1.0 { 1.0 + self.pole * d } else { Complex64::ONE }
    }
}
