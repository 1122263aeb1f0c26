//! Sparse Gaussian elimination, written out as a graph.

use crate::compile::Value;

/// Rows of cells. `None` is zero.
pub type Sparse<'s> = Vec<Vec<Option<Value<'s>>>>;

/// A matrix as two triangles. Every pivot is on the diagonal, which must have no `None`.
pub struct Factors<'s> {
    cells: Sparse<'s>,
    /// The order of elimination, each with the reciprocal of its pivot.
    pivots: Vec<(usize, Value<'s>)>,
}

fn less_product<'s>(from: Option<Value<'s>>, a: Value<'s>, b: Value<'s>) -> Value<'s> {
    from.map_or_else(|| -(a * b), |from| (-a).mul_add(b, from))
}

impl<'s> Factors<'s> {
    pub fn of(mut cells: Sparse<'s>) -> Self {
        let mut left: Vec<usize> = (0..cells.len()).collect();
        let mut pivots = Vec::new();
        // Markowitz's rule: the pivot that can fill in the fewest cells goes first.
        let fill = |cells: &Sparse, left: &[usize], k: usize| {
            left.iter().filter(|&&j| cells[k][j].is_some()).count()
                * left.iter().filter(|&&i| cells[i][k].is_some()).count()
        };
        while let Some(place) = (0..left.len()).min_by_key(|&place| fill(&cells, &left, left[place])) {
            let k = left.remove(place);
            let reciprocal = 1.0 / cells[k][k].expect("the diagonal is given");
            for &i in &left {
                let Some(multiple) = cells[i][k].map(|cell| cell * reciprocal) else { continue };
                cells[i][k] = Some(multiple);
                for &j in &left {
                    if let Some(cell) = cells[k][j] {
                        cells[i][j] = Some(less_product(cells[i][j], multiple, cell));
                    }
                }
            }
            pivots.push((k, reciprocal));
        }
        Self { cells, pivots }
    }

    /// The values that the matrix turns into these.
    pub fn solve(&self, mut values: Vec<Value<'s>>) -> Vec<Value<'s>> {
        let take_out = |values: &[Value<'s>], i: usize, known: &[(usize, Value)]| {
            let terms = known.iter().filter_map(|&(j, _)| Some((self.cells[i][j]?, values[j])));
            terms.fold(values[i], |value, (cell, known)| less_product(Some(value), cell, known))
        };
        for (place, &(i, _)) in self.pivots.iter().enumerate() {
            values[i] = take_out(&values, i, &self.pivots[..place]);
        }
        for (place, &(i, reciprocal)) in self.pivots.iter().enumerate().rev() {
            values[i] = take_out(&values, i, &self.pivots[place + 1..]) * reciprocal;
        }
        values
    }
}
