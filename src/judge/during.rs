//! The rows in which a `during` condition changes, in each lane.

use fearless_simd::prelude::*;

use crate::compile::Value;
use crate::lanes::{Column, LANES, Pack, packs};
use crate::sim::{Passages, Tick, Tile};

/// The codes of the condition in a row. It is 0 where it is false.
pub(super) const HOLDS: f64 = 1.0;
pub(super) const UNKNOWN: f64 = 2.0;

enum Codes {
    EachRow(Column),
    /// A condition of the steps alone costs the tick nothing.
    EachStep(Vec<f64>, Passages),
}

pub(super) struct During {
    codes: Codes,
    latest: Vec<Pack>,
}

/// A row of a tile, and the lanes of a pack that have a new code in it.
pub(super) struct Turn {
    pub slot: usize,
    pub lanes: u64,
}

impl During {
    pub fn new<'s>(condition: Value<'s>, tick: &mut Tick<'s, '_>) -> Self {
        let code = condition.is_nan().select(UNKNOWN, condition.equals(0.0).select(0.0, HOLDS));
        let codes = match tick.in_each_step(code) {
            Some((codes, passages)) => Codes::EachStep(codes, passages),
            None => Codes::EachRow(tick.record(code)),
        };
        Self { codes, latest: packs(tick.scope.memory.shape().width) }
    }

    pub fn reset(&self) {
        for latest in &self.latest {
            latest.fill(0.0);
        }
    }

    /// A lane's code, as of its latest turn.
    pub fn code(&self, lane: usize) -> f64 {
        self.latest[lane / LANES].get(lane % LANES)
    }

    /// A pack's next turn in a tile. `cursor` tells how far the tile has been searched, and starts from 0.
    #[inline(always)]
    pub fn next_turn<S: Simd>(&self, s: S, pack: usize, tile: Tile, cursor: &mut usize) -> Option<Turn> {
        let latest = &self.latest[pack];
        match &self.codes {
            Codes::EachRow(codes) => {
                let (codes, before) = (codes.strand(pack), latest.load(s));
                for slot in *cursor..tile.times.len() {
                    let changed = !codes.at(slot).load(s).simd_eq(before);
                    if changed.any_true() {
                        latest.copy(codes.at(slot));
                        *cursor = slot + 1;
                        return Some(Turn { slot, lanes: changed.to_bitmask() });
                    }
                }
            }
            Codes::EachStep(codes, passages) => {
                for passage in passages[pack].borrow()[*cursor..].iter().take_while(|passage| passage.row < tile.end())
                {
                    *cursor += 1;
                    let (place, code) = (passage.lane % LANES, codes[passage.step]);
                    if code != latest.get(place) {
                        latest.set(place, code);
                        return Some(Turn { slot: (passage.row - tile.first) as usize, lanes: 1 << place });
                    }
                }
            }
        }
        None
    }
}
