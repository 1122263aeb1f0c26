//! The commonest loop, one PID on a small linear plant, with its state in registers for a whole tile.
//!
//! It calls the two blocks' own arithmetic in the same order, so it gives the bits that their chain would. Most tiles
//! never touch a limit, so a tile is first tried with no limits at all, and run again with them if it did.

use fearless_simd::prelude::*;

use crate::device::Pid;
use crate::plan::PidOptions;
use crate::plant::{Input, Linear, dot, dot_onto};
use crate::sim::{Batch, Block, Column, Pack, Stepper, Tile, Vector, clamp, vector_width, vectorized};

/// The highest order of plant that is fused.
pub(super) const MAX_ORDER: usize = 4;

/// The kernels, from the one that does least. The first is for a plant whose output integrates and feeds nothing
/// back, as a position does: that output's weights are 1 and zeros, and are left out.
const INTEGRATING: u8 = 0;
const UNLIMITED: u8 = 1;
const LIMITED: u8 = 2;
/// With the PID's options, a disturbance and a dead time.
const GENERAL: u8 = 3;

/// Packs in a batch. They advance side by side, so that each one's latency is hidden by the others' work. With narrower
/// vectors a pack takes several registers, and fewer fit.
pub(super) fn width() -> usize {
    if vector_width() == "avx512" { 4 } else { 2 }
}

pub(super) struct Fused {
    /// The setpoint, then any disturbance.
    inputs: Vec<Input>,
    pid: Pid,
    plant: Linear,
    /// This keeps up the extremes of both.
    measurement: Column,
    command: Column,
    /// The kernel for this batch while its commands are clear of the limits.
    kernel: u8,
    /// Whether a command was near a limit in the last tile.
    limited: bool,
}

#[inline(always)]
fn exactly<T, const N: usize>(all: &[T]) -> &[T; N] {
    all.first_chunk().expect("the kernel was chosen for this size")
}

impl Fused {
    pub fn new(inputs: Vec<Input>, pid: Pid, plant: Linear, [measurement, command]: [Column; 2]) -> Self {
        Self { inputs, pid, plant, measurement, command, kernel: GENERAL, limited: true }
    }

    /// Advances `W` packs of a plant with `N` states through a tile; `K` is `N + 1`. Tells whether every command was
    /// clear of the limits. A kernel with no limits moves the state on only if so.
    #[inline(always)]
    fn advance<S: Simd, const N: usize, const K: usize, const W: usize, const KERNEL: u8>(
        &self,
        s: S,
        rows: usize,
    ) -> bool {
        let (gains, stored, limits) = (
            exactly::<_, W>(&self.pid.gains),
            exactly::<_, W>(&self.pid.memories),
            exactly::<_, W>(self.plant.limit()),
        );
        let line = self.plant.delay_line().filter(|_| KERNEL == GENERAL);
        // With a dead time, each state also has a weight for the input of the tick before.
        let stride = K + usize::from(line.is_some());
        let weights: [&[Pack]; W] = std::array::from_fn(|pack| &self.plant.transition(pack)[..N * stride]);
        let (options, filtered) = if KERNEL == GENERAL { self.pid.options() } else { (PidOptions::default(), false) };
        let zero = Vector::splat(s, 0.0);
        let (mut terms, mut memories, mut peaks) = ([[zero; K]; W], [stored[0].load(s); W], [zero; W]);
        for pack in 0..W {
            memories[pack] = stored[pack].load(s);
            for (i, state) in exactly::<_, N>(self.plant.states(pack)).iter().enumerate() {
                terms[pack][i] = state.load(s);
            }
        }
        let mut extremes = [[zero; 2]; W];
        for pack in 0..W {
            extremes[pack] = [terms[pack][0]; 2];
        }
        // A branch within this loop would make the compiler spill the states, so it has no bounds to check.
        let [setpoints, measurements, commands] =
            [&self.inputs[0].output, &self.measurement, &self.command].map(|column| column.all().as_chunks::<W>().0);
        let disturbance = self.inputs.get(1).filter(|_| KERNEL == GENERAL).map(|input| &input.output);
        let last = setpoints.len().checked_sub(1).expect("a column has a row");
        for (slot, (measurements, commands)) in measurements[..rows].iter().zip(&commands[..rows]).enumerate() {
            let (setpoints, disturbances) =
                (&setpoints[slot.min(last)], disturbance.map(|column| exactly::<_, W>(column.row(slot))));
            line.inspect(|line| line.turn());
            for pack in 0..W {
                let (setpoint, measurement) = (setpoints[pack].load(s), terms[pack][0]);
                let command = match KERNEL < LIMITED {
                    true => memories[pack].tick::<false>(&gains[pack], options, filtered, setpoint, measurement),
                    false => memories[pack].tick::<true>(&gains[pack], options, filtered, setpoint, measurement),
                };
                measurements[pack].store(measurement);
                commands[pack].store(command);
                // A NaN stays to the end of the tile, and every CPU's `max` passes one in its second operand.
                peaks[pack] = peaks[pack].max(command.abs());
                if KERNEL == INTEGRATING {
                    extremes[pack] = [extremes[pack][0].min(measurement), extremes[pack][1].max(measurement)];
                }
                let mut input = if KERNEL < LIMITED {
                    command
                } else {
                    clamp(command, -limits[pack].load(s), limits[pack].load(s))
                };
                if let Some(disturbances) = disturbances {
                    input += disturbances[pack].load(s);
                }
                let [newer, older] = if let Some(line) = line { line.pass(pack, input) } else { [input; 2] };
                terms[pack][N] = newer;
                let before = terms[pack];
                for i in 0..N {
                    let weights = &weights[pack][i * stride..][..stride];
                    terms[pack][i] = match (KERNEL, i) {
                        (INTEGRATING, 0) => dot_onto(measurement, &weights[1..], &before[1..]),
                        (INTEGRATING, _) => dot(s, &weights[1..], &before[1..]),
                        _ if line.is_some() => dot(s, weights, &before) + weights[K].load(s) * older,
                        _ => dot(s, weights, &before),
                    };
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
        if !clear && KERNEL < LIMITED {
            return false;
        }
        // The other kernels have no arithmetic to spare for these.
        for row in if KERNEL == INTEGRATING { &[] } else { &measurements[..rows] } {
            for pack in 0..W {
                extremes[pack] = [extremes[pack][0].min(row[pack].load(s)), extremes[pack][1].max(row[pack].load(s))];
            }
        }
        for pack in 0..W {
            stored[pack].store(memories[pack], filtered);
            self.measurement.set_extremes(pack, extremes[pack]);
            self.command.set_extremes(pack, [-peaks[pack], peaks[pack]]);
            for (i, state) in exactly::<_, N>(self.plant.states(pack)).iter().enumerate() {
                state.store(terms[pack][i]);
            }
        }
        clear
    }

    #[inline(never)]
    fn advance_packs<const N: usize, const K: usize, const W: usize>(&mut self, rows: usize) {
        let done = match self.kernel {
            GENERAL => {
                vectorized!(s => self.advance::<_, N, K, W, GENERAL>(s, rows));
                true
            }
            _ if self.limited => false,
            INTEGRATING => vectorized!(s => self.advance::<_, N, K, W, INTEGRATING>(s, rows)),
            _ => vectorized!(s => self.advance::<_, N, K, W, UNLIMITED>(s, rows)),
        };
        if !done {
            self.limited = !vectorized!(s => self.advance::<_, N, K, W, LIMITED>(s, rows));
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
        self.inputs.iter_mut().for_each(|input| input.reset(batch));
        self.pid.reset(batch);
        self.plant.reset(batch);
        // The chain's first row sees the plant after a flush too.
        self.plant.flush();
        (0..self.command.width()).for_each(|pack| self.pid.start(pack, &self.plant.states(pack)[0]));
        let is_plain =
            self.pid.options() == Default::default() && self.inputs.len() == 1 && self.plant.delay_line().is_none();
        self.kernel = match is_plain {
            false => GENERAL,
            true if self.plant.integrates() => INTEGRATING,
            true => UNLIMITED,
        };
        self.limited = true;
    }

    fn fill(&mut self, tile: Tile, _: &Batch) {
        self.inputs.iter_mut().filter(|input| !input.output.is_held()).for_each(|input| input.fill(tile));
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

    /// The output feeds itself, and every other state and the command feed it, if only times zero. A dead time would
    /// hide a NaN command for a while.
    fn never_recovers(&self) -> bool {
        self.inputs.iter().all(|input| input.output.is_held()) && self.plant.delay_line().is_none()
    }
}
