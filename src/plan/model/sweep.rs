//! A sweep, which gives each design and unit its values.

use super::{Domain, Name};
use crate::sim::random::Stream;

/// The values that a grid gives one path.
#[derive(Clone, Debug)]
pub enum Axis {
    List(Vec<f64>),
    Range { from: f64, to: f64, steps: u64, log: bool },
}

impl Axis {
    pub fn steps(&self) -> u64 {
        match self {
            Self::List(values) => values.len() as u64,
            Self::Range { steps, .. } => *steps,
        }
    }

    pub fn value(&self, i: u64) -> f64 {
        match *self {
            Self::List(ref values) => values[i as usize],
            Self::Range { from, .. } if i == 0 => from,
            Self::Range { to, steps, .. } if i + 1 == steps => to,
            Self::Range { from, to, steps, log } => {
                let share = i as f64 / (steps - 1) as f64;
                let value = if log { from * libm::pow(to / from, share) } else { from + (to - from) * share };
                tidy(value, if log { value.abs() } else { from.abs().max(to.abs()) })
            }
        }
    }
}

/// `value` to about 14 digits of `size`, so that a grid holds 0.3 and not 0.30000000000000004.
fn tidy(value: f64, size: f64) -> f64 {
    let digits = 14 - libm::frexp(size).1 * 3 / 10;
    let Some(scale) = u32::try_from(digits).ok().filter(|&digits| digits <= 22).map(|digits| 10u128.pow(digits) as f64)
    else {
        return value;
    };
    (value * scale).round() / scale + 0.0
}

/// How built parts differ from the design.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Pct(f64),
    Uniform(f64, f64),
    /// With no mean, around the value in force.
    Normal {
        mean: Option<f64>,
        sd: f64,
    },
}

impl Tolerance {
    /// The value at `x`, which runs from -1 at the low corner to 1 at the high one.
    pub fn at(self, nominal: f64, x: f64) -> f64 {
        match self {
            Self::Pct(pct) => nominal + nominal.abs() * (pct / 100.0 * x),
            Self::Uniform(low, high) => low * (0.5 - 0.5 * x) + high * (0.5 + 0.5 * x),
            Self::Normal { mean, sd } => mean.unwrap_or(nominal) + 3.0 * sd * x,
        }
    }

    /// Whether units differ, around this value.
    pub fn spreads(self, nominal: f64) -> bool {
        self.at(nominal, -1.0) < self.at(nominal, 1.0)
    }

    pub fn is_relative(self) -> bool {
        matches!(self, Self::Pct(_) | Self::Normal { mean: None, .. })
    }
}

/// A parameter path that differs between runs.
#[derive(Clone, Debug)]
pub struct Swept {
    pub path: Name,
    pub domain: Domain,
    pub axis: Option<Axis>,
    pub tolerance: Option<Tolerance>,
    pub(crate) draws: Stream,
}

impl Swept {
    /// Its column in the table of runs.
    pub fn column(&self) -> String {
        self.path.text.replace('.', "_")
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sweep {
    /// The grid's paths in order, then those that only have a tolerance.
    pub paths: Vec<Swept>,
    /// The places among `paths` of those with a tolerance, in the plan's order.
    pub tolerances: Vec<usize>,
    pub corners: bool,
    pub samples: u64,
    pub seed: u64,
    /// Whether to look for the worst unit between the corners.
    pub search: bool,
}

impl Sweep {
    pub fn designs(&self) -> u64 {
        self.paths
            .iter()
            .filter_map(|swept| swept.axis.as_ref())
            .fold(1, |count, axis| count.saturating_mul(axis.steps()))
    }

    pub fn corner_count(&self) -> u64 {
        if self.corners && !self.tolerances.is_empty() { 1 << self.tolerances.len().min(62) } else { 0 }
    }

    pub fn units(&self) -> u64 {
        (1 + self.corner_count()).saturating_add(self.samples)
    }

    /// Moves `values` to a design.
    pub fn design(&self, mut design: u64, values: &mut [f64]) {
        for (swept, value) in self.paths.iter().zip(values).rev() {
            if let Some(axis) = &swept.axis {
                *value = axis.value(design % axis.steps());
                design /= axis.steps();
            }
        }
    }

    /// Moves a design's `values` to a point whose shares run from each tolerance's low corner to its high one.
    pub fn between_corners(&self, shares: &[f64], values: &mut [f64]) {
        for (&place, share) in self.tolerances.iter().zip(shares) {
            self.paths[place]
                .tolerance
                .iter()
                .for_each(|tolerance| values[place] = tolerance.at(values[place], 2.0 * share - 1.0));
        }
    }

    /// Moves a design's `values` to a unit. Returns the unit's sample, counted from 1, or 0 if it is not drawn.
    pub fn unit(&self, unit: u64, values: &mut [f64]) -> u64 {
        let sample = unit.saturating_sub(self.corner_count());
        for (bit, &place) in self.tolerances.iter().rev().enumerate().filter(|_| unit > 0) {
            let Swept { tolerance: Some(tolerance), draws, .. } = self.paths[place] else { continue };
            let x = match tolerance {
                _ if sample == 0 => 2.0 * ((unit - 1) >> bit & 1) as f64 - 1.0,
                Tolerance::Normal { .. } => draws.normal(sample) / 3.0,
                _ => 2.0 * draws.uniform(sample) - 1.0,
            };
            values[place] = tolerance.at(values[place], x);
        }
        sample
    }
}

/// The range in which `xiloop tune` looks for a parameter.
#[derive(Clone, Debug)]
pub struct TuneRange {
    pub path: Name,
    pub low: f64,
    pub high: f64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_holds_the_decimals_that_one_would_type() {
        let values = |axis: Axis| (0..axis.steps()).map(|i| axis.value(i)).collect::<Vec<_>>();
        assert_eq!(values(Axis::Range { from: 0.1, to: 0.5, steps: 5, log: false }), [0.1, 0.2, 0.3, 0.4, 0.5]);
        assert_eq!(values(Axis::Range { from: -0.1, to: 0.2, steps: 4, log: false }), [-0.1, 0.0, 0.1, 0.2]);
        assert_eq!(values(Axis::Range { from: 0.01, to: 100.0, steps: 5, log: true }), [0.01, 0.1, 1.0, 10.0, 100.0]);
    }
}
