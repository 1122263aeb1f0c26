//! What a sensor or an actuator does to a signal.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Drive, Kind, Pace, Pins, Site, Traits, noise};
use crate::compile::Value;
use crate::expr::Op;
use crate::margins::{Linearisation, Moment, Network, Term};
use crate::plan::keys::{Key, Place, Shape, key};
use crate::plan::read::{Node, Reader};
use crate::plan::{Domain, Name, Params, Profile, Rule};
use crate::sim::{Batch, Param, Past, Tick, split_ticks};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// On an output of the plant. Its memory starts from its first value.
    Sensor,
    /// On an output of a device. Its memory starts from 0.
    Actuator,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Sensor, Self::Actuator];

    /// The key that its channels stand under.
    pub fn group(self) -> &'static str {
        match self {
            Self::Sensor => "sensors",
            Self::Actuator => "actuators",
        }
    }

    pub fn of_group(group: &str) -> Option<Self> {
        Self::BOTH.into_iter().find(|side| side.group() == group)
    }

    /// What a channel adds to its signal's name.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Sensor => "_sensed",
            Self::Actuator => "_applied",
        }
    }
}

/// A channel's keys, in the order in which they act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    Delay,
    Lag,
    Gain,
    Offset,
    Noise,
    Deadband,
    Resolution,
    RateLimit,
    Min,
    Max,
    Stuck,
}

use Setting::{Deadband, Delay, Gain, Lag, Max, Min, Noise, Offset, RateLimit, Resolution, Stuck};

impl Setting {
    pub const ALL: [Self; 11] = [Delay, Lag, Gain, Offset, Noise, Deadband, Resolution, RateLimit, Min, Max, Stuck];

    pub fn key(self) -> Key {
        match self {
            Delay => key("delay", Shape::Time),
            Lag => key("lag", Shape::Time),
            Gain => key("gain", Shape::Profile),
            Offset => key("offset", Shape::Profile),
            Noise => key("noise", Shape::Profile),
            Deadband => key("deadband", Shape::Number),
            Resolution => key("resolution", Shape::Number),
            RateLimit => key("rate_limit", Shape::Number),
            Min => key("min", Shape::Number),
            Max => key("max", Shape::Number),
            Stuck => key("stuck", Shape::Profile),
        }
    }

    pub fn domain(self) -> Domain {
        match self {
            Delay | Lag => Domain::Time,
            Noise | Deadband | Resolution => Domain::NonNegative,
            RateLimit => Domain::Positive,
            Gain | Offset | Min | Max | Stuck => Domain::Any,
        }
    }

    /// Whether it may vary with time.
    pub fn varies(self) -> bool {
        matches!(self.key().shape, Shape::Profile)
    }
}

/// A signal, and the settings that are given for it.
#[derive(Clone, Debug)]
pub struct Channel {
    pub signal: Name,
    pub settings: BTreeMap<Setting, Profile>,
}

impl Channel {
    /// The channels under `sensors` or `actuators`.
    pub(crate) fn read_all(reader: &Reader, node: &Node, side: Side) -> Vec<Self> {
        let entries = node.get(side.group()).map(|given| reader.entries(given, &format!("`{}`", side.group())));
        entries.unwrap_or_default().into_iter().map(|(signal, node)| Self::read(reader, node, signal)).collect()
    }

    fn read(reader: &Reader, node: &Node, signal: Name) -> Self {
        reader.keys(node, &format!("the channel of `{signal}`"), &Setting::ALL.map(Setting::key));
        let mut settings = BTreeMap::new();
        for setting in Setting::ALL {
            let name = setting.key().name;
            let Some(given) = node.get(name) else { continue };
            let profile = match setting.varies() {
                true => reader.profile(given, name, setting.domain()),
                false => Profile::Number(reader.parameter(given, name, setting.domain())),
            };
            settings.insert(setting, profile);
        }
        Self { signal, settings }
    }

    /// Its settings as the sealed plan has them, in the order of their names.
    pub fn document(&self, place: Place) -> serde_json::Value {
        let by_name = self.settings.iter().map(|(setting, profile)| (setting.key().name, profile.document(place)));
        by_name.collect::<BTreeMap<_, _>>().into_iter().collect()
    }

    /// A setting that does not vary with time.
    pub fn param(&self, setting: Setting) -> Option<Param> {
        if let Profile::Number(number) = self.settings.get(&setting)? { number.given() } else { None }
    }

    /// Whether a setting is given, and is not zero in every run.
    fn is_on(&self, setting: Setting) -> bool {
        self.settings.contains_key(&setting) && !self.param(setting).is_some_and(|param| param.is(0.0))
    }

    pub fn is_noisy(&self) -> bool {
        self.is_on(Noise)
    }

    /// The kind of a node that is this channel. `drive` wires each of its settings.
    pub fn on(&self, side: Side, mut drive: impl FnMut(&Profile) -> Drive) -> Arc<dyn Kind> {
        let drives = self.settings.iter().map(|(&setting, profile)| (setting, drive(profile))).collect();
        Arc::new(Placed { channel: self.clone(), drives, side })
    }
}

#[derive(Debug)]
struct Placed {
    channel: Channel,
    drives: BTreeMap<Setting, Drive>,
    side: Side,
}

/// How a small signal passes a channel in one row.
struct Passage<'s> {
    gain: Value<'s>,
    /// Whether a limit, a dead band or a fault stops it.
    is_blocked: Value<'s>,
}

/// The share of the distance to its input that a lag covers in a tick.
fn pull(lag: f64, dt: f64) -> f64 {
    -libm::expm1(-dt / lag)
}

/// `value / step` by a reciprocal and one correction, which rounds as a division does and is far quicker.
fn quotient<'s>(value: Value<'s>, step: Value<'s>) -> Value<'s> {
    let per_step = 1.0 / step;
    let rough = value * per_step;
    rough.mul_add(-step, value).mul_add(per_step, rough)
}

impl Placed {
    fn past(&self) -> Past {
        if self.side == Side::Sensor { Past::FirstValue } else { Past::Zero }
    }

    /// `later`, but for a sensor's first row, which has nothing before it.
    fn unless_starting<'s>(&self, tick: &mut Tick<'s, '_>, later: Value<'s>, first: Value<'s>) -> Value<'s> {
        if self.side == Side::Sensor { tick.is_first_row().select(first, later) } else { later }
    }

    fn setting<'s>(&self, tick: &mut Tick<'s, '_>, setting: Setting) -> Option<Value<'s>> {
        self.drives.get(&setting).map(|drive| drive.value(tick))
    }

    fn delay_and_lag<'s>(&self, tick: &mut Tick<'s, '_>, mut value: Value<'s>) -> Value<'s> {
        let dt = tick.timeline.dt();
        if let Some(delay) = self.channel.param(Delay) {
            value = tick.delayed(value, delay, self.past());
            let fraction = tick.derived(delay, move |delay| split_ticks(delay, dt).1);
            if fraction.number() != Some(0.0) {
                value = (tick.previous(value, self.past()) - value).mul_add(fraction, value);
            }
        }
        if let Some(lag) = self.channel.param(Lag) {
            let pull = tick.derived(lag, move |lag| pull(lag, dt));
            let lagged = tick.state(0.0);
            let before = self.unless_starting(tick, lagged.now, value);
            value = pull.equals(1.0).select(value, pull.mul_add(value - before, before));
            tick.keep(&lagged, value);
        }
        value
    }

    fn distort<'s>(&self, tick: &mut Tick<'s, '_>, mut value: Value<'s>, passage: &mut Passage<'s>) -> Value<'s> {
        if let Some(gain) = self.setting(tick, Gain) {
            value = value * gain;
            passage.gain = gain;
        }
        if let Some(offset) = self.setting(tick, Offset) {
            value = value + offset;
        }
        if let Some(deviation) = self.setting(tick, Noise).filter(|_| self.channel.is_noisy()) {
            value = value
                + deviation * noise::normal(tick, &format!("{}.{}.noise", self.side.group(), self.channel.signal));
        }
        if let Some(deadband) = self.setting(tick, Deadband) {
            passage.is_blocked = passage.is_blocked | value.abs().below(deadband);
            value = value - value.clamp(-deadband, deadband);
        }
        if let Some(step) = self.setting(tick, Resolution) {
            // Adding zero leaves no negative zero.
            let rounded = quotient(value, step).unary(Op::Round).mul_add(step, 0.0);
            let is_always_on = step.fixed().is_some_and(|step| step > 0.0);
            value = if is_always_on { rounded } else { step.above(0.0).select(rounded, value) };
        }
        value
    }

    fn limit<'s>(&self, tick: &mut Tick<'s, '_>, wanted: Value<'s>, passage: &mut Passage<'s>) -> Value<'s> {
        let mut value = wanted;
        let [rate_limit, min, max, stuck] = [RateLimit, Min, Max, Stuck].map(|setting| self.setting(tick, setting));
        let last = rate_limit.or(stuck).map(|_| tick.carried(0.0));
        if let (Some(rate), Some(last)) = (rate_limit, &last) {
            let slew = rate * tick.timeline.dt();
            value = self.unless_starting(tick, value.clamp(last.now - slew, last.now + slew), value);
        }
        let blocks = [
            rate_limit.map(|_| !value.equals(wanted)),
            min.map(|min| value.at_most(min)),
            max.map(|max| value.at_least(max)),
            stuck.map(|stuck| !stuck.equals(0.0)),
        ];
        passage.is_blocked = blocks.into_iter().flatten().fold(passage.is_blocked, |any, blocks| any | blocks);
        value = min.map_or(value, |min| value.max(min));
        value = max.map_or(value, |max| value.min(max));
        if let (Some(stuck), Some(last)) = (stuck, &last) {
            value = self.unless_starting(tick, stuck.select(last.now, value), value);
        }
        if let Some(last) = &last {
            tick.keep(last, value);
        }
        value
    }

    /// Noise and the steps of a `resolution` are taken to be small, and are left out.
    fn linearise<'s>(&self, linear: &Linearisation, pins: &Pins, tick: &mut Tick<'s, '_>, passage: Passage<'s>) {
        let (gain, blocked) = (linear.slope(tick, passage.gain), linear.watch(tick, passage.is_blocked));
        let [delay, lag] = [Delay, Lag].map(|setting| self.channel.param(setting));
        let (input, output, dt) = (pins.reads[0].signal.0, pins.writes[0].0, tick.timeline.dt());
        linear.add(move |network: &mut Network, batch: &Batch, lane: usize, moment: Moment| {
            let seconds = |param: Option<Param>| param.map_or(0.0, |param| batch.value(param, lane));
            let (whole, fraction) = split_ticks(seconds(delay), dt);
            let pull = pull(seconds(lag), dt);
            let weight = gain.at(moment, lane) * pull;
            network.define(output, 1);
            network.own(Term::of(output, pull));
            network.own(Term::of(output, 1.0 - pull).differenced(1));
            network.reads(output, Term::of(input, weight * (1.0 - fraction)).delayed(whole));
            network.reads(output, Term::of(input, weight * fraction).delayed(whole + 1));
            if blocked.ever_held(lane) {
                network.note_limit(input);
            }
        });
    }
}

impl Kind for Placed {
    fn type_name(&self) -> &str {
        "channel"
    }

    fn traits(&self) -> Traits {
        Traits::built_in(Pace::Arithmetic)
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        let mut passage = Passage { gain: tick.scope.constant(1.0), is_blocked: tick.scope.constant(0.0) };
        let input = tick.read(pins.reads[0]);
        let late = self.delay_and_lag(tick, input);
        let distorted = self.distort(tick, late, &mut passage);
        let output = self.limit(tick, distorted, &mut passage);
        tick.write(pins.writes[0], output);
        if let Some(linear) = site.linear {
            self.linearise(linear, pins, tick, passage);
        }
    }

    fn rules(&self, _: &Params, _: f64) -> Vec<Rule> {
        match (self.channel.param(Min), self.channel.param(Max)) {
            (low @ Some(_), Some(high)) => vec![Rule::Limits { names: ["min", "max"], low, high }],
            _ => Vec::new(),
        }
    }

    fn dead_time(&self, _: &Params) -> Option<Param> {
        self.channel.param(Delay).filter(|delay| !delay.is(0.0))
    }
}
