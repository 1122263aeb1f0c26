//! Stored campaigns, simulated once more.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::parts;
use crate::bench::Context;
use crate::bench::Rows;
use crate::bench::Settings;
use crate::evidence::{Drift, Evidence, Outcomes, Outline, Part, StoredRun, StoredRuns, Summary, Taker, Tally};
use crate::plan::{self, Plan};
use crate::table::Filter;
use crate::{Error, Result, lock};

/// The plan of sealed evidence, once its text and inputs are known to be those that were run.
fn plan_of(evidence: &Evidence, settings: &Settings, allow_code: bool) -> Result<Plan> {
    if evidence.manifest.is_some() {
        evidence.require_intact(|name| !name.ends_with(".parquet") || name.starts_with("inputs/"))?;
    }
    let plan = evidence.plan(&plan::Options { inert: !allow_code, ..settings.reading() })?;
    if plan.has_code() && !allow_code {
        return Err(Error::CodeNotAllowed(evidence.path.clone()));
    }
    Ok(plan)
}

/// For each column of the stored telemetry, its place in the telemetry that the plan gives today.
fn columns_of(stored: &Outline, today: &Outline) -> Vec<Option<usize>> {
    stored.signals.iter().map(|name| today.signals.iter().position(|known| known == name)).collect()
}

/// A run's whole trace: bit for bit, or else with how far today's engine is from the one that stored it.
pub fn replay(
    evidence: &Evidence,
    run: u64,
    settings: &Settings,
    allow_code: bool,
) -> Result<(StoredRun, Option<Drift>)> {
    let found = Mutex::new(None);
    let collect = |_, rows: &StoredRun| {
        let mut found = lock(&found);
        *found = Some(found.take().map_or_else(|| rows.clone(), |so_far: StoredRun| so_far.followed_by(rows.clone())));
        Ok(())
    };
    let drift = replay_runs(evidence, run..run.saturating_add(1), settings, allow_code, &|| Box::new(collect))?;
    Ok((found.into_inner().unwrap_or_else(PoisonError::into_inner).unwrap_or_default(), drift))
}

/// Gives the rows of some runs to a taker for each part. They are simulated again, unless they came over a link.
pub fn replay_runs<'a>(
    evidence: &Evidence,
    runs: Range<u64>,
    settings: &Settings,
    allow_code: bool,
    taker: &(dyn Fn() -> Taker<'a> + Sync),
) -> Result<Option<Drift>> {
    evidence.outcome(runs.start)?;
    let plan = plan_of(evidence, settings, allow_code)?;
    if plan.has_links() {
        if evidence.manifest.is_some() {
            evidence.require_intact(|name| name.starts_with("telemetry/"))?;
        }
        let (mut stored, mut take) = (StoredRuns::new(evidence)?, taker());
        let why =
            |run| format!("run {run} came over a link, which may not repeat itself, and none of its rows were kept");
        for run in runs {
            take(run, &stored.get(run)?.ok_or_else(|| Error::Usage(why(run)))?)?;
        }
        return Ok(None);
    }
    let (context, outline) = (Context::new(&plan, settings, None)?, evidence.outline());
    context.require_prepared()?;
    let columns = columns_of(outline, &context.outline);
    let replay_part = |part: Part| {
        let runs: Vec<u64> = (part.start.max(runs.start)..part.end.min(runs.end)).collect();
        let (Some(&first), Some(&last)) = (runs.first(), runs.last()) else { return Ok(None) };
        let (before, mut take) = (Outcomes::read(&evidence.path, outline, part, Filter::Runs(first, last))?, taker());
        for (row, &run) in before.run.iter().enumerate() {
            context
                .assume(run as u64, before.values[..plan.sweep.paths.len()].iter().map(|column| column[row]).collect());
        }
        let mut hand_on = |rows: &Rows| {
            let mut stretch = StoredRun::default();
            stretch.extend(columns.len(), rows.times, |place| rows.column(columns[place]?));
            stretch.trace.first = rows.trace.first;
            take(rows.run, &stretch)
        };
        let again = parts::simulate(&context, &runs, &[], Some(&mut hand_on))?;
        if let Some(mut drift) = Drift::of(evidence) {
            drift.compare((outline, &before), (outline, &again));
            return Ok(Some(drift));
        }
        // Sums in SQL may differ in their last bits, and a run judged with no trace has no metrics.
        let comparable = plan.metrics.is_empty() && evidence.campaign.judged_from.is_none();
        match again.first_difference(&before).filter(|_| comparable) {
            None => Ok(None),
            Some(run) => Err(Error::damaged(&evidence.path)(format!(
                "run {run} does not repeat what XiLoop {} stored for it; its code may not be deterministic",
                evidence.campaign.tool_version
            ))),
        }
    };
    let mut drift = Drift::of(evidence);
    evidence.in_turns(replay_part, |found| {
        if let Some((drift, found)) = drift.as_mut().zip(found) {
            drift.merge(found);
        }
    })?;
    Ok(drift)
}

/// What simulating a whole campaign again showed.
pub enum Rerun {
    /// The engine is the same, so each of these differences is a fault in the evidence.
    Findings(Vec<String>),
    OtherEngine(Drift),
}

fn rerun_on_other_engine(evidence: &Evidence, context: &Context, empty: &Drift) -> Result<Drift> {
    let outline = evidence.outline();
    let compare = |part: Part| {
        let again = parts::simulate(context, &part.runs().collect::<Vec<_>>(), &[], None)?;
        let mut drift = empty.clone();
        let before = Outcomes::read(&evidence.path, outline, part, Filter::All)?;
        drift.compare((outline, &before), (outline, &again));
        Ok((drift, Tally::of(&again, outline)))
    };
    let (mut drift, mut tally) = (empty.clone(), Tally::default());
    evidence.in_turns(compare, |(more_drift, more_tally)| {
        drift.merge(more_drift);
        tally.merge(more_tally);
    })?;
    Ok(Drift { verdict: Some(Summary::of(&tally, &evidence.campaign)?.verdict), ..drift })
}

/// Simulates a whole campaign again, and tells how it differs from what is stored.
pub fn rerun(evidence: &Evidence, settings: &Settings, allow_code: bool) -> Result<Rerun> {
    let plan = plan_of(evidence, settings, allow_code)?;
    if plan.any(|traits| traits.exclusive) {
        return Err(Error::Usage(
            "this campaign ran over a link to a board, which the evidence does not hold; verify it without --rerun"
                .into(),
        ));
    }
    let (context, outline) = (Context::new(&plan, settings, None)?, evidence.outline());
    context.require_prepared()?;
    if context.outline.runs != outline.runs || context.outline.value_columns().ne(outline.value_columns()) {
        return Ok(Rerun::Findings(vec!["rerun differs: the plan does not give the campaign's runs".into()]));
    }
    if let Some(empty) = Drift::of(evidence) {
        return rerun_on_other_engine(evidence, &context, &empty).map(Rerun::OtherEngine);
    }
    let kept = StoredRuns::new(evidence)?.kept()?;
    let columns = columns_of(outline, &context.outline);
    let compare = |part: Part| {
        let (mut stored, mut differing) = (StoredRuns::new(evidence)?, None);
        let mut compare_rows = |rows: &Rows| {
            let stored = stored.next_rows(rows.run, rows.times.len())?.unwrap_or_default();
            let same = |ours: &[f64], theirs: &[f64]| {
                let same = |(a, b): (&f64, &f64)| (a.to_bits() == b.to_bits()) | (a.is_nan() & b.is_nan());
                ours.len() == theirs.len() && ours.iter().zip(theirs).fold(true, |all, pair| all & same(pair))
            };
            let mut signals = columns.iter().zip(&stored.trace.signals);
            if !same(rows.times, &stored.times)
                || !signals.all(|(place, theirs)| {
                    place.and_then(|place| rows.column(place)).is_none_or(|ours| same(ours, theirs))
                })
            {
                differing.get_or_insert(format!("rerun differs: the trace of run {}", rows.run));
            }
            Ok(())
        };
        let (runs, traced) = (
            part.runs().collect::<Vec<_>>(),
            &kept[kept.partition_point(|&run| run < part.start)..kept.partition_point(|&run| run < part.end)],
        );
        let mut again = parts::simulate(&context, traced, &[], Some(&mut compare_rows))?;
        if traced.len() < runs.len() {
            again = parts::simulate(&context, &runs, &[], None)?;
        }
        let before = Outcomes::read(&evidence.path, outline, part, Filter::All)?;
        Ok(again
            .first_difference(&before)
            .map(|run| format!("rerun differs: the values or checks of run {run}"))
            .or(differing))
    };
    let mut findings = Vec::new();
    evidence.in_turns(compare, |finding| findings.extend(finding))?;
    Ok(Rerun::Findings(findings))
}
