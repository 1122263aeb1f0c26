//! A built-in linear plant stepped by hand, one command at a time.

use std::any::Any;
use std::rc::Rc;

use super::kind::{LinearPlant, limited};
use super::realise::{BuiltIn, Realisation};
use crate::compile::Scope;
use crate::components::Component;
use crate::lanes::{Column, Shape};
use crate::plan::MAX_DELAY_TICKS;
use crate::sim::{Batch, Rig, Tick, Tile, Timeline};

pub struct ScalarPlant {
    rig: Rig<'static>,
    batch: Batch,
    states: Vec<Column>,
    command: Column,
    /// The measurement before the first step, and after the latest.
    first: Column,
    latest: Column,
    steps: u64,
}

impl ScalarPlant {
    /// A plant at rest, or in the state of `earlier` if that has the same order. None unless it is linear, with one
    /// input and one output. Inputs that are still within their dead time are not carried over.
    pub fn new(plant: &Component, dt: f64, earlier: Option<&Self>) -> Option<Self> {
        let kind: &LinearPlant = (&*plant.kind as &dyn Any).downcast_ref()?;
        let ([_], [_]) = (&plant.reads[..], &plant.writes[..]) else { return None };
        let scope = Rc::new(Scope::new(Shape { width: 1, rows: 1 }));
        let timeline = Timeline::ticks(dt, dt).with_last(MAX_DELAY_TICKS as u64);
        let mut tick = Tick::new(&scope, &timeline, 0);
        let count = BuiltIn::new(kind.model, &plant.params).states();
        let mut start: Vec<f64> = match earlier.filter(|earlier| earlier.states.len() == count) {
            Some(earlier) => earlier.states.iter().map(|state| state.get(0, 0)).collect(),
            None => plant.params.list("initial").iter().map(|state| state.value).collect(),
        };
        // The input before the first step is zero.
        start.resize(count + 1, 0.0);
        let start: Vec<_> = start.into_iter().map(|value| scope.constant(value)).collect();
        let law = kind.law(&mut tick, &plant.params, [1, 1], &start);
        let command = scope.memory.held();
        let input = limited(&tick, &plant.params, scope.each_row(&command));
        let next = law.advance(&mut tick, &[input]);
        let [first, latest] = [start, next].map(|terms| tick.record(law.outputs(&terms)[0]));
        let states = law.states.into_iter().map(|state| state.column).collect();
        let mut rig = tick.compile();
        let batch = Batch::new(1, 0, Default::default());
        rig.reset(&batch);
        Some(Self { rig, batch, states, command, first, latest, steps: 0 })
    }

    pub fn output(&self) -> f64 {
        if self.steps == 0 { &self.first } else { &self.latest }.get(0, 0)
    }

    /// Holds a command for one tick, and returns the measurement after it.
    pub fn step(&mut self, command: f64) -> f64 {
        self.command.fill(0, command);
        self.rig.fill(Tile { first: self.steps, times: &[0.0] }, &self.batch);
        self.steps += 1;
        self.output()
    }
}
