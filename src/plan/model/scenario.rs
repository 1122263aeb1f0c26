//! A scenario, and the loops that each of its runs takes.

use std::sync::Arc;

use serde_json::Value;

use super::{Model, Name, Profile, Rule};
use crate::circuit::{Circuit, SignalId, Signals, Taps};
use crate::components::Channel;
use crate::margins::Probe;
use crate::sim::Timeline;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: Name,
    pub description: String,
    pub duration: f64,
    pub timeline: Timeline,
    /// The plan's own loop as it is written, after the scenario's `set`.
    pub model: Model,
    /// The plan's own loop, then one for each requirement that matches it against other devices.
    pub loops: Vec<Loop>,
    /// The places of the requirements that cover it.
    pub requirements: Vec<usize>,
    /// The signals that each of those reads.
    pub taps: Vec<Taps>,
    /// The signals that the plan's own metrics and `matches` read, and so hold in memory for a whole run.
    pub held: Vec<SignalId>,
    /// The value in force of each swept path.
    pub nominal: Vec<f64>,
    /// The rules that swept values can break.
    pub rules: Vec<Rule>,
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
