//! The types of FMI's functions, and what an FMU calls back.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{CStr, c_char, c_int, c_void};

pub(super) type Handle = *mut c_void;
pub(super) type Log = extern "C" fn(*mut Logbook, c_int, *const c_char, *const c_char);
pub(super) type Plain = unsafe extern "C" fn(Handle) -> c_int;
/// A getter or setter. FMI 3's take the number of values as well.
pub(super) type Access2 = unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void) -> c_int;
pub(super) type Access3 = unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void, usize) -> c_int;
pub(super) type Step2 = unsafe extern "C" fn(Handle, f64, f64, c_int) -> c_int;
pub(super) type Step3 =
    unsafe extern "C" fn(Handle, f64, f64, bool, *mut bool, *mut bool, *mut bool, *mut f64) -> c_int;
pub(super) type Instantiate2 =
    unsafe extern "C" fn(*const c_char, c_int, *const c_char, *const c_char, *const Callbacks, c_int, c_int) -> Handle;
pub(super) type Instantiate3 = unsafe extern "C" fn(
    *const c_char,
    *const c_char,
    *const c_char,
    bool,
    bool,
    bool,
    bool,
    *const u32,
    usize,
    *mut Logbook,
    Log,
    *const c_void,
) -> Handle;

pub(super) type BooleanStatus = unsafe extern "C" fn(Handle, c_int, *mut c_int) -> c_int;

pub(super) const WARNING: c_int = 1;
pub(super) const DISCARD: c_int = 2;
/// FMI 2's question whether an FMU wants the simulation to end.
pub(super) const TERMINATED: c_int = 3;
pub(super) const CO_SIMULATION: c_int = 1;

unsafe extern "C" {
    pub(super) fn xiloop_fmi2_logger(
        environment: Handle,
        instance: *const c_char,
        status: c_int,
        category: *const c_char,
        format: *const c_char,
        ...
    );
}

/// The last few warnings and errors that an FMU has logged.
#[repr(C)]
pub(super) struct Logbook {
    pub log: Log,
    pub lines: RefCell<VecDeque<String>>,
}

pub(super) extern "C" fn log(logbook: *mut Logbook, status: c_int, _category: *const c_char, message: *const c_char) {
    // SAFETY: an FMU passes back the logbook that it was given, and text that ends in a NUL.
    if let (Some(logbook), false) = (unsafe { logbook.as_ref() }, message.is_null() || status == 0)
        && let Ok(mut lines) = logbook.lines.try_borrow_mut()
    {
        // SAFETY: as above.
        lines.push_back(unsafe { CStr::from_ptr(message) }.to_string_lossy().trim().chars().take(300).collect());
        if lines.len() > 4 {
            lines.pop_front();
        }
    }
}

#[repr(C)]
pub(super) struct Callbacks {
    pub logger: unsafe extern "C" fn(Handle, *const c_char, c_int, *const c_char, *const c_char, ...),
    pub allocate: unsafe extern "C" fn(usize, usize) -> Handle,
    pub free: unsafe extern "C" fn(Handle),
    pub step_finished: *const c_void,
    pub environment: *mut Logbook,
}
