//! Checks of one scenario's loops, once they are wired.

use std::collections::HashSet;

use super::shared::Shared;
use super::{Reader, suggest};
use crate::circuit::{Circuit, SignalId, Stage, Taps};
use crate::components::Reuse;
use crate::plan::{Form, Loop, MAX_DELAY_TICKS, Model, Name, Requirement, Rule};
use crate::sim::{Timeline, split_ticks};

/// The most values of a run that may be held in memory.
const MAX_HELD_VALUES: u64 = 50_000_000;

impl Reader<'_> {
    /// The signals that checks of a whole run read. With those of other devices, they must fit in memory.
    pub(super) fn held(
        &self,
        loops: &[Loop],
        covering: &[&Requirement],
        taps: &[Taps],
        shared: &Shared,
        scenario: &Name,
    ) -> Vec<SignalId> {
        let Loop { circuit: Circuit { signals, .. }, timeline, .. } = &loops[0];
        let matched = covering.iter().filter(|requirement| matches!(requirement.form, Form::Matches(_))).count();
        let whole = taps.iter().filter(|taps| taps.needs_traces);
        let mut held: Vec<SignalId> = whole.flat_map(|taps| taps.signal.into_iter().chain(taps.reference)).collect();
        for (_, sql) in shared.metrics {
            held.extend(signals.all().filter(|(name, _)| sql.contains(name)).map(|(_, signal)| signal));
        }
        held.sort_by_key(|signal| signal.0);
        held.dedup();
        let columns = (held.len() + matched).max(shared.metrics.len().min(1)) as u64;
        if timeline.last() * columns > MAX_HELD_VALUES {
            let why = "`matches`, `reference: final`, metrics at a frequency and a plan's own hold the signals that they read in memory";
            let size = format!("{} ticks of {columns} of them", timeline.last());
            self.refuse(
                scenario.at,
                format!("{why}, and {size} are past the limit of 5 x 10^7 values; shorten `duration`"),
            );
        }
        held
    }

    /// Checks where a stability margin opens its loop.
    pub(super) fn check_opening(&self, requirement: &Requirement, taps: &Taps, circuit: &Circuit) {
        let (Some(measure), Some(signal)) = (requirement.margin(), taps.signal) else { return };
        let stage = circuit.writer(signal).map(|place| circuit.nodes[place].stage);
        if circuit.devices().next().is_none() {
            self.refuse(requirement.id.at, "with a log or no device there is no loop to open, so no stability margin");
        } else if !matches!(stage, Some(Stage::Plant | Stage::Device)) {
            let name = &measure.signal;
            self.refuse(
                name.at,
                format!("a loop is opened at an output of a device or of the plant, which `{name}` is not"),
            );
        }
    }

    pub(super) fn check_window(&self, requirement: &Requirement, timeline: &Timeline, scenario: &Name) {
        let window = requirement.window(timeline);
        let is_empty = match requirement.during {
            Some(_) => requirement.to.is_some_and(|to| to <= requirement.from.unwrap_or(0.0)),
            None => window.first >= window.last,
        };
        if is_empty {
            let span = format!("runs from {} to {} s", timeline.time(0), timeline.time(timeline.last()));
            let id = &requirement.id;
            self.refuse(
                id.at,
                format!("the window of `{id}` has under two rows in scenario `{scenario}`, which {span}"),
            );
        }
    }

    /// An input that nothing reads is most likely misspelt, and what was meant would go untested.
    pub(super) fn check_inputs_are_read(&self, model: &Model, loops: &[Loop], shared: &Shared) {
        if model.recording().is_some() {
            return;
        }
        let recorded = model.signals.iter().map(|(name, _)| name.text.as_str());
        let mut read = model.read_names(shared.requirements.iter().flat_map(Requirement::read_names).chain(recorded));
        read.insert("setpoint");
        read.extend(["disturbance", "command"].iter().filter(|_| !model.plants.is_empty()));
        for Loop { circuit, .. } in loops {
            let reads = circuit.nodes.iter().flat_map(|node| &node.pins.reads);
            read.extend(reads.map(|read| circuit.signals.name(read.signal)));
        }
        for (input, _) in model.all_inputs() {
            let name = input.text.as_str();
            let is_read = read.contains(name) || shared.metrics.iter().any(|metric| metric.1.contains(name));
            if !is_read {
                let readers = model.components().flat_map(|reader| &reader.reads);
                let hint = suggest(name, readers.map(|name| name.text.as_str()).chain(["disturbance"]));
                self.refuse(input.at, format!("nothing reads the input `{name}`; {hint}"));
            }
        }
    }

    /// Checks a circuit's fixed numbers, and returns the rules that only a run's own values can settle.
    pub(super) fn check_numbers(&self, circuit: &Circuit, timeline: &Timeline, scenario: &Name) -> Vec<Rule> {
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
