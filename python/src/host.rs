//! What one call from Python lends the engine: its classes, its child processes and its Ctrl-C.

use std::ffi::{OsString, c_long};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use pyo3::ffi;
use pyo3::prelude::*;
use xiloop::campaign::Settings;
pub use xiloop::lock;

use crate::classes::Finder;
use crate::error::raised;

/// How often a waiting call looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(20);

/// How long a class's method may go on after Ctrl-C before it is interrupted too.
const GRACE: Duration = Duration::from_millis(500);

/// The default settings, with a flag to stop of their own. Asking the system for them each time would slow a short run.
pub fn plain_settings() -> Settings {
    static DEFAULT: LazyLock<Settings> = LazyLock::new(Settings::default);
    Settings { stop: Arc::default(), ..DEFAULT.clone() }
}

/// What the engine's threads and the caller's share.
pub struct Shared {
    /// An `xiloop._classes.Loader`.
    pub loader: Py<PyAny>,
    /// Whether the loader holds objects of the caller's, which serve one run at a time and only this process.
    pub has_objects: bool,
    pub turn: Mutex<()>,
    /// The first exception that a class raised.
    pub exception: Mutex<Option<PyErr>>,
    /// The threads that are running a class now.
    pub threads: Mutex<Vec<u64>>,
}

#[pyclass(frozen, module = "xiloop._xiloop")]
pub struct Host {
    pub shared: Arc<Shared>,
    worker: Vec<OsString>,
}

#[pymethods]
impl Host {
    #[new]
    fn new(loader: Py<PyAny>, has_objects: bool, worker: Vec<OsString>) -> Self {
        let (turn, exception, threads) = Default::default();
        Self { shared: Arc::new(Shared { loader, has_objects, turn, exception, threads }), worker }
    }

    /// Raises the first exception that a class raised, if any did.
    pub fn reraise(&self) -> PyResult<()> {
        lock(&self.shared.exception).take().map_or(Ok(()), Err)
    }
}

impl Host {
    pub fn settings(&self) -> Settings {
        Settings {
            worker: self.worker.clone(),
            classes: Some(Arc::new(Finder(self.shared.clone()))),
            ..plain_settings()
        }
    }
}

impl Shared {
    /// Raises `KeyboardInterrupt` in every class that is running.
    fn interrupt(&self, _: Python) {
        for thread in lock(&self.threads).clone() {
            // SAFETY: this thread is attached, the exception is a static type, and an unknown thread is ignored.
            unsafe { ffi::PyThreadState_SetAsyncExc(thread as c_long, ffi::PyExc_KeyboardInterrupt) };
        }
    }
}

/// Works on another thread, while this one lets go of the interpreter and watches for signals. An exception from a
/// signal's handler stops the work, and is raised once that has wound down.
pub fn interruptibly<T: Send>(
    py: Python,
    host: Option<&Host>,
    settings: &Settings,
    work: impl FnOnce() -> xiloop::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|threads| {
            let ((alive, ended), mut interruption) = (channel::<()>(), None);
            // As much stack as a main thread has, since imports and the reading of plans recurse.
            let worker = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(threads, move || {
                let _alive = alive;
                work()
            })?;
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| match &mut interruption {
                    None => interruption = py.check_signals().err().map(|error| (error, Instant::now())),
                    Some((_, since)) if since.elapsed() > GRACE => {
                        host.iter().for_each(|host| host.shared.interrupt(py));
                        *since = Instant::now();
                    }
                    Some(_) => {}
                });
                settings.stop.fetch_or(interruption.is_some(), Ordering::Relaxed);
            }
            let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            interruption.map_or_else(|| result.map_err(raised), |(error, _)| Err(error))
        })
    })
}
