//! Each executor against the others, and against each operation's own definition, on seeded random graphs.

use super::bytecode::{Bytecode, Frame};
use super::tape::Tapes;
use super::{Program, Routine, Scope, Value};
use crate::expr::{Lookup, Op, Predicate, Table};
use crate::lanes::{Column, LANES, Shape, packs};
use crate::sim::random::Stream;

const SPECIAL: [f64; 12] =
    [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-310, 1e300, -1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// Those whose compiled form must give exactly what their definition does.
const EXACT: [Op; 33] = [
    Op::Neg,
    Op::Abs,
    Op::Sign,
    Op::Sqrt,
    Op::Floor,
    Op::Round,
    Op::Not,
    Op::Add,
    Op::Sub,
    Op::Mul,
    Op::Div,
    Op::Min,
    Op::Max,
    Op::Less,
    Op::AtMost,
    Op::Equal,
    Op::Unequal,
    Op::And,
    Op::Or,
    Op::If,
    Op::MulAdd,
    Op::MulAdd,
    Op::Lesser,
    Op::Greater,
    Op::Least,
    Op::Test(Predicate::Equal),
    Op::Test(Predicate::Unordered),
    Op::Test(Predicate::NotLess),
    Op::Table(0, Lookup::Value),
    Op::Table(0, Lookup::PointAbove),
    // These call the library.
    Op::Pow,
    Op::Atan2,
    Op::Table(1, Lookup::Value),
];
const CALLS: usize = 3;
const APPROXIMATE: [Op; 7] = [Op::Exp, Op::Log, Op::Sin, Op::Cos, Op::Tanh, Op::Root, Op::Mod];

struct Draws(Stream, u64);

impl Draws {
    fn below(&mut self, count: usize) -> usize {
        self.1 += 1;
        (self.0.bits(self.1) % count as u64) as usize
    }

    fn number(&mut self) -> f64 {
        SPECIAL.get(self.below(5 * SPECIAL.len())).copied().unwrap_or_else(|| 3.0 * self.0.normal(self.1))
    }
}

fn arity(op: Op) -> usize {
    use Op::*;
    match op {
        If | MulAdd => 3,
        Neg | Abs | Sign | Sqrt | Floor | Round | Not | Exp | Log | Sin | Cos | Tanh | Table(..) => 1,
        _ => 2,
    }
}

/// A graph over leaves of every kind. Returns each leaf's column, and all the values.
fn random_graph<'s>(scope: &'s Scope, draws: &mut Draws, ops: &[Op], size: usize) -> (Vec<Column>, Vec<Value<'s>>) {
    for points in [5, 70] {
        let x = (0..points).map(|i| f64::from(i - points / 2) * 0.7).collect();
        let table = Table { x, y: (0..points).map(|i| draws.0.normal(i as u64)).collect() };
        scope.build(|graph| graph.add_table(&table));
    }
    let mut columns = vec![scope.memory.tiled(), scope.memory.tiled(), scope.memory.held()];
    let mut values =
        vec![scope.each_row(&columns[0]), scope.each_row_alike(&columns[1]), scope.each_batch(&columns[2])];
    for _ in 0..draws.below(12) {
        columns.push(scope.memory.held());
        values.push(scope.each_row(&columns[columns.len() - 1]));
    }
    values.extend([scope.constant(draws.number()), scope.constant(0.0), scope.fixed(1.0)]);
    for _ in 0..size {
        let op = ops[draws.below(ops.len())];
        // Mostly recent values, for long chains, and some from far back, to run out of registers.
        let mut args = [(); 3].map(|()| {
            let reach = if draws.below(2) == 0 { 4 } else { values.len() };
            values[values.len() - 1 - draws.below(reach)]
        });
        let first = args[0];
        args[arity(op)..].fill(first);
        values.push(first.apply(op, args[1], args[2]));
    }
    (columns, values)
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

#[cfg(target_arch = "x86_64")]
#[test]
fn machine_code_gives_the_bits_of_bytecode() {
    use super::x86::{Isa, MachineCode};
    let isas = match Isa::in_use() {
        Some(Isa::Avx512) => vec![Isa::Avx512, Isa::Avx2],
        narrower => narrower.into_iter().collect(),
    };
    for seed in 0..1500 {
        let mut draws = Draws(Stream::new(seed), 0);
        let shape = Shape { width: 1 << draws.below(3), rows: 8 };
        let scope = Scope::new(shape);
        let calls = seed % 4 == 0;
        let ops = [&EXACT[..EXACT.len() - if calls { 0 } else { CALLS }], &APPROXIMATE[..draws.below(8)]].concat();
        let size = 3 + draws.below(if seed % 2 == 0 { 200 } else { 16 });
        let (columns, values) = random_graph(&scope, &mut draws, &ops, size);
        let mut routine = Routine::default();
        for number in 0..1 + size / 4 {
            routine.store(&scope.memory.tiled(), values[draws.below(values.len())]);
            if calls && number % 16 == 1 {
                routine.call(number);
            }
        }
        for carried in &columns[3..] {
            routine.store(carried, values[draws.below(values.len())]);
        }
        routine.stop_when(values[0].equals(1e300) & values[draws.below(values.len())].above(0.0));
        let tapes = Tapes::of(&scope, &routine);
        let start: Vec<f64> = (0..scope.memory.packs().len() * LANES).map(|_| draws.number()).collect();

        let outcome = |code: Option<&MachineCode>| {
            let [once, each_batch, each_row] = [&tapes.once, &tapes.each_batch, &tapes.each_row]
                .map(|steps| Bytecode::new(steps, shape.width, tapes.kept));
            let private = packs(once.private + each_batch.private + code.map_or(each_row.private, |code| code.private));
            let frame = Frame {
                shared: scope.memory.packs(),
                private: &private,
                width: shape.width,
                tables: &scope.graph().tables,
            };
            for (place, &value) in start.iter().enumerate() {
                frame.shared[place / LANES].set(place % LANES, value);
            }
            for row in 0..shape.rows {
                columns[1].fill(row, columns[1].get(row, 0));
            }
            for &(offset, bits) in &tapes.constants {
                private[offset].fill(f64::from_bits(bits));
            }
            let mut calls = Vec::new();
            let mut host = |number, row| calls.push((number, row));
            once.run(&frame, 0..1, &mut host);
            each_batch.run(&frame, 0..1, &mut host);
            let stopped = match code {
                // SAFETY: the frame is the one that the tapes were made for.
                Some(code) => unsafe { code.run(&frame, 1..shape.rows, &mut host) },
                None => each_row.run(&frame, 1..shape.rows, &mut host),
            };
            let memory: Vec<f64> =
                (0..start.len()).map(|place| frame.shared[place / LANES].get(place % LANES)).collect();
            (stopped, calls, memory)
        };
        let wanted = outcome(None);
        for &isa in &isas {
            let got = outcome(MachineCode::of(isa, tapes.each_row.clone(), shape.width, tapes.kept).as_deref());
            assert_eq!((got.0, &got.1), (wanted.0, &wanted.1), "seed {seed}, {isa:?}");
            let differs = got.2.iter().zip(&wanted.2).position(|(&a, &b)| !same(a, b));
            assert_eq!(differs, None, "seed {seed}, {isa:?}");
        }
    }
}

#[test]
fn compiled_graphs_have_the_values_that_their_operations_define() {
    for seed in 0..500 {
        let mut draws = Draws(Stream::new(seed), 0);
        let scope = Scope::new(Shape { width: 2, rows: 2 });
        let (columns, values) = random_graph(&scope, &mut draws, &EXACT, 40);
        let mut routine = Routine::default();
        let results: Vec<Column> = values.iter().map(|_| scope.memory.tiled()).collect();
        for (column, &value) in results.iter().zip(&values) {
            routine.store(column, value);
        }
        // Each carried column takes another's old value, which a careless order of stores would lose.
        for (carried, &value) in columns[3..].iter().zip(&values[2..]) {
            routine.store(carried, value);
        }
        let mut program = Program::new(&scope, &routine);
        let mut leaves = vec![[1.0; 2 * LANES]; columns.len() + 1];
        for (place, column) in columns.iter().enumerate() {
            let alike = draws.number();
            for (lane, leaf) in leaves[place].iter_mut().enumerate() {
                *leaf = if place == 1 { alike } else { draws.number() };
                column.set(0, lane, *leaf);
            }
        }
        program.reset();
        program.expect(seed % 2 * 1000);
        program.run(0..1);
        let ids: Vec<_> = values.iter().map(|value| value.id).collect();
        let wanted_in = |lane: usize| scope.graph().evaluate(&ids, |leaf| leaves[leaf][lane]);
        for lane in 0..2 * LANES {
            let wanted = wanted_in(lane);
            for (place, (column, &wanted)) in results.iter().zip(&wanted).enumerate() {
                assert!(
                    same(column.get(0, lane), wanted),
                    "seed {seed}, value {place}: {}, not {wanted}",
                    column.get(0, lane)
                );
            }
            for (carried, &wanted) in columns[3..].iter().zip(&wanted[2..]) {
                assert!(same(carried.get(0, lane), wanted), "seed {seed}");
            }
        }
    }
}

#[test]
fn functions_agree_with_the_platforms_to_four_units_in_the_last_place() {
    let scope = Scope::new(Shape { width: 1, rows: 1 });
    let [first, second] = [(); 2].map(|()| scope.memory.held());
    let (a, b) = (scope.each_row(&first), scope.each_row(&second));
    let mut routine = Routine::default();
    let results = [
        a.unary(Op::Sin),
        a.unary(Op::Cos),
        a.unary(Op::Exp),
        a.unary(Op::Tanh),
        a.unary(Op::Log),
        a.binary(Op::Mod, b),
    ]
    .map(|value| {
        let column = scope.memory.held();
        routine.store(&column, value);
        column
    });
    let mut program = Program::new(&scope, &routine);
    program.reset();
    let draws = Stream::new(1);
    let drawn = (0..40_000).map(|i| draws.normal(i) * 10f64.powi(i as i32 % 20 - 6));
    let edges = [709.7, 709.9, -720.0, -746.0, 800.0];
    for (i, x) in SPECIAL.into_iter().filter(|x| x.abs() != 1e300).chain(edges).chain(drawn).enumerate() {
        let divisor = [3.0, -0.1, 1e-9, 0.0, f64::INFINITY][i % 5];
        first.fill(0, x);
        second.fill(0, divisor);
        program.run(0..1);
        let wanted = [x.sin(), x.cos(), x.exp(), x.tanh(), x.ln(), Op::Mod.evaluate([x, divisor, x], &[])];
        for (function, (got, wanted)) in results.iter().map(|column| column.get(0, 0)).zip(wanted).enumerate() {
            let close = (got - wanted).abs() <= 4.0 * f64::EPSILON * wanted.abs().max(f64::MIN_POSITIVE);
            assert!(close || got == wanted || same(got, wanted), "function {function} at {x}: {got}, not {wanted}");
        }
    }
}
