//! Child processes, in which a crash or a hang of foreign code costs one run.

mod child;
mod last_words;
pub mod leftovers;
mod messages;
mod parent;
pub mod process;
mod pulse;
mod query;
mod worker;

pub use child::serve_runs;
pub(crate) use messages::{Query, Start};
pub(crate) use parent::Isolated;
pub use pulse::Pulse;
pub(crate) use query::QueryReply;
pub(crate) use worker::{Launch, Workers};
