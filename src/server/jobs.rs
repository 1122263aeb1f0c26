//! Work that goes on in the background, to be polled, followed or stopped.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Sse, sse};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use utoipa::{IntoParams, ToSchema};

use super::guard::{Body, Failure, Reply};
use super::job_list::{JobStatus, JobView};
use super::project::PlanRequest;
use super::simulate::Shot;
use super::{App, State};
use crate::campaign::Settings;
use crate::lock;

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
