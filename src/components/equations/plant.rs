//! A plant written as differential equations.

use std::sync::Arc;

use serde_json::{Value, json};

use super::affine::{self, Matrices};
use super::dynamics::{Dynamics, Variables};
use super::names::{Names, assignments, assigns, depend_on};
use super::small_signal::{Jacobian, SmallSignalDynamics};
use super::values::Values;
use crate::compile::Scope;
use crate::components::linear::{self, LinearLaw, Sampled};
use crate::components::{Component, Declaration, Kind, Pace, Pins, Site, Traits, Type};
use crate::integrate::{Equations, integrate};
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::read::{Reader, suggest};
use crate::plan::{Assignments, Name, Params};
use crate::sim::{Carried, Tick};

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

fn read(reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    let node = declaration.node;
    let mut scope = Names::new(reader, "the plant");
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
    scope.lend_params(&mut declaration.params);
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

    fn build<'s>(&self, pins: &Pins, tick: &mut Tick<'s, '_>, site: &Site) {
        let scope: &Scope = tick.scope;
        let dt = tick.timeline.dt();
        let mut values = Values::new(scope, dt, &pins.params, |param| tick.free_param(param));
        let initial = values.of_all(&self.states);
        let states: Vec<Carried> = initial.iter().map(|&initial| tick.state(initial)).collect();
        // Outputs, and substeps, see the inputs as they were held over the tick before.
        let held: Vec<Carried> = pins.reads.iter().map(|_| tick.carried(0.0)).collect();
        let now = |carried: &[Carried<'s>]| carried.iter().map(|each| each.now).collect();
        let variables =
            Variables { states: now(&states), inputs: now(&held), time: scope.each_row(&scope.memory.held()) };
        self.define(&mut values, &variables);
        let slopes = values.of_all(&self.derivatives);
        let mut outputs = values.of_all(&self.outputs);
        let linear = site.linear.map(|linear| (linear.clone(), [&slopes[..], &outputs].concat()));
        let shown = scope.needed(&outputs);
        if shown.contains(&variables.time) {
            outputs = scope.substitute(&outputs, &[(variables.time, tick.time())]);
        }
        for (&signal, output) in pins.writes.iter().zip(outputs) {
            tick.write(signal, output);
        }
        for &(state, signal) in &pins.shown {
            tick.write(signal, states[state].now);
        }

        let affine = (states.len() <= linear::MAX_STATES).then(|| affine::split(&slopes, &variables)).flatten();
        let exact = affine.and_then(|affine| {
            let forces: Vec<_> = affine.forces.into_iter().flatten().collect();
            let matrices = Matrices::of(self, &pins.params, dt, scope.memory.shape().width)?;
            let sampled = Sampled::new(Box::new(matrices), &pins.params, [forces.len(), 0], dt);
            let mut law = LinearLaw::new(tick, sampled, states.clone());
            law.show_overflows(|state| shown.contains(&states[state].now));
            Some((law, forces))
        });
        let pins = pins.clone();
        tick.defer(move |tick| {
            let mut arriving: Vec<_> = pins.reads.iter().map(|read| tick.signal(read.signal)).collect();
            if let Some(disturbance) = pins.disturbance {
                arriving[0] = arriving[0] + tick.signal(disturbance);
            }
            for (held, &input) in
                held.iter().zip(&arriving).filter(|(held, _)| exact.is_none() || shown.contains(&held.now))
            {
                tick.keep(held, input);
            }
            let Variables { states: leaves, inputs, time } = variables;
            if let Some((linear, results)) = linear {
                let (every, dt) = (linear.stride, tick.timeline.time(linear.stride));
                let actual: Vec<_> =
                    inputs.iter().copied().zip(arriving.clone()).chain([(time, tick.time())]).collect();
                let jacobian = || Jacobian::new(&linear, tick, [&results, &[&leaves[..], &inputs].concat()], &actual);
                if let Some(plant) = SmallSignalDynamics::new(jacobian, leaves.len(), &pins, every, dt) {
                    linear.add(plant);
                }
            }
            match exact {
                Some((law, forces)) => {
                    let forces = scope.substitute(&forces, &inputs.into_iter().zip(arriving).collect::<Vec<_>>());
                    law.advance(tick, &forces);
                }
                None => integrate(tick, Equations { states, initial, inputs, time, slopes }, &arriving),
            }
        });
    }

    fn states(&self) -> Vec<&Name> {
        self.states.iter().map(|(name, _)| name).collect()
    }

    fn depends_on(&self, param: &str) -> bool {
        let outputs = self.outputs.iter().flat_map(|(_, formula)| formula.expr.read_names());
        let read = outputs.chain(self.states.iter().map(|(name, _)| name.text.as_str()));
        depend_on(read, param, &[&self.states, &self.lets, &self.derivatives])
    }

    fn document(&self, _: &Component, _: Place) -> Value {
        let [states, lets, derivatives, outputs] =
            [&self.states, &self.lets, &self.derivatives, &self.outputs].map(keys::assignments);
        keys::object(&KEYS, [keys::names(&self.inputs), states, lets, derivatives, outputs])
    }
}
