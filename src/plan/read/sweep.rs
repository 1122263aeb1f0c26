//! Reads `sweep`.

use super::{Node, Reader};
use crate::plan::{Axis, Domain, Model, Name, Number, Position, Sweep, Swept, Tolerance, keys};
use crate::sim::random::Stream;

impl Reader<'_> {
    /// Reads the sweep. `model` is any scenario's, and gives each path its domain.
    pub(super) fn sweep(&self, node: &Node, model: &Model) -> Sweep {
        self.keys(node, "`sweep`", &keys::SWEEP);
        let flag = |key| node.get(key).and_then(|given| self.boolean(given, key)).unwrap_or(false);
        let count = |key| node.get(key).and_then(|given| self.count(given, key)).unwrap_or(0);
        let mistakes = self.mistakes();
        let mut sweep = Sweep {
            corners: flag("corners"),
            samples: count("samples"),
            seed: count("seed"),
            search: flag("search"),
            ..Sweep::default()
        };
        let units_read = self.mistakes() == mistakes;
        let mut model = model.clone();
        for key in ["grid", "tolerances"] {
            for (path, given) in node.get(key).map(|given| self.entries(given, &format!("`{key}`"))).unwrap_or_default()
            {
                let Some(domain) = self.swept_number(&mut model, &path).map(|number| number.domain) else { continue };
                let place = sweep.paths.iter().position(|swept| swept.path.text == path.text).unwrap_or_else(|| {
                    let draws = Stream::new(sweep.seed).named(&path.text);
                    sweep.paths.push(Swept { path: path.clone(), domain, axis: None, tolerance: None, draws });
                    sweep.paths.len() - 1
                });
                let swept = &mut sweep.paths[place];
                if key == "grid" {
                    swept.axis = Some(self.axis(given, &path.text, domain).unwrap_or(Axis::List(vec![1.0])));
                    continue;
                }
                swept.tolerance = Some(self.tolerance(given, &path.text, domain).unwrap_or(Tolerance::Pct(1.0)));
                sweep.tolerances.push(place);
                if swept.axis.is_some() && !swept.tolerance.is_some_and(Tolerance::is_relative) {
                    self.refuse(
                        path.at,
                        format!("this tolerance would replace the grid's values of `{path}`; use `pct`"),
                    );
                }
            }
        }
        if let Some(search) = node
            .get("search")
            .filter(|_| sweep.search && node.get("tolerances").and_then(Node::entries).is_none_or(<[_]>::is_empty))
        {
            self.refuse(search.at, "`search` looks between the corners of `tolerances`, and there are none");
        }
        if units_read && !sweep.tolerances.is_empty() && !sweep.corners && sweep.samples == 0 && !sweep.search {
            self.refuse(node.at, "these tolerances would never be tried; add `corners: true` or a number of `samples`");
        }
        sweep
    }

    /// The number that a swept path names.
    pub(super) fn swept_number<'m>(&self, model: &'m mut Model, path: &Name) -> Option<&'m mut Number> {
        if model.slot(path).is_none() {
            return self.fail(path.at, model.no_such_path(&path.text));
        }
        let why = || {
            format!(
                "`{path}` is not a single number, so it cannot be swept; an element of a list is named as in `plant.den.1`"
            )
        };
        model.slot(path)?.number().or_else(|| self.fail(path.at, why()))
    }

    fn axis(&self, node: &Node, path: &str, domain: Domain) -> Option<Axis> {
        if node.entries().is_none() {
            let values: Vec<f64> = self.numbers(node, path, domain).iter().map(|number| number.value).collect();
            return if values.is_empty() {
                self.fail(node.at, format!("`{path}` needs at least one value"))
            } else {
                Some(Axis::List(values))
            };
        }
        let what = format!("the grid of `{path}`");
        self.keys(node, &what, &keys::RANGE);
        let end = |key| self.value(self.required(node, key, &what)?, path, domain);
        let log = node.get("scale").map_or(Some(false), |scale| self.choice(scale, "scale", &keys::SCALES));
        let (from, to, steps) =
            (end("from"), end("to"), self.required(node, "steps", &what).and_then(|steps| self.count(steps, "steps")));
        let (from, to, steps, log) = (from?, to?, steps?, log?);
        if steps < 2 && (steps == 0 || from != to) {
            return self.fail(node.at, format!("{what} includes both ends, so it needs 2 or more `steps`"));
        }
        if log && !(to / from > 0.0 && (to / from).is_finite()) || !(to - from).is_finite() {
            return self.fail(
                node.at,
                format!("{what} cannot span these ends; a `log` scale needs two of one sign, and not zero"),
            );
        }
        Some(Axis::Range { from, to, steps, log })
    }

    fn tolerance(&self, node: &Node, path: &str, domain: Domain) -> Option<Tolerance> {
        let what = format!("the tolerance of `{path}`");
        self.keys(node, &what, &keys::TOLERANCE);
        match node.fields(&keys::TOLERANCE) {
            [Some(pct), None, None] => self.value(pct, "pct", Domain::NonNegative).map(Tolerance::Pct),
            [None, Some(range), None] => {
                self.range(range, path, domain).map(|(low, high)| Tolerance::Uniform(low, high))
            }
            [None, None, Some(normal)] => {
                self.keys(normal, "`normal`", &keys::NORMAL);
                let spread = if domain.is_time() { Domain::Time } else { Domain::NonNegative };
                let sd = self.value(self.required(normal, "sd", "`normal`")?, "sd", spread)?;
                Some(Tolerance::Normal { mean: self.field(normal, "mean", domain), sd })
            }
            _ => self.fail(
                node.at,
                format!("{what} is one of {{pct: 10}}, {{uniform: [low, high]}} and {{normal: {{mean: 1, sd: 0.1}}}}"),
            ),
        }
    }

    pub(super) fn range(&self, node: &Node, path: &str, domain: Domain) -> Option<(f64, f64)> {
        match &self.numbers(node, path, domain)[..] {
            [low, high] if low.value <= high.value => Some((low.value, high.value)),
            _ => self.fail(
                node.at,
                format!("the range of `{path}` must be [low, high], with a point in decimals and not a comma"),
            ),
        }
    }

    /// Marks the swept numbers of a scenario's model, and returns their values in force.
    pub(super) fn mark(
        &self,
        sweep: &Sweep,
        model: &mut Model,
        scenario: &Name,
        overridden: &[(String, Position)],
    ) -> Vec<f64> {
        let mark = |(place, swept): (usize, &Swept)| {
            let path = &swept.path;
            let Some(number) = self.swept_number(model, path) else { return 1.0 };
            let absolute = swept.axis.is_some() || !swept.tolerance.is_some_and(Tolerance::is_relative);
            if number.pinned && absolute {
                self.refuse(path.at, format!("this would undo the value that scenario `{scenario}` sets for `{path}`; remove one, or use `pct`"));
            } else if let Some((_, at)) = overridden.iter().find(|set| set.0 == path.text && swept.axis.is_some()) {
                self.refuse(*at, format!("the plan's grid gives `{path}` its values, so this would do nothing"));
            } else if number.swept.is_some()
                || sweep.paths[..place].iter().any(|other| other.column() == swept.column())
            {
                self.refuse(path.at, format!("`{path}` is already swept under another name"));
            } else if number.value.is_nan() && swept.axis.is_none() {
                self.refuse(path.at, format!("`{path}` has no value for the nominal unit; give it one"));
            }
            number.swept = Some(place);
            // A run whose own values are not physical still needs harmless ones in its lane.
            if number.value.is_nan() {
                number.value = swept.axis.as_ref().map_or(1.0, |axis| axis.value(0));
            }
            number.value
        };
        sweep.paths.iter().enumerate().map(mark).collect()
    }
}
