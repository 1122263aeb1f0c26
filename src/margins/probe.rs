//! The runs that measure a loop's margins.

use crate::circuit::SignalId;
use crate::sim::Timeline;

/// The fewest and the most samples in a period of the injected signal.
const SHORTEST_PERIOD: u64 = 256;
const LONGEST_PERIOD: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    /// It adds nothing, and shows what the loop does by itself.
    Quiet,
    Full,
    /// It adds another signal, half as large.
    Half,
}

/// A signal added where the loop is opened, once the scenario has brought the loop to its operating point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Probe {
    pub signal: SignalId,
    /// Its root mean square, if not a hundredth of the signal's peak in the scenario.
    pub amplitude: Option<f64>,
    pub variant: Variant,
    /// The first row.
    pub start: u64,
    /// Rows between samples.
    pub every: u64,
    /// Samples in a period. Two periods are run.
    pub period: usize,
}

impl Probe {
    /// The three runs for a signal that is written `every` so many rows of a scenario.
    pub fn set(signal: SignalId, amplitude: Option<f64>, every: u64, scenario: &Timeline) -> [Self; 3] {
        let start = scenario.rows().next_multiple_of(every);
        let period = (scenario.last() / every).next_power_of_two().clamp(SHORTEST_PERIOD, LONGEST_PERIOD) as usize;
        [Variant::Quiet, Variant::Full, Variant::Half].map(|variant| Self {
            signal,
            amplitude,
            variant,
            start,
            every,
            period,
        })
    }

    pub fn last_row(&self) -> u64 {
        self.start + 2 * self.period as u64 * self.every
    }
}
