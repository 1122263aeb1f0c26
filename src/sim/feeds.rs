//! Numbers that ordinary code works out for the tick.

use fearless_simd::prelude::*;

use super::{Batch, Hook, Param, Row, Tile};
use crate::lanes::{Column, LANES, Vector, vectorized};

/// Gives each row a number that all lanes share.
pub(super) struct RowFeed<F> {
    pub column: Column,
    pub value: F,
    /// The values of the first rows, for later batches, if the whole run is short.
    pub known: Option<Vec<f64>>,
}

impl<F: FnMut(Row) -> f64> Hook for RowFeed<F> {
    fn feed(&mut self, tile: Tile, _: &Batch) {
        let rows = self.column.all().chunks_exact(self.column.width());
        let mut fresh = Vec::new();
        let (values, first) = self.known.as_mut().map_or((&mut fresh, 0), |known| (known, tile.first as usize));
        let unknown = values.len().saturating_sub(first).min(tile.times.len())..tile.times.len();
        values.extend(unknown.map(|slot| (self.value)(tile.row(slot))));
        vectorized!(s => {
            for (packs, &value) in rows.zip(&values[first..][..tile.times.len()]) {
                packs[0].store(Vector::splat(s, value));
            }
        });
    }
}

/// Gives each lane a number as its batch begins.
pub(super) struct LaneFeed<F> {
    pub column: Column,
    pub param: Param,
    pub value: F,
}

impl<F: Fn(f64) -> f64> Hook for LaneFeed<F> {
    fn reset(&mut self, batch: &Batch) {
        for lane in 0..self.column.width() * LANES {
            self.column.set(0, lane, (self.value)(batch.value(self.param, lane)));
        }
    }
}
