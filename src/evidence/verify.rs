//! Whether evidence is still what was sealed, and whether its verdicts follow from its tables.

use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::inputs::campaign_hash;
use super::outcomes::best_verdict;
use super::{
    Evidence, MANIFEST, Manifest, Outcomes, Outline, PENDING, Part, SIGNATURES, Summary, TABLES, Tally, is_in_a_table,
    journal,
};
use crate::files::{files_below, hash_file, relative};
use crate::judge::Verdict;
use crate::table::{Filter, Frame};
use crate::{Error, Result};

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Verification {
    /// Whether it is sealed and nothing is wrong.
    pub intact: bool,
    pub sealed: bool,
    /// The campaign's verdict, if it is intact.
    pub verdict: Option<Verdict>,
    /// How many files were hashed.
    pub files: usize,
    pub findings: Vec<String>,
}

impl Evidence {
    /// How the manifest, and those files that `concerns` picks, differ from what was sealed.
    fn changes(&self, manifest: &Manifest, concerns: impl Fn(&str) -> bool + Sync) -> Result<Vec<String>> {
        let path = self.path.join(MANIFEST);
        let fields = serde_json::from_slice(&std::fs::read(&path).map_err(Error::io("read", &path))?)
            .map_err(Error::damaged(&path))?;
        let check = |(name, sealed): (&String, &String)| {
            let file = self.path.join(name);
            if relative(&file, &self.path) != *name {
                return Some(format!("changed: {MANIFEST} names {name}, which is outside the folder"));
            }
            match file.is_file().then(|| hash_file(&file)) {
                Some(Ok(hash)) => (hash != *sealed).then(|| format!("changed: {name}")),
                Some(Err(error)) => Some(format!("unreadable: {name}: {error}")),
                None => Some(format!("missing: {name}")),
            }
        };
        let mut findings: Vec<String> =
            manifest.files.par_iter().filter(|file| concerns(file.0)).filter_map(check).collect();
        if Manifest::seal_of(fields) != manifest.seal {
            findings.push(format!("changed: {MANIFEST}"));
        }
        let found = files_below(&self.path)?.into_iter().map(|file| relative(&file, &self.path));
        let is_extra = |name: &String| {
            !manifest.files.contains_key(name)
                && name != MANIFEST
                && !SIGNATURES.contains(&name.as_str())
                && !Path::new(name).starts_with(PENDING)
        };
        findings.extend(found.filter(|name| is_extra(name) && concerns(name)).map(|name| format!("extra: {name}")));
        Ok(findings)
    }

    /// Fails unless the evidence is sealed, and the files that `concerns` picks are as they were then. Extra files
    /// matter only where they would be read.
    pub fn require_intact(&self, concerns: impl Fn(&str) -> bool + Sync) -> Result<&Manifest> {
        let manifest = self.sealed()?;
        let is_read =
            |name: &str| manifest.files.contains_key(name) || name.ends_with(".parquet") || name.starts_with("inputs/");
        match self.changes(manifest, |name| is_read(name) && concerns(name))?.first() {
            Some(finding) => Err(Error::damaged(&self.path)(format!(
                "it is not as it was sealed ({finding}); `xiloop verify` lists all that differs"
            ))),
            None => Ok(manifest),
        }
    }

    /// Fails unless the files of tables that `concerns` picks are as they were sealed, or if unsealed, written.
    pub fn require_tables(&self, concerns: impl Fn(&str) -> bool + Sync) -> Result<()> {
        if self.manifest.is_some() {
            return self.require_intact(|name| is_in_a_table(name) && concerns(name)).map(drop);
        }
        match self.changed_since_written()?.into_iter().find(|name| concerns(name)) {
            Some(name) => Err(Error::damaged(&self.path)(format!(
                "{name} is not as it was written; `--resume` does its runs again"
            ))),
            None => Ok(()),
        }
    }

    /// The tables' files of an unsealed folder that differ from its journal. Format 1 kept none.
    fn changed_since_written(&self) -> Result<Vec<String>> {
        if self.campaign.format == 1 {
            return Ok(Vec::new());
        }
        // A file that is there has been journalled, so they are listed first.
        let files = TABLES.iter().map(|table| self.files(table)).collect::<Result<Vec<_>>>()?.concat();
        let intact = journal::intact(&self.path).0;
        Ok(files.iter().map(|file| relative(file, &self.path)).filter(|name| !intact.contains_key(name)).collect())
    }

    /// Runs a user's SQL, once the tables that it names are known to be unchanged.
    pub fn checked_query(&self, sql: &str, limit: Option<u32>) -> Result<Frame> {
        let words = sql.to_lowercase();
        self.require_tables(|name| name.split('/').next().is_some_and(|table| words.contains(table)))?;
        self.query(sql, limit)
    }

    pub fn verify(&self) -> Result<Verification> {
        let Some(manifest) = &self.manifest else {
            let done: u64 = self.parts()?.iter().map(|part| part.runs().count() as u64).sum();
            let finding = format!(
                "unsealed: the campaign stopped after {done} of {} runs and has no verdict; finish it with --resume",
                self.campaign.runs().count()
            );
            let changed = self.changed_since_written()?.into_iter().map(|name| format!("changed: {name}"));
            let findings = [finding].into_iter().chain(changed).collect();
            return Ok(Verification { intact: false, sealed: false, verdict: None, files: 0, findings });
        };
        let mut findings = self.changes(manifest, |_| true)?;
        if campaign_hash(&manifest.files) != self.campaign.hash {
            findings.push("changed: the plan and its inputs do not have the campaign's hash".into());
        }
        // Damaged tables are not parsed.
        if !findings.iter().any(|finding| finding.contains(".parquet") || finding.contains(super::CAMPAIGN)) {
            match self.recompute() {
                Ok(summary) => findings.extend(disagreements(&manifest.summary, &summary)),
                Err(error) => findings.push(format!("inconsistent: {error}")),
            }
        }
        let intact = findings.is_empty();
        Ok(Verification {
            intact,
            sealed: true,
            verdict: intact.then_some(manifest.summary.verdict),
            files: manifest.files.len(),
            findings,
        })
    }

    /// Reads a part, checks that it holds what it should, and tallies it.
    pub fn tally(&self, part: Part) -> Result<Tally> {
        let outcomes = Outcomes::read(&self.path, self.outline(), part, Filter::All)?;
        consistent(&outcomes, self.outline(), part).map_err(Error::damaged(&self.path.join(part.file("checks"))))?;
        Ok(Tally::of(&outcomes, self.outline()))
    }

    fn recompute(&self) -> Result<Summary> {
        let (mut tally, mut next) = (Tally::default(), self.campaign.runs().start);
        for part in self.parts()? {
            if part.start != std::mem::replace(&mut next, part.end) {
                return Err(Error::damaged(&self.path)(format!(
                    "its parts skip or repeat runs before run {}",
                    part.start
                )));
            }
        }
        self.in_turns(|part| self.tally(part), |found| tally.merge(found))?;
        Summary::of(&tally, &self.campaign)
    }
}

/// Checks that a part has its runs, that each has its checks, and that no verdict is better than its numbers.
fn consistent(outcomes: &Outcomes, outline: &Outline, part: Part) -> Result<(), String> {
    if !outcomes.run.iter().map(|&run| run as u64).eq(part.runs()) {
        return Err("it does not hold the runs that its name gives".into());
    }
    let (checks, mut covering, mut end) = (&outcomes.checks, (-1, Vec::new()), 0);
    let coverage = outline.coverage();
    for (row, rows) in outcomes.rows() {
        let (run, scenario) = (outcomes.run[row], outcomes.scenario[row]);
        if covering.0 != scenario {
            covering = (scenario, coverage.of(&outline.scenarios[scenario as usize].name));
        }
        if checks.requirement[rows.clone()] != covering.1 {
            return Err(format!("run {run} does not have one check for each of its requirements"));
        }
        let least = best_verdict(outcomes.status[row]);
        if outcomes.verdict[row]
            != checks.verdict[rows.clone()].iter().fold(least, |worst, &verdict| worst.max(verdict))
        {
            return Err(format!("the verdict of run {run} is not the worst of its checks"));
        }
        end = rows.end;
        for check in rows.filter(|&check| checks.verdict[check] == Verdict::Pass as i32) {
            let (requirement, measured) =
                (&outline.requirements[checks.requirement[check] as usize], checks.measured[check]);
            if least > 0 || measured.is_nan() || checks.margin[check] < 0.0 || requirement.bounds.margin(measured) < 0.0
            {
                return Err(format!(
                    "run {run} passes `{}` with {measured} measured, which does not hold",
                    requirement.id
                ));
            }
        }
    }
    if end == checks.run.len() { Ok(()) } else { Err("it has checks of runs that are not there".into()) }
}

fn disagreements(sealed: &Summary, found: &Summary) -> Vec<String> {
    let mut findings = Vec::new();
    if (sealed.verdict, sealed.runs) != (found.verdict, found.runs) {
        findings.push(format!(
            "inconsistent: the manifest says {} with {} runs passed, but the tables give {} with {}",
            sealed.verdict, sealed.runs.passed, found.verdict, found.runs.passed
        ));
    }
    for (sealed, found) in sealed.requirements.iter().zip(&found.requirements) {
        if sealed.verdict != found.verdict {
            findings.push(format!(
                "inconsistent: the manifest says {} for `{}`, but the tables give {}",
                sealed.verdict, sealed.id, found.verdict
            ));
        } else if (sealed.checks, &sealed.worst) != (found.checks, &found.worst) {
            findings.push(format!(
                "inconsistent: the manifest's counts or worst run for `{}` are not those of the tables",
                sealed.id
            ));
        }
    }
    findings
}
