//! Elementary functions as primitives, within a few units in the last place.
//!
//! Each reduces its argument and sums a Taylor series.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LOG2_E, SQRT_2};

use super::primitive::Primitive::{AddIntegers, Both, Floor, Min, ShiftLeft, ShiftRight};
use super::primitive::{SIGN_BIT, Word};
use crate::expr::Predicate::{AtMost, Equal, Less, NotEqual};
use crate::expr::{Lookup, Table};

/// Adding this leaves a value's nearest integer in the low bits of the sum.
const TO_INTEGER: f64 = 1.5 * (1u64 << 52) as f64;

/// Half of pi, as a sum of three doubles.
const HALF_PI: [f64; 3] = [FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];
/// ln 2, in pieces short enough that their small multiples are exact.
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

const MANTISSA_BITS: u8 = 52;
const EXPONENT_BIAS: u64 = 1023;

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

/// The polynomial with these terms, from the constant one up.
fn series<'p>(x: Word<'p>, terms: &[f64]) -> Word<'p> {
    let (&highest, lower) = terms.split_last().expect("a series has terms");
    lower.iter().rev().fold(x.graph.number(highest), |sum, &term| sum.mul_add(x, term))
}

/// The sine and the cosine, which share all but their last steps.
///
/// Past 1e15, where neighbouring doubles are a good part of a turn apart, they are only sure to lie between -1 and 1.
pub fn sin_cos(x: Word<'_>) -> [Word<'_>; 2] {
    let quadrant = x.mul_add(FRAC_2_PI, TO_INTEGER);
    let quarters = quadrant - TO_INTEGER;
    let r = HALF_PI.iter().fold(x, |r, piece| quarters.mul_add(-piece, r)).clamp(-1.0, 1.0);
    let square = r * r;
    let alternating =
        |terms: &[f64]| terms.iter().zip([-1.0, 1.0].iter().cycle()).map(|(a, b)| a * b).collect::<Vec<_>>();
    let sine = (r * square).mul_add(series(square, &alternating(&inverse_factorials::<7>(3, 2))), r);
    let cosine = square.mul_add(series(square, &alternating(&inverse_factorials::<8>(2, 2))), 1.0);
    let is_odd = (quadrant.unary(ShiftLeft(63)) | 1.0).compare(Less, 0.0);
    let sign = |quadrant| Word::unary(quadrant, ShiftLeft(62)) & SIGN_BIT;
    [
        is_odd.select(cosine, sine) ^ sign(quadrant),
        is_odd.select(sine, cosine) ^ sign(quadrant.binary(AddIntegers, 1_u64)),
    ]
}

/// Two to the power that is in the low bits of `shifted`.
fn power_of_two(shifted: Word<'_>) -> Word<'_> {
    shifted.binary(AddIntegers, EXPONENT_BIAS).unary(ShiftLeft(MANTISSA_BITS))
}

/// A whole n, plus [`TO_INTEGER`], and a small p for which exp(x) is two to the n times 1 + p.
fn exp_parts(x: Word<'_>) -> (Word<'_>, Word<'_>) {
    let shifted = x.mul_add(LOG2_E, TO_INTEGER);
    let n = shifted - TO_INTEGER;
    let r = n.mul_add(-LN_2[1], n.mul_add(-LN_2[0], x));
    (shifted, (r * r).mul_add(series(r, &inverse_factorials::<12>(2, 1)), r))
}

pub fn exp(x: Word<'_>) -> Word<'_> {
    // Beyond these the result is zero or infinite. The power is applied in halves, as it may be past a double's range.
    let (shifted, p) = exp_parts(x.clamp(-750.0, 712.0));
    let half = (shifted - TO_INTEGER).mul_add(0.5, TO_INTEGER);
    let rest = shifted - half + TO_INTEGER;
    (p + 1.0) * power_of_two(half) * power_of_two(rest)
}

pub fn tanh(x: Word<'_>) -> Word<'_> {
    // From here on it rounds to 1.
    let size = x.graph.number(20.0).binary(Min, x.abs());
    let (shifted, p) = exp_parts(size + size);
    let power = power_of_two(shifted);
    let exp_minus_one = power.mul_add(p, power - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)) | (x & SIGN_BIT)
}

pub fn log(x: Word<'_>) -> Word<'_> {
    const DENORMAL_SHIFT: u64 = 54;
    let odd_inverses: [f64; 10] = std::array::from_fn(|i| 1.0 / (2 * i + 3) as f64);
    let is_denormal = x.compare(Less, f64::MIN_POSITIVE);
    let normal = is_denormal.select(x * (1_u64 << DENORMAL_SHIFT) as f64, x);
    let bias = TO_INTEGER + EXPONENT_BIAS as f64;
    let exponent =
        (normal.unary(ShiftRight(MANTISSA_BITS)) | TO_INTEGER) - is_denormal.select(bias + DENORMAL_SHIFT as f64, bias);
    let mantissa = (normal & ((1_u64 << MANTISSA_BITS) - 1)) | 1.0;
    let is_small = mantissa.compare(AtMost, SQRT_2);
    let m = is_small.select(mantissa, mantissa * 0.5);
    let n = is_small.select(exponent, exponent + 1.0);
    let z = (m - 1.0) / (m + 1.0);
    let half_log = (z * (z * z)).mul_add(series(z * z, &odd_inverses), z);
    let log = n.mul_add(LN_2[0], n.mul_add(LN_2[1], half_log + half_log));
    let is_ordinary = x.graph.number(0.0).compare(Less, x).binary(Both, x.compare(Less, f64::INFINITY));
    let special = x.compare(Equal, 0.0).select(f64::NEG_INFINITY, x.compare(Less, 0.0).select(f64::NAN, x));
    is_ordinary.select(log, special)
}

/// The remainder with the divisor's sign. It is exact for quotients up to 1e30.
pub fn modulo<'p>(a: Word<'p>, b: Word<'p>) -> Word<'p> {
    // Rounding each quotient toward zero keeps the remainder exact.
    let reduce = |a: Word<'p>| {
        let quotient = a / b;
        let whole = quotient.abs().unary(Floor) | (quotient & SIGN_BIT);
        whole.compare(Equal, 0.0).select(a, (-whole).mul_add(b, a))
    };
    let rest = reduce(reduce(a));
    let has_other_sign = (((rest ^ b) & SIGN_BIT) | 1.0).compare(Less, 0.0).binary(Both, rest.compare(NotEqual, 0.0));
    rest + has_other_sign.select(b, 0.0)
}

/// A lookup in a table, as a choice among its stretches.
pub fn lookup<'p>(table: &Table, wanted: Lookup, x: Word<'p>) -> Word<'p> {
    let (first, last) = (table.x[0], table.x[table.x.len() - 1]);
    let parts = if wanted == Lookup::Value { vec![wanted, Lookup::Slope, Lookup::PointBelow] } else { vec![wanted] };
    let mut chosen: Vec<Word> = parts.iter().map(|&part| x.graph.number(table.in_stretch(0, part))).collect();
    if let [_, _, start] = &mut chosen[..] {
        *start = x.graph.number(first);
    }
    for (place, &point) in table.x.iter().enumerate() {
        let is_passed = x.graph.number(point).compare(AtMost, x);
        for (choice, &part) in chosen.iter_mut().zip(&parts) {
            *choice = is_passed.select(table.in_stretch(place + 1, part), *choice);
        }
    }
    match chosen[..] {
        [value, slope, start] => value + (x.clamp(first, last) - start) * slope,
        _ => chosen[0],
    }
}
