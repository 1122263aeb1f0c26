//! What all scenarios of a plan share while it is read.

use super::Node;
use crate::plan::{Name, Position, Requirement, Sweep};

pub(super) struct Shared<'a> {
    pub root: &'a Node,
    pub sweep: &'a Sweep,
    pub requirements: &'a [Requirement],
    pub metrics: &'a [(Name, String)],
    /// The paths that `--set` gave.
    pub overridden: &'a [(String, Position)],
}
