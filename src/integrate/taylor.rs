//! One Taylor step over the whole tick, and its check.
//!
//! The derivatives are worked out again at the step's end. How far they are from the series' own slope there gives the
//! next term, which is added and is the estimate of the error. It also shows any switch that the series passed over.

use super::guards::{Guarded, Kind};
use super::series::{Series, Term};
use super::tolerance::{LAST_TERM, LASTING_TERM, MOST_IN_A_STEP, PASSING_TERM};
use super::vanishing;
use crate::compile::Value;

const HIGHEST_ORDER: usize = 12;

/// A run is taken to last at least this many time constants, whatever its equations say at its start.
const FEWEST_TIME_CONSTANTS: f64 = 10.0;

/// The fastest mode is taken to die away if a state's rate with itself is this share of it.
const DAMPED_SHARE: f64 = 0.75;

/// The rounds of power iteration that are left out, and those that are averaged.
const SETTLING_ROUNDS: usize = 24;
const AVERAGED_ROUNDS: usize = 8;

pub struct Step<'s> {
    pub states: Vec<Value<'s>>,
    pub stands: Value<'s>,
    /// What is left for later steps, if it stands.
    pub credit: Value<'s>,
}

/// An upper bound on the size of a matrix's largest eigenvalue, from the sizes of its cells.
fn fastest_rate(cells: &[(usize, usize, f64)], count: usize) -> f64 {
    let mut vector = vec![1.0; count];
    let mut log_growth = 0.0;
    for round in 0..SETTLING_ROUNDS + AVERAGED_ROUNDS {
        let mut next = vec![0.0; count];
        for &(row, column, size) in cells {
            next[row] += size * vector[column];
        }
        let growth = next.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        vector = next.iter().map(|value| value / growth).collect();
        if round >= SETTLING_ROUNDS {
            log_growth += libm::log(growth);
        }
    }
    libm::exp(log_growth / AVERAGED_ROUNDS as f64)
}

/// The order whose last term should be small enough, for the plan's own values at its start; `None` if none will do.
///
/// It depends on the plan alone. A poor choice costs time, and no accuracy.
pub fn order<'s>(guarded: &Guarded<'s>, initial: &[Value<'s>], rows: u64) -> Option<usize> {
    let system = &guarded.system;
    let at_start = |values: &[Value<'s>]| {
        let numbers = system.scope.nominal(&system.at(values, initial, system.time, &[]));
        numbers.into_iter().map(|number| if number.is_finite() { number.abs() } else { 0.0 })
    };
    let mut places = Vec::new();
    let mut rates = Vec::new();
    for (column, cells) in system.jacobian_columns(&system.slopes).into_iter().enumerate() {
        for (row, rate) in cells.into_iter().enumerate().filter_map(|(row, rate)| Some((row, rate?))) {
            places.push((row, column));
            rates.push(rate);
        }
    }
    let cells: Vec<_> =
        places.into_iter().zip(at_start(&rates)).map(|((row, column), size)| (row, column, size)).collect();
    let strides = guarded.guards.iter().filter(|guard| guard.kind == Kind::Stride && guard.is_of_time);
    let fastest = at_start(&strides.map(|guard| guard.rate).collect::<Vec<_>>())
        .fold(fastest_rate(&cells, initial.len()), f64::max);
    let per_tick = (fastest * system.dt).max((FEWEST_TIME_CONSTANTS / rows as f64).min(0.5));
    // States that drive each other can be quicker than any of them is at rest.
    let lowest = if initial.len() == 1 { 3 } else { 4 };
    let last_term = |order: usize| (1..=order).map(|k| per_tick / k as f64).product::<f64>();
    let fastest_own = cells.iter().filter(|(row, column, _)| row == column).map(|cell| cell.2).fold(0.0, f64::max);
    let wanted = if fastest_own * system.dt >= DAMPED_SHARE * per_tick { PASSING_TERM } else { LASTING_TERM };
    (lowest..=HIGHEST_ORDER).find(|&order| last_term(order) <= wanted)
}

/// `weights` are, for each state, one over its order times the last term that it may have on average.
pub fn step<'s>(guarded: &Guarded<'s>, order: usize, weights: &[Value<'s>], credit: Value<'s>) -> Step<'s> {
    let Guarded { system, slopes, surfaces, guards, .. } = guarded;
    let dt = system.dt;
    let mut series = Series::new(system.moving());
    series.set(system.time, 1, Some(Term::of(system.scope.constant(1.0)).scaled(dt)));
    // For each state, the sum of its terms, and of their slopes at the end.
    let mut moved: Vec<Option<Value>> = vec![None; slopes.len()];
    let mut end_slopes = moved.clone();
    let add = |sum: &mut Option<Value<'s>>, term: Term<'s>| {
        *sum = Some(sum.map_or_else(|| term.whole(), |sum| term.added_to(sum)))
    };
    for k in 1..order {
        for (i, slope) in series.of(slopes, k - 1).into_iter().enumerate() {
            let term = slope.map(|slope| slope.scaled(dt / k as f64));
            series.set(system.states[i], k, term);
            if let Some((term, slope)) = term.zip(slope) {
                add(&mut moved[i], term);
                add(&mut end_slopes[i], slope.scaled(dt));
            }
        }
    }
    let mut states: Vec<Value> =
        system.states.iter().zip(moved.into_iter().flatten()).map(|(&state, moved)| state + moved).collect();
    let end_time = system.time + dt;
    let true_slopes = system.at(slopes, &states, end_time, &[]);
    let mut stands = system.scope.constant(1.0);
    let earned = (states.len() as f64).sqrt();
    let mut spent = system.scope.constant(-earned);
    for (i, end_slope) in end_slopes.into_iter().flatten().enumerate() {
        let defect = Term::of(true_slopes[i]).scaled(dt).added_to(-end_slope);
        spent = defect.abs().mul_add(weights[i], spent);
        if let Some(vanishes) = guarded.vanishes[i] {
            let size = vanishing::size(system.states[i], states[i]);
            stands = stands & (!vanishes | defect.abs().at_most(size * (LAST_TERM * order as f64)));
        }
        states[i] = defect.mul_add(1.0 / order as f64, states[i]);
    }
    stands = stands & spent.at_most(credit.min_or(MOST_IN_A_STEP));
    for guard in guards {
        stands = stands & guard.is_clear_for(dt);
    }
    // Only a substep puts a state exactly on a surface, or on the edge of a root's domain.
    for surface in surfaces.iter().filter(|surface| surface.has_equality) {
        stands = stands & !(surface.holds & !surface.gap.equals(0.0));
    }
    for (before, after) in system.radicands.iter().zip(system.at(&system.radicands, &states, end_time, &[])) {
        stands = stands & !(after.below(0.0) & before.at_least(0.0));
    }
    Step { states, stands, credit: credit - spent }
}
