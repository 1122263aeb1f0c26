//! One run's triggers of a `when`, and the response to each.

use std::collections::VecDeque;

use super::verdict::{NOT_A_NUMBER, OUTLASTS};
use super::{Check, Verdict};
use crate::plan::{Hold, When, Window};
use crate::sim::Timeline;

/// The bits of a row's code: for each condition, and for any of them being NaN.
pub(super) const TRIGGER: u8 = 1;
pub(super) const RESPONSE: u8 = 2;
pub(super) const UNTIL: u8 = 4;
pub(super) const UNDEFINED: u8 = 8;

const NO_DEADLINE: &str = "the run ends before a deadline does; lengthen `duration`";

pub(super) struct Rule {
    pub when: When,
    pub timeline: Timeline,
}

/// A trigger that awaits its verdict.
#[derive(Clone, Copy)]
struct Trigger {
    row: u64,
    /// The last row of its window, once that is known.
    window_end: Option<u64>,
}

#[derive(Clone, Default)]
pub(super) struct Reactions {
    /// The first row not yet taken in, and the code of the rows from there on.
    row: u64,
    code: u8,
    /// Whether those rows lie in a window, and its last if that is known.
    selects: bool,
    window_end: Option<u64>,
    triggering: bool,
    /// The row in which the present stretch of the trigger will have lasted long enough.
    fires_at: Option<u64>,
    /// The first row of the response's present stretch.
    responding_since: Option<u64>,
    pending: VecDeque<Trigger>,
    /// Those that have reached their window's end and their deadline, each with the stretch that the response was in.
    /// An `until` may yet come, and ask for more.
    held: Vec<(Trigger, Option<u64>)>,
    pub has_window: bool,
    outlasts: bool,
    triggered: bool,
    undefined: bool,
    /// The fastest and the slowest reaction.
    reactions: Option<(f64, f64)>,
    failure: Option<(f64, &'static str)>,
    doubt: Option<&'static str>,
}

impl Reactions {
    pub fn reset(&mut self) {
        self.pending.clear();
        *self = Self { pending: std::mem::take(&mut self.pending), ..Self::default() };
    }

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
        let time = timeline.time(row.min(self.row - 1));
        if self.failure.is_none_or(|earlier| time < earlier.0) {
            self.failure = Some((time, why));
        }
    }

    /// Answers the triggers that no `until` came for.
    fn answer_held(&mut self, rule: &Rule) {
        for (Trigger { row, window_end }, since) in std::mem::take(&mut self.held) {
            self.answer(rule, row, since);
            let last = window_end.filter(|&last| rule.timeline.at_most(row, rule.when.within) <= last);
            if since.zip(last).is_some_and(|(since, last)| since > rule.timeline.last_tenth(row, last)) {
                self.doubt = Some(
                    "the response began in the last tenth of the time after its trigger, too late to tell that it stays; lengthen `duration`",
                );
            }
        }
    }

    /// Takes in the rows before `end`.
    fn advance(&mut self, rule: &Rule, end: u64) {
        let [trigger, response, until, undefined] =
            [TRIGGER, RESPONSE, UNTIL, UNDEFINED].map(|bit| self.code & bit != 0);
        let Rule { when, timeline } = rule;
        let start = self.row;
        if start >= end {
            return;
        }
        self.row = end;
        self.undefined |= undefined && (self.selects || !self.pending.is_empty() || !self.held.is_empty());
        if until {
            let held = std::mem::take(&mut self.held).into_iter().map(|(trigger, _)| trigger);
            for trigger in held.chain(std::mem::take(&mut self.pending)) {
                self.answer(rule, trigger.row, self.responding_since);
            }
        }
        self.responding_since = self.responding_since.or(Some(start)).filter(|_| response);
        if trigger != self.triggering {
            (self.triggering, self.fires_at) = (trigger, trigger.then(|| timeline.at_least(start, when.lasting)));
        }
        if let Some(row) = self.fires_at.take_if(|row| *row < end).filter(|_| self.selects) {
            self.triggered = true;
            match until && row + 1 < end {
                true => self.answer(rule, row, self.responding_since),
                false => self.pending.push_back(Trigger { row, window_end: self.window_end }),
            }
        }
        let (since, deadline) = (self.responding_since, |row| timeline.at_most(row, when.within));
        let is_over = |&mut Trigger { row, window_end }: &mut Trigger| match when.hold {
            Hold::Deadline => deadline(row) < end && since.is_some(),
            Hold::For(seconds) => since.is_some_and(|since| timeline.at_least(since.max(row), seconds) < end),
            Hold::End | Hold::Until(_) => window_end.is_some_and(|last| last.max(deadline(row)) < end),
        };
        while let Some(trigger) = self.pending.pop_front_if(is_over) {
            match when.hold {
                Hold::Deadline | Hold::For(_) => self.answer(rule, trigger.row, since),
                Hold::End | Hold::Until(_) => self.held.push((trigger, since)),
            }
        }
        if matches!(when.hold, Hold::End) {
            self.answer_held(rule);
        }
    }

    /// Gives the rows from this one on another code.
    pub fn change(&mut self, rule: &Rule, row: u64, code: u8) {
        self.advance(rule, row);
        self.code = code;
    }

    /// Selects the triggers from this row on.
    pub fn open(&mut self, rule: &Rule, row: u64) {
        self.advance(rule, row);
        (self.selects, self.window_end) = (true, None);
    }

    /// Ends that. It comes before any change in the row after the window, so that its last row is yet to be taken in.
    pub fn close(&mut self, rule: &Rule, Window { last, outlasts, .. }: Window) {
        for trigger in self.pending.iter_mut().rev().take_while(|trigger| trigger.window_end.is_none()) {
            trigger.window_end = Some(last);
        }
        (self.window_end, self.has_window) = (Some(last), true);
        self.outlasts |= outlasts;
        self.advance(rule, last + 1);
        self.selects = false;
    }

    /// Settles the triggers that were still pending as the run ended, after so many rows.
    pub fn conclude(&mut self, rule: &Rule, rows: u64) -> Check {
        self.advance(rule, rows);
        self.answer_held(rule);
        let Rule { when, timeline } = rule;
        while let Some(Trigger { row, .. }) = self.pending.pop_front() {
            let deadline = timeline.at_most(row, when.within);
            match (&when.hold, self.responding_since) {
                (Hold::For(_), Some(since)) if since <= deadline => {
                    self.doubt = Some("the run ends before a `hold` does; lengthen `duration`");
                }
                _ if deadline >= rows => self.doubt = Some(NO_DEADLINE),
                _ => self.answer(rule, row, None),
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
        match (self.failure, self.doubt.or(self.outlasts.then_some(OUTLASTS))) {
            (Some((time, why)), _) => Check::pass(slowest, margin).failed(time, why),
            (None, Some(why)) => Check::pass(slowest, margin).inconclusive(why),
            // Rows decide, and allow a rounding error that the margin must not show.
            (None, None) => Check::pass(slowest, margin.max(0.0)),
        }
    }
}
