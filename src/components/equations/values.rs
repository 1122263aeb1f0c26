//! What a component's own names stand for in a graph.

use std::collections::HashMap;

use crate::compile::{Scope, Value};
use crate::plan::{Formula, Name, Params};
use crate::sim::Param;

pub struct Values<'a, 's> {
    scope: &'s Scope,
    known: HashMap<&'a str, Value<'s>>,
}

impl<'a, 's> Values<'a, 's> {
    /// `dt` and the parameters, each of which `value` puts in the graph.
    pub fn new(scope: &'s Scope, dt: f64, params: &'a Params, value: impl Fn(Param) -> Value<'s>) -> Self {
        let params = params.numbers().map(|(name, param)| (name, value(param)));
        Self { scope, known: params.chain([("dt", scope.constant(dt))]).collect() }
    }

    pub fn define(&mut self, name: &'a str, value: Value<'s>) {
        self.known.insert(name, value);
    }

    pub fn get(&self, name: &Name) -> Value<'s> {
        self.known[name.text.as_str()]
    }

    /// An expression. The plan's reader has checked that its names are defined.
    pub fn of(&self, formula: &Formula) -> Value<'s> {
        let names: Vec<Value> = formula.expr.names.iter().map(|(name, _)| self.known[name.as_str()]).collect();
        self.scope.expression(&formula.expr, &names)
    }

    pub fn of_all(&self, list: &[(Name, Formula)]) -> Vec<Value<'s>> {
        list.iter().map(|(_, formula)| self.of(formula)).collect()
    }

    /// Carries out assignments, in order.
    pub fn assign(&mut self, list: &'a [(Name, Formula)]) {
        for (name, formula) in list {
            self.define(&name.text, self.of(formula));
        }
    }
}
