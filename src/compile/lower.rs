//! A scope's values as primitives. A condition stays a mask until something needs it as a number.

use super::functions;
use super::primitive::{Primitive, Primitives, Region, SIGN_BIT, Slot, Word};
use super::scope::Scope;
use crate::expr::{Id, Node, Op, Predicate};
use crate::lanes::Column;

/// A table with more points is searched a lane at a time.
const MOST_POINTS_INLINE: usize = 64;

/// What is known of a number, from the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Known {
    Nothing,
    NotNan,
    Finite,
}

#[derive(Clone, Copy)]
struct Number<'p> {
    word: Word<'p>,
    known: Known,
}

/// A condition. Where it is `unknown`, as beside a NaN, it does not hold.
#[derive(Clone, Copy)]
struct Truth<'p> {
    holds: Word<'p>,
    unknown: Option<Word<'p>>,
}

#[derive(Clone, Copy)]
enum Lowered<'p> {
    Number(Number<'p>),
    Truth(Truth<'p>),
}

impl<'p> Number<'p> {
    fn where_nan(self) -> Option<Word<'p>> {
        (self.known == Known::Nothing).then(|| self.word.is_nan())
    }
}

impl<'p> Truth<'p> {
    /// Where it is known to be false.
    fn fails(self) -> Word<'p> {
        except(self.holds.inverted(), self.unknown)
    }
}

fn except<'p>(mask: Word<'p>, excepted: Option<Word<'p>>) -> Word<'p> {
    excepted.map_or(mask, |excepted| excepted.binary(Primitive::Unless, mask))
}

fn either<'p>(a: Option<Word<'p>>, b: Option<Word<'p>>) -> Option<Word<'p>> {
    a.into_iter().chain(b).reduce(|a, b| a.binary(Primitive::Either, b))
}

impl<'p> Lowered<'p> {
    fn number(self) -> Number<'p> {
        match self {
            Self::Number(number) => number,
            Self::Truth(Truth { holds, unknown: None }) => {
                Number { word: holds.select(1.0, 0.0), known: Known::Finite }
            }
            Self::Truth(Truth { holds, unknown: Some(unknown) }) => {
                Number { word: unknown.select(f64::NAN, holds.select(1.0, 0.0)), known: Known::Nothing }
            }
        }
    }

    fn truth(self) -> Truth<'p> {
        match self {
            Self::Truth(truth) => truth,
            Self::Number(number) => {
                let unknown = number.where_nan();
                Truth { holds: except(number.word.compare(Predicate::NotEqual, 0.0), unknown), unknown }
            }
        }
    }
}

pub struct Lowering<'p> {
    scope: &'p Scope,
    primitives: &'p Primitives,
    lowered: Vec<Option<Lowered<'p>>>,
}

impl<'p> Lowering<'p> {
    pub fn new(scope: &'p Scope, primitives: &'p Primitives) -> Self {
        Self { scope, primitives, lowered: vec![None; scope.graph().nodes.len()] }
    }

    pub fn slot(&self, column: &Column, per_lane: bool) -> Slot {
        let offset = column.start_in(&self.scope.memory).expect("a program reaches only its scope's memory");
        Slot { region: if column.is_held() { Region::Held } else { Region::Tiled }, offset, per_lane }
    }

    /// Lowers all that `roots` need, in the order in which it was built.
    pub fn lower(&mut self, roots: &[Id]) {
        let graph = self.scope.graph();
        for id in graph.needed_beyond(roots, |id| self.lowered[id].is_some()) {
            self.lowered[id] = Some(match graph.nodes[id] {
                Node::Constant(bits) => self.constant(f64::from_bits(bits)),
                Node::Leaf(leaf) => self.leaf(leaf),
                Node::Apply(op, args) => self.apply(op, args.map(|arg| self.get(arg))),
            });
        }
    }

    fn get(&self, id: Id) -> Lowered<'p> {
        self.lowered[id].expect("arguments are lowered first")
    }

    pub fn number(&self, id: Id) -> Word<'p> {
        self.get(id).number().word
    }

    pub fn mask(&self, id: Id) -> Word<'p> {
        self.get(id).truth().holds
    }

    fn constant(&self, number: f64) -> Lowered<'p> {
        let known = match number {
            _ if number.is_finite() => Known::Finite,
            _ if number.is_nan() => Known::Nothing,
            _ => Known::NotNan,
        };
        Lowered::Number(Number { word: self.primitives.number(number), known })
    }

    fn leaf(&self, leaf: usize) -> Lowered<'p> {
        let source = self.scope.source(leaf);
        let Some(column) = &source.column else { return self.constant(source.nominal) };
        let word = self.primitives.load(self.slot(column, source.per_lane), source.changes);
        Lowered::Number(Number { word, known: if source.is_finite { Known::Finite } else { Known::Nothing } })
    }

    fn apply(&self, op: Op, [a, b, c]: [Lowered<'p>; 3]) -> Lowered<'p> {
        let truth = match op {
            Op::Not => Truth { holds: a.truth().fails(), ..a.truth() },
            Op::And => {
                let (a, b) = (a.truth(), b.truth());
                let unknown = either(a.unknown, b.unknown)
                    .map(|unknown| except(unknown, either(Some(a.fails()), Some(b.fails()))));
                Truth { holds: a.holds.binary(Primitive::Both, b.holds), unknown }
            }
            Op::Or => {
                let (a, b) = (a.truth(), b.truth());
                let holds = a.holds.binary(Primitive::Either, b.holds);
                Truth { holds, unknown: either(a.unknown, b.unknown).map(|unknown| except(unknown, Some(holds))) }
            }
            Op::Less => compare(Predicate::Less, a.number(), b.number()),
            Op::AtMost => compare(Predicate::AtMost, a.number(), b.number()),
            Op::Equal => compare(Predicate::Equal, a.number(), b.number()),
            Op::Unequal => {
                let equal = compare(Predicate::Equal, a.number(), b.number());
                Truth { holds: equal.fails(), ..equal }
            }
            Op::Test(predicate) => test(predicate, a, b),
            Op::If => return Lowered::Number(choose(a.truth(), b.number(), c.number())),
            Op::Finite if let Lowered::Truth(truth) = a => Truth { unknown: None, ..truth },
            _ => return Lowered::Number(self.arithmetic(op, [a, b, c].map(Lowered::number))),
        };
        Lowered::Truth(truth)
    }

    fn arithmetic(&self, op: Op, [first, second, third]: [Number<'p>; 3]) -> Number<'p> {
        let (a, b) = (first.word, second.word);
        let least_known = first.known.min(second.known);
        let known = match op {
            Op::Finite => Known::Finite,
            Op::Neg | Op::Abs | Op::Sign | Op::Floor | Op::Round => least_known,
            Op::Min | Op::Max | Op::Lesser | Op::Greater | Op::Least => least_known,
            Op::Add | Op::Sub | Op::Mul if least_known == Known::Finite => Known::NotNan,
            _ => Known::Nothing,
        };
        // The hardware's `min` and `max` give their second operand beside a NaN.
        let unless_nan =
            |word: Word<'p>, tested: Number<'p>| tested.where_nan().map_or(word, |is_nan| is_nan.select(b, word));
        let word = match op {
            Op::Finite => a,
            Op::Neg => -a,
            Op::Abs => a.abs(),
            Op::Sign => a.graph.number(0.0).compare(Predicate::Less, a.abs()).select((a & SIGN_BIT) | 1.0, a.abs()),
            Op::Sqrt => a.unary(Primitive::Sqrt),
            Op::Exp => functions::exp(a),
            Op::Log => functions::log(a),
            Op::Sin => functions::sin_cos(a)[0],
            Op::Cos => functions::sin_cos(a)[1],
            Op::Tanh => functions::tanh(a),
            Op::Floor => a.unary(Primitive::Floor),
            Op::Round => a.unary(Primitive::Round),
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Mul => a * b,
            Op::Div => a / b,
            Op::MulAdd => a.mul_add(b, third.word),
            Op::Root => functions::exp(b * functions::log(a)),
            Op::Mod => functions::modulo(a, b),
            Op::Min => unless_nan(b.binary(Primitive::Min, a), second),
            Op::Max => unless_nan(b.binary(Primitive::Max, a), second),
            Op::Least => unless_nan(b.binary(Primitive::Min, a), first),
            Op::Lesser => a.binary(Primitive::Min, b),
            Op::Greater => a.binary(Primitive::Max, b),
            Op::Table(table, lookup)
                if let table = &self.scope.graph().tables[table]
                    && table.x.len() <= MOST_POINTS_INLINE =>
            {
                functions::lookup(table, lookup, a)
            }
            _ => a.binary(Primitive::Library(op), b),
        };
        Number { word, known }
    }
}

fn compare<'p>(predicate: Predicate, a: Number<'p>, b: Number<'p>) -> Truth<'p> {
    let may_be_nan = a.known.min(b.known) == Known::Nothing;
    Truth {
        holds: a.word.compare(predicate, b.word),
        unknown: may_be_nan.then(|| a.word.compare(Predicate::Unordered, b.word)),
    }
}

/// A comparison with no unknown. Asking a condition whether it is false, or unknown, needs no number made of it.
fn test<'p>(predicate: Predicate, a: Lowered<'p>, b: Lowered<'p>) -> Truth<'p> {
    let (first, second) = (a.number().word, b.number().word);
    let holds = match (predicate, a) {
        (Predicate::Equal, Lowered::Truth(truth)) if second.id == second.graph.number(0.0).id => truth.fails(),
        (Predicate::Unordered, Lowered::Truth(Truth { unknown: Some(unknown), .. })) if first.id == second.id => {
            unknown
        }
        (Predicate::Unordered, _) if a.number().known.min(b.number().known) > Known::Nothing => {
            first.graph.number(0.0).is_nan()
        }
        _ => first.compare(predicate, second),
    };
    Truth { holds, unknown: None }
}

fn choose<'p>(condition: Truth<'p>, yes: Number<'p>, no: Number<'p>) -> Number<'p> {
    let word = condition.holds.select(yes.word, no.word);
    match condition.unknown {
        None => Number { word, known: yes.known.min(no.known) },
        Some(unknown) => Number { word: unknown.select(f64::NAN, word), known: Known::Nothing },
    }
}
