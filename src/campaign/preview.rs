//! A few runs with no evidence, for sliders and notebooks.

use super::board_lease::BoardLease;
use super::parts;
use crate::bench::Context;
use crate::bench::Rows;
use crate::bench::{Event, Settings};
use crate::evidence::{Outcomes, Outline, StoredRun};
use crate::plan::Plan;
use crate::{Error, Result};

/// The most ticks that a preview holds, in all its runs together.
const MAX_TICKS: u64 = 10_000_000;

pub struct Preview {
    pub outline: Outline,
    pub outcomes: Outcomes,
    /// One for each run.
    pub traces: Vec<StoredRun>,
    /// Whether it was stopped, in which case there are rows but no outcomes.
    pub stopped: bool,
}

/// Runs and judges some of a plan's runs, given in order, and keeps their traces in memory.
pub fn preview(plan: &Plan, runs: &[u64], settings: &Settings) -> Result<Preview> {
    let context = Context::new(plan, settings, None)?;
    let rows: u64 = runs.iter().map(|&run| context.outline.scenarios[context.scenario_of(run)].rows).sum();
    if rows - runs.len() as u64 > MAX_TICKS {
        return Err(Error::Usage(format!(
            "{rows} rows are past the limit of {MAX_TICKS} ticks for a run that is held in memory; run it as a campaign"
        )));
    }
    context.require_prepared()?;
    let signals = context.outline.signals.len();
    let mut traces = vec![StoredRun::default(); runs.len()];
    let mut collect = |rows: &Rows| {
        if settings.live && rows.run == runs[0] {
            (settings.listener)(Event::Rows(rows));
        }
        traces[runs.partition_point(|&run| run < rows.run)].extend(signals, rows.times, |place| rows.column(place));
        Ok(())
    };
    let boards: Vec<_> = context.pools().iter().map(|pool| pool[0].clone()).collect();
    let (outcomes, stopped) = match BoardLease::take(&context)
        .and_then(|_lease| parts::simulate(&context, runs, &boards, Some(&mut collect)))
    {
        Err(Error::Interrupted) => (Outcomes::new(&context.outline), true),
        result => (result?, false),
    };
    Ok(Preview { outline: context.outline.clone(), outcomes, traces, stopped })
}
