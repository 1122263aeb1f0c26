//! A graph over columns, whose values are written as mathematics.

use std::cell::{Ref, RefCell};

use crate::expr::{Expr, Graph, Id, Node, Op, Predicate};
use crate::lanes::{Column, Memory, Shape};

/// How often a value changes, from the least often.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changes {
    Never,
    EachBatch,
    EachRow,
}

/// What stands behind a leaf.
#[derive(Clone)]
pub struct Source {
    /// Without one, it is `nominal`.
    pub column: Option<Column>,
    pub changes: Changes,
    /// Whether lanes differ. If not, only the first pack of each row is read.
    pub per_lane: bool,
    pub is_finite: bool,
    /// Its value in the plan as written, or 0.
    pub nominal: f64,
}

/// A graph, and the memory that its leaves lie in.
pub struct Scope {
    pub memory: Memory,
    graph: RefCell<Graph>,
    sources: RefCell<Vec<Source>>,
    /// For each node that has been asked about, and all before it, whether it changes from row to row.
    moves: RefCell<Vec<bool>>,
}

/// A node of a scope's graph.
#[derive(Clone, Copy)]
pub struct Value<'s> {
    pub scope: &'s Scope,
    pub id: Id,
}

/// A value, or a number in its place.
pub trait Operand<'s>: Copy {
    fn within(self, scope: &'s Scope) -> Value<'s>;
}

impl<'s> Operand<'s> for Value<'s> {
    fn within(self, _: &'s Scope) -> Self {
        self
    }
}

impl<'s> Operand<'s> for f64 {
    fn within(self, scope: &'s Scope) -> Value<'s> {
        scope.constant(self)
    }
}

fn ids(values: &[Value]) -> Vec<Id> {
    values.iter().map(|value| value.id).collect()
}

fn id_pairs(pairs: &[(Value, Value)]) -> Vec<(Id, Id)> {
    pairs.iter().map(|(first, second)| (first.id, second.id)).collect()
}

impl Scope {
    pub fn new(shape: Shape) -> Self {
        let memory = Memory::new(shape);
        Self { memory, graph: RefCell::default(), sources: RefCell::default(), moves: RefCell::default() }
    }

    pub fn graph(&self) -> Ref<'_, Graph> {
        self.graph.borrow()
    }

    pub(super) fn source(&self, leaf: usize) -> Source {
        self.sources.borrow()[leaf].clone()
    }

    pub fn value(&self, id: Id) -> Value<'_> {
        Value { scope: self, id }
    }

    pub fn values(&self, ids: &[Id]) -> Vec<Value<'_>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The value that `build` adds to the graph.
    pub fn build(&self, build: impl FnOnce(&mut Graph) -> Id) -> Value<'_> {
        self.value(build(&mut self.graph.borrow_mut()))
    }

    pub fn constant(&self, number: f64) -> Value<'_> {
        self.build(|graph| graph.constant(number))
    }

    fn leaf(&self, source: Source) -> Value<'_> {
        let mut sources = self.sources.borrow_mut();
        sources.push(source);
        self.build(|graph| graph.leaf(sources.len() - 1))
    }

    fn column(&self, column: &Column, changes: Changes) -> Source {
        Source { column: Some(column.clone()), changes, per_lane: true, is_finite: false, nominal: 0.0 }
    }

    /// A finite number that the graph does not fold, so that it gives the bits that it would if it were swept.
    pub fn fixed(&self, number: f64) -> Value<'_> {
        self.leaf(Source { column: None, changes: Changes::Never, per_lane: false, is_finite: true, nominal: number })
    }

    /// A held column of finite numbers that is set before each batch.
    pub fn swept(&self, column: &Column, nominal: f64) -> Value<'_> {
        self.leaf(Source { is_finite: true, nominal, ..self.column(column, Changes::EachBatch) })
    }

    /// A held column that is set before each batch.
    pub fn each_batch(&self, column: &Column) -> Value<'_> {
        self.leaf(self.column(column, Changes::EachBatch))
    }

    /// A column that may be different in each row.
    pub fn each_row(&self, column: &Column) -> Value<'_> {
        self.leaf(self.column(column, Changes::EachRow))
    }

    /// The same, where the first pack of each row stands for all.
    pub fn each_row_alike(&self, column: &Column) -> Value<'_> {
        self.leaf(Source { per_lane: false, ..self.column(column, Changes::EachRow) })
    }

    /// An expression of a plan, with a value for each of its names.
    pub fn expression<'s>(&'s self, expr: &Expr, names: &[Value<'s>]) -> Value<'s> {
        self.build(|graph| graph.import(&expr.graph, expr.root, &ids(names)))
    }

    /// The values that `roots` need, themselves included, arguments first.
    pub fn needed<'s>(&'s self, roots: &[Value<'s>]) -> Vec<Value<'s>> {
        self.values(&self.graph().needed(&ids(roots)))
    }

    /// For each node so far, whether it is one of `values` or is worked out from one.
    pub fn depending_on(&self, values: &[Value]) -> Vec<bool> {
        self.graph().depending_on(&ids(values))
    }

    /// `roots` again, with the first value of each pair replaced by the second.
    pub fn substitute<'s>(&'s self, roots: &[Value<'s>], pairs: &[(Value<'s>, Value<'s>)]) -> Vec<Value<'s>> {
        self.values(&self.graph.borrow_mut().substitute(&ids(roots), &id_pairs(pairs)))
    }

    /// The rate of each root when the first value of each pair changes at the rate of the second. `None` is zero.
    pub fn rates<'s>(&'s self, roots: &[Value<'s>], seeds: &[(Value<'s>, Value<'s>)]) -> Vec<Option<Value<'s>>> {
        let rates = self.graph.borrow_mut().rates(&ids(roots), &id_pairs(seeds));
        rates.into_iter().map(|rate| Some(self.value(rate?))).collect()
    }

    /// For each root, a size whose last place is as large as the rounding errors in working it out can be.
    pub fn rounding<'s>(&'s self, roots: &[Value<'s>]) -> Vec<Value<'s>> {
        self.values(&self.graph.borrow_mut().rounding(&ids(roots)))
    }

    /// What `roots` are when every leaf has its nominal value.
    pub fn nominal(&self, roots: &[Value]) -> Vec<f64> {
        self.graph().evaluate(&ids(roots), |leaf| self.sources.borrow()[leaf].nominal)
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'s> Value<'s> {
    /// Its operation and arguments, unless it is a leaf or a constant.
    pub fn parts(self) -> Option<(Op, [Self; 3])> {
        match self.scope.graph().nodes[self.id] {
            Node::Apply(op, args) => Some((op, args.map(|id| self.scope.value(id)))),
            _ => None,
        }
    }

    /// The number that it is, if it is a constant.
    pub fn number(self) -> Option<f64> {
        self.scope.graph().value(self.id)
    }

    /// The number that it is in every run, if it reads no column.
    pub fn fixed(self) -> Option<f64> {
        let is_column = |value: &Self| value.source().is_some_and(|source| source.column.is_some());
        (!self.scope.needed(&[self]).iter().any(is_column)).then(|| self.scope.nominal(&[self])[0])
    }

    fn source(self) -> Option<Source> {
        let Node::Leaf(leaf) = self.scope.graph().nodes[self.id] else { return None };
        Some(self.scope.source(leaf))
    }

    /// The column that holds it in every lane, if it is a leaf.
    pub fn column(self) -> Option<Column> {
        self.source().filter(|source| source.per_lane)?.column
    }

    /// Whether it is the same in every row of a run.
    pub fn is_steady(self) -> bool {
        let mut moves = self.scope.moves.borrow_mut();
        for node in self.scope.graph().nodes.get(moves.len()..=self.id).unwrap_or_default() {
            let node_moves = match *node {
                Node::Constant(_) => false,
                Node::Leaf(leaf) => self.scope.sources.borrow()[leaf].changes == Changes::EachRow,
                Node::Apply(_, args) => args.iter().any(|&arg| moves[arg]),
            };
            moves.push(node_moves);
        }
        !moves[self.id]
    }

    pub fn apply(self, op: Op, second: impl Operand<'s>, third: impl Operand<'s>) -> Self {
        let args = [self.id, second.within(self.scope).id, third.within(self.scope).id];
        self.scope.build(|graph| graph.apply(op, args))
    }

    pub fn unary(self, op: Op) -> Self {
        self.apply(op, self, self)
    }

    pub fn binary(self, op: Op, other: impl Operand<'s>) -> Self {
        self.apply(op, other, self)
    }

    pub fn abs(self) -> Self {
        self.unary(Op::Abs)
    }

    pub fn sqrt(self) -> Self {
        self.unary(Op::Sqrt)
    }

    pub fn mul_add(self, factor: impl Operand<'s>, addend: impl Operand<'s>) -> Self {
        self.apply(Op::MulAdd, factor, addend)
    }

    /// The smaller, or NaN if either is.
    pub fn min(self, other: impl Operand<'s>) -> Self {
        self.binary(Op::Min, other)
    }

    /// The larger, or NaN if either is.
    pub fn max(self, other: impl Operand<'s>) -> Self {
        self.binary(Op::Max, other)
    }

    /// Held within the limits. A NaN passes through.
    pub fn clamp(self, low: impl Operand<'s>, high: impl Operand<'s>) -> Self {
        self.max(low).min(high)
    }

    /// The smaller, or `other` if either is NaN.
    pub fn min_or(self, other: impl Operand<'s>) -> Self {
        self.binary(Op::Lesser, other)
    }

    /// The larger, or `other` if either is NaN.
    pub fn max_or(self, other: impl Operand<'s>) -> Self {
        self.binary(Op::Greater, other)
    }

    /// 1 or 0. Like the comparisons after it, it is 0 beside a NaN.
    pub fn below(self, other: impl Operand<'s>) -> Self {
        self.binary(Op::Test(Predicate::Less), other)
    }

    pub fn at_most(self, other: impl Operand<'s>) -> Self {
        self.binary(Op::Test(Predicate::AtMost), other)
    }

    pub fn above(self, other: impl Operand<'s>) -> Self {
        other.within(self.scope).below(self)
    }

    pub fn at_least(self, other: impl Operand<'s>) -> Self {
        other.within(self.scope).at_most(self)
    }

    pub fn equals(self, other: impl Operand<'s>) -> Self {
        self.binary(Op::Test(Predicate::Equal), other)
    }

    pub fn is_nan(self) -> Self {
        self.binary(Op::Test(Predicate::Unordered), self)
    }

    pub fn is_finite(self) -> Self {
        self.abs().below(f64::INFINITY)
    }

    /// Itself where it is finite, and 0 elsewhere.
    pub fn or_zero(self) -> Self {
        self.is_finite().select(self, 0.0)
    }

    /// Of a condition: `yes` where it holds, and `no` elsewhere.
    pub fn select(self, yes: impl Operand<'s>, no: impl Operand<'s>) -> Self {
        self.apply(Op::If, yes, no)
    }
}
