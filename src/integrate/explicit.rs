//! One substep of Dormand and Prince's explicit pair, of orders 5 and 4.

use super::guards::Guarded;
use super::tolerance::STEEPEST;
use crate::compile::Value;

const STAGES: usize = 7;
const TIMES: [f64; STAGES] = [0.0, 0.2, 0.3, 0.8, 8.0 / 9.0, 1.0, 1.0];
const WEIGHTS: [&[f64]; STAGES] = [
    &[],
    &[0.2],
    &[3.0 / 40.0, 9.0 / 40.0],
    &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
    &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
    &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
    &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
];
const ERROR: [f64; STAGES] =
    [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0];

/// The method is stable up to a step of 3.3 time constants. From this many on, a step counts as held back by that.
pub const NEARLY_UNSTABLE: f64 = 2.5;

/// What a method makes of one substep.
pub struct Attempt<'s> {
    pub states: Vec<Value<'s>>,
    /// Each state's estimated error.
    pub errors: Vec<Value<'s>>,
    /// The derivatives at the end.
    pub slopes: Vec<Value<'s>>,
    /// For each state, two differences between nearby points: of its slope times the step, and of its value.
    pub probes: Vec<[Value<'s>; 2]>,
}

/// Derivatives that tell a direction even where they overflow.
pub fn saturated<'s>(slopes: Vec<Value<'s>>) -> Vec<Value<'s>> {
    slopes.into_iter().map(|slope| slope.clamp(-STEEPEST, STEEPEST)).collect()
}

/// The sum of weights times one state's part of each stage.
pub fn weighted<'s>(weights: &[f64], stages: &[Vec<Value<'s>>], state: usize) -> Option<Value<'s>> {
    let terms = weights.iter().zip(stages).filter(|(weight, _)| **weight != 0.0);
    terms.fold(None, |sum, (&weight, stage)| {
        Some(sum.map_or_else(|| stage[state] * weight, |sum| stage[state].mul_add(weight, sum)))
    })
}

pub fn attempt<'s>(guarded: &Guarded<'s>, step: Value<'s>) -> Attempt<'s> {
    let system = &guarded.system;
    let each_state = || 0..system.states.len();
    let mut stages = vec![saturated(guarded.slopes.clone())];
    let mut points = vec![system.states.clone()];
    for stage in 1..STAGES {
        let moved = |i| weighted(WEIGHTS[stage], &stages, i).map(|slope| step.mul_add(slope, system.states[i]));
        let point: Vec<Value> = each_state().filter_map(moved).collect();
        stages.push(saturated(guarded.slopes_at(&point, step.mul_add(TIMES[stage], system.time))));
        points.push(point);
    }
    // The last two stages are at one time, so their slopes differ by the fastest rate times their distance.
    let (last, before) = (STAGES - 1, STAGES - 2);
    Attempt {
        errors: each_state().filter_map(|i| Some(step * weighted(&ERROR, &stages, i)?)).collect(),
        probes: each_state()
            .map(|i| [step * (stages[last][i] - stages[before][i]), points[last][i] - points[before][i]])
            .collect(),
        states: points.swap_remove(last),
        slopes: stages.swap_remove(last),
    }
}
