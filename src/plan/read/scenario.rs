//! Reads `scenarios`, and checks each against the requirements that cover it.

use std::collections::HashSet;
use std::sync::Arc;

use super::tree::json_of;
use super::{Node, Reader, suggest};
use crate::circuit::{Circuit, SignalId, Stage, Taps, wire};
use crate::components::{Channel, Reuse, Side};
use crate::plan::{
    Domain, Form, Loop, MAX_DELAY_TICKS, Matches, Model, Name, Other, Position, Purpose, Requirement, Rule, Scenario,
    Sweep, Written, keys,
};
use crate::sim::{Timeline, split_ticks};

/// The most ticks in a run.
pub const MAX_TICKS: u64 = 1_000_000_000;
/// The most values of a run that may be held in memory.
const MAX_HELD_VALUES: u64 = 50_000_000;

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
        self.keys(node, "a scenario", &keys::SCENARIO);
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
        let mut model = base.map(|base| Model { inputs, sensors: Vec::new(), actuators: Vec::new(), ..base.clone() });
        for side in Side::BOTH {
            let own = Channel::read_all(self, node, side);
            if let (Some(model), Some(base)) = (&mut model, base) {
                model.merge(side, base.channels(side));
                model.merge(side, &own);
            }
        }
        let set = node.get("set").map(|given| self.entries(given, "`set`")).unwrap_or_default();
        let set = set.into_iter().map(|(path, value)| (path, value.clone())).collect();
        let timeline = match base.map(|base| base.plant.kind.recording()) {
            Some(Some(recording)) => {
                self.check_coverage(&recording.log.times, node, root);
                let duration = node
                    .get("duration")
                    .or(root.get("duration"))
                    .and_then(|given| self.value(given, "duration", Domain::Span));
                if let Some(model) = &mut model {
                    self.prefer_logged(model, recording, duration);
                }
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
            set: set.iter().map(|(path, value)| (path.clone(), json_of(value))).collect(),
        };
        if let Some(timeline) = &timeline {
            self.check_recordings(&model, timeline);
        }
        for (path, value) in &set {
            if !self.set(&mut model, path, value, true) {
                self.refuse(path.at, model.no_such_path(&path.text));
            }
        }
        let nominal = self.mark(shared.sweep, &mut model, &name, shared.overridden);
        // After a mistake in the times, the wiring is still worth checking.
        let ticks = timeline.clone().unwrap_or_else(|| Timeline::ticks(1.0, 1.0));
        let mut loops =
            vec![Loop { circuit: self.wired(&model, &name), timeline: ticks.clone(), purpose: Purpose::Own }];
        for &place in &requirements {
            let Form::Matches(Matches { other: Other::Devices { devices, .. }, signal, .. }) =
                &shared.requirements[place].form
            else {
                continue;
            };
            let mut other = Model { devices: devices.clone(), ..model.clone() };
            self.follow(&mut other, &set, shared.sweep);
            let circuit = self.wired(&other, &name);
            match circuit.signals.resolve(&signal.text) {
                Ok(signal) => {
                    let purpose = Purpose::Reference { requirement: place, signal };
                    loops.push(Loop { circuit, timeline: ticks.clone(), purpose });
                }
                Err(missing) => self.refuse(signal.at, format!("with the other device, {missing}")),
            }
        }
        let covering: Vec<&Requirement> = requirements.iter().map(|&place| &shared.requirements[place]).collect();
        let taps: Vec<Taps> = covering.iter().map(|each| self.tapped(each, &loops[0].circuit, &name)).collect();
        self.check_inputs_are_read(&model, &loops, shared);
        let timeline = timeline?;
        let rules = loops.iter().flat_map(|each| self.check_numbers(&each.circuit, &timeline, &name)).collect();
        for (requirement, taps) in covering.iter().zip(&taps) {
            self.check_opening(requirement, taps, &loops[0].circuit);
        }
        let held = self.held(&loops, &covering, &taps, shared, &name);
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
            model,
            loops,
            requirements,
            taps,
            held,
            nominal,
            rules,
            written: Arc::new(written),
        })
    }

    /// The signals that checks of a whole run read. With those of other devices, they must fit in memory.
    fn held(
        &self,
        loops: &[Loop],
        covering: &[&Requirement],
        taps: &[Taps],
        shared: &Shared,
        scenario: &Name,
    ) -> Vec<SignalId> {
        let Loop { circuit: Circuit { signals, .. }, timeline, .. } = &loops[0];
        let matched = covering.iter().zip(taps).filter(|(requirement, _)| matches!(requirement.form, Form::Matches(_)));
        let matched: Vec<SignalId> = matched.filter_map(|(_, taps)| taps.signal).collect();
        let mut held = matched.clone();
        for (_, sql) in shared.metrics {
            held.extend(signals.all().filter(|(name, _)| sql.contains(name)).map(|(_, signal)| signal));
        }
        held.sort_by_key(|signal| signal.0);
        held.dedup();
        let columns = (held.len() + matched.len()).max(shared.metrics.len().min(1)) as u64;
        if timeline.last() * columns > MAX_HELD_VALUES {
            let why = "a plan's own `metrics` and `matches` hold the signals that they read in memory";
            let size = format!("{} ticks of {columns} of them", timeline.last());
            self.refuse(
                scenario.at,
                format!("{why}, and {size} are past the limit of 5 x 10^7 values; shorten `duration`"),
            );
        }
        held
    }

    /// Gives a reference's devices the scenario's values and the sweep's, where they have those parameters and do not
    /// state them.
    fn follow(&self, model: &mut Model, set: &[(Name, Node)], sweep: &Sweep) {
        let mut stated = model.clone();
        let mut follows = |path: &Name| !path.text.starts_with("device.") || !stated.is_pinned(path);
        for (path, value) in set.iter().filter(|(path, _)| path.text.starts_with("device.") && follows(path)) {
            self.set(model, path, value, true);
        }
        for (place, swept) in sweep.paths.iter().enumerate().filter(|(_, swept)| follows(&swept.path)) {
            if let Some(number) = model.slot(&swept.path).and_then(|slot| slot.number()) {
                number.swept = Some(place);
            }
        }
    }

    fn wired(&self, model: &Model, scenario: &Name) -> Circuit {
        wire(model, scenario, &mut |at, why| self.refuse(at, why))
    }

    fn tapped(&self, requirement: &Requirement, circuit: &Circuit, scenario: &Name) -> Taps {
        Taps::of(requirement, &circuit.signals, &mut |at, offset, missing| {
            if !self.is_full() {
                self.note(at, offset, format!("in scenario `{scenario}`, {missing}"));
            }
        })
    }

    /// Checks where a stability margin opens its loop.
    fn check_opening(&self, requirement: &Requirement, taps: &Taps, circuit: &Circuit) {
        let (Some(measure), Some(signal)) = (requirement.margin(), taps.signal) else { return };
        let stage = circuit.writer(signal).map(|place| circuit.nodes[place].stage);
        if circuit.devices().next().is_none() {
            self.refuse(requirement.id.at, "a log has no loop to open, so it cannot show a stability margin");
        } else if !matches!(stage, Some(Stage::Plant | Stage::Device)) {
            let name = &measure.signal;
            self.refuse(
                name.at,
                format!("a loop is opened at an output of a device or of the plant, which `{name}` is not"),
            );
        }
    }

    /// An input that nothing reads is most likely misspelt, and what was meant would go untested.
    fn check_inputs_are_read(&self, model: &Model, loops: &[Loop], shared: &Shared) {
        if model.plant.kind.recording().is_some() {
            return;
        }
        let mut read: HashSet<&str> = HashSet::from(["setpoint", "disturbance", "command"]);
        for Loop { circuit, .. } in loops {
            let reads = circuit.nodes.iter().flat_map(|node| &node.pins.reads);
            read.extend(reads.map(|read| circuit.signals.name(read.signal)));
        }
        for (input, _) in &model.inputs {
            let name = input.text.as_str();
            let is_read = read.contains(name)
                || shared.requirements.iter().any(|requirement| requirement.signals().contains(&name))
                || shared.metrics.iter().any(|metric| metric.1.contains(name));
            if !is_read {
                let readers = model.devices.iter().chain([&model.plant]).flat_map(|reader| &reader.reads);
                let hint = suggest(name, readers.map(|name| name.text.as_str()).chain(["disturbance"]));
                self.refuse(input.at, format!("nothing reads the input `{name}`; {hint}"));
            }
        }
    }

    /// Checks a circuit's fixed numbers, and returns the rules that only a run's own values can settle.
    fn check_numbers(&self, circuit: &Circuit, timeline: &Timeline, scenario: &Name) -> Vec<Rule> {
        let dt = timeline.dt();
        let mut swept = Vec::new();
        let mut alone_in_process = HashSet::new();
        for node in &circuit.nodes {
            if let Some(period) = node.pins.period.filter(|&period| !matches!(split_ticks(period, dt), (1.., 0.0))) {
                let why = format!(
                    "a `period` of {period} s is not a whole multiple of the dt of scenario `{scenario}`, {dt} s"
                );
                self.refuse(node.at, why);
            }
            if node.kind.isolation().is_some_and(|isolation| isolation.reuse == Reuse::Never)
                && !alone_in_process.insert(node.kind.origin())
            {
                self.refuse(
                    node.at,
                    "this FMU can be instantiated only once in a process, so one loop cannot have it twice",
                );
            }
            let mut rules = node.kind.rules(&node.pins.params, node.pins.dt(timeline));
            // A dead time longer than the run needs no more memory than the run has rows.
            if timeline.rows() as f64 > MAX_DELAY_TICKS {
                rules.extend(node.kind.dead_time(&node.pins.params).map(|delay| Rule::Delay { delay, dt }));
            }
            for rule in rules {
                if let Some(why) = rule.objection(|param| param.value) {
                    self.refuse(node.at, why);
                } else if rule.is_swept() {
                    swept.push(rule);
                }
            }
        }
        swept
    }
}
