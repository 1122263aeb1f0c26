//! A linear model in discrete time, for each lane of a batch.

use super::exponential::{self, Matrix};
use super::{Continuous, Realisation, Solver};
use crate::lanes::{LANES, Pack, vectorized};
use crate::plan::Params;
use crate::sim::{Batch, Param, split_ticks};

/// A weight of a plant in discrete time, over all runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    Fixed(f64),
    Swept,
}

/// Rows of weights: of the next states, and of the outputs.
pub struct Pattern {
    pub transition: Vec<Vec<Weight>>,
    pub readout: Vec<Vec<Weight>>,
}

pub struct Sampled {
    model: Box<dyn Realisation>,
    solver: Solver,
    dt: f64,
    pub delay: Option<Param>,
    /// One more than the place of the last swept path among its parameters; 0 if there is none.
    swept_paths: usize,
    continuous: Continuous,
    /// For each pack, or once if all runs are alike: the weights in the next states of the states, of the delayed
    /// inputs and, with a dead time, of those a tick older.
    transitions: Vec<Matrix>,
    /// Likewise the weights in the outputs of the states, and of the delayed inputs of the tick before.
    readouts: Vec<Matrix>,
}

impl Sampled {
    pub fn new(model: Box<dyn Realisation>, params: &Params, [inputs, outputs]: [usize; 2], dt: f64) -> Self {
        let states = model.states();
        Self {
            model,
            solver: Solver::Exact,
            dt,
            delay: None,
            swept_paths: params.all().filter_map(|param| Some(param.swept? + 1)).max().unwrap_or(0),
            continuous: Continuous {
                system: Matrix::zeros(states, states + inputs),
                readout: Matrix::zeros(outputs, states + inputs),
            },
            transitions: Vec::new(),
            readouts: Vec::new(),
        }
    }

    pub fn with(self, solver: Solver, delay: Option<Param>) -> Self {
        Self { solver, delay, ..self }
    }

    /// Takes the model to differ from run to run, whatever is swept.
    pub fn unlike_in_each_run(self) -> Self {
        Self { swept_paths: self.swept_paths.max(1), ..self }
    }

    pub fn states(&self) -> usize {
        self.continuous.system.rows
    }

    fn inputs(&self) -> usize {
        self.continuous.system.columns - self.states()
    }

    fn terms(&self) -> usize {
        self.states() + self.inputs() * if self.delay.is_some() { 2 } else { 1 }
    }

    pub fn transition(&self, pack: usize) -> &Matrix {
        &self.transitions[pack.min(self.transitions.len() - 1)]
    }

    pub fn readout(&self, pack: usize) -> &Matrix {
        &self.readouts[pack.min(self.readouts.len() - 1)]
    }

    /// A lane's dead time in whole ticks and a fraction.
    pub fn dead_time(&self, batch: &Batch, lane: usize) -> (u64, f64) {
        split_ticks(self.delay.map_or(0.0, |delay| batch.value(delay, lane)), self.dt)
    }

    fn fill(&self, batch: &Batch, pack: usize) {
        self.continuous.system.clear();
        self.continuous.readout.clear();
        self.model.fill(batch, pack, &self.continuous);
    }

    /// Takes a batch's parameters.
    pub fn reset(&mut self, batch: &Batch) {
        if self.swept_paths == 0 && !self.transitions.is_empty() {
            return;
        }
        self.model.prepare(batch);
        let packs = if self.swept_paths == 0 { 1 } else { batch.samples.len() / LANES };
        let mut work = [(); 3].map(|()| self.continuous.system.clone());
        self.transitions.resize(packs, Matrix::zeros(self.states(), self.terms()));
        self.readouts.resize(packs, self.continuous.readout.clone());
        for pack in 0..packs {
            self.fill(batch, pack);
            self.readouts[pack].cells.clone_from(&self.continuous.readout.cells);
            self.discretise(batch, pack, &mut work);
        }
    }

    fn discretise(&self, batch: &Batch, pack: usize, [change, newer, spare]: &mut [Matrix; 3]) {
        let system = &self.continuous.system;
        // The newer of two delayed inputs acts for the last part of the tick.
        let [whole_tick, newer_share, newer_time] = [(); 3].map(|()| Pack::default());
        whole_tick.fill(self.dt);
        for lane in (0..LANES).filter(|_| self.delay.is_some()) {
            newer_share.set(lane, 1.0 - self.dead_time(batch, pack * LANES + lane).1);
            newer_time.set(lane, newer_share.get(lane) * self.dt);
        }
        if self.solver == Solver::Euler {
            let mut order: Vec<usize> = (0..system.rows).collect();
            if self.model.moves_last_first() {
                order.reverse();
            }
            exponential::euler(system, self.dt, &order, change);
        } else {
            exponential::exact(system, &whole_tick, change, spare);
            if self.delay.is_some() {
                exponential::exact(system, &newer_time, newer, spare);
            }
        }
        let transition = &self.transitions[pack];
        vectorized!(s => {
            for i in 0..system.rows {
                for j in 0..system.columns {
                    let whole = change.at(i, j).load(s);
                    transition.at(i, j).store(whole + f64::from(i == j));
                    if j >= system.rows && self.delay.is_some() {
                        let part = if self.solver == Solver::Euler { whole * newer_share.load(s) } else { newer.at(i, j).load(s) };
                        transition.at(i, j).store(part);
                        transition.at(i, j + self.inputs()).store(whole - part);
                    }
                }
            }
        });
    }

    /// Which weights are the same in every run. Most of those are zeros and ones, which cost the tick nothing.
    pub fn pattern(&mut self) -> Pattern {
        // A swept number is taken to be NaN, which marks all that depends on it.
        let unknown = Batch::new(1, self.swept_paths, Default::default());
        for column in &unknown.swept {
            column.fill(0, f64::NAN);
        }
        let is_swept = self.swept_paths > 0;
        let rows = |matrix: &Matrix| -> Vec<Vec<Weight>> {
            let weight = |cell: f64| if cell.is_nan() && is_swept { Weight::Swept } else { Weight::Fixed(cell) };
            (0..matrix.rows).map(|i| (0..matrix.columns).map(|j| weight(matrix.at(i, j).get(0))).collect()).collect()
        };
        if self.swept_paths == 0 {
            self.reset(&unknown);
            return Pattern { transition: rows(&self.transitions[0]), readout: rows(&self.readouts[0]) };
        }
        self.model.prepare(&unknown);
        self.fill(&unknown, 0);
        let (states, inputs) = (self.states(), self.inputs());
        let mut readout = rows(&self.continuous.readout);
        if self.model.may_lose_order() {
            readout[0][states..].fill(Weight::Swept);
        }
        // Over a tick, a term moves each state that it has a path to.
        let is_there = |row: &Vec<Weight>| row.iter().map(|&weight| weight != Weight::Fixed(0.0)).collect();
        let mut reaches: Vec<Vec<bool>> = rows(&self.continuous.system).iter().map(is_there).collect();
        for via in 0..states {
            let sources = reaches[via].clone();
            for row in reaches.iter_mut().filter(|row| row[via]) {
                for (reached, &source) in row.iter_mut().zip(&sources) {
                    *reached |= source;
                }
            }
        }
        let weight = |i: usize, j: usize| match reaches[i][if j < states + inputs { j } else { j - inputs }] {
            true => Weight::Swept,
            false => Weight::Fixed(f64::from(i == j)),
        };
        Pattern {
            transition: (0..states).map(|i| (0..self.terms()).map(|j| weight(i, j)).collect()).collect(),
            readout,
        }
    }
}
