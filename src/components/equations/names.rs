//! The names that a component's own expressions may use.

use std::collections::HashSet;

use crate::plan::read::{Node, Reader};
use crate::plan::{Assignments, Formula, Name, Params};

/// The names that expressions may use so far.
pub struct Names<'r> {
    reader: &'r Reader<'r>,
    /// How a message calls the component.
    owner: &'static str,
    pub names: Vec<String>,
}

impl<'r> Names<'r> {
    pub fn new(reader: &'r Reader<'r>, owner: &'static str) -> Self {
        Self { reader, owner, names: Vec::new() }
    }

    pub fn has(&self, name: &Name) -> bool {
        self.names.contains(&name.text)
    }

    pub fn define(&mut self, name: &Name) {
        self.reader.identifier(name);
        if self.has(name) {
            self.reader.refuse(name.at, format!("{} already has something called `{name}`", self.owner));
        }
        self.names.push(name.text.clone());
    }

    pub fn check(&self, formula: &Formula) {
        let known: Vec<&str> = self.names.iter().map(String::as_str).collect();
        self.reader.scope(formula, &known, &format!("at this point, {} has nothing called", self.owner));
    }

    pub fn params(&mut self, node: &Node) -> Params {
        let mut params = Params::default();
        for (name, quantity) in self.reader.free_params(node) {
            self.define(&name);
            params.0.push((name.text, quantity));
        }
        params
    }

    /// States, whose initial values may use the names so far.
    pub fn states(&mut self, node: &Node) -> Assignments {
        let states = assignments(self.reader, node, "states");
        for (_, initial) in &states {
            self.check(initial);
        }
        for (name, _) in &states {
            self.define(name);
        }
        self.names.push("t".into());
        states
    }
}

/// Whether a list has an assignment to this name.
pub fn assigns(list: &Assignments, name: &Name) -> bool {
    list.iter().any(|(target, _)| target.text == name.text)
}

/// A map of names to expressions, or a list of such maps, in which a name may come again.
pub fn assignments(reader: &Reader, node: &Node, key: &str) -> Assignments {
    let maps = node.get(key).map(|given| reader.items(given)).unwrap_or_default();
    let entries = maps.iter().flat_map(|map| match map.text() {
        Some(name) if key == "outputs" => vec![(Name::new(name, map.at), map)],
        _ => reader.entries(map, &format!("`{key}`")),
    });
    let read = |(name, value): (Name, &Node)| {
        let formula =
            reader.formula(value, &name.text).or_else(|| reader.formula(&Node::text_at("0", value.at), key))?;
        Some((name, formula))
    };
    entries.filter_map(read).collect()
}

/// Whether any of some names is worked out from another, through any chain of these assignments.
pub fn depend_on<'a>(names: impl Iterator<Item = &'a str>, other: &str, lists: &[&'a Assignments]) -> bool {
    let mut pending: Vec<&str> = names.collect();
    let mut seen = HashSet::new();
    while let Some(name) = pending.pop() {
        if seen.insert(name) {
            let formulas = lists.iter().copied().flatten().filter(|(target, _)| target.text == name);
            pending.extend(formulas.flat_map(|(_, formula)| &formula.expr.names).map(|(read, _)| read.as_str()));
        }
    }
    seen.contains(other)
}
