//! A user's C code, built for this computer and called in a child process.

mod build;
mod kind;
mod library;
mod sanitizers;
mod sources;

pub use build::HEADER;
pub use kind::DEVICE;
