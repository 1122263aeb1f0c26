//! A sampled linear loop as equations between its signals and states.

use crate::sim::Read;

/// A weight times a variable as it was `delay` of its equation's samples ago, differenced so many times.
#[derive(Clone, Copy)]
pub struct Term {
    pub variable: usize,
    pub weight: f64,
    pub delay: u64,
    /// Whether it is a row older still.
    pub late: bool,
    pub differences: usize,
}

impl Term {
    pub fn of(variable: usize, weight: f64) -> Self {
        Self { variable, weight, delay: 0, late: false, differences: 0 }
    }

    pub fn reading(read: Read, weight: f64) -> Self {
        Self { late: read.late, ..Self::of(read.signal.0, weight) }
    }

    pub fn delayed(self, delay: u64) -> Self {
        Self { delay, ..self }
    }

    pub fn differenced(self, differences: usize) -> Self {
        Self { differences, ..self }
    }
}

/// A term on one side of a variable's equation.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub equation: usize,
    pub is_own: bool,
    pub term: Term,
}

/// For each variable, the terms of its own that add up to the same as some terms that it reads.
///
/// The first variables are the loop's signals. One that is never defined does not move.
#[derive(Default)]
pub struct Network {
    pub(super) entries: Vec<Entry>,
    /// The rows between each variable's samples, through which it is held; 0 until it is defined.
    pub(super) every: Vec<u64>,
    limited: Vec<usize>,
    /// Terms that equations read with no weight at present, as they do past a limit.
    cut: Vec<Entry>,
}

impl Network {
    pub fn reset(&mut self, signals: usize) {
        self.entries.clear();
        self.limited.clear();
        self.cut.clear();
        self.every.clear();
        self.every.resize(signals, 0);
    }

    /// Gives a signal an equation, which holds once in so many rows.
    pub fn define(&mut self, signal: usize, every: u64) {
        self.every[signal] = every;
    }

    pub fn defines(&self, signal: usize) -> bool {
        self.every[signal] > 0
    }

    /// Adds variables, such as a plant's states, and returns the first.
    pub fn add_variables(&mut self, count: usize, every: u64) -> usize {
        self.every.extend(std::iter::repeat_n(every, count));
        self.every.len() - count
    }

    pub fn own(&mut self, term: Term) {
        self.entries.extend((term.weight != 0.0).then_some(Entry { equation: term.variable, is_own: true, term }));
    }

    pub fn reads(&mut self, equation: usize, term: Term) {
        self.entries.extend((term.weight != 0.0).then_some(Entry { equation, is_own: false, term }));
    }

    /// As [`Self::reads`], for a weight that depends on the operating point.
    pub fn reads_by_slope(&mut self, equation: usize, term: Term) {
        let entries = if term.weight == 0.0 { &mut self.cut } else { &mut self.entries };
        entries.push(Entry { equation, is_own: false, term });
    }

    /// Notes that a limit clips a variable. The equations stay those of the loop without it.
    pub fn note_limit(&mut self, variable: usize) {
        self.limited.push(variable);
    }

    /// For each variable, whether a change in this one reaches it.
    pub fn moved_by(&self, variable: usize) -> Vec<bool> {
        self.moved_through(&[], variable)
    }

    /// Whether a change in one variable would reach another, but for a slope that is zero at present.
    pub fn is_cut(&self, from: usize, to: usize) -> bool {
        !self.cut.is_empty() && !self.moved_by(from)[to] && self.moved_through(&self.cut, from)[to]
    }

    fn moved_through(&self, more: &[Entry], variable: usize) -> Vec<bool> {
        let mut moved = vec![false; self.every.len()];
        let mut pending = vec![variable];
        while let Some(source) = pending.pop() {
            for entry in self.entries.iter().chain(more).filter(|entry| !entry.is_own && entry.term.variable == source)
            {
                if !std::mem::replace(&mut moved[entry.equation], true) {
                    pending.push(entry.equation);
                }
            }
        }
        moved
    }

    /// A variable that a limit clips on a path from this one back to it.
    pub fn limit_around(&self, open: usize) -> Option<usize> {
        self.limited.iter().copied().find(|&limited| self.moved_by(open)[limited] && self.moved_by(limited)[open])
    }
}
