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

/// Packs in a batch. They advance side by side, so that each one's latency is hidden by the others' work. With narrower
/// vectors a pack takes several registers, and fewer fit.
pub(super) fn width() -> usize {
    if vector_width() == "avx512" { 4 } else { 2 }
}

pub(super) struct Fused {
    pub setpoint: Input,
    pub pid: Pid,
    pub plant: Linear,
    pub measurement: Column,
    /// It has its peaks, which this keeps up.
    pub command: Column,
    /// Whether a command was near a limit in the last tile.
    pub limited: bool,
}

#[inline(always)]
fn exactly<T, const N: usize>(all: &[T]) -> &[T; N] {
    all.first_chunk().expect("the kernel was chosen for this size")
}

impl Fused {
    /// Advances `W` packs of a plant with `N` states through a tile; `K` is `N + 1`. Tells whether every command was
    /// clear of the limits. Without `LIMITS`, the state moves on only if so.
    #[inline(always)]
    fn advance<S: Simd, const N: usize, const K: usize, const W: usize, const LIMITS: bool>(
        &self,
        s: S,
        rows: usize,
    ) -> bool {
        let (gains, stored, limits) = (
            exactly::<_, W>(&self.pid.gains),
            exactly::<_, W>(&self.pid.memories),
            exactly::<_, W>(self.plant.limit()),
        );
        let weights: [&[[Pack; K]; N]; W] =
            std::array::from_fn(|pack| exactly(self.plant.transition(pack).as_chunks().0));
        let zero = Vector::splat(s, 0.0);
        let (mut terms, mut memories, mut peaks) = ([[zero; K]; W], [stored[0].load(s); W], [zero; W]);
        for pack in 0..W {
            memories[pack] = stored[pack].load(s);
            for (i, state) in exactly::<_, N>(self.plant.states(pack)).iter().enumerate() {
                terms[pack][i] = state.load(s);
            }
        }
        // A branch within this loop would make the compiler spill the states, so it has no bounds to check.
        let [setpoints, measurements, commands] =
            [&self.setpoint.output, &self.measurement, &self.command].map(|column| column.all().as_chunks::<W>().0);
        let last = setpoints.len().checked_sub(1).expect("a column has a row");
        for (slot, (measurements, commands)) in measurements[..rows].iter().zip(&commands[..rows]).enumerate() {
            let setpoints = &setpoints[slot.min(last)];
            for pack in 0..W {
                let command = memories[pack].tick::<LIMITS>(
                    &gains[pack],
                    PidOptions::default(),
                    false,
                    setpoints[pack].load(s),
                    terms[pack][0],
                );
                measurements[pack].store(terms[pack][0]);
                commands[pack].store(command);
                // A NaN stays to the end of the tile, and every CPU's `max` passes one in its second operand.
                peaks[pack] = peaks[pack].max(command.abs());
                terms[pack][N] =
                    if LIMITS { clamp(command, -limits[pack].load(s), limits[pack].load(s)) } else { command };
                let before = terms[pack];
                for i in 0..N {
                    terms[pack][i] = dot(s, &weights[pack][i], &before);
                }
            }
        }
        let mut clear = true;
        for pack in 0..W {
            let peak = peaks[pack];
            clear &= (peak.simd_lt(gains[pack].high.load(s))
                & peak.simd_lt(-gains[pack].low.load(s))
                & peak.simd_lt(limits[pack].load(s)))
            .all_true();
        }
        if clear || LIMITS {
            for pack in 0..W {
                stored[pack].store(memories[pack], false);
                self.command.peaks().iter().for_each(|all| all[pack].store(peaks[pack]));
                for (i, state) in exactly::<_, N>(self.plant.states(pack)).iter().enumerate() {
                    state.store(terms[pack][i]);
                }
            }
        }
        clear
    }

    #[inline(never)]
    fn advance_packs<const N: usize, const K: usize, const W: usize>(&mut self, rows: usize) {
        if self.limited || !vectorized!(s => self.advance::<_, N, K, W, false>(s, rows)) {
            self.limited = !vectorized!(s => self.advance::<_, N, K, W, true>(s, rows));
        }
    }

    fn advance_all<const N: usize, const K: usize>(&mut self, rows: usize) {
        match self.command.width() {
            1 => self.advance_packs::<N, K, 1>(rows),
            2 => self.advance_packs::<N, K, 2>(rows),
            _ => self.advance_packs::<N, K, 4>(rows),
        }
    }
}

impl Stepper for Fused {
    fn reset(&mut self, batch: &Batch) {
        self.setpoint.reset(batch);
        self.pid.reset(batch);
        self.plant.reset(batch);
        self.limited = true;
    }

    fn fill(&mut self, tile: Tile, _: &Batch) {
        if !self.setpoint.output.is_held() {
            self.setpoint.fill(tile);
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
