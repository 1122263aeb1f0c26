//! Wires what a scenario gives: its steps, and its inputs in an order in which each can read the others.

use std::sync::Arc;

use super::names::Context;
use super::wiring::Wiring;
use super::{Node, Origin, SignalId, Stage};
use crate::components::{Drive, Input, Pins, Sequence};
use crate::plan::read::listed;
use crate::plan::{Domain, Name, Number, Profile};
use crate::sim::Step;

impl<'a> Wiring<'a> {
    /// Each input, once, though steps may give it again.
    pub(super) fn declare_inputs(&mut self) -> Vec<(&'a Name, SignalId)> {
        let model = self.model;
        let mut inputs: Vec<(&Name, SignalId)> = Vec::new();
        for (place, (name, _)) in model.all_inputs().enumerate() {
            let own = model.canonical(&name.text);
            if place < model.inputs.len() || inputs.iter().all(|(known, _)| model.canonical(&known.text) != own) {
                inputs.push((name, self.declare(own, name.at, "the scenario", Origin::Input)));
            }
        }
        inputs
    }

    pub(super) fn declare_steps(&mut self) -> Vec<SignalId> {
        let names = self.model.sequence.iter().map(|step| &step.name);
        names.map(|name| self.declare(&name.text, name.at, "a step", Origin::Step)).collect()
    }

    pub(super) fn sequence(&mut self, writes: Vec<SignalId>) -> Option<Node> {
        let written = &self.model.sequence;
        let at = written.first()?.name.at;
        let mut steps = Vec::new();
        for (place, step) in written.iter().enumerate() {
            let context = Context { step: Some(place), ..Context::default() };
            let until = step.until.as_ref().map(|until| self.bind(until, context));
            steps.push(Step { name: step.name.text.clone(), time: step.time.as_ref().map(Number::param), until });
        }
        let reads = steps.iter().flat_map(|step| &step.until).flat_map(|until| until.reads()).collect();
        let (kind, pins) = (Arc::new(Sequence(steps)), Pins::between(reads, writes));
        Some(Node { name: "sequence".into(), stage: Stage::Sequence, kind, pins, at })
    }

    /// A profile of an input or of a channel.
    pub(super) fn drive(&mut self, profile: &Profile, step: Option<usize>, defines: Option<SignalId>) -> Drive {
        let drive = match profile {
            Profile::Formula(formula) if !formula.expr.is_of_time() => {
                Drive::Reactive(self.bind(formula, Context { is_at_start: true, step, defines }))
            }
            plain => Drive::Plain(plain.clone()),
        };
        let is_given = |signal| matches!(self.signals.origin(signal), Origin::Input | Origin::Step);
        self.reacts |= drive.reads().iter().any(|read| !is_given(read.signal));
        drive
    }

    fn input(&mut self, name: &Name, signal: SignalId) -> Node {
        let model = self.model;
        let among = |inputs: &'a [(Name, Profile)]| {
            let is_it = |(given, _): &&(Name, Profile)| model.canonical(&given.text) == model.canonical(&name.text);
            inputs.iter().find(is_it).map(|(_, profile)| profile)
        };
        let own = among(&model.inputs).map(|profile| self.drive(profile, None, Some(signal)));
        let mut later = Vec::new();
        for (place, step) in model.sequence.iter().enumerate() {
            later.extend(among(&step.inputs).map(|profile| (place, self.drive(profile, Some(place), Some(signal)))));
        }
        let first = if later.first().is_some_and(|(step, _)| *step == 0) { Some(later.remove(0).1) } else { own };
        if first.is_none() && name.text != "disturbance" {
            self.refuse(name.at, format!("`{name}` has no value before this step; give it one in the scenario"));
        }
        let first = first.unwrap_or(Drive::Plain(Profile::Number(Number::new(0.0, Domain::Any))));
        let reads = later.iter().map(|(_, drive)| drive).chain([&first]).flat_map(Drive::reads).collect();
        let (kind, pins) = (Arc::new(Input { first, later }), Pins::between(reads, vec![signal]));
        Node { name: format!("inputs.{name}"), stage: Stage::Input, kind, pins, at: name.at }
    }

    pub(super) fn inputs(&mut self, inputs: &[(&Name, SignalId)]) -> Vec<Node> {
        let mut waiting: Vec<Node> = inputs.iter().map(|&(name, signal)| self.input(name, signal)).collect();
        let (mut ordered, mut is_known) = (Vec::new(), vec![false; self.signals.names().len()]);
        while let Some(at) = waiting.first().map(|node| node.at) {
            let before = ordered.len();
            ordered.extend(waiting.extract_if(.., |node| {
                let is_ready = node.pins.reads.iter().all(|read| read.late || is_known[read.signal.0]);
                is_known[node.pins.writes[0].0] |= is_ready;
                is_ready
            }));
            if ordered.len() == before {
                let names: Vec<&str> = waiting.iter().map(|node| self.signals.name(node.pins.writes[0])).collect();
                let why =
                    format!("the inputs {} read each other in a cycle; give one a value of its own", listed(&names));
                self.refuse(at, why);
                ordered.append(&mut waiting);
            }
        }
        ordered
    }
}
