//! A log in the place of plant, devices and sweep, and whether it is a whole record of its scenario.

use super::{LogChoice, Node, Reader, Source, Value, listed, suggest};
use crate::components::Recording;
use crate::expr::Expr;
use crate::logs::fold_name;
use crate::plan::{Domain, Model, Name, Params, Profile, Unmet};
use crate::sim::Curve;

/// The share of an input's range by which its log may differ, as a measured signal does.
const INPUT_TOLERANCE: f64 = 0.1;

/// The ends of the longest hole, if holes take over a tenth of the log.
///
/// A hole is a few steps that dwarf the usual one and the one before. Many in a row are a slower rate of logging.
fn hole(times: &[f64]) -> Option<(f64, f64)> {
    let mut steps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let (count, span) = (steps.len(), times[times.len() - 1] - times[0]);
    let usual = *steps.select_nth_unstable_by(count / 2, f64::total_cmp).1;
    let (step, mut holes, mut k) = (|k: usize| times[k + 1] - times[k], Vec::new(), 0);
    while k < count && count >= 5 {
        let least = (20.0 * usual.max(k.checked_sub(1).map_or(0.0, step))).max(0.01 * span);
        let length = (k..count).take_while(|&k| step(k) > least).count();
        holes.extend((1..=4).contains(&length).then(|| (times[k], times[k + length])));
        k += length.max(1);
    }
    let missing: f64 = holes.iter().map(|(from, to)| to - from).sum();
    holes.into_iter().filter(|_| missing > 0.1 * span).max_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)))
}

/// A scenario less what acts on a loop, which a log does not have.
pub(super) fn without_loop(scenario: &Node) -> Node {
    let params = scenario.get("set").map(|set| {
        let paths = set.entries().unwrap_or_default().iter().filter_map(|(path, _)| path.text());
        paths.filter(|path| !path.starts_with("params.")).fold(set.clone(), |set, path| set.with(path, None))
    });
    scenario.with("set", params).with("sensors", None).with("actuators", None)
}

/// The least and the greatest.
fn extremes(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}

/// An extreme that a profile has at these times, and that no logged value comes near.
fn unreached(profile: &Profile, params: &Params, times: &[f64], logged: &[f64]) -> Option<f64> {
    let [low, high] = match profile {
        Profile::Number(number) => [number.value; 2],
        Profile::Formula(formula) => {
            let expr = Some(formula.expr.given(|name| Some(params.optional(name)?.value))).filter(Expr::is_of_time)?;
            extremes(Curve::of_time(&expr, times[1] - times[0]).at_times(times).into_iter())
        }
        Profile::Points(points) => {
            extremes(times.iter().map(|&t| points.at(points.times.partition_point(|&time| time <= t), t)))
        }
    };
    let [least, greatest] = extremes(logged.iter().copied());
    let size = [high - low, high.abs()].into_iter().find(|&size| size > 0.0).unwrap_or(greatest - least);
    [high, low].into_iter().find(|end| logged.iter().all(|value| (value - end).abs() > INPUT_TOLERANCE * size))
}

/// A value that a step gives an input, and that the log's column of that input never comes near.
pub(super) fn unlogged_step(model: &Model) -> Option<Unmet> {
    let lasting = model.sequence.iter().filter(|step| step.time.as_ref().is_none_or(|time| time.value > 0.0));
    lasting.flat_map(|step| step.inputs.iter().map(move |input| (&step.name, input))).find_map(
        |(step, (name, profile))| {
            let moves = profile.formula().is_some_and(|formula| formula.expr.reads("t"));
            let value = unreached(profile, &model.params, &[0.0, 1.0], model.logged(name).filter(|_| !moves)?)?;
            let why = format!(
                "the log's `{name}` is never near the {value} of step `{step}`, so it records another scenario"
            );
            Some(Unmet { rows: u64::MAX, why })
        },
    )
}

impl Reader<'_> {
    pub(super) fn note_definitions(&self, root: &Node) {
        let scenarios = root.get("scenarios").map(|given| self.items(given)).unwrap_or_default();
        let steps =
            scenarios.iter().filter_map(|scenario| scenario.get("sequence")).flat_map(|given| self.items(given));
        let steps = steps.filter_map(|step| Some((step.get("name")?.text()?, "1")));
        let signals = root.get("signals").and_then(Node::entries).unwrap_or_default();
        let signals = signals.iter().filter_map(|(name, formula)| Some((name.text()?, formula.text()?)));
        let all = steps.chain(signals).map(|(name, formula)| (name.trim().to_owned(), formula.to_owned()));
        *self.definitions.borrow_mut() = all.collect();
    }

    /// The folded names of the steps, and of the `signals` that a log's columns suffice for. Such a column gives way to them.
    pub fn worked_out(&self, is_logged: impl Fn(&str) -> bool) -> Vec<String> {
        let mut names = Vec::new();
        for (name, formula) in self.definitions.borrow().iter() {
            let is_known = |read: &str| {
                ["t", "dt", name].contains(&read)
                    || self.is_param(read)
                    || is_logged(read)
                    || names.contains(&fold_name(read))
            };
            if Expr::parse(formula).is_ok_and(|expr| expr.read_names().all(is_known)) {
                names.push(fold_name(name));
            }
        }
        names
    }

    /// Lets a log's columns take the place of the scenario's inputs, unless they show that it records another scenario.
    ///
    /// Only their extremes are compared, since a logger starts when it likes.
    pub(super) fn prefer_logged(&self, model: &mut Model, recording: &Recording, duration: Option<f64>) {
        let (all, start) = (&recording.log.times, recording.log.times[0].max(0.0));
        let during = |t: &f64| (0.0..=duration.unwrap_or(f64::INFINITY)).contains(t);
        let times = |from: f64| {
            Some(all.iter().map(|t| t - from).filter(during).collect::<Vec<_>>()).filter(|times| times.len() > 1)
        };
        let inputs = std::mem::take(&mut model.inputs);
        let is_replaced =
            |name: &Name| model.sequence.iter().flat_map(|step| &step.inputs).any(|own| own.0.text == name.text);
        let kept = inputs.into_iter().filter(|(name, profile)| {
            let Some(logged) = model.logged(name) else { return true };
            let missed = |from| unreached(profile, &model.params, &times(from)?, logged);
            // Its clock may be the scenario's, or may have started long before.
            if let Some(value) = missed(start).filter(|_| times(0.0).is_none() || missed(0.0).is_some()) && !is_replaced(name) {
                let why = format!(
                    "the log's `{name}` is never near this scenario's {value}, so it records another; choose that one, or remove `{name}` from this one"
                );
                self.refuse(name.at, why);
            }
            false
        });
        model.inputs = kept.collect();
    }

    /// Refuses a log that misses part of its scenario, since a requirement could be broken there unseen.
    pub(super) fn check_coverage(&self, times: &[f64], scenario: &Node, root: &Node) {
        if let Some((from, to)) = hole(times) {
            let why =
                format!("the log has a gap with no rows from t = {from} s to {to} s; judge each side of it alone");
            self.refuse(scenario.at, why);
        }
        // A sequence tells for itself whether the log is long enough.
        let given = scenario.get("duration").or(root.get("duration")).filter(|_| scenario.get("sequence").is_none());
        let Some(given) = given else { return };
        // Rows before zero are a scope's pre-trigger, and no part of the scenario.
        let span = (times[times.len() - 1] - times[0].max(0.0)).max(0.0);
        // A logger may stop a row or two early.
        let slack = (2.0 * span / (times.len() - 1) as f64).clamp(0.01 * span, 0.25 * span);
        if let Some(duration) = self.value(given, "duration", Domain::Span).filter(|&duration| span + slack < duration)
        {
            let why = format!(
                "the log lasts {span:.6} s, but its scenario {duration} s; record all of it, or shorten `duration`"
            );
            self.refuse(given.at, why);
        }
    }

    pub(super) fn with_log(&self, root: &Node, log: &LogChoice) -> Option<Node> {
        let file = std::path::absolute(&log.file).unwrap_or_else(|_| log.file.clone());
        let file = self.parse(Source::option("--log", &serde_json::Value::from(file.to_string_lossy()).to_string()))?;
        let text = |text: &str| Some(Node::text_at(text, file.at));
        let empty = Node { at: file.at, value: Value::Map([].into()) };

        // A plant's only output is also its `measurement`, and its only input its `command`.
        let own = root.get("plant").map(Node::long_form).unwrap_or_else(|| empty.clone());
        let only = |key| match (own.get(key)?.entries(), self.items(own.get(key)?)) {
            (Some([(name, _)]), _) | (None, [name]) => name.text(),
            _ => None,
        };
        let mut columns = own.get("columns").unwrap_or(&empty).clone();
        for (alias, name) in [("measurement", only("outputs")), ("command", only("inputs"))] {
            if let Some(name) = name.filter(|&name| name != alias) {
                columns = columns.with(alias, text(name)).with(name, text(alias));
            }
        }
        let plant = empty.with("type", text("log")).with("file", Some(file.clone())).with("columns", Some(columns));

        let scenarios = root.get("scenarios").map(|given| self.items(given)).unwrap_or_default();
        let names: Vec<&str> =
            scenarios.iter().map(|node| node.get("name").and_then(Node::text).unwrap_or_default()).collect();
        let scenario = match (&log.scenario, scenarios) {
            (name, []) => empty.with("name", text(name.as_deref().unwrap_or("log"))),
            (None, [only]) => only.clone(),
            (None, _) => {
                return self
                    .fail(file.at, format!("say which scenario the log records, with --scenario: {}", listed(&names)));
            }
            (Some(name), _) => match names.iter().position(|known| known == name) {
                Some(place) => scenarios[place].clone(),
                None => return self.fail(file.at, format!("there is no scenario `{name}`; {}", suggest(name, names))),
            },
        };
        let scenario = without_loop(&scenario);

        // Requirements that cover only the plan's other scenarios are left out. A misspelt scenario stays, to be refused.
        let chosen = scenario.get("name").and_then(Node::text);
        let is_other = |name: &Node| name.text() != chosen && name.text().is_some_and(|name| names.contains(&name));
        let narrow = |requirement: &Node| {
            let Some(given) =
                requirement.get("scenarios").map(|given| self.items(given)).filter(|given| !given.is_empty())
            else {
                return Some(requirement.clone());
            };
            let kept: Vec<Node> = given.iter().filter(|name| !is_other(name)).cloned().collect();
            (!kept.is_empty())
                .then(|| requirement.with("scenarios", Some(Node { at: given[0].at, value: Value::List(kept.into()) })))
        };
        let requirements = root.get("requirements").map(|given| Node {
            at: given.at,
            value: Value::List(self.items(given).iter().filter_map(narrow).collect()),
        });
        let root = root
            .with("plant", Some(plant))
            .with("requirements", requirements)
            .with("scenarios", Some(scenario.clone()));
        Some(["device", "sweep", "sensors", "actuators", "tune"].iter().fold(root, |node, key| node.with(key, None)))
    }
}
