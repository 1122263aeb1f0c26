//! One run that measures a loop.

use serde::{Deserialize, Serialize};

use crate::sim::SignalId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variant {
    /// It adds nothing, and shows what the loop does by itself.
    Quiet,
    Full,
    /// It adds another signal, half as large.
    Half,
}

/// A signal added where the loop is opened, once the scenario has brought the loop to its operating point. The
/// scenario's inputs keep their last values meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub signal: SignalId,
    /// The root mean square of the full variant.
    pub amplitude: f64,
    pub variant: Variant,
    /// The scenario's last row.
    pub after: u64,
    /// Rows between samples.
    pub every: u64,
    /// Samples in a period, a power of two. Two periods are run.
    pub period: usize,
}

impl Probe {
    /// The row of the first sample.
    pub fn start(&self) -> u64 {
        (self.after + 1).next_multiple_of(self.every)
    }

    pub fn last_row(&self) -> u64 {
        self.start() + (2 * self.period as u64 - 1) * self.every
    }

    pub fn rms(&self) -> f64 {
        match self.variant {
            Variant::Quiet => 0.0,
            Variant::Full => self.amplitude,
            Variant::Half => self.amplitude / 2.0,
        }
    }
}
