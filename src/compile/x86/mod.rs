//! Tapes as machine code for AVX-512 and AVX2.

mod assembler;
mod code;
mod layout;
mod registers;

pub use assembler::Isa;
pub use code::MachineCode;
