//! Rules that tie a component's numbers together. Fixed numbers are checked once, swept ones in each run.

use crate::sim::Param;

/// The longest dead time, in ticks. Each costs memory.
pub const MAX_DELAY_TICKS: f64 = 4e6;

/// Whole numbers below this may be meant as integers: counts, masks and seeds.
const INTEGERS: f64 = (1u64 << 32) as f64;

/// What takes a parameter to firmware.
#[derive(Clone, Copy, Debug)]
pub enum Carrier {
    Float,
    /// A line of the protocol, with its nine digits.
    Line,
}

impl Carrier {
    /// What arrives in place of an integer, unless that is the same.
    fn changes(self, value: f64) -> Option<f64> {
        if value.fract() != 0.0 {
            return None;
        }
        let arrives = match self {
            Self::Float if value.abs() < INTEGERS => f64::from(value as f32),
            // A round number, such as a limit of 1e12, is no integer. One with more digits than a float has is.
            Self::Float => (value as f32).to_string().parse().ok()?,
            Self::Line => format!("{value:.8e}").parse().ok()?,
        };
        (arrives != value && (value.abs() < 2.0 / f64::EPSILON || arrives.is_infinite())).then_some(arrives)
    }
}

#[derive(Clone, Debug)]
pub enum Rule {
    /// Limits in order. With no lower one, it is the negative of the upper.
    Limits {
        names: [&'static str; 2],
        low: Option<Param>,
        high: Param,
    },
    /// A G(s) with a denominator, and no more zeros than poles.
    Proper {
        num: Vec<Param>,
        den: Vec<Param>,
    },
    Delay {
        delay: Param,
        dt: f64,
    },
    /// An integer must reach firmware as it is.
    Carried {
        name: String,
        value: Param,
        carrier: Carrier,
    },
    /// What no choice of swept values can mend.
    Broken(String),
}

impl Rule {
    pub fn is_swept(&self) -> bool {
        let swept = |param: &Param| param.swept.is_some();
        match self {
            Self::Limits { low, high, .. } => low.iter().chain([high]).any(swept),
            Self::Proper { num, den } => num.iter().chain(den).any(swept),
            Self::Delay { delay: param, .. } | Self::Carried { value: param, .. } => swept(param),
            Self::Broken(_) => false,
        }
    }

    /// What is wrong, given each parameter's value.
    pub fn objection(&self, value: impl Fn(Param) -> f64) -> Option<String> {
        match self {
            Self::Limits { names, low: None, high } => {
                (value(*high) <= 0.0).then(|| format!("`{}` must be above zero, but is {}", names[1], value(*high)))
            }
            Self::Limits { names: [min, max], low: Some(low), high } => {
                let (low, high) = (value(*low), value(*high));
                (low > high).then(|| format!("`{min}` ({low}) is above `{max}` ({high})"))
            }
            Self::Proper { num, den } => {
                let terms = |list: &[Param]| list.iter().skip_while(|&&term| value(term) == 0.0).count();
                match (terms(num), terms(den)) {
                    (_, 0) => Some("`den` is zero".into()),
                    (num, den) if num > den => {
                        Some(format!("G(s) is improper: `num` has degree {}, above the {} of `den`", num - 1, den - 1))
                    }
                    _ => None,
                }
            }
            Self::Delay { delay, dt } => (value(*delay) / dt > MAX_DELAY_TICKS).then(|| {
                format!(
                    "a `delay` of {} s is past the limit of {MAX_DELAY_TICKS} ticks; use a longer `dt`",
                    value(*delay)
                )
            }),
            Self::Carried { name, value: param, carrier } => carrier.changes(value(*param)).map(|arrives| {
                let by = match carrier {
                    Carrier::Float => "a `float`",
                    Carrier::Line => "the protocol's nine digits",
                };
                format!(
                    "`{name}` is {}, which {by} cannot hold, so it would arrive as {arrives}; pass it in two halves",
                    value(*param)
                )
            }),
            Self::Broken(why) => Some(why.clone()),
        }
    }
}
