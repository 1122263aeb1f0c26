//! A device written as assignments.

use std::sync::Arc;

use serde_json::{Value, json};

use super::names::{Names, assignments, assigns};
use super::values::Values;
use crate::components::{Component, Declaration, Kind, Pace, Pins, Site, Traits, Type};
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::read::{Reader, suggest};
use crate::plan::{Assignments, Name, Params};
use crate::sim::Tick;

const KEYS: [Key; 2] = [key("states", Shape::Assignments), key("each_tick", Shape::Assignments)];

pub static DEVICE: Type = Type {
    name: "equations",
    doc: "Any logic, written in the plan.",
    traits: Traits::built_in(Pace::Arithmetic),
    keys: &KEYS,
    defaults: Params::default,
    offer: Some(|| json!({})),
    read,
    hand_over: None,
};

#[derive(Debug)]
pub struct Logic {
    /// What its expressions call the signals that it reads and writes.
    pub reads: Vec<Name>,
    pub writes: Vec<Name>,
    pub states: Assignments,
    pub each_tick: Assignments,
}

fn read(reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    let Declaration { node, params, reads, writes, .. } = declaration;
    let mut scope = Names::new(reader, "the device");
    *params = scope.params(node);
    let states = scope.states(node);
    let each_tick = assignments(reader, node, "each_tick");
    let is_read = |name: &Name| each_tick.iter().any(|(_, formula)| formula.expr.reads(&name.text));
    let is_written = |name: &Name| writes.iter().any(|write| write.text == name.text);
    // Of the default `reads`, only those that it uses are kept.
    if node.get("reads").is_none() {
        reads.retain(|name| is_read(name) && !scope.has(name));
    }
    let inputs = reads.iter().filter(|name| !is_written(name));
    for name in inputs.chain(writes.iter().filter(|name| !assigns(&states, name))) {
        scope.define(name);
    }
    let given = scope.names.len();
    for (name, formula) in &each_tick {
        scope.check(formula);
        if is_written(name) || assigns(&states, name) || scope.names[given..].contains(&name.text) {
            continue;
        }
        if scope.has(name) {
            let why = format!("`{name}` is given to the device, which cannot assign it; use a state or a new name");
            reader.refuse(name.at, why);
        } else if is_read(name) {
            scope.define(name);
        } else {
            let targets = writes.iter().chain(states.iter().map(|state| &state.0)).map(|name| name.text.as_str());
            let hint = suggest(&name.text, targets);
            reader.refuse(name.at, format!("`{name}` is not a state or a write, and nothing uses it; {hint}"));
        }
    }
    for write in writes.iter().filter(|write| !assigns(&states, write) && !assigns(&each_tick, write)) {
        reader.refuse(write.at, format!("the device writes `{write}`, but `each_tick` never assigns it"));
    }
    Some(Arc::new(Logic { reads: reads.clone(), writes: writes.clone(), states, each_tick }))
}

impl Kind for Logic {
    fn type_name(&self) -> &str {
        DEVICE.name
    }

    fn traits(&self) -> Traits {
        DEVICE.traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, _: &Site) {
        let mut values = Values::new(tick.scope, pins.dt(tick.timeline), &pins.params, |param| tick.free_param(param));
        let initial = values.of_all(&self.states);
        let mut carried: Vec<_> =
            self.states.iter().zip(initial).map(|((name, _), initial)| (name, tick.state(initial))).collect();
        // A write is a state too, if it is read before it is assigned.
        for write in self.writes.iter().filter(|write| !assigns(&self.states, write)) {
            let assigned = self.each_tick.iter().position(|(name, _)| name.text == write.text).unwrap_or_default();
            if self.each_tick[..=assigned].iter().any(|(_, formula)| formula.expr.reads(&write.text)) {
                carried.push((write, tick.state(0.0)));
            }
        }
        for (name, &read) in self.reads.iter().zip(&pins.reads) {
            values.define(&name.text, tick.read(read));
        }
        for (name, state) in &carried {
            values.define(&name.text, state.now);
        }
        if self.each_tick.iter().any(|(_, formula)| formula.expr.reads("t")) {
            values.define("t", tick.time());
        }
        values.assign(&self.each_tick);
        for (name, state) in &carried {
            tick.keep(state, values.get(name));
        }
        for (name, &signal) in self.writes.iter().zip(&pins.writes) {
            tick.write(signal, values.get(name));
        }
    }

    fn document(&self, _: &Component, _: Place) -> Value {
        keys::object(&KEYS, [&self.states, &self.each_tick].map(keys::assignments))
    }
}
