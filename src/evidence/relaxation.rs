//! Where a later plan asks less than an earlier one, so that its PASS no longer shows the same. Both are as sealed.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::expr::Expr;
use crate::plan::{Bounds, figure};

/// Whether a number is no greater after than before. One that is absent counts as `absent`.
fn has_not_risen(before: &Value, after: &Value, absent: f64) -> bool {
    after.as_f64().unwrap_or(absent) <= before.as_f64().unwrap_or(absent)
}

/// Whether one condition, if both are given, is sure to hold where the other does.
fn implies(strong: &Value, weak: &Value) -> bool {
    let [strong, weak] = [strong, weak].map(|text| Expr::parse(text.as_str()?).ok());
    strong.zip(weak).is_some_and(|(strong, weak)| strong.implies(&weak))
}

/// A sealed plan with its `params` written into the expressions of its scenarios and requirements, where none is swept.
pub fn with_params_filled_in(plan: &Value) -> Value {
    fn fill(value: &mut Value, params: &HashMap<String, f64>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| fill(item, params)),
            Value::Object(fields) => {
                let is_name = |key: &str| ["id", "name", "description", "scenarios", "metric"].contains(&key);
                fields.iter_mut().filter(|(key, _)| !is_name(key)).for_each(|(_, value)| fill(value, params));
            }
            Value::String(text)
                if let Ok(expr) = Expr::parse(text)
                    && expr.read_names().any(|name| params.contains_key(name)) =>
            {
                let expr = expr.given(|name| params.get(name).copied());
                *value = expr.constant().map_or(expr.text.into(), Value::from);
            }
            _ => {}
        }
    }
    let (mut filled, mut params) = (plan.clone(), HashMap::new());
    for (name, mut value) in plan["params"].as_object().cloned().unwrap_or_default() {
        fill(&mut value, &params);
        let is_on_grid = !plan["sweep"]["grid"][format!("params.{name}")].is_null();
        params.extend(value.as_f64().filter(|_| !is_on_grid).map(|value| (name, value)));
    }
    for key in ["signals", "scenarios", "requirements"] {
        filled.get_mut(key).into_iter().for_each(|part| fill(part, &params));
    }
    filled
}

/// The definitions of the derived signals that a requirement reads, by their names.
pub fn signals_read(requirement: &Value, plan: &Value) -> Value {
    let texts = requirement.as_object().into_iter().flatten().filter(|(key, _)| *key != "description");
    let mut pending: Vec<&str> = texts.filter_map(|(_, text)| text.as_str()).collect();
    let mut read = BTreeMap::new();
    while let Some(text) = pending.pop() {
        for name in Expr::parse(text).iter().flat_map(Expr::read_names) {
            if let Some(definition) = plan["signals"].get(name)
                && read.insert(name.to_owned(), definition.clone()).is_none()
            {
                pending.extend(definition.as_str());
            }
        }
    }
    read.into_iter().collect()
}

fn keys<'a>(before: &'a Value, after: &'a Value) -> impl Iterator<Item = &'a String> {
    [before, after].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys())
}

/// Why a requirement no longer shows what it did. `measured` gives the least and the greatest of its new values.
pub fn of_requirement(before: &Value, after: &Value, measured: impl FnOnce() -> Option<[f64; 2]>) -> Option<String> {
    let mut loosened = Bounds::default();
    for key in keys(before, after).filter(|&key| before[key] != after[key]) {
        let (old, new) = (&before[key], &after[key]);
        let asks_as_much = match key.as_str() {
            "description" | "scenarios" | "amplitude" => true,
            "min" | "max" if old.is_string() || new.is_string() => old.is_null(),
            "signals" => old
                .as_object()
                .into_iter()
                .flatten()
                .all(|(name, before)| new.get(name).is_none_or(|after| after == before)),
            "during" => implies(old, new),
            "max" | "within" | "abs" => {
                loosened.max = old.as_f64().filter(|_| !has_not_risen(old, new, f64::INFINITY));
                true
            }
            "min" => {
                loosened.min = old.as_f64().filter(|_| !has_not_risen(new, old, f64::NEG_INFINITY));
                true
            }
            "rel" | "time" | "band" | "band_pct" | "for" => has_not_risen(old, new, 0.0),
            "not_before" => has_not_risen(new, old, 0.0),
            "min_yield" | "confidence" => has_not_risen(new, old, 1.0),
            "always" | "eventually" | "then" | "until" => implies(new, old),
            "never" | "when" => implies(old, new),
            "hold" => new == "end" || old.is_number() && new.is_number() && has_not_risen(new, old, 0.0),
            // A wider window asks more, but less of `eventually`.
            "from" => has_not_risen(old, new, 0.0) == before["eventually"].is_null(),
            "to" => has_not_risen(new, old, f64::INFINITY) == before["eventually"].is_null(),
            // A new baseline or reference is listed among the inputs.
            "matches" => !new.is_null(),
            _ => false,
        };
        if !asks_as_much {
            return Some(format!("its `{key}` has changed, so that it may ask less"));
        }
    }
    let values = (loosened != Bounds::default()).then(measured).flatten()?;
    let value = values.into_iter().find(|&value| loosened.margin(value) < 0.0)?;
    let bound = loosened.max.filter(|&max| value > max).or(loosened.min)?;
    Some(format!("it measures {}, past the earlier bound of {}", figure(value), figure(bound)))
}

/// The least and the greatest value of an axis, and its steps.
fn span(axis: &Value) -> Option<([f64; 2], u64)> {
    let (ends, steps): (Vec<&Value>, _) = match axis {
        Value::Array(values) => (values.iter().collect(), values.len() as u64),
        range => (vec![&range["from"], &range["to"]], range["steps"].as_u64()?),
    };
    let ends = || ends.iter().filter_map(|end| end.as_f64());
    Some(([ends().reduce(f64::min)?, ends().reduce(f64::max)?], steps))
}

fn covers(before: &Value, after: &Value) -> bool {
    let contains = |(([low, high], steps), ([least, greatest], now)): (([f64; 2], u64), ([f64; 2], u64))| {
        least <= low && greatest >= high && now >= steps
    };
    // One value is a setting, which may change as any other does.
    span(before).is_some_and(|(_, steps)| steps == 1) || span(before).zip(span(after)).is_some_and(contains)
}

fn is_as_wide(before: &Value, after: &Value) -> bool {
    let widths = [&before["pct"], &before["normal"]["sd"]].into_iter().zip([&after["pct"], &after["normal"]["sd"]]);
    let is_wider = widths.filter(|(old, _)| old.is_number()).all(|(old, new)| has_not_risen(new, old, -1.0));
    is_wider && (before["uniform"].is_null() || covers(&before["uniform"], &after["uniform"]))
}

/// Whether a stimulus is gone, has become a constant, or has come nearer to the value at which it does nothing.
fn is_weaker(before: &Value, after: &Value, idle: f64) -> bool {
    match (before.as_f64(), after.as_f64()) {
        (Some(before), Some(after)) => (after - idle).abs() < (before - idle).abs(),
        _ => !before.is_null() && (after.is_null() || after.is_number()),
    }
}

/// What the sweep and the scenarios no longer try.
pub fn of_conditions(before: &Value, after: &Value) -> Vec<String> {
    let mut lost = Vec::new();
    let (old, new) = (&before["sweep"], &after["sweep"]);
    let entries = |value: &Value| value.as_object().cloned().unwrap_or_default();
    for (path, _) in entries(&old["grid"]).iter().filter(|(path, axis)| !covers(axis, &new["grid"][path])) {
        lost.push(format!("the sweep's grid has fewer values of `{path}`, or a narrower range"));
    }
    for (path, _) in
        entries(&old["tolerances"]).iter().filter(|(path, width)| !is_as_wide(width, &new["tolerances"][path]))
    {
        lost.push(format!("the sweep's tolerance of `{path}` is narrower, or gone"));
    }
    for key in ["corners", "search"].into_iter().filter(|&key| old[key] == true && new[key] != true) {
        lost.push(format!("the sweep no longer has `{key}`"));
    }
    if !has_not_risen(&new["samples"], &old["samples"], 0.0) {
        lost.push("the sweep has fewer `samples`".into());
    }
    let scenarios = |plan: &Value| plan["scenarios"].as_array().cloned().unwrap_or_default();
    let later: HashMap<String, Value> =
        scenarios(after).into_iter().map(|scenario| (scenario["name"].to_string(), scenario)).collect();
    for old in scenarios(before) {
        let Some(new) = later.get(&old["name"].to_string()) else { continue };
        let name = old["name"].as_str().unwrap_or_default();
        if new["duration"].is_number() && !has_not_risen(&new["duration"], &old["duration"], 0.0) {
            lost.push(format!("scenario `{name}` is shorter"));
        }
        let mut compare = |path: String, old: &Value, new: &Value, idle: f64| {
            if is_weaker(old, new, idle) {
                lost.push(format!("scenario `{name}` has lost `{path}`, or has less of it"));
            }
        };
        compare("disturbance".into(), &old["disturbance"], &new["disturbance"], 0.0);
        for side in ["sensors", "actuators"] {
            for (signal, channel) in entries(&old[side]) {
                for (key, value) in entries(&channel) {
                    let idle = match key.as_str() {
                        "min" | "max" | "rate_limit" => f64::NAN,
                        other => f64::from(other == "gain"),
                    };
                    compare(format!("{side}.{signal}.{key}"), &value, &new[side][&signal][&key], idle);
                }
            }
        }
        for step in old["sequence"].as_array().into_iter().flatten() {
            let later = new["sequence"].as_array().into_iter().flatten().find(|later| later["name"] == step["name"]);
            let (path, later) =
                (format!("sequence.{}", step["name"].as_str().unwrap_or_default()), later.unwrap_or(&Value::Null));
            compare(path.clone(), step, later, f64::NAN);
            compare(format!("{path}.for"), &step["for"], &later["for"], 0.0);
            // A wait asks less if it may take longer, or is over sooner.
            let waits_as_strictly = has_not_risen(&step["timeout"], &later["timeout"], f64::INFINITY)
                && (step["until"] == later["until"] || implies(&later["until"], &step["until"]));
            if !waits_as_strictly {
                compare(format!("{path}.until"), &step["until"], &Value::Null, f64::NAN);
            }
            compare(format!("{path}.disturbance"), &step["disturbance"], &later["disturbance"], 0.0);
            for (input, value) in entries(&step["inputs"]) {
                let base = old["inputs"][&input].as_f64().unwrap_or(f64::NAN);
                compare(format!("{path}.inputs.{input}"), &value, &later["inputs"][&input], base);
            }
        }
        for key in ["inputs", "set"] {
            for (path, value) in entries(&old[key]) {
                compare(format!("{key}.{path}"), &value, &new[key][&path], f64::NAN);
            }
        }
    }
    lost
}
