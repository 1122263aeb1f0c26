//! A scenario's circuit, for drawing.

use serde::Serialize;
use utoipa::ToSchema;

use crate::circuit::{Read, Stage};
use crate::components::Traits;
use crate::plan::Scenario;

#[derive(Serialize, ToSchema)]
pub struct CircuitView {
    scenario: String,
    /// Each signal's name. Nodes refer to signals by their places here.
    signals: Vec<String>,
    /// The signals that `setpoint`, `measurement` and `command` stand for.
    setpoint: Option<usize>,
    measurement: Option<usize>,
    command: Option<usize>,
    /// In the order of the tick.
    nodes: Vec<NodeView>,
}

#[derive(Serialize, ToSchema)]
pub struct NodeView {
    /// The start of the paths to its parameters, such as `device.speed` or `sensors.current`.
    name: String,
    stage: Stage,
    r#type: String,
    traits: Traits,
    period_s: Option<f64>,
    reads: Vec<ReadView>,
    writes: Vec<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct ReadView {
    signal: usize,
    /// Whether the node gets it as it was in the row before.
    late: bool,
}

impl CircuitView {
    pub fn of(scenario: &Scenario) -> Self {
        let signals = scenario.signals();
        let mut nodes = Vec::new();
        for node in &scenario.circuit().nodes {
            let disturbance = node.pins.disturbance.map(|signal| Read { signal, late: true });
            let reads = node.pins.reads.iter().chain(&disturbance);
            nodes.push(NodeView {
                name: node.name.clone(),
                stage: node.stage,
                r#type: node.kind.type_name().into(),
                traits: node.kind.traits(),
                period_s: node.pins.period,
                reads: reads.map(|read| ReadView { signal: read.signal.0, late: read.late }).collect(),
                writes: node.pins.writes.iter().map(|signal| signal.0).collect(),
            });
        }
        let [setpoint, measurement, command] =
            [signals.setpoint, signals.measurement, signals.command].map(|signal| signal.map(|id| id.0));
        Self {
            scenario: scenario.name.text.clone(),
            signals: signals.names().into(),
            setpoint,
            measurement,
            command,
            nodes,
        }
    }
}
