//! An expression, and what can be told of it without evaluating it.

use super::{Graph, Id, Node, Op};

#[derive(Clone, Debug)]
pub struct Expr {
    pub text: String,
    /// The names that it reads, each with the offset of its first use.
    pub names: Vec<(String, usize)>,
    /// For each of those, how many rows back `prev` reads it. A name comes once for each such number.
    pub lags: Vec<usize>,
    pub(crate) graph: Graph,
    pub(crate) root: Id,
}

fn implies(graph: &Graph, strong: Id, weak: Id) -> bool {
    let at_most = |a: Id, b: Id| a == b || graph.value(a).zip(graph.value(b)).is_some_and(|(a, b)| a <= b);
    match (graph.nodes[strong], graph.nodes[weak]) {
        _ if strong == weak => true,
        (Node::Apply(op, [a, b, _]), Node::Apply(other, [c, d, _])) => match (op, other) {
            (Op::Less, Op::Less | Op::AtMost) | (Op::AtMost, Op::AtMost) => at_most(c, a) && at_most(b, d),
            (Op::Not, Op::Not) => implies(graph, c, a),
            (Op::And, Op::And) | (Op::Or, Op::Or) => implies(graph, a, c) && implies(graph, b, d),
            (Op::And, _) => implies(graph, a, weak) || implies(graph, b, weak),
            _ => false,
        },
        _ => false,
    }
}

impl Expr {
    /// The value, if the expression reads no names.
    pub fn constant(&self) -> Option<f64> {
        self.graph.value(self.root)
    }

    /// Its value, given those of its names by their places.
    pub fn evaluate(&self, name: impl Fn(usize) -> f64) -> f64 {
        self.graph.evaluate(&[self.root], name)[0]
    }

    /// The name that it is, if it is nothing more.
    pub fn name(&self) -> Option<&str> {
        let Node::Leaf(leaf) = self.graph.nodes[self.root] else { return None };
        (self.lags[leaf] == 0).then_some(&self.names[leaf].0)
    }

    pub fn read_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(name, _)| name.as_str())
    }

    /// Whether it depends on nothing but the present time.
    pub fn is_of_time(&self) -> bool {
        self.read_names().all(|name| name == "t" || name == "dt") && self.lags.iter().all(|&lag| lag == 0)
    }

    pub fn reads(&self, name: &str) -> bool {
        self.names.iter().any(|read| read.0 == name)
    }

    /// Whether a condition is sure to hold wherever this one does: it is the same, but for numbers that ask less.
    pub fn implies(&self, other: &Self) -> bool {
        let mut graph = Graph::default();
        let mut names = Vec::new();
        let [strong, weak] = [self, other].map(|expr| {
            let mut leaves = Vec::new();
            for name in expr.read_names().zip(&expr.lags) {
                names.push(name);
                leaves.push(graph.leaf(names.iter().position(|known| *known == name).unwrap_or_default()));
            }
            graph.import(&expr.graph, expr.root, &leaves)
        });
        implies(&graph, strong, weak)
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
