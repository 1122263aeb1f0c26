//! Text to a graph, by recursive descent.

use super::{Expr, Graph, Id, Lookup, Op, Table};

const MAX_DEPTH: usize = 64;

/// Each function, with its arguments as a message shows them.
pub const FUNCTIONS: [(&str, &str); 19] = [
    ("if", "condition, a, b"),
    ("abs", "x"),
    ("sign", "x"),
    ("min", "a, b, .."),
    ("max", "a, b, .."),
    ("clamp", "x, low, high"),
    ("sqrt", "x"),
    ("exp", "x"),
    ("log", "x"),
    ("sin", "x"),
    ("cos", "x"),
    ("tan", "x"),
    ("atan2", "y, x"),
    ("tanh", "x"),
    ("floor", "x"),
    ("round", "x"),
    ("mod", "a, b"),
    ("prev", "x"),
    ("table", "x, [x0, x1, ..], [y0, y1, ..]"),
];

/// Words that a plan cannot give to anything of its own.
pub const RESERVED: [&str; 8] = ["t", "dt", "pi", "and", "or", "not", "true", "false"];

#[derive(Debug, PartialEq)]
pub struct SyntaxError {
    /// Characters from the start of the text.
    pub offset: usize,
    pub message: String,
    /// The name called, if the mistake is that no function has it.
    pub function: Option<String>,
}

impl Expr {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mut parser = Parser { text: text.chars().collect(), ..Parser::default() };
        let root = parser.disjunction()?;
        match parser.peek() {
            None => {
                Ok(Self { text: text.to_owned(), names: parser.names, lags: parser.lags, graph: parser.graph, root })
            }
            Some(',') => parser.fail("this comma is outside a function; decimals take a point, as in 0.5"),
            Some('=') => parser.fail("equality is written `==`"),
            Some('&' | '|') => parser.fail("write `and` or `or`"),
            Some(')') => parser.fail("this `)` closes nothing"),
            Some(other) => {
                parser.fail(&format!("expected an operator, such as `*`, before `{other}`; numbers here have no unit"))
            }
        }
    }

    /// The same expression, with numbers in the place of the names that `value` knows.
    pub fn given(&self, value: impl Fn(&str) -> Option<f64>) -> Self {
        let (characters, mut text, mut at): (Vec<char>, _, _) = (self.text.chars().collect(), String::new(), 0);
        while let Some(&first) = characters.get(at) {
            let length = match first {
                '`' => characters[at + 1..].iter().position(|&c| c == '`').map_or(1, |length| length + 2),
                _ => word_length(&characters[at..]).max(1),
            };
            let word: String = characters[at..at + length].iter().collect();
            let number = value(word.trim_matches('`')).filter(|_| self.reads(word.trim_matches('`')));
            text += &number.map_or(word, |number| format!("({number:e})"));
            at += length;
        }
        Self::parse(&text).unwrap_or_else(|_| self.clone())
    }

    /// Whether an expression can refer to something of this name.
    pub fn is_name(name: &str) -> bool {
        let characters: Vec<char> = name.chars().collect();
        name.starts_with(starts_word) && word_length(&characters) == characters.len() && !RESERVED.contains(&name)
    }
}

fn starts_word(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn continues_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

/// The length of the name that a text begins with. It may have indices, as `cells[2].volts` and `gain[1,2]` do.
fn word_length(text: &[char]) -> usize {
    let mut length = 0;
    loop {
        length += text[length..].iter().take_while(|&&c| continues_word(c)).count();
        let ['[', first, rest @ ..] = &text[length..] else { return length };
        let digits = rest.iter().take_while(|&&c| c.is_ascii_digit() || c == ',').count();
        if !first.is_ascii_digit() || rest.get(digits) != Some(&']') {
            return length;
        }
        length += digits + "[0]".len();
    }
}

#[derive(Default)]
struct Parser {
    text: Vec<char>,
    at: usize,
    depth: usize,
    graph: Graph,
    names: Vec<(String, usize)>,
    lags: Vec<usize>,
    /// How many calls of `prev` enclose the present place.
    lag: usize,
}

type Parsed<T = Id> = Result<T, SyntaxError>;

impl Parser {
    fn fail<T>(&self, message: &str) -> Parsed<T> {
        Err(SyntaxError { offset: self.at, message: message.to_owned(), function: None })
    }

    fn peek(&mut self) -> Option<char> {
        self.skip(char::is_whitespace);
        self.text.get(self.at).copied()
    }

    fn skip(&mut self, belongs: impl Fn(char) -> bool) {
        self.at += self.text[self.at..].iter().take_while(|&&c| belongs(c)).count();
    }

    /// Takes a symbol or a whole word, if it is next.
    fn eat(&mut self, token: &str) -> bool {
        self.peek();
        let end = self.at + token.chars().count();
        let found = self.text.get(self.at..end).is_some_and(|next| next.iter().copied().eq(token.chars()))
            && !(token.starts_with(starts_word) && self.text.get(end).is_some_and(|&c| continues_word(c)));
        if found {
            self.at = end;
        }
        found
    }

    fn eat_any<T: Copy>(&mut self, tokens: &[(&str, T)]) -> Option<T> {
        tokens.iter().find(|token| self.eat(token.0)).map(|token| token.1)
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        match self.peek() {
            _ if self.eat(token) => Ok(()),
            None => self.fail(&format!("`{token}` is missing; inside {{ }}, put an expression with commas in quotes")),
            Some(other) => self.fail(&format!("expected `{token}`, not `{other}`")),
        }
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_DEPTH {
            return self.fail(&format!("the expression is nested deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        let id = parse(self);
        self.depth -= 1;
        id
    }

    fn chain(&mut self, operators: &[(&str, Op)], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut left = operand(self)?;
        while let Some(op) = self.eat_any(operators) {
            let right = operand(self)?;
            left = self.graph.binary(op, left, right);
        }
        Ok(left)
    }

    fn disjunction(&mut self) -> Parsed {
        self.chain(&[("or", Op::Or)], |parser| parser.chain(&[("and", Op::And)], Self::negation))
    }

    fn negation(&mut self) -> Parsed {
        if !self.eat("not") {
            return self.comparison();
        }
        let operand = self.nested(Self::negation)?;
        Ok(self.graph.unary(Op::Not, operand))
    }

    fn comparison(&mut self) -> Parsed {
        const COMPARISONS: [(&str, (Op, bool)); 8] = [
            ("<=", (Op::AtMost, false)),
            ("≤", (Op::AtMost, false)),
            (">=", (Op::AtMost, true)),
            ("≥", (Op::AtMost, true)),
            ("<", (Op::Less, false)),
            (">", (Op::Less, true)),
            ("==", (Op::Equal, false)),
            ("!=", (Op::Unequal, false)),
        ];
        let (mut left, mut all) = (self.sum()?, None);
        while let Some((op, swapped)) = self.eat_any(&COMPARISONS) {
            let right = self.sum()?;
            let this = if swapped { self.graph.binary(op, right, left) } else { self.graph.binary(op, left, right) };
            all = Some(all.map_or(this, |earlier| self.graph.binary(Op::And, earlier, this)));
            left = right;
        }
        Ok(all.unwrap_or(left))
    }

    fn sum(&mut self) -> Parsed {
        self.chain(&[("+", Op::Add), ("-", Op::Sub), ("−", Op::Sub)], |parser| {
            parser.chain(&[("*", Op::Mul), ("/", Op::Div)], Self::signed)
        })
    }

    fn signed(&mut self) -> Parsed {
        if let Some(negative) = self.eat_any(&[("-", true), ("−", true), ("+", false)]) {
            let operand = self.nested(Self::signed)?;
            return Ok(if negative { self.graph.unary(Op::Neg, operand) } else { operand });
        }
        let base = self.atom()?;
        if !self.eat("^") && !self.eat("**") {
            return Ok(base);
        }
        let exponent = self.nested(Self::signed)?;
        Ok(self.graph.binary(Op::Pow, base, exponent))
    }

    fn atom(&mut self) -> Parsed {
        match self.peek() {
            Some('(') => {
                self.at += 1;
                let inner = self.nested(Self::disjunction)?;
                self.expect(")").map(|()| inner)
            }
            Some(c) if c.is_ascii_digit() || c == '.' => self.number(),
            Some(c) if starts_word(c) => self.word(),
            Some('`') => self.quoted(),
            Some('!') => self.fail("write `not`"),
            Some(other) => self.fail(&format!("expected a number, a name or `(`, not `{other}`")),
            None => self.fail("the expression ends where a number or a name should be"),
        }
    }

    fn number(&mut self) -> Parsed {
        let start = self.at;
        self.skip(|c| c.is_ascii_digit() || c == '.');
        if let ['e' | 'E', '+' | '-', '0'..='9', ..] | ['e' | 'E', '0'..='9', ..] = self.text[self.at..] {
            self.at += 2;
            self.skip(|c| c.is_ascii_digit());
        }
        let text: String = self.text[start..self.at].iter().collect();
        match text.parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(self.graph.constant(value)),
            _ => {
                self.at = start;
                self.fail(&format!("`{text}` is not a finite number"))
            }
        }
    }

    fn word(&mut self) -> Parsed {
        let start = self.at;
        self.at += word_length(&self.text[start..]);
        let word: String = self.text[start..self.at].iter().collect();
        if self.eat("(") {
            return self.call(word, start);
        }
        Ok(match word.as_str() {
            "pi" => self.graph.constant(std::f64::consts::PI),
            "true" => self.graph.constant(1.0),
            "false" => self.graph.constant(0.0),
            _ => self.name(word, start),
        })
    }

    fn quoted(&mut self) -> Parsed {
        let start = self.at;
        let Some(length @ 1..) = self.text[start + 1..].iter().position(|&c| c == '`') else {
            return self.fail("a name goes between two backticks");
        };
        self.at += length + 2;
        Ok(self.name(self.text[start + 1..][..length].iter().collect(), start))
    }

    fn name(&mut self, name: String, start: usize) -> Id {
        let known = self.names.iter().zip(&self.lags).position(|((known, _), &lag)| *known == name && lag == self.lag);
        let leaf = known.unwrap_or_else(|| {
            self.names.push((name, start));
            self.lags.push(self.lag);
            self.names.len() - 1
        });
        self.graph.leaf(leaf)
    }

    fn list(&mut self, closing: &str) -> Parsed<Vec<Id>> {
        let mut items = vec![self.nested(Self::disjunction)?];
        while self.eat(",") {
            items.push(self.nested(Self::disjunction)?);
        }
        self.expect(closing).map(|()| items)
    }

    fn call(&mut self, name: String, start: usize) -> Parsed {
        let Some((_, usage)) = FUNCTIONS.iter().find(|function| function.0 == name) else {
            return Err(SyntaxError {
                offset: start,
                message: format!("there is no function `{name}`"),
                function: Some(name),
            });
        };
        if name == "table" {
            return self.table(start);
        }
        let lag = usize::from(name == "prev");
        self.lag += lag;
        let args = self.list(")")?;
        self.lag -= lag;
        let graph = &mut self.graph;
        Ok(match (name.as_str(), args.as_slice()) {
            ("if", &[condition, a, b]) => graph.apply(Op::If, [condition, a, b]),
            ("clamp", &[x, low, high]) => graph.clamp(x, low, high),
            ("min", &[a, _, ..]) => args[1..].iter().fold(a, |a, &b| graph.binary(Op::Min, a, b)),
            ("max", &[a, _, ..]) => args[1..].iter().fold(a, |a, &b| graph.binary(Op::Max, a, b)),
            ("atan2", &[y, x]) => graph.binary(Op::Atan2, y, x),
            ("mod", &[a, b]) => graph.binary(Op::Mod, a, b),
            ("prev", &[x]) => x,
            ("abs", &[x]) => graph.unary(Op::Abs, x),
            ("sign", &[x]) => graph.unary(Op::Sign, x),
            ("sqrt", &[x]) => graph.unary(Op::Sqrt, x),
            ("exp", &[x]) => graph.unary(Op::Exp, x),
            ("log", &[x]) => graph.unary(Op::Log, x),
            ("sin", &[x]) => graph.unary(Op::Sin, x),
            ("cos", &[x]) => graph.unary(Op::Cos, x),
            ("tanh", &[x]) => graph.unary(Op::Tanh, x),
            ("floor", &[x]) => graph.unary(Op::Floor, x),
            ("round", &[x]) => graph.unary(Op::Round, x),
            ("tan", &[x]) => {
                let (sine, cosine) = (graph.unary(Op::Sin, x), graph.unary(Op::Cos, x));
                graph.binary(Op::Div, sine, cosine)
            }
            _ => {
                self.at = start;
                return self
                    .fail(&format!("`{name}` is written {name}({usage}), but has {} arguments here", args.len()));
            }
        })
    }

    fn table(&mut self, start: usize) -> Parsed {
        let x = self.nested(Self::disjunction)?;
        let mut points = || {
            self.expect(",")?;
            self.expect("[")?;
            self.list("]")
        };
        let (xs, ys) = (points()?, points()?);
        self.expect(")")?;
        let numbers = |ids: &[Id]| ids.iter().map(|&id| self.graph.value(id)).collect::<Option<Vec<f64>>>();
        let (x_numbers, y_numbers) = (numbers(&xs), numbers(&ys));
        if xs.len() != ys.len() || xs.len() < 2 || x_numbers.as_ref().is_some_and(|x| !x.is_sorted_by(|a, b| a < b)) {
            self.at = start;
            return self.fail("a table needs two or more rising x values, and as many y values");
        }
        let graph = &mut self.graph;
        if let (Some(x_values), Some(y)) = (x_numbers, y_numbers) {
            let table = graph.add_table(&Table { x: x_values, y });
            return Ok(graph.unary(Op::Table(table, Lookup::Value), x));
        }
        // Points that are not numbers may differ by lane. Each segment then adds its share.
        let nan = graph.constant(f64::NAN);
        Ok((1..xs.len()).fold(ys[0], |sum, i| {
            let (run, rise) = (graph.binary(Op::Sub, xs[i], xs[i - 1]), graph.binary(Op::Sub, ys[i], ys[i - 1]));
            let (rising, slope) = (graph.binary(Op::Less, xs[i - 1], xs[i]), graph.binary(Op::Div, rise, run));
            let (slope, inside) = (graph.apply(Op::If, [rising, slope, nan]), graph.clamp(x, xs[i - 1], xs[i]));
            let covered = graph.binary(Op::Sub, inside, xs[i - 1]);
            let share = graph.binary(Op::Mul, slope, covered);
            graph.binary(Op::Add, sum, share)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_have_the_documented_values() {
        let nan = f64::NAN;
        for (text, wanted) in [
            ("1 + 2 * 3 - 4 / 8", 6.5),
            ("-2^2", -4.0),
            ("2^3^2", 512.0),
            ("2^-1", 0.5),
            ("1 < 2 < 3", 1.0),
            ("3 > 2 > 2", 0.0),
            ("not 1 > 2 and 2 != 3 or false", 1.0),
            ("round(0.5) + round(1.5) + round(2.5)", 4.0),
            ("mod(-1, 3)", 2.0),
            ("mod(1, -3)", -2.0),
            ("floor(-0.5) + sign(-3) + sign(0)", -2.0),
            ("clamp(7, 0, 5) + min(3, 1, 2) + max(1, 2)", 8.0),
            ("table(1.5, [1, 2, 4], [10, 20, 0])", 15.0),
            ("table(9, [1, 2], [10, 20]) + table(0, [1, 2], [10, 20])", 30.0),
            ("atan2(1, 1) * 4 / pi", 1.0),
            ("0 / 0 < 1", nan),
            ("min(1, 0 / 0)", nan),
            ("max(0 / 0, 1)", nan),
            ("clamp(0 / 0, 0, 1)", nan),
            ("not 0 / 0", nan),
            ("1 and 0 / 0", nan),
            ("if(0 / 0, 1, 1)", nan),
            ("0 and 0 / 0", 0.0),
            ("0 / 0 or 2", 1.0),
            ("if(1, 2, 0 / 0)", 2.0),
        ] {
            let got = Expr::parse(text).unwrap().constant().unwrap();
            assert!(got == wanted || got.is_nan() && wanted.is_nan(), "{text} is {got}, not {wanted}");
        }
    }

    #[test]
    fn mistakes_are_placed() {
        for (text, offset) in
            [("2 x", 2), ("a +", 3), ("a = b", 2), ("1 + sine(x)", 4), ("(a", 2), ("0,5", 1), ("min(1)", 0)]
        {
            assert_eq!(Expr::parse(text).unwrap_err().offset, offset, "{text}");
        }
    }

    #[test]
    fn nesting_is_limited_and_length_is_not() {
        let nested = |depth| format!("{}x{}", "(".repeat(depth), ")".repeat(depth));
        assert!(Expr::parse(&nested(64)).is_ok());
        assert!(Expr::parse(&nested(65)).unwrap_err().message.contains("64"));
        assert!(Expr::parse(&format!("x{}", " + x".repeat(50_000))).is_ok());
    }
}
