//! A linear plant's equations for margins.

use super::Sampled;
use crate::components::Pins;
use crate::lanes::LANES;
use crate::margins::{Moment, Network, Slope, SmallSignal, Term};
use crate::sim::{Batch, SignalId};

pub struct SmallSignalPlant {
    plant: Sampled,
    pins: Pins,
    /// Rows between its samples.
    every: u64,
    /// The inputs that it clips, and whether it does.
    pub limits: Vec<(SignalId, Slope)>,
    has_this_batch: bool,
}

impl SmallSignalPlant {
    pub fn new(plant: Sampled, pins: &Pins, every: u64) -> Self {
        Self { plant, pins: pins.clone(), every, limits: Vec::new(), has_this_batch: false }
    }
}

impl SmallSignal for SmallSignalPlant {
    fn reset(&mut self) {
        self.has_this_batch = false;
    }

    fn write(&mut self, network: &mut Network, batch: &Batch, lane: usize, _: Moment) {
        if !std::mem::replace(&mut self.has_this_batch, true) {
            self.plant.reset(batch);
        }
        for (input, _) in self.limits.iter().filter(|(_, limited)| limited.ever_held(lane)) {
            network.note_limit(input.0);
        }
        let Self { plant, pins, every, .. } = &*self;
        let (transition, readout) = (plant.transition(lane / LANES), plant.readout(lane / LANES));
        let states = plant.states();
        let first = network.add_variables(states, *every);
        let delay = plant.dead_time(batch, lane).0 + 1;
        // The terms after the states are the inputs, and with a dead time, the inputs again a sample older.
        let input = |term: usize, weight: f64| {
            let (older, place) = ((term - states) / pins.reads.len(), (term - states) % pins.reads.len());
            Term::of(pins.reads[place].signal.0, weight).delayed(delay + older as u64)
        };
        for i in 0..states {
            network.own(Term::of(first + i, 1.0).differenced(1));
            for j in 0..transition.columns {
                let weight = transition.at(i, j).get(lane % LANES);
                let term = if j < states {
                    Term::of(first + j, weight - f64::from(i == j)).delayed(1)
                } else {
                    input(j, weight)
                };
                network.reads(first + i, term);
            }
        }
        for (i, output) in pins.writes.iter().enumerate() {
            network.define(output.0, *every);
            network.own(Term::of(output.0, 1.0));
            for j in 0..readout.columns {
                let weight = readout.at(i, j).get(lane % LANES);
                network.reads(output.0, if j < states { Term::of(first + j, weight) } else { input(j, weight) });
            }
        }
    }
}
