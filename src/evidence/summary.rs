//! A campaign's verdict, and each requirement's, from the tallies of its parts.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::tally::{Cell, EXACT_RUNS, Passes, finite, rank};
use super::{CampaignFile, Outline, Problem, Tally, Worst};
use crate::judge::{Verdict, lower_bound, samples_needed, yield_verdict};
use crate::plan::MinYield;
use crate::table::{self, Groups};
use crate::{Error, Result};

/// Past this many pairs of requirement and scenario, only those that did not pass are listed.
const MOST_LISTED: usize = 20_000;
const BINS: usize = 40;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    pub verdict: Verdict,
    /// Runs by verdict. Those of a scenario that is not checked have none, unless they diverge or err.
    pub runs: Counts,
    pub diverged: u64,
    pub not_run: u64,
    pub requirements: Vec<RequirementSummary>,
    /// The scenarios that no requirement covers.
    pub not_checked: Vec<String>,
    /// The first runs that did not end well.
    pub problems: Vec<Problem>,
    /// The share of samples that pass every requirement, in the scenario and design where it is lowest.
    pub joint_yield: Option<Yield>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub total: u64,
    pub passed: u64,
    pub inconclusive: u64,
    pub failed: u64,
    pub errors: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RequirementSummary {
    pub id: String,
    pub verdict: Verdict,
    pub checks: Counts,
    /// None only in a shard that holds none of its runs.
    pub worst: Option<Worst>,
    /// Percentiles of what was measured, where there are several runs.
    pub spread: Option<Spread>,
    pub histogram: Option<Histogram>,
    /// For a `min_yield`: the scenario and design with the fewest passing samples.
    pub r#yield: Option<Yield>,
    /// The tolerances, by how much of its margin's spread each explains.
    pub sensitivity: Vec<Sensitivity>,
    pub scenarios: Vec<ScenarioSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ScenarioSummary {
    pub verdict: Verdict,
    pub checks: Counts,
    pub worst: Worst,
}

/// An infinite percentile is null.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Spread {
    pub p5: Option<f64>,
    pub median: Option<f64>,
    pub p95: Option<f64>,
    /// Whether these are of a random 50,000 runs or so, and not of all.
    pub approximate: bool,
}

/// Equal bins from `low` to `high`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Histogram {
    pub low: f64,
    pub high: f64,
    pub counts: Vec<u64>,
    /// How many values were infinite.
    pub infinite: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Yield {
    pub scenario: String,
    pub design: u64,
    pub passed: u64,
    pub samples: u64,
    /// The yield is at least this, at this confidence.
    pub lower_bound: f64,
    pub confidence: f64,
    /// Against the requirement's `min_yield`.
    pub verdict: Option<Verdict>,
    /// When inconclusive: how many samples would show that yield, if any number could.
    pub samples_needed: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Sensitivity {
    pub path: String,
    /// The share of the margin's variance that this path explains alone: its first-order Sobol index.
    pub share: f64,
}

impl Counts {
    fn of([passed, inconclusive, failed, errors]: [u64; 4]) -> Self {
        Self { total: passed + inconclusive + failed + errors, passed, inconclusive, failed, errors }
    }
}

impl Histogram {
    fn of(values: &[f64]) -> Option<Self> {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let (low, high) = (finite().reduce(f64::min)?, finite().reduce(f64::max)?);
        let mut counts = vec![0; if high > low { BINS.min(values.len().isqrt() + 2) } else { 1 }];
        let bins = counts.len();
        finite().for_each(|value| counts[(((value - low) / (high - low) * bins as f64) as usize).min(bins - 1)] += 1);
        Some(Self { low, high, infinite: values.len() as u64 - counts.iter().sum::<u64>(), counts })
    }
}

/// Adds up the cells that have the same keys, and finds the worst of each group.
fn group_cells(cells: &[Cell], keys: &[fn(&Cell) -> usize]) -> Result<Groups> {
    let integers = |value: &dyn Fn(&Cell) -> i64| cells.iter().map(value).collect::<Vec<_>>();
    let floats = |value: fn(&Worst) -> f64| cells.iter().map(|cell| value(&cell.worst)).collect::<Vec<_>>();
    let sums = (0..8).map(|i| integers(&|cell| if i < 4 { cell.counts[i] } else { cell.strict[i - 4] })).collect();
    let margin = |worst: &Worst| {
        worst.margin.unwrap_or(if worst.verdict == Verdict::Pass { f64::INFINITY } else { rank(f64::NAN) })
    };
    let order = vec![floats(|worst| -f64::from(worst.verdict as u8)), floats(margin), floats(|worst| worst.run as f64)];
    table::group(keys.iter().map(|key| integers(&|cell| key(cell) as i64)).collect(), sums, order).map_err(Error::Bench)
}

/// For each requirement and scenario, the fewest samples that pass in any design, and that design.
type Fewest = HashMap<(Option<usize>, usize), (i64, i64)>;

fn fewest_passes(passes: &[Passes]) -> Result<Fewest> {
    let mut fewest = HashMap::new();
    if passes.is_empty() {
        return Ok(fewest);
    }
    let column = |value: fn(&Passes) -> i64| passes.iter().map(value).collect::<Vec<_>>();
    let keys = vec![
        column(|row| row.requirement.map_or(-1, |place| place as i64)),
        column(|row| row.scenario as i64),
        column(|row| row.design),
    ];
    let designs = table::group(keys, vec![column(|row| row.passed)], Vec::new()).map_err(Error::Bench)?;
    for (&first, &passed) in designs.first.iter().zip(&designs.sums[0]) {
        let row = &passes[first];
        let least = fewest.entry((row.requirement, row.scenario)).or_insert((passed, row.design));
        *least = (*least).min((passed, row.design));
    }
    Ok(fewest)
}

impl Yield {
    fn new(outline: &Outline, scenario: usize, (passed, design): (i64, i64), wanted: Option<MinYield>) -> Self {
        let (passed, samples, confidence) =
            (passed as u64, outline.samples, wanted.map_or(0.95, |wanted| wanted.confidence));
        let verdict = wanted.map(|wanted| yield_verdict(passed, samples, wanted));
        Self {
            scenario: outline.scenarios[scenario].name.clone(),
            design: design as u64,
            passed,
            samples,
            lower_bound: lower_bound(passed, samples, confidence),
            confidence,
            verdict,
            samples_needed: wanted
                .filter(|_| verdict == Some(Verdict::Inconclusive))
                .and_then(|wanted| samples_needed(passed, samples, wanted)),
        }
    }
}

impl Summary {
    pub fn of(tally: &Tally, campaign: &CampaignFile) -> Result<Self> {
        let (outline, cells, is_shard) = (&campaign.outline, &tally.cells, campaign.shard.is_some());
        let fewest = if is_shard { HashMap::new() } else { fewest_passes(&tally.passes)? };
        let lowest_yield = |requirement: Option<usize>, wanted| {
            let (least, scenario) = (0..outline.scenarios.len())
                .filter_map(|scenario| Some((*fewest.get(&(requirement, scenario))?, scenario)))
                .min()?;
            Some(Yield::new(outline, scenario, least, wanted))
        };
        let summarise = |(place, requirement): (usize, &super::RequirementOutline)| {
            let measured = tally.measured.get(place).filter(|values| values.len() > 1);
            let spread = measured.map(|values| table::quantiles(values, [0.05, 0.5, 0.95]).map(finite));
            RequirementSummary {
                id: requirement.id.clone(),
                // Until a check says otherwise, nothing was run.
                verdict: if is_shard { Verdict::Partial } else { Verdict::Error },
                checks: Counts::default(),
                worst: None,
                spread: spread.map(|[p5, median, p95]| Spread {
                    p5,
                    median,
                    p95,
                    approximate: outline.runs > EXACT_RUNS,
                }),
                histogram: measured.filter(|values| values.len() >= 10).and_then(|values| Histogram::of(values)),
                r#yield: lowest_yield(Some(place), requirement.min_yield),
                sensitivity: Vec::new(),
                scenarios: Vec::new(),
            }
        };
        let mut requirements: Vec<RequirementSummary> =
            outline.requirements.iter().enumerate().map(summarise).collect();

        // A group's counts, and the worst verdict among the checks that no yield excuses.
        let read = |groups: &Groups, group: usize| {
            let strict = Verdict::OF_CHECKS
                .into_iter()
                .zip(&groups.sums[4..])
                .filter(|(_, counts)| counts[group] > 0)
                .map(|(verdict, _)| verdict)
                .max();
            (
                &cells[groups.first[group]],
                Counts::of([0, 1, 2, 3].map(|i| groups.sums[i][group] as u64)),
                strict.unwrap_or(Verdict::Pass),
            )
        };
        let alone = |verdict: Verdict| if is_shard && verdict == Verdict::Pass { Verdict::Partial } else { verdict };
        let pairs = group_cells(cells, &[|cell| cell.requirement, |cell| cell.scenario])?;
        for (cell, checks, strict) in (0..pairs.first.len()).map(|group| read(&pairs, group)) {
            let (wanted, least) = (
                outline.requirements[cell.requirement].min_yield,
                fewest.get(&(Some(cell.requirement), cell.scenario)),
            );
            let by_yield =
                wanted.zip(least).map(|(wanted, least)| yield_verdict(least.0 as u64, outline.samples, wanted));
            let verdict = strict.max(by_yield.unwrap_or(Verdict::Pass));
            if verdict != Verdict::Pass || pairs.first.len() <= MOST_LISTED {
                requirements[cell.requirement].scenarios.push(ScenarioSummary {
                    verdict: alone(verdict),
                    checks,
                    worst: cell.worst.clone(),
                });
            }
        }
        let totals = group_cells(cells, &[|cell| cell.requirement])?;
        for (cell, checks, strict) in (0..totals.first.len()).map(|group| read(&totals, group)) {
            let summary = &mut requirements[cell.requirement];
            let by_yield = summary.r#yield.as_ref().and_then(|found| found.verdict).unwrap_or(Verdict::Pass);
            (summary.verdict, summary.checks, summary.worst) =
                (alone(strict.max(by_yield)), checks, Some(cell.worst.clone()));
        }

        let verdicts = || requirements.iter().map(|requirement| requirement.verdict).chain(tally.unchecked);
        let total = tally.statuses.iter().sum();
        let verdict = match verdicts().max() {
            _ if verdicts().any(|verdict| verdict == Verdict::Error) || total < campaign.runs().count() as u64 => {
                Verdict::Error
            }
            _ if is_shard => Verdict::Partial,
            worst => worst.unwrap_or(Verdict::Error),
        };
        Ok(Self {
            verdict,
            runs: Counts { total, ..Counts::of(tally.verdicts) },
            diverged: tally.statuses[1],
            not_run: tally.statuses[3],
            requirements,
            not_checked: outline
                .scenarios
                .iter()
                .filter(|scenario| !scenario.checked)
                .map(|scenario| scenario.name.clone())
                .collect(),
            problems: tally.problems.clone(),
            joint_yield: lowest_yield(None, None),
        })
    }
}
