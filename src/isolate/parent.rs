//! The parent's side of a run in a child process: ask, and take the rows.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;

use super::messages::{HEADER, Reply, Request};
use super::worker::{AHEAD_WORDS, Launch, Worker, Workers};
use crate::components::link::Address;
use crate::components::{Observations, Reuse};
use crate::plan::Loop;
use crate::sim::{Batch, Status, Trace, TraceSource};

/// Rows that are taken from the shared file at a time.
const ROWS_AT_ONCE: usize = 1 << 12;

/// A child, and the runs that it has yet to answer for.
struct Busy {
    worker: Worker,
    requests: VecDeque<Request>,
}

/// One of a scenario's loops, run in a child.
pub struct Isolated<'a> {
    workers: &'a Workers,
    launch: Box<dyn Fn() -> Launch + 'a>,
    boards: &'a [Address],
    wired: &'a Loop,
    /// The places of the scenario in its plan, and of the loop in its scenario.
    scenario: usize,
    place: usize,
    reuse: Reuse,
    seen: Rc<RefCell<Observations>>,
    words: Vec<u64>,
    ahead: Option<Busy>,
}

impl<'a> Isolated<'a> {
    pub fn new(
        workers: &'a Workers,
        launch: Box<dyn Fn() -> Launch + 'a>,
        boards: &'a [Address],
        wired: &'a Loop,
        (scenario, place): (usize, usize),
        seen: Rc<RefCell<Observations>>,
    ) -> Self {
        let isolations = wired.circuit.nodes.iter().filter_map(|node| node.kind.isolation());
        let reuse = isolations.map(|isolation| isolation.reuse).max().unwrap_or(Reuse::Freely);
        Self { workers, launch, boards, wired, scenario, place, reuse, seen, words: Vec::new(), ahead: None }
    }

    /// The words that a run of a loop takes in the shared file.
    pub fn words_of(wired: &Loop) -> usize {
        1 + wired.timeline.rows() as usize * wired.circuit.signals.names().len()
    }

    /// Sets a child to run a lane, and as many of those after it as it has room for.
    fn begin(&self, batch: &Batch, lane: usize) -> io::Result<Busy> {
        let mut worker = match self.workers.take(self.boards) {
            Some(idle) => idle,
            None => Worker::start((self.launch)(), self.boards)?,
        };
        let words = Self::words_of(self.wired);
        let room = if self.reuse == Reuse::Freely { (AHEAD_WORDS / words).max(1) } else { 1 };
        let request = |(place, lane): (usize, usize)| Request {
            scenario: self.scenario,
            place: self.place,
            slot: HEADER + place * words,
            sample: batch.samples[lane],
            values: batch.swept.iter().map(|column| column.get(0, lane)).collect(),
        };
        let lanes = (lane..batch.runs.len()).filter(|&lane| batch.statuses()[lane] == Status::Ok);
        let requests: Vec<Request> = lanes.take(room).enumerate().map(request).collect();
        worker.ask(&requests)?;
        Ok(Busy { worker, requests: requests.into() })
    }

    /// Copies a run's rows out of the shared file, and counts them.
    fn take_rows(&mut self, worker: &Worker, slot: usize, trace: &mut Trace) -> io::Result<u64> {
        let mut count = [0];
        worker.read(slot, &mut count)?;
        let rows = count[0].min(self.wired.timeline.rows()) as usize;
        let signals = self.wired.circuit.signals.names().len();
        trace.signals = (0..signals).map(|_| Vec::with_capacity(rows)).collect();
        for first in (0..rows).step_by(ROWS_AT_ONCE) {
            self.words.resize(ROWS_AT_ONCE.min(rows - first) * signals, 0);
            worker.read(slot + 1 + first * signals, &mut self.words)?;
            for (signal, values) in trace.signals.iter_mut().enumerate() {
                values.extend(self.words.chunks_exact(signals).map(|row| f64::from_bits(row[signal])));
            }
        }
        Ok(rows as u64)
    }

    fn run(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> io::Result<Status> {
        let Busy { mut worker, mut requests } = self.ahead.take().map_or_else(|| self.begin(batch, lane), Ok)?;
        let slot = requests.pop_front().map_or(HEADER, |asked| asked.slot);
        let reply = worker.reply();
        let rows = self.take_rows(&worker, slot, trace)?;
        let is_whole = |reply: &Reply| reply.status.rows(self.wired.timeline.rows()) <= rows;
        let Some(Reply { status, seen }) = reply.filter(is_whole) else {
            return Ok(Status::Error { row: rows, message: worker.cause_of_death(rows) });
        };
        self.seen.borrow_mut().merge(&seen);
        // Some FMUs print the cause of an error, and log nothing.
        if let Status::Error { row, message } = &status
            && self.reuse != Reuse::Freely
        {
            return Ok(Status::Error { row: *row, message: format!("{message}{}", worker.end_and_quote()) });
        }
        if !requests.is_empty() {
            self.ahead = Some(Busy { worker, requests });
        } else if self.reuse != Reuse::Never {
            self.workers.keep(worker);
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
