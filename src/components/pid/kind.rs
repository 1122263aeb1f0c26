//! The PID as a device.

use std::sync::Arc;

use serde_json::Value;

use super::law::{AntiWindup, Differenced, Gains, Memory, PARAMS, Pid};
use super::small_signal::SmallSignalPid;
use crate::components::{Component, Declaration, Kind, Limit, Pace, Pins, Site, Traits, Type};
use crate::plan::keys::{self, Key, Place, Shape, key, words};
use crate::plan::read::{Node, Reader};
use crate::plan::{Params, Rule, plain};
use crate::sim::{Past, Tick};

/// Firmware has this many of the parameters too.
const COMMON_PARAMS: usize = 4;

/// The parameters that another type of device cannot take over.
const OWN_PARAMS: [&str; 3] = ["filter", "integral", "tracking"];

const KEYS: [Key; 2] = [
    key("derivative", Shape::Choice(|| words(&DERIVATIVES))),
    key("anti_windup", Shape::Choice(|| words(&ANTI_WINDUPS))),
];

/// The first of each of these is the default.
const DERIVATIVES: [(&str, Differenced); 2] =
    [("error", Differenced::Error), ("measurement", Differenced::Measurement)];
const ANTI_WINDUPS: [(&str, AntiWindup); 4] = [
    ("conditional", AntiWindup::Conditional),
    ("clamp", AntiWindup::Clamp),
    ("back_calculation", AntiWindup::BackCalculation),
    ("none", AntiWindup::None),
];

pub static DEVICE: Type = Type {
    name: "pid",
    doc: "A PID controller with limits on its output.",
    traits: Traits::built_in(Pace::Arithmetic),
    keys: &KEYS,
    defaults: || Params::declared(&PARAMS),
    offer: Some(|| Params::declared(&PARAMS[..COMMON_PARAMS]).document()),
    read,
    hand_over: Some(hand_over),
};

fn read(reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    if (declaration.reads.len(), declaration.writes.len()) != (2, 1) {
        return reader
            .fail(declaration.at, "a `pid` reads two signals, its setpoint and its measurement, and writes one");
    }
    declaration.read_declared_params(reader);
    let [derivative, anti_windup] = declaration.node.fields(&KEYS);
    Some(Arc::new(Pid {
        differenced: derivative.and_then(|given| reader.choice(given, "derivative", &DERIVATIVES)).unwrap_or_default(),
        anti_windup: anti_windup
            .and_then(|given| reader.choice(given, "anti_windup", &ANTI_WINDUPS))
            .unwrap_or_default(),
    }))
}

fn hand_over(reader: &Reader, old: &Node, new_type: &str, takes_params: bool) -> Option<Node> {
    let cannot = |node: &Node, key: &str| {
        let value = node.text().unwrap_or_default();
        let why = format!("a `{new_type}` device cannot honour the PID's `{key}: {value}`; remove it from the plan");
        reader.refuse(node.at, why);
    };
    for (key, default) in KEYS.iter().zip([DERIVATIVES[0].0, ANTI_WINDUPS[0].0]) {
        if let Some(given) = old.get(key.name)
            && given.text().is_none_or(|text| !text.eq_ignore_ascii_case(default))
        {
            cannot(given, key.name);
        }
    }
    let mut params = old.get("params").filter(|_| takes_params)?.clone();
    for name in OWN_PARAMS {
        if let Some(given) = params.get(name).filter(|given| given.text().and_then(plain) != Some(0.0)) {
            cannot(given, name);
        }
        params = params.with(name, None);
    }
    Some(params)
}

/// The limits of a device whose parameters are named as this one's are.
pub fn output_limits(pins: &Pins) -> Vec<Limit> {
    let limit = |high| Limit { signal: pins.writes[0], low: pins.params.optional("out_min"), high, name: "out_max" };
    pins.params.optional("out_max").map(limit).into_iter().collect()
}

impl Kind for Pid {
    fn type_name(&self) -> &str {
        DEVICE.name
    }

    fn traits(&self) -> Traits {
        DEVICE.traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        let given = |name| pins.params.optional(name).map(|param| tick.param(param));
        let [kp, ki, kd, high, filter, integral] =
            ["kp", "ki", "kd", "out_max", "filter", "integral"].map(|name| tick.param(pins.params.number(name)));
        let dt = tick.scope.constant(pins.dt(tick.timeline));
        let gains = Gains {
            kp,
            ki,
            kd,
            low: given("out_min").unwrap_or(-high),
            high,
            filter,
            tracking: given("tracking").unwrap_or(dt),
            dt,
        };
        let (setpoint, measurement) = (tick.read(pins.reads[0]), tick.read(pins.reads[1]));
        // A derivative of the measurement is 0 in the first tick.
        let past = if self.differenced == Differenced::Measurement { Past::FirstValue } else { Past::Zero };
        let now = self.differenced(setpoint, measurement);
        let integral = tick.state(ki * integral);
        let derivative = (filter.number() != Some(0.0)).then(|| tick.state(0.0));
        let before = Memory {
            integral: integral.now,
            differenced: if kd.number() == Some(0.0) { now } else { tick.previous(now, past) },
            derivative: derivative.as_ref().map_or(now, |derivative| derivative.now),
        };
        let (command, after) = self.tick(&gains, &before, setpoint, measurement);
        tick.keep(&integral, after.integral);
        if let Some(derivative) = &derivative {
            tick.keep(derivative, after.derivative);
        }
        tick.write(pins.writes[0], command);
        if let Some(linear) = site.linear {
            let limited = linear.watch(tick, command.at_most(gains.low) | command.at_least(high));
            linear.add(SmallSignalPid::new(self.differenced, pins, tick.timeline, limited));
        }
    }

    fn document(&self, _: &Component, _: Place) -> Value {
        keys::object(&KEYS, [keys::word(&DERIVATIVES, self.differenced), keys::word(&ANTI_WINDUPS, self.anti_windup)])
    }

    fn rules(&self, params: &Params, _: f64) -> Vec<Rule> {
        let low = params.optional("out_min");
        let mut rules = vec![Rule::Limits { names: ["out_min", "out_max"], low, high: params.number("out_max") }];
        let why = match (self.anti_windup == AntiWindup::BackCalculation, params.optional("tracking")) {
            (true, None) => "`anti_windup: back_calculation` needs the parameter `tracking`, in seconds",
            (false, Some(_)) => "`tracking` does nothing without `anti_windup: back_calculation`",
            _ => return rules,
        };
        rules.push(Rule::Broken(why.into()));
        rules
    }

    fn limits(&self, pins: &Pins) -> Vec<Limit> {
        output_limits(pins)
    }
}
