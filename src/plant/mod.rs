//! The things under control, and the signals and channels around them.

mod channel;
mod discretise;
mod equations;
mod explicit;
mod implicit;
mod input;
mod integrator;
mod linear;
mod realise;
mod sliding;

pub use channel::ChannelBlock;
pub use equations::EquationPlant;
pub use input::{Input, Logged};
pub use linear::{Linear, dot};

use crate::sim::Column;

/// The columns that a plant is wired to.
#[derive(Clone)]
pub struct Terminals {
    pub inputs: Vec<Column>,
    /// Added to the only input.
    pub disturbance: Option<Column>,
    pub outputs: Vec<Column>,
}
