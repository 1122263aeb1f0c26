//! Runs a tape a step at a time, on any CPU. Machine code is tested against this.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::primitive::{Primitive, Region, Slot};
use super::tape::{Operand, Step, last_uses};
use crate::expr::{Op, Predicate, Table};
use crate::lanes::{LANES, Mask, Pack, Vector, vectorized};

/// All that a tape reaches.
pub struct Frame<'a> {
    pub shared: &'a [Pack],
    pub private: &'a [Pack],
    pub width: usize,
    pub tables: &'a [Table],
}

impl Frame<'_> {
    /// A slot's packs in a row: one for each of the width, or one for all.
    #[inline(always)]
    fn at(&self, slot: Slot, row: usize) -> &[Pack] {
        let length = if slot.per_lane { self.width } else { 1 };
        match slot.region {
            Region::Held => &self.shared[slot.offset..][..length],
            Region::Tiled => &self.shared[slot.offset + row * self.width..][..length],
            Region::Private => &self.private[slot.offset..][..length],
        }
    }

    /// Works a library function out for the first so many lanes.
    pub fn library(&self, op: Op, [a, b]: [&Pack; 2], result: &Pack, lanes: usize) {
        for lane in 0..lanes {
            result.set(lane, op.evaluate([a.get(lane), b.get(lane), 0.0], self.tables));
        }
    }
}

enum Instruction {
    Compute { op: Primitive, result: Slot, args: [Slot; 3] },
    Call(usize),
    Stop(Slot),
}

pub struct Bytecode {
    instructions: Vec<Instruction>,
    /// The packs of private memory that it needs.
    pub private: usize,
}

/// A mask in memory has all the bits of a lane set, or none.
#[inline(always)]
fn spread<S: Simd>(s: S, mask: Mask<S>) -> Vector<S> {
    mask.select(Vector::splat(s, f64::from_bits(u64::MAX)), Vector::splat(s, 0.0))
}

#[inline(always)]
fn compare<S: Simd>(predicate: Predicate, a: Vector<S>, b: Vector<S>) -> Mask<S> {
    match predicate {
        Predicate::Less => a.simd_lt(b),
        Predicate::AtMost => a.simd_le(b),
        Predicate::Equal => a.simd_eq(b),
        Predicate::Ordered => a.simd_le(b) | b.simd_le(a),
        Predicate::NotLess => !a.simd_lt(b),
        Predicate::NotAtMost => !a.simd_le(b),
        Predicate::NotEqual => !a.simd_eq(b),
        Predicate::Unordered => !(a.simd_le(b) | b.simd_le(a)),
    }
}

#[inline(always)]
fn compute<S: Simd>(s: S, frame: &Frame, op: Primitive, args: [&Pack; 3], result: &Pack) {
    let (a, b, c) = (args[0].load(s), args[1].load(s), args[2].load(s));
    result.store(match op {
        Primitive::Copy => a,
        Primitive::Add => a + b,
        Primitive::Sub => a - b,
        Primitive::Mul => a * b,
        Primitive::Div => a / b,
        Primitive::Sqrt => a.sqrt(),
        Primitive::MulAdd { negate_product, negate_addend } => {
            (if negate_product { -a } else { a }).mul_add_precise(b, if negate_addend { -c } else { c })
        }
        Primitive::Min => a.simd_lt(b).select(a, b),
        Primitive::Max => a.simd_gt(b).select(a, b),
        Primitive::Floor => a.floor(),
        Primitive::Round => a.round_ties_even(),
        Primitive::And | Primitive::Both => Vector::from_bits(a.to_bits() & b.to_bits()),
        Primitive::Or | Primitive::Either => Vector::from_bits(a.to_bits() | b.to_bits()),
        Primitive::Xor => Vector::from_bits(a.to_bits() ^ b.to_bits()),
        Primitive::Unless => Vector::from_bits(!a.to_bits() & b.to_bits()),
        Primitive::AddIntegers => Vector::from_bits(a.to_bits() + b.to_bits()),
        Primitive::ShiftLeft(bits) => Vector::from_bits(a.to_bits() << u32::from(bits)),
        Primitive::ShiftRight(bits) => Vector::from_bits(a.to_bits() >> u32::from(bits)),
        Primitive::Compare(predicate) => spread(s, compare(predicate, a, b)),
        Primitive::Select => a.simd_eq(0.0).select(c, b),
        Primitive::Library(op) => return frame.library(op, [args[0], args[1]], result, LANES),
    });
}

impl Bytecode {
    /// Gives each result a place in private memory, after the packs that are `kept`.
    pub fn new(steps: &[Step], width: usize, kept: usize) -> Self {
        let last_uses = last_uses(steps);
        let mut results: Vec<Option<Slot>> = vec![None; steps.len()];
        let mut free = Vec::new();
        let mut private = kept;
        let mut instructions = Vec::with_capacity(steps.len());
        for (place, step) in steps.iter().enumerate() {
            let slot = |operand| match operand {
                Operand::Memory(slot) => slot,
                Operand::Result(earlier) => results[earlier].expect("a result is kept until its last use"),
            };
            let instruction = match *step {
                Step::Compute { op, args, per_lane } => {
                    let offset = free.pop().unwrap_or_else(|| {
                        private += width;
                        private - width
                    });
                    let result = Slot { region: Region::Private, offset, per_lane };
                    let args = args.map(slot);
                    results[place] = Some(result);
                    Instruction::Compute { op, result, args }
                }
                Step::Store { to, value } => {
                    Instruction::Compute { op: Primitive::Copy, result: to, args: [slot(value); 3] }
                }
                Step::Call(number) => Instruction::Call(number),
                Step::Stop(mask) => Instruction::Stop(slot(mask)),
            };
            instructions.push(instruction);
            for operand in step.operands() {
                if let Operand::Result(earlier) = *operand
                    && last_uses[earlier] == place
                {
                    free.extend(results[earlier].take().map(|slot| slot.offset));
                }
            }
        }
        Self { instructions, private }
    }

    /// Runs some rows. Returns the row after which it stopped, if it did.
    pub fn run(&self, frame: &Frame, rows: Range<usize>, host: &mut dyn FnMut(usize, usize)) -> Option<usize> {
        vectorized!(s => {
            for row in rows {
                let mut stops = false;
                for instruction in &self.instructions {
                    match *instruction {
                        Instruction::Compute { op, result, args } => {
                            let (a, b, c) = (frame.at(args[0], row), frame.at(args[1], row), frame.at(args[2], row));
                            for (pack, result) in frame.at(result, row).iter().enumerate() {
                                let args = [&a[pack.min(a.len() - 1)], &b[pack.min(b.len() - 1)], &c[pack.min(c.len() - 1)]];
                                compute(s, frame, op, args, result);
                            }
                        }
                        Instruction::Call(number) => host(number, row),
                        Instruction::Stop(mask) => {
                            for pack in frame.at(mask, row) {
                                stops |= pack.load(s).simd_eq(0.0).any_false();
                            }
                        }
                    }
                }
                if stops {
                    return Some(row);
                }
            }
            None
        })
    }
}
