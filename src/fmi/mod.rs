//! Co-simulation FMUs of FMI 2 and 3: the archive, its description, and calls into its binary.

mod abi;
mod archive;
mod description;
mod instance;
mod variables;

pub use archive::Fmu;
pub use description::Description;
pub use instance::Slave;
pub use variables::{Causality, Start, Type, Variable};
