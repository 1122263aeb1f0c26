//! What a loop does after a burst. A narrow resonance or a slow pole in opaque code can lie between the lines of a
//! periodic signal, or below them, but it outlasts the burst.
//!
//! Two bursts differ only in size. What scales with them is the loop's own, and the rest is noise and rounding.

use num_complex::Complex64;

use super::fourier::{place, transform, turns};
use super::probe::SMALL_BURST;

/// A line is heard if it stands so many times above the noise in its neighbours, so many on each side.
const ABOVE_NOISE: f64 = 5.0;
const NEIGHBOURS: usize = 2;
/// A smaller share of the burst is taken for silence.
const FAINTEST: f64 = 1e-7;
/// As a root mean square, what is left may be this share of the burst and hide nothing. Past that one, it has grown.
const QUIET: f64 = 1e-3;
const LOUD: f64 = 2.0;
/// A line is a peak if it is so many times the one that lies so many below it. What leaks from lower ones is not.
const PEAK_RATIO: f64 = 3.0;
const PEAK_WIDTH: usize = 3;
/// A ring of this share of the burst, half a period after it, spoils a measurement at that period.
const SPOILING_RING: f64 = 1e-5;

/// The change that each burst made to the opened signal, from its end on, as a share of the larger one.
pub(super) struct RingDown(pub [Vec<f64>; 2]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trend {
    /// Nothing is heard in the end.
    Gone,
    /// The same, but there is noise that could hide something.
    Drowned,
    /// Something is, but none of it rises.
    Fading,
    /// Some rises, as it may for a while where two fading modes cancel.
    Rising,
    /// Some rises ever faster, or is larger than the burst.
    Growing,
}

/// One frequency of a stretch.
#[derive(Clone, Copy)]
struct Line {
    value: Complex64,
    size: f64,
    noise: f64,
}

fn size(value: Complex64) -> f64 {
    value.norm_sqr().sqrt()
}

/// The lines that are heard, and that are at rest or a peak.
fn modes(lines: &[Line]) -> impl Iterator<Item = usize> {
    let is_heard = |line: &Line| line.size > FAINTEST.max(ABOVE_NOISE * line.noise);
    let is_peak = |k: usize| k < PEAK_WIDTH || lines[k].size > PEAK_RATIO * lines[k - PEAK_WIDTH].size;
    (0..lines.len()).filter(move |&k| is_heard(&lines[k]) && is_peak(k))
}

impl RingDown {
    /// The spectrum of so many samples from `start`, through a Hann window.
    fn lines(&self, start: usize, count: usize) -> Vec<Line> {
        let turns = turns(count);
        let weight = |i: usize| 1.0 - turns.get(i).map_or_else(|| -turns[i - count / 2].re, |turn| turn.re);
        let [large, small] = self.0.each_ref().map(|changes| {
            let weighted = changes[start..start + count].iter().enumerate().map(|(i, change)| change * weight(i));
            let mut values: Vec<Complex64> = weighted.map(|value| (value / count as f64).into()).collect();
            transform(&mut values, &turns);
            (0..=count / 2).map(|k| values[place(k, count)]).collect::<Vec<_>>()
        });
        let misses: Vec<f64> =
            large.iter().zip(small).map(|(large, small)| size(large - small / SMALL_BURST)).collect();
        let line = |(k, value): (usize, Complex64)| {
            let near = &misses[k.saturating_sub(NEIGHBOURS)..misses.len().min(k + NEIGHBOURS + 1)];
            Line { value, size: size(value), noise: near.iter().copied().fold(0.0, f64::max) }
        };
        large.into_iter().enumerate().map(line).collect()
    }

    /// Whether the loop swings for too long to be measured at this period.
    pub fn outlasts(&self, period: usize) -> bool {
        let lines = self.lines(period / 2, period / 2);
        modes(&lines).any(|k| k >= PEAK_WIDTH && lines[k].size > SPOILING_RING)
    }

    /// Over the last three quarters.
    pub fn trend(&self) -> Trend {
        let quarter = self.0[0].len() / 4;
        let left = (self.0[0][3 * quarter..].iter().map(|change| change * change).sum::<f64>() / quarter as f64).sqrt();
        if left > LOUD {
            return Trend::Growing;
        }
        let last = self.lines(3 * quarter, quarter);
        if modes(&last).next().is_none() {
            return if left < QUIET { Trend::Gone } else { Trend::Drowned };
        }
        let [first, middle] = [1, 2].map(|place| self.lines(place * quarter, quarter));
        // Lines next to rest follow it, whatever their own sizes do.
        let rises = |k: &usize| (*k == 0 || *k >= PEAK_WIDTH) && last[*k].size - middle[*k].size > last[*k].noise;
        let quickens = |&k: &usize| {
            let keeps_sign = k > 0 || [&first, &middle].iter().all(|lines| lines[0].value.re * last[0].value.re > 0.0);
            let [before, after] = [middle[k].size - first[k].size, last[k].size - middle[k].size];
            keeps_sign && before > 0.0 && after > before
        };
        let rising: Vec<usize> = modes(&last).filter(rises).collect();
        match &rising[..] {
            [] => Trend::Fading,
            rising if rising.iter().any(quickens) => Trend::Growing,
            _ => Trend::Rising,
        }
    }
}
