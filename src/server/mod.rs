//! The REST API and the studio's files, for this computer alone. The only user of tokio.

mod app;
mod assets;
mod board;
mod catalog;
mod curves;
mod design;
mod evidence;
mod guard;
mod job_list;
mod jobs;
mod listing;
mod plans;
mod project;
mod simulate;

use std::net::TcpListener;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use tokio::sync::Semaphore;
use utoipa::OpenApi;

pub use assets::has_studio;

use crate::campaign::Settings;
use app::{App, State};

/// How many requests may compute at once, of the quick kinds and of campaigns. The others wait their turn.
const QUICK_AT_ONCE: usize = 8;
const CAMPAIGNS_AT_ONCE: usize = 4;
const QUERIES_AT_ONCE: usize = 2;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "XiLoop",
        description = "Errors are `Failure`, with status 400, 403, 404, 409, 413, 415, 429 or 500. Numbers that are not finite are null."
    ),
    paths(
        catalog::health,
        catalog::catalog,
        catalog::ports,
        catalog::examples,
        plans::copy_example,
        plans::files,
        plans::open,
        plans::parse,
        plans::dump,
        plans::check,
        board::firmware,
        board::start_firmware,
        board::stop_firmware,
        simulate::simulate,
        simulate::preview,
        simulate::campaign,
        design::bode,
        jobs::start,
        jobs::poll,
        jobs::events,
        jobs::stop,
        evidence::list,
        evidence::open,
        evidence::run,
        evidence::csv,
        evidence::report,
        evidence::verify,
        evidence::query,
        evidence::map,
        evidence::diff,
    ),
    components(schemas(guard::Failure, design::TuneReply))
)]
struct Api;

pub fn openapi() -> utoipa::openapi::OpenApi {
    Api::openapi()
}

fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/openapi.json", get(async || Json(openapi())))
        .route("/api/health", get(catalog::health))
        .route("/api/catalog", get(catalog::catalog))
        .route("/api/ports", get(catalog::ports))
        .route("/api/examples", get(catalog::examples))
        .route("/api/examples/{name}", post(plans::copy_example))
        .route("/api/files", get(plans::files))
        .route("/api/plan", get(plans::open))
        .route("/api/plan/parse", post(plans::parse))
        .route("/api/plan/dump", post(plans::dump))
        .route("/api/plan/check", post(plans::check))
        .route("/api/firmware", get(board::firmware).post(board::start_firmware).delete(board::stop_firmware))
        .route("/api/simulate", post(simulate::simulate))
        .route("/api/preview", post(simulate::preview))
        .route("/api/bode", post(design::bode))
        .route("/api/campaign", post(simulate::campaign))
        .route("/api/jobs", post(jobs::start))
        .route("/api/jobs/{id}", get(jobs::poll).delete(jobs::stop))
        .route("/api/jobs/{id}/events", get(jobs::events))
        .route("/api/evidence", get(evidence::list))
        .route("/api/evidence/{id}", get(evidence::open))
        .route("/api/evidence/{id}/runs/{run}", get(evidence::run))
        .route("/api/evidence/{id}/runs/{run}/csv", get(evidence::csv))
        .route("/api/evidence/{id}/verify", post(evidence::verify))
        .route("/api/evidence/{id}/query", post(evidence::query))
        .route("/api/evidence/{id}/map", get(evidence::map))
        .route("/api/evidence/{id}/{report}", get(evidence::report))
        .route("/api/diff", get(evidence::diff))
        .fallback(assets::serve)
        .layer(middleware::from_fn(guard::guard))
}

/// Serves the project in `folder` until `settings.stop` is set.
pub fn serve(listener: TcpListener, folder: &Path, settings: &Settings) -> std::io::Result<()> {
    let app = Arc::new(App {
        project: project::Project::new(folder, &settings.reading())?,
        settings: settings.clone(),
        jobs: job_list::Jobs::default(),
        board: Mutex::default(),
        listed: Mutex::default(),
        quick: Arc::new(Semaphore::new(QUICK_AT_ONCE)),
        campaigns: Arc::new(Semaphore::new(CAMPAIGNS_AT_ONCE)),
        queries: Arc::new(Semaphore::new(QUERIES_AT_ONCE)),
    });
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        let stopped = async {
            while !settings.stop.load(Ordering::Relaxed) {
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
        };
        tokio::select! {
            served = axum::serve(listener, routes().with_state(app.clone())) => served,
            () = stopped => Ok(()),
        }
    });
    // Campaigns keep their finished parts and end their children, if they are given a moment.
    app.jobs.stop_all();
    runtime.shutdown_timeout(Duration::from_secs(2));
    served
}
