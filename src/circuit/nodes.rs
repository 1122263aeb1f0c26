//! Nodes in the order of the tick, and what a walk over them tells.

use std::sync::Arc;

use serde::Serialize;

use super::{Read, SignalId, Signals};
use crate::components::{Injector, Kind, Pace, Pins, Sampling, SmallSignal, Traits};
use crate::margins::Probe;
use crate::plan::Position;
use crate::sim::Timeline;

/// A node's part in its loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Input,
    Plant,
    Sensor,
    Device,
    Actuator,
    Injector,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// The start of the paths to its parameters, such as `device.speed` or `sensors.current`.
    pub name: String,
    pub stage: Stage,
    pub kind: Arc<dyn Kind>,
    pub pins: Pins,
    /// Where the plan declares it.
    pub at: Position,
}

#[derive(Clone, Debug)]
pub struct Circuit {
    pub signals: Signals,
    /// In the order of the tick.
    pub nodes: Vec<Node>,
}

/// A loop as it answers small signals.
pub struct Linearised {
    /// Seconds between its samples.
    pub dt: f64,
    pub nodes: Vec<Box<dyn SmallSignal>>,
}

impl Circuit {
    pub fn devices(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.stage == Stage::Device)
    }

    /// Whether any node has these traits.
    pub fn any(&self, has: impl Fn(Traits) -> bool) -> bool {
        self.nodes.iter().any(|node| has(node.kind.traits()))
    }

    /// Whether it calls native code that is not ours, and so belongs in a child process.
    pub fn is_isolated(&self) -> bool {
        self.any(|traits| traits.isolated)
    }

    /// The pace of its slowest node.
    pub fn pace(&self) -> Pace {
        self.nodes.iter().map(|node| node.kind.traits().pace).max().unwrap_or(Pace::Arithmetic)
    }

    /// The place of the node that writes a signal.
    pub fn writer(&self, signal: SignalId) -> Option<usize> {
        self.nodes.iter().position(|node| node.pins.writes.contains(&signal))
    }

    /// The same loop, with a probe's signal added just after its writer.
    pub fn probed(&self, probe: Probe) -> Self {
        let mut circuit = self.clone();
        let writer = self.writer(probe.signal).expect("a loop is opened at a signal that it has");
        let injector = Node {
            name: format!("injector.{}", self.signals.name(probe.signal)),
            stage: Stage::Injector,
            kind: Arc::new(Injector(probe)),
            pins: Pins::between(vec![Read { signal: probe.signal, late: false }], vec![probe.signal]),
            at: self.nodes[writer].at,
        };
        circuit.nodes.insert(writer + 1, injector);
        circuit
    }

    /// The loop as it answers small signals, if that is linear and the same in every sample.
    pub fn small_signal(&self, timeline: &Timeline) -> Option<Linearised> {
        let every = self.devices().next()?.pins.every(timeline);
        if self.devices().any(|device| device.pins.every(timeline) != every) {
            return None;
        }
        let sampling = Sampling { every, dt: timeline.time(every) };
        let nodes =
            self.nodes.iter().map(|node| node.kind.small_signal(&node.pins, sampling)).collect::<Option<_>>()?;
        Some(Linearised { dt: sampling.dt, nodes })
    }
}
