//! Lets a state slide along a switch, as a body that dry friction holds slides along zero speed.
//!
//! Where both sides of a switch push toward it, plain integration crosses it without end. Within a thin layer around
//! it, the derivatives are instead the blend of the two sides that keeps the state there: Filippov's solution.

use super::integrator::System;
use crate::expr::{Graph, Id, Node, Op};
use crate::sim::Column;

/// The layer's half width, as a share of how far the states have moved.
const LAYER: f64 = 2e-6;

/// Each switch may triple the work, so further ones are left alone once there are this many operations.
const MOST_NODES: usize = 4000;

/// The two values that a node compares, in the order in which it has them, if it is a switch.
fn sides(graph: &mut Graph, id: Id) -> Option<(Op, Id, Id)> {
    let zero = graph.constant(0.0);
    let (op, a, b) = match graph.nodes[id] {
        Node::Apply(op @ (Op::Less | Op::AtMost | Op::Equal | Op::Unequal), [a, b, _]) => (op, a, b),
        Node::Apply(Op::Sign, [a, ..]) => (Op::Sign, a, zero),
        _ => return None,
    };
    Some(match (graph.nodes[a], graph.nodes[b]) {
        (Node::Apply(Op::Sub, [left, right, _]), _) if b == zero => (op, left, right),
        (_, Node::Apply(Op::Sub, [left, right, _])) if a == zero => (op, right, left),
        _ => (op, a, b),
    })
}

/// Rewrites a system's derivatives so that it can slide along each of its switches.
pub(super) fn allow(system: &mut System, ranges: &[Column], dt: f64) {
    let ranges: Vec<Id> = ranges.iter().map(|range| system.compiler.column(range)).collect();
    let graph = &mut system.compiler.graph;
    let moving = graph.depending_on(&system.states);
    let mut surfaces = Vec::new();
    for id in graph.needed(&system.slopes).into_iter().filter(|&id| moving[id]) {
        if let Some((_, a, b)) =
            sides(graph, id).filter(|&(_, a, b)| !surfaces.contains(&(a, b)) && !surfaces.contains(&(b, a)))
        {
            surfaces.push((a, b));
        }
    }
    for surface in surfaces {
        if system.compiler.graph.needed(&system.slopes).len() < MOST_NODES {
            slide(system, surface, &ranges, dt);
        }
    }
}

fn slide(system: &mut System, (a, b): (Id, Id), ranges: &[Id], dt: f64) {
    let System { compiler, slopes, states, t, .. } = system;
    let graph = &mut compiler.graph;
    let (zero, one, gap) = (graph.constant(0.0), graph.constant(1.0), graph.binary(Op::Sub, a, b));
    let switches: Vec<(Id, Op, bool)> = (graph.needed(slopes).into_iter())
        .filter_map(|id| {
            sides(graph, id)
                .filter(|&(_, x, y)| (x, y) == (a, b) || (x, y) == (b, a))
                .map(|(op, x, _)| (id, op, x == a))
        })
        .collect();

    // The derivatives on each side, and how fast the gap grows there.
    let [(below, closing_below), (above, closing_above)] = [false, true].map(|is_above| {
        let value = |&(id, op, same_order): &(Id, Op, bool)| {
            let first_is_larger = is_above == same_order;
            let value = match op {
                Op::Sign => {
                    if first_is_larger {
                        1.0
                    } else {
                        -1.0
                    }
                }
                Op::Less | Op::AtMost => f64::from(!first_is_larger),
                _ => f64::from(op == Op::Unequal),
            };
            (id, graph.constant(value))
        };
        let fixed: Vec<(Id, Id)> = switches.iter().map(value).collect();
        let side = graph.substitute(slopes, &fixed);
        let seeds: Vec<(Id, Id)> = states.iter().copied().zip(side.iter().copied()).chain([(*t, one)]).collect();
        (side, graph.rates(&[gap], &seeds)[0].unwrap_or(zero))
    });
    if closing_below == closing_above {
        return;
    }
    let jump = graph.binary(Op::Sub, closing_below, closing_above);
    let mut layer = graph.with(Op::Mul, jump, dt * 1e-7);
    for (&state, &range) in states.iter().zip(ranges) {
        if let Some(share) = graph.rates(&[gap], &[(state, range)])[0] {
            let size = graph.unary(Op::Abs, share);
            let part = graph.with(Op::Mul, size, LAYER);
            layer = graph.binary(Op::Add, layer, part);
        }
    }
    let distance = graph.unary(Op::Abs, gap);
    let (near, attracts) = (graph.binary(Op::AtMost, distance, layer), graph.binary(Op::Less, zero, jump));
    let mut sliding = graph.binary(Op::And, near, attracts);
    // Equations that say what happens exactly on the switch keep their say.
    if switches.iter().any(|switch| matches!(switch.1, Op::Equal | Op::Unequal)) {
        sliding = graph.binary(Op::And, sliding, gap);
    }
    // One side may be undefined beyond the switch, as a square root is. That is no reason to slide.
    let not_sliding = graph.unary(Op::Not, sliding);
    let plain = graph.binary(Op::Least, not_sliding, one);

    // The share of the upper side that makes the gap die away within a tick.
    let decay = graph.with(Op::Div, gap, dt);
    let excess = graph.binary(Op::Add, closing_below, decay);
    let share = graph.binary(Op::Div, excess, jump);
    let share = graph.clamp(share, zero, one);
    for (i, slope) in slopes.iter_mut().enumerate().filter(|(i, _)| below[*i] != above[*i]) {
        let difference = graph.binary(Op::Sub, above[i], below[i]);
        let added = graph.binary(Op::Mul, share, difference);
        let blend = graph.binary(Op::Add, below[i], added);
        *slope = graph.apply(Op::If, [plain, *slope, blend]);
    }
}
