//! A plant written as equations. Those that are linear in their states are advanced exactly, the rest integrated.

use std::rc::Rc;

use super::integrator::{Integrator, System};
use super::realise::{Continuous, Realisation};
use super::{Linear, Terminals};
use crate::expr::{Compiler, Id, Node, Op, Program};
use crate::plan::{Dynamics, MAX_STATES, Plant};
use crate::sim::{Batch, Block, Column, Pack, Row, Shape, Timeline};

pub struct EquationPlant {
    time: Column,
    /// Copies the inputs, to hold them over the tick.
    latch: Program,
    held: Vec<Column>,
    /// Works out the initial states, and a linear plant's matrix.
    start: Program,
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
    Integrated(Box<Integrator>),
}

/// The nodes of x' = A x + f, row after row. `None` is zero.
struct Affine {
    a: Vec<Option<Id>>,
    f: Vec<Option<Id>>,
}

struct AffineColumns {
    a: Vec<Option<Column>>,
    /// The state that each input drives.
    driven: Vec<usize>,
    initial: Rc<[Column]>,
}

impl Realisation for AffineColumns {
    fn states(&self) -> usize {
        self.initial.len()
    }

    fn is_direct(&self) -> bool {
        true
    }

    fn fill(&self, _: &Batch, pack: usize, Continuous { system, .. }: &Continuous) {
        let n = self.states();
        for (i, column) in self.a.iter().enumerate() {
            column.iter().for_each(|column| system.at(i / n, i % n).copy(&column.row(0)[pack]));
        }
        self.driven.iter().enumerate().for_each(|(input, &state)| system.at(state, n + input).fill(1.0));
    }

    fn start(&self, _: &Batch, pack: usize, states: &[Pack]) {
        states.iter().zip(self.initial.iter()).for_each(|(state, initial)| state.copy(&initial.row(0)[pack]));
    }
}

/// Splits derivatives into A x + f, if A depends on parameters alone and f not on time.
fn affine(compiler: &mut Compiler, slopes: &[Id], states: &[Id], inputs: &[Id], time: Id) -> Option<Affine> {
    let graph = &mut compiler.graph;
    let moving = graph.depending_on(states);
    let keeps_linear = |id: Id| match graph.nodes[id] {
        Node::Apply(Op::If, [condition, ..]) => !moving[condition],
        Node::Apply(op, _) => matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Div),
        _ => true,
    };
    if states.len() > MAX_STATES
        || !graph.needed(slopes).into_iter().all(|id| id != time && (!moving[id] || keeps_linear(id)))
    {
        return None;
    }
    let (zero, one) = (graph.constant(0.0), graph.constant(1.0));
    let columns: Vec<_> = states.iter().map(|&state| graph.rates(slopes, &[(state, one)])).collect();
    let a: Vec<Option<Id>> = (0..states.len()).flat_map(|i| columns.iter().map(move |column| column[i])).collect();
    let varying = graph.depending_on(&[states, inputs].concat());
    if a.iter().flatten().any(|&id| varying[id]) {
        return None;
    }
    let at_rest = graph.substitute(slopes, &states.iter().map(|&state| (state, zero)).collect::<Vec<_>>());
    Some(Affine { a, f: at_rest.into_iter().map(|id| (graph.value(id) != Some(0.0)).then_some(id)).collect() })
}

impl EquationPlant {
    pub fn new(plant: &Plant, dynamics: &Dynamics, terminals: Terminals, timeline: &Timeline) -> Self {
        let width = terminals.outputs[0].width();
        let columns = |count: usize| (0..count).map(|_| Column::held(width)).collect::<Vec<_>>();
        let mut compiler = Compiler::new(Shape { width, rows: 1 }, timeline.dt());
        plant.params.numbers().for_each(|(name, param)| compiler.define_param(name, param));
        let initial: Rc<[Column]> = columns(dynamics.states.len()).into();
        let mut start: Vec<(Id, Column)> = dynamics
            .states
            .iter()
            .zip(initial.iter())
            .map(|((_, value), to)| (compiler.add(&value.expr), to.clone()))
            .collect();

        let (time, held, state_columns) = (Column::held(width), columns(plant.inputs.len()), columns(initial.len()));
        let mut arriving: Vec<Id> = terminals.inputs.iter().map(|input| compiler.column(input)).collect();
        if let Some(disturbance) = &terminals.disturbance {
            let disturbance = compiler.column(disturbance);
            arriving[0] = compiler.graph.binary(Op::Add, arriving[0], disturbance);
        }
        let latch = compiler.compile(&arriving.into_iter().zip(held.clone()).collect::<Vec<_>>());
        let t = compiler.define_column("t", &time);
        let inputs: Vec<Id> =
            plant.inputs.iter().zip(&held).map(|(name, column)| compiler.define_column(&name.text, column)).collect();
        let states: Vec<Id> = dynamics
            .states
            .iter()
            .zip(&state_columns)
            .map(|((name, _), column)| compiler.define_column(&name.text, column))
            .collect();
        for (name, formula) in &dynamics.lets {
            let id = compiler.add(&formula.expr);
            compiler.define(&name.text, id);
        }
        let slopes: Vec<Id> = dynamics.derivatives.iter().map(|(_, formula)| compiler.add(&formula.expr)).collect();
        let outputs: Vec<_> =
            dynamics.outputs.iter().map(|(_, formula)| compiler.add(&formula.expr)).zip(terminals.outputs).collect();

        let motion = if states.is_empty() {
            Motion::Still
        } else if let Some(Affine { a, f }) = affine(&mut compiler, &slopes, &states, &inputs, t) {
            let cells: Vec<Option<Column>> = a.iter().map(|cell| cell.map(|_| Column::held(width))).collect();
            start.extend(a.into_iter().flatten().zip(cells.iter().flatten().cloned()));
            let driven: Vec<usize> = (0..f.len()).filter(|&state| f[state].is_some()).collect();
            let forces = columns(driven.len());
            let forcing = compiler.compile(&f.into_iter().flatten().zip(forces.clone()).collect::<Vec<_>>());
            let terminals = Terminals { inputs: forces, disturbance: None, outputs: state_columns };
            let model = Box::new(AffineColumns { a: cells, driven, initial });
            Motion::Linear {
                forcing,
                plant: Box::new(Linear::new(model, plant.params.vary(), None, terminals, timeline)),
            }
        } else {
            let system =
                System { compiler: compiler.clone(), slopes, states, t, time: time.clone(), point: state_columns };
            Motion::Integrated(Box::new(Integrator::new(system, initial, timeline.dt())))
        };
        Self { time, latch, held, start: compiler.compile(&start), outputs: compiler.compile(&outputs), motion }
    }
}

impl Block for EquationPlant {
    fn reset(&mut self, batch: &Batch) {
        self.held.iter().for_each(|input| input.fill(0, 0.0));
        [&self.latch, &self.start, &self.outputs].iter().for_each(|program| program.reset(batch));
        self.start.run(0);
        match &mut self.motion {
            Motion::Still => {}
            Motion::Linear { forcing, plant } => {
                forcing.reset(batch);
                plant.reset(batch);
            }
            Motion::Integrated(integrator) => integrator.reset(batch),
        }
    }

    fn step(&mut self, row: Row, batch: &Batch) {
        self.time.fill(0, row.t);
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
            Motion::Integrated(integrator) => integrator.advance(row, batch),
        }
    }

    fn flush(&mut self) {
        match &mut self.motion {
            Motion::Still => {}
            Motion::Linear { plant, .. } => plant.flush(),
            Motion::Integrated(integrator) => integrator.flush(),
        }
    }
}
