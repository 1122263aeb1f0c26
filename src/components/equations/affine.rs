//! Finds the equation plants that are linear in their states, so that they can be advanced exactly.

use std::collections::HashSet;

use super::dynamics::{Dynamics, Variables};
use super::values::Values;
use crate::compile::{Program, Routine, Scope, Value};
use crate::components::linear::{Continuous, Realisation};
use crate::expr::Op;
use crate::lanes::{Column, Shape};
use crate::plan::Params;
use crate::sim::{Batch, SweptColumns};

/// x' = A x + f. `None` is zero.
pub struct Affine<'s> {
    /// The columns of A.
    weights: Vec<Vec<Option<Value<'s>>>>,
    pub forces: Vec<Option<Value<'s>>>,
}

/// Splits derivatives into weighted states and a rest, if no weight depends on a variable, and nothing on the time.
pub fn split<'s>(slopes: &[Value<'s>], Variables { states, inputs, time }: &Variables<'s>) -> Option<Affine<'s>> {
    let scope = time.scope;
    let moves = scope.depending_on(states);
    let keeps_linear = |value: Value| match value.parts() {
        Some((Op::If, [condition, ..])) => !moves[condition.id],
        Some((op, _)) => matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Div),
        None => true,
    };
    if !scope.needed(slopes).into_iter().all(|value| value != *time && (!moves[value.id] || keeps_linear(value))) {
        return None;
    }
    let (zero, one) = (scope.constant(0.0), scope.constant(1.0));
    let weights: Vec<_> = states.iter().map(|&state| scope.rates(slopes, &[(state, one)])).collect();
    let varies = scope.depending_on(&[&states[..], inputs].concat());
    if weights.iter().flatten().flatten().any(|weight| varies[weight.id]) {
        return None;
    }
    let rest = scope.substitute(slopes, &states.iter().map(|&state| (state, zero)).collect::<Vec<_>>());
    let mut zeros = HashSet::new();
    for value in scope.needed(&rest) {
        let is_zero = |value: Value| zeros.contains(&value.id);
        let vanishes = match value.parts() {
            Some((Op::Add | Op::Sub, [a, b, _]) | (Op::If, [_, a, b])) => is_zero(a) && is_zero(b),
            Some((Op::Mul, [a, b, _])) => is_zero(a) || is_zero(b),
            Some((Op::Neg | Op::Div, [a, ..])) => is_zero(a),
            _ => value.number() == Some(0.0),
        };
        zeros.extend(vanishes.then_some(value.id));
    }
    Some(Affine {
        weights,
        forces: rest.into_iter().map(|force| (!zeros.contains(&force.id)).then_some(force)).collect(),
    })
}

/// The matrices of such a plant, worked out from each batch's parameters. Each force is an input of its own.
pub struct Matrices {
    swept: SweptColumns,
    program: Program,
    /// The columns of A.
    weights: Vec<Vec<Option<Column>>>,
    /// The state that each force drives.
    driven: Vec<usize>,
}

impl Matrices {
    /// The weights are needed before the tick's memory exists, so they have a scope of their own.
    pub fn of(dynamics: &Dynamics, params: &Params, dt: f64, width: usize) -> Option<Self> {
        let scope = Scope::new(Shape { width, rows: 1 });
        let swept = SweptColumns::default();
        let mut values = Values::new(&scope, dt, params, |param| swept.value(&scope, param));
        let leaves = |count: usize| (0..count).map(|_| scope.fixed(0.0)).collect();
        let variables = Variables {
            states: leaves(dynamics.states.len()),
            inputs: leaves(dynamics.inputs.len()),
            time: scope.fixed(0.0),
        };
        dynamics.define(&mut values, &variables);
        let Affine { weights, forces } = split(&values.of_all(&dynamics.derivatives), &variables)?;
        let mut routine = Routine::default();
        let mut column = |weight: Option<Value>| {
            let column = weight.map(|_| scope.memory.held())?;
            routine.start(&column, weight?);
            Some(column)
        };
        let weights = weights.into_iter().map(|weights| weights.into_iter().map(&mut column).collect()).collect();
        let driven = (0..forces.len()).filter(|&state| forces[state].is_some()).collect();
        Some(Self { swept, program: Program::new(&scope, &routine), weights, driven })
    }
}

impl Realisation for Matrices {
    fn states(&self) -> usize {
        self.weights.len()
    }

    fn prepare(&mut self, batch: &Batch) {
        self.swept.load(batch);
        self.program.reset();
    }

    fn fill(&self, _: &Batch, pack: usize, Continuous { system, .. }: &Continuous) {
        for (j, weights) in self.weights.iter().enumerate() {
            for (i, weight) in weights.iter().enumerate() {
                if let Some(weight) = weight {
                    system.at(i, j).copy(&weight.all()[pack]);
                }
            }
        }
        for (input, &state) in self.driven.iter().enumerate() {
            system.at(state, self.states() + input).fill(1.0);
        }
    }
}
