use std::process::ExitCode;

/// Parts allocate and free columns of megabytes, which the system's allocator maps and faults in afresh each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    xiloop::cli::main(std::env::args_os(), xiloop::cli::Front::default()).into()
}
