//! The things under control, and the signals and channels around them.

mod affine;
mod channel;
mod discretise;
mod equations;
mod explicit;
mod foreign;
mod horizon;
mod implicit;
mod input;
mod integrator;
mod linear;
mod realise;
mod scalar;
mod sliding;

pub use channel::ChannelBlock;
pub use equations::{EquationPlant, Equations};
pub use foreign::{ForeignPlant, Mechanism};
pub use input::{Input, Logged};
pub use linear::{Linear, Sampled, dot, dot_onto};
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
