//! A linear plant's part of the tick.

use super::Sampled;
use super::sampled::{Pattern, Weight};
use crate::compile::Value;
use crate::lanes::Column;
use crate::sim::{Batch, Carried, Hook, Past, Tick};

/// Rows of weights. `None` is zero.
type Weights<'s> = Vec<Vec<Option<Value<'s>>>>;

/// A weight that differs between runs, and where it stands in its matrix.
struct SweptWeight {
    column: Column,
    row: usize,
    term: usize,
}

/// Works out each batch's swept weights.
struct Discretiser {
    sampled: Sampled,
    transition: Vec<SweptWeight>,
    readout: Vec<SweptWeight>,
}

impl Hook for Discretiser {
    fn reset(&mut self, batch: &Batch) {
        self.sampled.reset(batch);
        for (weights, matrix) in
            [(&self.transition, Sampled::transition as fn(_, _) -> _), (&self.readout, Sampled::readout)]
        {
            for SweptWeight { column, row, term } in weights {
                for (pack, weight) in column.all().iter().enumerate() {
                    weight.copy(matrix(&self.sampled, pack).at(*row, *term));
                }
            }
        }
    }
}

pub struct LinearLaw<'s> {
    pub states: Vec<Carried<'s>>,
    transition: Weights<'s>,
    readout: Weights<'s>,
    delay: Option<crate::sim::Param>,
}

fn weights<'s>(tick: &Tick<'s, '_>, pattern: Vec<Vec<Weight>>) -> (Weights<'s>, Vec<SweptWeight>) {
    let mut swept = Vec::new();
    let mut value = |row: usize, term: usize, weight: Weight| match weight {
        Weight::Fixed(0.0) => None,
        Weight::Fixed(number) => Some(tick.scope.constant(number)),
        Weight::Swept => {
            let column = tick.scope.memory.held();
            swept.push(SweptWeight { column: column.clone(), row, term });
            Some(tick.scope.each_batch(&column))
        }
    };
    let rows = pattern.into_iter().enumerate();
    let values =
        rows.map(|(i, row)| row.into_iter().enumerate().map(|(j, weight)| value(i, j, weight)).collect()).collect();
    (values, swept)
}

/// The sum of weights times terms, in their order.
fn dot<'s>(weights: &[Option<Value<'s>>], terms: &[Value<'s>]) -> Option<Value<'s>> {
    let products = weights.iter().zip(terms).filter_map(|(&weight, &term)| Some((weight?, term)));
    products.fold(None, |sum, (weight, term)| Some(sum.map_or_else(|| weight * term, |sum| weight.mul_add(term, sum))))
}

impl<'s> LinearLaw<'s> {
    pub fn new(tick: &mut Tick<'s, '_>, mut sampled: Sampled, states: Vec<Carried<'s>>) -> Self {
        let Pattern { transition, readout } = sampled.pattern();
        let (mut transition, swept_transition) = weights(tick, transition);
        let (readout, swept_readout) = weights(tick, readout);
        // A state that is not finite stays so, even if it has no memory.
        for (i, row) in transition.iter_mut().enumerate() {
            row[i].get_or_insert(tick.scope.constant(0.0));
        }
        let delay = sampled.delay;
        if !swept_transition.is_empty() || !swept_readout.is_empty() {
            tick.add_hook(Discretiser { sampled, transition: swept_transition, readout: swept_readout });
        }
        Self { states, transition, readout, delay }
    }

    /// Whether an output reads this term: a state, or after those an input.
    pub fn reads_out(&self, term: usize) -> bool {
        self.readout.iter().any(|row| row[term].is_some())
    }

    /// The outputs, from the states and then the delayed inputs of the tick before.
    pub fn outputs(&self, terms: &[Value<'s>]) -> Vec<Value<'s>> {
        self.readout.iter().map(|row| dot(row, terms).unwrap_or(terms[0].scope.constant(0.0))).collect()
    }

    /// Makes a state that no output would ever show spoil one that is `shown`, if it leaves the range of a double.
    pub fn show_overflows(&mut self, shown: impl Fn(usize) -> bool) {
        let count = self.states.len();
        let mut matters: Vec<bool> = (0..count).map(shown).collect();
        let Some(first) = matters.iter().position(|&matters| matters) else { return };
        let mut pending: Vec<usize> = (0..count).filter(|&i| matters[i]).collect();
        while let Some(i) = pending.pop() {
            for (j, weight) in self.transition[i][..count].iter().enumerate() {
                if weight.is_some() && !std::mem::replace(&mut matters[j], true) {
                    pending.push(j);
                }
            }
        }
        for j in (0..count).filter(|&j| !matters[j]) {
            self.transition[first][j] = Some(self.states[j].now.scope.constant(0.0));
        }
    }

    /// Moves the states on by a tick. Returns the next states, and then the inputs as they reach the plant.
    pub fn advance(&self, tick: &mut Tick<'s, '_>, inputs: &[Value<'s>]) -> Vec<Value<'s>> {
        let mut terms: Vec<Value> = self.states.iter().map(|state| state.now).collect();
        let arriving: Vec<Value> = inputs
            .iter()
            .map(|&input| self.delay.map_or(input, |delay| tick.delayed(input, delay, Past::Zero)))
            .collect();
        terms.extend(&arriving);
        for &input in arriving.iter().filter(|_| self.delay.is_some()) {
            let is_used = self.transition.iter().any(|row| row[terms.len()].is_some());
            terms.push(if is_used { tick.previous(input, Past::Zero) } else { input });
        }
        let mut next: Vec<Value> = self.transition.iter().filter_map(|row| dot(row, &terms)).collect();
        for (state, &next) in self.states.iter().zip(&next) {
            tick.keep(state, next);
            tick.never_recovers(state, &[next]);
        }
        next.extend(arriving);
        next
    }
}
