//! Signals that depend on time alone.

use std::sync::Arc;

use crate::components::Recording;
use crate::expr::Curve;
use crate::plan::{Points, Profile};
use crate::sim::{Batch, Block, Column, Param, Row, Tile, Timeline, vectorized};

/// A formula's values are remembered from batch to batch in runs no longer than this.
const REMEMBERED_ROWS: u64 = 1 << 16;

/// Writes a profile into a column.
pub struct Input {
    source: Source,
    pub output: Column,
}

enum Source {
    Number(Param),
    /// `values` are those of the rows from `first` on.
    Formula {
        curve: Box<Curve>,
        timeline: Timeline,
        first: u64,
        values: Vec<f64>,
    },
    /// `passed` counts the points at or before the latest row.
    Points {
        points: Arc<Points>,
        passed: usize,
        slack: f64,
    },
}

impl Input {
    /// A number needs a column that is held, and no step.
    pub fn new(profile: &Profile, output: Column, timeline: &Timeline) -> Self {
        let source = match profile {
            Profile::Number(number) => Source::Number(number.param()),
            Profile::Points(points) => Source::Points { points: points.clone(), passed: 0, slack: timeline.slack() },
            Profile::Formula(formula) => Source::Formula {
                curve: Box::new(Curve::new(&formula.expr, timeline.dt())),
                timeline: timeline.clone(),
                first: 0,
                values: Vec::new(),
            },
        };
        Self { source, output }
    }

    /// The value in a row, unless it is a number that `reset` has set.
    #[inline(always)]
    fn value(&mut self, row: Row) -> Option<f64> {
        match &mut self.source {
            Source::Number(_) => None,
            Source::Formula { curve, timeline, first, values } => {
                if row.k.wrapping_sub(*first) >= values.len() as u64 {
                    look_ahead(curve, timeline, row.k, first, values);
                }
                Some(values[(row.k - *first) as usize])
            }
            Source::Points { points, passed, slack } => {
                *passed += points.times[*passed..].iter().take_while(|&&time| time <= row.t + *slack).count();
                Some(points.at(*passed, row.t))
            }
        }
    }

    /// Writes a whole tile.
    pub fn fill(&mut self, tile: Tile) {
        vectorized!(_ => {
            for row in tile.rows() {
                let Some(value) = self.value(row) else { return };
                self.output.fill(row.slot, value);
            }
        });
    }
}

/// Adds the values of row `k` and those that follow it.
#[inline(never)]
fn look_ahead(curve: &Curve, timeline: &Timeline, k: u64, first: &mut u64, values: &mut Vec<f64>) {
    if k != *first + values.len() as u64 || k >= REMEMBERED_ROWS {
        *first = k;
        values.clear();
    }
    let mut times = [0.0; Curve::ROWS];
    timeline.fill(k, &mut times);
    values.extend(curve.at(&times));
}

impl Block for Input {
    fn reset(&mut self, batch: &Batch) {
        match &mut self.source {
            Source::Number(param) => batch.spread(*param, &self.output),
            Source::Formula { .. } => {}
            Source::Points { passed, .. } => *passed = 0,
        }
    }

    #[inline]
    fn step(&mut self, row: Row, _: &Batch) {
        if let Some(value) = self.value(row) {
            self.output.broadcast(row.slot, value);
        }
    }
}

/// A log's signals, in the place of a plant's.
pub struct Logged {
    pub recording: Arc<Recording>,
    pub outputs: Vec<Column>,
}

impl Block for Logged {
    fn reset(&mut self, _: &Batch) {}

    fn step(&mut self, row: Row, _: &Batch) {
        self.outputs
            .iter()
            .zip(&self.recording.values)
            .for_each(|(output, values)| output.broadcast(row.slot, values[row.k as usize]));
    }
}
