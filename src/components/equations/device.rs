//! A device written as assignments.

use std::sync::Arc;

use serde_json::{Value, json};

use super::names::{Names, assignments, assigns, depend_on};
use super::small_signal::{Jacobian, SmallSignalLogic};
use super::values::Values;
use crate::compile;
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
    scope.lend_params(params);
    Some(Arc::new(Logic { reads: reads.clone(), writes: writes.clone(), states, each_tick }))
}

impl Logic {
    fn values<'a, 's>(&self, pins: &'a Pins, tick: &Tick<'s, '_>) -> Values<'a, 's> {
        Values::new(tick.scope, pins.dt(tick.timeline), &pins.params, |param| tick.free_param(param))
    }

    /// What it keeps from tick to tick: its states, and each write that is read before it is assigned.
    fn remembered(&self) -> Vec<&Name> {
        let is_read_first = |write: &&Name| {
            let assigned = self.each_tick.iter().position(|(name, _)| name.text == write.text).unwrap_or_default();
            !assigns(&self.states, write)
                && self.each_tick[..=assigned].iter().any(|(_, formula)| formula.expr.reads(&write.text))
        };
        self.states.iter().map(|(name, _)| name).chain(self.writes.iter().filter(is_read_first)).collect()
    }

    /// From what it remembers and then its reads, to what it will remember and then its writes.
    fn tick<'s>(&self, pins: &Pins, tick: &mut Tick<'s, '_>, given: &[compile::Value<'s>]) -> Vec<compile::Value<'s>> {
        let mut values = self.values(pins, tick);
        let remembered = self.remembered();
        // A write that it also reads is as it remembers that.
        for (name, &value) in
            self.reads.iter().zip(&given[remembered.len()..]).chain(remembered.iter().copied().zip(given))
        {
            values.define(&name.text, value);
        }
        if self.each_tick.iter().any(|(_, formula)| formula.expr.reads("t")) {
            values.define("t", tick.time());
        }
        values.assign(&self.each_tick);
        remembered.into_iter().chain(&self.writes).map(|name| values.get(name)).collect()
    }
}

impl Kind for Logic {
    fn type_name(&self) -> &str {
        DEVICE.name
    }

    fn traits(&self) -> Traits {
        DEVICE.traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        let initial = self.values(pins, tick).of_all(&self.states);
        let remembered = self.remembered();
        let initial = initial.into_iter().chain(std::iter::repeat(tick.scope.constant(0.0)));
        let states: Vec<_> = initial.take(remembered.len()).map(|initial| tick.state(initial)).collect();
        let mut given: Vec<_> = states.iter().map(|state| state.now).collect();
        given.extend(pins.reads.iter().map(|&read| tick.read(read)));
        let results = self.tick(pins, tick, &given);
        for (state, &next) in states.iter().zip(&results) {
            tick.keep(state, next);
        }
        for (&signal, &value) in pins.writes.iter().zip(&results[states.len()..]) {
            tick.write(signal, value);
        }
        if let Some(linear) = site.linear {
            let leaves: Vec<_> = given.iter().map(|_| tick.scope.fixed(0.0)).collect();
            let results = self.tick(pins, tick, &leaves);
            let actual: Vec<_> = leaves.iter().copied().zip(given).collect();
            let jacobian = Jacobian::new(linear, tick, [&results, &leaves], &actual);
            let every = pins.every(tick.timeline);
            linear.add(SmallSignalLogic { jacobian, states: states.len(), pins: pins.clone(), every });
        }
    }

    fn depends_on(&self, param: &str) -> bool {
        depend_on(self.writes.iter().map(|write| write.text.as_str()), param, &[&self.states, &self.each_tick])
    }

    fn document(&self, _: &Component, _: Place) -> Value {
        keys::object(&KEYS, [&self.states, &self.each_tick].map(keys::assignments))
    }
}
