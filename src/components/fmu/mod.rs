//! A co-simulation FMU, as a plant or as a device.

mod kind;
mod names;
mod running;

pub use kind::{DEVICE, PLANT};
