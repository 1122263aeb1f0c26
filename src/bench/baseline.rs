//! The runs that a requirement compares with: those of earlier evidence.

use super::Job;
use crate::Result;
use crate::circuit::Signals;
use crate::evidence::{Evidence, Place, StoredRuns};
use crate::plan::Matches;

pub(super) type Baseline<'a> = (&'a Evidence, StoredRuns<'a>);

/// The times and values of the same run in a baseline, or why there are none.
pub(super) fn trace_in(
    (evidence, runs): &mut Baseline,
    job: &Job,
    matches: &Matches,
    at: Place,
) -> Result<Result<[Vec<f64>; 2], &'static str>> {
    let (ours, theirs) = (&job.context.outline, evidence.outline());
    let Some(scenario) = theirs.scenarios.iter().position(|scenario| scenario.name == job.scenario.name.text) else {
        return Ok(Err("the baseline has no scenario of this name; record a new baseline"));
    };
    if ours.paths != theirs.paths
        || ours.corners != theirs.corners
        || at.unit >= theirs.units()
        || at.kind == crate::evidence::Kind::Search
    {
        return Ok(Err("the baseline's sweep does not have this run; record a new baseline"));
    }
    let run = scenario as u64 * theirs.runs_per_scenario() + at.design * theirs.units() + at.unit;
    let (Some(signal), Some(mut stored)) = (
        theirs.signals.iter().position(|name| {
            [&matches.signal.text, &Signals::name_of_expression(&matches.signal.text)].contains(&name)
        }),
        runs.get(run)?,
    ) else {
        return Ok(Err("the baseline kept no trace of this signal in this run; record it with `--telemetry all`"));
    };
    if !runs.status(run, stored.times.len() as u64)?.is_ok() {
        return Ok(Err("this run did not end well in the baseline, so the two cannot be compared"));
    }
    Ok(Ok([stored.times, stored.trace.signals.swap_remove(signal)]))
}
