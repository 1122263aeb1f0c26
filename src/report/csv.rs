//! Traces as CSV files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;

use crate::evidence::{Evidence, Outline, StoredRun, StoredRuns, Taker};
use crate::{Error, Result, table};

/// Rows that are read and written at a time.
const STRETCH: usize = 1 << 16;

/// Writes `t` and each signal that a run has, at full precision, a stretch of rows at a time.
pub struct TraceWriter<'a, W> {
    sink: W,
    outline: &'a Outline,
    /// The places of the run's signals, once its first rows have shown them.
    places: Option<Vec<usize>>,
}

impl<'a, W: Write> TraceWriter<'a, W> {
    pub fn new(sink: W, outline: &'a Outline) -> Self {
        Self { sink, outline, places: None }
    }

    pub fn write(&mut self, rows: &StoredRun) -> io::Result<()> {
        let names = &self.outline.signals;
        if self.places.is_none() {
            let has = |&place: &usize| rows.signal(self.outline, &names[place]).is_some();
            let places = self.places.insert((0..names.len()).filter(has).collect());
            let header = ["t"].into_iter().chain(places.iter().map(|&place| names[place].as_str()));
            table::write_header(&mut self.sink, &header.collect::<Vec<_>>())?;
        }
        let signals = self.places.iter().flatten().map(|&place| rows.trace.signals[place].as_slice());
        table::write_numbers(&mut self.sink, &[rows.times.as_slice()].into_iter().chain(signals).collect::<Vec<_>>())
    }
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

/// Whether [`export_traces`] could write a file of this name, on a system that ignores letter case.
pub fn is_trace_name(outline: &Outline, name: &str) -> bool {
    let name = name.to_lowercase();
    let stem = name.strip_suffix(".csv").and_then(|stem| match outline.is_sweep() {
        true => stem.rsplit_once('.').filter(|parts| parts.1.parse::<u64>().is_ok()).map(|parts| parts.0),
        false => Some(stem),
    });
    stem.is_some_and(|stem| stems(outline).iter().any(|known| known.to_lowercase() == stem))
}

/// Writes a file for each trace kept. Without a sweep, if some were not, `replay` is asked for them all; it may give
/// them to several takers at once.
pub fn export_traces(
    evidence: &Evidence,
    folder: &Path,
    replay: impl for<'a> FnOnce(&'a (dyn Fn() -> Taker<'a> + Sync)) -> Result<()>,
) -> Result<()> {
    let (outline, stems) = (evidence.outline(), &stems(evidence.outline()));
    fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    let taker = || -> Taker {
        let mut open = None;
        Box::new(move |run, rows| {
            if rows.trace.first == 0 {
                let stem = &stems[evidence.scenario_of(run)?];
                let path =
                    folder.join(if outline.is_sweep() { format!("{stem}.{run}.csv") } else { format!("{stem}.csv") });
                open = Some((TraceWriter::new(File::create(&path).map_err(Error::io("write", &path))?, outline), path));
            }
            open.iter_mut().try_for_each(|(writer, path)| writer.write(rows).map_err(Error::io("write", path)))
        })
    };
    let kept = StoredRuns::new(evidence)?.kept()?;
    if !outline.is_sweep() && kept.len() < evidence.campaign.runs().count() {
        return replay(&taker);
    }
    kept.par_chunks(64).try_for_each(|runs| {
        let (mut stored, mut take) = (StoredRuns::new(evidence)?, taker());
        for &run in runs {
            while let Some(rows) = stored.next_rows(run, STRETCH)? {
                take(run, &rows)?;
            }
        }
        Ok(())
    })
}
