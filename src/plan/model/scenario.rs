//! A scenario, and the loops that each of its runs takes.

use std::sync::Arc;

use serde_json::Value;

use super::{Derivations, Model, Name, Profile, Rule, Unmet};
use crate::circuit::{Circuit, SignalId, Signals, Taps};
use crate::components::Channel;
use crate::margins::Probe;
use crate::sim::Timeline;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: Name,
    pub description: String,
    /// As the plan gives it. A log has none, and a sequence need not.
    pub duration: Option<f64>,
    /// With a sequence, the most rows that a run can have.
    pub timeline: Timeline,
    /// The plan's own loop as it is written, after the scenario's `set`.
    pub model: Model,
    /// The plan's own loop, then one for each requirement that matches it against other devices.
    pub loops: Vec<Loop>,
    /// The places of the requirements that cover it.
    pub requirements: Vec<usize>,
    /// The signals that each of those reads.
    pub taps: Vec<Taps>,
    /// The signals that are held in memory for a whole run, since no fold can judge them.
    pub held: Vec<SignalId>,
    /// The value in force of each swept path.
    pub nominal: Vec<f64>,
    pub derivations: Derivations,
    /// The rules that swept values can break.
    pub rules: Vec<Rule>,
    pub unmet: Option<Unmet>,
    pub(crate) written: Arc<Written>,
}

/// A circuit, and the rows that it is run for.
#[derive(Clone, Debug)]
pub struct Loop {
    pub circuit: Circuit,
    pub timeline: Timeline,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// The plan's own loop, which is judged.
    Own,
    /// It gives the signal that the requirement in this place compares with.
    Reference { requirement: usize, signal: SignalId },
    /// It measures margins, and runs longer than its scenario.
    Probe(Probe),
}

impl Loop {
    pub fn probed(&self, probe: Probe) -> Self {
        let timeline = self.timeline.with_last(probe.last_row());
        Self { circuit: self.circuit.probed(probe), timeline, purpose: Purpose::Probe(probe) }
    }
}

impl Scenario {
    pub fn circuit(&self) -> &Circuit {
        &self.loops[0].circuit
    }

    /// A run's value in each swept column, given those of its paths.
    pub fn values_with(&self, paths: &[f64]) -> Vec<f64> {
        let mut values = paths.to_vec();
        values.resize(self.derivations.columns(), 0.0);
        self.derivations.complete(&mut values);
        values
    }

    /// Whether each run ends in a row of its own.
    pub fn has_sequence(&self) -> bool {
        !self.model.sequence.is_empty()
    }

    pub fn signals(&self) -> &Signals {
        &self.circuit().signals
    }
}

/// A scenario's own signals, channels and `set`, before that `set` acts.
#[derive(Debug)]
pub(crate) struct Written {
    pub inputs: Vec<(Name, Profile)>,
    pub sensors: Vec<Channel>,
    pub actuators: Vec<Channel>,
    pub set: Vec<(Name, Value)>,
}
