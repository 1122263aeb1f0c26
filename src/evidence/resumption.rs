//! What an earlier attempt at a campaign left to do, and the record of doing it.

use std::fs;
use std::path::Path;

use super::campaign_file::now;
use super::{Evidence, MANIFEST, Outcomes, Part, RESUMED, Resumption, SIGNATURES, TABLES, journal};
use crate::components::Observations;
use crate::table::{self, Filter};
use crate::{Error, Result};

const RECORD: &str = "record.json";
const MOST_CAUSES: usize = 5;

/// Runs that the bench could not do.
#[derive(Default)]
pub struct Unfinished {
    /// In order.
    pub runs: Vec<u64>,
    causes: Vec<String>,
    /// The parts in which one had begun, and left rows.
    pub cut_short: Vec<Part>,
}

/// Parts whose files are not as they were written.
#[derive(Default)]
pub struct Damage {
    pub redone: Vec<Part>,
    /// Those that lost only traces, and hold a failure that a second try might not show.
    pub traceless: Vec<Part>,
}

impl Unfinished {
    fn add(&mut self, run: u64, cause: &str) {
        self.runs.push(run);
        if self.causes.len() < MOST_CAUSES && self.causes.iter().all(|known| !cause.ends_with(known)) {
            self.causes.push(cause.into());
        }
    }

    /// The record of doing these runs again, and those of some damaged parts. None if there are none.
    pub fn record(&self, Damage { redone: damaged, traceless }: &Damage) -> Option<Resumption> {
        let runs = self.runs.len() as u64 + damaged.iter().map(|part| part.runs().count() as u64).sum::<u64>();
        let damage =
            damaged.iter().take(MOST_CAUSES).map(|part| format!("the files of {} were damaged", part.file("*")));
        let loss = |part: &Part| format!("the traces of {} were damaged, and its verdicts stand", part.file("*"));
        let causes: Vec<String> = self.causes.iter().cloned().chain(damage).chain(traceless.iter().map(loss)).collect();
        (!causes.is_empty()).then(|| Resumption { at: now(), runs, causes })
    }
}

impl Evidence {
    /// The runs that were not started, and those that were cut short as a link or the disk gave out.
    ///
    /// A link that failed in one run and then went on has shown a fault of its own, so that run stands. So does
    /// one that had broken a requirement by then.
    pub fn unfinished(&self) -> Result<Unfinished> {
        let (mut unfinished, mut has_stopped) = (Unfinished::default(), false);
        for part in self.parts()? {
            let file = self.path.join(part.file("runs"));
            let note = table::read_note(&file).map_err(Error::damaged(&file))?;
            let seen: Observations = note.and_then(|note| serde_json::from_str(&note).ok()).unwrap_or_default();
            if seen.setbacks.is_empty() {
                continue;
            }
            let outcomes = Outcomes::read(&self.path, self.outline(), part, Filter::All)?;
            for (row, checks) in outcomes.rows() {
                let is_not_run = outcomes.is_not_run(row);
                if checks.clone().any(|check| !outcomes.checks.t[check].is_nan()) {
                    continue;
                }
                let mut notes = outcomes
                    .note
                    .get(row)
                    .into_iter()
                    .chain(checks.filter_map(|check| outcomes.checks.note.get(check)));
                if let Some(cause) =
                    notes.find(|note| is_not_run || seen.setbacks.iter().any(|setback| note.ends_with(setback)))
                {
                    let run = outcomes.run[row] as u64;
                    unfinished.add(run, cause);
                    if !is_not_run && unfinished.cut_short.last() != Some(&part) {
                        unfinished.cut_short.push(part);
                    }
                    has_stopped |= is_not_run || run + 1 == self.campaign.runs().end;
                }
            }
        }
        Ok(if has_stopped { unfinished } else { Unfinished::default() })
    }

    /// Every record in the folder, in order.
    pub fn resumptions(&self) -> Result<Vec<Resumption>> {
        let files = (1..).map(|number| self.path.join(format!("{RESUMED}/{number}/{RECORD}")));
        let read = |file: &Path| {
            serde_json::from_slice(&fs::read(file).map_err(Error::io("read", file))?).map_err(Error::damaged(file))
        };
        files.take_while(|file| file.exists()).map(|file| read(&file)).collect()
    }

    /// The path in the folder that the next record is to have.
    pub fn next_record(&self) -> Result<String> {
        Ok(format!("{RESUMED}/{}/{RECORD}", self.resumptions()?.len() + 1))
    }

    /// Takes the seal off, and keeps it where the next record will be.
    pub(super) fn unseal(&self) -> Result<()> {
        let Some(manifest) = &self.manifest else { return Ok(()) };
        let entry = |names: Vec<String>| {
            names.into_iter().filter_map(|name| Some((name.clone(), manifest.files.get(&name)?.clone()))).collect()
        };
        let parts = self.parts()?.into_iter().map(|part| TABLES.map(|table| part.file(table)).into());
        let entries: Vec<journal::Entry> = parts.chain([vec![super::KEPT.into()]]).map(entry).collect();
        journal::append(&self.path, &entries).map_err(Error::io("write in", &self.path))?;
        let folder = self.path.join(self.next_record()?).with_file_name("");
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        for name in SIGNATURES.into_iter().chain([MANIFEST]).filter(|name| self.path.join(name).exists()) {
            fs::rename(self.path.join(name), folder.join(name)).map_err(Error::io("move", &self.path.join(name)))?;
        }
        Ok(())
    }
}
