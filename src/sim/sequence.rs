//! Steps that follow one another, with each lane in its own.
//!
//! The tick only tests whether a step has ended. It then stops, and ordinary code moves that lane on.

use std::cell::RefCell;

use fearless_simd::prelude::*;

use super::position::{Passage, Passages, Position};
use super::{Batch, Expression, Hook, Param, Row, Status, Tick, Tile, Timeline};
use crate::compile::Value;
use crate::lanes::{Column, LANES, lanes_of, vectorized};

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    /// The seconds that it lasts, or with a condition, that it may.
    pub time: Option<Param>,
    pub until: Option<Expression>,
}

struct Progress {
    steps: Vec<Step>,
    timeline: Timeline,
    ends_runs: bool,
    /// The place of the active step. It is -1 before the first, and past the last once the run has ended.
    active: Column,
    /// The time of the last row that the step may have.
    deadline: Column,
    began: Vec<Column>,
    /// Whether its condition held in the latest row.
    is_met: Column,
    has_last_row: bool,
    passages: Passages,
}

impl Progress {
    fn stop(&self, lane: usize, status: Status, batch: &Batch) {
        self.deadline.set(0, lane, f64::INFINITY);
        if self.ends_runs {
            self.active.set(0, lane, self.steps.len() as f64);
            batch.end(lane, status);
        }
    }

    /// Begins a step in a row. One of no length is passed over.
    fn enter(&self, lane: usize, first: usize, row: u64, batch: &Batch) {
        let start = if self.timeline.fraction().is_some() { row as f64 } else { self.timeline.time(row) };
        for (place, step) in self.steps.iter().enumerate().skip(first) {
            self.active.set(0, lane, place as f64);
            self.began[place].set(0, lane, start);
            let last = match step.time.map(|time| batch.value(time, lane)) {
                None => Some(u64::MAX),
                Some(timeout) if step.until.is_some() => Some(self.timeline.at_most(row, timeout)),
                Some(length) => self.timeline.after(row, length).checked_sub(1).filter(|&last| last >= row),
            };
            if let Some(last) = last {
                let deadline = if last <= self.timeline.last() { self.timeline.time(last) } else { f64::INFINITY };
                self.passages[lane / LANES].borrow_mut().push(Passage { row, lane, step: place });
                return self.deadline.set(0, lane, deadline);
            }
        }
        self.stop(lane, Status::Done { rows: row.max(1) }, batch);
    }

    fn time_out(&self, lane: usize, row: u64, limit: &str, batch: &Batch) {
        let Step { name, until, .. } = &self.steps[self.active.get(0, lane) as usize];
        let awaited = until.as_ref().map_or("its time was up".into(), |until| format!("`{}` held", until.expr.text));
        let message = format!("in step `{name}`, {limit} before {awaited}, so the rest of the sequence was not tested");
        self.stop(lane, Status::Timeout { row, message }, batch);
    }

    /// Moves on the lanes whose step had its last row.
    fn leave(&self, row: u64, time: f64, batch: &Batch) {
        for (pack, (is_met, deadline)) in self.is_met.all().iter().zip(self.deadline.all()).enumerate() {
            let ended = vectorized!(s => (is_met.load(s).simd_gt(0.0) | deadline.load(s).simd_le(time)).to_bitmask());
            for lane in lanes_of(ended).map(|lane| pack * LANES + lane) {
                let next = (self.active.get(0, lane) + 1.0) as usize;
                if next > 0 && self.steps[next - 1].until.is_some() && self.is_met.get(0, lane) == 0.0 {
                    self.time_out(lane, row, "the `timeout` passed", batch);
                } else {
                    self.enter(lane, next, row + 1, batch);
                }
            }
        }
    }
}

impl Hook for Progress {
    fn reset(&mut self, batch: &Batch) {
        self.has_last_row = false;
        self.passages.iter().for_each(|passages| passages.borrow_mut().clear());
        for began in &self.began {
            began.fill(0, 0.0);
        }
        // A log's rows before zero are a scope's pre-trigger, and lie before the first step.
        match self.timeline.at_least(0, (-self.timeline.time(0)).max(0.0)) {
            0 => (0..self.active.width() * LANES).for_each(|lane| self.enter(lane, 0, 0, batch)),
            first => {
                self.active.fill(0, -1.0);
                self.deadline.fill(0, self.timeline.time(first - 1));
            }
        }
    }

    fn feed(&mut self, tile: Tile, _: &Batch) {
        self.has_last_row = tile.end() == self.timeline.rows();
        for passages in self.passages.iter() {
            passages.borrow_mut().retain(|passage| passage.row >= tile.first);
        }
    }

    fn mend(&mut self, row: Row, batch: &Batch) {
        self.leave(row.k, row.t, batch);
    }

    fn finish(&mut self, batch: &Batch) {
        if !self.has_last_row || !self.ends_runs || batch.stopped() {
            return;
        }
        let last = self.timeline.last();
        self.leave(last, self.timeline.time(last), batch);
        let limit =
            if matches!(self.timeline, Timeline::Logged(_)) { "the log ended" } else { "the `duration` passed" };
        for lane in (0..batch.runs.len()).filter(|&lane| (self.active.get(0, lane) as usize) < self.steps.len()) {
            self.time_out(lane, last, limit, batch);
        }
    }
}

impl<'s> Tick<'s, '_> {
    /// Adds a sequence, whose conditions are tested at the end of each row. Returns whether each step is active.
    pub fn sequence(&mut self, steps: &[Step]) -> Vec<Value<'s>> {
        let scope = self.scope;
        let [active, deadline] = [(); 2].map(|()| scope.memory.held());
        let began: Vec<Column> = steps.iter().map(|_| scope.memory.held()).collect();
        let (place, last_time, is_met) = (scope.each_row(&active), scope.each_row(&deadline), self.carried(0.0));
        let starts = began.iter().map(|column| scope.each_row(column)).collect();
        let passages: Passages = (0..active.width()).map(|_| RefCell::default()).collect();
        self.position = Some(Position { place, began: starts, passages: passages.clone() });
        let are_active: Vec<Value> = (0..steps.len()).map(|step| place.equals(step as f64)).collect();
        self.add_hook(Progress {
            steps: steps.to_vec(),
            timeline: self.timeline.clone(),
            ends_runs: self.ends_runs,
            active,
            deadline,
            began,
            is_met: is_met.column.clone(),
            has_last_row: false,
            passages,
        });
        let conditions = steps.iter().zip(&are_active).filter_map(|(step, &is)| Some((is, step.until.clone()?)));
        let conditions: Vec<_> = conditions.collect();
        self.defer(move |tick| {
            let mut any_met = scope.constant(0.0);
            for (is_active, until) in conditions {
                any_met = any_met | is_active & until.judged(tick).abs().above(0.0);
            }
            tick.keep(&is_met, any_met);
            let is_due = tick.time().at_least(last_time);
            tick.mend_when(any_met | is_due);
        });
        are_active
    }

    /// Whether the step in this place has begun.
    pub fn has_reached(&self, step: usize) -> Value<'s> {
        self.position.as_ref().expect("a sequence comes first").place.at_least(step as f64)
    }

    /// What a value is in each step, if nothing else changes it, and where to hear of the steps that begin.
    pub fn in_each_step(&self, value: Value<'s>) -> Option<(Vec<f64>, Passages)> {
        let Position { place, began, passages } = self.position.as_ref()?;
        let within =
            |step: usize| self.scope.substitute(&[value], &[(*place, self.scope.constant(step as f64))])[0].fixed();
        Some(((0..began.len()).map(within).collect::<Option<_>>()?, passages.clone()))
    }

    /// The time since a step began, rounded as the time of a row is.
    pub(super) fn elapsed(&mut self, step: usize) -> Value<'s> {
        let began = self.position.as_ref().expect("a sequence comes first").began[step];
        let Some([digits, power]) = self.timeline.fraction() else { return self.scenario_time() - began };
        let last = self.scenario_end;
        (self.of_row(move |row| row.k.min(last) as f64) - began) * digits / power
    }
}
