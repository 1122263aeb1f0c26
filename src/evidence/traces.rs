//! Runs out of the `telemetry` table.

use std::path::PathBuf;

use rayon::prelude::*;

use super::{Evidence, KEPT, Outcomes, Outline, PENDING, Part};
use crate::sim::{Status, Trace};
use crate::table::{self, Filter, RowGroup, RowGroups};
use crate::{Error, Result};

/// A run's telemetry, or some of its rows. The signals are those of [`Outline::signals`], NaN where its scenario lacks one.
#[derive(Clone, Default)]
pub struct StoredRun {
    pub times: Vec<f64>,
    pub trace: Trace,
}

impl StoredRun {
    pub fn empty(outline: &Outline) -> Self {
        Self { times: Vec::new(), trace: Trace { first: 0, signals: vec![Vec::new(); outline.signals.len()] } }
    }

    /// A signal's values, if this run has it. A log's signals go by their folded names.
    pub fn signal(&self, outline: &Outline, name: &str) -> Option<&[f64]> {
        let place = |name: &str| outline.signals.iter().position(|signal| signal == name);
        let values = self.trace.signals.get(place(name).or_else(|| place(&crate::logs::fold_name(name)))?)?;
        values.iter().any(|value| !value.is_nan()).then_some(values)
    }

    pub fn followed_by(mut self, later: Self) -> Self {
        self.times.extend(later.times);
        self.trace.signals.iter_mut().zip(later.trace.signals).for_each(|(values, later)| values.extend(later));
        self
    }

    /// Adds rows, given the values of each of so many `signals` that the run has.
    pub fn extend<'v>(&mut self, signals: usize, times: &[f64], values: impl Fn(usize) -> Option<&'v [f64]>) {
        self.times.extend(times);
        self.trace.signals.resize(signals, Vec::new());
        for (place, column) in self.trace.signals.iter_mut().enumerate() {
            column.extend(values(place).unwrap_or_default());
            column.resize(self.times.len(), f64::NAN);
        }
    }
}

/// Takes stretches of rows, each with its run. A run's come together, and in order.
pub type Taker<'a> = Box<dyn FnMut(u64, &StoredRun) -> Result<()> + 'a>;

/// Reads stored traces. Runs that are asked for in order come quickest.
pub struct StoredRuns<'a> {
    evidence: &'a Evidence,
    parts: Vec<Part>,
    /// `t`, then each signal.
    names: Vec<&'a str>,
    /// The file of the latest run's part, if it has one.
    file: Option<(Part, Option<RowGroups>)>,
    /// The latest row group, with its place in that file.
    group: Option<(usize, RowGroup)>,
    cursor: Option<Cursor>,
    statuses: Option<(Part, Outcomes)>,
}

/// Where the next rows of a run are.
#[derive(Clone, Copy)]
struct Cursor {
    run: u64,
    group: usize,
    /// How many of the run's rows have been given: from that group, and in all.
    from_group: usize,
    given: u64,
}

/// Adds some of a run's rows in a group, after the first `skipped`. Returns how many.
fn take(group: &RowGroup, run: u64, skipped: usize, most: usize, into: &mut StoredRun) -> usize {
    let end = group.runs.partition_point(|&stored| stored <= run as i64);
    let start = end.min(group.runs.partition_point(|&stored| stored < run as i64) + skipped);
    let rows = start..end.min(start.saturating_add(most));
    into.trace.signals.resize(group.columns.len() - 1, Vec::new());
    let columns = [&mut into.times].into_iter().chain(&mut into.trace.signals);
    columns.zip(&group.columns).for_each(|(values, column)| values.extend(&column[rows.clone()]));
    rows.len()
}

impl<'a> StoredRuns<'a> {
    pub fn new(evidence: &'a Evidence) -> Result<Self> {
        let names = ["t"].into_iter().chain(evidence.outline().signals.iter().map(String::as_str)).collect();
        Ok(Self { evidence, parts: evidence.parts()?, names, file: None, group: None, cursor: None, statuses: None })
    }

    fn part(&self, run: u64) -> Option<Part> {
        self.parts.get(self.parts.partition_point(|part| part.end <= run)).copied().filter(|part| part.start <= run)
    }

    /// Opens the file that would have a run's rows. Tells whether there is one.
    fn open(&mut self, run: u64) -> Result<bool> {
        let Some(part) = self.part(run) else { return Ok(false) };
        if self.file.as_ref().is_none_or(|open| open.0 != part) {
            let pending = self.evidence.manifest.is_none().then(|| part.file(PENDING));
            let names = [Some(part.file("telemetry")), pending, Some(KEPT.into())];
            let mut paths = names.iter().flatten().map(|name| self.evidence.path.join(name));
            let (path, earlier) = (paths.find(|path| path.exists()), self.file.take().and_then(|open| open.1));
            let mut open = |path: PathBuf| {
                self.group = None;
                RowGroups::open(&path).map_err(Error::damaged(&path))
            };
            let file = match earlier.filter(|earlier| Some(&earlier.path) == path.as_ref()) {
                None => path.map(&mut open).transpose()?,
                same => same,
            };
            self.file = Some((part, file));
        }
        Ok(matches!(self.file, Some((_, Some(_)))))
    }

    /// A run's rows, if any were kept.
    pub fn get(&mut self, run: u64) -> Result<Option<StoredRun>> {
        self.cursor = None;
        self.next_rows(run, usize::MAX)
    }

    /// Up to `most` rows of a run, after those that the call before gave of it. None if it has no more.
    pub fn next_rows(&mut self, run: u64, most: usize) -> Result<Option<StoredRun>> {
        let (true, Some((_, Some(file)))) = (self.open(run)?, &self.file) else { return Ok(None) };
        let (groups, mut found) = (file.holding(run), StoredRun::default());
        let start = Cursor { run, group: groups.start, from_group: 0, given: 0 };
        let cursor = self.cursor.insert(self.cursor.filter(|cursor| cursor.run == run).unwrap_or(start));
        found.trace.first = cursor.given;
        while cursor.group < groups.end && found.times.len() < most {
            let group = match self.group.take().filter(|group| group.0 == cursor.group) {
                Some((_, group)) => group,
                None => file.read(cursor.group, &self.names).map_err(Error::damaged(&file.path))?,
            };
            let (group, wanted) = (&self.group.insert((cursor.group, group)).1, most - found.times.len());
            match take(group, run, cursor.from_group, wanted, &mut found) {
                taken if taken < wanted => (cursor.group, cursor.from_group) = (cursor.group + 1, 0),
                taken => cursor.from_group += taken,
            }
        }
        cursor.given += found.times.len() as u64;
        Ok(Some(found).filter(|found| !found.times.is_empty()))
    }

    /// What `digest` makes of each stretch of a run, in order. Stretches are read on every core.
    pub fn stretches<T: Send>(&mut self, run: u64, digest: impl Fn(StoredRun) -> T + Sync) -> Result<Vec<T>> {
        let (true, Some((_, Some(file)))) = (self.open(run)?, &self.file) else { return Ok(Vec::new()) };
        let read = |place| {
            let (group, mut found) = (file.read(place, &self.names), StoredRun::default());
            let rows = take(&group.map_err(Error::damaged(&file.path))?, run, 0, usize::MAX, &mut found);
            Ok((rows > 0).then(|| digest(found)))
        };
        file.holding(run).into_par_iter().map(read).filter_map(Result::transpose).collect()
    }

    /// How a run ended, given how many of its rows were kept.
    pub fn status(&mut self, run: u64, rows: u64) -> Result<Status> {
        let Some(part) = self.part(run) else { return Ok(Status::Untraced) };
        let outcomes = match self.statuses.take().filter(|known| known.0 == part) {
            Some((_, outcomes)) => outcomes,
            None => Outcomes::read(&self.evidence.path, self.evidence.outline(), part, Filter::All)?,
        };
        let (outcomes, row) = (&self.statuses.insert((part, outcomes)).1, (run - part.start) as usize);
        let message = || outcomes.note.get(row).unwrap_or_default().to_owned();
        let scenario = || &self.evidence.outline().scenarios[outcomes.scenario[row] as usize];
        Ok(match outcomes.status.get(row) {
            Some(0) if rows == scenario().rows => Status::Ok,
            Some(0) if rows > 0 && !scenario().steps.is_empty() => Status::Done { rows },
            Some(4) => Status::Timeout { row: rows.saturating_sub(1), message: message() },
            Some(1) => Status::Diverged {
                row: message().rsplit(' ').next().and_then(|tick| tick.parse().ok()).unwrap_or(rows.saturating_sub(1)),
            },
            Some(2) => Status::Error { row: rows, message: message() },
            Some(3) => Status::NotRun { message: message() },
            _ => Status::Untraced,
        })
    }

    /// The runs whose traces were kept, in order.
    pub fn kept(&self) -> Result<Vec<u64>> {
        let whole = self.parts.iter().filter(|part| self.evidence.path.join(part.file("telemetry")).exists());
        let mut runs: Vec<u64> = whole.flat_map(|part| part.runs()).collect();
        let file = self.evidence.path.join(KEPT);
        if file.exists() {
            let chosen = table::query(&[("kept", vec![file.clone()])], "select distinct run from kept", None);
            runs.extend(
                chosen
                    .and_then(|frame| frame.integers("run"))
                    .map_err(Error::damaged(&file))?
                    .into_iter()
                    .map(|run| run as u64),
            );
            runs.sort_unstable();
        }
        Ok(runs)
    }
}
