//! One attempt at a substep, in each lane that waits for one: its length, whether it stands, and what comes next.
//!
//! A tick begins with the explicit method, which is the cheaper way through the transient of a new input. A lane whose
//! steps are then held back by stability goes on with the implicit one.

use super::explicit::{self, Attempt, NEARLY_UNSTABLE};
use super::failure::{self, Tried};
use super::guards::{Guard, Guarded, Kind};
use super::tolerance::{
    CLOSER_LOOK, FLOOR, FORESEEN_SHARE, HAIR_OF_TICK, HAIR_OF_TIME, LAST_TERM, LAYER, MOST_SUBSTEPS, ROUGH_ERROR,
    ROUNDING_OF_VALUE, SUBSTEP,
};
use super::{implicit, noise, vanishing};
use crate::compile::{Routine, Value};
use crate::expr::Op;
use crate::lanes::Column;

/// A state may near a switch for ever without reaching it. After so many attempts in a tick, it is allowed to step past.
const ATTEMPTS_WITHOUT_SLACK: f64 = 24.0;

/// Of each so many windows of so many attempts, the second is a closer look.
const LOOK_EVERY: f64 = 16.0;
const LOOK_ATTEMPTS: f64 = 256.0;

/// In seconds. A step this short has no room for a closer look.
const SHORTEST_LOOK: f64 = 1e-100;

/// The implicit method takes over after so many steps that stability held back, if so many more would be needed.
const STIFF_STEPS: f64 = 10.0;
const STEPS_WORTH_SAVING: f64 = 30.0;

/// A step that crosses a switch is this many hairs long.
const CROSSING_HAIRS: f64 = 4.0;

/// What a lane is doing in a tick. A column holds it as a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Done,
    Explicit,
    Implicit,
    /// Its true solution leaves the range of a double.
    Diverged,
    /// It has come to a point past which its equations have no solution.
    Undefined,
    OutOfSubsteps,
}

impl Phase {
    pub const FAILURES: [Self; 3] = [Self::Diverged, Self::Undefined, Self::OutOfSubsteps];

    pub fn number(self) -> f64 {
        f64::from(self as u8)
    }
}

/// The columns that the tick, the attempts and their driver share.
#[derive(Clone)]
pub struct Columns {
    pub states: Vec<Column>,
    pub initial: Vec<Column>,
    pub ranges: Vec<Column>,
    /// For each state, one over what the tick's own step may err by.
    pub weights: Vec<Column>,
    pub phase: Column,
    /// The time at which the tick began, and the seconds of it that are covered.
    pub start: Column,
    pub elapsed: Column,
    /// The length that error control would give the next substep.
    pub proposal: Column,
    pub attempts: Column,
    pub stiff_steps: Column,
}

struct Control<'a, 's> {
    guarded: &'a Guarded<'s>,
    /// The shortest time that is told from none.
    hair: Value<'s>,
    step: Value<'s>,
    end_time: Value<'s>,
}

/// How a substep fared at the switches.
struct Crossings<'s> {
    /// The share of it that came before the first switch that it passed by too much; 1 if there is none.
    share: Value<'s>,
    crosses_pole: Value<'s>,
}

/// Ends a substep just short of the nearest guard, or if it starts there, just past it.
fn foresee<'s>(guarded: &Guarded<'s>, step: Value<'s>, hair: Value<'s>, attempts: Value<'s>) -> Value<'s> {
    let is_early = attempts.below(ATTEMPTS_WITHOUT_SLACK);
    let horizon_of = |guard: &Guard<'s>| match guard.is_of_time || guard.kind == Kind::Stride {
        true => guard.horizon(step.scope.constant(0.0)),
        false => guard.horizon(is_early.select(0.0, guarded.system.uncertainty(guard.gap, LAYER))),
    };
    let Some(horizon) = guarded.guards.iter().map(horizon_of).reduce(Value::min_or) else { return step };
    let limit = horizon.above(2.0 * hair).select(horizon - hair, CROSSING_HAIRS * hair);
    // A switch at the very end of the step is left for the next.
    (horizon + hair).below(step).select(limit.min_or(step), step)
}

/// The share of its tolerance that an attempt is held to.
///
/// Friction that is smoothed over less than the tolerance looks like a switch, and steps hop over it without end. A closer
/// look lands within it, where the implicit method can take over.
fn strictness(attempts: Value<'_>) -> Value<'_> {
    let window = (attempts * (1.0 / LOOK_ATTEMPTS)).unary(Op::Floor);
    (window - (window * (1.0 / LOOK_EVERY)).unary(Op::Floor) * LOOK_EVERY).equals(1.0).select(CLOSER_LOOK, 1.0)
}

impl<'s> Control<'_, 's> {
    fn at_end(&self, values: &[Value<'s>], states: &[Value<'s>]) -> Vec<Value<'s>> {
        self.guarded.system.at(values, states, self.end_time, &self.guarded.modes)
    }

    fn crossings(&self, states: &[Value<'s>]) -> Crossings<'s> {
        let Guarded { system, guards, surfaces, .. } = self.guarded;
        let mut share = system.scope.constant(1.0);
        let mut crosses_pole = system.scope.constant(0.0);
        for guard in guards.iter().filter(|guard| guard.kind != Kind::Stride) {
            let (before, after) = (guard.gap, self.at_end(&[guard.gap], states)[0]);
            let crosses = (before.unary(Op::Sign) - after.unary(Op::Sign)).abs().above(0.0);
            if guard.kind == Kind::Pole {
                crosses_pole = crosses_pole | crosses;
                continue;
            }
            if guard.kind == Kind::Corner {
                // A gap that set out one way and ends on the other side has a pulse between, which no stage may have seen.
                let turned_back = (before * guard.rate).at_least(0.0) & (after * guard.rate).below(0.0);
                let is_clear = after.abs().above(system.uncertainty(before, SUBSTEP));
                let is_long = self.step.above((CROSSING_HAIRS + 1.0) * self.hair);
                share = (turned_back & is_clear & is_long).select(share.min_or(0.5), share);
                continue;
            }
            let until = before / (before - after);
            let is_barely_past = after.abs().at_most(system.uncertainty(before, SUBSTEP))
                | (self.step * (1.0 - until)).at_most((CROSSING_HAIRS + 1.0) * self.hair);
            share = (crosses & !is_barely_past & !guard.is_held).select(until.min_or(share), share);
        }
        // A state that has left its layer must be getting the whole of its own side's derivatives.
        for surface in surfaces {
            let [gap, blend] = self.at_end(&[surface.gap, surface.share], states)[..] else { continue };
            let is_astray = surface.holds & gap.abs().above(2.0 * surface.layer) & !blend.equals(gap.above(0.0));
            share = is_astray.select(share.min_or(0.5), share);
        }
        Crossings { share, crosses_pole }
    }

    /// How far each state is sure to move, from a substep that may be too rough to stand; 0 where it does not tell.
    ///
    /// A state that leaves rest has no range to take its tolerance from. One digit of its movement gives it one, if
    /// every state is right to that digit and this one is still gathering speed.
    fn foreseen_ranges(&self, attempt: &Attempt<'s>, crossed_none: Value<'s>) -> Vec<Value<'s>> {
        let system = &self.guarded.system;
        let moved: Vec<Value> = attempt.states.iter().zip(&system.states).map(|(&new, &old)| new - old).collect();
        let mut is_rough = crossed_none;
        for (i, error) in attempt.errors.iter().enumerate() {
            is_rough = is_rough & error.abs().at_most((system.ranges[i] + moved[i].abs()) * ROUGH_ERROR);
        }
        let foreseen = |(moved, &slope): (Value<'s>, &Value<'s>)| {
            let speeds_up = (moved * (self.step * slope - moved)).above(0.0);
            (is_rough & speeds_up).select(moved.abs() * FORESEEN_SHARE, 0.0)
        };
        moved.into_iter().zip(&attempt.slopes).map(foreseen).collect()
    }

    /// Puts states exactly on the surfaces that hold them, and at zero under a root that they have only just passed.
    fn settle(&self, attempt: &Attempt<'s>) -> Vec<Value<'s>> {
        let Guarded { system, surfaces, .. } = self.guarded;
        let mut states = attempt.states.clone();
        let mut close = |gap: Value<'s>, should: &dyn Fn(Value<'s>, Value<'s>) -> Value<'s>| {
            let gradient = system.gradient(gap);
            let Some(&(place, _)) = gradient.first() else { return };
            let values: Vec<Value> = [gap].into_iter().chain(gradient.iter().map(|&(_, rate)| rate)).collect();
            let values = self.at_end(&values, &states);
            let speeds = gradient.iter().zip(&values[1..]).map(|(&(state, _), &rate)| rate * attempt.slopes[state]);
            let speed = speeds.reduce(|a, b| a + b).unwrap_or(gap);
            let closed = states[place] - values[0] / values[1];
            // What rounding leaves of a state that is taken back to zero is no part of it.
            let closed = closed.abs().below(states[place].abs() * ROUNDING_OF_VALUE).select(0.0, closed);
            states[place] = (should(values[0], speed) & closed.is_finite()).select(closed, states[place]);
        };
        for surface in surfaces {
            // Where the equations say what happens on the surface, they have their say even if the state would pass through.
            let is_near = |gap: Value<'s>| match surface.has_equality {
                true => surface.holds | gap.abs().at_most(surface.layer),
                false => surface.holds,
            };
            close(surface.gap, &|gap, _| is_near(gap) & gap.abs().at_most(surface.gap.abs()));
        }
        for &radicand in &system.radicands {
            let reach = system.uncertainty(radicand, LAYER);
            close(radicand, &|gap, speed| {
                gap.below(0.0) & gap.at_least(-reach) & speed.at_least(0.0) & radicand.at_least(0.0)
            });
        }
        states
    }
}

/// The routine for one of the two methods. `order` is that of the tick's own step.
pub fn routine(guarded: &Guarded, inputs: &[Value], columns: &Columns, method: Phase, order: usize) -> Routine {
    let system = &guarded.system;
    let scope = system.scope;
    let [phase, start, elapsed, proposal, attempts, stiff_steps] =
        [&columns.phase, &columns.start, &columns.elapsed, &columns.proposal, &columns.attempts, &columns.stiff_steps]
            .map(|column| scope.each_row(column));
    let left = system.dt - elapsed;
    let hair = (start.abs() * HAIR_OF_TIME).max_or(system.dt * HAIR_OF_TICK);
    let step = foresee(guarded, proposal.min_or(left), hair, attempts);
    let control = Control { guarded, hair, step, end_time: system.time + step };
    let attempt =
        if method == Phase::Implicit { implicit::attempt(guarded, step) } else { explicit::attempt(guarded, step) };

    // The error as a share of what is allowed: NaN if the step came to a point where anything is not finite.
    let zero = scope.constant(0.0);
    let mut error = zero;
    let mut probes = [zero; 2];
    let strictness = step.above(SHORTEST_LOOK).select(strictness(attempts), 1.0);
    let tolerance = |i: usize| (system.ranges[i] + (attempt.states[i] - system.states[i]).abs()) * SUBSTEP;
    let tolerances: Vec<Value> = (0..system.states.len()).map(tolerance).collect();
    for (i, noise) in noise::passed_on(guarded, step, &attempt.states, &tolerances).into_iter().enumerate() {
        let mut allowed = tolerances[i].mul_add(strictness, noise + FLOOR);
        if let Some(vanishes) = guarded.vanishes[i] {
            let size = vanishing::size(system.states[i], attempt.states[i]);
            allowed = (vanishes & size.below(system.ranges[i])).select(size.mul_add(SUBSTEP, noise), allowed);
        }
        let scale = 1.0 / allowed;
        error = error.max(attempt.errors[i].abs().mul_add(scale, (attempt.states[i] + attempt.slopes[i]) * 0.0));
        for (sum, probe) in probes.iter_mut().zip(attempt.probes.get(i).into_iter().flatten()) {
            *sum = probe.abs().mul_add(scale, *sum);
        }
    }
    let Crossings { share, crosses_pole } = control.crossings(&attempt.states);
    let is_active = phase.equals(method.number());
    let stands = is_active & error.at_most(1.0) & share.equals(1.0);

    let noises = noise::own(guarded, scope.constant(system.dt));
    let foreseen = control.foreseen_ranges(&attempt, is_active & share.equals(1.0) & !crosses_pole);
    let mut routine = Routine::default();
    let mut update =
        |column: &Column, when: Value, new: Value, old: Value| routine.store(column, when.select(new, old));
    for (i, new) in control.settle(&attempt).into_iter().enumerate() {
        let range = (new - scope.each_row(&columns.initial[i])).abs().max_or(system.ranges[i]);
        update(&columns.states[i], stands, new, system.states[i]);
        update(&columns.ranges[i], stands, range, foreseen[i].max_or(system.ranges[i]));
        update(
            &columns.weights[i],
            stands,
            (1.0 / order as f64) / range.mul_add(LAST_TERM, noises[i] + FLOOR),
            scope.each_row(&columns.weights[i]),
        );
    }
    update(&columns.elapsed, stands, elapsed + step, elapsed);
    update(&columns.attempts, is_active, attempts + 1.0, attempts);

    let factor = (0.9 / error.sqrt().sqrt()).max_or(0.1).min_or(5.0);
    // A step that was cut short, by the end of the tick or by a guard, is no reason to propose less.
    let by_error = (stands & factor.at_least(1.0)).select((step * factor).max_or(proposal), step * factor);
    let to_switch = (step * share).max_or(CROSSING_HAIRS * hair).min_or(step * 0.999);
    let next = (error.at_most(1.0) & share.below(1.0)).select(to_switch, by_error).min_or(system.dt);
    update(&columns.proposal, is_active, next, proposal);

    let is_held_back = stands & probes[0].above(probes[1] * NEARLY_UNSTABLE);
    let goes_implicit = match method {
        Phase::Implicit => error.is_finite(),
        _ => stiff_steps.at_least(STIFF_STEPS) & left.above(step * STEPS_WORTH_SAVING),
    };
    let counted = if method == Phase::Implicit { zero } else { stiff_steps + is_held_back };
    update(&columns.stiff_steps, is_active, counted, stiff_steps);

    let diverges = failure::diverges(guarded, inputs);
    let tried = Tried { step, next, hair, error, stands, attempts, crosses_pole: crosses_pole & proposal.below(hair) };
    let is_undefined = failure::is_undefined(guarded, &tried);
    let outcomes = [
        (goes_implicit, Phase::Implicit),
        (attempts.at_least(MOST_SUBSTEPS), Phase::OutOfSubsteps),
        (stands & step.equals(left), Phase::Done),
        (is_undefined, Phase::Undefined),
        (diverges, Phase::Diverged),
    ];
    // A later outcome outranks an earlier one.
    let next_phase = outcomes
        .iter()
        .fold(scope.constant(Phase::Explicit.number()), |phase, (when, then)| when.select(then.number(), phase));
    update(&columns.phase, is_active, next_phase, phase);
    routine
}
