//! What any way of carrying a link's bytes can do.

use std::io::{self, ErrorKind};
use std::time::Duration;

pub trait Transport: Send {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Reads what arrives within `patience`: `None` if nothing does, 0 bytes if the link has closed.
    fn receive(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>>;
}

pub(super) fn arrived(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
