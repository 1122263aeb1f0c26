//! The parent's side of a run in a child process: ask, and take the rows.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;

use super::messages::{HEADER, ROOM, Reply, Request, rows_in_file};
use super::worker::{Launch, MOST_HANGS, Worker, Workers};
use crate::components::link::Address;
use crate::components::{Observations, Reuse};
use crate::margins::Probe;
use crate::plan::{Loop, Purpose};
use crate::sim::{Batch, Status, Trace, TraceSource};

/// Rows that are taken from the shared file at a time.
const ROWS_AT_ONCE: usize = 1 << 12;

/// A child, and the runs that it has yet to answer for.
struct Busy {
    worker: Worker,
    requests: VecDeque<Request>,
    /// Whether some rows of the first have been taken.
    is_midway: bool,
}

/// One of a scenario's loops, run in a child.
pub struct Isolated<'a> {
    workers: &'a Workers,
    launch: Box<dyn Fn() -> Launch + 'a>,
    boards: &'a [Address],
    rows: u64,
    signals: usize,
    probe: Option<Probe>,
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
        wired: &Loop,
        (scenario, place): (usize, usize),
        seen: Rc<RefCell<Observations>>,
    ) -> Self {
        let isolations = wired.circuit.nodes.iter().filter_map(|node| node.kind.isolation());
        let reuse = isolations.map(|isolation| isolation.reuse).max().unwrap_or(Reuse::Freely);
        let (rows, signals) = (wired.timeline.rows(), wired.circuit.signals.names().len());
        let probe = if let Purpose::Probe(probe) = wired.purpose { Some(probe) } else { None };
        Self {
            workers,
            launch,
            boards,
            rows,
            signals,
            probe,
            scenario,
            place,
            reuse,
            seen,
            words: Vec::new(),
            ahead: None,
        }
    }

    /// Whether a loop's runs are too long for the shared file, and so come in pieces.
    pub fn streams(wired: &Loop) -> bool {
        wired.timeline.rows() > rows_in_file(wired.circuit.signals.names().len())
    }

    /// Sets a child to run a lane, and as many of those after it as it has room for.
    fn begin(&self, batch: &Batch, lane: usize) -> io::Result<Busy> {
        let mut worker = match self.workers.take(self.boards) {
            Some(idle) => idle,
            None => Worker::start((self.launch)(), self.boards)?,
        };
        let words = 1 + self.rows as usize * self.signals;
        let room = if self.reuse == Reuse::Freely { (ROOM / words).max(1) } else { 1 };
        let request = |(place, lane): (usize, usize)| Request {
            scenario: self.scenario,
            place: self.place,
            probe: self.probe,
            slot: HEADER + place * words,
            sample: batch.samples[lane],
            values: batch.swept.iter().map(|column| column.get(0, lane)).collect(),
        };
        let lanes = (lane..batch.runs.len()).filter(|&lane| batch.statuses()[lane].is_ok());
        let requests: Vec<Request> = lanes.take(room).enumerate().map(request).collect();
        worker.ask(&requests)?;
        Ok(Busy { worker, requests: requests.into(), is_midway: false })
    }

    /// Copies a run's new rows out of the shared file, and counts all its rows so far.
    fn take_rows(&mut self, worker: &Worker, slot: usize, trace: &mut Trace) -> io::Result<u64> {
        let mut count = [0];
        worker.read(slot, &mut count)?;
        let (signals, taken) = (self.signals, trace.first + trace.rows() as u64);
        let rows = count[0].min(self.rows).saturating_sub(taken).min(rows_in_file(signals)) as usize;
        trace.signals.resize_with(signals, || Vec::with_capacity(rows));
        for first in (0..rows).step_by(ROWS_AT_ONCE) {
            self.words.resize(ROWS_AT_ONCE.min(rows - first) * signals, 0);
            worker.read(slot + 1 + first * signals, &mut self.words)?;
            for (signal, values) in trace.signals.iter_mut().enumerate() {
                values.extend(self.words.chunks_exact(signals).map(|row| f64::from_bits(row[signal])));
            }
        }
        Ok(taken + rows as u64)
    }

    fn run(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> io::Result<Option<Status>> {
        // A run that was left half way, as one is that diverged, takes its child with it.
        let ahead = self.ahead.take().filter(|busy| busy.is_midway == (trace.rows() > 0 || trace.first > 0));
        if ahead.is_none() && self.workers.always_hang() {
            let message = format!("not run, since the code under test hung in each of its first {MOST_HANGS} runs");
            return Ok(Some(Status::NotRun { message }));
        }
        let Busy { mut worker, mut requests, .. } = ahead.map_or_else(|| self.begin(batch, lane), Ok)?;
        let reply = worker.reply();
        let rows = self.take_rows(&worker, requests.front().map_or(HEADER, |asked| asked.slot), trace)?;
        let (status, seen, is_spent) = match reply {
            Some(Reply::Full) => {
                worker.release();
                self.ahead = Some(Busy { worker, requests, is_midway: true });
                return Ok(None);
            }
            Some(Reply::Ended { status, seen, is_spent }) if status.rows(self.rows) <= rows => (status, seen, is_spent),
            _ => {
                self.workers.count(worker.has_hung());
                return Ok(Some(Status::Error { row: rows, message: worker.cause_of_death(rows) }));
            }
        };
        self.workers.count(false);
        requests.pop_front();
        self.seen.borrow_mut().merge(&seen);
        // Some FMUs print the cause of an error, and log nothing.
        if let Status::Error { row, message } = &status
            && self.reuse != Reuse::Freely
        {
            return Ok(Some(Status::Error { row: *row, message: format!("{message}{}", worker.end_and_quote()) }));
        }
        if is_spent {
            return Ok(Some(status));
        }
        if !requests.is_empty() {
            self.ahead = Some(Busy { worker, requests, is_midway: false });
        } else if self.reuse != Reuse::Never {
            self.workers.keep(worker);
        }
        Ok(Some(status))
    }
}

impl TraceSource for Isolated<'_> {
    fn fetch(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> Option<Status> {
        self.run(batch, lane, trace).unwrap_or_else(|error| {
            let message = format!("cannot run the code under test in a child process: {error}");
            self.seen.borrow_mut().setbacks.insert(message.clone());
            Some(Status::NotRun { message })
        })
    }
}
