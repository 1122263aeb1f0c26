//! The work that a tick leaves to ordinary code.

use std::ops::Range;

use super::Batch;

/// One row of a run.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Its number in the run.
    pub k: u64,
    /// Its place in the tile.
    pub slot: usize,
    pub t: f64,
}

/// A few consecutive rows, which fit the cache.
#[derive(Clone, Copy, Debug)]
pub struct Tile<'a> {
    /// The number of the first row.
    pub first: u64,
    pub times: &'a [f64],
}

impl Tile<'_> {
    #[inline(always)]
    pub fn row(&self, slot: usize) -> Row {
        Row { k: self.first + slot as u64, slot, t: self.times[slot] }
    }

    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.times.iter().enumerate().map(|(slot, &t)| Row { k: self.first + slot as u64, slot, t })
    }

    /// The number of the row after its last.
    pub fn end(&self) -> u64 {
        self.first + self.times.len() as u64
    }

    /// The slots of those rows from `first` to `last` that lie in this tile.
    pub fn slots(&self, first: u64, last: u64) -> Range<usize> {
        let slot = |k: u64| k.saturating_sub(self.first).min(self.times.len() as u64) as usize;
        slot(first)..slot(last + 1)
    }
}

/// Code that feeds the compiled tick, is called by it, or mends what it leaves. It shares columns with the tick.
pub trait Hook {
    /// Takes a new batch's parameters, before the tick reads any.
    fn reset(&mut self, _batch: &Batch) {}

    /// Writes what the tick will read in a tile.
    fn feed(&mut self, _tile: Tile, _batch: &Batch) {}

    /// The same for a hook that depends on the tick's own past. It writes rows from `slots.start` on, as far as it can
    /// see, and returns where it stopped. It is asked again when the tick has run those.
    fn feed_ahead(&mut self, _tile: Tile, slots: Range<usize>) -> usize {
        slots.end
    }

    /// Sees rows that the tick has just run.
    fn take(&mut self, _tile: Tile, _slots: Range<usize>) {}

    /// Is called from within a row.
    fn call(&mut self, _row: Row, _batch: &Batch) {}

    /// Finishes a row after which the tick asked to stop.
    fn mend(&mut self, _row: Row, _batch: &Batch) {}

    /// Is called every 128 rows.
    fn tidy(&mut self) {}

    /// Closes the runs, whether or not they reached their last row.
    fn finish(&mut self, _batch: &Batch) {}
}
