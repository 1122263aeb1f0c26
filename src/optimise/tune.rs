//! Finds the parameters with the best worst margin, and confirms them by an ordinary campaign.

use std::path::Path;

use rayon::prelude::*;

use super::swarm::{self, Effort};
use crate::bench::{Bench, Context, Settings};
use crate::campaign::{self, Destination};
use crate::evidence::Evidence;
use crate::judge::Verdict;
use crate::plan::{self, Plan, Source, Tuning};
use crate::sim::random::Stream;
use crate::{Error, Result};

/// Independent swarms, of which the best wins.
const SWARMS: u64 = 2;

/// The most runs that one set of values may take.
const MOST_RUNS: u64 = 10_000;

pub struct Tuned {
    /// Each tuned path's value.
    pub values: Vec<(String, f64)>,
    /// The plan with those values.
    pub plan: Plan,
    /// The campaign that confirmed them, or failed to.
    pub evidence: Evidence,
    /// The requirements that it did not meet.
    pub conflicts: Vec<String>,
}

impl Tuned {
    /// Refuses a path where there is a file that is not a plan.
    pub fn may_replace(path: &Path, source: &Source) -> Result<()> {
        if !path.is_file() || path == Path::new(&source.name) || Source::is_named_as_plan(path) {
            return Ok(());
        }
        Err(Error::Usage(format!("{} is not a plan, and would be overwritten; write elsewhere", path.display())))
    }

    /// Writes the plan that was read from `source`, with the tuned values, if they passed.
    pub fn save(&self, path: &Path, source: &Source, options: &plan::Options) -> Result<()> {
        if self.evidence.sealed()?.summary.verdict != Verdict::Pass {
            return Ok(());
        }
        let folder = plan::folder_of(path);
        std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        crate::report::save(path, &self.plan.rewritten(source, &self.values, folder, options))
    }
}

/// Tries values of the tuned paths on every scenario, design and unit of the trial plan.
struct Trials<'a> {
    context: &'a Context<'a>,
    benches: Vec<Bench<'a>>,
}

/// The values at a point of the unit cube, rounded to what one would type.
fn values_at(plan: &Plan, point: &[f64]) -> Vec<f64> {
    let value = |(range, share): (&plan::TuneRange, &f64)| {
        let exact = range.low * (1.0 - share) + range.high * share;
        format!("{exact:.3e}").parse().unwrap_or(exact).clamp(range.low, range.high)
    };
    plan.tune.iter().zip(point).map(value).collect()
}

impl<'a> Trials<'a> {
    fn new(context: &'a Context<'a>) -> Result<Self> {
        let benches = (0..context.plan.scenarios.len()).map(|scenario| Bench::new(context, scenario, 128, false, &[]));
        Ok(Self { context, benches: benches.collect::<Result<_>>()? })
    }

    /// Each point's worst cost. Among points that fail, the sum of their failures breaks ties and shows the way.
    fn costs(&mut self, points: &[&[f64]]) -> Result<Vec<f64>> {
        let (plan, outline) = (self.context.plan, &self.context.outline);
        let places: Vec<usize> = plan
            .tune
            .iter()
            .filter_map(|range| plan.sweep.paths.iter().position(|swept| swept.path.text == range.path.text))
            .collect();
        let each = outline.runs_per_scenario() as usize;
        let mut found = vec![(f64::NEG_INFINITY, 0.0, 0.0); points.len()];
        for (points, found) in points.chunks((1 << 14) / each + 1).zip(found.chunks_mut((1 << 14) / each + 1)) {
            let tuned: Vec<Vec<f64>> = points.iter().map(|point| values_at(plan, point)).collect();
            for (bench, scenario) in self.benches.iter_mut().zip(&plan.scenarios) {
                let run = |run: usize| {
                    let (mut values, within) = (scenario.nominal.clone(), (run % each) as u64);
                    plan.sweep.design(within / outline.units(), &mut values);
                    places.iter().zip(&tuned[run / each]).for_each(|(&place, &value)| values[place] = value);
                    let sample = plan.sweep.unit(within % outline.units(), &mut values);
                    (values, sample)
                };
                let outcomes = bench.trial(&(0..points.len() * each).map(run).collect::<Vec<_>>())?;
                for (row, checks) in outcomes.rows() {
                    let costs = checks.map(|check| {
                        swarm::cost(
                            &outcomes.check(check),
                            outline.requirements[outcomes.checks.requirement[check] as usize].scale,
                        )
                    });
                    let (worst, sum, count) = &mut found[row / each];
                    costs.chain((outcomes.status[row] != 0).then_some(2.0)).for_each(|cost| {
                        (*worst, *sum, *count) = (worst.max(cost), *sum + cost.max(0.0), *count + 1.0)
                    });
                }
            }
        }
        Ok(found.into_iter().map(|(worst, sum, count)| worst + 0.02 * sum / count).collect())
    }
}

/// Tunes a plan that is read with `options`.
pub fn tune(
    source: &Source,
    options: &plan::Options,
    telemetry: Option<plan::Telemetry>,
    settings: &Settings,
    destination: &Destination,
) -> Result<Tuned> {
    let as_written = Plan::read(source.clone(), options)?;
    if as_written.tune.is_empty() {
        return Err(Error::Usage(
            "the plan has no `tune`; add ranges, as in `tune: {device.kp: [0, 20], device.kd: [0, 1]}`".into(),
        ));
    }
    if !Context::new(&as_written, settings, None)?.pools().is_empty() {
        return Err(Error::Usage("tuning takes thousands of runs, too many for a board; tune with `--device pid` or `c`, then run the result on the board".into()));
    }
    let is_tuned = |set: &&String| {
        as_written.tune.iter().any(|range| set.split('=').next().map(str::trim) == Some(&range.path.text))
    };
    let read = |stage, values: &[(String, f64)]| {
        let set = options
            .set
            .iter()
            .filter(|set| !is_tuned(set))
            .cloned()
            .chain(values.iter().map(|(path, value)| format!("{path}={value}")))
            .collect();
        Plan::read(source.clone(), &plan::Options { tuning: Some(stage), set, ..options.clone() })
    };
    let trial = read(Tuning::Trial, &[])?;
    if trial.runs() > MOST_RUNS {
        return Err(Error::Usage(format!(
            "each try would take {} runs, past the limit of {MOST_RUNS}; tune with a smaller grid",
            trial.runs()
        )));
    }
    let (context, effort) = (Context::new(&trial, settings, None)?, Effort::for_plan(&trial));
    context.require_prepared()?;
    let search = |swarm: u64| {
        let (mut trials, draws) = (Trials::new(&context)?, Stream::new(trial.sweep.seed).named("tune").numbered(swarm));
        // Gains often belong near the low end of a generous range, so every other swarm starts there.
        let mut survey = effort.survey(trial.tune.len(), draws);
        survey.iter_mut().flatten().filter(|_| swarm % 2 == 1).for_each(|share| *share = share.powi(3));
        let costs = trials.costs(&survey.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        swarm::minimise(effort, costs.into_iter().zip(&survey).collect(), draws, |points| trials.costs(points))
    };
    let together = if context.calls_python() { SWARMS } else { 1 };
    let found: Vec<(f64, Vec<f64>)> = (0..SWARMS as usize)
        .into_par_iter()
        .with_min_len(together as usize)
        .map(|swarm| search(swarm as u64))
        .collect::<Result<_>>()?;
    let best = found.iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are swarms");
    let values: Vec<(String, f64)> =
        trial.tune.iter().map(|range| range.path.text.clone()).zip(values_at(&trial, &best.1)).collect();
    let confirmation =
        Plan { telemetry: telemetry.unwrap_or(as_written.telemetry), ..read(Tuning::Confirmation, &values)? };
    let evidence = campaign::run(&confirmation, settings, destination)?;
    let unmet = evidence.sealed()?.summary.requirements.iter().filter(|found| found.verdict != Verdict::Pass);
    Ok(Tuned {
        plan: read(Tuning::Result, &values)?,
        conflicts: unmet.map(|found| found.id.clone()).collect(),
        values,
        evidence,
    })
}
