//! A function of the row alone. It is the same in every run, so the lanes hold rows in place of runs.

use super::Timeline;
use crate::compile::{Program, Routine, Scope, Value};
use crate::expr::Expr;
use crate::lanes::{Column, LANES, Shape};

const SHAPE: Shape = Shape { width: 4, rows: 8 };
const ROWS: usize = SHAPE.width * LANES * SHAPE.rows;

/// Values are remembered from batch to batch in runs no longer than this.
const REMEMBERED_ROWS: u64 = 1 << 16;

/// A function of `N` arguments.
pub struct Curve<const N: usize> {
    program: Program,
    arguments: [Column; N],
    result: Column,
    /// The values of the rows from `first` on.
    first: u64,
    values: Vec<f64>,
}

impl<const N: usize> Curve<N> {
    pub fn new(function: impl for<'s> FnOnce([Value<'s>; N]) -> Value<'s>) -> Self {
        let scope = Scope::new(SHAPE);
        let arguments = [(); N].map(|()| scope.memory.tiled());
        let result = scope.memory.tiled();
        let mut routine = Routine::default();
        routine.store(&result, function(arguments.each_ref().map(|column| scope.each_row(column))));
        let mut program = Program::new(&scope, &routine);
        program.reset();
        Self { program, arguments, result, first: 0, values: Vec::new() }
    }

    /// Adds the values for so many more rows, given each one's arguments by its place among them.
    fn extend(&mut self, count: usize, arguments: impl Fn(usize) -> [f64; N]) {
        let columns = self.arguments.each_ref().map(Column::all);
        for place in 0..count {
            for (column, argument) in columns.iter().zip(arguments(place)) {
                column[place / LANES].set(place % LANES, argument);
            }
        }
        self.program.run(0..count.div_ceil(SHAPE.width * LANES));
        let result = self.result.all();
        self.values.extend((0..count).map(|place| result[place / LANES].get(place % LANES)));
    }

    /// Its value in row `k`, given the arguments of any row. Rows that are asked for in order come quickest.
    #[inline]
    pub fn in_row(&mut self, k: u64, arguments: impl Fn(u64) -> [f64; N]) -> f64 {
        if k.wrapping_sub(self.first) >= self.values.len() as u64 {
            self.look_ahead(k, arguments);
        }
        self.values[(k - self.first) as usize]
    }

    #[inline(never)]
    fn look_ahead(&mut self, k: u64, arguments: impl Fn(u64) -> [f64; N]) {
        if k != self.first + self.values.len() as u64 || k >= REMEMBERED_ROWS {
            self.first = k;
            self.values.clear();
        }
        self.extend(ROWS, |place| arguments(k + place as u64));
    }
}

impl Curve<1> {
    /// An expression that reads nothing but `t` and `dt`.
    pub fn of_time(expr: &Expr, dt: f64) -> Self {
        Self::new(|[t]| {
            let names: Vec<Value> =
                expr.names.iter().map(|(name, _)| if name == "t" { t } else { t.scope.constant(dt) }).collect();
            t.scope.expression(expr, &names)
        })
    }

    #[inline]
    pub fn at_row(&mut self, k: u64, timeline: &Timeline) -> f64 {
        self.in_row(k, |k| [timeline.time(k)])
    }

    pub fn at_times(mut self, times: &[f64]) -> Vec<f64> {
        for times in times.chunks(ROWS) {
            self.extend(times.len(), |place| [times[place]]);
        }
        self.values
    }
}
