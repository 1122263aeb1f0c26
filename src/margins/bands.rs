//! The opaque part of a loop, from two injections: the measured gain over the known one, averaged in bands.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use num_complex::Complex64;

use super::asymptote::{Asymptote, Measured};
use super::opened::{Opened, lag};
use super::scan::Factor;

/// Frequencies closer than this share are one cell, unless the known gain changes by more than that share across it.
const CELL_WIDTH: f64 = 1.0 / 128.0;
const CELL_CHANGE: f64 = 0.05;

/// Nor are they if one's closed loop stands out by this share, and by so many times the injections' disagreement.
const STANDS_OUT: f64 = 0.05;
const ABOVE_DISAGREEMENT: f64 = 5.0;

/// The known gain has a zero where it falls to this share from one cell to the next.
const NOTCH: f64 = 0.02;

/// A band grows until its deviation is this share of its gain, or its width that share of its frequency.
const WANTED_DEVIATION: f64 = 0.002;
const WIDEST_BAND: f64 = 0.2;

/// Against additive noise, the full injection counts four times as much as the half one. Their mean then has 0.16 of
/// their difference's variance, and against a noise that grows with the signal, 0.34.
const FULL_SHARE: f64 = 0.8;
const VARIANCE_SHARE: f64 = 0.25;
/// The noise in a cell is estimated from up to so many on each side.
const NEIGHBOURS: usize = 16;

/// The lowest bands, to which the asymptote is fitted. Their deviations may be at most this share of their gains.
const FITTED_BANDS: usize = 12;
const FITTED_DEVIATION: f64 = 0.1;

/// The scan visits each band whose gain differs by this share from the last one visited.
const VISITED_CHANGE: f64 = 0.05;

/// Where a closed loop's gain is above this, the injections must agree on it to that share.
const HIGH_PEAK: f64 = 4.0;
const PEAKS_AGREE: f64 = 0.1;

/// An injection that shifts the signal's mean by more than so many amplitudes has left the operating point.
const LARGEST_SHIFT: f64 = 1.0;

/// Margins are doubted by so many deviations of the gain.
const DEVIATIONS: f64 = 2.5;

/// The closed loop's gain at each frequency of the full and of the half injection.
pub(super) type Pair = [Vec<Complex64>; 2];

/// The share by which the two injections' loop gains differ, in each octave that has enough lines to tell.
pub(super) fn distortions([full, half]: &Pair) -> Vec<f64> {
    let has_moved = full[0].re.abs().max(half[0].re.abs()) > LARGEST_SHIFT;
    let in_octave = |octave: u32| {
        let lines = || (1 << octave..2 << octave).map(|k: usize| (full[k], half[k]));
        let difference: f64 = lines().map(|(a, b)| (a - b).norm_sqr()).sum();
        let size: f64 = lines().map(|(a, _)| a.norm_sqr().min((1.0 - a).norm_sqr())).sum();
        if has_moved { 1.0 } else { (difference / size).sqrt().min(1.0) }
    };
    (3..(full.len() - 1).ilog2()).map(in_octave).collect()
}

/// Whether the loop still rings by itself. That looks like a high peak, which differs between the injections.
fn rings([full, half]: &Pair) -> bool {
    full.iter().zip(half).any(|(a, b)| {
        let peak = a.norm_sqr().max(b.norm_sqr());
        peak > HIGH_PEAK.powi(2) && (a - b).norm_sqr() > PEAKS_AGREE.powi(2) * peak
    })
}

/// Neighbouring frequencies, and the mean gain that each injection gave there.
#[derive(Clone, Copy, Default)]
struct Band {
    lines: f64,
    frequency: f64,
    gains: [Complex64; 2],
    /// Of the two gains' weighted mean.
    variance: f64,
}

impl Band {
    fn gain(&self) -> Complex64 {
        self.gains[0] * FULL_SHARE + self.gains[1] * (1.0 - FULL_SHARE)
    }

    /// Whether both injections show the two to differ, as they do across a narrow resonance.
    fn stands_apart(&self, other: &Self) -> bool {
        let disagreement = [self, other].map(|band| (band.gains[0] - band.gains[1]).norm_sqr());
        let by_chance = ABOVE_DISAGREEMENT.powi(2) * (disagreement[0] + disagreement[1]);
        (self.gain() - other.gain()).norm_sqr() > by_chance.max(STANDS_OUT.powi(2) * self.gain().norm_sqr())
    }

    fn joined(self, other: Self) -> Self {
        let lines = self.lines + other.lines;
        let (own, others) = (self.lines / lines, other.lines / lines);
        Self {
            lines,
            frequency: own * self.frequency + others * other.frequency,
            gains: [0, 1].map(|i| self.gains[i] * own + other.gains[i] * others),
            variance: own * own * self.variance + others * others * other.variance,
        }
    }
}

/// Whether some lines hold a feature that their mean would hide, such as a narrow resonance.
fn has_feature([full, half]: &Pair, lines: Range<usize>) -> bool {
    let (full, half, count) = (&full[lines.clone()], &half[lines.clone()], lines.len() as f64);
    let mean = full.iter().sum::<Complex64>() / count;
    let disagreement = full.iter().zip(half).map(|(a, b)| (a - b).norm_sqr()).sum::<f64>() / count;
    let size = mean.norm_sqr().min((1.0 - mean).norm_sqr());
    let allowed = (STANDS_OUT.powi(2) * size).max(ABOVE_DISAGREEMENT.powi(2) * disagreement);
    full.iter().any(|gain| (gain - mean).norm_sqr() > allowed)
}

fn cells(closed: &Pair, known: &mut Opened) -> Vec<Band> {
    let last = closed[0].len() - 1;
    let spacing = PI / last as f64;
    let mut cells = Vec::new();
    let mut first = 1;
    let mut before = Complex64::ZERO;
    while first <= last {
        let mut lines = ((first as f64 * CELL_WIDTH) as usize).clamp(1, last + 1 - first);
        let at_first = known.gain(first as f64 * spacing);
        let mut at_end = at_first;
        while lines > 1 {
            at_end = known.gain((first + lines - 1) as f64 * spacing);
            if (at_end - at_first).norm_sqr() <= CELL_CHANGE.powi(2) * at_first.norm_sqr()
                && !has_feature(closed, first..first + lines)
            {
                break;
            }
            (lines, at_end) = (lines / 2, at_first);
        }
        let gains = closed.each_ref().map(|closed| {
            let mean = closed[first..first + lines].iter().sum::<Complex64>() / lines as f64;
            mean / ((1.0 - mean) * (at_first + at_end) / 2.0)
        });
        let frequency = (first as f64 + (lines - 1) as f64 / 2.0) * spacing;
        // Where the known part passes nothing, the rest cannot be seen.
        if at_first.norm_sqr() > NOTCH.powi(2) * before.norm_sqr() && gains.iter().all(|gain| gain.is_finite()) {
            cells.push(Band { lines: lines as f64, frequency, gains, variance: 0.0 });
        }
        before = at_end;
        first += lines;
    }
    let noises: Vec<f64> = cells.iter().map(|cell| (cell.gains[0] - cell.gains[1]).norm_sqr() * cell.lines).collect();
    for (place, cell) in cells.iter_mut().enumerate() {
        let reach = (2 + place / 4).min(NEIGHBOURS);
        let near = &noises[place.saturating_sub(reach)..noises.len().min(place + reach + 1)];
        cell.variance = VARIANCE_SHARE * near.iter().sum::<f64>() / near.len() as f64 / cell.lines;
    }
    cells
}

pub(super) struct Bands {
    bands: Vec<Band>,
    /// The laws that fit its lowest bands, the best first.
    asymptotes: Vec<Asymptote>,
    visits: Vec<f64>,
    /// The lowest frequency that was measured.
    pub lowest: f64,
}

impl Bands {
    /// None if the loop rings, or if its lowest frequencies follow no simple law, so that what lies below is unknown.
    pub fn new(closed: &Pair, known: &mut Opened) -> Option<Self> {
        if rings(closed) {
            return None;
        }
        let mut bands: Vec<Band> = Vec::new();
        for cell in cells(closed, known) {
            let is_open = |band: &&mut Band| {
                band.variance > WANTED_DEVIATION.powi(2) * band.gain().norm_sqr()
                    && cell.frequency < band.frequency * (1.0 + WIDEST_BAND / 2.0)
                    && !band.stands_apart(&cell)
            };
            let has_fitted = bands.len() > FITTED_BANDS;
            match bands.last_mut().filter(is_open).filter(|_| has_fitted) {
                Some(band) => *band = band.joined(cell),
                None => bands.push(cell),
            }
        }
        let measured =
            |band: &Band| Measured { frequency: band.frequency, gain: band.gain(), deviation: band.variance.sqrt() };
        let lowest: Vec<Measured> = bands.get(..FITTED_BANDS)?.iter().map(measured).collect();
        let is_clear = |point: &Measured| point.deviation.powi(2) < FITTED_DEVIATION.powi(2) * point.gain.norm_sqr();
        let asymptotes = Asymptote::fit(&lowest);
        let asymptote = asymptotes.first().filter(|_| lowest.iter().all(is_clear))?;
        bands.drain(..FITTED_BANDS - 1);
        bands[0].gains = [asymptote.gain(asymptote.top); 2];
        // At the Nyquist frequency a gain is real.
        let top = bands.pop_if(|band| band.frequency >= PI).or(bands.last().copied())?;
        let real = |gain: Complex64| gain.norm_sqr().sqrt().copysign(top.gain().re).into();
        bands.push(Band { frequency: PI, gains: top.gains.map(real), ..top });
        let mut visited = bands[0].gain();
        let mut visits = vec![asymptote.top];
        for band in &bands {
            if (band.gain() - visited).norm_sqr() > VISITED_CHANGE.powi(2) * visited.norm_sqr() {
                visited = band.gain();
                visits.push(band.frequency);
            }
        }
        Some(Self { bands, asymptotes, visits, lowest: TAU / (2 * (closed[0].len() - 1)) as f64 })
    }
}

/// One way to read the measurement. Together they span its uncertainty.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    Best,
    /// The full injection alone, or the half one. They differ where a larger signal meets another gain.
    Alone(usize),
    /// With the gain, or the phase, off by its doubt in the direction of this sign.
    Scaled(f64),
    Turned(f64),
    /// With another of the laws that fit.
    Law(usize),
}

impl Bands {
    /// Every reading but the best.
    pub fn other_readings(&self) -> impl Iterator<Item = Reading> {
        let both_ways = [1.0, -1.0].into_iter().flat_map(|sign| [Reading::Scaled(sign), Reading::Turned(sign)]);
        both_ways.chain([0, 1].map(Reading::Alone)).chain((1..self.asymptotes.len()).map(Reading::Law))
    }

    /// How many numbers it takes to describe the lowest bands.
    pub fn intricacy(&self) -> usize {
        self.asymptotes[0].unknowns()
    }

    fn asymptote(&self, reading: Reading) -> &Asymptote {
        &self.asymptotes[if let Reading::Law(place) = reading { place } else { 0 }]
    }
}

impl Factor for (&Bands, Reading) {
    fn gain(&self, frequency: f64) -> Complex64 {
        let (Bands { bands, .. }, reading) = *self;
        let asymptote = self.0.asymptote(reading);
        let above = bands.partition_point(|band| band.frequency < frequency).clamp(1, bands.len() - 1);
        let [low, high] = [bands[above - 1], bands[above]];
        let share = ((frequency - low.frequency) / (high.frequency - low.frequency)).max(0.0);
        let gain = match reading {
            _ if frequency < asymptote.top => asymptote.gain(frequency),
            Reading::Alone(which) => low.gains[which] + (high.gains[which] - low.gains[which]) * share,
            _ => low.gain() + (high.gain() - low.gain()) * share,
        };
        let [at_low, at_high] = [low, high].map(|band| DEVIATIONS * (band.variance / band.gain().norm_sqr()).sqrt());
        // The variance is that of both parts of a complex number.
        let doubt = (at_low + (at_high - at_low) * share) / 2f64.sqrt();
        match reading {
            Reading::Best | Reading::Alone(_) | Reading::Law(_) => gain,
            Reading::Scaled(sign) if sign > 0.0 => gain * (1.0 + doubt),
            Reading::Scaled(_) => gain / (1.0 + doubt),
            // A phase is certain at both ends, where the gain is real.
            Reading::Turned(sign) => {
                gain * lag(sign * doubt.min(1.0) * (frequency / self.0.lowest).min(PI - frequency).min(1.0))
            }
        }
    }

    fn poles(&self, frequency: f64) -> Complex64 {
        self.0.asymptote(self.1).poles(frequency)
    }

    fn next_after(&self, frequency: f64) -> f64 {
        let visits = &self.0.visits;
        visits.get(visits.partition_point(|&visit| visit <= frequency)).copied().unwrap_or(PI)
    }
}
