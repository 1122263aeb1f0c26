//! Stored campaigns, judged by other requirements.

use super::Settings;
use super::context::Context;
use super::run::{AUTO_ROWS, Destination, conduct};
use crate::evidence::{Change, Evidence, StoredRuns, differing_conditions};
use crate::plan::{self, Plan, Signals, Source};
use crate::sim::{Batch, Status, Trace, TraceSource};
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
        Ok(Self { runs: StoredRuns::new(evidence)?, columns: signals.names.iter().map(column).collect::<Result<_>>()? })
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

/// The stored plan with another's requirements. That one must not ask for other conditions than the runs had.
pub fn plan_to_judge(evidence: &Evidence, requirements: Source, settings: &Settings, allow_code: bool) -> Result<Plan> {
    evidence.require_intact(|_| true)?;
    if evidence.campaign.shard.is_some() {
        return Err(Error::Usage(format!(
            "{} is one shard; `xiloop merge` the shards, and judge that",
            evidence.path.display()
        )));
    }
    let options = plan::Options { requirements: Some(requirements), inert: !allow_code, ..settings.reading() };
    let (plan, typed) = (evidence.plan(&options)?, evidence.plan(&plan::Options { conditions: true, ..options })?);
    match differing_conditions(&plan, &typed).first() {
        None => Ok(plan),
        Some(Change { what, before, after }) => {
            let [before, after] = [before, after].map(|value| value.as_deref().unwrap_or("none"));
            Err(Error::Usage(format!(
                "the plan's `{what}` is {after}, but these runs had {before}; run the plan, or leave its `{}` out",
                if what.starts_with("sweep") { "sweep" } else { "scenarios" }
            )))
        }
    }
}

/// Judges the runs of stored evidence by a plan from [`plan_to_judge`], into new evidence.
///
/// Runs whose traces were not kept are replayed if that is sure to give the same bits.
pub fn judge_again(
    evidence: &Evidence,
    plan: &Plan,
    settings: &Settings,
    allow_code: bool,
    destination: &Destination,
) -> Result<Evidence> {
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
    // A stored run is judged whole, in memory.
    let is_long = plan.scenarios.iter().any(|scenario| scenario.timeline.rows() > AUTO_ROWS);
    let replays = (must_run || !all_kept || is_long) && repeats && (allow_code || !runs_code);
    if must_run && !replays {
        let why = "a search or a measured margin has to run the loop again, which this evidence cannot; run the new plan instead";
        return Err(if repeats { Error::CodeNotAllowed(evidence.path.clone()) } else { Error::Usage(why.into()) });
    }
    conduct(
        &Context::new(plan, settings, (!replays).then_some(evidence))?,
        destination,
        Some(evidence.campaign.hash.clone()),
    )
}
