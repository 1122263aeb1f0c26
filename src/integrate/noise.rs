//! How much of a step's error may be rounding, which no shorter step would mend.
//!
//! A state that starts from rest on a small difference of large terms is at first all rounding, and so is every state
//! that it drives.

use super::guards::Guarded;
use super::tolerance::{ROUNDING_OF_TERMS, ROUNDING_OF_VALUE};
use crate::compile::Value;

/// For each state, the others that drive it, each with the rate of its derivative with that one.
type Drivers<'s> = Vec<Vec<(usize, Value<'s>)>>;

/// What rounding in their own derivatives does to the states in so many seconds.
pub fn own<'s>(guarded: &Guarded<'s>, seconds: Value<'s>) -> Vec<Value<'s>> {
    let terms = guarded.system.scope.rounding(&guarded.slopes);
    let noise = |(state, terms): (&Value<'s>, Value<'s>)| {
        (terms.or_zero() * ROUNDING_OF_TERMS).mul_add(seconds, state.abs() * ROUNDING_OF_VALUE)
    };
    guarded.system.states.iter().zip(terms).map(noise).collect()
}

/// The same over a substep that ends at `end`, with what each state gets from those that drive it.
///
/// A state passes on only the noise that is above its tolerance.
pub fn passed_on<'s>(
    guarded: &Guarded<'s>,
    step: Value<'s>,
    end: &[Value<'s>],
    tolerances: &[Value<'s>],
) -> Vec<Value<'s>> {
    let system = &guarded.system;
    let own = own(guarded, step);
    let mut drivers: Drivers = vec![Vec::new(); own.len()];
    let mut dampings = vec![system.scope.constant(1.0); own.len()];
    for (driver, column) in system.jacobian_columns(&system.slopes).into_iter().enumerate() {
        let (driven, rates): (Vec<_>, Vec<_>) =
            column.into_iter().enumerate().filter_map(|(state, rate)| Some((state, rate?))).unzip();
        for (state, rate) in driven.into_iter().zip(system.at(&rates, end, system.time + step, &guarded.modes)) {
            if state == driver {
                dampings[state] = rate.abs().or_zero().mul_add(step, 1.0);
            } else {
                drivers[state].push((driver, rate.abs().or_zero()));
            }
        }
    }
    let mut noises = own.clone();
    for state in drivers_first(&drivers) {
        let excess = |&(driver, rate): &(usize, Value<'s>)| rate * (noises[driver] - tolerances[driver]).max_or(0.0);
        if let Some(sum) = drivers[state].iter().map(excess).reduce(|a, b| a + b) {
            noises[state] = (sum * step / dampings[state]).or_zero() + own[state];
        }
    }
    noises
}

/// The states, each after those that drive it. If some drive each other, all come twice.
fn drivers_first(drivers: &Drivers) -> Vec<usize> {
    let mut order: Vec<usize> = Vec::new();
    let mut has_loop = false;
    while let Some(first_left) = (0..drivers.len()).find(|state| !order.contains(state)) {
        let is_ready =
            |state: &usize| !order.contains(state) && drivers[*state].iter().all(|(driver, _)| order.contains(driver));
        let ready = (first_left..drivers.len()).find(is_ready);
        has_loop |= ready.is_none();
        order.push(ready.unwrap_or(first_left));
    }
    order.repeat(if has_loop { 2 } else { 1 })
}
