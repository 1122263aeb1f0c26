//! One run, held in memory.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use xiloop::campaign::{self, Event, Preview, Rows};
use xiloop::evidence::STATUSES;
use xiloop::{Error, judge, report, table};

use crate::document;
use crate::error::{BenchError, DeviceError, raised};
use crate::host::{Host, interruptibly, lock, plain_settings};

/// A finished run. Its rows become Python's floats only when they are asked for.
#[pyclass(frozen, module = "xiloop._xiloop")]
pub struct Trace(Preview);

#[pymethods]
impl Trace {
    /// The values of `t` or of a signal.
    fn column(&self, name: &str) -> &[f64] {
        let Preview { outline, traces, .. } = &self.0;
        let place = outline.signals.iter().position(|signal| signal == name);
        place.map_or(Some(&traces[0].times), |place| traces[0].trace.signals.get(place)).map_or(&[], Vec::as_slice)
    }

    #[getter]
    fn status(&self) -> &'static str {
        self.0.outcomes.status.first().map_or("stopped", |&status| STATUSES[status as usize])
    }

    /// The six standard metrics, unless the run was stopped.
    fn metrics(&self) -> Option<Vec<f64>> {
        self.0.outcomes.values.iter().map(|column| column.first().copied()).collect()
    }
}

/// Hands rows to Python one at a time. Returns whether that asked to stop.
fn announce(py: Python, on_row: &Py<PyAny>, rows: &Rows) -> PyResult<bool> {
    let [measurement, command] =
        [rows.signals.measurement, rows.signals.command].map(|signal| rows.signal(signal).unwrap_or_default());
    for ((t, measurement), command) in rows.times.iter().zip(measurement).zip(command) {
        if on_row.bind(py).call1((t, measurement, command))?.is_truthy()? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Runs a plan's only run. There is a host if the loop has any Python in it.
#[pyfunction]
pub fn simulate(
    py: Python,
    plan: &Bound<PyAny>,
    realtime: bool,
    host: Option<&Host>,
    on_row: Option<Py<PyAny>>,
) -> PyResult<Trace> {
    let mut settings = host.map_or_else(plain_settings, Host::settings);
    settings.realtime = realtime;
    if let Some((on_row, host)) = on_row.zip(host) {
        let (stop, shared) = (settings.stop.clone(), host.shared.clone());
        settings.live = true;
        settings.listener = Arc::new(move |event| {
            if let (Event::Rows(rows), false) = (event, stop.load(Ordering::Relaxed)) {
                let stops = Python::attach(|py| announce(py, &on_row, rows));
                let stops = stops.map_err(|error| _ = lock(&shared.exception).get_or_insert(error));
                stop.store(stops != Ok(false), Ordering::Relaxed);
            }
        });
    }
    let plan = document::check("LoopEngine", &document::of(plan)?, settings.classes.clone())?;
    let work = || campaign::preview(&plan, &[0], &settings);
    // Python's code sees Ctrl-C by itself, and may need the caller's thread. With none, only waits take long.
    let preview = match host.is_none() && (realtime || plan.has_links()) {
        true => interruptibly(py, None, &settings, work)?,
        false => py.detach(work).map_err(raised)?,
    };
    host.map_or(Ok(()), Host::reraise)?;
    let trace = Trace(preview);
    if matches!(trace.status(), "error" | "not_run") {
        let why = trace.0.outcomes.note.get(0).unwrap_or_default().to_owned();
        return Err(if plan.has_links() { DeviceError::new_err(why) } else { BenchError::new_err(why) });
    }
    Ok(trace)
}

fn same_length(columns: &[&[f64]]) -> PyResult<()> {
    match columns.iter().find(|column| column.len() != columns[0].len()) {
        Some(odd) => {
            Err(PyValueError::new_err(format!("`t` has {} rows, but a signal has {}", columns[0].len(), odd.len())))
        }
        None => Ok(()),
    }
}

/// The six standard metrics of any rows.
#[pyfunction]
pub fn metrics(t: Vec<f64>, setpoint: f64, measurement: Vec<f64>, command: Vec<f64>) -> PyResult<[f64; 6]> {
    same_length(&[&t, &measurement, &command])?;
    if !t.is_sorted_by(|a, b| a < b) || !t.iter().all(|t| t.is_finite()) {
        return Err(PyValueError::new_err("`t` must be finite, and rise from each row to the next"));
    }
    let measurable = t.len() >= 2 && setpoint.is_finite();
    Ok(if measurable { judge::standard_metrics(&t, setpoint, &measurement, &command) } else { [f64::NAN; 6] })
}

#[pyfunction]
pub fn write_csv(py: Python, path: PathBuf, names: Vec<String>, columns: Vec<Vec<f64>>) -> PyResult<()> {
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let columns: Vec<&[f64]> = columns.iter().map(Vec::as_slice).collect();
    same_length(&columns)?;
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut file = File::create(&path)?;
        table::write_header(&mut file, &names).and_then(|()| table::write_numbers(&mut file, &columns))
    };
    py.detach(write).map_err(Error::io("write", &path)).map_err(raised)
}

/// At most so many rows to draw, with no peak lost.
#[pyfunction]
pub fn thin(values: Vec<f64>, most: usize) -> Vec<usize> {
    report::thin(&[&values], values.len(), most)
}
