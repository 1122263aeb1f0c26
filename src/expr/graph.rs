//! Expressions as a graph in which equal parts are one node, and each node follows its arguments.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::{Op, Table};

/// A whole power up to this is worked out by multiplying.
pub const HIGHEST_MULTIPLIED: f64 = 16.0;

/// A node's place in its graph.
pub type Id = usize;

/// A map that is quick for small keys.
pub type IdMap<V, K = Id> = HashMap<K, V, FixedState>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits of a number.
    Constant(u64),
    /// A value that comes from outside.
    Leaf(usize),
    /// Arguments that the operation does not take repeat the first.
    Apply(Op, [Id; 3]),
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub tables: Vec<Table>,
    known: IdMap<Id, Node>,
}

impl Graph {
    fn add(&mut self, node: Node) -> Id {
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub fn constant(&mut self, value: f64) -> Id {
        self.add(Node::Constant(value.to_bits()))
    }

    pub fn leaf(&mut self, index: usize) -> Id {
        self.add(Node::Leaf(index))
    }

    /// The value of a node, if it is a constant.
    pub fn value(&self, id: Id) -> Option<f64> {
        match self.nodes[id] {
            Node::Constant(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn unary(&mut self, op: Op, a: Id) -> Id {
        self.apply(op, [a; 3])
    }

    pub fn binary(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.apply(op, [a, b, a])
    }

    /// A binary operation whose second argument is a number.
    pub fn with(&mut self, op: Op, a: Id, b: f64) -> Id {
        let b = self.constant(b);
        self.binary(op, a, b)
    }

    pub fn clamp(&mut self, value: Id, low: Id, high: Id) -> Id {
        let raised = self.binary(Op::Max, value, low);
        self.binary(Op::Min, raised, high)
    }

    /// Adds an operation, or the simpler node that always has its value.
    pub fn apply(&mut self, op: Op, args: [Id; 3]) -> Id {
        let [a, b, c] = args;
        match (op, args.map(|id| self.value(id))) {
            (_, [Some(a), Some(b), Some(c)]) => {
                let value = op.evaluate([a, b, c], &self.tables);
                self.constant(value)
            }
            (Op::If, [Some(condition), ..]) if !condition.is_nan() => [b, c][usize::from(condition == 0.0)],
            (Op::Mul | Op::Div, [_, Some(1.0), _]) => a,
            (Op::Mul, [Some(1.0), ..]) => b,
            (Op::Max, [_, Some(low), _]) if self.bounds(a)[0] >= low => a,
            (Op::Min, [_, Some(high), _]) if self.bounds(a)[1] <= high => a,
            (Op::Pow, [_, Some(0.5), _]) => self.unary(Op::Sqrt, a),
            (Op::Pow, [_, Some(n), _]) if n.fract() == 0.0 && (1.0..=HIGHEST_MULTIPLIED).contains(&n) => {
                self.power(a, n as u32)
            }
            _ => self.add(Node::Apply(op, args)),
        }
    }

    /// The least and the greatest that a node can be, as far as a clamp between numbers tells. It may still be NaN.
    pub fn bounds(&self, id: Id) -> [f64; 2] {
        let limit = |id: Id, wanted: Op| match self.nodes[id] {
            Node::Apply(op, [inner, limit, _]) if op == wanted => Some((inner, self.value(limit)?)),
            _ => None,
        };
        let (inner, high) = limit(id, Op::Min).unwrap_or((id, f64::INFINITY));
        let low = limit(inner, Op::Max).map_or(f64::NEG_INFINITY, |(_, low)| low);
        [low.min(high), high]
    }

    fn power(&mut self, base: Id, n: u32) -> Id {
        if n == 1 {
            return base;
        }
        let root = self.power(base, n / 2);
        let square = self.binary(Op::Mul, root, root);
        if n % 2 == 1 { self.binary(Op::Mul, square, base) } else { square }
    }

    /// The number of a table among this graph's.
    pub fn add_table(&mut self, table: &Table) -> usize {
        self.tables.iter().position(|known| known == table).unwrap_or_else(|| {
            self.tables.push(table.clone());
            self.tables.len() - 1
        })
    }

    /// The nodes that `roots` need, themselves included, arguments first.
    pub fn needed(&self, roots: &[Id]) -> Vec<Id> {
        self.needed_beyond(roots, |_| false)
    }

    /// The same, less those that are `done` and all that only they need.
    pub fn needed_beyond(&self, roots: &[Id], done: impl Fn(Id) -> bool) -> Vec<Id> {
        let mut seen = vec![false; roots.iter().max().map_or(0, |last| last + 1)];
        let mut needed = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id], true) && !done(id) {
                needed.push(id);
                if let Node::Apply(_, args) = self.nodes[id] {
                    pending.extend(args);
                }
            }
        }
        needed.sort_unstable();
        needed
    }

    /// The value of each root, given those of the leaves.
    pub fn evaluate(&self, roots: &[Id], leaf: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut values = vec![f64::NAN; self.nodes.len()];
        for id in self.needed(roots) {
            values[id] = match self.nodes[id] {
                Node::Constant(bits) => f64::from_bits(bits),
                Node::Leaf(index) => leaf(index),
                Node::Apply(op, args) => op.evaluate(args.map(|arg| values[arg]), &self.tables),
            };
        }
        roots.iter().map(|&root| values[root]).collect()
    }

    /// For each node, whether it is one of `ids` or is worked out from one.
    pub fn depending_on(&self, ids: &[Id]) -> Vec<bool> {
        let mut depends = vec![false; self.nodes.len()];
        for &id in ids {
            depends[id] = true;
        }
        for (id, node) in self.nodes.iter().enumerate() {
            if let Node::Apply(_, args) = node {
                depends[id] |= args.iter().any(|&arg| depends[arg]);
            }
        }
        depends
    }

    /// `roots` again, with the first node of each pair replaced by the second.
    pub fn substitute(&mut self, roots: &[Id], replacements: &[(Id, Id)]) -> Vec<Id> {
        let mut new: IdMap<Id> = replacements.iter().copied().collect();
        for id in self.needed_beyond(roots, |id| new.contains_key(&id)) {
            if let Node::Apply(op, args) = self.nodes[id] {
                let rebuilt = self.apply(op, args.map(|arg| *new.get(&arg).unwrap_or(&arg)));
                new.insert(id, rebuilt);
            }
        }
        roots.iter().map(|root| *new.get(root).unwrap_or(root)).collect()
    }

    /// Copies `root` from another graph, whose leaves become these nodes.
    pub fn import(&mut self, other: &Graph, root: Id, leaves: &[Id]) -> Id {
        let mut new = vec![0; other.nodes.len()];
        for id in other.needed(&[root]) {
            new[id] = match other.nodes[id] {
                Node::Leaf(leaf) => leaves[leaf],
                Node::Apply(op, args) => {
                    let op = match op {
                        Op::Table(table, lookup) => Op::Table(self.add_table(&other.tables[table]), lookup),
                        op => op,
                    };
                    self.apply(op, args.map(|arg| new[arg]))
                }
                constant => self.add(constant),
            };
        }
        new[root]
    }
}
