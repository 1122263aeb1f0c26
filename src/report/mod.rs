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
mod words;

pub use csv::{export_traces, write_trace};
pub use guides::{Guide, guides};
pub use junit::junit;
pub use map::{MapAxis, PassMap, pass_map};
pub use render::{Report, Template, save, write_into};
pub use thin::thin;
pub use view::{CheckView, RunView, SignalView};
pub use words::{Row, count, figure, requirement_rows, scenario_rows, size_of_campaign, yield_in_words};
