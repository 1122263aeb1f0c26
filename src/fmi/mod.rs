//! Co-simulation FMUs of FMI 2 and 3: the archive, its description, and calls into its binary.

mod abi;
mod archive;
mod description;
mod instance;

pub use archive::Fmu;
pub use description::{Causality, Description, Type, Variable};
pub use instance::Slave;
