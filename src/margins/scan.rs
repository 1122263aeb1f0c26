//! Follows a loop from rest to the Nyquist frequency, closely enough to see every crossing and to count its unstable poles.

use std::f64::consts::{FRAC_PI_2, PI};

use num_complex::Complex64;

use super::opened::{Answer, Opened};
use super::response::{Margins, Point, angle, log_size};

/// Radians a sample at which the loop counts as being at rest. A slower mode counts as an integrator.
const REST: f64 = 1e-12;
const MOST_POINTS: usize = 1 << 20;

/// Neighbouring frequencies lie at most this factor apart, and are not parted once they are as close as that.
const WIDEST_RATIO: f64 = 8.0;
const CLOSEST_RATIO: f64 = 1.0 + 1e-11;
/// The same past the first cycle, where the slow part of a loop leaves only faint images of itself.
const CLOSEST_AMONG_IMAGES: f64 = 1.0 + 1e-3;

/// A curve is smooth if it turns by less than this many radians from point to point, and changes its turn and its slope
/// by less than these.
const SMOOTH_TURN: f64 = 1.0;
const SMOOTH_TURN_CHANGE: f64 = 0.5;
const SMOOTH_BEND: f64 = 0.3;
/// A turn this large is left only where a pole lies on the edge.
const UNRESOLVED_TURN: f64 = 2.0;
/// A gain whose log is further from zero than this takes no part in any margin.
const FAR_FROM_UNITY: f64 = 18.0;

/// A loop whose gain stays below this is as good as open, as deep in a smooth limit.
const FAINTEST_GAIN: f64 = 1e-3;

/// Why a loop shows no margins.
#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("the loop's frequency response cannot be resolved; with a very long dead time, use a longer `dt`")]
    TooFine,
    #[error(
        "nothing comes back around the loop where the run ends, as on a limit, so it has no margin; let the scenario settle away from its limits, and check its gains and `open_at`"
    )]
    NoReturn,
}

/// A part of the loop that has no equations, as a factor of its gain.
pub(super) trait Factor {
    fn gain(&self, frequency: f64) -> Complex64;

    /// The polynomial of those of its poles that are known.
    fn poles(&self, frequency: f64) -> Complex64;

    /// The next frequency that must not be passed over.
    fn next_after(&self, frequency: f64) -> f64;
}

/// The loop at one frequency.
#[derive(Clone, Copy)]
struct Sample {
    frequency: f64,
    gain: Complex64,
    /// The closed loop's characteristic polynomial: a number in its direction, and the log of its size.
    direction: Complex64,
    size: f64,
}

pub(super) struct Scan<'a> {
    pub known: &'a mut Opened,
    pub measured: Option<&'a dyn Factor>,
}

fn bend([a, middle, b]: [f64; 3]) -> f64 {
    (a + b - 2.0 * middle).abs()
}

fn turns([a, middle, b]: [Complex64; 3]) -> [f64; 2] {
    [angle(middle * a.conj()), angle(b * middle.conj())]
}

fn is_smooth([first, second]: [f64; 2], sizes: [f64; 3]) -> bool {
    first.abs().max(second.abs()) < SMOOTH_TURN
        && (first - second).abs() < SMOOTH_TURN_CHANGE
        && bend(sizes) < SMOOTH_BEND
}

/// A curve that bends near a line may touch it, and come back, between two samples.
fn grazes(values: [f64; 3], bend: f64) -> bool {
    bend > 1e-6 && values.iter().any(|value| value.abs() < bend) && (values[0] > 0.0) == (values[2] > 0.0)
}

fn shows_every_crossing(gains: [Complex64; 3]) -> bool {
    let sizes = gains.map(log_size);
    if !sizes.iter().any(|size| size.abs() < FAR_FROM_UNITY) {
        return true;
    }
    let turns = turns(gains);
    is_smooth(turns, sizes)
        && !grazes(sizes, bend(sizes))
        && !grazes(gains.map(|gain| angle(-gain)), (turns[0] - turns[1]).abs())
}

impl Scan<'_> {
    fn sample(&mut self, frequency: f64) -> Sample {
        let Answer { own, mut returned, mut rest } = self.known.at(frequency);
        if let Some(measured) = self.measured {
            returned *= measured.gain(frequency);
            rest = rest.times(measured.poles(frequency));
        }
        let characteristic = rest.times(own + returned);
        Sample { frequency, gain: returned / own, direction: characteristic.direction, size: characteristic.log_size() }
    }

    /// Adds samples after `a` up to `b`, close enough that nothing happens unseen between them.
    fn refine(&mut self, [a, b]: [Sample; 2], samples: &mut Vec<Sample>) {
        let middle = self.sample((a.frequency * b.frequency).sqrt());
        let three = [a, middle, b];
        let is_past_cycle = b.frequency > self.known.end_of_cycle();
        let shows_poles =
            is_past_cycle || is_smooth(turns(three.map(|sample| sample.direction)), three.map(|sample| sample.size));
        if shows_poles && shows_every_crossing(three.map(|sample| sample.gain))
            || b.frequency < a.frequency * if is_past_cycle { CLOSEST_AMONG_IMAGES } else { CLOSEST_RATIO }
            || samples.len() > MOST_POINTS
            || !middle.size.is_finite()
        {
            samples.extend([middle, b]);
        } else {
            self.refine([a, middle], samples);
            self.refine([middle, b], samples);
        }
    }

    /// By the argument principle, each unstable pole turns the characteristic polynomial back by half a turn over a
    /// cycle, and each integrator that the loop leaves alone by a quarter.
    fn is_stable(&mut self, samples: &[Sample]) -> bool {
        let cycle = &samples[..samples.partition_point(|sample| sample.frequency <= self.known.end_of_cycle())];
        let turns: Vec<f64> = cycle.array_windows().map(|[a, b]| angle(b.direction * a.direction.conj())).collect();
        let integrators = (self.sample(REST * 2.0).size - samples[0].size) / std::f64::consts::LN_2;
        let turned_back = -turns.iter().sum::<f64>() - integrators.round() * FRAC_PI_2;
        turned_back < FRAC_PI_2 && turns.iter().all(|turn| turn.abs() < UNRESOLVED_TURN)
    }

    /// The loop's margins, and its response. Its samples are `dt` apart.
    pub fn margins(&mut self, dt: f64) -> Result<(Margins, Vec<Point>), Unresolved> {
        let widest_step = 2.0 / self.known.dead_time().max(2.0);
        let mut samples = vec![self.sample(REST)];
        while let Some(&last) = samples.last().filter(|last| last.frequency < PI && samples.len() <= MOST_POINTS) {
            let end = Some(self.known.end_of_cycle()).filter(|&end| end > last.frequency).unwrap_or(PI);
            let end = self.measured.map_or(end, |measured| measured.next_after(last.frequency).min(end));
            let next = self.sample((last.frequency * WIDEST_RATIO).min(last.frequency + widest_step).min(end));
            self.refine([last, next], &mut samples);
        }
        if samples.iter().all(|sample| sample.gain == Complex64::ZERO) {
            return Err(Unresolved::NoReturn);
        }
        if samples.len() > MOST_POINTS || !samples.iter().all(|sample| sample.size.is_finite()) {
            return Err(Unresolved::TooFine);
        }
        let stable = self.is_stable(&samples);
        if stable && samples.iter().all(|sample| sample.gain.norm_sqr() < FAINTEST_GAIN.powi(2)) {
            return Err(Unresolved::NoReturn);
        }
        let points: Vec<Point> = samples.iter().map(|sample| (sample.frequency, sample.gain)).collect();
        Ok((Margins::of(&points, |frequency| self.sample(frequency).gain, stable, dt), points))
    }

    /// The response at more frequencies, for a smooth plot.
    pub fn densely(&mut self, points: &[Point]) -> Vec<Point> {
        let frequencies = (0..400).map(|i| PI * libm::exp(-0.04 * f64::from(i)));
        let more = frequencies.map(|frequency| (frequency, self.sample(frequency).gain));
        let mut all: Vec<Point> = more.chain(points.iter().copied()).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all
    }
}
