//! A checked plan as a document again: defaults filled in, overrides applied.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::device::ANTI_WINDUPS;
use super::number::{Number, Params, Quantity};
use super::requirement::{Band, Form, Hold, Other, Requirement};
use super::scenario::Scenario;
use super::spec::{
    Address, Argument, Assignments, Channel, Device, DeviceKind, Name, Plant, PlantKind, PointsOrigin, Profile, Solver,
};
use super::sweep::{Axis, Sweep, Tolerance};
use super::tree::{self, Node};
use super::{Metric, Plan, Telemetry};

/// Tells what to write for a file or folder that the plan names.
pub type Place<'a> = &'a dyn Fn(&Path) -> String;

/// An object, less its nulls and empty parts.
fn tidy(mut object: Value) -> Value {
    let is_empty = |value: &Value| value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty);
    if let Some(object) = object.as_object_mut() {
        object.retain(|_, value| !is_empty(value));
    }
    object
}

fn join(parts: impl IntoIterator<Item = Value>) -> Value {
    tidy(Value::Object(parts.into_iter().filter_map(|part| part.as_object().cloned()).flatten().collect()))
}

fn names(names: &[Name]) -> Value {
    names.iter().map(|name| name.text.as_str()).collect()
}

fn params(params: &Params) -> Value {
    let list = |numbers: &Vec<Number>| numbers.iter().map(|number| number.value).collect::<Value>();
    let value = |quantity: &Quantity| match quantity {
        Quantity::Number(number) => number.value.into(),
        Quantity::List(numbers) => list(numbers),
        Quantity::Matrix(rows) => rows.iter().map(list).collect(),
    };
    tidy(params.0.iter().map(|(name, quantity)| (name, value(quantity))).collect())
}

fn assignments(list: &Assignments) -> Value {
    let entries = list.iter().map(|(name, formula)| (name.text.clone(), Value::from(formula.expr.text.as_str())));
    let map: Map<String, Value> = entries.clone().collect();
    if map.len() == list.len() { map.into() } else { entries.map(|entry| Value::from_iter([entry])).collect() }
}

/// A tree as JSON, with plain scalars as numbers or Booleans where they read as such.
pub(super) fn json_of(node: &Node) -> Value {
    match &node.value {
        tree::Value::Empty | tree::Value::Null => Value::Null,
        tree::Value::List(items) => items.iter().map(json_of).collect(),
        tree::Value::Map(entries) => {
            let entry = |key: &Node, value: &Node| match (key.text(), value.text()) {
                // A name such as 1.10 is not the number 1.1.
                (Some("name" | "id" | "description"), Some(text)) => text.into(),
                (Some("scenarios"), _)
                    if value.items().is_some_and(|items| items.iter().all(|item| item.text().is_some())) =>
                {
                    value.items().unwrap_or_default().iter().map(Node::text).collect()
                }
                _ => json_of(value),
            };
            entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), entry(key, value))).collect()
        }
        tree::Value::Text { text, quoted } => match (quoted, text.parse::<i64>(), super::number::plain(text)) {
            (false, Ok(whole), _) => whole.into(),
            (false, _, Some(number)) if number.is_finite() => number.into(),
            (false, ..) if matches!(&**text, "true" | "false") => (&**text == "true").into(),
            _ => (**text).into(),
        },
    }
}

impl Plan {
    /// The plan as it runs. Read again, it gives the same campaign.
    pub fn document(&self, place: Place) -> Value {
        let telemetry = Telemetry::ALL.iter().find(|choice| choice.1 == self.telemetry).map(|choice| choice.0);
        tidy(json!({
            "name": self.name,
            "description": self.description,
            "plant": plant(&self.plant, place),
            "device": devices(&self.devices, place),
            "scenarios": self.scenarios.iter().map(|each| scenario(each, place)).collect::<Value>(),
            "metrics": self.metrics.iter().map(|(name, sql)| (&name.text, sql.as_str())).collect::<Value>(),
            "requirements": self.requirements.iter().map(|each| requirement(each, self, place)).collect::<Value>(),
            "sweep": sweep(&self.sweep),
            "tune": self.tune.iter().map(|range| (&range.path.text, json!([range.low, range.high]))).collect::<Value>(),
            "telemetry": telemetry,
        }))
    }
}

fn plant(plant: &Plant, place: Place) -> Value {
    let mut values = params(&plant.params);
    let own = match &plant.kind {
        PlantKind::Linear { solver, .. } => {
            let initial = values.as_object_mut().and_then(|values| values.shift_remove("initial"));
            let signals = initial.map(
                |initial| json!({"inputs": names(&plant.inputs), "outputs": names(&plant.outputs), "initial": initial}),
            );
            join(
                [json!({"solver": if *solver == Solver::Euler { "euler" } else { "exact" }})]
                    .into_iter()
                    .chain(signals),
            )
        }
        PlantKind::Equations(dynamics) => json!({
            "inputs": names(&plant.inputs),
            "states": assignments(&dynamics.states),
            "let": assignments(&dynamics.lets),
            "derivatives": assignments(&dynamics.derivatives),
            "outputs": assignments(&dynamics.outputs),
        }),
        PlantKind::Fmu(fmu) => {
            json!({"file": place(&fmu.file), "inputs": names(&plant.inputs), "outputs": names(&plant.outputs)})
        }
        PlantKind::Class(class) => json!({"folder": class.folder.as_deref().map(place)}),
        PlantKind::Log(recording) => {
            json!({"file": place(&recording.file), "columns": recording.columns.iter().cloned().collect::<Value>()})
        }
    };
    join([json!({"type": plant.type_name(), "params": values}), own])
}

fn devices(devices: &[Device], place: Place) -> Value {
    match devices {
        [] => Value::Null,
        [only] => device(only, place),
        _ => devices.iter().map(|each| device(each, place)).collect(),
    }
}

fn arguments(words: &[Argument], place: Place) -> Value {
    let word = |word: &Argument| match word {
        Argument::Text(text) => text.clone(),
        Argument::File(file) => place(file),
    };
    words.iter().map(word).collect()
}

fn device(device: &Device, place: Place) -> Value {
    let own = match &device.kind {
        DeviceKind::Pid(options) => json!({
            "derivative": if options.on_measurement { "measurement" } else { "error" },
            "anti_windup": ANTI_WINDUPS.iter().find(|choice| choice.1 == options.anti_windup).map(|choice| choice.0),
        }),
        DeviceKind::Equations(logic) => {
            json!({"states": assignments(&logic.states), "each_tick": assignments(&logic.each_tick)})
        }
        DeviceKind::Fmu(own) => json!({"file": place(&own.fmu.file)}),
        DeviceKind::Class(class) => json!({"folder": class.folder.as_deref().map(place)}),
        DeviceKind::C(code) => {
            let [sources, include] =
                [&code.sources, &code.include].map(|paths| paths.iter().map(|path| place(path)).collect::<Value>());
            json!({"sources": sources, "include": include, "flags": arguments(&code.flags, place), "timeout": code.timeout.as_secs_f64()})
        }
        DeviceKind::Link(link) => {
            let port = |address: &Address| match address {
                Address::Socket { port, .. } => json!(port),
                other => json!(other.to_string()),
            };
            let ports =
                if let [only] = &link.addresses[..] { port(only) } else { link.addresses.iter().map(port).collect() };
            let address = match &link.addresses[0] {
                Address::Socket { host, .. } => json!({"host": host, "port": ports}),
                Address::Serial { baud, dtr, .. } => json!({"port": ports, "baud": baud, "dtr": dtr}),
                Address::Process { command, .. } => {
                    json!({"command": arguments(command, place)})
                }
            };
            join([
                address,
                json!({"timeout": link.timeout.as_secs_f64(), "boot_timeout": link.boot_timeout.as_secs_f64()}),
            ])
        }
    };
    let name = device.name.as_ref().map(|name| &name.text);
    let mut document = join([json!({"name": name, "type": device.type_name(), "params": 0}), own]);
    // These stay even when empty, so that a reference never takes them from the plan's own device.
    document["params"] = params(&device.params);
    document["reads"] = names(&device.reads);
    document["writes"] = names(&device.writes);
    if let Some(period) = device.period {
        document["period"] = period.into();
    }
    document
}

fn profile(profile: &Profile, place: Place) -> Value {
    match profile {
        Profile::Number(number) => number.value.into(),
        Profile::Formula(formula) => formula.expr.text.as_str().into(),
        Profile::Points(points) => {
            let pairs = || points.times.iter().zip(points.values.iter()).map(|pair| json!(pair)).collect::<Value>();
            match &points.origin {
                PointsOrigin::Steps => json!({"steps": pairs()}),
                PointsOrigin::Ramp => json!({"ramp": pairs()}),
                PointsOrigin::File { file, column } => json!({"file": place(file), "column": column}),
            }
        }
    }
}

fn scenario(scenario: &Scenario, place: Place) -> Value {
    let written = &scenario.written;
    let inputs = |own_key: bool| {
        let chosen = written
            .inputs
            .iter()
            .filter(|input| ["setpoint", "disturbance"].contains(&input.0.text.as_str()) == own_key);
        chosen.map(|(name, value)| (&name.text, profile(value, place))).collect::<Value>()
    };
    let channels = |channels: &[Channel]| {
        let settings = |channel: &Channel| {
            let sorted: BTreeMap<_, _> =
                channel.settings.iter().map(|(key, value)| (*key, profile(value, place))).collect();
            sorted.into_iter().collect::<Value>()
        };
        channels.iter().map(|channel| (&channel.signal.text, settings(channel))).collect::<Value>()
    };
    let set = |(path, value): &(Name, Node)| {
        let mut model = scenario.model().clone();
        let recorded = match value.get("file").and_then(|_| model.slot(path)) {
            Some(super::model::Slot::Profile(value, _)) => Some(profile(value, place)),
            _ => None,
        };
        (path.text.clone(), recorded.unwrap_or_else(|| json_of(value)))
    };
    let times = (scenario.duration > 0.0).then(|| json!({"duration": scenario.duration, "dt": scenario.timeline.dt()}));
    join([
        json!({"name": scenario.name.text, "description": scenario.description}),
        times.unwrap_or_default(),
        inputs(true),
        json!({
            "inputs": inputs(false),
            "sensors": channels(&written.sensors),
            "actuators": channels(&written.actuators),
            "set": written.set.iter().map(set).collect::<Value>(),
        }),
    ])
}

fn requirement(requirement: &Requirement, plan: &Plan, place: Place) -> Value {
    let form = match &requirement.form {
        Form::Metric(measure, bounds) if measure.metric.is_margin() => join([
            json!({"metric": measure.metric.name(), "open_at": measure.signal.text, "amplitude": measure.amplitude}),
            json!(bounds),
        ]),
        Form::Metric(measure, bounds) => {
            let reference = measure.metric.needs_reference().then_some(&measure.reference.text);
            let band = match measure.band {
                _ if measure.metric != Metric::SettlingTime => Value::Null,
                Band::Pct(pct) => json!({"band_pct": pct}),
                Band::Absolute(band) => json!({"band": band}),
            };
            join([
                json!({"metric": measure.metric.name(), "signal": measure.signal.text, "reference": reference}),
                band,
                json!(bounds),
            ])
        }
        Form::Sql(metric, bounds) => join([json!({"metric": plan.metrics[*metric].0.text}), json!(bounds)]),
        Form::Condition(quantifier, condition) => json!({quantifier.name(): condition.expr.text}),
        Form::When(when) => join([
            json!({"when": when.trigger.expr.text, "for": when.lasting, "then": when.response.expr.text}),
            json!({"not_before": when.not_before, "within": when.within}),
            match &when.hold {
                Hold::Deadline => Value::Null,
                Hold::For(seconds) => json!({"hold": seconds}),
                Hold::End => json!({"hold": "end"}),
                Hold::Until(until) => json!({"until": until.expr.text}),
            },
        ]),
        Form::Matches(matches) => {
            let other = match &matches.other {
                Other::Devices { devices: other, .. } => json!({"device": devices(other, place)}),
                Other::Evidence(folder) => json!({"evidence": place(folder)}),
            };
            json!({"matches": other, "signal": matches.signal.text, "abs": matches.abs, "rel": matches.rel, "time": matches.time})
        }
    };
    let min_yield =
        requirement.min_yield.map(|wanted| json!({"min_yield": wanted.share, "confidence": wanted.confidence}));
    join([
        json!({"id": requirement.id.text, "description": requirement.description}),
        form,
        json!({"scenarios": requirement.scenarios.as_deref().map(names), "from": requirement.from, "to": requirement.to}),
        min_yield.unwrap_or_default(),
    ])
}

fn sweep(sweep: &Sweep) -> Value {
    if sweep.paths.is_empty() && sweep.samples == 0 && sweep.seed == 0 {
        return Value::Null;
    }
    let axis = |axis: &Axis| match axis {
        Axis::List(values) => json!(values),
        Axis::Range { from, to, steps, log } => {
            json!({"from": from, "to": to, "steps": steps, "scale": if *log { "log" } else { "linear" }})
        }
    };
    let tolerance = |tolerance| match tolerance {
        Tolerance::Pct(pct) => json!({"pct": pct}),
        Tolerance::Uniform(low, high) => json!({"uniform": [low, high]}),
        Tolerance::Normal { mean, sd } => json!({"normal": tidy(json!({"mean": mean, "sd": sd}))}),
    };
    let tolerances = sweep.tolerances.iter().map(|&place| &sweep.paths[place]);
    tidy(json!({
        "grid": sweep.paths.iter().filter_map(|swept| Some((&swept.path.text, axis(swept.axis.as_ref()?)))).collect::<Value>(),
        "tolerances": tolerances.filter_map(|swept| Some((&swept.path.text, tolerance(swept.tolerance?)))).collect::<Value>(),
        "corners": sweep.corners,
        "samples": sweep.samples,
        "seed": sweep.seed,
        "search": sweep.search,
    }))
}
