//! Numbers as people type them, and the values that each quantity may take.

use serde_json::Value;

use super::Formula;
use crate::sim::Param;

/// What a quantity may be. All are finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    Any,
    /// Any number, or a time with its unit.
    Free,
    Positive,
    NonNegative,
    /// Seconds above zero, which may carry a unit.
    Span,
    /// Seconds from zero up, which may carry a unit.
    Time,
    /// 1 or 0, which may be written `true` or `false`.
    Truth,
}

/// Each unit of time, as a power of ten and a factor. A longer name comes before its own ending.
const UNITS: [(&str, i32, f64); 9] = [
    ("ms", -3, 1.0),
    ("us", -6, 1.0),
    ("µs", -6, 1.0),
    ("μs", -6, 1.0),
    ("ns", -9, 1.0),
    ("s", 0, 1.0),
    ("sec", 0, 1.0),
    ("min", 0, 60.0),
    ("h", 0, 3600.0),
];

impl Domain {
    /// What is wrong with a value, as the end of a sentence.
    #[inline]
    pub fn objection(self, value: f64) -> Option<&'static str> {
        match self {
            _ if !value.is_finite() => Some("must be finite"),
            Self::Positive | Self::Span if value <= 0.0 => Some("must be above zero"),
            Self::NonNegative | Self::Time if value < 0.0 => Some("cannot be negative"),
            Self::Truth if value != 0.0 && value != 1.0 => Some("takes `true` or `false`"),
            _ => None,
        }
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Span | Self::Time)
    }

    /// Reads a value, or says what is wrong with it as the end of a sentence.
    pub fn parse(self, text: &str) -> Result<f64, String> {
        let text = text.trim();
        let value = match (plain(text), seconds(text)) {
            (Some(value), _) => value,
            (None, Some(value)) if self.is_time() || self == Self::Free => value,
            _ if self == Self::Truth => f64::from(
                text.to_lowercase().parse::<bool>().map_err(|_| format!("takes `true` or `false`, not `{text}`"))?,
            ),
            _ if text.contains(',') && self.parse(&text.replace(',', ".")).is_ok() => {
                return Err(format!("has a decimal comma in `{text}`; write `{}`", text.replace(',', ".")));
            }
            _ if self.is_time() => {
                return Err(format!("must be a time such as 0.5, 1 ms, 50 us, 2 min or 1 h, not `{text}`"));
            }
            _ => return Err(format!("must be a plain number with no unit, not `{text}`")),
        };
        self.objection(value).map_or(Ok(value), |objection| Err(format!("{objection}, but is {text}")))
    }
}

/// A number with no unit. YAML's `.inf` and `.nan` are read, to be refused by name.
pub fn plain(text: &str) -> Option<f64> {
    let text = text.replace('−', "-").to_lowercase().replace(".inf", "inf").replace(".nan", "nan");
    let grouped = text.split('_').skip(1).all(|group| group.starts_with(|c: char| c.is_ascii_digit()));
    text.replace('_', "").parse().ok().filter(|_| grouped && !text.starts_with('_'))
}

/// A number with a unit of time. The unit shifts the decimal point, so `50 us` is exactly `0.00005`.
pub fn seconds(text: &str) -> Option<f64> {
    UNITS.iter().find_map(|(unit, power, factor)| {
        let value = plain(text.strip_suffix(unit)?.trim_end())?;
        Some(scaled(value, *power) * factor)
    })
}

/// A value times a power of ten, rounded as if it had been typed that way.
fn scaled(value: f64, power: i32) -> f64 {
    let shifted = format!("{value:e}")
        .split_once('e')
        .and_then(|(digits, exponent)| format!("{digits}e{}", exponent.parse::<i32>().ok()? + power).parse().ok());
    shifted.unwrap_or(value)
}

/// A number to four significant digits.
pub fn figure(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        1e-4..1e7 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

/// A number that a parameter path can name.
#[derive(Clone, Debug)]
pub struct Number {
    /// NaN while an optional parameter is not given.
    pub value: f64,
    pub domain: Domain,
    /// Which of a batch's swept columns varies it.
    pub swept: Option<usize>,
    /// Whether a scenario's `set` gave the value, or a reference states it.
    pub pinned: bool,
    /// Whether it is its type's default, which the plan does not mention.
    pub is_default: bool,
    /// The expression of the plan's `params` that gives it, if one does.
    pub formula: Option<Formula>,
    /// Whether it is one of the plan's `params`, which a component's equations read.
    pub is_borrowed: bool,
}

impl Number {
    pub fn new(value: f64, domain: Domain) -> Self {
        Self { value, domain, swept: None, pinned: false, is_default: false, formula: None, is_borrowed: false }
    }

    /// As the sealed plan has it.
    pub fn document(&self) -> Value {
        self.formula.as_ref().map_or(self.value.into(), |formula| formula.expr.text.as_str().into())
    }

    /// The plan's `params` that it is worked out from.
    pub fn read_names(&self) -> impl Iterator<Item = &str> {
        self.formula.iter().flat_map(|formula| formula.expr.read_names())
    }

    pub fn param(&self) -> Param {
        Param { value: self.value, swept: self.swept }
    }

    /// The parameter, unless it is optional and nothing gives it.
    pub fn given(&self) -> Option<Param> {
        (!self.value.is_nan() || self.swept.is_some()).then(|| self.param())
    }
}

/// The value of a parameter.
#[derive(Clone, Debug)]
pub enum Quantity {
    Number(Number),
    List(Vec<Number>),
    Matrix(Vec<Vec<Number>>),
    Text(String),
}

impl Quantity {
    pub fn numbers(&self) -> Vec<&Number> {
        match self {
            Self::Number(number) => vec![number],
            Self::List(list) => list.iter().collect(),
            Self::Matrix(rows) => rows.iter().flatten().collect(),
            Self::Text(_) => Vec::new(),
        }
    }

    pub fn numbers_mut(&mut self) -> Vec<&mut Number> {
        match self {
            Self::Number(number) => vec![number],
            Self::List(list) => list.iter_mut().collect(),
            Self::Matrix(rows) => rows.iter_mut().flatten().collect(),
            Self::Text(_) => Vec::new(),
        }
    }

    fn is_borrowed(&self) -> bool {
        matches!(self, Self::Number(number) if number.is_borrowed)
    }
}

/// A built-in parameter's name, default and domain. A default of NaN makes it optional.
pub type Declared = (&'static str, f64, Domain);

/// The parameters of a plant or a device, in order.
#[derive(Clone, Debug, Default)]
pub struct Params(pub Vec<(String, Quantity)>);

impl Params {
    pub fn declared(table: &[Declared]) -> Self {
        Self(
            table
                .iter()
                .map(|&(name, value, domain)| {
                    (name.into(), Quantity::Number(Number { is_default: true, ..Number::new(value, domain) }))
                })
                .collect(),
        )
    }

    pub fn find(&self, name: &str) -> Option<&Quantity> {
        self.0.iter().find(|param| param.0 == name).map(|param| &param.1)
    }

    pub fn find_mut(&mut self, name: &str) -> Option<&mut Quantity> {
        self.0.iter_mut().find(|param| param.0 == name && !param.1.is_borrowed()).map(|param| &mut param.1)
    }

    /// Those that are the component's own.
    fn own(&self) -> impl Iterator<Item = &(String, Quantity)> {
        self.0.iter().filter(|(_, quantity)| !quantity.is_borrowed())
    }

    pub fn numbers_mut(&mut self) -> impl Iterator<Item = &mut Number> {
        self.0.iter_mut().flat_map(|(_, quantity)| quantity.numbers_mut())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.own().map(|param| param.0.as_str())
    }

    /// Each parameter that is one number and is given.
    pub fn numbers(&self) -> impl Iterator<Item = (&str, Param)> {
        self.0.iter().filter_map(|(name, quantity)| match quantity {
            Quantity::Number(number) => Some((name.as_str(), number.given()?)),
            _ => None,
        })
    }

    pub fn optional(&self, name: &str) -> Option<Param> {
        self.numbers().find(|param| param.0 == name).map(|param| param.1)
    }

    /// Whether a number has its type's default, which the plan does not mention.
    pub fn is_default(&self, name: &str) -> bool {
        matches!(self.find(name), Some(Quantity::Number(number)) if number.is_default && number.swept.is_none())
    }

    /// A number that the type declares with a default.
    pub fn number(&self, name: &str) -> Param {
        self.optional(name).unwrap_or_else(|| panic!("`{name}` is declared with a default"))
    }

    /// A list, or a matrix row after row; empty if there is none.
    pub fn list(&self, name: &str) -> Vec<Param> {
        match self.find(name) {
            Some(Quantity::List(numbers)) => numbers.iter().map(Number::param).collect(),
            Some(Quantity::Matrix(rows)) => rows.iter().flatten().map(Number::param).collect(),
            _ => Vec::new(),
        }
    }

    /// Those that have a value, as the sealed plan has them.
    pub fn document(&self) -> Value {
        let list = |numbers: &Vec<Number>| numbers.iter().map(Number::document).collect::<Value>();
        let value = |quantity: &Quantity| match quantity {
            Quantity::Number(number) => number.document(),
            Quantity::List(numbers) => list(numbers),
            Quantity::Matrix(rows) => rows.iter().map(list).collect(),
            Quantity::Text(text) => text.as_str().into(),
        };
        self.own().map(|(name, quantity)| (name, value(quantity))).filter(|(_, value)| !value.is_null()).collect()
    }

    /// Every number that is given, those of lists and matrices too.
    pub fn all(&self) -> impl Iterator<Item = Param> {
        self.numbers().map(|(_, param)| param).chain(self.names().flat_map(|name| self.list(name)))
    }
}
