//! The commonest loop, a plain PID on a small linear plant, with its state in registers for a whole tile.
//!
//! It calls the two blocks' own arithmetic in the same order, so it gives the bits that their chain would.

use fearless_simd::prelude::*;

use crate::device::Pid;
use crate::plan::PidOptions;
use crate::plant::{Input, Linear, dot};
use crate::sim::{Batch, Block, Column, Pack, Stepper, Tile, Vector, clamp, vectorized};

/// The highest order of plant that is fused.
pub(super) const MAX_ORDER: usize = 4;

/// Packs that advance side by side, so that each one's latency is hidden by the others' work.
pub(super) const GROUP: usize = 4;

pub(super) struct Fused {
    pub setpoint: Input,
    pub pid: Pid,
    pub plant: Linear,
    pub measurement: Column,
    pub command: Column,
    /// Whether the plant's limit is tighter than the controller's in some lane.
    pub clips: bool,
}

impl Fused {
    /// Advances `G` packs of a plant with `N` states through a tile. `K` is `N + 1`.
    #[inline(always)]
    fn advance<S: Simd, const N: usize, const K: usize, const G: usize>(&self, s: S, first: usize, rows: usize) {
        #[inline(always)]
        fn group<T, const G: usize>(all: &[T], first: usize) -> &[T; G] {
            all[first..].first_chunk().expect("the group is within the batch")
        }
        let (gains, stored, limits) = (
            group::<_, G>(&self.pid.gains, first),
            group::<_, G>(&self.pid.memories, first),
            group::<_, G>(self.plant.limit(), first),
        );
        let weights: [&[[Pack; K]; N]; G] =
            std::array::from_fn(|g| group(self.plant.transition(first + g).as_chunks().0, 0));
        let (mut terms, mut memories) = ([[Vector::splat(s, 0.0); K]; G], [stored[0].load(s); G]);
        for g in 0..G {
            memories[g] = stored[g].load(s);
            for (i, state) in group::<_, N>(self.plant.states(first + g), 0).iter().enumerate() {
                terms[g][i] = state.load(s);
            }
        }
        let (width, clips) = (self.command.width(), self.clips);
        let (setpoints, stride) = (self.setpoint.output.all(), if self.setpoint.output.is_held() { 0 } else { width });
        let outputs = self.measurement.all().chunks_exact(width).zip(self.command.all().chunks_exact(width));
        for (slot, (measurements, commands)) in outputs.take(rows).enumerate() {
            let (setpoints, measurements, commands) = (
                group::<_, G>(setpoints, slot * stride + first),
                group::<_, G>(measurements, first),
                group::<_, G>(commands, first),
            );
            for g in 0..G {
                let command =
                    memories[g].tick(&gains[g], PidOptions::default(), false, setpoints[g].load(s), terms[g][0]);
                measurements[g].store(terms[g][0]);
                commands[g].store(command);
                terms[g][N] = if clips { clamp(command, -limits[g].load(s), limits[g].load(s)) } else { command };
                let before = terms[g];
                for i in 0..N {
                    terms[g][i] = dot(s, &weights[g][i], &before);
                }
            }
        }
        for g in 0..G {
            stored[g].store(memories[g], false);
            for (i, state) in group::<_, N>(self.plant.states(first + g), 0).iter().enumerate() {
                state.store(terms[g][i]);
            }
        }
    }

    #[inline(never)]
    fn advance_all<const N: usize, const K: usize>(&self, rows: usize) {
        let width = self.command.width();
        let grouped = width - width % GROUP;
        for first in (0..grouped).step_by(GROUP) {
            vectorized!(s => self.advance::<_, N, K, GROUP>(s, first, rows));
        }
        for first in grouped..width {
            vectorized!(s => self.advance::<_, N, K, 1>(s, first, rows));
        }
    }
}

impl Stepper for Fused {
    fn reset(&mut self, batch: &Batch) {
        self.setpoint.reset(batch);
        self.pid.reset(batch);
        self.plant.reset(batch);
        self.clips = vectorized!(s => {
            let mut clips = false;
            for (gains, limit) in self.pid.gains.iter().zip(self.plant.limit()) {
                clips |= (gains.high.load(s).simd_gt(limit.load(s)) | gains.low.load(s).simd_lt(-limit.load(s))).any_true();
            }
            clips
        });
    }

    fn fill(&mut self, tile: Tile, batch: &Batch) {
        if !self.setpoint.output.is_held() {
            tile.rows().for_each(|row| self.setpoint.step(row, batch));
        }
        let rows = tile.times.len();
        match self.plant.states(0).len() {
            1 => self.advance_all::<1, 2>(rows),
            2 => self.advance_all::<2, 3>(rows),
            3 => self.advance_all::<3, 4>(rows),
            _ => self.advance_all::<MAX_ORDER, { MAX_ORDER + 1 }>(rows),
        }
    }

    fn flush(&mut self) {
        self.pid.flush();
        self.plant.flush();
    }

    /// Every state feeds the next measurement, if only times zero, and a NaN command feeds the states.
    fn never_recovers(&self) -> bool {
        self.setpoint.output.is_held()
    }
}
