//! One scenario's loop as the plan writes it.

use std::collections::HashSet;

use super::{Assignments, Name, Number, Params, Profile, Step};
use crate::components::{Channel, Component, Recording, Side};
use crate::logs::fold_name;

/// Everything that takes part in a run, before it is wired.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The plan's own `params`.
    pub params: Params,
    pub plants: Vec<Component>,
    pub devices: Vec<Component>,
    /// The signals that the scenario gives, `setpoint` and `disturbance` among them.
    pub inputs: Vec<(Name, Profile)>,
    pub sequence: Vec<Step>,
    pub sensors: Vec<Channel>,
    pub actuators: Vec<Channel>,
    /// The plan's derived `signals`.
    pub signals: Assignments,
}

impl Model {
    /// The log that stands in for plant and devices, if one does.
    pub fn recording(&self) -> Option<&Recording> {
        self.plants.first()?.kind.recording()
    }

    pub fn components(&self) -> impl Iterator<Item = &Component> {
        self.plants.iter().chain(&self.devices)
    }

    /// The scenario's inputs, and then those of its steps.
    pub fn all_inputs(&self) -> impl Iterator<Item = &(Name, Profile)> {
        let of_steps = self.sequence.iter().flat_map(|step| &step.inputs);
        self.inputs.iter().chain(of_steps.filter(|(name, _)| self.logged(name).is_none()))
    }

    /// The values of a signal in the log that is its plant, if it has one with that column.
    pub fn logged(&self, name: &Name) -> Option<&[f64]> {
        let (recording, folded) = (self.recording()?, fold_name(&name.text));
        Some(&recording.values[self.plants[0].writes.iter().position(|output| fold_name(&output.text) == folded)?])
    }

    /// The name of the signal that `name` stands for: `measurement` and `command` may be a plant's own.
    pub fn canonical<'a>(&'a self, name: &'a str) -> &'a str {
        let [Component { reads: inputs, writes: outputs, kind, .. }] = &self.plants[..] else { return name };
        // A log's only usable column may be anything, the setpoint included.
        if kind.recording().is_some() || inputs.iter().chain(outputs).any(|own| own.text == name) {
            return name;
        }
        let is_given = |input: &Name| self.all_inputs().any(|given| given.0.text == input.text);
        let mut driven = inputs.iter().filter(|input| self.devices.is_empty() || !is_given(input));
        match (name, &outputs[..], driven.next(), driven.next()) {
            ("measurement", [only], ..) | ("command", _, Some(only), None) => &only.text,
            _ => name,
        }
    }

    pub fn channels(&self, side: Side) -> &[Channel] {
        match side {
            Side::Sensor => &self.sensors,
            Side::Actuator => &self.actuators,
        }
    }

    /// Lays channels over those already there, key by key.
    pub(crate) fn merge(&mut self, side: Side, channels: &[Channel]) {
        for channel in channels {
            self.channel(side, &channel.signal).settings.extend(channel.settings.clone());
        }
    }

    pub(super) fn channel(&mut self, side: Side, signal: &Name) -> &mut Channel {
        let signal = Name::new(self.canonical(&signal.text), signal.at);
        let channels = match side {
            Side::Sensor => &mut self.sensors,
            Side::Actuator => &mut self.actuators,
        };
        let place = channels.iter().position(|channel| channel.signal.text == signal.text).unwrap_or_else(|| {
            channels.push(Channel { signal, settings: Default::default() });
            channels.len() - 1
        });
        &mut channels[place]
    }

    /// Every number but the plan's own `params`, and then those.
    pub(crate) fn numbers_mut(&mut self) -> (Vec<&mut Number>, &mut Params) {
        let components = self.plants.iter_mut().chain(&mut self.devices);
        let mut numbers: Vec<&mut Number> = components.flat_map(|component| component.params.numbers_mut()).collect();
        let settings = self.sensors.iter_mut().chain(&mut self.actuators).flat_map(|each| each.settings.values_mut());
        let inputs = self.inputs.iter_mut().map(|(_, profile)| profile);
        numbers.extend(settings.chain(inputs).filter_map(Profile::number_mut));
        for Step { time, inputs, .. } in &mut self.sequence {
            numbers.extend(time.iter_mut().chain(inputs.iter_mut().filter_map(|(_, profile)| profile.number_mut())));
        }
        (numbers, &mut self.params)
    }

    /// The names that the loop's expressions read, and those that any of them or of `more` are worked out from.
    pub fn read_names<'a>(&'a self, more: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let settings = self.sensors.iter().chain(&self.actuators).flat_map(|channel| channel.settings.values());
        let profiles = self.all_inputs().map(|(_, profile)| profile).chain(settings).filter_map(Profile::formula);
        let of_steps =
            self.sequence.iter().flat_map(|step| step.time.iter().flat_map(|time| &time.formula).chain(&step.until));
        let mut pending: Vec<&str> = profiles.chain(of_steps).flat_map(|formula| formula.expr.read_names()).collect();
        pending.extend(more);
        for Component { params, kind, .. } in self.components().filter(|_| !self.params.0.is_empty()) {
            let acting = params.0.iter().filter(|(name, _)| kind.depends_on(name));
            pending.extend(acting.flat_map(|(_, quantity)| quantity.numbers()).flat_map(Number::read_names));
        }
        let mut read = HashSet::new();
        while let Some(name) = pending.pop() {
            if read.insert(name) {
                let numbers = self.params.find(name).into_iter().flat_map(|param| param.numbers());
                pending.extend(numbers.flat_map(Number::read_names));
                let defined = self.signals.iter().filter(|(signal, _)| signal.text == name);
                pending.extend(defined.flat_map(|(_, formula)| formula.expr.read_names()));
            }
        }
        read
    }
}
