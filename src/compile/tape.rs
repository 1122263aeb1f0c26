//! A routine as three lists of steps: for once, for each batch and for each row.
//!
//! Each value is worked out as seldom as it changes, and kept in the program's own memory for the steps that need it.

use super::lower::Lowering;
use super::primitive::{Entry, Form, Primitive, Primitives, Region, Slot};
use super::routine::{Effect, Routine};
use super::scope::{Changes, Scope};
use crate::expr::IdMap;

/// The first packs of a program's own memory hold the arguments of a library function.
pub const LIBRARY_PACKS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Memory(Slot),
    /// The result of the step in this place.
    Result(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Compute {
        op: Primitive,
        args: [Operand; 3],
        per_lane: bool,
    },
    Store {
        to: Slot,
        value: Operand,
    },
    Call(usize),
    /// Stops after this row if the mask holds in any lane.
    Stop(Operand),
}

impl Step {
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Compute { op, args, .. } => &args[..op.arity()],
            Self::Store { value, .. } | Self::Stop(value) => std::slice::from_ref(value),
            Self::Call(_) => &[],
        }
    }
}

/// For each step, the place of the last that reads its result.
pub fn last_uses(steps: &[Step]) -> Vec<usize> {
    let mut last_uses = vec![0; steps.len()];
    for (place, step) in steps.iter().enumerate() {
        for operand in step.operands() {
            if let Operand::Result(earlier) = *operand {
                last_uses[earlier] = place;
            }
        }
    }
    last_uses
}

pub struct Tapes {
    /// The bits that some packs of the program's own memory start with.
    pub constants: Vec<(usize, u64)>,
    pub once: Vec<Step>,
    pub each_batch: Vec<Step>,
    pub each_row: Vec<Step>,
    /// The packs of its own memory that last from one tape to another.
    pub kept: usize,
}

#[derive(Clone, Copy)]
enum Action {
    Store(Slot, usize),
    Call(usize),
    Stop(usize),
}

/// An action, which takes place once the first `after` primitives are worked out.
#[derive(Clone, Copy)]
struct Placed {
    after: usize,
    action: Action,
}

impl Placed {
    fn value(self) -> Option<usize> {
        match self.action {
            Action::Store(_, value) | Action::Stop(value) => Some(value),
            Action::Call(_) => None,
        }
    }
}

/// Lowers the effects of each row. Nothing that a call's results feed is lowered, and so run, before that call.
fn row_actions(routine: &Routine, lowering: &mut Lowering, primitives: &Primitives) -> Vec<Placed> {
    let mut actions = Vec::new();
    let mut start = 0;
    for stretch in routine.each_row.split_inclusive(|effect| matches!(effect, Effect::Call(_))) {
        let stored = |effect: &Effect| if let Effect::Store(_, id) = effect { Some(*id) } else { None };
        lowering.lower(&stretch.iter().filter_map(stored).collect::<Vec<_>>());
        for effect in stretch {
            actions.push(match *effect {
                Effect::Store(ref column, id) => {
                    let to = lowering.slot(column, true);
                    let mut value = lowering.number(id);
                    // One carried value may be overwritten before another takes it.
                    if to.region == Region::Held
                        && matches!(value.form(), Form::Load(from) if from.region == Region::Held)
                    {
                        value = value.unary(Primitive::Copy);
                    }
                    Placed { after: start.max(value.id + 1), action: Action::Store(to, value.id) }
                }
                Effect::Call(number) => {
                    start = primitives.entries.borrow().len();
                    Placed { after: start, action: Action::Call(number) }
                }
            });
        }
    }
    if let Some(stop) = routine.stop {
        lowering.lower(&[stop]);
        let mask = lowering.mask(stop).id;
        actions.push(Placed { after: mask + 1, action: Action::Stop(mask) });
    }
    actions
}

struct Scheduler {
    entries: Vec<Entry>,
    width: usize,
    /// Where each constant, and each value that a later tape needs, is kept.
    slots: Vec<Option<Slot>>,
    /// The stores that keep those values, by how often they change.
    keeping: [Vec<Placed>; 2],
    constants: Vec<(usize, u64)>,
    kept: usize,
}

impl Scheduler {
    /// Whether a tape works a node out for itself. A mask is never kept in memory.
    fn is_own(&self, id: usize, tape: Changes) -> bool {
        let Entry { form, changes, .. } = self.entries[id];
        matches!(form, Form::Apply(op, _) if changes >= tape || op.gives_mask())
    }

    /// Where a tape finds a node that it does not work out.
    fn slot(&mut self, id: usize) -> Slot {
        let Entry { form, changes, per_lane } = self.entries[id];
        if let Some(slot) = if let Form::Load(slot) = form { Some(slot) } else { self.slots[id] } {
            return slot;
        }
        let slot = Slot { region: Region::Private, offset: self.kept, per_lane };
        self.kept += if per_lane { self.width } else { 1 };
        match form {
            Form::Bits(bits) => self.constants.push((slot.offset, bits)),
            _ => self.keeping[changes as usize].push(Placed { after: id + 1, action: Action::Store(slot, id) }),
        }
        *self.slots[id].insert(slot)
    }

    fn tape(&mut self, tape: Changes, mut actions: Vec<Placed>) -> Vec<Step> {
        let mut is_needed = vec![false; self.entries.len()];
        // For each slot, how many primitives are worked out before it is last read.
        let mut last_reads: IdMap<usize, Slot> = IdMap::default();
        let mut need = |is_needed: &mut [bool], id: usize, position: usize| {
            is_needed[id] = true;
            if let Form::Load(slot) = self.entries[id].form {
                let last = last_reads.entry(slot).or_default();
                *last = position.max(*last);
            }
        };
        for placed in &actions {
            if let Some(value) = placed.value() {
                need(&mut is_needed, value, placed.after);
            }
        }
        for id in (0..self.entries.len()).rev() {
            if let (true, Form::Apply(_, args)) = (is_needed[id] && self.is_own(id, tape), self.entries[id].form) {
                for arg in args {
                    need(&mut is_needed, arg, id + 1);
                }
            }
        }
        // A carried value is stored only after every read of the old one.
        let is_carried = |placed: &mut Placed| {
            let Action::Store(to, _) = placed.action else { return false };
            last_reads.get(&to).map(|&last| placed.after = placed.after.max(last)).is_some()
        };
        let mut order: Vec<_> = actions.iter_mut().map(|placed| (is_carried(placed), *placed)).collect();
        order.sort_by_key(|&(is_carried, placed)| (placed.after, is_carried));

        let mut steps = Vec::new();
        let mut places = vec![0; self.entries.len()];
        let mut next = 0;
        for (_, Placed { after, action }) in order {
            let operand = |scheduler: &mut Self, places: &[usize], id: usize| match scheduler.is_own(id, tape) {
                true => Operand::Result(places[id]),
                false => Operand::Memory(scheduler.slot(id)),
            };
            for id in std::mem::replace(&mut next, after)..after {
                let Entry { form, per_lane, .. } = self.entries[id];
                if let (true, Form::Apply(op, args)) = (is_needed[id] && self.is_own(id, tape), form) {
                    places[id] = steps.len();
                    steps.push(Step::Compute { op, args: args.map(|arg| operand(self, &places, arg)), per_lane });
                }
            }
            steps.push(match action {
                Action::Store(to, id) => Step::Store { to, value: operand(self, &places, id) },
                Action::Call(number) => Step::Call(number),
                Action::Stop(id) => Step::Stop(operand(self, &places, id)),
            });
        }
        steps
    }
}

impl Tapes {
    pub fn of(scope: &Scope, routine: &Routine) -> Self {
        let primitives = Primitives::default();
        let mut lowering = Lowering::new(scope, &primitives);
        let each_row = row_actions(routine, &mut lowering, &primitives);
        lowering.lower(&routine.each_batch.iter().map(|(_, id)| *id).collect::<Vec<_>>());
        let mut starts = Vec::new();
        for (column, id) in &routine.each_batch {
            let value = lowering.number(*id).id;
            starts.push(Placed { after: value + 1, action: Action::Store(lowering.slot(column, true), value) });
        }
        let entries = primitives.entries.take();
        let mut scheduler = Scheduler {
            slots: vec![None; entries.len()],
            entries,
            width: scope.memory.shape().width,
            keeping: Default::default(),
            constants: Vec::new(),
            kept: LIBRARY_PACKS,
        };
        let each_row = scheduler.tape(Changes::EachRow, each_row);
        starts.append(&mut scheduler.keeping[Changes::EachBatch as usize]);
        let each_batch = scheduler.tape(Changes::EachBatch, starts);
        let once = std::mem::take(&mut scheduler.keeping[Changes::Never as usize]);
        let once = scheduler.tape(Changes::Never, once);
        Self { constants: scheduler.constants, once, each_batch, each_row, kept: scheduler.kept }
    }
}
