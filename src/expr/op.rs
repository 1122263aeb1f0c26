//! What each operation does to lanes. Constant folding runs the same code.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::sim::{Column, Mask, Vector, math};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Copy,
    Neg,
    Abs,
    Sign,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Tanh,
    Floor,
    Round,
    Not,
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Min,
    Max,
    Atan2,
    Mod,
    Less,
    AtMost,
    Equal,
    Unequal,
    And,
    Or,
    /// The smaller of two, passing over a NaN.
    Least,
    If,
    /// The graph's table of this number, linear between its points and flat beyond them.
    Table(usize),
    /// The slope of that table.
    Slope(usize),
    /// The time until a value, changing at a rate, reaches a point of that table.
    NextPoint(usize),
}

/// Points with rising x.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl Table {
    fn time_to_point(&self, x: f64, rate: f64) -> f64 {
        let next = if rate > 0.0 {
            self.x.partition_point(|&point| point < x)
        } else {
            self.x.partition_point(|&point| point <= x).wrapping_sub(1)
        };
        self.x.get(next).map_or(f64::INFINITY, |point| ((point - x) / rate).abs())
    }

    /// The value and the slope at `x`.
    fn at(&self, x: f64) -> (f64, f64) {
        match self.x.partition_point(|&point| point <= x) {
            _ if x.is_nan() => (x, x),
            0 => (self.y[0], 0.0),
            i if i == self.x.len() => (self.y[i - 1], 0.0),
            i => {
                let slope = (self.y[i] - self.y[i - 1]) / (self.x[i] - self.x[i - 1]);
                (self.y[i - 1] + (x - self.x[i - 1]) * slope, slope)
            }
        }
    }
}

/// One operation with its columns. Arguments that it does not take repeat the first.
pub struct Instruction {
    pub op: Op,
    pub out: Column,
    pub args: [Column; 3],
}

#[inline(always)]
fn unordered<S: Simd>(a: Vector<S>, b: Vector<S>) -> Mask<S> {
    !(a.simd_le(b) | b.simd_le(a))
}

/// 1 or 0, or NaN where the answer is unknown.
#[inline(always)]
fn truth<S: Simd>(s: S, holds: Mask<S>, unknown: Mask<S>) -> Vector<S> {
    unknown.select(Vector::splat(s, f64::NAN), holds.select(Vector::splat(s, 1.0), Vector::splat(s, 0.0)))
}

fn modulo(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

impl Instruction {
    #[inline(always)]
    pub fn execute<S: Simd>(&self, s: S, slots: Range<usize>, tables: &[Table]) {
        let Self { op, out, args: [first, second, third] } = self;
        macro_rules! each {
            (|$a:ident| $value:expr) => { each!([first], $a => $value) };
            (|$a:ident, $b:ident| $value:expr) => { each!([first, second], $a, $b => $value) };
            ($columns:expr, $($name:ident),* => $value:expr) => {
                out.combine(slots, $columns, #[inline(always)] |out, [$($name),*]| {
                    $(let $name = $name.load(s);)*
                    out.store($value);
                })
            };
        }
        match *op {
            Op::Copy => each!(|a| a),
            Op::Neg => each!(|a| -a),
            Op::Abs => each!(|a| a.abs()),
            Op::Sign => each!(|a| a.abs().simd_gt(0.0).select(Vector::splat(s, 1.0).copysign(a), a.abs())),
            Op::Sqrt => each!(|a| a.sqrt()),
            Op::Exp => each!(|a| math::exp(a)),
            Op::Log => each!(|a| math::log(a)),
            Op::Sin => each!(|a| math::sin(a)),
            Op::Cos => each!(|a| math::cos(a)),
            Op::Tanh => each!(|a| math::tanh(a)),
            Op::Floor => each!(|a| a.floor()),
            Op::Round => each!(|a| a.round_ties_even()),
            Op::Not => each!(|a| truth(s, a.simd_eq(0.0), a.is_nan())),
            Op::Add => each!(|a, b| a + b),
            Op::Sub => each!(|a, b| a - b),
            Op::Mul => each!(|a, b| a * b),
            Op::Div => each!(|a, b| a / b),
            Op::Pow => each!(|a, b| unordered(a, b).select(a + b, math::each(a, b, libm::pow))),
            Op::Min => each!(|a, b| (b.simd_lt(a) | b.is_nan()).select(b, a)),
            Op::Max => each!(|a, b| (b.simd_gt(a) | b.is_nan()).select(b, a)),
            Op::Least => each!(|a, b| (b.simd_lt(a) | a.is_nan()).select(b, a)),
            Op::Atan2 => each!(|a, b| math::each(a, b, libm::atan2)),
            Op::Mod => each!(|a, b| math::each(a, b, modulo)),
            Op::Less => each!(|a, b| truth(s, a.simd_lt(b), unordered(a, b))),
            Op::AtMost => each!(|a, b| truth(s, a.simd_le(b), unordered(a, b))),
            Op::Equal => each!(|a, b| truth(s, a.simd_eq(b), unordered(a, b))),
            Op::Unequal => each!(|a, b| truth(s, !a.simd_eq(b), unordered(a, b))),
            Op::And => each!(|a, b| {
                let neither_false = !(a.simd_eq(0.0) | b.simd_eq(0.0));
                truth(s, neither_false, neither_false & unordered(a, b))
            }),
            Op::Or => each!(|a, b| {
                let one_true = a.abs().simd_gt(0.0) | b.abs().simd_gt(0.0);
                truth(s, one_true, !one_true & unordered(a, b))
            }),
            Op::Table(table) => each!(|a| math::each(a, a, |x, _| tables[table].at(x).0)),
            Op::Slope(table) => each!(|a| math::each(a, a, |x, _| tables[table].at(x).1)),
            Op::NextPoint(table) => each!(|a, b| math::each(a, b, |x, rate| tables[table].time_to_point(x, rate))),
            Op::If => {
                each!([first, second, third], condition, yes, no => condition.is_nan().select(condition, condition.simd_eq(0.0).select(no, yes)))
            }
        }
    }
}
