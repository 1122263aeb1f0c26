//! Traces that were kept in evidence, to be judged again.

use crate::circuit::{Origin, SignalId, Signals};
use crate::evidence::{Evidence, StoredRuns};
use crate::sim::{Batch, Status, Trace, TraceSource};
use crate::{Error, Result};

/// Stored traces, in the order of a scenario's signals.
pub(super) struct Stored<'a> {
    runs: StoredRuns<'a>,
    /// None for a derived signal, which is worked out again.
    columns: Vec<Option<usize>>,
}

impl<'a> Stored<'a> {
    pub fn new(evidence: &'a Evidence, signals: &Signals) -> Result<Self> {
        let column = |(place, name): (usize, &String)| {
            if signals.origin(SignalId(place)) == Origin::Derived {
                return Ok(None);
            }
            let found = evidence.outline().signals.iter().position(|stored| stored == name);
            found
                .map(Some)
                .ok_or_else(|| Error::damaged(&evidence.path)(format!("its telemetry has no signal `{name}`")))
        };
        Ok(Self {
            runs: StoredRuns::new(evidence)?,
            columns: signals.names().iter().enumerate().map(column).collect::<Result<_>>()?,
        })
    }
}

impl TraceSource for Stored<'_> {
    fn fetch(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> Option<Status> {
        let mut read = |run| {
            if let Some(mut stored) = self.runs.get(run)? {
                let take =
                    |column: &Option<usize>| column.map(|column| std::mem::take(&mut stored.trace.signals[column]));
                trace.signals = self.columns.iter().map(take).map(Option::unwrap_or_default).collect();
            }
            self.runs.status(run, trace.rows() as u64)
        };
        Some(read(batch.runs[lane]).unwrap_or_else(|error| Status::Error { row: 0, message: error.to_string() }))
    }
}
