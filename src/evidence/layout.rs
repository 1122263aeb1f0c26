//! The names of the files in a folder.

use std::ops::Range;
use std::path::Path;

pub const CAMPAIGN: &str = "campaign.json";
pub const MANIFEST: &str = "manifest.json";
pub const PLAN: &str = "plan.yaml";
pub const REPORT: &str = "report.md";
pub const PLOTS: &str = "report_plots";

/// The three tables, each a folder of parts.
pub const TABLES: [&str; 3] = ["runs", "checks", "telemetry"];

/// The traces chosen after the summary, when not all are kept.
pub const KEPT: &str = "telemetry/kept.parquet";

/// The folder of what is needed only until the seal: the journal, and each part's traces that may be chosen.
pub const PENDING: &str = ".pending";

/// The folder that has a numbered record of each time that runs were done again.
pub const RESUMED: &str = "resumed";

/// What may be added to a sealed folder, since a signature of the manifest has to come after it.
pub const SIGNATURES: [&str; 2] = ["manifest.json.sig", "manifest.json.asc"];

/// Whether a path in the folder is that of a table's file.
pub fn is_in_a_table(name: &str) -> bool {
    name.ends_with(".parquet")
        && name.split_once('/').is_some_and(|(folder, _)| TABLES.contains(&folder) || folder == PENDING)
}

/// A range of runs that has a file of its own in each table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub start: u64,
    pub end: u64,
}

impl Part {
    /// Its file's path in the folder.
    pub fn file(self, table: &str) -> String {
        format!("{table}/{:09}-{:09}.parquet", self.start, self.end)
    }

    pub fn of(file: &Path) -> Option<Self> {
        let (start, end) = file.file_name()?.to_str()?.strip_suffix(".parquet")?.split_once('-')?;
        Some(Self { start: start.parse().ok()?, end: end.parse().ok()? })
    }

    pub fn runs(self) -> Range<u64> {
        self.start..self.end
    }
}
