//! The parent's side of a run in a child process: ask, watch, and take the rows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::assemble::Workshop;
use super::worker::{HEADER, PULSE, ROWS, Reply, Request, Start};
use crate::device::detached;
use crate::plan::{Address, DeviceKind};
use crate::sim::{Batch, Status, Trace, TraceSource};

/// How much of what a child printed last is quoted when it dies.
const LAST_WORDS: usize = 400;

/// How long one call into an FMU may take.
const FMU_TIMEOUT: Duration = Duration::from_secs(10);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read_words(mut file: &File, first: usize, words: &mut [u64]) -> io::Result<()> {
    file.seek(SeekFrom::Start(8 * first as u64))?;
    file.read_exact(bytemuck::cast_slice_mut(words))
}

struct Watched {
    child: Mutex<Child>,
    hung: AtomicBool,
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
            let _ = lock(&watched.child).kill();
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
        let mut child = lock(&self.watched.child);
        let _ = child.kill().and_then(|()| child.wait());
    }
}

impl Worker {
    fn start(shop: &Workshop) -> io::Result<Self> {
        let (plan, settings) = (shop.context.plan, shop.context.settings);
        let words = plan.scenarios.iter().flat_map(|scenario| {
            scenario.loops.iter().map(|each| each.timeline.rows() * each.signals.names.len() as u64)
        });
        let shared = tempfile::Builder::new().prefix("xiloop").tempfile()?;
        shared.as_file().set_len(8 * (HEADER as u64 + words.max().unwrap_or(0)))?;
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
        let watched = Arc::new(Watched { child: Mutex::new(child), hung: AtomicBool::new(false) });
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
        let _ = worker.send(&start);
        Ok(worker)
    }

    fn send(&mut self, message: &impl serde::Serialize) -> io::Result<()> {
        self.requests.write_all((serde_json::to_string(message)? + "\n").as_bytes())
    }

    /// The child's reply, or `None` if it died.
    fn ask(&mut self, request: &Request) -> io::Result<Option<Reply>> {
        let mut file = self.shared.as_file();
        file.seek(SeekFrom::Start(8 * ROWS as u64)).and_then(|_| file.write_all(&[0; 8]))?;
        let mut line = String::new();
        Ok(self
            .send(request)
            .and_then(|()| self.replies.read_line(&mut line))
            .ok()
            .and_then(|_| serde_json::from_str(&line).ok()))
    }

    /// What became of a child that did not reply.
    fn autopsy(self, tick: u64) -> String {
        let status = {
            let mut child = lock(&self.watched.child);
            let _ = child.kill();
            child.wait()
        };
        let what = match status {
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
}

impl<'a> Isolated<'a> {
    pub fn new(shop: Workshop<'a>, scenario: usize, place: usize) -> Self {
        Self { shop, scenario, place, words: Vec::new() }
    }

    fn run(&mut self, request: &Request, trace: &mut Trace) -> io::Result<Status> {
        let (idle, wired) = (&self.shop.context.workers.0, &self.shop.scenario.loops[self.place]);
        let free = {
            let mut idle = lock(idle);
            idle.iter().rposition(|worker| worker.boards == self.shop.boards).map(|place| idle.remove(place))
        };
        let mut worker = free.map_or_else(|| Worker::start(&self.shop), Ok)?;
        let (reply, mut rows) = (worker.ask(request)?, [0]);
        read_words(worker.shared.as_file(), ROWS, &mut rows)?;
        let (all, signals) = (wired.timeline.rows(), wired.signals.names.len());
        let rows = rows[0].min(all);
        self.words.resize(rows as usize * signals, 0);
        read_words(worker.shared.as_file(), HEADER, &mut self.words)?;
        trace.signals = (0..signals)
            .map(|signal| self.words.chunks_exact(signals).map(|row| f64::from_bits(row[signal])).collect())
            .collect();
        let Some(Reply { status, seen }) = reply.filter(|reply| reply.status.rows(all) <= rows) else {
            return Ok(Status::Error { row: rows, message: worker.autopsy(rows) });
        };
        self.shop.seen.borrow_mut().merge(&seen);
        // After an error, an FMU's whole library may be unfit for use. Some print the cause, and log nothing.
        if let (Status::Error { row, message }, Some(_)) = (&status, wired.model.fmus().next()) {
            return Ok(Status::Error { row: *row, message: format!("{message}{}", worker.epitaph()) });
        }
        if wired.model.fmus().all(|fmu| !fmu.description.once_per_process) {
            lock(idle).push(worker);
        }
        Ok(status)
    }
}

impl TraceSource for Isolated<'_> {
    fn fetch(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> Status {
        let values = batch.swept.iter().map(|column| column.get(0, lane)).collect();
        let request = Request { scenario: self.scenario, place: self.place, sample: batch.samples[lane], values };
        self.run(&request, trace).unwrap_or_else(|error| Status::Error {
            row: 0,
            message: format!("cannot run the code under test in a child process: {error}"),
        })
    }
}
