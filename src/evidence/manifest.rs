//! The last file of a folder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::campaign_file::now;
use super::{CampaignFile, Summary, Tally};
use crate::components::Percentiles;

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
    pub responses: Vec<crate::margins::FrequencyResponse>,
    /// What a reader should know beside the verdicts.
    #[serde(default)]
    pub notes: Vec<String>,
    /// Each time that runs which had no result were done again.
    #[serde(default)]
    pub resumed: Vec<Resumption>,
    /// Each file's SHA-256, by its path in the folder.
    pub files: BTreeMap<String, String>,
    /// The SHA-256 of this manifest's other fields, as compact JSON.
    pub seal: String,
}

/// One time that `--resume` did runs again.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Resumption {
    pub at: String,
    pub runs: u64,
    /// Why they had no result.
    pub causes: Vec<String>,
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
                vectors: crate::lanes::vector_width().into(),
            },
            rung: ["HiL", "PiL", "SiL"].into_iter().find(|&rung| rungs().any(|used| used == rung)).map(Into::into),
            devices: seen.identities.iter().cloned().map(|(link, identity)| Identity { link, identity }).collect(),
            round_trip: seen.round_trips.percentiles(),
            realtime: seen.jitter.percentiles().map(|jitter| Realtime { jitter, overruns: seen.overruns }),
            responses: drawn.responses.clone(),
            notes: Vec::new(),
            resumed: Vec::new(),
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
