//! A tape written out once for each register's worth of lanes, in an order that hides latency.

use super::assembler::{Address, Isa};
use crate::compile::primitive::{Primitive, Region, Slot};
use crate::compile::tape::{Operand, Step, last_uses};
use crate::expr::IdMap;
use crate::lanes::{LANES, Pack};

/// The processor overlaps the slices of a tape shorter than this by itself.
const SHORT_TAPE: usize = 40;

/// Slices are interleaved until they would need this many times the registers: a few spills cost less than waiting.
const OVERBOOKING: f64 = 2.5;

/// One register's worth of a value.
pub type Var = usize;

#[derive(Clone, Copy)]
pub enum Operation {
    Compute(Primitive, Var),
    Store(Address),
    Call(usize),
    Stop,
}

pub struct Instruction {
    pub operation: Operation,
    /// The first `arity` are its arguments.
    pub args: [Var; 3],
    pub arity: usize,
}

#[derive(Default)]
pub struct Layout {
    pub instructions: Vec<Instruction>,
    /// For each variable, the memory that it is read from, unless an instruction gives it.
    pub homes: Vec<Option<Address>>,
    /// The carried values that stay in registers from row to row.
    pub pinned: Vec<Var>,
    loaded: IdMap<Var, Address>,
}

/// The most results of a tape that are needed at once.
fn most_live(steps: &[Step]) -> usize {
    let mut ending = vec![0; steps.len()];
    let (mut live, mut most) = (0, 0);
    for ((place, step), last_use) in steps.iter().enumerate().zip(last_uses(steps)) {
        live -= ending[place];
        if matches!(step, Step::Compute { op, .. } if !op.gives_mask()) {
            ending[last_use] += 1;
            live += 1;
        }
        most = most.max(live);
    }
    most
}

impl Layout {
    pub fn of(isa: Isa, steps: &[Step], width: usize) -> Self {
        let slices = width * LANES / isa.lanes();
        let address = |slot: Slot, slice: usize| Address {
            region: slot.region,
            bytes: slot.offset * size_of::<Pack>()
                + if slot.per_lane { slice * isa.lanes() * size_of::<f64>() } else { 0 },
        };
        let calls =
            steps.iter().any(|step| matches!(step, Step::Call(_) | Step::Compute { op: Primitive::Library(_), .. }));
        let live = most_live(steps).max(1);
        let fitting = ((isa.vector_registers() as f64 * OVERBOOKING) as usize / live).clamp(1, slices);
        let together = match () {
            () if calls => slices,
            () if steps.len() < SHORT_TAPE => 1,
            () => 1 << fitting.ilog2(),
        };

        let mut layout = Self::default();
        let mut results = vec![0; steps.len() * slices];
        for first in (0..slices).step_by(together) {
            for (place, step) in steps.iter().enumerate() {
                let per_lane = match *step {
                    Step::Compute { per_lane, .. } => per_lane,
                    Step::Store { to, .. } => to.per_lane,
                    Step::Stop(_) => true,
                    Step::Call(_) => false,
                };
                for slice in (first..slices.min(first + together)).filter(|&slice| per_lane || slice == 0) {
                    let mut args = [0; 3];
                    for (arg, operand) in args.iter_mut().zip(step.operands()) {
                        *arg = match *operand {
                            Operand::Result(earlier) => results[earlier * slices + slice],
                            Operand::Memory(slot) => layout.load(address(slot, slice)),
                        };
                    }
                    let operation = match *step {
                        Step::Compute { op, .. } => {
                            let result = layout.homes.len();
                            layout.homes.push(None);
                            results[place * slices..][slice..if per_lane { slice + 1 } else { slices }].fill(result);
                            Operation::Compute(op, result)
                        }
                        Step::Store { to, .. } => Operation::Store(address(to, slice)),
                        Step::Call(number) => Operation::Call(number),
                        Step::Stop(_) => Operation::Stop,
                    };
                    layout.instructions.push(Instruction { operation, args, arity: step.operands().len() });
                }
            }
        }
        if !calls {
            let spare = isa.vector_registers().saturating_sub((live * together).max(3) + 1);
            layout.pin(steps, slices, spare, address);
        }
        layout
    }

    fn load(&mut self, address: Address) -> Var {
        *self.loaded.entry(address).or_insert_with(|| {
            self.homes.push(Some(address));
            self.homes.len() - 1
        })
    }

    /// Gives `spare` registers to the carried values that are read most.
    fn pin(&mut self, steps: &[Step], slices: usize, spare: usize, address: impl Fn(Slot, usize) -> Address) {
        let mut reads: IdMap<usize, Slot> = IdMap::default();
        for operand in steps.iter().flat_map(Step::operands) {
            if let Operand::Memory(slot) = *operand {
                *reads.entry(slot).or_default() += 1;
            }
        }
        let carried = |step: &Step| match *step {
            Step::Store { to, .. } if to.region == Region::Held && reads.contains_key(&to) => Some(to),
            _ => None,
        };
        let mut carried: Vec<Slot> = steps.iter().filter_map(carried).collect();
        carried.sort_by_key(|slot| std::cmp::Reverse(reads[slot]));
        for slot in carried.into_iter().take(spare / slices) {
            self.pinned.extend((0..slices).map(|slice| self.loaded[&address(slot, slice)]));
        }
    }
}
