//! The project folder, and the plans that requests give or name in it.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::guard::{Failure, Reply};
use crate::plan::{self, Glance, Plan, Refusal, Source};

pub struct Project {
    pub folder: PathBuf,
    pub options: plan::Options,
}

/// A plan, and what to do with it. Each endpoint uses the fields that concern it.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    /// The plan, as an object or as YAML text.
    pub plan: Option<Value>,
    /// The folder in the project that the plan's paths start from.
    pub folder: Option<String>,
    /// In place of `plan`: a plan's file in the project. Only such a plan can have a `command` or `flags`.
    pub path: Option<String>,
    /// Replaces the plan's plant.
    pub plant: Option<Value>,
    /// Replaces the plan's device.
    pub device: Option<Value>,
    /// Values as `PATH=VALUE`.
    #[serde(default)]
    pub set: Vec<String>,
    /// For one run: its scenario, by default the first.
    pub scenario: Option<String>,
    /// For a preview: whether to run the tolerance corners too.
    #[serde(default)]
    pub envelope: bool,
    pub realtime: Option<bool>,
    /// For a job: `simulate`, `preview`, `campaign` or `tune`.
    pub kind: Option<String>,
    /// For `simulate`, which needs no plan; 1 by default.
    pub setpoint: Option<Value>,
    /// For `simulate`; 3 by default.
    pub duration: Option<Value>,
    /// For `simulate`; 0.001 by default.
    pub dt: Option<Value>,
}

impl PlanRequest {
    /// The request with a plan of one step, made of its other fields.
    pub fn with_step(mut self) -> Reply<Self> {
        if self.plan.is_some() || self.path.is_some() {
            return Err(Failure::bad(
                "`simulate` takes a plant, a device and a step; to run one scenario of a plan, use `preview`",
            ));
        }
        let step = json!({"name": "step", "setpoint": self.setpoint.take().unwrap_or(1.into()), "duration": self.duration.take().unwrap_or(3.into()), "dt": self.dt.take()});
        self.plan = Some(
            json!({"plant": self.plant.take().unwrap_or("actuator".into()), "device": self.device.take(), "scenarios": [step]}),
        );
        Ok(self)
    }

    /// The place of the scenario asked for.
    pub fn scenario_in(&self, plan: &Plan) -> Reply<usize> {
        let names = || plan.scenarios.iter().map(|scenario| scenario.name.text.as_str());
        let find = |name: &String| {
            names()
                .position(|known| known == name)
                .ok_or_else(|| Failure::bad(format!("there is no scenario `{name}`; {}", plan::suggest(name, names()))))
        };
        self.scenario.as_ref().map_or(Ok(0), find)
    }
}

impl Project {
    pub fn new(folder: &Path, options: &plan::Options) -> std::io::Result<Self> {
        let folder = dunce::canonicalize(folder)?;
        Ok(Self { options: plan::Options { confined: Some(folder.clone()), ..options.clone() }, folder })
    }

    /// Where a path leads, if that exists and is inside the project. Links are followed first.
    pub fn resolve(&self, path: &str) -> Option<PathBuf> {
        dunce::canonicalize(self.folder.join(path)).ok().filter(|path| path.starts_with(&self.folder))
    }

    /// A path as requests give it.
    pub fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy().replace('\\', "/")
    }

    pub fn source(&self, path: &str) -> Result<Source, Refusal> {
        let is_plan = |file: &PathBuf| file.is_file() && Source::is_named_as_plan(file);
        let file = self.resolve(path).filter(is_plan).ok_or_else(|| {
            Refusal::of(path, format!("`{path}` is not a YAML or JSON file inside the project folder"))
        })?;
        Ok(Source { name: path.to_owned(), ..Source::load(&file)? })
    }

    /// The text of a request's plan, and how to read it.
    pub fn sources(&self, request: &PlanRequest) -> Result<(Source, plan::Options), Refusal> {
        let refuse = |why: &str| Refusal::of("request", why);
        if request.setpoint.is_some() || request.duration.is_some() || request.dt.is_some() {
            return Err(refuse("`setpoint`, `duration` and `dt` belong in the plan's scenarios"));
        }
        let source = match (&request.plan, &request.path) {
            (None, Some(path)) => self.source(path)?,
            (Some(plan), None) => {
                let folder = self
                    .resolve(request.folder.as_deref().unwrap_or_default())
                    .ok_or_else(|| refuse("`folder` is not a folder inside the project"))?;
                Source::new("plan", &plan.as_str().map_or_else(|| plan.to_string(), Into::into), &folder)
            }
            _ => return Err(refuse("give one of `plan` and `path`")),
        };
        let given = [("plant", &request.plant), ("device", &request.device)].into_iter();
        let replace = given
            .filter_map(|(key, value)| Some((key, Source::new(key, &value.as_ref()?.to_string(), &source.folder))))
            .collect();
        Ok((
            source,
            plan::Options {
                replace,
                set: request.set.clone(),
                trusted: request.path.is_some(),
                ..self.options.clone()
            },
        ))
    }

    pub fn plan(&self, request: &PlanRequest, glance: Option<Glance>) -> Result<Plan, Refusal> {
        let (source, options) = self.sources(request)?;
        Plan::read(source, &plan::Options { glance, ..options })
    }
}
