//! From x' = A x + B u to one step with u held, for eight systems at once.

use fearless_simd::prelude::*;

use crate::lanes::{Pack, Vector, packs, vectorized};

/// With the step scaled to this norm, a series of `DEGREE` terms is exact to rounding.
const SMALL: f64 = 0.125;
const DEGREE: usize = 10;

/// A matrix for each lane, row after row.
#[derive(Clone)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub cells: Vec<Pack>,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, cells: packs(rows * columns) }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> &Pack {
        &self.cells[row * self.columns + column]
    }

    pub fn clear(&self) {
        for cell in &self.cells {
            cell.fill(0.0);
        }
    }

    /// A cell of the product of this matrix's square part with `right`.
    #[inline(always)]
    fn times<S: Simd>(&self, s: S, right: &Matrix, row: usize, column: usize) -> Vector<S> {
        let mut sum = Vector::splat(s, 0.0);
        for k in 0..self.rows {
            sum += self.at(row, k).load(s) * right.at(k, column).load(s);
        }
        sum
    }
}

/// Sets `change` to the exact [Phi - I, Gamma] of `system`, which is [A, B], over `step` seconds.
///
/// This is scaling and squaring, on exp - I and not on exp: a slow mode then keeps its digits, however many
/// squarings a fast one needs.
pub fn exact(system: &Matrix, step: &Pack, change: &mut Matrix, spare: &mut Matrix) {
    vectorized!(s => {
        let norm = balanced_norm(s, system, spare);
        let (mut h, mut squarings) = (step.load(s), Vector::splat(s, 0.0));
        loop {
            let large = (norm * h).simd_gt(SMALL);
            if large.all_false() {
                break;
            }
            (h, squarings) = (large.select(h * 0.5, h), large.select(squarings + 1.0, squarings));
        }
        change.clear();
        for k in (1..=DEGREE).rev() {
            let weight = h / k as f64;
            for i in 0..system.rows {
                for j in 0..system.columns {
                    spare.at(i, j).store(weight * (system.at(i, j).load(s) + system.times(s, change, i, j)));
                }
            }
            std::mem::swap(change, spare);
        }
        while squarings.simd_gt(0.0).any_true() {
            for i in 0..system.rows {
                for j in 0..system.columns {
                    let old = change.at(i, j).load(s);
                    spare.at(i, j).store(squarings.simd_gt(0.0).select(old + old + change.times(s, change, i, j), old));
                }
            }
            std::mem::swap(change, spare);
            squarings -= 1.0;
        }
    });
}

/// The norm of A once its states are scaled alike. Floating point is blind to such scaling, so only the norm needs it.
#[inline(always)]
fn balanced_norm<S: Simd>(s: S, system: &Matrix, sizes: &Matrix) -> Vector<S> {
    let n = system.rows;
    for (size, cell) in sizes.cells.iter().zip(&system.cells) {
        size.store(cell.load(s).abs());
    }
    for _ in 1..n {
        for i in 0..n {
            let (mut row, mut column) = (Vector::splat(s, 0.0), Vector::splat(s, 0.0));
            for j in (0..n).filter(|&j| j != i) {
                (row, column) = (row + sizes.at(i, j).load(s), column + sizes.at(j, i).load(s));
            }
            let factor = (row / column).sqrt();
            let factor = factor.is_normal().select(factor, Vector::splat(s, 1.0));
            let inverse = Vector::splat(s, 1.0) / factor;
            for j in (0..n).filter(|&j| j != i) {
                sizes.at(i, j).store(sizes.at(i, j).load(s) * inverse);
                sizes.at(j, i).store(sizes.at(j, i).load(s) * factor);
            }
        }
    }
    let mut norm = Vector::splat(s, 0.0);
    for i in 0..n {
        let mut row = Vector::splat(s, 0.0);
        for j in 0..n {
            row += sizes.at(i, j).load(s);
        }
        norm = row.simd_gt(norm).select(row, norm);
    }
    norm
}

/// Sets `change` to [Phi - I, Gamma] for Euler steps that move the states in `order`, each with the newest values.
pub fn euler(system: &Matrix, dt: f64, order: &[usize], change: &Matrix) {
    change.clear();
    vectorized!(s => {
        for &i in order {
            for j in 0..system.columns {
                change.at(i, j).store((system.at(i, j).load(s) + system.times(s, change, i, j)) * dt);
            }
        }
    });
}
