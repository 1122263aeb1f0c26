//! Runs side by side as vectors, and the memory that holds them.

mod column;
mod pack;

pub use column::{Column, Memory, Shape, Strand};
pub(crate) use pack::vectorized;
pub use pack::{LANES, Mask, Pack, Vector, clamp, each, lanes_of, level, packs, vector_width};
