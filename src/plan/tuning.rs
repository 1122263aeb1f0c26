//! Reads `tune`, reshapes the sweep for each stage of tuning, and writes tuned values into a plan's text.

use std::path::Path;

use super::model::Model;
use super::reader::Reader;
use super::spec::Name;
use super::tree::{self, Node, Value};
use super::{Options, Plan, Source, yaml};

/// The range in which `xiloop tune` looks for a parameter.
#[derive(Clone, Debug)]
pub struct TuneRange {
    pub path: Name,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tuning {
    /// The tuned paths are swept, so that a search can give them values, over the corners or a few samples.
    Trial,
    /// The tuned paths are off the grid, and the samples are new ones.
    Confirmation,
    /// The tuned paths are off the grid.
    Result,
}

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
                let number = *self.swept_number(&mut model.clone(), &path)?;
                if number.pinned {
                    return self.fail(
                        path.at,
                        format!("tuning would undo the value that scenario `{scenario}` sets for `{path}`; remove one"),
                    );
                }
                domain = Some(number.domain);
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

/// `text` with the value of a plant's or a device's parameter replaced, if it is written there as a plain number.
fn patch(text: &str, path: &str, value: f64) -> Option<String> {
    let root = tree::parse(text, 0, &|_, _| {}).ok()?;
    let (owner, rest) = path.split_once('.')?;
    let owner = root.get(owner)?;
    let params = |device: &'_ Node| device.get("params").cloned();
    let named = |device: &Node| {
        params(device)?.get(rest.strip_prefix(device.get("name")?.text()?)?.strip_prefix('.')?).cloned()
    };
    let owners = owner.items().unwrap_or(std::slice::from_ref(owner));
    let node = owners.iter().find_map(named).or_else(|| params(&owners[0])?.get(rest).cloned())?;
    let line = text.split_inclusive('\n').take(node.at.line - 1).map(str::len).sum::<usize>();
    let start = line + text[line..].char_indices().nth(node.at.column - 1)?.0;
    text[start..].strip_prefix(node.text()?).map(|after| format!("{}{value}{after}", &text[..start]))
}

impl Plan {
    /// The text of this plan for a file in `folder`. It is `original` with the values changed, comments and all, if
    /// that reads as the same plan; else it is this plan in full.
    pub fn rewritten(&self, original: &Source, values: &[(String, f64)], folder: &Path, options: &Options) -> String {
        let patched = values.iter().try_fold(original.text.clone(), |text, (path, value)| patch(&text, path, *value));
        let absolute = |path: &Path| path.to_string_lossy().into_owned();
        let is_same = |text: &String| {
            let again = Plan::read(
                Source::new(&original.name, text, folder),
                &Options { classes: options.classes.clone(), ..Options::default() },
            );
            again.is_ok_and(|again| again.document(&absolute) == self.document(&absolute))
        };
        patched.filter(is_same).unwrap_or_else(|| {
            let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
            yaml(&self.document(&|path| {
                let shared =
                    folder.ancestors().enumerate().find_map(|(up, root)| Some((up, path.strip_prefix(root).ok()?)));
                let climb = |up| if up == 0 { "./".into() } else { "../".repeat(up) };
                shared.map_or_else(|| absolute(path), |(up, within)| climb(up) + &absolute(within))
            }))
        })
    }
}
