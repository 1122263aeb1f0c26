//! `always`, `never` and `eventually`. Each asks whether one condition is ever false.

use super::verdict::{NOT_A_NUMBER, OUTLASTS};
use super::{Check, Verdict};
use crate::compile::Value;
use crate::lanes::Column;
use crate::plan::{Quantifier, Window};
use crate::sim::{Tick, Tile};

/// Stands for the time at which a condition was first false, if it has only been unknown.
const ONLY_UNKNOWN: f64 = f64::MAX;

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

pub(super) struct Condition {
    quantifier: Quantifier,
    window: Window,
    /// The time of the window's last row.
    end: f64,
    /// From being false.
    distance: Least,
    false_at: Least,
    /// For `eventually`, which an unknown spoils even beside a row that holds: 0 once there has been one.
    known: Option<Least>,
}

impl Condition {
    pub fn new<'s>(quantifier: Quantifier, condition: Value<'s>, window: Window, tick: &mut Tick<'s, '_>) -> Self {
        let watched = if quantifier == Quantifier::Always { condition } else { !condition };
        let distance = tick.scope.build(|graph| graph.distance(watched.id));
        let false_at = watched.equals(0.0).select(tick.time(), watched.is_nan().select(ONLY_UNKNOWN, f64::INFINITY));
        tick.cut_before(window.first);
        tick.cut_before(window.last + 1);
        let end = tick.timeline.time(window.last);
        let known = (quantifier == Quantifier::Eventually).then(|| Least::of(tick, !watched.is_nan()));
        Self {
            quantifier,
            window,
            end,
            known,
            distance: Least::of(tick, distance),
            false_at: Least::of(tick, false_at),
        }
    }

    pub fn fold(&self, tile: Tile) {
        for Least { running, in_window } in [&self.distance, &self.false_at].into_iter().chain(&self.known) {
            if tile.end() == self.window.first {
                running.fill(0, f64::INFINITY);
            } else if tile.end() == self.window.last + 1 {
                in_window.copy(0, running);
            }
        }
    }

    /// When it was broken, in a run that may have been cut short.
    pub fn broken_at(&self, lane: usize) -> Option<f64> {
        let time = self.false_at.running.get(0, lane);
        (self.quantifier != Quantifier::Eventually && time <= self.end).then_some(time)
    }

    pub fn check(&self, lane: usize) -> Check {
        let [distance, false_at] = [&self.distance, &self.false_at].map(|least| least.in_window.get(0, lane));
        let distance = if self.quantifier == Quantifier::Eventually { -distance } else { distance };
        let check = Check::pass(distance, distance);
        let was_unknown = || self.known.as_ref().is_some_and(|known| known.in_window.get(0, lane) == 0.0);
        match (self.quantifier, false_at < ONLY_UNKNOWN) {
            (Quantifier::Always, true) => check.failed(false_at, "the condition was false"),
            (Quantifier::Never, true) => check.failed(false_at, "the condition was true"),
            _ if false_at == ONLY_UNKNOWN || was_unknown() => Check::unmeasured(Verdict::Inconclusive, NOT_A_NUMBER),
            (Quantifier::Eventually, true) => check,
            _ if self.window.outlasts => check.inconclusive(OUTLASTS),
            (Quantifier::Eventually, false) => check.failed(self.end, "the condition was never true"),
            _ => check,
        }
    }
}
