//! Work that goes on in the background, to be polled, followed or stopped.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Sse, sse};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use utoipa::{IntoParams, ToSchema};

use super::guard::{Body, Failure, Reply};
use super::project::PlanRequest;
use super::simulate::{Curves, Shot};
use super::{App, State, lock};
use crate::campaign::{Event, Rows, Settings};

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
struct JobState {
    status: JobStatus,
    error: Option<String>,
    scenario: Option<String>,
    seq: u64,
    /// The run that the live rows belong to.
    run: Option<u64>,
    live: Curves,
    progress: Progress,
    result: Option<Arc<Box<RawValue>>>,
}

struct Job {
    id: String,
    kind: String,
    stop: Arc<AtomicBool>,
    state: Mutex<JobState>,
}

#[derive(Serialize, ToSchema)]
pub struct JobView {
    id: String,
    kind: String,
    status: JobStatus,
    error: Option<String>,
    /// The scenario that `live` belongs to.
    scenario: Option<String>,
    /// How many scenarios have begun.
    seq: u64,
    /// That scenario's rows so far.
    n: usize,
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
                (Some(rows.run), Some(rows.scenario.name.text.clone()), self.seq + 1, Curves::default());
        }
        if self.run == Some(rows.run) && self.live.t.len() < MOST_LIVE_ROWS {
            let Curves { t, y, u, setpoint } = &mut self.live;
            t.extend(rows.times);
            y.extend(rows.signal("measurement").unwrap_or_default());
            u.extend(rows.signal("command").unwrap_or_default());
            *setpoint = rows.signal("setpoint").and_then(|values| values.last().copied());
        }
    }
}

impl Job {
    fn hear(&self, event: Event) {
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
    fn view(&self, since: usize, seq: Option<u64>) -> JobView {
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

    fn is_running(&self) -> bool {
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
    fn add(&self, kind: String) -> Reply<Arc<Job>> {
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

    fn find(&self, id: &str) -> Reply<Arc<Job>> {
        lock(&self.all).iter().find(|job| job.id == id).cloned().ok_or_else(|| Failure::missing(format!("job `{id}`")))
    }

    pub fn stop_all(&self) {
        lock(&self.all).iter().for_each(|job| job.stop.store(true, Ordering::Relaxed));
    }
}

type Work = Box<dyn FnOnce(&App, Settings) -> Reply<Box<RawValue>> + Send>;

fn work<T: Serialize>(work: impl FnOnce(&App, Settings) -> Reply<T> + Send + 'static) -> Work {
    Box::new(|app, settings| to_raw_value(&work(app, settings)?).map_err(|_| Failure::bug()))
}

/// Reads a job's plan, so that a bad one is refused before there is a job.
fn prepare(app: &App, request: PlanRequest) -> Reply<Work> {
    let realtime = request.realtime.unwrap_or_default();
    Ok(match request.kind.as_deref().unwrap_or("simulate") {
        "simulate" => {
            Shot::new(app, &request.with_step()?).map(|shot| work(move |_, settings| shot.simulate(settings)))?
        }
        "preview" => Shot::new(app, &request).map(|shot| work(move |_, settings| shot.preview(settings)))?,
        "campaign" => {
            let plan = app.project.plan(&request, None)?;
            // Live rows show one scenario at a time.
            let jobs = (plan.runs_per_scenario() == 1).then_some(1);
            work(move |app, settings| app.campaign(&plan, &Settings { realtime, jobs, ..settings }))
        }
        "tune" => {
            let (source, options) = app.project.sources(&request)?;
            crate::plan::Plan::read(source.clone(), &options)?;
            work(move |app, settings| super::design::tune(app, &source, &options, &settings))
        }
        other => {
            return Err(Failure::bad(format!(
                "there is no kind of job `{other}`; choose from `simulate`, `preview`, `campaign` and `tune`"
            )));
        }
    })
}

#[derive(Serialize, ToSchema)]
pub struct Started {
    id: String,
}

#[utoipa::path(post, path = "/api/jobs", request_body = PlanRequest, responses((status = 200, body = Started)))]
pub async fn start(app: State, Body(request): Body<PlanRequest>) -> Reply<Json<Started>> {
    let (app, kind) = (app.0, request.kind.clone().unwrap_or("simulate".into()));
    let work = app.clone().work_in(app.quick.clone(), |app, _| prepare(app, request)).await?;
    let job = app.jobs.add(kind)?;
    let (id, listener) = (job.id.clone(), job.clone());
    let settings = Settings {
        live: true,
        stop: job.stop.clone(),
        listener: Arc::new(move |event| listener.hear(event)),
        ..app.settings.clone()
    };
    let task = tokio::task::spawn_blocking(move || work(&app, settings));
    tokio::spawn(async move {
        let outcome = task.await.unwrap_or_else(|_| Err(Failure::bug()));
        let mut state = lock(&job.state);
        (state.status, state.error, state.result) = match (outcome, job.stop.load(Ordering::Relaxed)) {
            (outcome, true) => (JobStatus::Stopped, None, outcome.ok().map(Arc::new)),
            (Ok(result), false) => (JobStatus::Done, None, Some(Arc::new(result))),
            (Err(failure), false) => (JobStatus::Error, Some(failure.error), None),
        };
    });
    Ok(Json(Started { id }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Since {
    /// The first live row wanted.
    since: Option<usize>,
}

#[utoipa::path(get, path = "/api/jobs/{id}", params(("id" = String, Path), Since), responses((status = 200, body = JobView)))]
pub async fn poll(app: State, Path(id): Path<String>, Query(Since { since }): Query<Since>) -> Reply {
    let job = app.jobs.find(&id)?;
    tokio::task::spawn_blocking(move || super::guard::json(&job.view(since.unwrap_or(0), None)))
        .await
        .map_err(|_| Failure::bug())
}

/// The job about 30 times a second until it ends, each time with the rows that are new.
#[utoipa::path(get, path = "/api/jobs/{id}/events", params(("id" = String, Path)), responses((status = 200, body = JobView, content_type = "text/event-stream")))]
pub async fn events(app: State, Path(id): Path<String>) -> Reply {
    let (job, (sender, receiver)) = (app.jobs.find(&id)?, tokio::sync::mpsc::channel(1));
    tokio::spawn(async move {
        let (mut since, mut seq, mut running) = (0, 0, true);
        while running {
            let view = job.view(since, Some(seq));
            (since, seq, running) = (view.n, view.seq, view.status == JobStatus::Running);
            let Ok(Ok(event)) = tokio::task::spawn_blocking(|| sse::Event::default().json_data(view)).await else {
                return;
            };
            running &= sender.send(event).await.is_ok();
            tokio::time::sleep(Duration::from_millis(if running { 30 } else { 0 })).await;
        }
    });
    Ok(Sse::new(ReceiverStream::new(receiver).map(Ok::<_, Infallible>)).into_response())
}

#[derive(Serialize, ToSchema)]
pub struct Stopping {
    id: String,
    stopping: bool,
}

#[utoipa::path(delete, path = "/api/jobs/{id}", params(("id" = String, Path)), responses((status = 200, body = Stopping)))]
pub async fn stop(app: State, Path(id): Path<String>) -> Reply<Json<Stopping>> {
    app.jobs.find(&id)?.stop.store(true, Ordering::Relaxed);
    Ok(Json(Stopping { id, stopping: true }))
}
