//! The evidence under the project's `artifacts`.

use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::IntoResponse;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::guard::{Body, Failure, Reply, json};
use super::listing::{EvidenceEntry, Listed};
use super::simulate::{POINTS, id_of};
use super::{App, State};
use crate::campaign::{self, Settings};
use crate::evidence::{
    self, CAMPAIGN, CampaignFile, Diff, Drift, Evidence, MANIFEST, Manifest, Part, StoredRun, StoredRuns, Verification,
};
use crate::isolate::{self, QueryReply};
use crate::lock;
use crate::report::{self, CircuitView, PassMap, Report, RunView, Template};
use crate::{Error, plan, table};

const MOST_ROWS: u32 = 10_000;
const MOST_TRACE_ROWS: u64 = 10_000_001;

/// A plan whose files are larger than this is not read just to draw a run.
const MOST_INPUT_BYTES: u64 = 16 << 20;

impl App {
    fn evidence(&self, id: &str) -> Reply<Evidence> {
        let is_name = !id.contains(['/', '\\']) && id != "..";
        let folder =
            self.project.resolve(&format!("artifacts/{id}")).filter(|folder| is_name && folder.join(CAMPAIGN).exists());
        Ok(Evidence::open(&folder.ok_or_else(|| Failure::missing(format!("evidence `{id}`")))?)?)
    }
}

/// A manifest that has not been edited. Hashing the other files is left to `verify`.
fn trusted(evidence: &Evidence) -> Option<&Manifest> {
    evidence.require_intact(|name| name == CAMPAIGN).ok()
}

#[utoipa::path(get, path = "/api/evidence", responses((status = 200, body = Vec<EvidenceEntry>)))]
pub async fn list(app: State) -> Reply {
    app.0
        .answer(|app, _| {
            let folders = std::fs::read_dir(app.project.folder.join("artifacts")).into_iter().flatten().flatten();
            let known = std::mem::take(&mut *lock(&app.listed));
            let entry = |evidence: Evidence| EvidenceEntry {
                id: id_of(&evidence),
                name: evidence.outline().name.clone(),
                verdict: trusted(&evidence).map(|manifest| manifest.summary.verdict),
                runs: evidence.outline().runs,
                started: evidence.campaign.started,
            };
            let read = |folder: std::fs::DirEntry| {
                let stamp =
                    |name| folder.path().join(name).metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok();
                let key = (folder.file_name().into_string().ok()?, [CAMPAIGN, MANIFEST].map(stamp));
                let found = known.get(&key).cloned().or_else(|| app.evidence(&key.0).ok().map(entry))?;
                Some((key, found))
            };
            let listed: Listed = folders.par_bridge().filter_map(read).collect();
            let mut entries: Vec<_> = listed.values().cloned().collect();
            *lock(&app.listed) = listed;
            entries.sort_by(|a, b| b.started.cmp(&a.started));
            Ok(entries)
        })
        .await
}

#[derive(Serialize, ToSchema)]
pub struct EvidenceView {
    id: String,
    path: String,
    campaign: CampaignFile,
    /// Null if it is not sealed, or has changed.
    manifest: Option<Manifest>,
    /// The plan as run.
    plan: Value,
}

#[utoipa::path(get, path = "/api/evidence/{id}", operation_id = "open_evidence", params(("id" = String, Path)), responses((status = 200, body = EvidenceView)))]
pub async fn open(app: State, Path(id): Path<String>) -> Reply {
    app.0
        .answer(move |app, _| {
            let evidence = app.evidence(&id)?;
            let plan =
                evidence.plan_source().ok().and_then(|source| plan::document_of(source).ok()).unwrap_or_default();
            Ok(EvidenceView {
                id,
                path: app.project.relative(&evidence.path),
                manifest: trusted(&evidence).cloned(),
                campaign: evidence.campaign,
                plan,
            })
        })
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Trust {
    /// Whether code in the evidence may run, to replay a trace that was not kept.
    allow_code: Option<bool>,
}

fn trace(evidence: &Evidence, run: u64, trust: &Trust, settings: &Settings) -> Reply<(StoredRun, Option<Drift>)> {
    evidence.require_tables(|name| Part::of(name.as_ref()).is_none_or(|part| part.runs().contains(&run)))?;
    let outcome = evidence.outcome(run).map_err(|error| {
        if let Error::Usage(_) = error { Failure::missing(format!("run {run}")) } else { error.into() }
    })?;
    if evidence.outline().scenarios[outcome.scenario[0] as usize].rows > MOST_TRACE_ROWS {
        return Err(Failure::bad("this run is too long to hold in a reply; use `xiloop replay`"));
    }
    Ok(match StoredRuns::new(evidence)?.get(run)? {
        Some(stored) => (stored, None),
        None if outcome.status[0] >= 2 => (StoredRun::default(), None),
        None => campaign::replay(evidence, run, settings, trust.allow_code.unwrap_or_default())?,
    })
}

/// A scenario's wiring, unless its plan would be slow to read or is refused. No code in the evidence runs.
fn circuit(evidence: &Evidence, scenario: usize, settings: &Settings) -> Option<CircuitView> {
    let inputs = evidence.manifest.as_ref()?.files.keys().filter(|name| name.starts_with("inputs/"));
    let bytes: u64 = inputs.filter_map(|name| Some(evidence.path.join(name).metadata().ok()?.len())).sum();
    if bytes > MOST_INPUT_BYTES {
        return None;
    }
    let plan = evidence.plan(&crate::plan::Options { inert: true, ..settings.reading() }).ok()?;
    plan.scenarios.get(scenario).map(CircuitView::of)
}

#[utoipa::path(get, path = "/api/evidence/{id}/runs/{run}", params(("id" = String, Path), ("run" = u64, Path), Trust), responses((status = 200, body = RunView)))]
pub async fn run(app: State, Path((id, run)): Path<(String, u64)>, Query(trust): Query<Trust>) -> Reply {
    app.0
        .answer(move |app, settings| {
            let evidence = app.evidence(&id)?;
            let (trace, drift) = trace(&evidence, run, &trust, &settings)?;
            let outcome = evidence.outcome(run)?;
            let scenario = outcome.scenario[0] as usize;
            let view = RunView::new(evidence.outline(), scenario, &outcome, &[trace], POINTS);
            let notes: Vec<String> = view.note.iter().cloned().chain(drift.map(|drift| drift.to_string())).collect();
            let note = (!notes.is_empty()).then(|| notes.join("\n"));
            Ok(RunView { note, circuit: circuit(&evidence, scenario, &settings), ..view })
        })
        .await
}

/// Every row of a run.
#[utoipa::path(get, path = "/api/evidence/{id}/runs/{run}/csv", params(("id" = String, Path), ("run" = u64, Path), Trust), responses((status = 200, body = String, content_type = "text/csv")))]
pub async fn csv(app: State, Path((id, run)): Path<(String, u64)>, Query(trust): Query<Trust>) -> Reply {
    let turns = app.quick.clone();
    app.0
        .work_in(turns, move |app, settings| {
            let (evidence, mut text) = (app.evidence(&id)?, Vec::new());
            report::TraceWriter::new(&mut text, evidence.outline())
                .write(&trace(&evidence, run, &trust, &settings)?.0)
                .map_err(|_| Failure::bug())?;
            Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], text).into_response())
        })
        .await
}

/// `report.html`, `report.md` or `junit.xml`.
#[utoipa::path(get, path = "/api/evidence/{id}/{report}", params(("id" = String, Path), ("report" = String, Path)), responses((status = 200, body = String, content_type = "text/html")))]
pub async fn report(app: State, Path((id, name)): Path<(String, String)>) -> Reply {
    let turns = app.quick.clone();
    app.0
        .work_in(turns, move |app, _| {
            let evidence = app.evidence(&id)?;
            evidence.require_intact(|_| true)?;
            let (kind, text) = match name.as_str() {
                "report.html" => ("text/html; charset=utf-8", Report::new(&evidence)?.render(&Template::html(), None)?),
                "report.md" => {
                    ("text/markdown; charset=utf-8", Report::new(&evidence)?.render(&Template::markdown(), None)?)
                }
                "junit.xml" => ("application/xml", report::junit(&evidence)?),
                _ => return Err(Failure::missing(format!("report `{name}`"))),
            };
            Ok(([(header::CONTENT_TYPE, kind)], text).into_response())
        })
        .await
}

#[utoipa::path(post, path = "/api/evidence/{id}/verify", params(("id" = String, Path)), responses((status = 200, body = Verification)))]
pub async fn verify(app: State, Path(id): Path<String>, Body(_): Body<Value>) -> Reply {
    app.0.answer(move |app, _| Ok(app.evidence(&id)?.verify()?)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryRequest {
    sql: String,
}

#[utoipa::path(post, path = "/api/evidence/{id}/query", params(("id" = String, Path)), request_body = QueryRequest, responses((status = 200, body = QueryReply)))]
pub async fn query(app: State, Path(id): Path<String>, Body(QueryRequest { sql }): Body<QueryRequest>) -> Reply {
    if table::reads_files(&sql) {
        return Err(Failure::bad(
            "SQL in a request cannot read files; the tables are `runs`, `checks` and `telemetry`",
        ));
    }
    let turns = app.queries.clone();
    app.0
        .work_in(turns, move |app, settings| {
            let query = isolate::Query { folder: app.evidence(&id)?.path, sql, most_rows: MOST_ROWS };
            Ok(json(&query.run(&settings)?))
        })
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MapQuery {
    /// A path of the grid; by default its first.
    x: Option<String>,
    /// Another; by default its second.
    y: Option<String>,
    /// A requirement's id; by default all.
    requirement: Option<String>,
}

#[utoipa::path(get, path = "/api/evidence/{id}/map", params(("id" = String, Path), MapQuery), responses((status = 200, body = PassMap)))]
pub async fn map(app: State, Path(id): Path<String>, Query(MapQuery { x, y, requirement }): Query<MapQuery>) -> Reply {
    app.0
        .answer(move |app, _| {
            let evidence = app.evidence(&id)?;
            // A cell of an unfinished campaign could look green on a few of its runs.
            evidence.require_intact(|name| !name.starts_with("telemetry/"))?;
            Ok(report::pass_map(&evidence, [x.as_deref(), y.as_deref()], requirement.as_deref())?)
        })
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DiffQuery {
    before: String,
    after: String,
}

#[utoipa::path(get, path = "/api/diff", params(DiffQuery), responses((status = 200, body = Diff)))]
pub async fn diff(app: State, Query(DiffQuery { before, after }): Query<DiffQuery>) -> Reply {
    app.0.answer(move |app, _| Ok(evidence::diff(&app.evidence(&before)?, &app.evidence(&after)?)?)).await
}
