//! The hashes of an unsealed folder's tables, recorded as they are written.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::iter::Either;
use rayon::prelude::*;

use super::PENDING;
use crate::files::{hash_file, relative};

/// Files that belong together, such as those of a part: each one's SHA-256, by its path in the folder.
pub type Entry = BTreeMap<String, String>;

fn file(folder: &Path) -> PathBuf {
    folder.join(PENDING).join("journal")
}

/// Records entries before their files get their names.
pub fn append(folder: &Path, entries: &[Entry]) -> io::Result<()> {
    fs::create_dir_all(folder.join(PENDING))?;
    let mut journal = File::options().create(true).append(true).open(file(folder))?;
    // Each begins a line, so that one cut short by a crash spoils no other.
    let lines: String = entries.iter().map(|entry| format!("\n{}", serde_json::json!(entry))).collect();
    journal.write_all(lines.as_bytes())?;
    journal.sync_data()
}

/// The files that are still as they were written: those whose whole entry is, and the others.
pub fn intact(folder: &Path) -> (Entry, Entry) {
    let text = fs::read(file(folder)).unwrap_or_default();
    let entries: Vec<Entry> = text.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice).collect();
    let is_intact = |name: &String, hash: &mut String| {
        let file = folder.join(name);
        relative(&file, folder) == *name && file.is_file() && hash_file(&file).is_ok_and(|found| found == *hash)
    };
    let sort = |mut entry: Entry| {
        let files = entry.len();
        entry.retain(is_intact);
        if entry.len() == files { Either::Left(entry) } else { Either::Right(entry) }
    };
    let (whole, broken): (Vec<Entry>, Vec<Entry>) = entries.into_par_iter().partition_map(sort);
    (whole.into_iter().flatten().collect(), broken.into_iter().flatten().collect())
}
