//! XiLoop, a test bench for control loops.
//!
//! ```text
//! plan ──> campaign ──> sim ──> judge ──> evidence ──> report
//! ```
//!
//! [`plan::Plan::load`] reads a plan, [`campaign::run`] runs it, and [`evidence::Evidence`] opens what that left.

mod bench;
pub mod campaign;
pub mod circuit;
pub mod cli;
pub mod compile;
pub mod components;
mod error;
pub mod evidence;
pub mod examples;
pub mod expr;
mod files;
pub mod fmi;
mod integrate;
pub mod isolate;
pub mod judge;
pub mod lanes;
mod lock;
pub mod logs;
pub mod margins;
pub mod optimise;
pub mod plan;
pub mod report;
pub mod server;
pub mod sim;
pub mod table;

pub use error::{Error, Result};
pub use lock::lock;
