//! The jobs that are running or have lately run, and how far each has come.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::curves::Curves;
use super::guard::{Failure, Reply};
use crate::campaign::{Event, Rows};
use crate::lock;

/// The most jobs that run at once, that are remembered, and that keep their live rows.
const MOST_RUNNING: usize = 16;
const MOST_KEPT: usize = 64;
const MOST_WITH_ROWS: usize = 24;
/// A job's live rows stop at this many in a scenario. Its result does not depend on them.
const MOST_LIVE_ROWS: usize = 500_000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    #[default]
    Running,
    Done,
    Stopped,
    Error,
}

#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub struct Progress {
    runs: u64,
    total_runs: u64,
    rows: u64,
    total_rows: u64,
}

#[derive(Default)]
pub struct JobState {
    pub status: JobStatus,
    pub error: Option<String>,
    pub scenario: Option<String>,
    pub seq: u64,
    /// The run that the live rows belong to.
    pub run: Option<u64>,
    pub live: Curves,
    pub progress: Progress,
    pub result: Option<Arc<Box<RawValue>>>,
}

pub struct Job {
    pub id: String,
    pub kind: String,
    pub stop: Arc<AtomicBool>,
    pub state: Mutex<JobState>,
}

#[derive(Serialize, ToSchema)]
pub struct JobView {
    id: String,
    kind: String,
    pub status: JobStatus,
    error: Option<String>,
    /// The scenario that `live` belongs to.
    scenario: Option<String>,
    /// How many scenarios have begun.
    pub seq: u64,
    /// That scenario's rows so far.
    pub n: usize,
    live: Curves,
    progress: Progress,
    /// What the endpoint of the job's kind would have answered.
    #[schema(value_type = Option<serde_json::Value>)]
    result: Option<Arc<Box<RawValue>>>,
}

impl JobState {
    fn take_in(&mut self, rows: &Rows) {
        if rows.trace.first == 0 {
            (self.run, self.scenario, self.seq, self.live) =
                (Some(rows.run), Some(rows.scenario.into()), self.seq + 1, Curves::default());
        }
        if self.run == Some(rows.run) && self.live.t.len() < MOST_LIVE_ROWS {
            let Curves { t, y, u, setpoint } = &mut self.live;
            t.extend(rows.times);
            y.extend(rows.signal(rows.signals.measurement).unwrap_or_default());
            u.extend(rows.signal(rows.signals.command).unwrap_or_default());
            *setpoint = rows.signal(rows.signals.setpoint).and_then(|values| values.last().copied());
        }
    }
}

impl Job {
    pub fn hear(&self, event: Event) {
        let mut state = lock(&self.state);
        match event {
            Event::Started { runs, rows, .. } => {
                state.progress = Progress { runs: runs.0, total_runs: runs.1, rows: rows.0, total_rows: rows.1 }
            }
            Event::Progress { runs, rows } => {
                let Progress { total_runs, total_rows, .. } = state.progress;
                (state.progress.runs, state.progress.rows) =
                    (total_runs.min(state.progress.runs + runs), total_rows.min(state.progress.rows + rows));
            }
            Event::Rows(rows) => state.take_in(rows),
            Event::Finishing => {}
        }
    }

    /// The job, with its live rows from `since` on; or all of them, if its scenario is no longer number `seq`.
    pub fn view(&self, since: usize, seq: Option<u64>) -> JobView {
        let state = lock(&self.state);
        let from = |values: &[f64]| {
            values.get(if seq.is_none_or(|seq| seq == state.seq) { since } else { 0 }..).unwrap_or_default().to_vec()
        };
        let Curves { t, y, u, setpoint } = &state.live;
        JobView {
            id: self.id.clone(),
            kind: self.kind.clone(),
            status: state.status,
            error: state.error.clone(),
            scenario: state.scenario.clone(),
            seq: state.seq,
            n: t.len(),
            live: Curves { t: from(t), y: from(y), u: from(u), setpoint: *setpoint },
            progress: state.progress,
            result: state.result.clone(),
        }
    }

    pub fn is_running(&self) -> bool {
        lock(&self.state).status == JobStatus::Running
    }
}

#[derive(Default)]
pub struct Jobs {
    /// Oldest first.
    all: Mutex<VecDeque<Arc<Job>>>,
    started: AtomicU64,
}

impl Jobs {
    pub fn add(&self, kind: String) -> Reply<Arc<Job>> {
        let mut all = lock(&self.all);
        if all.iter().filter(|job| job.is_running()).count() >= MOST_RUNNING {
            return Err(Failure::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!("{MOST_RUNNING} jobs are running; wait for one, or stop it"),
            ));
        }
        all.iter()
            .rev()
            .skip(MOST_WITH_ROWS)
            .filter(|job| !job.is_running())
            .for_each(|job| lock(&job.state).live = Curves::default());
        if let Some(oldest) = all.iter().position(|job| !job.is_running()).filter(|_| all.len() >= MOST_KEPT) {
            all.remove(oldest);
        }
        let id = (self.started.fetch_add(1, Ordering::Relaxed) + 1).to_string();
        let job = Arc::new(Job { id, kind, stop: Arc::default(), state: Mutex::default() });
        all.push_back(job.clone());
        Ok(job)
    }

    pub fn find(&self, id: &str) -> Reply<Arc<Job>> {
        lock(&self.all).iter().find(|job| job.id == id).cloned().ok_or_else(|| Failure::missing(format!("job `{id}`")))
    }

    pub fn stop_all(&self) {
        lock(&self.all).iter().for_each(|job| job.stop.store(true, Ordering::Relaxed));
    }
}
