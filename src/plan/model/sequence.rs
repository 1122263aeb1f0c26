//! The steps of a scenario.

use super::{Formula, Name, Number, Profile};

#[derive(Clone, Debug)]
pub struct Step {
    pub name: Name,
    /// Its `for`, or with a condition its `timeout`.
    pub time: Option<Number>,
    pub until: Option<Formula>,
    /// They replace the scenario's from its first row on.
    pub inputs: Vec<(Name, Profile)>,
}

/// A stimulus that a run with a sequence may end without. That run then cannot pass.
#[derive(Clone, Debug)]
pub struct Unmet {
    /// The most rows that such a run has.
    pub rows: u64,
    pub why: String,
}
