//! How a child shows that it has not hung.

use std::sync::atomic::{AtomicU64, Ordering};

/// A count that is odd while foreign code runs. Another process watches it to tell a hang from slow work.
#[derive(Clone, Copy)]
pub struct Pulse(pub &'static AtomicU64);

impl Pulse {
    #[inline]
    pub fn during<T>(self, call: impl FnOnce() -> T) -> T {
        let count = self.0.load(Ordering::Relaxed);
        self.0.store(count + 1, Ordering::Relaxed);
        let result = call();
        self.0.store(count + 2, Ordering::Relaxed);
        result
    }
}
