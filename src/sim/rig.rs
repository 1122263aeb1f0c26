//! The tick loop.

use std::ops::ControlFlow;

use fearless_simd::prelude::*;

use super::{Batch, Column, LANES, Shape, Status, Stepper, Tile, Timeline, Vector, lanes_of, vectorized};

/// The times of runs no longer than this are worked out once for all batches.
const CACHED_ROWS: u64 = 1 << 20;

/// Calls what it is given, once.
pub type Host = Box<dyn Fn(&mut dyn FnMut())>;

/// A loop, wired and ready to run batch after batch.
pub struct Rig<'a> {
    pub shape: Shape,
    pub signals: Vec<Column>,
    pub timeline: Timeline,
    /// What each batch must run inside of, if anything.
    pub host: Option<Host>,
    stepper: Box<dyn Stepper + 'a>,
    times: Vec<f64>,
}

impl<'a> Rig<'a> {
    pub fn new(shape: Shape, signals: Vec<Column>, timeline: Timeline, stepper: Box<dyn Stepper + 'a>) -> Self {
        let cached = if timeline.rows() <= CACHED_ROWS { timeline.rows() } else { 0 };
        let mut times = vec![0.0; cached as usize];
        timeline.fill(0, &mut times);
        Self { shape, signals, timeline, host: None, stepper, times }
    }

    /// Runs a batch and shows each tile to `observe`. Breaks if that does, or if the campaign is stopped.
    pub fn run(&mut self, batch: &Batch, mut observe: impl FnMut(Tile) -> ControlFlow<()>) -> ControlFlow<()> {
        let Some(host) = self.host.take() else { return self.tick_through(batch, &mut observe) };
        let mut flow = ControlFlow::Break(());
        host(&mut || flow = self.tick_through(batch, &mut observe));
        self.host = Some(host);
        flow
    }

    fn tick_through(&mut self, batch: &Batch, observe: &mut impl FnMut(Tile) -> ControlFlow<()>) -> ControlFlow<()> {
        self.signals.iter().for_each(|signal| signal.fill(self.shape.rows - 1, 0.0));
        self.stepper.reset(batch);
        let rows = self.timeline.rows();
        let last_row_tells = self.stepper.never_recovers();
        let mut computed = [0.0; 64];
        let (mut first, mut flow) = (0, ControlFlow::Continue(()));
        while first < rows && flow.is_continue() && !batch.ended_before(first) {
            let count = (rows - first).min(self.shape.rows as u64) as usize;
            let times = if self.times.is_empty() {
                self.timeline.fill(first, &mut computed[..count]);
                &computed[..count]
            } else {
                &self.times[first as usize..][..count]
            };
            let tile = Tile { first, times, ends: first + count as u64 == rows };
            if first % 64 == 0 {
                self.stepper.flush();
            }
            self.stepper.fill(tile, batch);
            if batch.stopped() {
                break;
            }
            self.find_divergence(tile, if last_row_tells { count - 1 } else { 0 }, batch);
            flow = observe(tile);
            first += count as u64;
        }
        self.stepper.finish(batch);
        if batch.stopped() { ControlFlow::Break(()) } else { flow }
    }

    fn find_divergence(&self, tile: Tile, from: usize, batch: &Batch) {
        let (width, count) = (self.shape.width, tile.times.len());
        vectorized!(s => {
            // Zero times a value is zero, unless the value is not finite.
            let mut spoiled = Vector::splat(s, 0.0).to_bits();
            for signal in &self.signals {
                let packs = if signal.is_held() { signal.all() } else { &signal.all()[from * width..count * width] };
                for pack in packs {
                    spoiled |= (pack.load(s) * 0.0).to_bits();
                }
            }
            if Vector::from_bits(spoiled).is_nan().all_false() {
                return;
            }
            for pack in 0..width {
                let mut known = 0;
                for row in tile.rows() {
                    let mut bits = 0;
                    for signal in &self.signals {
                        bits |= (!signal.row(row.slot)[pack].load(s).is_finite()).to_bitmask();
                    }
                    if bits & !known != 0 {
                        lanes_of(bits & !known).for_each(|lane| batch.end(pack * LANES + lane, Status::Diverged { row: row.k }));
                        known |= bits;
                    }
                }
            }
        });
    }
}
