//! What the program that hosts the command line adds to it.

use std::sync::atomic::Ordering;

use crate::campaign::{self, Settings};
use crate::judge::Verdict;
use crate::{Error, Result, plan};

#[derive(Clone, Default)]
pub struct Front {
    pub settings: Settings,
    pub cluster: Option<std::sync::Arc<Cluster>>,
}

/// Runs a plan on the cluster at an address, into one ordinary folder of evidence.
pub type Cluster =
    dyn Fn(&plan::Plan, &str, &Settings, &campaign::Destination) -> Result<crate::evidence::Evidence> + Send + Sync;

impl Front {
    /// Turns Ctrl-C into a request to stop. A second one ends the process at once.
    pub(super) fn catch_interrupt(&self) {
        let stop = self.settings.stop.clone();
        let _ = ctrlc::set_handler(move || {
            if stop.swap(true, Ordering::Relaxed) {
                std::process::exit(Error::Interrupted.exit_status().into());
            }
        });
    }
}

pub(super) fn exit_status(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Pass | Verdict::Partial => 0,
        Verdict::Fail | Verdict::Inconclusive => 1,
        Verdict::Error => 3,
    }
}
