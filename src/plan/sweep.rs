//! Reads `sweep`, and gives each design and unit its values.

use super::diagnostic::Position;
use super::model::Model;
use super::number::{Domain, Number};
use super::reader::Reader;
use super::spec::Name;
use super::tree::Node;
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
    pub(super) fn spreads(self, nominal: f64) -> bool {
        self.at(nominal, -1.0) < self.at(nominal, 1.0)
    }

    fn is_relative(self) -> bool {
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
    draws: Stream,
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

impl Reader<'_> {
    /// Reads the sweep. `model` is any scenario's, and gives each path its domain.
    pub(super) fn sweep(&self, node: &Node, model: &Model) -> Sweep {
        self.keys(node, "`sweep`", &["grid", "tolerances", "corners", "samples", "seed", "search"]);
        let flag = |key| node.get(key).and_then(|given| self.boolean(given, key)).unwrap_or(false);
        let count = |key| node.get(key).and_then(|given| self.count(given, key)).unwrap_or(0);
        let mistakes = self.mistakes();
        let mut sweep = Sweep {
            corners: flag("corners"),
            samples: count("samples"),
            seed: count("seed"),
            search: flag("search"),
            ..Sweep::default()
        };
        let units_read = self.mistakes() == mistakes;
        let mut model = model.clone();
        for key in ["grid", "tolerances"] {
            for (path, given) in node.get(key).map(|given| self.entries(given, &format!("`{key}`"))).unwrap_or_default()
            {
                let Some(domain) = self.swept_number(&mut model, &path).map(|number| number.domain) else { continue };
                let place = sweep.paths.iter().position(|swept| swept.path.text == path.text).unwrap_or_else(|| {
                    let draws = Stream::new(sweep.seed).named(&path.text);
                    sweep.paths.push(Swept { path: path.clone(), domain, axis: None, tolerance: None, draws });
                    sweep.paths.len() - 1
                });
                let swept = &mut sweep.paths[place];
                if key == "grid" {
                    swept.axis = Some(self.axis(given, &path.text, domain).unwrap_or(Axis::List(vec![1.0])));
                    continue;
                }
                swept.tolerance = Some(self.tolerance(given, &path.text, domain).unwrap_or(Tolerance::Pct(1.0)));
                sweep.tolerances.push(place);
                if swept.axis.is_some() && !swept.tolerance.is_some_and(Tolerance::is_relative) {
                    self.refuse(
                        path.at,
                        format!("this tolerance would replace the grid's values of `{path}`; use `pct`"),
                    );
                }
            }
        }
        if let Some(search) = node
            .get("search")
            .filter(|_| sweep.search && node.get("tolerances").and_then(Node::entries).is_none_or(<[_]>::is_empty))
        {
            self.refuse(search.at, "`search` looks between the corners of `tolerances`, and there are none");
        }
        if units_read && !sweep.tolerances.is_empty() && !sweep.corners && sweep.samples == 0 && !sweep.search {
            self.refuse(node.at, "these tolerances would never be tried; add `corners: true` or a number of `samples`");
        }
        sweep
    }

    /// The number that a swept path names.
    pub(super) fn swept_number<'m>(&self, model: &'m mut Model, path: &Name) -> Option<&'m mut Number> {
        if model.slot(path).is_none() {
            return self.fail(path.at, model.no_such_path(&path.text));
        }
        let why = || {
            format!(
                "`{path}` is not a single number, so it cannot be swept; an element of a list is named as in `plant.den.1`"
            )
        };
        model.slot(path)?.number().or_else(|| self.fail(path.at, why()))
    }

    fn axis(&self, node: &Node, path: &str, domain: Domain) -> Option<Axis> {
        if node.entries().is_none() {
            let values: Vec<f64> = self.numbers(node, path, domain).iter().map(|number| number.value).collect();
            return if values.is_empty() {
                self.fail(node.at, format!("`{path}` needs at least one value"))
            } else {
                Some(Axis::List(values))
            };
        }
        let what = format!("the grid of `{path}`");
        self.keys(node, &what, &["from", "to", "steps", "scale"]);
        let end = |key| self.value(self.required(node, key, &what)?, path, domain);
        let log = node
            .get("scale")
            .map_or(Some(false), |scale| self.choice(scale, "scale", &[("linear", false), ("log", true)]));
        let (from, to, steps) =
            (end("from"), end("to"), self.required(node, "steps", &what).and_then(|steps| self.count(steps, "steps")));
        let (from, to, steps, log) = (from?, to?, steps?, log?);
        if steps < 2 && (steps == 0 || from != to) {
            return self.fail(node.at, format!("{what} includes both ends, so it needs 2 or more `steps`"));
        }
        if log && !(to / from > 0.0 && (to / from).is_finite()) || !(to - from).is_finite() {
            return self.fail(
                node.at,
                format!("{what} cannot span these ends; a `log` scale needs two of one sign, and not zero"),
            );
        }
        Some(Axis::Range { from, to, steps, log })
    }

    fn tolerance(&self, node: &Node, path: &str, domain: Domain) -> Option<Tolerance> {
        let what = format!("the tolerance of `{path}`");
        self.keys(node, &what, &["pct", "uniform", "normal"]);
        match ["pct", "uniform", "normal"].map(|key| node.get(key)) {
            [Some(pct), None, None] => self.value(pct, "pct", Domain::NonNegative).map(Tolerance::Pct),
            [None, Some(range), None] => {
                self.range(range, path, domain).map(|(low, high)| Tolerance::Uniform(low, high))
            }
            [None, None, Some(normal)] => {
                self.keys(normal, "`normal`", &["mean", "sd"]);
                let spread = if domain.is_time() { Domain::Time } else { Domain::NonNegative };
                let sd = self.value(self.required(normal, "sd", "`normal`")?, "sd", spread)?;
                Some(Tolerance::Normal { mean: self.field(normal, "mean", domain), sd })
            }
            _ => self.fail(
                node.at,
                format!("{what} is one of {{pct: 10}}, {{uniform: [low, high]}} and {{normal: {{mean: 1, sd: 0.1}}}}"),
            ),
        }
    }

    pub(super) fn range(&self, node: &Node, path: &str, domain: Domain) -> Option<(f64, f64)> {
        match self.numbers(node, path, domain)[..] {
            [low, high] if low.value <= high.value => Some((low.value, high.value)),
            _ => self.fail(
                node.at,
                format!("the range of `{path}` must be [low, high], with a point in decimals and not a comma"),
            ),
        }
    }

    /// Marks the swept numbers of a scenario's model, and returns their values in force.
    pub(super) fn mark(
        &self,
        sweep: &Sweep,
        model: &mut Model,
        scenario: &Name,
        overridden: &[(String, Position)],
    ) -> Vec<f64> {
        let mark = |(place, swept): (usize, &Swept)| {
            let path = &swept.path;
            let Some(number) = self.swept_number(model, path) else { return 1.0 };
            let absolute = swept.axis.is_some() || !swept.tolerance.is_some_and(Tolerance::is_relative);
            if number.pinned && absolute {
                self.refuse(path.at, format!("this would undo the value that scenario `{scenario}` sets for `{path}`; remove one, or use `pct`"));
            } else if let Some((_, at)) = overridden.iter().find(|set| set.0 == path.text && swept.axis.is_some()) {
                self.refuse(*at, format!("the plan's grid gives `{path}` its values, so this would do nothing"));
            } else if number.swept.is_some()
                || sweep.paths[..place].iter().any(|other| other.column() == swept.column())
            {
                self.refuse(path.at, format!("`{path}` is already swept under another name"));
            } else if number.value.is_nan() && swept.axis.is_none() {
                self.refuse(path.at, format!("`{path}` has no value for the nominal unit; give it one"));
            }
            number.swept = Some(place);
            // A run whose own values are not physical still needs harmless ones in its lane.
            if number.value.is_nan() {
                number.value = swept.axis.as_ref().map_or(1.0, |axis| axis.value(0));
            }
            number.value
        };
        sweep.paths.iter().enumerate().map(mark).collect()
    }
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
