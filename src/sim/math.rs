//! Elementary functions over lanes, within a few units in the last place and the same on every CPU.
//!
//! Each reduces its argument and sums a Taylor series. Lanes outside the reduction's range go to `libm`.

use std::f64::consts::{FRAC_2_PI, LOG2_E, SQRT_2};

use fearless_simd::prelude::*;

use super::{Mask, Vector};

/// Adding this leaves a value's nearest integer in the low bits of the sum.
const TO_INTEGER: f64 = 1.5 * (1u64 << 52) as f64;

/// Half of pi and ln 2, in pieces short enough that their small multiples are exact.
const HALF_PI: [f64; 3] = [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_795_950_6e-21];
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

/// 1 / n! for n = first, first + step and so on.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let mut terms = [0.0; N];
    let (mut n, mut factorial, mut i) = (1, 1.0, 0);
    while i < N {
        factorial *= n as f64;
        if n == first + i * step {
            terms[i] = 1.0 / factorial;
            i += 1;
        }
        n += 1;
    }
    terms
}

#[inline(always)]
fn series<S: Simd, const N: usize>(x: Vector<S>, terms: [f64; N]) -> Vector<S> {
    let mut sum = Vector::splat(x.simd, terms[N - 1]);
    for i in (0..N - 1).rev() {
        sum = sum * x + terms[i];
    }
    sum
}

/// `f` of each lane's pair.
#[inline(always)]
pub fn each<S: Simd>(a: Vector<S>, b: Vector<S>, f: impl Fn(f64, f64) -> f64) -> Vector<S> {
    let (left, right) = (a.to_array(), b.to_array());
    Vector::load_array(a.simd, std::array::from_fn(|lane| f(left[lane], right[lane])))
}

#[inline(always)]
fn or_else<S: Simd>(in_range: Mask<S>, fast: Vector<S>, x: Vector<S>, slow: fn(f64) -> f64) -> Vector<S> {
    if in_range.all_true() { fast } else { in_range.select(fast, each(x, x, |x, _| slow(x))) }
}

/// The sine of x plus so many quarter turns.
#[inline(always)]
fn turned_sine<S: Simd>(x: Vector<S>, quarters: u64) -> Vector<S> {
    let shifted = x * FRAC_2_PI + TO_INTEGER;
    let n = shifted - TO_INTEGER;
    let r = x - n * HALF_PI[0] - n * HALF_PI[1] - n * HALF_PI[2];
    let square = -(r * r);
    let quadrant = shifted.to_bits() + quarters;
    // Neighbouring lanes are most often in one quadrant, and then need only one of the series.
    let (odd, mut value) = ((quadrant & 1).simd_eq(1), r);
    if odd.any_false() {
        value = r + r * square * series(square, const { inverse_factorials::<7>(3, 2) });
    }
    if odd.any_true() {
        value = odd.select(square * series(square, const { inverse_factorials::<8>(2, 2) }) + 1.0, value);
    }
    Vector::from_bits(value.to_bits() ^ ((quadrant & 2) << 62))
}

#[inline(always)]
pub fn sin<S: Simd>(x: Vector<S>) -> Vector<S> {
    or_else(x.abs().simd_lt(1e6), turned_sine(x, 0), x, libm::sin)
}

#[inline(always)]
pub fn cos<S: Simd>(x: Vector<S>) -> Vector<S> {
    or_else(x.abs().simd_lt(1e6), turned_sine(x, 1), x, libm::cos)
}

/// A power of two and a small p for which exp(x) is the power times 1 + p.
#[inline(always)]
fn exp_parts<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let shifted = x * LOG2_E + TO_INTEGER;
    let n = shifted - TO_INTEGER;
    let r = x - n * LN_2[0] - n * LN_2[1];
    (
        Vector::from_bits((shifted.to_bits() + 1023) << 52),
        r + r * r * series(r, const { inverse_factorials::<12>(2, 1) }),
    )
}

#[inline(always)]
pub fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (power, p) = exp_parts(x);
    let vanishes = x.simd_lt(-746.0);
    let fast = vanishes.select(Vector::splat(x.simd, 0.0), power * (p + 1.0));
    or_else(x.abs().simd_lt(700.0) | vanishes, fast, x, libm::exp)
}

#[inline(always)]
pub fn tanh<S: Simd>(x: Vector<S>) -> Vector<S> {
    let size = x.abs().simd_gt(20.0).select(Vector::splat(x.simd, 20.0), x.abs());
    let (power, p) = exp_parts(size + size);
    let exp_minus_one = power * p + (power - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

#[inline(always)]
pub fn log<S: Simd>(x: Vector<S>) -> Vector<S> {
    const ODD_INVERSES: [f64; 10] =
        [1. / 3., 1. / 5., 1. / 7., 1. / 9., 1. / 11., 1. / 13., 1. / 15., 1. / 17., 1. / 19., 1. / 21.];
    let mantissa = Vector::from_bits(x.to_bits() & ((1 << 52) - 1) | 1f64.to_bits());
    let exponent = Vector::from_bits(x.to_bits() >> 52 | TO_INTEGER.to_bits()) - (TO_INTEGER + 1023.0);
    let large = mantissa.simd_gt(SQRT_2);
    let (m, n) = (large.select(mantissa * 0.5, mantissa), large.select(exponent + 1.0, exponent));
    let z = (m - 1.0) / (m + 1.0);
    let fast = n * LN_2[0] + ((z + z * (z * z) * series(z * z, ODD_INVERSES)) * 2.0 + n * LN_2[1]);
    or_else(x.simd_ge(f64::MIN_POSITIVE) & x.simd_le(f64::MAX), fast, x, libm::log)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::{random::Stream, vectorized};

    #[test]
    fn functions_agree_with_the_platforms_to_four_units_in_the_last_place() {
        let draws = Stream::new(1);
        let special = [0.0, 1.0, -1.0, 709.0, -720.0, -800.0, 800.0, 1e-310, 1e300, f64::INFINITY, f64::NAN];
        let drawn = (0..40_000).map(|i| draws.normal(i) * 10f64.powi(i as i32 % 14 - 6));
        for x in special.into_iter().chain(drawn) {
            let ours = vectorized!(s => {
                let x = Vector::splat(s, x);
                [sin(x)[0], cos(x)[0], exp(x)[0], tanh(x)[0], log(x)[0]]
            });
            for (got, wanted) in ours.into_iter().zip([x.sin(), x.cos(), x.exp(), x.tanh(), x.ln()]) {
                let close = (got - wanted).abs() <= 4.0 * f64::EPSILON * wanted.abs().max(f64::MIN_POSITIVE);
                assert!(close || got == wanted || got.is_nan() && wanted.is_nan(), "at {x}: {got}, not {wanted}");
            }
        }
    }
}
