//! Signals that depend on time alone.

use std::sync::Arc;

use crate::expr::{Compiler, Program};
use crate::plan::{Points, PointsOrigin, Profile, Recording};
use crate::sim::{Batch, Block, Column, Param, Row, Shape, Timeline};

/// Writes a profile into a column.
pub struct Input {
    source: Source,
    pub output: Column,
}

enum Source {
    Number(Param),
    Formula {
        program: Program,
        time: Column,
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
            Profile::Formula(formula) => {
                let time = Column::held(output.width());
                let mut compiler = Compiler::new(Shape { width: output.width(), rows: 1 }, timeline.dt());
                compiler.define_column("t", &time);
                let value = compiler.add(&formula.expr);
                Source::Formula { program: compiler.compile(&[(value, output.clone())]), time }
            }
        };
        Self { source, output }
    }
}

impl Block for Input {
    fn reset(&mut self, batch: &Batch) {
        match &mut self.source {
            Source::Number(param) => batch.spread(*param, &self.output),
            Source::Formula { program, .. } => program.reset(batch),
            Source::Points { passed, .. } => *passed = 0,
        }
    }

    #[inline]
    fn step(&mut self, row: Row, _: &Batch) {
        match &mut self.source {
            Source::Number(_) => {}
            Source::Formula { program, time } => {
                time.fill(0, row.t);
                program.run(row.slot);
            }
            Source::Points { points, passed, slack } => {
                let Points { times, values, origin } = &**points;
                *passed += times[*passed..].iter().take_while(|&&time| time <= row.t + *slack).count();
                let value = match (origin, *passed) {
                    (PointsOrigin::Steps, 0) => 0.0,
                    (_, 0) => values[0],
                    (PointsOrigin::Ramp, i) if i < times.len() => {
                        values[i - 1]
                            + (values[i] - values[i - 1])
                                * ((row.t - times[i - 1]).max(0.0) / (times[i] - times[i - 1]))
                    }
                    (_, i) => values[i - 1],
                };
                self.output.fill(row.slot, value);
            }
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
            .for_each(|(output, values)| output.fill(row.slot, values[row.k as usize]));
    }
}
