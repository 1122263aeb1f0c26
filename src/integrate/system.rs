//! A plant's derivatives, made ready to integrate.

use super::tolerance::{FLOOR, ROUNDING_OF_VALUE, SUBSTEP};
use crate::compile::{Scope, Value};
use crate::expr::{HIGHEST_MULTIPLIED, IdMap, Op};

/// Derivatives over leaves for the states and the time.
pub struct System<'s> {
    pub scope: &'s Scope,
    pub states: Vec<Value<'s>>,
    /// The furthest that each state has been from its start.
    pub ranges: Vec<Value<'s>>,
    pub time: Value<'s>,
    pub dt: f64,
    pub slopes: Vec<Value<'s>>,
    /// What stands under each root, and so must not go below zero.
    pub radicands: Vec<Value<'s>>,
}

/// A product with one of its factors replaced, if it has that factor.
fn with_factor<'s>(product: Value<'s>, old: Value<'s>, new: Value<'s>) -> Option<Value<'s>> {
    match product.parts() {
        _ if product == old => Some(new),
        Some((Op::Neg, [inner, ..])) => Some(-with_factor(inner, old, new)?),
        Some((Op::Mul, [a, b, _])) if b == old => Some(a * new),
        Some((Op::Mul, [a, b, _])) => Some(with_factor(a, old, new)? * b),
        _ => None,
    }
}

/// `k * v / abs(v)` as the switch that it is.
fn over_own_size<'s>(dividend: Value<'s>, divisor: Value<'s>) -> Option<Value<'s>> {
    match divisor.parts() {
        Some((Op::Abs, [inner, ..])) => with_factor(dividend, inner, inner.unary(Op::Sign)),
        _ => with_factor(dividend, divisor.abs(), divisor.unary(Op::Sign)),
    }
}

impl<'s> System<'s> {
    pub fn new(states: Vec<Value<'s>>, ranges: Vec<Value<'s>>, time: Value<'s>, dt: f64, typed: &[Value<'s>]) -> Self {
        let scope = time.scope;
        let mut system = Self { scope, states, ranges, time, dt, slopes: Vec::new(), radicands: Vec::new() };
        let moves = system.moving();
        let mut rewritten: IdMap<Value> = IdMap::default();
        for value in scope.needed(typed) {
            if let Some((op, args)) = value.parts().filter(|_| moves[value.id]) {
                let second_moves = moves[args[1].id];
                let args = args.map(|arg| *rewritten.get(&arg.id).unwrap_or(&arg));
                rewritten.insert(value.id, system.rewrite(op, args, second_moves));
            }
        }
        system.slopes = typed.iter().map(|slope| *rewritten.get(&slope.id).unwrap_or(slope)).collect();
        system
    }

    /// An operation in a form that is quicker, or that shows its switches and the edge of its domain.
    fn rewrite(&mut self, op: Op, [a, b, c]: [Value<'s>; 3], second_moves: bool) -> Value<'s> {
        match op {
            Op::Div if b.is_steady() => a * (1.0 / b),
            Op::Div if let Some(signed) = over_own_size(a, b) => signed,
            Op::Mod => a - b * (a / b).unary(Op::Floor),
            Op::Sqrt => self.within_domain(a).sqrt(),
            Op::Pow if !second_moves => match b.fixed() {
                Some(0.5) => self.within_domain(a).sqrt(),
                Some(power) if power.fract() != 0.0 => self.within_domain(a).binary(Op::Root, power),
                Some(power) if (-HIGHEST_MULTIPLIED..0.0).contains(&power) => 1.0 / a.binary(Op::Pow, -power),
                Some(power) => a.binary(Op::Pow, power),
                None => {
                    let is_whole = b.unary(Op::Floor).equals(b);
                    is_whole.select(a, self.within_domain(is_whole.select(1.0, a))).binary(Op::Pow, b)
                }
            },
            _ => a.apply(op, b, c),
        }
    }

    /// What stands under a root, as zero where it is below zero by no more than the states may err.
    fn within_domain(&mut self, radicand: Value<'s>) -> Value<'s> {
        match radicand.parts() {
            Some((Op::Abs, _)) => return radicand,
            Some((Op::Max, [a, b, _])) if a.number() == Some(0.0) || b.number() == Some(0.0) => {
                self.radicands.push(if a.number().is_some() { b } else { a });
                return radicand;
            }
            _ => self.radicands.push(radicand),
        }
        radicand.at_least(-self.uncertainty(radicand, SUBSTEP)).select(radicand.max_or(0.0), radicand)
    }

    /// For each node so far, whether it changes within a tick.
    pub fn moving(&self) -> Vec<bool> {
        self.scope.depending_on(&[&self.states[..], &[self.time]].concat())
    }

    /// How each of `values` changes with each state that it depends on, by that state's place.
    pub fn gradient(&self, value: Value<'s>) -> Vec<(usize, Value<'s>)> {
        let needed = self.scope.needed(&[value]);
        let one = self.scope.constant(1.0);
        let read = self.states.iter().enumerate().filter(|(_, state)| needed.contains(state));
        read.filter_map(|(place, &state)| Some((place, self.scope.rates(&[value], &[(state, one)])[0]?))).collect()
    }

    /// How far off a value may be when each state is off by a share of its range.
    pub fn uncertainty(&self, value: Value<'s>, share: f64) -> Value<'s> {
        let rounding = self.scope.rounding(&[value])[0].or_zero().mul_add(ROUNDING_OF_VALUE, FLOOR);
        let add =
            |sum, (place, rate): (usize, Value<'s>)| rate.abs().or_zero().mul_add(self.ranges[place] * share, sum);
        self.gradient(value).into_iter().fold(rounding, add)
    }

    /// How fast values change while the states have these slopes. `None` is zero.
    pub fn rates(&self, values: &[Value<'s>], slopes: &[Value<'s>]) -> Vec<Option<Value<'s>>> {
        let seeds: Vec<_> = self
            .states
            .iter()
            .copied()
            .zip(slopes.iter().copied())
            .chain([(self.time, self.scope.constant(1.0))])
            .collect();
        self.scope.rates(values, &seeds)
    }

    /// Values at another point and time. Those that are `frozen` stay as they are here.
    pub fn at(
        &self,
        values: &[Value<'s>],
        point: &[Value<'s>],
        time: Value<'s>,
        frozen: &[Value<'s>],
    ) -> Vec<Value<'s>> {
        let moved = self.states.iter().copied().zip(point.iter().copied()).chain([(self.time, time)]);
        self.scope.substitute(values, &moved.chain(frozen.iter().map(|&value| (value, value))).collect::<Vec<_>>())
    }

    /// For each state, the rate of each of `values` with it.
    pub fn jacobian_columns(&self, values: &[Value<'s>]) -> Vec<Vec<Option<Value<'s>>>> {
        let one = self.scope.constant(1.0);
        self.states.iter().map(|&state| self.scope.rates(values, &[(state, one)])).collect()
    }
}
