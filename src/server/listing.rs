//! The list of a project's evidence, which is remembered between requests.

use std::collections::HashMap;
use std::time::SystemTime;

use serde::Serialize;
use utoipa::ToSchema;

use crate::judge::Verdict;

/// The last listing, by each folder's name and by when and how large its two JSON files were. Some take long to read.
pub type Listed = HashMap<(String, [Option<(SystemTime, u64)>; 2]), EvidenceEntry>;

#[derive(Clone, Serialize, ToSchema)]
pub struct EvidenceEntry {
    pub id: String,
    pub name: String,
    /// Null if it is not sealed, or its manifest has changed.
    pub verdict: Option<Verdict>,
    pub started: String,
    pub runs: u64,
}
