//! The first file of a folder.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Outline;

/// The version of the folder's format.
pub const FORMAT: u32 = 2;

/// The revision of the engine. It rises with every change that gives some plan other bits.
pub const ENGINE: u32 = 2;

/// Format 1 does not record the revision: it knew only one.
fn first_engine() -> u32 {
    1
}

/// `campaign.json`: which campaign a folder is for.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CampaignFile {
    pub format: u32,
    pub tool_version: String,
    /// The revision of the engine that simulated the runs.
    #[serde(default = "first_engine")]
    pub engine: u32,
    /// The SHA-256 of the plan as run and its inputs.
    pub hash: String,
    pub shard: Option<Shard>,
    pub realtime: bool,
    /// The hash of the campaign whose runs were judged again here, if any.
    pub judged_from: Option<String>,
    pub started: String,
    pub outline: Outline,
}

/// One of several equal shares of a campaign's runs, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            text.split_once('/')
                .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }))
        };
        let shard = parse().filter(|shard| (1..=shard.count).contains(&shard.index) && shard.count <= 1_000_000);
        shard.ok_or_else(|| "write I/N with I from 1 to N, as in 2/8".into())
    }
}

impl CampaignFile {
    pub fn new(hash: String, outline: Outline) -> Self {
        let tool_version = env!("CARGO_PKG_VERSION").into();
        Self {
            format: FORMAT,
            tool_version,
            engine: ENGINE,
            hash,
            shard: None,
            realtime: false,
            judged_from: None,
            started: now(),
            outline,
        }
    }

    /// The runs of the sweep that this folder is to hold.
    pub fn runs(&self) -> Range<u64> {
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 1, count: 1 });
        let boundary =
            |shards: u64| (u128::from(self.outline.runs) * u128::from(shards)).div_ceil(count.max(1).into()) as u64;
        boundary(index.saturating_sub(1))..boundary(index)
    }

    /// What makes another folder's campaign a different one, its shard aside.
    pub fn differs_from(&self, other: &Self) -> Option<String> {
        match () {
            () if self.hash != other.hash => Some("its plan, options or input files differ".into()),
            () if self.tool_version != other.tool_version => {
                Some(format!("it was run by XiLoop {}", other.tool_version))
            }
            () if self.engine != other.engine => {
                Some(format!("it was run by revision {} of the engine, not by {}", other.engine, self.engine))
            }
            () if self.realtime != other.realtime => Some("it differs in --realtime".into()),
            () if self.judged_from != other.judged_from => Some("it judges other runs".into()),
            () => None,
        }
    }
}

pub(super) fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}
