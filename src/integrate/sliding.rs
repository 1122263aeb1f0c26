//! Lets states slide along switches, as a body that dry friction holds slides along zero speed.
//!
//! Where both sides of a switch push toward it, plain integration crosses it without end. Within a thin layer around
//! it, the derivatives are instead the blend of the two sides that keeps the state there: Filippov's solution. Contacts
//! that stick together pull on each other, so their blends are found together.

use super::linear_system::{Factors, Sparse};
use super::system::System;
use super::tolerance::{LAYER, LAYER_TIME, STANDSTILL};
use crate::compile::Value;
use crate::expr::Op;

/// The most times that the set of slipping contacts is revised.
const MOST_ROUNDS: usize = 8;

/// Keeps contacts that say the same thing, as three between three bodies do, from making their equations singular.
const REGULARISATION: f64 = 1e-11;

/// Two values that the derivatives compare, and jump where they are equal.
pub struct Surface<'s> {
    pub sides: (Value<'s>, Value<'s>),
    /// The first less the second.
    pub gap: Value<'s>,
    pub layer: Value<'s>,
    /// Whether the state is in the layer, and both sides push toward it.
    pub holds: Value<'s>,
    /// The share of the upper side in the blend.
    pub share: Value<'s>,
    /// Whether the equations say what happens exactly on it.
    pub has_equality: bool,
}

/// A node that depends on which side of a surface the state is.
#[derive(Clone, Copy)]
struct Switch<'s> {
    node: Value<'s>,
    op: Op,
    sides: (Value<'s>, Value<'s>),
}

/// The two values that a node compares, if it is a switch.
pub fn sides_of(node: Value<'_>) -> Option<(Value<'_>, Value<'_>)> {
    let zero = node.scope.constant(0.0);
    let (a, b) = match node.parts()? {
        (Op::Less | Op::AtMost | Op::Equal | Op::Unequal, [a, b, _]) => (a, b),
        (Op::Sign, [a, ..]) => (a, zero),
        _ => return None,
    };
    Some(match (a.parts(), b.parts()) {
        (Some((Op::Sub, [left, right, _])), _) if b == zero => (left, right),
        (_, Some((Op::Sub, [left, right, _]))) if a == zero => (right, left),
        _ => (a, b),
    })
}

pub fn are_same_sides(a: (Value, Value), b: (Value, Value)) -> bool {
    a == b || a == (b.1, b.0)
}

impl<'s> Switch<'s> {
    /// Its value on one side of a surface.
    fn beside(self, surface: (Value, Value), above: bool) -> Value<'s> {
        let first_is_larger = above == (self.sides == surface);
        self.node.scope.constant(match self.op {
            Op::Sign if first_is_larger => 1.0,
            Op::Sign => -1.0,
            Op::Less | Op::AtMost => f64::from(!first_is_larger),
            _ => f64::from(self.op == Op::Unequal),
        })
    }
}

struct Sliding<'a, 's> {
    system: &'a System<'s>,
    switches: Vec<Switch<'s>>,
}

impl<'s> Sliding<'_, 's> {
    fn on(&self, surface: (Value<'s>, Value<'s>)) -> impl Iterator<Item = Switch<'s>> {
        self.switches.iter().copied().filter(move |switch| are_same_sides(switch.sides, surface))
    }

    /// The derivatives on one side of a surface, with `others` replaced.
    fn slopes_beside(
        &self,
        surface: (Value<'s>, Value<'s>),
        above: bool,
        others: &[(Value<'s>, Value<'s>)],
    ) -> Vec<Value<'s>> {
        let own = self.on(surface).map(|switch| (switch.node, switch.beside(surface, above)));
        self.system.scope.substitute(&self.system.slopes, &others.iter().copied().chain(own).collect::<Vec<_>>())
    }

    /// What each derivative gains from below a surface to above it. `None` is zero.
    fn jump(&self, surface: (Value<'s>, Value<'s>), others: &[(Value<'s>, Value<'s>)]) -> Vec<Option<Value<'s>>> {
        let [below, above] = [false, true].map(|above| self.slopes_beside(surface, above, others));
        above.into_iter().zip(below).map(|(above, below)| (above != below).then(|| above - below)).collect()
    }

    /// Whether the comparisons on a surface tell it from both of its sides, as `v == 0` does, or `v > 0` with `v < 0`.
    fn has_equality(&self, surface: (Value<'s>, Value<'s>)) -> bool {
        let differs_from = |above: bool| {
            let on_it = |switch: &Switch| f64::from(matches!(switch.op, Op::AtMost | Op::Equal));
            let mut comparisons = self.on(surface).filter(|switch| switch.op != Op::Sign);
            comparisons.any(|switch| switch.beside(surface, above).number() != Some(on_it(&switch)))
        };
        differs_from(false) && differs_from(true)
    }

    /// If a surface is an edge of a band around zero, as in `abs(v) < small`, whether the band is above it.
    fn inside_of_band(&self, (first, second): (Value<'s>, Value<'s>)) -> Option<bool> {
        let (moving, edge) = if second.is_steady() { (first, second) } else { (second, first) };
        let level_of = |edge: Value<'s>| edge.is_steady().then(|| edge.scope.nominal(&[edge])[0]);
        let level = level_of(edge).filter(|&level| level != 0.0)?;
        let is_other_edge = |switch: &Switch<'s>| {
            let (a, b) = switch.sides;
            a == moving && level_of(b) == Some(-level) || b == moving && level_of(a) == Some(-level)
        };
        let is_band = matches!(moving.parts(), Some((Op::Abs, _))) || self.switches.iter().any(is_other_edge);
        is_band.then_some((moving == first) == (level < 0.0))
    }

    /// How much a jump in the derivatives changes the rate of a gap.
    fn effect(&self, jump: &[Option<Value<'s>>], gap: Value<'s>) -> Option<Value<'s>> {
        let seeds: Vec<_> =
            self.system.states.iter().zip(jump).filter_map(|(&state, &jump)| Some((state, jump?))).collect();
        self.system.scope.rates(&[gap], &seeds)[0]
    }

    /// A surface, unless its jump leaves its own gap alone.
    fn surface(&self, sides: (Value<'s>, Value<'s>)) -> Option<Surface<'s>> {
        let gap = sides.0 - sides.1;
        let push = -self.effect(&self.jump(sides, &[]), gap)?;
        let layer = push.mul_add(self.system.dt * LAYER_TIME, self.system.uncertainty(gap, LAYER));
        // One side may be undefined beyond the switch, as a square root is. That is no reason to slide.
        let mut holds = gap.abs().at_most(layer) & push.above(0.0);
        let stands_still = |slopes: &[Value<'s>]| {
            let rate = self.system.rates(&[gap], slopes)[0].unwrap_or(gap.scope.constant(0.0));
            rate.abs().at_most(push * STANDSTILL)
        };
        // Static friction is written as what happens on the surface, or within a band around it. If that holds the
        // state, it goes before the blend.
        let has_equality = self.has_equality(sides);
        if has_equality {
            holds = holds & !(gap.equals(0.0) & stands_still(&self.system.slopes));
        }
        if let Some(is_above) = self.inside_of_band(sides) {
            holds = holds & !stands_still(&self.slopes_beside(sides, is_above, &[]));
        }
        Some(Surface { sides, gap, layer, holds, share: holds, has_equality })
    }
}

/// The derivatives with sliding, and the surfaces that they may slide along.
pub fn allow<'s>(system: &System<'s>) -> (Vec<Value<'s>>, Vec<Surface<'s>>) {
    let depends = system.scope.depending_on(&system.states);
    let switch = |node: Value<'s>| Some(Switch { node, op: node.parts()?.0, sides: sides_of(node)? });
    let switches =
        system.scope.needed(&system.slopes).into_iter().filter(|node| depends[node.id]).filter_map(switch).collect();
    let sliding = Sliding { system, switches };
    let mut surfaces: Vec<Surface> = Vec::new();
    for (place, switch) in sliding.switches.iter().enumerate() {
        if !sliding.switches[..place].iter().any(|earlier| are_same_sides(earlier.sides, switch.sides)) {
            surfaces.extend(sliding.surface(switch.sides));
        }
    }
    // The blend starts from the lower side of each surface that holds.
    let mut lowered = Vec::new();
    for &Surface { sides, holds, .. } in &surfaces {
        lowered.extend(
            sliding.on(sides).map(|switch| (switch.node, holds.select(switch.beside(sides, false), switch.node))),
        );
    }
    let mut slopes = system.scope.substitute(&system.slopes, &lowered);
    let jumps: Vec<Vec<Option<Value>>> = (surfaces.iter())
        .map(|surface| {
            let where_held = |jump: Option<Value<'s>>| Some(surface.holds.select(jump?, 0.0));
            sliding.jump(surface.sides, &lowered).into_iter().map(where_held).collect()
        })
        .collect();
    let effects: Sparse =
        surfaces.iter().map(|on| jumps.iter().map(|jump| sliding.effect(jump, on.gap)).collect()).collect();
    // With the right shares, each gap dies away in about a tick.
    let gaps: Vec<Value> = surfaces.iter().map(|surface| surface.gap).collect();
    let excess = |(gap, rate): (&Value<'s>, Option<Value<'s>>)| {
        gap.mul_add(1.0 / system.dt, rate.unwrap_or(system.scope.constant(0.0)))
    };
    let excesses: Vec<Value> = gaps.iter().zip(system.rates(&gaps, &slopes)).map(excess).collect();
    let shares = shares(&surfaces, &effects, &excesses);
    for ((surface, jump), share) in surfaces.iter_mut().zip(&jumps).zip(shares) {
        surface.share = share;
        for (slope, jump) in slopes.iter_mut().zip(jump) {
            *slope = jump.map_or(*slope, |jump| share.mul_add(jump, *slope));
        }
    }
    hold_exactly(system, &surfaces, &jumps, &mut slopes);
    (slopes, surfaces)
}

/// Where a contact sticks, takes one state's derivative from the constraint itself. The blend leaves rounding in it.
fn hold_exactly<'s>(system: &System<'s>, surfaces: &[Surface<'s>], jumps: &Sparse<'s>, slopes: &mut [Value<'s>]) {
    let zero = system.scope.constant(0.0);
    let mut taken = Vec::new();
    for (surface, jump) in surfaces.iter().zip(jumps) {
        let is_free = |(state, rate): &(usize, Value)| {
            jump[*state].is_some() && rate.number().is_some_and(|rate| rate != 0.0) && !taken.contains(state)
        };
        let Some((state, rate)) = system.gradient(surface.gap).into_iter().find(is_free) else { continue };
        let blended = std::mem::replace(&mut slopes[state], zero);
        let of_others = system.rates(&[surface.gap], slopes)[0].unwrap_or(zero);
        let sticks = surface.holds & surface.share.above(0.0) & surface.share.below(1.0);
        slopes[state] = sticks.select(surface.gap.mul_add(1.0 / system.dt, of_others) * (-1.0 / rate), blended);
        taken.push(state);
    }
}

fn within_one(share: Value<'_>) -> Value<'_> {
    share.max_or(0.0).min_or(1.0)
}

/// Shares from 0 to 1 whose effects cancel each excess, or that stand at the end beyond which they would.
///
/// This is the primal-dual active-set method: solve for the contacts that stick, and then ask again which do.
fn shares<'s>(surfaces: &[Surface<'s>], effects: &Sparse<'s>, excesses: &[Value<'s>]) -> Vec<Value<'s>> {
    let count = surfaces.len();
    let push = |k: usize| effects[k][k].map_or(excesses[k].scope.constant(0.0), |effect| -effect);
    if (0..count).all(|k| (0..count).all(|j| j == k || effects[k][j].is_none())) {
        return (0..count).map(|k| within_one(excesses[k] / push(k))).collect();
    }
    let mut wanted: Vec<Value> = excesses.iter().map(|excess| excess.scope.constant(0.5)).collect();
    for _ in 0..=count.min(MOST_ROUNDS) {
        let mut rows = Vec::new();
        let mut sums = Vec::new();
        for k in 0..count {
            let sticks = surfaces[k].holds & push(k).above(0.0) & wanted[k].above(0.0) & wanted[k].below(1.0);
            let mut row: Vec<_> = effects[k].iter().map(|effect| Some(sticks.select(-(*effect)?, 0.0))).collect();
            row[k] = Some(sticks.select(push(k) * (1.0 + REGULARISATION), 1.0));
            rows.push(row);
            sums.push(sticks.select(excesses[k], within_one(wanted[k])));
        }
        let shares = Factors::of(rows).solve(sums);
        for k in 0..count {
            let pulls = effects[k].iter().zip(&shares).filter_map(|(effect, &share)| Some(((*effect)?, share)));
            wanted[k] =
                shares[k] + pulls.fold(excesses[k], |left, (effect, share)| effect.mul_add(share, left)) / push(k);
        }
    }
    wanted.into_iter().map(within_one).collect()
}
