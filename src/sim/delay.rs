//! A signal's past, for dead times that may differ from lane to lane.

use std::cell::Cell;

use fearless_simd::prelude::*;

use super::{LANES, Pack, Vector, packs};

/// The latest rows of one signal.
#[derive(Default)]
pub struct DelayLine {
    ring: Vec<Pack>,
    length: usize,
    newest: Cell<usize>,
    ticks: Vec<[usize; LANES]>,
    same: Vec<bool>,
}

impl DelayLine {
    /// Forgets the past, and gives each lane its dead time in whole ticks.
    pub fn reset(&mut self, width: usize, ticks: impl Fn(usize) -> u64) {
        self.ticks = (0..width).map(|pack| std::array::from_fn(|lane| ticks(pack * LANES + lane) as usize)).collect();
        self.same = self.ticks.iter().map(|lanes| lanes.iter().all(|&ticks| ticks == lanes[0])).collect();
        self.length = self.ticks.iter().flatten().max().map_or(0, |longest| longest + 2);
        self.newest.set(0);
        self.ring = packs(self.length * width);
    }

    /// Pretends that a pack has always had this value.
    pub fn prime(&self, pack: usize, value: &Pack) {
        self.ring[pack * self.length..][..self.length].iter().for_each(|past| past.copy(value));
    }

    /// Begins the next row.
    #[inline(always)]
    pub fn turn(&self) {
        let next = self.newest.get() + 1;
        self.newest.set(if next == self.length { 0 } else { next });
    }

    /// Takes a pack's newest value. Returns those of its dead time ago and of one tick before that.
    #[inline(always)]
    pub fn pass<S: Simd>(&self, pack: usize, value: Vector<S>) -> [Vector<S>; 2] {
        let (s, newest) = (value.simd, self.newest.get());
        let ring = &self.ring[pack * self.length..][..self.length];
        ring[newest].store(value);
        let back = |ticks: usize| &ring[newest + if ticks > newest { self.length } else { 0 } - ticks];
        let ticks = &self.ticks[pack];
        if self.same[pack] {
            return [back(ticks[0]).load(s), back(ticks[0] + 1).load(s)];
        }
        let gather = |more: usize| std::array::from_fn(|lane| back(ticks[lane] + more).get(lane));
        [Vector::load_array(s, gather(0)), Vector::load_array(s, gather(1))]
    }
}
