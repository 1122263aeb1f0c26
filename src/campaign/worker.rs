//! The child process that runs loops with foreign code in them, so that a crash or a hang there costs one run.
//!
//! It reads one line of JSON to start, and then one for each run. It writes each row into a file that it shares
//! with its parent, so the rows outlive it, and answers with a line when the run is over.

use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::Settings;
use super::assemble::Workshop;
use super::context::{Built, Context};
use crate::device::{Observations, Pulse};
use crate::plan::{self, Plan, Source};
use crate::sim::{Batch, Rig, Shape, Status};

/// The shared file's first words. The rows follow, each with a word for every signal.
pub(super) const PULSE: usize = 0;
pub(super) const ROWS: usize = 1;
pub(super) const HEADER: usize = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub plan: String,
    pub folder: PathBuf,
    pub built: std::collections::HashMap<String, PathBuf>,
    /// The boards that the parent's job holds.
    pub boards: Vec<String>,
    pub realtime: bool,
    pub shared: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub scenario: usize,
    /// Which of the scenario's loops.
    pub place: usize,
    pub sample: u64,
    pub values: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub status: Status,
    pub seen: Observations,
}

/// The real standard output, while whatever the foreign code prints goes to standard error.
struct Replies(libc::c_int);

impl Replies {
    fn divert() -> io::Result<Self> {
        // SAFETY: these calls take no pointers, and nothing in this process holds the descriptors.
        let (kept, diverted) = unsafe { (libc::dup(1), libc::dup2(2, 1)) };
        if kept < 0 || diverted < 0 { Err(io::Error::last_os_error()) } else { Ok(Self(kept)) }
    }
}

impl Write for Replies {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the pointer and the length are those of a slice.
        usize::try_from(unsafe { libc::write(self.0, bytes.as_ptr().cast(), bytes.len() as _) })
            .map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn map(path: &PathBuf) -> io::Result<&'static [AtomicU64]> {
    let map = Box::leak(Box::new(memmap2::MmapRaw::map_raw(&File::options().read(true).write(true).open(path)?)?));
    // SAFETY: a mapping is aligned to a page, this one is never unmapped, and the parent writes only between runs.
    Ok(unsafe { std::slice::from_raw_parts(map.as_mut_ptr().cast(), map.len() / 8) })
}

/// Code that hangs never sees its input close, so a thread watches for the parent's death.
fn end_with_parent() {
    #[cfg(unix)]
    {
        let parent = std::os::unix::process::parent_id();
        std::thread::spawn(move || {
            while std::os::unix::process::parent_id() == parent {
                std::thread::sleep(std::time::Duration::from_millis(200));
            }
            std::process::exit(1);
        });
    }
}

/// Serves runs until standard input closes.
pub fn serve_runs(host: &Settings) -> io::Result<()> {
    let (mut replies, mut lines) = (Replies::divert()?, io::stdin().lines());
    end_with_parent();
    let start: Start = serde_json::from_str(&lines.next().unwrap_or(Ok(String::new()))?)?;
    let shared = map(&start.shared)?;
    let plan = Plan::read(
        Source::new("plan", &start.plan, &start.folder),
        &plan::Options { glance: Some(plan::Glance::All), ..host.reading() },
    )
    .map_err(io::Error::other)?;
    let settings = Settings { realtime: start.realtime, ..host.clone() };
    let context = Context::new(&plan, &settings, None).map_err(io::Error::other)?;
    context.adopt(Built { paths: start.built, ..Built::default() });
    let boards: Vec<_> =
        context.pools().concat().into_iter().filter(|board| start.boards.contains(&board.to_string())).collect();
    let (seen, mut batch) = (std::rc::Rc::default(), Batch::new(1, plan.sweep.paths.len(), settings.stop.clone()));
    let mut rigs: Vec<((usize, usize), Rig)> = Vec::new();
    for line in lines {
        let request: Request = serde_json::from_str(&line?)?;
        let key = (request.scenario, request.place);
        rigs.retain(|known| known.0.0 == request.scenario);
        let place = rigs.iter().position(|known| known.0 == key).unwrap_or_else(|| {
            let scenario = &plan.scenarios[request.scenario];
            let shop = Workshop {
                context: &context,
                scenario,
                boards: &boards,
                seen: std::rc::Rc::clone(&seen),
                pulse: Some(Pulse(&shared[PULSE])),
            };
            rigs.push((key, shop.rig(&scenario.loops[request.place], Shape { width: 1, rows: 1 })));
            rigs.len() - 1
        });
        let rig = &mut rigs[place].1;
        batch.begin([0].into_iter());
        batch.samples.fill(request.sample);
        batch.swept.iter().zip(&request.values).for_each(|(column, &value)| column.fill(0, value));
        let signals = rig.signals.clone();
        let _ended = rig.run(&batch, |tile| {
            let row = &shared[HEADER + tile.first as usize * signals.len()..];
            signals
                .iter()
                .zip(row)
                .for_each(|(signal, word)| word.store(signal.get(0, 0).to_bits(), Ordering::Relaxed));
            shared[ROWS].store(tile.first + 1, Ordering::Release);
            ControlFlow::Continue(())
        });
        let reply = serde_json::to_string(&Reply { status: batch.statuses()[0].clone(), seen: seen.take() })?;
        replies.write_all((reply + "\n").as_bytes())?;
    }
    Ok(())
}
