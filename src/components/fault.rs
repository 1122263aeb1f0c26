//! How foreign code fails.

/// Why a controller cannot go on.
#[derive(Debug)]
pub enum Fault {
    /// It failed in this run.
    Error(String),
    /// It failed earlier, and this run is not started.
    Dead(String),
    /// What it should read is past the range of its numbers.
    Overflow,
}

impl Fault {
    /// For `map_err`: places a device's own words in the run.
    pub(super) fn at(tick: u64) -> impl Fn(String) -> Self {
        move |why| Self::Error(format!("at tick {tick}, in the device: {why}"))
    }
}
