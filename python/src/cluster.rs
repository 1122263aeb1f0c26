//! A campaign whose shards run elsewhere. `xiloop._cluster` carries them there and back.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use pyo3::exceptions::{PyImportError, PyValueError};
use pyo3::prelude::*;
use xiloop::campaign::{self, Destination, Event, Settings};
use xiloop::evidence::{Evidence, Inputs};
use xiloop::plan::Plan;
use xiloop::{Error, Result};

/// What the dispatcher needs to know of a campaign.
#[pyclass(frozen, module = "xiloop._xiloop")]
pub struct Job {
    /// The plan as run.
    #[pyo3(get)]
    plan: String,
    /// Each input's place beside the plan, and where it is now.
    #[pyo3(get)]
    files: Vec<(String, PathBuf)>,
    #[pyo3(get)]
    folders: Vec<String>,
    /// What every shard must find the campaign's hash to be.
    #[pyo3(get)]
    hash: String,
    #[pyo3(get)]
    runs: u64,
    #[pyo3(get)]
    rows: u64,
    #[pyo3(get)]
    has_code: bool,
    #[pyo3(get)]
    keeps_every_trace: bool,
    /// The folder that will hold the evidence's, and so has room for the shards.
    #[pyo3(get)]
    beside: PathBuf,
    settings: Settings,
}

#[pymethods]
impl Job {
    fn stopped(&self) -> bool {
        self.settings.stop.load(Ordering::Relaxed)
    }

    fn progress(&self, runs: u64, rows: u64) {
        (self.settings.listener)(Event::Progress { runs, rows });
    }
}

pub fn failure(py: Python, error: &PyErr) -> Error {
    let text = error.value(py).to_string();
    let is_usage = error.is_instance_of::<PyValueError>(py) || error.is_instance_of::<PyImportError>(py);
    if is_usage { Error::Usage(text) } else { Error::Bench(text) }
}

/// The merge would refuse the same, but only after all the work.
fn require_vacant(out: &Path) -> Result<()> {
    if out.is_file() || out.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Usage(format!("{} already holds something; choose another `--out`", out.display())));
    }
    Ok(())
}

pub fn run(plan: &Plan, dispatch: &Py<PyAny>, settings: &Settings, destination: &Destination) -> Result<Evidence> {
    destination.out.as_deref().map_or(Ok(()), require_vacant)?;
    let inputs = Inputs::of(plan)?;
    let out = destination.out.clone().unwrap_or_else(|| destination.project.join("artifacts/new"));
    let out = std::path::absolute(&out).map_err(Error::io("find", &out))?;
    let job = Job {
        hash: inputs.hash(),
        plan: inputs.plan,
        files: inputs.files.into_iter().collect(),
        folders: inputs.folders,
        runs: plan.runs(),
        rows: plan.rows(),
        has_code: plan.has_code(),
        keeps_every_trace: campaign::keeps_every_trace(plan),
        beside: out.parent().unwrap_or(&out).to_owned(),
        settings: settings.clone(),
    };
    (settings.listener)(Event::Started { folder: &out, runs: (0, job.runs), rows: (0, job.rows) });
    let fetched: Option<(PathBuf, Vec<PathBuf>)> = Python::attach(|py| {
        dispatch.call1(py, (job,)).and_then(|fetched| fetched.extract(py)).map_err(|error| failure(py, &error))
    })?;
    let (holder, shards) = fetched.ok_or(Error::Interrupted)?;
    (settings.listener)(Event::Finishing);
    let evidence = campaign::merge(&shards, destination).map_err(|why| {
        Error::Bench(format!("{why}\nThe shards are kept in {}, for `xiloop merge`.", holder.display()))
    })?;
    // The evidence is whole, and shards that stay behind cost only their room.
    let _ = std::fs::remove_dir_all(holder);
    Ok(evidence)
}
