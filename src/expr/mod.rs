//! The expression language: parsed once to a graph, from which others are derived.

mod calculus;
mod expression;
mod graph;
mod op;
mod parse;
mod range;
mod table;

pub use expression::Expr;
pub use graph::{Graph, HIGHEST_MULTIPLIED, Id, IdMap, Node};
pub use op::{Op, Predicate};
pub use parse::{FUNCTIONS, RESERVED, SyntaxError};
pub use table::{Lookup, Table};
