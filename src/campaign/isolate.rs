//! The parent's side of a run in a child process: ask, watch, and take the rows.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::assemble::Workshop;
use super::worker::{HEADER, PULSE, Reply, Request, Start};
use crate::device::process::{self, detached};
use crate::lock;
use crate::plan::{Address, DeviceKind, Loop};
use crate::sim::{Batch, Status, Trace, TraceSource};

/// How much of what a child printed last is quoted when it dies.
const LAST_WORDS: usize = 400;

/// Words of runs that a child may be asked for together, so that it need not wait for its parent between them.
const AHEAD_WORDS: usize = 1 << 19;
/// Rows that are taken from the shared file at a time.
const ROWS_AT_ONCE: usize = 1 << 12;
/// How long one call into an FMU may take.
const FMU_TIMEOUT: Duration = Duration::from_secs(10);

fn read_words(mut file: &File, first: usize, words: &mut [u64]) -> io::Result<()> {
    file.seek(SeekFrom::Start(8 * first as u64))?;
    file.read_exact(bytemuck::cast_slice_mut(words))
}

struct Watched {
    child: Mutex<(Child, Option<ExitStatus>)>,
    hung: AtomicBool,
}

impl Watched {
    fn end(&self) -> io::Result<ExitStatus> {
        let (child, status) = &mut *lock(&self.child);
        status.map_or_else(|| process::end(child), Ok).inspect(|ended| *status = Some(*ended))
    }
}

/// Ends a child that stays in one call for longer than `timeout`, or whose campaign is stopped.
fn watch(watched: &Weak<Watched>, shared: &File, timeout: Duration, stop: &AtomicBool) {
    let (mut seen, mut since, mut pulse) = (0, Instant::now(), [0]);
    while let Some(watched) = watched.upgrade() {
        if read_words(shared, PULSE, &mut pulse).is_err() || pulse[0] != seen || pulse[0] % 2 == 0 {
            (seen, since) = (pulse[0], Instant::now());
        }
        if since.elapsed() > timeout || stop.load(Ordering::Relaxed) {
            watched.hung.store(since.elapsed() > timeout, Ordering::Relaxed);
            let _ = watched.end();
            return;
        }
        drop(watched);
        thread::sleep(Duration::from_millis(20));
    }
}

/// Reads all that a child prints, and returns the end of it.
fn last_words(mut output: impl Read) -> String {
    let (mut kept, mut buffer) = (Vec::new(), [0; 1 << 14]);
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(LAST_WORDS));
    }
    String::from_utf8_lossy(&kept).trim().into()
}

fn cause(status: ExitStatus) -> String {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let meanings = [
            (libc::SIGSEGV, "SIGSEGV, a bad pointer or a stack overflow"),
            (libc::SIGFPE, "SIGFPE, an integer division by zero"),
            (libc::SIGABRT, "SIGABRT, an abort or a failed assert"),
            (libc::SIGILL, "SIGILL, undefined behaviour or a trap"),
            (libc::SIGTRAP, "SIGTRAP, undefined behaviour or a trap"),
            (libc::SIGBUS, "SIGBUS, a bad address or a full disk"),
        ];
        return format!(
            "crashed with signal {signal}{}",
            meanings.iter().find(|known| known.0 == signal).map_or(String::new(), |known| format!(" ({})", known.1))
        );
    }
    format!("ended its process ({status})")
}

struct Worker {
    watched: Arc<Watched>,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    printed: Option<JoinHandle<String>>,
    shared: NamedTempFile,
    boards: Vec<Address>,
    timeout: Duration,
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.watched.end();
    }
}

impl Worker {
    fn start(shop: &Workshop) -> io::Result<Self> {
        let (plan, settings) = (shop.context.plan, shop.context.settings);
        let words =
            plan.scenarios.iter().flat_map(|scenario| &scenario.loops).map(words_of).fold(AHEAD_WORDS, usize::max);
        let shared = tempfile::Builder::new().prefix("xiloop").tempfile()?;
        shared.as_file().set_len(8 * (HEADER + words) as u64)?;
        let built = shop.context.built().as_ref().map_err(|why| io::Error::other(why.clone()))?;
        let code = |kind: &'_ DeviceKind| if let DeviceKind::C(code) = kind { Some(code.clone()) } else { None };
        let start = Start {
            plan: plan.document(&|path| path.to_string_lossy().into()).to_string(),
            folder: plan.folder.clone(),
            built: built.paths.clone(),
            boards: shop.boards.iter().map(ToString::to_string).collect(),
            realtime: settings.realtime,
            shared: shared.path().to_owned(),
        };
        let timeout = plan
            .all_devices()
            .filter_map(|device| Some(code(&device.kind)?.timeout))
            .chain(plan.scenarios[0].loops.iter().flat_map(|each| each.model.fmus()).map(|_| FMU_TIMEOUT))
            .max()
            .unwrap_or(FMU_TIMEOUT);
        let mut command = Command::new(&settings.worker[0]);
        let mut child = detached(command.args(&settings.worker[1..]))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (Some(requests), Some(replies), Some(output)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all are piped")
        };
        let watched = Arc::new(Watched { child: Mutex::new((child, None)), hung: AtomicBool::new(false) });
        let (weak, file, stop) = (Arc::downgrade(&watched), shared.reopen()?, settings.stop.clone());
        thread::spawn(move || watch(&weak, &file, timeout, &stop));
        let printed = Some(thread::spawn(|| last_words(output)));
        let mut worker = Self {
            watched,
            requests,
            replies: BufReader::new(replies),
            printed,
            shared,
            boards: shop.boards.to_vec(),
            timeout,
        };
        // If the child has died already, its first run will tell how.
        let _ = worker.requests.write_all((serde_json::to_string(&start)? + "\n").as_bytes());
        Ok(worker)
    }

    /// Asks for runs. If the child has died, the first of them will tell how.
    fn ask(&mut self, requests: &[Request]) -> io::Result<()> {
        let (mut file, mut lines) = (self.shared.as_file(), String::new());
        for request in requests {
            file.seek(SeekFrom::Start(8 * request.slot as u64)).and_then(|_| file.write_all(&[0; 8]))?;
            lines += &(serde_json::to_string(request)? + "\n");
        }
        let _ = self.requests.write_all(lines.as_bytes());
        Ok(())
    }

    /// The child's next reply, or `None` if it died.
    fn reply(&mut self) -> Option<Reply> {
        let mut line = String::new();
        self.replies.read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok())
    }

    /// What became of a child that did not reply.
    fn autopsy(self, tick: u64) -> String {
        let what = match self.watched.end() {
            _ if self.watched.hung.load(Ordering::Relaxed) => {
                format!("hung: one call did not return within its `timeout` of {:?}", self.timeout)
            }
            Ok(status) => cause(status),
            Err(error) => format!("was lost: {error}"),
        };
        format!("at tick {tick}, the code under test {what}{}", self.epitaph())
    }

    /// Ends the child. Returns the end of a message, which quotes what it last printed.
    fn epitaph(mut self) -> String {
        let printed = self.printed.take();
        drop(self);
        let printed = printed.and_then(|thread| thread.join().ok()).filter(|text| !text.is_empty());
        printed.map_or(String::new(), |text| format!("; it last printed {text:?}"))
    }
}

/// Children between runs.
#[derive(Default)]
pub(super) struct Workers(Mutex<Vec<Worker>>);

impl Workers {
    pub fn dismiss(&self) {
        lock(&self.0).clear();
    }
}

/// One of a scenario's loops, run in a child.
pub(super) struct Isolated<'a> {
    shop: Workshop<'a>,
    scenario: usize,
    place: usize,
    words: Vec<u64>,
    /// A child that is running ahead, and the runs that it has yet to answer for.
    ahead: Option<(Worker, VecDeque<Request>)>,
}

/// The words that a run of a loop takes in the shared file.
fn words_of(wired: &Loop) -> usize {
    1 + wired.timeline.rows() as usize * wired.signals.names.len()
}

impl<'a> Isolated<'a> {
    pub fn new(shop: Workshop<'a>, scenario: usize, place: usize) -> Self {
        Self { shop, scenario, place, words: Vec::new(), ahead: None }
    }

    /// Sets a child to run a lane, and as many of those after it as it has room for.
    fn begin(&self, batch: &Batch, lane: usize) -> io::Result<(Worker, VecDeque<Request>)> {
        let wired = &self.shop.scenario.loops[self.place];
        let free = {
            let mut idle = lock(&self.shop.context.workers.0);
            idle.iter().rposition(|worker| worker.boards == self.shop.boards).map(|place| idle.remove(place))
        };
        let mut worker = free.map_or_else(|| Worker::start(&self.shop), Ok)?;
        // What an FMU printed or did to its library must belong to one run.
        let room = if wired.model.fmus().next().is_some() { 1 } else { (AHEAD_WORDS / words_of(wired)).max(1) };
        let request = |(place, lane): (usize, usize)| Request {
            scenario: self.scenario,
            place: self.place,
            slot: HEADER + place * words_of(wired),
            sample: batch.samples[lane],
            values: batch.swept.iter().map(|column| column.get(0, lane)).collect(),
        };
        let lanes = (lane..batch.runs.len()).filter(|&lane| batch.statuses()[lane] == Status::Ok);
        let requests: Vec<Request> = lanes.take(room).enumerate().map(request).collect();
        worker.ask(&requests).map(|()| (worker, requests.into()))
    }

    fn run(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> io::Result<Status> {
        let (mut worker, mut requests) = self.ahead.take().map_or_else(|| self.begin(batch, lane), Ok)?;
        let (wired, slot) =
            (&self.shop.scenario.loops[self.place], requests.pop_front().map_or(HEADER, |asked| asked.slot));
        let (reply, mut rows) = (worker.reply(), [0]);
        read_words(worker.shared.as_file(), slot, &mut rows)?;
        let (all, signals) = (wired.timeline.rows(), wired.signals.names.len());
        let rows = rows[0].min(all);
        trace.signals = (0..signals).map(|_| Vec::with_capacity(rows as usize)).collect();
        for first in (0..rows as usize).step_by(ROWS_AT_ONCE) {
            self.words.resize(ROWS_AT_ONCE.min(rows as usize - first) * signals, 0);
            read_words(worker.shared.as_file(), slot + 1 + first * signals, &mut self.words)?;
            for (signal, values) in trace.signals.iter_mut().enumerate() {
                values.extend(self.words.chunks_exact(signals).map(|row| f64::from_bits(row[signal])));
            }
        }
        let Some(Reply { status, seen }) = reply.filter(|reply| reply.status.rows(all) <= rows) else {
            return Ok(Status::Error { row: rows, message: worker.autopsy(rows) });
        };
        self.shop.seen.borrow_mut().merge(&seen);
        // After an error, an FMU's whole library may be unfit for use. Some print the cause, and log nothing.
        if let (Status::Error { row, message }, Some(_)) = (&status, wired.model.fmus().next()) {
            return Ok(Status::Error { row: *row, message: format!("{message}{}", worker.epitaph()) });
        }
        if !requests.is_empty() {
            self.ahead = Some((worker, requests));
        } else if wired.model.fmus().all(|fmu| !fmu.description.once_per_process) {
            lock(&self.shop.context.workers.0).push(worker);
        }
        Ok(status)
    }
}

impl TraceSource for Isolated<'_> {
    fn fetch(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> Status {
        self.run(batch, lane, trace).unwrap_or_else(|error| Status::Error {
            row: 0,
            message: format!("cannot run the code under test in a child process: {error}"),
        })
    }
}
