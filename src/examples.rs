//! The example plans, built into the program.

use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::plan::suggest;
use crate::{Error, Result};

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples");

/// The name of each example's plan.
pub const PLAN: &str = "testplan.yaml";

/// The reference controller lives with the firmware, and a copy goes with each example that names it.
const SHARED: (&str, &str, &str) = ("../../firmware/pid.c", "pid.c", include_str!("../firmware/pid.c"));

pub struct Example {
    pub name: &'static str,
    pub plan: String,
    /// The other files that the plan needs, with their text.
    pub files: Vec<(&'static str, &'static str)>,
}

impl Example {
    pub fn needs_python(&self) -> bool {
        self.files.iter().any(|file| file.0.ends_with(".py"))
    }
}

pub fn all() -> Vec<Example> {
    let example = |folder: &'static Dir| {
        let texts = folder.files().filter_map(|file| Some((file.path().file_name()?.to_str()?, file.contents_utf8()?)));
        let (plan, mut files): (Vec<_>, Vec<_>) =
            texts.filter(|file| !file.0.ends_with(".md")).partition(|file| file.0 == PLAN);
        let plan = plan.first()?.1;
        files.extend(plan.contains(SHARED.0).then_some((SHARED.1, SHARED.2)));
        if files.iter().any(|file| file.0.ends_with(".c")) {
            files.push(("xiloop.h", crate::components::HEADER));
        }
        Some(Example { name: folder.path().to_str()?, plan: plan.replace(SHARED.0, SHARED.1), files })
    };
    EXAMPLES.dirs().filter_map(example).collect()
}

impl Example {
    pub fn named(name: &str) -> Result<Self> {
        let unknown = || {
            Error::Usage(format!(
                "there is no example `{name}`; {}",
                suggest(name, all().iter().map(|example| example.name))
            ))
        };
        all().into_iter().find(|example| example.name == name).ok_or_else(unknown)
    }

    /// Writes the example into a folder that has none of its files, and returns the plan's path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        let files = || {
            [(PLAN, self.plan.as_str())]
                .into_iter()
                .chain(self.files.iter().copied())
                .map(|(name, text)| (folder.join(name), text))
        };
        if let Some((path, _)) = files().find(|file| file.0.symlink_metadata().is_ok()) {
            return Err(Error::Usage(format!("{} already exists; choose another folder with --dir", path.display())));
        }
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        files().try_for_each(|(path, text)| fs::write(&path, text).map_err(Error::io("write", &path)))?;
        Ok(folder.join(PLAN))
    }
}
