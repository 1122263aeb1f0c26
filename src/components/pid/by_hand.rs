//! The PID stepped by hand, one measurement at a time.

use std::sync::LazyLock;

use super::law::{Gains, Memory, PARAMS, Pid};
use crate::compile::Scope;
use crate::expr::{Graph, Id};
use crate::lanes::Shape;

/// The law over ten leaves, in the order in which `update` gives them; and its command, integral and error.
static LAW: LazyLock<(Graph, [Id; 3])> = LazyLock::new(|| {
    let scope = Scope::new(Shape { width: 1, rows: 1 });
    let [kp, ki, kd, low, high, dt, integral, differenced, setpoint, measurement] = [(); 10].map(|()| scope.fixed(0.0));
    let zero = scope.constant(0.0);
    let gains = Gains { kp, ki, kd, low, high, filter: zero, tracking: dt, dt };
    let (command, after) =
        Pid::default().tick(&gains, &Memory { integral, differenced, derivative: zero }, setpoint, measurement);
    (scope.graph().clone(), [command.id, after.integral.id, after.differenced.id])
});

/// One loop, whose gains and tick may change from call to call.
#[derive(Clone)]
pub struct ScalarPid {
    pub kp: f64,
    pub ki: f64,
    pub kd: f64,
    pub out_max: f64,
    /// If not given, the negative of `out_max`.
    pub out_min: Option<f64>,
    /// The integral term, and the error of the tick before.
    pub integral: f64,
    pub previous: f64,
}

impl Default for ScalarPid {
    fn default() -> Self {
        let [kp, ki, kd, out_max, ..] = PARAMS.map(|param| param.1);
        Self { kp, ki, kd, out_max, out_min: None, integral: 0.0, previous: 0.0 }
    }
}

impl ScalarPid {
    pub fn reset(&mut self) {
        self.integral = 0.0;
        self.previous = 0.0;
    }

    pub fn update(&mut self, setpoint: f64, measurement: f64, dt: f64) -> f64 {
        let low = self.out_min.unwrap_or(-self.out_max);
        let leaves =
            [self.kp, self.ki, self.kd, low, self.out_max, dt, self.integral, self.previous, setpoint, measurement];
        let (graph, roots) = &*LAW;
        let [command, integral, error] = graph.evaluate(roots, |leaf| leaves[leaf])[..] else {
            unreachable!("there are three roots")
        };
        self.integral = integral;
        self.previous = error;
        command
    }
}
