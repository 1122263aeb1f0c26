//! A campaign's result on the terminal: a summary, never a line for each run.

use std::collections::HashSet;
use std::time::Duration;

use super::terminal::{BOLD, Cell, DIM, PLAIN, paint, style_of, table};
use crate::evidence::{Evidence, Manifest};
use crate::judge::Verdict;
use crate::report::{Row, count, figure, requirement_rows, scenario_rows, size_of_campaign, yield_in_words};

/// Without a sweep, each scenario has its own rows while they number no more than this.
const MOST_ROWS: usize = 40;

fn cells(row: &Row, itemised: bool) -> Vec<Cell> {
    let bound: String = format!("{} {}", row.metric, row.bound);
    let bound = if bound.chars().count() > 48 { bound.chars().take(46).chain("..".chars()).collect() } else { bound };
    let last = if itemised { &row.scenario } else { &row.passed };
    vec![
        (row.verdict.name().into(), style_of(row.verdict), false),
        (row.id.clone(), BOLD, false),
        (bound, PLAIN, false),
        (row.measured.clone(), PLAIN, true),
        (row.margin.clone(), PLAIN, true),
        (last.clone(), PLAIN, !itemised),
    ]
}

pub fn summary(evidence: &Evidence, manifest: &Manifest, took: Option<Duration>) -> String {
    let (outline, summary) = (evidence.outline(), &manifest.summary);
    let itemised = !outline.is_sweep()
        && summary.requirements.iter().map(|found| found.checks.total as usize).sum::<usize>() <= MOST_ROWS;
    let rows = if itemised { scenario_rows(outline, summary) } else { requirement_rows(outline, summary) };
    let headings = [
        "",
        "requirement",
        "must hold",
        if itemised { "measured" } else { "worst" },
        "margin",
        if itemised { "scenario" } else { "passed" },
    ];
    let heading = headings
        .iter()
        .enumerate()
        .map(|(i, text)| (text.to_string(), DIM, i == 3 || i == 4 || i == 5 && !itemised))
        .collect();
    let mut table =
        table(&[heading].into_iter().chain(rows.iter().map(|row| cells(row, itemised))).collect::<Vec<_>>())
            .into_iter();

    let mut lines =
        vec![format!("{}  {}", paint(BOLD, &outline.name), paint(DIM, &size_of_campaign(outline))), String::new()];
    lines.extend(table.next());
    let indented = |style, text: &str| paint(style, &format!("      {}", text.replace('\n', "\n      ")));
    // One cause, such as a dead link, is told once.
    let mut told = HashSet::new();
    for (row, line) in rows.iter().zip(table) {
        lines.push(line);
        if !row.why.is_empty()
            && !row.why.contains(": not run, since")
            && (row.verdict != Verdict::Error || told.insert(&row.why))
        {
            lines.push(indented(PLAIN, &row.why));
        } else if let Some(run) = row.run.filter(|_| !itemised && row.why.is_empty()) {
            lines.push(
                indented(
                    DIM,
                    format!("worst is run {run} ({}, {}", row.scenario, row.parameters).trim_end_matches(", "),
                ) + &paint(DIM, ")"),
            );
        }
        let drivers =
            if row.sensitivity.is_empty() { String::new() } else { format!("spread due to {}", row.sensitivity) };
        lines.extend(
            [(DIM, &row.remark), (PLAIN, &row.r#yield), (DIM, &row.spread), (DIM, &drivers)]
                .iter()
                .filter(|line| !line.1.is_empty())
                .map(|(style, text)| indented(*style, text)),
        );
    }
    lines.push(String::new());

    let mut notes = Vec::new();
    notes.extend(
        summary
            .joint_yield
            .iter()
            .map(|found| format!("All requirements together: {}", yield_in_words(found, outline))),
    );
    if !summary.not_checked.is_empty() {
        let more = if summary.not_checked.len() > 10 { " and more" } else { "" };
        notes.push(format!(
            "Not checked by any requirement: {}{more}",
            summary.not_checked[..summary.not_checked.len().min(10)].join(", ")
        ));
    }
    let untold = summary.problems.iter().filter(|problem| {
        !rows.iter().any(|row| row.run == Some(problem.run) && !row.why.contains(": not run, since"))
    });
    let mut causes = HashSet::new();
    let untold = untold.filter(|problem| problem.status != "not_run" && causes.insert(&problem.status));
    notes
        .extend(untold.map(|problem| {
            format!("Run {} ({}), {}: {}", problem.run, problem.scenario, problem.status, problem.note)
        }));
    if summary.not_run > 0 {
        notes.push(format!(
            "{} could not be started; once the cause is mended, --resume does them.",
            count(summary.not_run, "run")
        ));
    }
    notes.extend(manifest.notes.iter().cloned());
    let ms = |seconds: f64| figure(seconds * 1e3);
    notes.extend(
        manifest
            .round_trip
            .map(|trip| format!("Round trip: median {} ms, 99th percentile {} ms", ms(trip.median_s), ms(trip.p99_s))),
    );
    notes.extend(manifest.realtime.iter().map(|clock| {
        format!(
            "Real time: jitter median {} ms, 99th percentile {} ms; {}",
            ms(clock.jitter.median_s),
            ms(clock.jitter.p99_s),
            count(clock.overruns, "overrun")
        )
    }));
    notes.extend(evidence.campaign.shard.map(|shard| {
        format!("This is shard {} of {}; `xiloop merge` gives the campaign's verdict.", shard.index, shard.count)
    }));
    lines.extend(notes.iter().map(|note| paint(PLAIN, note)));

    let held = summary.requirements.iter().filter(|found| found.verdict == Verdict::Pass).count();
    let held = if evidence.campaign.shard.is_some() {
        String::new()
    } else {
        format!("{held} of {} met; ", count(summary.requirements.len() as u64, "requirement"))
    };
    let took = took.map_or(String::new(), |took| format!(" in {} s", figure((took.as_secs_f64() * 1e3).round() / 1e3)));
    let runs = format!("{} of {} passed{took}", count(summary.runs.passed, ""), count(summary.runs.total, "run"));
    lines.push(format!("{}  {held}{runs}", paint(style_of(summary.verdict), summary.verdict.name())));
    lines.push(format!("{} {}\n", paint(DIM, "Evidence:"), paint(PLAIN, &evidence.path.display().to_string())));
    lines.join("\n")
}
