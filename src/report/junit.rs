//! JUnit XML: a test for each requirement in each scenario, however many runs that has.

use std::collections::{HashMap, HashSet};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Row, requirement_rows, scenario_rows};
use crate::evidence::Evidence;
use crate::judge::Verdict;
use crate::{Error, Result};

/// Past this many pairs there is one test for each requirement.
const MOST_TESTS: usize = 2000;
const NAME: &str = "XiLoop";

fn case(name: String, suite: &str, verdict: Verdict, why: &str, notes: &str) -> TestCase {
    let mut status = match verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Partial => TestCaseStatus::skipped(),
        // CI must not go green on what could not be judged.
        Verdict::Fail | Verdict::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let why = if verdict == Verdict::Partial { "this is one shard; merge them for a verdict" } else { why };
    // Jenkins shows the message, and GitLab only the element's text.
    status.set_type(verdict.name()).set_message(why).set_description(format!("{why}\n{notes}").trim());
    let mut case = TestCase::new(name, status);
    case.set_classname(suite);
    case
}

pub fn junit(evidence: &Evidence) -> Result<String> {
    let (outline, summary) = (evidence.outline(), &evidence.sealed()?.summary);
    let (by_requirement, by_scenario) = (requirement_rows(outline, summary), scenario_rows(outline, summary));
    let complete = summary
        .requirements
        .iter()
        .all(|found| found.scenarios.iter().map(|each| each.checks.total).sum::<u64>() == found.checks.total);
    let itemised = complete && by_scenario.len() <= MOST_TESTS;
    let mut suite = TestSuite::new(outline.name.as_str());
    let notes = evidence.sealed()?.notes.join("\n");
    if !notes.is_empty() {
        suite.set_system_out(notes.as_str());
    }
    let mut names = HashSet::new();
    let yields: HashMap<&String, &str> = by_requirement.iter().map(|row| (&row.id, row.r#yield.as_str())).collect();
    for Row { id, scenario, verdict, why, metric, bound, measured, margin, passed, description, .. } in
        if itemised { &by_scenario } else { &by_requirement }
    {
        let name = if itemised { format!("{id} [{scenario}]") } else { id.clone() };
        let name = (1..)
            .map(|n| if n == 1 { name.clone() } else { format!("{name} ({n})") })
            .find(|name| names.insert(name.clone()))
            .unwrap_or(name.clone());
        let found_yield = yields.get(id).copied().unwrap_or_default();
        let mut case = case(name, &outline.name, *verdict, format!("{why} {found_yield}").trim(), &notes);
        case.set_system_out(
            format!("{description}\n{metric} {bound}: measured {measured}, margin {margin}, {passed} passed").trim(),
        );
        suite.add_test_case(case);
    }
    // A scenario that no requirement covers still counts if it diverges or errs.
    let worst = by_requirement.iter().map(|row| row.verdict).filter(|&verdict| verdict != Verdict::Partial).max();
    if summary.verdict != Verdict::Partial && Some(summary.verdict) > worst {
        let problems = summary
            .problems
            .iter()
            .map(|problem| format!("run {} ({}): {}", problem.run, problem.scenario, problem.note));
        suite.add_test_case(case(
            "[every run ends well]".into(),
            &outline.name,
            summary.verdict,
            &problems.collect::<Vec<_>>().join("; "),
            &notes,
        ));
    }
    suite.timestamp = chrono::DateTime::parse_from_rfc3339(&evidence.campaign.started).ok();
    document(suite)
}

/// What replaces an earlier campaign's JUnit when this one gave no verdict. None if that text is not ours.
pub fn junit_in_place_of(earlier: &str, error: &Error) -> Option<String> {
    let mut suite = TestSuite::new(NAME);
    suite.add_test_case(case("[the campaign runs]".into(), NAME, Verdict::Error, &error.to_string(), ""));
    document(suite).ok().filter(|_| earlier.contains(&format!("<testsuites name=\"{NAME}\"")))
}

fn document(suite: TestSuite) -> Result<String> {
    let mut report = Report::new(NAME);
    report.add_test_suite(suite);
    let text = report.to_string().map_err(|error| Error::Bench(format!("cannot write JUnit: {error}")))?;
    // The library counts the skipped tests on `testsuites` too, where Jenkins' schema has no place for that.
    Ok(text.replacen(&format!(" skipped=\"{}\"", report.skipped), "", 1))
}
