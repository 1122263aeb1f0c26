//! Error control for equation plants. Each lane chooses its own substeps, so none depends on its neighbours.
//!
//! A tick begins with the explicit method, which is the cheaper way through the transient of a new input. A lane
//! whose steps are then held back by stability goes on with the implicit one.

use std::rc::Rc;

use fearless_simd::prelude::*;

use super::explicit::Explicit;
use super::implicit::Implicit;
use super::{horizon, sliding};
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
    /// Whether the latest substep was rejected, as 1 or 0.
    rejected: Pack,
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
    /// The size of the terms in each derivative when a substep was last rejected. Rounding hides what is far smaller.
    terms: Vec<Column>,
    pub progress: Vec<Progress>,
    /// The time at which this tick ends.
    pub end: f64,
    /// Whether the derivatives read the time.
    is_timed: bool,
}

impl Work {
    /// Sets the system's time to a share of the way through the substep.
    #[inline(always)]
    fn set_time<S: Simd>(&self, s: S, share: f64) {
        for (time, progress) in self.system.time.row(0).iter().zip(&self.progress).filter(|_| self.is_timed) {
            time.store(progress.step.load(s) * share - progress.left.load(s) + self.end);
        }
    }

    /// Puts the system where the substep starts.
    #[inline(always)]
    pub fn return_to_start<S: Simd>(&self, s: S) {
        self.system.point.iter().zip(&self.x).for_each(|(point, x)| point.copy(0, x));
        self.set_time(s, 0.0);
    }

    /// Works out the derivatives at `system.point`, a share of the way through the substep.
    #[inline(always)]
    pub fn evaluate<S: Simd>(&self, s: S, share: f64) {
        self.set_time(s, share);
        self.derivatives.run(0);
    }

    /// The error allowed in a state that moves from `old` to `new`. All but the first term are for rounding.
    #[inline(always)]
    pub fn allowed<S: Simd>(&self, state: usize, pack: usize, old: Vector<S>, new: Vector<S>) -> Vector<S> {
        (self.range[state].row(0)[pack].load(old.simd) + (new - old).abs()) * TOLERANCE
            + old.abs() * 1e-14
            + self.terms[state].all()[pack].load(old.simd) * self.progress[pack].step.load(old.simd) * 1e-15
            + 1e-290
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
    /// A program that works out the nearest horizons in time and in the states, and its columns.
    horizons: Option<(Program, [Column; 2])>,
    /// A program that works out the size of each derivative's terms into `Work::slope`.
    rounding: Program,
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
        let original = system.slopes.clone();
        sliding::allow(&mut system, &range, dt);
        let horizons = horizon::nearest(&mut system, &original).map(|[time, state]| {
            let columns = [Column::held(width), Column::held(width)];
            (system.compiler.compile(&[(time, columns[0].clone()), (state, columns[1].clone())]), columns)
        });
        let sizes = system.compiler.graph.rounding(&original);
        let rounding = system.compiler.compile(&sizes.into_iter().zip(slope.clone()).collect::<Vec<_>>());
        let derivatives =
            system.compiler.compile(&system.slopes.iter().copied().zip(slope.clone()).collect::<Vec<_>>());
        let is_timed = system.compiler.graph.needed(&system.slopes).contains(&system.t);
        let work = Work {
            system,
            derivatives,
            slope,
            x,
            range,
            terms: columns(),
            progress: vec![Progress::default(); width],
            end: 0.0,
            is_timed,
        };
        Self {
            work,
            explicit: Explicit::new(initial.len(), width),
            implicit: None,
            horizons,
            rounding,
            initial,
            ended: packs(width),
            dt,
        }
    }

    pub fn reset(&mut self, batch: &Batch) {
        let work = &self.work;
        [&work.derivatives, &self.rounding]
            .into_iter()
            .chain(self.horizons.iter().map(|horizons| &horizons.0))
            .for_each(|program| program.reset(batch));
        self.implicit.iter().for_each(|implicit| implicit.reset(batch));
        for (i, initial) in self.initial.iter().enumerate() {
            work.x[i].copy(0, initial);
            work.system.point[i].copy(0, initial);
            work.range[i].fill(0, 0.0);
            work.terms[i].fill(0, 0.0);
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
                self.heed_horizons(s);
            });
            if implicit {
                self.implicit.get_or_insert_with(|| Implicit::new(&mut self.work.system, batch)).attempt(&self.work);
            } else {
                self.explicit.attempt(&self.work);
            }
            waiting = vectorized!(s => self.conclude(s, implicit, row, batch));
            if waiting != [false; 2] {
                vectorized!(s => self.allow_for_rounding(s));
            }
        }
        self.work.system.point.iter().zip(&self.work.x).for_each(|(point, x)| point.copy(0, x));
    }

    /// Ends a substep just short of the nearest horizon, or if it starts there, just past it.
    #[inline(always)]
    fn heed_horizons<S: Simd>(&self, s: S) {
        let (Some((program, [in_time, in_states])), work) = (&self.horizons, &self.work) else { return };
        let hair = (self.dt * 1e-10).max(work.end.abs() * 2e-15);
        work.return_to_start(s);
        program.run(0);
        for (progress, (in_time, in_states)) in work.progress.iter().zip(in_time.all().iter().zip(in_states.all())) {
            // A state may near a switch for ever without reaching it, so such horizons are heeded only for a while.
            let (step, in_states) = (progress.step.load(s), in_states.load(s));
            let heeded = progress.attempts.load(s).simd_lt(24.0)
                & in_states.simd_lt(step * 0.99)
                & in_states.simd_lt(in_time.load(s));
            let horizon = heeded.select(in_states, in_time.load(s));
            let limit = horizon.simd_gt(2.0 * hair).select(horizon - hair, Vector::splat(s, 4.0 * hair));
            progress.step.store_if(limit.simd_lt(step), limit);
        }
    }

    /// Renews the size of the derivatives' terms in the lanes whose substep was rejected.
    #[inline(always)]
    fn allow_for_rounding<S: Simd>(&self, s: S) {
        let (work, mut any) = (&self.work, false);
        for progress in &work.progress {
            any |= progress.rejected.load(s).simd_gt(0.0).any_true();
        }
        if any {
            work.return_to_start(s);
            self.rounding.run(0);
            for (terms, sizes) in work.terms.iter().zip(&work.slope) {
                for ((terms, size), progress) in terms.all().iter().zip(sizes.all()).zip(&work.progress) {
                    terms.store_if(progress.rejected.load(s).simd_gt(0.0) & size.load(s).is_finite(), size.load(s));
                }
            }
        }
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
            progress.rejected.store((active & !accepted).select(number(1.0), number(0.0)));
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
