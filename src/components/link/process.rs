//! A child process at the far end of a link.

use std::io::{self, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use super::stream::Transport;
use crate::isolate::process::{detached, end};

/// Starts a child that Linux ends when we end, however we do. That is tied to the thread that starts it, so one is
/// kept for as long as the sender that is returned.
fn spawn_tied(mut program: Command) -> io::Result<(Child, Sender<()>)> {
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe {
        let tie = || Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?);
        std::os::unix::process::CommandExt::pre_exec(&mut program, tie);
    }
    let ((started, child), (tie, released)) = (channel(), channel::<()>());
    std::thread::spawn(move || started.send(program.spawn()).map(|()| _ = released.recv()));
    child.recv().map_err(io::Error::other)?.map(|child| (child, tie))
}

pub(super) struct Process {
    child: Child,
    _tie: Sender<()>,
    input: ChildStdin,
    #[cfg(unix)]
    output: std::process::ChildStdout,
    /// Pipes cannot be read with a timeout here, so a thread reads them.
    #[cfg(not(unix))]
    output: std::sync::mpsc::Receiver<io::Result<u8>>,
}

impl Process {
    pub fn start(mut program: Command) -> io::Result<Self> {
        detached(&mut program).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut child, _tie) = spawn_tied(program)?;
        let (input, output) = (child.stdin.take().expect("it is piped"), child.stdout.take().expect("it is piped"));
        #[cfg(not(unix))]
        let output = {
            let (sender, receiver) = std::sync::mpsc::sync_channel(4096);
            std::thread::spawn(move || io::BufReader::new(output).bytes().try_for_each(|byte| sender.send(byte)));
            receiver
        };
        Ok(Self { child, _tie, input, output })
    }
}

impl Transport for Process {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.input.write_all(bytes)
    }

    #[cfg(unix)]
    fn receive(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>> {
        use super::stream::arrived;
        use rustix::event::{PollFd, PollFlags, poll};
        let ready = poll(&mut [PollFd::new(&self.output, PollFlags::IN)], patience.try_into().ok().as_ref());
        match arrived(ready.map_err(io::Error::from))? {
            None | Some(0) => Ok(None),
            Some(_) => arrived(self.output.read(buffer)),
        }
    }

    #[cfg(not(unix))]
    fn receive(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>> {
        match self.output.recv_timeout(patience) {
            Ok(byte) => {
                buffer[0] = byte?;
                Ok(Some(1))
            }
            Err(std::sync::mpsc::RecvTimeoutError::Timeout) => Ok(None),
            Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => Ok(Some(0)),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = end(&mut self.child);
    }
}
