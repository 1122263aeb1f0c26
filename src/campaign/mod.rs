//! A plan's runs as a graph of jobs, from the plan to its sealed folder.

mod board_lease;
mod graph;
mod keeping;
mod merge;
mod parts;
mod preview;
mod rejudge;
mod replay;
mod run;

pub use keeping::keeps_every_trace;
pub use merge::merge;
pub use preview::{Preview, preview};
pub use rejudge::{judge_again, plan_to_judge};
pub use replay::{Rerun, replay, replay_runs, rerun};
pub use run::{Destination, run};

pub use crate::bench::{Event, Rows, Settings};
