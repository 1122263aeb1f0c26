//! Measures a loop by adding a periodic signal where it is opened, as large and for as long as that takes.
//!
//! A run with nothing added is subtracted from two runs with different signals, one half as large as the other. A
//! linear, quiet loop gives the same response both times. Saturation, noise and drift show as disagreement.

use super::bands::{Bands, Pair, Reading, distortions};
use super::ring_down::{RingDown, Trend};
use super::scan::Scan;
use super::{Excitation, Finding, Opened, Probe, Variant};
use crate::judge::{Check, Verdict};
use crate::plan::{Metric, figure};

/// The fewest and the most samples in the first period, which is otherwise as long as the scenario.
const FIRST_PERIOD: [u64; 2] = [1 << 10, 1 << 17];
/// Each further period is so many times as long.
const LENGTHENING: usize = 4;
/// The injection may take so many times the scenario's length, and a period so many samples, for memory's sake.
const SCENARIOS_IN_A_PERIOD: u64 = 8;
const LONGEST_PERIOD: u64 = 1 << 24;

/// The first amplitude is near this share of the signal's peak in the scenario, or of 1 if it was at rest.
const FIRST_SHARE: f64 = 0.01;
/// It may move by so many steps of 1, 3, 10, 30 and so on.
const MOST_STEPS_UP: i32 = 3;
const MOST_STEPS_DOWN: i32 = 6;

/// A distortion this small needs no better amplitude, and one past that shows no linear loop.
const CLEAN: f64 = 0.002;
const SPOILED: f64 = 0.15;
/// Another amplitude or length is better if it leaves this share of the distortion.
const BETTER: f64 = 0.8;
/// A closed loop whose squared gain stays below this returns nothing.
const SILENT: f64 = 1e-16;
/// The lowest crossing must lie so many times above the lowest frequency that was measured.
const BELOW_CROSSING: f64 = 2.0;

/// A burst is first listened to for so many periods, and in noise for so many samples.
const LISTENED_PERIODS: usize = 4;
const LISTENED_IN_NOISE: usize = 1 << 16;

/// The opened signal in one run.
#[derive(Default)]
pub struct Recording {
    /// Its largest magnitude in the scenario.
    pub peak: f64,
    /// Its samples from the probe's start on.
    pub samples: Vec<f64>,
}

pub struct Injection<'a> {
    /// Where and when to inject. The rest of it is chosen here.
    pub probe: Probe,
    /// The plan's own, if it gives one.
    pub amplitude: Option<f64>,
    /// The part of the loop that has equations.
    pub known: Opened,
    /// The margins that the plan asks for here.
    pub wanted: &'a [Metric],
    /// The rows that a period may have, however short the scenario.
    pub affordable_rows: u64,
    /// Seconds between rows.
    pub dt: f64,
    pub run: &'a mut dyn FnMut(Probe) -> Result<Recording, Check>,
}

/// Two injections at one amplitude.
struct Trial {
    amplitude: f64,
    closed: Pair,
    /// In the best octave; infinite if nothing came back.
    distortion: f64,
    /// The geometric mean over all octaves.
    overall: f64,
}

/// The amplitudes 1, 3, 10, 30 and so on, for steps 0, 1, 2, 3.
fn amplitude_of(step: i32) -> f64 {
    format!("{}e{}", 1 + 2 * step.rem_euclid(2), step.div_euclid(2)).parse().expect("it is a number")
}

impl Injection<'_> {
    fn trial(&mut self, quiet: &Recording, amplitude: f64) -> Result<Trial, Check> {
        let mut inject = |variant| {
            let probe = Probe { amplitude, variant, ..self.probe };
            let samples = (self.run)(probe)?.samples;
            Ok::<_, Check>(Excitation::of(probe).closed_loop(|i| (samples[i] - quiet.samples[i]) / probe.rms()))
        };
        let closed = [inject(Variant::Full)?, inject(Variant::Half)?];
        let is_silent = closed[0].iter().all(|gain| gain.norm_sqr() < SILENT);
        let octaves = if is_silent { vec![f64::INFINITY] } else { distortions(&closed) };
        let overall = libm::exp(octaves.iter().map(|&share| libm::log(share)).sum::<f64>() / octaves.len() as f64);
        Ok(Trial { amplitude, closed, distortion: octaves.into_iter().fold(f64::INFINITY, f64::min), overall })
    }

    /// A larger signal rises above steps and noise, and a smaller one keeps off limits and curves.
    fn best_trial(&mut self, quiet: &Recording) -> Result<Trial, Check> {
        if let Some(amplitude) = self.amplitude {
            return self.trial(quiet, amplitude);
        }
        let size = if quiet.peak > 0.0 { quiet.peak } else { 1.0 };
        let first = (2.0 * libm::log10(FIRST_SHARE * size)).round().clamp(-400.0, 400.0) as i32;
        let mut best = self.trial(quiet, amplitude_of(first))?;
        for (direction, most) in [(1, MOST_STEPS_UP), (-1, MOST_STEPS_DOWN)] {
            for steps in 1..=most {
                if best.overall <= CLEAN {
                    break;
                }
                let next = self.trial(quiet, amplitude_of(first + direction * steps))?;
                if next.overall < BETTER * best.overall {
                    best = next;
                } else if best.distortion <= SPOILED || steps >= MOST_STEPS_UP {
                    break;
                }
            }
            if best.amplitude != amplitude_of(first) && best.distortion <= SPOILED {
                break;
            }
        }
        Ok(best)
    }

    /// None unless the band reaches below the lowest crossing, and shows how the loop goes on from there.
    ///
    /// `suspicion` is the intricacy of the latest law that made the loop unstable. A simpler one does not clear it, since
    /// rounding can hide over a long period what a short one showed.
    fn finding(&mut self, trial: &Trial, suspicion: &mut usize) -> Option<Finding> {
        let bands = Bands::new(&trial.closed, &mut self.known)?;
        let dt = self.dt * self.probe.every as f64;
        let mut read = |reading| Scan { known: &mut self.known, measured: Some(&(&bands, reading)) }.margins(dt).ok();
        let (margins, _) = read(Reading::Best)?;
        let reaches_crossing = margins.lowest_crossing >= BELOW_CROSSING * bands.lowest;
        if !margins.stable && !reaches_crossing {
            *suspicion = bands.intricacy();
        }
        if !reaches_crossing || margins.stable && bands.intricacy() < *suspicion {
            return None;
        }
        let others = bands.other_readings().map(|reading| Some(read(reading)?.0)).collect::<Option<_>>()?;
        let mut points = Scan { known: &mut self.known, measured: Some(&(&bands, Reading::Best)) }.densely(&[]);
        points.retain(|point| point.0 >= bands.lowest);
        Some(Finding { margins, others, amplitude: Some(trial.amplitude), points, dt })
    }

    fn ring_down(&mut self, amplitude: f64, periods: usize) -> Result<RingDown, Check> {
        let probe = Probe { periods: 1 + periods, ..self.probe };
        let quiet = (self.run)(probe)?.samples;
        let mut changes = |variant| {
            let samples = (self.run)(Probe { amplitude, variant, ..probe })?.samples;
            let changes = samples.iter().zip(&quiet).map(|(stirred, quiet)| (stirred - quiet) / amplitude);
            Ok::<_, Check>(changes.skip(probe.period).collect())
        };
        Ok(RingDown([changes(Variant::Burst)?, changes(Variant::SmallBurst)?]))
    }

    /// Whether the present period resolves all that a burst stirs up. A loop in which some of it grows has no margin.
    fn hides_nothing(&mut self, amplitude: f64, longest: usize) -> Result<bool, Check> {
        let most = (longest / self.probe.period).max(1);
        let mut periods = LISTENED_PERIODS.min(most);
        loop {
            let ring_down = self.ring_down(amplitude, periods)?;
            match (ring_down.trend(), periods == most) {
                (Trend::Growing, _) | (Trend::Rising, true) => {
                    let seconds = figure(self.dt * (periods * self.probe.period) as f64 * self.probe.every as f64);
                    let why = format!(
                        "{seconds} s after a burst with an `amplitude` of {}, the loop's answer is still growing, as a slowly unstable one's is; lengthen `duration` to see it",
                        figure(amplitude)
                    );
                    return Err(Check::unmeasured(Verdict::Inconclusive, why));
                }
                _ if ring_down.outlasts(self.probe.period) => return Ok(false),
                (Trend::Gone, _) | (_, true) => return Ok(true),
                (Trend::Drowned, _) if periods * self.probe.period >= LISTENED_IN_NOISE => return Ok(true),
                _ => periods = most.min(periods * LENGTHENING),
            }
        }
    }

    /// Why the last trial shows no margins.
    fn undecided(&self, trial: &Trial, peak: f64) -> Check {
        let is_small = trial.distortion.is_infinite() || trial.amplitude < 3.0 * FIRST_SHARE * peak;
        let [used, other] = [1.0, if is_small { 10.0 } else { 0.1 }].map(|factor| figure(factor * trial.amplitude));
        let seconds = figure(self.dt * self.probe.period as f64 * self.probe.every as f64);
        let settle = "let the scenario settle away from its limits";
        let why = if trial.distortion.is_infinite() {
            format!(
                "nothing comes back around the loop, as when it ends on a limit or its sensor is too coarse; {settle}"
            )
        } else if trial.distortion > SPOILED {
            format!("two injections disagree, as they do under saturation, noise or instability; {settle}")
        } else {
            format!(
                "{seconds} s of injection do not show that the loop comes to rest; check its signs, lengthen `duration`"
            )
        };
        Check::unmeasured(
            Verdict::Inconclusive,
            format!("with an `amplitude` of {used}, {why}, or try `amplitude: {other}`"),
        )
    }

    /// The loop's margins, or the check that stands for them all.
    pub fn measure(mut self) -> Result<Finding, Check> {
        let Probe { after, every, .. } = self.probe;
        let first = (after / every).next_power_of_two().clamp(FIRST_PERIOD[0], FIRST_PERIOD[1]);
        let rows = self.affordable_rows.max(SCENARIOS_IN_A_PERIOD * after);
        let longest = (1 << (rows / every).clamp(first, LONGEST_PERIOD).ilog2()) as usize;
        self.probe = Probe { period: first as usize, variant: Variant::Quiet, amplitude: 0.0, ..self.probe };
        let mut amplitude = None;
        let mut distortion_before = f64::INFINITY;
        let mut was_unstable = false;
        let mut suspicion = 0;
        // The least doubtful of the findings that were too doubtful to end with.
        let mut best: Option<(Finding, f64)> = None;
        loop {
            let is_last = self.probe.period >= longest;
            let quiet = (self.run)(self.probe)?;
            let trial = match amplitude {
                Some(amplitude) => self.trial(&quiet, amplitude)?,
                None => self.best_trial(&quiet)?,
            };
            let mut finding = (trial.distortion <= SPOILED).then(|| self.finding(&trial, &mut suspicion)).flatten();
            if finding.as_ref().is_some_and(|found| found.margins.stable)
                && !self.hides_nothing(trial.amplitude, longest)?
            {
                (finding, best) = (None, None);
            }
            let doubt = |finding: &Finding| self.wanted.iter().map(|&metric| finding.doubt(metric)).fold(0.0, f64::max);
            match finding.map(|finding| (doubt(&finding), finding)) {
                Some((doubt, finding)) if doubt <= 1.0 && (finding.margins.stable || was_unstable) => {
                    return Ok(finding);
                }
                // What looks unstable must do so again over a longer period.
                Some((_, finding)) if !finding.margins.stable => (best, was_unstable) = (None, true),
                Some((doubt, finding)) if best.as_ref().is_none_or(|best| doubt < best.1) => {
                    (best, was_unstable) = (Some((finding, doubt)), false);
                }
                _ => {}
            }
            // A transient that outlasts the period spoils it too, but a longer one less.
            let may_improve = self.probe.period == first as usize || trial.distortion < BETTER * distortion_before;
            if is_last || trial.distortion > SPOILED && !may_improve {
                return best.map(|(finding, _)| finding).ok_or_else(|| self.undecided(&trial, quiet.peak));
            }
            distortion_before = trial.distortion;
            amplitude = (best.is_some() || was_unstable).then_some(trial.amplitude);
            self.probe.period = longest.min(self.probe.period * LENGTHENING);
        }
    }
}
