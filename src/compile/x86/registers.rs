//! Gives out registers while it writes the code. The value that is next needed furthest ahead gives up its own.

use std::ops::Range;

use super::assembler::{Address, Assembler, FIRST_MASK, Isa, Overwrites, Place, REGISTERS};
use super::layout::{Instruction, Layout, Operation, Var};
use crate::compile::primitive::{Primitive, Region};
use crate::expr::{IdMap, Op};
use crate::lanes::Pack;

const NEVER: usize = usize::MAX;

/// A value in memory that is read again within so many instructions is worth a free register.
const SOON: usize = 4;

/// What the code calls.
#[derive(Clone, Copy)]
pub enum Callee {
    Host(usize),
    /// Its arguments are the first two packs of private memory, and its result replaces the first.
    Library(Op),
}

pub struct Assembled {
    pub bytes: Vec<u8>,
    pub callees: Vec<Callee>,
    /// The packs of private memory that it needs.
    pub private: usize,
}

#[derive(Clone, Copy)]
struct Variable {
    home: Option<Address>,
    /// Whether its home is a pack that it was lent, to make room.
    is_spilled: bool,
    register: Option<usize>,
    is_mask: bool,
    next_use: usize,
}

struct Allocator {
    isa: Isa,
    code: Assembler,
    variables: Vec<Variable>,
    holders: [Option<Var>; REGISTERS],
    /// The first so many registers hold carried values, by their addresses.
    pinned: IdMap<usize, Address>,
    /// A bit for each register that the present instruction needs.
    in_use: u64,
    now: usize,
    free_packs: Vec<Address>,
    private: usize,
    callees: Vec<Callee>,
}

fn private_pack(place: usize) -> Address {
    Address { region: Region::Private, bytes: place * size_of::<Pack>() }
}

/// Writes the code for a layout, whose private memory begins with the packs that are `kept`.
pub fn assemble(isa: Isa, layout: &Layout, width: usize, kept: usize) -> Assembled {
    let variable = |&home| Variable { home, is_spilled: false, register: None, is_mask: false, next_use: NEVER };
    let mut allocator = Allocator {
        isa,
        code: Assembler::new(isa),
        variables: layout.homes.iter().map(variable).collect(),
        holders: [None; REGISTERS],
        pinned: IdMap::default(),
        in_use: 0,
        now: 0,
        free_packs: Vec::new(),
        private: kept,
        callees: Vec::new(),
    };
    let mut next_uses = vec![[NEVER; 3]; layout.instructions.len()];
    for (place, instruction) in layout.instructions.iter().enumerate().rev() {
        next_uses[place] = instruction.args.map(|arg| allocator.variables.get(arg).map_or(NEVER, |arg| arg.next_use));
        for &arg in &instruction.args[..instruction.arity] {
            allocator.variables[arg].next_use = place;
        }
    }
    let pinned: Vec<Address> = layout.pinned.iter().filter_map(|&var| layout.homes[var]).collect();
    for (register, (&var, &home)) in layout.pinned.iter().zip(&pinned).enumerate() {
        allocator.code.copy(register, Place::Memory(home));
        allocator.pinned.insert(home, register);
        allocator.hold(register, var);
    }
    let start = allocator.code.here();
    for (place, instruction) in layout.instructions.iter().enumerate() {
        allocator.now = place;
        allocator.in_use = 0;
        for (&arg, next_use) in instruction.args[..instruction.arity].iter().zip(next_uses[place]) {
            allocator.variables[arg].next_use = next_use;
            allocator.in_use |= allocator.variables[arg].register.map_or(0, |register| 1 << register);
        }
        allocator.instruction(instruction, &layout.instructions[place + 1..]);
    }
    let Allocator { mut code, callees, private, .. } = allocator;
    code.repeat(start, width * size_of::<Pack>());
    for (register, &home) in pinned.iter().enumerate() {
        code.store(home, register);
    }
    Assembled { bytes: code.finish(), callees, private }
}

impl Allocator {
    fn hold(&mut self, register: usize, var: Var) {
        if let Some(former) = self.holders[register].replace(var) {
            self.variables[former].register = None;
        }
        self.variables[var].register = Some(register);
        self.in_use |= 1 << register;
    }

    fn is_pinned(&self, register: usize) -> bool {
        register < self.pinned.len()
    }

    fn pool(&self, is_mask: bool) -> Range<usize> {
        if is_mask && self.isa.has_mask_registers() {
            FIRST_MASK..REGISTERS
        } else {
            self.pinned.len()..self.isa.vector_registers()
        }
    }

    fn vacant(&self, is_mask: bool) -> Option<usize> {
        self.pool(is_mask).find(|&register| self.holders[register].is_none())
    }

    /// Empties a register, and saves its value if that is in no other place.
    fn evict(&mut self, register: usize) {
        let Some(var) = self.holders[register].take() else { return };
        self.variables[var].register = None;
        if self.variables[var].home.is_none() {
            let home = self.free_packs.pop().unwrap_or_else(|| {
                self.private += 1;
                private_pack(self.private - 1)
            });
            self.code.store(home, register);
            self.variables[var].home = Some(home);
            self.variables[var].is_spilled = true;
        }
    }

    /// An empty register, which the present instruction does not read.
    fn empty_register(&mut self, is_mask: bool) -> usize {
        let register = self.vacant(is_mask).unwrap_or_else(|| {
            let next_use = |register: &usize| self.holders[*register].map_or(NEVER, |var| self.variables[var].next_use);
            let idle = self.pool(is_mask).filter(|register| self.in_use >> register & 1 == 0);
            idle.max_by_key(next_use).expect("an instruction needs at most four registers")
        });
        self.evict(register);
        register
    }

    /// Where a value is now.
    fn place(&self, var: Var) -> Place {
        let Variable { register, home, .. } = self.variables[var];
        register.map(Place::Register).or(home.map(Place::Memory)).expect("a value is kept until its last use")
    }

    fn in_register(&mut self, var: Var) -> usize {
        self.variables[var].register.unwrap_or_else(|| {
            let register = self.empty_register(self.variables[var].is_mask);
            self.code.copy(register, self.place(var));
            self.hold(register, var);
            register
        })
    }

    /// A value as an instruction's last operand, which may be in memory.
    fn anywhere(&mut self, var: Var) -> Place {
        let Variable { is_mask, next_use, .. } = self.variables[var];
        if is_mask && self.isa.has_mask_registers() || next_use <= self.now + SOON && self.vacant(is_mask).is_some() {
            self.in_register(var);
        }
        self.place(var)
    }

    /// Frees the places of those values that have no further use.
    fn release(&mut self, vars: &[Var]) {
        for &var in vars {
            let variable = &mut self.variables[var];
            if variable.next_use != NEVER {
                continue;
            }
            if let Some(register) = variable.register.take() {
                self.holders[register] = None;
            }
            if std::mem::take(&mut variable.is_spilled) {
                self.free_packs.extend(variable.home.take());
            }
        }
    }

    /// The register of the carried value that a result is about to replace, if the old one has no further use.
    fn destined(&self, result: Var, following: &[Instruction]) -> Option<usize> {
        following.iter().take(2 * SOON).find_map(|instruction| match instruction.operation {
            Operation::Store(to) if instruction.args[0] == result => {
                let register = *self.pinned.get(&to)?;
                self.holders[register].is_none_or(|old| self.variables[old].next_use == NEVER).then_some(register)
            }
            _ => None,
        })
    }

    fn instruction(&mut self, instruction: &Instruction, following: &[Instruction]) {
        let args = &instruction.args[..instruction.arity];
        match instruction.operation {
            Operation::Compute(op, result) => {
                self.variables[result].is_mask = op.gives_mask();
                let destined = self.destined(result, following);
                let register = match op {
                    Primitive::MulAdd { negate_product, negate_addend } => {
                        self.mul_add((negate_product, negate_addend), instruction.args, destined)
                    }
                    Primitive::Library(op) => self.library(op, args),
                    _ => self.compute(op, args, destined),
                };
                self.hold(register, result);
            }
            Operation::Store(to) => self.store(to, args[0]),
            Operation::Call(number) => self.call(Callee::Host(number)),
            Operation::Stop => {
                let mask = self.in_register(args[0]);
                self.code.stop_if_any(mask);
            }
        }
        self.release(args);
    }

    fn store(&mut self, to: Address, var: Var) {
        let Some(&pinned) = self.pinned.get(&to) else {
            let register = self.in_register(var);
            self.code.store(to, register);
            self.variables[var].home.get_or_insert(to);
            return;
        };
        if self.variables[var].register != Some(pinned) {
            self.code.copy(pinned, self.place(var));
        }
    }

    /// The register for an instruction's result, once its arguments are in their places.
    fn result_register(&mut self, op: Primitive, args: &[Var], destined: Option<usize>) -> usize {
        self.release(args);
        destined.unwrap_or_else(|| self.empty_register(op.gives_mask()))
    }

    fn compute(&mut self, op: Primitive, args: &[Var], destined: Option<usize>) -> usize {
        // A spilled argument's pack is freed with it, so it must be read before another value can be spilled there.
        let make_room = |allocator: &mut Self| {
            let reuses = |&arg: &Var| {
                let Variable { register, next_use, .. } = allocator.variables[arg];
                next_use == NEVER
                    && register.is_some_and(|register| allocator.pool(op.gives_mask()).contains(&register))
            };
            if destined.is_none() && !args.iter().any(reuses) {
                allocator.empty_register(op.gives_mask());
            }
        };
        match *args {
            [a] => {
                let a = self.in_register(a);
                let result = self.result_register(op, args, destined);
                self.code.unary(op, result, a);
                result
            }
            [mut a, mut b] => {
                let commutes =
                    matches!(op, Primitive::Add | Primitive::Mul | Primitive::And | Primitive::Or | Primitive::Xor);
                if commutes && self.variables[a].register.is_none() {
                    std::mem::swap(&mut a, &mut b);
                }
                let (a, b) = (self.in_register(a), self.anywhere(b));
                make_room(self);
                let result = self.result_register(op, args, destined);
                self.code.binary(op, result, a, b);
                result
            }
            _ => {
                let (mask, no, yes) = (self.in_register(args[0]), self.in_register(args[2]), self.anywhere(args[1]));
                make_room(self);
                let result = self.result_register(op, args, destined);
                self.code.select(result, mask, yes, no);
                result
            }
        }
    }

    /// A fused multiply-add overwrites one of its arguments: one that has no further use, or else a copy.
    fn mul_add(&mut self, negations: (bool, bool), args: [Var; 3], destined: Option<usize>) -> usize {
        let is_spent = |place: &usize| {
            let Variable { register, next_use, .. } = self.variables[args[*place]];
            next_use == NEVER
                && register.is_some_and(|register| !self.is_pinned(register) || Some(register) == destined)
        };
        let in_destined = (0..3).find(|&place| destined.is_some() && self.variables[args[place]].register == destined);
        let spent = in_destined.or([2, 0, 1].into_iter().find(is_spent));
        let overwritten =
            spent.or([2, 0, 1].into_iter().find(|&place| self.variables[args[place]].register.is_none())).unwrap_or(2);
        let result = match spent.and_then(|place| self.variables[args[place]].register) {
            Some(register) => register,
            None => {
                let register = destined.unwrap_or_else(|| self.empty_register(false));
                self.code.copy(register, self.place(args[overwritten]));
                register
            }
        };
        // Nothing else may be loaded there meanwhile.
        let holder = self.holders[result].replace(args[overwritten]);
        self.in_use |= 1 << result;
        let [first, second] = match overwritten {
            2 => [args[0], args[1]],
            factor => [args[1 - factor], args[2]],
        };
        let keeps_order = self.variables[first].register.is_some() || self.variables[second].register.is_none();
        let (register, place) = if keeps_order { (first, second) } else { (second, first) };
        let form = match overwritten {
            2 => Overwrites::Addend,
            _ if keeps_order => Overwrites::FactorBesideRegister,
            _ => Overwrites::FactorBesidePlace,
        };
        let (register, place) = (self.in_register(register), self.anywhere(place));
        self.code.mul_add(negations, form, result, register, place);
        self.holders[result] = holder;
        result
    }

    fn call(&mut self, callee: Callee) {
        for register in 0..REGISTERS {
            self.evict(register);
        }
        self.code.call(self.callees.len());
        self.callees.push(callee);
    }

    fn library(&mut self, op: Op, args: &[Var]) -> usize {
        for (place, &arg) in args.iter().enumerate() {
            let register = self.in_register(arg);
            self.code.store(private_pack(place), register);
        }
        self.release(args);
        self.call(Callee::Library(op));
        let result = self.empty_register(false);
        self.code.copy(result, Place::Memory(private_pack(0)));
        result
    }
}
