//! A plan's runs as a graph of jobs, and the other things that can be done with its loop.

mod adapters;
mod again;
mod assemble;
mod bench;
mod context;
mod fused;
mod graph;
mod isolate;
mod merge;
mod parts;
mod preview;
mod replay;
mod run;
mod search;
mod stability;
mod swarm;
mod tune;
mod turn;
mod whole;
mod worker;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use again::{judge_again, plan_to_judge};
pub use bench::Rows;
pub use merge::merge;
pub use preview::{Preview, preview};
pub use replay::{replay, replay_runs, rerun};
pub use run::{Destination, keeps_every_trace, run};
pub use tune::{Tuned, tune};
pub use worker::serve_runs;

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
    /// The program and arguments that start a child which calls [`serve_runs`].
    pub worker: Vec<OsString>,
    pub listener: Arc<dyn Fn(Event) + Send + Sync>,
    /// What finds `module:Class`, under Python.
    pub classes: Option<Arc<dyn crate::plan::Classes>>,
}

impl Settings {
    /// The options that read a plan as it is written.
    pub fn reading(&self) -> crate::plan::Options {
        crate::plan::Options { classes: self.classes.clone(), ..Default::default() }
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
