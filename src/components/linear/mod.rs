//! Linear plants, which are advanced exactly for a held input.

mod kind;
mod models;

pub use crate::blocks::ScalarPlant;
pub use kind::{ACTUATOR, DC_MOTOR, FIRST_ORDER, LinearPlant, STATE_SPACE, TRANSFER_FUNCTION};
pub use models::{LinearModel, MAX_STATES, Solver};
