//! Rules that tie a model's numbers together. Fixed numbers are checked once, swept ones in each run.

use super::diagnostic::Position;
use super::model::Model;
use super::plant::MAX_STATES;
use super::spec::{AntiWindup, DeviceKind, LinearModel, PlantKind};
use crate::sim::{Param, Timeline};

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

impl Model {
    /// Every dead time.
    pub fn delays(&self) -> impl Iterator<Item = Param> {
        let plant = self.plant.params.optional("delay").filter(|_| matches!(self.plant.kind, PlantKind::Linear { .. }));
        let channels = self.sensors.iter().chain(&self.actuators).filter_map(|channel| channel.param("delay"));
        plant.into_iter().chain(channels).filter(|delay| !delay.is(0.0))
    }

    /// The rules that this model's numbers must obey, each with the place to blame.
    pub(super) fn rules(&self, timeline: &Timeline) -> Vec<(Rule, Position)> {
        let mut rules = Vec::new();
        let (params, at) = (&self.plant.params, self.plant.at);
        match self.plant.kind {
            PlantKind::Linear { model: LinearModel::TransferFunction, .. } => {
                let (num, den) = (params.list("num"), params.list("den"));
                if den.len() > MAX_STATES + 1 {
                    rules.push((
                        Rule::Broken(format!(
                            "G(s) has order {}, past the limit of {MAX_STATES} states",
                            den.len() - 1
                        )),
                        at,
                    ));
                }
                rules.push((Rule::Proper { num, den }, at));
            }
            PlantKind::Linear { model: LinearModel::StateSpace, .. } => {
                let states = params.list("A").len().isqrt();
                if params.list("initial").len() != states {
                    rules.push((Rule::Broken(format!("`initial` needs a value for each of the {states} states")), at));
                }
            }
            _ => {}
        }
        // A dead time longer than the run needs no more memory than the run has rows.
        if timeline.rows() as f64 > MAX_DELAY_TICKS {
            rules.extend(self.delays().map(|delay| (Rule::Delay { delay, dt: timeline.dt() }, at)));
        }
        for (i, fmu) in self.fmus().enumerate().filter(|fmu| fmu.1.description.once_per_process) {
            if self.fmus().take(i).any(|other| other.file == fmu.file) {
                rules.push((
                    Rule::Broken(
                        "this FMU can be instantiated only once in a process, so one loop cannot have it twice".into(),
                    ),
                    at,
                ));
            }
        }
        for device in &self.devices {
            let DeviceKind::Pid(options) = device.kind else { continue };
            let (low, high) = (device.params.optional("out_min"), device.params.number("out_max"));
            rules.push((Rule::Limits { names: ["out_min", "out_max"], low, high }, device.at));
            let why = match (options.anti_windup, device.params.optional("tracking")) {
                (AntiWindup::BackCalculation, None) => {
                    "`anti_windup: back_calculation` needs the parameter `tracking`, in seconds"
                }
                (AntiWindup::BackCalculation, Some(_)) | (_, None) => continue,
                (_, Some(_)) => "`tracking` does nothing without `anti_windup: back_calculation`",
            };
            rules.push((Rule::Broken(why.into()), device.at));
        }
        for channel in self.sensors.iter().chain(&self.actuators) {
            if let (low @ Some(_), Some(high)) = (channel.param("min"), channel.param("max")) {
                rules.push((Rule::Limits { names: ["min", "max"], low, high }, channel.signal.at));
            }
        }
        rules
    }
}
