//! A device written as assignments.

use super::Wires as Pins;
use crate::components::Logic;
use crate::expr::{Compiler, Id, Program};
use crate::plan::Params;
use crate::sim::{Batch, Block, Column, Row, Shape, vectorized};

pub struct EquationDevice {
    time: Option<Column>,
    start: Program,
    each_tick: Program,
    /// Each state and write, with the column that takes its next value. A tick reads old values to its end.
    memory: Vec<(Column, Column)>,
    /// Each write's column in the tile, with its place in `memory`.
    writes: Vec<(Column, usize)>,
}

impl EquationDevice {
    pub fn new(params: &Params, logic: &Logic, pins: Pins) -> Self {
        let width = pins.writes[0].width();
        let mut compiler = Compiler::new(Shape { width, rows: 1 }, pins.dt);
        params.numbers().for_each(|(name, param)| compiler.define_param(name, param));
        let mut kept: Vec<(&str, Id)> =
            logic.states.iter().map(|(name, value)| (name.text.as_str(), compiler.add(&value.expr))).collect();
        let place =
            |write: &'_ crate::plan::Name, kept: &[(&str, Id)]| kept.iter().position(|known| known.0 == write.text);
        for write in &logic.writes {
            if place(write, &kept).is_none() {
                kept.push((&write.text, compiler.graph.constant(0.0)));
            }
        }
        let memory: Vec<_> = kept.iter().map(|_| (Column::held(width), Column::held(width))).collect();
        let start = compiler
            .compile(&kept.iter().zip(&memory).map(|(kept, memory)| (kept.1, memory.0.clone())).collect::<Vec<_>>());

        let time = Column::held(width);
        let named = logic.reads.iter().map(|name| name.text.as_str()).zip(&pins.reads);
        for (name, column) in
            named.chain([("t", &time)]).chain(kept.iter().zip(&memory).map(|(kept, memory)| (kept.0, &memory.0)))
        {
            compiler.define_column(name, column);
        }
        for (name, formula) in &logic.each_tick {
            let id = compiler.add(&formula.expr);
            compiler.define(&name.text, id);
        }
        let next: Vec<_> = kept
            .iter()
            .zip(&memory)
            .filter_map(|(kept, memory)| Some((compiler.find(kept.0)?, memory.1.clone())))
            .collect();
        Self {
            time: logic.each_tick.iter().any(|(_, formula)| formula.expr.reads("t")).then_some(time),
            start,
            each_tick: compiler.compile(&next),
            writes: pins.writes.into_iter().zip(logic.writes.iter().filter_map(|write| place(write, &kept))).collect(),
            memory,
        }
    }
}

impl Block for EquationDevice {
    fn reset(&mut self, batch: &Batch) {
        self.start.reset(batch);
        self.start.run(0);
        self.each_tick.reset(batch);
    }

    fn step(&mut self, row: Row, _: &Batch) {
        self.time.iter().for_each(|time| time.fill(0, row.t));
        self.each_tick.run(row.slot);
        vectorized!(_ => {
            self.memory.iter().for_each(|(now, next)| now.copy(0, next));
            self.writes.iter().for_each(|(write, place)| write.copy(row.slot, &self.memory[*place].0));
        });
    }

    fn flush(&mut self) {
        vectorized!(s => {
            for pack in self.memory.iter().flat_map(|memory| memory.0.all()) {
                pack.flush(s);
            }
        });
    }
}
