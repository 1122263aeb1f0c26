//! Campaigns in one process take turns with a board. Each keeps its links open from its first run to its last.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::Result;
use crate::bench::Context;
use crate::lock;

static IN_USE: Mutex<Vec<String>> = Mutex::new(Vec::new());
static FREED: Condvar = Condvar::new();

pub(super) struct BoardLease<'a> {
    context: &'a Context<'a>,
    boards: Vec<String>,
}

impl<'a> BoardLease<'a> {
    /// Waits until all of a campaign's boards are free, and takes them together.
    pub fn take(context: &'a Context<'a>) -> Result<Self> {
        let name = |board: String| {
            dunce::canonicalize(&board)
                .map_or_else(|_| board.replace("localhost:", "127.0.0.1:"), |path| path.display().to_string())
        };
        let boards: Vec<String> = context.pools().concat().iter().map(|board| name(board.to_string())).collect();
        let mut in_use = lock(&IN_USE);
        while in_use.iter().any(|board| boards.contains(board)) {
            context.check_stop()?;
            in_use = FREED.wait_timeout(in_use, Duration::from_millis(20)).unwrap_or_else(PoisonError::into_inner).0;
        }
        in_use.extend(boards.iter().cloned());
        Ok(Self { context, boards })
    }
}

impl Drop for BoardLease<'_> {
    fn drop(&mut self) {
        self.context.links.close();
        self.context.workers.dismiss();
        lock(&IN_USE).retain(|board| !self.boards.contains(board));
        FREED.notify_all();
    }
}
