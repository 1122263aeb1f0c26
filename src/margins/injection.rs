//! Margins measured by adding a small periodic signal where the loop is opened.
//!
//! A run with nothing added is subtracted from two runs with different signals, one half as large as the other. A
//! linear, quiet loop gives the same response both times. Saturation, noise and drift show as disagreement.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::response::{Margins, Point, angle, log_size};
use super::{Probe, Variant};
use crate::sim::random::Stream;

/// Why a measurement shows no margins.
#[derive(Debug, thiserror::Error)]
pub enum Unmeasured {
    #[error(
        "two injections disagree, so saturation, noise or a slow transient spoiled the measurement; let the scenario settle away from its limits, or set `amplitude`"
    )]
    Spoiled,
    #[error(
        "nothing comes back around the loop, as when it is saturated or its sensor is too coarse; let the scenario settle away from its limits, or set `amplitude`"
    )]
    NoReturn,
    #[error(
        "the answer to a small signal keeps growing, so the loop may be unstable; check its signs, or lengthen `duration`"
    )]
    Grows,
    #[error("the loop is too slow for an injection as long as its scenario; lengthen `duration`")]
    TooSlow,
}

/// With no `amplitude`, the signal's peak in the scenario is so many times the injected one, unless it was at rest.
pub const PEAKS_PER_AMPLITUDE: f64 = 100.0;
pub const AMPLITUDE_AT_REST: f64 = 0.01;

/// A closed loop whose squared gain stays below this returns nothing.
const SILENT: f64 = 1e-6;
/// How far the two responses may differ at any frequency, as a share of their peak.
const RESPONSES_AGREE: f64 = 0.03;
/// How far the two injections' margins may differ: in dB, in degrees, and as shares.
const GAINS_AGREE_DB: f64 = 0.5;
const PHASES_AGREE_DEG: f64 = 1.0;
const DELAYS_AGREE: f64 = 0.05;
const BANDWIDTHS_AGREE: f64 = 0.03;
/// The response at rest is doubted by so many times what is left of the transient, plus the least doubt.
const DOUBT_FACTOR: f64 = 10.0;
const LEAST_DOUBT: f64 = 1e-4;

/// The discrete Fourier transform, in place, of a power of two of values. It gives the same bits on every CPU.
fn transform(values: &mut [Complex64]) {
    let n = values.len();
    let unit = |k: usize| libm::sincos(-TAU * k as f64 / n as f64);
    let turns: Vec<Complex64> = (0..n / 2).map(unit).map(|(sine, cosine)| Complex64::new(cosine, sine)).collect();
    for (i, j) in (0..n).map(|i| (i, i.reverse_bits() >> (usize::BITS - n.ilog2()))).filter(|(i, j)| i < j) {
        values.swap(i, j);
    }
    for half in (0..n.ilog2()).map(|power| 1 << power) {
        for block in values.chunks_exact_mut(2 * half) {
            for i in 0..half {
                let (even, odd) = (block[i], block[i + half] * turns[i * n / (2 * half)]);
                (block[i], block[i + half]) = (even + odd, even - odd);
            }
        }
    }
}

/// One period of every frequency at one size and a random phase, with a root mean square of 1 or, for the half variant, 0.5.
pub struct Excitation {
    probe: Probe,
    spectrum: Vec<Complex64>,
    pub samples: Vec<f64>,
}

impl Excitation {
    pub fn new(probe: Probe) -> Self {
        let n = probe.period;
        let phases = Stream::new(probe.variant as u64);
        let rms = match probe.variant {
            Variant::Quiet => 0.0,
            Variant::Full => 1.0,
            Variant::Half => 0.5,
        };
        let size = rms * (n as f64).sqrt();
        let bin = |k: usize| {
            let (sine, cosine) =
                libm::sincos(if k.is_multiple_of(n / 2) { 0.0 } else { TAU * phases.uniform(k.min(n - k) as u64) });
            Complex64::new(cosine, if k < n / 2 { sine } else { -sine }) * size
        };
        let spectrum: Vec<Complex64> = (0..n).map(bin).collect();
        let mut samples: Vec<Complex64> = spectrum.iter().map(Complex64::conj).collect();
        transform(&mut samples);
        Self { probe, spectrum, samples: samples.iter().map(|sample| sample.re / n as f64).collect() }
    }

    fn amplitude(&self, peak: f64) -> f64 {
        self.probe.amplitude.unwrap_or(if peak > 0.0 { peak / PEAKS_PER_AMPLITUDE } else { AMPLITUDE_AT_REST })
    }

    /// What the injection changed in each sample, as a share of its amplitude.
    fn change(&self, trace: &[f64], quiet: &[f64]) -> impl Fn(usize) -> f64 {
        let (start, every) = (self.probe.start as usize, self.probe.every as usize);
        let amplitude = self.amplitude(trace[..start].iter().fold(0.0, |peak, value| value.abs().max(peak)));
        move |sample| (trace[start + sample * every] - quiet[start + sample * every]) / amplitude
    }

    /// The loop's own motion through the first period, as a share of the signal's mean. It is all by which the two
    /// periods differ.
    fn motion(&self, trace: &[f64], quiet: &[f64]) -> [f64; 16] {
        let (period, change) = (self.probe.period, self.change(trace, quiet));
        let stretch = period / 16;
        let size =
            |part: usize| (part * stretch..(part + 1) * stretch).map(|i| change(period + i) - change(i)).sum::<f64>();
        std::array::from_fn(|part| size(part).abs() * 16.0 / self.spectrum[0].re)
    }

    /// What the writer's own output does at each frequency, as a share of the signal and with its sign changed.
    fn closed_loop(&self, trace: &[f64], quiet: &[f64]) -> Vec<Complex64> {
        let (period, change) = (self.probe.period, self.change(trace, quiet));
        // What is left of the start's transient is a drift, which would leak into every frequency.
        let drift = (change(2 * period) - change(period)) / period as f64;
        let mut spectrum: Vec<Complex64> =
            (0..period).map(|i| (change(period + i) - drift * (i as f64 - period as f64 / 2.0)).into()).collect();
        transform(&mut spectrum);
        (0..=period / 2).map(|k| 1.0 - spectrum[k] / self.spectrum[k]).collect()
    }
}

/// Averages each response over neighbouring frequencies, no more widely than the difference between the two asks.
fn smooth(responses: &[Vec<Complex64>; 2]) -> [Vec<Complex64>; 2] {
    fn running<T: Copy + Default + std::ops::Add<Output = T>>(values: impl Iterator<Item = T>) -> Vec<T> {
        values.fold(vec![T::default()], |mut sums, value| {
            sums.push(sums[sums.len() - 1] + value);
            sums
        })
    }
    let [first, second] = responses;
    let (noise, last) = (running(first.iter().zip(second).map(|(a, b)| (a - b).norm_sqr())), first.len() - 1);
    let half_width = |k: usize| {
        let widest = k / 25;
        let (from, to) = (k - widest, (k + widest).min(last));
        let bins = (noise[to + 1] - noise[from]) / (to + 1 - from) as f64 / first[k].norm_sqr() / 0.002_f64.powi(2);
        ((bins / 2.0) as usize).min(widest)
    };
    responses.each_ref().map(|response| {
        // Past the Nyquist frequency, a response goes on as its own mirror image.
        let sums = running(response.iter().copied().chain(response.iter().rev().skip(1).map(Complex64::conj)));
        (0..=last)
            .map(|k| (k, half_width(k)))
            .map(
                |(k, half)| {
                    if half == 0 { response[k] } else { (sums[k + half + 1] - sums[k - half]) / (2 * half + 1) as f64 }
                },
            )
            .collect()
    })
}

/// Whether a motion grows to its end: for long, or else too evenly for rounding to have done it.
fn grows(motion: &[f64; 16]) -> bool {
    let rises: Vec<f64> = motion.array_windows().map(|[a, b]| b - a).collect();
    let (rise, latest) = (|rises: &[f64]| rises.iter().all(|&rise| rise > 1e-9), &rises[11..]);
    rise(&rises[4..]) || rise(latest) && latest.iter().all(|a| latest.iter().all(|b| *a < 3.0 * b))
}

/// `doubt` is how far off the response at rest may be.
fn margins_of(closed: &[Complex64], doubt: f64, dt: f64) -> (Margins, Vec<Point>) {
    let spacing = TAU / (2 * (closed.len() - 1)) as f64;
    let mut points: Vec<Point> =
        closed.iter().enumerate().map(|(k, closed)| (spacing * k as f64, closed / (1.0 - closed))).collect();
    // An integrator makes the gain at rest too large to measure, even as to its sign.
    points[0] = (spacing * 1e-3, if (closed[0].re - 1.0).abs() < doubt { points[1].1 * 1e9 } else { points[0].1 });
    let between = |frequency: f64| {
        let k = ((frequency / spacing) as usize).min(points.len() - 2);
        let ((low, a), (high, b)) = (points[k], points[k + 1]);
        let share = libm::log(frequency / low) / libm::log(high / low);
        let (sine, cosine) = libm::sincos(share * angle(b / a));
        a * Complex64::new(cosine, sine) * libm::exp(share * log_size(b / a))
    };
    // A loop that answers a small signal with a repeatable one, which does not grow, is stable.
    (Margins::of(&points, between, true, dt), points)
}

/// The margins shown by the opened signal in the three runs of a probe, and the response; or why there are none.
pub fn measure(
    excitations: &[Excitation; 2],
    [quiet, first, second]: [&[f64]; 3],
    dt: f64,
) -> Result<(Margins, Vec<Point>), Unmeasured> {
    let closed = smooth(&[excitations[0].closed_loop(first, quiet), excitations[1].closed_loop(second, quiet)]);
    let peak = closed[0].iter().map(Complex64::norm_sqr).fold(0.0, f64::max);
    if peak < SILENT {
        return Err(Unmeasured::NoReturn);
    }
    if !closed[0].iter().zip(&closed[1]).all(|(a, b)| (a - b).norm_sqr() < RESPONSES_AGREE.powi(2) * peak) {
        return Err(Unmeasured::Spoiled);
    }
    let motions = [excitations[0].motion(first, quiet), excitations[1].motion(second, quiet)];
    if motions.iter().all(grows) {
        return Err(Unmeasured::Grows);
    }
    let [[.., first_left], [.., second_left]] = motions;
    let unsettled = first_left.max(second_left) + (closed[0][0] - closed[1][0]).re.abs();
    let doubt = (DOUBT_FACTOR * unsettled + LEAST_DOUBT).min(RESPONSES_AGREE);
    let [(margins, points), (again, _)] = closed.each_ref().map(|closed| margins_of(closed, doubt, dt));
    if points[0].1.norm_sqr() > 1.0 && points[3].1.norm_sqr() < 1.0 {
        return Err(Unmeasured::TooSlow);
    }
    let agree = |a: f64, b: f64, within: f64| a == b || (a - b).abs() <= within || a.is_nan() && b.is_nan();
    let agreed = agree(margins.gain_db, again.gain_db, GAINS_AGREE_DB)
        && agree(margins.phase_deg, again.phase_deg, PHASES_AGREE_DEG)
        && agree(margins.delay_s, again.delay_s, DELAYS_AGREE * margins.delay_s.min(again.delay_s))
        && agree(
            margins.bandwidth_hz,
            again.bandwidth_hz,
            BANDWIDTHS_AGREE * margins.bandwidth_hz.min(again.bandwidth_hz),
        );
    if agreed { Ok((margins, points)) } else { Err(Unmeasured::Spoiled) }
}
