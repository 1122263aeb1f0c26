//! One scenario's runs: its circuits assembled, simulated a batch at a time, and judged.

mod assembly;
mod baseline;
mod context;
mod margin_checks;
mod own_metrics;
mod pacer;
mod probes;
mod reference;
mod runs;
mod settings;
mod stored;
mod trace_checks;

pub(crate) use assembly::Job;
pub(crate) use context::{Context, Preparations};
pub(crate) use probes::KEPT_RIGS;
pub(crate) use runs::{Bench, NOT_PHYSICAL, Sink};
pub use settings::{Event, Rows, Settings};
