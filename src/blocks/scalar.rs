//! A built-in linear plant stepped by hand, one command at a time.

use super::{Linear, Terminals};
use crate::components::Component;
use crate::components::linear::LinearPlant;
use crate::sim::{Batch, Block, Column, Row, Timeline};

pub struct ScalarPlant {
    linear: Linear,
    terminals: Terminals,
    batch: Batch,
}

impl ScalarPlant {
    /// A plant at rest, or in the state of `earlier` if that has the same order. None unless it is linear, with one
    /// input and one output. Inputs that are still within their dead time are not carried over.
    pub fn new(plant: &Component, dt: f64, earlier: Option<&Self>) -> Option<Self> {
        let (Some(LinearPlant { model, solver }), [_], [_]) =
            ((&*plant.kind as &dyn std::any::Any).downcast_ref(), &plant.reads[..], &plant.writes[..])
        else {
            return None;
        };
        let terminals = Terminals { inputs: vec![Column::held(1)], disturbance: None, outputs: vec![Column::held(1)] };
        let timeline = Timeline::ticks(dt, dt).with_last(crate::plan::MAX_DELAY_TICKS as u64);
        let (mut linear, batch) = (
            Linear::built_in(*model, *solver, &plant.params, terminals.clone(), &timeline),
            Batch::new(1, 0, Default::default()),
        );
        linear.reset(&batch);
        if let Some(states) =
            earlier.map(|earlier| earlier.linear.states(0)).filter(|states| states.len() == linear.states(0).len())
        {
            linear.states(0).iter().zip(states).for_each(|(state, earlier)| state.copy(earlier));
        }
        Some(Self { linear, terminals, batch })
    }

    pub fn output(&mut self) -> f64 {
        self.linear.step(Row { k: 0, slot: 0, t: 0.0 }, &self.batch);
        self.terminals.outputs[0].get(0, 0)
    }

    /// Holds a command for one tick, and returns the measurement after it.
    pub fn step(&mut self, command: f64) -> f64 {
        self.terminals.inputs[0].fill(0, command);
        self.linear.advance(Row { k: 0, slot: 0, t: 0.0 }, &self.batch);
        self.output()
    }
}
