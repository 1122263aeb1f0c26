//! Plans of one run from Python's dicts, so that what an object holds is checked as any plan's values are.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde_json::{Number, Value};
use xiloop::components::Classes;
use xiloop::plan::Plan;

use crate::error::raised;

/// Past any plan of one run. A list may hold itself.
const DEEPEST: usize = 16;

/// What is not finite goes as text, for the reader to refuse by name.
fn number(value: f64) -> Value {
    Number::from_f64(value).map_or_else(|| value.to_string().into(), Value::Number)
}

fn convert(value: &Bound<PyAny>, depth: usize) -> PyResult<Value> {
    let inner = |value: &Bound<PyAny>| convert(value, depth + 1);
    Ok(if depth > DEEPEST {
        return Err(PyValueError::new_err("a value is nested too deeply"));
    } else if let Ok(float) = value.cast::<PyFloat>() {
        number(float.value())
    } else if let Ok(text) = value.cast::<PyString>() {
        text.to_cow()?.into()
    } else if let Ok(dict) = value.cast::<PyDict>() {
        dict.iter().map(|(key, value)| Ok((key.extract::<String>()?, inner(&value)?))).collect::<PyResult<_>>()?
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        value.try_iter()?.map(|item| inner(&item?)).collect::<PyResult<_>>()?
    } else if let Ok(truth) = value.cast::<PyBool>() {
        truth.is_true().into()
    } else if value.is_instance_of::<PyInt>() {
        value.extract::<i64>().map(Value::from).or_else(|_| value.extract().map(number))?
    } else {
        inner(&value.py().import("xiloop._specs")?.call_method1("plain", (value,))?)?
    })
}

pub fn of(value: &Bound<PyAny>) -> PyResult<Value> {
    convert(value, 0)
}

/// `name` stands in messages where a file's would.
pub fn check(name: &str, document: &Value, classes: Option<Arc<dyn Classes>>) -> PyResult<Plan> {
    Plan::of_document(name, document, classes).map_err(raised)
}
