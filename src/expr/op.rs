//! The operations of a graph, and what each means.

use super::{Lookup, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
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
    If,
    /// Something of the graph's table of this number.
    Table(usize, Lookup),

    // No expression in a plan has those that follow.
    /// a b + c, rounded once.
    MulAdd,
    /// A power of a number that is not negative, right to about 14 digits.
    Root,
    /// The first if it is less than the second, or greater; else the second, even beside a NaN.
    Lesser,
    Greater,
    /// The smaller of two, passing over a NaN.
    Least,
    /// A comparison that is 1 or 0, and never NaN.
    Test(Predicate),
    /// Its argument, which is finite wherever the result matters.
    Finite,
}

/// A comparison of the hardware's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Less,
    AtMost,
    Equal,
    /// Either is NaN.
    Unordered,
    NotLess,
    NotAtMost,
    NotEqual,
    Ordered,
}

impl Predicate {
    pub fn negated(self) -> Self {
        match self {
            Self::Less => Self::NotLess,
            Self::AtMost => Self::NotAtMost,
            Self::Equal => Self::NotEqual,
            Self::Unordered => Self::Ordered,
            Self::NotLess => Self::Less,
            Self::NotAtMost => Self::AtMost,
            Self::NotEqual => Self::Equal,
            Self::Ordered => Self::Unordered,
        }
    }

    pub fn holds(self, a: f64, b: f64) -> bool {
        match self {
            Self::Less => a < b,
            Self::AtMost => a <= b,
            Self::Equal => a == b,
            Self::Unordered => a.is_nan() || b.is_nan(),
            negative => !negative.negated().holds(a, b),
        }
    }
}

impl Op {
    /// Its value for single numbers, the same on every CPU. Arguments that it does not take are ignored.
    pub fn evaluate(self, [a, b, c]: [f64; 3], tables: &[Table]) -> f64 {
        let unordered = a.is_nan() || b.is_nan();
        let truth = |holds: bool| if unordered { f64::NAN } else { f64::from(holds) };
        let either = |takes_b: bool| if takes_b { b } else { a };
        match self {
            Self::Neg => -a,
            Self::Abs => a.abs(),
            Self::Sign if a.abs() > 0.0 => a.signum(),
            Self::Sign => a.abs(),
            Self::Sqrt => a.sqrt(),
            Self::Exp => libm::exp(a),
            Self::Log => libm::log(a),
            Self::Sin => libm::sin(a),
            Self::Cos => libm::cos(a),
            Self::Tanh => libm::tanh(a),
            Self::Floor => a.floor(),
            Self::Round => a.round_ties_even(),
            Self::Not | Self::If if a.is_nan() => a,
            Self::Not => f64::from(a == 0.0),
            Self::If if a == 0.0 => c,
            Self::If => b,
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow | Self::Root if unordered => f64::NAN,
            Self::Pow | Self::Root => libm::pow(a, b),
            Self::Min => either(b < a || b.is_nan()),
            Self::Max => either(b > a || b.is_nan()),
            Self::Least => either(b < a || a.is_nan()),
            Self::Lesser => either(Predicate::NotLess.holds(a, b)),
            Self::Greater => either(Predicate::NotLess.holds(b, a)),
            Self::Atan2 => libm::atan2(a, b),
            Self::Mod => modulo(a, b),
            Self::Less => truth(a < b),
            Self::AtMost => truth(a <= b),
            Self::Equal => truth(a == b),
            Self::Unequal => truth(a != b),
            Self::And if a == 0.0 || b == 0.0 => 0.0,
            Self::And => truth(true),
            Self::Or if a.abs() > 0.0 || b.abs() > 0.0 => 1.0,
            Self::Or => truth(false),
            Self::Table(table, lookup) => tables[table].at(a, lookup),
            Self::MulAdd => a.mul_add(b, c),
            Self::Test(predicate) => f64::from(predicate.holds(a, b)),
            Self::Finite => a,
        }
    }
}

/// The remainder with the divisor's sign.
fn modulo(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest + 0.0 }
}
