//! A linear plant's equations for margins.

use super::Sampled;
use crate::components::{Pins, SmallSignal};
use crate::lanes::LANES;
use crate::margins::{Network, Term};
use crate::sim::Batch;

pub struct SmallSignalPlant {
    pub plant: Sampled,
    pub pins: Pins,
}

impl SmallSignal for SmallSignalPlant {
    fn reset(&mut self, batch: &Batch) {
        self.plant.reset(batch);
    }

    fn write(&self, network: &mut Network, batch: &Batch, lane: usize) {
        let Self { plant, pins } = self;
        let (transition, readout) = (plant.transition(lane / LANES), plant.readout(lane / LANES));
        let states = plant.states();
        let first = network.add_variables(states);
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
            network.own(Term::of(output.0, 1.0));
            for j in 0..readout.columns {
                let weight = readout.at(i, j).get(lane % LANES);
                network.reads(output.0, if j < states { Term::of(first + j, weight) } else { input(j, weight) });
            }
        }
    }
}
