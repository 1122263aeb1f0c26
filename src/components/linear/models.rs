//! The built-in linear models and their parameters.

use crate::plan::Domain::{Any, NonNegative, Positive, Span, Time};
use crate::plan::{Declared, Number, Params, Quantity};

/// The most states of a linear plant.
pub const MAX_STATES: usize = 64;

/// The default of a parameter that is optional.
const NONE: f64 = f64::NAN;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinearModel {
    Actuator,
    FirstOrder,
    DcMotor,
    TransferFunction,
    StateSpace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    Exact,
    Euler,
}

impl LinearModel {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Actuator => "actuator",
            Self::FirstOrder => "first_order",
            Self::DcMotor => "dc_motor",
            Self::TransferFunction => "transfer_function",
            Self::StateSpace => "state_space",
        }
    }

    /// Its equations, in a line.
    pub const fn doc(self) -> &'static str {
        match self {
            Self::Actuator => "A position actuator: J x'' + b x' = Kt u. Measures x.",
            Self::FirstOrder => "A lag: tau y' + y = K u.",
            Self::DcMotor => "A DC motor: L i' = V - R i - Ke w; J w' = Kt i - b w. Measures the speed w.",
            Self::TransferFunction => "G(s) = num / den, in descending powers of s.",
            Self::StateSpace => "x' = A x + B u; y = C x + D u.",
        }
    }

    /// Its parameters, with their defaults.
    pub fn defaults(self) -> Params {
        let (own, u_max): (&[Declared], f64) = match self {
            Self::Actuator => (&[("J", 0.01, Positive), ("b", 0.1, NonNegative), ("Kt", 1.0, Any)], 10.0),
            Self::FirstOrder => (&[("K", 2.0, Any), ("tau", 0.5, Span)], NONE),
            Self::DcMotor => (
                &[
                    ("R", 1.0, Positive),
                    ("Ke", 0.1, Any),
                    ("Kt", 0.1, Any),
                    ("J", 0.01, Positive),
                    ("b", 0.001, NonNegative),
                    ("V_max", 24.0, Positive),
                    ("L", 0.0, NonNegative),
                ],
                NONE,
            ),
            Self::TransferFunction | Self::StateSpace => (&[], NONE),
        };
        let list = |values: &[f64]| values.iter().map(|&value| Number::new(value, Any)).collect();
        let mut params = match self {
            Self::TransferFunction => {
                vec![("num".into(), Quantity::List(list(&[2.0]))), ("den".into(), Quantity::List(list(&[0.5, 1.0])))]
            }
            Self::StateSpace => ["A", "B", "C", "D"].map(|name| (name.into(), Quantity::Matrix(Vec::new()))).into(),
            _ => Params::declared(own).0,
        };
        params.extend(Params::declared(&[("u_max", u_max, Positive), ("delay", 0.0, Time)]).0);
        Params(params)
    }
}
