//! The loop that runs a compiled tick, a tile at a time.

use std::cell::Cell;
use std::ops::ControlFlow;

use fearless_simd::prelude::*;

use super::{Batch, Hook, Status, SweptColumns, Tile, Timeline};
use crate::compile::Program;
use crate::lanes::{Column, LANES, Shape, lanes_of, vectorized};

/// The times of runs no longer than this are worked out once for all batches.
const CACHED_ROWS: u64 = 1 << 20;

/// States are tidied in rows that are multiples of this, whatever the tiles. No tile has more rows.
const TIDY_ROWS: usize = 128;

/// Calls what it is given, once.
pub type Host = Box<dyn Fn(&mut dyn FnMut())>;

/// A column that starts each tile with one value.
pub(super) struct PerTile {
    pub column: Column,
    pub initial: f64,
}

/// The tick without its slow nodes, for the rows in which none of them acts.
pub(super) struct Between {
    pub program: Program,
    /// They act only in rows that are multiples of this.
    pub period: u64,
}

/// A loop, compiled and ready to run batch after batch.
pub struct Rig<'h> {
    pub shape: Shape,
    pub signals: Vec<Column>,
    pub timeline: Timeline,
    /// Those of the signals that must stay finite.
    pub(super) checked: Vec<Column>,
    pub(super) is_lean: bool,
    pub(super) lost_a_row: Cell<bool>,
    pub(super) host: Option<Host>,
    pub(super) program: Program,
    pub(super) between: Option<Between>,
    pub(super) swept: SweptColumns,
    pub(super) hooks: Vec<Box<dyn Hook + 'h>>,
    pub(super) states: Vec<Column>,
    pub(super) per_tile: Vec<PerTile>,
    /// If a signal was not finite in a tile, one of these is not as that ends.
    pub(super) sentinels: Vec<Column>,
    /// Rows that tiles must begin with, in order.
    pub(super) cuts: Vec<u64>,
    pub(super) times: Vec<f64>,
}

impl Rig<'_> {
    pub(super) fn cached_times(timeline: &Timeline) -> Vec<f64> {
        let mut times = vec![0.0; if timeline.rows() <= CACHED_ROWS { timeline.rows() as usize } else { 0 }];
        timeline.fill(0, &mut times);
        times
    }

    /// Runs a batch and shows each tile to `observe`. Breaks if that does, or if the campaign is stopped.
    pub fn run(&mut self, batch: &Batch, mut observe: impl FnMut(Tile) -> ControlFlow<()>) -> ControlFlow<()> {
        let Some(host) = self.host.take() else { return self.run_tiles(batch, &mut observe) };
        let mut flow = ControlFlow::Break(());
        host(&mut || flow = self.run_tiles(batch, &mut observe));
        self.host = Some(host);
        flow
    }

    /// Whether a lean rig has met a signal that is not finite. It cannot tell in which row, so its batch ended early, and
    /// must be run again by a rig that stores every signal.
    pub fn lost_a_row(&self) -> bool {
        self.lost_a_row.get()
    }

    /// Returns to the initial state, with a batch's parameters.
    pub fn reset(&mut self, batch: &Batch) {
        self.swept.load(batch);
        for hook in &mut self.hooks {
            hook.reset(batch);
        }
        self.program.reset();
        if let Some(between) = &mut self.between {
            between.program.reset();
        }
    }

    fn run_tiles(&mut self, batch: &Batch, observe: &mut impl FnMut(Tile) -> ControlFlow<()>) -> ControlFlow<()> {
        self.reset(batch);
        let rows = self.timeline.rows();
        let cached = std::mem::take(&mut self.times);
        let mut computed = [0.0; TIDY_ROWS];
        let mut first = 0;
        let mut flow = ControlFlow::Continue(());
        while first < rows && flow.is_continue() && !batch.ended_before(first) && !self.lost_a_row() {
            let cut = self.cuts.get(self.cuts.partition_point(|&cut| cut <= first)).map_or(rows, |&cut| cut.min(rows));
            let count = (cut.min((first | (self.shape.rows as u64 - 1)) + 1) - first) as usize;
            let times = if cached.is_empty() {
                self.timeline.fill(first, &mut computed[..count]);
                &computed[..count]
            } else {
                &cached[first as usize..][..count]
            };
            let tile = Tile { first, times };
            self.fill(tile, batch);
            if batch.stopped() {
                break;
            }
            self.find_divergence(tile, batch);
            flow = observe(tile);
            first = tile.end();
        }
        self.times = cached;
        for hook in &mut self.hooks {
            hook.finish(batch);
        }
        if batch.stopped() { ControlFlow::Break(()) } else { flow }
    }

    /// Runs the rows of one tile.
    pub fn fill(&mut self, tile: Tile, batch: &Batch) {
        let Self { program, between, hooks, .. } = self;
        let tidies = tile.first.is_multiple_of(TIDY_ROWS as u64);
        vectorized!(s => {
            for PerTile { column, initial } in &self.per_tile {
                column.fill(0, *initial);
            }
            for state in self.states.iter().filter(|_| tidies) {
                for pack in state.all() {
                    pack.flush(s);
                }
            }
        });
        for hook in hooks.iter_mut() {
            if tidies {
                hook.tidy();
            }
            hook.feed(tile, batch);
        }
        let mut start = 0;
        while start < tile.times.len() {
            let end = hooks.iter_mut().fold(tile.times.len(), |end, hook| hook.feed_ahead(tile, start..end));
            let mut next = start;
            while next < end {
                let (program, end) = match between {
                    Some(Between { program: quick, period }) => match (tile.first + next as u64) % *period {
                        0 => (&mut *program, next + 1),
                        past => (quick, end.min(next.saturating_add((*period - past) as usize))),
                    },
                    None => (&mut *program, end),
                };
                let stop = program.run_with(next..end, &mut |hook, slot| hooks[hook].call(tile.row(slot), batch));
                next = stop.map_or(end, |slot| slot + 1);
                // Nothing follows a run's last row.
                if let Some(row) = stop.map(|slot| tile.row(slot)).filter(|row| row.k < self.timeline.last()) {
                    for hook in hooks.iter_mut() {
                        hook.mend(row, batch);
                    }
                }
            }
            for hook in hooks.iter_mut() {
                hook.take(tile, start..end);
            }
            start = end;
        }
    }

    /// Ends each run in which a signal is not finite, at the first such row.
    fn find_divergence(&self, tile: Tile, batch: &Batch) {
        // No sentinel watches a steady signal, and none is advanced past the last row.
        let is_at_an_end = tile.first == 0 || tile.end() == self.timeline.rows();
        let ends = [0, tile.times.len() - 1];
        vectorized!(s => {
            for pack in 0..self.shape.width {
                let mut spoiled = 0;
                for sentinel in &self.sentinels {
                    spoiled |= (!sentinel.all()[pack].load(s).is_finite()).to_bitmask();
                }
                for signal in self.checked.iter().filter(|_| is_at_an_end) {
                    for slot in ends {
                        spoiled |= (!signal.row(slot)[pack].load(s).is_finite()).to_bitmask();
                    }
                }
                if spoiled != 0 {
                    self.end_spoiled(tile, lanes_of(spoiled).map(|lane| pack * LANES + lane), batch);
                }
            }
        });
    }

    #[cold]
    fn end_spoiled(&self, tile: Tile, lanes: impl Iterator<Item = usize>, batch: &Batch) {
        for lane in lanes {
            let has_rows = batch.statuses().get(lane).is_some_and(|status| status.rows(u64::MAX) > tile.first);
            if self.is_lean {
                self.lost_a_row.update(|lost| lost || has_rows);
                continue;
            }
            let is_spoiled = |slot| self.checked.iter().any(|signal| !signal.get(slot, lane).is_finite());
            if let Some(row) = tile.rows().take_while(|_| has_rows).find(|row| is_spoiled(row.slot)) {
                batch.end(lane, Status::Diverged { row: row.k });
            }
        }
    }
}
