//! A run's stability margins: from its loop's equations where the run ends, and by injection where those are lacking.

use std::ops::ControlFlow;
use std::rc::Rc;

use super::Job;
use super::assembly::Assembly;
use super::probes::Probes;
use crate::circuit::{Circuit, Node, SignalId, Stage};
use crate::components::Pace;
use crate::evidence::Place;
use crate::judge::{Check, Verdict};
use crate::margins::{
    Finding, FrequencyResponse, Injection, Linearisation, Linearised, Moment, Network, Opened, Probe, Responses, Term,
};
use crate::plan::{Bounds, Measure};
use crate::sim::Batch;

/// The rows that a period of an injection may have, however short the scenario: over a link, and otherwise.
const LINKED_ROWS: u64 = 1 << 15;
const SIMULATED_ROWS: u64 = 1 << 20;

/// Where a run's loop is opened, and the amplitude asked for.
#[derive(Clone, Copy, PartialEq)]
struct Opening {
    lane: usize,
    /// The run's last row.
    last: u64,
    signal: SignalId,
    amplitude: Option<f64>,
}

pub struct MarginChecks<'a> {
    /// What the judged rig has been built with.
    pub linear: Rc<Linearisation>,
    network: Network,
    probes: Probes<'a>,
    /// What was found at each opening of the latest run.
    found: Vec<(Opening, Result<Finding, Check>)>,
    pub drawn: Responses,
}

fn inconclusive(why: impl ToString) -> Check {
    Check::unmeasured(Verdict::Inconclusive, why.to_string())
}

impl<'a> MarginChecks<'a> {
    /// None unless a requirement asks for the scenario's margins.
    pub fn new(job: &Job<'a>) -> Option<Self> {
        let (scenario, requirements) = (job.scenario, &job.context.plan.requirements);
        scenario.requirements.iter().any(|&place| requirements[place].margin().is_some()).then(|| Self {
            linear: Rc::new(Linearisation::new(scenario.circuit().stride(&scenario.timeline))),
            network: Network::default(),
            probes: Probes::new(job.clone()),
            found: Vec::new(),
            drawn: Responses::default(),
        })
    }

    /// Forgets the batch before.
    pub fn reset(&mut self) {
        self.linear.reset();
        self.found.clear();
    }

    fn write(&mut self, circuit: &Circuit, batch: &Batch, lane: usize, moment: Moment) {
        self.network.reset(circuit.signals.names().len());
        self.linear.write(&mut self.network, batch, lane, moment);
    }

    /// Refuses a margin to a loop that a limit opens.
    fn require_closed(&self, circuit: &Circuit, signal: SignalId) -> Result<(), Check> {
        if circuit.signals.setpoint.is_some_and(|setpoint| self.network.is_cut(setpoint.0, signal.0)) {
            return Err(inconclusive(
                "the setpoint no longer reaches the loop as the run ends, as on a limit, so it has no margin; let the scenario settle away from its limits, or lengthen `duration`",
            ));
        }
        let Some(limited) = self.network.limit_around(signal.0) else { return Ok(()) };
        let name = circuit.signals.name(SignalId(limited));
        Err(inconclusive(format!(
            "`{name}` is on a limit as the run ends, which opens the loop, so it has no margin; let the scenario settle away from its limits, or lengthen `duration`"
        )))
    }

    /// The margins of a loop that is wholly known.
    fn linearise(
        &mut self,
        job: &Job,
        batch: &Batch,
        opening: Opening,
        opened: Opened,
        is_drawn: bool,
    ) -> Result<Finding, Check> {
        let (circuit, dt) = (job.scenario.circuit(), job.scenario.timeline.dt());
        let mut finding = Linearised { opened, dt }.finding(is_drawn).map_err(inconclusive)?;
        if finding.margins.stable {
            self.require_closed(circuit, opening.signal)?;
        }
        for moment in [Moment::Weakest, Moment::Strongest] {
            if self.linear.moves(opening.lane) {
                self.write(circuit, batch, opening.lane, moment);
                let opened = Opened::new(&self.network, opening.signal.0);
                finding.also(opened.and_then(|opened| Some(Linearised { opened, dt }.finding(false).ok()?.margins)));
            }
        }
        Ok(finding)
    }

    /// The known part of the loop, if that and one opaque node, of one input and one output, are in series.
    fn known_part(&mut self, job: &Job, opaque: &[&Node], signal: SignalId, every: u64) -> Option<Opened> {
        let (circuit, timeline) = (job.scenario.circuit(), &job.scenario.timeline);
        for node in opaque {
            let period = if node.stage == Stage::Plant { self.linear.stride } else { node.pins.every(timeline) };
            for write in &node.pins.writes {
                self.network.define(write.0, period);
                self.network.own(Term::of(write.0, 1.0));
                for &read in &node.pins.reads {
                    self.network.reads(write.0, Term::reading(read, 1.0));
                }
            }
        }
        let moved = self.network.moved_by(signal.0);
        let mut paths = Vec::new();
        for Node { pins, .. } in opaque {
            let returning = pins.writes.iter().filter(|write| self.network.moved_by(write.0)[signal.0]);
            let reads = || pins.reads.iter().filter(|read| moved[read.signal.0]);
            paths.extend(returning.flat_map(|write| reads().map(move |_| *write)));
        }
        let is_in_series = matches!(paths[..], [write] if write == signal || circuit.devices().count() == 1);
        let opened = Opened::new(&self.network, signal.0).filter(|_| is_in_series)?;
        (opened.every == every && opened.end_of_cycle() == std::f64::consts::PI).then_some(opened)
    }

    fn measure(&mut self, job: &Job, batch: &Batch, opening: Opening, opaque: &[&Node]) -> Result<Finding, Check> {
        let Opening { lane, last, signal, amplitude } = opening;
        let (scenario, circuit) = (job.scenario, job.scenario.circuit());
        let writer = &circuit.nodes[circuit.writer(signal).expect("a loop is opened at a signal that it has")];
        let every = writer.pins.every(&scenario.timeline).max(self.linear.stride);
        let known = self
            .known_part(job, opaque, signal, every)
            .filter(|_| !circuit.reacts)
            .unwrap_or_else(|| Opened::unit(every));
        self.require_closed(circuit, signal)?;
        let covering = scenario.requirements.iter().zip(&scenario.taps);
        let wanted: Vec<_> = covering
            .filter_map(|(&place, taps)| Some((job.context.plan.requirements[place].margin()?, taps.signal?)))
            .filter(|(measure, opened)| (*opened, measure.amplitude) == (signal, amplitude))
            .map(|(measure, _)| measure.metric)
            .collect();
        let waits = circuit.pace() == Pace::Linked || job.context.settings.realtime;
        let injection = Injection {
            probe: Probe { every, ..Probe::idle(signal, last) },
            amplitude,
            known,
            wanted: &wanted,
            affordable_rows: if waits { LINKED_ROWS } else { SIMULATED_ROWS },
            dt: scenario.timeline.dt(),
            run: &mut |probe| self.probes.run(probe, &batch.alone(lane)),
        };
        injection.measure()
    }

    fn find(&mut self, job: &Job, batch: &Batch, opening: Opening, is_drawn: bool) -> Result<Finding, Check> {
        let circuit = job.scenario.circuit();
        self.write(circuit, batch, opening.lane, Moment::End);
        let is_opaque = |node: &&Node| node.stage.is_in_loop() && !self.network.defines(node.pins.writes[0].0);
        let opaque: Vec<&Node> = circuit.nodes.iter().filter(is_opaque).collect();
        match (opaque.is_empty() && !circuit.reacts).then(|| Opened::new(&self.network, opening.signal.0)).flatten() {
            Some(opened) => self.linearise(job, batch, opening, opened, is_drawn),
            None => self.measure(job, batch, opening, &opaque),
        }
    }

    /// A sequence's last tenth is known only once it has ended, so its run is made again alone.
    fn find_after_sequence(
        &mut self,
        job: &Job,
        alone: &Batch,
        opening: Opening,
        is_drawn: bool,
    ) -> Result<Finding, Check> {
        let wired = job.scenario.loops[0].probed(Probe::idle(opening.signal, opening.last));
        self.linear = Rc::new(Linearisation::new(self.linear.stride));
        let assembly = Assembly { linear: Some(&self.linear), ..Assembly::plain(&wired, 0, job.shape(&wired, 1)) };
        let error = |why: String| Check::unmeasured(Verdict::Error, why);
        let (mut rig, ()) = job.rig(assembly, |_| ()).map_err(|why| error(why.to_string()))?;
        let _stopped = rig.run(alone, |_| ControlFlow::Continue(()));
        let failure = Check::of_status(&alone.statuses()[0], &wired.timeline, None);
        failure.map_or_else(|| self.find(job, alone, opening, is_drawn), Err)
    }

    pub fn check(
        &mut self,
        job: &Job,
        (wanted, signal, bounds): (&Measure, SignalId, Bounds),
        batch: &Batch,
        (lane, at): (usize, Place),
    ) -> Check {
        let last = batch.rows_of(lane, job.scenario.timeline.rows()) - 1;
        let opening = Opening { lane, last, signal, amplitude: wanted.amplitude };
        self.found.retain(|(known, _)| known.lane == lane);
        let place = self.found.iter().position(|(known, _)| *known == opening).unwrap_or_else(|| {
            let is_drawn = (at.design, at.unit) == (0, 0);
            let found = match job.scenario.has_sequence() {
                true => self.find_after_sequence(job, &batch.alone(lane), Opening { lane: 0, ..opening }, is_drawn),
                false => self.find(job, batch, opening, is_drawn),
            };
            if let (true, Ok(Finding { amplitude, points, dt, .. })) = (is_drawn, &found) {
                let name = &wanted.signal.text;
                self.drawn.add([FrequencyResponse::new(batch.runs[lane], name, amplitude.is_some(), points, *dt)]);
            }
            self.found.push((opening, found));
            self.found.len() - 1
        });
        self.found[place].1.as_ref().map_or_else(Check::clone, |finding| finding.check(wanted.metric, bounds))
    }
}
