//! One tick of a loop while it is built: a graph that every node adds its law to.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::feeds::{LaneFeed, RowFeed};
use super::position::Position;
use super::random::Stream;
use super::rig::{Between, Host, PerTile, Rig};
use super::{Hook, Param, Read, Row, SignalId, SweptColumns, Timeline, finite};
use crate::compile::{Operand, Program, Routine, Scope, Value};
use crate::expr::IdMap;
use crate::lanes::Column;

/// A value that is carried from row to row.
#[derive(Clone)]
pub struct Carried<'s> {
    /// What it is as the row begins.
    pub now: Value<'s>,
    pub column: Column,
}

type Deferred<'s, 'h> = Box<dyn FnOnce(&mut Tick<'s, 'h>) + 's>;

/// `'s` is how long it is being built, and `'h` how long its hooks may be used.
pub struct Tick<'s, 'h> {
    pub scope: &'s Rc<Scope>,
    pub timeline: &'s Timeline,
    /// The scenario's last row. A run that measures margins goes on past it.
    pub scenario_end: u64,
    /// Whether a sequence ends its run. If not, its last step goes on.
    pub ends_runs: bool,
    /// The signals that may be no number without their run having diverged.
    pub unwatched: Vec<SignalId>,
    pub(super) position: Option<Position<'s>>,
    /// The scenario's random draws.
    pub draws: Stream,
    /// Whether the lanes of a batch may be different samples, and so have draws of their own.
    pub samples_differ: bool,
    /// Whether to store only the signals that something reads, or that are steady. See [`Rig::lost_a_row`].
    pub is_lean: bool,
    /// What each batch must run inside of, if anything.
    pub host: Option<Host>,
    routine: Routine,
    swept: SweptColumns,
    signals: Vec<Option<Value<'s>>>,
    /// The signals that are read a row late.
    late: Vec<Option<Carried<'s>>>,
    /// The column that holds each value in every row, by its id.
    recorded: IdMap<Column>,
    time: Option<Value<'s>>,
    first_row: Option<Value<'s>>,
    last_tenth: Option<Value<'s>>,
    /// For each period in rows, whether a node that has it acts in this row.
    clocks: IdMap<Value<'s>, u64>,
    /// That condition for the node being built, unless it acts in every row.
    due: Option<Value<'s>>,
    deferred: Vec<Deferred<'s, 'h>>,
    hooks: Vec<Box<dyn Hook + 'h>>,
    states: Vec<Column>,
    per_tile: Vec<PerTile>,
    /// Columns that stay spoiled once they are not finite, and the values that are sure to spoil one.
    sentinels: Vec<Column>,
    noticed: Vec<Value<'s>>,
    cuts: BTreeSet<u64>,
}

/// A node is slow if it acts no more than once in so many rows.
const SLOW_PERIOD: u64 = 4;

/// A sweep works out what depends on the row alone only once, if its runs have no more rows than this.
const MOST_REMEMBERED_ROWS: u64 = 1 << 14;

impl<'s, 'h> Tick<'s, 'h> {
    pub fn new(scope: &'s Rc<Scope>, timeline: &'s Timeline, signals: usize) -> Self {
        Self {
            scope,
            timeline,
            scenario_end: timeline.last(),
            ends_runs: true,
            unwatched: Vec::new(),
            position: None,
            draws: Stream::default(),
            samples_differ: false,
            is_lean: false,
            host: None,
            routine: Routine::default(),
            swept: SweptColumns::default(),
            signals: vec![None; signals],
            late: vec![None; signals],
            recorded: IdMap::default(),
            time: None,
            first_row: None,
            last_tenth: None,
            clocks: IdMap::default(),
            due: None,
            deferred: Vec::new(),
            hooks: Vec::new(),
            states: Vec::new(),
            per_tile: Vec::new(),
            sentinels: Vec::new(),
            noticed: Vec::new(),
            cuts: BTreeSet::new(),
        }
    }

    /// A parameter of a plan's own equations.
    pub fn free_param(&self, param: Param) -> Value<'s> {
        self.swept.value(self.scope, param)
    }

    /// A parameter of a built-in law. One that is not swept is a constant, by which the law may be simplified.
    pub fn param(&self, param: Param) -> Value<'s> {
        if param.swept.is_some() { self.free_param(param) } else { self.scope.constant(param.value) }
    }

    /// A function of a parameter that is no graph, worked out once a batch.
    pub fn derived(&mut self, param: Param, value: impl Fn(f64) -> f64 + 'h) -> Value<'s> {
        if param.swept.is_none() {
            return self.scope.constant(value(param.value));
        }
        let column = self.scope.memory.held();
        self.add_hook(LaneFeed { column: column.clone(), param, value });
        self.scope.each_batch(&column)
    }

    /// A function of the row alone. It is asked for rows in order, and may be asked again from row 0.
    pub fn of_row(&mut self, value: impl FnMut(Row) -> f64 + 'h) -> Value<'s> {
        let column = self.scope.memory.tiled();
        let known =
            (self.timeline.rows() <= MOST_REMEMBERED_ROWS && self.scope.memory.shape().width > 1).then(Vec::new);
        self.add_hook(RowFeed { column: column.clone(), value, known });
        self.scope.each_row_alike(&column)
    }

    pub fn time(&mut self) -> Value<'s> {
        let time = self.time.unwrap_or_else(|| self.of_row(|row| row.t));
        *self.time.insert(time)
    }

    /// The time, which stands still past the scenario's end.
    pub fn scenario_time(&mut self) -> Value<'s> {
        let end = self.timeline.time(self.scenario_end);
        if self.scenario_end < self.timeline.last() { self.time().min(end) } else { self.time() }
    }

    pub fn is_first_row(&mut self) -> Value<'s> {
        let first_row = self.first_row.unwrap_or_else(|| self.of_row(|row| f64::from(row.k == 0)).above(0.0));
        *self.first_row.insert(first_row)
    }

    /// Whether the row comes after the first of the run's last tenth.
    pub fn is_in_last_tenth(&mut self) -> Value<'s> {
        let first = self.timeline.last_tenth(0, self.timeline.last());
        let is_in = self.last_tenth.unwrap_or_else(|| self.of_row(move |row| f64::from(row.k > first)).above(0.0));
        *self.last_tenth.insert(is_in)
    }

    /// A signal in this row, which a node before has written.
    pub fn signal(&self, signal: SignalId) -> Value<'s> {
        self.signals[signal.0].expect("a signal is written before it is read")
    }

    pub fn read(&mut self, Read { signal, late }: Read) -> Value<'s> {
        if !late {
            return self.signal(signal);
        }
        let carried = self.late[signal.0].take().unwrap_or_else(|| self.carried(0.0));
        self.late[signal.0].insert(carried).now
    }

    /// Gives a signal its value. That of a node with a period is held between its ticks.
    pub fn write(&mut self, signal: SignalId, mut value: Value<'s>) {
        if let Some(due) = self.due {
            let held = self.carried(0.0);
            value = due.select(value, held.now);
            self.routine.store(&held.column, value);
        }
        self.signals[signal.0] = Some(value);
    }

    /// Builds a node that acts in rows 0, `rows`, twice that and so on.
    pub fn every(&mut self, rows: u64, build: impl FnOnce(&mut Self)) {
        if rows > 1 && !self.clocks.contains_key(&rows) {
            let mut next = 0;
            let is_due = move |row: Row| {
                let is_due = row.k == 0 || row.k == next;
                next = if is_due { row.k + rows } else { next };
                f64::from(is_due)
            };
            let clock = self.of_row(is_due).above(0.0);
            self.clocks.insert(rows, clock);
        }
        self.due = self.clocks.get(&rows).copied();
        build(self);
        self.due = None;
    }

    /// A carried value that starts each run from one that is steady.
    pub fn carried(&mut self, initial: impl Operand<'s>) -> Carried<'s> {
        let column = self.scope.memory.held();
        self.routine.start(&column, initial.within(self.scope));
        Carried { now: self.scope.each_row(&column), column }
    }

    /// The same for one that may die away. It is set to zero once it is negligible, so that no CPU meets denormals.
    pub fn state(&mut self, initial: impl Operand<'s>) -> Carried<'s> {
        let carried = self.carried(initial);
        self.states.push(carried.column.clone());
        carried
    }

    /// The same for one that starts each tile afresh.
    pub fn per_tile(&mut self, initial: f64) -> Carried<'s> {
        let column = self.scope.memory.held();
        self.per_tile.push(PerTile { column: column.clone(), initial });
        Carried { now: self.scope.each_row(&column), column }
    }

    /// Gives a carried value its next one.
    pub fn keep(&mut self, carried: &Carried<'s>, next: Value<'s>) {
        self.routine.store(&carried.column, self.due.map_or(next, |due| due.select(next, carried.now)));
    }

    /// Promises that a state never recovers from not being finite, and that any of `causes` that is not spoils it.
    pub fn never_recovers(&mut self, state: &Carried<'s>, causes: &[Value<'s>]) {
        self.sentinels.push(state.column.clone());
        self.noticed.push(state.now);
        self.noticed.extend(causes);
    }

    /// The column that holds a value in each row of a tile.
    pub fn record(&mut self, value: Value<'s>) -> Column {
        let column = self.recorded.entry(value.id).or_insert_with(|| match value.column() {
            Some(column) if value.is_steady() || !column.is_held() => column,
            _ if value.is_steady() => {
                let column = self.scope.memory.held();
                self.routine.start(&column, value);
                column
            }
            _ => {
                let column = self.scope.memory.tiled();
                self.routine.store(&column, value);
                column
            }
        });
        column.clone()
    }

    /// Has the tick write a value to this tiled column, which then serves as its record if it needs one.
    pub(super) fn record_in(&mut self, column: Column, value: Value<'s>) {
        self.routine.store(&column, value);
        if !value.is_steady() {
            self.recorded.entry(value.id).or_insert(column);
        }
    }

    /// The columns of all signals, once all are written.
    pub fn record_signals(&mut self) -> Vec<Column> {
        (0..self.signals.len()).map(|signal| self.record(self.signal(SignalId(signal)))).collect()
    }

    pub fn add_hook(&mut self, hook: impl Hook + 'h) {
        self.hooks.push(Box::new(hook));
    }

    /// Calls a hook at this point of each row. It sees all that was recorded before.
    pub fn call(&mut self, hook: impl Hook + 'h) {
        self.routine.call(self.hooks.len());
        self.add_hook(hook);
    }

    /// Has the hooks mend each row in which a condition holds in any lane.
    pub fn mend_when(&mut self, condition: Value<'s>) {
        self.routine.stop_when(condition);
    }

    /// Builds the rest of a node, such as a plant's advance, once every signal of the row is written.
    pub fn defer(&mut self, build: impl FnOnce(&mut Self) + 's) {
        self.deferred.push(Box::new(build));
    }

    /// Builds what was deferred.
    pub fn advance(&mut self) {
        for build in std::mem::take(&mut self.deferred) {
            build(self);
        }
    }

    /// Has a tile begin with this row.
    pub fn cut_before(&mut self, row: u64) {
        self.cuts.insert(row);
    }

    /// A second program that leaves the slow nodes out, if that is worth compiling.
    fn between(&self) -> Option<Between> {
        let period = self.clocks.keys().copied().filter(|&rows| rows >= SLOW_PERIOD).min()?;
        if self.scope.memory.shape().width == 1 {
            return None;
        }
        let mut routine = self.routine.clone();
        for (_, &clock) in self.clocks.iter().filter(|(rows, _)| rows.is_multiple_of(period)) {
            routine.substitute(clock, self.scope.constant(0.0));
        }
        let mut program = Program::new(self.scope, &routine);
        program.expect(self.timeline.rows());
        Some(Between { program, period })
    }

    pub fn compile(mut self) -> Rig<'h> {
        self.advance();
        let values: Vec<Value> = self.signals.iter().flatten().copied().collect();
        let is_watched = |(signal, _): &(usize, &Value)| !self.unwatched.contains(&SignalId(*signal));
        let watched: Vec<Value> = values.iter().enumerate().filter(is_watched).map(|(_, &value)| value).collect();
        let is_lean = self.is_lean;
        let [signals, checked] = [&values, &watched].map(|values| {
            values.iter().filter(|value| !is_lean || value.is_steady()).map(|&value| self.record(value)).collect()
        });
        for (late, &value) in self.late.iter().zip(&values) {
            if let Some(late) = late {
                self.routine.store(&late.column, value);
            }
        }
        // A sum stays finite unless a term is not, or unless it overflows, which only costs a closer look.
        let moving: Vec<Value> = watched.iter().copied().filter(|value| !value.is_steady()).collect();
        if let Some(terms) = finite::to_watch(self.scope, &moving, &self.noticed).into_iter().rev().reduce(|a, b| a + b)
        {
            let sum = self.per_tile(0.0);
            self.keep(&sum, sum.now + terms);
            self.sentinels.push(sum.column);
        }
        let mut program = Program::new(self.scope, &self.routine);
        program.expect(self.timeline.rows());
        Rig {
            between: self.between(),
            shape: self.scope.memory.shape(),
            signals,
            checked,
            times: Rig::cached_times(self.timeline),
            timeline: self.timeline.clone(),
            is_lean: self.is_lean,
            lost_a_row: Default::default(),
            host: self.host,
            program,
            swept: self.swept,
            hooks: self.hooks,
            states: self.states,
            per_tile: self.per_tile,
            sentinels: self.sentinels,
            cuts: self.cuts.into_iter().collect(),
        }
    }
}
