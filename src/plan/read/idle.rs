//! Refuses values and sweeps that can change no run, since they would pass for tests that never took place.

use super::{Node, Reader, Tuning};
use crate::components::Channel;
use crate::plan::{Axis, Name, Requirement, Scenario, Sweep, Swept, Tolerance};

/// Why a swept path gives all runs one value, if it does.
fn sameness(swept: &Swept, place: usize, scenarios: &[Scenario]) -> Option<&'static str> {
    let is_flat = |axis: &Axis| match axis {
        Axis::List(values) => values.iter().all(|value| *value == values[0]),
        Axis::Range { from, to, .. } => from == to,
    };
    // A grid gives a relative tolerance values that the scenario does not have.
    let moves = |tolerance: Tolerance, scenario: &Scenario| {
        let nominal = if swept.axis.is_some() { 1.0 } else { scenario.nominal[place] };
        tolerance.spreads(nominal) || tolerance.at(nominal, 0.0) != nominal
    };
    match (&swept.axis, swept.tolerance) {
        (Some(axis), _) if axis.steps() > 1 && is_flat(axis) => Some("all its values in the grid are the same"),
        (_, Some(tolerance)) if !scenarios.iter().any(|scenario| moves(tolerance, scenario)) => {
            Some("its tolerance has no width, as a share of zero has none")
        }
        _ => None,
    }
}

impl Reader<'_> {
    fn check_is_used(&self, scenarios: &[Scenario], requirements: &[Requirement], path: &Name) {
        let reads = |scenario: &Scenario, name| {
            let judged = scenario.requirements.iter().flat_map(|&place| requirements[place].read_names());
            let recorded = scenario.model.signals.iter().map(|(signal, _)| signal.text.as_str());
            scenario.model.read_names(judged.chain(recorded)).contains(name)
        };
        let is_used = match path.text.strip_prefix("params.") {
            Some(name) => scenarios.iter().any(|scenario| reads(scenario, name)),
            // All scenarios have the same equations.
            None => scenarios[0].model.clone().depends_on(&path.text),
        };
        let is_replaced = |Scenario { model, .. }: &Scenario| {
            let input = model.canonical(path.text.strip_prefix("inputs.").unwrap_or(&path.text));
            model
                .sequence
                .iter()
                .take(1)
                .flat_map(|step| &step.inputs)
                .any(|(name, _)| model.canonical(&name.text) == input)
        };
        if scenarios.iter().all(is_replaced) {
            self.refuse(
                path.at,
                format!(
                    "the first step replaces `{path}`, so this would change nothing; give the step one of `params`"
                ),
            );
        }
        if !is_used {
            self.refuse(path.at, format!("`{path}` is unused: no output depends on it, so this would change nothing"));
        }
    }

    /// `options` are the paths and values of `--set`.
    pub(super) fn check_sets_act(
        &self,
        scenarios: &[Scenario],
        requirements: &[Requirement],
        options: &[(Name, Node)],
    ) {
        for (path, _) in options {
            let overrides = |scenario: &Scenario| {
                let set = &scenario.written.set;
                !set.is_empty()
                    && (set.iter().any(|(own, _)| own.text == path.text) || scenario.model.clone().is_pinned(path))
            };
            if scenarios.iter().filter(|scenario| !scenario.requirements.is_empty()).all(overrides)
                && scenarios.iter().any(overrides)
            {
                self.refuse(
                    path.at,
                    format!("every scenario that is checked sets `{path}` for itself, so this would change nothing"),
                );
            }
            self.check_is_used(scenarios, requirements, path);
        }
        let mut seen = std::collections::HashSet::new();
        for scenario in scenarios {
            for (path, _) in scenario.written.set.iter().filter(|(path, _)| seen.insert(&path.text)) {
                self.check_is_used(std::slice::from_ref(scenario), requirements, path);
            }
        }
    }

    pub(super) fn check_sweep_acts(
        &self,
        scenarios: &[Scenario],
        requirements: &[Requirement],
        sweep: &Sweep,
        root: &Node,
    ) {
        for (place, swept) in sweep.paths.iter().enumerate() {
            let path = &swept.path;
            self.check_is_used(scenarios, requirements, path);
            if let Some(why) = sameness(swept, place, scenarios).filter(|_| self.options.tuning.is_none()) {
                self.refuse(path.at, format!("`{path}` would not vary, since {why}; widen it, or remove it"));
            }
        }
        // Code that is not ours may differ from run to run.
        let may_differ = |scenario: &Scenario| {
            scenario.model.sensors.iter().chain(&scenario.model.actuators).any(Channel::is_noisy)
                || scenario.loops.iter().any(|each| each.circuit.any(|traits| traits.runs_code || !traits.repeatable))
        };
        let is_idle = sweep.samples > 0 && sweep.tolerances.is_empty() && !scenarios.iter().any(may_differ);
        if let Some(samples) = root.get("sweep").and_then(|sweep| sweep.get("samples"))
            && is_idle
            && self.options.tuning != Some(Tuning::Trial)
        {
            self.refuse(
                samples.at,
                "nothing varies between units, so these samples would all be one run; add `tolerances` or `noise`",
            );
        }
    }
}
