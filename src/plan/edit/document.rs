//! A checked plan as a document again: defaults filled in, overrides applied.

use std::collections::BTreeSet;

use serde_json::Value::Null;
use serde_json::{Value, json};

use crate::components::{Channel, Component};
use crate::plan::keys::{self, Place, join, names, object};
use crate::plan::{
    Axis, Band, Form, Hold, Metric, Model, Name, Number, Other, Plan, Profile, Quantity, Requirement, Scenario, Slot,
    Step, Sweep, Telemetry, Tolerance,
};

/// A document as YAML.
pub fn yaml(document: &Value) -> String {
    serde_saphyr::to_string(document).expect("JSON values are YAML values")
}

impl Plan {
    /// The plan as it runs. Read again, it gives the same campaign.
    pub fn document(&self, place: Place) -> Value {
        let is_log = self.plants.iter().any(|plant| plant.kind.recording().is_some());
        object(
            &keys::PLAN,
            [
                json!(self.name),
                json!(self.description),
                self.params.document(),
                one_or_list(&self.plants, |each| plant(each, place)),
                if is_log { Null } else { devices(&self.devices, place) },
                keys::assignments(&self.signals),
                self.units.iter().map(|(name, unit)| (&name.text, unit.as_str())).collect(),
                self.scenarios.iter().map(|each| scenario(each, place)).collect(),
                self.metrics.iter().map(|(name, sql)| (&name.text, sql.as_str())).collect(),
                self.requirements.iter().map(|each| requirement(each, self, place)).collect(),
                sweep(&self.sweep),
                self.tune.iter().map(|range| (&range.path.text, json!([range.low, range.high]))).collect(),
                keys::word(&Telemetry::ALL, self.telemetry),
                // The rest are defaults, which each scenario has taken.
                Null,
                Null,
                Null,
                Null,
                Null,
            ],
        )
    }
}

/// The parameters that stand under `params`. One that is named as a key of its own stands beside them.
fn params(component: &Component, own: &Value) -> Value {
    let mut params = component.params.document();
    if let Value::Object(params) = &mut params {
        params.retain(|name, value| !value.is_array() || own.get(name).is_none());
    }
    params
}

fn plant(plant: &Component, place: Place) -> Value {
    let own = plant.kind.document(plant, place);
    let name = plant.name.as_ref().map(|name| &name.text);
    join([object(&keys::PLANT, [json!(name), json!(plant.kind.type_name()), params(plant, &own)]), own])
}

fn one_or_list(components: &[Component], document: impl Fn(&Component) -> Value) -> Value {
    match components {
        [] => keys::NONE.into(),
        [only] => document(only),
        _ => components.iter().map(document).collect(),
    }
}

fn devices(devices: &[Component], place: Place) -> Value {
    one_or_list(devices, |each| device(each, place))
}

fn device(device: &Component, place: Place) -> Value {
    let name = device.name.as_ref().map(|name| &name.text);
    let mut head = object(&keys::DEVICE_HEAD, [json!(name), json!(device.kind.type_name()), Null]);
    // These stay even when empty, so that a reference never takes them from the plan's own device.
    head["params"] = device.params.document();
    let pins = object(&keys::DEVICE_PINS, [names(&device.reads), names(&device.writes), json!(device.period)]);
    join([head, device.kind.document(device, place), pins])
}

/// The `setpoint`, the `disturbance` and the other `inputs`.
fn inputs(inputs: &[(Name, Profile)], place: Place) -> [Value; 3] {
    let mut inputs: serde_json::Map<String, Value> =
        inputs.iter().map(|(name, profile)| (name.text.clone(), profile.document(place))).collect();
    [inputs.shift_remove("setpoint").into(), inputs.shift_remove("disturbance").into(), inputs.into()]
}

fn step(step: &Step, place: Place) -> Value {
    let time = step.time.as_ref().map_or(Null, Number::document);
    let (lasts, until, timeout) = match &step.until {
        None => (time, Null, Null),
        Some(until) => (Null, json!(until.expr.text), time),
    };
    let [setpoint, disturbance, others] = inputs(&step.inputs, place);
    object(&keys::STEP, [json!(step.name.text), lasts, until, timeout, setpoint, disturbance, others])
}

fn scenario(scenario: &Scenario, place: Place) -> Value {
    let written = &scenario.written;
    let [setpoint, disturbance, others] = inputs(&written.inputs, place);
    let steps: Vec<Value> = scenario.model.sequence.iter().map(|each| step(each, place)).collect();
    let channels =
        |channels: &[Channel]| channels.iter().map(|each| (&each.signal.text, each.document(place))).collect();
    let mut params = scenario.model.components().flat_map(|each| &each.params.0);
    let has_text = params.any(|(_, quantity)| matches!(quantity, Quantity::Text(_)));
    // A recording's file is written as the evidence has it, text as text, and any other value as it was typed.
    let set = |(path, value): &(Name, Value)| {
        let mut model = (has_text || value.get("file").is_some()).then(|| scenario.model.clone());
        match model.as_mut().and_then(|model| model.slot(path)) {
            Some(Slot::Profile(profile, _)) => (path.text.clone(), profile.document(place)),
            Some(Slot::Quantity(Quantity::Text(text))) => (path.text.clone(), text.as_str().into()),
            _ => (path.text.clone(), value.clone()),
        }
    };
    // A log has its own times.
    let is_timed = scenario.model.recording().is_none();
    object(
        &keys::SCENARIO,
        [
            json!(scenario.name.text),
            json!(scenario.description),
            json!(scenario.duration),
            json!(is_timed.then(|| scenario.timeline.dt())),
            setpoint,
            disturbance,
            others,
            channels(&written.sensors),
            channels(&written.actuators),
            written.set.iter().map(set).collect(),
            json!(scenario.has_sequence().then_some(steps)),
        ],
    )
}

fn requirement(requirement: &Requirement, plan: &Plan, place: Place) -> Value {
    let Requirement { id, description, scenarios, during, from, to, form: own, min_yield, .. } = requirement;
    let scope = [
        json!(scenarios.as_deref().map(names)),
        json!(during.as_ref().map(|during| &during.expr.text)),
        json!(from),
        json!(to),
        json!(min_yield.map(|wanted| wanted.share)),
        json!(min_yield.map(|wanted| wanted.confidence)),
    ];
    join([
        object(&keys::REQUIREMENT_HEAD, [json!(id.text), json!(description)]),
        form(own, plan, place),
        object(&keys::REQUIREMENT_SCOPE, scope),
    ])
}

fn form(form: &Form, plan: &Plan, place: Place) -> Value {
    let number = |number: &Option<Number>| number.as_ref().map_or(Null, Number::document);
    match form {
        Form::Metric(measure, bounds) => {
            let (band, band_pct) = match measure.band {
                _ if measure.metric != Metric::SettlingTime => (None, None),
                Band::Absolute(band) => (Some(band), None),
                Band::Pct(pct) => (None, Some(pct)),
            };
            let is_margin = measure.metric.is_margin();
            let values = [
                json!(measure.metric.name()),
                json!((!is_margin).then_some(&measure.signal.text)),
                json!(measure.metric.needs_reference().then_some(&measure.reference.text)),
                number(&measure.hz),
                json!(band),
                json!(band_pct),
                json!(is_margin.then_some(&measure.signal.text)),
                json!(measure.amplitude),
                number(&bounds.min),
                number(&bounds.max),
            ];
            object(&keys::METRIC, values)
        }
        Form::Sql(metric, bounds) => {
            let name = json!(plan.metrics[*metric].0.text);
            object(
                &keys::METRIC,
                [name, Null, Null, Null, Null, Null, Null, Null, number(&bounds.min), number(&bounds.max)],
            )
        }
        Form::Condition(quantifier, condition) => json!({quantifier.name(): condition.expr.text}),
        Form::When(when) => {
            let (hold, until) = match &when.hold {
                Hold::Deadline => (Null, Null),
                Hold::For(seconds) => (json!(seconds), Null),
                Hold::End => (json!("end"), Null),
                Hold::Until(until) => (Null, json!(until.expr.text)),
            };
            let [trigger, response] = [&when.trigger, &when.response].map(|formula| json!(formula.expr.text));
            let [lasting, not_before, within] = [when.lasting, when.not_before, when.within].map(Value::from);
            object(&keys::WHEN, [trigger, lasting, response, not_before, within, hold, until])
        }
        Form::Matches(matches) => {
            let other = match &matches.other {
                Other::Devices { devices: other, .. } => [devices(other, place), followed(other, plan), Null],
                Other::Evidence(folder) => [Null, Null, json!(place(folder))],
            };
            let [abs, rel, time] = [matches.abs, matches.rel, matches.time].map(Value::from);
            object(&keys::MATCHES, [object(&keys::OTHER, other), json!(matches.signal.text), abs, rel, time])
        }
    }
}

/// The paths that a reference takes from the sweep and the scenarios. The sealed plan states all its parameters.
fn followed(devices: &[Component], plan: &Plan) -> Value {
    let set = plan.scenarios.iter().flat_map(|scenario| &scenario.written.set).map(|(path, _)| path);
    let paths = plan.sweep.paths.iter().map(|swept| &swept.path).chain(set);
    let mut model = Model { devices: devices.to_vec(), ..plan.scenarios[0].model.clone() };
    let is_listed = |path: &&Name| {
        devices
            .iter()
            .flat_map(|device| device.params.numbers())
            .any(|(name, _)| path.text.ends_with(&format!(".{name}")))
    };
    let followed: BTreeSet<&str> = paths
        .filter(|path| path.text.starts_with("device.") && is_listed(path))
        .filter(|path| model.slot(path).and_then(Slot::number).is_some_and(|number| !number.pinned))
        .map(|path| path.text.as_str())
        .collect();
    json!((!followed.is_empty()).then_some(followed))
}

fn sweep(sweep: &Sweep) -> Value {
    if sweep.paths.is_empty() && sweep.samples == 0 && sweep.seed == 0 {
        return Null;
    }
    let axis = |axis: &Axis| match *axis {
        Axis::List(ref values) => json!(values),
        Axis::Range { from, to, steps, log } => {
            object(&keys::RANGE, [json!(from), json!(to), json!(steps), keys::word(&keys::SCALES, log)])
        }
    };
    let tolerance = |tolerance| {
        let values = match tolerance {
            Tolerance::Pct(pct) => [json!(pct), Null, Null],
            Tolerance::Uniform(low, high) => [Null, json!([low, high]), Null],
            Tolerance::Normal { mean, sd } => [Null, Null, object(&keys::NORMAL, [json!(mean), json!(sd)])],
        };
        object(&keys::TOLERANCE, values)
    };
    let tolerances = sweep.tolerances.iter().map(|&place| &sweep.paths[place]);
    object(
        &keys::SWEEP,
        [
            sweep.paths.iter().filter_map(|swept| Some((&swept.path.text, axis(swept.axis.as_ref()?)))).collect(),
            tolerances.filter_map(|swept| Some((&swept.path.text, tolerance(swept.tolerance?)))).collect(),
            json!(sweep.corners),
            json!(sweep.samples),
            json!(sweep.seed),
            json!(sweep.search),
        ],
    )
}
