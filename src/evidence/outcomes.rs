//! The rows of `runs` and `checks` for a range of runs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use super::{Outline, Part};
use crate::components::Observations;
use crate::judge::{Check, Verdict};
use crate::margins::Responses;
use crate::sim::Status;
use crate::table::{self, Filter, Frame, Texts};
use crate::{Error, Result};

pub const STATUSES: [&str; 5] = ["ok", "diverged", "error", "not_run", "timeout"];
pub(super) const KINDS: [&str; 4] = ["nominal", "corner", "sample", "search"];

/// The best verdict that a run with a status can have; -1 where its checks alone tell.
pub(super) fn best_verdict(status: i32) -> i32 {
    match STATUSES[status as usize] {
        "ok" => -1,
        "diverged" | "timeout" => Verdict::Fail as i32,
        _ => Verdict::Error as i32,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Nominal,
    Corner,
    Sample,
    Search,
}

/// Where a run stands in its campaign.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub design: u64,
    pub unit: u64,
    pub kind: Kind,
}

/// A row of `runs`, and its rows of `checks`.
type RunRows = (usize, std::ops::Range<usize>);

#[derive(Default)]
pub struct Checks {
    pub run: Vec<i64>,
    /// Places among the plan's requirements.
    pub requirement: Vec<i32>,
    pub verdict: Vec<i32>,
    pub measured: Vec<f64>,
    pub margin: Vec<f64>,
    pub t: Vec<f64>,
    pub note: Texts,
}

/// Texts that come from a known list are held as places in it, with -1 for null. A NaN is null too.
#[derive(Default)]
pub struct Outcomes {
    pub run: Vec<i64>,
    pub scenario: Vec<i32>,
    pub design: Vec<i64>,
    pub unit: Vec<i64>,
    pub kind: Vec<i32>,
    pub status: Vec<i32>,
    pub verdict: Vec<i32>,
    pub note: Texts,
    /// The columns of [`Outline::value_columns`].
    pub values: Vec<Vec<f64>>,
    /// Run after run, in the order of the requirements.
    pub checks: Checks,
    pub seen: Observations,
    pub drawn: Responses,
}

/// Some of the fields of a part's note.
fn noted<T: Default + serde::de::DeserializeOwned>(note: Option<&str>) -> Result<T, String> {
    note.map_or(Ok(T::default()), serde_json::from_str).map_err(|error| error.to_string())
}

impl Outcomes {
    pub fn new(outline: &Outline) -> Self {
        Self { values: outline.value_columns().map(|_| Vec::new()).collect(), ..Self::default() }
    }

    /// Makes room for so many more runs, each with so many checks.
    pub fn reserve(&mut self, runs: usize, checks_each: usize) {
        let Checks { run, requirement, verdict, measured, margin, t, note } = &mut self.checks;
        [&mut self.run, &mut self.design, &mut self.unit].into_iter().for_each(|column| column.reserve(runs));
        self.values.iter_mut().for_each(|column| column.reserve(runs));
        run.reserve(runs * checks_each);
        [requirement, verdict, &mut note.keys].into_iter().for_each(|column| column.reserve(runs * checks_each));
        [measured, margin, t].into_iter().for_each(|column| column.reserve(runs * checks_each));
    }

    /// Adds runs of one scenario, less their values and their checks.
    #[inline]
    pub fn push_runs(&mut self, runs: &[u64], scenario: usize, places: &[Place], statuses: &[Status]) {
        let (first, rows) = (self.run.len(), self.run.len() + runs.len());
        self.run.extend(runs.iter().map(|&run| run as i64));
        self.design.extend(places.iter().map(|place| place.design as i64));
        self.unit.extend(places.iter().map(|place| place.unit as i64));
        self.kind.extend(places.iter().map(|place| place.kind as i32));
        self.scenario.resize(rows, scenario as i32);
        self.status.resize(rows, 0);
        self.verdict.resize(rows, -1);
        self.note.keys.resize(rows, -1);
        for (row, status) in (first..).zip(statuses) {
            let (key, note) = match status {
                Status::Ok | Status::Done { .. } | Status::Untraced => continue,
                Status::Timeout { message, .. } => (4, message.clone()),
                Status::Diverged { row } => (1, format!("a signal stopped being finite at tick {row}")),
                Status::Error { message, .. } => (2, message.clone()),
                Status::NotRun { message } => (3, message.clone()),
            };
            (self.status[row], self.verdict[row], self.note.keys[row]) =
                (key, best_verdict(key), self.note.key(note.into()));
        }
    }

    /// Adds a check of the run in a row. Checks come run after run.
    #[inline(always)]
    pub fn push_check(&mut self, row: usize, requirement: usize, check: Check) {
        let checks = &mut self.checks;
        self.verdict[row] = self.verdict[row].max(check.verdict as i32);
        checks.run.push(self.run[row]);
        checks.requirement.push(requirement as i32);
        checks.verdict.push(check.verdict as i32);
        checks.measured.push(check.measured);
        checks.margin.push(check.margin);
        checks.t.push(check.t);
        checks.note.push(check.note);
    }

    /// Adds a run of other outcomes of the same campaign.
    pub fn push_from(&mut self, other: &Self, (row, checks): RunRows) {
        self.run.push(other.run[row]);
        self.scenario.push(other.scenario[row]);
        self.design.push(other.design[row]);
        self.unit.push(other.unit[row]);
        self.kind.push(other.kind[row]);
        self.status.push(other.status[row]);
        self.verdict.push(other.verdict[row]);
        self.note.push(other.note.get(row).map(|note| note.to_owned().into()));
        for (own, others) in self.values.iter_mut().zip(&other.values) {
            own.push(others[row]);
        }
        for check in checks {
            self.push_check(self.run.len() - 1, other.checks.requirement[check] as usize, other.check(check));
        }
    }

    pub fn is_not_run(&self, row: usize) -> bool {
        self.status.get(row).is_some_and(|&status| STATUSES[status as usize] == "not_run")
    }

    /// Makes the first run, which was not started, the one that tells why none could be.
    pub fn blame_first(&mut self, why: &str) {
        self.status[0] = 2;
        let checks = self.rows().next().map_or(0, |first| first.1.end);
        for (notes, count) in [(&mut self.note, 1), (&mut self.checks.note, checks)] {
            notes.keys[..count].fill(notes.values.len() as i32);
            notes.values.push(why.to_owned().into());
        }
    }

    /// The check in a row of `checks`.
    pub fn check(&self, row: usize) -> Check {
        let Checks { verdict, measured, margin, t, note, .. } = &self.checks;
        let note = usize::try_from(note.keys[row]).ok().map(|key| note.values[key].clone());
        Check {
            verdict: Verdict::OF_CHECKS[verdict[row] as usize],
            measured: measured[row],
            margin: margin[row],
            t: t[row],
            note,
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = RunRows> {
        let mut end = 0;
        self.run.iter().enumerate().map(move |(row, run)| {
            let start = end;
            end += self.checks.run[start..].iter().take_while(|checked| *checked == run).count();
            (row, start..end)
        })
    }

    /// Reads a part back, or those of its runs that pass a filter.
    pub fn read(folder: &Path, outline: &Outline, part: Part, filter: Filter) -> Result<Self> {
        let places = |frame: &Frame, column: &str, names: &mut dyn Iterator<Item = &str>| {
            let (texts, names): (_, HashMap<&str, i32>) = (frame.texts(column)?, names.zip(0..).collect());
            let place = |text: &Cow<str>| {
                names.get(&**text).copied().ok_or(format!("`{column}` has the unknown value `{text}`"))
            };
            let known: Vec<i32> = texts.values.iter().map(place).collect::<Result<_, _>>()?;
            let nullable = column == "verdict" && frame.names().contains(&"status");
            let place = |&key: &i32| {
                known.get(key as usize).copied().or(nullable.then_some(-1)).ok_or(format!("`{column}` has a null"))
            };
            texts.keys.iter().map(place).collect::<Result<Vec<i32>, String>>()
        };
        let verdicts = || Verdict::OF_CHECKS.into_iter().map(Verdict::name);
        let [runs, checks] = ["runs", "checks"].map(|table| folder.join(part.file(table)));
        let read_checks = |frame: Frame| {
            Ok(Checks {
                run: frame.integers("run")?,
                requirement: places(
                    &frame,
                    "requirement",
                    &mut outline.requirements.iter().map(|each| each.id.as_str()),
                )?,
                verdict: places(&frame, "verdict", &mut verdicts())?,
                measured: frame.floats("measured")?,
                margin: frame.floats("margin")?,
                t: frame.floats("t")?,
                note: frame.texts("note")?,
            })
        };
        let checks = table::scan(std::slice::from_ref(&checks), &[], filter)
            .and_then(read_checks)
            .map_err(Error::damaged(&checks))?;
        let read_runs = |frame: Frame| {
            let note = table::read_note(&runs).map_err(|error| error.to_string())?;
            Ok(Self {
                run: frame.integers("run")?,
                scenario: places(&frame, "scenario", &mut outline.scenarios.iter().map(|each| each.name.as_str()))?,
                design: frame.integers("design")?,
                unit: frame.integers("unit")?,
                kind: places(&frame, "kind", &mut KINDS.into_iter())?,
                status: places(&frame, "status", &mut STATUSES.into_iter())?,
                verdict: places(&frame, "verdict", &mut verdicts())?,
                note: frame.texts("note")?,
                values: outline.value_columns().map(|name| frame.floats(name)).collect::<Result<_, _>>()?,
                checks,
                seen: noted(note.as_deref())?,
                drawn: noted(note.as_deref())?,
            })
        };
        table::scan(std::slice::from_ref(&runs), &[], filter).and_then(read_runs).map_err(Error::damaged(&runs))
    }

    /// The first run that is not the same, bit for bit, in another set of the same runs.
    pub fn first_difference(&self, other: &Self) -> Option<u64> {
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        let same_check = |(a, b): (usize, usize)| {
            let (a, b) = (self.check(a), other.check(b));
            a.verdict == b.verdict && same(a.measured, b.measured) && same(a.margin, b.margin) && same(a.t, b.t)
        };
        let differs = |((row, ours), (_, theirs)): &(RunRows, RunRows)| {
            (self.run[*row], self.status[*row], ours.len()) != (other.run[*row], other.status[*row], theirs.len())
                || !self.values.iter().zip(&other.values).all(|(a, b)| same(a[*row], b[*row]))
                || !ours.clone().zip(theirs.clone()).all(same_check)
        };
        self.rows().zip(other.rows()).find(differs).map(|((row, _), _)| self.run[row] as u64)
    }
}
