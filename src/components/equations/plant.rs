//! A plant written as differential equations.

use std::sync::Arc;

use serde_json::{Value, json};

use super::scope::{Scope, assignments, assigns};
use crate::blocks::{EquationPlant, Equations, Wires};
use crate::components::{Component, Declaration, Kind, Pace, Pins, Site, Traits, Type};
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::read::{Reader, suggest};
use crate::plan::{Assignments, Name, Params};
use crate::sim::Block;

const MAX_STATES: usize = 256;

const KEYS: [Key; 5] = [
    key("inputs", Shape::Names),
    key("states", Shape::Assignments),
    key("let", Shape::Assignments),
    key("derivatives", Shape::Assignments),
    key("outputs", Shape::Either(&[Shape::Names, Shape::Assignments])).required(),
];

pub static PLANT: Type = Type {
    name: "equations",
    doc: "Any dynamics, written in the plan.",
    traits: Traits::built_in(Pace::Integrated),
    keys: &KEYS,
    defaults: Params::default,
    offer: Some(|| json!({})),
    read,
    hand_over: None,
};

#[derive(Debug)]
pub struct Dynamics {
    pub inputs: Vec<Name>,
    pub states: Assignments,
    pub lets: Assignments,
    /// In the order of `states`.
    pub derivatives: Assignments,
    pub outputs: Assignments,
}

fn read(reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    let node = declaration.node;
    let mut scope = Scope::new(reader, "the plant");
    declaration.params = scope.params(node);
    let states = scope.states(node);
    if states.len() > MAX_STATES {
        return reader.fail(node.at, format!("the plant has {} states, past the limit of {MAX_STATES}", states.len()));
    }
    if let Some(given) = node.get("inputs") {
        declaration.reads = reader.names(given, "inputs");
    }
    for input in &declaration.reads {
        scope.define(input);
    }
    let lets = assignments(reader, node, "let");
    for (name, formula) in &lets {
        scope.check(formula);
        scope.define(name);
    }
    let given = assignments(reader, node, "derivatives");
    let outputs = assignments(reader, node, "outputs");
    for (_, formula) in given.iter().chain(&outputs) {
        scope.check(formula);
    }
    for (name, _) in &outputs {
        reader.identifier(name);
    }
    let derivatives = in_order_of(reader, &states, &given);
    for (name, key) in [("delay", "delay"), ("u_max", "min` and `max")] {
        let used =
            [&states, &lets, &given, &outputs].into_iter().flatten().any(|(_, formula)| formula.expr.reads(name));
        if let Some(param) = node.get("params").and_then(|params| params.get(name)).filter(|_| !used) {
            let why =
                format!("`{name}` acts on linear plants only, and no equation uses it; use `{key}` under `actuators`");
            reader.refuse(param.at, why);
        }
    }
    if outputs.is_empty() {
        return reader.fail(node.at, "an `equations` plant needs `outputs`, such as {measurement: x}");
    }
    declaration.writes = outputs.iter().map(|(name, _)| name.clone()).collect();
    Some(Arc::new(Dynamics { inputs: declaration.reads.clone(), states, lets, derivatives, outputs }))
}

/// Each state's derivative, of which there must be exactly one.
fn in_order_of(reader: &Reader, states: &Assignments, given: &Assignments) -> Assignments {
    for (i, (name, _)) in given.iter().enumerate() {
        if !assigns(states, name) {
            let hint = suggest(&name.text, states.iter().map(|state| state.0.text.as_str()));
            reader.refuse(name.at, format!("the plant has no state `{name}`; {hint}"));
        } else if given[..i].iter().any(|earlier| earlier.0.text == name.text) {
            reader.refuse(name.at, format!("the derivative of `{name}` is given twice"));
        }
    }
    let mut derivatives = Vec::new();
    for (state, _) in states {
        match given.iter().find(|(name, _)| name.text == state.text) {
            Some(derivative) => derivatives.push(derivative.clone()),
            None => reader.refuse(state.at, format!("the state `{state}` has no entry in `derivatives`")),
        }
    }
    derivatives
}

impl Kind for Dynamics {
    fn type_name(&self) -> &str {
        PLANT.name
    }

    fn traits(&self) -> Traits {
        PLANT.traits
    }

    fn build(&self, pins: &Pins, wires: Wires, _: &Site) -> Box<dyn Block> {
        let mut equations = Equations::new(&pins.params, self, wires.writes[0].width(), wires.timeline.dt());
        match equations.as_linear(&wires.terminals(), &wires.timeline) {
            Some(linear) => Box::new(linear),
            None => Box::new(EquationPlant::new(equations, wires.terminals(), &wires.timeline)),
        }
    }

    fn document(&self, _: &Component, _: Place) -> Value {
        let [states, lets, derivatives, outputs] =
            [&self.states, &self.lets, &self.derivatives, &self.outputs].map(keys::assignments);
        keys::object(&KEYS, [keys::names(&self.inputs), states, lets, derivatives, outputs])
    }
}
