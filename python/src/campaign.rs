//! Campaigns, tuning and the command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use xiloop::campaign::{self, Destination, Settings};
use xiloop::circuit::Node;
use xiloop::cli::{self, Front};
use xiloop::evidence::Shard;
use xiloop::plan::{self, Options, Plan, Source, Telemetry};
use xiloop::{Error, Result};

use crate::cluster;
use crate::error::raised;
use crate::evidence::Folder;
use crate::host::{Host, interruptibly};

/// An `xiloop._plans.Text`: a file, or text with its name and the folder that its paths start from.
#[derive(FromPyObject)]
pub struct Text {
    name: OsString,
    text: Option<String>,
    folder: PathBuf,
}

impl Text {
    fn source(&self) -> Result<Source> {
        match &self.text {
            Some(text) => Ok(Source::new(&self.name.to_string_lossy(), text, &self.folder)),
            None => Ok(Source::load(self.name.as_ref())?),
        }
    }
}

/// An `xiloop._plans.Request`.
#[derive(FromPyObject)]
pub struct Request {
    plan: Text,
    /// What replaces the plan's plant, and its whole `device`.
    plant: Option<Text>,
    devices: Option<Text>,
    /// As `--device`.
    device: Option<String>,
    set: Vec<String>,
    out: Option<PathBuf>,
    project: PathBuf,
    telemetry: Option<String>,
    jobs: Option<NonZeroUsize>,
    realtime: bool,
    resume: bool,
    shard: Option<String>,
}

impl Request {
    fn settings(&self, host: &Host) -> Settings {
        Settings { jobs: self.jobs.map(Into::into), realtime: self.realtime, ..host.settings() }
    }

    fn options(&self, settings: &Settings) -> Result<Options> {
        let given = [("plant", &self.plant), ("device", &self.devices)];
        let replace = given.into_iter().filter_map(|(key, text)| Some(text.as_ref()?.source().map(|text| (key, text))));
        let (device, set) = (self.device.clone(), self.set.clone());
        Ok(Options { device, set, replace: replace.collect::<Result<_>>()?, ..settings.reading() })
    }

    fn telemetry(&self) -> Result<Option<Telemetry>> {
        let read = |word: &str| match word {
            "auto" => Ok(Telemetry::Auto),
            "all" => Ok(Telemetry::All),
            "none" => Ok(Telemetry::None),
            _ => Err(Error::Usage(format!("`telemetry` is `auto`, `all` or `none`, not `{word}`"))),
        };
        self.telemetry.as_deref().map(read).transpose()
    }

    fn destination(&self) -> Result<Destination<'static>> {
        let shard = self.shard.as_deref().map(str::parse::<Shard>).transpose();
        Ok(Destination {
            out: self.out.clone(),
            project: self.project.clone(),
            resume: self.resume,
            shard: shard.map_err(|why| Error::Usage(format!("for `shard`, {why}")))?,
            ..Destination::default()
        })
    }

    fn read(&self, host: &Host, settings: &Settings) -> Result<Plan> {
        let mut plan = Plan::read(self.plan.source()?, &self.options(settings)?)?;
        plan.telemetry = self.telemetry()?.unwrap_or(plan.telemetry);
        let is_object = |node: &Node| node.kind.type_name().starts_with("<object>:");
        let mut isolated = plan.loops().map(|each| &each.circuit).filter(|circuit| circuit.is_isolated());
        if host.shared.has_objects && isolated.any(|circuit| circuit.nodes.iter().any(is_object)) {
            let why = "a loop with C or an FMU runs in a child process, which an object cannot reach; put its class in a file, and name it as `module:Class`";
            return Err(Error::Usage(why.into()));
        }
        drop(isolated);
        Ok(plan)
    }
}

/// Runs a plan here, or through `dispatch` on a cluster.
#[pyfunction]
pub fn run(py: Python, host: &Host, request: Request, dispatch: Option<Py<PyAny>>) -> PyResult<Folder> {
    let settings = request.settings(host);
    interruptibly(py, Some(host), &settings, || {
        let (plan, destination) = (request.read(host, &settings)?, request.destination()?);
        match dispatch.filter(|_| !plan.has_links()) {
            Some(dispatch) => cluster::run(&plan, &dispatch, &settings, &destination),
            None => campaign::run(&plan, &settings, &destination),
        }
        .map(Folder)
    })
}

/// Tuned values, the requirements that they do not meet, and the evidence of that.
type Tuned = (Vec<(String, f64)>, Vec<String>, Folder);

#[pyfunction]
pub fn tune(py: Python, host: &Host, request: Request, write: Option<PathBuf>) -> PyResult<Tuned> {
    let settings = request.settings(host);
    interruptibly(py, Some(host), &settings, || {
        request.read(host, &settings)?;
        let (source, options) = (request.plan.source()?, request.options(&settings)?);
        write.iter().try_for_each(|path| xiloop::optimise::Tuned::may_replace(path, &source))?;
        let tuned =
            xiloop::optimise::tune(&source, &options, request.telemetry()?, &settings, &request.destination()?)?;
        write.iter().try_for_each(|path| tuned.save(path, &source, &options))?;
        Ok((tuned.values, tuned.conflicts, Folder(tuned.evidence)))
    })
}

/// A plan as JSON, with nothing checked or filled in.
#[pyfunction]
pub fn document(plan: Text) -> PyResult<String> {
    let document = plan::document_of(plan.source().map_err(raised)?).map_err(raised)?;
    let not_a_plan = || PyValueError::new_err("a plan is a map with a `plant`, `scenarios` and `requirements`");
    document.is_object().then(|| document.to_string()).ok_or_else(not_a_plan)
}

/// The whole command line. `connect` turns a scheduler's address into what dispatches to it.
#[pyfunction]
pub fn main(py: Python, host: &Host, arguments: Vec<OsString>, connect: Py<PyAny>) -> u8 {
    let cluster = move |plan: &Plan, address: &str, settings: &Settings, destination: &Destination| {
        let dispatch =
            Python::attach(|py| connect.call1(py, (address,)).map_err(|error| cluster::failure(py, &error)))?;
        cluster::run(plan, &dispatch, settings, destination)
    };
    let front = Front { settings: host.settings(), cluster: Some(Arc::new(cluster)) };
    py.detach(|| cli::main(arguments, front))
}
