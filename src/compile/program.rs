//! A compiled routine. It starts as bytecode, and turns to machine code once it has shown that it will run for long.

use std::ops::Range;

use super::bytecode::{Bytecode, Frame};
use super::tape::{Step, Tapes};
#[cfg(target_arch = "x86_64")]
use super::x86::MachineCode;
use super::{Routine, Scope};
use crate::expr::Table;
use crate::lanes::{Memory, Pack, packs};

/// Making machine code takes about as long as this many rows of bytecode.
const ROWS_WORTH_COMPILING: u64 = 64;

pub struct Program {
    memory: Memory,
    private: Vec<Pack>,
    tables: Vec<Table>,
    once: Option<Bytecode>,
    each_batch: Bytecode,
    each_row: Bytecode,
    /// The steps of a row, until machine code has been tried for them.
    steps: Option<Vec<Step>>,
    kept: usize,
    /// The rows that it has run, or was told to expect.
    rows: u64,
    #[cfg(target_arch = "x86_64")]
    machine_code: Option<std::sync::Arc<MachineCode>>,
}

impl Program {
    pub fn new(scope: &Scope, routine: &Routine) -> Self {
        let Tapes { constants, once, each_batch, each_row: steps, kept } = Tapes::of(scope, routine);
        let [once, each_batch, each_row] =
            [&once, &each_batch, &steps].map(|steps| Bytecode::new(steps, scope.memory.shape().width, kept));
        let private = packs(once.private.max(each_batch.private).max(each_row.private));
        for (offset, bits) in constants {
            private[offset].fill(f64::from_bits(bits));
        }
        Self {
            memory: scope.memory.clone(),
            private,
            tables: scope.graph().tables.clone(),
            once: Some(once),
            each_batch,
            each_row,
            steps: Some(steps),
            kept,
            rows: 0,
            #[cfg(target_arch = "x86_64")]
            machine_code: None,
        }
    }

    fn frame(&self) -> Frame<'_> {
        Frame {
            shared: self.memory.packs(),
            private: &self.private,
            width: self.memory.shape().width,
            tables: &self.tables,
        }
    }

    /// Begins a batch, whose columns have been set.
    pub fn reset(&mut self) {
        if let Some(once) = self.once.take() {
            once.run(&self.frame(), 0..1, &mut |_, _| {});
        }
        self.each_batch.run(&self.frame(), 0..1, &mut |_, _| {});
    }

    /// Tells it that so many more rows are to come.
    pub fn expect(&mut self, rows: u64) {
        self.rows = self.rows.saturating_add(rows);
        if let Some(steps) = self.steps.take_if(|_| self.rows >= ROWS_WORTH_COMPILING) {
            self.compile(steps);
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn compile(&mut self, steps: Vec<Step>) {
        self.machine_code =
            super::x86::Isa::in_use().and_then(|isa| MachineCode::of(isa, steps, self.memory.shape().width, self.kept));
        let needed = self.machine_code.as_ref().map_or(0, |code| code.private);
        self.private.resize(self.private.len().max(needed), Pack::default());
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn compile(&mut self, _: Vec<Step>) {}

    /// Runs these rows of the tile, and tells `host` the number and the row of each call. Returns the row after
    /// which the routine asked to stop, if it did.
    pub fn run_with(&mut self, rows: Range<usize>, host: &mut dyn FnMut(usize, usize)) -> Option<usize> {
        assert!(self.once.is_none() && rows.start < rows.end && rows.end <= self.memory.shape().rows);
        self.expect(rows.len() as u64);
        #[cfg(target_arch = "x86_64")]
        if let Some(code) = &self.machine_code {
            // SAFETY: the code was made for this memory's columns and for this much private memory, and the rows lie
            // within the tile.
            return unsafe { code.run(&self.frame(), rows, host) };
        }
        self.each_row.run(&self.frame(), rows, host)
    }

    /// The same, for a routine that makes no calls and never stops.
    pub fn run(&mut self, rows: Range<usize>) {
        self.run_with(rows, &mut |_, _| {});
    }
}
