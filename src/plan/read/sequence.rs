//! Reads a scenario's inputs and its `sequence`, and works out how long its runs can be.

use super::{Node, Reader};
use crate::plan::{Axis, Domain, Name, Profile, Step, Sweep, Swept, Tolerance, keys};
use crate::sim::ticks_up;

/// A normal tolerance is taken to reach so many times as far as its corners.
const FURTHEST_DRAW: f64 = 2.5;

impl Reader<'_> {
    /// The `setpoint`, the `disturbance` and the `inputs` of a scenario or a step.
    pub(super) fn inputs(&self, node: &Node) -> Vec<(Name, Profile)> {
        let mut inputs = Vec::new();
        for key in ["setpoint", "disturbance"] {
            inputs.extend(node.get(key).map(|given| (Name::new(key, given.at), self.profile(given, key, Domain::Any))));
        }
        for (name, given) in node.get("inputs").map(|given| self.entries(given, "`inputs`")).unwrap_or_default() {
            self.identifier(&name);
            let profile = self.profile(given, &name.text, Domain::Any);
            inputs.push((name, profile));
        }
        inputs
    }

    /// `has_limit` tells whether something else ends a run that waits too long.
    pub(super) fn sequence(&self, scenario: &Node, has_limit: bool) -> Vec<Step> {
        let Some(given) = scenario.get("sequence") else { return Vec::new() };
        if self.items(given).is_empty() {
            self.refuse(given.at, "a `sequence` needs at least one step");
        }
        self.items(given).iter().filter_map(|node| self.step(node, has_limit)).collect()
    }

    fn step(&self, node: &Node, has_limit: bool) -> Option<Step> {
        self.keys(node, "a step", &keys::STEP);
        node.entries()?;
        let name = self.name(self.required(node, "name", "a step")?, "name")?;
        self.identifier(&name);
        let [_, lasts, until, timeout, setpoint, disturbance, inputs] = node.fields(&keys::STEP);
        let mistake = match (lasts, until, timeout) {
            (None, None, _) => Some("has nothing that ends it; give it `for` or `until`"),
            (Some(_), Some(_), _) => Some("has both `for` and `until`; to limit a wait, use `timeout`"),
            (Some(_), None, Some(_)) => Some("has a `timeout`, which is only for a step with `until`"),
            (None, Some(_), None) if !has_limit => {
                Some("may never end; give it a `timeout`, or the scenario a `duration`")
            }
            _ => None,
        };
        if let Some(why) = mistake {
            self.refuse(node.at, format!("step `{name}` {why}"));
        }
        let others = inputs.and_then(Node::entries).unwrap_or_default().iter().map(|(_, given)| given);
        for given in setpoint.into_iter().chain(disturbance).chain(others).filter(|given| given.entries().is_some()) {
            let why = "these times could count from the run's start or the step's; write an expression of `t` or `elapsed`, such as table(elapsed, [0, 1], [0, 5])";
            self.refuse(given.at, why);
        }
        let time = lasts.map(|given| self.parameter(given, "for", Domain::Time));
        let time = time.or_else(|| timeout.map(|given| self.parameter(given, "timeout", Domain::Span)));
        Some(Step {
            name,
            time,
            until: until.and_then(|given| self.formula(given, "until")),
            inputs: self.inputs(node),
        })
    }

    /// The least and the greatest that each swept path can be, in a sweep or in tuning.
    pub(super) fn ranges(&self, sweep: &Sweep, nominal: &[f64], root: &Node) -> Vec<[f64; 2]> {
        let range = |(swept, &nominal): (&Swept, &f64)| {
            let mut values = match &swept.axis {
                Some(Axis::List(values)) => values.clone(),
                Some(Axis::Range { from, to, .. }) => vec![*from, *to],
                None => vec![nominal],
            };
            let tuned = root.get("tune").and_then(|tune| tune.get(&swept.path.text)?.items()).unwrap_or_default();
            values.extend(tuned.iter().filter_map(|end| swept.domain.parse(end.text()?).ok()));
            if let Some(tolerance) = swept.tolerance {
                let reach = if matches!(tolerance, Tolerance::Normal { .. }) { FURTHEST_DRAW } else { 1.0 };
                let ends: Vec<f64> =
                    values.iter().flat_map(|&value| [-reach, reach].map(|x| tolerance.at(value, x))).collect();
                values.extend(ends);
            }
            [f64::min, f64::max].map(|pick| values.iter().copied().fold(values[0], pick))
        };
        sweep.paths.iter().zip(nominal).map(range).collect()
    }
}

/// The most rows that a sequence can take, unless a step has no limit of its own. `ranges` are those of the swept columns.
pub(super) fn most_rows(steps: &[Step], ranges: &[[f64; 2]], dt: f64) -> Option<u64> {
    steps.iter().try_fold(0, |rows: u64, step| {
        let time = step.time.as_ref()?;
        let longest = time.swept.map_or(time.value, |column| ranges[column][1].max(0.0));
        Some(rows.saturating_add(ticks_up(longest, dt)).saturating_add(1))
    })
}
