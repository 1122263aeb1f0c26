//! Graphs derived from others: rates of change, and the distance of a condition from changing.

use super::{Graph, Id, IdMap, Lookup, Node, Op, Predicate};

impl Graph {
    /// The rate of each root when the first node of each pair changes at the rate of the second. `None` is zero.
    pub fn rates(&mut self, roots: &[Id], seeds: &[(Id, Id)]) -> Vec<Option<Id>> {
        let mut rates: IdMap<Id> = seeds.iter().copied().collect();
        for id in self.needed_beyond(roots, |id| rates.contains_key(&id)) {
            if let Node::Apply(op, args) = self.nodes[id]
                && let Some(rate) = self.rate(id, op, args, args.map(|arg| rates.get(&arg).copied()))
            {
                rates.insert(id, rate);
            }
        }
        roots.iter().map(|root| rates.get(root).copied()).collect()
    }

    fn rate(&mut self, id: Id, op: Op, [a, b, _]: [Id; 3], rates: [Option<Id>; 3]) -> Option<Id> {
        let [da, db, dc] = rates;
        rates.iter().flatten().next()?;
        let (zero, one) = (self.constant(0.0), self.constant(1.0));
        if let (Op::Sub, Some(da), Some(db)) = (op, da, db) {
            return Some(self.binary(Op::Sub, da, db));
        }
        let (by_a, by_b) = match op {
            Op::Finite => (one, zero),
            Op::Neg => (self.constant(-1.0), zero),
            Op::Abs => (self.unary(Op::Sign, a), zero),
            Op::Sqrt => {
                let half = self.constant(0.5);
                (self.binary(Op::Div, half, id), zero)
            }
            Op::Exp => (id, zero),
            Op::Log => (self.binary(Op::Div, one, a), zero),
            Op::Sin => (self.unary(Op::Cos, a), zero),
            Op::Cos => {
                let sine = self.unary(Op::Sin, a);
                (self.unary(Op::Neg, sine), zero)
            }
            Op::Tanh => {
                let square = self.binary(Op::Mul, id, id);
                (self.binary(Op::Sub, one, square), zero)
            }
            Op::Table(table, Lookup::Value) => (self.unary(Op::Table(table, Lookup::Slope), a), zero),
            Op::Add => (one, one),
            Op::Sub => (one, self.constant(-1.0)),
            Op::Mul | Op::MulAdd => (b, a),
            Op::Div => {
                let ratio = self.binary(Op::Div, id, b);
                (self.binary(Op::Div, one, b), self.unary(Op::Neg, ratio))
            }
            Op::Pow | Op::Root => {
                let (less, log) = (self.binary(Op::Sub, b, one), self.unary(Op::Log, a));
                let power = self.binary(op, a, less);
                (self.binary(Op::Mul, b, power), self.binary(Op::Mul, id, log))
            }
            Op::Atan2 => {
                let (aa, bb) = (self.binary(Op::Mul, a, a), self.binary(Op::Mul, b, b));
                let (size, minus_a) = (self.binary(Op::Add, aa, bb), self.unary(Op::Neg, a));
                (self.binary(Op::Div, b, size), self.binary(Op::Div, minus_a, size))
            }
            Op::Mod => {
                let removed = self.binary(Op::Sub, id, a);
                (one, self.binary(Op::Div, removed, b))
            }
            Op::Min | Op::Max | Op::Least | Op::Lesser | Op::Greater => {
                let takes_a = self.binary(Op::Test(Predicate::Equal), id, a);
                return Some(self.apply(Op::If, [takes_a, da.unwrap_or(zero), db.unwrap_or(zero)]));
            }
            Op::If => return db.or(dc).map(|_| self.apply(Op::If, [a, db.unwrap_or(zero), dc.unwrap_or(zero)])),
            Op::Sign | Op::Floor | Op::Round | Op::Not | Op::And | Op::Or | Op::Table(..) | Op::Test(_) => {
                return None;
            }
            Op::Less | Op::AtMost | Op::Equal | Op::Unequal => return None,
        };
        let from_a = da.map(|da| self.binary(Op::Mul, by_a, da));
        let from_b = db.filter(|_| by_b != zero).map(|db| self.binary(Op::Mul, by_b, db));
        from_a
            .into_iter()
            .chain(from_b)
            .chain(dc.filter(|_| op == Op::MulAdd))
            .reduce(|x, y| self.binary(Op::Add, x, y))
    }

    /// For each root, a size whose last place is as large as the rounding errors in working that root out can be.
    ///
    /// A divisor's errors are left out. They grow without bound near a pole, and would excuse stepping over it.
    pub fn rounding(&mut self, roots: &[Id]) -> Vec<Id> {
        let mut sizes: IdMap<Id> = IdMap::default();
        for id in self.needed(roots) {
            let mut size = self.unary(Op::Abs, id);
            if let Node::Apply(op, args) = self.nodes[id] {
                let divisor = match op {
                    Op::Div => Some(1),
                    Op::Pow | Op::Root if !self.value(args[1]).is_some_and(|power| power > 0.0) => Some(0),
                    _ => None,
                };
                for place in (0..3).filter(|&place| Some(place) != divisor) {
                    let mut seeds = [None; 3];
                    seeds[place] = Some(sizes[&args[place]]);
                    if let Some(passed_on) =
                        self.rate(id, op, args, seeds).filter(|_| self.value(args[place]).is_none())
                    {
                        let part = self.unary(Op::Abs, passed_on);
                        size = self.binary(Op::Add, size, part);
                    }
                }
            }
            sizes.insert(id, size);
        }
        roots.iter().map(|root| sizes[root]).collect()
    }

    /// How far a condition is from being false, negative if it is: the robustness of signal temporal logic.
    pub fn distance(&mut self, condition: Id) -> Id {
        let mut distances: IdMap<Id> = IdMap::default();
        for id in self.needed(&[condition]) {
            let distance = match self.nodes[id] {
                Node::Apply(Op::Less | Op::AtMost, [a, b, _]) => self.binary(Op::Sub, b, a),
                Node::Apply(op @ (Op::Equal | Op::Unequal), [a, b, _]) => {
                    let difference = self.binary(Op::Sub, a, b);
                    let size = self.unary(Op::Abs, difference);
                    if op == Op::Equal { self.unary(Op::Neg, size) } else { size }
                }
                Node::Apply(Op::Not, [a, ..]) => self.unary(Op::Neg, distances[&a]),
                Node::Apply(Op::And, [a, b, _]) => self.binary(Op::Least, distances[&a], distances[&b]),
                Node::Apply(Op::Or, [a, b, _]) => {
                    let (a, b) = (self.unary(Op::Neg, distances[&a]), self.unary(Op::Neg, distances[&b]));
                    let least = self.binary(Op::Least, a, b);
                    self.unary(Op::Neg, least)
                }
                _ => {
                    let (yes, no) = (self.constant(1.0), self.constant(-1.0));
                    self.apply(Op::If, [id, yes, no])
                }
            };
            distances.insert(id, distance);
        }
        distances[&condition]
    }
}
