//! The single loop's signals, as the studio draws them.

use serde::Serialize;
use utoipa::ToSchema;

use crate::report::RunView;

/// A single loop's trace.
#[derive(Default, Serialize, ToSchema)]
pub struct Curves {
    pub t: Vec<f64>,
    /// The measurement.
    pub y: Vec<f64>,
    /// The command.
    pub u: Vec<f64>,
    /// The setpoint's latest value.
    pub setpoint: Option<f64>,
}

impl Curves {
    pub fn take(view: &mut RunView) -> Self {
        Self {
            t: std::mem::take(&mut view.t),
            y: view.take("measurement"),
            u: view.take("command"),
            setpoint: view.take("setpoint").pop(),
        }
    }
}
