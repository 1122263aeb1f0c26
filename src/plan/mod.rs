//! Plans: the checked types, the reader that makes them from text, and the ways back to text.

mod edit;
mod model;
pub(crate) mod read;

pub use edit::*;
pub use model::*;
pub use read::{
    Diagnostic, Glance, LogChoice, MAX_BYTES, Options, Refusal, Source, Tuning, document_of, folder_of, suggest,
};
