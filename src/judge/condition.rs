//! `always`, `never` and `eventually`. Each asks whether one condition is ever false.

use super::metrics::Frame;
use super::span::Event;
use super::spans::{Folding, Spans, Subject};
use super::verdict::{NEVER_MATTERED, NOT_A_NUMBER, OUTLASTS};
use super::{Check, Verdict};
use crate::compile::Value;
use crate::expr::Op;
use crate::lanes::{Column, LANES};
use crate::plan::{Quantifier, Window};
use crate::sim::{Tick, Tile};

/// Stands for the time at which a condition was first false, if it has only been unknown.
const ONLY_UNKNOWN: f64 = f64::MAX;

/// What is followed of a requirement's condition.
struct Parts<'s> {
    /// What must never be false; for `eventually`, what must be at some time.
    watched: Value<'s>,
    /// From being false.
    distance: Value<'s>,
    /// If it has a guard: 1 in the rows which that settles alone.
    excused: Option<Value<'s>>,
}

/// Of two sides, the one that tells when the other applies: a flag or an equality, or else the first.
fn guard<'s>(sides: [Value<'s>; 2]) -> Value<'s> {
    fn is_of_levels(side: Value) -> bool {
        match side.parts() {
            Some((Op::Less | Op::AtMost, _)) => true,
            Some((Op::Not | Op::And | Op::Or, [a, b, _])) => is_of_levels(a) || a != b && is_of_levels(b),
            _ => false,
        }
    }
    sides[usize::from(is_of_levels(sides[0]) && !is_of_levels(sides[1]))]
}

/// Where a guard alone gives a condition this truth.
fn settled<'s>(condition: Value<'s>, truth: bool) -> Option<Value<'s>> {
    let is_given = |side: Value| side.number().is_some_and(|number| (number != 0.0) == truth);
    match condition.parts()? {
        (Op::Not, [inner, ..]) => settled(inner, !truth),
        (Op::Or, [a, b, _]) if truth => Some(!guard([a, b]).equals(0.0)),
        (Op::And, [a, b, _]) if !truth => Some(guard([a, b]).equals(0.0)),
        (Op::If, [test, _, no]) if is_given(no) => Some(test.equals(0.0)),
        (Op::If, [test, yes, _]) if is_given(yes) => Some(!test.equals(0.0)),
        _ => None,
    }
}

impl<'s> Parts<'s> {
    fn of(quantifier: Quantifier, condition: Value<'s>) -> Self {
        let watched = if quantifier == Quantifier::Always { condition } else { !condition };
        let distance = condition.scope.build(|graph| graph.distance(watched.id));
        Self { watched, distance, excused: settled(watched, true).filter(|_| quantifier != Quantifier::Eventually) }
    }
}

/// What one window showed.
struct Seen {
    distance: f64,
    /// Infinite if it never was.
    false_at: f64,
    was_unknown: bool,
    has_mattered: bool,
}

impl Seen {
    fn check(self, quantifier: Quantifier, frame: &Frame) -> Check {
        let distance = if quantifier == Quantifier::Eventually { -self.distance } else { self.distance };
        let check = Check::pass(distance, distance);
        match (quantifier, self.false_at.is_finite()) {
            (Quantifier::Always, true) => check.failed(self.false_at, "the condition was false"),
            (Quantifier::Never, true) => check.failed(self.false_at, "the condition was true"),
            _ if self.was_unknown => Check::unmeasured(Verdict::Inconclusive, NOT_A_NUMBER),
            (Quantifier::Eventually, true) => Check { t: self.false_at, ..check },
            _ if frame.window.outlasts => check.inconclusive(OUTLASTS),
            (Quantifier::Eventually, false) => check.failed(frame.last_time, "the condition was never true"),
            _ => Check { note: (!self.has_mattered).then(|| NEVER_MATTERED.into()), ..check },
        }
    }
}

/// The least so far of a value, which the tick keeps up in every row, and that as the window ended.
struct Least {
    running: Column,
    in_window: Column,
}

impl Least {
    fn of<'s>(tick: &mut Tick<'s, '_>, value: Value<'s>) -> Self {
        let running = tick.carried(f64::INFINITY);
        tick.keep(&running, value.min_or(running.now));
        Self { running: running.column, in_window: tick.scope.memory.held() }
    }
}

/// A condition over a window that all lanes share. The tick keeps it up with no rows stored.
pub(super) struct Condition {
    quantifier: Quantifier,
    frame: Frame,
    distance: Least,
    false_at: Least,
    /// For `eventually`, which an unknown spoils even beside a row that holds: 0 once there has been one.
    known: Option<Least>,
    excused: Option<Least>,
}

impl Condition {
    pub fn new<'s>(quantifier: Quantifier, condition: Value<'s>, window: Window, tick: &mut Tick<'s, '_>) -> Self {
        let Parts { watched, distance, excused } = Parts::of(quantifier, condition);
        let false_at = watched.equals(0.0).select(tick.time(), watched.is_nan().select(ONLY_UNKNOWN, f64::INFINITY));
        tick.cut_before(window.first);
        tick.cut_before(window.last + 1);
        Self {
            quantifier,
            frame: Frame::new(window, tick.timeline),
            known: (quantifier == Quantifier::Eventually).then(|| Least::of(tick, !watched.is_nan())),
            excused: excused.map(|excused| Least::of(tick, excused)),
            distance: Least::of(tick, distance),
            false_at: Least::of(tick, false_at),
        }
    }

    pub fn fold(&self, tile: Tile) {
        let all = [&self.distance, &self.false_at].into_iter().chain(&self.known).chain(&self.excused);
        for Least { running, in_window } in all {
            if tile.end() == self.frame.window.first {
                running.fill(0, f64::INFINITY);
            } else if tile.end() == self.frame.window.last + 1 {
                in_window.copy(0, running);
            }
        }
    }

    /// When it was broken, in a run that may have been cut short.
    pub fn broken_at(&self, lane: usize) -> Option<f64> {
        let time = self.false_at.running.get(0, lane);
        (self.quantifier != Quantifier::Eventually && time <= self.frame.last_time).then_some(time)
    }

    pub fn check(&self, lane: usize) -> Check {
        let least = |least: &Least| least.in_window.get(0, lane);
        let false_at = least(&self.false_at);
        let seen = Seen {
            distance: least(&self.distance),
            false_at: if false_at < ONLY_UNKNOWN { false_at } else { f64::INFINITY },
            was_unknown: false_at == ONLY_UNKNOWN || self.known.as_ref().map(least) == Some(0.0),
            has_mattered: self.excused.as_ref().map(least) != Some(1.0),
        };
        seen.check(self.quantifier, &self.frame)
    }
}

/// A condition over each lane's own windows, as places among their spans.
pub(super) struct SpannedCondition {
    pub quantifier: Quantifier,
    distance: usize,
    /// It is below zero where the condition is false, and else above where that is unknown.
    code: usize,
    falls: usize,
    excused: Option<usize>,
}

impl SpannedCondition {
    pub fn new<'s>(
        quantifier: Quantifier,
        condition: Value<'s>,
        spans: &mut Spans,
        folding: &mut Folding<'_, 's, '_>,
    ) -> Self {
        let Parts { watched, distance, excused } = Parts::of(quantifier, condition);
        let mut span = |value| spans.of(folding, Subject::of(value), None);
        let distance = span(distance.min_or(f64::INFINITY));
        let (code, excused) = (span(watched.equals(0.0).select(-1.0, watched.is_nan())), excused.map(span));
        let falls = spans.all[code].watch(Event::Exit, folding.between([0.0, f64::INFINITY], None));
        Self { quantifier, distance, code, falls, excused }
    }

    pub fn check(&self, spans: &Spans, lane: usize, frame: &Frame) -> Check {
        let (pack, lane) = (lane / LANES, lane % LANES);
        let values = |span: usize| &spans.all[span].values[pack];
        let seen = Seen {
            distance: values(self.distance).least.get(lane),
            false_at: spans.all[self.code].watches[self.falls].packs[pack].row_time.get(lane),
            was_unknown: values(self.code).greatest.get(lane) > 0.0,
            has_mattered: self.excused.is_none_or(|span| values(span).least.get(lane) == 0.0),
        };
        seen.check(self.quantifier, frame)
    }
}
