//! The names that a component's own expressions may use.

use std::collections::HashSet;

use crate::plan::read::{Node, Reader};
use crate::plan::{Assignments, Domain, Formula, Name, Number, Params, Quantity};

/// The names that expressions may use so far.
pub struct Names<'r> {
    reader: &'r Reader<'r>,
    /// How a message calls the component.
    owner: &'static str,
    pub names: Vec<String>,
    /// Each of the plan's `params` that its expressions read, where the first does.
    borrowed: Vec<Name>,
}

impl<'r> Names<'r> {
    pub fn new(reader: &'r Reader<'r>, owner: &'static str) -> Self {
        Self { reader, owner, names: Vec::new(), borrowed: Vec::new() }
    }

    pub fn has(&self, name: &Name) -> bool {
        self.names.contains(&name.text)
    }

    pub fn define(&mut self, name: &Name) {
        if self.reader.is_param(&name.text) {
            let why =
                format!("`{name}` is one of the plan's `params`, so {} cannot have another; rename one", self.owner);
            self.reader.refuse(name.at, why);
        }
        self.add(name);
    }

    fn add(&mut self, name: &Name) {
        self.reader.identifier(name);
        if self.has(name) {
            self.reader.refuse(name.at, format!("{} already has something called `{name}`", self.owner));
        }
        self.names.push(name.text.clone());
    }

    pub fn check(&mut self, formula: &Formula) {
        for name in formula.expr.read_names().filter(|name| self.reader.is_param(name)) {
            if !self.names.iter().chain(self.borrowed.iter().map(|known| &known.text)).any(|known| known == name) {
                self.borrowed.push(Name::new(name, formula.at));
            }
        }
        let known: Vec<&str> = self.names.iter().map(String::as_str).collect();
        self.reader.scope(formula, &known, &format!("at this point, {} has nothing called", self.owner));
    }

    /// Adds those of the plan's `params` that were read to a component's own.
    pub fn lend_params(&self, params: &mut Params) {
        for name in &self.borrowed {
            let number = self.reader.parameter(&Node::text_at(&name.text, name.at), &name.text, Domain::Any);
            params.0.push((name.text.clone(), Quantity::Number(Number { is_borrowed: true, ..number })));
        }
    }

    pub fn params(&mut self, node: &Node) -> Params {
        let mut params = Params::default();
        for (name, quantity) in self.reader.free_params(node) {
            let formula = quantity.numbers().first().and_then(|number| number.formula.as_ref());
            let is_handed_on = formula.is_some_and(|formula| formula.expr.name() == Some(&name.text));
            if is_handed_on {
                self.add(&name)
            } else {
                self.define(&name)
            }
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
