//! Each kind of input, plant, channel and device: its keys, its files, its traits and its law.

mod argument;
mod c;
mod channel;
mod class;
mod controller;
mod declaration;
mod derived;
mod equations;
mod fault;
mod firmware;
mod fmu;
mod host;
mod injector;
mod input;
mod kind;
pub mod linear;
pub mod link;
mod log;
mod mechanism;
mod noise;
mod observations;
pub mod pid;
pub mod registry;
mod sequence;
mod site;

pub use c::HEADER;
pub use channel::{Channel, Setting, Side};
pub use controller::Controller;
pub use declaration::{Declaration, Type};
pub use derived::Derived;
pub use fault::Fault;
pub use host::{Class, Classes, Instance, Role};
pub use injector::Injector;
pub use input::{Drive, Input};
pub use kind::{
    Component, Isolation, Kind, Limit, Pace, Pins, Prepared, Recording, Reuse, Rung, Traits, Trouble, Unlisted,
};
pub use observations::{Durations, Observations, Percentiles};
pub use sequence::Sequence;
pub use site::Site;
