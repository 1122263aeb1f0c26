//! Reads `tune`, and reshapes the sweep for each stage of tuning.

use super::{Node, Reader, Tuning, Value};
use crate::plan::{Model, Name, TuneRange};

impl Reader<'_> {
    /// `models` are the scenarios', each with its name, after their `set`.
    pub(super) fn tune<'m>(
        &self,
        root: &Node,
        models: impl Iterator<Item = (&'m Name, &'m Model)> + Clone,
    ) -> Vec<TuneRange> {
        let read = |(path, given): (Name, &Node)| {
            let mut domain = None;
            for (scenario, model) in models.clone() {
                let number = self.swept_number(&mut model.clone(), &path)?.clone();
                if number.pinned {
                    return self.fail(
                        path.at,
                        format!("tuning would undo the value that scenario `{scenario}` sets for `{path}`; remove one"),
                    );
                }
                domain = Some(number.domain);
            }
            let moves_loop = |name| models.clone().any(|(_, model)| model.read_names([]).contains(name));
            if path.text.strip_prefix("params.").is_some_and(|name| !moves_loop(name)) {
                return self.fail(
                    path.at,
                    format!("the loop does not depend on `{path}`, so tuning it could only move a requirement"),
                );
            }
            let (low, high) = self.range(given, &path.text, domain?)?;
            Some(TuneRange { path, low, high })
        };
        root.get("tune")
            .map(|given| self.entries(given, "`tune`"))
            .unwrap_or_default()
            .into_iter()
            .filter_map(read)
            .collect()
    }

    pub(super) fn reshape(&self, root: &Node, stage: Tuning) -> Node {
        let empty = Node { at: root.at, value: Value::Empty };
        let mut sweep = root.get("sweep").unwrap_or(&empty).clone();
        let mut grid = sweep.get("grid").unwrap_or(&empty).clone();
        for (path, range) in root.get("tune").and_then(Node::entries).unwrap_or_default() {
            let value = range.items().and_then(<[Node]>::first).filter(|_| stage == Tuning::Trial);
            grid = grid.with(path.text().unwrap_or_default(), value.cloned());
        }
        let count = |sweep: &Node, key| sweep.get(key).and_then(|given| self.count(given, key)).unwrap_or(0);
        let number = |value: u64| Some(Node::text_at(&value.to_string(), root.at));
        sweep = match stage {
            Tuning::Trial => {
                let tolerances = sweep.get("tolerances").and_then(Node::entries).map_or(0, <[_]>::len);
                let wants =
                    |key| sweep.get(key).and_then(Node::text).is_some_and(|text| text.eq_ignore_ascii_case("true"));
                let corners = (wants("corners") || wants("search")) && (1..=6).contains(&tolerances);
                let samples = match count(&sweep, "samples") {
                    samples if corners => samples.min(4),
                    _ if tolerances > 0 => 48,
                    samples => samples.min(8),
                };
                sweep
                    .with("samples", number(samples))
                    .with("corners", Some(Node::text_at(&corners.to_string(), root.at)))
                    .with("search", None)
            }
            Tuning::Confirmation if count(&sweep, "samples") > 0 => {
                sweep.with("seed", number(count(&sweep, "seed").wrapping_add(1)))
            }
            _ => sweep,
        };
        root.with("sweep", Some(sweep.with("grid", Some(grid))))
    }
}
