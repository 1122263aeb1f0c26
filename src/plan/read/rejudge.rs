//! A stored plan with the requirements of another.

use std::collections::HashMap;

use super::logged::without_loop;
use super::{Node, Reader, Value};
use crate::plan::Domain;

fn name(scenario: &Node) -> Option<&str> {
    scenario.get("name")?.text().map(str::trim)
}

impl Reader<'_> {
    /// `typed`, with the stored recording in the place of each whose file only the evidence still has.
    fn with_stored_files(&self, typed: &Node, stored: &Node) -> Node {
        let is_gone = |file: &Node| file.text().is_some_and(|text| !self.locate(text, file.at).exists());
        if typed.get("file").is_some_and(is_gone)
            && let Some(file) = stored.get("file")
        {
            return typed.with("file", Some(file.clone()));
        }
        let keys = typed
            .entries()
            .unwrap_or_default()
            .iter()
            .filter_map(|(key, value)| Some((key.text()?, value, stored.get(key.text()?)?)));
        keys.fold(typed.clone(), |node, (key, typed, stored)| {
            node.with(key, Some(self.with_stored_files(typed, stored)))
        })
    }

    /// Refuses a new value of a parameter that the stored runs override, out of sight of the plan that gives it.
    fn check_params_act(&self, root: &Node, other: &Node) {
        let scenarios = root.get("scenarios").map(|given| self.items(given)).unwrap_or_default();
        let number = |node: &Node| Domain::Free.parse(node.text()?).ok();
        for (name, value) in other.get("params").and_then(Node::entries).unwrap_or_default() {
            let Some(text) = name.text() else { continue };
            let (path, stored) = (format!("params.{text}"), root.get("params").and_then(|params| params.get(text)));
            let has_it = |node: &Node, key| node.get(key).is_some_and(|paths| paths.get(&path).is_some());
            let is_swept = |plan: &Node| plan.get("sweep").is_some_and(|sweep| has_it(sweep, "grid"));
            let is_set = scenarios.iter().any(|scenario| has_it(scenario, "set"));
            let is_shown = is_swept(other)
                || other.get("scenarios").is_some_and(|given| self.items(given).iter().any(|own| has_it(own, "set")));
            let is_same = stored.is_some_and(|stored| {
                stored.text() == value.text() || number(stored).is_some() && number(stored) == number(value)
            });
            if (is_set || is_swept(root)) && !is_shown && !is_same {
                let why = format!(
                    "stored runs have their own `{path}`, from a grid or a scenario's `set`, and would not take this value; give the new one another name"
                );
                self.refuse(name.at, why);
            }
        }
    }

    pub(super) fn with_requirements(&self, root: &Node, other: &Node) -> Option<Node> {
        self.required(other, "requirements", "a plan")?;
        self.check_params_act(root, other);
        let [stored, typed] = [root, other].map(|plan| plan.get("scenarios").map(|given| self.items(given)));
        let mut scenarios = stored.unwrap_or_default().to_vec();
        let places: HashMap<_, usize> = stored.unwrap_or_default().iter().map(name).zip(0..).collect();
        let is_log = root.get("plant").and_then(|plant| plant.get("type")?.text()) == Some("log");
        for scenario in typed.unwrap_or_default() {
            let keys = scenario.entries().unwrap_or_default().iter().filter_map(|entry| entry.0.text());
            match places.get(&name(scenario)) {
                None => self.refuse(
                    scenario.get("name").unwrap_or(scenario).at,
                    format!(
                        "the scenario `{}` was never run in this evidence; remove it, or run the plan",
                        name(scenario).unwrap_or_default()
                    ),
                ),
                // A name alone stands for the scenario as it was run.
                Some(_) if keys.clone().all(|key| ["name", "description"].contains(&key)) => {}
                Some(&place) => {
                    let typed = self.with_stored_files(scenario, &scenarios[place]);
                    scenarios[place] = if is_log { without_loop(&typed) } else { typed };
                }
            }
        }
        let take = |root: Node, key: &&str| root.with(key, other.get(key).or(root.get(key)).cloned());
        let root =
            ["requirements", "metrics"].iter().fold(root.clone(), |root, key| root.with(key, other.get(key).cloned()));
        let lay_over = |root: Node, key: &&str| {
            let typed = other.get(key).and_then(Node::entries).unwrap_or_default();
            let add = |all: Node, (name, value): &(Node, Node)| {
                all.with(name.text().unwrap_or_default(), Some(value.clone()))
            };
            // The new ones may use the stored ones, so they come after.
            let stored = root.get(key).or(other.get(key)).map(|stored| typed.iter().fold(stored.clone(), add));
            root.with(key, stored)
        };
        let root = take(["params", "signals", "units"].iter().fold(root, lay_over), &"name");
        if !self.options.conditions {
            return Some(root);
        }
        let shared: &[&str] = if is_log { &["duration"] } else { &["duration", "dt", "sensors", "actuators", "sweep"] };
        let scenarios = Node { at: root.at, value: Value::List(scenarios.into()) };
        Some(shared.iter().fold(root.with("scenarios", Some(scenarios)), take))
    }
}
