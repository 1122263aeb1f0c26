//! Nodes in the order of the tick, and what a walk over them tells.

use std::sync::Arc;

use serde::Serialize;

use super::{Read, SignalId, Signals};
use crate::components::{Injector, Kind, Pace, Pins, Traits};
use crate::margins::Probe;
use crate::plan::Position;
use crate::sim::Timeline;

/// A node's part in its loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Sequence,
    Input,
    Plant,
    Sensor,
    Device,
    Actuator,
    /// A derived signal.
    Signal,
    Injector,
}

impl Stage {
    /// Whether it lies between a device's output and its input, or is that device.
    pub fn is_in_loop(self) -> bool {
        !matches!(self, Self::Sequence | Self::Input | Self::Signal)
    }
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
    /// Whether an input or a channel's key reads the loop, and so may close a loop of its own.
    pub reacts: bool,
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

    /// The rows between the only samples of the plant that the devices see and make.
    pub fn stride(&self, timeline: &Timeline) -> u64 {
        if self.reacts || self.nodes.iter().filter(|node| node.stage == Stage::Plant).count() > 1 {
            return 1;
        }
        let between = self.nodes.iter().filter(|node| node.stage.is_in_loop() && node.stage != Stage::Plant);
        let mut periods = between.map(|node| node.pins.every(timeline));
        periods.next().filter(|&first| periods.all(|period| period == first)).unwrap_or(1)
    }
}
