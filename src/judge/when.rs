//! `when`: a response to each trigger, in time. Lanes are compared with the row before, and work is done only
//! where a condition changes, so the cost does not depend on `within` or `hold`.

use std::collections::{BTreeMap, VecDeque};

use fearless_simd::prelude::*;

use super::extremes::Extremes;
use super::verdict::{NOT_A_NUMBER, OUTLASTS};
use super::{Check, Verdict};
use crate::compile::Value;
use crate::lanes::{Column, LANES, Pack, lanes_of, packs, vectorized};
use crate::plan::{Hold, When, Window};
use crate::sim::{Tick, Tile, Timeline};

/// The bits of a row's code: for each condition, and for any of them being NaN.
const TRIGGER: u8 = 1;
const RESPONSE: u8 = 2;
const UNTIL: u8 = 4;
const UNDEFINED: u8 = 8;

const NO_DEADLINE: &str = "the run ends before a deadline does; lengthen `duration`";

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
    /// The same at each deadline that lies past the window, by its trigger's row. A hold lasts through that at least.
    at_late_deadlines: BTreeMap<u64, u64>,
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

    /// Takes in the rows before `end`, through which the conditions have this code.
    fn advance(&mut self, rule: &Rule, end: u64, code: u8) {
        let [trigger, response, until, undefined] = [TRIGGER, RESPONSE, UNTIL, UNDEFINED].map(|bit| code & bit != 0);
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
        if let (Some(since), Hold::End | Hold::Until(_)) = (self.responding_since, &when.hold) {
            let due_by = |row: u64| self.pending.partition_point(|&k| timeline.at_most(k, when.within) < row);
            let due = due_by(start.max(window.last + 1).min(end))..due_by(end);
            self.at_late_deadlines.extend(self.pending.range(due).map(|&k| (k, since)));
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
                (Hold::End | Hold::Until(_), ..) if deadline > timeline.last() => doubt = Some(NO_DEADLINE),
                (Hold::End | Hold::Until(_), ..) if deadline > window.last => {
                    let since = self.at_late_deadlines.get(&k).copied();
                    self.answer(rule, k, since);
                }
                (Hold::End | Hold::Until(_), Some(since), _) => {
                    self.answer(rule, k, Some(since));
                    if since > timeline.last_tenth(k, window.last) {
                        doubt = Some(
                            "the response began in the last tenth of the time after its trigger, too late to tell that it stays; lengthen `duration`",
                        );
                    }
                }
                (Hold::For(_), _, Some(since)) if since <= deadline => {
                    doubt = Some("the run ends before a `hold` does; lengthen `duration`")
                }
                _ if deadline > timeline.last() => doubt = Some(NO_DEADLINE),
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
    /// The conditions in each row, as the bits of a whole number, and its extremes in each tile.
    codes: Column,
    extremes: Extremes,
    /// Those of the latest row.
    latest: Vec<Pack>,
    lanes: Vec<Lane>,
}

impl Response {
    /// `conditions` are the trigger, the response and any `until`.
    pub fn new<'s>(when: &When, conditions: &[Value<'s>], window: Window, tick: &mut Tick<'s, '_>) -> Self {
        let undefined = conditions.iter().map(|condition| condition.is_nan()).reduce(|a, b| a | b);
        let bits = conditions.iter().map(|condition| !condition.equals(0.0)).zip([TRIGGER, RESPONSE, UNTIL]);
        let parts = bits
            .chain(undefined.map(|undefined| (undefined, UNDEFINED)))
            .map(|(holds, bit)| holds.select(f64::from(bit), 0.0));
        let code = parts.reduce(|a, b| a + b).expect("there is a trigger");
        let width = tick.scope.memory.shape().width;
        Self {
            rule: Rule { when: when.clone(), window, timeline: tick.timeline.clone() },
            codes: tick.record(code),
            extremes: Extremes::of(tick, code),
            latest: packs(width),
            lanes: vec![Lane::default(); width * LANES],
        }
    }

    pub fn reset(&mut self) {
        for pack in &self.latest {
            pack.fill(0.0);
        }
        for lane in &mut self.lanes {
            lane.pending.clear();
            *lane = Lane { pending: std::mem::take(&mut lane.pending), ..Lane::default() };
        }
    }

    pub fn fold(&mut self, tile: Tile) {
        let Self { rule, codes, extremes, latest, lanes } = self;
        vectorized!(s => {
            for (pack, (latest, lanes)) in latest.iter().zip(lanes.chunks_exact_mut(LANES)).enumerate() {
                let [least, greatest] = extremes.load(s, pack);
                if (least.simd_eq(latest.load(s)) & greatest.simd_eq(least)).all_true() {
                    continue;
                }
                for row in tile.rows() {
                    let now = codes.row(row.slot)[pack].load(s);
                    let changed = (!now.simd_eq(latest.load(s))).to_bitmask();
                    if changed != 0 {
                        change(rule, lanes, changed, row.k, latest);
                        latest.store(now);
                    }
                }
            }
        });
    }

    pub fn check(&mut self, lane: usize) -> Check {
        let code = self.latest[lane / LANES].get(lane % LANES);
        self.lanes[lane].advance(&self.rule, self.rule.timeline.rows(), code as u8);
        self.lanes[lane].conclude(&self.rule)
    }
}

/// Brings up to `row` those lanes of a pack whose conditions change in it.
#[inline(never)]
fn change(rule: &Rule, lanes: &mut [Lane], changed: u64, row: u64, before: &Pack) {
    for place in lanes_of(changed) {
        lanes[place].advance(rule, row, before.get(place) as u8);
    }
}
