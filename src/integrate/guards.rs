//! What a step must not pass over unseen: a switch, a corner, a pole, a narrow pulse.
//!
//! Error control sees only the points that it samples. So each of these tells from its present rate when it will matter.

use super::sliding::{self, Surface, are_same_sides, sides_of};
use super::system::System;
use super::vanishing;
use crate::compile::Value;
use crate::expr::{HIGHEST_MULTIPLIED, Lookup, Op};

/// In one step, the argument of a sine or an exponential may move by this much.
const STRIDE: f64 = 1.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A derivative jumps where the gap is zero.
    Jump,
    /// A derivative bends there.
    Corner,
    /// The gap is a divisor.
    Pole,
    /// The gap is how far an argument may move, and its rate is negative.
    Stride,
}

pub struct Guard<'s> {
    pub kind: Kind,
    pub gap: Value<'s>,
    pub rate: Value<'s>,
    /// Whether it depends on the time alone.
    pub is_of_time: bool,
    /// Whether the state slides along it, and so has no need of it.
    pub is_held: Value<'s>,
}

/// A system with all that its steps must heed.
pub struct Guarded<'s> {
    pub system: System<'s>,
    /// The derivatives, with sliding.
    pub slopes: Vec<Value<'s>>,
    pub surfaces: Vec<Surface<'s>>,
    pub guards: Vec<Guard<'s>>,
    /// The nodes that jump. A substep holds them as they were at its start, and so integrates a smooth function.
    pub modes: Vec<Value<'s>>,
    /// For each state, the condition under which it may die away and grow again, if there is one.
    pub vanishes: Vec<Option<Value<'s>>>,
}

/// The factors of a product.
fn factors<'s>(value: Value<'s>, found: &mut Vec<Value<'s>>, depth: usize) {
    match value.parts() {
        Some((Op::Mul, [a, b, _])) if depth > 0 => {
            factors(a, found, depth - 1);
            factors(b, found, depth - 1);
        }
        Some((Op::Neg, [a, ..])) if depth > 0 => factors(a, found, depth - 1),
        _ => found.push(value),
    }
}

/// Each `abs(x)` that is multiplied by its own x, as in drag. That product has no corner.
fn rounded_corners<'s>(nodes: &[Value<'s>]) -> Vec<Value<'s>> {
    const DEEPEST_PRODUCT: usize = 6;
    let mut rounded = Vec::new();
    for &node in nodes.iter().filter(|node| matches!(node.parts(), Some((Op::Mul, _)))) {
        let mut found = Vec::new();
        factors(node, &mut found, DEEPEST_PRODUCT);
        rounded.extend(
            found.iter().filter(|factor| matches!(factor.parts(), Some((Op::Abs, [x, ..])) if found.contains(&x))),
        );
    }
    rounded
}

/// The gaps of a node, each of which matters where it is zero.
fn gaps<'s>(node: Value<'s>, moves: &[bool]) -> Vec<(Kind, Value<'s>)> {
    let Some((op, [a, b, _])) = node.parts() else { return Vec::new() };
    let between = |kind, low: Value<'s>, high: Value<'s>| vec![(kind, a - low), (kind, a - high)];
    match op {
        _ if let Some((left, right)) = sides_of(node) => vec![(Kind::Jump, left - right)],
        Op::Floor => between(Kind::Jump, node, node + 1.0),
        Op::Round => between(Kind::Jump, node - 0.5, node + 0.5),
        Op::Abs => vec![(Kind::Corner, a)],
        Op::Min | Op::Max => vec![(Kind::Corner, a - b)],
        // A high power is an exponential.
        Op::Pow | Op::Root if !moves[b.id] && node.scope.nominal(&[b])[0].abs() > HIGHEST_MULTIPLIED => {
            vec![(Kind::Stride, b * a.abs().unary(Op::Log))]
        }
        Op::Sqrt | Op::Root if !matches!(a.parts(), Some((Op::Abs | Op::Max, _))) => vec![(Kind::Corner, a)],
        Op::Table(table, Lookup::Value) => {
            let [below, above] =
                [Lookup::PointBelow, Lookup::PointAbove].map(|lookup| a.unary(Op::Table(table, lookup)));
            between(Kind::Corner, below, above)
        }
        Op::Div if moves[b.id] => vec![(Kind::Pole, b)],
        Op::Sin | Op::Cos | Op::Exp | Op::Tanh => vec![(Kind::Stride, a)],
        _ => Vec::new(),
    }
}

impl<'s> Guarded<'s> {
    pub fn new(system: System<'s>) -> Self {
        let scope = system.scope;
        let moves = system.moving();
        let of_states = scope.depending_on(&system.states);
        // The tolerance under a root has corners of its own, which are not the plant's.
        let is_tolerance = |node: &Value| matches!(node.parts(), Some((Op::Test(_), _)));
        let ids: Vec<_> = system.slopes.iter().map(|slope| slope.id).collect();
        let needed = scope.graph().needed_beyond(&ids, |id| !moves[id] || is_tolerance(&scope.value(id)));
        let nodes = scope.values(&needed);
        let rounded = rounded_corners(&nodes);
        let (slopes, surfaces) = sliding::allow(&system);

        let mut found: Vec<(Value, Kind, Value)> = Vec::new();
        let mut modes: Vec<Value> = surfaces.iter().map(|surface| surface.holds).collect();
        for &node in nodes.iter().filter(|node| !rounded.contains(node)) {
            for (kind, gap) in gaps(node, &moves) {
                if kind == Kind::Jump && !modes.contains(&node) {
                    modes.push(node);
                }
                found.push((node, kind, gap));
            }
        }
        let rates = system.rates(&found.iter().map(|&(_, _, gap)| gap).collect::<Vec<_>>(), &slopes);
        let mut guards: Vec<Guard> = Vec::new();
        for ((node, kind, mut gap), rate) in found.into_iter().zip(rates) {
            let mut rate = rate.unwrap_or(scope.constant(0.0));
            if kind == Kind::Stride {
                // An exponential or a tanh flattens out, and may move by half of its argument's size.
                let flattens = !matches!(node.parts(), Some((Op::Sin | Op::Cos, _)));
                gap = if flattens { (gap.abs() * 0.5).max_or(STRIDE) } else { scope.constant(STRIDE) };
                rate = -rate.abs();
            }
            let is_on = |surface: &&Surface<'s>| {
                gap == surface.gap || sides_of(node).is_some_and(|sides| are_same_sides(sides, surface.sides))
            };
            let is_held = surfaces.iter().find(is_on).map_or(scope.constant(0.0), |surface| surface.holds);
            if !guards.iter().any(|known| (known.kind, known.gap, known.rate) == (kind, gap, rate)) {
                guards.push(Guard { kind, gap, rate, is_of_time: !of_states[node.id], is_held });
            }
        }
        Self { vanishes: vanishing::conditions(&system), system, slopes, surfaces, guards, modes }
    }

    /// The derivatives elsewhere within a substep.
    pub fn slopes_at(&self, point: &[Value<'s>], time: Value<'s>) -> Vec<Value<'s>> {
        self.system.at(&self.slopes, point, time, &self.modes)
    }
}

impl<'s> Guard<'s> {
    /// Whether, at its present rate, it does not come within so many seconds.
    pub fn is_clear_for(&self, seconds: f64) -> Value<'s> {
        let later = self.rate.mul_add(seconds, self.gap);
        self.is_held | !(if self.kind == Kind::Stride { later } else { later * self.gap }).below(0.0)
    }

    /// The seconds until it comes at that rate, as if it were at least `slack` away; infinite if it never does.
    pub fn horizon(&self, slack: Value<'s>) -> Value<'s> {
        let comes = (self.gap * self.rate.unary(Op::Sign)).at_most(0.0) & !self.is_held;
        let seconds = self.gap.abs().max_or(slack) / self.rate.abs();
        (comes & seconds.at_least(0.0)).select(seconds, f64::INFINITY)
    }
}
