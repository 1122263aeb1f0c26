//! Controllers: built in, written as equations, compiled from C, or at the far end of a link.

mod board;
mod c;
mod compile;
mod controller;
mod equations;
mod link;
mod pid;
pub mod process;
mod protocol;
mod realtime;
mod timing;
mod transport;

pub use board::VirtualBoard;
pub use c::{CDevice, Pulse};
pub use compile::{Build, HEADER};
pub use controller::{Controller, Fault, OneLane};
pub use equations::EquationDevice;
pub use link::{LinkDevice, Links};
pub use pid::{Gains, Memory, Pid, ScalarPid};
pub use protocol::{Session, read_numbers};
pub use realtime::Pacer;
pub use timing::{Durations, Observations, Percentiles};
pub use transport::{Port, Transport, ports};

use crate::sim::Column;

/// The columns that a device is wired to, in the order of its `reads` and `writes`.
#[derive(Clone)]
pub struct Pins {
    pub reads: Vec<Column>,
    pub writes: Vec<Column>,
    /// Seconds between the device's ticks.
    pub dt: f64,
}
