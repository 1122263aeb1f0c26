//! Equations linearised where the run ends, for margins.

use std::rc::Rc;

use crate::compile::Value;
use crate::components::Pins;
use crate::components::linear::{Continuous, MAX_STATES, Realisation, Sampled, SmallSignalPlant};
use crate::expr::Op;
use crate::lanes::LANES;
use crate::margins::{Linearisation, Moment, Network, Slope, SmallSignal, Term};
use crate::sim::{Batch, Tick};

/// One cell of a Jacobian.
struct Cell {
    result: usize,
    variable: usize,
    slope: Slope,
}

/// How each of some results changes with each of some variables.
pub struct Jacobian {
    cells: Vec<Cell>,
    /// For each switch that the variables work: its position, and whether it stands on its edge.
    positions: Vec<Slope>,
    edges: Vec<Slope>,
}

/// The positions and the edges of the switches in `results`.
fn switches<'s>(results: &[Value<'s>], variables: &[Value<'s>]) -> [Vec<Value<'s>>; 2] {
    let Some(scope) = results.first().map(|result| result.scope) else { return Default::default() };
    let moves = scope.depending_on(variables);
    let is_truth = |op| matches!(op, Op::Less | Op::AtMost | Op::Equal | Op::Unequal | Op::And | Op::Or | Op::Not);
    let (mut positions, mut edges) = (Vec::new(), Vec::new());
    // Only a whole condition counts, since a part of one may flicker to no effect.
    let mut used = results.to_vec();
    for value in scope.needed(results).into_iter().filter(|value| moves[value.id]) {
        let Some((op, args @ [a, b, _])) = value.parts().filter(|(op, _)| !is_truth(*op)) else { continue };
        used.extend(args);
        match op {
            Op::Sign => {
                positions.push(value);
                edges.push(a.equals(0.0));
            }
            // Rounding has no slope, though a signal of many steps passes it.
            Op::Floor | Op::Round => edges.push(scope.constant(1.0)),
            Op::Min | Op::Max => edges.push(a.equals(b)),
            _ => {}
        }
    }
    used.retain(|value| moves[value.id] && value.parts().is_some_and(|(op, _)| is_truth(op)));
    used.sort_by_key(|value| value.id);
    used.dedup();
    [[positions, used].concat(), edges]
}

impl Jacobian {
    /// `results` are worked out from the leaves `variables`. In the tick, the first of each pair is the second.
    pub fn new<'s>(
        linear: &Linearisation,
        tick: &mut Tick<'s, '_>,
        [results, variables]: [&[Value<'s>]; 2],
        actual: &[(Value<'s>, Value<'s>)],
    ) -> Self {
        let scope = tick.scope;
        let actually = |value: Value<'s>| scope.substitute(&[value], actual)[0];
        let mut cells = Vec::new();
        for (variable, &leaf) in variables.iter().enumerate() {
            for (result, rate) in scope.rates(results, &[(leaf, scope.constant(1.0))]).into_iter().enumerate() {
                cells.extend(rate.map(|rate| Cell { result, variable, slope: linear.slope(tick, actually(rate)) }));
            }
        }
        let [positions, edges] = switches(results, variables)
            .map(|values| values.into_iter().map(|value| linear.watch(tick, actually(value))).collect());
        Self { cells, positions, edges }
    }

    /// Whether slopes tell the whole answer in a lane. They do not where a switch works as the run ends.
    fn is_whole(&self, lane: usize) -> bool {
        self.cells.iter().all(|cell| cell.slope.range(lane).is_finite())
            && self.positions.iter().all(|position| position.range(lane) == 0.0)
            && !self.edges.iter().any(|edge| edge.ever_held(lane))
    }
}

/// A device's Jacobian: of its next states and then its writes, by its states and then its reads.
pub struct SmallSignalLogic {
    pub jacobian: Jacobian,
    pub states: usize,
    pub pins: Pins,
    pub every: u64,
}

impl SmallSignal for SmallSignalLogic {
    fn write(&mut self, network: &mut Network, _: &Batch, lane: usize, moment: Moment) {
        let Self { ref jacobian, states, ref pins, every } = *self;
        if !jacobian.is_whole(lane) {
            return;
        }
        let first = network.add_variables(states, every);
        // A state's change is written apart from the state, so that an integrator keeps its digits.
        let mut kept = vec![0.0; states];
        for &Cell { result, variable, ref slope } in &jacobian.cells {
            let weight = slope.at(moment, lane);
            let equation = result.checked_sub(states).map_or(first + result, |write| pins.writes[write].0);
            match variable.checked_sub(states) {
                Some(read) => network.reads_by_slope(equation, Term::reading(pins.reads[read], weight)),
                None if variable == result => kept[variable] = weight,
                None => network.reads_by_slope(equation, Term::of(first + variable, weight).delayed(1)),
            }
        }
        for (state, kept) in (first..).zip(kept) {
            network.own(Term::of(state, 1.0 - kept));
            network.own(Term::of(state, kept).differenced(1));
        }
        for write in &pins.writes {
            network.define(write.0, every);
            network.own(Term::of(write.0, 1.0));
        }
    }
}

/// A plant's Jacobian at one moment: of its derivatives and then its outputs, by its states and then its inputs.
struct Tangent {
    jacobian: Rc<Jacobian>,
    states: usize,
    moment: Moment,
}

impl Realisation for Tangent {
    fn states(&self) -> usize {
        self.states
    }

    fn fill(&self, _: &Batch, pack: usize, Continuous { system, readout }: &Continuous) {
        for &Cell { result, variable, ref slope } in &self.jacobian.cells {
            let (matrix, row) = result.checked_sub(self.states).map_or((system, result), |output| (readout, output));
            let weights = std::array::from_fn(|lane| slope.at(self.moment, pack * LANES + lane));
            matrix.at(row, variable).set_all(weights.map(|weight| if weight.is_finite() { weight } else { 0.0 }));
        }
    }
}

pub struct SmallSignalDynamics {
    jacobian: Rc<Jacobian>,
    tangents: [SmallSignalPlant; 3],
}

impl SmallSignalDynamics {
    /// None if the plant has too many states. It is sampled `every` so many rows, which take `dt`.
    pub fn new(jacobian: impl FnOnce() -> Jacobian, states: usize, pins: &Pins, every: u64, dt: f64) -> Option<Self> {
        let jacobian = Rc::new((states <= MAX_STATES).then(jacobian)?);
        let tangents = [Moment::End, Moment::Weakest, Moment::Strongest].map(|moment| {
            let tangent = Box::new(Tangent { jacobian: jacobian.clone(), states, moment });
            let sampled = Sampled::new(tangent, &pins.params, [pins.reads.len(), pins.writes.len()], dt);
            SmallSignalPlant::new(sampled.unlike_in_each_run(), pins, every)
        });
        Some(Self { jacobian, tangents })
    }
}

impl SmallSignal for SmallSignalDynamics {
    fn reset(&mut self) {
        for tangent in &mut self.tangents {
            tangent.reset();
        }
    }

    fn write(&mut self, network: &mut Network, batch: &Batch, lane: usize, moment: Moment) {
        if self.jacobian.is_whole(lane) {
            self.tangents[moment as usize].write(network, batch, lane, moment);
        }
    }
}
