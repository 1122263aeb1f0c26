//! States that can die away toward zero and grow again, as an epidemic does.
//!
//! What such a state becomes depends on how small it got, so its error is held to a share of its present size.

use super::system::System;
use super::tolerance::SMALLEST_SIZE;
use crate::compile::Value;
use crate::expr::{IdMap, Op};

/// For each state that may vanish, the condition under which it may.
pub fn conditions<'s>(system: &System<'s>) -> Vec<Option<Value<'s>>> {
    let scope = system.scope;
    let nodes = scope.needed(&system.slopes);
    let moves = system.moving();
    let held = || nodes.iter().copied().filter(|node| !moves[node.id]);
    let zeros: Vec<Value> = held().filter(|node| node.parts().is_none() && node.fixed() == Some(0.0)).collect();
    let inputs: Vec<Value> = held().filter(|node| !node.is_steady()).collect();
    let always = Zeros::of(system, &nodes, &zeros);
    let undriven = Zeros::of(system, &nodes, &[&zeros[..], &inputs].concat());

    // Whether the inputs are zero has to be asked in every row, which is worth it only if a rate of growth can change.
    let is_undriven = undriven.has_changing_gain(system, &nodes, &inputs).then(|| {
        let zeroed = |&state: &Value<'s>| if undriven.has(state) { scope.constant(0.0) } else { state };
        let slopes = system.at(&system.slopes, &system.states.iter().map(zeroed).collect::<Vec<_>>(), system.time, &[]);
        let theirs = system.states.iter().zip(slopes).filter(|(state, _)| undriven.has(**state));
        theirs.fold(scope.constant(1.0), |all, (_, slope)| all & slope.equals(0.0))
    });
    let condition = |&state: &Value<'s>| match always.has(state) {
        true => Some(scope.constant(1.0)),
        false => is_undriven.filter(|_| undriven.has(state)),
    };
    system.states.iter().map(condition).collect()
}

/// The most states whose derivatives are all zero while they are, and the nodes that are then zero too.
struct Zeros(IdMap<bool>);

impl Zeros {
    fn of(system: &System, nodes: &[Value], given: &[Value]) -> Self {
        let mut states: Vec<usize> = (0..system.states.len()).collect();
        loop {
            let known = given.iter().chain(states.iter().map(|&state| &system.states[state]));
            let mut zeros = Self(known.map(|zero| (zero.id, true)).collect());
            for node in nodes {
                if node.parts().is_some_and(|(op, args)| keeps_zero(op, args.map(|arg| zeros.has(arg)))) {
                    zeros.0.insert(node.id, true);
                }
            }
            let count = states.len();
            states.retain(|&state| zeros.has(system.slopes[state]));
            if states.len() == count {
                return zeros;
            }
        }
    }

    fn has(&self, node: Value) -> bool {
        self.0.contains_key(&node.id)
    }

    /// Whether one of the states is multiplied by the time, an input, or a state that is not among them.
    fn has_changing_gain<'s>(&self, system: &System<'s>, nodes: &[Value<'s>], inputs: &[Value<'s>]) -> bool {
        let (own, mut others): (Vec<Value>, Vec<Value>) = system.states.iter().partition(|state| self.has(**state));
        others.extend(inputs.iter().chain([&system.time]));
        let (of_own, of_others) = (system.scope.depending_on(&own), system.scope.depending_on(&others));
        let scales = |value: Value, gain: Value| self.has(value) && of_own[value.id] && of_others[gain.id];
        nodes.iter().any(|node| matches!(node.parts(), Some((Op::Mul, [a, b, _])) if scales(a, b) || scales(b, a)))
    }
}

/// What stands for the range of such a state, in a step between two values.
pub fn size<'s>(before: Value<'s>, after: Value<'s>) -> Value<'s> {
    before.abs() + after.abs() + SMALLEST_SIZE
}

/// Whether an operation gives zero, given which of its arguments are.
fn keeps_zero(op: Op, [a, b, c]: [bool; 3]) -> bool {
    match op {
        Op::Neg | Op::Abs | Op::Sqrt | Op::Sin | Op::Tanh | Op::Finite | Op::Div | Op::Pow | Op::Root => a,
        Op::Add | Op::Sub | Op::Min | Op::Max | Op::Lesser | Op::Greater => a && b,
        Op::Mul => a || b,
        Op::MulAdd => (a || b) && c,
        Op::If => b && c,
        _ => false,
    }
}
