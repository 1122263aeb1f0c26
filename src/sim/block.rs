//! The parts of a loop, and the order in which they act.

use super::{Batch, Column};

/// One row of a run.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Its number in the run.
    pub k: u64,
    /// Its place in the tile.
    pub slot: usize,
    pub t: f64,
}

/// A few consecutive rows, which fit the first-level cache.
#[derive(Clone, Copy, Debug)]
pub struct Tile<'a> {
    /// The number of the first row.
    pub first: u64,
    pub times: &'a [f64],
    /// Whether the run ends with this tile.
    pub ends: bool,
}

impl Tile<'_> {
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.times.iter().enumerate().map(|(slot, &t)| Row { k: self.first + slot as u64, slot, t })
    }

    /// The slots of those rows from `first` to `last` that lie in this tile.
    pub fn slots(&self, first: u64, last: u64) -> std::ops::Range<usize> {
        let slot = |k: u64| k.saturating_sub(self.first).min(self.times.len() as u64) as usize;
        slot(first)..slot(last + 1)
    }
}

/// An input, a plant, a sensor, a device or an actuator. It holds the columns that it reads and writes.
pub trait Block {
    /// Takes a new batch's parameters and returns to the initial state.
    fn reset(&mut self, batch: &Batch);

    /// Writes this row's outputs.
    fn step(&mut self, row: Row, batch: &Batch);

    /// Moves a plant on to the next row, once every signal of `row` is known.
    fn advance(&mut self, _row: Row, _batch: &Batch) {}

    /// Sets negligible state to zero. Called every 64 rows, so that no CPU meets denormals for long.
    fn flush(&mut self) {}

    /// Closes the runs, whether or not they reached their last row.
    fn finish(&mut self, _batch: &Batch) {}
}

/// Whatever fills the signals' columns, a tile at a time.
pub trait Stepper {
    fn reset(&mut self, batch: &Batch);

    fn fill(&mut self, tile: Tile, batch: &Batch);

    /// See [`Block::flush`].
    fn flush(&mut self) {}

    fn finish(&mut self, _batch: &Batch) {}

    /// Whether a value that is not finite spoils all later rows, so that a tile's last row tells.
    fn never_recovers(&self) -> bool {
        false
    }
}

/// Any blocks, in the order of the tick.
#[derive(Default)]
pub struct Chain {
    pub blocks: Vec<Box<dyn Block>>,
    /// Which block is the plant.
    pub plant: Option<usize>,
}

impl Stepper for Chain {
    fn reset(&mut self, batch: &Batch) {
        self.blocks.iter_mut().for_each(|block| block.reset(batch));
    }

    fn fill(&mut self, tile: Tile, batch: &Batch) {
        for row in tile.rows() {
            self.blocks.iter_mut().for_each(|block| block.step(row, batch));
            if let Some(plant) = self.plant
                && !(tile.ends && row.slot + 1 == tile.times.len())
            {
                self.blocks[plant].advance(row, batch);
            }
        }
    }

    fn flush(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.flush());
    }

    fn finish(&mut self, batch: &Batch) {
        self.blocks.iter_mut().for_each(|block| block.finish(batch));
    }
}

/// Runs a block in rows 0, n, 2n and so on, and holds its outputs between them.
pub struct Every {
    rows: u64,
    block: Box<dyn Block>,
    outputs: Vec<(Column, Column)>,
}

impl Every {
    pub fn new(rows: u64, block: Box<dyn Block>, outputs: &[Column]) -> Self {
        Self { rows, block, outputs: outputs.iter().map(|output| (output.clone(), output.previous())).collect() }
    }
}

impl Block for Every {
    fn reset(&mut self, batch: &Batch) {
        self.block.reset(batch);
    }

    fn step(&mut self, row: Row, batch: &Batch) {
        if row.k.is_multiple_of(self.rows) {
            self.block.step(row, batch);
        } else {
            self.outputs.iter().for_each(|(output, previous)| output.copy(row.slot, previous));
        }
    }

    fn flush(&mut self) {
        self.block.flush();
    }

    fn finish(&mut self, batch: &Batch) {
        self.block.finish(batch);
    }
}
