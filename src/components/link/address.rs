//! Where a linked device is.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::components::argument::Argument;

/// A device that speaks the line protocol.
#[derive(Clone, Debug)]
pub struct Link {
    /// Identical boards, any of which will do.
    pub addresses: Vec<Address>,
    pub timeout: Duration,
    pub boot_timeout: Duration,
    /// Whether it must give the same answers again after a reset.
    pub repeats: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Process { command: Vec<Argument>, folder: PathBuf },
    Socket { host: String, port: u16 },
    Serial { port: String, baud: u32, dtr: bool },
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Process { command, .. } => {
                let program = std::path::Path::new(command[0].as_os_str());
                write!(f, "process {}", program.file_name().unwrap_or(program.as_os_str()).display())
            }
            Self::Socket { host, port } => write!(f, "{host}:{port}"),
            Self::Serial { port, .. } => f.write_str(port),
        }
    }
}
