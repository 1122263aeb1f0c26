//! Windows that differ from lane to lane: those of `during`, and of runs that end in a row of their own.

use fearless_simd::prelude::*;

use super::extremes::Extremes;
use super::verdict::NOT_A_NUMBER;
use super::{Check, Verdict};
use crate::compile::Value;
use crate::lanes::{Column, LANES, Pack, packs};
use crate::plan::Window;
use crate::sim::{Batch, Tick, Tile, Timeline};

/// What `during` is in a row. It is 0 where it is false.
const HOLDS: f64 = 1.0;
const UNKNOWN: f64 = 2.0;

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
    /// With the window, unless it was too short to be one.
    Closes(Option<Window>),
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
    has_ended: bool,
    was_unknown: bool,
}

impl Lane {
    /// The row of its next edge, if nothing comes between.
    fn due(&self) -> u64 {
        self.window.map_or(u64::MAX, |window| if self.is_open { window.last.saturating_add(1) } else { window.first })
    }
}

/// The value of `during` in each row, its extremes in each tile, and its latest.
struct Condition {
    codes: Column,
    extremes: Extremes,
    latest: Vec<Pack>,
}

pub(super) struct Windows {
    during: Option<Condition>,
    from: Option<f64>,
    to: Option<f64>,
    timeline: Timeline,
    lanes: Vec<Lane>,
    /// The earliest row that is due in each pack.
    due: Vec<u64>,
    /// Those of the latest pack and tile. In one row, windows close before others open.
    pub edges: Vec<Edge>,
}

impl Windows {
    pub fn new<'s>(Framing { during, from, to }: Framing<'s>, tick: &mut Tick<'s, '_>) -> Self {
        let width = tick.scope.memory.shape().width;
        let during = during.map(|during| {
            let code = during.is_nan().select(UNKNOWN, during.equals(0.0).select(0.0, HOLDS));
            Condition { codes: tick.record(code), extremes: Extremes::of(tick, code), latest: packs(width) }
        });
        let (lanes, due) = (vec![Lane::default(); width * LANES], vec![0; width]);
        Self { during, from, to, timeline: tick.timeline.clone(), lanes, due, edges: Vec::new() }
    }

    pub fn reset(&mut self, batch: &Batch) {
        let window = self.during.is_none().then(|| Window::new(self.from, self.to, &self.timeline));
        for (place, lane) in self.lanes.iter_mut().enumerate() {
            let is_used = place < batch.runs.len();
            *lane = Lane { window: window.filter(|_| is_used), has_ended: !is_used, ..Lane::default() };
        }
        self.due.fill(0);
        for latest in self.during.iter().flat_map(|during| &during.latest) {
            latest.fill(0.0);
        }
    }

    /// Whether any lane of a pack is in a window.
    #[inline]
    pub fn is_any_open(&self, pack: usize) -> bool {
        self.lanes[pack * LANES..][..LANES].iter().any(|lane| lane.is_open)
    }

    /// Takes the edges that are due before a row.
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
        self.edges.push(Edge {
            row,
            lane,
            change: Change::Closes(Some(window).filter(|_| window.first < window.last)),
        });
    }

    fn begin_stretch(&mut self, lane: usize, row: u64) {
        let first = self.timeline.at_least(row, self.from.unwrap_or(0.0));
        let last = self.to.map_or(u64::MAX, |to| self.timeline.at_most(row, to));
        self.lanes[lane].window = (first < last).then_some(Window { first, last, outlasts: false });
    }

    fn end(&mut self, lane: usize, rows: u64) {
        self.pass(lane, rows);
        self.close(lane, rows);
        self.lanes[lane].has_ended = true;
    }

    /// Follows one lane through a tile.
    fn follow(&mut self, lane: usize, tile: Tile, has_changed: bool, batch: &Batch) {
        let end = batch.rows_of(lane, tile.end());
        let mut slots = 0..if has_changed { end.saturating_sub(tile.first) as usize } else { 0 };
        while let Some(Condition { codes, latest, .. }) = &self.during {
            let (latest, place) = (&latest[lane / LANES], lane % LANES);
            let Some(slot) = slots.find(|&slot| codes.get(slot, lane) != latest.get(place)) else { break };
            let (code, row) = (codes.get(slot, lane), tile.first + slot as u64);
            latest.set(place, code);
            self.pass(lane, row);
            self.close(lane, row);
            self.lanes[lane].was_unknown |= code == UNKNOWN;
            if code == HOLDS {
                self.begin_stretch(lane, row);
            }
        }
        if end < tile.end() { self.end(lane, end) } else { self.pass(lane, end) }
    }

    /// Finds a pack's edges in a tile.
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, s: S, pack: usize, tile: Tile, batch: &Batch) {
        self.edges.clear();
        let changed = self.during.as_ref().map_or(0, |during| {
            let ([least, greatest], latest) = (during.extremes.load(s, pack), during.latest[pack].load(s));
            (!(least.simd_eq(latest) & greatest.simd_eq(latest))).to_bitmask()
        });
        if changed != 0 || self.due[pack] < tile.end() || batch.any_ended_before(tile.end() - 1) {
            self.follow_pack(pack, tile, changed, batch);
        }
    }

    #[inline(never)]
    fn follow_pack(&mut self, pack: usize, tile: Tile, changed: u64, batch: &Batch) {
        let lanes = pack * LANES..(pack + 1) * LANES;
        for lane in lanes.clone() {
            if !self.lanes[lane].has_ended {
                self.follow(lane, tile, changed >> (lane % LANES) & 1 == 1, batch);
            }
        }
        self.due[pack] = self.lanes[lanes].iter().map(Lane::due).min().unwrap_or(u64::MAX);
        self.edges.sort_by_key(|edge| (edge.row, matches!(edge.change, Change::Opens)));
    }

    /// Finds the edges of the windows that were still open after the last tile.
    pub fn finish(&mut self, batch: &Batch) {
        self.edges.clear();
        for lane in 0..batch.runs.len() {
            if !self.lanes[lane].has_ended {
                self.close(lane, batch.rows_of(lane, self.timeline.rows()));
            }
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
