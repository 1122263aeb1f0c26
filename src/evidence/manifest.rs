//! The first file of a folder and its last.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{Outline, Summary, Tally};
use crate::device::Percentiles;

/// The version of the folder's format.
pub const FORMAT: u32 = 1;

/// `campaign.json`: which campaign a folder is for.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CampaignFile {
    pub format: u32,
    pub tool_version: String,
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
            () if self.realtime != other.realtime => Some("it differs in --realtime".into()),
            () if self.judged_from != other.judged_from => Some("it judges other runs".into()),
            () => None,
        }
    }
}

/// `manifest.json`: what a campaign found, and the hash of every other file.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Manifest {
    pub name: String,
    #[serde(flatten)]
    pub summary: Summary,
    pub started: String,
    pub finished: String,
    pub host: Host,
    /// The highest rung among the plan's devices.
    pub rung: Option<String>,
    pub devices: Vec<Identity>,
    pub round_trip: Option<Percentiles>,
    pub realtime: Option<Realtime>,
    /// For Bode plots.
    pub responses: Vec<crate::judge::FrequencyResponse>,
    /// Each file's SHA-256, by its path in the folder.
    pub files: BTreeMap<String, String>,
    /// The SHA-256 of this manifest's other fields, as compact JSON.
    pub seal: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Host {
    pub name: String,
    pub os: String,
    pub arch: String,
    /// The vector instructions used, which do not change the results.
    pub vectors: String,
}

/// A link or a build, and what it says it is.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub link: String,
    pub identity: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Realtime {
    /// How late ticks began.
    pub jitter: Percentiles,
    /// Ticks that began a whole tick late or more.
    pub overruns: u64,
}

fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

impl Manifest {
    /// A manifest that lists no files yet.
    pub fn new(campaign: &CampaignFile, summary: Summary, Tally { seen, drawn, .. }: &Tally) -> Self {
        use std::env::consts::{ARCH, OS};
        let rungs = || campaign.outline.devices.iter().map(|device| device.rung.as_str());
        Self {
            name: campaign.outline.name.clone(),
            summary,
            started: campaign.started.clone(),
            finished: now(),
            host: Host {
                name: gethostname::gethostname().to_string_lossy().into(),
                os: OS.into(),
                arch: ARCH.into(),
                vectors: crate::sim::vector_width().into(),
            },
            rung: ["HiL", "PiL", "SiL"].into_iter().find(|&rung| rungs().any(|used| used == rung)).map(Into::into),
            devices: seen.identities.iter().cloned().map(|(link, identity)| Identity { link, identity }).collect(),
            round_trip: seen.round_trips.percentiles(),
            realtime: seen.jitter.percentiles().map(|jitter| Realtime { jitter, overruns: seen.overruns }),
            responses: drawn.responses.clone(),
            files: BTreeMap::new(),
            seal: String::new(),
        }
    }

    /// The seal that a manifest with these fields should have.
    pub(super) fn seal_of(mut fields: Value) -> String {
        fields.as_object_mut().and_then(|fields| fields.shift_remove("seal"));
        hex::encode(Sha256::digest(fields.to_string()))
    }
}
