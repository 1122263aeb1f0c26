//! A query in a child process, where it can be bounded in time and memory, and stopped.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages::{Query, Task};
use super::process::{self, detached};
use crate::bench::Settings;
use crate::evidence::Evidence;
use crate::{Error, Result};

const LONGEST: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 1 << 30;
const MOST_REPLY_BYTES: usize = 64 << 20;
const POLL: Duration = Duration::from_millis(10);

const REMEDY: &str = "narrow it with `where`, or use `xiloop query`, which has no limits";

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct QueryReply {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
    /// Whether there were more than 10,000 rows.
    truncated: bool,
}

#[derive(Serialize, Deserialize)]
enum Answer {
    Rows(QueryReply),
    Damaged(String),
    Refused(String),
}

impl Query {
    fn answer(&self) -> Result<QueryReply> {
        let frame = Evidence::open(&self.folder)?.checked_query(&self.sql, Some(self.most_rows + 1))?;
        let rows = (0..frame.rows().min(self.most_rows as usize)).map(|row| frame.json_row(row)).collect();
        let columns = frame.names().into_iter().map(Into::into).collect();
        Ok(QueryReply { columns, rows, truncated: frame.rows() > self.most_rows as usize })
    }

    /// The child's side. It ends its process rather than take too much memory.
    pub(super) fn serve(&self, mut replies: impl Write) -> io::Result<()> {
        std::thread::spawn(|| {
            while memory_stats::memory_stats().is_none_or(|used| used.physical_mem <= MOST_BYTES) {
                std::thread::sleep(POLL);
            }
            std::process::exit(1);
        });
        let answer = match self.answer() {
            Ok(reply) => Answer::Rows(reply),
            Err(Error::Damaged { why, .. }) => Answer::Damaged(why),
            Err(other) => Answer::Refused(other.to_string()),
        };
        let line = serde_json::to_string(&answer)? + "\n";
        if line.len() <= MOST_REPLY_BYTES { replies.write_all(line.as_bytes()) } else { Ok(()) }
    }

    /// Runs it in a child, which is ended if it takes too long or the settings say stop.
    pub fn run(self, settings: &Settings) -> Result<QueryReply> {
        let mut command = Command::new(&settings.worker[0]);
        detached(command.args(&settings.worker[1..]))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| Error::Bench(format!("cannot start a query: {error}")))?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let folder = self.folder.clone();
        // A child that has died shows that by giving no answer.
        let _ = writeln!(input, "{}", serde_json::json!(Task::Query(self)));
        let (sender, lines) = channel();
        std::thread::spawn(move || BufReader::new(output).lines().next().map(|line| sender.send(line)));
        let start = Instant::now();
        let line = loop {
            match lines.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout)
                    if start.elapsed() < LONGEST && !settings.stop.load(Ordering::Relaxed) => {}
                ended => break ended,
            }
        };
        let _ = process::end(&mut child);
        let past = |limit: String| Err(Error::Usage(format!("the query is past the limit of {limit}; {REMEDY}")));
        match line.map(|line| serde_json::from_str(&line.unwrap_or_default())) {
            Ok(Ok(Answer::Rows(reply))) => Ok(reply),
            Ok(Ok(Answer::Damaged(why))) => Err(Error::damaged(&folder)(why)),
            Ok(Ok(Answer::Refused(why))) => Err(Error::Usage(why)),
            Err(RecvTimeoutError::Timeout) => past(format!("{LONGEST:?} of time")),
            _ => past(format!("{} GiB of memory, or {} MiB in its answer", MOST_BYTES >> 30, MOST_REPLY_BYTES >> 20)),
        }
    }
}
