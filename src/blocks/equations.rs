//! A plant written as equations. Those that are linear in their states are advanced exactly, the rest integrated.

use std::rc::Rc;

use super::affine::{self, Affine, Worked};
use super::integrator::{Integrator, System};
use super::{Linear, Terminals};
use crate::components::Dynamics;
use crate::components::linear::MAX_STATES;
use crate::expr::{Compiler, Id, Op, Program};
use crate::plan::Params;
use crate::sim::{Batch, Block, Column, Row, Shape, Timeline};

/// A plant's equations as one graph, over columns for the time, the held inputs and the states.
pub struct Equations {
    system: System,
    held: Vec<Column>,
    inputs: Vec<Id>,
    initial: Vec<Id>,
    outputs: Vec<Id>,
    /// Whether the sweep varies a parameter.
    varies: bool,
}

fn columns(count: usize, width: usize) -> Vec<Column> {
    (0..count).map(|_| Column::held(width)).collect()
}

impl Equations {
    pub fn new(params: &Params, dynamics: &Dynamics, width: usize, dt: f64) -> Self {
        let mut compiler = Compiler::new(Shape { width, rows: 1 }, dt);
        params.numbers().for_each(|(name, param)| compiler.define_param(name, param));
        let initial = dynamics.states.iter().map(|(_, value)| compiler.add(&value.expr)).collect();
        let (time, held, point) =
            (Column::held(width), columns(dynamics.inputs.len(), width), columns(dynamics.states.len(), width));
        let t = compiler.define_column("t", &time);
        let inputs = dynamics
            .inputs
            .iter()
            .zip(&held)
            .map(|(name, column)| compiler.define_column(&name.text, column))
            .collect();
        let states = dynamics
            .states
            .iter()
            .zip(&point)
            .map(|((name, _), column)| compiler.define_column(&name.text, column))
            .collect();
        for (name, formula) in &dynamics.lets {
            let id = compiler.add(&formula.expr);
            compiler.define(&name.text, id);
        }
        let [slopes, outputs] = [&dynamics.derivatives, &dynamics.outputs]
            .map(|list| list.iter().map(|(_, formula)| compiler.add(&formula.expr)).collect());
        Self {
            system: System { compiler, slopes, states, t, time, point },
            held,
            inputs,
            initial,
            outputs,
            varies: params.vary(),
        }
    }

    /// The same plant as a built-in one would be: linear in its one input, which it may clamp, and measuring a state.
    fn plain(&mut self) -> Option<Worked> {
        let System { compiler, slopes, states, t, time, .. } = &mut self.system;
        let (&[input], &[output]) = (&self.inputs[..], &self.outputs[..]) else { return None };
        let mut order: Vec<usize> = (0..states.len()).collect();
        order.swap(0, states.iter().position(|&state| state == output).filter(|_| states.len() <= MAX_STATES)?);
        let reordered = |ids: &[Id]| order.iter().map(|&place| ids[place]).collect::<Vec<_>>();
        let (clamp, drive) = (affine::clamp_of(&compiler.graph, slopes, input), compiler.column(time));
        let driven = compiler.graph.substitute(&reordered(slopes), &[(clamp.map_or(input, |clamp| clamp.0), drive)]);
        let Affine { weights, rest } =
            affine::split(&mut compiler.graph, &driven, &[reordered(states), vec![drive]].concat(), &[input], *t)?;
        let (limit, varying) =
            (clamp.map(|clamp| clamp.1), compiler.graph.depending_on(&[&states[..], &[input, *t]].concat()));
        let is_plain = rest.iter().all(Option::is_none) && limit.is_none_or(|limit| !varying[limit]);
        is_plain.then(|| Worked::new(compiler, &weights, &reordered(&self.initial), limit, time.width()))
    }

    /// The number of states, if the plant is as plain as a built-in one.
    pub fn plain_order(mut self) -> Option<usize> {
        self.plain().map(|_| self.initial.len())
    }

    /// The plant as a linear block, if it is that plain.
    pub fn as_linear(&mut self, terminals: &Terminals, timeline: &Timeline) -> Option<Linear> {
        let model = self.plain().filter(|_| terminals.disturbance.is_none())?;
        Some(Linear::new(Box::new(model), self.varies, None, terminals.clone(), timeline))
    }
}

pub struct EquationPlant {
    /// Present if an output reads it.
    time: Option<Column>,
    /// Copies the inputs, to hold them over the tick.
    latch: Program,
    held: Vec<Column>,
    outputs: Program,
    motion: Motion,
}

enum Motion {
    Still,
    /// x' = A x + f, where a program works out f from the held inputs.
    Linear {
        forcing: Program,
        plant: Box<Linear>,
    },
    /// With the program that works out the initial states.
    Integrated {
        start: Program,
        integrator: Box<Integrator>,
    },
}

impl EquationPlant {
    pub fn new(equations: Equations, terminals: Terminals, timeline: &Timeline) -> Self {
        let Equations { mut system, held, inputs, initial, outputs, varies } = equations;
        let (compiler, time, width) = (&mut system.compiler, system.time.clone(), system.time.width());
        let compile = |compiler: &Compiler, ids: &[Id], columns: &[Column]| {
            compiler.compile(&ids.iter().copied().zip(columns.to_vec()).collect::<Vec<_>>())
        };
        let mut arriving: Vec<Id> = terminals.inputs.iter().map(|input| compiler.column(input)).collect();
        if let Some(disturbance) = &terminals.disturbance {
            let disturbance = compiler.column(disturbance);
            arriving[0] = compiler.graph.binary(Op::Add, arriving[0], disturbance);
        }
        let time = Some(time).filter(|_| compiler.graph.needed(&outputs).contains(&system.t));
        let (latch, outputs) = (compile(compiler, &arriving, &held), compile(compiler, &outputs, &terminals.outputs));
        let affine = (initial.len() <= MAX_STATES)
            .then(|| affine::split(&mut compiler.graph, &system.slopes, &system.states, &inputs, system.t));
        let motion = match affine.flatten() {
            _ if initial.is_empty() => Motion::Still,
            Some(Affine { mut weights, rest }) => {
                // Each derivative with a rest gets an input of its own.
                let (one, forces): (_, Vec<Id>) =
                    (compiler.graph.constant(1.0), rest.iter().flatten().copied().collect());
                for driven in (0..rest.len()).filter(|&state| rest[state].is_some()) {
                    weights.iter_mut().enumerate().for_each(|(state, row)| row.push((state == driven).then_some(one)));
                }
                let terminals =
                    Terminals { inputs: columns(forces.len(), width), disturbance: None, outputs: system.point };
                let (forcing, model) = (
                    compile(compiler, &forces, &terminals.inputs),
                    Worked::new(compiler, &weights, &initial, None, width),
                );
                Motion::Linear {
                    forcing,
                    plant: Box::new(Linear::new(Box::new(model), varies, None, terminals, timeline)),
                }
            }
            None => {
                let first: Rc<[Column]> = columns(initial.len(), width).into();
                Motion::Integrated {
                    start: compile(compiler, &initial, &first),
                    integrator: Box::new(Integrator::new(system, first, timeline.dt())),
                }
            }
        };
        Self { time, latch, held, outputs, motion }
    }
}

impl Block for EquationPlant {
    fn reset(&mut self, batch: &Batch) {
        self.held.iter().for_each(|input| input.fill(0, 0.0));
        [&self.latch, &self.outputs].iter().for_each(|program| program.reset(batch));
        match &mut self.motion {
            Motion::Still => {}
            Motion::Linear { forcing, plant } => {
                forcing.reset(batch);
                plant.reset(batch);
            }
            Motion::Integrated { start, integrator } => {
                start.reset(batch);
                start.run(0);
                integrator.reset(batch);
            }
        }
    }

    fn step(&mut self, row: Row, batch: &Batch) {
        self.time.iter().for_each(|time| time.fill(0, row.t));
        if let Motion::Linear { plant, .. } = &mut self.motion {
            plant.step(row, batch);
        }
        self.outputs.run(row.slot);
    }

    fn advance(&mut self, row: Row, batch: &Batch) {
        self.latch.run(row.slot);
        match &mut self.motion {
            Motion::Still => {}
            Motion::Linear { forcing, plant } => {
                forcing.run(0);
                plant.advance(row, batch);
            }
            Motion::Integrated { integrator, .. } => integrator.advance(row, batch),
        }
    }

    fn flush(&mut self) {
        match &mut self.motion {
            Motion::Still => {}
            Motion::Linear { plant, .. } => plant.flush(),
            Motion::Integrated { integrator, .. } => integrator.flush(),
        }
    }
}
