//! When a lane cannot go on: its solution leaves the range of a double, or has come to an end.

use super::guards::{Guarded, Kind};
use super::tolerance::{HAIR_OF_TIME, RUNAWAY, SHORTEST_SUBSTEP, STEEPEST};
use crate::compile::Value;
use crate::expr::Op;

/// A tick that has taken this many attempts, and still finds no finite derivative a hair ahead, is at its domain's edge.
const ATTEMPTS_AT_AN_EDGE: f64 = 5000.0;

/// How an attempt went.
pub struct Tried<'s> {
    /// In seconds: this attempt, the next, and the shortest time that is told from none.
    pub step: Value<'s>,
    pub next: Value<'s>,
    pub hair: Value<'s>,
    /// As a share of what is allowed.
    pub error: Value<'s>,
    pub stands: Value<'s>,
    pub attempts: Value<'s>,
    /// Whether a divisor changed its sign, where error control had already brought the steps below a hair.
    pub crosses_pole: Value<'s>,
}

pub fn diverges<'s>(guarded: &Guarded<'s>, inputs: &[Value<'s>]) -> Value<'s> {
    let mut diverges = inputs.iter().fold(guarded.system.scope.constant(0.0), |any, input| any | !input.is_finite());
    for (&state, &slope) in guarded.system.states.iter().zip(&guarded.slopes) {
        let runs_away = state.abs().above(RUNAWAY) & !(slope * state.unary(Op::Sign)).below(STEEPEST);
        diverges = diverges | !state.is_finite() | runs_away;
    }
    diverges
}

pub fn is_undefined<'s>(guarded: &Guarded<'s>, tried: &Tried<'s>) -> Value<'s> {
    let &Tried { step, next, hair, error, stands, attempts, crosses_pole } = tried;
    let system = &guarded.system;
    let is_stuck = !stands & next.below(SHORTEST_SUBSTEP);
    let is_at_an_edge = error.is_nan() & step.below(hair) & attempts.above(ATTEMPTS_AT_AN_EDGE);
    let mut is_undefined = is_stuck | is_at_an_edge | stands & crosses_pole & step.below(hair);
    for slope in &guarded.slopes {
        is_undefined = is_undefined | slope.is_nan();
    }
    // Steps too short for the time to tell apart would creep past a pole in it unseen.
    let grain = system.time.abs() * HAIR_OF_TIME;
    let of_time = system.scope.depending_on(&[system.time]);
    for pole in guarded.guards.iter().filter(|guard| guard.kind == Kind::Pole && of_time[guard.gap.id]) {
        let is_at_it = pole.gap.abs().at_most(pole.rate.abs() * grain);
        is_undefined = is_undefined | is_at_it & step.below(grain) & error.above(1.0);
    }
    is_undefined
}
