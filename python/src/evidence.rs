//! A folder of evidence, opened for reading.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;
use xiloop::components::Pace;
use xiloop::evidence::{Evidence, StoredRuns};
use xiloop::report::{self, Report, Template};
use xiloop::{Error, Result, campaign, cli};

use crate::error::raised;
use crate::host::{Host, interruptibly};

#[pyclass(frozen, module = "xiloop._xiloop")]
pub struct Folder(pub Evidence);

type Named<T> = Vec<(String, T)>;
type Traced = (Named<Vec<f64>>, Option<String>);

fn template(html: bool) -> Template {
    if html { Template::html() } else { Template::markdown() }
}

impl Folder {
    fn read<T: Send>(&self, py: Python, work: impl FnOnce(&Evidence) -> Result<T> + Send) -> PyResult<T> {
        py.detach(|| work(&self.0)).map_err(raised)
    }
}

#[pymethods]
impl Folder {
    /// Opens a folder. One that is sealed must be as it was then.
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        let open = || {
            let evidence = Evidence::open(&path)?;
            evidence.manifest.iter().try_for_each(|_| evidence.require_intact(|_| true).map(drop))?;
            Ok::<_, Error>(Self(evidence))
        };
        py.detach(open).map_err(raised)
    }

    #[getter]
    fn path(&self) -> &PathBuf {
        &self.0.path
    }

    #[getter]
    fn verdict(&self) -> Option<&'static str> {
        self.0.manifest.as_ref().map(|manifest| manifest.summary.verdict.name())
    }

    fn campaign(&self) -> String {
        json!(self.0.campaign).to_string()
    }

    fn manifest(&self, py: Python) -> PyResult<String> {
        self.read(py, |evidence| Ok(json!(evidence.sealed()?).to_string()))
    }

    /// Each requirement in the words of the reports, as JSON.
    fn rows(&self, py: Python) -> PyResult<String> {
        self.read(py, |evidence| {
            Ok(json!(report::requirement_rows(evidence.outline(), &evidence.sealed()?.summary)).to_string())
        })
    }

    fn summary(&self, py: Python) -> PyResult<String> {
        self.read(py, cli::summary)
    }

    fn render(&self, py: Python, html: bool) -> PyResult<String> {
        self.read(py, |evidence| Report::new(evidence)?.render(&template(html), None))
    }

    fn write(&self, py: Python, html: bool, path: PathBuf) -> PyResult<()> {
        self.read(py, |evidence| Report::new(evidence)?.write(&template(html), &path))
    }

    fn junit(&self, py: Python) -> PyResult<String> {
        self.read(py, report::junit)
    }

    fn files(&self, py: Python, table: &str) -> PyResult<Vec<PathBuf>> {
        self.read(py, |evidence| evidence.files(table))
    }

    fn verify(&self, py: Python) -> PyResult<Vec<String>> {
        self.read(py, |evidence| Ok(Evidence::open(&evidence.path)?.verify()?.findings))
    }

    /// The statuses of each scenario's first run, and their values of some metrics.
    fn first_runs(&self, py: Python, metrics: Vec<String>) -> PyResult<(Vec<String>, Vec<Vec<f64>>)> {
        self.read(py, |evidence| {
            let runs =
                evidence.first_runs(&metrics.iter().map(String::as_str).chain(["status"]).collect::<Vec<_>>())?;
            let statuses = runs.texts("status").map_err(Error::Bench)?;
            let values =
                metrics.iter().map(|name| runs.floats(name)).collect::<Result<_, _>>().map_err(Error::Bench)?;
            Ok(((0..runs.rows()).map(|row| statuses.get(row).unwrap_or_default().into()).collect(), values))
        })
    }

    /// Whether a device was at the far end of a link.
    fn has_link(&self, py: Python, host: &Host) -> PyResult<bool> {
        let options = xiloop::plan::Options { inert: true, ..host.settings().reading() };
        self.read(py, |evidence| Ok(evidence.plan(&options)?.any(|traits| traits.pace == Pace::Linked)))
    }

    /// What each of a run's checks measured.
    fn measured(&self, py: Python, run: u64) -> PyResult<Named<f64>> {
        self.read(py, |evidence| {
            let (outline, outcome) = (evidence.outline(), evidence.outcome(run)?);
            let ids = outcome.checks.requirement.iter().map(|&place| outline.requirements[place as usize].id.clone());
            Ok(ids.zip(outcome.checks.measured).collect())
        })
    }

    /// A run's `t` and signals, as they were kept or else simulated again; and a warning if by another engine.
    fn trace(&self, py: Python, host: &Host, run: u64, allow_code: bool) -> PyResult<Traced> {
        let (settings, outline) = (host.settings(), self.0.outline());
        interruptibly(py, Some(host), &settings, || {
            let stored = StoredRuns::new(&self.0)?.get(run)?;
            let (found, drift) = match stored {
                Some(stored) => (stored, None),
                None => campaign::replay(&self.0, run, &settings, allow_code)?,
            };
            let signals =
                outline.signals.iter().filter_map(|name| Some((name.clone(), found.signal(outline, name)?.to_vec())));
            let columns = [("t".into(), found.times.clone())].into_iter().chain(signals).collect();
            Ok((columns, drift.map(|drift| drift.to_string())))
        })
    }
}
