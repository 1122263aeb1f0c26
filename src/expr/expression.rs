//! An expression, and what can be told of it without evaluating it.

use super::{Graph, Id, Node, Op};

#[derive(Clone, Debug)]
pub struct Expr {
    pub text: String,
    /// The names that it reads, each with the offset of its first use.
    pub names: Vec<(String, usize)>,
    pub(crate) graph: Graph,
    pub(crate) root: Id,
}

impl Expr {
    /// The value, if the expression reads no names.
    pub fn constant(&self) -> Option<f64> {
        self.graph.value(self.root)
    }

    pub fn reads(&self, name: &str) -> bool {
        self.names.iter().any(|read| read.0 == name)
    }

    /// The numbers that it compares a name with, or that name's magnitude.
    pub fn levels(&self) -> Vec<(&str, f64)> {
        let nodes = &self.graph.nodes;
        let compared = nodes.iter().filter_map(|node| match *node {
            Node::Apply(Op::Less | Op::AtMost, [a, b, _]) => {
                self.graph.value(b).map(|level| (a, level)).or(self.graph.value(a).map(|level| (b, level)))
            }
            _ => None,
        });
        let levels = |(id, level): (Id, f64)| match nodes[id] {
            Node::Leaf(leaf) => vec![(self.names[leaf].0.as_str(), level)],
            Node::Apply(Op::Abs, [inner, ..]) if let Node::Leaf(leaf) = nodes[inner] => {
                [level, -level].map(|level| (self.names[leaf].0.as_str(), level)).into()
            }
            _ => Vec::new(),
        };
        compared.flat_map(levels).collect()
    }
}
