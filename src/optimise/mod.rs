//! Searches over a plan's parameters: for the best design, and for the worst unit.

mod search;
mod swarm;
mod tune;

pub(crate) use search::search_for;
pub use tune::{Tuned, tune};
