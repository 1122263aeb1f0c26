//! Stability margins: from a loop's model where that is linear, else measured by injecting a small signal.

mod injection;
mod network;
mod probe;
mod response;

pub use injection::{Excitation, Injector, Unmeasured, measure};
pub use network::{Network, Term, Unresolved};
pub use probe::{Probe, Variant};
pub use response::{FrequencyResponse, Margins, Point, Responses};
