//! The folder that a campaign leaves: its format, and how it is written, sealed, opened and verified.

mod campaign_file;
mod diff;
mod drift;
mod folder;
mod inputs;
mod journal;
mod layout;
mod manifest;
mod notes;
mod outcomes;
mod outline;
mod relaxation;
mod requirement_outline;
mod resumption;
mod sameness;
mod sensitivity;
mod stored;
mod summary;
mod tables;
mod tally;
mod telemetry;
mod traces;
mod verify;

pub use campaign_file::{CampaignFile, ENGINE, FORMAT, Shard};
pub use diff::{Change, Diff, RequirementChange, diff, differing_conditions};
pub use drift::Drift;
pub use folder::{Folder, Staged};
pub use inputs::Inputs;
pub use layout::{
    CAMPAIGN, KEPT, MANIFEST, PENDING, PLAN, PLOTS, Part, REPORT, RESUMED, SIGNATURES, TABLES, is_in_a_table,
};
pub use manifest::{Host, Identity, Manifest, Realtime, Resumption};
pub use outcomes::{Kind, Outcomes, Place, STATUSES};
pub use outline::{DeviceOutline, Limit, Outline, PathOutline, ScenarioOutline};
pub use requirement_outline::RequirementOutline;
pub use resumption::Unfinished;
pub use stored::Evidence;
pub use summary::{Counts, Histogram, RequirementSummary, ScenarioSummary, Sensitivity, Spread, Summary, Yield};
pub use tally::{Problem, Tally, Worst};
pub use telemetry::TelemetryWriter;
pub use traces::{StoredRun, StoredRuns, Taker};
pub use verify::Verification;
