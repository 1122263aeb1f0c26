//! The text of a plan, and where it came from.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::Refusal;

/// The most bytes in a plan.
pub const MAX_BYTES: u64 = 4 << 20;

/// The text of a plan.
#[derive(Clone, Debug)]
pub struct Source {
    /// What messages call it.
    pub name: String,
    pub text: String,
    /// The folder that its paths start from.
    pub folder: PathBuf,
}

impl Source {
    pub fn new(name: &str, text: &str, folder: &Path) -> Self {
        let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        Self { name: name.to_owned(), text: text.trim_start_matches('\u{feff}').to_owned(), folder }
    }

    pub fn load(path: &Path) -> Result<Self, Refusal> {
        Self::load_up_to(path, MAX_BYTES)
    }

    /// Loads a plan of up to `limit` bytes. One with its defaults filled in is longer than what was typed.
    pub fn load_up_to(path: &Path, limit: u64) -> Result<Self, Refusal> {
        let refuse = |why: String| Refusal::of(path.display(), why);
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
        if read.map_err(|error| refuse(format!("cannot read the plan: {error}")))? as u64 > limit {
            return Err(refuse(format!(
                "the plan is past the limit of {} MiB; move long profiles into CSV files",
                limit >> 20
            )));
        }
        let text = crate::table::decode(&bytes).map_err(refuse)?;
        Ok(Self::new(&path.display().to_string(), &text, folder_of(path)))
    }

    pub fn is_named_as_plan(path: &Path) -> bool {
        path.extension()
            .is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
    }

    pub(super) fn option(name: &str, text: &str) -> Self {
        Self::new(name, text, Path::new("."))
    }
}

/// The folder that a file is in.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
