//! The folder that a campaign leaves: its format, and how it is written, sealed, opened and verified.

mod diff;
mod folder;
mod inputs;
mod manifest;
mod outcomes;
mod outline;
mod sensitivity;
mod stored;
mod summary;
mod tally;
mod telemetry;
mod traces;
mod verify;

pub use diff::{Change, Diff, RequirementChange, diff, differing_conditions};
pub use folder::{Folder, Staged};
pub use inputs::Inputs;
pub use manifest::{CampaignFile, FORMAT, Host, Identity, Manifest, Realtime, Shard};
pub use outcomes::{Kind, Outcomes, Place, STATUSES};
pub use outline::{DeviceOutline, Limit, Outline, PathOutline, RequirementOutline, ScenarioOutline};
pub use sensitivity::Sensitivity;
pub use stored::{Evidence, Part};
pub use summary::{Counts, Histogram, Problem, RequirementSummary, ScenarioSummary, Spread, Summary, Worst, Yield};
pub use tally::Tally;
pub use telemetry::TelemetryWriter;
pub use traces::{StoredRun, StoredRuns, Taker};
pub use verify::Verification;

pub const CAMPAIGN: &str = "campaign.json";
pub const MANIFEST: &str = "manifest.json";
pub const PLAN: &str = "plan.yaml";
pub const REPORT: &str = "report.md";

/// The three tables, each a folder of parts.
pub const TABLES: [&str; 3] = ["runs", "checks", "telemetry"];

/// The traces chosen after the summary, when not all are kept.
pub const KEPT: &str = "telemetry/kept.parquet";
