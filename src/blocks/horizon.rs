//! How long a substep may be before it could pass over something unseen: a pulse, a narrow window, a table's point.
//!
//! Error control sees only what its stages sample. So each switch, and each fast function of the time, tells from its
//! present rate when it will next matter.

use super::integrator::System;
use crate::expr::{Graph, Id, Node, Op};

/// Seconds until `value`, changing at `rate`, reaches the next multiple of `spacing`.
fn to_next_multiple(graph: &mut Graph, value: Id, rate: Id, spacing: Id) -> Id {
    let (direction, size, speed) =
        (graph.unary(Op::Sign, rate), graph.unary(Op::Abs, spacing), graph.unary(Op::Abs, rate));
    let (ahead, back) = (graph.binary(Op::Mul, value, direction), graph.constant(-1.0));
    let behind = graph.binary(Op::Mul, ahead, back);
    let distance = graph.binary(Op::Mod, behind, size);
    graph.binary(Op::Div, distance, speed)
}

/// The horizon of one node, if it has one. It may be negative or NaN, for none.
fn of_node(graph: &mut Graph, id: Id, seeds: &[(Id, Id)], is_of_time: bool) -> Option<Id> {
    let Node::Apply(op, [a, b, _]) = graph.nodes[id] else { return None };
    let value = match op {
        Op::Less | Op::AtMost => graph.binary(Op::Sub, a, b),
        Op::Min | Op::Max if is_of_time => graph.binary(Op::Sub, a, b),
        Op::Round => graph.with(Op::Add, a, 0.5),
        Op::Sign | Op::Floor | Op::Mod | Op::Table(_) => a,
        Op::Abs | Op::Exp | Op::Tanh | Op::Sin | Op::Cos if is_of_time => a,
        _ => return None,
    };
    let (rate, one) = (graph.rates(&[value], seeds)[0]?, graph.constant(1.0));
    Some(match op {
        Op::Floor | Op::Round => to_next_multiple(graph, value, rate, one),
        Op::Mod => to_next_multiple(graph, value, rate, b),
        Op::Table(table) => graph.binary(Op::NextPoint(table), value, rate),
        Op::Exp | Op::Tanh | Op::Sin | Op::Cos => {
            // The argument may move by 2, or for the two that flatten out, by half of its size.
            let (size, speed) = (graph.unary(Op::Abs, value), graph.unary(Op::Abs, rate));
            let half = graph.with(Op::Mul, size, if matches!(op, Op::Exp | Op::Tanh) { 0.5 } else { 0.0 });
            let stride = graph.with(Op::Max, half, 2.0);
            graph.binary(Op::Div, stride, speed)
        }
        _ => {
            let approach = graph.unary(Op::Neg, rate);
            graph.binary(Op::Div, value, approach)
        }
    })
}

/// The nearest horizon among the parts of `original` that depend on the time alone, and among those that depend on the
/// states. `None` if there are no such parts.
pub(super) fn nearest(system: &mut System, original: &[Id]) -> Option<[Id; 2]> {
    let System { compiler, slopes, states, t, .. } = system;
    let graph = &mut compiler.graph;
    let (moving, timed, zero, never) =
        (graph.depending_on(states), graph.depending_on(&[*t]), graph.constant(0.0), graph.constant(f64::INFINITY));
    let seeds: Vec<(Id, Id)> =
        states.iter().copied().zip(slopes.iter().copied()).chain([(*t, graph.constant(1.0))]).collect();
    let mut nearest = [never; 2];
    for id in graph.needed(original).into_iter().filter(|&id| moving[id] || timed[id]) {
        if let Some(horizon) = of_node(graph, id, &seeds, !moving[id]) {
            let is_ahead = graph.binary(Op::AtMost, zero, horizon);
            let ahead = graph.apply(Op::If, [is_ahead, horizon, never]);
            let least = &mut nearest[usize::from(moving[id])];
            *least = graph.binary(Op::Least, *least, ahead);
        }
    }
    Some(nearest).filter(|nearest| *nearest != [never; 2])
}
