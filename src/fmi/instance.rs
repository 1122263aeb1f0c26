//! Calls into an FMU's binary. Only a child process may make them.
//!
//! Every `unsafe` block here rests on the same ground: the symbols have the types that `fmi2FunctionTypes.h` and
//! `fmi3FunctionTypes.h` give them, pointers outlive the calls or the instance as those ask, and the library outlives
//! both. The code itself may do anything, which is why this process is one that the campaign can lose.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use libloading::Library;

use super::abi::{
    Access2, Access3, BooleanStatus, CO_SIMULATION, Callbacks, DISCARD, Handle, Instantiate2, Instantiate3, Logbook,
    Plain, Step2, Step3, TERMINATED, WARNING, log, xiloop_fmi2_logger,
};
use super::variables::Element;
use super::{Fmu, Type, Variable};

#[derive(Clone, Copy)]
enum Either<A, B> {
    Two(A),
    Three(B),
}

/// A variable with its getter or its setter.
struct Port {
    variable: Variable,
    access: Either<Access2, Access3>,
}

/// An FMU's binary, loaded, and an instance of it for each run.
pub struct Slave {
    fmu: Arc<Fmu>,
    folder: PathBuf,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    step: Either<Step2, Step3>,
    instance: Handle,
    /// The values that each array was last given, by its reference. An array is set whole.
    arrays: RefCell<HashMap<u32, Vec<f64>>>,
    logbook: Box<Logbook>,
    callbacks: Box<Callbacks>,
    /// Never unloaded, since some tools' binaries do not survive that.
    library: &'static Library,
}

fn open(binary: &Path) -> Result<Library, libloading::Error> {
    // SAFETY: see the module's note.
    #[cfg(not(windows))]
    return unsafe { Library::new(binary) };
    // SAFETY: likewise. The flag lets it find the libraries beside it, given a full path with backslashes.
    #[cfg(windows)]
    return unsafe {
        use libloading::os::windows::{self, LOAD_WITH_ALTERED_SEARCH_PATH};
        let binary = std::path::absolute(binary).unwrap_or_else(|_| binary.to_owned());
        windows::Library::load_with_flags(binary, LOAD_WITH_ALTERED_SEARCH_PATH).map(Library::from)
    };
}

fn symbol<T: Copy>(library: &Library, fmu: &Fmu, name: &str) -> Result<T, String> {
    let name = format!("fmi{}{name}", fmu.description.version);
    // SAFETY: see the module's note.
    unsafe { library.get::<T>(name.as_str()) }
        .map(|symbol| *symbol)
        .map_err(|_| format!("the FMU's binary has no function {name}"))
}

fn either<A: Copy, B: Copy>(library: &Library, fmu: &Fmu, name: &str) -> Result<Either<A, B>, String> {
    if fmu.description.version == 2 {
        symbol(library, fmu, name).map(Either::Two)
    } else {
        symbol(library, fmu, name).map(Either::Three)
    }
}

fn port(library: &Library, fmu: &Fmu, verb: &str, name: &str) -> Result<Port, String> {
    let variable = fmu.description.find(name).ok_or_else(|| format!("the FMU has no variable `{name}`"))?.clone();
    let kind = match (fmu.description.version, variable.kind) {
        (2, Type::Float64) => "Real".into(),
        (2, Type::Int32) => "Integer".into(),
        (_, kind) => format!("{kind:?}"),
    };
    Ok(Port { access: either(library, fmu, &format!("{verb}{kind}"))?, variable })
}

/// Does something with the Rust type that holds a variable's value.
macro_rules! with_type {
    ($slave:expr, $kind:expr, $action:ident) => {
        match $kind {
            Type::Float64 => $action!(f64),
            Type::Float32 => $action!(f32),
            Type::Int8 => $action!(i8),
            Type::Int16 => $action!(i16),
            Type::UInt16 => $action!(u16),
            Type::Int32 => $action!(i32),
            Type::UInt32 => $action!(u32),
            Type::Int64 => $action!(i64),
            Type::UInt64 => $action!(u64),
            Type::Boolean if $slave.fmu.description.version == 2 => $action!(c_int),
            Type::UInt8 | Type::Boolean => $action!(u8),
            Type::String => unreachable!("text is no signal, and no number"),
        }
    };
}

impl Slave {
    /// Loads the binary of an FMU that is unpacked in `folder`, to set and get these variables.
    pub fn load(fmu: Arc<Fmu>, folder: &Path, inputs: &[String], outputs: &[String]) -> Result<Self, String> {
        let library = open(&folder.join(&fmu.binary)).map_err(|error| {
            format!(
                "cannot load the FMU's binary: {}",
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
            )
        })?;
        let library: &Library = Box::leak(Box::new(library));
        let ports =
            |verb, names: &[String]| names.iter().map(|name| port(library, &fmu, verb, name)).collect::<Result<_, _>>();
        let mut logbook = Box::new(Logbook { log, lines: RefCell::default() });
        let callbacks = Callbacks {
            logger: xiloop_fmi2_logger,
            allocate: libc::calloc,
            free: libc::free,
            step_finished: null(),
            environment: &raw mut *logbook,
        };
        let (inputs, outputs, step) = (ports("Set", inputs)?, ports("Get", outputs)?, either(library, &fmu, "DoStep")?);
        Ok(Self {
            fmu,
            folder: folder.to_owned(),
            inputs,
            outputs,
            step,
            instance: null_mut(),
            arrays: RefCell::default(),
            logbook,
            callbacks: Box::new(callbacks),
            library,
        })
    }

    #[cold]
    fn failure(&self, what: &str) -> String {
        // SAFETY: a null stream means all of them. What the FMU printed must be out before its process is ended.
        unsafe { libc::fflush(null_mut()) };
        let lines: Vec<String> = self.logbook.lines.take().into();
        if lines.is_empty() {
            format!("the FMU {what}, and logged nothing")
        } else {
            format!("the FMU {what}; its log says: {}", lines.join(" | "))
        }
    }

    #[inline]
    fn check(&self, status: c_int, call: impl FnOnce() -> String) -> Result<(), String> {
        match status {
            0..=WARNING => Ok(()),
            _ => Err(self.failure(&format!(
                "answered {} to {}",
                ["Discard", "Error", "Fatal"].get((status as usize).wrapping_sub(2)).unwrap_or(&"an unknown status"),
                call()
            ))),
        }
    }

    fn call(&self, name: &str) -> Result<(), String> {
        // SAFETY: see the module's note.
        self.check(unsafe { symbol::<Plain>(self.library, &self.fmu, name)?(self.instance) }, || name.into())
    }

    #[inline]
    fn access<T>(&self, port: &Port, values: &mut [T]) -> Result<(), String> {
        let (reference, count, value) = (&port.variable.reference, values.len(), values.as_mut_ptr().cast());
        // SAFETY: see the module's note. `T` is the type of the variable.
        let status = unsafe {
            match port.access {
                Either::Two(access) => access(self.instance, reference, 1, value),
                Either::Three(access) => access(self.instance, reference, 1, value, count),
            }
        };
        self.check(status, || format!("a call for `{}`", port.variable.name))
    }

    #[inline]
    fn set(&self, port: &Port, value: f64) -> Result<(), String> {
        let value = match port.variable.kind {
            Type::Float64 | Type::Float32 => value,
            Type::Boolean => f64::from(value != 0.0),
            _ => value.round_ties_even(),
        };
        macro_rules! set {
            ($type:ty) => {{
                let narrow = value as $type;
                if narrow as f64 != value && port.variable.kind != Type::Float32 {
                    return Err(format!(
                        "{value} does not fit the FMU's `{}`, whose type is {:?}",
                        port.variable.name, port.variable.kind
                    ));
                }
                let Some(Element { index, starts }) = &port.variable.element else {
                    return self.access(port, &mut [narrow]);
                };
                let mut arrays = self.arrays.borrow_mut();
                let array = arrays.entry(port.variable.reference).or_insert_with(|| starts.to_vec());
                array[*index] = value;
                self.access(port, &mut array.iter().map(|&value| value as $type).collect::<Vec<_>>())
            }};
        }
        with_type!(self, port.variable.kind, set)
    }

    pub fn set_input(&self, place: usize, value: f64) -> Result<(), String> {
        self.set(&self.inputs[place], value)
    }

    pub fn get_outputs(&self, values: &mut [f64]) -> Result<(), String> {
        for (port, value) in self.outputs.iter().zip(values) {
            macro_rules! get {
                ($type:ty) => {{
                    let (mut single, mut array): ([$type; 1], Vec<$type>) = Default::default();
                    let (values, index) = match &port.variable.element {
                        None => (&mut single[..], 0),
                        Some(Element { index, starts }) => {
                            array.resize(starts.len(), Default::default());
                            (&mut array[..], *index)
                        }
                    };
                    self.access(port, values).map(|()| values[index] as f64)
                }};
            }
            *value = with_type!(self, port.variable.kind, get)?;
        }
        Ok(())
    }

    fn instantiate(&mut self) -> Result<(), String> {
        let (description, resources) =
            (&self.fmu.description, self.folder.join("resources").to_string_lossy().into_owned());
        let text = |text: &str| CString::new(text).unwrap_or_default();
        let (name, token) = (text(&description.identifier), text(&description.token));
        // SAFETY: see the module's note.
        self.instance = unsafe {
            if description.version == 2 {
                let uri = resources.replace('\\', "/").trim_start_matches('/').bytes().fold(
                    "file:///".to_owned(),
                    |mut uri, byte| {
                        let _ = if byte.is_ascii_alphanumeric() || b"/:._-".contains(&byte) {
                            uri.write_char(byte.into())
                        } else {
                            write!(uri, "%{byte:02X}")
                        };
                        uri
                    },
                );
                symbol::<Instantiate2>(self.library, &self.fmu, "Instantiate")?(
                    name.as_ptr(),
                    CO_SIMULATION,
                    token.as_ptr(),
                    text(&uri).as_ptr(),
                    &*self.callbacks,
                    0,
                    0,
                )
            } else {
                let (path, logbook) = (text(&(resources + std::path::MAIN_SEPARATOR_STR)), self.callbacks.environment);
                let instantiate: Instantiate3 = symbol(self.library, &self.fmu, "InstantiateCoSimulation")?;
                instantiate(
                    name.as_ptr(),
                    token.as_ptr(),
                    if self.folder.join("resources").exists() { path.as_ptr() } else { null() },
                    false,
                    // Unless logging is on, FMI 3 does not log even an error.
                    true,
                    false,
                    false,
                    null(),
                    0,
                    logbook,
                    log,
                    null(),
                )
            }
        };
        if self.instance.is_null() { Err(self.failure("could not be instantiated")) } else { Ok(()) }
    }

    /// Makes a new instance and initialises it, with these parameters and its inputs at their own start values.
    pub fn begin(&mut self, params: &[(&str, f64)], texts: &[(String, String)]) -> Result<(), String> {
        self.free();
        self.arrays.take();
        self.logbook.lines.take();
        self.instantiate()?;
        for (name, text) in texts {
            let text = CString::new(text.as_str()).unwrap_or_default();
            self.access(&port(self.library, &self.fmu, "Set", name)?, &mut [text.as_ptr()])?;
        }
        for &(name, value) in params {
            let port = port(self.library, &self.fmu, "Set", name)?;
            if !matches!(port.variable.kind, Type::Float64 | Type::Float32) && value.fract() != 0.0 {
                return Err(format!("the FMU's `{name}` takes whole numbers, not {value}"));
            }
            let (min, max) = port.variable.range;
            if value < min || value > max {
                return Err(format!("the FMU's `{name}` takes values from {min} to {max}, not {value}"));
            }
            self.set(&port, value)?;
        }
        type Setup<Flag> = unsafe extern "C" fn(Handle, Flag, f64, f64, Flag, f64) -> c_int;
        // SAFETY: see the module's note. No tolerance and no stop time are given, and the start is at 0.
        unsafe {
            if self.fmu.description.version == 2 {
                self.check(
                    symbol::<Setup<c_int>>(self.library, &self.fmu, "SetupExperiment")?(
                        self.instance,
                        0,
                        0.0,
                        0.0,
                        0,
                        0.0,
                    ),
                    || "SetupExperiment".into(),
                )?;
                self.call("EnterInitializationMode")?;
            } else {
                let enter: Setup<bool> = symbol(self.library, &self.fmu, "EnterInitializationMode")?;
                self.check(enter(self.instance, false, 0.0, 0.0, false, 0.0), || "EnterInitializationMode".into())?;
            }
        }
        self.call("ExitInitializationMode")
    }

    pub fn step(&self, t: f64, dt: f64) -> Result<(), String> {
        let (mut event, mut terminate, mut early, mut reached) = (false, false, false, 0.0);
        // SAFETY: see the module's note.
        let status = unsafe {
            match self.step {
                Either::Two(step) => step(self.instance, t, dt, 1),
                Either::Three(step) => {
                    step(self.instance, t, dt, true, &mut event, &mut terminate, &mut early, &mut reached)
                }
            }
        };
        if terminate || early || status == DISCARD && self.asks_to_end() {
            return Err(self.failure(&format!("asked to end the simulation in the step from t = {t} s")));
        }
        if status == DISCARD {
            return Err(
                self.failure(&format!("discarded the step from t = {t} s, as one does that needs a shorter `dt`"))
            );
        }
        self.check(status, || format!("the step from t = {t} s"))
    }

    /// Why an FMU of FMI 2 discarded a step.
    #[cold]
    fn asks_to_end(&self) -> bool {
        let mut answer = 0;
        // SAFETY: see the module's note.
        let ask = |status: BooleanStatus| unsafe { status(self.instance, TERMINATED, &mut answer) };
        symbol(self.library, &self.fmu, "GetBooleanStatus").map(ask).is_ok_and(|status| status <= WARNING)
            && answer != 0
    }

    pub fn end(&mut self) -> Result<(), String> {
        let ended = self.call("Terminate");
        self.free();
        ended
    }

    fn free(&mut self) {
        let instance = std::mem::replace(&mut self.instance, null_mut());
        if let (false, Ok(free)) =
            (instance.is_null(), symbol::<unsafe extern "C" fn(Handle)>(self.library, &self.fmu, "FreeInstance"))
        {
            // SAFETY: see the module's note.
            unsafe { free(instance) }
        }
    }
}
