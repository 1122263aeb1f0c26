//! Plants and devices that are written as equations.

mod device;
mod plant;
mod scope;

pub use device::{DEVICE, Logic};
pub use plant::{Dynamics, PLANT};
