//! How far today's engine is from the outcomes that another revision of it stored.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

use super::{ENGINE, Evidence, Outcomes, Outline, STATUSES};
use crate::Result;
use crate::judge::Verdict;
use crate::table::Filter;

/// The words name no more values than this.
const MOST_NAMED: usize = 12;

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Drift {
    /// The revision that the evidence was made by, and today's.
    pub stored_engine: u32,
    pub engine: u32,
    /// How many runs were simulated again, and how many of them have another status or another verdict on a check.
    pub runs: u64,
    pub changed_runs: u64,
    /// What changed in the first of those.
    pub first_change: Option<String>,
    /// The largest difference in each metric and in what each requirement measured, where there is any.
    pub largest: BTreeMap<String, f64>,
    /// The campaign's verdict by today's engine, if all of it was simulated again.
    pub verdict: Option<Verdict>,
}

/// Infinite if only one of the two is a finite number.
fn distance(a: f64, b: f64) -> f64 {
    match (a - b).abs() {
        _ if a == b || a.is_nan() && b.is_nan() => 0.0,
        distance if distance.is_nan() => f64::INFINITY,
        distance => distance,
    }
}

impl Drift {
    /// An empty record, if the evidence is of another revision than today's.
    pub fn of(evidence: &Evidence) -> Option<Self> {
        let stored_engine = evidence.campaign.engine;
        (stored_engine != ENGINE).then(|| Self { stored_engine, engine: ENGINE, ..Self::default() })
    }

    /// Compares stored runs with the same runs in evidence that judged them again.
    pub fn of_judged(stored: &Evidence, judged: &Evidence) -> Result<Option<Self>> {
        let Some(mut drift) = Self::of(stored).filter(|_| judged.campaign.engine == ENGINE) else { return Ok(None) };
        let judged_parts = judged.parts()?;
        for part in stored.parts()? {
            for &other in &judged_parts {
                let first = part.start.max(other.start);
                let end = part.end.min(other.end).min(stored.outline().first_search());
                if first < end {
                    let runs = Filter::Runs(first, end - 1);
                    let before = Outcomes::read(&stored.path, stored.outline(), part, runs)?;
                    let after = Outcomes::read(&judged.path, judged.outline(), other, runs)?;
                    drift.compare((stored.outline(), &before), (judged.outline(), &after));
                }
            }
        }
        Ok(Some(drift))
    }

    /// Adds runs that were simulated again. Only the values and requirements that both outlines have are compared.
    pub fn compare(&mut self, (stored, before): (&Outline, &Outcomes), (today, after): (&Outline, &Outcomes)) {
        for (name, old) in stored.value_columns().zip(&before.values) {
            if let Some((_, new)) = today.value_columns().zip(&after.values).find(|column| column.0 == name) {
                self.widen(name, old.iter().zip(new).map(|(&a, &b)| distance(a, b)).fold(0.0, f64::max));
            }
        }
        let places: Vec<Option<usize>> =
            stored.requirements.iter().map(|old| today.requirements.iter().position(|new| new == old)).collect();
        for ((row, old_checks), (_, new_checks)) in before.rows().zip(after.rows()) {
            let run = before.run[row];
            let [old, new] = [before, after].map(|outcomes| STATUSES[outcomes.status[row] as usize]);
            let mut change = (old != new).then(|| format!("run {run}: its status was `{old}` and is now `{new}`"));
            for old_check in old_checks {
                let requirement = before.checks.requirement[old_check] as usize;
                let Some(place) = places[requirement] else { continue };
                let Ok(offset) = after.checks.requirement[new_checks.clone()].binary_search(&(place as i32)) else {
                    continue;
                };
                let (old, new) = (before.check(old_check), after.check(new_checks.start + offset));
                let id = &stored.requirements[requirement].id;
                self.widen(id, distance(old.measured, new.measured));
                if old.verdict != new.verdict {
                    let (old, new) = (old.verdict.name(), new.verdict.name());
                    change.get_or_insert_with(|| format!("run {run}: {id} was {old} and is now {new}"));
                }
            }
            self.runs += 1;
            self.changed_runs += u64::from(change.is_some());
            self.first_change = self.first_change.take().or(change);
        }
    }

    /// Adds the record of later runs.
    pub fn merge(&mut self, later: Self) {
        self.runs += later.runs;
        self.changed_runs += later.changed_runs;
        self.first_change = self.first_change.take().or(later.first_change);
        for (name, distance) in later.largest {
            self.widen(&name, distance);
        }
    }

    fn widen(&mut self, name: &str, distance: f64) {
        if distance > self.largest.get(name).copied().unwrap_or(0.0) {
            self.largest.insert(name.into(), distance);
        }
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { stored_engine, engine, runs, changed_runs, .. } = self;
        write!(
            out,
            "This evidence was made by revision {stored_engine} of the engine, and was simulated again by revision \
             {engine}. The outcome changed in {changed_runs} of {runs} run{}",
            if *runs == 1 { "" } else { "s" }
        )?;
        if let Some(change) = &self.first_change {
            write!(out, " ({change})")?;
        }
        let name = |(name, distance): (&String, &f64)| format!("{name} by {distance:.1e}");
        let mut named: Vec<String> = self.largest.iter().take(MOST_NAMED).map(name).collect();
        if self.largest.len() > MOST_NAMED {
            named.push(format!("and {} more", self.largest.len() - MOST_NAMED));
        }
        match named.is_empty() {
            true => write!(out, ". No value differs."),
            false => write!(out, ". The values differ at most: {}.", named.join(", ")),
        }
    }
}
