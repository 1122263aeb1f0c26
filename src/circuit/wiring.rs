//! A circuit while it is wired, and the nodes of its loop: plants, channels and devices.

use std::collections::{HashMap, HashSet};

use super::names::Context;
use super::{Mistake, Node, Origin, Read, Refuse, SignalId, Signals, Stage};
use crate::components::{Channel, Component, Pins, Side};
use crate::plan::read::listed;
use crate::plan::{Formula, Model, Name, Position};
use crate::sim::Expression;

pub(super) struct Wiring<'a> {
    pub model: &'a Model,
    scenario: &'a Name,
    refuse: Refuse<'a>,
    pub signals: Signals,
    pub reacts: bool,
    /// How a message calls each signal's writer.
    writers: Vec<String>,
    /// What comes out of each channel, by what goes in. Only this, and never a name, puts a channel in a path.
    sensed: HashMap<SignalId, SignalId>,
    applied: HashMap<SignalId, SignalId>,
}

/// A channel, with the signals that go in and come out.
pub(super) struct Ends<'a>(&'a Channel, SignalId, SignalId);

fn reading(signal: SignalId) -> Read {
    Read { signal, late: false }
}

fn node_of(component: &Component, role: &str, stage: Stage, pins: Pins) -> Node {
    let pins = Pins { params: component.params.clone(), period: component.period, ..pins };
    Node { name: component.path(role), stage, kind: component.kind.clone(), pins, at: component.at }
}

impl<'a> Wiring<'a> {
    pub fn new(model: &'a Model, scenario: &'a Name, refuse: Refuse<'a>) -> Self {
        let mut signals = Signals::of_log(model.recording().map(|recording| recording.log.clone()));
        signals.params = model.params.numbers().map(|(name, param)| (name.to_owned(), param)).collect();
        let (sensed, applied) = Default::default();
        Self { model, scenario, refuse, signals, reacts: false, writers: Vec::new(), sensed, applied }
    }

    pub fn refuse(&mut self, at: Position, message: String) {
        (self.refuse)(Mistake { at, offset: None, message });
    }

    fn refuse_in_scenario(&mut self, at: Position, why: String) {
        self.refuse(at, format!("in scenario `{}`, {why}", self.scenario));
    }

    pub fn bind(&mut self, formula: &Formula, context: Context) -> Expression {
        let Self { signals, scenario, refuse, .. } = self;
        signals.bind(formula, context, &mut |mistake| {
            refuse(Mistake { message: format!("in scenario `{scenario}`, {}", mistake.message), ..mistake });
        })
    }

    pub fn declare(&mut self, name: &str, at: Position, writer: &str, origin: Origin) -> SignalId {
        if self.model.params.find(name).is_some() && self.model.recording().is_none() {
            self.refuse(
                at,
                format!("`{name}` is a parameter under `params`, and also a signal of {writer}; rename one"),
            );
        }
        let added = self.signals.add(name, origin).inspect(|_| self.writers.push(writer.into()));
        added.unwrap_or_else(|taken| {
            let first = &self.writers[taken.0];
            let remedy =
                if matches!(origin, Origin::Loop | Origin::Input) { "a signal has exactly one" } else { "rename one" };
            self.refuse(at, format!("`{name}` has two writers, {first} and {writer}; {remedy}"));
            taken
        })
    }

    /// `role` is `plant` or `device`.
    pub fn declare_writes(&mut self, component: &Component, role: &str) -> Vec<SignalId> {
        let (model, writer) = (self.model, component.label(role));
        let declare = |name: &Name| self.declare(model.canonical(&name.text), name.at, &writer, Origin::Loop);
        component.writes.iter().map(declare).collect()
    }

    /// The channels of one side, each of which must be on one of `sources`.
    pub fn declare_channels(&mut self, side: Side, sources: &[SignalId]) -> Vec<Ends<'a>> {
        let rule = match side {
            Side::Sensor => "a sensor is on an output of the plant",
            Side::Actuator => "an actuator is on an output of a device",
        };
        let mut channels = Vec::new();
        for channel in self.model.channels(side) {
            let name = &channel.signal;
            let output = self.declare(&format!("{name}{}", side.suffix()), name.at, "its channel", Origin::Loop);
            let Some(input) = self.signals.resolve(&name.text).ok().filter(|input| sources.contains(input)) else {
                let choices: Vec<&str> = sources.iter().map(|&source| self.signals.name(source)).collect();
                self.refuse(name.at, format!("{rule}, which `{name}` is not; choose from {}", listed(&choices)));
                continue;
            };
            match side {
                Side::Sensor => self.sensed.insert(input, output),
                Side::Actuator => self.applied.insert(input, output),
            };
            channels.push(Ends(channel, input, output));
        }
        channels
    }

    pub fn channel(&mut self, side: Side, Ends(channel, input, output): Ends) -> Node {
        Node {
            name: format!("{}.{}", side.group(), channel.signal),
            stage: if side == Side::Sensor { Stage::Sensor } else { Stage::Actuator },
            kind: channel.on(side, |profile| self.drive(profile, None, None)),
            pins: Pins::between(vec![reading(input)], vec![output]),
            at: channel.signal.at,
        }
    }

    /// Lets a plant's only output answer to `measurement`, and its only driven input to `command`.
    pub fn name_the_single_loop(&mut self) {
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

    /// Refuses a part of the loop what is only looked at.
    fn require_in_loop(&mut self, name: &Name, signal: SignalId) {
        if !matches!(self.signals.origin(signal), Origin::Loop | Origin::Input) {
            let writer = &self.writers[signal.0];
            let why = format!(
                "`{name}` comes from {writer}, which plants and devices do not see; pass it on in one of the scenario's `inputs`"
            );
            self.refuse(name.at, why);
        }
    }

    pub fn plant(&mut self, plant: &Component, outputs: Vec<SignalId>, shown: Vec<(usize, SignalId)>) -> Node {
        let mut reads = Vec::new();
        for input in &plant.reads {
            let Ok(signal) = self.signals.resolve(&input.text) else {
                let names = listed(&self.signals.all().map(|(name, _)| name).collect::<Vec<_>>());
                let remedy = "add it to a device's `writes` or to the scenario's `inputs`";
                let why = format!("nothing writes the plant's input `{input}`; {remedy}. The signals are {names}");
                self.refuse_in_scenario(input.at, why);
                continue;
            };
            if outputs.contains(&signal) {
                self.refuse(input.at, format!("`{input}` cannot be both an input and an output of the plant"));
            }
            self.require_in_loop(input, signal);
            reads.push(reading(*self.applied.get(&signal).unwrap_or(&signal)));
        }
        let (model, named) = (self.model, |name: &Name| name.text == "disturbance");
        let is_read = model.plants.iter().flat_map(|plant| &plant.reads).any(named);
        let is_disturbed = model.all_inputs().any(|(name, _)| named(name)) && !is_read;
        if is_disturbed && (plant.reads.len() > 1 || model.plants.len() > 1) {
            let why = "`disturbance` needs one plant with one input; give this plant's under `inputs`";
            self.refuse(self.scenario.at, why.into());
        }
        let disturbance = self.signals.resolve("disturbance").ok().filter(|_| is_disturbed);
        node_of(plant, "plant", Stage::Plant, Pins { disturbance, shown, ..Pins::between(reads, outputs) })
    }

    /// Refuses devices that act on no plant, unless they watch it and something `read`s what they make of it. `driven`
    /// are the signals that they write.
    pub fn require_driven(&mut self, driven: &[SignalId], read: &HashSet<&str>) {
        let is_heeded =
            |name: &&str| *name != "command" && self.signals.resolve(name).is_ok_and(|signal| driven.contains(&signal));
        if read.iter().any(is_heeded) {
            return;
        }
        let inputs: Vec<&str> =
            self.model.plants.iter().flat_map(|plant| &plant.reads).map(|name| &*name.text).collect();
        let is_undriven = |name: &&str| self.signals.resolve(name).is_ok_and(|signal| !driven.contains(&signal));
        if !self.model.plants.is_empty() && !driven.is_empty() && inputs.iter().all(is_undriven) {
            let remedy = format!("one must write one of its inputs: {}; or say `device: none`", listed(&inputs));
            self.refuse_in_scenario(self.scenario.at, format!("no device drives the plant; {remedy}"));
        }
    }

    pub fn device(&mut self, device: &Component, writes: Vec<SignalId>) -> Node {
        let mut pins = Pins::between(Vec::new(), writes);
        for name in &device.reads {
            let is_setpoint = name.text == "setpoint";
            if is_setpoint {
                pins.setpoint = Some(pins.reads.len());
            }
            match self.signals.resolve(&name.text).map_err(|missing| missing.to_string()) {
                Ok(signal) => {
                    self.require_in_loop(name, signal);
                    pins.reads.push(reading(*self.sensed.get(&signal).unwrap_or(&signal)));
                }
                Err(missing) => self.refuse_in_scenario(if is_setpoint { self.scenario.at } else { name.at }, missing),
            }
        }
        node_of(device, "device", Stage::Device, pins)
    }
}
