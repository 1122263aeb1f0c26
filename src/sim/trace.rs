//! Whole runs out of the lanes, and back into them.

use super::{Batch, Hook, SignalId, Status, Tick, Tile};
use crate::lanes::{Column, LANES};

/// Consecutive rows of one run.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The number of the first row.
    pub first: u64,
    /// The values of each signal.
    pub signals: Vec<Vec<f64>>,
}

impl Trace {
    pub fn rows(&self) -> usize {
        self.signals.first().map_or(0, Vec::len)
    }

    /// Drops the rows held, to go on from the next.
    pub fn drain(&mut self) {
        self.first += self.rows() as u64;
        for values in &mut self.signals {
            values.clear();
        }
    }

    /// Drops the rows that came after the run's end.
    pub fn cut(&mut self, status: &Status) {
        let kept = status.rows(self.first + self.rows() as u64).saturating_sub(self.first);
        for values in &mut self.signals {
            values.truncate(kept as usize);
        }
    }
}

/// Collects a trace for each lane.
#[derive(Default)]
pub struct Recorder {
    signals: Vec<Column>,
    pub traces: Vec<Trace>,
}

impl Recorder {
    pub fn new(signals: &[Column]) -> Self {
        Self { signals: signals.to_vec(), traces: Vec::new() }
    }

    pub fn reset(&mut self, batch: &Batch) {
        self.traces.resize_with(batch.runs.len(), Trace::default);
        for trace in &mut self.traces {
            trace.signals.resize_with(self.signals.len(), Vec::new);
            trace.drain();
            trace.first = 0;
        }
    }

    pub fn record(&mut self, tile: Tile, batch: &Batch) {
        let count = tile.times.len();
        for (lane, (trace, status)) in self.traces.iter_mut().zip(batch.statuses().iter()).enumerate() {
            let kept = status.rows(tile.first + count as u64).saturating_sub(tile.first) as usize;
            for (values, column) in trace.signals.iter_mut().zip(&self.signals) {
                if column.is_held() {
                    values.resize(values.len() + kept, column.get(0, lane));
                } else {
                    let rows = column.all().chunks_exact(column.width()).take(kept);
                    values.extend(rows.map(|row| row[lane / LANES].get(lane % LANES)));
                }
            }
        }
    }
}

/// Runs that took place elsewhere: in another process, or long ago.
pub trait TraceSource {
    /// Adds the next rows of a lane's run to `trace`, and tells how the run ended if they are its last.
    ///
    /// Only a batch of one run may come in pieces.
    fn fetch(&mut self, batch: &Batch, lane: usize, trace: &mut Trace) -> Option<Status>;
}

struct Playback<T> {
    source: T,
    signals: Vec<Column>,
    traces: Vec<Trace>,
    /// Whether the first lane has rows yet to come.
    is_unfinished: bool,
}

/// Makes traces the tick's first `signals` signals, so that they are judged by the same folds as any run.
pub fn play_back<'h>(tick: &mut Tick<'_, 'h>, signals: usize, source: impl TraceSource + 'h) {
    let signals: Vec<Column> = (0..signals).map(|_| tick.scope.memory.tiled()).collect();
    for (signal, column) in signals.iter().enumerate() {
        tick.write(SignalId(signal), tick.scope.each_row(column));
    }
    tick.add_hook(Playback { source, signals, traces: Vec::new(), is_unfinished: false });
}

impl<T: TraceSource> Playback<T> {
    fn fetch(&mut self, batch: &Batch, lane: usize) {
        let status = self.source.fetch(batch, lane, &mut self.traces[lane]);
        self.is_unfinished = status.is_none();
        batch.end(lane, status.unwrap_or_default());
    }
}

impl<T: TraceSource> Hook for Playback<T> {
    fn reset(&mut self, batch: &Batch) {
        self.traces.resize_with(batch.runs.len(), Trace::default);
        for pack in self.signals.iter().flat_map(Column::all) {
            pack.fill(0.0);
        }
        self.is_unfinished = false;
        for lane in 0..self.traces.len() {
            self.traces[lane] = Trace::default();
            if batch.statuses()[lane].is_ok() && !batch.stopped() {
                self.fetch(batch, lane);
            }
        }
    }

    fn feed(&mut self, tile: Tile, batch: &Batch) {
        while self.is_unfinished && self.traces[0].first + (self.traces[0].rows() as u64) < tile.end() {
            let trace = &mut self.traces[0];
            for values in &mut trace.signals {
                values.drain(..(tile.first - trace.first) as usize);
            }
            trace.first = tile.first;
            self.fetch(batch, 0);
        }
        for (lane, trace) in self.traces.iter().enumerate() {
            for (values, column) in trace.signals.iter().zip(&self.signals) {
                let values = values.get((tile.first - trace.first) as usize..).unwrap_or_default();
                for (row, &value) in column.all().chunks_exact(column.width()).zip(values).take(tile.times.len()) {
                    row[lane / LANES].set(lane % LANES, value);
                }
            }
        }
    }
}
