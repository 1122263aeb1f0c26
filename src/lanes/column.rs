//! Where values live while a batch runs.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use fearless_simd::prelude::*;

use super::{LANES, Pack, Vector, packs, vectorized};

/// Packs left free after a tiled column, so that the same row of each does not fall in one set of the cache.
const PADDING: usize = 5;

/// The size of a tile.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Packs side by side.
    pub width: usize,
    /// The most rows at a time: a power of two, at most 128.
    pub rows: usize,
}

#[derive(Debug)]
struct Block {
    shape: Shape,
    length: Cell<usize>,
    packs: OnceCell<Box<[Pack]>>,
}

/// One block of memory for many columns, so that machine code reaches them all from one address.
///
/// It is allocated when a value is first read or written, and gives out no columns after that.
#[derive(Clone, Debug)]
pub struct Memory(Rc<Block>);

impl Memory {
    pub fn new(shape: Shape) -> Self {
        Self(Rc::new(Block { shape, length: Cell::new(0), packs: OnceCell::new() }))
    }

    pub fn shape(&self) -> Shape {
        self.0.shape
    }

    fn column(&self, rows: usize, padding: usize) -> Column {
        assert!(self.0.packs.get().is_none(), "columns are laid out before any is used");
        let (start, width) = (self.0.length.get(), self.0.shape.width);
        self.0.length.set(start + rows * width + padding);
        Column { memory: self.clone(), start, width, rows }
    }

    /// A column with a value in each row of a tile.
    pub fn tiled(&self) -> Column {
        self.column(self.0.shape.rows, PADDING)
    }

    /// A tiled column, and that same column as it was so many rows before.
    pub fn tiled_with_past(&self, rows_before: usize) -> [Column; 2] {
        let past = self.column(self.0.shape.rows, rows_before * self.0.shape.width + PADDING);
        [Column { start: past.start + rows_before * past.width, ..past.clone() }, past]
    }

    /// A column whose rows are all one row.
    pub fn held(&self) -> Column {
        self.column(1, 0)
    }

    #[inline(always)]
    pub fn packs(&self) -> &[Pack] {
        self.0.packs.get_or_init(|| packs(self.0.length.get()).into())
    }
}

/// One quantity over a tile. Clones share their values.
#[derive(Clone, Debug)]
pub struct Column {
    memory: Memory,
    start: usize,
    width: usize,
    rows: usize,
}

/// One pack of a column in each row of a tile. It is quicker to go down than the column is.
#[derive(Clone, Copy)]
pub struct Strand<'a> {
    packs: &'a [Pack],
    stride: usize,
}

impl<'a> Strand<'a> {
    #[inline(always)]
    pub fn at(self, slot: usize) -> &'a Pack {
        &self.packs[slot * self.stride]
    }
}

impl Column {
    /// A held column in memory of its own.
    pub fn alone(width: usize) -> Self {
        Memory::new(Shape { width, rows: 1 }).held()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.start_in(&other.memory) == Some(other.start)
    }

    /// The place of its first pack, if it lies in this memory.
    pub fn start_in(&self, memory: &Memory) -> Option<usize> {
        Rc::ptr_eq(&self.memory.0, &memory.0).then_some(self.start)
    }

    #[inline(always)]
    pub fn row(&self, slot: usize) -> &[Pack] {
        &self.memory.packs()[self.start + (slot & (self.rows - 1)) * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn strand(&self, pack: usize) -> Strand<'_> {
        Strand { packs: &self.all()[pack..], stride: if self.is_held() { 0 } else { self.width } }
    }

    /// Every row, one after another.
    #[inline(always)]
    pub fn all(&self) -> &[Pack] {
        &self.memory.packs()[self.start..][..self.rows * self.width]
    }

    /// Its rows, and so many that follow them in memory.
    #[inline(always)]
    pub fn all_and(&self, more_rows: usize) -> &[Pack] {
        &self.memory.packs()[self.start..][..(self.rows + more_rows) * self.width]
    }

    #[inline(always)]
    pub fn get(&self, slot: usize, lane: usize) -> f64 {
        self.row(slot)[lane / LANES].get(lane % LANES)
    }

    #[inline(always)]
    pub fn set(&self, slot: usize, lane: usize, value: f64) {
        self.row(slot)[lane / LANES].set(lane % LANES, value);
    }

    /// Sets every lane of a row.
    #[inline(always)]
    pub fn fill(&self, slot: usize, value: f64) {
        for pack in self.row(slot) {
            pack.fill(value);
        }
    }

    /// Sets the first pack, from code that is not vectorised. A wide load would stall on narrow stores just made.
    #[inline]
    pub fn broadcast(&self, value: f64) {
        let pack = &self.all()[0];
        vectorized!(s => pack.store(Vector::splat(s, value)));
    }

    #[inline(always)]
    pub fn copy(&self, slot: usize, from: &Column) {
        for (to, from) in self.row(slot).iter().zip(from.row(slot)) {
            to.copy(from);
        }
    }

    /// Whether all rows of a tile are the same row.
    pub fn is_held(&self) -> bool {
        self.rows == 1
    }

    pub fn width(&self) -> usize {
        self.width
    }
}
