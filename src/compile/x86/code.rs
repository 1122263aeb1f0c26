//! Machine code in executable memory, and the calls into it and out of it.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, LazyLock, Mutex};

use memmap2::{Mmap, MmapMut};

use super::assembler::Isa;
use super::layout::Layout;
use super::registers::{Assembled, Callee, assemble};
use crate::compile::bytecode::Frame;
use crate::compile::tape::Step;
use crate::expr::IdMap;
use crate::lanes::Pack;
use crate::lock;

/// The cache is emptied when its tapes have this many steps in all.
const MOST_CACHED_STEPS: usize = 1 << 18;

#[derive(PartialEq, Eq, Hash)]
struct Recipe {
    isa: Isa,
    steps: Vec<Step>,
    width: usize,
    kept: usize,
}

/// Numbers lie in memory and not in the code, so one piece of code serves every part of a sweep, and every move of a slider.
static CACHE: LazyLock<Mutex<IdMap<Arc<MachineCode>, Recipe>>> = LazyLock::new(Mutex::default);

pub struct MachineCode {
    isa: Isa,
    executable: Mmap,
    callees: Vec<Callee>,
    /// The packs of private memory that it needs.
    pub private: usize,
}

/// What the code hands back when it calls out. It finds `callback` at the start.
#[repr(C)]
struct Context<'a> {
    callback: extern "sysv64" fn(&mut Context, u32, usize),
    code: &'a MachineCode,
    frame: &'a Frame<'a>,
    host: &'a mut dyn FnMut(usize, usize),
    /// A panic cannot unwind through the code, so it waits here.
    panic: Option<Box<dyn Any + Send>>,
}

type Entry = unsafe extern "sysv64" fn(*const Pack, *const Pack, usize, usize, &mut Context) -> usize;

/// The row of the tile that lies at an address.
fn row_at(frame: &Frame, address: usize) -> usize {
    (address - frame.shared.as_ptr().addr()) / size_of::<Pack>() / frame.width
}

extern "sysv64" fn callback(context: &mut Context, callee: u32, row: usize) {
    let Context { code, frame, host, panic, .. } = context;
    match code.callees[callee as usize] {
        Callee::Library(op) => {
            frame.library(op, [&frame.private[0], &frame.private[1]], &frame.private[0], code.isa.lanes())
        }
        Callee::Host(number) if panic.is_none() => {
            *panic = catch_unwind(AssertUnwindSafe(|| host(number, row_at(frame, row)))).err();
        }
        Callee::Host(_) => {}
    }
}

impl MachineCode {
    /// The code for a tape; `None` on a system that forbids executable memory.
    pub fn of(isa: Isa, steps: Vec<Step>, width: usize, kept: usize) -> Option<Arc<Self>> {
        let recipe = Recipe { isa, steps, width, kept };
        if let Some(known) = lock(&CACHE).get(&recipe) {
            return Some(known.clone());
        }
        let Assembled { bytes, callees, private } = assemble(isa, &Layout::of(isa, &recipe.steps, width), width, kept);
        let mut writable = MmapMut::map_anon(bytes.len()).ok()?;
        writable.copy_from_slice(&bytes);
        let code = Arc::new(Self { isa, executable: writable.make_exec().ok()?, callees, private });
        let mut cache = lock(&CACHE);
        if cache.keys().map(|known| known.steps.len()).sum::<usize>() > MOST_CACHED_STEPS {
            cache.clear();
        }
        cache.insert(recipe, code.clone());
        Some(code)
    }

    /// Runs some rows, as bytecode does.
    ///
    /// # Safety
    ///
    /// The frame must hold every slot of the tape in each of these rows, of which there is at least one, and
    /// `self.private` packs of private memory. The CPU must have the instructions that the code was made for.
    pub unsafe fn run(&self, frame: &Frame, rows: Range<usize>, host: &mut dyn FnMut(usize, usize)) -> Option<usize> {
        let shared = frame.shared.as_ptr();
        let [first, end] = [rows.start, rows.end].map(|row| shared.wrapping_add(row * frame.width).expose_provenance());
        let mut context = Context { callback, code: self, frame, host, panic: None };
        // SAFETY: the assembler wrote a function of this type. It writes only packs, which are cells.
        let after_stop = unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.executable.as_ptr());
            entry(shared, frame.private.as_ptr(), first, end, &mut context)
        };
        if let Some(panic) = context.panic {
            resume_unwind(panic);
        }
        (after_stop != 0).then(|| row_at(frame, after_stop) - 1)
    }
}
