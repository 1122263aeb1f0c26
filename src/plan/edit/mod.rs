//! From a checked plan back to text: the sealed document, tuned values, and the JSON Schema.

mod document;
mod rewrite;
mod schema;

pub use document::yaml;
pub use schema::schema;
