//! What a program is to do.

use super::Value;
use crate::expr::Id;
use crate::lanes::Column;

#[derive(Clone)]
pub(super) enum Effect {
    Store(Column, Id),
    /// Calls the host with this number.
    Call(usize),
}

/// Stores and calls, which take place in their order in each row.
///
/// A held column that is both read and stored carries a value from row to row: every read sees it as the row began.
#[derive(Clone, Default)]
pub struct Routine {
    pub(super) each_batch: Vec<(Column, Id)>,
    pub(super) each_row: Vec<Effect>,
    pub(super) stop: Option<Id>,
}

impl Routine {
    /// Sets a held column, as a batch begins, to a value that is steady.
    pub fn start(&mut self, column: &Column, value: Value) {
        self.each_batch.push((column.clone(), value.id));
    }

    /// Stores a value in each row. A column is stored at most once.
    pub fn store(&mut self, column: &Column, value: Value) {
        self.each_row.push(Effect::Store(column.clone(), value.id));
    }

    /// Calls the host, which sees what was stored before and may write columns that are read after.
    pub fn call(&mut self, number: usize) {
        self.each_row.push(Effect::Call(number));
    }

    /// Puts one value in another's place in all that is worked out in each row.
    pub fn substitute(&mut self, old: Value, new: Value) {
        let stored = self
            .each_row
            .iter_mut()
            .filter_map(|effect| if let Effect::Store(_, id) = effect { Some(id) } else { None });
        let ids: Vec<&mut Id> = stored.chain(&mut self.stop).collect();
        let values: Vec<Value> = ids.iter().map(|id| old.scope.value(**id)).collect();
        for (id, value) in ids.into_iter().zip(old.scope.substitute(&values, &[(old, old.scope.value(new.id))])) {
            *id = value.id;
        }
        // A carried value that now takes itself needs no store.
        let keeps = |column: &Column, id: Id| old.scope.value(id).column().is_some_and(|read| read.is(column));
        self.each_row.retain(|effect| !matches!(effect, Effect::Store(column, id) if keeps(column, *id)));
    }

    /// Stops after a row in which a condition, or an earlier one, holds in any lane.
    pub fn stop_when(&mut self, condition: Value) {
        self.stop = Some(self.stop.map_or(condition, |earlier| condition.scope.value(earlier) | condition).id);
    }
}
