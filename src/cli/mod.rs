//! The command line. It converts arguments, calls the library and shows the result.

mod args;
mod campaigns;
mod front;
mod outputs;
mod progress;
mod review;
mod serve;
mod show;
mod terminal;
mod tools;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clap::Parser;

use crate::{Error, Result, plan};
use args::{Cli, Command};
pub use front::{Cluster, Front};

/// What `run` prints of a campaign, without colour.
pub fn summary(evidence: &crate::evidence::Evidence) -> Result<String> {
    Ok(anstream::adapter::strip_str(&show::summary(evidence, evidence.sealed()?, None)).to_string())
}

/// Runs a command, and returns the exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>, front: Front) -> u8 {
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    // A panic in a table library comes back as an error of its input, and is shown as that.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic
            .location()
            .is_some_and(|location| ["polars", "parquet-", "arrow-"].iter().any(|name| location.file().contains(name)))
        {
            usual(panic);
        }
    }));
    let junit = match &command {
        Command::Run(run) => run.outputs.junit.clone(),
        Command::Tune(tune) => tune.outputs.junit.clone(),
        Command::Judge(judge) => judge.outputs.junit.clone(),
        Command::Merge { outputs, .. } | Command::Report { outputs, .. } => outputs.junit.clone(),
        _ => None,
    };
    let bug = |_| Err(Error::Bench("XiLoop has met a bug of its own; please report it, with the plan".into()));
    catch_unwind(AssertUnwindSafe(|| dispatch(command, front))).unwrap_or_else(bug).unwrap_or_else(|error| {
        terminal::complain(&error);
        junit.iter().for_each(|path| outputs::withdraw_junit(path, &error));
        error.exit_status()
    })
}

fn dispatch(command: Command, front: Front) -> Result<u8> {
    match command {
        Command::Run(run) => campaigns::run(*run, front),
        Command::Tune(tune) => campaigns::tune(*tune, front),
        Command::Judge(judge) => campaigns::judge(*judge, front),
        Command::Merge { shards, out, outputs } => campaigns::merge(&shards, out, &outputs, &front),
        Command::Check { plan, json } => tools::check(&plan.load(&front)?, json),
        Command::Init { example, dir, list } => tools::init(&example, &dir, list),
        Command::Firmware { port } => tools::firmware(port, &front),
        Command::Ports => tools::ports(),
        Command::Schema { openapi: false } => terminal::print_json(&plan::schema()).map(|()| 0),
        Command::Schema { openapi: true } => terminal::print_json(&crate::server::openapi()).map(|()| 0),
        Command::Serve { port, until_stdin_closes } => serve::serve(port, until_stdin_closes, &front),
        Command::Studio { port } => serve::studio(port, &front),
        Command::Completions { shell } => tools::completions(shell),
        Command::Query { dir, sql, format } => review::query(&dir, &sql, format),
        Command::Report { dir, outputs } => review::report(&dir, &outputs, &front),
        Command::Verify { dir, rerun, trust, json } => {
            review::verify(&dir, rerun.then_some(trust.allow_code), json, &front)
        }
        Command::Replay { dir, run, csv, trust } => review::replay(&dir, run, csv.as_deref(), trust.allow_code, &front),
        Command::Diff { before, after, json } => review::diff(&before, &after, json),
        Command::Worker => {
            crate::isolate::serve_runs(&front.settings).map(|()| 0).map_err(|error| Error::Bench(error.to_string()))
        }
    }
}

impl args::PlanArgs {
    fn options(&self, front: &Front) -> plan::Options {
        plan::Options {
            device: self.device.clone(),
            set: self.set.clone(),
            sanitize: self.sanitize,
            ..front.settings.reading()
        }
    }

    fn load(&self, front: &Front) -> Result<plan::Plan> {
        Ok(plan::Plan::load(&self.plan, &self.options(front))?)
    }
}
