//! A plant's equations, and what they are in a graph.

use super::values::Values;
use crate::compile::Value;
use crate::plan::{Assignments, Name};

#[derive(Clone, Debug)]
pub struct Dynamics {
    pub inputs: Vec<Name>,
    pub states: Assignments,
    pub lets: Assignments,
    /// In the order of `states`.
    pub derivatives: Assignments,
    pub outputs: Assignments,
}

/// What a plant's equations are of.
pub struct Variables<'s> {
    pub states: Vec<Value<'s>>,
    pub inputs: Vec<Value<'s>>,
    pub time: Value<'s>,
}

impl Dynamics {
    /// Adds the variables and each `let` to the parameters' values.
    pub fn define<'a, 's>(&'a self, values: &mut Values<'a, 's>, variables: &Variables<'s>) {
        let states = self.states.iter().map(|(name, _)| name).zip(&variables.states);
        for (name, &value) in states.chain(self.inputs.iter().zip(&variables.inputs)) {
            values.define(&name.text, value);
        }
        values.define("t", variables.time);
        values.assign(&self.lets);
    }
}
