//! Stored campaigns, judged by other requirements.

use std::collections::BTreeSet;

use super::keeping::AUTO_ROWS;
use super::replay::{Rerun, rerun};
use super::run::{Destination, conduct};
use crate::bench::Context;
use crate::bench::Settings;
use crate::circuit::Origin;
use crate::components::Component;
use crate::evidence::{Change, Evidence, differing_conditions};
use crate::plan::{self, Plan, Purpose, Source};
use crate::{Error, Result};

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
    let stored = evidence.plan(&plan::Options { requirements: None, ..options.clone() })?;
    let (plan, typed) = (evidence.plan(&options)?, evidence.plan(&plan::Options { conditions: true, ..options })?);
    require_same_loop(&plan, &stored)?;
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

/// Whether a plan reads a signal that the evidence lacks, and that cannot be worked out from those that it has.
fn reads_unrecorded(plan: &Plan, evidence: &Evidence) -> bool {
    plan.scenarios.iter().zip(&evidence.outline().scenarios).any(|(scenario, stored)| {
        let signals = scenario.signals();
        signals
            .all()
            .any(|(name, id)| signals.origin(id) == Origin::State && !stored.signals.iter().any(|known| known == name))
    })
}

/// Refuses new `params` or `signals` that the loop reads, since its runs had the old ones.
fn require_same_loop(plan: &Plan, stored: &Plan) -> Result<()> {
    let definition = |plan: &Plan, name: &str| {
        let signal = plan.signals.iter().find(|(signal, _)| signal.text == name);
        signal.map_or_else(
            || plan.params.document()[name].clone(),
            |(_, formula)| formula.expr.text.replace(' ', "").into(),
        )
    };
    let read: BTreeSet<&str> = stored.scenarios.iter().flat_map(|scenario| scenario.model.read_names([])).collect();
    match read.into_iter().find(|name| definition(plan, name) != definition(stored, name)) {
        None => Ok(()),
        Some(name) => Err(Error::Usage(format!(
            "the plan's `{name}` is {}, but these runs had {}; run the plan, or leave that out",
            definition(plan, name),
            definition(stored, name)
        ))),
    }
}

/// Judges the runs of stored evidence by a plan from [`plan_to_judge`], into new evidence.
///
/// Runs whose traces were not kept are simulated again, unless they came over a link.
pub fn judge_again(
    evidence: &Evidence,
    plan: &Plan,
    settings: &Settings,
    allow_code: bool,
    destination: &Destination,
) -> Result<Evidence> {
    let own = plan.kinds(|each| each.purpose == Purpose::Own);
    let runs_code = own.iter().any(|kind| kind.traits().runs_code);
    // A reference runs with the stored plant, and takes the files of a stored device of its own type.
    let takes_stored_code = |other: &Component| {
        plan.plants.iter().any(|plant| plant.kind.traits().runs_code)
            || plan.devices.iter().any(|own| own.kind.type_name() == other.kind.type_name())
    };
    if !allow_code && runs_code && plan.other_devices().any(takes_stored_code) {
        return Err(Error::CodeNotAllowed(evidence.path.clone()));
    }
    let all_kept = evidence.parts()?.iter().all(|part| evidence.path.join(part.file("telemetry")).exists());
    let repeats = own.iter().all(|kind| kind.traits().repeatable);
    // New requirements have searches and margins of their own, which no stored trace can stand in for.
    let must_run = plan.sweep.search
        || reads_unrecorded(plan, evidence)
        || plan.requirements.iter().any(|requirement| requirement.margin().is_some());
    // A stored run is judged whole, in memory.
    let is_long = plan.scenarios.iter().any(|scenario| scenario.timeline.rows() > AUTO_ROWS);
    let replays = (must_run || !all_kept || is_long) && repeats && (allow_code || !runs_code);
    if must_run && !replays {
        let why = "a search, a stability margin or a state that was not recorded has to run the loop again, which this evidence cannot; run the new plan instead";
        return Err(if repeats { Error::CodeNotAllowed(evidence.path.clone()) } else { Error::Usage(why.into()) });
    }
    if replays
        && runs_code
        && let Rerun::Findings(findings) = rerun(evidence, settings, allow_code)?
        && let Some(first) = findings.first()
    {
        return Err(Error::Usage(format!(
            "the code does not repeat what was stored ({first}), so a replay cannot stand in for its runs; run the new plan instead"
        )));
    }
    conduct(
        &Context::new(plan, settings, (!replays).then_some(evidence))?,
        destination,
        Some(evidence.campaign.hash.clone()),
    )
}
