//! Wires what is only looked at: plants' states, the plan's `signals`, and expressions that requirements measure.

use std::collections::HashSet;
use std::sync::Arc;

use super::names::Context;
use super::wiring::Wiring;
use super::{Node, Origin, SignalId, Signals, Stage};
use crate::components::{Component, Derived, Pins};
use crate::plan::{Formula, Name, Requirement};

impl<'a> Wiring<'a> {
    /// Makes a signal of each state that is `read`: as `plant.state`, or by its own name if that is not taken.
    pub(super) fn declare_states(&mut self, plant: &Component, read: &HashSet<&str>) -> Vec<(usize, SignalId)> {
        let model = self.model;
        let mut shown = Vec::new();
        for (place, state) in plant.kind.states().into_iter().enumerate() {
            let mut named =
                model.signals.iter().map(|(name, _)| name).chain(model.sequence.iter().map(|step| &step.name));
            if let Some(twin) = named.find(|name| name.text == state.text) {
                self.refuse(twin.at, format!("`{twin}` is also a state of {}; rename one", plant.label("plant")));
            }
            let qualified = plant.name.as_ref().map(|plant| format!("{plant}.{state}"));
            let has_it = |other: &&Component| other.kind.states().iter().any(|own| own.text == state.text);
            for name in qualified.iter().chain([&state.text]).filter(|name| read.contains(name.as_str())) {
                if self.signals.exactly(name).is_some() {
                    continue;
                }
                if let Some(qualified) = qualified.as_ref().filter(|_| *name == state.text)
                    && model.plants.iter().filter(has_it).count() > 1
                {
                    self.refuse(state.at, format!("several plants have a state `{state}`; read one as `{qualified}`"));
                }
                shown.push((place, self.declare(name, state.at, "a state of the plant", Origin::State)));
            }
        }
        shown
    }

    /// Those of the plan's `signals` that are `read`, or whose names this loop has. A log may record one itself.
    pub(super) fn declare_derived(&mut self, read: &HashSet<&str>) -> Vec<(&'a Formula, SignalId)> {
        let model = self.model;
        let mut derived = Vec::new();
        for (name, formula) in &model.signals {
            let is_whole = formula.expr.read_names().all(|other| other == name.text || self.signals.is_known(other));
            let is_logged = model.recording().is_some() && self.signals.resolve(&name.text).is_ok();
            if (is_whole || read.contains(name.text.as_str())) && !is_logged {
                derived.push((formula, self.declare(&name.text, name.at, "`signals`", Origin::Derived)));
            }
        }
        derived
    }

    /// Makes a signal of each `signal` or `reference` that is an expression, and not the name of one.
    pub(super) fn declare_measured(&mut self, requirements: &[&'a Requirement]) -> Vec<(&'a Formula, SignalId)> {
        let mut derived = Vec::new();
        for formula in requirements.iter().flat_map(|requirement| &requirement.expressions) {
            let (signals, text) = (&self.signals, formula.expr.text.trim());
            let name = Name::new(&Signals::name_of_expression(text), formula.at);
            let is_signal = match formula.expr.name() {
                Some(name) => !is_given(signals, name),
                // A log's column may look like an expression, as `speed-ref` does.
                None => signals.resolve(text).is_ok() && !formula.expr.read_names().all(|name| signals.is_known(name)),
            };
            if !is_signal && signals.exactly(text).or(signals.exactly(&name.text)).is_none() {
                derived.push((formula, self.declare(&name.text, name.at, "a requirement", Origin::Derived)));
            }
        }
        derived
    }

    pub(super) fn derived(&mut self, formula: &Formula, signal: SignalId) -> Node {
        let expression = self.bind(formula, Context { defines: Some(signal), ..Context::default() });
        let pins = Pins::between(expression.reads().collect(), vec![signal]);
        let name = format!("signals.{}", self.signals.name(signal));
        Node { name, stage: Stage::Signal, kind: Arc::new(Derived(expression)), pins, at: formula.at }
    }
}

/// Whether a name is the time or a parameter.
fn is_given(signals: &Signals, name: &str) -> bool {
    name == "t" || name == "dt" || signals.params.iter().any(|(param, _)| param == name)
}
