//! The spans of requirements that have the same windows, which share them where they can.

use std::collections::hash_map::Entry;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::extremes::Extremes;
use super::span::{Interval, Recorded, Source, Span};
use crate::compile::Value;
use crate::expr::{Id, IdMap};
use crate::lanes::{Mask, vectorized};
use crate::sim::{Past, Tick, Tile};

/// What a span is of: a value, or with a reference, that reference less the value.
#[derive(Clone, Copy)]
pub(super) struct Subject<'s> {
    pub value: Value<'s>,
    pub reference: Option<Value<'s>>,
    /// Whether only its largest magnitude is wanted.
    pub peak: bool,
    /// Whether its value in the row before the window is wanted.
    pub looks_back: bool,
}

impl<'s> Subject<'s> {
    pub fn of(value: Value<'s>) -> Self {
        Self { value, reference: None, peak: false, looks_back: false }
    }
}

/// A tick that folds are being added to.
pub(super) struct Folding<'t, 's, 'h> {
    pub tick: &'t mut Tick<'s, 'h>,
    /// What it keeps up, by the value's id and whether that is only of its magnitude.
    extremes: IdMap<Extremes, (Id, bool)>,
}

impl<'t, 's, 'h> Folding<'t, 's, 'h> {
    pub fn new(tick: &'t mut Tick<'s, 'h>) -> Self {
        Self { tick, extremes: IdMap::default() }
    }

    fn source(
        &mut self,
        Subject { mut value, mut reference, peak, looks_back }: Subject<'s>,
        is_sparse: bool,
    ) -> Source {
        let tick = &mut *self.tick;
        // The extremes of an error follow from the signal's, unless its reference moves.
        if let Some(moving) = reference.take_if(|reference| !reference.is_steady()) {
            value = moving - value;
        }
        let is_steady = value.is_steady();
        let peak = peak && !is_steady;
        let new = || if peak { Extremes::of_magnitude(tick, value) } else { Extremes::of(tick, value) };
        let extremes = match self.extremes.entry((value.id, peak)) {
            Entry::Vacant(_) if is_sparse && !is_steady => None,
            entry => Some(entry.or_insert_with(new).clone()),
        };
        let previous = looks_back.then(|| if is_steady { value } else { tick.previous(value, Past::Zero) });
        let [reference, previous] = [reference, previous].map(|value| value.map(|value| tick.record(value)));
        Source { column: tick.record(value), reference, previous, extremes, is_steady }
    }

    pub fn interval(&mut self, [low, high]: [Value<'s>; 2], step_to: Option<Value<'s>>) -> Interval {
        let mut record = |value: Value<'s>| Recorded(value.id, self.tick.record(value));
        Interval { low: record(low), high: record(high), step_to: step_to.map(record) }
    }

    pub fn between(&mut self, ends: [f64; 2], step_to: Option<Value<'s>>) -> Interval {
        let scope = self.tick.scope;
        self.interval(ends.map(|end| scope.constant(end)), step_to)
    }
}

/// What tells one subject from another.
#[derive(PartialEq)]
struct Key {
    value: Id,
    reference: Option<Id>,
    peak: bool,
    looks_back: bool,
    rows: Option<(u64, u64)>,
}

#[derive(Default)]
pub(super) struct Spans {
    pub all: Vec<Span>,
    keys: Vec<Key>,
    /// Whether most rows may lie outside their windows, so that the tick should keep up no extremes for them.
    is_sparse: bool,
}

impl Spans {
    pub fn new(is_sparse: bool) -> Self {
        Self { is_sparse, ..Self::default() }
    }

    /// The place of a span, added unless it is there. It has `rows` where all lanes have one window.
    pub fn of<'s>(
        &mut self,
        folding: &mut Folding<'_, 's, '_>,
        subject: Subject<'s>,
        rows: Option<(u64, u64)>,
    ) -> usize {
        let Subject { value, reference, peak, looks_back } = subject;
        let key = Key { value: value.id, reference: reference.map(|reference| reference.id), peak, looks_back, rows };
        self.keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            let source = folding.source(subject, self.is_sparse);
            if let Some((first, last)) = rows.filter(|_| !source.is_steady) {
                folding.tick.cut_before(first);
                folding.tick.cut_before(last + 1);
            }
            self.keys.push(key);
            self.all.push(Span::new(source, rows.unwrap_or_default()));
            self.all.len() - 1
        })
    }

    pub fn reset(&self) {
        self.all.iter().for_each(Span::reset);
    }

    /// Takes in a tile, where each span has its rows.
    #[inline]
    pub fn fold(&self, tile: Tile) {
        vectorized!(s => {
            for span in &self.all {
                if span.needs(tile) {
                    span.fold(s, tile);
                }
            }
        });
    }

    #[inline(always)]
    pub fn fold_rows<S: Simd>(&self, s: S, pack: usize, tile: Tile, slots: Range<usize>) {
        if !slots.is_empty() {
            for span in &self.all {
                span.fold_rows(s, pack, tile, slots.clone());
            }
        }
    }

    #[inline(always)]
    pub fn begin<S: Simd>(&self, s: S, lanes: Mask<S>, pack: usize, tile: Tile, slot: usize) {
        for span in &self.all {
            span.begin(s, lanes, pack, tile.times[slot], slot);
        }
    }
}
