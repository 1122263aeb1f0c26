//! Files on disk: listing them, and their hashes.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

pub fn hash_file(path: &Path) -> io::Result<String> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        hash.update(bytes);
        let count = bytes.len();
        file.consume(count);
    }
    Ok(hex::encode(hash.finalize()))
}

/// A path below `root`, with `/` between its parts on every system.
pub fn relative(path: &Path, root: &Path) -> String {
    let parts =
        path.strip_prefix(root).unwrap_or(path).components().filter(|part| matches!(part, Component::Normal(_)));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Everything below a folder that is not itself a folder, in order. Links are not followed.
pub fn files_below(folder: &Path) -> crate::Result<Vec<PathBuf>> {
    let entries: Result<Vec<_>, _> = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().collect();
    let entries = entries.map_err(crate::Error::io("list", folder))?;
    Ok(entries.into_iter().filter(|entry| !entry.file_type().is_dir()).map(|entry| entry.into_path()).collect())
}
