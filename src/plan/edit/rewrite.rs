//! Writes tuned values into a plan's text.

use std::path::Path;

use super::yaml;
use crate::plan::read::{Node, tree};
use crate::plan::{Options, Plan, Source};

/// `text` with the value of a parameter replaced, if it is written there as a plain number.
fn patch(text: &str, path: &str, value: f64) -> Option<String> {
    let root = tree::parse(text, 0, &|_, _| {}).ok()?;
    let (owner, rest) = path.split_once('.')?;
    let owner = if owner == "params" { &root } else { root.get(owner)? };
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
