//! Which signals must be watched for values that are not finite, and which give themselves away.

use crate::compile::{Scope, Value};
use crate::expr::{Node, Op};

/// What is sure to be noticed in a node, from the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Noticed {
    Nothing,
    Nan,
    AnythingNotFinite,
}

/// The signals to watch, given values that are `noticed` when they are not finite.
///
/// A signal needs no watch if it spoils one of those, or a signal that is watched, whenever it is spoiled itself.
pub fn to_watch<'s>(scope: &'s Scope, signals: &[Value<'s>], noticed: &[Value<'s>]) -> Vec<Value<'s>> {
    let graph = scope.graph();
    let mut levels = vec![Noticed::Nothing; graph.nodes.len()];
    let mut is_signal = vec![false; graph.nodes.len()];
    for value in noticed {
        levels[value.id] = Noticed::AnythingNotFinite;
    }
    for signal in signals {
        is_signal[signal.id] = true;
    }
    let mut watched = Vec::new();
    for id in (0..graph.nodes.len()).rev() {
        let is_bounded = || graph.bounds(id).iter().all(|bound| bound.is_finite());
        if is_signal[id] && levels[id] < Noticed::AnythingNotFinite && !(levels[id] == Noticed::Nan && is_bounded()) {
            watched.push(scope.value(id));
            levels[id] = Noticed::AnythingNotFinite;
        }
        let Node::Apply(op, args) = graph.nodes[id] else { continue };
        let (passed_on, to) = match op {
            Op::Add | Op::Sub | Op::Mul | Op::MulAdd | Op::Neg | Op::Abs | Op::Round => (levels[id], &args[..]),
            Op::Div => (levels[id], &args[..1]),
            Op::Min | Op::Max => (levels[id].min(Noticed::Nan), &args[..]),
            _ => continue,
        };
        for &arg in to {
            levels[arg] = levels[arg].max(passed_on);
        }
    }
    watched
}
