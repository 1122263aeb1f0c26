//! Holds each row back until the wall clock reaches its time.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::components::Observations;
use crate::sim::{Batch, Hook, Row};

/// A sleep may overrun by about this much, so the rest of a wait is spent awake.
const AWAKE: Duration = Duration::from_micros(150);
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

/// Every row is timed from the run's start, so lateness never adds up. The plant still advances by exactly dt.
pub struct Pacer {
    start: Instant,
    dt: f64,
    seen: Rc<RefCell<Observations>>,
}

impl Pacer {
    pub fn new(dt: f64, seen: Rc<RefCell<Observations>>) -> Self {
        Self { start: Instant::now(), dt, seen }
    }
}

impl Hook for Pacer {
    fn call(&mut self, row: Row, batch: &Batch) {
        if row.k == 0 {
            self.start = Instant::now();
        }
        let due = Duration::try_from_secs_f64(row.k as f64 * self.dt).unwrap_or(Duration::MAX);
        while let Some(wait) = due.checked_sub(self.start.elapsed()).filter(|_| !batch.stopped()) {
            match wait.checked_sub(AWAKE) {
                Some(sleep) => std::thread::sleep(sleep.min(LONGEST_SLEEP)),
                None => std::hint::spin_loop(),
            }
        }
        let late = self.start.elapsed().saturating_sub(due);
        let mut seen = self.seen.borrow_mut();
        seen.jitter.add(late);
        seen.overruns += u64::from(late.as_secs_f64() >= self.dt);
    }
}
