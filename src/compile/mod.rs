//! A graph to bytecode, or to machine code. Both give the same bits.
//!
//! ```text
//! Routine ──> primitives ──> tapes ──> bytecode
//!  (values)     (lower)                └─> x86 machine code
//! ```

mod bytecode;
mod functions;
mod lower;
mod operators;
mod primitive;
mod program;
mod routine;
mod scope;
mod tape;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use program::Program;
pub use routine::Routine;
pub use scope::{Operand, Scope, Value};
