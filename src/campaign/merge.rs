//! Shards into the evidence that one unbroken campaign would have left.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;

use super::keeping::{copy_traces, worth_keeping};
use super::run::{Destination, conclude};
use crate::evidence::{
    CampaignFile, Evidence, FORMAT, Folder, Inputs, KEPT, PLAN, Shard, Summary, TABLES, Tally, TelemetryWriter,
};
use crate::{Error, Result};

/// Opens the shards of one campaign, in order. Each must be there exactly once.
fn gather(folders: &[PathBuf]) -> Result<Vec<Evidence>> {
    let refuse = |why: String| Error::Usage(format!("cannot merge: {why}"));
    let mut shards: BTreeMap<u64, Evidence> = BTreeMap::new();
    let mut count = 0;
    for folder in folders {
        let (evidence, name) =
            (Evidence::open_intact(folder).map_err(|why| refuse(why.to_string()))?, folder.display());
        let Some(Shard { index, count: of }) = evidence.campaign.shard else {
            return Err(refuse(format!("{name} is not a shard")));
        };
        if let Some(first) = shards.values().next() {
            let other_count = (of != count).then(|| format!("it is one of {of} shards, not of {count}"));
            if let Some(why) = first.campaign.differs_from(&evidence.campaign).or(other_count) {
                return Err(refuse(format!("{name} is from another campaign than {}: {why}", first.path.display())));
            }
        }
        count = of;
        if let Some(twin) = shards.insert(index, evidence) {
            return Err(refuse(format!(
                "shard {index}/{count} is given twice, as {} and as {name}",
                twin.path.display()
            )));
        }
    }
    let missing: Vec<String> = (1..=count)
        .filter(|index| !shards.contains_key(index))
        .take(10)
        .map(|index| format!("{index}/{count}"))
        .collect();
    if !missing.is_empty() || shards.is_empty() {
        return Err(refuse(format!("these shards are missing: {}", missing.join(", "))));
    }
    Ok(shards.into_values().collect())
}

/// Joins shards. No code in them is run.
pub fn merge(folders: &[PathBuf], destination: &Destination) -> Result<Evidence> {
    let shards = gather(folders)?;
    let (first, outline) = (&shards[0], shards[0].outline());
    let hashes: BTreeMap<_, _> =
        first.sealed()?.files.clone().into_iter().filter(|file| file.0.starts_with("inputs/")).collect();
    let files = hashes.keys().map(|name| (name.clone(), first.path.join(name))).collect();
    let plan = std::fs::read_to_string(first.path.join(PLAN)).map_err(Error::io("read", &first.path))?;
    let started = shards.iter().map(|shard| shard.campaign.started.clone()).min().unwrap_or_default();
    let campaign = CampaignFile { format: FORMAT, shard: None, started, ..first.campaign.clone() };
    let mut parts = Vec::new();
    for shard in &shards {
        parts.extend(shard.parts()?.into_iter().filter(|part| part.start < part.end).map(|part| (shard, part)));
    }
    let mut tally = Tally::default();
    for (shard, part) in &parts {
        tally.merge(shard.tally(*part)?);
    }
    tally.seen.require_one_firmware().map_err(|why| Error::Usage(format!("cannot merge: {why}")))?;
    let folder = Folder::create(
        &destination.fresh(&outline.name)?,
        campaign,
        &Inputs { plan, files, folders: Vec::new(), hashes },
    )?;

    parts.par_iter().try_for_each(|(shard, part)| {
        let names = TABLES.iter().rev().map(|table| part.file(table)).filter(|name| shard.path.join(name).exists());
        folder.commit(names.map(|name| folder.copy(&name, &shard.path.join(&name))).collect::<Result<_>>()?)
    })?;
    for shard in &shards {
        for record in shard.resumptions()? {
            folder.write_json(&folder.evidence().next_record()?, &record)?;
            folder.settle()?;
        }
    }
    let summary = Summary::of(&tally, &folder.campaign)?;
    if first.path.join(KEPT).exists() {
        let (chosen, mut writer) = (worth_keeping(outline, &summary, &tally), TelemetryWriter::new(&folder, KEPT)?);
        for shard in &shards {
            let runs = chosen.range(shard.campaign.runs()).copied();
            copy_traces(shard, runs, &mut |run, times, values| writer.add(run, times, values))?;
        }
        folder.commit(vec![writer.finish()?])?;
    }
    conclude(&folder, summary, &tally, destination)
}
