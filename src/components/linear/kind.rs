//! The built-in linear plants as components.

use std::sync::Arc;

use serde_json::{Value, json};

use super::realise::BuiltIn;
use super::small_signal::SmallSignalPlant;
use super::{LinearLaw, LinearModel, MAX_STATES, Sampled, Solver};
use crate::compile;
use crate::components::{Component, Declaration, Kind, Limit, Pace, Pins, Site, Traits, Type};
use crate::margins::Linearisation;
use crate::plan::Domain::Any;
use crate::plan::keys::{self, Key, Place, Shape, key, words};
use crate::plan::read::Reader;
use crate::plan::{Name, Number, Params, Quantity, Rule};
use crate::sim::{Param, Tick};

/// Only `state_space` has more than the first.
const KEYS: [Key; 4] = [
    key("solver", Shape::Choice(|| words(&SOLVERS))),
    key("inputs", Shape::Names),
    key("outputs", Shape::Names),
    key("initial", Shape::Either(&[Shape::Number, Shape::ListOf(&Shape::Number)])),
];

const SOLVERS: [(&str, Solver); 2] = [("exact", Solver::Exact), ("euler", Solver::Euler)];

const TRAITS: Traits = Traits::built_in(Pace::Arithmetic);

macro_rules! linear_type {
    ($model:expr, $keys:expr) => {
        Type {
            name: $model.name(),
            doc: $model.doc(),
            traits: TRAITS,
            keys: $keys,
            defaults: || $model.defaults(),
            offer: Some(|| offer($model)),
            read: |reader, declaration| read($model, reader, declaration),
            hand_over: None,
        }
    };
}

pub static ACTUATOR: Type = linear_type!(LinearModel::Actuator, &[KEYS[0], KEYS[1], KEYS[2]]);
pub static FIRST_ORDER: Type = linear_type!(LinearModel::FirstOrder, &[KEYS[0], KEYS[1], KEYS[2]]);
pub static DC_MOTOR: Type = linear_type!(LinearModel::DcMotor, &[KEYS[0], KEYS[1], KEYS[2]]);
pub static TRANSFER_FUNCTION: Type = linear_type!(LinearModel::TransferFunction, &[KEYS[0], KEYS[1], KEYS[2]]);
pub static STATE_SPACE: Type = linear_type!(LinearModel::StateSpace, &KEYS);

#[derive(Clone, Copy, Debug)]
pub struct LinearPlant {
    pub model: LinearModel,
    pub solver: Solver,
}

/// A model's defaults as a form shows them: null where there is none, and a polynomial as text.
fn offer(model: LinearModel) -> Value {
    let shown = |quantity| match quantity {
        Quantity::Number(number) => json!(number.value),
        Quantity::List(terms) => json!(terms.iter().map(|term| term.value.to_string()).collect::<Vec<_>>().join(" ")),
        Quantity::Matrix(_) | Quantity::Text(_) => Value::Null,
    };
    model.defaults().0.into_iter().map(|(name, quantity)| (name, shown(quantity))).collect()
}

fn read(model: LinearModel, reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    let node = declaration.node;
    let mut solver = Solver::Exact;
    if let Some(given) = node.get("solver") {
        solver = reader.choice(given, "solver", &SOLVERS).unwrap_or(solver);
        if solver == Solver::Euler && model == LinearModel::TransferFunction {
            let why = "`solver: euler` needs states, and a G(s) has none of its own; remove it, or use `state_space`";
            reader.refuse(given.at, why);
        }
    }
    declaration.read_declared_params(reader);
    declaration.at = node.get("params").map_or(node.at, |params| params.at);
    if model == LinearModel::StateSpace {
        read_state_space(reader, declaration)?;
    } else {
        name_signals(reader, declaration, [1, 1]);
    }
    Some(Arc::new(LinearPlant { model, solver }))
}

/// Checks that the matrices fit each other, and names their inputs and outputs.
fn read_state_space(reader: &Reader, plant: &mut Declaration) -> Option<()> {
    let node = plant.node;
    let size = |name| match plant.params.find(name) {
        Some(Quantity::Matrix(rows)) if !rows.is_empty() => Some((rows.len(), rows[0].len())),
        _ => None,
    };
    let place = |name| node.get("params").and_then(|params| params.get(name)).map_or(plant.at, |node| node.at);
    let (Some((n, _)), Some((_, m)), Some((p, _))) = (size("A"), size("B"), size("C")) else {
        return reader.fail(plant.at, "a `state_space` plant needs the matrices `A`, `B` and `C` under `params`");
    };
    if n.max(m).max(p) > MAX_STATES {
        return reader
            .fail(place("A"), format!("the plant is past the limit of {MAX_STATES} states, inputs or outputs"));
    }
    let no_d = plant.params.list("D").iter().all(|d| d.is(0.0)) && size("D").is_none_or(|size| size == (1, 1));
    let mistakes = reader.mistakes();
    for (name, wanted) in [("A", (n, n)), ("B", (n, m)), ("C", (p, n)), ("D", (p, m))] {
        if let Some(found) = size(name).filter(|&found| found != wanted && !(name == "D" && no_d)) {
            let sizes = format!("{} by {}, not {} by {}", wanted.0, wanted.1, found.0, found.1);
            reader
                .refuse(place(name), format!("with {n} states, {m} inputs and {p} outputs, `{name}` must be {sizes}"));
        }
    }
    let zeros = |count| vec![Number::new(0.0, Any); count];
    if no_d {
        *plant.params.find_mut("D")? = Quantity::Matrix(vec![zeros(m); p]);
    }
    let initial = node.get("initial").map_or_else(|| zeros(n), |given| reader.parameters(given, "initial"));
    plant.params.0.push(("initial".into(), Quantity::List(initial)));
    name_signals(reader, plant, [m, p]);
    (reader.mistakes() == mistakes).then_some(())
}

fn name_signals(reader: &Reader, plant: &mut Declaration, [m, p]: [usize; 2]) {
    let node = plant.node;
    for (key, names, count) in [("inputs", &mut plant.reads, m), ("outputs", &mut plant.writes, p)] {
        if let Some(given) = node.get(key) {
            *names = reader.names(given, key);
            for name in names.iter() {
                reader.identifier(name);
            }
        }
        if names.len() != count {
            reader.refuse(
                node.get(key).unwrap_or(node).at,
                format!("the plant has {count} {key}; name each of them in `{key}`"),
            );
        }
    }
}

/// The parameters that limit the size of a plant's inputs.
fn input_limits(params: &Params) -> impl Iterator<Item = (&'static str, Param)> {
    ["u_max", "V_max"].into_iter().filter_map(|name| Some((name, params.optional(name)?)))
}

pub(super) fn limited<'s>(tick: &Tick<'s, '_>, params: &Params, input: compile::Value<'s>) -> compile::Value<'s> {
    let limit = input_limits(params).map(|(_, limit)| tick.param(limit)).reduce(compile::Value::min);
    limit.map_or(input, |limit| input.clamp(-limit, limit))
}

impl LinearPlant {
    /// `sizes` are the counts of its inputs and outputs.
    fn sampled(self, params: &Params, sizes: [usize; 2], dt: f64) -> Sampled {
        Sampled::new(Box::new(BuiltIn::new(self.model, params)), params, sizes, dt)
            .with(self.solver, self.dead_time(params))
    }

    fn linearise(self, linear: &Linearisation, pins: &Pins, tick: &mut Tick) {
        // Euler steps do not add up to one long step.
        let every = if self.solver == Solver::Exact { linear.stride } else { 1 };
        let sampled = self.sampled(&pins.params, [pins.reads.len(), pins.writes.len()], tick.timeline.time(every));
        let mut plant = SmallSignalPlant::new(sampled, pins, every);
        for Limit { signal, high, .. } in self.limits(pins) {
            plant.limits.push((signal, linear.watch(tick, tick.signal(signal).abs().at_least(tick.param(high)))));
        }
        linear.add(plant);
    }

    /// States past those that are given an `initial` value start at zero.
    pub(super) fn law<'s>(
        self,
        tick: &mut Tick<'s, '_>,
        params: &Params,
        sizes: [usize; 2],
        initial: &[compile::Value<'s>],
    ) -> LinearLaw<'s> {
        let sampled = self.sampled(params, sizes, tick.timeline.dt());
        let zero = tick.scope.constant(0.0);
        let states = (0..sampled.states()).map(|i| tick.state(initial.get(i).copied().unwrap_or(zero))).collect();
        let mut law = LinearLaw::new(tick, sampled, states);
        let shown: Vec<bool> = (0..law.states.len()).map(|state| law.reads_out(state)).collect();
        law.show_overflows(|state| shown[state]);
        law
    }
}

impl Kind for LinearPlant {
    fn type_name(&self) -> &str {
        self.model.name()
    }

    fn traits(&self) -> Traits {
        TRAITS
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        let initial: Vec<compile::Value> =
            pins.params.list("initial").into_iter().map(|state| tick.param(state)).collect();
        let law = self.law(tick, &pins.params, [pins.reads.len(), pins.writes.len()], &initial);
        let count = law.states.len();
        // Feed-through is of the input that was held over the tick before.
        let held: Vec<_> =
            (0..pins.reads.len()).map(|input| law.reads_out(count + input).then(|| tick.carried(0.0))).collect();
        let mut terms: Vec<compile::Value> = law.states.iter().map(|state| state.now).collect();
        terms.extend(held.iter().map(|held| held.as_ref().map_or(tick.scope.constant(0.0), |held| held.now)));
        for (&signal, output) in pins.writes.iter().zip(law.outputs(&terms)) {
            tick.write(signal, output);
        }
        let (plant, pins, linear) = (*self, pins.clone(), site.linear.cloned());
        tick.defer(move |tick| {
            if let Some(linear) = linear {
                plant.linearise(&linear, &pins, tick);
            }
            let mut inputs: Vec<_> =
                pins.reads.iter().map(|read| limited(tick, &pins.params, tick.signal(read.signal))).collect();
            if let Some(disturbance) = pins.disturbance {
                inputs[0] = inputs[0] + tick.signal(disturbance);
            }
            let next = law.advance(tick, &inputs);
            for (held, &input) in held.iter().zip(&next[count..]) {
                if let Some(held) = held {
                    tick.keep(held, input);
                }
            }
        });
    }

    fn document(&self, plant: &Component, _: Place) -> Value {
        let solver = keys::word(&SOLVERS, self.solver);
        if self.model != LinearModel::StateSpace {
            let renamed = |names: &[Name], usual| if names[0].text == usual { Value::Null } else { keys::names(names) };
            let (inputs, outputs) = (renamed(&plant.reads, "command"), renamed(&plant.writes, "measurement"));
            return keys::object(&KEYS, [solver, inputs, outputs, Value::Null]);
        }
        let initial = plant.params.document()["initial"].take();
        keys::object(&KEYS, [solver, keys::names(&plant.reads), keys::names(&plant.writes), initial])
    }

    fn rules(&self, params: &Params, _: f64) -> Vec<Rule> {
        let mut rules = Vec::new();
        match self.model {
            LinearModel::TransferFunction => {
                let den = params.list("den");
                let order = den.len().saturating_sub(1);
                if order > MAX_STATES {
                    rules.push(Rule::Broken(format!("G(s) has order {order}, past the limit of {MAX_STATES} states")));
                }
                rules.push(Rule::Proper { num: params.list("num"), den });
            }
            LinearModel::StateSpace => {
                let states = params.list("A").len().isqrt();
                if params.list("initial").len() != states {
                    rules.push(Rule::Broken(format!("`initial` needs a value for each of the {states} states")));
                }
            }
            _ => {}
        }
        rules
    }

    fn dead_time(&self, params: &Params) -> Option<Param> {
        params.optional("delay").filter(|delay| !delay.is(0.0))
    }

    fn limits(&self, pins: &Pins) -> Vec<Limit> {
        let on = |signal| input_limits(&pins.params).map(move |(name, high)| Limit { signal, low: None, high, name });
        pins.reads.iter().flat_map(|read| on(read.signal)).collect()
    }
}
