//! Reads values over time, and the sensor and actuator channels that use them.

use std::path::PathBuf;
use std::sync::Arc;

use super::diagnostic::suggest;
use super::model::Model;
use super::number::{Domain, plain, seconds};
use super::reader::Reader;
use super::spec::{Channel, Points, PointsOrigin, Profile};
use super::tree::Node;
use crate::sim::Timeline;
use crate::table::Log;

/// A channel's keys, in the order in which they act, with their domains and whether they may vary with time.
pub(super) const CHANNEL_KEYS: [(&str, Domain, bool); 11] = [
    ("delay", Domain::Time, false),
    ("lag", Domain::Time, false),
    ("gain", Domain::Any, true),
    ("offset", Domain::Any, true),
    ("noise", Domain::NonNegative, true),
    ("deadband", Domain::NonNegative, false),
    ("resolution", Domain::NonNegative, false),
    ("rate_limit", Domain::Positive, false),
    ("min", Domain::Any, false),
    ("max", Domain::Any, false),
    ("stuck", Domain::Any, true),
];

impl Reader<'_> {
    /// A profile; a harmless one after a mistake.
    pub(super) fn profile(&self, node: &Node, what: &str, domain: Domain) -> Profile {
        let harmless = || Profile::Number(super::Number::new(1.0, domain));
        if node.entries().is_some() {
            return self.points(node, what, domain).map_or_else(harmless, |points| Profile::Points(Arc::new(points)));
        }
        if node.text().is_none_or(|text| plain(&text.trim().replace(',', ".")).or(seconds(text)).is_some()) {
            return Profile::Number(self.number(node, what, domain));
        }
        let Some(formula) = self.formula(node, what) else { return harmless() };
        self.scope(&formula, &["t"], &format!("`{what}` may use the time `t`, but not"));
        match formula.expr.constant() {
            Some(value) => Profile::Number(self.number(&Node::text_at(&value.to_string(), node.at), what, domain)),
            None => Profile::Formula(formula),
        }
    }

    fn points(&self, node: &Node, what: &str, domain: Domain) -> Option<Points> {
        self.keys(node, &format!("`{what}`"), &["steps", "ramp", "file", "column"]);
        match ["steps", "ramp", "file", "column"].map(|key| node.get(key)) {
            [Some(steps), None, None, None] => self.pairs(steps, "steps", domain, PointsOrigin::Steps),
            [None, Some(ramp), None, None] => self.pairs(ramp, "ramp", domain, PointsOrigin::Ramp),
            [None, None, Some(given), Some(column)] => {
                let (file, log) = self.log(given)?;
                let name = self.text(column, "column")?;
                let values = match log.find(name) {
                    Some(values) => values.map_err(|why| self.refuse(column.at, why)).ok()?.clone(),
                    None => {
                        return self.fail(
                            column.at,
                            format!("the file has no column `{name}`; {}", suggest(name, log.names())),
                        );
                    }
                };
                Some(Points {
                    times: log.times.clone(),
                    values,
                    origin: PointsOrigin::File { file, column: name.to_owned() },
                })
            }
            _ => self.fail(node.at, format!("`{what}` takes one of `steps`, `ramp`, or `file` with `column`")),
        }
    }

    fn pairs(&self, node: &Node, what: &str, domain: Domain, origin: PointsOrigin) -> Option<Points> {
        let shape = format!("`{what}` must be a list of [time, value] pairs, with a point in decimals and not a comma");
        let (mut times, mut values) = (Vec::new(), Vec::new());
        for pair in self.items(node) {
            let Some([time, value]) = pair.items() else { return self.fail(pair.at, shape) };
            let (t, value) = (self.value(time, "time", Domain::Time), self.value(value, "value", domain));
            // Two points of a ramp at one time make a jump.
            let follows = |last: &f64| t.is_none_or(|t| t > *last || t == *last && what == "ramp");
            if !times.last().is_none_or(follows) {
                return self.fail(time.at, format!("the times of `{what}` must rise"));
            }
            times.push(t?);
            values.push(value?);
        }
        if times.is_empty() {
            self.fail(node.at, shape)
        } else {
            Some(Points { times: times.into(), values: values.into(), origin })
        }
    }

    pub(super) fn log(&self, node: &Node) -> Option<(PathBuf, Arc<Log>)> {
        let file = self.file(node, "file")?;
        let log = self.logs.borrow_mut().entry(file.clone()).or_insert_with(|| Log::read(&file).map(Arc::new)).clone();
        Some((file, log.map_err(|why| self.refuse(node.at, why)).ok()?))
    }

    /// Refuses a recorded input that misses the run, as one does whose time is that of the day, or in milliseconds.
    pub(super) fn check_recordings(&self, model: &Model, timeline: &Timeline) {
        let end = timeline.time(timeline.last());
        for (name, profile) in &model.inputs {
            if let Profile::Points(points) = profile
                && let (PointsOrigin::File { .. }, &[start, ref others @ .., last]) =
                    (&points.origin, &points.times[..])
            {
                let why = match others.first() {
                    _ if start > end => format!(
                        "begins at t = {start} s, after the run ends at {end} s; count its time from the run's start"
                    ),
                    _ if last <= timeline.time(0) => {
                        format!("ends at t = {last} s, before the run begins; count its time from the run's start")
                    }
                    Some(&second) if second > end => format!(
                        "has its second row at t = {second} s, after the run ends at {end} s; name the time's unit, as in `time (ms)`, or give its first value as a number"
                    ),
                    _ => continue,
                };
                self.refuse(name.at, format!("the recording of `{name}` {why}"));
            }
        }
    }

    /// The channels under `sensors` or `actuators`.
    pub(super) fn channels(&self, node: &Node, key: &str) -> Vec<Channel> {
        let entries = node.get(key).map(|given| self.entries(given, &format!("`{key}`"))).unwrap_or_default();
        let channel = |(signal, node): (super::Name, &Node)| {
            self.keys(node, &format!("the channel of `{signal}`"), &CHANNEL_KEYS.map(|key| key.0));
            let setting = |&(key, domain, varies): &(&'static str, Domain, bool)| {
                let given = node.get(key)?;
                Some((
                    key,
                    if varies {
                        self.profile(given, key, domain)
                    } else {
                        Profile::Number(self.number(given, key, domain))
                    },
                ))
            };
            Channel { settings: CHANNEL_KEYS.iter().filter_map(setting).collect(), signal }
        };
        entries.into_iter().map(channel).collect()
    }
}
