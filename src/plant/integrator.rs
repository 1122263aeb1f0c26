//! Error control for equation plants. Each lane chooses its own substeps, so none depends on its neighbours.
//!
//! A tick begins with the explicit method, which is the cheaper way through the transient of a new input. A lane
//! whose steps are then held back by stability goes on with the implicit one.

use std::rc::Rc;

use fearless_simd::prelude::*;

use super::explicit::Explicit;
use super::implicit::Implicit;
use super::sliding;
use crate::expr::{Compiler, Id, Program};
use crate::sim::{Batch, Column, LANES, Mask, Pack, Row, Status, Vector, lanes_of, packs, vectorized};

/// A substep's error may be this share of the furthest that the state has moved.
const TOLERANCE: f64 = 1e-9;
const MOST_SUBSTEPS: f64 = 100_000.0;
/// The shortest substep, as a share of the tick.
const SHORTEST: f64 = 1.0 / (1u64 << 44) as f64;

/// A plant's derivatives, and the columns that they are worked out from.
pub(super) struct System {
    pub compiler: Compiler,
    pub slopes: Vec<Id>,
    pub states: Vec<Id>,
    pub t: Id,
    pub time: Column,
    pub point: Vec<Column>,
}

/// One pack's progress through a tick.
#[derive(Clone, Default)]
pub(super) struct Progress {
    /// Seconds of the tick still to cover.
    pub left: Pack,
    /// The substep being tried.
    pub step: Pack,
    /// Its error, as a share of what is allowed.
    pub error: Pack,
    /// Whether stability held it back, as 1 or 0.
    pub stiff: Pack,
    proposal: Pack,
    attempts: Pack,
    /// How many of this tick's steps were stiff; infinite once the implicit method has taken over.
    stiff_steps: Pack,
}

/// What both methods work on. Vectors of columns are by state.
pub(super) struct Work {
    pub system: System,
    pub derivatives: Program,
    /// The derivatives at `system.point`.
    pub slope: Vec<Column>,
    /// The states at the start of the substep.
    pub x: Vec<Column>,
    /// The furthest that each has been from its initial value.
    range: Vec<Column>,
    pub progress: Vec<Progress>,
    /// The time at which this tick ends.
    pub end: f64,
}

impl Work {
    /// Works out the derivatives at `system.point`, a share of the way through the substep.
    #[inline(always)]
    pub fn evaluate<S: Simd>(&self, s: S, share: f64) {
        for (time, progress) in self.system.time.row(0).iter().zip(&self.progress) {
            time.store(progress.step.load(s) * share - progress.left.load(s) + self.end);
        }
        self.derivatives.run(0);
    }

    /// The error allowed in a state that moves from `old` to `new`. The last two terms are for rounding.
    #[inline(always)]
    pub fn allowed<S: Simd>(&self, state: usize, pack: usize, old: Vector<S>, new: Vector<S>) -> Vector<S> {
        (self.range[state].row(0)[pack].load(old.simd) + (new - old).abs()) * TOLERANCE + old.abs() * 1e-14 + 1e-15
    }
}

/// The larger of two errors. A NaN is the largest.
#[inline(always)]
pub(super) fn worse<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    (b.simd_gt(a) | b.is_nan()).select(b, a)
}

pub(super) struct Integrator {
    work: Work,
    explicit: Explicit,
    implicit: Option<Implicit>,
    initial: Rc<[Column]>,
    /// Infinite in the lanes that have ended.
    ended: Vec<Pack>,
    dt: f64,
}

impl Integrator {
    pub fn new(mut system: System, initial: Rc<[Column]>, dt: f64) -> Self {
        let width = system.time.width();
        let columns = || (0..initial.len()).map(|_| Column::held(width)).collect::<Vec<_>>();
        let (slope, x, range) = (columns(), columns(), columns());
        sliding::allow(&mut system, &range, dt);
        let derivatives =
            system.compiler.compile(&system.slopes.iter().copied().zip(slope.clone()).collect::<Vec<_>>());
        let work = Work { system, derivatives, slope, x, range, progress: vec![Progress::default(); width], end: 0.0 };
        Self { work, explicit: Explicit::new(initial.len(), width), implicit: None, initial, ended: packs(width), dt }
    }

    pub fn reset(&mut self, batch: &Batch) {
        let work = &self.work;
        work.derivatives.reset(batch);
        self.implicit.iter().for_each(|implicit| implicit.reset(batch));
        for (i, initial) in self.initial.iter().enumerate() {
            work.x[i].copy(0, initial);
            work.system.point[i].copy(0, initial);
            work.range[i].fill(0, 0.0);
        }
        work.progress.iter().for_each(|progress| progress.proposal.fill(self.dt));
        self.ended.iter().for_each(|ended| ended.fill(0.0));
    }

    pub fn flush(&self) {
        vectorized!(s => {
            for pack in self.work.x.iter().flat_map(Column::all) {
                pack.flush(s);
            }
        });
    }

    /// Moves the states on by one tick, and leaves them in the system's point.
    pub fn advance(&mut self, row: Row, batch: &Batch) {
        self.work.end = row.t + self.dt;
        let mut waiting = [true, false];
        vectorized!(s => {
            for (progress, ended) in self.work.progress.iter().zip(&self.ended) {
                progress.left.store(ended.load(s).simd_eq(0.0).select(Vector::splat(s, self.dt), Vector::splat(s, 0.0)));
                progress.attempts.fill(0.0);
                progress.stiff_steps.fill(0.0);
            }
        });
        while waiting != [false; 2] && !batch.stopped() {
            let implicit = !waiting[0];
            vectorized!(s => {
                for progress in &self.work.progress {
                    let (left, proposal) = (progress.left.load(s), progress.proposal.load(s));
                    progress.step.store((proposal * 1.01).simd_ge(left).select(left, proposal));
                }
            });
            if implicit {
                self.implicit.get_or_insert_with(|| Implicit::new(&mut self.work.system, batch)).attempt(&self.work);
            } else {
                self.explicit.attempt(&self.work);
            }
            waiting = vectorized!(s => self.conclude(s, implicit, row, batch));
        }
        self.work.system.point.iter().zip(&self.work.x).for_each(|(point, x)| point.copy(0, x));
    }

    /// Accepts or rejects the substep in each lane that uses this method. Tells which methods have lanes waiting.
    #[inline(always)]
    fn conclude<S: Simd>(&self, s: S, implicit: bool, row: Row, batch: &Batch) -> [bool; 2] {
        let (work, mut waiting) = (&self.work, [false; 2]);
        let number = |value: f64| Vector::splat(s, value);
        for (pack, progress) in work.progress.iter().enumerate() {
            let (left, step, error) = (progress.left.load(s), progress.step.load(s), progress.error.load(s));
            let was_implicit = progress.stiff_steps.load(s).simd_eq(f64::INFINITY);
            let active = left.simd_gt(0.0) & if implicit { was_implicit } else { !was_implicit };
            let mut accepted = active & error.simd_le(1.0);
            let attempts = progress.attempts.load(s) + 1.0;
            let stuck = active & (!accepted & step.simd_le(self.dt * SHORTEST) | attempts.simd_gt(MOST_SUBSTEPS));
            if stuck.any_true() {
                accepted =
                    accepted & !stuck | Mask::from_bitmask(s, self.give_up(pack, stuck.to_bitmask(), row, batch));
            }
            for (i, initial) in self.initial.iter().enumerate() {
                let (new, range) = (work.system.point[i].row(0)[pack].load(s), &work.range[i].row(0)[pack]);
                let moved = (new - initial.row(0)[pack].load(s)).abs();
                work.x[i].row(0)[pack].store_if(accepted, new);
                range.store_if(accepted & moved.simd_gt(range.load(s)), moved);
            }
            let left = self.ended[pack].load(s).simd_eq(0.0).select(accepted.select(left - step, left), number(0.0));
            progress.left.store(left);
            // Most often one proposed step covers the tick with room to spare, and all that follows would change nothing.
            if (active & !(progress.proposal.load(s).simd_eq(self.dt) & step.simd_eq(self.dt) & error.simd_le(0.5)))
                .any_true()
            {
                let factor = number(0.9) / error.sqrt().sqrt();
                let factor = factor.simd_gt(5.0).select(number(5.0), factor.simd_gt(0.1).select(factor, number(0.1)));
                let (old, new) = (progress.proposal.load(s), step * factor);
                // A step cut short by the end of the tick is no reason to propose less.
                let new = (accepted & factor.simd_ge(1.0) & old.simd_gt(new)).select(old, new);
                progress.proposal.store_if(active, crate::sim::clamp(new, number(self.dt * SHORTEST), number(self.dt)));
                progress.attempts.store_if(active, attempts);
                let count = if implicit {
                    error.is_finite().select(number(f64::INFINITY), number(0.0))
                } else {
                    let count = progress.stiff_steps.load(s) + accepted.select(progress.stiff.load(s), number(0.0));
                    (count.simd_ge(10.0) & left.simd_gt(step * 30.0)).select(number(f64::INFINITY), count)
                };
                progress.stiff_steps.store_if(active, count);
            }
            let (unfinished, is_implicit) = (left.simd_gt(0.0), progress.stiff_steps.load(s).simd_eq(f64::INFINITY));
            waiting = [
                waiting[0] | (unfinished & !is_implicit).any_true(),
                waiting[1] | (unfinished & is_implicit).any_true(),
            ];
        }
        waiting
    }

    /// Decides the fate of lanes that cannot meet the tolerance. Returns those whose substep stands all the same.
    #[cold]
    fn give_up(&self, pack: usize, lanes: u64, row: Row, batch: &Batch) -> u64 {
        let (work, progress, mut forgiven) = (&self.work, &self.work.progress[pack], 0);
        for lane in lanes_of(lanes) {
            let get = |column: &Column| column.row(0)[pack].get(lane);
            let (error, tired) = (progress.error.get(lane), progress.attempts.get(lane) >= MOST_SUBSTEPS);
            let runs_away = |i: usize| {
                let (x, slope) = (get(&work.x[i]), self.explicit.first_slope(i, pack).get(lane));
                x * slope > 0.0 && slope.abs() * self.dt > 1e8 * x.abs()
            };
            // A state that has never moved has no scale for its error yet, and a jump in its derivative starts it.
            let starts = |i: usize| get(&work.range[i]) == 0.0 && get(&work.system.point[i]) != get(&work.x[i]);
            let status = if !tired && (!error.is_finite() || (0..work.x.len()).any(runs_away)) {
                Status::Diverged { row: row.k + 1 }
            } else if !tired && (0..work.x.len()).any(starts) {
                forgiven |= 1 << lane;
                continue;
            } else {
                let message = format!(
                    "the plant's equations cannot be integrated to tolerance in the tick after t = {} s, within the cap of {MOST_SUBSTEPS} \
                     substeps; shorten `dt`, keep divisors from zero, or smooth a switch with `tanh`",
                    row.t
                );
                Status::Error { row: row.k + 1, message }
            };
            batch.end(pack * LANES + lane, status);
            self.ended[pack].set(lane, f64::INFINITY);
            work.x.iter().for_each(|x| x.row(0)[pack].set(lane, f64::NAN));
        }
        forgiven
    }
}
