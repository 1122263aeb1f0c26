//! An expression of a plan whose names have been resolved, and its value in a tick.

use std::sync::Arc;

use super::{Param, Past, Read, SignalId, Tick};
use crate::compile::Value;
use crate::expr::{Expr, Op};

/// What a name stands for.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Time,
    /// The time between rows.
    Dt,
    /// The time since the step in this place began.
    Elapsed(usize),
    Param(Param),
    Signal(Read),
    /// The signal that the expression defines, within `prev`. It is 0 before row 0.
    Itself(SignalId),
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub expr: Arc<Expr>,
    /// One for each of its names.
    pub operands: Vec<Operand>,
}

impl Expression {
    pub fn reads(&self) -> impl Iterator<Item = Read> {
        self.operands.iter().filter_map(|operand| if let Operand::Signal(read) = operand { Some(*read) } else { None })
    }

    pub fn value<'s>(&self, tick: &mut Tick<'s, '_>) -> Value<'s> {
        self.value_of(tick, |value| value)
    }

    /// The same for a requirement. A run with a signal that is not finite has diverged and is not judged, which spares
    /// the tests for that.
    pub fn judged<'s>(&self, tick: &mut Tick<'s, '_>) -> Value<'s> {
        self.value_of(tick, |value| value.unary(Op::Finite))
    }

    fn value_of<'s>(&self, tick: &mut Tick<'s, '_>, finite: fn(Value<'s>) -> Value<'s>) -> Value<'s> {
        let mut names = Vec::new();
        for (&operand, &lag) in self.operands.iter().zip(&self.expr.lags) {
            let now = match operand {
                Operand::Time => tick.scenario_time(),
                Operand::Dt => tick.scope.constant(tick.timeline.dt()),
                Operand::Elapsed(step) => tick.elapsed(step),
                Operand::Param(param) => tick.free_param(param),
                Operand::Signal(read) => tick.read(read),
                Operand::Itself(signal) => tick.read(Read { signal, late: true }),
            };
            let rows_back = if now.is_steady() { 0 } else { lag - usize::from(matches!(operand, Operand::Itself(_))) };
            let value = (0..rows_back).fold(now, |value, _| tick.previous(value, Past::FirstValue));
            names.push(match operand {
                Operand::Signal(read) if !tick.unwatched.contains(&read.signal) => finite(value),
                Operand::Time => finite(value),
                _ => value,
            });
        }
        tick.scope.expression(&self.expr, &names)
    }
}
