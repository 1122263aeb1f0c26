//! A summary in words and rounded figures, the same on the terminal and in every report.

use serde::Serialize;

use crate::evidence::{Counts, Outline, RequirementOutline, Summary, Worst, Yield};
use crate::judge::{NEVER_MATTERED, Verdict};
use crate::plan::figure;

/// A count with its thousands parted, and its noun.
pub fn count(number: u64, noun: &str) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {noun}{}", groups.join(","), if number == 1 || noun.is_empty() { "" } else { "s" }).trim_end().into()
}

/// As in "2 scenarios x 21 designs x 5 units = 210 runs".
pub fn size_of_campaign(outline: &Outline) -> String {
    let factors = [(outline.designs, "design"), (outline.units(), "unit")].into_iter().filter(|factor| factor.0 > 1);
    let scenarios = count(outline.scenarios.len() as u64, "scenario");
    let product = factors.fold(scenarios, |text, (number, noun)| format!("{text} x {}", count(number, noun)));
    let searches = if outline.searches > 0 {
        format!(" + {} found by search", count(outline.searches, ""))
    } else {
        String::new()
    };
    if outline.is_sweep() { format!("{product}{searches} = {}", count(outline.runs, "run")) } else { product }
}

pub fn yield_in_words(found: &Yield, outline: &Outline) -> String {
    let Yield { scenario, design, passed, samples, lower_bound, confidence, .. } = found;
    let design = if outline.designs > 1 { format!(", design {design}") } else { String::new() };
    let place = if outline.designs > 1 || outline.scenarios.len() > 1 {
        format!(" at worst ({scenario}{design})")
    } else {
        String::new()
    };
    let remedy = match (found.verdict, found.samples_needed) {
        (Some(Verdict::Inconclusive), Some(needed)) => {
            format!("; that is too few samples to show the `min_yield`, which needs about {needed}")
        }
        (Some(Verdict::Inconclusive), None) => {
            "; the share is too close to the `min_yield` for any number of samples to show it".into()
        }
        (Some(Verdict::Fail), _) => "; that share is below the `min_yield`".into(),
        _ => String::new(),
    };
    // Rounded down, so that the bound never claims too much.
    let bound = (lower_bound * 1e5).floor() / 1e3;
    format!(
        "{} of {} pass{place}: a yield of at least {bound} % at {} % confidence{remedy}",
        count(*passed, ""),
        count(*samples, "sample"),
        figure(confidence * 100.0)
    )
}

/// A requirement over all its scenarios, or in one of them. The figures are those of its worst run.
#[derive(Clone, Serialize)]
pub struct Row {
    pub id: String,
    pub description: String,
    pub metric: String,
    pub bound: String,
    pub verdict: Verdict,
    pub scenario: String,
    pub run: Option<u64>,
    pub measured: String,
    pub margin: String,
    /// As in "47 of 105".
    pub passed: String,
    /// The run's swept values.
    pub parameters: String,
    /// What broke, where, by how much and what to change; empty for a pass.
    pub why: String,
    /// What else there is to say of a pass: when an `eventually` first held, or how a margin was measured.
    pub remark: String,
    /// As in "5 %: 12.1, median: 18.7, 95 %: 25".
    pub spread: String,
    pub r#yield: String,
    /// As in "plant.J 62 %, plant.b 30 %".
    pub sensitivity: String,
}

impl Row {
    fn new(
        requirement: &RequirementOutline,
        outline: &Outline,
        verdict: Verdict,
        checks: Counts,
        worst: Option<&Worst>,
    ) -> Self {
        let unit = requirement.unit.as_ref().map_or(String::new(), |unit| format!(" {unit}"));
        let shown = |value: Option<f64>| value.map_or("-".into(), |value| figure(value) + &unit);
        let mut row = Self {
            id: requirement.id.clone(),
            description: requirement.description.clone(),
            metric: requirement.metric.clone(),
            bound: requirement.bound.clone(),
            verdict,
            scenario: worst.map(|worst| worst.scenario.clone()).unwrap_or_default(),
            run: worst.map(|worst| worst.run),
            measured: shown(worst.and_then(|worst| worst.measured)),
            margin: shown(worst.and_then(|worst| worst.margin)),
            passed: format!("{} of {}", count(checks.passed, ""), count(checks.total, "")),
            parameters: String::new(),
            why: String::new(),
            remark: String::new(),
            spread: String::new(),
            r#yield: String::new(),
            sensitivity: String::new(),
        };
        let Some(worst) = worst else { return row };
        if worst.never {
            row.measured = if requirement.metric.ends_with("time_s") || requirement.metric == "when" {
                "never"
            } else {
                "infinite"
            }
            .into();
        }
        let value = |value: &Option<f64>| {
            value.map_or("-".into(), |value| format!("{value:.5e}").parse::<f64>().unwrap_or(value).to_string())
        };
        row.parameters = worst
            .parameters
            .iter()
            .map(|(path, number)| format!("{path} = {}", value(number)))
            .collect::<Vec<_>>()
            .join(", ");
        if worst.verdict == Verdict::Pass {
            let held = worst.t.map(|t| format!("it first held at t = {} s", value(&Some(t))));
            row.remark = held.or(worst.note.clone().filter(|note| note != NEVER_MATTERED)).unwrap_or_default();
        }
        if worst.verdict != Verdict::Pass && verdict != Verdict::Pass {
            let values = if row.parameters.is_empty() { String::new() } else { format!(", {}", row.parameters) };
            let note = worst.note.as_deref().unwrap_or_default();
            let what = match (worst.verdict, worst.measured, worst.margin.filter(|margin| *margin < 0.0)) {
                (Verdict::Fail, Some(_), Some(margin)) if note.starts_with("above") || note.starts_with("below") => {
                    format!("{} is {}, {} {note}", requirement.metric, row.measured, shown(Some(-margin)))
                }
                (Verdict::Fail, _, Some(margin)) if requirement.metric != "matches" => {
                    format!("{note}; the worst miss is {}", figure(-margin))
                }
                _ => note.to_owned(),
            };
            let when = worst
                .t
                .filter(|_| requirement.metric != "matches")
                .map_or(String::new(), |t| format!(", at t = {} s", value(&Some(t))));
            let run = if outline.is_sweep() {
                format!("run {} ({}{values})", worst.run, worst.scenario)
            } else {
                format!("{} (run {})", worst.scenario, worst.run)
            };
            row.why = format!("{run}{when}: {what}");
        }
        row
    }
}

/// A row for each requirement.
pub fn requirement_rows(outline: &Outline, summary: &Summary) -> Vec<Row> {
    let row = |(requirement, found): (&RequirementOutline, &crate::evidence::RequirementSummary)| {
        let shown = |value: Option<f64>| value.map_or("infinite".into(), figure);
        let spread = found.spread.as_ref().filter(|_| outline.is_sweep()).map(|spread| {
            let about = if spread.approximate { "about " } else { "" };
            format!("{about}5 %: {}, median: {}, 95 %: {}", shown(spread.p5), shown(spread.median), shown(spread.p95))
        });
        Row {
            spread: spread.unwrap_or_default(),
            sensitivity: found
                .sensitivity
                .iter()
                .take(6)
                .map(|each| format!("{} {:.0} %", each.path, 100.0 * each.share))
                .collect::<Vec<_>>()
                .join(", "),
            r#yield: found.r#yield.as_ref().map(|found| yield_in_words(found, outline)).unwrap_or_default(),
            ..Row::new(requirement, outline, found.verdict, found.checks, found.worst.as_ref())
        }
    };
    outline.requirements.iter().zip(&summary.requirements).map(row).collect()
}

/// A row for each requirement in each of its scenarios, scenario by scenario.
pub fn scenario_rows(outline: &Outline, summary: &Summary) -> Vec<Row> {
    let pairs = outline
        .requirements
        .iter()
        .zip(&summary.requirements)
        .flat_map(|(requirement, found)| found.scenarios.iter().map(move |each| (requirement, each)));
    let mut rows: Vec<Row> = pairs
        .map(|(requirement, each)| Row::new(requirement, outline, each.verdict, each.checks, Some(&each.worst)))
        .collect();
    let places: std::collections::HashMap<&str, usize> =
        outline.scenarios.iter().map(|scenario| scenario.name.as_str()).zip(0..).collect();
    rows.sort_by_key(|row| places.get(row.scenario.as_str()).copied());
    rows
}
