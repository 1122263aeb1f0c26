//! Reads plants and devices that are written as equations.

use std::sync::Arc;

use super::diagnostic::suggest;
use super::number::Params;
use super::reader::Reader;
use super::spec::{Assignments, Dynamics, Formula, Logic, Name, Plant, PlantKind};
use super::tree::Node;

/// The most states of an equation plant.
const MAX_STATES: usize = 256;

/// The names that expressions may use so far.
struct Scope<'r> {
    reader: &'r Reader<'r>,
    owner: &'static str,
    names: Vec<String>,
}

impl Scope<'_> {
    fn has(&self, name: &Name) -> bool {
        self.names.contains(&name.text)
    }

    fn define(&mut self, name: &Name) {
        self.reader.identifier(name);
        if self.has(name) {
            self.reader.refuse(name.at, format!("{} already has something called `{name}`", self.owner));
        }
        self.names.push(name.text.clone());
    }

    fn check(&self, formula: &Formula) {
        let known: Vec<&str> = self.names.iter().map(String::as_str).collect();
        self.reader.scope(formula, &known, &format!("at this point, {} has nothing called", self.owner));
    }

    fn params(&mut self, node: &Node) -> Params {
        let params = self.reader.free_params(node);
        params.iter().for_each(|(name, _)| self.define(name));
        Params(params.into_iter().map(|(name, quantity)| (name.text, quantity)).collect())
    }

    /// States, whose initial values may use the names so far.
    fn states(&mut self, node: &Node) -> Assignments {
        let states = assignments(self.reader, node, "states");
        states.iter().for_each(|(_, initial)| self.check(initial));
        states.iter().for_each(|(name, _)| self.define(name));
        self.names.push("t".into());
        states
    }
}

/// A map of names to expressions, or a list of such maps, in which a name may come again.
fn assignments(reader: &Reader, node: &Node, key: &str) -> Assignments {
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

pub(super) fn plant(reader: &Reader, node: &Node) -> Option<Plant> {
    reader.keys(node, "an `equations` plant", &["type", "params", "inputs", "states", "let", "derivatives", "outputs"]);
    let mut scope = Scope { reader, owner: "the plant", names: Vec::new() };
    let params = scope.params(node);
    let states = scope.states(node);
    if states.len() > MAX_STATES {
        return reader.fail(node.at, format!("the plant has {} states, past the limit of {MAX_STATES}", states.len()));
    }
    let inputs =
        node.get("inputs").map_or_else(|| vec![Name::new("command", node.at)], |given| reader.names(given, "inputs"));
    inputs.iter().for_each(|input| scope.define(input));
    let lets = assignments(reader, node, "let");
    for (name, formula) in &lets {
        scope.check(formula);
        scope.define(name);
    }
    let (given, outputs) = (assignments(reader, node, "derivatives"), assignments(reader, node, "outputs"));
    given.iter().chain(&outputs).for_each(|(_, formula)| scope.check(formula));
    outputs.iter().for_each(|(name, _)| reader.identifier(name));
    for (i, (name, _)) in given.iter().enumerate() {
        if !states.iter().any(|state| state.0.text == name.text) {
            let hint = suggest(&name.text, states.iter().map(|state| state.0.text.as_str()));
            reader.refuse(name.at, format!("the plant has no state `{name}`; {hint}"));
        } else if given[..i].iter().any(|earlier| earlier.0.text == name.text) {
            reader.refuse(name.at, format!("the derivative of `{name}` is given twice"));
        }
    }
    let derivative = |(state, _): &(Name, Formula)| {
        let found = given.iter().find(|derivative| derivative.0.text == state.text).cloned();
        found.or_else(|| reader.fail(state.at, format!("the state `{state}` has no entry in `derivatives`")))
    };
    let derivatives: Assignments = states.iter().filter_map(derivative).collect();
    for (name, key) in [("delay", "delay"), ("u_max", "min` and `max")] {
        let used =
            [&states, &lets, &given, &outputs].into_iter().flatten().any(|(_, formula)| formula.expr.reads(name));
        if let Some(param) = node.get("params").and_then(|params| params.get(name)).filter(|_| !used) {
            reader.refuse(
                param.at,
                format!("`{name}` acts on linear plants only, and no equation uses it; use `{key}` under `actuators`"),
            );
        }
    }
    if outputs.is_empty() {
        return reader.fail(node.at, "an `equations` plant needs `outputs`, such as {measurement: x}");
    }
    let names = outputs.iter().map(|output| output.0.clone()).collect();
    let kind = PlantKind::Equations(Arc::new(Dynamics { states, lets, derivatives, outputs }));
    Some(Plant { kind, params, inputs, outputs: names, at: node.at })
}

/// A device's parameters and equations. Of the default `reads`, only those that it uses are kept.
pub(super) fn device(reader: &Reader, node: &Node, reads: &mut Vec<Name>, writes: &[Name]) -> (Params, Logic) {
    let mut scope = Scope { reader, owner: "the device", names: Vec::new() };
    let params = scope.params(node);
    let states = scope.states(node);
    let each_tick = assignments(reader, node, "each_tick");
    let is_read = |name: &Name| each_tick.iter().any(|(_, formula)| formula.expr.reads(&name.text));
    if node.get("reads").is_none() {
        reads.retain(|name| is_read(name) && !scope.has(name));
    }
    let is_written = |name: &Name| writes.iter().any(|write| write.text == name.text);
    let is_state = |name: &Name| states.iter().any(|state| state.0.text == name.text);
    reads.iter().filter(|name| !is_written(name)).for_each(|name| scope.define(name));
    writes.iter().filter(|name| !is_state(name)).for_each(|name| scope.define(name));
    let given = scope.names.len();
    for (name, formula) in &each_tick {
        scope.check(formula);
        if is_written(name) || is_state(name) || scope.names[given..].contains(&name.text) {
            continue;
        }
        if scope.has(name) {
            reader.refuse(
                name.at,
                format!("`{name}` is given to the device, which cannot assign it; use a state or a new name"),
            );
        } else if is_read(name) {
            scope.define(name);
        } else {
            let targets = writes.iter().chain(states.iter().map(|state| &state.0)).map(|name| name.text.as_str());
            reader.refuse(
                name.at,
                format!("`{name}` is not a state or a write, and nothing uses it; {}", suggest(&name.text, targets)),
            );
        }
    }
    for write in
        writes.iter().filter(|write| !is_state(write) && !each_tick.iter().any(|step| step.0.text == write.text))
    {
        reader.refuse(write.at, format!("the device writes `{write}`, but `each_tick` never assigns it"));
    }
    (params, Logic { states, each_tick })
}
