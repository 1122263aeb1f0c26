//! The commands and their options.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};

use crate::evidence::Shard;
use crate::plan::Telemetry;

const EXAMPLES: &str = "\
Examples:
  xiloop init && xiloop run testplan.yaml
  xiloop run testplan.yaml --set device.kp=3 --html report.html
  xiloop run testplan.yaml --device '{type: serial, port: /dev/ttyACM0}'
  xiloop query artifacts/FOLDER \"select * from checks where verdict != 'PASS'\"

Exit status: 0 PASS, 1 FAIL or INCONCLUSIVE, 2 a bad plan or usage, 3 ERROR, 130 interrupted.";

/// A test bench for control loops: one plan, run against a prototype, C firmware and a real board.
#[derive(Parser)]
#[command(name = "xiloop", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a plan, print its verdicts and seal its evidence
    #[command(after_help = EXAMPLES)]
    Run(Box<Run>),
    /// Find values within the plan's `tune` ranges that meet every requirement on every unit
    #[command(
        after_help = "Example, for a plan with `tune: {device.kp: [0, 20], device.kd: [0, 1]}`:\n  xiloop tune testplan.yaml --write tuned.yaml"
    )]
    Tune(Box<Tune>),
    /// Check a plan and tell its size, without running it
    #[command(after_help = "Example:\n  xiloop check testplan.yaml")]
    Check {
        #[command(flatten)]
        plan: PlanArgs,
        /// Print the plan's outline as JSON
        #[arg(long)]
        json: bool,
    },
    /// Write an example plan to start from
    #[command(after_help = "Examples:\n  xiloop init\n  xiloop init heater --dir oven")]
    Init {
        #[arg(default_value = "actuator_pid")]
        example: String,
        /// The folder to write into
        #[arg(long, default_value = ".")]
        dir: PathBuf,
        /// List the examples
        #[arg(long)]
        list: bool,
    },
    /// Run SQL over the tables `runs`, `checks` and `telemetry`
    #[command(
        after_help = "Example:\n  xiloop query artifacts/FOLDER 'select device_kp, max(overshoot_pct) from runs group by 1'"
    )]
    Query {
        /// A folder of evidence
        dir: PathBuf,
        sql: String,
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Render reports again, from evidence alone
    #[command(after_help = "Example:\n  xiloop report artifacts/FOLDER --html report.html --junit junit.xml")]
    Report {
        /// A folder of evidence
        dir: PathBuf,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Check that evidence is as it was sealed, and that its verdicts follow from its tables
    #[command(after_help = "Example:\n  xiloop verify artifacts/FOLDER --rerun")]
    Verify {
        /// A folder of evidence
        dir: PathBuf,
        /// Also simulate every run again, and compare bit for bit
        #[arg(long)]
        rerun: bool,
        #[command(flatten)]
        trust: Trust,
        /// Print the findings as JSON
        #[arg(long)]
        json: bool,
    },
    /// Write any run's whole trace
    #[command(after_help = "Example:\n  xiloop replay artifacts/FOLDER --run 41 --csv run41.csv")]
    Replay {
        /// A folder of evidence
        dir: PathBuf,
        /// The run's number
        #[arg(long, value_name = "N")]
        run: u64,
        /// The file to write [default: standard output]
        #[arg(long, value_name = "FILE")]
        csv: Option<PathBuf>,
        #[command(flatten)]
        trust: Trust,
    },
    /// Judge stored runs, or a log from a real bench, by a plan's requirements
    #[command(
        after_help = "Examples:\n  xiloop judge stricter.yaml --evidence artifacts/FOLDER\n  xiloop judge testplan.yaml --log bench.csv --scenario step_1rad"
    )]
    Judge(Box<Judge>),
    /// Tell what changed between two campaigns; exit 1 on a regression
    #[command(after_help = "Example:\n  xiloop diff artifacts/BEFORE artifacts/AFTER")]
    Diff {
        before: PathBuf,
        after: PathBuf,
        /// Print the changes as JSON
        #[arg(long)]
        json: bool,
    },
    /// Join a campaign's shards, and give its verdict
    #[command(after_help = "Example:\n  xiloop merge shard-1 shard-2 shard-3 --out whole")]
    Merge {
        #[arg(required = true, value_name = "DIR")]
        shards: Vec<PathBuf>,
        /// The folder for the evidence [default: a new one under artifacts/]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Open the studio: tune, verify, sweep and review without writing anything
    Studio {
        /// 0 picks a free one
        #[arg(long, default_value_t = 8765)]
        port: u16,
    },
    /// Serve the REST API and the studio on this computer, for the plans in the working folder
    #[command(after_help = "Example:\n  xiloop serve &\n  curl localhost:8765/api/simulate --json '{\"setpoint\": 1}'")]
    Serve {
        /// 0 picks a free one
        #[arg(long, default_value_t = 8765)]
        port: u16,
        /// Stop when standard input closes, as it does when the program that started this one ends
        #[arg(long)]
        until_stdin_closes: bool,
    },
    /// Be a virtual board: the built-in PID behind the line protocol
    #[command(after_help = "Example:\n  xiloop firmware &\n  xiloop run testplan.yaml --device socket")]
    Firmware {
        /// 0 picks a free one
        #[arg(long, default_value_t = 5555)]
        port: u16,
    },
    /// List the serial ports
    Ports,
    /// Print the JSON Schema of a plan, for an editor's completion
    Schema {
        /// Print the REST API's OpenAPI document instead
        #[arg(long)]
        openapi: bool,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  xiloop completions bash > ~/.local/share/bash-completion/completions/xiloop")]
    Completions { shell: clap_complete::Shell },
    /// Run foreign code for a parent campaign
    #[command(hide = true)]
    Worker,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
pub struct PlanArgs {
    /// A YAML or JSON plan
    pub plan: PathBuf,
    /// Use another device: a type, or a map such as '{type: socket, port: 5555}'
    #[arg(long, value_name = "SPEC")]
    pub device: Option<String>,
    /// Change a parameter, as in device.kp=3; may be repeated
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
    /// Build C with the address and undefined-behaviour sanitizers
    #[arg(long)]
    pub sanitize: bool,
}

#[derive(Args)]
pub struct Trust {
    /// Run the C, command, Python or FMU that the evidence holds
    #[arg(long)]
    pub allow_code: bool,
}

/// How a campaign is run, and where its evidence goes.
#[derive(Args)]
pub struct Conduct {
    /// The folder for the evidence [default: a new one under artifacts/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Which traces to keep [default: the plan's, or auto]
    #[arg(long, value_enum)]
    pub telemetry: Option<Telemetry>,
    /// Worker threads [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
}

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Outputs {
    /// Write a Markdown report, with its plots in a folder beside it
    #[arg(long, value_name = "FILE.md")]
    pub report: Option<PathBuf>,
    /// Write a report as one HTML file
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write JUnit XML, for CI
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Render this minijinja template into --report or --html, or else to standard output
    #[arg(long, value_name = "FILE")]
    pub template: Option<PathBuf>,
    /// Write each trace that was kept as a CSV file
    #[arg(long, value_name = "DIR")]
    pub csv: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub plan: PlanArgs,
    #[command(flatten)]
    pub conduct: Conduct,
    /// Let ticks follow the wall clock
    #[arg(long)]
    pub realtime: bool,
    /// Finish a campaign that was interrupted
    #[arg(long)]
    pub resume: bool,
    /// Run one of N equal shares, counted from 1, for `xiloop merge` to join
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Send the runs to the Dask scheduler at this address; needs the Python package, with its `cluster` extra
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["shard", "resume", "realtime"])]
    pub cluster: Option<String>,
    #[command(flatten)]
    pub outputs: Outputs,
}

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    pub plan: PlanArgs,
    /// Save the plan with the new values, if they pass
    #[arg(long, value_name = "FILE")]
    pub write: Option<PathBuf>,
    #[command(flatten)]
    pub conduct: Conduct,
    #[command(flatten)]
    pub outputs: Outputs,
}

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true)))]
pub struct Judge {
    /// A plan, whose requirements and metrics are used
    pub plan: PathBuf,
    /// Judge the runs in this folder of evidence
    #[arg(long, value_name = "DIR", group = "source")]
    pub evidence: Option<PathBuf>,
    /// Judge this CSV or Parquet log
    #[arg(long, value_name = "FILE", group = "source")]
    pub log: Option<PathBuf>,
    /// The scenario that the log records, if the plan has several
    #[arg(long, value_name = "NAME", requires = "log")]
    pub scenario: Option<String>,
    #[command(flatten)]
    pub trust: Trust,
    #[command(flatten)]
    pub conduct: Conduct,
    #[command(flatten)]
    pub outputs: Outputs,
}
