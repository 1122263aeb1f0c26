//! Text to a tree with source positions, then to a checked plan, with every diagnostic.

mod components;
mod declared;
mod diagnostic;
mod idle;
mod logged;
mod loop_checks;
mod options;
mod params;
mod plan;
mod plan_checks;
mod profile;
mod reader;
mod rejudge;
mod requirement;
mod scenario;
mod sequence;
mod shared;
mod source;
mod swap;
mod sweep;
pub mod tree;
mod tuning;
mod unseen;

pub use diagnostic::{Diagnostic, Refusal, listed, nearest, suggest};
pub use options::{Glance, LogChoice, Options, Tuning};
pub use plan::document_of;
pub use reader::Reader;
pub use source::{MAX_BYTES, Source, folder_of};
pub use tree::{Node, Value};
