//! What there is to choose from: types, ports, examples, the project's files and the virtual board.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::guard::{Body, Failure, Reply};
use super::project::PlanRequest;
use super::{State, lock};
use crate::device::{self, Port, VirtualBoard};
use crate::evidence::{Inputs, Outline};
use crate::examples::{self, Example};
use crate::plan::{self, Diagnostic, LinearModel, Metric, Quantity, Source};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How deep into the project, and through how many entries, files are looked for.
const DEEPEST: usize = 5;
const MOST_ENTRIES: usize = 20_000;

#[derive(Serialize, ToSchema)]
pub struct Health {
    ok: bool,
    version: &'static str,
}

#[utoipa::path(get, path = "/api/health", responses((status = 200, body = Health)))]
pub async fn health() -> Json<Health> {
    Json(Health { ok: true, version: VERSION })
}

#[derive(Serialize, ToSchema)]
pub struct PlantEntry {
    /// Each parameter's default; null if it has none.
    #[schema(value_type = BTreeMap<String, Value>)]
    params: Value,
    doc: String,
}

#[derive(Serialize, ToSchema)]
pub struct Catalog {
    version: &'static str,
    #[schema(value_type = BTreeMap<String, PlantEntry>)]
    plants: Value,
    /// Each type's defaults.
    #[schema(value_type = BTreeMap<String, BTreeMap<String, Value>>)]
    devices: Value,
    #[schema(value_type = BTreeMap<String, String>)]
    metrics: Value,
    ports: Vec<Port>,
    /// Whether `module:Class` can be used.
    python: bool,
    classes: ClassEntries,
}

/// The Python classes in the project.
#[derive(Serialize, ToSchema)]
pub struct ClassEntries {
    plants: BTreeMap<String, PlantEntry>,
    devices: BTreeMap<String, PlantEntry>,
}

#[utoipa::path(get, path = "/api/catalog", responses((status = 200, body = Catalog)))]
pub async fn catalog(app: State) -> Reply {
    app.0
        .answer(|app, settings| {
            let listed = |role| {
                let classes = settings.classes.iter().flat_map(|classes| classes.list(&app.project.folder, role));
                classes
                    .map(|(name, params)| {
                        (
                            name,
                            PlantEntry {
                                params: params.into_iter().collect(),
                                doc: "A Python class in the project.".into(),
                            },
                        )
                    })
                    .collect()
            };
            let default = |(name, quantity): (String, Quantity)| match quantity {
                Quantity::Number(number) => (name, json!(number.value)),
                Quantity::List(terms) => {
                    (name, terms.iter().map(|term| term.value.to_string()).collect::<Vec<_>>().join(" ").into())
                }
                Quantity::Matrix(_) => (name, Value::Null),
            };
            let linear = LinearModel::ALL.map(|model| {
                (
                    model.name(),
                    json!(PlantEntry {
                        params: model.defaults().0.into_iter().map(default).collect(),
                        doc: model.doc().into()
                    }),
                )
            });
            let others = [("equations", "Any dynamics, written in the plan."), ("fmu", "An FMI 2 or 3 co-simulation.")]
                .map(|(name, doc)| (name, json!({"params": {}, "doc": doc})));
            let devices = json!({
                "pid": plan::PID_PARAMS.iter().take(4).map(|param| (param.0, param.1)).collect::<Value>(),
                "equations": {},
                "fmu": {},
            "c": {},
                "process": {},
                "socket": {"host": "127.0.0.1", "port": 5555},
                "serial": {"port": "", "baud": 115_200},
            });
            let metrics = Metric::ALL.iter().map(|metric| (metric.name(), metric.meaning())).collect();
            Ok(Catalog {
                version: VERSION,
                plants: linear.into_iter().chain(others).collect(),
                devices,
                metrics,
                ports: device::ports(),
                python: settings.classes.is_some(),
                classes: ClassEntries { plants: listed(plan::Role::Plant), devices: listed(plan::Role::Device) },
            })
        })
        .await
}

#[utoipa::path(get, path = "/api/ports", responses((status = 200, body = Vec<Port>)))]
pub async fn ports(app: State) -> Reply {
    app.0.answer(|_, _| Ok(device::ports())).await
}

#[derive(Serialize, ToSchema)]
pub struct ExampleEntry {
    name: &'static str,
    plan: Value,
    /// The files that it needs, which a POST to `/api/examples/{name}` puts in the project.
    files: Vec<&'static str>,
}

/// Those that this server can run.
#[utoipa::path(get, path = "/api/examples", responses((status = 200, body = Vec<ExampleEntry>)))]
pub async fn examples(app: State) -> Reply {
    app.0
        .answer(|app, settings| {
            let entry = |Example { name, plan, files }| {
                Ok(ExampleEntry {
                    name,
                    plan: plan::document_of(Source::new(name, &plan, &app.project.folder))?,
                    files: files.iter().map(|file| file.0).collect(),
                })
            };
            let runs_here = |example: &Example| settings.classes.is_some() || !example.needs_python();
            examples::all().into_iter().filter(runs_here).map(entry).collect::<Reply<Vec<_>>>()
        })
        .await
}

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
                        rows: plan.rows(),
                        hash: Inputs::of(&plan).ok().map(|inputs| inputs.hash()),
                    }
                }
            })
        })
        .await
}

/// The virtual board.
#[derive(Serialize, ToSchema)]
pub struct Firmware {
    running: bool,
    port: Option<u16>,
}

impl From<&Option<VirtualBoard>> for Firmware {
    fn from(board: &Option<VirtualBoard>) -> Self {
        Self { running: board.is_some(), port: board.as_ref().map(|board| board.port) }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FirmwareRequest {
    /// 5555 by default; 0 picks a free one.
    port: Option<u16>,
}

#[utoipa::path(get, path = "/api/firmware", responses((status = 200, body = Firmware)))]
pub async fn firmware(app: State) -> Json<Firmware> {
    Json((&*lock(&app.board)).into())
}

#[utoipa::path(post, path = "/api/firmware", request_body = FirmwareRequest, responses((status = 200, body = Firmware)))]
pub async fn start_firmware(app: State, Body(FirmwareRequest { port }): Body<FirmwareRequest>) -> Reply {
    app.0
        .answer(move |app, _| {
            let mut board = lock(&app.board);
            if board.as_ref().is_none_or(|board| port.is_some_and(|port| port != 0 && port != board.port)) {
                let port = port.unwrap_or(5555);
                *board = Some(VirtualBoard::start(port).map_err(|error| {
                    Failure::bad(format!("cannot listen on port {port}: {error}; choose another, or 0 for any"))
                })?);
            }
            Ok(Firmware::from(&*board))
        })
        .await
}

#[utoipa::path(delete, path = "/api/firmware", responses((status = 200, body = Firmware)))]
pub async fn stop_firmware(app: State) -> Reply {
    app.0
        .answer(|app, _| {
            *lock(&app.board) = None;
            Ok(Firmware::from(&None))
        })
        .await
}
