//! One substep of Rodas3, an L-stable Rosenbrock pair of orders 3 and 2 (Sandu and others, 1997).

use fearless_simd::prelude::*;

use super::discretise::Matrix;
use super::integrator::{System, Work, worse};
use crate::expr::Program;
use crate::sim::{Batch, Column, Pack, Vector, packs, vectorized};

const STAGES: usize = 4;
const GAMMA: f64 = 0.5;
const TIMES: [f64; STAGES] = [0.0, 0.0, 1.0, 1.0];
/// The weights of earlier increments in each stage's point, and in its right-hand side.
const POINT: [&[f64]; STAGES] = [&[], &[0.0], &[2.0, 0.0], &[2.0, 0.0, 1.0]];
const RIGHT: [&[f64]; STAGES] = [&[], &[4.0], &[1.0, -1.0], &[1.0, -1.0, -8.0 / 3.0]];
/// The weight of the derivatives' own change with time.
const DRIFT: [f64; STAGES] = [0.5, 1.5, 0.0, 0.0];

pub(super) struct Implicit {
    jacobian: Program,
    /// Row after row, the rate of each derivative with each state and then with time. `None` is zero.
    rates: Vec<Option<Column>>,
    /// Each pack's factors of I / (gamma h) - J.
    factors: Vec<Matrix>,
    /// For each pack and column, the row that was swapped into it.
    pivots: Vec<Pack>,
    /// Each pack's increments, a row for each stage.
    increments: Vec<Matrix>,
}

impl Implicit {
    pub fn new(system: &mut System, batch: &Batch) -> Self {
        let (n, width, graph) = (system.states.len(), system.time.width(), &mut system.compiler.graph);
        let one = graph.constant(1.0);
        let by: Vec<_> =
            system.states.iter().chain([&system.t]).map(|&by| graph.rates(&system.slopes, &[(by, one)])).collect();
        let nodes: Vec<_> = (0..n).flat_map(|i| by.iter().map(move |column| column[i])).collect();
        let rates: Vec<Option<Column>> = nodes.iter().map(|node| node.map(|_| Column::held(width))).collect();
        let jacobian = system
            .compiler
            .compile(&nodes.into_iter().flatten().zip(rates.iter().flatten().cloned()).collect::<Vec<_>>());
        jacobian.reset(batch);
        let matrices = |rows| (0..width).map(|_| Matrix::zeros(rows, n)).collect();
        Self { jacobian, rates, factors: matrices(n), pivots: packs(width * n), increments: matrices(STAGES) }
    }

    pub fn reset(&self, batch: &Batch) {
        self.jacobian.reset(batch);
    }

    /// Tries a substep in every lane. Leaves its result in the system's point, and its error in the progress.
    pub fn attempt(&self, work: &Work) {
        let n = work.x.len();
        vectorized!(s => {
            for stage in 0..STAGES {
                if stage != 1 {
                    for (pack, increments) in self.increments.iter().enumerate() {
                        for i in 0..n {
                            work.system.point[i].all()[pack].store(work.x[i].all()[pack].load(s) + weighted(s, POINT[stage], increments, i));
                        }
                    }
                    work.evaluate(s, TIMES[stage]);
                }
                if stage == 0 {
                    self.jacobian.run(0);
                }
                for (pack, increments) in self.increments.iter().enumerate() {
                    let step = work.progress[pack].step.load(s);
                    if stage == 0 {
                        self.factor(s, pack, step);
                    }
                    for i in 0..n {
                        let drift = self.rate(s, pack, i, n) * step * DRIFT[stage];
                        increments.at(stage, i).store(work.slope[i].all()[pack].load(s) + weighted(s, RIGHT[stage], increments, i) / step + drift);
                    }
                    self.solve(s, pack, &increments.cells[stage * n..][..n]);
                }
            }
            for (pack, increments) in self.increments.iter().enumerate() {
                let mut error = Vector::splat(s, 0.0);
                for i in 0..n {
                    let (point, last) = (&work.system.point[i].all()[pack], increments.at(STAGES - 1, i).load(s));
                    let new = point.load(s) + last;
                    point.store(new);
                    error = worse(error, last.abs() / work.allowed(i, pack, work.x[i].all()[pack].load(s), new) + new * 0.0);
                }
                work.progress[pack].error.store(error);
            }
        });
    }

    #[inline(always)]
    fn rate<S: Simd>(&self, s: S, pack: usize, of: usize, by: usize) -> Vector<S> {
        match &self.rates[of * (self.factors[pack].rows + 1) + by] {
            Some(column) => column.all()[pack].load(s),
            None => Vector::splat(s, 0.0),
        }
    }

    /// Gaussian elimination, in which each lane chooses its own pivots.
    #[inline(always)]
    fn factor<S: Simd>(&self, s: S, pack: usize, step: Vector<S>) {
        let (matrix, diagonal) = (&self.factors[pack], Vector::splat(s, 1.0 / GAMMA) / step);
        let n = matrix.rows;
        for i in 0..n {
            for j in 0..n {
                matrix.at(i, j).store(if i == j {
                    diagonal - self.rate(s, pack, i, j)
                } else {
                    -self.rate(s, pack, i, j)
                });
            }
        }
        for k in 0..n {
            let (mut pivot, mut largest) = (Vector::splat(s, k as f64), matrix.at(k, k).load(s).abs());
            for i in k + 1..n {
                let size = matrix.at(i, k).load(s).abs();
                let larger = size.simd_gt(largest);
                (pivot, largest) = (larger.select(Vector::splat(s, i as f64), pivot), larger.select(size, largest));
            }
            self.pivots[pack * n + k].store(pivot);
            for i in k + 1..n {
                for j in k..n {
                    swap_if(pivot, i, matrix.at(k, j), matrix.at(i, j));
                }
            }
            for i in k + 1..n {
                let multiple = matrix.at(i, k).load(s) / matrix.at(k, k).load(s);
                matrix.at(i, k).store(multiple);
                for j in k + 1..n {
                    matrix.at(i, j).store(matrix.at(i, j).load(s) - multiple * matrix.at(k, j).load(s));
                }
            }
        }
    }

    #[inline(always)]
    fn solve<S: Simd>(&self, s: S, pack: usize, values: &[Pack]) {
        let (matrix, n) = (&self.factors[pack], values.len());
        for k in 0..n {
            for i in k + 1..n {
                swap_if(self.pivots[pack * n + k].load(s), i, &values[k], &values[i]);
            }
            for i in k + 1..n {
                values[i].store(values[i].load(s) - matrix.at(i, k).load(s) * values[k].load(s));
            }
        }
        for i in (0..n).rev() {
            let mut value = values[i].load(s);
            for (j, known) in values.iter().enumerate().skip(i + 1) {
                value -= matrix.at(i, j).load(s) * known.load(s);
            }
            values[i].store(value / matrix.at(i, i).load(s));
        }
    }
}

/// Swaps two cells in the lanes whose pivot is `row`.
#[inline(always)]
fn swap_if<S: Simd>(pivot: Vector<S>, row: usize, a: &Pack, b: &Pack) {
    let (chosen, old) = (pivot.simd_eq(row as f64), a.load(pivot.simd));
    a.store_if(chosen, b.load(pivot.simd));
    b.store_if(chosen, old);
}

#[inline(always)]
fn weighted<S: Simd>(s: S, weights: &[f64], increments: &Matrix, state: usize) -> Vector<S> {
    let mut sum = Vector::splat(s, 0.0);
    for (stage, &weight) in weights.iter().enumerate() {
        sum += increments.at(stage, state).load(s) * weight;
    }
    sum
}
