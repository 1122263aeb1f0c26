//! Names and expressions, with the places where a plan gives them.

use std::fmt;
use std::sync::Arc;

use crate::expr::Expr;

/// A place in one of the texts that make up a plan. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub source: usize,
    pub line: usize,
    pub column: usize,
}

/// A name, and where the plan gives it.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub at: Position,
}

impl Name {
    pub fn new(text: &str, at: Position) -> Self {
        Self { text: text.to_owned(), at }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// An expression, and where the plan gives it.
#[derive(Clone, Debug)]
pub struct Formula {
    pub expr: Arc<Expr>,
    pub at: Position,
}

/// Names with their expressions, in order.
pub type Assignments = Vec<(Name, Formula)>;
