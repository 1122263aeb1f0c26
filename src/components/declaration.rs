//! A type of plant or device, and what its reader is given.

use std::sync::Arc;

use serde_json::Value;

use super::{Kind, Traits};
use crate::plan::keys::Key;
use crate::plan::read::{Node, Reader};
use crate::plan::{Name, Params, Position};

/// Checks that a device of the named type can do what this declaration asked of its own type. Returns the `params`
/// that the other takes over, if it takes any.
pub type HandOver = fn(&Reader, &Node, &str, bool) -> Option<Node>;

/// A word that `type` may be.
pub struct Type {
    pub name: &'static str,
    /// What it is, in a line.
    pub doc: &'static str,
    pub traits: Traits,
    /// Its own keys, beside those that every plant or every device has.
    pub keys: &'static [Key],
    /// The parameters that it declares, with their defaults.
    pub defaults: fn() -> Params,
    /// The values that a form starts from; `None` if the catalog does not offer it.
    pub offer: Option<fn() -> Value>,
    /// Reads its own keys and its parameters, and may name the signals.
    pub read: fn(&Reader, &mut Declaration) -> Option<Arc<dyn Kind>>,
    pub hand_over: Option<HandOver>,
}

/// A plant or a device while it is read.
pub struct Declaration<'a> {
    pub node: &'a Node,
    pub of_type: &'static Type,
    /// How a message calls it.
    pub what: String,
    pub params: Params,
    pub reads: Vec<Name>,
    pub writes: Vec<Name>,
    /// The place to blame for its numbers.
    pub at: Position,
}

impl Declaration<'_> {
    /// Puts the values under `params` in place of the defaults.
    pub fn read_declared_params(&mut self, reader: &Reader) {
        let defaults = std::mem::take(&mut self.params);
        self.params = reader.declared_params(self.node, &self.what, self.of_type.keys, defaults);
    }
}
