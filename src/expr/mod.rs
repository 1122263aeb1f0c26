//! The expression language: parsed once, rewritten as a graph, and evaluated over lanes.

mod calculus;
mod graph;
mod op;
mod parse;
mod program;

pub use graph::{Graph, Id, Node};
pub use op::Op;
pub use parse::{Expr, FUNCTIONS, RESERVED, SyntaxError};
pub use program::{Compiler, Program};
