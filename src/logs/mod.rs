//! Signals over time, from files that something else wrote.

mod columns;
mod csv;
mod log;
mod parquet;

pub use columns::fold_name;
pub use log::Log;
