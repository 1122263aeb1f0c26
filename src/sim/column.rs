//! Where a signal's values live while a batch runs.

use std::ops::Range;
use std::rc::Rc;

use fearless_simd::prelude::*;

use super::{LANES, Pack, Vector, packs, vectorized};

/// The size of a tile.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Packs side by side.
    pub width: usize,
    /// Rows at a time: a power of two, at most 64.
    pub rows: usize,
}

/// What is known of a column's values in a tile without looking at them.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Extremes {
    /// The largest magnitude, with each sign.
    Peak,
    /// The least and the greatest.
    Both,
}

/// One quantity over a tile. Clones share their values, which is how blocks are wired together.
#[derive(Clone, Debug)]
pub struct Column {
    packs: Rc<[Pack]>,
    width: usize,
    mask: usize,
    shift: usize,
    extremes: Option<(Extremes, Rc<[[Pack; 2]]>)>,
}

impl Column {
    /// A column with a value in each row.
    pub fn tiled(shape: Shape) -> Self {
        let Shape { width, rows } = shape;
        Self { packs: packs(width * rows).into(), width, mask: rows - 1, shift: 0, extremes: None }
    }

    /// A column whose rows are all one row.
    pub fn held(width: usize) -> Self {
        Self::tiled(Shape { width, rows: 1 })
    }

    /// The same column, whose writer promises to call [`Self::set_extremes`] for each tile.
    pub fn with_extremes(&self, kind: Extremes) -> Self {
        Self { extremes: Some((kind, vec![Default::default(); self.width].into())), ..self.clone() }
    }

    #[inline(always)]
    pub fn set_extremes<S: Simd>(&self, pack: usize, [least, greatest]: [Vector<S>; 2]) {
        if let Some((_, packs)) = &self.extremes {
            packs[pack][0].store(least);
            packs[pack][1].store(greatest);
        }
    }

    /// Each pack's extremes in the tile, if its writer knows them at least as well as `wanted`.
    #[inline(always)]
    pub fn extremes(&self, wanted: Extremes) -> Option<&[[Pack; 2]]> {
        self.extremes.as_ref().filter(|known| known.0 >= wanted).map(|known| &*known.1)
    }

    /// The same values, one row late.
    pub fn previous(&self) -> Self {
        Self { shift: self.mask, ..self.clone() }
    }

    #[inline(always)]
    pub fn row(&self, slot: usize) -> &[Pack] {
        self.from(slot, self.width)
    }

    /// Every row, one after another.
    #[inline(always)]
    pub fn all(&self) -> &[Pack] {
        &self.packs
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
        self.row(slot).iter().for_each(|pack| pack.fill(value));
    }

    /// The same, from code that is not vectorised. A wide load would stall on narrow stores that have just been made.
    #[inline]
    pub fn broadcast(&self, slot: usize, value: f64) {
        let row = self.row(slot);
        vectorized!(s => row.iter().for_each(#[inline(always)] |pack| pack.store(Vector::splat(s, value))));
    }

    #[inline(always)]
    pub fn copy(&self, slot: usize, from: &Column) {
        self.row(slot).iter().zip(from.row(slot)).for_each(|(to, from)| to.copy(from));
    }

    /// Calls `each` with every pack of some rows, and the packs of other columns beside it.
    #[inline(always)]
    pub fn combine<const N: usize>(&self, slots: Range<usize>, others: [&Column; N], each: impl Fn(&Pack, [&Pack; N])) {
        // Rows follow each other in memory, so where no column is held or late, they are one long row.
        let is_flat = slots.len() > 1 && others.iter().all(|other| (other.mask, other.shift) == (self.mask, 0));
        let (length, rows) =
            if is_flat { (slots.len() * self.width, slots.start..slots.start + 1) } else { (self.width, slots) };
        for slot in rows {
            let (own, mut beside) = (self.from(slot, length), [&[][..]; N]);
            for i in 0..N {
                beside[i] = others[i].from(slot, length);
            }
            for (place, pack) in own.iter().enumerate() {
                let mut packs = [pack; N];
                for i in 0..N {
                    packs[i] = &beside[i][place];
                }
                each(pack, packs);
            }
        }
    }

    #[inline(always)]
    fn from(&self, slot: usize, length: usize) -> &[Pack] {
        &self.packs[((slot + self.shift) & self.mask) * self.width..][..length]
    }

    /// Whether all rows of a tile are the same row.
    pub fn is_held(&self) -> bool {
        self.mask == 0
    }

    pub fn width(&self) -> usize {
        self.width
    }
}
