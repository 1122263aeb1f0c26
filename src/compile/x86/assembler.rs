//! The instructions that a tape needs, in either instruction set.
//!
//! The code is one loop over rows, called by the System V convention on every system.

use fearless_simd::Level;
use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};

use crate::compile::primitive::{Primitive, Region};
use crate::expr::Predicate;
use crate::lanes::level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    Avx2,
    Avx512,
}

impl Isa {
    pub fn in_use() -> Option<Self> {
        match level() {
            Level::Avx512(_) => Some(Self::Avx512),
            Level::Avx2(_) => Some(Self::Avx2),
            _ => None,
        }
    }

    /// The lanes of one register.
    pub fn lanes(self) -> usize {
        self.choose(4, 8)
    }

    pub fn vector_registers(self) -> usize {
        self.choose(16, 32)
    }

    /// Whether masks have registers of their own.
    pub fn has_mask_registers(self) -> bool {
        self == Self::Avx512
    }

    fn choose<T>(self, avx2: T, avx512: T) -> T {
        if self == Self::Avx2 { avx2 } else { avx512 }
    }
}

/// Registers are numbered from 0: those for vectors, and from this on those for masks. `k0` cannot select, and is left out.
pub const FIRST_MASK: usize = 32;
pub const REGISTERS: usize = FIRST_MASK + 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub region: Region,
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub enum Place {
    Register(usize),
    Memory(Address),
}

/// Which operand of a fused multiply-add its result overwrites.
#[derive(Clone, Copy, PartialEq)]
pub enum Overwrites {
    /// result = register place + result
    Addend,
    /// result = register result + place
    FactorBesideRegister,
    /// result = result place + register
    FactorBesidePlace,
}

// What the code keeps in the registers that calls preserve. They are its arguments, in this order.
const SHARED: Register = Register::RBX;
const PRIVATE: Register = Register::RBP;
const ROW: Register = Register::R12;
const END: Register = Register::R13;
const CONTEXT: Register = Register::R14;
const ARGUMENTS: [(Register, Register); 5] = [
    (SHARED, Register::RDI),
    (PRIVATE, Register::RSI),
    (ROW, Register::RDX),
    (END, Register::RCX),
    (CONTEXT, Register::R8),
];
/// Not zero once a lane has asked to stop.
const STOPS: Register = Register::R15;
const SAVED: [Register; 7] = [SHARED, PRIVATE, ROW, END, CONTEXT, STOPS, /* to align the stack */ Register::RCX];

pub struct Assembler {
    isa: Isa,
    encoder: Encoder,
    length: u64,
}

fn memory(address: Address) -> MemoryOperand {
    let base = match address.region {
        Region::Held => SHARED,
        Region::Tiled => ROW,
        Region::Private => PRIVATE,
    };
    MemoryOperand::with_base_displ(base, address.bytes as i64)
}

/// Builds an instruction whose operands are registers, a place, and perhaps one more.
macro_rules! with {
    ($self:ident, $method:ident, $code:expr, [$($before:expr),*], $place:expr $(, $after:expr)?) => {
        match $place {
            Place::Register(number) => Instruction::$method($code, $($self.register($before),)* $self.register(number) $(, $after)?),
            Place::Memory(address) => Instruction::$method($code, $($self.register($before),)* memory(address) $(, $after)?),
        }
    };
}

impl Assembler {
    /// Begins the function.
    pub fn new(isa: Isa) -> Self {
        let mut assembler = Self { isa, encoder: Encoder::new(64), length: 0 };
        for register in SAVED {
            assembler.emit(Instruction::with1(Code::Push_r64, register));
        }
        for (kept, given) in ARGUMENTS {
            assembler.emit(Instruction::with2(Code::Mov_r64_rm64, kept, given));
        }
        assembler.emit(Instruction::with2(Code::Xor_r64_rm64, STOPS, STOPS));
        assembler
    }

    fn emit(&mut self, instruction: Result<Instruction, IcedError>) {
        let length = instruction.and_then(|instruction| self.encoder.encode(&instruction, self.length));
        self.length += length.expect("each instruction has the operands of its code") as u64;
    }

    fn register(&self, number: usize) -> Register {
        match number.checked_sub(FIRST_MASK) {
            Some(mask) => Register::K1 + mask as u32,
            None => self.isa.choose(Register::YMM0, Register::ZMM0) + number as u32,
        }
    }

    /// Where the next instruction will be.
    pub fn here(&self) -> u64 {
        self.length
    }

    pub fn copy(&mut self, to: usize, from: Place) {
        let vector = self.isa.choose(Code::VEX_Vmovapd_ymm_ymmm256, Code::EVEX_Vmovapd_zmm_k1z_zmmm512);
        let code = if to >= FIRST_MASK { Code::VEX_Kmovw_kr_km16 } else { vector };
        self.emit(with!(self, with2, code, [to], from));
    }

    pub fn store(&mut self, to: Address, from: usize) {
        let vector = self.isa.choose(Code::VEX_Vmovapd_ymmm256_ymm, Code::EVEX_Vmovapd_zmmm512_k1z_zmm);
        let code = if from >= FIRST_MASK { Code::VEX_Kmovw_m16_kr } else { vector };
        self.emit(Instruction::with2(code, memory(to), self.register(from)));
    }

    pub fn unary(&mut self, op: Primitive, result: usize, a: usize) {
        let round = (Code::VEX_Vroundpd_ymm_ymmm256_imm8, Code::EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae);
        let (codes, immediate) = match op {
            Primitive::Sqrt => ((Code::VEX_Vsqrtpd_ymm_ymmm256, Code::EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er), None),
            // The low bits choose the direction, and 8 raises no exception.
            Primitive::Round => (round, Some(8)),
            Primitive::Floor => (round, Some(9)),
            Primitive::ShiftLeft(bits) => {
                ((Code::VEX_Vpsllq_ymm_ymm_imm8, Code::EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8), Some(bits))
            }
            Primitive::ShiftRight(bits) => {
                ((Code::VEX_Vpsrlq_ymm_ymm_imm8, Code::EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8), Some(bits))
            }
            _ => return self.copy(result, Place::Register(a)),
        };
        let code = self.isa.choose(codes.0, codes.1);
        let (result, a) = (self.register(result), self.register(a));
        self.emit(match immediate {
            Some(immediate) => Instruction::with3(code, result, a, u32::from(immediate)),
            None => Instruction::with2(code, result, a),
        });
    }

    pub fn binary(&mut self, op: Primitive, result: usize, a: usize, b: Place) {
        let (avx2, avx512) = match op {
            Primitive::Add => (Code::VEX_Vaddpd_ymm_ymm_ymmm256, Code::EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er),
            Primitive::Sub => (Code::VEX_Vsubpd_ymm_ymm_ymmm256, Code::EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er),
            Primitive::Mul => (Code::VEX_Vmulpd_ymm_ymm_ymmm256, Code::EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er),
            Primitive::Div => (Code::VEX_Vdivpd_ymm_ymm_ymmm256, Code::EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er),
            Primitive::Min => (Code::VEX_Vminpd_ymm_ymm_ymmm256, Code::EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae),
            Primitive::Max => (Code::VEX_Vmaxpd_ymm_ymm_ymmm256, Code::EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae),
            Primitive::And => (Code::VEX_Vandpd_ymm_ymm_ymmm256, Code::EVEX_Vandpd_zmm_k1z_zmm_zmmm512b64),
            Primitive::Or => (Code::VEX_Vorpd_ymm_ymm_ymmm256, Code::EVEX_Vorpd_zmm_k1z_zmm_zmmm512b64),
            Primitive::Xor => (Code::VEX_Vxorpd_ymm_ymm_ymmm256, Code::EVEX_Vxorpd_zmm_k1z_zmm_zmmm512b64),
            Primitive::AddIntegers => (Code::VEX_Vpaddq_ymm_ymm_ymmm256, Code::EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64),
            Primitive::Both => (Code::VEX_Vandpd_ymm_ymm_ymmm256, Code::VEX_Kandw_kr_kr_kr),
            Primitive::Either => (Code::VEX_Vorpd_ymm_ymm_ymmm256, Code::VEX_Korw_kr_kr_kr),
            Primitive::Unless => (Code::VEX_Vandnpd_ymm_ymm_ymmm256, Code::VEX_Kandnw_kr_kr_kr),
            Primitive::Compare(predicate) => return self.compare(predicate, result, a, b),
            _ => unreachable!("{op:?} does not take two registers"),
        };
        self.emit(with!(self, with3, self.isa.choose(avx2, avx512), [result, a], b));
    }

    fn compare(&mut self, predicate: Predicate, result: usize, a: usize, b: Place) {
        let immediate: u32 = match predicate {
            Predicate::Equal => 0,
            Predicate::Less => 1,
            Predicate::AtMost => 2,
            Predicate::Unordered => 3,
            Predicate::NotEqual => 4,
            Predicate::NotLess => 5,
            Predicate::NotAtMost => 6,
            Predicate::Ordered => 7,
        };
        let code =
            self.isa.choose(Code::VEX_Vcmppd_ymm_ymm_ymmm256_imm8, Code::EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae);
        self.emit(with!(self, with4, code, [result, a], b, immediate));
    }

    pub fn mul_add(&mut self, negations: (bool, bool), form: Overwrites, result: usize, register: usize, place: Place) {
        // By whether the product and the addend are negated; in the order of `Overwrites`.
        let codes = match (self.isa, negations) {
            (Isa::Avx2, (false, false)) => [
                Code::VEX_Vfmadd231pd_ymm_ymm_ymmm256,
                Code::VEX_Vfmadd213pd_ymm_ymm_ymmm256,
                Code::VEX_Vfmadd132pd_ymm_ymm_ymmm256,
            ],
            (Isa::Avx2, (false, true)) => [
                Code::VEX_Vfmsub231pd_ymm_ymm_ymmm256,
                Code::VEX_Vfmsub213pd_ymm_ymm_ymmm256,
                Code::VEX_Vfmsub132pd_ymm_ymm_ymmm256,
            ],
            (Isa::Avx2, (true, false)) => [
                Code::VEX_Vfnmadd231pd_ymm_ymm_ymmm256,
                Code::VEX_Vfnmadd213pd_ymm_ymm_ymmm256,
                Code::VEX_Vfnmadd132pd_ymm_ymm_ymmm256,
            ],
            (Isa::Avx2, (true, true)) => [
                Code::VEX_Vfnmsub231pd_ymm_ymm_ymmm256,
                Code::VEX_Vfnmsub213pd_ymm_ymm_ymmm256,
                Code::VEX_Vfnmsub132pd_ymm_ymm_ymmm256,
            ],
            (Isa::Avx512, (false, false)) => [
                Code::EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
                Code::EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
                Code::EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er,
            ],
            (Isa::Avx512, (false, true)) => [
                Code::EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er,
                Code::EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er,
                Code::EVEX_Vfmsub132pd_zmm_k1z_zmm_zmmm512b64_er,
            ],
            (Isa::Avx512, (true, false)) => [
                Code::EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
                Code::EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
                Code::EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er,
            ],
            (Isa::Avx512, (true, true)) => [
                Code::EVEX_Vfnmsub231pd_zmm_k1z_zmm_zmmm512b64_er,
                Code::EVEX_Vfnmsub213pd_zmm_k1z_zmm_zmmm512b64_er,
                Code::EVEX_Vfnmsub132pd_zmm_k1z_zmm_zmmm512b64_er,
            ],
        };
        self.emit(with!(self, with3, codes[form as usize], [result, register], place));
    }

    pub fn select(&mut self, result: usize, mask: usize, yes: Place, no: usize) {
        let mask = self.register(mask);
        self.emit(match self.isa {
            Isa::Avx2 => with!(self, with4, Code::VEX_Vblendvpd_ymm_ymm_ymmm256_ymm, [result, no], yes, mask),
            Isa::Avx512 => {
                with!(self, with3, Code::EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64, [result, no], yes).map(|mut blend| {
                    blend.set_op_mask(mask);
                    blend
                })
            }
        });
    }

    pub fn stop_if_any(&mut self, mask: usize) {
        let code = self.isa.choose(Code::VEX_Vmovmskpd_r32_ymm, Code::VEX_Kmovb_r32_kr);
        self.emit(Instruction::with2(code, Register::EAX, self.register(mask)));
        self.emit(Instruction::with2(Code::Or_r64_rm64, STOPS, Register::RAX));
    }

    /// Calls the function that the context begins with. It gets the context, this number and the row's address, and
    /// may overwrite every vector and mask.
    pub fn call(&mut self, number: usize) {
        self.emit(Ok(Instruction::with(Code::VEX_Vzeroupper)));
        self.emit(Instruction::with2(Code::Mov_r64_rm64, Register::RDI, CONTEXT));
        self.emit(Instruction::with2(Code::Mov_r32_imm32, Register::ESI, number as u32));
        self.emit(Instruction::with2(Code::Mov_r64_rm64, Register::RDX, ROW));
        self.emit(Instruction::with1(Code::Call_rm64, MemoryOperand::with_base(CONTEXT)));
    }

    /// Moves on to the next row, and goes back to `start` unless that is the end or a lane asked to stop.
    pub fn repeat(&mut self, start: u64, row_bytes: usize) {
        self.emit(Instruction::with2(Code::Add_rm64_imm32, ROW, row_bytes as i32));
        self.emit(Instruction::with2(Code::Test_rm64_r64, STOPS, STOPS));
        self.emit(Instruction::with2(Code::Cmovne_r64_rm64, END, ROW));
        self.emit(Instruction::with2(Code::Cmp_r64_rm64, ROW, END));
        self.emit(Instruction::with_branch(Code::Jb_rel32_64, start));
    }

    /// Ends the function, which returns the address of the row that it stopped after, plus one row; or else 0.
    pub fn finish(mut self) -> Vec<u8> {
        self.emit(Instruction::with2(Code::Mov_r64_rm64, Register::RAX, STOPS));
        self.emit(Instruction::with2(Code::Test_rm64_r64, STOPS, STOPS));
        self.emit(Instruction::with2(Code::Cmovne_r64_rm64, Register::RAX, ROW));
        self.emit(Ok(Instruction::with(Code::VEX_Vzeroupper)));
        for register in SAVED.into_iter().rev() {
            self.emit(Instruction::with1(Code::Pop_r64, register));
        }
        self.emit(Ok(Instruction::with(Code::Retnq)));
        self.encoder.take_buffer()
    }
}
