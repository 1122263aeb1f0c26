//! Reports, plots and exports, from evidence alone.

mod csv;
mod figures;
mod guides;
mod junit;
mod map;
mod render;
mod svg;
mod thin;
mod view;
mod windows;
mod wiring;
mod words;

pub use crate::plan::figure;
pub use csv::{TraceWriter, export_traces, is_trace_name};
pub use guides::{Guide, guides};
pub use junit::{junit, junit_in_place_of};
pub use map::{MapAxis, PassMap, pass_map};
pub use render::{Report, Template, save, write_into};
pub use thin::thin;
pub use view::{CheckView, RunView, SignalView};
pub use wiring::CircuitView;
pub use words::{Row, count, requirement_rows, scenario_rows, size_of_campaign, yield_in_words};
