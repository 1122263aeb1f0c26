//! The discrete Fourier transform of a power of two of values. It gives the same bits on every CPU.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::opened::lag;

/// The first half of the `count` roots of unity.
pub(super) fn turns(count: usize) -> Vec<Complex64> {
    (0..count / 2).map(|k| lag(TAU * k as f64 / count as f64)).collect()
}

/// Transforms in place.
pub(super) fn transform(values: &mut [Complex64], turns: &[Complex64]) {
    let half = values.len() / 2;
    if half == 0 {
        return;
    }
    let (evens, odds) = values.split_at_mut(half);
    for ((even, odd), turn) in evens.iter_mut().zip(odds.iter_mut()).zip(turns.iter().step_by(turns.len() / half)) {
        (*even, *odd) = (*even + *odd, (*even - *odd) * turn);
    }
    if half > 1 {
        transform(evens, turns);
        transform(odds, turns);
    }
}

/// Where [`transform`] leaves the value of an index.
pub(super) fn place(index: usize, count: usize) -> usize {
    index.reverse_bits() >> (usize::BITS - count.ilog2())
}
