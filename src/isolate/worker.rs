//! A child process as its parent sees it: started, watched, asked, and examined if it dies.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::last_words::{ADDRESS_SANITIZER_OPTIONS, LastWords, finding, quotation};
use super::messages::{HEADER, PULSE, ROOM, Reply, Request, Start, Task};
use super::process::{self, detached};
use crate::components::link::Address;
use crate::lock;

/// How a child is started.
pub struct Launch {
    /// The program, and its arguments.
    pub command: Vec<OsString>,
    /// The address sanitizer's library, if any code was built with that.
    pub preload: Option<PathBuf>,
    /// How long one call into foreign code may take.
    pub timeout: Duration,
    pub stop: Arc<AtomicBool>,
    pub start: Start,
}

/// Code that hangs in so many runs, and has got through none, is not waited for again.
pub(super) const MOST_HANGS: u64 = 6;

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

pub struct Worker {
    watched: Arc<Watched>,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    printed: LastWords,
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
    pub fn start(launch: Launch, boards: &[Address]) -> io::Result<Self> {
        let Launch { command: words, preload, timeout, stop, start } = launch;
        let shared = tempfile::Builder::new().prefix("xiloop").tempfile()?;
        // With its room taken now, a full disk is never mistaken for a crash of the code.
        io::copy(&mut io::repeat(0).take(8 * (HEADER + ROOM) as u64), &mut shared.as_file())?;
        let first_line = serde_json::to_string(&Task::Runs(shared.path().into(), start))? + "\n";
        let mut command = Command::new(&words[0]);
        if let Some(library) = preload {
            command.env("LD_PRELOAD", library).env("ASAN_OPTIONS", ADDRESS_SANITIZER_OPTIONS);
        }
        // The user's own options could hide a finding, or send it elsewhere.
        command.env_remove("UBSAN_OPTIONS");
        let mut child = detached(command.args(&words[1..]))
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
        let weak = Arc::downgrade(&watched);
        let file = shared.reopen()?;
        thread::spawn(move || watch(&weak, &file, timeout, &stop));
        let printed = LastWords::of(output);
        let mut worker = Self {
            watched,
            requests,
            replies: BufReader::new(replies),
            printed,
            shared,
            boards: boards.to_vec(),
            timeout,
        };
        // If the child has died already, its first run will tell how.
        let _ = worker.requests.write_all(first_line.as_bytes());
        Ok(worker)
    }

    /// Reads words of the shared file.
    pub fn read(&self, first: usize, words: &mut [u64]) -> io::Result<()> {
        read_words(self.shared.as_file(), first, words)
    }

    /// Asks for runs. If the child has died, the first of them will tell how.
    pub fn ask(&mut self, requests: &[Request]) -> io::Result<()> {
        let (mut file, mut lines) = (self.shared.as_file(), String::new());
        for request in requests {
            file.seek(SeekFrom::Start(8 * request.slot as u64)).and_then(|_| file.write_all(&[0; 8]))?;
            lines += &(serde_json::to_string(request)? + "\n");
        }
        let _ = self.requests.write_all(lines.as_bytes());
        Ok(())
    }

    /// Lets a run that filled the file go on.
    pub fn release(&mut self) {
        let _ = self.requests.write_all(b"\n");
    }

    /// The child's next reply, or `None` if it died.
    pub fn reply(&mut self) -> Option<Reply> {
        let mut line = String::new();
        self.replies.read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok())
    }

    pub fn has_hung(&self) -> bool {
        self.watched.hung.load(Ordering::Relaxed)
    }

    /// What became of a child that did not reply.
    pub fn cause_of_death(self, tick: u64) -> String {
        let (ending, printed) = (self.watched.end(), self.printed.text());
        let what = match ending {
            _ if let Some(found) = finding(&printed) => {
                return format!("at tick {tick}, a sanitizer stopped the code {found}");
            }
            _ if self.has_hung() => format!("hung: one call did not return within its `timeout` of {:?}", self.timeout),
            Ok(status) => cause(status),
            Err(error) => format!("was lost: {error}"),
        };
        format!("at tick {tick}, the code under test {what}{}", quotation(&printed))
    }

    /// Ends the child. Returns the end of a message, which quotes what it last printed.
    pub fn end_and_quote(self) -> String {
        let _ended = self.watched.end();
        quotation(&self.printed.text())
    }
}

/// Children between runs, and how their runs have ended.
#[derive(Default)]
pub struct Workers {
    idle: Mutex<Vec<Worker>>,
    hangs: AtomicU64,
    has_other_end: AtomicBool,
}

impl Workers {
    pub(super) fn count(&self, has_hung: bool) {
        match has_hung {
            true => _ = self.hangs.fetch_add(1, Ordering::Relaxed),
            false => self.has_other_end.store(true, Ordering::Relaxed),
        }
    }

    pub(super) fn always_hang(&self) -> bool {
        self.hangs.load(Ordering::Relaxed) >= MOST_HANGS && !self.has_other_end.load(Ordering::Relaxed)
    }

    /// An idle child that was started for these boards.
    pub(super) fn take(&self, boards: &[Address]) -> Option<Worker> {
        let mut idle = lock(&self.idle);
        idle.iter().rposition(|worker| worker.boards == boards).map(|place| idle.remove(place))
    }

    pub(super) fn keep(&self, worker: Worker) {
        lock(&self.idle).push(worker);
    }

    pub fn dismiss(&self) {
        lock(&self.idle).clear();
    }
}
