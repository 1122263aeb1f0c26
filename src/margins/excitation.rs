//! The periodic signal that is injected, and a loop's answer to it at each frequency.

use std::f64::consts::TAU;
use std::sync::{Arc, Mutex};

use num_complex::Complex64;

use super::fourier::{place, transform, turns};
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
    samples: Vec<f64>,
}

impl Excitation {
    pub fn of(probe: Probe) -> Arc<Self> {
        static KEPT: Mutex<Vec<Arc<Excitation>>> = Mutex::new(Vec::new());
        let (period, variant) = (probe.period, if probe.is_burst() { Variant::Full } else { probe.variant });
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
        let turns = turns(n);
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

    /// A burst has a constant too, since the signal alone would not stir the slowest modes.
    pub fn at(&self, sample: usize, is_burst: bool) -> f64 {
        if is_burst {
            self.samples.get(sample).map_or(0.0, |value| value + 1.0)
        } else {
            self.samples[sample % self.samples.len()]
        }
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
