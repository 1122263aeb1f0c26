//! A run's stability margins: from its model if that is linear, else from the runs of its probes.

use super::assemble::Workshop;
use super::whole::Reference;
use crate::evidence::Place;
use crate::judge::{Check, Excitation, FrequencyResponse, Margins, Network, Point, Responses, Term, Verdict, measure};
use crate::plan::{Bounds, DeviceKind, Loop, Measure, PlantKind, Probe};
use crate::plant::{Linear, Terminals};
use crate::sim::{Batch, Block, Column, Status, Timeline, split_ticks};

/// A run, the signal where its loop is opened, and the amplitude asked for.
type Key = (u64, usize, Option<f64>);

#[derive(Default)]
pub(super) struct Stability {
    /// For a linear loop: its plant, sampled at the devices' period, and that period.
    linear: Option<(Linear, f64)>,
    network: Network,
    excitations: Vec<(Probe, [Excitation; 2])>,
    pub drawn: Responses,
    latest: Option<(Key, Result<Margins, Check>)>,
}

fn term(variable: usize, weight: f64, delay: u64, differences: usize) -> Term {
    Term { variable, weight, delay, differences }
}

impl Stability {
    pub fn new(wired: &Loop, width: usize) -> Self {
        let plant = &wired.model.plant;
        let sampled = |dt: f64| {
            let PlantKind::Linear { model, solver } = plant.kind else { return None };
            let columns = |count: usize| vec![Column::held(width); count];
            let terminals = Terminals {
                inputs: columns(plant.inputs.len()),
                disturbance: None,
                outputs: columns(plant.outputs.len()),
            };
            Some((Linear::built_in(model, solver, &plant.params, terminals, &Timeline::ticks(dt, dt).with_last(0)), dt))
        };
        Self { linear: wired.model.linear_period(&wired.timeline).and_then(sampled), ..Self::default() }
    }

    pub fn reset(&mut self, batch: &Batch) {
        self.linear.iter_mut().for_each(|(plant, _)| plant.reset(batch));
        self.latest = None;
    }

    /// Writes a lane's loop into the network. Signals come first among its variables, then the plant's states.
    fn wire(&mut self, wired: &Loop, batch: &Batch, lane: usize) {
        let (Some((plant, dt)), Loop { model, signals, .. }, network) = (&self.linear, wired, &mut self.network) else {
            return;
        };
        let (value, first_state, sampled) =
            (|param| batch.value(param, lane), signals.names.len(), plant.sampled(batch, lane));
        let (states, inputs) = (
            sampled.states,
            model.plant.inputs.iter().map(|input| signals.through(&input.text, "applied")).collect::<Vec<_>>(),
        );
        network.reset(first_state + states);
        model.inputs.iter().for_each(|(name, _)| network.own(term(signals.place(&name.text), 1.0, 0, 0)));
        for (i, weights) in sampled.transition.iter().enumerate() {
            network.own(term(first_state + i, 1.0, 0, 1));
            (0..states).for_each(|j| {
                network.reads(first_state + i, term(first_state + j, weights[j] - f64::from(i == j), 1, 0))
            });
            for (j, &weight) in weights[states..].iter().enumerate() {
                network.reads(
                    first_state + i,
                    term(inputs[j % inputs.len()], weight, sampled.delay + 1 + (j / inputs.len()) as u64, 0),
                );
            }
        }
        for (output, weights) in
            model.plant.outputs.iter().map(|output| signals.place(&output.text)).zip(&sampled.readout)
        {
            network.own(term(output, 1.0, 0, 0));
            (0..states).for_each(|j| network.reads(output, term(first_state + j, weights[j], 0, 0)));
            inputs
                .iter()
                .zip(&weights[states..])
                .for_each(|(&input, &weight)| network.reads(output, term(input, weight, sampled.delay + 1, 0)));
        }
        for (channel, suffix) in model
            .sensors
            .iter()
            .map(|each| (each, "sensed"))
            .chain(model.actuators.iter().map(|each| (each, "applied")))
        {
            let (from, to) = (signals.place(&channel.signal.text), signals.through(&channel.signal.text, suffix));
            let [delay, lag] = ["delay", "lag"].map(|key| channel.param(key).map_or(0.0, value));
            let ((whole, fraction), pull, gain) =
                (split_ticks(delay, *dt), -libm::expm1(-dt / lag), channel.param("gain").map_or(1.0, value));
            [term(to, pull, 0, 0), term(to, 1.0 - pull, 0, 1)].into_iter().for_each(|own| network.own(own));
            [(whole, 1.0 - fraction), (whole + 1, fraction)]
                .into_iter()
                .for_each(|(delay, share)| network.reads(to, term(from, gain * pull * share, delay, 0)));
        }
        for (place, device) in model.devices.iter().enumerate() {
            let DeviceKind::Pid(options) = device.kind else { continue };
            let [kp, ki, kd, filter] = ["kp", "ki", "kd", "filter"].map(|name| value(device.params.number(name)));
            // The law, times the filter's denominator and, if there is an integral, one difference.
            let (command, extra) = (signals.place(&device.writes[0].text), usize::from(ki != 0.0));
            let filtered = [(dt / (filter + dt), 0), (filter / (filter + dt), 1)];
            filtered
                .iter()
                .for_each(|&(weight, differences)| network.own(term(command, weight, 0, differences + extra)));
            for (read, sign) in device.reads.iter().zip([1.0, -1.0]) {
                let (signal, late) = wired.source(place, &read.text);
                let mut reads = |weight: f64, differences| {
                    network.reads(command, term(signal, sign * weight, late.into(), differences))
                };
                for (weight, differences) in filtered {
                    reads(kp * weight, differences + extra);
                    reads(ki * dt * weight, differences);
                }
                reads(if options.on_measurement && sign > 0.0 { 0.0 } else { kd / (filter + dt) }, 1 + extra);
            }
        }
    }

    fn by_injection(
        &mut self,
        key: (usize, Option<f64>),
        references: &[Reference],
        lane: usize,
        dt: f64,
    ) -> Result<(Margins, Vec<Point>, f64), Check> {
        let runs: Vec<(Probe, &Reference)> = references
            .iter()
            .filter_map(|each| Some((each.wired.probe.filter(|probe| (probe.signal, probe.amplitude) == key)?, each)))
            .collect();
        for (_, run) in &runs {
            match &run.statuses[lane] {
                Status::Ok => {}
                Status::Error { message, .. } | Status::NotRun { message } => {
                    return Err(Check::unmeasured(Verdict::Error, format!("during injection: {message}")));
                }
                _ => {
                    return Err(Check::unmeasured(
                        Verdict::Fail,
                        "the loop diverged when a small signal was injected, so it is unstable",
                    ));
                }
            }
        }
        let known = self.excitations.iter().position(|known| known.0 == runs[0].0).unwrap_or_else(|| {
            self.excitations.push((runs[0].0, [1, 2].map(|variant| Excitation::new(runs[variant].0))));
            self.excitations.len() - 1
        });
        let (traces, dt) = (
            [0, 1, 2].map(|variant| runs[variant].1.recorder.traces[lane].signals[0].as_slice()),
            dt * runs[0].0.every as f64,
        );
        let found = measure(&self.excitations[known].1, traces, dt);
        found
            .map(|(margins, points)| (margins, points, dt))
            .map_err(|why| Check::unmeasured(Verdict::Inconclusive, why))
    }

    pub fn check(
        &mut self,
        shop: &Workshop,
        (wanted, bounds): (&Measure, Bounds),
        references: &[Reference],
        batch: &Batch,
        (lane, at): (usize, Place),
    ) -> Check {
        let wired = &shop.scenario.loops[0];
        let key = (batch.runs[lane], wired.signals.place(&wanted.signal.text), wanted.amplitude);
        let found = self.latest.take().filter(|latest| latest.0 == key).map(|latest| latest.1).unwrap_or_else(|| {
            let is_drawn = (at.design, at.unit) == (0, 0);
            let (margins, points, dt) = match self.linear.as_ref().map(|linear| linear.1) {
                None => self.by_injection((key.1, key.2), references, lane, wired.timeline.dt())?,
                Some(dt) => {
                    self.wire(wired, batch, lane);
                    let (margins, points) =
                        self.network.margins(key.1, dt).map_err(|why| Check::unmeasured(Verdict::Inconclusive, why))?;
                    (margins, if is_drawn { self.network.densely(key.1, &points) } else { points }, dt)
                }
            };
            if is_drawn {
                self.drawn.add([FrequencyResponse::new(
                    key.0,
                    &wanted.signal.text,
                    self.linear.is_none(),
                    &points,
                    dt,
                )]);
            }
            Ok(margins)
        });
        self.latest
            .insert((key, found))
            .1
            .as_ref()
            .map_or_else(Check::clone, |margins| margins.check(wanted.metric, bounds))
    }
}
