//! The signals that a requirement reads.

use super::{Missing, SignalId, Signals};
use crate::plan::{Position, Requirement};

/// What a name in a requirement's expression stands for.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Time,
    /// The time between rows.
    Step,
    Signal(SignalId),
}

#[derive(Clone, Debug)]
pub struct Taps {
    /// The signal that is measured or matched, or where the loop is opened.
    pub signal: Option<SignalId>,
    pub reference: Option<SignalId>,
    /// For each of the requirement's formulas, what each of its names stands for.
    pub formulas: Vec<Vec<Operand>>,
}

impl Taps {
    /// `refuse` is told of each unknown name: its place, and its offset if it is within an expression.
    pub fn of(
        requirement: &Requirement,
        signals: &Signals,
        refuse: &mut dyn FnMut(Position, Option<usize>, Missing),
    ) -> Self {
        let mut resolve = |name, at, offset| signals.resolve(name).map_err(|missing| refuse(at, offset, missing)).ok();
        let mut named = requirement.named_signals().into_iter().map(|name| resolve(&name.text, name.at, None));
        let signal = named.next().flatten();
        let reference = named.next().flatten();
        let mut formulas = Vec::new();
        for formula in requirement.formulas() {
            let operands = formula.expr.names.iter().filter_map(|(name, offset)| match name.as_str() {
                "t" => Some(Operand::Time),
                "dt" => Some(Operand::Step),
                name => resolve(name, formula.at, Some(*offset)).map(Operand::Signal),
            });
            formulas.push(operands.collect());
        }
        Self { signal, reference, formulas }
    }
}
