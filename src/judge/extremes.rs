//! A value's least and greatest in each tile, which the tick keeps up.

use fearless_simd::prelude::*;

use crate::compile::Value;
use crate::lanes::{Column, Vector};
use crate::sim::Tick;

/// A lane with a NaN has diverged, so what these make of one does not matter.
#[derive(Clone)]
pub(super) struct Extremes {
    /// Without it, only the largest magnitude is known, and stands for both ends.
    least: Option<Column>,
    greatest: Column,
}

impl Extremes {
    pub fn of<'s>(tick: &mut Tick<'s, '_>, value: Value<'s>) -> Self {
        if value.is_steady() {
            let column = tick.record(value);
            return Self { least: Some(column.clone()), greatest: column };
        }
        let least = tick.per_tile(f64::INFINITY);
        tick.keep(&least, least.now.min_or(value));
        Self { least: Some(least.column), greatest: greatest(tick, value) }
    }

    pub fn of_magnitude<'s>(tick: &mut Tick<'s, '_>, value: Value<'s>) -> Self {
        Self { least: None, greatest: greatest(tick, value.abs()) }
    }

    /// A pack's least and greatest.
    #[inline(always)]
    pub fn load<S: Simd>(&self, s: S, pack: usize) -> [Vector<S>; 2] {
        let greatest = self.greatest.all()[pack].load(s);
        match &self.least {
            Some(least) => [least.all()[pack].load(s), greatest],
            None => [-greatest, greatest],
        }
    }
}

fn greatest<'s>(tick: &mut Tick<'s, '_>, value: Value<'s>) -> Column {
    let greatest = tick.per_tile(f64::NEG_INFINITY);
    tick.keep(&greatest, greatest.now.max_or(value));
    greatest.column
}
