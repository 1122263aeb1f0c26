//! A loop as nodes and signal ids. Names are resolved here, and nothing later looks a signal up by its text.

mod derived;
mod inputs;
mod lowering;
mod names;
mod nodes;
mod signals;
mod taps;
mod wiring;

pub use lowering::wire;
pub use names::{Mistake, Refuse};
pub use nodes::{Circuit, Node, Stage};
pub use signals::{Missing, Origin, Signals};
pub use taps::Taps;

pub use crate::sim::{Read, SignalId};
