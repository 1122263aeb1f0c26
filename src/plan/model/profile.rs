//! Values over time.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::keys::{self, Place};
use super::{Formula, Number};

/// A value over time.
#[derive(Clone, Debug)]
pub enum Profile {
    Number(Number),
    Formula(Formula),
    Points(Arc<Points>),
}

impl Profile {
    pub fn number_mut(&mut self) -> Option<&mut Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The expression that it is written as, if it is one.
    pub fn formula(&self) -> Option<&Formula> {
        match self {
            Self::Number(number) => number.formula.as_ref(),
            Self::Formula(formula) => Some(formula),
            Self::Points(_) => None,
        }
    }

    /// The profile as the sealed plan has it.
    pub fn document(&self, place: Place) -> Value {
        let points = match self {
            Self::Number(number) => return number.document(),
            Self::Formula(formula) => return formula.expr.text.as_str().into(),
            Self::Points(points) => points,
        };
        let pairs = || points.times.iter().zip(points.values.iter()).map(|pair| json!(pair)).collect();
        let values = match &points.origin {
            PointsOrigin::Steps => [pairs(), Value::Null, Value::Null, Value::Null],
            PointsOrigin::Ramp => [Value::Null, pairs(), Value::Null, Value::Null],
            PointsOrigin::File { file, column } => [Value::Null, Value::Null, json!(place(file)), json!(column)],
        };
        keys::object(&keys::POINTS, values)
    }
}

/// Values at rising times.
#[derive(Debug)]
pub struct Points {
    pub times: Arc<[f64]>,
    pub values: Arc<[f64]>,
    pub origin: PointsOrigin,
}

impl Points {
    /// The value at `t`, by when so many points have `passed`.
    #[inline]
    pub fn at(&self, passed: usize, t: f64) -> f64 {
        let Self { times, values, origin } = self;
        match (origin, passed) {
            (PointsOrigin::Steps, 0) => 0.0,
            (_, 0) => values[0],
            (PointsOrigin::Ramp, i) if i < times.len() => {
                values[i - 1] + (values[i] - values[i - 1]) * ((t - times[i - 1]).max(0.0) / (times[i] - times[i - 1]))
            }
            (_, i) => values[i - 1],
        }
    }
}

#[derive(Debug)]
pub enum PointsOrigin {
    /// Held between points, and 0 before the first.
    Steps,
    /// Linear between points, and flat beyond them.
    Ramp,
    /// Held between the rows of a log, and flat beyond them.
    File { file: PathBuf, column: String },
}
