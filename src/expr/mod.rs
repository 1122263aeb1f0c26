//! The expression language: parsed once, rewritten as a graph, and evaluated over lanes.

mod calculus;
mod curve;
mod graph;
mod op;
mod parse;
mod parsed;
mod program;

pub use curve::Curve;
pub use graph::{Graph, Id, Node};
pub use op::Op;
pub use parse::{FUNCTIONS, RESERVED, SyntaxError};
pub use parsed::Expr;
pub use program::{Compiler, Program};
