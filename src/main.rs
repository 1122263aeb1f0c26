use std::process::ExitCode;

fn main() -> ExitCode {
    xiloop::cli::main(std::env::args_os(), xiloop::cli::Front::default()).into()
}
