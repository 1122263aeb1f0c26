//! A circuit as a rig that runs here, in a child process, or from stored traces.

use std::cell::RefCell;
use std::rc::Rc;

use super::Context;
use super::pacer::Pacer;
use super::stored::Stored;
use crate::Result;
use crate::circuit::{Node, Stage};
use crate::compile::Scope;
use crate::components::link::Address;
use crate::components::{Observations, Pace, Site};
use crate::isolate::{Isolated, Launch, Pulse, Start};
use crate::lanes::{LANES, Pack, Shape};
use crate::margins::Linearisation;
use crate::plan::{Loop, Purpose, Scenario};
use crate::sim::random::Stream;
use crate::sim::{Rig, Tick, play_back};

/// The packs of runs in a batch. Code that runs in a child needs a copy of its library for each lane.
const PACKS: usize = 4;
const ISOLATED_PACKS: usize = 2;

/// Bytes of cache that a tile may take.
const TILE_BYTES: usize = 256 << 10;

/// Bytes that one batch may spend on dead times.
const DELAY_BYTES: f64 = (32 << 20) as f64;

/// What a rig is to be made of.
#[derive(Clone, Copy)]
pub struct Assembly<'w> {
    pub wired: &'w Loop,
    /// The place among its scenario's of that loop, or of the one that it probes.
    pub place: usize,
    pub shape: Shape,
    pub is_lean: bool,
    pub linear: Option<&'w Rc<Linearisation>>,
}

impl<'w> Assembly<'w> {
    /// A rig that stores every signal, and is not linearised.
    pub fn plain(wired: &'w Loop, place: usize, shape: Shape) -> Self {
        Self { wired, place, shape, is_lean: false, linear: None }
    }
}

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
        if circuit.is_isolated() && Isolated::streams(wired) {
            return 1;
        }
        let rows = timeline.rows() as f64;
        let dead_times = circuit.nodes.iter().filter_map(|node| node.kind.dead_time(&node.pins.params));
        let delayed_rows: f64 = dead_times
            .map(|delay| if delay.swept.is_some() { rows } else { rows.min(delay.value / timeline.dt()) })
            .sum();
        let affordable = (DELAY_BYTES / (delayed_rows.max(1.0) * size_of::<Pack>() as f64)) as usize;
        let width = if circuit.is_isolated() { ISOLATED_PACKS } else { PACKS };
        LANES * width.min(affordable).max(1)
    }

    /// A tile for so many lanes.
    pub fn shape(&self, wired: &Loop, lanes: usize) -> Shape {
        let width = lanes.div_ceil(LANES).next_power_of_two();
        // A sweep seldom stores which step is active.
        let signals = wired.circuit.signals.names().len().saturating_sub(self.scenario.model.sequence.len());
        let fitting = TILE_BYTES / (signals.max(1) * width * size_of::<Pack>());
        Shape { width, rows: 1 << fitting.clamp(16, 128).ilog2() }
    }

    /// Compiles a loop's tick, to which `build` adds the signals and all else.
    pub fn compile<T>(&self, wired: &Loop, shape: Shape, build: impl FnOnce(&mut Tick<'_, 'a>) -> T) -> (Rig<'a>, T) {
        let scope = Rc::new(Scope::new(shape));
        let mut tick = Tick::new(&scope, &wired.timeline, wired.circuit.signals.names().len());
        let sweep = &self.context.plan.sweep;
        tick.draws = Stream::new(sweep.seed).named(&self.scenario.name.text);
        tick.samples_differ = sweep.samples > 0;
        tick.unwatched = wired.circuit.signals.unwatched();
        if let Purpose::Probe(probe) = wired.purpose {
            (tick.scenario_end, tick.ends_runs) = (probe.after, false);
        }
        let built = build(&mut tick);
        (tick.compile(), built)
    }

    fn waits(&self, wired: &Loop) -> bool {
        self.context.settings.realtime || wired.circuit.pace() == Pace::Linked
    }

    /// Adds the laws of some nodes to the tick. `pulse` is present in a child process.
    pub fn build_nodes<'n>(
        &self,
        nodes: impl IntoIterator<Item = &'n Node>,
        tick: &mut Tick,
        pulse: Option<Pulse>,
        linear: Option<&Rc<Linearisation>>,
    ) {
        let Self { context, boards, seen, .. } = self;
        let nodes: Vec<&Node> = nodes.into_iter().collect();
        let prepared = &context.prepared().expect("nothing runs unless it was prepared").paths;
        let waits = context.settings.realtime || nodes.iter().any(|node| node.kind.traits().pace == Pace::Linked);
        let site = Site { prepared, pulse, links: &context.links, boards, seen, waits, linear };
        for node in nodes {
            tick.every(node.pins.every(tick.timeline), |tick| node.kind.build(&node.pins, tick, &site));
        }
    }

    /// Adds a whole loop to the tick, paced if the campaign is.
    pub fn build_loop(&self, wired: &Loop, tick: &mut Tick, pulse: Option<Pulse>, linear: Option<&Rc<Linearisation>>) {
        if self.context.settings.realtime {
            tick.call(Pacer::new(wired.timeline.dt(), self.seen.clone()));
        }
        self.build_nodes(&wired.circuit.nodes, tick, pulse, linear);
    }

    /// A rig for one of the scenario's loops, wherever that has to run. `observe` adds to its tick once the signals are there.
    pub fn rig<T>(&self, assembly: Assembly, observe: impl FnOnce(&mut Tick) -> T) -> Result<(Rig<'a>, T)> {
        let Assembly { wired, place, shape, is_lean, linear } = assembly;
        let signals = &wired.circuit.signals;
        let stored = self
            .context
            .stored
            .filter(|_| self.is_stored(wired))
            .map(|evidence| Stored::new(evidence, signals))
            .transpose()?;
        // A row that is waited for is shown as soon as it is there.
        let is_live = self.waits(wired) || self.context.settings.live && wired.circuit.any(|traits| traits.hosted);
        let is_here = stored.is_none() && !wired.circuit.is_isolated();
        let shape = if is_live && is_here { Shape { rows: 1, ..shape } } else { shape };
        Ok(self.compile(wired, shape, |tick| {
            tick.is_lean = is_lean;
            match stored {
                Some(stored) => {
                    play_back(tick, signals.names().len(), stored);
                    self.build_nodes(
                        wired.circuit.nodes.iter().filter(|node| node.stage == Stage::Signal),
                        tick,
                        None,
                        None,
                    );
                }
                None if wired.circuit.is_isolated() => {
                    play_back(tick, signals.names().len(), self.isolated(wired, place));
                    // Our own laws give the same rows again from the foreign code's, and so show their slopes here.
                    let own = wired.circuit.nodes.iter().filter(|node| node.kind.traits().pace <= Pace::Integrated);
                    self.build_nodes(own.filter(|_| linear.is_some()), tick, None, linear);
                }
                None => self.build_loop(wired, tick, None, linear),
            }
            tick.advance();
            observe(tick)
        }))
    }

    fn isolated(&self, wired: &Loop, place: usize) -> Isolated<'a> {
        let Self { context, boards, .. } = *self;
        let (plan, settings) = (context.plan, context.settings);
        let launch = move || Launch {
            command: settings.worker.clone(),
            preload: context.prepared().ok().and_then(|prepared| prepared.preload.clone()),
            timeout: context.native_timeout(),
            stop: settings.stop.clone(),
            start: Start {
                plan: plan.document(&|path| path.to_string_lossy().into()).to_string(),
                folder: plan.folder.clone(),
                prepared: context.prepared().map(|prepared| prepared.paths.clone()).unwrap_or_default(),
                boards: boards.iter().map(ToString::to_string).collect(),
                realtime: settings.realtime,
            },
        };
        let address = (self.index, place);
        Isolated::new(&context.workers, Box::new(launch), boards, wired, address, self.seen.clone())
    }
}
