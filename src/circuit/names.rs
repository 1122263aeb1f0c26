//! What the names in an expression stand for.

use super::{Origin, Read, SignalId, Signals};
use crate::plan::{Formula, Position};
use crate::sim::{Expression, Operand};

/// Why a loop cannot be wired.
pub struct Mistake {
    pub at: Position,
    /// Its place within an expression, if it is in one.
    pub offset: Option<usize>,
    pub message: String,
}

pub type Refuse<'a> = &'a mut dyn FnMut(Mistake);

/// Where in a row an expression is worked out.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    /// At its start, only the scenario's inputs are known. All else is read as it was in the row before.
    pub is_at_start: bool,
    /// The step that it belongs to.
    pub step: Option<usize>,
    /// The signal that it defines.
    pub defines: Option<SignalId>,
}

impl Signals {
    pub(super) fn is_known(&self, name: &str) -> bool {
        self.operand(name, Context::default()).is_ok()
    }

    fn operand(&self, name: &str, context: Context) -> Result<Operand, String> {
        let param = self.params.iter().find(|(known, _)| known == name);
        Ok(match (name, context.step, param) {
            ("t", ..) => Operand::Time,
            ("dt", ..) => Operand::Dt,
            ("elapsed", Some(_), _) if param.is_some() || self.exactly(name).is_some() => {
                return Err("in a step, `elapsed` is the time since it began; give the plan's own another name".into());
            }
            ("elapsed", Some(step), _) => Operand::Elapsed(step),
            (_, _, Some(&(_, param))) => Operand::Param(param),
            _ => {
                let signal = self.resolve(name).map_err(|missing| missing.to_string())?;
                let is_itself = context.defines == Some(signal);
                match context.is_at_start {
                    true => Operand::Signal(Read { signal, late: is_itself || self.origin(signal) != Origin::Input }),
                    false if is_itself => Operand::Itself(signal),
                    false => Operand::Signal(Read { signal, late: false }),
                }
            }
        })
    }

    /// Resolves the names of an expression. After a mistake, it is fit only for further checks.
    pub(super) fn bind(&self, formula: &Formula, context: Context, refuse: Refuse) -> Expression {
        let operand = |(name, offset): &(String, usize)| {
            self.operand(name, context).unwrap_or_else(|message| {
                refuse(Mistake { at: formula.at, offset: Some(*offset), message });
                Operand::Dt
            })
        };
        Expression { expr: formula.expr.clone(), operands: formula.expr.names.iter().map(operand).collect() }
    }
}
