//! How runs are divided into parts, and the one operation that turns a range of runs into a part.

use std::ops::Range;

use super::keeping::{Spool, Take, copy_traces, keeps_every_trace, keeps_judged_traces, worth_keeping};
use crate::Result;
use crate::bench::Context;
use crate::bench::Event;
use crate::bench::{Bench, Rows, Sink};
use crate::components::Pace;
use crate::components::link::Address;
use crate::evidence::{Evidence, Folder, Outcomes, PENDING, Part, Summary, Tally, TelemetryWriter};
use crate::lanes::LANES;
use crate::optimise::search_for;
use crate::table::Filter;

/// A campaign is cut into about this many parts, while they stay within their bounds.
const PARTS: u64 = 32;
const MOST_RUNS: u64 = 1 << 14;
const MOST_CHECKS: u64 = 1 << 17;

/// Divides a sweep's runs. The parts depend on the plan alone, not on the threads or the machine.
pub(super) fn divide(context: &Context, keeps_all: bool) -> Vec<Part> {
    let (plan, each) = (context.plan, context.outline.runs_per_scenario());
    // The slower the rows, the fewer of them an interruption may cost.
    let (least, most, side_by_side) = match plan.pace() {
        Pace::Linked => (plan.rows() / 1024, plan.rows() / 1024, 1),
        Pace::Called => (1 << 15, 1 << 22, 1),
        Pace::Integrated => (1 << 18, 1 << 25, LANES as u64),
        Pace::Arithmetic => (1 << 20, 1 << 26, LANES as u64),
    };
    // Runs of different scenarios cannot share a pack, so each scenario costs at least one.
    let work = plan.rows() / each * each.max(side_by_side);
    let rows = (work / PARTS).clamp(least, most).min(if keeps_all { 1 << 21 } else { u64::MAX });
    let (mut parts, mut start, mut next, mut filled) = (Vec::new(), 0, 0, 0.0);
    for scenario in &plan.scenarios {
        let fitting = (rows / scenario.timeline.rows())
            .min(MOST_RUNS)
            .min(MOST_CHECKS / scenario.requirements.len().max(1) as u64);
        let capacity = if fitting >= 128 { fitting / 128 * 128 } else { fitting.max(1).next_multiple_of(side_by_side) };
        let end = next + each;
        while next < end {
            let count = capacity.min(end - next);
            let share = count.max(side_by_side) as f64 / capacity as f64;
            if filled + share > 1.0 && next > start {
                parts.push(Part { start, end: next });
                (start, filled) = (next, 0.0);
            }
            (next, filled) = (next + count, filled + share);
        }
    }
    parts.push(Part { start, end: next });
    // A design's searches share their first trials, so they stay together.
    for scenario in &plan.scenarios {
        let (end, designs) =
            (next + plan.searches_in(scenario), (plan.sweep.designs() * plan.scenarios.len() as u64).div_ceil(PARTS));
        while next < end {
            parts.push(Part { start: next, end: end.min(next + designs * scenario.requirements.len() as u64) });
            next = parts[parts.len() - 1].end;
        }
    }
    parts
}

/// The parts, cut to a shard's runs.
pub(super) fn within(parts: Vec<Part>, runs: Range<u64>) -> Vec<Part> {
    let cut = parts.into_iter().map(|part| Part { start: part.start.max(runs.start), end: part.end.min(runs.end) });
    cut.filter(|part| part.start < part.end).collect()
}

/// Runs and judges any runs, given in order.
pub(super) fn simulate(
    context: &Context,
    runs: &[u64],
    boards: &[Address],
    mut sink: Option<Sink>,
) -> Result<Outcomes> {
    let mut outcomes = Outcomes::new(&context.outline);
    search_for(context, runs)?;
    for runs in runs.chunk_by(|a, b| context.scenario_of(*a) == context.scenario_of(*b)) {
        let mut bench = Bench::new(context, context.scenario_of(runs[0]), runs.len(), sink.is_some(), boards)?;
        bench.run(runs, &mut outcomes, sink.as_mut().map(|sink| &mut **sink as Sink))?;
    }
    Ok(outcomes)
}

/// Runs a part into its files. If it was written before, only the `unfinished` of its runs are done again.
pub(super) fn produce(
    context: &Context,
    folder: &Folder,
    part: Part,
    unfinished: Option<&[u64]>,
    boards: &[Address],
) -> Result<Tally> {
    context.check_stop()?;
    let keeps_all = keeps_every_trace(context.plan);
    let mut writer = keeps_all.then(|| TelemetryWriter::new(folder, &part.file("telemetry"))).transpose()?;
    let mut spool = keeps_judged_traces(context.plan).then(|| Spool::new(folder));
    let live = context.settings.live && !context.outline.is_sweep();
    let wants_rows = keeps_all || spool.is_some() || live;
    let keep: Take = &mut |run, times, values| match (&mut writer, &mut spool) {
        (Some(writer), _) => writer.add(run, times, values),
        (_, Some(spool)) => spool.add(run, times, values),
        _ => Ok(()),
    };
    let run = |runs: &[u64], keep: Take| {
        let mut take = |rows: &Rows| {
            if live {
                (context.settings.listener)(Event::Rows(rows));
            }
            keep(rows.run, rows.times, &|column| rows.column(column))
        };
        simulate(context, runs, boards, wants_rows.then_some(&mut take))
    };
    let mut outcomes = match unfinished {
        None => run(&part.runs().collect::<Vec<_>>(), keep)?,
        Some(unfinished) => finish(&folder.evidence(), part, unfinished, run, keep)?,
    };
    match context.prepared() {
        Ok(prepared) => outcomes.seen.merge(&prepared.seen),
        Err(why) => {
            outcomes.seen.setbacks.insert(why.to_string());
            if part.runs().contains(&folder.campaign.runs().start) && outcomes.is_not_run(0) {
                outcomes.blame_first(&why.to_string());
            }
        }
    }
    let tally = Tally::of(&outcomes, &context.outline);
    if let Some(spool) = spool {
        let chosen = worth_keeping(&context.outline, &Summary::of(&tally, &folder.campaign)?, &tally);
        spool.write(&chosen, writer.insert(TelemetryWriter::new(folder, &part.file(PENDING))?))?;
    }
    let telemetry = writer.map(TelemetryWriter::finish).transpose()?;
    folder.commit(telemetry.into_iter().chain(outcomes.write(folder, part)?).collect())?;
    Ok(tally)
}

/// A stored part, with its unfinished runs done again by `run`. The others stand as they were judged.
fn finish(
    earlier: &Evidence,
    part: Part,
    unfinished: &[u64],
    run: impl Fn(&[u64], Take) -> Result<Outcomes>,
    keep: Take,
) -> Result<Outcomes> {
    let before = Outcomes::read(&earlier.path, earlier.outline(), part, Filter::All)?;
    let is_unfinished = |run: &u64| unfinished.binary_search(run).is_ok();
    let mut outcomes =
        Outcomes { seen: before.seen.clone(), drawn: before.drawn.clone(), ..Outcomes::new(earlier.outline()) };
    let mut stored = before.rows();
    for runs in part.runs().collect::<Vec<_>>().chunk_by(|a, b| is_unfinished(a) == is_unfinished(b)) {
        let rows: Vec<_> = stored.by_ref().take(runs.len()).collect();
        let again = is_unfinished(&runs[0]).then(|| run(runs, keep)).transpose()?;
        let Some(again) = again else {
            copy_traces(earlier, runs.iter().copied(), keep)?;
            for rows in rows {
                outcomes.push_from(&before, rows);
            }
            continue;
        };
        for rows in again.rows() {
            outcomes.push_from(&again, rows);
        }
        outcomes.seen.merge(&again.seen);
        outcomes.drawn.add(again.drawn.responses);
    }
    Ok(outcomes)
}
