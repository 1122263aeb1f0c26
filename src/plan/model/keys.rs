//! The keys of a plan, each declared once. The reader allows them, the sealed plan gives each a value, and the JSON
//! Schema lists them. A kind of plant or device declares its own beside its law.

use std::path::Path;

use serde_json::{Map, Value};

use super::{Assignments, Name};

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    /// For an editor's tooltip; empty where the name says all.
    pub doc: &'static str,
}

/// What may stand under a key.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A single value, taken as it was typed.
    Text,
    /// Text that may be left empty.
    Prose,
    Flag,
    Number,
    Time,
    Expression,
    /// Two numbers.
    Pair,
    /// A name, or a list of them.
    Names,
    Assignments,
    Profile,
    Params,
    /// Any value that a parameter path can take.
    Anything,
    /// The name of a built-in metric, or of the plan's own.
    Metric,
    Choice(fn() -> Vec<&'static str>),
    Object(&'static [Key]),
    /// A list with at least one item.
    ListOf(&'static Shape),
    /// A map whose keys the plan chooses.
    MapOf(&'static Shape),
    Either(&'static [Shape]),
    /// One of the schema's own definitions, which are put together from several tables.
    Defined(&'static str),
}

pub const fn key(name: &'static str, shape: Shape) -> Key {
    Key { name, shape, required: false, doc: "" }
}

impl Key {
    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub const fn meaning(self, doc: &'static str) -> Self {
        Self { doc, ..self }
    }
}

/// The words of a table of choices.
pub fn words<T>(choices: &[(&'static str, T)]) -> Vec<&'static str> {
    choices.iter().map(|choice| choice.0).collect()
}

/// The word for one of a table's choices.
pub fn word<T: PartialEq>(choices: &[(&'static str, T)], chosen: T) -> Value {
    choices.iter().find(|choice| choice.1 == chosen).map(|choice| choice.0).into()
}

/// Tells what to write for a file or folder that the plan names.
pub type Place<'a> = &'a dyn Fn(&Path) -> String;

/// A part of the sealed plan, from a value for each key of its table. Nulls and empty values are left out.
pub fn object<const N: usize>(keys: &[Key; N], values: [Value; N]) -> Value {
    let is_empty = |value: &Value| value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty);
    keys.iter().map(|key| key.name).zip(values).filter(|(_, value)| !is_empty(value)).collect()
}

/// The entries of several objects, in order.
pub fn join<const N: usize>(objects: [Value; N]) -> Value {
    let entries = |object| if let Value::Object(entries) = object { entries } else { Map::new() };
    objects.into_iter().flat_map(entries).collect()
}

pub fn names(names: &[Name]) -> Value {
    names.iter().map(|name| name.text.as_str()).collect()
}

pub fn assignments(list: &Assignments) -> Value {
    let entries = list.iter().map(|(name, formula)| (name.text.clone(), Value::from(formula.expr.text.as_str())));
    let map: Map<String, Value> = entries.clone().collect();
    if map.len() == list.len() { map.into() } else { entries.map(|entry| Value::from_iter([entry])).collect() }
}

/// What `plant` or `device` is where the loop has none.
pub const NONE: &str = "none";

pub const TELEMETRIES: [&str; 3] = ["auto", "all", "none"];

const CHANNELS: Shape = Shape::MapOf(&Shape::Defined("channel"));

pub const PLAN: [Key; 18] = [
    key("name", Shape::Text),
    key("description", Shape::Prose),
    key("params", Shape::MapOf(&Shape::Number)).meaning("Numbers that every expression can read"),
    key("plant", Shape::Defined("plants")).required(),
    key("device", Shape::Defined("devices")),
    key("signals", Shape::MapOf(&Shape::Expression)).meaning("Worked out in order at the end of each row"),
    key("units", Shape::MapOf(&Shape::Text)).meaning("Labels for signals and parameters"),
    key("scenarios", Shape::ListOf(&Shape::Defined("scenario"))).required(),
    key("metrics", Shape::MapOf(&Shape::Text)).meaning("Further metrics as SQL aggregates over a run's telemetry"),
    key("requirements", Shape::ListOf(&Shape::Defined("requirement"))).required(),
    key("sweep", Shape::Defined("sweep")),
    key("tune", Shape::MapOf(&Shape::Pair)).meaning("Ranges for `xiloop tune`"),
    key("telemetry", Shape::Choice(|| TELEMETRIES.into())).meaning("Which traces the evidence keeps"),
    key("dt", Shape::Time),
    key("duration", Shape::Time),
    key("sensors", CHANNELS),
    key("actuators", CHANNELS),
    key("$schema", Shape::Text),
];

/// The keys that every plant has.
pub const PLANT: [Key; 3] =
    [key("name", Shape::Text), key("type", Shape::Defined("plant_type")).required(), key("params", Shape::Params)];

/// The keys that every device has: those before its kind's own, and those after.
pub const DEVICE_HEAD: [Key; 3] =
    [key("name", Shape::Text), key("type", Shape::Defined("device_type")), key("params", Shape::Params)];
pub const DEVICE_PINS: [Key; 3] = [key("reads", Shape::Names), key("writes", Shape::Names), key("period", Shape::Time)];

pub const SCENARIO: [Key; 11] = [
    key("name", Shape::Text).required(),
    key("description", Shape::Prose),
    key("duration", Shape::Time),
    key("dt", Shape::Time),
    key("setpoint", Shape::Profile),
    key("disturbance", Shape::Profile),
    key("inputs", Shape::MapOf(&Shape::Profile)),
    key("sensors", CHANNELS),
    key("actuators", CHANNELS),
    key("set", Shape::MapOf(&Shape::Anything)).meaning("Values by parameter path"),
    key("sequence", Shape::ListOf(&Shape::Object(&STEP))).meaning("Steps that follow one another, and end the run"),
];

pub const STEP: [Key; 7] = [
    key("name", Shape::Text).required(),
    key("for", Shape::Time),
    key("until", Shape::Expression),
    key("timeout", Shape::Time),
    key("setpoint", Shape::Profile),
    key("disturbance", Shape::Profile),
    key("inputs", Shape::MapOf(&Shape::Profile)),
];

/// A profile that is given by its points.
pub const POINTS: [Key; 4] = [
    key("steps", Shape::ListOf(&Shape::Pair)),
    key("ramp", Shape::ListOf(&Shape::Pair)),
    key("file", Shape::Text),
    key("column", Shape::Text),
];

/// The keys that every requirement has: those before its form's own, and those after.
pub const REQUIREMENT_HEAD: [Key; 2] = [key("id", Shape::Text).required(), key("description", Shape::Prose)];
pub const REQUIREMENT_SCOPE: [Key; 6] = [
    key("scenarios", Shape::Names),
    key("during", Shape::Expression).meaning("Each stretch of rows in which this holds is a window of its own"),
    key("from", Shape::Time),
    key("to", Shape::Time),
    key("min_yield", Shape::Number),
    key("confidence", Shape::Number),
];

pub const METRIC: [Key; 10] = [
    key("metric", Shape::Metric).required(),
    key("signal", Shape::Text),
    key("reference", Shape::Text),
    key("hz", Shape::Number),
    key("band", Shape::Number),
    key("band_pct", Shape::Number),
    key("open_at", Shape::Text),
    key("amplitude", Shape::Number),
    key("min", Shape::Number),
    key("max", Shape::Number),
];

pub const WHEN: [Key; 7] = [
    key("when", Shape::Expression).required(),
    key("for", Shape::Time),
    key("then", Shape::Expression).required(),
    key("not_before", Shape::Time),
    key("within", Shape::Time).required(),
    key("hold", Shape::Time).meaning("A time, or `end`"),
    key("until", Shape::Expression),
];

/// All but the first may also stand inside `matches`, beside those of [`OTHER`].
pub const MATCHES: [Key; 5] = [
    key("matches", Shape::Defined("matches")).required(),
    key("signal", Shape::Text),
    key("abs", Shape::Number),
    key("rel", Shape::Number),
    key("time", Shape::Time),
];
pub const OTHER: [Key; 3] = [
    key("device", Shape::Defined("devices")),
    key("follows", Shape::Names)
        .meaning("Paths that sweeps and scenarios also set in the other device, although it states them"),
    key("evidence", Shape::Text),
];

/// Each form of requirement. Its first key names it.
pub const FORMS: [&[Key]; 6] = [
    &METRIC,
    &[key("always", Shape::Expression).required()],
    &[key("never", Shape::Expression).required()],
    &[key("eventually", Shape::Expression).required()],
    &WHEN,
    &MATCHES,
];

const AXIS: Shape = Shape::Either(&[Shape::Number, Shape::ListOf(&Shape::Number), Shape::Object(&RANGE)]);

pub const SWEEP: [Key; 6] = [
    key("grid", Shape::MapOf(&AXIS)),
    key("tolerances", Shape::MapOf(&Shape::Object(&TOLERANCE))),
    key("corners", Shape::Flag),
    key("samples", Shape::Number),
    key("seed", Shape::Number),
    key("search", Shape::Flag),
];

/// Each scale of a range, and whether it is logarithmic.
pub const SCALES: [(&str, bool); 2] = [("linear", false), ("log", true)];

pub const RANGE: [Key; 4] = [
    key("from", Shape::Number).required(),
    key("to", Shape::Number).required(),
    key("steps", Shape::Number).required(),
    key("scale", Shape::Choice(|| words(&SCALES))),
];

pub const TOLERANCE: [Key; 3] =
    [key("pct", Shape::Number), key("uniform", Shape::Pair), key("normal", Shape::Object(&NORMAL))];

pub const NORMAL: [Key; 2] = [key("mean", Shape::Number), key("sd", Shape::Number).required()];
