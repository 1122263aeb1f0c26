//! The commonest loop, a plain PID on a small linear plant, with its state in registers for a whole tile.
//!
//! It calls the two blocks' own arithmetic in the same order, so it gives the bits that their chain would. Most tiles
//! never touch a limit, so a tile is first tried with no limits at all, and run again with them if it did.

use fearless_simd::prelude::*;

use crate::device::Pid;
use crate::plan::PidOptions;
use crate::plant::{Input, Linear, dot};
use crate::sim::{Batch, Block, Column, Pack, Stepper, Tile, Vector, clamp, vector_width, vectorized};

/// The highest order of plant that is fused.
pub(super) const MAX_ORDER: usize = 4;

/// Packs in a batch. They advance side by side, so that each one's latency is hidden by the others' work.
pub(super) const WIDTH: usize = 4;

pub(super) struct Fused {
    pub setpoint: Input,
    pub pid: Pid,
    pub plant: Linear,
    pub measurement: Column,
    /// It has its peaks, which this keeps up.
    pub command: Column,
    /// For each pack that leads a group, whether the group was near a limit in the last tile.
    pub limited: [bool; WIDTH],
}

#[inline(always)]
fn group<T, const G: usize>(all: &[T], first: usize) -> &[T; G] {
    all[first..].first_chunk().expect("the group is within the batch")
}

impl Fused {
    /// Advances `G` packs of a plant with `N` states through a tile; `K` is `N + 1`. Tells whether every command was
    /// clear of the limits. Without `LIMITS`, the state moves on only if so.
    #[inline(always)]
    fn advance<S: Simd, const N: usize, const K: usize, const G: usize, const LIMITS: bool>(
        &self,
        s: S,
        first: usize,
        rows: usize,
    ) -> bool {
        let (gains, stored, limits) = (
            group::<_, G>(&self.pid.gains, first),
            group::<_, G>(&self.pid.memories, first),
            group::<_, G>(self.plant.limit(), first),
        );
        let weights: [&[[Pack; K]; N]; G] =
            std::array::from_fn(|g| group(self.plant.transition(first + g).as_chunks().0, 0));
        let zero = Vector::splat(s, 0.0);
        let (mut terms, mut memories, mut peaks) = ([[zero; K]; G], [stored[0].load(s); G], [zero; G]);
        for g in 0..G {
            memories[g] = stored[g].load(s);
            for (i, state) in group::<_, N>(self.plant.states(first + g), 0).iter().enumerate() {
                terms[g][i] = state.load(s);
            }
        }
        let width = self.command.width();
        let (setpoints, stride) = (self.setpoint.output.all(), if self.setpoint.output.is_held() { 0 } else { width });
        let outputs = self.measurement.all().chunks_exact(width).zip(self.command.all().chunks_exact(width));
        for (slot, (measurements, commands)) in outputs.take(rows).enumerate() {
            let (setpoints, measurements, commands) = (
                group::<_, G>(setpoints, slot * stride + first),
                group::<_, G>(measurements, first),
                group::<_, G>(commands, first),
            );
            for g in 0..G {
                let command = memories[g].tick::<LIMITS>(
                    &gains[g],
                    PidOptions::default(),
                    false,
                    setpoints[g].load(s),
                    terms[g][0],
                );
                measurements[g].store(terms[g][0]);
                commands[g].store(command);
                // A NaN stays to the end of the tile, and every CPU's `max` passes one in its second operand.
                peaks[g] = peaks[g].max(command.abs());
                terms[g][N] = if LIMITS { clamp(command, -limits[g].load(s), limits[g].load(s)) } else { command };
                let before = terms[g];
                for i in 0..N {
                    terms[g][i] = dot(s, &weights[g][i], &before);
                }
            }
        }
        let mut clear = true;
        for g in 0..G {
            let peak = peaks[g];
            clear &= (peak.simd_lt(gains[g].high.load(s))
                & peak.simd_lt(-gains[g].low.load(s))
                & peak.simd_lt(limits[g].load(s)))
            .all_true();
        }
        if clear || LIMITS {
            for g in 0..G {
                stored[g].store(memories[g], false);
                self.command.peaks().iter().for_each(|all| all[first + g].store(peaks[g]));
                for (i, state) in group::<_, N>(self.plant.states(first + g), 0).iter().enumerate() {
                    state.store(terms[g][i]);
                }
            }
        }
        clear
    }

    #[inline(never)]
    fn advance_group<const N: usize, const K: usize, const G: usize>(&mut self, first: usize, rows: usize) {
        if self.limited[first] || !vectorized!(s => self.advance::<_, N, K, G, false>(s, first, rows)) {
            self.limited[first] = !vectorized!(s => self.advance::<_, N, K, G, true>(s, first, rows));
        }
    }

    fn advance_all<const N: usize, const K: usize>(&mut self, rows: usize) {
        let (mut first, width) = (0, self.command.width());
        while first < width {
            // With narrower vectors a pack takes several registers, and fewer packs fit.
            let packs =
                if width - first >= WIDTH && vector_width() == "avx512" { WIDTH } else { (width - first).min(2) };
            match packs {
                WIDTH => self.advance_group::<N, K, WIDTH>(first, rows),
                2 => self.advance_group::<N, K, 2>(first, rows),
                _ => self.advance_group::<N, K, 1>(first, rows),
            }
            first += packs;
        }
    }
}

impl Stepper for Fused {
    fn reset(&mut self, batch: &Batch) {
        self.setpoint.reset(batch);
        self.pid.reset(batch);
        self.plant.reset(batch);
        self.limited = [true; WIDTH];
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
