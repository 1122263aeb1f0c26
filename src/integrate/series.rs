//! The Taylor series of any value over one tick, by the recurrences of automatic differentiation.
//!
//! The variable is the share of the tick that has passed. Switches keep the side that they have at the start.

use crate::compile::Value;
use crate::expr::{IdMap, Lookup, Op};

/// A term of a series: a value, times a factor that is the same in every row. The factors of a chain of operations are
/// multiplied once a batch, and cost the tick nothing.
#[derive(Clone, Copy, PartialEq)]
pub struct Term<'s> {
    pub factor: Value<'s>,
    pub value: Value<'s>,
}

impl<'s> Term<'s> {
    /// A value with its steady factors taken out.
    pub fn of(value: Value<'s>) -> Self {
        match value.parts() {
            Some((Op::Neg, [inner, ..])) => Self::of(inner).negated(),
            Some((Op::Mul, [steady, other, _] | [other, steady, _])) if steady.is_steady() => {
                Self::of(other).times(steady)
            }
            _ => Self { factor: value.scope.constant(1.0), value },
        }
    }

    pub fn times(self, steady: Value<'s>) -> Self {
        Self { factor: self.factor * steady, ..self }
    }

    pub fn scaled(self, number: f64) -> Self {
        self.times(self.value.scope.constant(number))
    }

    fn negated(self) -> Self {
        Self { factor: -self.factor, ..self }
    }

    /// Times a value that may change from row to row.
    fn by(self, value: Value<'s>) -> Self {
        let Self { factor, value } = Self::of(value);
        Self { factor: self.factor * factor, value: self.value * value }
    }

    pub fn whole(self) -> Value<'s> {
        self.factor * self.value
    }

    pub fn added_to(self, sum: Value<'s>) -> Value<'s> {
        self.factor.mul_add(self.value, sum)
    }

    fn plus(self, other: Self) -> Self {
        let is_unit = |term: Self| term.factor.number().is_some_and(|factor| factor.abs() == 1.0);
        if self.factor == other.factor {
            Self { value: self.value + other.value, ..self }
        } else if self.factor == -other.factor || -self.factor == other.factor {
            Self { value: self.value - other.value, ..self }
        } else if is_unit(other) {
            Self { value: self.times(other.factor).added_to(other.value), ..other }
        } else if is_unit(self) {
            other.plus(self)
        } else {
            Self::of(other.added_to(self.whole()))
        }
    }
}

/// `None` is zero.
type Coefficient<'s> = Option<Term<'s>>;

fn sum<'s>(a: Coefficient<'s>, b: Coefficient<'s>) -> Coefficient<'s> {
    a.into_iter().chain(b).reduce(Term::plus)
}

fn negated(a: Coefficient<'_>) -> Coefficient<'_> {
    a.map(Term::negated)
}

fn sum_of_products<'s>(pairs: impl Iterator<Item = (Coefficient<'s>, Coefficient<'s>)>) -> Coefficient<'s> {
    let pairs: Vec<(Term, Term)> = pairs.filter_map(|(a, b)| a.zip(b)).collect();
    match pairs[..] {
        [] => None,
        [(a, b)] => Some(Term { factor: a.factor * b.factor, value: a.value * b.value }),
        [(a, b), ref rest @ ..] => {
            Some(Term::of(rest.iter().fold(a.whole() * b.whole(), |sum, (a, b)| a.whole().mul_add(b.whole(), sum))))
        }
    }
}

/// A reciprocal that is 0 where there is none. The check of the step finds out whether that mattered.
fn reciprocal(value: Value<'_>) -> Value<'_> {
    (1.0 / value).or_zero()
}

pub struct Series<'s> {
    /// For each node that was there at the start, whether it changes within a tick.
    moves: Vec<bool>,
    /// Each coefficient found so far, by its node and its order.
    known: IdMap<Coefficient<'s>, (usize, usize)>,
}

impl<'s> Series<'s> {
    pub fn new(moves: Vec<bool>) -> Self {
        Self { moves, known: IdMap::default() }
    }

    pub fn set(&mut self, leaf: Value<'s>, order: usize, coefficient: Coefficient<'s>) {
        self.known.insert((leaf.id, order), coefficient);
    }

    /// The coefficients of this order of `roots`, once those of the leaves are set and all lower ones were asked for.
    pub fn of(&mut self, roots: &[Value<'s>], order: usize) -> Vec<Coefficient<'s>> {
        // Taking arguments first keeps the recursion shallow, however long an expression is.
        for node in roots.first().map(|root| root.scope.needed(roots)).unwrap_or_default() {
            self.get(node, order);
        }
        roots.iter().map(|&root| self.get(root, order)).collect()
    }

    fn get(&mut self, node: Value<'s>, order: usize) -> Coefficient<'s> {
        if order == 0 {
            return Some(Term::of(node));
        }
        if self.moves.get(node.id) == Some(&false) {
            return None;
        }
        if let Some(&known) = self.known.get(&(node.id, order)) {
            return known;
        }
        let coefficient = node.parts().and_then(|(op, args)| self.derive(node, op, args, order));
        self.set(node, order, coefficient);
        coefficient
    }

    /// The coefficient of order k of a product, from the terms whose first factor has one of these orders.
    fn convolve(&mut self, a: Value<'s>, b: Value<'s>, k: usize, orders: std::ops::Range<usize>) -> Coefficient<'s> {
        sum_of_products(orders.map(|j| (self.get(a, j), self.get(b, k - j))).collect::<Vec<_>>().into_iter())
    }

    /// The same for a square, whose terms come in pairs, from the order `lowest` on.
    fn square(&mut self, a: Value<'s>, k: usize, lowest: usize) -> Coefficient<'s> {
        let doubled = self.convolve(a, a, k, lowest..k.div_ceil(2)).map(|term| term.scaled(2.0));
        sum(doubled, if k.is_multiple_of(2) { self.convolve(a, a, k, k / 2..k / 2 + 1) } else { None })
    }

    /// The coefficient of order k of a function of `a` whose derivative is `slope`.
    fn chain(&mut self, a: Value<'s>, slope: Value<'s>, k: usize) -> Coefficient<'s> {
        let pairs =
            (1..=k).map(|j| (self.get(a, j).map(|term| term.scaled(j as f64 / k as f64)), self.get(slope, k - j)));
        sum_of_products(pairs.collect::<Vec<_>>().into_iter())
    }

    fn choose(&mut self, condition: Value<'s>, yes: Value<'s>, no: Value<'s>, k: usize) -> Coefficient<'s> {
        let zero = Term::of(condition.scope.constant(0.0));
        Some(match (self.get(yes, k), self.get(no, k)) {
            (None, None) => return None,
            (Some(yes), Some(no)) if yes.factor != no.factor => Term::of(condition.select(yes.whole(), no.whole())),
            (yes, no) => {
                Term { value: condition.select(yes.unwrap_or(zero).value, no.unwrap_or(zero).value), ..yes.or(no)? }
            }
        })
    }

    fn product(&mut self, a: Value<'s>, b: Value<'s>, k: usize) -> Coefficient<'s> {
        let (a, b) = (Term::of(a), Term::of(b));
        let magnitude_of =
            |value: Value<'s>| value.parts().filter(|(op, _)| *op == Op::Abs).map(|(_, [inner, ..])| inner);
        let product = match (a.value, b.value) {
            (x, y) if x == y => self.square(x, k, 0),
            // The first term of x |x| is 2 |x| x', which needs no sign.
            (x, y) | (y, x) if magnitude_of(y) == Some(x) && k == 1 => {
                self.get(x, 1).map(|term| term.by(y).scaled(2.0))
            }
            (x, y) | (y, x) if magnitude_of(y) == Some(x) => self.square(x, k, 0).map(|term| term.by(side(x))),
            (x, y) => self.convolve(x, y, k, 0..k + 1),
        };
        product.map(|term| term.times(a.factor * b.factor))
    }

    fn derive(&mut self, node: Value<'s>, op: Op, [a, b, c]: [Value<'s>; 3], k: usize) -> Coefficient<'s> {
        match op {
            Op::Neg => negated(self.get(a, k)),
            Op::Add => sum(self.get(a, k), self.get(b, k)),
            Op::Sub => sum(self.get(a, k), negated(self.get(b, k))),
            Op::Mul => self.product(a, b, k),
            Op::MulAdd => sum(self.product(a, b, k), self.get(c, k)),
            Op::Div => sum(self.get(a, k), negated(self.convolve(node, b, k, 0..k))).map(|term| term.by(1.0 / b)),
            Op::Sqrt => {
                sum(self.get(a, k), negated(self.square(node, k, 1))).map(|term| term.by(reciprocal(node)).scaled(0.5))
            }
            Op::Exp => self.chain(a, node, k),
            Op::Log => self.chain(a, 1.0 / a, k),
            Op::Sin => self.chain(a, a.unary(Op::Cos), k),
            Op::Cos => negated(self.chain(a, a.unary(Op::Sin), k)),
            Op::Tanh => self.chain(a, 1.0 - node * node, k),
            Op::Pow | Op::Root if self.moves.get(b.id) == Some(&false) => self.power(node, a, b, k),
            Op::Pow | Op::Root => self.chain(b * a.unary(Op::Log), node, k),
            Op::Atan2 => {
                let size = a * a + b * b;
                sum(self.chain(a, b / size, k), negated(self.chain(b, a / size, k)))
            }
            Op::Abs => self.get(a, k).map(|term| term.by(side(a))),
            Op::Min | Op::Max | Op::Least | Op::Lesser | Op::Greater => self.choose(node.equals(a), a, b, k),
            Op::If => self.choose(!a.equals(0.0), b, c, k),
            Op::Table(table, Lookup::Value) => {
                self.get(a, k).map(|term| term.by(a.unary(Op::Table(table, Lookup::Slope))))
            }
            // What is left is flat between its jumps.
            _ => None,
        }
    }

    /// From a p' = b p a', for a power p of a base a.
    fn power(&mut self, node: Value<'s>, base: Value<'s>, exponent: Value<'s>, k: usize) -> Coefficient<'s> {
        let mut total = None;
        for j in 1..=k {
            let weight = (exponent * j as f64 - (k - j) as f64) * (1.0 / k as f64);
            let product = sum_of_products([(self.get(base, j), self.get(node, k - j))].into_iter());
            total =
                sum(total, product.map(|term| if weight.is_steady() { term.times(weight) } else { term.by(weight) }));
        }
        total.map(|term| term.by(reciprocal(base)))
    }
}

/// -1 below zero, and else 1.
fn side(value: Value<'_>) -> Value<'_> {
    value.below(0.0).select(-1.0, 1.0)
}
