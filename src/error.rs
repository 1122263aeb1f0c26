//! Why an operation was not carried out. A requirement that fails is a verdict, not one of these.

use std::path::{Path, PathBuf};

use crate::plan::Refusal;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Plan(#[from] Refusal),
    /// The request cannot be met as it stands.
    #[error("{0}")]
    Usage(String),
    #[error("{} holds code, which this would run; if you trust it, pass --allow-code", .0.display())]
    CodeNotAllowed(PathBuf),
    /// Evidence is not what its manifest says.
    #[error("{}: {why}", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: std::io::Error },
    /// The bench could not do its job.
    #[error("{0}")]
    Bench(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// For `map_err`: names what was being done, and to which file.
    pub fn io<E: Into<std::io::Error>>(action: &'static str, path: &Path) -> impl FnOnce(E) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source: source.into() }
    }

    pub fn damaged<E: ToString>(path: &Path) -> impl FnOnce(E) -> Self {
        move |why| Self::Damaged { path: path.to_owned(), why: why.to_string() }
    }

    /// The command line's exit status.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Damaged { .. } => 1,
            Self::Plan(_) | Self::Usage(_) | Self::CodeNotAllowed(_) => 2,
            Self::Io { .. } | Self::Bench(_) => 3,
            Self::Interrupted => 130,
        }
    }
}
