//! Stability margins. What is known of a loop is linearised where its run ends, and the rest is measured by injection.

mod asymptote;
mod bands;
mod excitation;
mod finding;
mod fourier;
mod injection;
mod linearisation;
mod network;
mod opened;
mod probe;
mod response;
mod ring_down;
mod scan;

pub use excitation::Excitation;
pub use finding::{Finding, Linearised};
pub use injection::{Injection, Recording};
pub use linearisation::{Linearisation, Moment, Slope, SmallSignal};
pub use network::{Network, Term};
pub use opened::Opened;
pub use probe::{Probe, Variant};
pub use response::{FrequencyResponse, Margins, Point, Responses};
