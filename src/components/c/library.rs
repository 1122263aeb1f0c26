//! A user's C controller, called directly. Only a child process may hold one.

use std::ffi::{CString, c_char, c_int};
use std::path::PathBuf;

use libloading::Library;

use crate::components::controller::fit_floats;
use crate::components::{Controller, Fault, Pins};
use crate::isolate::Pulse;
use crate::isolate::leftovers::threads;
use crate::sim::Row;

/// Room past the signals that the plan names, so that code which expects more is caught and harms nothing.
const SPARE: usize = 32;

/// A NaN that arithmetic does not produce. A write that still holds it was never set.
const UNSET: u32 = 0x7fc5_a5a5;

struct Loaded {
    reset: unsafe extern "C" fn(),
    set: unsafe extern "C" fn(*const c_char, f32) -> c_int,
    step: unsafe extern "C" fn(*const f32, *mut f32, f32),
    _library: Library,
}

pub struct CDevice {
    library: PathBuf,
    pulse: Pulse,
    loaded: Option<Loaded>,
    /// Those that the process has of its own.
    threads: u64,
    reads: Vec<f32>,
    writes: Vec<f32>,
}

impl CDevice {
    pub fn new(library: PathBuf, pulse: Pulse, pins: &Pins) -> Self {
        let reads = vec![f32::NAN; pins.reads.len() + SPARE];
        let writes = vec![0.0; pins.writes.len() + SPARE];
        Self { library, pulse, loaded: None, threads: threads(), reads, writes }
    }

    fn load(&self) -> Result<Loaded, libloading::Error> {
        // SAFETY: the types are those of xiloop.h, and the pointers are dropped with the library. The code may do
        // anything, which is why this process is one that the campaign can lose.
        unsafe {
            libc::srand(1);
            let library = Library::new(&self.library)?;
            Ok(Loaded {
                reset: *library.get("xiloop_reset")?,
                set: *library.get("xiloop_set")?,
                step: *library.get("xiloop_step")?,
                _library: library,
            })
        }
    }

    fn set(&self, name: &str, value: f64) -> Result<(), Fault> {
        let (loaded, c_name) = (self.loaded.as_ref().expect("a run has begun"), CString::new(name).unwrap_or_default());
        // SAFETY: the name ends in a NUL and outlives the call.
        match self.pulse.during(|| unsafe { (loaded.set)(c_name.as_ptr(), value as f32) }) {
            0 => Ok(()),
            code => Err(Fault::Error(format!(
                "xiloop_set(\"{name}\", {value}) returned {code}: the C code does not take it; check the name and the value"
            ))),
        }
    }
}

impl Controller for CDevice {
    fn begin(&mut self, params: &[(&str, f64)]) -> Result<(), Fault> {
        // Loading the library anew gives it fresh globals, as at power-on.
        self.end()?;
        self.writes.fill(f32::from_bits(UNSET));
        let loaded = self
            .pulse
            .during(|| self.load())
            .map_err(|error| Fault::Error(format!("cannot load the C code: {error}")))?;
        // SAFETY: see `load`.
        self.pulse.during(|| unsafe { (loaded.reset)() });
        self.loaded = Some(loaded);
        params.iter().try_for_each(|&(name, value)| self.set(name, value))
    }

    #[inline(always)]
    fn set_setpoint(&mut self, _: Row, value: f64) -> Result<(), Fault> {
        fit_floats(&[value])?;
        self.set("setpoint", value)
    }

    #[inline(always)]
    fn tick(&mut self, row: Row, reads: &[f64], writes: &mut [f64], dt: f64) -> Result<(), Fault> {
        fit_floats(reads)?;
        self.reads.iter_mut().zip(reads).for_each(|(narrow, &wide)| *narrow = wide as f32);
        let step = self.loaded.as_ref().expect("a run has begun").step;
        // SAFETY: both arrays are longer than the plan says the code needs.
        self.pulse.during(|| unsafe { step(self.reads.as_ptr(), self.writes.as_mut_ptr(), dt as f32) });
        let mut set = 0;
        for narrow in self.writes[..=writes.len()].iter_mut().take_while(|narrow| narrow.to_bits() != UNSET) {
            let value = std::mem::replace(narrow, f32::from_bits(UNSET));
            writes.get_mut(set).into_iter().for_each(|wide| *wide = value.into());
            set += 1;
        }
        if set != writes.len() {
            let did = if set > writes.len() { "set" } else { "did not set" };
            let (place, count) = (set.min(writes.len()), writes.len());
            return Err(Fault::Error(format!(
                "at tick {}, xiloop_step {did} writes[{place}]; it must set exactly the {count} that the device `writes`",
                row.k
            )));
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), Fault> {
        match self.loaded.take() {
            None => {}
            // A thread of its own may still run it. This process will then be replaced.
            Some(loaded) if threads() > self.threads => std::mem::forget(loaded),
            Some(loaded) => self.pulse.during(|| drop(loaded)),
        }
        Ok(())
    }
}
