//! A checked plan and its parts.

mod bounds;
mod derived;
pub mod keys;
mod loop_model;
mod metric;
mod name;
mod number;
mod paths;
mod plan;
mod profile;
mod requirement;
mod rule;
mod scenario;
mod sequence;
mod sweep;

pub use bounds::{Bounds, Limits};
pub use derived::Derivations;
pub use loop_model::Model;
pub use metric::Metric;
pub use name::{Assignments, Formula, Name, Position};
pub use number::{Declared, Domain, Number, Params, Quantity, figure};
pub(crate) use number::{plain, seconds};
pub(crate) use paths::Slot;
pub use plan::{MAX_RUNS, Plan, Telemetry};
pub use profile::{Points, PointsOrigin, Profile};
pub use requirement::{Band, Form, Hold, Matches, Measure, MinYield, Other, Quantifier, Requirement, When, Window};
pub use rule::{Carrier, MAX_DELAY_TICKS, Rule};
pub(crate) use scenario::Written;
pub use scenario::{Loop, Purpose, Scenario};
pub use sequence::{Step, Unmet};
pub use sweep::{Axis, Sweep, Swept, Tolerance, TuneRange};
