//! Reads `scenarios`, and wires each with the requirements that cover it.

use std::sync::Arc;

use super::logged::unlogged_step;
use super::sequence::most_rows;
use super::shared::Shared;
use super::tree::json_of;
use super::unseen::latest_input;
use super::{Node, Reader};
use crate::circuit::{Circuit, Mistake, Taps, wire};
use crate::components::{Channel, Side};
use crate::plan::{
    Derivations, Domain, Form, Loop, Matches, Model, Name, Other, Position, Purpose, Requirement, Scenario, Sweep,
    Written, keys,
};
use crate::sim::Timeline;

/// The most ticks in a run.
pub const MAX_TICKS: u64 = 1_000_000_000;

/// A scenario read as far as it can be without the sweep and the requirements.
pub(super) struct Draft {
    pub name: Name,
    description: String,
    /// None after a mistake.
    clock: Option<Clock>,
    pub model: Option<Model>,
    set: Vec<(Name, Node)>,
}

/// What sets a run's rows.
enum Clock {
    /// `at` is the place to blame for their number.
    Ticks {
        dt: f64,
        duration: Option<f64>,
        at: Position,
    },
    Logged(Arc<[f64]>),
}

impl Reader<'_> {
    /// Reads a scenario. `base` is what all start from, if that could be read.
    pub(super) fn draft(&self, node: &Node, root: &Node, base: Option<&Model>) -> Option<Draft> {
        self.keys(node, "a scenario", &keys::SCENARIO);
        node.entries()?;
        let name = self.required(node, "name", "a scenario").and_then(|name| self.name(name, "name"));
        let is_log = root.get("plant").and_then(|plant| plant.get("type")?.text()) == Some("log");
        let given = node.get("duration").or(root.get("duration"));
        let (inputs, sequence) = (self.inputs(node), self.sequence(node, given.is_some() || is_log));
        let mut model =
            base.map(|base| Model { inputs, sequence, sensors: Vec::new(), actuators: Vec::new(), ..base.clone() });
        for side in Side::BOTH {
            let own = Channel::read_all(self, node, side);
            if let (Some(model), Some(base)) = (&mut model, base) {
                model.merge(side, base.channels(side));
                model.merge(side, &own);
            }
        }
        let set = node.get("set").map(|given| self.entries(given, "`set`")).unwrap_or_default();
        let set = set.into_iter().map(|(path, value)| (path, value.clone())).collect();
        let clock = match (base.and_then(Model::recording), &mut model) {
            (Some(recording), Some(model)) => {
                self.check_coverage(&recording.log.times, node, root);
                self.prefer_logged(
                    model,
                    recording,
                    given.and_then(|given| self.value(given, "duration", Domain::Span)),
                );
                Some(Clock::Logged(recording.log.times.clone()))
            }
            (_, None) if is_log => None,
            _ => self.ticks(node, root),
        };
        Some(Draft { name: name?, description: self.prose(node, "description"), clock, model, set })
    }

    fn ticks(&self, node: &Node, root: &Node) -> Option<Clock> {
        let dt = node.get("dt").or(root.get("dt")).map_or(Some(0.001), |given| self.value(given, "dt", Domain::Span));
        let (duration, at) = match (node.get("duration").or(root.get("duration")), node.get("sequence")) {
            (Some(given), _) => (Some(self.value(given, "duration", Domain::Span)?), given.at),
            (None, Some(sequence)) => (None, sequence.at),
            (None, None) => return self.fail(node.at, "a scenario needs `duration`, or a `sequence` that ends it"),
        };
        Some(Clock::Ticks { dt: dt?, duration, at })
    }

    /// `longest` tells the most rows that a sequence can take, in ticks of so many seconds.
    fn timeline(&self, clock: &Clock, longest: impl FnOnce(f64) -> Option<u64>) -> Option<Timeline> {
        let (dt, duration, at) = match *clock {
            Clock::Logged(ref times) => return Some(Timeline::Logged(times.clone())),
            Clock::Ticks { dt, duration, at } => (dt, duration, at),
        };
        let timeline = Timeline::ticks(duration.unwrap_or(dt), dt);
        let last = duration.map(|_| timeline.last()).into_iter().chain(longest(dt)).min()?;
        match last {
            0 => self.fail(at, format!("a `duration` of {} s is less than one tick of {dt} s", duration?)),
            1..=MAX_TICKS if timeline.time(last).is_finite() => Some(timeline.with_last(last)),
            _ => {
                let (ticks, key) = duration
                    .map_or((last as f64, "the steps, limit them by a `duration`,"), |duration| {
                        (duration / dt, "`duration`")
                    });
                self.fail(
                    at,
                    format!("{ticks:.3e} ticks are past the limit of 10^9 in a run; shorten {key} or lengthen `dt`"),
                )
            }
        }
    }

    /// Finishes a scenario, given the places of the requirements that cover it.
    pub(super) fn scenario(&self, draft: Draft, requirements: Vec<usize>, shared: &Shared) -> Option<Scenario> {
        let Draft { name, description, clock, model, set } = draft;
        let mut model = model?;
        let written = Written {
            inputs: model.inputs.clone(),
            sensors: model.sensors.clone(),
            actuators: model.actuators.clone(),
            set: set.iter().map(|(path, value)| (path.clone(), json_of(value))).collect(),
        };
        for (path, value) in &set {
            if !self.set(&mut model, path, value, true) {
                self.refuse(path.at, model.no_such_path(&path.text));
            }
        }
        // A tolerance is around the value in force, and only then is it known which expressions vary.
        let mut derivations = Derivations::after(shared.sweep.paths.len());
        self.derive_all(&mut model, &mut derivations);
        let nominal = self.mark(shared.sweep, &mut model, &name, shared.overridden);
        self.derive_all(&mut model, &mut derivations);
        let longest = |dt| {
            let steps = Some(&model.sequence[..]).filter(|steps| !steps.is_empty())?;
            most_rows(steps, &derivations.ranges(self.ranges(shared.sweep, &nominal, shared.root)), dt)
        };
        let timeline = clock.as_ref().and_then(|clock| self.timeline(clock, longest));
        if let Some(timeline) = &timeline {
            self.check_recordings(&model, timeline);
        }
        // After a mistake in the times, the wiring is still worth checking.
        let ticks = timeline.clone().unwrap_or_else(|| Timeline::ticks(1.0, 1.0));
        let covering: Vec<&Requirement> = requirements.iter().map(|&place| &shared.requirements[place]).collect();
        let circuit = self.wired(&model, &covering, &name);
        let mut loops = vec![Loop { circuit, timeline: ticks.clone(), purpose: Purpose::Own }];
        for (&place, requirement) in requirements.iter().zip(&covering) {
            let Form::Matches(Matches { other: Other::Devices { devices, .. }, signal, .. }) = &requirement.form else {
                continue;
            };
            let mut other = Model { devices: devices.clone(), ..model.clone() };
            self.follow(&mut other, &set, shared.sweep);
            self.derive_all(&mut other, &mut derivations);
            // Only the plan's own loop has the windows, and the other device may lack what they read.
            let circuit = self.wired(&other, &[&Requirement { during: None, ..(*requirement).clone() }], &name);
            match circuit.signals.measured(&signal.text) {
                Ok(signal) => {
                    let purpose = Purpose::Reference { requirement: place, signal };
                    loops.push(Loop { circuit, timeline: ticks.clone(), purpose });
                }
                Err(missing) => self.refuse(signal.at, format!("with the other device, {missing}")),
            }
        }
        let tap =
            |requirement: &&Requirement| self.tapped(requirement, (&model, &loops[0].circuit), &mut derivations, &name);
        let taps: Vec<Taps> = covering.iter().map(tap).collect();
        self.check_inputs_are_read(&model, &loops, shared);
        let timeline = timeline?;
        let rules = loops.iter().flat_map(|each| self.check_numbers(&each.circuit, &timeline, &name)).collect();
        for (requirement, taps) in covering.iter().zip(&taps) {
            self.check_opening(requirement, taps, &loops[0].circuit);
            self.check_window(requirement, &timeline, &name);
        }
        let held = self.held(&loops, &covering, &taps, shared, &name);
        let unmet = match timeline {
            Timeline::Logged(_) => unlogged_step(&model),
            Timeline::Ticks { .. } => latest_input(&model, &timeline),
        };
        Some(Scenario {
            unmet,
            name,
            description,
            duration: if let Some(Clock::Ticks { duration, .. }) = clock { duration } else { None },
            timeline,
            model,
            loops,
            requirements,
            taps,
            held,
            nominal,
            derivations,
            rules,
            written: Arc::new(written),
        })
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

    fn wired(&self, model: &Model, requirements: &[&Requirement], scenario: &Name) -> Circuit {
        wire(model, requirements, scenario, &mut |Mistake { at, offset, message }| self.note(at, offset, message))
    }

    fn tapped(
        &self,
        requirement: &Requirement,
        (model, circuit): (&Model, &Circuit),
        derivations: &mut Derivations,
        scenario: &Name,
    ) -> Taps {
        let numbers = requirement.numbers().map(|number| {
            let mut number = number?.clone();
            self.derive(&mut number, &model.params, derivations);
            Some(number.param())
        });
        Taps::of(
            requirement,
            &circuit.signals,
            numbers,
            !model.sequence.is_empty(),
            &mut |Mistake { at, offset, message }| {
                self.note(at, offset, format!("in scenario `{scenario}`, {message}"));
            },
        )
    }
}
