//! Finds the equation plants that are linear in their states, so that they can be advanced exactly.

use std::collections::HashSet;

use super::realise::{Continuous, Realisation};
use crate::expr::{Compiler, Graph, Id, Node, Op, Program};
use crate::sim::{Batch, Column, LANES, Pack};

/// The nodes of x' = A x + f. `None` is zero.
pub(super) struct Affine {
    /// For each derivative, the weight of each variable.
    pub weights: Vec<Vec<Option<Id>>>,
    pub rest: Vec<Option<Id>>,
}

/// Splits derivatives into weighted `variables` and a rest, if no weight depends on those or on `held` values, and
/// nothing on the time.
pub(super) fn split(graph: &mut Graph, slopes: &[Id], variables: &[Id], held: &[Id], time: Id) -> Option<Affine> {
    let moving = graph.depending_on(variables);
    let keeps_linear = |id: Id| match graph.nodes[id] {
        Node::Apply(Op::If, [condition, ..]) => !moving[condition],
        Node::Apply(op, _) => matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Div),
        _ => true,
    };
    if !graph.needed(slopes).into_iter().all(|id| id != time && (!moving[id] || keeps_linear(id))) {
        return None;
    }
    let (zero, one) = (graph.constant(0.0), graph.constant(1.0));
    let columns: Vec<_> = variables.iter().map(|&variable| graph.rates(slopes, &[(variable, one)])).collect();
    let varying = graph.depending_on(&[variables, held].concat());
    if columns.iter().flatten().flatten().any(|&id| varying[id]) {
        return None;
    }
    let rest = graph.substitute(slopes, &variables.iter().map(|&variable| (variable, zero)).collect::<Vec<_>>());
    let mut zeros = HashSet::from([zero]);
    for id in graph.needed(&rest) {
        let vanishes = match graph.nodes[id] {
            Node::Apply(Op::Add | Op::Sub, [a, b, _]) | Node::Apply(Op::If, [_, a, b]) => {
                zeros.contains(&a) && zeros.contains(&b)
            }
            Node::Apply(Op::Mul, [a, b, _]) => zeros.contains(&a) || zeros.contains(&b),
            Node::Apply(Op::Neg | Op::Div, [a, ..]) => zeros.contains(&a),
            _ => graph.value(id) == Some(0.0),
        };
        zeros.extend(vanishes.then_some(id));
    }
    let weights = (0..slopes.len()).map(|i| columns.iter().map(|column| column[i]).collect()).collect();
    Some(Affine { weights, rest: rest.into_iter().map(|id| (!zeros.contains(&id)).then_some(id)).collect() })
}

/// The node that holds `input` between the negative of a limit and that limit, and the limit, if there is one.
pub(super) fn clamp_of(graph: &Graph, slopes: &[Id], input: Id) -> Option<(Id, Id)> {
    let other = |id: Id, op: Op, known: &dyn Fn(Id) -> bool| match graph.nodes[id] {
        Node::Apply(found, [a, b, _]) if found == op => [(a, b), (b, a)].into_iter().find(|pair| known(pair.0)),
        _ => None,
    };
    graph.needed(slopes).into_iter().find_map(|id| {
        let limits = |outer, inner| {
            let (within, first) = other(id, outer, &|within| other(within, inner, &|id| id == input).is_some())?;
            Some((first, other(within, inner, &|id| id == input)?.1))
        };
        let (high, low) = limits(Op::Min, Op::Max).or(limits(Op::Max, Op::Min).map(|(low, high)| (high, low)))?;
        let opposite = graph.nodes[low] == Node::Apply(Op::Neg, [high; 3])
            || graph.value(high).is_some_and(|high| high > 0.0 && graph.value(low) == Some(-high));
        opposite.then_some((id, high))
    })
}

/// Matrices whose cells a program works out from the parameters.
pub(super) struct Worked {
    program: Program,
    /// [A, B], row after row.
    cells: Vec<Vec<Option<Column>>>,
    initial: Vec<Column>,
    limit: Option<Column>,
}

impl Worked {
    pub fn new(
        compiler: &Compiler,
        cells: &[Vec<Option<Id>>],
        initial: &[Id],
        limit: Option<Id>,
        width: usize,
    ) -> Self {
        let mut outputs = Vec::new();
        let mut column = |id: Id| {
            outputs.push((id, Column::held(width)));
            outputs[outputs.len() - 1].1.clone()
        };
        let cells = cells.iter().map(|row| row.iter().map(|cell| cell.map(&mut column)).collect()).collect();
        let (initial, limit) = (initial.iter().map(|&id| column(id)).collect(), limit.map(&mut column));
        Self { program: compiler.compile(&outputs), cells, initial, limit }
    }
}

impl Realisation for Worked {
    fn states(&self) -> usize {
        self.initial.len()
    }

    fn is_direct(&self) -> bool {
        true
    }

    fn prepare(&self, batch: &Batch) {
        self.program.reset(batch);
        self.program.run(0);
    }

    fn limit(&self, lane: usize) -> f64 {
        self.limit.as_ref().map_or(f64::INFINITY, |limit| limit.row(0)[lane / LANES].get(lane % LANES))
    }

    fn fill(&self, _: &Batch, pack: usize, Continuous { system, .. }: &Continuous) {
        for (i, row) in self.cells.iter().enumerate() {
            row.iter()
                .enumerate()
                .for_each(|(j, cell)| cell.iter().for_each(|cell| system.at(i, j).copy(&cell.row(0)[pack])));
        }
    }

    fn start(&self, _: &Batch, pack: usize, states: &[Pack]) {
        states.iter().zip(&self.initial).for_each(|(state, initial)| state.copy(&initial.row(0)[pack]));
    }
}
