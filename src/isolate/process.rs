//! How child processes are started and ended.

use std::io;
use std::process::{Child, Command, ExitStatus};

/// Keeps a terminal's Ctrl-C from a child, whose death would otherwise be taken for the device's failure.
pub fn detached(program: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(program, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(program, 0x200); // CREATE_NEW_PROCESS_GROUP
    program
}

/// Ends a [`detached`] child with whatever it has started, and tells how it ended. Once that is known, its number
/// may be another's, so this is called once.
pub fn end(child: &mut Child) -> io::Result<ExitStatus> {
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(rustix::process::Pid::from_child(child), rustix::process::Signal::KILL);
    let _ = child.kill();
    child.wait()
}
