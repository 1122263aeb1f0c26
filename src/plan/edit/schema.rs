//! The JSON Schema of a plan, from the tables of keys.

use serde_json::{Map, Value, json};

use crate::components::{Role, Setting, registry};
use crate::plan::Metric;
use crate::plan::keys::{self, Key, Shape};

fn defined(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

fn of_shape(shape: Shape) -> Value {
    match shape {
        Shape::Text => json!({"type": ["string", "number", "boolean"]}),
        Shape::Prose => json!({"type": ["string", "number", "boolean", "null"]}),
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Number => defined("number"),
        Shape::Time => defined("time"),
        Shape::Expression => defined("expression"),
        Shape::Pair => json!({"type": "array", "minItems": 2, "maxItems": 2, "items": defined("number")}),
        Shape::Names => defined("names"),
        Shape::Assignments => defined("assignments"),
        Shape::Profile => defined("profile"),
        Shape::Params => {
            json!({"type": ["object", "null"], "additionalProperties": {"type": ["number", "string", "array"]}})
        }
        Shape::Anything => json!({}),
        Shape::Metric => {
            let built_in = Metric::ALL.iter().map(|each| json!({"const": each.name(), "description": each.meaning()}));
            json!({"anyOf": built_in.chain([json!({"type": "string"})]).collect::<Value>()})
        }
        Shape::Choice(words) => json!({"enum": words()}),
        Shape::Object(keys) => object(keys, &[]),
        Shape::ListOf(item) => json!({"type": "array", "minItems": 1, "items": of_shape(*item)}),
        Shape::MapOf(value) => json!({"type": "object", "additionalProperties": of_shape(*value)}),
        Shape::Either(shapes) => json!({"anyOf": shapes.iter().map(|&shape| of_shape(shape)).collect::<Value>()}),
        Shape::Defined(name) => defined(name),
    }
}

fn required(keys: &[Key]) -> Value {
    keys.iter().filter(|key| key.required).map(|key| key.name).collect()
}

/// An object with its `own` keys, and any of those that only some of its `variants` have.
fn object(own: &[Key], variants: &[Key]) -> Value {
    let mut properties = Map::new();
    for key in own.iter().chain(variants) {
        let mut schema = of_shape(key.shape);
        if !key.doc.is_empty() {
            schema["description"] = key.doc.into();
        }
        if let Some(other) = properties.get(key.name).filter(|other| **other != schema) {
            schema = json!({"anyOf": [other, schema]});
        }
        properties.insert(key.name.into(), schema);
    }
    json!({"type": "object", "required": required(own), "additionalProperties": false, "properties": properties})
}

/// The JSON Schema of a plan. It serves editors; the reader's own checks go further.
pub fn schema() -> Value {
    let type_names = |role| {
        let names: Value = registry::named(role).map(|each| each.name).chain([keys::NONE]).collect();
        json!({"anyOf": [{"enum": names}, {"type": "string"}]})
    };
    let type_keys = |role| registry::all(role).iter().flat_map(|each| each.keys).copied().collect::<Vec<Key>>();
    let text = of_shape(Shape::Text);
    let assignment = of_shape(Shape::MapOf(&Shape::Expression));
    let device = json!({"anyOf": [defined("device_type"), defined("device")]});
    let mut requirement =
        object(&[&keys::REQUIREMENT_HEAD[..], &keys::REQUIREMENT_SCOPE].concat(), &keys::FORMS.concat());
    requirement["oneOf"] = keys::FORMS.iter().map(|form| json!({"required": required(form)})).collect();
    let definitions = json!({
        "number": {"type": ["number", "string"]},
        "time": {"description": "Seconds, or a time with a unit such as 1 ms", "type": ["number", "string"]},
        "expression": {"description": "An expression", "type": ["string", "number", "boolean"]},
        "names": {"anyOf": [text, {"type": "array", "items": text}]},
        "assignments": {"anyOf": [assignment, {"type": "array", "items": {"anyOf": [assignment, {"type": "string"}]}}]},
        "profile": {
            "description": "A number, an expression, steps, a ramp or a recorded file",
            "anyOf": [defined("expression"), object(&keys::POINTS, &[])],
        },
        "plant_type": type_names(Role::Plant),
        "plants": {"anyOf": [defined("plant_type"), defined("plant"), {"type": "array", "items": defined("plant")}]},
        "plant": object(&keys::PLANT, &type_keys(Role::Plant)),
        "device_type": type_names(Role::Device),
        "devices": {"anyOf": [device, {"type": "array", "items": device}]},
        "device": object(&[keys::DEVICE_HEAD, keys::DEVICE_PINS].concat(), &type_keys(Role::Device)),
        "channel": object(&Setting::ALL.map(Setting::key), &[]),
        "scenario": object(&keys::SCENARIO, &[]),
        "requirement": requirement,
        "matches": object(&keys::OTHER, &keys::MATCHES[1..]),
        "sweep": object(&keys::SWEEP, &[]),
    });
    let head = json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "XiLoop plan"});
    keys::join([head, object(&keys::PLAN, &[]), json!({"$defs": definitions})])
}
