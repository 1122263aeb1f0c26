//! The commands that seal new evidence.

use std::path::PathBuf;
use std::sync::Arc;

use super::args::{Conduct, Judge, Outputs, Run};
use super::outputs::Writer;
use super::progress::Progress;
use super::{Front, exit_status, terminal};
use crate::campaign::{self, Destination, Settings};
use crate::evidence::Evidence;
use crate::plan::{self, LogChoice, Plan, Source, Telemetry};
use crate::{Error, Result};

/// Carries out a campaign with a progress bar and Ctrl-C, then writes its reports and shows its result.
pub(super) fn conduct(
    conduct: &Conduct,
    outputs: &Outputs,
    allow_code: bool,
    front: &Front,
    work: impl FnOnce(Settings, Destination) -> Result<Evidence>,
) -> Result<u8> {
    let (writer, progress) =
        (Writer::new(outputs, conduct.out.as_deref(), allow_code, front)?, Arc::new(Progress::new()));
    front.catch_interrupt();
    let listener = progress.clone();
    let settings = Settings {
        jobs: conduct.jobs.map(Into::into),
        listener: Arc::new(move |event| listener.hear(event)),
        ..front.settings.clone()
    };
    // Reports asked for inside the folder become part of the evidence.
    let before_seal = |evidence: &Evidence| writer.write(evidence);
    let result = work(
        settings,
        Destination {
            out: conduct.out.clone(),
            before_seal: writer.is_inside(conduct.out.as_deref()).then_some(&before_seal),
            ..Destination::default()
        },
    );
    progress.clear();
    if let (Err(Error::Interrupted | Error::Io { .. }), Some(folder)) = (&result, progress.folder.get()) {
        terminal::remark(&format!(
            "The finished parts are kept. To go on, repeat the command with: --resume --out {}",
            folder.display()
        ));
    }
    let evidence = result?;
    writer.finish(&evidence, Some(progress.start.elapsed()))?;
    Ok(exit_status(evidence.sealed()?.summary.verdict))
}

pub fn run(run: Run, front: Front) -> Result<u8> {
    let mut plan = run.plan.load(&front)?;
    plan.telemetry = run.conduct.telemetry.unwrap_or(plan.telemetry);
    if run.outputs.csv.is_some()
        && plan.telemetry == Telemetry::None
        && (plan.has_links() || plan.runs_per_scenario() > 1)
    {
        return Err(Error::Usage(
            "--csv writes the traces that are kept, and none would be; use --telemetry auto".into(),
        ));
    }
    conduct(&run.conduct, &run.outputs, true, &front, |settings, destination| {
        campaign::run(
            &plan,
            &Settings { realtime: run.realtime, ..settings },
            &Destination { resume: run.resume, shard: run.shard, ..destination },
        )
    })
}

pub fn judge(judge: Judge, front: Front) -> Result<u8> {
    let (source, Judge { conduct: how, outputs, trust, .. }) = (Source::load(&judge.plan)?, &judge);
    let Some(folder) = &judge.evidence else {
        let log = judge.log.clone().map(|file| LogChoice { file, scenario: judge.scenario.clone() });
        let mut plan = Plan::read(source, &plan::Options { log, ..front.options.clone() })?;
        plan.telemetry = how.telemetry.unwrap_or(Telemetry::All);
        return conduct(how, outputs, false, &front, |settings, destination| {
            campaign::run(&plan, &settings, &destination)
        });
    };
    let evidence = Evidence::open(folder)?;
    terminal::remark(&format!(
        "Judging the runs in {}, with the plant, device and scenarios that they had.",
        folder.display()
    ));
    conduct(how, outputs, trust.allow_code, &front, |settings, destination| {
        campaign::judge_again(&evidence, source, how.telemetry, &settings, trust.allow_code, &destination)
    })
}

pub fn merge(shards: &[PathBuf], out: Option<PathBuf>, outputs: &Outputs, front: &Front) -> Result<u8> {
    conduct(&Conduct { out, telemetry: None, jobs: None }, outputs, false, front, |_, destination| {
        campaign::merge(shards, &destination)
    })
}
