//! Stored campaigns, run or judged once more.

use rayon::prelude::*;

use super::bench::Rows;
use super::context::Context;
use super::run::{Destination, conduct};
use super::{Settings, parts};
use crate::evidence::{Evidence, Outcomes, Part, StoredRun, StoredRuns};
use crate::plan::{self, Plan, Signals, Source, Telemetry};
use crate::sim::{Batch, Status, Trace, TraceSource};
use crate::table::Filter;
use crate::{Error, Result};

/// Stored traces, in the order of a scenario's signals.
pub(super) struct Stored<'a> {
    runs: StoredRuns<'a>,
    columns: Vec<usize>,
}

impl<'a> Stored<'a> {
    pub fn new(evidence: &'a Evidence, signals: &Signals) -> Result<Self> {
        let column = |name: &String| {
            let found = evidence.outline().signals.iter().position(|stored| stored == name);
            found.ok_or_else(|| Error::damaged(&evidence.path)(format!("its telemetry has no signal `{name}`")))
        };
        Ok(Self {
            runs: StoredRuns::new(evidence, true)?,
            columns: signals.names.iter().map(column).collect::<Result<_>>()?,
        })
    }
}

impl TraceSource for Stored<'_> {
    fn fetch(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> Status {
        let mut read = |run| {
            if let Some(mut stored) = self.runs.get(run)? {
                trace.signals =
                    self.columns.iter().map(|&column| std::mem::take(&mut stored.trace.signals[column])).collect();
            }
            self.runs.status(run, trace.rows() as u64)
        };
        read(batch.runs[lane]).unwrap_or_else(|error| Status::Error { row: 0, message: error.to_string() })
    }
}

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

/// A run's whole trace, bit for bit. It is simulated again, unless it came over a link.
pub fn replay(evidence: &Evidence, run: u64, settings: &Settings, allow_code: bool) -> Result<StoredRun> {
    let (outcome, plan) = (evidence.outcome(run)?, plan_of(evidence, settings, allow_code)?);
    if plan.has_links() {
        evidence
            .manifest
            .iter()
            .try_for_each(|_| evidence.require_intact(|name| name.starts_with("telemetry/")).map(drop))?;
        let why = || {
            Error::Usage(format!(
                "run {run} came over a link, which may not repeat itself, and none of its rows were kept"
            ))
        };
        return StoredRuns::new(evidence, false)?.get(run)?.ok_or_else(why);
    }
    let (context, signals) = (Context::new(&plan, settings, None)?, &evidence.outline().signals);
    context.built().as_ref().map_err(|why| Error::Bench(why.clone()))?;
    context.assume(run, outcome.values[..plan.sweep.paths.len()].iter().map(|column| column[0]).collect());
    let mut found = StoredRun::default();
    let mut collect = |rows: &Rows| {
        found.extend(signals, rows.times, |name| rows.signal(name));
        Ok(())
    };
    let again = parts::simulate(&context, &[run], &[], Some(&mut collect))?;
    // Sums in SQL may differ in their last bits, and a run judged with no trace has no metrics.
    let comparable = plan.metrics.is_empty() && evidence.campaign.judged_from.is_none();
    if comparable && again.first_difference(&outcome).is_some() {
        let version = &evidence.campaign.tool_version;
        return Err(Error::damaged(&evidence.path)(format!(
            "run {run} does not repeat what XiLoop {version} stored for it; its code may not be deterministic"
        )));
    }
    Ok(found)
}

/// Simulates a whole campaign again, and tells how it differs from what is stored.
pub fn rerun(evidence: &Evidence, settings: &Settings, allow_code: bool) -> Result<Vec<String>> {
    let plan = plan_of(evidence, settings, allow_code)?;
    if plan.all_devices().any(|device| matches!(device.type_name(), "socket" | "serial")) {
        return Err(Error::Usage(
            "this campaign ran over a link to a board, which the evidence does not hold; verify it without --rerun"
                .into(),
        ));
    }
    let (context, outline) = (Context::new(&plan, settings, None)?, evidence.outline());
    context.built().as_ref().map_err(|why| Error::Bench(why.clone()))?;
    if context.outline.runs != outline.runs || context.outline.value_columns().ne(outline.value_columns()) {
        return Ok(vec!["rerun differs: the plan does not give the campaign's runs".into()]);
    }
    let kept = StoredRuns::new(evidence, true)?.kept()?;
    let compare = |part: &Part| {
        let (mut stored, mut current, mut differing) =
            (StoredRuns::new(evidence, true)?, None::<(u64, StoredRun)>, None);
        let mut compare_rows = |rows: &Rows| {
            if current.as_ref().is_none_or(|current| current.0 != rows.run) {
                current = Some((rows.run, stored.get(rows.run)?.unwrap_or_default()));
            }
            let (stored, range) = (
                &current.as_ref().expect("it was just set").1,
                rows.trace.first as usize..rows.trace.first as usize + rows.times.len(),
            );
            let same = |ours: &[f64], theirs: Option<&Vec<f64>>| {
                let theirs = theirs.and_then(|theirs| theirs.get(range.clone()));
                theirs.is_some_and(|theirs| {
                    ours.iter().zip(theirs).all(|(a, b)| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan())
                })
            };
            let mut signals = outline
                .signals
                .iter()
                .enumerate()
                .filter_map(|(place, name)| Some((rows.signal(name)?, stored.trace.signals.get(place))));
            if !same(rows.times, Some(&stored.times)) || !signals.all(|(ours, theirs)| same(ours, theirs)) {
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
        let before = Outcomes::read(&evidence.path, outline, *part, Filter::All)?;
        Ok(again
            .first_difference(&before)
            .map(|run| format!("rerun differs: the values or checks of run {run}"))
            .or(differing))
    };
    let mut findings = Vec::new();
    for parts in evidence.parts()?.chunks(rayon::current_num_threads() * 2) {
        findings.extend(parts.par_iter().map(compare).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    Ok(findings)
}

/// Judges the runs of stored evidence by another plan's requirements, into new evidence.
///
/// Runs whose traces were not kept are replayed if that is sure to give the same bits.
pub fn judge_again(
    evidence: &Evidence,
    requirements: Source,
    telemetry: Option<Telemetry>,
    settings: &Settings,
    allow_code: bool,
    destination: &Destination,
) -> Result<Evidence> {
    evidence.require_intact(|_| true)?;
    if evidence.campaign.shard.is_some() {
        return Err(Error::Usage(format!(
            "{} is one shard; `xiloop merge` the shards, and judge that",
            evidence.path.display()
        )));
    }
    let mut plan =
        evidence.plan(&plan::Options { requirements: Some(requirements), inert: !allow_code, ..settings.reading() })?;
    plan.telemetry = telemetry.unwrap_or_default();
    let own = || plan.devices.iter();
    let runs_code = own().any(|device| device.is_code()) || plan.plant.is_code();
    if !allow_code
        && runs_code
        && plan
            .all_devices()
            .skip(plan.devices.len())
            .any(|other| plan.plant.is_code() || own().any(|device| device.type_name() == other.type_name()))
    {
        return Err(Error::CodeNotAllowed(evidence.path.clone()));
    }
    let all_kept = evidence.parts()?.iter().all(|part| evidence.path.join(part.file("telemetry")).exists());
    let repeats =
        own().all(|device| device.link().is_none()) && evidence.campaign.tool_version == env!("CARGO_PKG_VERSION");
    // New requirements have searches and injections of their own, which no stored trace can stand in for.
    let must_run = plan.sweep.search
        || plan.scenarios.iter().flat_map(|scenario| &scenario.loops).any(|each| each.probe.is_some());
    let replays = (must_run || !all_kept) && repeats && (allow_code || !runs_code);
    if must_run && !replays {
        let why = "a search or a measured margin has to run the loop again, which this evidence cannot; run the new plan instead";
        return Err(if repeats { Error::CodeNotAllowed(evidence.path.clone()) } else { Error::Usage(why.into()) });
    }
    conduct(
        &Context::new(&plan, settings, (!replays).then_some(evidence))?,
        destination,
        Some(evidence.campaign.hash.clone()),
    )
}
