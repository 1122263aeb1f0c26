//! `when`: a response to each trigger, in time. Lanes are compared with the row before, and work is done only
//! where a condition changes, so the cost does not depend on `within` or `hold`.

use std::collections::VecDeque;

use fearless_simd::prelude::*;

use super::verdict::{NOT_A_NUMBER, OUTLASTS};
use super::{Check, Verdict};
use crate::expr::{Compiler, Program};
use crate::plan::{Hold, When, Window};
use crate::sim::{Batch, Column, LANES, Tile, Timeline, lanes_of, vectorized};

/// A pack's conditions in one row: a byte of lanes each for trigger, response, `until`, and any of them being NaN.
type Truths = u64;

struct Rule {
    when: When,
    window: Window,
    timeline: Timeline,
}

/// One run's progress.
#[derive(Clone, Default)]
struct Lane {
    /// The first row not yet taken in.
    row: u64,
    triggering: bool,
    /// The row in which the present stretch of the trigger will have lasted long enough.
    fires_at: Option<u64>,
    /// The first row of the response's present stretch, and of the one that it was in as the window ended.
    responding_since: Option<u64>,
    at_window_end: Option<u64>,
    /// The rows of triggers that await their verdict.
    pending: VecDeque<u64>,
    triggered: bool,
    undefined: bool,
    /// The fastest and the slowest reaction.
    reactions: Option<(f64, f64)>,
    failure: Option<(f64, &'static str)>,
}

impl Lane {
    /// Notes the response to the trigger in row `k`: the stretch that began in row `since`, or none.
    fn answer(&mut self, rule: &Rule, k: u64, since: Option<u64>) {
        let Rule { when, timeline, .. } = rule;
        let (response, deadline) = (since.map(|since| since.max(k)), timeline.at_most(k, when.within));
        let reaction = response.map_or(f64::INFINITY, |j| timeline.between(k, j));
        let (fastest, slowest) = self.reactions.unwrap_or((reaction, reaction));
        self.reactions = Some((fastest.min(reaction), slowest.max(reaction)));
        let (row, why) = match response {
            None => (deadline, "a trigger had no response that held"),
            Some(j) if j > deadline => (deadline, "a response came late, or did not hold at first"),
            Some(j) if j < timeline.at_least(k, when.not_before) => (j, "a response came before `not_before`"),
            Some(_) => return,
        };
        let time = timeline.time(row.min(timeline.last()));
        if self.failure.is_none_or(|earlier| time < earlier.0) {
            self.failure = Some((time, why));
        }
    }

    /// Takes in the rows before `end`, through which the conditions keep these values.
    fn advance(&mut self, rule: &Rule, end: u64, [trigger, response, until, undefined]: [bool; 4]) {
        let Rule { when, window, timeline } = rule;
        let start = std::mem::replace(&mut self.row, end);
        if start == end {
            return;
        }
        self.undefined |= undefined && (start <= window.last && end > window.first || !self.pending.is_empty());
        while let Some(k) = self.pending.pop_front_if(|_| until) {
            self.answer(rule, k, self.responding_since);
        }
        self.responding_since = self.responding_since.or(Some(start)).filter(|_| response);
        if trigger != self.triggering {
            (self.triggering, self.fires_at) = (trigger, trigger.then(|| timeline.at_least(start, when.lasting)));
        }
        if let Some(k) = self.fires_at.take_if(|k| *k < end).filter(|k| (window.first..=window.last).contains(k)) {
            self.triggered = true;
            if until && k + 1 < end { self.answer(rule, k, self.responding_since) } else { self.pending.push_back(k) }
        }
        if let Some(since) = self.responding_since {
            let has_held = |k: &mut u64| match when.hold {
                Hold::Deadline => timeline.at_most(*k, when.within) < end,
                Hold::For(seconds) => timeline.at_least(since.max(*k), seconds) < end,
                Hold::End | Hold::Until(_) => false,
            };
            while let Some(k) = self.pending.pop_front_if(has_held) {
                self.answer(rule, k, Some(since));
            }
        }
        if (start..end).contains(&window.last) {
            self.at_window_end = self.responding_since;
        }
    }

    /// Settles the triggers that were still pending as the run ended.
    fn conclude(&mut self, rule: &Rule) -> Check {
        let Rule { when, window, timeline } = rule;
        let mut doubt = window.outlasts.then_some(OUTLASTS);
        while let Some(k) = self.pending.pop_front() {
            let deadline = timeline.at_most(k, when.within);
            match (&when.hold, self.at_window_end, self.responding_since) {
                (Hold::End | Hold::Until(_), Some(since), _) => {
                    self.answer(rule, k, Some(since));
                    if matches!(when.hold, Hold::End) && since > timeline.last_tenth(k, window.last) {
                        doubt = Some(
                            "the response began in the last tenth of the time after its trigger, too late to tell that it stays; lengthen `duration`",
                        );
                    }
                }
                (Hold::For(_), _, Some(since)) if since <= deadline => {
                    doubt = Some("the run ends before a `hold` does; lengthen `duration`")
                }
                _ if deadline > timeline.last() => {
                    doubt = Some("the run ends before a deadline does; lengthen `duration`")
                }
                _ => self.answer(rule, k, None),
            }
        }
        if self.undefined {
            return Check::unmeasured(Verdict::Inconclusive, NOT_A_NUMBER);
        }
        if !self.triggered {
            return Check::unmeasured(
                Verdict::Inconclusive,
                "the `when` never triggered, so nothing was tested; change the scenario so that it does",
            );
        }
        let (fastest, slowest) = self.reactions.unwrap_or((f64::NAN, f64::NAN));
        let late = when.within - slowest;
        let margin = if when.not_before > 0.0 { late.min(fastest - when.not_before) } else { late };
        match (self.failure, doubt) {
            (Some((time, why)), _) => Check::pass(slowest, margin).failed(time, why),
            (None, Some(why)) => Check::pass(slowest, margin).inconclusive(why),
            // Rows decide, and allow a rounding error that the margin must not show.
            (None, None) => Check::pass(slowest, margin.max(0.0)),
        }
    }
}

pub(super) struct Response {
    rule: Rule,
    program: Program,
    /// Trigger, response and `until`.
    columns: Vec<Column>,
    truths: Vec<Truths>,
    lanes: Vec<Lane>,
}

fn truths_of(truths: Truths, lane: usize) -> [bool; 4] {
    [0, 8, 16, 24].map(|shift| truths >> (shift + lane) & 1 == 1)
}

impl Response {
    pub fn new(
        when: &When,
        window: Window,
        timeline: &Timeline,
        compiler: &mut Compiler,
        scratch: &[Column; 3],
    ) -> Self {
        let until = if let Hold::Until(until) = &when.hold { Some(until) } else { None };
        let formulas = [&when.trigger, &when.response].into_iter().chain(until);
        let outputs: Vec<_> = formulas.map(|formula| compiler.add(&formula.expr)).zip(scratch.clone()).collect();
        let width = scratch[0].width();
        Self {
            rule: Rule { when: when.clone(), window, timeline: timeline.clone() },
            program: compiler.compile(&outputs),
            columns: scratch[..outputs.len()].to_vec(),
            truths: vec![0; width],
            lanes: vec![Lane::default(); width * LANES],
        }
    }

    pub fn reset(&mut self, batch: &Batch) {
        self.program.reset(batch);
        self.truths.fill(0);
        for lane in &mut self.lanes {
            lane.pending.clear();
            *lane = Lane { pending: std::mem::take(&mut lane.pending), ..Lane::default() };
        }
    }

    pub fn fold(&mut self, tile: Tile, lanes_in_use: usize) {
        let (rows, width) = (tile.times.len(), self.truths.len());
        self.program.run_rows(0..rows);
        let Self { rule, columns, truths, lanes, .. } = self;
        let (until, triggers, responses) = (columns.get(2).map(Column::all), columns[0].all(), columns[1].all());
        vectorized!(s => {
            for (slot, (triggers, responses)) in triggers.chunks_exact(width).zip(responses.chunks_exact(width)).take(rows).enumerate() {
                for (pack, ((trigger, response), before)) in triggers.iter().zip(responses).zip(truths.iter_mut()).enumerate() {
                    let (trigger, response) = (trigger.load(s), response.load(s));
                    let mut now = (!trigger.simd_eq(0.0)).to_bitmask() | (!response.simd_eq(0.0)).to_bitmask() << 8;
                    let mut undefined = trigger.is_nan() | response.is_nan();
                    if let Some(until) = until {
                        let until = until[slot * width + pack].load(s);
                        now |= (!until.simd_eq(0.0)).to_bitmask() << 16;
                        undefined |= until.is_nan();
                    }
                    now |= undefined.to_bitmask() << 24;
                    if now != *before {
                        let lanes = lanes[..lanes_in_use].get_mut(pack * LANES..).unwrap_or_default();
                        change(rule, lanes, tile.first + slot as u64, std::mem::replace(before, now), now);
                    }
                }
            }
        });
    }

    pub fn check(&mut self, lane: usize) -> Check {
        let truths = truths_of(self.truths[lane / LANES], lane % LANES);
        self.lanes[lane].advance(&self.rule, self.rule.timeline.rows(), truths);
        self.lanes[lane].conclude(&self.rule)
    }
}

/// Brings up to `row` those lanes of a pack whose conditions change in it.
#[inline(never)]
fn change(rule: &Rule, lanes: &mut [Lane], row: u64, before: Truths, now: Truths) {
    let changed = before ^ now;
    for place in lanes_of(changed | changed >> 8 | changed >> 16 | changed >> 24) {
        if let Some(lane) = lanes.get_mut(place) {
            lane.advance(rule, row, truths_of(before, place));
        }
    }
}
