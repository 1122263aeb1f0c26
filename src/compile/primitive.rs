//! The few operations that an executor knows, as a graph in which equal parts are one node.

use std::cell::RefCell;

use super::scope::Changes;
use crate::expr::{IdMap, Op, Predicate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Copy,
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    /// a b + c, rounded once.
    MulAdd {
        negate_product: bool,
        negate_addend: bool,
    },
    /// The first if it is less than the second, or greater; else the second.
    Min,
    Max,
    Floor,
    Round,
    And,
    Or,
    Xor,
    AddIntegers,
    ShiftLeft(u8),
    ShiftRight(u8),
    Compare(Predicate),
    Both,
    Either,
    /// The second mask, where the first is not.
    Unless,
    /// Of a mask: the second where it holds, else the third.
    Select,
    /// An operation of one or two numbers that is worked out a lane at a time.
    Library(Op),
}

impl Primitive {
    pub fn arity(self) -> usize {
        match self {
            Self::Copy | Self::Sqrt | Self::Floor | Self::Round | Self::ShiftLeft(_) | Self::ShiftRight(_) => 1,
            Self::MulAdd { .. } | Self::Select => 3,
            _ => 2,
        }
    }

    pub fn gives_mask(self) -> bool {
        matches!(self, Self::Compare(_) | Self::Both | Self::Either | Self::Unless)
    }
}

/// Which memory a slot lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// A held column of the scope's memory.
    Held,
    /// A tiled one, whose place moves with the row.
    Tiled,
    /// The program's own.
    Private,
}

/// A place in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub region: Region,
    /// In packs.
    pub offset: usize,
    /// Whether each pack of a row has its own. If not, the first stands for all.
    pub per_lane: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Bits(u64),
    Load(Slot),
    /// Arguments that the operation does not take repeat the first.
    Apply(Primitive, [usize; 3]),
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub form: Form,
    pub changes: Changes,
    pub per_lane: bool,
}

/// Each node follows its arguments, and that order is the order of the code.
#[derive(Default)]
pub struct Primitives {
    pub entries: RefCell<Vec<Entry>>,
    known: RefCell<IdMap<usize, Form>>,
}

/// A node: a vector of numbers, of bits or of truths.
#[derive(Clone, Copy)]
pub struct Word<'p> {
    pub graph: &'p Primitives,
    pub id: usize,
}

impl Primitives {
    fn add(&self, entry: Entry) -> Word<'_> {
        let mut entries = self.entries.borrow_mut();
        let id = *self.known.borrow_mut().entry(entry.form).or_insert(entries.len());
        if id == entries.len() {
            entries.push(entry);
        }
        Word { graph: self, id }
    }

    pub fn bits(&self, bits: u64) -> Word<'_> {
        self.add(Entry { form: Form::Bits(bits), changes: Changes::Never, per_lane: false })
    }

    pub fn number(&self, number: f64) -> Word<'_> {
        self.bits(number.to_bits())
    }

    pub fn load(&self, slot: Slot, changes: Changes) -> Word<'_> {
        self.add(Entry { form: Form::Load(slot), changes, per_lane: slot.per_lane })
    }
}

/// A word, or a constant in its place.
pub trait Term<'p>: Copy {
    fn word(self, graph: &'p Primitives) -> Word<'p>;
}

impl<'p> Term<'p> for Word<'p> {
    fn word(self, _: &'p Primitives) -> Self {
        self
    }
}

impl<'p> Term<'p> for f64 {
    fn word(self, graph: &'p Primitives) -> Word<'p> {
        graph.number(self)
    }
}

impl<'p> Term<'p> for u64 {
    fn word(self, graph: &'p Primitives) -> Word<'p> {
        graph.bits(self)
    }
}

pub const SIGN_BIT: u64 = 1 << 63;

impl<'p> Word<'p> {
    pub fn form(self) -> Form {
        self.graph.entries.borrow()[self.id].form
    }

    fn is(self, bits: u64) -> bool {
        self.form() == Form::Bits(bits)
    }

    fn is_one(self) -> bool {
        self.is(1f64.to_bits())
    }

    fn apply(self, op: Primitive, second: impl Term<'p>, third: impl Term<'p>) -> Self {
        let args = [self.id, second.word(self.graph).id, third.word(self.graph).id];
        let [a, b, c] = args.map(|arg| self.graph.entries.borrow()[arg]);
        self.graph.add(Entry {
            form: Form::Apply(op, args),
            changes: a.changes.max(b.changes).max(c.changes),
            per_lane: a.per_lane | b.per_lane | c.per_lane,
        })
    }

    pub fn unary(self, op: Primitive) -> Self {
        self.apply(op, self, self)
    }

    pub fn binary(self, op: Primitive, other: impl Term<'p>) -> Self {
        let other = other.word(self.graph);
        match op {
            Primitive::Mul | Primitive::Div if other.is_one() => self,
            Primitive::Mul if self.is_one() => other,
            _ => self.apply(op, other, self),
        }
    }

    /// Itself less any change of sign that it is, and whether it was one.
    fn without_negation(self) -> (Self, bool) {
        match self.form() {
            Form::Apply(Primitive::Xor, [id, sign, _]) if (Self { id: sign, ..self }).is(SIGN_BIT) => {
                (Self { id, ..self }, true)
            }
            _ => (self, false),
        }
    }

    pub fn mul_add(self, factor: impl Term<'p>, addend: impl Term<'p>) -> Self {
        let (a, a_negated) = self.without_negation();
        let (b, b_negated) = factor.word(self.graph).without_negation();
        let addend = addend.word(self.graph);
        let negate_product = a_negated != b_negated;
        if a.is_one() || b.is_one() {
            return if negate_product { addend - a * b } else { addend + a * b };
        }
        let (c, negate_addend) = addend.without_negation();
        a.apply(Primitive::MulAdd { negate_product, negate_addend }, b, c)
    }

    pub fn abs(self) -> Self {
        self & !SIGN_BIT
    }

    /// Held within the limits. A NaN passes through.
    pub fn clamp(self, low: f64, high: f64) -> Self {
        let raised = self.graph.number(low).binary(Primitive::Max, self);
        self.graph.number(high).binary(Primitive::Min, raised)
    }

    pub fn compare(self, predicate: Predicate, other: impl Term<'p>) -> Self {
        self.binary(Primitive::Compare(predicate), other)
    }

    pub fn is_nan(self) -> Self {
        self.compare(Predicate::Unordered, self)
    }

    /// Of a mask.
    pub fn select(self, yes: impl Term<'p>, no: impl Term<'p>) -> Self {
        let is_constant = |id: usize| match (Self { id, ..self }).form() {
            Form::Bits(bits) => Some(f64::from_bits(bits)),
            _ => None,
        };
        if let Form::Apply(Primitive::Compare(predicate), [a, b, _]) = self.form()
            && let (Some(a), Some(b)) = (is_constant(a), is_constant(b))
        {
            return if predicate.holds(a, b) { yes.word(self.graph) } else { no.word(self.graph) };
        }
        self.apply(Primitive::Select, yes, no)
    }

    /// Of a mask: where it does not hold.
    pub fn inverted(self) -> Self {
        match self.form() {
            Form::Apply(Primitive::Compare(predicate), [a, b, _]) => {
                Self { id: a, ..self }.compare(predicate.negated(), Self { id: b, ..self })
            }
            _ => self.binary(Primitive::Unless, self.graph.number(0.0).compare(Predicate::Equal, 0.0)),
        }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'p, Right: Term<'p>> std::ops::$trait<Right> for Word<'p> {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.binary(Primitive::$op, right)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl std::ops::Neg for Word<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self ^ SIGN_BIT
    }
}
