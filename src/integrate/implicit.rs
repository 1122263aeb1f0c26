//! One substep of Rodas3, an L-stable Rosenbrock pair of orders 3 and 2 (Sandu and others, 1997).

use super::explicit::{Attempt, saturated, weighted};
use super::guards::Guarded;
use super::linear_system::{Factors, Sparse};
use crate::compile::Value;

const STAGES: usize = 4;
const GAMMA: f64 = 0.5;
const TIMES: [f64; STAGES] = [0.0, 0.0, 1.0, 1.0];
/// The weights of earlier increments in each stage's point, and in its right-hand side.
const POINT: [&[f64]; STAGES] = [&[], &[0.0], &[2.0, 0.0], &[2.0, 0.0, 1.0]];
const RIGHT: [&[f64]; STAGES] = [&[], &[4.0], &[1.0, -1.0], &[1.0, -1.0, -8.0 / 3.0]];
/// The weight of the derivatives' own change with time.
const DRIFT: [f64; STAGES] = [0.5, 1.5, 0.0, 0.0];

pub fn attempt<'s>(guarded: &Guarded<'s>, step: Value<'s>) -> Attempt<'s> {
    let system = &guarded.system;
    let count = system.states.len();
    let zero = system.scope.constant(0.0);
    let per_step = 1.0 / step;
    // A root has no finite slope at zero. The method then does without it, as an explicit one does.
    let columns = system.jacobian_columns(&guarded.slopes);
    let mut matrix: Sparse =
        (0..count).map(|i| columns.iter().map(|column| Some(-column[i]?.or_zero())).collect()).collect();
    let own_rates: Vec<Value> = (0..count).map(|i| matrix[i][i].unwrap_or(zero)).collect();
    let diagonal = |own_rate: Value<'s>| per_step.mul_add(1.0 / GAMMA, own_rate);
    for (i, row) in matrix.iter_mut().enumerate() {
        row[i] = Some(diagonal(own_rates[i]));
    }
    let factors = Factors::of(matrix);
    let drifts = system.scope.rates(&guarded.slopes, &[(system.time, system.scope.constant(1.0))]);

    let mut increments: Vec<Vec<Value>> = Vec::new();
    let mut point = system.states.clone();
    for stage in 0..STAGES {
        for (i, value) in point.iter_mut().enumerate() {
            *value = weighted(POINT[stage], &increments, i).map_or(system.states[i], |moved| system.states[i] + moved);
        }
        let time = if TIMES[stage] == 0.0 { system.time } else { system.time + step };
        let mut right = saturated(guarded.slopes_at(&point, time));
        for (i, value) in right.iter_mut().enumerate() {
            if let Some(earlier) = weighted(RIGHT[stage], &increments, i) {
                *value = earlier.mul_add(per_step, *value);
            }
            if let Some(drift) = drifts[i].filter(|_| DRIFT[stage] != 0.0) {
                *value = drift.or_zero().mul_add(step * DRIFT[stage], *value);
            }
        }
        increments.push(factors.solve(right));
    }
    let last = &increments[STAGES - 1];
    let states: Vec<Value> = point.iter().zip(last).map(|(&value, &increment)| value + increment).collect();
    let end_time = system.time + step;
    // The estimate is damped by the stiffness at the start. If that has gone by the end, as a diode's does, so has the damping.
    let end_rates = system.at(&own_rates, &states, end_time, &guarded.modes);
    let undamped = |i: usize| last[i] * (diagonal(own_rates[i]) / diagonal(end_rates[i])).abs().max_or(1.0);
    Attempt {
        errors: (0..count).map(undamped).collect(),
        slopes: saturated(guarded.slopes_at(&states, end_time)),
        states,
        probes: Vec::new(),
    }
}
