//! The tick, and the loop that runs it. Nothing here knows of plans, files, sockets or the clock.

mod batch;
mod curve;
mod delay;
mod expression;
mod feeds;
mod finite;
mod hook;
mod position;
pub mod random;
mod rig;
mod sequence;
mod signal;
mod tick;
mod timeline;
mod trace;

pub use batch::{Batch, Param, Status, SweptColumns};
pub use curve::Curve;
pub use delay::Past;
pub use expression::{Expression, Operand};
pub use hook::{Hook, Row, Tile};
pub use position::Passages;
pub use rig::Rig;
pub use sequence::Step;
pub use signal::{Read, SignalId};
pub use tick::{Carried, Tick};
pub use timeline::{Timeline, split_ticks, ticks_up};
pub use trace::{Recorder, Trace, TraceSource, play_back};
