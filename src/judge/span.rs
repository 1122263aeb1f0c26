//! One signal over one window, folded a tile at a time: its extremes, its crossings and its integrals.
//!
//! Only a tile's least and greatest values are taken. Its rows are looked at again only when a level was crossed.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::prelude::*;

use crate::sim::math::each;
use crate::sim::{Column, Extremes, LANES, Mask, Pack, Shape, Tile, Vector, vectorized};

/// A signal, or with a reference, that reference less the signal. Both are places among the signals.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Source {
    pub signal: usize,
    pub reference: Option<usize>,
    /// Whether only its largest magnitude is wanted, so that this may stand for both extremes.
    pub peak: bool,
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
    pub source: Source,
    pub rows: (u64, u64),
    column: Column,
    /// Whether the signal is known to keep its first value.
    constant: bool,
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
    pub fn new(source: Source, rows: (u64, u64), shape: Shape, signals: &[Column]) -> Self {
        let column = if source.reference.is_some() { Column::tiled(shape) } else { signals[source.signal].clone() };
        let (constant, values) = (shape.rows > 1 && column.is_held(), vec![Values::default(); shape.width]);
        Self {
            source,
            rows,
            column,
            constant,
            start_time: 0.0,
            last_time: 0.0,
            values,
            watches: Vec::new(),
            integrals: Vec::new(),
        }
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
            self.integrals.push((integrand, crate::sim::packs(self.values.len())));
            self.integrals.len() - 1
        })
    }

    /// Whether this tile has anything to add.
    #[inline]
    pub fn needs(&self, tile: Tile) -> bool {
        let (first, last) = self.rows;
        let over = tile.first > last || self.constant && tile.first > first && self.integrals.is_empty();
        !over && tile.first + tile.times.len() as u64 > first
    }

    pub fn fold(&mut self, tile: Tile, signals: &[Column]) {
        let slots = tile.slots(self.rows.0, self.rows.1);
        vectorized!(s => {
            if tile.first > self.rows.0 && slots.len() == tile.times.len() && self.fold_by_extremes(s, slots.end - 1, signals) {
                return;
            }
            if let Some(reference) = self.source.reference {
                        self.column.combine(slots.clone(), [&signals[reference], &signals[self.source.signal]], #[inline(always)] |error, [r, y]| error.store(r.load(s) - y.load(s)));
                    }
                    if tile.first <= self.rows.0 {
                        self.begin(s, tile.times[slots.start], slots.start, signals);
                    }
                    let mut pack = 0;
                    if self.values.len() == 2 {
         return self.fold_packs::<_, 2>(s, 0, tile.times, slots.clone());
        }
                    while pack + 4 <= self.values.len() {
                        self.fold_packs::<_, 4>(s, pack, tile.times, slots.clone());
                        pack += 4;
                    }
                    for pack in pack..self.values.len() {
                        self.fold_packs::<_, 1>(s, pack, tile.times, slots.clone());
                    }
                });
        self.last_time = tile.times[slots.end - 1];
    }

    #[inline(always)]
    fn begin<S: Simd>(&mut self, s: S, time: f64, slot: usize, signals: &[Column]) {
        (self.start_time, self.last_time) = (time, time);
        self.integrals.iter().flat_map(|integral| &integral.1).for_each(|sum| sum.fill(0.0));
        for (pack, (values, first)) in self.values.iter().zip(self.column.row(slot)).enumerate() {
            let from = first.load(s);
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
                    let to = signals[reference].row(slot)[pack].load(s);
                    let rises = to.simd_gt(from);
                    (low, high) =
                        (from + rises.select(low, high) * (to - from), from + rises.select(high, low) * (to - from));
                }
                if *event == Event::Reach {
                    (low, high) =
                        (each(low, low, |low, _| low.next_up()), each(high, high, |high, _| high.next_down()));
                }
                crossing.low.store(low);
                crossing.high.store(high);
            }
        }
    }

    /// Folds a whole tile of an error without working out its rows, if nothing asks for more than its extremes, the
    /// reference is steady, and the signal's are known. Tells whether it could.
    #[inline(always)]
    fn fold_by_extremes<S: Simd>(&self, s: S, last: usize, signals: &[Column]) -> bool {
        let reference = self.source.reference.map(|place| &signals[place]).filter(|reference| reference.is_held());
        let signal = &signals[self.source.signal];
        let (Some(reference), Some(known), [], []) =
            (reference, signal.extremes(Extremes::Both), &self.watches[..], &self.integrals[..])
        else {
            return false;
        };
        for (pack, (values, [least, greatest])) in self.values.iter().zip(known).enumerate() {
            let reference = reference.all()[pack].load(s);
            values.least.store(values.least.load(s).min(reference - greatest.load(s)));
            values.greatest.store(values.greatest.load(s).max(reference - least.load(s)));
            values.last.store(reference - signal.row(last)[pack].load(s));
        }
        true
    }

    /// Folds `G` neighbouring packs, whose extremes are found side by side.
    #[inline(always)]
    fn fold_packs<S: Simd, const G: usize>(&self, s: S, first: usize, times: &[f64], slots: Range<usize>) {
        // A lane with a NaN has diverged, so what the hardware's `min` and `max` make of one does not matter.
        let (mut least, mut greatest) =
            ([Vector::splat(s, f64::INFINITY); G], [Vector::splat(s, f64::NEG_INFINITY); G]);
        let width = self.column.width();
        let rows = if self.column.is_held() {
            self.column.all()
        } else {
            &self.column.all()[slots.start * width..slots.end * width]
        };
        let wanted = if self.source.peak { Extremes::Peak } else { Extremes::Both };
        if let Some(known) = self.column.extremes(wanted).filter(|_| slots.len() == times.len()) {
            for (g, [low, high]) in known[first..first + G].iter().enumerate() {
                (least[g], greatest[g]) = (low.load(s), high.load(s));
            }
        } else {
            for row in rows.chunks_exact(width) {
                let row = &row[first..first + G];
                for g in 0..G {
                    let value = row[g].load(s);
                    (least[g], greatest[g]) = (least[g].min(value), greatest[g].max(value));
                }
            }
        }
        for (integrand, sums) in &self.integrals {
            let (sums, slots) = (&sums[first..first + G], slots.clone());
            match integrand {
                Integrand::Value => self.integrate::<_, G>(s, Integrand::Value, sums, first, times, slots),
                Integrand::Magnitude => self.integrate::<_, G>(s, Integrand::Magnitude, sums, first, times, slots),
                Integrand::Square => self.integrate::<_, G>(s, Integrand::Square, sums, first, times, slots),
                timed => self.integrate::<_, G>(s, *timed, sums, first, times, slots),
            }
        }
        let (values, latest) = (&self.values[first..first + G], &rows[rows.len() - width + first..][..G]);
        for watch in self.watches.iter().filter(|watch| watch.waiting.get() > 0) {
            for (g, crossing) in watch.packs[first..first + G].iter().enumerate() {
                let (low, high, before) = (crossing.low.load(s), crossing.high.load(s), values[g].last.load(s));
                let was_outside = least[g].simd_lt(low) | greatest[g].simd_gt(high);
                let crossed = match watch.event {
                    Event::Entry => (was_outside | outside(before, low, high)) & !outside(latest[g].load(s), low, high),
                    _ => was_outside & crossing.row_time.load(s).simd_eq(f64::INFINITY),
                };
                if crossed.any_true() {
                    self.locate(watch, first + g, crossed, before, times, slots.clone());
                }
            }
        }
        for g in 0..G {
            values[g].least.store(values[g].least.load(s).min(least[g]));
            values[g].greatest.store(values[g].greatest.load(s).max(greatest[g]));
            values[g].last.store(latest[g].load(s));
        }
    }

    /// Adds a tile's trapezoids to the sums of `G` packs. Inlined where the integrand is known, it has no branch.
    #[inline(always)]
    fn integrate<S: Simd, const G: usize>(
        &self,
        s: S,
        integrand: Integrand,
        sums: &[Pack],
        first: usize,
        times: &[f64],
        slots: Range<usize>,
    ) {
        let (mut totals, mut time) = ([Vector::splat(s, 0.0); G], self.last_time);
        let mut previous = totals;
        for g in 0..G {
            (totals[g], previous[g]) =
                (sums[g].load(s), integrand.of(self.values[first + g].last.load(s), time - self.start_time));
        }
        for slot in slots {
            let (row, now) = (&self.column.row(slot)[first..first + G], times[slot]);
            for g in 0..G {
                let value = integrand.of(row[g].load(s), now - self.start_time);
                (totals[g], previous[g]) = (totals[g] + (value + previous[g]) * (now - time), value);
            }
            time = now;
        }
        for g in 0..G {
            sums[g].store(totals[g]);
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
        let at = |slot: usize| &self.column.row(slot)[pack];
        let (mut searching, mut rest, [mut y0, mut y1, mut t0, mut t1]) = (crossed, slots.clone(), [before; 4]);
        while searching.any_true() {
            // An entry is the row after the last one outside; an exit is the first one outside.
            let (mut slot, mut here) = (slots.start, searching);
            while let Some(next) = if entering { rest.next_back() } else { rest.next() } {
                let found = outside(at(next).load(s), low, high) & searching;
                if found.any_true() {
                    (slot, here) = (next + usize::from(entering), found);
                    break;
                }
            }
            let (previous, previous_time) =
                if slot == slots.start { (before, self.last_time) } else { (at(slot - 1).load(s), times[slot - 1]) };
            (y0, y1) = (here.select(previous, y0), here.select(at(slot).load(s), y1));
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
