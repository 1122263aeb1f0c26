//! Expressions as a graph in which equal parts are one node, and each node follows its arguments.

use std::collections::HashMap;

use super::op::{Instruction, Op, Table};
use crate::sim::{Column, vectorized};

/// A node's place in its graph.
pub type Id = usize;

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
    pub(super) tables: Vec<Table>,
    known: HashMap<Node, Id>,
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
                let value = self.fold(op, [a, b, c]);
                self.constant(value)
            }
            (Op::If, [Some(condition), ..]) if !condition.is_nan() => [b, c][usize::from(condition == 0.0)],
            (Op::Mul | Op::Div, [_, Some(1.0), _]) => a,
            (Op::Mul, [Some(1.0), ..]) => b,
            (Op::Pow, [_, Some(0.5), _]) => self.unary(Op::Sqrt, a),
            (Op::Pow, [_, Some(n), _]) if n.fract() == 0.0 && (1.0..=16.0).contains(&n) => self.power(a, n as u32),
            _ => self.add(Node::Apply(op, args)),
        }
    }

    fn power(&mut self, base: Id, n: u32) -> Id {
        if n == 1 {
            return base;
        }
        let root = self.power(base, n / 2);
        let square = self.binary(Op::Mul, root, root);
        if n % 2 == 1 { self.binary(Op::Mul, square, base) } else { square }
    }

    fn fold(&self, op: Op, values: [f64; 3]) -> f64 {
        let instruction = Instruction { op, out: Column::held(1), args: values.map(|_| Column::held(1)) };
        instruction.args.iter().zip(values).for_each(|(column, value)| column.fill(0, value));
        execute(std::slice::from_ref(&instruction), 0..1, &self.tables);
        instruction.out.get(0, 0)
    }

    /// The number of a table among this graph's.
    pub(super) fn table(&mut self, table: &Table) -> usize {
        self.tables.iter().position(|known| known == table).unwrap_or_else(|| {
            self.tables.push(table.clone());
            self.tables.len() - 1
        })
    }

    /// The nodes that `roots` need, themselves included, arguments first.
    pub fn needed(&self, roots: &[Id]) -> Vec<Id> {
        let mut seen = std::collections::BTreeSet::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if let (true, Node::Apply(_, args)) = (seen.insert(id), self.nodes[id]) {
                pending.extend(args);
            }
        }
        seen.into_iter().collect()
    }

    /// For each node, whether it is one of `ids` or is worked out from one.
    pub fn depending_on(&self, ids: &[Id]) -> Vec<bool> {
        let mut depends = vec![false; self.nodes.len()];
        ids.iter().for_each(|&id| depends[id] = true);
        for (id, node) in self.nodes.iter().enumerate() {
            if let Node::Apply(_, args) = node {
                depends[id] |= args.iter().any(|&arg| depends[arg]);
            }
        }
        depends
    }

    /// `roots` again, with the first node of each pair replaced by the second.
    pub fn substitute(&mut self, roots: &[Id], replacements: &[(Id, Id)]) -> Vec<Id> {
        let mut new: HashMap<Id, Id> = replacements.iter().copied().collect();
        for id in self.needed(roots) {
            if let (false, Node::Apply(op, args)) = (new.contains_key(&id), self.nodes[id]) {
                let rebuilt = self.apply(op, args.map(|arg| *new.get(&arg).unwrap_or(&arg)));
                new.insert(id, rebuilt);
            }
        }
        roots.iter().map(|root| *new.get(root).unwrap_or(root)).collect()
    }

    /// Copies `root` from another graph, whose leaves become these nodes.
    pub(super) fn import(&mut self, other: &Graph, root: Id, leaves: &[Id]) -> Id {
        let mut new = vec![0; other.nodes.len()];
        for id in other.needed(&[root]) {
            new[id] = match other.nodes[id] {
                Node::Leaf(leaf) => leaves[leaf],
                Node::Apply(op, args) => {
                    let op = if let Op::Table(table) = op { Op::Table(self.table(&other.tables[table])) } else { op };
                    self.apply(op, args.map(|arg| new[arg]))
                }
                constant => self.add(constant),
            };
        }
        new[root]
    }
}

/// Runs instructions over rows of a tile.
pub(super) fn execute(instructions: &[Instruction], slots: std::ops::Range<usize>, tables: &[Table]) {
    vectorized!(s => {
        for instruction in instructions {
            instruction.execute(s, slots.clone(), tables);
        }
    });
}
