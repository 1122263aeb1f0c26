//! The commands that seal new evidence.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::args::{Conduct, Judge, Outputs, Run, Tune};
use super::front::exit_status;
use super::outputs::Writer;
use super::progress::Progress;
use super::{Front, terminal};
use crate::campaign::{self, Destination, Settings};
use crate::evidence::{Drift, ENGINE, Evidence};
use crate::judge::Verdict;
use crate::plan::{self, LogChoice, Plan, Source, Telemetry};
use crate::{Error, Result};

/// Carries out a campaign with a progress bar and Ctrl-C, then writes its reports and shows its result.
fn conduct(
    conduct: &Conduct,
    outputs: &Outputs,
    allow_code: bool,
    front: &Front,
    work: impl FnOnce(Settings, Destination) -> Result<Evidence>,
) -> Result<u8> {
    conduct_with(conduct, outputs, allow_code, front, |settings, destination| {
        Ok((work(settings, destination)?, Value::Null))
    })
}

/// The same, for work that has more to add to a result in JSON.
fn conduct_with(
    conduct: &Conduct,
    outputs: &Outputs,
    allow_code: bool,
    front: &Front,
    work: impl FnOnce(Settings, Destination) -> Result<(Evidence, Value)>,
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
    // A campaign on a cluster has no folder of its own until its shards are merged.
    let begun = progress.folder.get().filter(|folder| folder.join(crate::evidence::CAMPAIGN).exists());
    if let (Err(Error::Interrupted | Error::Io { .. }), Some(folder)) = (&result, begun) {
        terminal::remark(&format!(
            "The finished parts are kept. To go on, repeat the command with: --resume --out {}",
            folder.display()
        ));
    }
    let (evidence, more) = result?;
    writer.finish(&evidence, Some(progress.start.elapsed()), more)?;
    Ok(exit_status(evidence.sealed()?.summary.verdict))
}

pub fn run(run: Run, front: Front) -> Result<u8> {
    let mut plan = run.plan.load(&front)?;
    run.outputs.spare(&run.plan.plan, &plan)?;
    plan.telemetry = run.conduct.telemetry.unwrap_or(plan.telemetry);
    if run.outputs.csv.is_some()
        && plan.telemetry == Telemetry::None
        && (plan.has_links() || plan.runs_per_scenario() > 1)
    {
        return Err(Error::Usage(
            "--csv writes the traces that are kept, and none would be; use --telemetry auto".into(),
        ));
    }
    let cluster = match (&run.cluster, &front.cluster) {
        (Some(_), None) => {
            return Err(Error::Usage(
                "--cluster needs the Python package: `pip install '.[cluster]'` in XiLoop's checkout, and use its `xiloop` command"
                    .into(),
            ));
        }
        (address, cluster) => address.as_ref().zip(cluster.as_ref()),
    };
    conduct(&run.conduct, &run.outputs, true, &front, |settings, destination| {
        match cluster {
            Some(_) if plan.has_links() => {
                terminal::remark("A device on a link stays with this computer, so the cluster is not used.")
            }
            Some((address, cluster)) => return cluster(&plan, address, &settings, &destination),
            None => {}
        }
        campaign::run(
            &plan,
            &Settings { realtime: run.realtime, ..settings },
            &Destination { resume: run.resume, shard: run.shard, ..destination },
        )
    })
}

pub fn tune(tune: Tune, front: Front) -> Result<u8> {
    let (source, options, mut unmet) = (Source::load(&tune.plan.plan)?, tune.plan.options(&front), String::new());
    tune.write.iter().try_for_each(|path| super::outputs::keep_out_of_evidence(path))?;
    tune.write.iter().try_for_each(|path| crate::optimise::Tuned::may_replace(path, &source))?;
    tune.outputs.spare(&tune.plan.plan, &Plan::read(source.clone(), &options)?)?;
    let say = |text: &str| {
        if tune.outputs.json {
            terminal::remark(text);
            Ok(())
        } else {
            terminal::print(&terminal::paint(terminal::PLAIN, &format!("{text}\n")))
        }
    };
    let status = conduct_with(&tune.conduct, &tune.outputs, true, &front, |settings, destination| {
        let tuned = crate::optimise::tune(&source, &options, tune.conduct.telemetry, &settings, &destination)?;
        let passed = tuned.evidence.sealed()?.summary.verdict == Verdict::Pass;
        let values: Vec<String> = tuned.values.iter().map(|(path, value)| format!("{path} = {value}")).collect();
        say(&format!("{}: {}\n", if passed { "Tuned" } else { "The nearest miss" }, values.join(", ")))?;
        tune.write.iter().try_for_each(|path| tuned.save(path, &source, &options))?;
        unmet = tuned.conflicts.join(", ");
        Ok((
            tuned.evidence,
            json!({"values": tuned.values.into_iter().collect::<Value>(), "conflicts": tuned.conflicts}),
        ))
    })?;
    match (&tune.write, status) {
        (Some(path), 0) => say(&format!("Wrote {}", path.display()))?,
        (_, 1) if !unmet.is_empty() => say(&format!(
            "No values were found that meet them all. In conflict: {unmet}. Relax one, or widen the `tune` ranges."
        ))?,
        _ => {}
    }
    Ok(status)
}

pub fn judge(judge: Judge, front: Front) -> Result<u8> {
    let (source, Judge { conduct: how, outputs, trust, .. }) = (Source::load(&judge.plan)?, &judge);
    let Some(folder) = &judge.evidence else {
        let log = judge.log.clone().map(|file| LogChoice { file, scenario: judge.scenario.clone() });
        let mut plan = Plan::read(source.clone(), &plan::Options { log, ..front.settings.reading() })?;
        outputs.spare(&judge.plan, &plan)?;
        if let Some(name) = &judge.scenario {
            let (typed, judged) = (
                plan::document_of(source)?,
                plan.requirements.iter().map(|each| each.id.text.as_str()).collect::<HashSet<_>>(),
            );
            let ids = typed["requirements"].as_array().into_iter().flatten().filter_map(|each| each["id"].as_str());
            let left: Vec<&str> = ids.filter(|id| !judged.contains(id.trim())).collect();
            if !left.is_empty() {
                terminal::remark(&format!("Not judged, since they do not cover `{name}`: {}", left.join(", ")));
            }
        }
        plan.telemetry = how.telemetry.unwrap_or(Telemetry::All);
        return conduct(how, outputs, false, &front, |settings, destination| {
            campaign::run(&plan, &settings, &destination)
        });
    };
    let evidence = Evidence::open(folder)?;
    let mut plan = campaign::plan_to_judge(&evidence, source, &front.settings, trust.allow_code)?;
    outputs.spare(&judge.plan, &plan)?;
    plan.telemetry = how.telemetry.unwrap_or_default();
    terminal::remark(&format!(
        "Judging the runs in {}, with the plant and the device that they had.",
        folder.display()
    ));
    conduct(how, outputs, trust.allow_code, &front, |settings, destination| {
        let judged = campaign::judge_again(&evidence, &plan, &settings, trust.allow_code, &destination)?;
        terminal::remark_on(Drift::of_judged(&evidence, &judged)?);
        if judged.campaign.engine != ENGINE {
            terminal::remark(&format!(
                "These are the traces that revision {} of the engine stored; `xiloop verify --rerun` holds them to today's.",
                judged.campaign.engine
            ));
        }
        Ok(judged)
    })
}

pub fn merge(shards: &[PathBuf], out: Option<PathBuf>, outputs: &Outputs, front: &Front) -> Result<u8> {
    conduct(&Conduct { out, telemetry: None, jobs: None }, outputs, false, front, |_, destination| {
        campaign::merge(shards, &destination)
    })
}
