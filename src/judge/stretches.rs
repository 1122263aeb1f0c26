//! Requirements over windows that differ from lane to lane. Each window is judged as it closes, and the worst is kept.

use fearless_simd::prelude::*;

use super::Check;
use super::condition::SpannedCondition;
use super::metrics::{Frame, Gauge};
use super::spans::Spans;
use super::windows::{Change, Edge, Framing, Windows};
use crate::lanes::{LANES, Vector, vectorized};
use crate::plan::{Quantifier, Window};
use crate::sim::{Batch, Tick, Tile, Timeline};

pub(super) enum Member {
    Metric(Gauge),
    Condition(SpannedCondition),
}

impl Member {
    /// Whether one row can break it, whatever the others.
    fn breaks_at_once(&self) -> bool {
        match self {
            Self::Metric(gauge) => gauge.breaks_at_once(),
            Self::Condition(condition) => condition.quantifier != Quantifier::Eventually,
        }
    }
}

/// A lane's windows, and those of one row, which can break a requirement but not meet it.
#[derive(Clone, Default)]
pub(super) struct Listed {
    pub windows: Vec<Window>,
    pub single_rows: Vec<Window>,
}

/// The requirements that have the same windows.
pub(super) struct Stretches {
    windows: Windows,
    pub spans: Spans,
    timeline: Timeline,
    /// Each with its worst check so far in each lane.
    members: Vec<(Member, Vec<Option<Check>>)>,
    /// Each lane's, if something is judged on whole traces.
    listed: Option<Vec<Listed>>,
    lanes: usize,
}

impl Stretches {
    pub fn new<'s>(framing: Framing<'s>, tick: &mut Tick<'s, '_>) -> Self {
        let (timeline, lanes) = (tick.timeline.clone(), tick.scope.memory.shape().width * LANES);
        Self {
            windows: Windows::new(framing, tick),
            spans: Spans::new(framing.during.is_some()),
            timeline,
            members: Vec::new(),
            listed: None,
            lanes,
        }
    }

    /// Returns its place.
    pub fn add(&mut self, member: Member) -> usize {
        self.members.push((member, vec![None; self.lanes]));
        self.members.len() - 1
    }

    pub fn list_windows(&mut self) {
        self.listed = Some(vec![Listed::default(); self.lanes]);
    }

    pub fn reset(&mut self, batch: &Batch) {
        self.windows.reset(batch);
        self.spans.reset();
        for (_, worst) in &mut self.members {
            worst.fill(None);
        }
        self.listed.iter_mut().for_each(|listed| listed.fill(Listed::default()));
    }

    #[inline(never)]
    fn judge(&mut self, lane: usize, window: Window, batch: &Batch) {
        let (frame, spans) = (Frame::new(window, &self.timeline), &self.spans);
        let is_one_row = window.first == window.last;
        for (member, worst) in self.members.iter_mut().filter(|(member, _)| !is_one_row || member.breaks_at_once()) {
            let check = match member {
                Member::Condition(condition) => condition.check(spans, lane, &frame),
                Member::Metric(gauge) => {
                    vectorized!(s => gauge.conclude(s, spans, lane / LANES, &frame));
                    gauge.check(spans, lane, &frame, batch)
                }
            };
            if is_one_row && !check.is_broken_in_a_row() {
                continue;
            }
            worst[lane] = Some(match worst[lane].take() {
                Some(earlier) => earlier.worse(check),
                None => check,
            });
        }
        if let Some(listed) = &mut self.listed {
            let Listed { windows, single_rows } = &mut listed[lane];
            if is_one_row { single_rows } else { windows }.push(window);
        }
    }

    #[inline(always)]
    fn fold_pack<S: Simd>(&mut self, s: S, pack: usize, tile: Tile, batch: &Batch) {
        let mut was_open = self.windows.is_any_open(pack);
        self.windows.find(s, pack, tile, batch);
        // The first slot that has not been taken in. A row in which a window opens is taken in twice, to no harm.
        let mut next = 0;
        for place in 0..self.windows.edges.len() {
            let Edge { row, lane, change } = self.windows.edges[place];
            let slot = row.saturating_sub(tile.first) as usize;
            let end = slot + usize::from(matches!(change, Change::Opens));
            if was_open {
                self.spans.fold_rows(s, pack, tile, next..end);
            }
            (next, was_open) = (slot.max(next), true);
            match change {
                Change::Opens => {
                    let places = Vector::load_array(s, std::array::from_fn(|place| place as f64));
                    self.spans.begin(s, places.simd_eq((lane % LANES) as f64), pack, tile, slot);
                }
                Change::Closes(window) => self.judge(lane, window, batch),
            }
        }
        if self.windows.is_any_open(pack) {
            self.spans.fold_rows(s, pack, tile, next..tile.times.len());
        }
    }

    pub fn fold(&mut self, tile: Tile, batch: &Batch) {
        vectorized!(s => {
            for pack in 0..self.lanes / LANES {
                self.fold_pack(s, pack, tile, batch);
            }
        });
    }

    /// Judges the windows that were open as the runs ended.
    pub fn conclude(&mut self, batch: &Batch) {
        self.windows.finish(batch);
        for place in 0..self.windows.edges.len() {
            if let Edge { lane, change: Change::Closes(window), .. } = self.windows.edges[place] {
                self.judge(lane, window, batch);
            }
        }
    }

    pub fn worst(&self, member: usize, lane: usize) -> Option<&Check> {
        self.members[member].1[lane].as_ref()
    }

    /// When a member was broken, if no later row could mend that.
    pub fn broken_at(&self, member: usize, lane: usize) -> Option<f64> {
        self.worst(member, lane).map(|worst| worst.t).filter(|_| self.members[member].0.breaks_at_once())
    }

    pub fn listed(&self, lane: usize) -> &Listed {
        &self.listed.as_ref().expect("they were asked for")[lane]
    }

    /// A run's check, given that of its worst window if it had any.
    pub fn overall(&self, lane: usize, worst: Option<Check>) -> Check {
        self.windows.overall(lane, worst)
    }
}
