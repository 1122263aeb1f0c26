//! Adds a nonlinear plant's advance to the tick, and takes the lanes that its one step fails through substeps.

use std::rc::Rc;

use fearless_simd::prelude::*;

use super::control::{self, Columns, Phase};
use super::guards::Guarded;
use super::system::System;
use super::taylor::{self, Step};
use super::tolerance::{CREDIT, FLOOR, LAST_TERM, MOST_SUBSTEPS};
use crate::compile::{Program, Scope, Value};
use crate::expr::Id;
use crate::lanes::{Column, LANES, vectorized};
use crate::sim::{Batch, Carried, Hook, Row, Status, Tick, Tile};

/// A chain of so many states leaves rest as a high power of the time, so its ranges catch up in these rows too.
const CHAIN_STATES: usize = 3;
const EARLY_ROWS: [u64; 14] = [12, 16, 20, 26, 32, 40, 50, 64, 80, 100, 160, 200, 320, 448];

/// A plant's derivatives, over its carried states and inputs and a leaf that stands for the time.
pub struct Equations<'s> {
    pub states: Vec<Carried<'s>>,
    pub initial: Vec<Value<'s>>,
    /// Each input as it was held over the tick before, which is where the substeps find it.
    pub inputs: Vec<Value<'s>>,
    pub time: Value<'s>,
    pub slopes: Vec<Value<'s>>,
}

/// The same as ids, to outlive the building of the tick.
struct Stored {
    scope: Rc<Scope>,
    states: Vec<Id>,
    ranges: Vec<Id>,
    inputs: Vec<Id>,
    time: Id,
    slopes: Vec<Id>,
}

struct Substeps {
    equations: Stored,
    columns: Columns,
    /// 0 in the lanes that have ended.
    alive: Column,
    credit: Column,
    early_rows: &'static [u64],
    dt: f64,
    order: usize,
    /// For each method, once a lane has needed it: its program, and whether that has this batch's parameters.
    programs: [Option<(Program, bool)>; 2],
}

/// `arriving` are the inputs to hold over this tick, which the caller keeps in `equations.inputs`.
pub fn integrate<'s>(tick: &mut Tick<'s, '_>, equations: Equations<'s>, arriving: &[Value<'s>]) {
    let Equations { states, initial, inputs, time, slopes } = equations;
    let scope: &Scope = tick.scope;
    let dt = tick.timeline.dt();
    let ranges: Vec<Carried> = states.iter().map(|_| tick.carried(0.0)).collect();
    let weights: Vec<Carried> = states.iter().map(|_| tick.carried(1.0 / FLOOR)).collect();
    let [alive, phase, proposal, credit] = [1.0, 0.0, dt, CREDIT].map(|initial| tick.carried(initial));
    let now = |carried: &[Carried<'s>]| carried.iter().map(|each| each.now).collect::<Vec<_>>();
    let guarded = Guarded::new(System::new(now(&states), now(&ranges), time, dt, &slopes));

    let order = taylor::order(&guarded, &initial, tick.timeline.rows());
    let early_rows: &[u64] = if states.len() >= CHAIN_STATES { &EARLY_ROWS } else { &[] };
    for &row in early_rows {
        tick.cut_before(row);
    }
    let new_inputs: Vec<_> = inputs.iter().copied().zip(arriving.iter().copied()).collect();
    let mut fails = alive.now.above(0.0);
    if let Some(order) = order {
        let Step { states: mut values, stands, credit: left } =
            taylor::step(&guarded, order, &now(&weights), credit.now);
        values.extend([left, stands]);
        let mut actual = new_inputs.clone();
        if scope.needed(&values).contains(&time) {
            actual.push((time, tick.time()));
        }
        let values = scope.substitute(&values, &actual);
        let stands = values[states.len() + 1];
        for (state, &next) in states.iter().chain([&credit]).zip(&values) {
            tick.keep(state, stands.select(next, state.now));
        }
        fails = fails & !stands;
    }
    tick.keep(&phase, fails);
    tick.mend_when(fails);
    // An input that makes a derivative NaN or infinite fails the step, and the substeps then spoil the states. There are
    // none after the last row, which a lean rig has no other way to check.
    let causes = scope.substitute(&slopes, &new_inputs);
    for (state, &cause) in states.iter().zip(&causes) {
        tick.never_recovers(state, (!tick.is_lean).then_some(cause).as_slice());
    }

    let columns = |carried: &[Carried]| carried.iter().map(|each| each.column.clone()).collect();
    let ids = |values: &[Value]| values.iter().map(|value| value.id).collect();
    let [start, elapsed, attempts, stiff_steps] = [(); 4].map(|()| scope.memory.held());
    let substeps = Substeps {
        equations: Stored {
            scope: tick.scope.clone(),
            states: ids(&now(&states)),
            ranges: ids(&now(&ranges)),
            inputs: ids(&inputs),
            time: time.id,
            slopes: ids(&slopes),
        },
        columns: Columns {
            states: columns(&states),
            initial: initial.iter().map(|&value| tick.record(value)).collect(),
            ranges: columns(&ranges),
            weights: columns(&weights),
            phase: phase.column,
            start,
            elapsed,
            proposal: proposal.column,
            attempts,
            stiff_steps,
        },
        alive: alive.column,
        credit: credit.column,
        early_rows,
        dt,
        order: order.unwrap_or(1),
        programs: [None, None],
    };
    tick.add_hook(substeps);
}

impl Substeps {
    fn compile(&self, method: Phase) -> Program {
        let Stored { scope, states, ranges, inputs, time, slopes } = &self.equations;
        let time = scope.value(*time);
        let guarded =
            Guarded::new(System::new(scope.values(states), scope.values(ranges), time, self.dt, &scope.values(slopes)));
        let mut routine = control::routine(&guarded, &scope.values(inputs), &self.columns, method, self.order);
        let now = scope.each_row(&self.columns.start) + scope.each_row(&self.columns.elapsed);
        routine.substitute(time, now);
        Program::new(scope, &routine)
    }

    fn attempt(&mut self, method: Phase) {
        let place = usize::from(method == Phase::Implicit);
        let (mut program, is_reset) = self.programs[place].take().unwrap_or_else(|| (self.compile(method), false));
        if !is_reset {
            program.reset();
        }
        program.run(0..1);
        self.programs[place] = Some((program, true));
    }

    /// The method that some lane waits for, and whether any lane has failed.
    fn survey(&self) -> (Option<Phase>, bool) {
        let [mut explicit, mut implicit, mut failed] = [false; 3];
        vectorized!(s => {
            for pack in self.columns.phase.all() {
                let phase = pack.load(s);
                explicit |= phase.simd_eq(Phase::Explicit.number()).any_true();
                implicit |= phase.simd_eq(Phase::Implicit.number()).any_true();
                failed |= phase.simd_gt(Phase::Implicit.number()).any_true();
            }
        });
        (if explicit { Some(Phase::Explicit) } else { implicit.then_some(Phase::Implicit) }, failed)
    }

    #[cold]
    fn end_failed_lanes(&self, row: Row, batch: &Batch) {
        for lane in 0..self.alive.width() * LANES {
            let phase = self.columns.phase.get(0, lane);
            let Some(failure) = Phase::FAILURES.into_iter().find(|failure| failure.number() == phase) else { continue };
            let t = row.t + self.columns.elapsed.get(0, lane);
            let error = |message| Status::Error { row: row.k + 1, message };
            batch.end(
                lane,
                match failure {
                    Phase::Diverged => Status::Diverged { row: row.k + 1 },
                    Phase::Undefined => error(format!(
                        "the plant's equations have no solution past t = {t:.9} s: a divisor reaches zero there, or what stands \
                         under a root or a logarithm goes below it; guard it with `max` or `if`"
                    )),
                    _ => error(format!(
                        "the plant's equations cannot be integrated to tolerance in the tick after t = {} s, within the cap of \
                         {MOST_SUBSTEPS} substeps; shorten `dt`, keep divisors from zero, or smooth a switch with `tanh`",
                        row.t
                    )),
                },
            );
            self.alive.set(0, lane, 0.0);
            for state in &self.columns.states {
                state.set(0, lane, f64::NAN);
            }
        }
    }
}

impl Hook for Substeps {
    fn reset(&mut self, _: &Batch) {
        for (_, is_reset) in self.programs.iter_mut().flatten() {
            *is_reset = false;
        }
    }

    fn feed(&mut self, tile: Tile, _: &Batch) {
        if self.early_rows.contains(&tile.first) {
            self.tidy();
        }
    }

    fn mend(&mut self, row: Row, batch: &Batch) {
        let Columns { start, elapsed, attempts, stiff_steps, phase, .. } = &self.columns;
        let next = row.k + 1;
        let lanes = (0..self.alive.width() * LANES).take_while(|_| batch.any_ended_before(next));
        for lane in lanes.filter(|&lane| batch.rows_of(lane, next + 1) <= next) {
            self.alive.set(0, lane, 0.0);
            phase.set(0, lane, 0.0);
        }
        vectorized!(_ => {
            start.fill(0, row.t);
            elapsed.fill(0, 0.0);
            attempts.fill(0, 0.0);
            stiff_steps.fill(0, 0.0);
        });
        let (mut waiting, mut failed) = (self.survey().0, false);
        while let Some(method) = waiting.filter(|_| !batch.stopped()) {
            self.attempt(method);
            (waiting, failed) = self.survey();
        }
        if failed {
            self.end_failed_lanes(row, batch);
        }
    }

    /// The tick's own step leaves the ranges as they were, which errs on the safe side. They catch up here.
    fn tidy(&mut self) {
        let Columns { states, initial, ranges, weights, .. } = &self.columns;
        let share = LAST_TERM * self.order as f64;
        vectorized!(s => {
            for credit in self.credit.all() {
                credit.store(credit.load(s).min(CREDIT));
            }
            for i in 0..states.len() {
                let ends = states[i].all().iter().zip(initial[i].all());
                for ((state, initial), (range, weight)) in ends.zip(ranges[i].all().iter().zip(weights[i].all())) {
                    let moved = (state.load(s) - initial.load(s)).abs();
                    let is_further = moved.simd_gt(range.load(s));
                    if is_further.any_true() {
                        let growth = (moved - range.load(s)) * share * weight.load(s) + 1.0;
                        weight.store_if(is_further, weight.load(s) / growth);
                        range.store_if(is_further, moved);
                    }
                }
            }
        });
    }
}
