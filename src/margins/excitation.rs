//! The periodic signal that is injected, and a loop's answer to it at each frequency.

use std::f64::consts::TAU;
use std::sync::{Arc, Mutex};

use num_complex::Complex64;

use super::opened::lag;
use super::{Probe, Variant};
use crate::lock;
use crate::sim::random::Stream;

/// Signals with up to so many samples are made once in a process.
const LONGEST_KEPT: usize = 1 << 17;

/// A drift is estimated from this part of a period.
const DRIFT_PARTS: usize = 8;

/// One period of every frequency at a random phase, with a root mean square of 1. Each octave has the same power, so
/// that the few low frequencies stand as far above the noise as the many high ones together.
pub struct Excitation {
    variant: Variant,
    /// The first half of the roots of unity.
    turns: Vec<Complex64>,
    /// From rest to the Nyquist frequency.
    spectrum: Vec<Complex64>,
    pub samples: Vec<f64>,
}

/// The discrete Fourier transform, in place, of a power of two of values. It gives the same bits on every CPU.
fn transform(values: &mut [Complex64], turns: &[Complex64]) {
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
fn place(index: usize, count: usize) -> usize {
    index.reverse_bits() >> (usize::BITS - count.ilog2())
}

impl Excitation {
    pub fn of(Probe { period, variant, .. }: Probe) -> Arc<Self> {
        static KEPT: Mutex<Vec<Arc<Excitation>>> = Mutex::new(Vec::new());
        if period > LONGEST_KEPT {
            return Arc::new(Self::new(period, variant));
        }
        let mut kept = lock(&KEPT);
        kept.iter().find(|known| (known.samples.len(), known.variant) == (period, variant)).cloned().unwrap_or_else(
            || {
                kept.push(Arc::new(Self::new(period, variant)));
                kept[kept.len() - 1].clone()
            },
        )
    }

    fn new(n: usize, variant: Variant) -> Self {
        let turns: Vec<Complex64> = (0..n / 2).map(|k| lag(TAU * k as f64 / n as f64)).collect();
        let phases = Stream::new(variant as u64);
        let power: f64 = (1..=n / 2).map(|k| 2.0 / k as f64).sum();
        let line = |k: usize| {
            let phase = if k == n / 2 { 0.0 } else { TAU * phases.uniform(k as u64) };
            lag(phase) * (n as f64 / (power * k as f64).sqrt())
        };
        let spectrum: Vec<Complex64> = [Complex64::ZERO].into_iter().chain((1..=n / 2).map(line)).collect();
        let mirrored = spectrum[1..n / 2].iter().rev().copied();
        let mut values: Vec<Complex64> = spectrum.iter().map(Complex64::conj).chain(mirrored).collect();
        transform(&mut values, &turns);
        let samples = (0..n).map(|i| values[place(i, n)].re / n as f64).collect();
        Self { variant, turns, spectrum, samples }
    }

    /// The closed loop's gain at each frequency: what comes back to the opening, with its sign changed, as a share of
    /// what is added. `change` is what two periods of this signal did to the opened one. Nothing is added at rest, so
    /// the first value is the mean change.
    pub(super) fn closed_loop(&self, change: impl Fn(usize) -> f64) -> Vec<Complex64> {
        let n = self.samples.len();
        // What is left of the start's transient is a drift, which would leak into every frequency.
        let latest = n / DRIFT_PARTS;
        let drift = (n - latest..n).map(|i| change(n + i) - change(i)).sum::<f64>() / (latest * n) as f64;
        let mut values: Vec<Complex64> = (0..n).map(|i| (change(n + i) - drift * i as f64).into()).collect();
        transform(&mut values, &self.turns);
        let gain = |k: usize| if k == 0 { values[0] / n as f64 } else { 1.0 - values[place(k, n)] / self.spectrum[k] };
        (0..=n / 2).map(gain).collect()
    }
}
