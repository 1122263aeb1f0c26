//! XiLoop, a test bench for control loops.
//!
//! ```text
//! plan ──> campaign ──> sim ──> judge ──> evidence ──> report
//! ```
//!
//! [`plan::Plan::load`] reads a plan, [`campaign::run`] runs it, and [`evidence::Evidence`] opens what that left.

pub mod campaign;
pub mod cli;
pub mod device;
mod error;
pub mod evidence;
pub mod examples;
pub mod expr;
pub mod fmi;
pub mod judge;
mod lock;
pub mod plan;
pub mod plant;
pub mod report;
pub mod server;
pub mod sim;
pub mod table;

pub use error::{Error, Result};
pub use lock::lock;
