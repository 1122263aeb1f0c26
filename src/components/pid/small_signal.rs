//! A PID's equations for margins.

use super::law::Differenced;
use crate::components::Pins;
use crate::margins::{Moment, Network, Slope, SmallSignal, Term};
use crate::sim::{Batch, Param, Read, Timeline};

pub struct SmallSignalPid {
    differenced: Differenced,
    gains: [Param; 4],
    setpoint: Read,
    measurement: Read,
    command: usize,
    /// Rows and seconds between its ticks.
    every: u64,
    dt: f64,
    /// Whether its command is on a limit.
    limited: Slope,
}

impl SmallSignalPid {
    pub fn new(differenced: Differenced, pins: &Pins, timeline: &Timeline, limited: Slope) -> Self {
        Self {
            differenced,
            gains: ["kp", "ki", "kd", "filter"].map(|name| pins.params.number(name)),
            setpoint: pins.reads[0],
            measurement: pins.reads[1],
            command: pins.writes[0].0,
            every: pins.every(timeline),
            dt: pins.dt(timeline),
            limited,
        }
    }
}

impl SmallSignal for SmallSignalPid {
    fn write(&mut self, network: &mut Network, batch: &Batch, lane: usize, _: Moment) {
        let Self { command, dt, .. } = *self;
        let [kp, ki, kd, filter] = self.gains.map(|gain| batch.value(gain, lane));
        network.define(command, self.every);
        // The law, times the filter's denominator and, if there is an integral, one difference.
        let extra = usize::from(ki != 0.0);
        let denominator = [dt / (filter + dt), filter / (filter + dt)];
        for (differences, weight) in denominator.into_iter().enumerate() {
            network.own(Term::of(command, weight).differenced(differences + extra));
        }
        let reads = [(self.setpoint, 1.0, self.differenced == Differenced::Error), (self.measurement, -1.0, true)];
        for (read, sign, is_differenced) in reads {
            let term = |weight: f64| Term::reading(read, sign * weight);
            for (differences, weight) in denominator.into_iter().enumerate() {
                network.reads(command, term(kp * weight).differenced(differences + extra));
                network.reads(command, term(ki * dt * weight).differenced(differences));
            }
            if is_differenced {
                network.reads(command, term(kd / (filter + dt)).differenced(1 + extra));
            }
        }
        if self.limited.ever_held(lane) {
            network.note_limit(command);
        }
    }
}
