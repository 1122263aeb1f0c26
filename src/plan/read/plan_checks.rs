//! Checks of a plan that need all its scenarios.

use std::collections::HashMap;

use super::Reader;
use super::shared::Shared;
use crate::components::Channel;
use crate::plan::{Form, Position, Scenario, Sweep};
use crate::table;

const MAX_SEARCHES: f64 = 10_000.0;

impl Reader<'_> {
    /// Checks that the plan's own metrics can be worked out wherever a requirement needs them.
    pub(super) fn check_metrics(&self, scenarios: &[Scenario], shared: &Shared) {
        let mut tried: HashMap<(usize, &[String]), Result<(), String>> = HashMap::new();
        for (place, (name, sql)) in shared.metrics.iter().enumerate() {
            if shared.sweep.paths.iter().any(|swept| swept.column() == name.text) {
                self.refuse(name.at, format!("`{name}` is already the column of a swept path; choose another name"));
            }
            let uses = |&requirement: &usize| matches!(shared.requirements[requirement].form, Form::Sql(metric, _) if metric == place);
            let (mut works, mut failure) = (false, None);
            for scenario in scenarios {
                let signals = scenario.signals();
                let names = || signals.all().map(|known| known.0).collect::<Vec<_>>();
                match tried
                    .entry((place, signals.names()))
                    .or_insert_with(|| table::Aggregate::new(sql, &names()).map(drop))
                {
                    Ok(()) => works = true,
                    Err(why) if scenario.requirements.iter().any(uses) => {
                        self.refuse(name.at, format!("the metric `{name}` {why}"))
                    }
                    Err(why) => failure = Some(why.clone()),
                }
            }
            if let Some(why) = failure.filter(|_| !works) {
                self.refuse(name.at, format!("the metric `{name}` {why}"));
            }
        }
    }

    /// DuckDB and other databases ignore letter case, and would read one column for another.
    pub(super) fn check_columns_differ(&self, scenarios: &[Scenario], shared: &Shared) {
        let refuse_twins = |taken: &[&str], columns: Vec<(String, Position)>| {
            let mut known: HashMap<String, String> = taken.iter().map(|&name| (name.into(), name.into())).collect();
            for (name, at) in columns {
                let first = known.entry(name.to_lowercase()).or_insert_with(|| name.clone());
                if *first != name {
                    let why = format!(
                        "a database ignores letter case, and would read the evidence's `{name}` as its `{first}`"
                    );
                    self.refuse(at, format!("{why}; give `{name}` another name"));
                }
            }
        };
        let mut signals = Vec::new();
        for circuit in scenarios.iter().filter(|each| each.model.recording().is_none()).map(Scenario::circuit) {
            let shows =
                |signal| circuit.nodes.iter().position(|node| node.pins.shown.iter().any(|shown| shown.1 == signal));
            let at = |signal| {
                circuit.writer(signal).or(shows(signal)).map_or(Position::default(), |place| circuit.nodes[place].at)
            };
            signals.extend(circuit.signals.all().map(|(name, signal)| (name.to_owned(), at(signal))));
        }
        refuse_twins(&["run", "t"], signals);
        let swept = shared.sweep.paths.iter().map(|swept| (swept.column(), swept.path.at));
        refuse_twins(&[], swept.chain(shared.metrics.iter().map(|(name, _)| (name.text.clone(), name.at))).collect());
    }

    pub(super) fn check_search(&self, scenarios: &[Scenario], sweep: &Sweep, at: Position) {
        let searches =
            sweep.designs() as f64 * scenarios.iter().map(|scenario| scenario.requirements.len() as f64).sum::<f64>();
        let mut loops = scenarios.iter().flat_map(|scenario| &scenario.loops);
        if searches > MAX_SEARCHES {
            self.refuse(at, format!("{searches} searches, one for each scenario, design and requirement, are past the limit of {MAX_SEARCHES}"));
        } else if loops.any(|each| each.circuit.any(|traits| !traits.repeatable)) {
            self.refuse(at, "a `search` takes thousands of runs that must repeat, which a link cannot give; search with a `pid` or a `c` device");
        }
    }

    pub(super) fn check_yields(&self, scenarios: &[Scenario], shared: &Shared) {
        let sweep: &Sweep = shared.sweep;
        for scenario in scenarios {
            let model = &scenario.model;
            let spreads = sweep.paths.iter().zip(&scenario.nominal).any(|(swept, &nominal)| {
                swept
                    .tolerance
                    .is_some_and(|tolerance| tolerance.spreads(if swept.axis.is_some() { 1.0 } else { nominal }))
            });
            let varies = spreads || model.sensors.iter().chain(&model.actuators).any(Channel::is_noisy);
            let why = match (varies, sweep.samples) {
                (false, _) => {
                    "nothing varies between units, and identical runs prove no yield; add `tolerances` or sensor `noise`"
                }
                (true, 0) => "a yield is a share of random units; add `samples` to the sweep",
                (true, _) => continue,
            };
            for requirement in scenario
                .requirements
                .iter()
                .map(|&place| &shared.requirements[place])
                .filter(|each| each.min_yield.is_some())
            {
                self.refuse(requirement.id.at, format!("`{}` has a `min_yield`, but {why}", requirement.id));
            }
        }
    }
}
