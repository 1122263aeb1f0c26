//! What a campaign saw of its devices and of the clock, beside its tables.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Counts of durations, each rounded down to 7 significant bits of nanoseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Durations {
    counts: BTreeMap<u64, u64>,
    longest: u64,
}

/// Seconds, to within 2 %.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Percentiles {
    pub count: u64,
    pub median_s: f64,
    pub p99_s: f64,
    pub max_s: f64,
}

impl Durations {
    pub fn add(&mut self, duration: Duration) {
        let nanos = duration.as_nanos() as u64;
        let dropped = (64 - nanos.leading_zeros()).saturating_sub(7);
        *self.counts.entry(nanos >> dropped << dropped).or_default() += 1;
        self.longest = self.longest.max(nanos);
    }

    pub fn merge(&mut self, other: &Self) {
        other.counts.iter().for_each(|(&nanos, count)| *self.counts.entry(nanos).or_default() += count);
        self.longest = self.longest.max(other.longest);
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let count: u64 = self.counts.values().sum();
        let at = |percent: u64| {
            let mut seen = 0;
            let reaches = |(&nanos, &more): (&u64, &u64)| {
                seen += more;
                (seen * 100 >= count * percent).then_some(nanos as f64 / 1e9)
            };
            self.counts.iter().find_map(reaches)
        };
        Some(Percentiles { count, median_s: at(50)?, p99_s: at(99)?, max_s: self.longest as f64 / 1e9 })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observations {
    /// Each link or build, with what it says it is.
    pub identities: BTreeSet<(String, String)>,
    pub round_trips: Durations,
    /// How late each real-time tick began.
    pub jitter: Durations,
    /// Real-time ticks that began a whole tick late or more.
    pub overruns: u64,
    #[serde(default)]
    pub replies_with_two_decimals: u64,
    /// The messages of failures that may pass, such as a link's loss or a full disk. `--resume` tries those runs again.
    #[serde(default)]
    pub setbacks: BTreeSet<String>,
}

impl Observations {
    pub fn is_empty(&self) -> bool {
        self.identities.is_empty() && self.jitter.counts.is_empty() && self.setbacks.is_empty()
    }

    /// Fails if a link said that it was one thing in some runs and another in others.
    pub fn require_one_firmware(&self) -> Result<(), String> {
        // Builds of the same C differ by their compilers' names, and have no round trips.
        let said: Vec<_> =
            self.identities.iter().filter(|said| !said.1.is_empty() && !self.round_trips.counts.is_empty()).collect();
        match said.array_windows().find(|[a, b]| a.0 == b.0) {
            None => Ok(()),
            Some([(link, one), (_, other)]) => Err(format!(
                "{link} was `{one}` in some runs and `{other}` in others, so they are not one campaign; run it again with one firmware, into a new folder"
            )),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.identities.extend(other.identities.iter().cloned());
        self.round_trips.merge(&other.round_trips);
        self.jitter.merge(&other.jitter);
        self.overruns += other.overruns;
        self.replies_with_two_decimals += other.replies_with_two_decimals;
        self.setbacks.extend(other.setbacks.iter().cloned());
    }
}
