//! Traces as CSV files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;

use crate::evidence::{Evidence, Outline, StoredRun, StoredRuns};
use crate::{Error, Result, table};

/// Writes `t` and each signal that the run has, at full precision.
pub fn write_trace(sink: &mut impl Write, outline: &Outline, run: &StoredRun) -> io::Result<()> {
    let signals = outline.signals.iter().filter_map(|name| Some((name.as_str(), run.signal(outline, name)?)));
    let (names, columns): (Vec<&str>, Vec<&[f64]>) = [("t", run.times.as_slice())].into_iter().chain(signals).unzip();
    table::write_csv(sink, &names, &columns)
}

/// A file's stem for each scenario: safe on every system, and different from the others in any letter case.
fn stems(outline: &Outline) -> Vec<String> {
    let safe = |name: &str| {
        let stem: String =
            name.chars().take(50).map(|c| if c.is_control() || r#"/\:*?"<>|"#.contains(c) { '_' } else { c }).collect();
        let base = stem.split('.').next().unwrap_or_default().to_uppercase();
        let is_device = matches!(
            base.trim_end_matches(|c: char| c.is_ascii_digit()),
            "CON" | "PRN" | "AUX" | "NUL" | "COM" | "LPT"
        );
        if base.is_empty() || is_device { format!("_{stem}") } else { stem }
    };
    let (mut stems, mut taken): (Vec<String>, _) =
        (outline.scenarios.iter().map(|scenario| safe(&scenario.name)).collect(), HashSet::new());
    // Names that needed no change choose first.
    for unchanged in [true, false] {
        for (stem, _) in stems
            .iter_mut()
            .zip(&outline.scenarios)
            .filter(|(_, scenario)| (safe(&scenario.name) == scenario.name) == unchanged)
        {
            let candidates = (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}~{n}") });
            *stem = { candidates }.find(|candidate| taken.insert(candidate.to_lowercase())).unwrap_or_default();
        }
    }
    stems
}

/// Writes a file for each trace kept. Without a sweep, `replay` is asked for each that was not.
pub fn export_traces(
    evidence: &Evidence,
    folder: &Path,
    replay: &(dyn Fn(u64) -> Result<StoredRun> + Sync),
) -> Result<()> {
    let (outline, stems) = (evidence.outline(), stems(evidence.outline()));
    fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    let runs =
        if outline.is_sweep() { StoredRuns::new(evidence, true)?.kept()? } else { evidence.campaign.runs().collect() };
    runs.par_chunks(64).try_for_each(|runs| {
        let mut stored = StoredRuns::new(evidence, false)?;
        for &run in runs {
            let trace = match stored.get(run)? {
                Some(trace) => trace,
                None if !outline.is_sweep() && stored.status(run, 0)? == crate::sim::Status::Untraced => replay(run)?,
                None => continue,
            };
            let Some(stem) = stems.get(evidence.scenario_of(run)?) else { continue };
            let path =
                folder.join(if outline.is_sweep() { format!("{stem}.{run}.csv") } else { format!("{stem}.csv") });
            File::create(&path)
                .and_then(|mut file| write_trace(&mut file, outline, &trace))
                .map_err(Error::io("write", &path))?;
        }
        Ok(())
    })
}
