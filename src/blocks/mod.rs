//! The things under control, and the signals and channels around them.

mod affine;
mod channel;
mod discretise;
mod equations;
mod explicit;
mod horizon;
mod implicit;
mod input;
mod integrator;
mod linear;
mod logic;
mod pid;
mod realise;
mod scalar;
mod sliding;

pub use channel::ChannelBlock;
pub use equations::{EquationPlant, Equations};
pub use input::{Input, Logged};
pub use linear::Linear;
pub use logic::EquationDevice;
pub use pid::{Pid, ScalarPid};
pub use scalar::ScalarPlant;

use crate::sim::Column;

/// The columns that a plant is wired to.
#[derive(Clone)]
pub struct Terminals {
    pub inputs: Vec<Column>,
    /// Added to the only input.
    pub disturbance: Option<Column>,
    pub outputs: Vec<Column>,
}

/// The columns that a node is wired to.
pub struct Wires {
    pub reads: Vec<Column>,
    pub writes: Vec<Column>,
    pub disturbance: Option<Column>,
    pub dt: f64,
    pub timeline: crate::sim::Timeline,
    pub noise: crate::sim::random::Stream,
    pub host: std::rc::Rc<std::cell::RefCell<Option<crate::sim::Host>>>,
}

impl Wires {
    pub fn terminals(&self) -> Terminals {
        Terminals { inputs: self.reads.clone(), disturbance: self.disturbance.clone(), outputs: self.writes.clone() }
    }
}
