//! The native half of the Python package. It converts arguments, calls the engine and converts the result.

mod by_hand;
mod campaign;
mod classes;
mod cluster;
mod document;
mod error;
mod evidence;
mod host;
mod single;
mod table;

/// Parts allocate and free columns of megabytes, which the system's allocator maps and faults in afresh each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule(gil_used = true)]
mod _xiloop {
    #[pymodule_export]
    use crate::{
        by_hand::{LinearPlant, Link, pid_update},
        campaign::{document, main, run, tune},
        cluster::Job,
        error::{BenchError, DeviceError, EvidenceError, PlanError},
        evidence::Folder,
        host::Host,
        single::{Trace, metrics, simulate, thin, write_csv},
        table::Parts,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
