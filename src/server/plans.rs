//! The project's plans: finding, opening and checking them.

use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::State;
use super::guard::{Body, Failure, Reply};
use super::project::PlanRequest;
use crate::evidence::{Inputs, Outline};
use crate::examples::{self, Example};
use crate::plan::{self, Diagnostic, Source};
use crate::report::CircuitView;

/// How deep into the project, and through how many entries, files are looked for.
const DEEPEST: usize = 5;
const MOST_ENTRIES: usize = 20_000;

/// A plan in the project.
#[derive(Serialize, ToSchema)]
pub struct PlanFile {
    path: String,
    folder: String,
    plan: Value,
    /// The file as it was written, comments and all.
    text: String,
}

impl super::App {
    fn plan_file(&self, path: &str) -> Reply<PlanFile> {
        let source = self.project.source(path)?;
        Ok(PlanFile {
            path: path.to_owned(),
            folder: self.project.relative(&source.folder),
            text: source.text.clone(),
            plan: plan::document_of(source)?,
        })
    }
}

/// Copies an example into the project, unless it is there already.
#[utoipa::path(post, path = "/api/examples/{name}", params(("name" = String, Path)), responses((status = 200, body = PlanFile)))]
pub async fn copy_example(app: State, Path(name): Path<String>, Body(_): Body<Value>) -> Reply {
    app.0
        .answer(move |app, _| {
            let example = Example::named(&name).map_err(|_| Failure::missing(format!("example `{name}`")))?;
            let path = format!("{}/{}", example.name, examples::PLAN);
            if !app.project.folder.join(&path).exists() {
                example.write(&app.project.folder.join(example.name))?;
            }
            app.plan_file(&path)
        })
        .await
}

#[derive(Serialize, ToSchema)]
pub struct Files {
    folder: String,
    plans: Vec<String>,
    /// C files, FMUs and logs.
    sources: Vec<String>,
}

impl super::project::Project {
    /// The project's files with these endings, less those of evidence, builds and packages.
    fn files(&self, endings: &[&str]) -> Vec<String> {
        let is_own = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let foreign =
                ["artifacts", "node_modules", "target", "site-packages"].contains(&&*name) || name.starts_with('.');
            entry.depth() == 0
                || !(foreign || entry.file_type().is_dir() && entry.path().join(crate::evidence::CAMPAIGN).exists())
        };
        let entries = walkdir::WalkDir::new(&self.folder)
            .max_depth(DEEPEST)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_own)
            .flatten()
            .take(MOST_ENTRIES);
        let wanted = |entry: &walkdir::DirEntry| {
            entry.file_type().is_file()
                && entry
                    .path()
                    .extension()
                    .is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
        };
        entries.filter(wanted).map(|entry| self.relative(entry.path())).collect()
    }
}

#[utoipa::path(get, path = "/api/files", responses((status = 200, body = Files)))]
pub async fn files(app: State) -> Reply {
    app.0
        .answer(|app, _| {
            let project = &app.project;
            Ok(Files {
                folder: project.folder.display().to_string(),
                plans: project.files(&["yaml", "yml"]),
                sources: project.files(&["c", "fmu", "csv", "parquet"]),
            })
        })
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PathQuery {
    path: String,
}

#[utoipa::path(get, path = "/api/plan", operation_id = "open_plan", params(PathQuery), responses((status = 200, body = PlanFile)))]
pub async fn open(app: State, Query(query): Query<PathQuery>) -> Reply {
    app.0.answer(move |app, _| app.plan_file(&query.path)).await
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PlanText {
    yaml: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PlanDocument {
    plan: Value,
}

/// YAML to the document as written. Nothing is checked but its syntax.
#[utoipa::path(post, path = "/api/plan/parse", request_body = PlanText, responses((status = 200, body = PlanDocument)))]
pub async fn parse(app: State, Body(PlanText { yaml }): Body<PlanText>) -> Reply {
    app.0
        .answer(move |app, _| match plan::document_of(Source::new("plan", &yaml, &app.project.folder))? {
            plan @ Value::Object(_) => Ok(PlanDocument { plan }),
            _ => Err(Failure::bad("a plan is a map with a `plant`, `scenarios` and `requirements`")),
        })
        .await
}

#[utoipa::path(post, path = "/api/plan/dump", request_body = PlanDocument, responses((status = 200, body = PlanText)))]
pub async fn dump(app: State, Body(PlanDocument { plan }): Body<PlanDocument>) -> Reply {
    app.0.answer(move |_, _| Ok(PlanText { yaml: plan::yaml(&plan) })).await
}

#[derive(Default, Serialize, ToSchema)]
pub struct Checked {
    ok: bool,
    diagnostics: Vec<Diagnostic>,
    outline: Option<Outline>,
    /// The plan with its defaults filled in.
    resolved: Option<Value>,
    /// The wiring of each scenario.
    circuits: Vec<CircuitView>,
    /// Rows in all runs together.
    rows: u64,
    /// The hash that a campaign of this plan and its files would have now.
    hash: Option<String>,
}

#[utoipa::path(post, path = "/api/plan/check", request_body = PlanRequest, responses((status = 200, body = Checked)))]
pub async fn check(app: State, Body(request): Body<PlanRequest>) -> Reply {
    app.0
        .answer(move |app, _| {
            Ok(match app.project.plan(&request, None) {
                Err(refusal) => Checked { diagnostics: refusal.0, ..Checked::default() },
                Ok(plan) => {
                    let resolved = Some(plan.document(&|path| app.project.relative(path)));
                    Checked {
                        ok: true,
                        diagnostics: Vec::new(),
                        outline: Some(Outline::of(&plan)),
                        resolved,
                        circuits: plan.scenarios.iter().map(CircuitView::of).collect(),
                        rows: plan.rows(),
                        hash: Inputs::of(&plan).ok().map(|inputs| inputs.hash()),
                    }
                }
            })
        })
        .await
}
