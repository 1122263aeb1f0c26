//! Plants and devices that are written as equations.

mod affine;
mod device;
mod dynamics;
mod names;
mod plant;
mod small_signal;
mod values;

pub use device::DEVICE;
pub use plant::PLANT;
