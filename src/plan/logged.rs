//! Turns a plan into one that judges a log: the log takes the place of plant, devices and sweep.

use std::path::PathBuf;

use super::Source;
use super::diagnostic::{listed, suggest};
use super::plant::long_form;
use super::reader::Reader;
use super::tree::{Node, Value};

/// A log to judge.
#[derive(Clone, Debug)]
pub struct LogChoice {
    pub file: PathBuf,
    /// The scenario that it records, which a plan with several must be told.
    pub scenario: Option<String>,
}

impl Reader<'_> {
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
