//! Finds the axes of a sweep along which no result changes.

use super::{Outcomes, Outline};

/// For one axis, sums of a hash of each run's results. If all its steps give the same, one is a multiple of the other.
#[derive(Clone, Copy, Default)]
struct Sums {
    first_step: u64,
    all: u64,
}

/// Each path of the grid, and last the units.
#[derive(Default)]
pub(super) struct Sameness(Vec<Sums>);

/// An odd number whose bits look random.
const SCRAMBLE: u64 = 0x9e37_79b9_7f4a_7c15;

fn mix(hash: u64, value: f64) -> u64 {
    let bits = if value.is_nan() { u64::MAX } else { value.to_bits() };
    (hash ^ bits).wrapping_mul(SCRAMBLE).rotate_left(29)
}

fn steps(outline: &Outline) -> Vec<u64> {
    outline.paths.iter().map(|path| path.steps.max(1)).chain([outline.units()]).collect()
}

impl Sameness {
    pub fn of(outcomes: &Outcomes, outline: &Outline) -> Self {
        let Some(first) = outcomes.run.first().map(|&run| run as u64).filter(|_| outline.is_sweep()) else {
            return Self::default();
        };
        let count = outcomes.run.len().min(outline.first_search().saturating_sub(first) as usize);
        let mut hashes: Vec<u64> = outcomes.scenario[..count].iter().map(|&scenario| scenario as u64).collect();
        for column in &outcomes.values[outline.paths.len()..] {
            for (hash, &value) in hashes.iter_mut().zip(column) {
                *hash = mix(*hash, value);
            }
        }
        for (&run, &measured) in outcomes.checks.run.iter().zip(&outcomes.checks.measured) {
            if let Some(hash) = hashes.get_mut((run as u64).wrapping_sub(first) as usize) {
                *hash = mix(*hash, measured);
            }
        }
        let sum = |hashes: &[u64]| hashes.iter().fold(0, |sum: u64, &hash| sum.wrapping_add(hash));
        let (all, steps) = (sum(&hashes), steps(outline));
        let of_axis = |axis: usize| {
            // An axis is at its first step in stretches of so many runs, which lie a cycle apart.
            let stretch: u64 = steps[axis + 1..].iter().product();
            let (cycle, end) = (stretch * steps[axis], first + count as u64);
            let starts = (first - first % cycle..end).step_by(cycle as usize).filter(|_| steps[axis] > 1);
            let rows = |start: u64| {
                (start.max(first) - first) as usize..((start + stretch).clamp(first, end) - first) as usize
            };
            Sums { first_step: starts.fold(0, |total: u64, start| total.wrapping_add(sum(&hashes[rows(start)]))), all }
        };
        Self((0..steps.len()).map(of_axis).collect())
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), Sums::default());
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own = Sums {
                first_step: own.first_step.wrapping_add(other.first_step),
                all: own.all.wrapping_add(other.all),
            };
        }
    }

    /// A note for each such axis, once all runs are in.
    pub fn notes(&self, outline: &Outline) -> Vec<String> {
        let axes = self.0.iter().zip(steps(outline)).enumerate();
        let idle = axes.filter(|(_, (sums, steps))| *steps > 1 && sums.first_step.wrapping_mul(*steps) == sums.all);
        let note = |(axis, _)| match outline.paths.get::<usize>(axis) {
            Some(path) => format!(
                "Every value of `{}` in the grid gave identical results, so the sweep shows nothing of it.",
                path.path
            ),
            None => {
                let paths: String = outline
                    .paths
                    .iter()
                    .filter(|path| path.tolerance)
                    .map(|path| format!(" `{}`", path.path))
                    .collect();
                let of = if paths.is_empty() { "how they differ".into() } else { format!("the tolerances of{paths}") };
                format!("All units gave identical results, so the sweep shows nothing of {of}.")
            }
        };
        idle.map(note).collect()
    }
}
