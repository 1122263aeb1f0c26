//! `always`, `never` and `eventually`. Each asks whether one condition is ever false.

use fearless_simd::prelude::*;

use super::Check;
use super::verdict::{NOT_A_NUMBER, OUTLASTS};
use crate::expr::{Compiler, Op, Program};
use crate::plan::{Formula, Quantifier, Window};
use crate::sim::{Batch, Column, LANES, Pack, Tile, Vector, vectorized};

#[derive(Clone, Default)]
struct State {
    /// The least distance from being false.
    distance: Pack,
    /// When it was first false.
    false_at: Pack,
    /// NaN once the condition has been.
    undefined: Pack,
}

pub(super) struct Condition {
    quantifier: Quantifier,
    window: Window,
    program: Program,
    truth: Column,
    distance: Column,
    states: Vec<State>,
}

impl Condition {
    pub fn new(
        quantifier: Quantifier,
        formula: &Formula,
        window: Window,
        compiler: &mut Compiler,
        scratch: &[Column; 3],
    ) -> Self {
        let condition = compiler.add(&formula.expr);
        let watched =
            if quantifier == Quantifier::Always { condition } else { compiler.graph.unary(Op::Not, condition) };
        let [truth, distance, _] = scratch.clone();
        let outputs = [(watched, truth.clone()), (compiler.graph.distance(watched), distance.clone())];
        Self {
            quantifier,
            window,
            program: compiler.compile(&outputs),
            states: vec![State::default(); truth.width()],
            truth,
            distance,
        }
    }

    pub fn reset(&self, batch: &Batch) {
        self.program.reset(batch);
        for state in &self.states {
            state.distance.fill(f64::INFINITY);
            state.false_at.fill(f64::INFINITY);
            state.undefined.fill(0.0);
        }
    }

    pub fn fold(&self, tile: Tile) {
        let slots = tile.slots(self.window.first, self.window.last);
        if slots.is_empty() {
            return;
        }
        self.program.run_rows(slots.clone());
        vectorized!(s => {
            for (pack, state) in self.states.iter().enumerate() {
                let (mut least, mut false_at) = (state.distance.load(s), Vector::splat(s, f64::INFINITY));
                let mut undefined = state.undefined.load(s).is_nan();
                for slot in slots.clone().rev() {
                    let (truth, distance) = (self.truth.row(slot)[pack].load(s), self.distance.row(slot)[pack].load(s));
                    least = distance.simd_lt(least).select(distance, least);
                    false_at = truth.simd_eq(0.0).select(Vector::splat(s, tile.times[slot]), false_at);
                    undefined |= truth.is_nan();
                }
                state.distance.store(least);
                state.false_at.store_if(state.false_at.load(s).simd_eq(f64::INFINITY), false_at);
                state.undefined.store_if(undefined, Vector::splat(s, f64::NAN));
            }
        });
    }

    /// `end` is the time of the window's last row.
    pub fn check(&self, lane: usize, end: f64) -> Check {
        let State { distance, false_at, undefined } = &self.states[lane / LANES];
        let [distance, false_at, undefined] = [distance, false_at, undefined].map(|pack| pack.get(lane % LANES));
        let distance = if self.quantifier == Quantifier::Eventually { -distance } else { distance };
        let check = Check::pass(distance, distance);
        match (self.quantifier, false_at.is_finite()) {
            (Quantifier::Always, true) => check.failed(false_at, "the condition was false"),
            (Quantifier::Never, true) => check.failed(false_at, "the condition was true"),
            _ if undefined.is_nan() => Check::unmeasured(super::Verdict::Inconclusive, NOT_A_NUMBER),
            (Quantifier::Eventually, true) => check,
            _ if self.window.outlasts => check.inconclusive(OUTLASTS),
            (Quantifier::Eventually, false) => check.failed(end, "the condition was never true"),
            _ => check,
        }
    }
}
