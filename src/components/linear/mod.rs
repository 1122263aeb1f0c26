//! Linear plants, which are advanced exactly for a held input.

mod by_hand;
mod exponential;
mod kind;
mod law;
mod models;
mod realise;
mod sampled;
mod small_signal;

pub use by_hand::ScalarPlant;
pub use kind::{ACTUATOR, DC_MOTOR, FIRST_ORDER, STATE_SPACE, TRANSFER_FUNCTION};
pub(super) use law::LinearLaw;
pub(super) use models::{LinearModel, MAX_STATES, Solver};
pub(super) use realise::{Continuous, Realisation};
pub(super) use sampled::Sampled;
pub(super) use small_signal::SmallSignalPlant;
