//! What there is to choose from: types, ports and examples.

use std::collections::BTreeMap;

use axum::Json;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::State;
use super::guard::Reply;
use crate::components::link::{self, Port};
use crate::components::{Role, Traits, registry};
use crate::examples::{self, Example};
use crate::plan::{self, Metric, Source};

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
    traits: TypeTraits,
    ports: Vec<Port>,
    /// Whether `module:Class` can be used.
    python: bool,
    classes: ClassEntries,
}

/// The traits of each type. Those of classes are under `module:Class`.
#[derive(Serialize, ToSchema)]
pub struct TypeTraits {
    plants: BTreeMap<&'static str, Traits>,
    devices: BTreeMap<&'static str, Traits>,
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
            let offered = |role| registry::all(role).iter().filter_map(|each| Some((*each, each.offer?())));
            let plants = offered(Role::Plant)
                .map(|(each, params)| (each.name, json!(PlantEntry { params, doc: each.doc.into() })));
            let devices = offered(Role::Device).map(|(each, defaults)| (each.name, defaults)).collect();
            let traits = |role| registry::all(role).iter().map(|each| (each.name, each.traits)).collect();
            let metrics = Metric::ALL.iter().map(|metric| (metric.name(), metric.meaning())).collect();
            Ok(Catalog {
                version: VERSION,
                plants: plants.collect(),
                traits: TypeTraits { plants: traits(Role::Plant), devices: traits(Role::Device) },
                devices,
                metrics,
                ports: link::ports(),
                python: settings.classes.is_some(),
                classes: ClassEntries { plants: listed(Role::Plant), devices: listed(Role::Device) },
            })
        })
        .await
}

#[utoipa::path(get, path = "/api/ports", responses((status = 200, body = Vec<Port>)))]
pub async fn ports(app: State) -> Reply {
    app.0.answer(|_, _| Ok(link::ports())).await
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
