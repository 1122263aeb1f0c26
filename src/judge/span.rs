//! One signal over one window, folded a tile at a time: its extremes, its crossings and its integrals.
//!
//! Only a tile's least and greatest values are taken. Its rows are looked at again only when a level was crossed.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::sim::{Column, LANES, Mask, Pack, Shape, Tile, Vector, vectorized};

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
fn outside<S: Simd>(value: Vector<S>, low: Vector<S>, high: Vector<S>) -> Mask<S> {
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
            self.watches.push(Watch { event, interval, packs: vec![Crossing::default(); self.values.len()] });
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
                    if let Some(reference) = self.source.reference {
                        self.column.combine(slots.clone(), [&signals[reference], &signals[self.source.signal]], #[inline(always)] |error, [r, y]| error.store(r.load(s) - y.load(s)));
                    }
                    if tile.first <= self.rows.0 {
                        self.begin(tile.times[slots.start], slots.start, signals);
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

    #[inline(never)]
    fn begin(&mut self, time: f64, slot: usize, signals: &[Column]) {
        (self.start_time, self.last_time) = (time, time);
        self.integrals.iter().flat_map(|integral| &integral.1).for_each(|sum| sum.fill(0.0));
        for (pack, (values, first)) in self.values.iter().zip(self.column.row(slot)).enumerate() {
            [&values.least, &values.greatest, &values.first, &values.last].iter().for_each(|value| value.copy(first));
            for Watch { event, interval, packs } in &self.watches {
                let crossing = &packs[pack];
                [&crossing.time, &crossing.row_time]
                    .iter()
                    .for_each(|at| at.fill(if *event == Event::Entry { time } else { f64::INFINITY }));
                for lane in 0..LANES {
                    let [mut low, mut high] = [interval.low, interval.high];
                    if let Some(reference) = interval.step_to {
                        let (from, to) = (first.get(lane), signals[reference].row(slot)[pack].get(lane));
                        [low, high] =
                            if to > from { [low, high] } else { [high, low] }.map(|share| from + share * (to - from));
                    }
                    if *event == Event::Reach {
                        [low, high] = [low.next_up(), high.next_down()];
                    }
                    crossing.low.set(lane, low);
                    crossing.high.set(lane, high);
                }
            }
        }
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
        let peaks = self.column.peaks().filter(|_| self.source.peak && slots.len() == times.len());
        if let Some(peaks) = peaks {
            for g in 0..G {
                (least[g], greatest[g]) = (-peaks[first + g].load(s), peaks[first + g].load(s));
            }
        }
        for row in if peaks.is_some() { &[] } else { rows }.chunks_exact(width) {
            let row = &row[first..first + G];
            for g in 0..G {
                let value = row[g].load(s);
                (least[g], greatest[g]) = (least[g].min(value), greatest[g].max(value));
            }
        }
        for g in 0..G {
            let (pack, values) = (first + g, &self.values[first + g]);
            let (before, last) = (values.last.load(s), rows[rows.len() - width + pack].load(s));
            for watch in &self.watches {
                let crossing = &watch.packs[pack];
                let (low, high) = (crossing.low.load(s), crossing.high.load(s));
                let was_outside = least[g].simd_lt(low) | greatest[g].simd_gt(high);
                let crossed = match watch.event {
                    Event::Entry => (was_outside | outside(before, low, high)) & !outside(last, low, high),
                    _ => was_outside & crossing.row_time.load(s).simd_eq(f64::INFINITY),
                };
                if crossed.any_true() {
                    self.locate(watch, pack, crossed, before, times, slots.clone());
                }
            }
            for (integrand, sums) in &self.integrals {
                let (mut sum, mut time) = (sums[pack].load(s), self.last_time);
                let mut previous = integrand.of(before, time - self.start_time);
                for slot in slots.clone() {
                    let value = integrand.of(self.column.row(slot)[pack].load(s), times[slot] - self.start_time);
                    sum += (value + previous) * (times[slot] - time);
                    (previous, time) = (value, times[slot]);
                }
                sums[pack].store(sum);
            }
            values.least.store(values.least.load(s).min(least[g]));
            values.greatest.store(values.greatest.load(s).max(greatest[g]));
            values.last.store(last);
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
        let (mut previous, mut previous_time, mut searching) = (before, self.last_time, crossed);
        let [mut y0, mut y1, mut t0, mut t1] = [before; 4];
        for slot in slots {
            let value = self.column.row(slot)[pack].load(s);
            let here = if entering { outside(previous, low, high) } else { outside(value, low, high) & searching };
            (y0, y1) = (here.select(previous, y0), here.select(value, y1));
            (t0, t1) =
                (here.select(Vector::splat(s, previous_time), t0), here.select(Vector::splat(s, times[slot]), t1));
            (previous, previous_time, searching) = (value, times[slot], searching & !here);
            if !entering && searching.all_false() {
                break;
            }
        }
        let level = if entering { y0 } else { y1 }.simd_gt(high).select(high, low);
        crossing.time.store_if(crossed, t0.simd_eq(t1).select(t1, t0 + (t1 - t0) * ((level - y0) / (y1 - y0))));
        crossing.row_time.store_if(crossed, t1);
    }
}
