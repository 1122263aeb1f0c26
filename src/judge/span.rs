//! One signal over one window, folded a tile at a time: its extremes, its crossings and its integrals.
//!
//! The tick gives each tile's least and greatest values. Its rows are looked at again only when a level was crossed.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::extremes::Extremes;
use crate::expr::IdMap;
use crate::lanes::{Column, LANES, Mask, Pack, Vector, each, packs};
use crate::sim::Tile;

/// A value in each row, or a steady reference less that value.
pub(super) struct Source {
    pub column: Column,
    pub reference: Option<Column>,
    pub extremes: Extremes,
    pub is_steady: bool,
}

impl Source {
    #[inline(always)]
    fn at<S: Simd>(&self, s: S, slot: usize, pack: usize) -> Vector<S> {
        let value = self.column.row(slot)[pack].load(s);
        match &self.reference {
            Some(reference) => reference.all()[pack].load(s) - value,
            None => value,
        }
    }

    /// A pack's least and greatest in the tile.
    #[inline(always)]
    fn extremes<S: Simd>(&self, s: S, pack: usize) -> [Vector<S>; 2] {
        let [least, greatest] = self.extremes.load(s, pack);
        match &self.reference {
            Some(reference) => [reference.all()[pack].load(s) - greatest, reference.all()[pack].load(s) - least],
            None => [least, greatest],
        }
    }
}

/// Values from `low` to `high`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
    /// With a reference, the ends are shares of the step from the first value to that reference.
    pub step_to: Option<usize>,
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
    fn of<S: Simd>(self, value: Vector<S>, elapsed: f64) -> Vector<S> {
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
    /// The lanes in which it may yet take place.
    waiting: Cell<u32>,
}

pub(super) struct Span {
    source: Source,
    pub rows: (u64, u64),
    pub start_time: f64,
    pub last_time: f64,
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
        Self { source, rows, start_time: 0.0, last_time: 0.0, values, watches: Vec::new(), integrals: Vec::new() }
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

    /// A tile lies wholly within the window, unless the value is steady.
    #[inline(always)]
    pub fn fold<S: Simd>(&mut self, s: S, tile: Tile, targets: &IdMap<Column>) {
        let slots = tile.slots(self.rows.0, self.rows.1);
        if tile.first <= self.rows.0 {
            self.begin(s, tile.times[slots.start], slots.start, targets);
        }
        for (integrand, sums) in &self.integrals {
            match integrand {
                Integrand::Value => self.integrate(s, Integrand::Value, sums, tile.times, slots.clone()),
                Integrand::Magnitude => self.integrate(s, Integrand::Magnitude, sums, tile.times, slots.clone()),
                Integrand::Square => self.integrate(s, Integrand::Square, sums, tile.times, slots.clone()),
                timed => self.integrate(s, *timed, sums, tile.times, slots.clone()),
            }
        }
        for (pack, values) in self.values.iter().enumerate() {
            let [least, greatest] = self.source.extremes(s, pack);
            let (before, latest) = (values.last.load(s), self.source.at(s, slots.end - 1, pack));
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
        }
        self.last_time = tile.times[slots.end - 1];
    }

    #[inline(always)]
    fn begin<S: Simd>(&mut self, s: S, time: f64, slot: usize, targets: &IdMap<Column>) {
        self.start_time = time;
        self.last_time = time;
        for sum in self.integrals.iter().flat_map(|(_, sums)| sums) {
            sum.fill(0.0);
        }
        for (pack, values) in self.values.iter().enumerate() {
            let from = self.source.at(s, slot, pack);
            for value in [&values.least, &values.greatest, &values.first, &values.last] {
                value.store(from);
            }
            for Watch { event, interval, packs, waiting } in &self.watches {
                waiting.set((packs.len() * LANES) as u32);
                let crossing = &packs[pack];
                for at in [&crossing.time, &crossing.row_time] {
                    at.store(Vector::splat(s, if *event == Event::Entry { time } else { f64::INFINITY }));
                }
                let (mut low, mut high) = (Vector::splat(s, interval.low), Vector::splat(s, interval.high));
                if let Some(reference) = interval.step_to {
                    let to = targets[&reference].row(slot)[pack].load(s);
                    let rises = to.simd_gt(from);
                    (low, high) =
                        (from + rises.select(low, high) * (to - from), from + rises.select(high, low) * (to - from));
                }
                if *event == Event::Reach {
                    (low, high) = (each(low, f64::next_up), each(high, f64::next_down));
                }
                crossing.low.store(low);
                crossing.high.store(high);
            }
        }
    }

    /// Adds a tile's trapezoids to each pack's sum. Inlined where the integrand is known, it has no branch.
    #[inline(always)]
    fn integrate<S: Simd>(&self, s: S, integrand: Integrand, sums: &[Pack], times: &[f64], slots: Range<usize>) {
        for (pack, (sum, values)) in sums.iter().zip(&self.values).enumerate() {
            let mut total = sum.load(s);
            let mut time = self.last_time;
            let mut previous = integrand.of(values.last.load(s), time - self.start_time);
            for slot in slots.clone() {
                let value = integrand.of(self.source.at(s, slot, pack), times[slot] - self.start_time);
                total += (value + previous) * (times[slot] - time);
                (previous, time) = (value, times[slot]);
            }
            sum.store(total);
        }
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
        let (low, high) = (crossing.low.load(s), crossing.high.load(s));
        let (mut searching, mut rest, [mut y0, mut y1, mut t0, mut t1]) = (crossed, slots.clone(), [before; 4]);
        while searching.any_true() {
            // An entry is the row after the last one outside; an exit is the first one outside.
            let (mut slot, mut here) = (slots.start, searching);
            while let Some(next) = if entering { rest.next_back() } else { rest.next() } {
                let found = outside(self.source.at(s, next, pack), low, high) & searching;
                if found.any_true() {
                    (slot, here) = (next + usize::from(entering), found);
                    break;
                }
            }
            let (previous, previous_time) = if slot == slots.start {
                (before, self.last_time)
            } else {
                (self.source.at(s, slot - 1, pack), times[slot - 1])
            };
            (y0, y1) = (here.select(previous, y0), here.select(self.source.at(s, slot, pack), y1));
            (t0, t1) =
                (here.select(Vector::splat(s, previous_time), t0), here.select(Vector::splat(s, times[slot]), t1));
            searching &= !here;
        }
        let level = if entering { y0 } else { y1 }.simd_gt(high).select(high, low);
        crossing.time.store_if(crossed, t0.simd_eq(t1).select(t1, t0 + (t1 - t0) * ((level - y0) / (y1 - y0))));
        crossing.row_time.store_if(crossed, t1);
        if !entering {
            watch.waiting.update(|waiting| waiting - crossed.to_bitmask().count_ones());
        }
    }
}
