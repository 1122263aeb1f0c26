//! What each part adds to the summary. It is small, so a campaign's memory does not grow with its runs.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::outcomes::Checks;
use super::sameness::Sameness;
use super::{Kind, Outcomes, Outline, STATUSES};
use crate::components::Observations;
use crate::judge::{NEVER_MATTERED, Verdict};
use crate::margins::Responses;
use crate::sim::random::Stream;

/// Past this many runs, percentiles and histograms are of about this many, picked at random.
pub(super) const EXACT_RUNS: u64 = 50_000;

/// How many of the first failing runs, and of the first that did not end well, are remembered.
pub(super) const FIRST_FEW: usize = 16;

/// One requirement in one scenario, over the runs of one part.
pub(super) struct Cell {
    pub requirement: usize,
    pub scenario: usize,
    /// Checks by verdict.
    pub counts: [i64; 4],
    /// The same, of those that a yield cannot excuse.
    pub strict: [i64; 4],
    pub worst: Worst,
}

/// A cell that is still growing: its two counts, and the rows of its worst run and check.
type OpenCell = ([i64; 4], [i64; 4], usize, usize);

/// The samples of one design that passed one requirement, or all of them.
pub(super) struct Passes {
    /// `None` for all requirements together.
    pub requirement: Option<usize>,
    pub scenario: usize,
    pub design: i64,
    pub passed: i64,
}

#[derive(Default)]
pub struct Tally {
    pub(super) cells: Vec<Cell>,
    pub(super) passes: Vec<Passes>,
    /// For each requirement, what was measured in the runs picked.
    pub(super) measured: Vec<Vec<f64>>,
    /// Runs by verdict, and by status.
    pub(super) verdicts: [u64; 4],
    pub(super) statuses: [u64; STATUSES.len()],
    /// For each requirement, how many of its checks passed on a guard alone.
    pub(super) idle: Vec<u64>,
    /// The worst verdict of a run that no requirement covers.
    pub(super) unchecked: Option<Verdict>,
    pub(super) problems: Vec<Problem>,
    pub failing: Vec<u64>,
    pub seen: Observations,
    pub(super) drawn: Responses,
    pub(super) sameness: Sameness,
}

/// A check's rank among those of its verdict: the lowest is the worst. One with nothing measured comes first.
pub(super) fn rank(margin: f64) -> f64 {
    if margin.is_nan() { f64::NEG_INFINITY } else { margin }
}

/// The check with the worst verdict and, among those, the least margin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Worst {
    pub run: u64,
    pub scenario: String,
    pub design: u64,
    pub verdict: Verdict,
    /// Null if nothing was measured, or if it is infinite in either direction.
    pub measured: Option<f64>,
    /// Whether it is infinite, as a time that never came is.
    pub never: bool,
    pub margin: Option<f64>,
    pub t: Option<f64>,
    pub note: Option<String>,
    /// The run's value of each swept path.
    pub parameters: Vec<(String, Option<f64>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub run: u64,
    pub scenario: String,
    pub status: String,
    pub note: String,
}

pub(super) fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

impl Worst {
    pub fn of(outcomes: &Outcomes, outline: &Outline, row: usize, check: usize) -> Self {
        let check = outcomes.check(check);
        Self {
            run: outcomes.run[row] as u64,
            scenario: outline.scenarios[outcomes.scenario[row] as usize].name.clone(),
            design: outcomes.design[row] as u64,
            verdict: check.verdict,
            measured: finite(check.measured),
            never: check.measured.is_infinite(),
            margin: finite(check.margin),
            t: finite(check.t),
            note: check.note.map(Into::into),
            parameters: outline
                .paths
                .iter()
                .zip(&outcomes.values)
                .map(|(path, values)| (path.path.clone(), finite(values[row])))
                .collect(),
        }
    }
}

fn add(ours: &mut [u64], theirs: &[u64]) {
    for (ours, theirs) in ours.iter_mut().zip(theirs) {
        *ours += theirs;
    }
}

/// For each of so many requirements, how many checks have the note that their condition never mattered.
fn idle_checks(checks: &Checks, count: usize) -> Vec<u64> {
    let mut idle = vec![0; count];
    if checks.note.values.iter().any(|note| note == NEVER_MATTERED) {
        for row in (0..checks.run.len()).filter(|&row| checks.note.get(row) == Some(NEVER_MATTERED)) {
            idle[checks.requirement[row] as usize] += 1;
        }
    }
    idle
}

impl Tally {
    pub fn of(outcomes: &Outcomes, outline: &Outline) -> Self {
        let (checks, count) = (&outcomes.checks, outline.requirements.len());
        let mut tally = Self {
            measured: vec![Vec::new(); count],
            idle: idle_checks(checks, count),
            seen: outcomes.seen.clone(),
            drawn: outcomes.drawn.clone(),
            sameness: Sameness::of(outcomes, outline),
            ..Self::default()
        };
        let (picks, threshold) = (Stream::new(0), (u64::MAX / outline.runs.max(1)).saturating_mul(EXACT_RUNS));
        let mut open: Vec<Option<OpenCell>> = vec![None; count];
        let mut open_passes = vec![usize::MAX; count + 1];
        let has_yield: Vec<bool> =
            outline.requirements.iter().map(|requirement| requirement.min_yield.is_some()).collect();
        for (row, rows) in outcomes.rows() {
            let (run, scenario, design) =
                (outcomes.run[row] as u64, outcomes.scenario[row] as usize, outcomes.design[row]);
            let (is_sample, picked) =
                (outcomes.kind[row] == Kind::Sample as i32, outline.runs <= EXACT_RUNS || picks.bits(run) < threshold);
            let mut count_pass = |requirement: Option<usize>, passed: bool| {
                let place = &mut open_passes[requirement.unwrap_or(count)];
                if tally.passes.get(*place).is_none_or(|open| (open.scenario, open.design) != (scenario, design)) {
                    *place = tally.passes.len();
                    tally.passes.push(Passes { requirement, scenario, design, passed: 0 });
                }
                tally.passes[*place].passed += i64::from(passed);
            };
            if is_sample && !rows.is_empty() {
                count_pass(None, outcomes.verdict[row] == Verdict::Pass as i32);
            }
            for check in rows.clone() {
                let (requirement, verdict) = (checks.requirement[check] as usize, checks.verdict[check]);
                let (counts, strict, worst_row, worst) = open[requirement].get_or_insert(([0; 4], [0; 4], row, check));
                let excused = is_sample && has_yield[requirement];
                counts[verdict as usize] += 1;
                strict[verdict as usize] += i64::from(!excused || verdict == Verdict::Error as i32);
                if verdict > checks.verdict[*worst]
                    || verdict == checks.verdict[*worst] && rank(checks.margin[check]) < rank(checks.margin[*worst])
                {
                    (*worst_row, *worst) = (row, check);
                }
                if excused {
                    count_pass(Some(requirement), verdict == Verdict::Pass as i32);
                }
                if picked && !checks.measured[check].is_nan() {
                    tally.measured[requirement].push(checks.measured[check]);
                }
            }
            tally.count_run(outcomes, outline, row, rows.is_empty());
            if outcomes.scenario.get(row + 1) != Some(&outcomes.scenario[row]) {
                for requirement in rows.map(|check| checks.requirement[check] as usize) {
                    let close = |(counts, strict, row, check)| Cell {
                        requirement,
                        scenario,
                        counts,
                        strict,
                        worst: Worst::of(outcomes, outline, row, check),
                    };
                    tally.cells.extend(open[requirement].take().map(close));
                }
            }
        }
        tally
    }

    #[inline]
    fn count_run(&mut self, outcomes: &Outcomes, outline: &Outline, row: usize, unchecked: bool) {
        let (run, status) = (outcomes.run[row] as u64, outcomes.status[row] as usize);
        self.statuses[status] += 1;
        let Ok(verdict) = usize::try_from(outcomes.verdict[row]) else { return };
        self.verdicts[verdict] += 1;
        if unchecked {
            self.unchecked = self.unchecked.max(Some(Verdict::OF_CHECKS[verdict]));
        }
        if verdict != Verdict::Pass as usize && self.failing.len() < FIRST_FEW {
            self.failing.push(run);
        }
        if status != 0 && self.problems.len() < FIRST_FEW {
            let (scenario, note) = (
                outline.scenarios[outcomes.scenario[row] as usize].name.clone(),
                outcomes.note.get(row).unwrap_or_default().into(),
            );
            self.problems.push(Problem { run, scenario, status: STATUSES[status].into(), note });
        }
    }

    /// Adds another part's. The order in which parts come makes no difference to the summary.
    pub fn merge(&mut self, mut other: Self) {
        self.cells.append(&mut other.cells);
        self.passes.append(&mut other.passes);
        self.measured.resize(other.measured.len().max(self.measured.len()), Vec::new());
        self.measured.iter_mut().zip(&other.measured).for_each(|(ours, theirs)| ours.extend(theirs));
        self.idle.resize(other.idle.len().max(self.idle.len()), 0);
        add(&mut self.idle, &other.idle);
        add(&mut self.verdicts, &other.verdicts);
        add(&mut self.statuses, &other.statuses);
        self.unchecked = self.unchecked.max(other.unchecked);
        self.problems.append(&mut other.problems);
        self.problems.sort_by_key(|problem| (problem.status == "not_run", problem.run));
        self.problems.truncate(FIRST_FEW);
        self.failing.append(&mut other.failing);
        self.failing.sort_unstable();
        self.failing.truncate(FIRST_FEW);
        self.seen.merge(&other.seen);
        self.sameness.merge(&other.sameness);
        self.drawn.add(other.drawn.responses);
    }
}
