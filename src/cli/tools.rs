//! The commands that neither make evidence nor read it.

use std::path::Path;
use std::sync::atomic::Ordering;

use clap::CommandFactory;

use super::Front;
use super::terminal::{self, BOLD, PLAIN, paint};
use crate::components::link::{self, VirtualBoard};
use crate::evidence::Outline;
use crate::examples::{self, Example};
use crate::plan::{Plan, Telemetry};
use crate::report::{count, size_of_campaign};
use crate::{Error, Result, campaign};

pub fn check(plan: &Plan, json: bool) -> Result<u8> {
    let outline = Outline::of(plan);
    if json {
        return terminal::print_json(&outline).map(|()| 0);
    }
    let kept = match plan.telemetry {
        _ if campaign::keeps_every_trace(plan) => "every trace",
        Telemetry::None => "no traces",
        _ => "the worst runs' traces and a few others",
    };
    let mut text = format!(
        "  {}, {} in all\n  {}\n  signals: {}\n  the evidence keeps {kept}\n",
        size_of_campaign(&outline),
        count(plan.rows(), "row"),
        count(outline.requirements.len() as u64, "requirement"),
        outline.signals.join(", ")
    );
    text.extend(
        outline
            .scenarios
            .iter()
            .filter(|scenario| !scenario.checked)
            .take(10)
            .map(|scenario| format!("  not checked by any requirement: {}\n", scenario.name)),
    );
    terminal::print(&format!("{} is a valid plan\n{}", paint(BOLD, &outline.name), paint(PLAIN, &text))).map(|()| 0)
}

pub fn init(example: &str, dir: &Path, list: bool) -> Result<u8> {
    if list {
        let title = |example: &Example| {
            example.plan.lines().find_map(|line| line.strip_prefix("name: ")).unwrap_or_default().to_owned()
        };
        let rows: Vec<_> = examples::all()
            .iter()
            .map(|example| vec![(example.name.into(), BOLD, false), (title(example), PLAIN, false)])
            .collect();
        return terminal::print(&(terminal::table(&rows).join("\n") + "\n")).map(|()| 0);
    }
    let plan = Example::named(example)?.write(dir)?;
    let plan = plan.strip_prefix(".").unwrap_or(&plan).display();
    terminal::print(&format!("Wrote {plan}. Next: xiloop run {plan}\n")).map(|()| 0)
}

/// Why a port cannot be listened on.
pub fn port_taken(port: u16) -> impl FnOnce(std::io::Error) -> Error {
    move |error| {
        Error::Bench(format!("cannot listen on port {port}: {error}; choose another with --port, or 0 for any"))
    }
}

pub fn firmware(port: u16, front: &Front) -> Result<u8> {
    let board = VirtualBoard::start(port).map_err(port_taken(port))?;
    front.catch_interrupt();
    terminal::print(&format!("virtual board listening on 127.0.0.1:{}\n", board.port))?;
    while !front.settings.stop.load(Ordering::Relaxed) {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    Ok(Error::Interrupted.exit_status())
}

pub fn ports() -> Result<u8> {
    let rows: Vec<_> =
        link::ports().into_iter().map(|port| vec![(port.port, BOLD, false), (port.desc, PLAIN, false)]).collect();
    if rows.is_empty() {
        terminal::remark("No serial ports were found; check the cable and the board's driver.");
    }
    terminal::print(&terminal::table(&rows).into_iter().map(|line| line + "\n").collect::<String>()).map(|()| 0)
}

pub fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::args::Cli::command(), "xiloop", &mut script);
    terminal::print(&String::from_utf8_lossy(&script)).map(|()| 0)
}
