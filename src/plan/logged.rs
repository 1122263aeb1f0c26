//! Logs in a plan: one that takes the place of plant, devices and sweep, and whether each covers its scenario.

use std::path::PathBuf;

use super::Source;
use super::diagnostic::{listed, suggest};
use super::model::Model;
use super::number::Domain;
use super::plant::long_form;
use super::reader::Reader;
use super::spec::{PointsOrigin, Profile};
use super::tree::{Node, Value};
use crate::sim::Timeline;

/// A log to judge.
#[derive(Clone, Debug)]
pub struct LogChoice {
    pub file: PathBuf,
    /// The scenario that it records, which a plan with several must be told.
    pub scenario: Option<String>,
}

/// The ends of a step that dwarfs the usual one and both its neighbours, and takes a good part of the log.
fn hole(times: &[f64]) -> Option<(f64, f64)> {
    let (steps, span) = (times.len() - 1, times[times.len() - 1] - times[0]);
    let step = |k: usize| times.get(k..k.saturating_add(2)).map_or(0.0, |ends| ends[1] - ends[0]);
    let is_hole = |&k: &usize| {
        let usual = (span - step(k)) / (steps - 1) as f64;
        step(k) > 0.1 * span && step(k) > 20.0 * usual.max(step(k.wrapping_sub(1))).max(step(k + 1))
    };
    (0..steps).filter(|_| steps >= 10).find(is_hole).map(|k| (times[k], times[k + 1]))
}

impl Reader<'_> {
    /// Refuses a log that misses part of its scenario, since a requirement could be broken there unseen.
    pub(super) fn check_coverage(&self, times: &[f64], scenario: &Node, root: &Node) {
        if let Some((from, to)) = hole(times) {
            let why =
                format!("the log has a gap with no rows from t = {from} s to {to} s; judge each side of it alone");
            self.refuse(scenario.at, why);
        }
        let Some(given) = scenario.get("duration").or(root.get("duration")) else { return };
        let span = times[times.len() - 1] - times[0];
        // A logger may stop a row or two early.
        let slack = (2.0 * span / (times.len() - 1) as f64).clamp(0.01 * span, 0.25 * span);
        if let Some(duration) = self.value(given, "duration", Domain::Span).filter(|&duration| span + slack < duration)
        {
            let why = format!(
                "the log lasts {span:.6} s, but its scenario {duration} s; record all of it, or shorten `duration`"
            );
            self.refuse(given.at, why);
        }
    }

    /// Refuses a recorded input that begins only once the run is over, as one stamped with the time of day does.
    pub(super) fn check_recordings(&self, model: &Model, timeline: &Timeline) {
        let end = timeline.time(timeline.last());
        for (name, profile) in &model.inputs {
            if let Profile::Points(points) = profile
                && let (PointsOrigin::File { .. }, Some(start)) = (&points.origin, points.times.first())
                && *start > end
            {
                let why = format!(
                    "the recording of `{name}` begins at t = {start} s, after the run ends at {end} s; count its time from the run's start"
                );
                self.refuse(name.at, why);
            }
        }
    }

    pub(super) fn with_log(&self, root: &Node, log: &LogChoice) -> Option<Node> {
        let file = std::path::absolute(&log.file).unwrap_or_else(|_| log.file.clone());
        let file = self.parse(Source::option("--log", &serde_json::Value::from(file.to_string_lossy()).to_string()))?;
        let text = |text: &str| Some(Node::text_at(text, file.at));
        let empty = Node { at: file.at, value: Value::Map([].into()) };

        // A plant's only output is also its `measurement`, and its only input its `command`.
        let own = root.get("plant").map(long_form).unwrap_or_else(|| empty.clone());
        let only = |key| match (own.get(key)?.entries(), self.items(own.get(key)?)) {
            (Some([(name, _)]), _) | (None, [name]) => name.text(),
            _ => None,
        };
        let mut columns = own.get("columns").unwrap_or(&empty).clone();
        for (alias, name) in [("measurement", only("outputs")), ("command", only("inputs"))] {
            if let Some(name) = name.filter(|&name| name != alias) {
                columns = columns.with(alias, text(name)).with(name, text(alias));
            }
        }
        let plant = empty.with("type", text("log")).with("file", Some(file.clone())).with("columns", Some(columns));

        let scenarios = root.get("scenarios").map(|given| self.items(given)).unwrap_or_default();
        let names: Vec<&str> =
            scenarios.iter().map(|node| node.get("name").and_then(Node::text).unwrap_or_default()).collect();
        let scenario = match (&log.scenario, scenarios) {
            (name, []) => empty.with("name", text(name.as_deref().unwrap_or("log"))),
            (None, [only]) => only.clone(),
            (None, _) => {
                return self
                    .fail(file.at, format!("say which scenario the log records, with --scenario: {}", listed(&names)));
            }
            (Some(name), _) => match names.iter().position(|known| known == name) {
                Some(place) => scenarios[place].clone(),
                None => return self.fail(file.at, format!("there is no scenario `{name}`; {}", suggest(name, names))),
            },
        };
        let scenario = ["set", "sensors", "actuators"].iter().fold(scenario, |node, key| node.with(key, None));

        // Requirements that cover only the plan's other scenarios are left out. A misspelt scenario stays, to be refused.
        let chosen = scenario.get("name").and_then(Node::text);
        let is_other = |name: &Node| name.text() != chosen && name.text().is_some_and(|name| names.contains(&name));
        let narrow = |requirement: &Node| {
            let Some(given) =
                requirement.get("scenarios").map(|given| self.items(given)).filter(|given| !given.is_empty())
            else {
                return Some(requirement.clone());
            };
            let kept: Vec<Node> = given.iter().filter(|name| !is_other(name)).cloned().collect();
            (!kept.is_empty())
                .then(|| requirement.with("scenarios", Some(Node { at: given[0].at, value: Value::List(kept.into()) })))
        };
        let requirements = root.get("requirements").map(|given| Node {
            at: given.at,
            value: Value::List(self.items(given).iter().filter_map(narrow).collect()),
        });
        let root = root
            .with("plant", Some(plant))
            .with("requirements", requirements)
            .with("scenarios", Some(scenario.clone()));
        Some(["device", "sweep", "sensors", "actuators", "tune"].iter().fold(root, |node, key| node.with(key, None)))
    }
}
