//! Numbers that are expressions of a plan's `params`.

use super::{Domain, Formula, Number, Params};
use crate::sim::Param;

/// A number that differs between runs, since the `params` in its expression do. It has a swept column of its own.
#[derive(Clone, Debug)]
pub struct Derived {
    formula: Formula,
    operands: Vec<Param>,
    domain: Domain,
}

/// A scenario's derived numbers. Their columns follow those of the sweep's paths.
#[derive(Clone, Debug, Default)]
pub struct Derivations {
    paths: usize,
    numbers: Vec<Derived>,
}

fn operands(formula: &Formula, params: &Params) -> Vec<Param> {
    formula.expr.read_names().map(|name| params.optional(name).unwrap_or(Param::fixed(1.0))).collect()
}

impl Number {
    /// Gives it the value that its expression has with these `params`.
    pub fn evaluate(&mut self, params: &Params) {
        if let Some(formula) = &self.formula {
            let operands = operands(formula, params);
            self.value = formula.expr.evaluate(|place| operands[place].value);
        }
    }
}

impl Derivations {
    pub fn after(paths: usize) -> Self {
        Self { paths, numbers: Vec::new() }
    }

    pub fn columns(&self) -> usize {
        self.paths + self.numbers.len()
    }

    /// The column of a number whose `params` are swept. None if they are not.
    pub fn column_of(&mut self, number: &Number, params: &Params) -> Option<usize> {
        let (formula, domain) = (number.formula.as_ref()?, number.domain);
        let operands = operands(formula, params);
        let swept = operands.iter().find_map(|operand| operand.swept)?;
        if formula.expr.name().is_some() && matches!(domain, Domain::Any | Domain::Free) {
            return Some(swept);
        }
        let is_same = |known: &Derived| known.formula.expr.text == formula.expr.text && known.domain == domain;
        let place = self.numbers.iter().position(is_same).unwrap_or_else(|| {
            self.numbers.push(Derived { formula: formula.clone(), operands, domain });
            self.numbers.len() - 1
        });
        Some(self.paths + place)
    }

    /// The least and the greatest that each column can be, given those of the paths.
    pub fn ranges(&self, mut ranges: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
        for Derived { formula, operands, .. } in &self.numbers {
            let operand = |place: usize| operands[place].swept.map_or([operands[place].value; 2], |path| ranges[path]);
            ranges.push(formula.expr.range(operand));
        }
        ranges
    }

    /// Fills in a run's values after those of its paths. Tells what is wrong with the first that is not physical.
    #[inline]
    pub fn complete(&self, values: &mut [f64]) -> Option<String> {
        let mut objection = None;
        for (Derived { formula, operands, domain }, column) in self.numbers.iter().zip(self.paths..) {
            let operand = |place: usize| operands[place].swept.map_or(operands[place].value, |path| values[path]);
            let value = formula.expr.evaluate(operand);
            values[column] = value;
            let why = || domain.objection(value).map(|why| format!("`{}` {why}, but is {value}", formula.expr.text));
            objection = objection.or_else(why);
        }
        objection
    }
}
