//! One signal over a window in each lane, folded a tile at a time: its extremes, its crossings and its integrals.
//!
//! The tick gives each tile's least and greatest values. Its rows are looked at again only when a level was crossed.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::extremes::Extremes;
use crate::expr::Id;
use crate::lanes::{Column, Mask, Pack, Strand, Vector, each, packs};
use crate::sim::Tile;

/// A value in each row, or a steady reference less that value.
pub(super) struct Source {
    pub column: Column,
    pub reference: Option<Column>,
    /// The value in the row before, if that is wanted of a window's first row.
    pub previous: Option<Column>,
    /// Without these, its rows are always looked at.
    pub extremes: Option<Extremes>,
    pub is_steady: bool,
}

/// One pack of a source.
#[derive(Clone, Copy)]
struct Rows<'a, S: Simd> {
    s: S,
    strand: Strand<'a>,
    reference: Option<Vector<S>>,
}

impl<S: Simd> Rows<'_, S> {
    #[inline(always)]
    fn at(self, slot: usize) -> Vector<S> {
        let value = self.strand.at(slot).load(self.s);
        match self.reference {
            Some(reference) => reference - value,
            None => value,
        }
    }
}

impl Source {
    #[inline(always)]
    fn rows<S: Simd>(&self, s: S, pack: usize) -> Rows<'_, S> {
        let mut rows = Rows { s, strand: self.column.strand(pack), reference: None };
        if let Some(reference) = &self.reference {
            rows.reference = Some(reference.all()[pack].load(s));
        }
        rows
    }

    /// A pack's least and greatest in some slots. `are_all` tells that those of the whole tile will do.
    #[inline(always)]
    fn extremes<S: Simd>(&self, s: S, pack: usize, slots: Range<usize>, are_all: bool) -> [Vector<S>; 2] {
        let [least, greatest] = match &self.extremes {
            Some(extremes) if are_all || self.is_steady => extremes.load(s, pack),
            _ => {
                let strand = self.column.strand(pack);
                let mut found = [strand.at(slots.start).load(s); 2];
                for slot in slots {
                    let value = strand.at(slot).load(s);
                    found = [found[0].min(value), found[1].max(value)];
                }
                found
            }
        };
        match &self.reference {
            Some(reference) => [reference.all()[pack].load(s) - greatest, reference.all()[pack].load(s) - least],
            None => [least, greatest],
        }
    }
}

/// A value of the tick, and the column that records it.
#[derive(Clone)]
pub(super) struct Recorded(pub Id, pub Column);

impl PartialEq for Recorded {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// Values from `low` to `high`, which are steady.
#[derive(Clone, PartialEq)]
pub(super) struct Interval {
    pub low: Recorded,
    pub high: Recorded,
    /// With a reference, the ends are shares of the step from the first value to that reference.
    pub step_to: Option<Recorded>,
}

/// What a watch looks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Event {
    /// The first value on or beyond an end.
    Reach,
    /// The first value beyond an end.
    Exit,
    /// The last time that the signal came inside.
    Entry,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Integrand {
    Value,
    Magnitude,
    Square,
    /// The magnitude times the time since the window began.
    TimedMagnitude,
}

impl Integrand {
    #[inline(always)]
    fn of<S: Simd>(self, value: Vector<S>, elapsed: Vector<S>) -> Vector<S> {
        match self {
            Self::Value => value,
            Self::Magnitude => value.abs(),
            Self::Square => value * value,
            Self::TimedMagnitude => value.abs() * elapsed,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Values {
    pub least: Pack,
    pub greatest: Pack,
    pub first: Pack,
    pub last: Pack,
    pub before_first: Pack,
    pub start_time: Pack,
    /// The time of the latest row.
    pub last_time: Cell<f64>,
}

#[derive(Clone, Default)]
pub(super) struct Crossing {
    pub low: Pack,
    pub high: Pack,
    /// When it took place, between rows. Infinite until then; an entry begins at the window's start.
    pub time: Pack,
    /// The time of the row that showed it.
    pub row_time: Pack,
}

pub(super) struct Watch {
    event: Event,
    interval: Interval,
    pub packs: Vec<Crossing>,
    /// No more lanes than this can yet have it take place.
    waiting: Cell<u64>,
}

pub(super) struct Span {
    source: Source,
    /// Its window, where that is the same in every lane.
    pub rows: (u64, u64),
    pub values: Vec<Values>,
    pub watches: Vec<Watch>,
    /// Trapezoid integrals, each doubled.
    pub integrals: Vec<(Integrand, Vec<Pack>)>,
}

#[inline(always)]
pub(super) fn outside<S: Simd>(value: Vector<S>, low: Vector<S>, high: Vector<S>) -> Mask<S> {
    value.simd_lt(low) | value.simd_gt(high)
}

impl Span {
    pub fn new(source: Source, rows: (u64, u64)) -> Self {
        let values = vec![Values::default(); source.column.width()];
        Self { source, rows, values, watches: Vec::new(), integrals: Vec::new() }
    }

    /// The place of a watch, added unless it is there.
    pub fn watch(&mut self, event: Event, interval: Interval) -> usize {
        self.watches.iter().position(|watch| watch.event == event && watch.interval == interval).unwrap_or_else(|| {
            self.watches.push(Watch {
                event,
                interval,
                packs: vec![Crossing::default(); self.values.len()],
                waiting: Cell::new(0),
            });
            self.watches.len() - 1
        })
    }

    pub fn integral(&mut self, integrand: Integrand) -> usize {
        self.integrals.iter().position(|known| known.0 == integrand).unwrap_or_else(|| {
            self.integrals.push((integrand, packs(self.values.len())));
            self.integrals.len() - 1
        })
    }

    /// Whether this tile has anything to add.
    #[inline]
    pub fn needs(&self, tile: Tile) -> bool {
        let (first, last) = self.rows;
        let over = tile.first > last || self.source.is_steady && tile.first > first && self.integrals.is_empty();
        !over && tile.end() > first
    }

    pub fn reset(&self) {
        // A lane that was left waiting must not be counted off in the next batch, in which its window may never open.
        for watch in self.watches.iter().filter(|watch| watch.waiting.replace(0) > 0) {
            for crossing in &watch.packs {
                crossing.row_time.fill(0.0);
            }
        }
    }

    /// Takes in a tile, where all lanes have one window. The tile lies wholly within it, unless the value is steady.
    #[inline(always)]
    pub fn fold<S: Simd>(&self, s: S, tile: Tile) {
        let slots = tile.slots(self.rows.0, self.rows.1);
        for pack in 0..self.values.len() {
            if tile.first <= self.rows.0 {
                self.begin(s, Mask::splat(s, true), pack, tile.times[slots.start], slots.start);
            }
            self.take(s, pack, tile, slots.clone(), true);
        }
    }

    /// Takes in some rows of one pack. What its lanes gather outside their windows is never looked at.
    #[inline(always)]
    pub fn fold_rows<S: Simd>(&self, s: S, pack: usize, tile: Tile, slots: Range<usize>) {
        self.take(s, pack, tile, slots.clone(), slots.len() == tile.times.len());
    }

    #[inline(always)]
    fn take<S: Simd>(&self, s: S, pack: usize, tile: Tile, slots: Range<usize>, are_all: bool) {
        let [least, greatest] = self.source.extremes(s, pack, slots.clone(), are_all);
        for (integrand, sums) in &self.integrals {
            let (sum, times, slots) = (&sums[pack], tile.times, slots.clone());
            match integrand {
                Integrand::Value => self.integrate(s, Integrand::Value, (pack, sum), times, slots),
                Integrand::Magnitude => self.integrate(s, Integrand::Magnitude, (pack, sum), times, slots),
                Integrand::Square => self.integrate(s, Integrand::Square, (pack, sum), times, slots),
                timed => self.integrate(s, *timed, (pack, sum), times, slots),
            }
        }
        let values = &self.values[pack];
        let (before, latest) = (values.last.load(s), self.source.rows(s, pack).at(slots.end - 1));
        for watch in self.watches.iter().filter(|watch| watch.waiting.get() > 0) {
            let crossing = &watch.packs[pack];
            let (low, high) = (crossing.low.load(s), crossing.high.load(s));
            let was_outside = least.simd_lt(low) | greatest.simd_gt(high);
            let crossed = match watch.event {
                Event::Entry => (was_outside | outside(before, low, high)) & !outside(latest, low, high),
                _ => was_outside & crossing.row_time.load(s).simd_eq(f64::INFINITY),
            };
            if crossed.any_true() {
                self.locate(watch, pack, crossed, before, tile.times, slots.clone());
            }
        }
        values.least.store(values.least.load(s).min(least));
        values.greatest.store(values.greatest.load(s).max(greatest));
        values.last.store(latest);
        values.last_time.set(tile.times[slots.end - 1]);
    }

    /// Opens a window in some lanes of a pack, at a row that is then taken in.
    #[inline(always)]
    pub fn begin<S: Simd>(&self, s: S, lanes: Mask<S>, pack: usize, time: f64, slot: usize) {
        let values = &self.values[pack];
        let (from, now) = (self.source.rows(s, pack).at(slot), Vector::splat(s, time));
        values.last_time.set(time);
        values.start_time.store_if(lanes, now);
        for (_, sums) in &self.integrals {
            sums[pack].store_if(lanes, Vector::splat(s, 0.0));
        }
        for value in [&values.least, &values.greatest, &values.first, &values.last] {
            value.store_if(lanes, from);
        }
        if let Some(previous) = &self.source.previous {
            values.before_first.store_if(lanes, previous.row(slot)[pack].load(s));
        }
        for Watch { event, interval, packs, waiting } in &self.watches {
            waiting.update(|waiting| waiting + u64::from(lanes.to_bitmask().count_ones()));
            let crossing = &packs[pack];
            for at in [&crossing.time, &crossing.row_time] {
                at.store_if(lanes, if *event == Event::Entry { now } else { Vector::splat(s, f64::INFINITY) });
            }
            let (mut low, mut high) = (interval.low.1.all()[pack].load(s), interval.high.1.all()[pack].load(s));
            if let Some(Recorded(_, reference)) = &interval.step_to {
                let to = reference.row(slot)[pack].load(s);
                let rises = to.simd_gt(from);
                (low, high) =
                    (from + rises.select(low, high) * (to - from), from + rises.select(high, low) * (to - from));
            }
            if *event == Event::Reach {
                (low, high) = (each(low, f64::next_up), each(high, f64::next_down));
            }
            crossing.low.store_if(lanes, low);
            crossing.high.store_if(lanes, high);
        }
    }

    /// Adds some rows' trapezoids to a pack's sum. Inlined where the integrand is known, it has no branch.
    #[inline(always)]
    fn integrate<S: Simd>(
        &self,
        s: S,
        integrand: Integrand,
        (pack, sum): (usize, &Pack),
        times: &[f64],
        slots: Range<usize>,
    ) {
        let (values, rows) = (&self.values[pack], self.source.rows(s, pack));
        let (mut total, mut time, start) = (sum.load(s), values.last_time.get(), values.start_time.load(s));
        let mut previous = integrand.of(values.last.load(s), -start + time);
        for slot in slots {
            let value = integrand.of(rows.at(slot), -start + times[slot]);
            total += (value + previous) * (times[slot] - time);
            (previous, time) = (value, times[slot]);
        }
        sum.store(total);
    }

    /// Finds the two rows between which the `crossed` lanes crossed, and the time between them.
    #[inline(always)]
    fn locate<S: Simd>(
        &self,
        watch: &Watch,
        pack: usize,
        crossed: Mask<S>,
        before: Vector<S>,
        times: &[f64],
        slots: Range<usize>,
    ) {
        let (s, crossing, entering) = (before.simd, &watch.packs[pack], watch.event == Event::Entry);
        let (low, high, rows) = (crossing.low.load(s), crossing.high.load(s), self.source.rows(s, pack));
        let (mut searching, mut rest, [mut y0, mut y1, mut t0, mut t1]) = (crossed, slots.clone(), [before; 4]);
        while searching.any_true() {
            // An entry is the row after the last one outside; an exit is the first one outside.
            let (mut slot, mut here) = (slots.start, searching);
            while let Some(next) = if entering { rest.next_back() } else { rest.next() } {
                let found = outside(rows.at(next), low, high) & searching;
                if found.any_true() {
                    (slot, here) = (next + usize::from(entering), found);
                    break;
                }
            }
            let (previous, previous_time) = if slot == slots.start {
                (before, self.values[pack].last_time.get())
            } else {
                (rows.at(slot - 1), times[slot - 1])
            };
            (y0, y1) = (here.select(previous, y0), here.select(rows.at(slot), y1));
            (t0, t1) =
                (here.select(Vector::splat(s, previous_time), t0), here.select(Vector::splat(s, times[slot]), t1));
            searching &= !here;
        }
        let level = if entering { y0 } else { y1 }.simd_gt(high).select(high, low);
        crossing.time.store_if(crossed, t0.simd_eq(t1).select(t1, t0 + (t1 - t0) * ((level - y0) / (y1 - y0))));
        crossing.row_time.store_if(crossed, t1);
        if !entering {
            watch.waiting.update(|waiting| waiting.saturating_sub(crossed.to_bitmask().count_ones().into()));
        }
    }
}
