//! Bytecode over columns.

use std::collections::HashMap;
use std::ops::Range;

use super::graph::execute;
use super::op::{Instruction, Table};
use super::{Expr, Graph, Id, Node, Op};
use crate::sim::{Batch, Column, Param, Shape};

#[derive(Clone)]
enum Source {
    Param(Param),
    Column(Column),
}

/// Gathers expressions over named columns and parameters into one graph, and compiles parts of it.
///
/// Parameters are never folded, so a run gives the same bits whether or not they are swept.
#[derive(Clone)]
pub struct Compiler {
    pub graph: Graph,
    sources: Vec<Source>,
    names: HashMap<String, Id>,
    scratch: Shape,
}

impl Compiler {
    /// A compiler of programs that run on as many rows at a time as `scratch` has, where `dt` has this value.
    pub fn new(scratch: Shape, dt: f64) -> Self {
        let mut graph = Graph::default();
        let names = HashMap::from([("dt".to_owned(), graph.constant(dt))]);
        Self { graph, sources: Vec::new(), names, scratch }
    }

    fn source(&mut self, source: Source) -> Id {
        self.sources.push(source);
        self.graph.leaf(self.sources.len() - 1)
    }

    pub fn column(&mut self, column: &Column) -> Id {
        self.source(Source::Column(column.clone()))
    }

    pub fn param(&mut self, param: Param) -> Id {
        self.source(Source::Param(param))
    }

    /// Gives a name to a node, for the expressions added from now on.
    pub fn define(&mut self, name: &str, id: Id) -> Id {
        self.names.insert(name.to_owned(), id);
        id
    }

    pub fn define_column(&mut self, name: &str, column: &Column) -> Id {
        let id = self.column(column);
        self.define(name, id)
    }

    pub fn define_param(&mut self, name: &str, param: Param) {
        let id = self.param(param);
        self.define(name, id);
    }

    pub fn find(&self, name: &str) -> Option<Id> {
        self.names.get(name).copied()
    }

    /// Adds an expression. The plan's reader has checked that its names are defined.
    pub fn add(&mut self, expr: &Expr) -> Id {
        let leaves: Vec<Id> = expr.names.iter().map(|(name, _)| self.names[name]).collect();
        self.graph.import(&expr.graph, expr.root, &leaves)
    }

    /// A program that writes each node into its column. No such column may be one that the nodes read.
    pub fn compile(&self, outputs: &[(Id, Column)]) -> Program {
        let roots: Vec<Id> = outputs.iter().map(|output| output.0).collect();
        let needed = self.graph.needed(&roots);
        let mut last_use: HashMap<Id, Id> = HashMap::new();
        for &id in &needed {
            if let Node::Apply(_, args) = self.graph.nodes[id] {
                last_use.extend(args.map(|arg| (arg, id)));
            }
        }
        let mut unwritten: HashMap<Id, Vec<Column>> = HashMap::new();
        outputs.iter().for_each(|(id, column)| unwritten.entry(*id).or_default().push(column.clone()));

        let mut program = Program { tables: self.graph.tables.clone(), ..Program::default() };
        let mut places: HashMap<Id, (Column, bool)> = HashMap::new();
        let (mut borrowed, mut free) = (HashMap::new(), Vec::new());
        for id in needed {
            let mut targets = unwritten.remove(&id).unwrap_or_default();
            let (column, varies) = match self.graph.nodes[id] {
                Node::Constant(bits) => (program.hold(Param::fixed(f64::from_bits(bits)), self.scratch), false),
                Node::Leaf(leaf) => match &self.sources[leaf] {
                    Source::Param(param) => (program.hold(*param, self.scratch), false),
                    Source::Column(column) => (column.clone(), true),
                },
                Node::Apply(op, ids) => {
                    let varies = ids.iter().any(|arg| places[arg].1);
                    let args = ids.map(|arg| places[&arg].0.clone());
                    free.extend(ids.iter().filter(|arg| last_use[arg] == id).filter_map(|arg| borrowed.remove(arg)));
                    let out = match varies.then(|| targets.pop()) {
                        None => Column::held(self.scratch.width),
                        Some(Some(target)) => target,
                        Some(None) => {
                            let scratch = free.pop().unwrap_or_else(|| Column::tiled(self.scratch));
                            borrowed.insert(id, scratch.clone());
                            scratch
                        }
                    };
                    let code = if varies { &mut program.each_row } else { &mut program.each_batch };
                    code.push(Instruction { op, out: out.clone(), args });
                    (out, varies)
                }
            };
            for out in targets {
                program.each_row.push(Instruction { op: Op::Copy, out, args: [(); 3].map(|()| column.clone()) });
            }
            places.insert(id, (column, varies));
        }
        program
    }
}

/// Compiled expressions. What depends on parameters alone is worked out once a batch.
#[derive(Default)]
pub struct Program {
    params: Vec<(Param, Column)>,
    each_batch: Vec<Instruction>,
    each_row: Vec<Instruction>,
    tables: Vec<Table>,
}

impl Program {
    fn hold(&mut self, param: Param, shape: Shape) -> Column {
        let column = Column::held(shape.width);
        self.params.push((param, column.clone()));
        column
    }

    pub fn reset(&self, batch: &Batch) {
        self.params.iter().for_each(|(param, column)| batch.spread(*param, column));
        execute(&self.each_batch, 0..1, &self.tables);
    }

    /// Evaluates one row of the tile.
    #[inline]
    pub fn run(&self, slot: usize) {
        self.run_rows(slot..slot + 1);
    }

    #[inline]
    pub fn run_rows(&self, slots: Range<usize>) {
        execute(&self.each_row, slots, &self.tables);
    }
}
