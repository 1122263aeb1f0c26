//! Lanes, signals and the tick loop. Nothing here knows of plans, files, sockets or the clock.

mod batch;
mod block;
mod column;
mod delay;
mod lanes;
pub mod math;
pub mod random;
mod rig;
mod timeline;
mod trace;

pub use batch::{Batch, Param, Status};
pub use block::{Block, Chain, Every, Row, Stepper, Tile};
pub use column::{Column, Extremes, Shape};
pub use delay::DelayLine;
pub(crate) use lanes::vectorized;
pub use lanes::{LANES, Mask, Pack, Vector, clamp, lanes_of, level, packs, vector_width};
pub use rig::{Host, Rig};
pub use timeline::{Timeline, split_ticks, ticks_up};
pub use trace::{Playback, Recorder, Trace, TraceSource};
