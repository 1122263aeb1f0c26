//! Metrics and requirements, as folds over rows. Stored telemetry and logs go through the same folds as a live run.

mod condition;
mod during;
mod extremes;
mod folds;
mod harmonics;
mod matches;
mod metrics;
mod reaction;
mod second_pass;
mod span;
mod spans;
mod stretches;
mod verdict;
mod when;
mod windows;
mod yields;

pub use folds::Judge;
pub use harmonics::at_frequency;
pub use matches::{Samples, compare, compare_sequenced};
pub use second_pass::{AgainstFinal, standard_metrics};
pub use verdict::{Check, NEVER_MATTERED, Verdict};
pub use yields::{lower_bound, samples_needed, yield_verdict};
