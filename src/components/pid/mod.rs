//! The built-in PID controller.

mod by_hand;
mod kind;
mod law;
mod small_signal;

pub use by_hand::ScalarPid;
pub use kind::DEVICE;
pub(super) use kind::output_limits;
