//! Reads `scenarios`, and checks each against the requirements that cover it.

use std::sync::Arc;

use super::diagnostic::Position;
use super::model::Model;
use super::number::Domain;
use super::physics::Rule;
use super::reader::Reader;
use super::requirement::{Form, Matches, Other, Requirement};
use super::spec::{Channel, Name, PlantKind, Profile};
use super::sweep::Sweep;
use super::tree::Node;
use super::wiring::Signals;
use crate::sim::{Timeline, split_ticks};

/// The most ticks in a run.
pub const MAX_TICKS: u64 = 1_000_000_000;
const MAX_WHOLE_TICKS: u64 = 100_000_000;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: Name,
    pub description: String,
    pub duration: f64,
    pub timeline: Timeline,
    /// The plan's own loop, then one for each requirement that matches it against other devices, then its probes.
    pub loops: Vec<Loop>,
    /// The places of the requirements that cover it.
    pub requirements: Vec<usize>,
    /// The value in force of each swept path.
    pub nominal: Vec<f64>,
    /// The rules that swept values can break.
    pub rules: Vec<Rule>,
    pub(super) written: Arc<Written>,
}

/// A model with its signals.
#[derive(Clone, Debug)]
pub struct Loop {
    pub model: Model,
    pub signals: Signals,
    /// The place of the requirement that it is the reference for.
    pub requirement: Option<usize>,
    /// What it injects, if it is for measuring margins. It then runs longer than its scenario.
    pub probe: Option<super::Probe>,
    pub timeline: Timeline,
}

impl Loop {
    /// The place of the signal that a device gets when it reads a name, and whether it gets it a row late, as it does
    /// what it, a later device or an actuator writes.
    pub fn source(&self, device: usize, name: &str) -> (usize, bool) {
        let (Self { model, signals, .. }, place) = (self, self.signals.place(name));
        let written =
            model.devices[device..].iter().flat_map(|device| &device.writes).map(|name| signals.place(&name.text));
        let late = written
            .chain(model.actuators.iter().map(|channel| signals.through(&channel.signal.text, "applied")))
            .any(|later| later == place);
        let is_sensed = model.sensors.iter().any(|sensor| sensor.signal.text == signals.names[place]);
        (if is_sensed { signals.through(name, "sensed") } else { place }, late)
    }
}

impl Scenario {
    pub fn model(&self) -> &Model {
        &self.loops[0].model
    }

    pub fn signals(&self) -> &Signals {
        &self.loops[0].signals
    }
}

/// A scenario's own signals, channels and `set`, before that `set` acts.
#[derive(Debug)]
pub(super) struct Written {
    pub inputs: Vec<(Name, Profile)>,
    pub sensors: Vec<Channel>,
    pub actuators: Vec<Channel>,
    pub set: Vec<(Name, Node)>,
}

/// A scenario read as far as it can be without the sweep and the requirements.
pub(super) struct Draft {
    pub name: Name,
    description: String,
    duration: f64,
    timeline: Option<Timeline>,
    pub model: Option<Model>,
    set: Vec<(Name, Node)>,
}

/// What all scenarios share.
pub(super) struct Shared<'a> {
    pub sweep: &'a Sweep,
    pub requirements: &'a [Requirement],
    pub metrics: &'a [(Name, String)],
    /// The paths that `--set` gave.
    pub overridden: &'a [(String, Position)],
}

impl Reader<'_> {
    /// Reads a scenario. `base` is the plan's plant and devices, if those could be read.
    pub(super) fn draft(&self, node: &Node, root: &Node, base: Option<&Model>) -> Option<Draft> {
        let keys = [
            "name",
            "description",
            "duration",
            "dt",
            "setpoint",
            "disturbance",
            "inputs",
            "set",
            "sensors",
            "actuators",
        ];
        self.keys(node, "a scenario", &keys);
        node.entries()?;
        let name = self.required(node, "name", "a scenario").and_then(|name| self.name(name, "name"));
        let mut inputs = Vec::new();
        for key in ["setpoint", "disturbance"] {
            inputs.extend(node.get(key).map(|given| (Name::new(key, given.at), self.profile(given, key, Domain::Any))));
        }
        for (name, given) in node.get("inputs").map(|given| self.entries(given, "`inputs`")).unwrap_or_default() {
            self.identifier(&name);
            let profile = self.profile(given, &name.text, Domain::Any);
            inputs.push((name, profile));
        }
        let channels = ["sensors", "actuators"].map(|group| (group, self.channels(node, group)));
        let mut model = base.map(|base| {
            let mut model = Model { inputs, sensors: Vec::new(), actuators: Vec::new(), ..base.clone() };
            model.merge("sensors", &base.sensors);
            model.merge("actuators", &base.actuators);
            channels.iter().for_each(|(group, channels)| model.merge(group, channels));
            model
        });
        let set = node.get("set").map(|given| self.entries(given, "`set`")).unwrap_or_default();
        let set = set.into_iter().map(|(path, value)| (path, value.clone())).collect();
        let timeline = match base.map(|base| &base.plant.kind) {
            Some(PlantKind::Log(recording)) => {
                self.check_coverage(&recording.log.times, node, root);
                let duration = node
                    .get("duration")
                    .or(root.get("duration"))
                    .and_then(|given| self.value(given, "duration", Domain::Span));
                model.iter_mut().for_each(|model| self.prefer_logged(model, duration));
                Some((0.0, Timeline::Logged(recording.log.times.clone())))
            }
            None if root.get("plant").and_then(|plant| plant.get("type")?.text()) == Some("log") => None,
            _ => self.timeline(node, root),
        };
        let (duration, timeline) = timeline.map_or((0.0, None), |(duration, timeline)| (duration, Some(timeline)));
        Some(Draft { name: name?, description: self.prose(node, "description"), duration, timeline, model, set })
    }

    fn timeline(&self, node: &Node, root: &Node) -> Option<(f64, Timeline)> {
        let dt = node.get("dt").or(root.get("dt")).map_or(Some(0.001), |given| self.value(given, "dt", Domain::Span));
        let given = root
            .get("duration")
            .filter(|_| node.get("duration").is_none())
            .or_else(|| self.required(node, "duration", "a scenario"))?;
        let (duration, dt) = (self.value(given, "duration", Domain::Span)?, dt?);
        let timeline = Timeline::ticks(duration, dt);
        match timeline.last() {
            0 => self.fail(given.at, format!("a `duration` of {duration} s is less than one tick of {dt} s")),
            1..=MAX_TICKS if timeline.time(timeline.last()).is_finite() => Some((duration, timeline)),
            _ => self.fail(
                given.at,
                format!(
                    "{:.3e} ticks are past the limit of 10^9 in a run; shorten `duration` or lengthen `dt`",
                    duration / dt
                ),
            ),
        }
    }

    /// Finishes a scenario, given the places of the requirements that cover it.
    pub(super) fn scenario(&self, draft: Draft, requirements: Vec<usize>, shared: &Shared) -> Option<Scenario> {
        let Draft { name, description, duration, timeline, model, set } = draft;
        let mut model = model?;
        let written = Written {
            inputs: model.inputs.clone(),
            sensors: model.sensors.clone(),
            actuators: model.actuators.clone(),
            set,
        };
        timeline.iter().for_each(|timeline| self.check_recordings(&model, timeline));
        for (path, value) in &written.set {
            if !self.set(&mut model, path, value, true) {
                self.refuse(path.at, model.no_such_path(&path.text));
            }
        }
        let nominal = self.mark(shared.sweep, &mut model, &name, shared.overridden);
        // After a mistake in the times, the wiring is still worth checking.
        let ticks = timeline.clone().unwrap_or_else(|| Timeline::ticks(1.0, 1.0));
        let mut loops = vec![Loop {
            signals: self.wire(&model, &name),
            model,
            requirement: None,
            probe: None,
            timeline: ticks.clone(),
        }];
        for &place in &requirements {
            if let Form::Matches(Matches { other: Other::Devices { devices, .. }, signal, .. }) =
                &shared.requirements[place].form
            {
                let mut model = Model { devices: devices.clone(), ..loops[0].model.clone() };
                self.follow(&mut model, &written.set, shared.sweep);
                let signals = self.wire(&model, &name);
                if signals.find(&signal.text).is_none() {
                    self.refuse(signal.at, format!("with the other device, {}", signals.missing(&signal.text, &model)));
                }
                loops.push(Loop { model, signals, requirement: Some(place), probe: None, timeline: ticks.clone() });
            }
        }
        let covering: Vec<&Requirement> = requirements.iter().map(|&place| &shared.requirements[place]).collect();
        self.check_signals(&loops, &name, &covering, shared);
        let timeline = timeline?;
        let rules = loops.iter().flat_map(|each| self.check_numbers(&each.model, &timeline, &name)).collect();
        loops.extend(self.probes(&loops[0], &covering));
        let is_matched = covering.iter().any(|requirement| matches!(requirement.form, Form::Matches(_)));
        if timeline.last() > MAX_WHOLE_TICKS && (loops.len() > 1 || is_matched || !shared.metrics.is_empty()) {
            let why = "a plan's own `metrics`, `matches` and measured margins hold a whole run in memory";
            self.refuse(
                name.at,
                format!("{} ticks are past the limit of 10^8, since {why}; shorten `duration`", timeline.last()),
            );
        }
        for requirement in covering {
            let window = requirement.window(&timeline);
            if window.first >= window.last {
                let span = format!("runs from {} to {} s", timeline.time(0), timeline.time(timeline.last()));
                self.refuse(
                    requirement.id.at,
                    format!("the window of `{}` has under two rows in scenario `{name}`, which {span}", requirement.id),
                );
            }
        }
        Some(Scenario {
            name,
            description,
            duration,
            timeline,
            loops,
            requirements,
            nominal,
            rules,
            written: Arc::new(written),
        })
    }

    /// Gives a reference's devices the scenario's values and the sweep's, where they have those parameters.
    fn follow(&self, model: &mut Model, set: &[(Name, Node)], sweep: &Sweep) {
        for (path, value) in set.iter().filter(|set| set.0.text.starts_with("device.")) {
            self.set(model, path, value, true);
        }
        for (place, swept) in sweep.paths.iter().enumerate() {
            if let Some(number) = model.slot(&swept.path).and_then(|slot| slot.number()) {
                number.swept = Some(place);
            }
        }
    }

    fn check_signals(&self, loops: &[Loop], scenario: &Name, covering: &[&Requirement], shared: &Shared) {
        let Loop { model, signals, .. } = &loops[0];
        let missing = |name: &str| {
            let known = name == "t" || name == "dt" || signals.find(name).is_some();
            (!known && !self.is_full()).then(|| format!("in scenario `{scenario}`, {}", signals.missing(name, model)))
        };
        for requirement in covering {
            for name in requirement.named_signals().into_iter().filter(|name| signals.find(&name.text).is_none()) {
                self.refuse(name.at, format!("in scenario `{scenario}`, {}", signals.missing(&name.text, model)));
            }
            for formula in requirement.formulas() {
                for (name, offset) in &formula.expr.names {
                    missing(name).into_iter().for_each(|why| self.refuse_in(formula.at, *offset, why));
                }
            }
        }
        // An input that nothing reads is most likely misspelt, and what was meant would go untested.
        let devices = loops.iter().flat_map(|each| &each.model.devices);
        let readers = || {
            devices.clone().flat_map(|device| &device.reads).chain(&model.plant.inputs).map(|name| name.text.as_str())
        };
        for (input, _) in model.inputs.iter().filter(|_| !matches!(model.plant.kind, PlantKind::Log(_))) {
            let name = input.text.as_str();
            let is_read = ["setpoint", "disturbance", "command"].contains(&name)
                || readers().any(|read| read == name)
                || shared.requirements.iter().any(|requirement| requirement.signals().contains(&name))
                || shared.metrics.iter().any(|metric| metric.1.contains(name));
            if !is_read {
                let hint = super::diagnostic::suggest(name, readers().chain(["disturbance"]));
                self.refuse(input.at, format!("nothing reads the input `{name}`; {hint}"));
            }
        }
    }

    /// Checks a model's fixed numbers, and returns the rules that only a run's own values can settle.
    fn check_numbers(&self, model: &Model, timeline: &Timeline, scenario: &Name) -> Vec<Rule> {
        for device in &model.devices {
            if let Some(period) =
                device.period.filter(|&period| !matches!(split_ticks(period, timeline.dt()), (1.., 0.0)))
            {
                let dt = timeline.dt();
                self.refuse(
                    device.at,
                    format!(
                        "a `period` of {period} s is not a whole multiple of the dt of scenario `{scenario}`, {dt} s"
                    ),
                );
            }
        }
        let mut swept = Vec::new();
        for (rule, at) in model.rules(timeline) {
            if let Some(why) = rule.objection(|param| param.value) {
                self.refuse(at, why);
            } else if rule.is_swept() {
                swept.push(rule);
            }
        }
        swept
    }
}
