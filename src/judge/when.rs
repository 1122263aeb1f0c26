//! `when`: a response to each trigger, in time. Lanes are compared with the row before, and work is done only
//! where a condition changes, so the cost does not depend on `within` or `hold`.

use fearless_simd::prelude::*;

use super::Check;
use super::extremes::Extremes;
use super::reaction::{RESPONSE, Reactions, Rule, TRIGGER, UNDEFINED, UNTIL};
use super::windows::{Change, Edge, Framing, Windows};
use crate::compile::Value;
use crate::lanes::{Column, LANES, Pack, lanes_of, packs, vectorized};
use crate::plan::When;
use crate::sim::{Batch, Tick, Tile};

pub(super) struct Response {
    rule: Rule,
    windows: Windows,
    /// The conditions in each row, as the bits of a whole number, and its extremes in each tile.
    codes: Column,
    extremes: Extremes,
    /// Those of the latest row.
    latest: Vec<Pack>,
    lanes: Vec<Reactions>,
}

impl Response {
    /// `conditions` are the trigger, the response and any `until`.
    pub fn new<'s>(when: &When, conditions: &[Value<'s>], framing: Framing<'s>, tick: &mut Tick<'s, '_>) -> Self {
        let undefined = conditions.iter().map(|condition| condition.is_nan()).reduce(|a, b| a | b);
        let bits = conditions.iter().map(|condition| !condition.equals(0.0)).zip([TRIGGER, RESPONSE, UNTIL]);
        let parts = bits
            .chain(undefined.map(|undefined| (undefined, UNDEFINED)))
            .map(|(holds, bit)| holds.select(f64::from(bit), 0.0));
        let code = parts.reduce(|a, b| a + b).expect("there is a trigger");
        let width = tick.scope.memory.shape().width;
        Self {
            rule: Rule { when: when.clone(), timeline: tick.timeline.clone() },
            windows: Windows::new(framing, tick),
            codes: tick.record(code),
            extremes: Extremes::of(tick, code),
            latest: packs(width),
            lanes: vec![Reactions::default(); width * LANES],
        }
    }

    pub fn reset(&mut self, batch: &Batch) {
        self.windows.reset(batch);
        for pack in &self.latest {
            pack.fill(0.0);
        }
        self.lanes.iter_mut().for_each(Reactions::reset);
    }

    /// Takes the edges from the place `next` on, as far as a row. Returns the place after them.
    #[inline(never)]
    fn take_edges(&mut self, next: usize, row: u64) -> usize {
        let edges = &self.windows.edges[next..];
        let due = &edges[..edges.partition_point(|edge| edge.row <= row)];
        for &Edge { row, lane, change } in due {
            match change {
                Change::Opens => self.lanes[lane].open(&self.rule, row),
                Change::Closes(window) => self.lanes[lane].close(&self.rule, window),
            }
        }
        next + due.len()
    }

    /// Gives those lanes of a pack whose conditions change in a row their new codes.
    #[inline(never)]
    fn change(&mut self, pack: usize, changed: u64, row: u64, batch: &Batch) {
        for place in lanes_of(changed) {
            let lane = pack * LANES + place;
            if row < batch.rows_of(lane, row + 1) {
                self.lanes[lane].change(&self.rule, row, self.latest[pack].get(place) as u8);
            }
        }
    }

    pub fn fold(&mut self, tile: Tile, batch: &Batch) {
        vectorized!(s => {
            for pack in 0..self.latest.len() {
                self.windows.find(s, pack, tile, batch);
                let [least, greatest] = self.extremes.load(s, pack);
                let is_still = (least.simd_eq(self.latest[pack].load(s)) & greatest.simd_eq(least)).all_true();
                let mut next = 0;
                for row in tile.rows().take_while(|_| !is_still) {
                    let now = self.codes.row(row.slot)[pack].load(s);
                    let changed = (!now.simd_eq(self.latest[pack].load(s))).to_bitmask();
                    if changed != 0 {
                        next = self.take_edges(next, row.k);
                        self.latest[pack].store(now);
                        self.change(pack, changed, row.k, batch);
                    }
                }
                if next < self.windows.edges.len() {
                    self.take_edges(next, u64::MAX);
                }
            }
        });
    }

    /// Closes the windows that were open as the runs ended.
    pub fn conclude(&mut self, batch: &Batch) {
        self.windows.finish(batch);
        self.take_edges(0, u64::MAX);
    }

    pub fn check(&mut self, lane: usize, batch: &Batch) -> Check {
        let (reactions, rows) = (&mut self.lanes[lane], batch.rows_of(lane, self.rule.timeline.rows()));
        let check = reactions.has_window.then(|| reactions.conclude(&self.rule, rows));
        self.windows.overall(lane, check)
    }
}
