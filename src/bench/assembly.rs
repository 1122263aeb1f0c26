//! A circuit as a rig that runs here, in a child process, or from stored traces.

use std::cell::RefCell;
use std::rc::Rc;

use super::Context;
use super::pacer::Pacer;
use super::stored::Stored;
use crate::Result;
use crate::blocks::Wires;
use crate::circuit::Stage;
use crate::components::link::Address;
use crate::components::{Observations, Pace, Site};
use crate::isolate::{Isolated, Launch, Pulse, Start};
use crate::plan::{Loop, Purpose, Scenario};
use crate::sim::random::Stream;
use crate::sim::{Block, Chain, Column, Every, LANES, Pack, Playback, Rig, Shape, TraceSource};

/// Bytes of the first-level cache that a tile may take.
const TILE_BYTES: usize = 32 << 10;

/// Bytes that one batch may spend on dead times.
const DELAY_BYTES: f64 = (32 << 20) as f64;

/// One job's hold on one scenario.
#[derive(Clone)]
pub struct Job<'a> {
    pub context: &'a Context<'a>,
    /// The scenario, and its place in the plan.
    pub scenario: &'a Scenario,
    pub index: usize,
    /// The boards that the job holds.
    pub boards: &'a [Address],
    pub seen: Rc<RefCell<Observations>>,
}

impl<'a> Job<'a> {
    pub fn new(context: &'a Context<'a>, index: usize, boards: &'a [Address]) -> Self {
        Self { context, scenario: &context.plan.scenarios[index], index, boards, seen: Rc::default() }
    }

    fn is_stored(&self, wired: &Loop) -> bool {
        self.context.stored.is_some() && wired.purpose == Purpose::Own
    }

    /// The most lanes that suit a loop.
    pub fn lanes(&self, wired: &Loop) -> usize {
        let Loop { circuit, timeline, .. } = wired;
        if self.is_stored(wired) {
            return 4 * LANES;
        }
        if circuit.any(|traits| traits.pace >= Pace::Called && !traits.isolated) {
            return 1;
        }
        let rows = timeline.rows() as f64;
        let dead_times = circuit.nodes.iter().filter_map(|node| node.kind.dead_time(&node.pins.params));
        let delayed_rows: f64 = dead_times
            .map(|delay| if delay.swept.is_some() { rows } else { rows.min(delay.value / timeline.dt()) })
            .sum();
        let affordable = (DELAY_BYTES / (delayed_rows.max(1.0) * size_of::<Pack>() as f64)) as usize;
        let width = if circuit.is_isolated() { 2 } else { 4 };
        LANES * width.min(affordable).max(1)
    }

    /// A tile for so many lanes.
    pub fn shape(&self, wired: &Loop, lanes: usize) -> Shape {
        let width = lanes.div_ceil(LANES).next_power_of_two();
        let fitting = TILE_BYTES / (wired.circuit.signals.names().len().max(1) * width * size_of::<Pack>());
        Shape { width, rows: 1 << fitting.clamp(16, 64).ilog2() }
    }

    /// A rig for one of the scenario's loops, wherever that has to run.
    pub fn rig(&self, place: usize, shape: Shape) -> Result<Rig<'a>> {
        let wired = &self.scenario.loops[place];
        Ok(match self.context.stored {
            Some(evidence) if self.is_stored(wired) => {
                played(wired, shape, Stored::new(evidence, &wired.circuit.signals)?)
            }
            _ if wired.circuit.is_isolated() => played(wired, shape, self.isolated(place)),
            _ => self.assemble(wired, shape, None, |_| None),
        })
    }

    fn isolated(&self, place: usize) -> Isolated<'a> {
        let Self { context, boards, .. } = *self;
        let (plan, settings) = (context.plan, context.settings);
        let launch = move || Launch {
            command: settings.worker.clone(),
            timeout: context.native_timeout(),
            stop: settings.stop.clone(),
            longest_run: plan.loops().map(Isolated::words_of).max().unwrap_or(0),
            start: Start {
                plan: plan.document(&|path| path.to_string_lossy().into()).to_string(),
                folder: plan.folder.clone(),
                prepared: context.prepared().map(|prepared| prepared.paths.clone()).unwrap_or_default(),
                boards: boards.iter().map(ToString::to_string).collect(),
                realtime: settings.realtime,
            },
        };
        let address = (self.index, place);
        Isolated::new(
            &context.workers,
            Box::new(launch),
            boards,
            &self.scenario.loops[place],
            address,
            self.seen.clone(),
        )
    }

    /// A rig that runs a loop in this process. `pulse` is present in a child.
    pub fn assemble(
        &self,
        wired: &Loop,
        mut shape: Shape,
        pulse: Option<Pulse>,
        last: impl FnOnce(&[Column]) -> Option<Box<dyn Block>>,
    ) -> Rig<'a> {
        let Loop { circuit, timeline, .. } = wired;
        let settings = self.context.settings;
        let waits = settings.realtime || circuit.pace() == Pace::Linked;
        if waits || settings.live && circuit.any(|traits| traits.hosted) {
            shape.rows = 1;
        }
        let prepared = self.context.prepared().expect("nothing runs unless it was prepared");
        let site = Site {
            prepared: &prepared.paths,
            pulse,
            links: &self.context.links,
            boards: self.boards,
            seen: &self.seen,
            waits,
        };
        let mut columns: Vec<Column> = circuit.signals.names().iter().map(|_| Column::tiled(shape)).collect();
        for (node, (_, profile)) in circuit.nodes.iter().zip(&self.scenario.model.inputs) {
            if matches!(profile, crate::plan::Profile::Number(_)) {
                columns[node.pins.writes[0].0] = Column::held(shape.width);
            }
        }
        let mut chain = Chain::default();
        if settings.realtime {
            chain.blocks.push(Box::new(Pacer::new(timeline.dt(), self.seen.clone())));
        }
        let host = Rc::new(RefCell::new(None));
        for node in &circuit.nodes {
            let read = |read: &crate::circuit::Read| match read.late && node.stage != Stage::Plant {
                true => columns[read.signal.0].previous(),
                false => columns[read.signal.0].clone(),
            };
            let writes: Vec<Column> = node.pins.writes.iter().map(|write| columns[write.0].clone()).collect();
            let wires = Wires {
                reads: node.pins.reads.iter().map(read).collect(),
                writes: writes.clone(),
                disturbance: node.pins.disturbance.map(|signal| columns[signal.0].clone()),
                dt: node.pins.period.unwrap_or(timeline.dt()),
                timeline: timeline.clone(),
                noise: Stream::new(self.context.plan.sweep.seed).named(&self.scenario.name.text),
                host: host.clone(),
            };
            if node.stage == Stage::Plant {
                chain.plant = Some(chain.blocks.len());
            }
            let block = node.kind.build(&node.pins, wires, &site);
            let every = node.pins.every(timeline);
            chain.blocks.push(if every > 1 { Box::new(Every::new(every, block, &writes)) } else { block });
        }
        chain.blocks.extend(last(&columns));
        let mut rig = Rig::new(shape, columns, timeline.clone(), Box::new(chain));
        rig.host = host.take();
        rig
    }
}

/// A rig whose signals are all played back.
fn played<'a>(wired: &Loop, shape: Shape, source: impl TraceSource + 'a) -> Rig<'a> {
    let signals: Vec<Column> = wired.circuit.signals.names().iter().map(|_| Column::tiled(shape)).collect();
    let stepper = Box::new(Playback::new(source, &signals));
    Rig::new(shape, signals, wired.timeline.clone(), stepper)
}
