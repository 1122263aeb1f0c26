//! Looks between the corners for the unit that is worst for each requirement.

use super::swarm::{self, Effort};
use crate::Result;
use crate::bench::{Bench, Context, NOT_PHYSICAL};
use crate::evidence::Outcomes;
use crate::sim::random::Stream;

/// Makes the searches that these runs are the results of. They give the same whenever they are made.
pub fn search_for(context: &Context, runs: &[u64]) -> Result<()> {
    for &run in runs.iter().filter(|&&run| run >= context.outline.first_search() && !context.has_found(run)) {
        let scenario = context.scenario_of(run);
        let (design, place) = context.search_of(run, scenario);
        for (run, values) in (run - place..).zip(worst_units(context, scenario, design)?) {
            context.assume(run, values);
        }
    }
    Ok(())
}

/// The swept values of the worst unit for each of a scenario's requirements, in one design.
fn worst_units(context: &Context, index: usize, design: u64) -> Result<Vec<Vec<f64>>> {
    let (plan, scenario, effort) = (context.plan, &context.plan.scenarios[index], Effort::for_plan(context.plan));
    let values = |point: &[f64]| {
        let mut values = scenario.nominal.clone();
        plan.sweep.design(design, &mut values);
        plan.sweep.between_corners(point, &mut values);
        values
    };
    let mut bench = Bench::new(context, index, effort.particles, false, &[])?;
    let mut judge = |points: &[&[f64]]| bench.trial(&points.iter().map(|point| (values(point), 0)).collect::<Vec<_>>());
    let count = scenario.requirements.len();
    // The worse a check, the better for this search. Values that are not physical are for the corners to report.
    let costs = |outcomes: &Outcomes, i: usize| {
        let cost = |run| {
            swarm::cost(&outcomes.check(run * count + i), context.outline.requirements[scenario.requirements[i]].scale)
        };
        let is_physical = |run| outcomes.note.get(run).is_none_or(|note| !note.starts_with(NOT_PHYSICAL));
        (0..outcomes.run.len()).map(|run| if is_physical(run) { -cost(run) } else { 2.0 }).collect::<Vec<_>>()
    };
    let draws = Stream::new(plan.sweep.seed).named("search");
    let survey = effort.survey(plan.sweep.tolerances.len(), draws);
    let surveyed = judge(&survey.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    let search = |i: usize| {
        let found = swarm::minimise(effort, costs(&surveyed, i).into_iter().zip(&survey).collect(), draws, |points| {
            Ok(costs(&judge(points)?, i))
        })?;
        Ok(values(&found.1))
    };
    (0..count).map(search).collect()
}
