//! Where each lane is in its sequence.

use std::cell::RefCell;
use std::rc::Rc;

use crate::compile::Value;

/// A lane begins a step in a row.
pub struct Passage {
    pub row: u64,
    pub lane: usize,
    pub step: usize,
}

/// Each pack's, in the latest tile and the row after it, in the order of their rows.
pub type Passages = Rc<[RefCell<Vec<Passage>>]>;

/// What a tick knows of its sequence.
pub(super) struct Position<'s> {
    /// That of the active step.
    pub place: Value<'s>,
    /// When each step began, by row or for a log by time.
    pub began: Vec<Value<'s>>,
    pub passages: Passages,
}
