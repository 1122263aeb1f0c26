//! Windows that differ from lane to lane: those of `during`, and of runs that end in a row of their own.

use fearless_simd::prelude::*;

use super::during::{During, HOLDS, Turn, UNKNOWN};
use super::verdict::NOT_A_NUMBER;
use super::{Check, Verdict};
use crate::compile::Value;
use crate::lanes::{LANES, lanes_of};
use crate::plan::Window;
use crate::sim::{Batch, Tick, Tile, Timeline};

/// Where windows lie.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Framing<'s> {
    pub during: Option<Value<'s>>,
    pub from: Option<f64>,
    pub to: Option<f64>,
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    Opens,
    /// The window may be of one row.
    Closes(Window),
}

/// A change in one lane, just before a row.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub row: u64,
    pub lane: usize,
    pub change: Change,
}

#[derive(Clone, Copy, Default)]
struct Lane {
    /// The window that is to come or is open, as far as it would reach.
    window: Option<Window>,
    is_open: bool,
    was_unknown: bool,
}

impl Lane {
    /// The row of its next edge, if nothing comes between.
    fn due(&self) -> u64 {
        self.window.map_or(u64::MAX, |window| if self.is_open { window.last.saturating_add(1) } else { window.first })
    }
}

/// What is known of a whole pack, with a bit for each lane.
#[derive(Clone, Copy, Default)]
struct Summary {
    /// The earliest row that is due.
    due: u64,
    running: u64,
    open: u64,
}

pub(super) struct Windows {
    during: Option<During>,
    from: Option<f64>,
    to: Option<f64>,
    timeline: Timeline,
    lanes: Vec<Lane>,
    packs: Vec<Summary>,
    /// Those of the latest pack and tile. In one row, windows close before others open.
    pub edges: Vec<Edge>,
}

impl Windows {
    pub fn new<'s>(Framing { during, from, to }: Framing<'s>, tick: &mut Tick<'s, '_>) -> Self {
        let width = tick.scope.memory.shape().width;
        let during = during.map(|during| During::new(during, tick));
        let (lanes, packs) = (vec![Lane::default(); width * LANES], vec![Summary::default(); width]);
        Self { during, from, to, timeline: tick.timeline.clone(), lanes, packs, edges: Vec::new() }
    }

    pub fn reset(&mut self, batch: &Batch) {
        let window = self.during.is_none().then(|| Window::new(self.from, self.to, &self.timeline));
        self.lanes.fill(Lane { window, ..Lane::default() });
        for (place, pack) in self.packs.iter_mut().enumerate() {
            let used = batch.runs.len().saturating_sub(place * LANES).min(LANES);
            *pack = Summary { running: (1 << used) - 1, ..Summary::default() };
        }
        self.during.iter().for_each(During::reset);
    }

    /// Whether any lane of a pack is in a window.
    #[inline]
    pub fn is_any_open(&self, pack: usize) -> bool {
        self.packs[pack].open != 0
    }

    /// Takes the edges that are due before a row.
    #[inline(always)]
    fn pass(&mut self, lane: usize, row: u64) {
        while self.lanes[lane].due() < row {
            let state = &mut self.lanes[lane];
            if state.is_open {
                let after = state.due();
                return self.close(lane, after);
            }
            self.edges.push(Edge { row: state.due(), lane, change: Change::Opens });
            state.is_open = true;
        }
    }

    /// Ends a lane's window just before a row.
    fn close(&mut self, lane: usize, row: u64) {
        let state = &mut self.lanes[lane];
        let Some(window) = state.window.take().filter(|_| std::mem::take(&mut state.is_open)) else { return };
        let is_cut_short = self.during.is_none() && self.to.is_some() && row <= window.last;
        let window = Window { last: row - 1, outlasts: window.outlasts || is_cut_short, ..window };
        self.edges.push(Edge { row, lane, change: Change::Closes(window) });
    }

    fn begin_stretch(&mut self, lane: usize, row: u64) {
        let first = self.timeline.at_least(row, self.from.unwrap_or(0.0));
        let last = self.to.map_or(u64::MAX, |to| self.timeline.at_most(row, to));
        self.lanes[lane].window = (first <= last).then_some(Window { first, last, outlasts: false });
    }

    /// Takes a new value of `during` in some lanes of a pack.
    #[inline(never)]
    fn change(&mut self, pack: usize, lanes: u64, row: u64, batch: &Batch) {
        for lane in lanes_of(lanes).map(|lane| pack * LANES + lane) {
            let Some(during) = self.during.as_ref().filter(|_| batch.rows_of(lane, row + 1) > row) else {
                continue;
            };
            let code = during.code(lane);
            self.pass(lane, row);
            self.close(lane, row);
            self.lanes[lane].was_unknown |= code == UNKNOWN;
            if code == HOLDS {
                self.begin_stretch(lane, row);
            }
        }
        self.packs[pack].due = 0;
    }

    /// Finds a pack's edges in a tile.
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, s: S, pack: usize, tile: Tile, batch: &Batch) {
        self.edges.clear();
        let (running, mut cursor) = (self.packs[pack].running, 0);
        if running == 0 {
            return;
        }
        while let Some(during) = &self.during
            && let Some(Turn { slot, lanes }) = during.next_turn(s, pack, tile, &mut cursor)
        {
            self.change(pack, lanes & running, tile.first + slot as u64, batch);
        }
        if self.packs[pack].due < tile.end() || batch.any_ended_before(tile.end() - 1) {
            self.end_tile(pack, tile, batch);
        }
    }

    /// Takes the edges that are due in the rest of a tile, and those of the runs that end in it.
    #[inline(never)]
    fn end_tile(&mut self, pack: usize, tile: Tile, batch: &Batch) {
        let mut summary = Summary { due: u64::MAX, ..Summary::default() };
        for place in lanes_of(self.packs[pack].running) {
            let (lane, end) = (pack * LANES + place, batch.rows_of(pack * LANES + place, tile.end()));
            self.pass(lane, end);
            if end < tile.end() {
                self.close(lane, end);
                continue;
            }
            summary.due = summary.due.min(self.lanes[lane].due());
            summary.running |= 1 << place;
            summary.open |= u64::from(self.lanes[lane].is_open) << place;
        }
        self.packs[pack] = summary;
        self.edges.sort_by_key(|edge| (edge.row, matches!(edge.change, Change::Opens)));
    }

    /// Finds the edges of the windows that were still open after the last tile.
    pub fn finish(&mut self, batch: &Batch) {
        self.edges.clear();
        for lane in 0..batch.runs.len() {
            self.close(lane, batch.rows_of(lane, self.timeline.rows()));
        }
    }

    /// A run's check, given that of its worst window if it had any.
    pub fn overall(&self, lane: usize, worst: Option<Check>) -> Check {
        let is_unknown = self.lanes[lane].was_unknown;
        let why = match worst {
            Some(check) => return check.unless(is_unknown, NOT_A_NUMBER),
            None if is_unknown => NOT_A_NUMBER,
            None if self.during.is_some() => {
                "`during` never held for long enough to give a window, so nothing was tested; change the scenario so that it does"
            }
            None => "the run ends before its window has two rows; start the window earlier, or lengthen the sequence",
        };
        Check::unmeasured(Verdict::Inconclusive, why)
    }
}
