//! A loop as nodes and signal ids. Names are resolved here, and nothing later looks a signal up by its text.

mod nodes;
mod signals;
mod taps;
mod wiring;

pub use nodes::{Circuit, Node, Stage};
pub use signals::{Missing, Signals};
pub use taps::{Operand, Taps};
pub use wiring::wire;

pub use crate::sim::{Read, SignalId};
