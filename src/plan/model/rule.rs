//! Rules that tie a component's numbers together. Fixed numbers are checked once, swept ones in each run.

use crate::sim::Param;

/// The longest dead time, in ticks. Each costs memory.
pub const MAX_DELAY_TICKS: f64 = 4e6;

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
    /// What no choice of swept values can mend.
    Broken(String),
}

impl Rule {
    pub fn is_swept(&self) -> bool {
        let swept = |param: &Param| param.swept.is_some();
        match self {
            Self::Limits { low, high, .. } => low.iter().chain([high]).any(swept),
            Self::Proper { num, den } => num.iter().chain(den).any(swept),
            Self::Delay { delay, .. } => swept(delay),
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
            Self::Broken(why) => Some(why.clone()),
        }
    }
}
