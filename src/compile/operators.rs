//! Rust's operators on values.

use super::{Operand, Value};
use crate::expr::Op;

macro_rules! arithmetic {
    ($($trait:ident $method:ident $op:expr),*) => {$(
        impl<'s, Right: Operand<'s>> std::ops::$trait<Right> for Value<'s> {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.binary($op, right)
            }
        }

        impl<'s> std::ops::$trait<Value<'s>> for f64 {
            type Output = Value<'s>;

            fn $method(self, right: Value<'s>) -> Value<'s> {
                right.scope.constant(self).binary($op, right)
            }
        }
    )*};
}

arithmetic!(Add add Op::Add, Sub sub Op::Sub, Mul mul Op::Mul, Div div Op::Div);

impl std::ops::Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        match self.parts() {
            Some((Op::Neg, [inner, ..])) => inner,
            _ => self.unary(Op::Neg),
        }
    }
}

impl std::ops::Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}

/// Of conditions, which are 1 or 0.
impl std::ops::BitAnd for Value<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        match [self.number(), other.number()] {
            [Some(1.0), _] | [_, Some(0.0)] => other,
            [_, Some(1.0)] | [Some(0.0), _] => self,
            _ => self.binary(Op::And, other),
        }
    }
}

impl std::ops::BitOr for Value<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        match [self.number(), other.number()] {
            [Some(0.0), _] | [_, Some(1.0)] => other,
            [_, Some(0.0)] | [Some(1.0), _] => self,
            _ => self.binary(Op::Or, other),
        }
    }
}
