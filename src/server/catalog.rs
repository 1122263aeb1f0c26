//! What there is to choose from: types, ports and examples.

use std::collections::BTreeMap;

use axum::Json;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::State;
use super::guard::Reply;
use crate::device::{self, Port};
use crate::examples::{self, Example};
use crate::plan::{self, LinearModel, Metric, Quantity, Source};

const VERSION: &str = env!("CARGO_PKG_VERSION");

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
