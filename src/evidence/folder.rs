//! A folder while it is being written. A file gets its name only once all of it is on the disk.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::resumption::Damage;
use super::{
    CAMPAIGN, CampaignFile, Evidence, Inputs, MANIFEST, Manifest, PENDING, PLAN, PLOTS, is_in_a_table, journal,
};
use crate::files::{files_below, hash_file, relative};
use crate::{Error, Result, lock};

/// Unfinished files begin with this. Readers of Parquet folders pass over names that begin with a point.
const UNFINISHED: &str = ".unfinished";

/// A file that is being written and hashed. Dropped, it leaves nothing.
pub struct Staged {
    file: NamedTempFile,
    hash: Sha256,
    /// Its path in the folder.
    name: String,
    pub path: PathBuf,
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.as_file_mut().write(bytes)?;
        self.hash.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Request {
    /// Gives these files their names, in order.
    Commit(Vec<Staged>),
    /// Answers once all that came before is done.
    Settle(SyncSender<()>),
}

#[derive(Default)]
struct Ledger {
    hashes: BTreeMap<String, String>,
    failure: Option<Error>,
}

pub struct Folder {
    pub path: PathBuf,
    pub campaign: CampaignFile,
    ledger: Arc<Mutex<Ledger>>,
    /// A thread waits for the disk, so that the workers need not.
    clerk: Option<(SyncSender<Request>, JoinHandle<()>)>,
    /// Keeps a second `--resume` out.
    _lock: File,
}

fn is_unfinished(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(UNFINISHED))
}

fn stage(root: &Path, name: &str) -> Result<Staged> {
    let path = root.join(name);
    let folder = path.parent().unwrap_or(root);
    let create = |unfinished: &Path| File::options().write(true).create_new(true).open(unfinished);
    let file =
        fs::create_dir_all(folder).and_then(|()| tempfile::Builder::new().prefix(UNFINISHED).make_in(folder, create));
    Ok(Staged { file: file.map_err(Error::io("write", &path))?, hash: Sha256::new(), name: name.to_owned(), path })
}

fn staged(root: &Path, name: &str, bytes: &[u8]) -> Result<Staged> {
    let mut file = stage(root, name)?;
    file.write_all(bytes).map_err(Error::io("write", &file.path))?;
    Ok(file)
}

fn json(value: &impl serde::Serialize) -> Vec<u8> {
    (serde_json::to_string_pretty(value).expect("evidence has only text keys") + "\n").into_bytes()
}

fn commit(root: &Path, files: Vec<Staged>, ledger: &Mutex<Ledger>) -> Result<()> {
    for staged in &files {
        staged.file.as_file().sync_data().map_err(Error::io("write", &staged.path))?;
    }
    let hashes: journal::Entry =
        files.iter().map(|staged| (staged.name.clone(), hex::encode(staged.hash.clone().finalize()))).collect();
    if hashes.keys().any(|name| is_in_a_table(name)) {
        journal::append(root, std::slice::from_ref(&hashes)).map_err(Error::io("write in", root))?;
    }
    for Staged { file, path, .. } in files {
        file.persist(&path).map_err(Error::io("write", &path))?;
    }
    lock(ledger).hashes.extend(hashes);
    Ok(())
}

impl Folder {
    /// Takes a folder that is new or empty, and writes what comes before the runs.
    pub fn create(path: &Path, campaign: CampaignFile, inputs: &Inputs) -> Result<Self> {
        let taken = || {
            Error::Usage(format!(
                "{} already holds something; choose another `--out`, or `--resume` the campaign in it",
                path.display()
            ))
        };
        if path.is_file() {
            return Err(taken());
        }
        fs::create_dir_all(path).map_err(Error::io("create", path))?;
        if fs::read_dir(path)
            .map_err(Error::io("list", path))?
            .any(|entry| !entry.is_ok_and(|entry| is_unfinished(&entry.path())))
        {
            return Err(taken());
        }
        let Staged { file, path: first, .. } = staged(path, CAMPAIGN, &json(&campaign))?;
        file.as_file().sync_data().map_err(Error::io("write", &first))?;
        match file.persist_noclobber(&first) {
            // A campaign that got here first may also have swept our staged file away.
            Err(_) if first.exists() => Err(taken()),
            result => result.map_err(Error::io("write", &first)).and_then(|_| Self::take(path, campaign, inputs)),
        }
    }

    /// Takes a folder again, and removes all that is not as it was written. `may_differ` tells whether its runs might
    /// go otherwise a second time.
    pub fn resume(
        earlier: &Evidence,
        campaign: CampaignFile,
        inputs: &Inputs,
        may_differ: bool,
    ) -> Result<(Self, Damage)> {
        let path = &earlier.path;
        let folder = Self::take(path, CampaignFile { started: earlier.campaign.started.clone(), ..campaign }, inputs)?;
        earlier.unseal()?;
        folder.write_json(CAMPAIGN, &folder.campaign)?;
        folder.settle()?;
        let (mut intact, sound) = journal::intact(path);
        let mut damaged = Damage::default();
        for part in earlier.parts()? {
            let files = ["runs", "checks"].map(|table| part.file(table));
            let verdicts: journal::Entry =
                files.iter().filter_map(|name| Some((name.clone(), sound.get(name)?.clone()))).collect();
            if intact.contains_key(&files[0]) {
                continue;
            }
            if may_differ && verdicts.len() == files.len() && !earlier.tally(part)?.failing.is_empty() {
                journal::append(path, std::slice::from_ref(&verdicts)).map_err(Error::io("write in", path))?;
                intact.extend(verdicts);
                damaged.traceless.push(part);
            } else {
                damaged.redone.push(part);
            }
        }
        for file in files_below(path)? {
            let name = relative(&file, path);
            if is_in_a_table(&name) && !intact.contains_key(&name) || name.starts_with(PLOTS) {
                fs::remove_file(&file).map_err(Error::io("remove", &file))?;
            }
        }
        lock(&folder.ledger).hashes.extend(intact);
        Ok((folder, damaged))
    }

    fn take(path: &Path, campaign: CampaignFile, inputs: &Inputs) -> Result<Self> {
        // The folder itself is locked where that can be done, since a lock on a file keeps readers out on Windows.
        let locked = if cfg!(unix) {
            path.to_owned()
        } else {
            let full = dunce::canonicalize(path).map_err(Error::io("open", path))?;
            std::env::temp_dir()
                .join(format!("xiloop-{}.lock", hex::encode(Sha256::digest(full.as_os_str().as_encoded_bytes()))))
        };
        let held = File::open(&locked).or_else(|_| File::create(&locked)).map_err(Error::io("open", &locked))?;
        if let Err(fs::TryLockError::WouldBlock) = held.try_lock() {
            return Err(Error::Usage(format!("another campaign is writing into {}", path.display())));
        }
        for file in files_below(path)?.iter().filter(|file| is_unfinished(file)) {
            // A campaign that lost the race for this folder removes its own.
            let removed = fs::remove_file(file).or_else(|error| if file.exists() { Err(error) } else { Ok(()) });
            removed.map_err(Error::io("remove", file))?;
        }
        let ledger = Arc::new(Mutex::new(Ledger::default()));
        let ((sender, requests), shared) = (sync_channel(32), ledger.clone());
        let root = path.to_owned();
        let clerk = std::thread::spawn(move || {
            for request in requests {
                match request {
                    Request::Commit(files) => {
                        commit(&root, files, &shared).unwrap_or_else(|error| lock(&shared).failure = Some(error))
                    }
                    Request::Settle(done) => drop(done),
                }
            }
        });
        let folder = Self { path: path.to_owned(), campaign, ledger, clerk: Some((sender, clerk)), _lock: held };
        folder.write(PLAN, inputs.plan.as_bytes())?;
        for (name, source) in &inputs.files {
            let copy = folder.copy(name, source)?;
            if hex::encode(copy.hash.clone().finalize()) != inputs.hashes[name] {
                return Err(Error::Bench(format!(
                    "{} changed while the campaign was starting; run it again",
                    source.display()
                )));
            }
            folder.commit(vec![copy])?;
        }
        // Archives and git drop an empty folder, and the plan would then not run.
        for name in
            inputs.folders.iter().filter(|name| !inputs.files.keys().any(|file| file.starts_with(&format!("{name}/"))))
        {
            folder.write(&format!("{name}/.keep"), b"")?;
        }
        Ok(folder)
    }

    /// What has been written so far, for reading.
    pub fn evidence(&self) -> Evidence {
        Evidence { path: self.path.clone(), campaign: self.campaign.clone(), manifest: None }
    }

    pub fn stage(&self, name: &str) -> Result<Staged> {
        stage(&self.path, name)
    }

    /// A copy of a file, which can be run if the original can.
    pub fn copy(&self, name: &str, source: &Path) -> Result<Staged> {
        let (mut copy, mut original) = (self.stage(name)?, File::open(source).map_err(Error::io("read", source))?);
        io::copy(&mut io::BufReader::with_capacity(1 << 18, &mut original), &mut copy)
            .map_err(Error::io("copy", source))?;
        original
            .metadata()
            .and_then(|original| copy.file.as_file().set_permissions(original.permissions()))
            .map_err(Error::io("copy", source))?;
        Ok(copy)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.commit(vec![staged(&self.path, name, bytes)?])
    }

    pub fn write_json(&self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        self.write(name, &json(value))
    }

    fn ask(&self, request: Request) -> Result<()> {
        let sent = self.clerk.as_ref().is_some_and(|(clerk, _)| clerk.send(request).is_ok());
        lock(&self.ledger)
            .failure
            .take()
            .or((!sent).then(|| Error::Bench("the evidence's writer has stopped".into())))
            .map_or(Ok(()), Err)
    }

    /// Gives files their names, in order, once they are on the disk. A failure shows in a later call.
    pub fn commit(&self, files: Vec<Staged>) -> Result<()> {
        self.ask(Request::Commit(files))
    }

    /// Waits until every file committed so far has its name.
    pub fn settle(&self) -> Result<()> {
        let (done, wait) = sync_channel(0);
        self.ask(Request::Settle(done))?;
        let _ = wait.recv();
        lock(&self.ledger).failure.take().map_or(Ok(()), Err)
    }

    /// Forgets a file's hash, since something else may have replaced the file.
    pub fn rehash(&self, name: &str) {
        lock(&self.ledger).hashes.remove(name);
    }

    /// Lists every file in the manifest, and writes that.
    pub fn seal(&self, manifest: &mut Manifest) -> Result<()> {
        self.settle()?;
        let mut known = std::mem::take(&mut lock(&self.ledger).hashes);
        let pending = self.path.join(PENDING);
        known.retain(|name, _| !name.starts_with(PENDING));
        for file in files_below(&self.path)?.into_iter().filter(|file| !file.starts_with(&pending)) {
            let name = relative(&file, &self.path);
            let hash = known.remove(&name).map_or_else(|| hash_file(&file).map_err(Error::io("read", &file)), Ok)?;
            manifest.files.insert(name, hash);
        }
        if let Some(lost) = known.keys().next() {
            return Err(Error::Bench(format!(
                "{lost} was removed from {} while the campaign ran; finish it with --resume",
                self.path.display()
            )));
        }
        manifest.seal = Manifest::seal_of(serde_json::to_value(&*manifest).expect("evidence has only text keys"));
        self.write_json(MANIFEST, manifest)?;
        self.settle()?;
        // This makes the names durable too, where a folder can be opened.
        let _ = File::open(&self.path).and_then(|folder| folder.sync_all());
        // What is left of this does no harm.
        let _ = fs::remove_dir_all(pending);
        Ok(())
    }
}

impl Drop for Folder {
    /// Finished parts are kept, however the campaign ends.
    fn drop(&mut self) {
        if let Some((requests, clerk)) = self.clerk.take() {
            drop(requests);
            let _ = clerk.join();
        }
    }
}
