//! What differs between the runs that advance together, and how each of them fares.

use std::cell::{Cell, Ref, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::compile::{Scope, Value};
use crate::expr::Id;
use crate::lanes::{Column, LANES};

/// A number that a node needs: the same in every lane, unless it is swept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Param {
    pub value: f64,
    /// Which of the batch's swept columns replaces `value`.
    pub swept: Option<usize>,
}

impl Param {
    pub fn fixed(value: f64) -> Self {
        Self { value, swept: None }
    }

    /// Whether every run has exactly this value.
    pub fn is(self, value: f64) -> bool {
        self.swept.is_none() && self.value == value
    }
}

/// How a run ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Status {
    /// It is going on, or it went on to its timeline's last row.
    #[default]
    Ok,
    /// Its sequence came to an end, after so many rows.
    Done { rows: u64 },
    /// A step of its sequence had still not ended in this row.
    Timeout { row: u64, message: String },
    /// A signal stopped being finite in this row.
    Diverged { row: u64 },
    /// The bench could not produce this row.
    Error { row: u64, message: String },
    /// The run was never started.
    NotRun { message: String },
    /// The run took place, but its trace was not kept and cannot be made again.
    Untraced,
}

impl Status {
    #[inline]
    pub fn is_ok(&self) -> bool {
        matches!(self, Self::Ok | Self::Done { .. })
    }

    /// How many of a run's `rows` are worth keeping.
    pub fn rows(&self, rows: u64) -> u64 {
        match *self {
            Self::Ok => rows,
            Self::Done { rows: own } => rows.min(own),
            Self::Diverged { row } | Self::Timeout { row, .. } => rows.min(row + 1),
            Self::Error { row, .. } => rows.min(row),
            Self::NotRun { .. } | Self::Untraced => 0,
        }
    }
}

/// The runs in the lanes. Lanes past the last run repeat it, and are ignored.
pub struct Batch {
    /// The number of the run in each lane in use.
    pub runs: Vec<u64>,
    /// Each lane's sample, counted from 1; 0 for a unit that is not drawn.
    pub samples: Vec<u64>,
    /// The values of the swept paths.
    pub swept: Vec<Column>,
    statuses: RefCell<Vec<Status>>,
    /// The rows that each lane has, by its status. One that is left over goes with the last run.
    rows: Vec<Cell<u64>>,
    /// No run has a row to keep from this one on.
    horizon: Cell<u64>,
    /// Every run has the rows before this one.
    shortest: Cell<u64>,
    stop: Arc<AtomicBool>,
}

impl Batch {
    pub fn new(width: usize, paths: usize, stop: Arc<AtomicBool>) -> Self {
        Self {
            runs: Vec::new(),
            samples: vec![0; width * LANES],
            swept: (0..paths).map(|_| Column::alone(width)).collect(),
            statuses: RefCell::default(),
            rows: vec![Cell::new(u64::MAX); width * LANES],
            horizon: Cell::new(u64::MAX),
            shortest: Cell::new(u64::MAX),
            stop,
        }
    }

    /// Begins these runs, all of them well.
    pub fn begin(&mut self, runs: impl Iterator<Item = u64>) {
        self.runs.clear();
        self.runs.extend(runs);
        self.statuses.get_mut().clear();
        self.statuses.get_mut().resize(self.runs.len(), Status::Ok);
        self.rows.fill(Cell::new(u64::MAX));
        self.horizon.set(u64::MAX);
        self.shortest.set(u64::MAX);
    }

    /// A batch of one lane's run alone.
    pub fn alone(&self, lane: usize) -> Self {
        let mut batch = Self::new(1, self.swept.len(), self.stop.clone());
        batch.begin([self.runs[lane]].into_iter());
        batch.samples.fill(self.samples[lane]);
        for (own, column) in batch.swept.iter().zip(&self.swept) {
            own.fill(0, column.get(0, lane));
        }
        batch
    }

    /// Its packs.
    pub fn width(&self) -> usize {
        self.samples.len() / LANES
    }

    #[inline]
    pub fn value(&self, param: Param, lane: usize) -> f64 {
        param.swept.map_or(param.value, |path| self.swept[path].get(0, lane))
    }

    /// Ends a lane's run. The earliest end stands, whatever the order in which they are noticed.
    pub fn end(&self, lane: usize, status: Status) {
        let mut statuses = self.statuses.borrow_mut();
        let Some(current) = statuses.get_mut(lane) else { return };
        let (rows, known) = (status.rows(u64::MAX), current.rows(u64::MAX));
        let spoils_last_row = rows == known && matches!(current, Status::Done { .. } | Status::Timeout { .. });
        if rows < known || spoils_last_row && matches!(status, Status::Diverged { .. } | Status::Error { .. }) {
            *current = status;
            self.shortest.update(|shortest| shortest.min(rows));
            let end = if lane + 1 == self.runs.len() { self.rows.len() } else { lane + 1 };
            self.rows[lane..end].iter().for_each(|own| own.set(rows));
            self.horizon.set(self.rows.iter().map(Cell::get).max().unwrap_or(0));
        }
    }

    pub fn statuses(&self) -> Ref<'_, [Status]> {
        Ref::map(self.statuses.borrow(), Vec::as_slice)
    }

    /// How many of a timeline's `rows` a lane has, as far as is known.
    #[inline]
    pub fn rows_of(&self, lane: usize, rows: u64) -> u64 {
        self.rows[lane.min(self.rows.len() - 1)].get().min(rows)
    }

    /// Whether any run ended before this row.
    #[inline]
    pub fn any_ended_before(&self, row: u64) -> bool {
        row >= self.shortest.get()
    }

    /// Whether every run ended before this row.
    pub fn ended_before(&self, row: u64) -> bool {
        row >= self.horizon.get()
    }

    /// Whether the campaign was told to stop. A hook that can take long asks as it goes.
    pub fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// The swept paths that a scope reads, each copied into its memory as a batch begins.
#[derive(Default)]
pub struct SweptColumns(RefCell<BTreeMap<usize, (Column, Id)>>);

impl SweptColumns {
    pub fn value<'s>(&self, scope: &'s Scope, param: Param) -> Value<'s> {
        let Some(path) = param.swept else { return scope.fixed(param.value) };
        let mut columns = self.0.borrow_mut();
        let (_, id) = columns.entry(path).or_insert_with(|| {
            let column = scope.memory.held();
            let id = scope.swept(&column, param.value).id;
            (column, id)
        });
        scope.value(*id)
    }

    pub fn load(&self, batch: &Batch) {
        for (&path, (column, _)) in self.0.borrow().iter() {
            column.copy(0, &batch.swept[path]);
        }
    }
}
