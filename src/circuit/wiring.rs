//! Lowers a model to a circuit: gives each signal its one writer, and each reader its signal.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Circuit, Node, Read, SignalId, Signals, Stage};
use crate::components::{Component, Input, Pins, Side};
use crate::plan::read::listed;
use crate::plan::{Model, Name, Position};

struct Wiring<'a> {
    model: &'a Model,
    scenario: &'a Name,
    refuse: &'a mut dyn FnMut(Position, String),
    signals: Signals,
    /// How a message calls each signal's writer.
    writers: Vec<String>,
    /// What comes out of each channel, by what goes in. Only this, and never a name, puts a channel in a path.
    sensed: HashMap<SignalId, SignalId>,
    applied: HashMap<SignalId, SignalId>,
}

/// Wires a scenario's model. After a mistake, which goes to `refuse`, the circuit is fit only for further checks.
pub fn wire(model: &Model, scenario: &Name, refuse: &mut dyn FnMut(Position, String)) -> Circuit {
    let mut wiring = Wiring {
        model,
        scenario,
        refuse,
        signals: Signals::of_log(model.plant.kind.recording().map(|recording| recording.log.clone())),
        writers: Vec::new(),
        sensed: HashMap::new(),
        applied: HashMap::new(),
    };
    let outputs = wiring.declare_all(&model.plant.writes, "the plant");
    let mut nodes = wiring.inputs();
    let writes: Vec<Vec<SignalId>> =
        model.devices.iter().map(|device| wiring.declare_all(&device.writes, &device.label())).collect();
    let driven = writes.concat();
    let sensors = wiring.channels(Side::Sensor, &outputs);
    let actuators = wiring.channels(Side::Actuator, &driven);
    wiring.name_the_single_loop();

    nodes.push(wiring.plant(outputs, &driven));
    nodes.extend(sensors);
    nodes.extend(model.devices.iter().zip(writes).map(|(device, writes)| wiring.device(device, writes)));
    nodes.extend(actuators);
    mark_late_reads(&mut nodes, wiring.writers.len());
    Circuit { signals: wiring.signals, nodes }
}

/// A node gets a signal a row late if it, or a node after it, writes that. A plant's outputs always follow
/// from its inputs of the row before.
fn mark_late_reads(nodes: &mut [Node], signals: usize) {
    let mut is_written = vec![false; signals];
    for Node { pins, stage, .. } in nodes {
        for read in &mut pins.reads {
            read.late = !is_written[read.signal.0] || *stage == Stage::Plant;
        }
        for write in &pins.writes {
            is_written[write.0] = true;
        }
    }
}

fn reading(signal: SignalId) -> Read {
    Read { signal, late: false }
}

fn node_of(component: &Component, name: String, stage: Stage, pins: Pins) -> Node {
    let pins = Pins { params: component.params.clone(), period: component.period, ..pins };
    Node { name, stage, kind: component.kind.clone(), pins, at: component.at }
}

impl Wiring<'_> {
    fn declare(&mut self, name: &str, at: Position, writer: &str) -> SignalId {
        let added = self.signals.add(name).inspect(|_| self.writers.push(writer.into()));
        added.unwrap_or_else(|taken| {
            let first = &self.writers[taken.0];
            (self.refuse)(at, format!("`{name}` has two writers, {first} and {writer}; a signal has exactly one"));
            taken
        })
    }

    fn declare_all(&mut self, names: &[Name], writer: &str) -> Vec<SignalId> {
        let model = self.model;
        names.iter().map(|name| self.declare(model.canonical(&name.text), name.at, writer)).collect()
    }

    fn inputs(&mut self) -> Vec<Node> {
        let model = self.model;
        let mut nodes = Vec::new();
        for (name, profile) in &model.inputs {
            let signal = self.declare(model.canonical(&name.text), name.at, "the scenario");
            nodes.push(Node {
                name: format!("inputs.{name}"),
                stage: Stage::Input,
                kind: Arc::new(Input(profile.clone())),
                pins: Pins::between(Vec::new(), vec![signal]),
                at: name.at,
            });
        }
        nodes
    }

    /// The channels of one side, each of which must be on one of `sources`.
    fn channels(&mut self, side: Side, sources: &[SignalId]) -> Vec<Node> {
        let (stage, rule) = match side {
            Side::Sensor => (Stage::Sensor, "a sensor is on an output of the plant"),
            Side::Actuator => (Stage::Actuator, "an actuator is on an output of a device"),
        };
        let mut nodes = Vec::new();
        for channel in self.model.channels(side) {
            let name = &channel.signal;
            let output = self.declare(&format!("{name}{}", side.suffix()), name.at, "its channel");
            let Some(input) = self.signals.resolve(&name.text).ok().filter(|input| sources.contains(input)) else {
                let choices: Vec<&str> = sources.iter().map(|&source| self.signals.name(source)).collect();
                (self.refuse)(name.at, format!("{rule}, which `{name}` is not; choose from {}", listed(&choices)));
                continue;
            };
            match side {
                Side::Sensor => self.sensed.insert(input, output),
                Side::Actuator => self.applied.insert(input, output),
            };
            nodes.push(Node {
                name: format!("{}.{name}", side.group()),
                stage,
                kind: channel.on(side),
                pins: Pins::between(vec![reading(input)], vec![output]),
                at: name.at,
            });
        }
        nodes
    }

    /// Lets a plant's only output answer to `measurement`, and its only driven input to `command`.
    fn name_the_single_loop(&mut self) {
        let signals = &mut self.signals;
        let [setpoint, measurement, command] =
            ["setpoint", "measurement", "command"].map(|name| signals.resolve(self.model.canonical(name)).ok());
        let aliases = [
            ("measurement", measurement),
            ("command", command),
            ("measurement_sensed", measurement.and_then(|signal| self.sensed.get(&signal).copied())),
            ("command_applied", command.and_then(|signal| self.applied.get(&signal).copied())),
        ];
        for (alias, signal) in aliases {
            if let Some(signal) = signal {
                signals.alias(alias, signal);
            }
        }
        signals.setpoint = setpoint;
        signals.measurement = signals.resolve("measurement").ok();
        signals.command = signals.resolve("command").ok();
    }

    /// `driven` are the signals that devices write.
    fn plant(&mut self, outputs: Vec<SignalId>, driven: &[SignalId]) -> Node {
        let Self { model, scenario, refuse, signals, applied, .. } = self;
        let inputs = &model.plant.reads;
        let mut sources = Vec::new();
        for input in inputs {
            match signals.resolve(&input.text) {
                Ok(signal) if outputs.contains(&signal) => {
                    refuse(input.at, format!("`{input}` cannot be both an input and an output of the plant"));
                    sources.push(signal);
                }
                Ok(signal) => sources.push(signal),
                Err(_) => {
                    let names = listed(&signals.all().map(|(name, _)| name).collect::<Vec<_>>());
                    let remedy = "add it to a device's `writes` or to the scenario's `inputs`";
                    refuse(
                        input.at,
                        format!(
                            "in scenario `{scenario}`, nothing writes the plant's input `{input}`; {remedy}. The signals are {names}"
                        ),
                    );
                }
            }
        }
        let is_simulated = model.plant.kind.recording().is_none();
        if is_simulated && sources.len() == inputs.len() && !sources.iter().any(|source| driven.contains(source)) {
            let names = listed(&inputs.iter().map(|input| input.text.as_str()).collect::<Vec<_>>());
            let why = format!("no device drives the plant; one must write one of its inputs: {names}");
            refuse(scenario.at, format!("in scenario `{scenario}`, {why}"));
        }
        let named = |name: &Name| name.text == "disturbance";
        let is_disturbed = model.inputs.iter().any(|(name, _)| named(name)) && !inputs.iter().any(named);
        if is_disturbed && inputs.len() > 1 {
            refuse(scenario.at, "`disturbance` needs a plant with one input; give this plant's under `inputs`".into());
        }
        let reads = sources.iter().map(|source| reading(*applied.get(source).unwrap_or(source))).collect();
        let disturbance = signals.resolve("disturbance").ok().filter(|_| is_disturbed);
        node_of(&model.plant, "plant".into(), Stage::Plant, Pins { disturbance, ..Pins::between(reads, outputs) })
    }

    fn device(&mut self, device: &Component, writes: Vec<SignalId>) -> Node {
        let mut pins = Pins::between(Vec::new(), writes);
        for name in &device.reads {
            let is_setpoint = name.text == "setpoint";
            if is_setpoint {
                pins.setpoint = Some(pins.reads.len());
            }
            match self.signals.resolve(&name.text) {
                Ok(signal) => pins.reads.push(reading(*self.sensed.get(&signal).unwrap_or(&signal))),
                Err(missing) => {
                    let at = if is_setpoint { self.scenario.at } else { name.at };
                    (self.refuse)(at, format!("in scenario `{}`, {missing}", self.scenario));
                }
            }
        }
        let name = device.name.as_ref().map_or_else(|| "device".into(), |name| format!("device.{name}"));
        node_of(device, name, Stage::Device, pins)
    }
}
