//! What a campaign's reader should know beside its verdicts.

use std::collections::BTreeSet;

use super::{Evidence, Limit, Manifest, Resumption, StoredRun, StoredRuns, Tally};
use crate::Result;
use crate::judge::{NEVER_MATTERED, Verdict};
use crate::plan::{Metric, figure};

/// The worst runs of so many failing requirements are looked at.
const MOST_RUNS: usize = 12;

impl Evidence {
    /// Whether a run reached a limit. Without its trace, that is known only of `command`.
    fn reached(&self, stored: &mut StoredRuns, run: u64, limit: &Limit) -> Result<bool> {
        let outline = self.outline();
        let reaches = |stretch: StoredRun| {
            stretch
                .signal(outline, &limit.signal)
                .is_some_and(|values| values.iter().any(|&value| limit.is_reached_by(value)))
        };
        let stretches = stored.stretches(run, reaches)?;
        if !stretches.is_empty() || limit.signal != "command" {
            return Ok(stretches.contains(&true));
        }
        let column = outline.value_columns().position(|name| name == Metric::PeakCommand.name());
        Ok(limit.is_reached_by(self.outcome(run)?.values[column.expect("it is a standard metric")][0]))
    }

    /// A note for each limit that the plan never set, and that a failing run reached.
    fn default_limits_reached(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let worst = manifest
            .summary
            .requirements
            .iter()
            .filter(|found| found.verdict != Verdict::Pass)
            .flat_map(|found| &found.worst);
        let failing = worst.filter(|worst| matches!(worst.verdict, Verdict::Fail | Verdict::Inconclusive));
        let runs: BTreeSet<u64> = failing.take(MOST_RUNS).map(|worst| worst.run).collect();
        let (mut stored, mut named, mut notes) = (StoredRuns::new(self)?, BTreeSet::new(), Vec::new());
        for run in runs {
            for (path, limit) in &self.outline().scenarios[self.scenario_of(run)?].default_limits {
                if !named.contains(path) && self.reached(&mut stored, run, limit)? {
                    named.insert(path);
                    let (signal, value) = (&limit.signal, figure(limit.high));
                    notes.push(format!(
                        "In run {run}, `{signal}` reached `{path}`, a limit of {value} by default that the plan never set; set it if the real one differs."
                    ));
                }
            }
        }
        Ok(notes)
    }

    /// Gives a manifest its notes, once the tables are written.
    pub fn annotate(&self, manifest: &mut Manifest, tally: &Tally) -> Result<()> {
        manifest.notes = self.default_limits_reached(manifest)?;
        if !matches!(manifest.summary.verdict, Verdict::Error | Verdict::Partial) {
            manifest.notes.extend(tally.sameness.notes(self.outline()));
        }
        for (found, &idle) in manifest.summary.requirements.iter().zip(&tally.idle) {
            if idle > 0 && idle == found.checks.total {
                manifest.notes.push(format!("In every run of `{}`, {NEVER_MATTERED}.", found.id));
            }
        }
        if manifest.round_trip.is_some_and(|trips| trips.count == tally.seen.replies_with_two_decimals) {
            let note = "Every reply of the device had two decimals, as Arduino's `print` gives by default, which rounds its command; print 6 or more.";
            manifest.notes.push(note.into());
        }
        manifest.resumed = self.resumptions()?;
        for Resumption { at, runs, causes } in &manifest.resumed {
            manifest.notes.push(format!("Resumed at {at}, to do {runs} of the runs again: {}", causes.join("; ")));
        }
        Ok(())
    }
}
