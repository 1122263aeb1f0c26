//! The plan as run and the files that it names, as the folder keeps them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::PLAN;
use crate::files::{files_below, hash_file, relative};
use crate::plan::{self, Form, Matches, Other, Plan};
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
        for kind in plan.kinds(|_| true) {
            files.extend(kind.files(&plan.folder).map_err(|why| Error::Bench(why.to_string()))?);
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
