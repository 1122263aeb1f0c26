//! How far an expression can reach, by interval arithmetic. The answer may be too wide, and is never too narrow.

use std::f64::consts::PI;

use super::{Expr, Node, Op, Table};

/// A least and a greatest value.
type Range = [f64; 2];

const ANY: Range = [f64::NEG_INFINITY, f64::INFINITY];

/// That of some values, passing over those that are no number.
fn hull(values: impl IntoIterator<Item = f64>) -> Range {
    let widen = |[low, high]: Range, value: f64| [low.min(value), high.max(value)];
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen)
}

fn range_of(op: Op, [a, b, c]: [Range; 3], tables: &[Table]) -> Range {
    let points = |[low, high]: Range| [low, high, 0.0f64.max(low).min(high)];
    match op {
        _ if [a, b, c].iter().all(|[low, high]| low == high) => [op.evaluate([a[0], b[0], c[0]], tables); 2],
        Op::Less | Op::AtMost | Op::Equal | Op::Unequal | Op::Not | Op::And | Op::Or => [0.0, 1.0],
        Op::Sin | Op::Cos => [-1.0, 1.0],
        Op::Atan2 => [-PI, PI],
        Op::If => hull([b, c].concat()),
        Op::Mod => hull([0.0, b[0], b[1]]),
        Op::Table(table, _) => hull(tables[table].y.iter().copied()),
        Op::Div if b[0] <= 0.0 && 0.0 <= b[1] => ANY,
        Op::Pow if a[0] < 0.0 && (b[0] != b[1] || b[0] < 0.0) => ANY,
        // The others only rise or only fall on each side of zero.
        _ => hull(points(a).into_iter().flat_map(|a| points(b).map(|b| op.evaluate([a, b, a], tables)))),
    }
}

impl Expr {
    /// The least and the greatest that it can be, given those of its names by their places.
    pub fn range(&self, name: impl Fn(usize) -> Range) -> Range {
        let mut ranges = vec![ANY; self.graph.nodes.len()];
        for id in self.graph.needed(&[self.root]) {
            ranges[id] = match self.graph.nodes[id] {
                Node::Constant(bits) => [f64::from_bits(bits); 2],
                Node::Leaf(place) => name(place),
                Node::Apply(op, args) => range_of(op, args.map(|arg| ranges[arg]), &self.graph.tables),
            };
        }
        ranges[self.root]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_every_value() {
        for text in [
            "if(x == 0.5, 9, 1)",
            "4 - abs(x)",
            "1 / (x + 3)",
            "x^2 - 2^x",
            "(x + 2)^x",
            "sqrt(x) + log(x + 3)",
            "mod(x, 0.7) * sin(x)",
            "table(x, [0, 1, 2], [1, 8, 1])",
            "max(x, 1) - floor(x)",
        ] {
            let expr = Expr::parse(text).unwrap();
            let [low, high] = expr.range(|_| [-1.5, 2.5]);
            assert!(low.is_finite() && high.is_finite(), "{text}");
            for x in (-12..=20).map(|eighths| f64::from(eighths) / 8.0) {
                let value = expr.evaluate(|_| x);
                assert!(value.is_nan() || (low..=high).contains(&value), "{text} is {value} at {x}");
            }
        }
    }
}
