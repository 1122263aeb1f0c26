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
    /// It adds the full signal and a constant for one period, and then nothing, to hear the loop ring down.
    Burst,
    /// The same, at [`SMALL_BURST`] of the size.
    SmallBurst,
}

pub const SMALL_BURST: f64 = 0.25;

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
    /// Samples in a period, a power of two.
    pub period: usize,
    /// How many are run.
    pub periods: usize,
}

impl Probe {
    /// One that only runs the scenario, as far as this row.
    pub fn idle(signal: SignalId, after: u64) -> Self {
        Self { signal, amplitude: 0.0, variant: Variant::Quiet, after, every: 1, period: 0, periods: 2 }
    }

    /// The row of the first sample.
    pub fn start(&self) -> u64 {
        (self.after + 1).next_multiple_of(self.every)
    }

    pub fn last_row(&self) -> u64 {
        self.start() + (self.periods * self.period) as u64 * self.every - self.every
    }

    pub fn is_burst(&self) -> bool {
        matches!(self.variant, Variant::Burst | Variant::SmallBurst)
    }

    pub fn rms(&self) -> f64 {
        match self.variant {
            Variant::Quiet => 0.0,
            Variant::Full | Variant::Burst => self.amplitude,
            Variant::SmallBurst => self.amplitude * SMALL_BURST,
            Variant::Half => self.amplitude / 2.0,
        }
    }
}
