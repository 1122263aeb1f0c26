//! Python classes as the engine's plants and devices. `xiloop._classes` finds and loads them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyType};
use pyo3::{ffi, intern};
use xiloop::components::{Class, Classes, Instance, Role};

use crate::host::{Shared, lock};

pub struct Finder(pub Arc<Shared>);

/// An `xiloop._classes.Found`.
struct Found {
    shared: Arc<Shared>,
    found: Py<PyAny>,
    params: Vec<(String, f64)>,
    files: Option<(PathBuf, Vec<PathBuf>)>,
}

struct Object {
    shared: Arc<Shared>,
    found: Py<PyAny>,
    object: Py<PyAny>,
    /// The method. An ordinary one is held as its function and its `self`, which saves copying the arguments.
    step: (Py<PyAny>, Option<Py<PyAny>>),
    /// The tick as Python last saw it.
    dt: (f64, Py<PyFloat>),
}

impl fmt::Debug for Finder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Python")
    }
}

impl fmt::Debug for Found {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Found").field("params", &self.params).field("files", &self.files).finish()
    }
}

fn word(role: Role) -> &'static str {
    if role == Role::Plant { "plant" } else { "device" }
}

impl Classes for Finder {
    fn find(
        &self,
        name: &str,
        role: Role,
        folders: &[PathBuf],
        confined: Option<&Path>,
    ) -> Result<Arc<dyn Class>, String> {
        Python::attach(|py| {
            let find = || -> PyResult<Arc<dyn Class>> {
                let found = self.0.loader.bind(py).call_method1("find", (name, word(role), folders, confined))?;
                let (params, files) = (found.getattr("params")?.extract()?, found.getattr("files")?.extract()?);
                Ok(Arc::new(Found { shared: self.0.clone(), found: found.unbind(), params, files }))
            };
            find().map_err(|error| error.value(py).to_string())
        })
    }

    fn list(&self, project: &Path, role: Role) -> Vec<(String, Vec<(String, f64)>)> {
        Python::attach(|py| py.import("xiloop._catalog")?.call_method1("classes", (project, word(role)))?.extract())
            .unwrap_or_default()
    }
}

/// Keeps an exception for the caller, and gives its traceback as text for the evidence.
#[cold]
fn explain(py: Python, shared: &Shared, found: &Py<PyAny>, error: PyErr) -> String {
    let text =
        found.call_method1(py, "explain", (error.clone_ref(py).into_value(py),)).and_then(|text| text.extract(py));
    let text = text.unwrap_or_else(|_| error.to_string());
    let mut first = lock(&shared.exception);
    if first.is_none() {
        *first = Some(error);
    }
    text
}

fn unbound(method: Bound<PyAny>) -> PyResult<(Py<PyAny>, Option<Py<PyAny>>)> {
    static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = method.py();
    if !method.is_exact_instance(METHOD.import(py, "types", "MethodType")?) {
        return Ok((method.unbind(), None));
    }
    Ok((method.getattr(intern!(py, "__func__"))?.unbind(), Some(method.getattr(intern!(py, "__self__"))?.unbind())))
}

impl Class for Found {
    fn params(&self) -> Vec<(String, f64)> {
        self.params.clone()
    }

    fn files(&self) -> Option<(PathBuf, Vec<PathBuf>)> {
        self.files.clone()
    }

    fn instantiate(&self, params: &[(&str, f64)]) -> Result<Box<dyn Instance>, String> {
        Python::attach(|py| {
            let make = || -> PyResult<Box<dyn Instance>> {
                let object = self.found.call_method1(py, intern!(py, "make"), (params,))?;
                object.call_method0(py, intern!(py, "reset"))?;
                Ok(Box::new(Object {
                    shared: self.shared.clone(),
                    found: self.found.clone_ref(py),
                    step: unbound(object.bind(py).getattr(intern!(py, "step"))?)?,
                    dt: (0.0, PyFloat::new(py, 0.0).unbind()),
                    object,
                }))
            };
            make().map_err(|error| explain(py, &self.shared, &self.found, error))
        })
    }

    fn host(&self, waits: bool, run: &mut (dyn FnMut() + '_)) {
        /// `detach` asks for `Send` only to keep Python's references out, and stays on its thread.
        struct OnThisThread<'a, 'b>(&'a mut (dyn FnMut() + 'b));
        // SAFETY: the closure is the engine's, which holds no reference that is bound to the interpreter.
        unsafe impl Send for OnThisThread<'_, '_> {}
        impl OnThisThread<'_, '_> {
            fn call(self) {
                (self.0)();
            }
        }

        let _turn = self.shared.has_objects.then(|| lock(&self.shared.turn));
        Python::attach(|py| {
            let thread = self.found.call_method0(py, intern!(py, "thread")).and_then(|id| id.extract::<u64>(py)).ok();
            lock(&self.shared.threads).extend(thread);
            // Detaching within this keeps the thread's state, which each tick would otherwise make anew.
            let run = OnThisThread(run);
            if waits {
                py.detach(|| run.call())
            } else {
                run.call()
            }
            lock(&self.shared.threads).retain(|known| Some(*known) != thread);
        });
    }
}

#[inline]
fn number(value: &Bound<PyAny>, method: &str) -> PyResult<f64> {
    value.extract().map_err(|cause: PyErr| {
        let kind = value.get_type().name().map(|name| name.to_string()).unwrap_or_default();
        let error = PyTypeError::new_err(format!("{method}() must return one real number, not {kind}"));
        if cause.is_instance_of::<PyTypeError>(value.py()) { error } else { cause }
    })
}

impl Object {
    #[inline]
    fn call<T>(&mut self, work: impl FnOnce(&mut Self, Python) -> PyResult<T>) -> Result<T, String> {
        Python::attach(|py| work(self, py).map_err(|error| explain(py, &self.shared, &self.found, error)))
    }
}

impl Instance for Object {
    fn output(&mut self) -> Result<f64, String> {
        self.call(|this, py| number(&this.object.bind(py).call_method0(intern!(py, "output"))?, "output"))
    }

    fn set_setpoint(&mut self, value: f64) -> Result<(), String> {
        self.call(|this, py| this.object.bind(py).call_method1(intern!(py, "set_setpoint"), (value,)).map(drop))
    }

    fn step(&mut self, input: f64, dt: f64) -> Result<f64, String> {
        self.call(|this, py| {
            if this.dt.0 != dt {
                this.dt = (dt, PyFloat::new(py, dt).unbind());
            }
            let (input, end) = (PyFloat::new(py, input), std::ptr::null_mut::<ffi::PyObject>());
            // SAFETY: this thread is attached, the arguments are alive and end with a null, and the call returns a
            // new reference or a null. It is the one call in the stable ABI of 3.9 that makes no tuple.
            let output = unsafe {
                let (function, input, dt) = (this.step.0.as_ptr(), input.as_ptr(), this.dt.1.as_ptr());
                let output = match &this.step.1 {
                    Some(owner) => ffi::PyObject_CallFunctionObjArgs(function, owner.as_ptr(), input, dt, end),
                    None => ffi::PyObject_CallFunctionObjArgs(function, input, dt, end),
                };
                Bound::from_owned_ptr_or_err(py, output)?
            };
            number(&output, "step")
        })
    }
}
