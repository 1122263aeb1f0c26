//! Metrics and requirements, as folds over rows. Stored telemetry and logs go through the same folds as a live run.

mod condition;
mod extremes;
mod folds;
mod matches;
mod metrics;
mod span;
mod verdict;
mod when;
mod yields;

pub use folds::{Judge, standard_metrics};
pub use matches::{Samples, compare};
pub use verdict::{Check, Verdict};
pub use yields::{lower_bound, samples_needed, yield_verdict};
