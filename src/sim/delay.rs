//! A value's past, for dead times that may differ from lane to lane.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::{Batch, Hook, Param, Tick, Tile, split_ticks};
use crate::compile::Value;
use crate::lanes::{Column, LANES, Pack, Vector, vectorized};

/// A dead time of up to so many ticks is carried through the tick itself.
const MOST_CARRIED: u64 = 4;

/// One of up to so many, that all lanes share, is read where the tick wrote it.
const MOST_IN_PLACE: u64 = 128;

/// What a value is taken to have been before row 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Past {
    Zero,
    FirstValue,
}

/// Keeps the rows before a tile in front of it, so that the tick reads its past with no copy.
struct InPlace {
    /// The value `ticks` rows ago. The value itself begins that many rows on.
    output: Column,
    ticks: usize,
    past: Past,
    /// The rows of the tile before.
    filled: usize,
}

impl Hook for InPlace {
    fn feed(&mut self, tile: Tile, _: &Batch) {
        let (packs, width) = (self.output.all_and(self.ticks), self.output.width());
        let latest = &packs[self.filled * width..][..self.ticks * width];
        vectorized!(s => {
            for (to, from) in packs.iter().zip(latest) {
                to.store(if tile.first == 0 { Vector::splat(s, 0.0) } else { from.load(s) });
            }
        });
        self.filled = tile.times.len();
    }

    fn feed_ahead(&mut self, tile: Tile, slots: Range<usize>) -> usize {
        if self.past == Past::FirstValue && tile.first == 0 && slots.start == 0 { 1 } else { slots.end }
    }

    fn take(&mut self, tile: Tile, slots: Range<usize>) {
        if self.past == Past::FirstValue && tile.first == 0 && slots.start == 0 {
            let (before, first) = self.output.all_and(self.ticks).split_at(self.ticks * self.output.width());
            for (to, from) in before.iter().zip(first[..self.output.width()].iter().cycle()) {
                to.copy(from);
            }
        }
    }
}

/// Each lane's latest rows of one value, which it feeds back to the tick.
struct DelayLine {
    input: Column,
    output: Column,
    past: Past,
    delay: Param,
    dt: f64,
    most_ticks: u64,
    /// Each lane's dead time in whole ticks. One of none takes the input as it is, and counts here as the longest.
    ticks: Vec<[usize; LANES]>,
    shortest: usize,
    longest: usize,
    /// Row k lies at k modulo `longest`.
    ring: Vec<Pack>,
}

impl Hook for DelayLine {
    fn reset(&mut self, batch: &Batch) {
        let width = self.input.width();
        let whole = |lane| split_ticks(batch.value(self.delay, lane), self.dt).0.min(self.most_ticks) as usize;
        self.longest = (0..width * LANES).map(whole).max().unwrap_or(0).max(1);
        let ticks = |lane| Some(whole(lane)).filter(|&ticks| ticks > 0).unwrap_or(self.longest);
        self.ticks = (0..width).map(|pack| std::array::from_fn(|lane| ticks(pack * LANES + lane))).collect();
        self.shortest = self.ticks.iter().flatten().copied().min().unwrap_or(1);
        self.ring.clear();
        self.ring.resize(self.longest * width, Pack::default());
    }

    fn feed_ahead(&mut self, tile: Tile, slots: Range<usize>) -> usize {
        let first = tile.first + slots.start as u64;
        let visible = if first == 0 && self.past == Past::FirstValue { 1 } else { self.shortest };
        let end = slots.end.min(slots.start + visible);
        let width = self.ticks.len();
        let rows = self.output.all()[slots.start * width..end * width].chunks_exact(width);
        let mut now = (first % self.longest as u64) as usize;
        vectorized!(s => {
            for row in rows {
                if self.shortest == self.longest {
                    for (output, past) in row.iter().zip(&self.ring[now * width..]) {
                        output.store(past.load(s));
                    }
                } else {
                    self.gather(row, now);
                }
                now = if now + 1 == self.longest { 0 } else { now + 1 };
            }
        });
        end
    }

    fn take(&mut self, tile: Tile, slots: Range<usize>) {
        let first = tile.first + slots.start as u64;
        let width = self.ticks.len();
        let mut now = (first % self.longest as u64) as usize;
        let copies = if first == 0 && self.past == Past::FirstValue { self.longest } else { 1 };
        vectorized!(s => {
            for slot in slots {
                for past in self.ring[now * width..].chunks_exact(width).take(copies) {
                    for (past, input) in past.iter().zip(self.input.row(slot)) {
                        past.store(input.load(s));
                    }
                }
                now = if now + 1 == self.longest { 0 } else { now + 1 };
            }
        });
    }
}

impl DelayLine {
    #[inline(always)]
    fn gather(&self, row: &[Pack], now: usize) {
        for (pack, (output, ticks)) in row.iter().zip(&self.ticks).enumerate() {
            let past = |ticks: usize| {
                &self.ring[(now + if ticks > now { self.longest } else { 0 } - ticks) * row.len() + pack]
            };
            if ticks[0] == ticks[LANES - 1] && ticks.iter().all(|&each| each == ticks[0]) {
                output.copy(past(ticks[0]));
            } else {
                for (lane, &ticks) in ticks.iter().enumerate() {
                    output.set(lane, past(ticks).get(lane));
                }
            }
        }
    }
}

impl<'s> Tick<'s, '_> {
    /// A value as it was in the row before.
    pub fn previous(&mut self, value: Value<'s>, past: Past) -> Value<'s> {
        let carried = self.carried(0.0);
        self.keep(&carried, value);
        self.or_first(carried.now, value, past)
    }

    fn or_first(&mut self, earlier: Value<'s>, value: Value<'s>, past: Past) -> Value<'s> {
        if past == Past::FirstValue { self.is_first_row().select(value, earlier) } else { earlier }
    }

    /// A value as it was the whole ticks of `delay` seconds ago.
    pub fn delayed(&mut self, value: Value<'s>, delay: Param, past: Past) -> Value<'s> {
        let dt = self.timeline.dt();
        let whole = split_ticks(delay.value, dt).0;
        if delay.swept.is_none() && whole <= MOST_CARRIED {
            return (0..whole).fold(value, |value, _| self.previous(value, past));
        }
        if delay.swept.is_none() && whole <= MOST_IN_PLACE && self.scope.memory.shape().rows > 1 {
            let [input, output] = self.scope.memory.tiled_with_past(whole as usize);
            self.record_in(input, value);
            let earlier = self.scope.each_row(&output);
            self.add_hook(InPlace { output, ticks: whole as usize, past, filled: 0 });
            return self.or_first(earlier, value, past);
        }
        let output = self.scope.memory.tiled();
        let line = DelayLine {
            input: self.record(value),
            output: output.clone(),
            past,
            delay,
            dt,
            most_ticks: self.timeline.rows(),
            ticks: Vec::new(),
            shortest: 0,
            longest: 0,
            ring: Vec::new(),
        };
        self.add_hook(line);
        let earlier = self.or_first(self.scope.each_row(&output), value, past);
        self.derived(delay, move |delay| split_ticks(delay, dt).0 as f64).equals(0.0).select(value, earlier)
    }
}
