//! Evidence opened for reading. Nothing here runs any code that it holds.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{CAMPAIGN, CampaignFile, FORMAT, KEPT, MANIFEST, Manifest, Outcomes, Outline, PLAN, Part, TABLES};
use crate::plan::{self, Plan, Source};
use crate::table::{self, Filter, Frame};
use crate::{Error, Result};

#[derive(Clone)]
pub struct Evidence {
    pub path: PathBuf,
    pub campaign: CampaignFile,
    /// `None` until it is sealed.
    pub manifest: Option<Manifest>,
}

impl Evidence {
    pub fn open(path: &Path) -> Result<Self> {
        let [first, last] = [CAMPAIGN, MANIFEST].map(|name| path.join(name));
        if !first.exists() && !last.exists() {
            return Err(Error::Usage(format!("{} is not a folder of evidence: it has no {CAMPAIGN}", path.display())));
        }
        #[derive(serde::Deserialize)]
        struct Version {
            format: u32,
        }
        let text =
            fs::read(&first).map_err(|error| Error::damaged(&first)(format!("missing or unreadable: {error}")))?;
        if let Ok(Version { format }) = serde_json::from_slice(&text)
            && !(1..=FORMAT).contains(&format)
        {
            return Err(Error::damaged(&first)(format!(
                "its format is {format}, and this version reads formats 1 to {FORMAT}; upgrade XiLoop"
            )));
        }
        let campaign: CampaignFile = serde_json::from_slice(&text).map_err(Error::damaged(&first))?;
        let read_manifest = || {
            serde_json::from_slice(&fs::read(&last).map_err(Error::io("read", &last))?).map_err(Error::damaged(&last))
        };
        let manifest: Option<Manifest> = last.exists().then(read_manifest).transpose()?;
        let outline = &campaign.outline;
        let size = outline
            .corners
            .checked_add(outline.samples)
            .and_then(|units| units.checked_add(1)?.checked_mul(outline.designs));
        if size.and_then(|size| size.checked_mul(outline.scenarios.len() as u64)?.checked_add(outline.searches))
            != Some(outline.runs)
            || !(1..=plan::MAX_RUNS).contains(&outline.runs)
            || outline.paths.iter().try_fold(1, |designs: u64, path| designs.checked_mul(path.steps.max(1)))
                != Some(outline.designs)
        {
            return Err(Error::damaged(&first)("its counts of runs do not add up"));
        }
        let same_ids = |manifest: &Manifest| {
            manifest
                .summary
                .requirements
                .iter()
                .map(|each| &each.id)
                .eq(outline.requirements.iter().map(|each| &each.id))
        };
        if !manifest.as_ref().is_none_or(same_ids) {
            return Err(Error::damaged(&last)(format!("its requirements are not those of {CAMPAIGN}")));
        }
        Ok(Self { path: path.to_owned(), campaign, manifest })
    }

    /// Opens evidence that is sealed and whose files have not changed since.
    pub fn open_intact(path: &Path) -> Result<Self> {
        let evidence = Self::open(path)?;
        evidence.require_intact(|_| true)?;
        Ok(evidence)
    }

    pub fn outline(&self) -> &Outline {
        &self.campaign.outline
    }

    pub fn sealed(&self) -> Result<&Manifest> {
        let why = "unsealed: its campaign did not finish, so it has no verdict; finish it with `xiloop run PLAN --out FOLDER --resume`";
        self.manifest.as_ref().ok_or_else(|| Error::damaged(&self.path)(why))
    }

    /// The plan as it was run, read with these options.
    pub fn plan(&self, options: &plan::Options) -> Result<Plan> {
        Ok(Plan::read(self.plan_source()?, &plan::Options { sealed: Some(self.campaign.format), ..options.clone() })?)
    }

    pub fn plan_source(&self) -> Result<Source> {
        Ok(Source::load_up_to(&self.path.join(PLAN), 16 * plan::MAX_BYTES)?)
    }

    /// The whole parts, in order.
    pub fn parts(&self) -> Result<Vec<Part>> {
        let folder = self.path.join("runs");
        let mut parts = Vec::new();
        for entry in folder
            .exists()
            .then(|| fs::read_dir(&folder))
            .transpose()
            .map_err(Error::io("list", &folder))?
            .into_iter()
            .flatten()
        {
            parts.extend(Part::of(&entry.map_err(Error::io("list", &folder))?.path()));
        }
        parts.sort();
        Ok(parts)
    }

    /// Works on every part, on all cores, and shows `then` the results in order. Few are in memory at once.
    pub fn in_turns<T: Send>(&self, work: impl Fn(Part) -> Result<T> + Sync, mut then: impl FnMut(T)) -> Result<()> {
        for parts in self.parts()?.chunks(rayon::current_num_threads() * 8) {
            let results: Vec<Result<T>> = parts.par_iter().map(|&part| work(part)).collect();
            results.into_iter().try_for_each(|result| result.map(&mut then))?;
        }
        Ok(())
    }

    /// The files of a table.
    pub fn files(&self, table: &str) -> Result<Vec<PathBuf>> {
        let names =
            self.parts()?.into_iter().map(|part| part.file(table)).chain((table == "telemetry").then(|| KEPT.into()));
        Ok(names.map(|name| self.path.join(name)).filter(|file| file.exists()).collect())
    }

    /// Runs SQL over `runs`, `checks` and `telemetry`.
    pub fn query(&self, sql: &str, limit: Option<u32>) -> Result<Frame> {
        let in_tables = |name: &&String| {
            TABLES.iter().any(|table| name.strip_prefix(table).is_some_and(|rest| rest.starts_with('/')))
        };
        if let Some(lost) = self
            .manifest
            .iter()
            .flat_map(|manifest| manifest.files.keys())
            .filter(in_tables)
            .find(|name| !self.path.join(name).exists())
        {
            return Err(Error::damaged(&self.path)(format!("{lost} is missing, so an answer would be incomplete")));
        }
        let tables: Vec<_> = TABLES.into_iter().map(|table| Ok((table, self.files(table)?))).collect::<Result<_>>()?;
        table::query(&tables, sql, limit).map_err(|why| {
            Error::Usage(format!("the query failed: {why}\nThe tables are `runs`, `checks` and `telemetry`."))
        })
    }

    /// The rows of `runs` for each scenario's first run, with these columns.
    pub fn first_runs(&self, columns: &[&str]) -> Result<Frame> {
        let quoted: Vec<String> = columns.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).collect();
        self.query(&format!("select {} from runs where design = 0 and unit = 0 order by run", quoted.join(", ")), None)
    }

    /// The place of a run's scenario.
    pub fn scenario_of(&self, run: u64) -> Result<usize> {
        match run < self.outline().first_search() {
            true => Ok((run / self.outline().runs_per_scenario()) as usize),
            false => Ok(self.outcome(run)?.scenario[0] as usize),
        }
    }

    /// The rows of `runs` and `checks` for one run.
    pub fn outcome(&self, run: u64) -> Result<Outcomes> {
        let parts = self.parts()?;
        let Some(&part) = parts.iter().find(|part| part.runs().contains(&run)) else {
            let (first, last) =
                (parts.first().map_or(0, |part| part.start), parts.last().map_or(0, |part| part.end.saturating_sub(1)));
            return Err(Error::Usage(format!(
                "there is no run {run} in {}; its runs are from {first} to {last}",
                self.path.display()
            )));
        };
        let outcome = Outcomes::read(&self.path, self.outline(), part, Filter::Runs(run, run))?;
        if outcome.run.len() == 1 {
            Ok(outcome)
        } else {
            Err(Error::damaged(&self.path.join(part.file("runs")))(format!("it lacks run {run}")))
        }
    }
}
