//! Any linear plant, advanced exactly for a held input, with an input limit and dead time.

use fearless_simd::prelude::*;

use super::Terminals;
use super::discretise::{self, Matrix};
use super::realise::{BuiltIn, Continuous, Realisation};
use crate::components::linear::{LinearModel, Solver};
use crate::plan::Params;
use crate::sim::{
    Batch, Block, DelayLine, LANES, Pack, Param, Row, Timeline, Vector, clamp, packs, split_ticks, vectorized,
};

pub struct Linear {
    model: Box<dyn Realisation>,
    terminals: Terminals,
    solver: Solver,
    timeline: Timeline,
    limits: Vec<Param>,
    delay: Option<Param>,
    direct: bool,
    states: usize,
    /// States, then inputs, then with a dead time the inputs of the tick before.
    terms: usize,
    /// Each pack's terms.
    values: Vec<Pack>,
    /// Each pack's limit on its inputs.
    limit: Vec<Pack>,
    /// The weights of the terms in the next states: for each pack, or once if all runs have the same.
    transitions: Vec<Matrix>,
    readouts: Vec<Matrix>,
    varies: bool,
    ready: bool,
    lines: Vec<DelayLine>,
    continuous: Continuous,
    work: [Matrix; 3],
}

/// One lane's plant in discrete time.
pub struct Sampled {
    pub states: usize,
    /// Whole ticks of dead time.
    pub delay: u64,
    /// For each next state, the weights of the states, the delayed inputs and, with a dead time, those a tick older.
    pub transition: Vec<Vec<f64>>,
    /// For each output, the weights of the states and of the delayed inputs of the tick before.
    pub readout: Vec<Vec<f64>>,
}

/// The sum of weights times terms, in their order.
#[inline(always)]
pub fn dot<S: Simd>(s: S, weights: &[Pack], terms: &[Vector<S>]) -> Vector<S> {
    dot_onto(weights[0].load(s) * terms[0], &weights[1..], &terms[1..])
}

/// The same, added to `sum` one by one.
#[inline(always)]
pub fn dot_onto<S: Simd>(mut sum: Vector<S>, weights: &[Pack], terms: &[Vector<S>]) -> Vector<S> {
    for i in 0..terms.len() {
        sum += weights[i].load(sum.simd) * terms[i];
    }
    sum
}

impl Linear {
    pub fn built_in(
        model: LinearModel,
        solver: Solver,
        params: &Params,
        terminals: Terminals,
        timeline: &Timeline,
    ) -> Self {
        let delay = Some(params.number("delay")).filter(|delay| !delay.is(0.0));
        let mut linear = Self::new(Box::new(BuiltIn::new(model, params)), params.vary(), delay, terminals, timeline);
        linear.solver = solver;
        linear.limits = ["u_max", "V_max"].iter().filter_map(|name| params.optional(name)).collect();
        linear
    }

    pub(super) fn new(
        model: Box<dyn Realisation>,
        varies: bool,
        delay: Option<Param>,
        terminals: Terminals,
        timeline: &Timeline,
    ) -> Self {
        let (states, inputs, width) = (model.states(), terminals.inputs.len(), terminals.outputs[0].width());
        let terms = states + inputs * if delay.is_some() { 2 } else { 1 };
        let continuous = Continuous {
            system: Matrix::zeros(states, states + inputs),
            readout: Matrix::zeros(terminals.outputs.len(), states + inputs),
        };
        let copies = if varies { width } else { 1 };
        Self {
            direct: model.is_direct(),
            model,
            solver: Solver::Exact,
            timeline: timeline.clone(),
            limits: Vec::new(),
            states,
            terms,
            values: packs(width * terms),
            limit: packs(width),
            transitions: (0..copies).map(|_| Matrix::zeros(states, terms)).collect(),
            readouts: vec![continuous.readout.clone(); copies],
            varies,
            ready: false,
            lines: delay.map(|_| (0..inputs).map(|_| DelayLine::default()).collect()).unwrap_or_default(),
            delay,
            work: [(); 3].map(|()| continuous.system.clone()),
            continuous,
            terminals,
        }
    }

    /// The order of a built-in plant whose output is its first state.
    pub fn plain_order(model: LinearModel, params: &Params) -> Option<usize> {
        let model = BuiltIn::new(model, params);
        model.is_direct().then(|| model.states())
    }

    /// A pack's states.
    #[inline(always)]
    pub fn states(&self, pack: usize) -> &[Pack] {
        &self.values[pack * self.terms..][..self.states]
    }

    /// A pack's [Phi, Gamma], row after row.
    #[inline(always)]
    pub fn transition(&self, pack: usize) -> &[Pack] {
        &self.transitions[if self.varies { pack } else { 0 }].cells
    }

    /// Each pack's largest input, which may be infinite.
    pub fn limit(&self) -> &[Pack] {
        &self.limit
    }

    /// The past of its first input, if it has a dead time.
    #[inline(always)]
    pub fn delay_line(&self) -> Option<&DelayLine> {
        self.lines.first()
    }

    /// Whether in every lane the first state keeps its whole value, and moves no other.
    pub fn integrates(&self) -> bool {
        let is = |weight: &Pack, value: f64| (0..LANES).all(|lane| weight.get(lane) == value);
        self.transitions.iter().all(|weights| (0..self.states).all(|i| is(weights.at(i, 0), f64::from(i == 0))))
    }

    pub fn sampled(&self, batch: &Batch, lane: usize) -> Sampled {
        let copy = if self.varies { lane / LANES } else { 0 };
        let rows = |matrix: &Matrix| {
            matrix
                .cells
                .chunks(matrix.columns)
                .map(|row| row.iter().map(|cell| cell.get(lane % LANES)).collect())
                .collect()
        };
        let mut readout: Vec<Vec<f64>> = rows(&self.readouts[copy]);
        readout.iter_mut().enumerate().filter(|_| self.direct).for_each(|(i, weights)| weights[i] = 1.0);
        let delay = self.delay.map_or(0, |delay| split_ticks(batch.value(delay, lane), self.timeline.dt()).0);
        Sampled { states: self.states, delay, transition: rows(&self.transitions[copy]), readout }
    }

    /// A lane's dead time in whole ticks and a fraction. One that outlasts the run is cut to it.
    fn dead_time(&self, batch: &Batch, lane: usize) -> (u64, f64) {
        let (whole, fraction) =
            split_ticks(self.delay.map_or(0.0, |delay| batch.value(delay, lane)), self.timeline.dt());
        (whole.min(self.timeline.rows()), fraction)
    }

    fn discretise(&mut self, batch: &Batch, pack: usize) {
        let Continuous { system, readout } = &self.continuous;
        system.clear();
        readout.clear();
        self.model.fill(batch, pack, &self.continuous);
        self.readouts[pack].cells.clone_from(&readout.cells);

        // The newer of two delayed inputs acts for the last part of the tick.
        let (dt, whole_tick, newer_share, newer_time) =
            (self.timeline.dt(), Pack::default(), Pack::default(), Pack::default());
        whole_tick.fill(dt);
        for lane in (0..LANES).filter(|_| self.delay.is_some()) {
            newer_share.set(lane, 1.0 - self.dead_time(batch, pack * LANES + lane).1);
            newer_time.set(lane, newer_share.get(lane) * dt);
        }
        let [change, newer, spare] = &mut self.work;
        if self.solver == Solver::Euler {
            let mut order: Vec<usize> = (0..self.states).collect();
            if self.model.moves_last_first() {
                order.reverse();
            }
            discretise::euler(system, dt, &order, change);
        } else {
            discretise::exact(system, &whole_tick, change, spare);
            if self.delay.is_some() {
                discretise::exact(system, &newer_time, newer, spare);
            }
        }
        let (transition, inputs) = (&self.transitions[pack], self.terminals.inputs.len());
        vectorized!(s => {
            for i in 0..self.states {
                for j in 0..system.columns {
                    let whole = change.at(i, j).load(s);
                    transition.at(i, j).store(whole + f64::from(i == j));
                    if j >= self.states && self.delay.is_some() {
                        let part = if self.solver == Solver::Euler { whole * newer_share.load(s) } else { newer.at(i, j).load(s) };
                        transition.at(i, j).store(part);
                        transition.at(i, j + inputs).store(whole - part);
                    }
                }
            }
        });
    }

    /// Puts the inputs that reach the plant in this tick among the terms.
    #[inline(always)]
    fn take_inputs<S: Simd>(&mut self, s: S, slot: usize) {
        self.lines.iter().for_each(DelayLine::turn);
        let disturbance = self.terminals.disturbance.as_ref().map(|column| column.row(slot));
        let inputs = self.terminals.inputs.len();
        for (i, column) in self.terminals.inputs.iter().enumerate() {
            let (line, limited) = (self.lines.get(i), self.limit[0].get(0) < f64::INFINITY);
            for (pack, (terms, input)) in self.values.chunks_exact(self.terms).zip(column.row(slot)).enumerate() {
                let mut input = input.load(s);
                if limited {
                    let limit = self.limit[pack].load(s);
                    input = clamp(input, -limit, limit);
                }
                if let Some(disturbance) = disturbance {
                    input += disturbance[pack].load(s);
                }
                if let Some(line) = line {
                    let [newer, older] = line.pass(pack, input);
                    terms[self.states + inputs + i].store(older);
                    input = newer;
                }
                terms[self.states + i].store(input);
            }
        }
    }

    /// Moves the states on, with `K` terms in registers.
    #[inline(always)]
    fn transit<S: Simd, const K: usize>(&self, s: S) {
        for (pack, values) in self.values.as_chunks::<K>().0.iter().enumerate() {
            let mut terms = [Vector::splat(s, 0.0); K];
            for i in 0..K {
                terms[i] = values[i].load(s);
            }
            for (state, weights) in values.iter().zip(self.transition(pack).as_chunks::<K>().0) {
                state.store(dot(s, weights, &terms));
            }
        }
    }

    /// Sets `outputs` to a matrix times a pack's terms, with the sums of [`dot`].
    #[inline(always)]
    fn multiply<S: Simd>(&self, s: S, matrix: &[Pack], columns: usize, pack: usize, output: impl Fn(usize, Vector<S>)) {
        let terms = &self.values[pack * self.terms..][..columns];
        for (i, weights) in matrix.chunks_exact(columns).enumerate() {
            let mut sum = weights[0].load(s) * terms[0].load(s);
            for (weight, term) in weights[1..].iter().zip(&terms[1..]) {
                sum += weight.load(s) * term.load(s);
            }
            output(i, sum);
        }
    }
}

impl Block for Linear {
    fn reset(&mut self, batch: &Batch) {
        let width = self.limit.len();
        if self.varies || !self.ready {
            self.model.prepare(batch);
            (0..self.transitions.len()).for_each(|pack| self.discretise(batch, pack));
            for lane in 0..width * LANES {
                let limit =
                    self.limits.iter().map(|&limit| batch.value(limit, lane)).fold(self.model.limit(lane), f64::min);
                self.limit[lane / LANES].set(lane % LANES, limit);
            }
            self.ready = true;
        }
        self.values.iter().for_each(|value| value.fill(0.0));
        (0..width).for_each(|pack| self.model.start(batch, pack, self.states(pack)));
        let mut lines = std::mem::take(&mut self.lines);
        lines.iter_mut().for_each(|line| line.reset(width, |lane| self.dead_time(batch, lane).0));
        self.lines = lines;
    }

    fn step(&mut self, row: Row, _: &Batch) {
        let outputs = &self.terminals.outputs;
        vectorized!(s => {
            if self.direct {
                for (i, column) in outputs.iter().enumerate() {
                    for (output, values) in column.row(row.slot).iter().zip(self.values.chunks_exact(self.terms)) {
                        output.store(values[i].load(s));
                    }
                }
                return;
            }
            for pack in 0..self.limit.len() {
                let readout = &self.readouts[if self.varies { pack } else { 0 }];
                self.multiply(s, &readout.cells, readout.columns, pack, #[inline(always)] |i, sum| outputs[i].row(row.slot)[pack].store(sum));
            }
        });
    }

    fn advance(&mut self, row: Row, _: &Batch) {
        vectorized!(s => {
            self.take_inputs(s, row.slot);
            match self.terms {
                2 => self.transit::<_, 2>(s),
                3 => self.transit::<_, 3>(s),
                4 => self.transit::<_, 4>(s),
                5 => self.transit::<_, 5>(s),
                6 => self.transit::<_, 6>(s),
                7 => self.transit::<_, 7>(s),
                8 => self.transit::<_, 8>(s),
                9 => self.transit::<_, 9>(s),
                10 => self.transit::<_, 10>(s),
                terms => {
                    let next = &self.work[0].cells;
                    for pack in 0..self.limit.len() {
                        self.multiply(s, self.transition(pack), terms, pack, #[inline(always)] |i, sum| next[i].store(sum));
                        self.states(pack).iter().zip(next).for_each(|(state, next)| state.copy(next));
                    }
                }
            }
        });
    }

    fn flush(&mut self) {
        vectorized!(s => {
            for value in &self.values {
                value.flush(s);
            }
        });
    }
}
