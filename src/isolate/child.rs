//! The child process that runs loops with foreign code in them, so that a crash or a hang there costs one run.
//!
//! It reads one line of JSON to start, and then one for each run. It writes each row into a file that it shares
//! with its parent, so the rows outlive it, and answers with a line when the run is over.

use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Receiver;

use super::Pulse;
use super::leftovers::Footprint;
use super::messages::{PULSE, Reply, Request, SLOT, Task, rows_in_file};
use crate::bench::{Context, Job, KEPT_RIGS, Preparations, Settings};
use crate::lanes::{Column, Shape};
use crate::margins::Probe;
use crate::plan::{self, Plan, Source};
use crate::sim::{Batch, Hook, Rig, Row};

/// The places of a scenario and of one of its loops, and how that is probed.
type LoopKey = (usize, usize, Option<Probe>);

/// The child's two ways to its parent.
struct Parent {
    requests: Receiver<io::Result<String>>,
    replies: Replies,
}

impl Parent {
    fn tell(&self, reply: &Reply) -> io::Result<()> {
        Replies(self.replies.0).write_all((serde_json::to_string(reply)? + "\n").as_bytes())
    }
}

/// Copies each row into the shared file, once all its signals are known.
struct RowCopier {
    parent: Rc<Parent>,
    shared: &'static [AtomicU64],
    signals: Vec<Column>,
    run: &'static [AtomicU64],
    /// The row that the file begins with.
    first: u64,
    rows_in_file: u64,
}

impl Hook for RowCopier {
    fn reset(&mut self, _: &Batch) {
        self.run = &self.shared[self.shared[SLOT].load(Ordering::Relaxed) as usize..];
        self.first = 0;
    }

    fn call(&mut self, row: Row, _: &Batch) {
        if row.k - self.first == self.rows_in_file {
            // If the parent is gone, so is this process in a moment.
            let _ = self.parent.tell(&Reply::Full).map(|()| self.parent.requests.recv());
            self.first = row.k;
        }
        let words = &self.run[1 + (row.k - self.first) as usize * self.signals.len()..];
        for (signal, word) in self.signals.iter().zip(words) {
            word.store(signal.get(row.slot, 0).to_bits(), Ordering::Relaxed);
        }
        self.run[0].store(row.k + 1, Ordering::Release);
    }
}

/// The real standard output, while whatever the foreign code prints goes to standard error.
struct Replies(libc::c_int);

impl Replies {
    fn divert() -> io::Result<Self> {
        // SAFETY: these calls take no pointers, and nothing in this process holds the descriptors.
        let (kept, diverted) = unsafe { (libc::dup(1), libc::dup2(2, 1)) };
        #[cfg(unix)]
        super::leftovers::keep_from_forks(kept);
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
    // With no name, it cannot outlive a campaign that is killed.
    #[cfg(unix)]
    std::fs::remove_file(path)?;
    // A fork that returns to our code must write no rows.
    #[cfg(target_os = "linux")]
    map.advise(memmap2::Advice::DontFork)?;
    // SAFETY: a mapping is aligned to a page, this one is never unmapped, and the parent writes only where no run is.
    Ok(unsafe { std::slice::from_raw_parts(map.as_mut_ptr().cast(), map.len() / 8) })
}

/// The lines of standard input. A thread reads them, so that even code that hangs ends when its parent does.
fn requests() -> Receiver<io::Result<String>> {
    let (sender, lines) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        io::stdin().lines().for_each(|line| _ = sender.send(line));
        #[cfg(unix)]
        if rustix::process::getpgrp() == rustix::process::getpid() {
            let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
        }
        std::process::exit(0);
    });
    lines
}

/// Serves runs until standard input closes, or answers one query.
pub fn serve_runs(host: &Settings) -> io::Result<()> {
    let parent = Rc::new(Parent { replies: Replies::divert()?, requests: requests() });
    let mut lines = parent.requests.iter();
    let (shared, start) = match serde_json::from_str(&lines.next().unwrap_or(Ok(String::new()))?)? {
        Task::Runs(shared, start) => (shared, start),
        Task::Query(query) => return query.serve(Replies(parent.replies.0)),
    };
    let shared = map(&shared)?;
    let plan = Plan::read(
        Source::new("plan", &start.plan, &start.folder),
        &plan::Options { glance: Some(plan::Glance::All), sealed: Some(crate::evidence::FORMAT), ..host.reading() },
    )
    .map_err(io::Error::other)?;
    let settings = Settings { realtime: start.realtime, ..host.clone() };
    let context = Context::new(&plan, &settings, None).map_err(io::Error::other)?;
    context.adopt(Preparations { paths: start.prepared, ..Preparations::default() });
    let boards: Vec<_> =
        context.pools().concat().into_iter().filter(|board| start.boards.contains(&board.to_string())).collect();
    let columns = plan.scenarios.iter().map(|scenario| scenario.derivations.columns()).max().unwrap_or(0);
    let (seen, mut batch) = (Rc::default(), Batch::new(1, columns, settings.stop.clone()));
    let mut rigs: Vec<(LoopKey, Rig)> = Vec::new();
    let mut fresh = None;
    for line in lines {
        let request: Request = serde_json::from_str(&line?)?;
        let key = (request.scenario, request.place, request.probe);
        rigs.retain(|known| known.0.0 == request.scenario);
        rigs.drain(..rigs.len().saturating_sub(KEPT_RIGS));
        let place = rigs.iter().position(|known| known.0 == key).unwrap_or_else(|| {
            let job = Job { seen: Rc::clone(&seen), ..Job::new(&context, request.scenario, &boards) };
            let probed = request.probe.map(|probe| job.scenario.loops[request.place].probed(probe));
            let wired = probed.as_ref().unwrap_or(&job.scenario.loops[request.place]);
            let (rig, ()) = job.compile(wired, Shape { width: 1, rows: 64 }, |tick| {
                job.build_loop(wired, tick, Some(Pulse(&shared[PULSE])), None);
                let signals = tick.record_signals();
                let rows_in_file = rows_in_file(signals.len());
                tick.call(RowCopier { parent: parent.clone(), shared, signals, run: &[], first: 0, rows_in_file });
            });
            rigs.push((key, rig));
            rigs.len() - 1
        });
        let rig = &mut rigs[place].1;
        batch.begin([0].into_iter());
        batch.samples.fill(request.sample);
        let values = plan.scenarios[request.scenario].values_with(&request.values[..plan.sweep.paths.len()]);
        for (column, value) in batch.swept.iter().zip(values) {
            column.fill(0, value);
        }
        shared[SLOT].store(request.slot as u64, Ordering::Relaxed);
        let fresh = *fresh.get_or_insert_with(Footprint::now);
        let _ended = rig.run(&batch, |_| ControlFlow::Continue(()));
        let is_spent = fresh.is_outgrown();
        parent.tell(&Reply::Ended { status: batch.statuses()[0].clone(), seen: seen.take(), is_spent })?;
        if is_spent {
            break;
        }
    }
    Ok(())
}
