//! The plan as run and the files that it names, as the folder keeps them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use super::PLAN;
use crate::device::Build;
use crate::plan::{self, DeviceKind, Form, Matches, Other, Plan};
use crate::{Error, Result};

pub struct Inputs {
    /// The text of `plan.yaml`.
    pub plan: String,
    /// Each file, by its path in the folder.
    pub files: BTreeMap<String, PathBuf>,
    /// Folders that the plan names, which must exist even if they are empty.
    pub folders: Vec<String>,
    /// The SHA-256 of the plan and of each file, by its path in the folder.
    pub hashes: BTreeMap<String, String>,
}

pub(super) fn hash_file(path: &Path) -> io::Result<String> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        hash.update(bytes);
        let count = bytes.len();
        file.consume(count);
    }
    Ok(hex::encode(hash.finalize()))
}

/// A path below `root`, with `/` between its parts on every system.
pub(super) fn relative(path: &Path, root: &Path) -> String {
    let parts =
        path.strip_prefix(root).unwrap_or(path).components().filter(|part| matches!(part, Component::Normal(_)));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Everything below a folder that is not itself a folder, in order. Links are not followed.
pub(super) fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Result<Vec<_>, _> = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().collect();
    Ok(entries
        .map_err(Error::io("list", folder))?
        .into_iter()
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.into_path())
        .collect())
}

/// The hash of a campaign, from those of its files.
pub(super) fn campaign_hash(hashes: &BTreeMap<String, String>) -> String {
    let lines = hashes
        .iter()
        .filter(|file| file.0 == PLAN || file.0.starts_with("inputs/") && !file.0.ends_with("/.keep"))
        .map(|(path, hash)| format!("{hash}  {path}\n"));
    hex::encode(Sha256::digest(lines.collect::<String>()))
}

impl Inputs {
    pub fn of(plan: &Plan) -> Result<Self> {
        let named = RefCell::new(BTreeSet::new());
        let mut document = plan.document(&|path| {
            named.borrow_mut().insert(path.to_owned());
            String::new()
        });
        let (folders, mut files): (Vec<PathBuf>, Vec<PathBuf>) =
            named.into_inner().into_iter().partition(|path| path.is_dir());
        for device in plan.all_devices() {
            if let DeviceKind::C(code) = &device.kind {
                files.extend(Build::new(code, &plan.folder).files);
            }
        }
        let loops = plan.scenarios.iter().flat_map(|scenario| &scenario.loops);
        let classes: BTreeMap<_, _> =
            loops.flat_map(|each| each.model.classes()).map(|class| ((&class.name, &class.folder), class)).collect();
        for class in classes.values() {
            match (&class.class, &class.folder) {
                (Some(class), _) => files.extend(class.files().into_iter().flat_map(|files| files.1)),
                // Only a plan from evidence is read without its classes, and that folder holds just what they need.
                (None, folder) => files.extend(folder.as_deref().map(files_below).transpose()?.unwrap_or_default()),
            }
        }
        for requirement in &plan.requirements {
            if let Form::Matches(Matches { other: Other::Evidence(baseline), .. }) = &requirement.form {
                super::Evidence::open_intact(baseline).map_err(|why| {
                    Error::Usage(format!("the baseline of `{}` cannot be used: {why}", requirement.id))
                })?;
                files.extend(files_below(baseline)?);
            }
        }
        // Files keep their places relative to each other, so that an `#include "../limits.h"` still finds its file.
        let mut holders = files.iter().filter_map(|file| file.parent()).chain(folders.iter().map(PathBuf::as_path));
        let first = holders.next().unwrap_or(Path::new(""));
        let root = holders.fold(first, |root, holder| {
            root.ancestors().find(|root| holder.starts_with(root)).unwrap_or(Path::new(""))
        });
        let place = |path: &Path| format!("inputs/{}", relative(path, root)).trim_end_matches('/').to_owned();
        if !files.is_empty() {
            document = plan.document(&place);
        }
        let plan = plan::yaml(&document);
        let mut hashes = BTreeMap::from([(PLAN.to_owned(), hex::encode(Sha256::digest(&plan)))]);
        for file in &files {
            hashes.insert(place(file), hash_file(file).map_err(Error::io("read", file))?);
        }
        Ok(Self {
            plan,
            files: files.iter().map(|file| (place(file), file.clone())).collect(),
            folders: folders.iter().map(|folder| place(folder)).collect(),
            hashes,
        })
    }

    /// Fails if a file that child processes read for themselves is no longer what was copied. C is compiled only once.
    pub fn require_unchanged(&self) -> Result<()> {
        let is_c = |file: &Path| file.extension().is_some_and(|ending| ending == "c" || ending == "h");
        match self
            .files
            .iter()
            .find(|(name, file)| !is_c(file) && hash_file(file).ok().as_ref() != self.hashes.get(*name))
        {
            Some((_, file)) => Err(Error::Bench(format!(
                "{} changed during the campaign, so its runs may not all have used the same; run it again",
                file.display()
            ))),
            None => Ok(()),
        }
    }

    pub fn hash(&self) -> String {
        campaign_hash(&self.hashes)
    }
}
