//! A campaign from its plan to its sealed folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::board_lease::BoardLease;
use super::graph::Graph;
use super::keeping::{copy_traces, keeps_every_trace, keeps_judged_traces, worth_keeping};
use super::parts;
use crate::bench::Context;
use crate::bench::Rows;
use crate::bench::{Event, Settings};
use crate::evidence::{
    CampaignFile, Evidence, Folder, Inputs, KEPT, Manifest, Part, Shard, Summary, Tally, TelemetryWriter,
};
use crate::plan::{Plan, Telemetry};
use crate::{Error, Result, lock, report};

/// Where a campaign's evidence goes.
#[derive(Default)]
pub struct Destination<'a> {
    /// The folder; by default, a new one under `artifacts`.
    pub out: Option<PathBuf>,
    /// The folder that holds `artifacts`.
    pub project: PathBuf,
    pub resume: bool,
    pub shard: Option<Shard>,
    /// Called just before the folder is sealed, so that any files it adds there are sealed too.
    pub before_seal: Option<&'a (dyn Fn(&Evidence) + Sync)>,
}

/// Runs a plan and seals its evidence.
pub fn run(plan: &Plan, settings: &Settings, destination: &Destination) -> Result<Evidence> {
    conduct(&Context::new(plan, settings, None)?, destination, None)
}

impl Destination<'_> {
    /// A folder that nothing else has, named by the time and the plan.
    pub(super) fn fresh(&self, name: &str) -> Result<PathBuf> {
        if let Some(out) = &self.out {
            return Ok(out.clone());
        }
        let artifacts = self.project.join("artifacts");
        std::fs::create_dir_all(&artifacts).map_err(Error::io("create", &artifacts))?;
        let words: Vec<String> = name
            .to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(Into::into)
            .collect();
        let stem = format!(
            "{}-{}",
            chrono::Utc::now().format("%Y%m%d-%H%M%S"),
            words.join("-").chars().take(40).collect::<String>()
        );
        (1..)
            .find_map(|attempt| {
                let path = artifacts.join(if attempt == 1 { stem.clone() } else { format!("{stem}-{attempt}") });
                match std::fs::create_dir(&path) {
                    Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => None,
                    result => Some(result.map_err(Error::io("create", &path)).map(|()| path.clone())),
                }
            })
            .expect("the attempts have no end")
    }

    /// The folder that `--resume` goes on with, if there is one.
    fn earlier(&self, campaign: &CampaignFile) -> Result<Option<Evidence>> {
        let differs = |other: &CampaignFile| {
            campaign.differs_from(other).or((campaign.shard != other.shard).then(|| "it is another shard".into()))
        };
        let Some(out) = &self.out else {
            let folders = std::fs::read_dir(self.project.join("artifacts"))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            let is_unfinished = |other: &Evidence| {
                other.manifest.is_none() || other.unfinished().is_ok_and(|left| !left.runs.is_empty())
            };
            let latest = folders
                .filter_map(|folder| Evidence::open(&folder).ok())
                .filter(|other| differs(&other.campaign).is_none() && is_unfinished(other))
                .max_by_key(|other| other.campaign.started.clone());
            return latest.map(Some).ok_or_else(|| {
                Error::Usage("`artifacts` has no unfinished campaign of this plan; name its folder with --out".into())
            });
        };
        if !out.join(crate::evidence::CAMPAIGN).exists() {
            return Ok(None);
        }
        let earlier = Evidence::open(out)?;
        match differs(&earlier.campaign) {
            Some(why) => Err(Error::Usage(format!(
                "cannot resume: {} holds another campaign ({why}); choose a new --out",
                out.display()
            ))),
            None => Ok(Some(earlier)),
        }
    }
}

/// Writes the report, and seals the folder.
pub(super) fn conclude(
    folder: &Folder,
    mut summary: Summary,
    tally: &Tally,
    destination: &Destination,
) -> Result<Evidence> {
    folder.settle()?;
    tally.seen.require_one_firmware().map_err(Error::Bench)?;
    let mut evidence = folder.evidence();
    evidence.add_sensitivities(&mut summary)?;
    let mut manifest = Manifest::new(&folder.campaign, summary, tally);
    evidence.annotate(&mut manifest, tally)?;
    evidence.manifest = Some(manifest.clone());
    report::write_into(folder, &evidence)?;
    if let Some(before_seal) = destination.before_seal {
        folder.settle()?;
        before_seal(&evidence);
        folder.rehash(crate::evidence::REPORT);
    }
    folder.seal(&mut manifest)?;
    evidence.manifest = Some(manifest);
    Ok(evidence)
}

/// Gives a shard with no runs one empty part, so that its tables exist.
fn or_empty(parts: Vec<Part>, at: u64) -> Vec<Part> {
    if parts.is_empty() { vec![Part { start: at, end: at }] } else { parts }
}

/// Takes an earlier attempt's folder again, and records which runs must be done again. Returns those of them that its
/// parts hold.
fn reopen(plan: &Plan, earlier: &Evidence, campaign: CampaignFile, inputs: &Inputs) -> Result<(Folder, Vec<u64>)> {
    let (folder, damaged) = Folder::resume(earlier, campaign, inputs, plan.has_code() || plan.has_links())?;
    let unfinished = folder.evidence().unfinished()?;
    if let Some(record) = unfinished.record(&damaged) {
        let name = earlier.next_record()?;
        for traces in unfinished.cut_short.iter().map(|part| part.file("telemetry")) {
            let (source, kept) = (folder.path.join(&traces), Path::new(&name).with_file_name(&traces));
            if source.exists() {
                folder.commit(vec![folder.copy(&kept.to_string_lossy().replace('\\', "/"), &source)?])?;
            }
        }
        folder.write_json(&name, &record)?;
    }
    Ok((folder, unfinished.runs))
}

pub(super) fn conduct(context: &Context, destination: &Destination, judged_from: Option<String>) -> Result<Evidence> {
    let (plan, settings, inputs) = (context.plan, context.settings, Inputs::of(context.plan)?);
    let campaign = CampaignFile::new(inputs.hash(), context.outline.clone());
    let engine = context.stored.map_or(campaign.engine, |stored| stored.campaign.engine);
    let campaign =
        CampaignFile { shard: destination.shard, realtime: settings.realtime, judged_from, engine, ..campaign };
    let earlier = if destination.resume { destination.earlier(&campaign)? } else { None };
    let (folder, unfinished) = match earlier {
        Some(earlier) => {
            if earlier.manifest.is_some() {
                earlier.require_intact(|_| true)?;
                if earlier.unfinished()?.runs.is_empty() {
                    return Ok(earlier);
                }
            }
            reopen(plan, &earlier, campaign, &inputs)?
        }
        None => (Folder::create(&destination.fresh(&plan.name)?, campaign, &inputs)?, Vec::new()),
    };
    let (keeps_all, runs, written) = (keeps_every_trace(plan), folder.campaign.runs(), folder.evidence());
    let parts = or_empty(parts::within(parts::divide(context, keeps_all), runs.clone()), runs.start);
    let stored = written.parts()?;
    if let Some(stray) = stored.iter().find(|part| parts.binary_search(part).is_err()) {
        return Err(Error::damaged(&folder.path)(format!("{} is not a part of this campaign", stray.file("runs"))));
    }
    let is_done = |part: &Part| {
        unfinished.partition_point(|&run| run < part.start) == unfinished.partition_point(|&run| run < part.end)
    };
    let done: Vec<Part> = stored.iter().copied().filter(is_done).collect();
    announce(context, &folder.path, &parts, &done);

    let _lease = BoardLease::take(context)?;
    let pools = context.pools();
    let tally = Mutex::new(Tally::default());
    let summary = OnceLock::new();
    let sealed = OnceLock::new();
    let tallied = || lock(&tally);
    let folder = &folder;
    let tallied = &tallied;
    let summary = &summary;
    let mut graph = Graph::new();
    // A build that fails is the verdict ERROR, which the runs report.
    let build = graph.add(&[], &[], |_| Ok(_ = context.prepared()));
    let written = &written;
    let simulate = |&part: &Part| {
        if done.binary_search(&part).is_ok() {
            return graph.add(&[], &[], move |_| {
                context.check_stop().and_then(|()| written.tally(part)).map(|found| tallied().merge(found))
            });
        }
        let unfinished = stored.binary_search(&part).is_ok().then_some(&unfinished[..]);
        graph.add(&[build], &pools, move |boards| {
            parts::produce(context, folder, part, unfinished, boards).map(|found| tallied().merge(found))
        })
    };
    let simulated: Vec<_> = parts.iter().map(simulate).chain([build]).collect();
    let summarise = graph.add(&simulated, &[], |_| {
        (settings.listener)(Event::Finishing);
        Summary::of(&tallied(), &folder.campaign).map(|found| _ = summary.set(found))
    });
    let summary = || summary.get().expect("the summary's job came first");
    let record = graph.add(&[summarise], &[], |_| {
        if keeps_all {
            return Ok(());
        }
        let chosen = if plan.telemetry == Telemetry::Auto {
            worth_keeping(&context.outline, summary(), &tallied())
        } else {
            BTreeSet::new()
        };
        let mut writer = TelemetryWriter::new(folder, KEPT)?;
        let chosen: Vec<u64> = chosen.into_iter().filter(|run| runs.contains(run)).collect();
        if keeps_judged_traces(plan) {
            folder.settle()?;
            copy_traces(written, chosen, &mut |run, times, values| writer.add(run, times, values))?;
        } else {
            let mut record = |rows: &Rows| writer.add(rows.run, rows.times, |column| rows.column(column));
            parts::simulate(context, &chosen, &[], Some(&mut record))?;
        }
        folder.commit(vec![writer.finish()?])
    });
    graph.add(&[record], &[], |_| {
        if plan.any(|traits| traits.isolated) {
            inputs.require_unchanged()?;
        }
        conclude(folder, summary().clone(), &tallied(), destination).map(|evidence| _ = sealed.set(evidence))
    });
    let workers = settings.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, Into::into));
    let workers = if context.calls_python() { 1 } else { workers };
    // Even one part has use for more, if its report must read a long run.
    let useful = parts.len().max((plan.rows() >> 20) as usize);
    graph.run(workers.min(useful), settings.live && !settings.realtime, |board| context.links.is_dead(board))?;
    Ok(sealed.into_inner().expect("the last job sealed the folder"))
}

fn announce(context: &Context, folder: &Path, parts: &[Part], done: &[Part]) {
    let (each, rows_of) =
        (context.outline.runs_per_scenario(), |run: u64| context.outline.scenarios[context.scenario_of(run)].rows);
    let rows_in = |part: &Part| match part.start < context.outline.first_search() {
        true => (part.start / each..part.end.div_ceil(each))
            .map(|i| (part.end.min((i + 1) * each) - part.start.max(i * each)) * rows_of(i * each))
            .sum(),
        false => part.runs().map(rows_of).sum::<u64>(),
    };
    let both = |measure: &dyn Fn(&Part) -> u64| (done.iter().map(measure).sum(), parts.iter().map(measure).sum());
    (context.settings.listener)(Event::Started {
        folder,
        runs: both(&|part| part.end - part.start),
        rows: both(&rows_in),
    });
}
