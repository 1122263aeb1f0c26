//! How to run, and what a run tells whoever is watching.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::circuit::{SignalId, Signals};
use crate::components::Classes;
use crate::plan::Options;
use crate::sim::Trace;

/// Consecutive rows of a run.
pub struct Rows<'a> {
    pub run: u64,
    pub scenario: &'a str,
    pub signals: &'a Signals,
    /// The signal behind each column of the campaign's telemetry, where this run has it.
    pub columns: &'a [Option<SignalId>],
    pub times: &'a [f64],
    /// In the order of `signals`.
    pub trace: &'a Trace,
}

impl Rows<'_> {
    pub fn signal(&self, signal: Option<SignalId>) -> Option<&[f64]> {
        Some(&self.trace.signals[signal?.0])
    }

    /// The values of a column of the telemetry.
    pub fn column(&self, place: usize) -> Option<&[f64]> {
        self.signal(self.columns[place])
    }
}

/// What a campaign tells whoever is watching, from any of its threads.
pub enum Event<'a> {
    /// The folder is ready. Of `runs` with `rows` in all, the first of each pair were done before.
    Started { folder: &'a std::path::Path, runs: (u64, u64), rows: (u64, u64) },
    /// So many more runs and rows are done.
    Progress { runs: u64, rows: u64 },
    /// The newest rows of a run, if [`Settings::live`] asks for them.
    Rows(&'a Rows<'a>),
    /// Every run is done; what remains is to summarise, report and seal.
    Finishing,
}

/// How to run, whatever is run.
#[derive(Clone)]
pub struct Settings {
    /// Worker threads; by default, one for each core.
    pub jobs: Option<usize>,
    /// Whether ticks follow the wall clock.
    pub realtime: bool,
    /// Whether to report rows as they come, where that does not slow a sweep.
    pub live: bool,
    /// Set from any thread to stop.
    pub stop: Arc<AtomicBool>,
    /// The program and arguments that start a child which calls `serve_runs`.
    pub worker: Vec<OsString>,
    pub listener: Arc<dyn Fn(Event) + Send + Sync>,
    /// What finds `module:Class`, under Python.
    pub classes: Option<Arc<dyn Classes>>,
}

impl Settings {
    /// The options that read a plan as it is written.
    pub fn reading(&self) -> Options {
        Options { classes: self.classes.clone(), ..Default::default() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        let program = std::env::current_exe().map_or_else(|_| "xiloop".into(), Into::into);
        Self {
            jobs: None,
            realtime: false,
            live: false,
            stop: Arc::default(),
            worker: vec![program, "worker".into()],
            listener: Arc::new(|_| {}),
            classes: None,
        }
    }
}
