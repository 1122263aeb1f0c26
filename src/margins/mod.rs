//! Stability margins: from a loop's model where that is linear, else measured by injecting a small signal.

mod injection;
mod network;
mod probe;
mod response;

pub use injection::{AMPLITUDE_AT_REST, Excitation, PEAKS_PER_AMPLITUDE, Unmeasured, measure};
pub use network::{Network, Term, Unresolved};
pub use probe::{Probe, Variant};
pub use response::{FrequencyResponse, Margins, Point, Responses};
