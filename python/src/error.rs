//! The engine's errors as Python's exceptions.

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};
use xiloop::Error;

create_exception!(xiloop, PlanError, PyValueError, "A plan was refused. The message lists every mistake in it.");
create_exception!(xiloop, EvidenceError, PyRuntimeError, "Evidence is unfinished, or is not as it was sealed.");
create_exception!(xiloop, BenchError, PyRuntimeError, "The bench could not do its job.");
create_exception!(xiloop, DeviceError, BenchError, "A device on a link did not answer, or answered wrongly.");

pub fn raised(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let text = error.to_string();
    match error {
        Error::Plan(_) => PlanError::new_err(text),
        Error::Usage(_) => PyValueError::new_err(text),
        Error::CodeNotAllowed(_) => PyValueError::new_err(text.replace("--allow-code", "allow_code=True")),
        Error::Damaged { .. } => EvidenceError::new_err(text),
        Error::Io { source, .. } => match source.raw_os_error().filter(|_| cfg!(unix)) {
            Some(number) => PyOSError::new_err((number, text)),
            None => PyOSError::new_err(text),
        },
        Error::Bench(_) => BenchError::new_err(text),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}
