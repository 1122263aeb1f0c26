//! Which tolerance uses up each requirement's margin, from the samples already run.

use std::collections::hash_map::{Entry, HashMap};

use super::{Evidence, Sensitivity, Summary};
use crate::table::{self, Filter};
use crate::{Error, Result};

/// Fewer samples tell nothing, and more than the most tell nothing more.
const FEWEST_SAMPLES: u64 = 30;
const MOST_SAMPLES: u64 = 10_000;
const MOST_REQUIREMENTS: usize = 50;

/// The correlation ratio of `y` on bins of equal count, less what chance alone would give. It assumes no shape.
fn explained(order: &[usize], y: &[f64]) -> f64 {
    let (n, mean) = (y.len() as f64, y.iter().sum::<f64>() / y.len() as f64);
    let bins = order.chunks(order.len().div_ceil((order.len().isqrt() / 2).clamp(3, 50)));
    let (count, total) = (bins.len() as f64, y.iter().map(|y| (y - mean).powi(2)).sum::<f64>());
    let between: f64 =
        bins.map(|bin| bin.iter().map(|&row| y[row] - mean).sum::<f64>().powi(2) / bin.len() as f64).sum();
    ((between - (count - 1.0) * (total - between) / (n - count)) / total).clamp(0.0, 1.0)
}

impl Evidence {
    /// Ranks the tolerances for each requirement, in the scenario and design of its worst run.
    pub fn add_sensitivities(&self, summary: &mut Summary) -> Result<()> {
        let outline = self.outline();
        let paths: Vec<_> = outline.paths.iter().filter(|path| path.tolerance).collect();
        if paths.is_empty() || outline.samples < FEWEST_SAMPLES || self.campaign.shard.is_some() {
            return Ok(());
        }
        let (parts, mut groups) = (self.parts()?, HashMap::new());
        for found in summary.requirements.iter_mut().take(MOST_REQUIREMENTS) {
            let Some(worst) = &found.worst else { continue };
            let first = self.scenario_of(worst.run)? as u64 * outline.runs_per_scenario()
                + worst.design * outline.units()
                + 1
                + outline.corners;
            let last = first + outline.samples.min(MOST_SAMPLES) - 1;
            let scan = |table: &str, columns: &[&str]| {
                let holding = parts
                    .iter()
                    .filter(|part| part.start <= last && part.end > first)
                    .map(|part| self.path.join(part.file(table)));
                table::scan(&holding.collect::<Vec<_>>(), columns, Filter::Runs(first, last))
            };
            let read = || {
                let runs = scan("runs", &paths.iter().map(|path| path.column.as_str()).collect::<Vec<_>>())?;
                let order = |values: Vec<f64>| {
                    let mut order: Vec<usize> = (0..values.len()).collect();
                    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]).then(a.cmp(&b)));
                    order
                };
                let orders: Vec<_> =
                    paths.iter().map(|path| runs.floats(&path.column).map(order)).collect::<Result<_, _>>()?;
                let checks = scan("checks", &["requirement", "margin"])?;
                Ok::<_, String>((orders, checks.texts("requirement")?, checks.floats("margin")?))
            };
            let (orders, ids, margins) = match groups.entry(first) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(read().map_err(Error::damaged(&self.path))?),
            };
            let mut margins: Vec<f64> =
                (0..margins.len()).filter(|&row| ids.get(row) == Some(&found.id)).map(|row| margins[row]).collect();
            // A margin that is missing or infinite counts as being as far beyond the others as those are spread.
            let finite = margins.iter().copied().filter(|margin| margin.is_finite());
            let (low, high) = (finite.clone().fold(f64::INFINITY, f64::min), finite.fold(f64::NEG_INFINITY, f64::max));
            let spread = if high > low { high - low } else { 1.0 };
            margins.iter_mut().for_each(|margin| {
                *margin = if margin.is_nan() { low - spread } else { margin.max(low - spread).min(high + spread) }
            });
            if margins.len() == orders[0].len() && margins.iter().any(|&margin| margin != margins[0]) {
                let shares = paths
                    .iter()
                    .zip(orders)
                    .map(|(path, order)| Sensitivity { path: path.path.clone(), share: explained(order, &margins) });
                found.sensitivity = shares.filter(|found| found.share.is_finite()).collect();
                found.sensitivity.sort_by(|a, b| b.share.total_cmp(&a.share));
            }
        }
        Ok(())
    }
}
