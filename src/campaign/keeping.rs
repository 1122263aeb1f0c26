//! Which traces the evidence keeps, and how they get there.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::evidence::{Evidence, Folder, Outline, StoredRuns, Summary, Tally, TelemetryWriter};
use crate::plan::{Plan, Telemetry};
use crate::{Error, Result};

/// The runs whose traces are kept when not all are: each requirement's worst, the first that do not pass, and a few
/// nominal ones and units. Every run chosen for a whole campaign is also chosen by the shard that holds it.
pub(super) fn worth_keeping(outline: &Outline, summary: &Summary, tally: &Tally) -> BTreeSet<u64> {
    let longest = outline.scenarios.iter().map(|scenario| scenario.rows).max().unwrap_or(1);
    let affordable = (AUTO_ROWS / 3 / longest) as usize;
    let starts = || (0..outline.scenarios.len().min(8) as u64).map(|scenario| scenario * outline.runs_per_scenario());
    let designs = outline.designs.min(4);
    let nominal =
        starts().flat_map(|start| (0..designs).map(move |i| start + i * outline.designs / designs * outline.units()));
    let units =
        starts().take(4).filter(|_| outline.designs == 1).flat_map(|start| start..start + outline.units().min(33));
    let worst = summary.requirements.iter().filter_map(|requirement| Some(requirement.worst.as_ref()?.run));
    worst
        .chain(tally.failing.iter().copied().take(affordable))
        .chain(nominal.take(affordable))
        .chain(units.take(affordable))
        .collect()
}

/// A campaign's only run is its worst, and would be kept anyway.
pub fn keeps_every_trace(plan: &Plan) -> bool {
    plan.telemetry == Telemetry::All
        || plan.telemetry == Telemetry::Auto && (plan.rows() <= AUTO_ROWS || plan.runs() == 1 || plan.has_links())
}

/// With `telemetry: auto`, every trace is kept up to this many rows.
pub(super) const AUTO_ROWS: u64 = 5_000_000;

/// A spool of more bytes than this moves to a nameless file.
const SPOOLED_IN_MEMORY: usize = 48 << 20;

/// The rows that are copied at a time.
const ROWS_AT_ONCE: usize = 1 << 16;

/// Whether only some traces are kept, of runs that might go otherwise a second time. Our own laws never do.
pub(super) fn keeps_judged_traces(plan: &Plan) -> bool {
    plan.telemetry == Telemetry::Auto && !keeps_every_trace(plan) && plan.has_code()
}

/// Copies those of some runs whose traces a folder has.
pub(super) fn copy_traces(from: &Evidence, runs: impl IntoIterator<Item = u64>, take: Take) -> Result<()> {
    let mut stored = StoredRuns::new(from)?;
    for run in runs {
        while let Some(rows) = stored.next_rows(run, ROWS_AT_ONCE)? {
            take(run, &rows.times, &|place| Some(&rows.trace.signals[place]))?;
        }
    }
    Ok(())
}

/// The values of each column of the telemetry that a run has.
pub(super) type Columns<'a> = &'a dyn Fn(usize) -> Option<&'a [f64]>;

/// Takes rows of a run, with their times.
pub(super) type Take<'t> = &'t mut dyn for<'a> FnMut(u64, &'a [f64], Columns<'a>) -> Result<()>;

/// Some rows of a run in a spool: their times, and then each column that it has.
struct Stretch {
    run: u64,
    start: u64,
    rows: usize,
    columns: Vec<usize>,
}

/// A part's traces as they come, until its verdicts tell which few are worth encoding.
pub(super) struct Spool<'a> {
    folder: &'a Folder,
    file: BufWriter<SpooledTempFile>,
    length: u64,
    stretches: Vec<Stretch>,
}

impl<'a> Spool<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        let file = BufWriter::new(tempfile::spooled_tempfile_in(SPOOLED_IN_MEMORY, &folder.path));
        Self { folder, file, length: 0, stretches: Vec::new() }
    }

    pub fn add<'v>(&mut self, run: u64, times: &'v [f64], values: Columns<'v>) -> Result<()> {
        let columns: Vec<usize> =
            (0..self.folder.campaign.outline.signals.len()).filter(|&place| values(place).is_some()).collect();
        let start = self.length;
        for column in [times].into_iter().chain(columns.iter().filter_map(|&place| values(place))) {
            self.file.write_all(bytemuck::cast_slice(column)).map_err(Error::io("write in", &self.folder.path))?;
            self.length += size_of_val(column) as u64;
        }
        self.stretches.push(Stretch { run, start, rows: times.len(), columns });
        Ok(())
    }

    fn read(file: &mut BufWriter<SpooledTempFile>, stretch: &Stretch) -> io::Result<Vec<f64>> {
        let mut values = vec![0.0; stretch.rows * (1 + stretch.columns.len())];
        file.seek(SeekFrom::Start(stretch.start))?;
        file.get_mut().read_exact(bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }

    pub fn write(mut self, chosen: &BTreeSet<u64>, writer: &mut TelemetryWriter) -> Result<()> {
        for stretch in self.stretches.iter().filter(|stretch| chosen.contains(&stretch.run)) {
            let values = Self::read(&mut self.file, stretch).map_err(Error::io("read in", &self.folder.path))?;
            let (times, columns) = values.split_at(stretch.rows);
            let column = |place| columns.chunks(stretch.rows).nth(stretch.columns.binary_search(&place).ok()?);
            writer.add(stretch.run, times, column)?;
        }
        Ok(())
    }
}
