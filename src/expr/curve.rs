//! An expression in `t` alone. It is the same in every run, so the lanes hold times in place of runs.

use super::{Compiler, Expr, Program};
use crate::sim::{Batch, Column, LANES, Shape};

pub struct Curve {
    program: Program,
    time: Column,
    value: Column,
}

impl Curve {
    /// The times that are evaluated together.
    pub const ROWS: usize = 256;

    pub fn new(expr: &Expr, dt: f64) -> Self {
        let width = Self::ROWS / LANES;
        let (time, value) = (Column::held(width), Column::held(width));
        let mut compiler = Compiler::new(Shape { width, rows: 1 }, dt);
        compiler.define_column("t", &time);
        let root = compiler.add(expr);
        let program = compiler.compile(&[(root, value.clone())]);
        program.reset(&Batch::new(0, 0, Default::default()));
        Self { program, time, value }
    }

    /// Its values at up to [`Self::ROWS`] times. Those past the last time mean nothing.
    pub fn at(&self, times: &[f64]) -> [f64; Self::ROWS] {
        times.iter().enumerate().for_each(|(lane, &t)| self.time.set(0, lane, t));
        self.program.run(0);
        std::array::from_fn(|lane| self.value.get(0, lane))
    }
}
