//! Bytes to and from a socket, a serial port or a process.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};

use serde::Serialize;
use serialport::{SerialPort, SerialPortType};

use crate::plan::Address;

/// A reply that comes within this is worth staying awake for.
const SPIN: Duration = Duration::from_micros(120);

pub(super) trait Transport: Send {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Reads what arrives within `patience`: `None` if nothing does, 0 bytes if the link has closed.
    fn receive(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>>;
}

fn arrived(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Opens a link, or says why not and what to do about it.
pub(super) fn open(address: &Address, patience: Duration) -> Result<Box<dyn Transport>, String> {
    match address {
        Address::Socket { host, port } => match Socket::connect(host, *port, patience) {
            Ok(socket) => Ok(Box::new(socket)),
            Err(error) => Err(format!(
                "cannot connect to {address}: {error}; start the firmware or emulator first (`xiloop firmware` is a virtual board), and check `host` and `port`"
            )),
        },
        // The library takes both `flock` and `TIOCEXCL`.
        Address::Serial { port, baud, dtr } => match serialport::new(port, *baud).dtr_on_open(*dtr).open() {
            Ok(port) => Ok(Box::new(port)),
            Err(error) => Err(match error.kind() {
                serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => {
                    format!("no permission to open {port}; on Linux, join the `dialout` group and log in again")
                }
                serialport::ErrorKind::NoDevice if std::path::Path::new(port).exists() || cfg!(windows) => {
                    format!(
                        "{port} is locked or busy: {error}; close the serial monitor or other program that is using it"
                    )
                }
                _ => format!("cannot open {port}: {error}; check the cable, and list the ports with `xiloop ports`"),
            }),
        },
        Address::Process { command, folder } => {
            let mut program = Command::new(command[0].as_os_str());
            program.args(command[1..].iter().map(|word| word.as_os_str())).current_dir(folder);
            match Process::start(&mut program) {
                Ok(process) => Ok(Box::new(process)),
                Err(error) => Err(format!(
                    "cannot start {}: {error}; build it first, and check `command`",
                    command[0].as_os_str().display()
                )),
            }
        }
    }
}

/// Stays awake for replies while they are quick, and sleeps once they are not.
struct Socket {
    stream: TcpStream,
    spins: bool,
    /// Replies in a row that belie the present choice.
    surprises: u32,
}

impl Socket {
    fn connect(host: &str, port: u16, patience: Duration) -> io::Result<Self> {
        let mut stream = Err(io::Error::from(ErrorKind::NotFound));
        for address in (host, port).to_socket_addrs()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, patience));
        }
        let stream = stream?;
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        Ok(Self { stream, spins: true, surprises: 0 })
    }

    fn sleep_for(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>> {
        self.stream.set_nonblocking(false)?;
        self.stream.set_read_timeout(Some(patience.max(Duration::from_micros(1))))?;
        let count = arrived(self.stream.read(buffer));
        self.stream.set_nonblocking(true).and(count)
    }
}

impl Transport for Socket {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.write_all(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>> {
        let (start, mut count) = (Instant::now(), None);
        while self.spins && count.is_none() && start.elapsed() < SPIN {
            count = arrived(self.stream.read(buffer))?;
            if count.is_none() {
                // The firmware may be waiting for this very core.
                std::thread::yield_now();
            }
        }
        if count.is_none() {
            count = self.sleep_for(buffer, patience)?;
        }
        self.surprises = if (start.elapsed() < SPIN) == self.spins { 0 } else { self.surprises + 1 };
        if self.surprises == 3 {
            (self.spins, self.surprises) = (!self.spins, 0);
        }
        Ok(count)
    }
}

impl Transport for Box<dyn SerialPort> {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.set_timeout(Duration::from_millis(500))?;
        self.write_all(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>> {
        self.set_timeout(patience)?;
        arrived(self.read(buffer))
    }
}

/// Keeps a terminal's Ctrl-C from a child, whose death would otherwise be taken for the device's failure.
pub fn detached(program: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(program, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(program, 0x200); // CREATE_NEW_PROCESS_GROUP
    program
}

struct Process {
    child: Child,
    input: ChildStdin,
    #[cfg(unix)]
    output: std::process::ChildStdout,
    /// Pipes cannot be read with a timeout here, so a thread reads them.
    #[cfg(not(unix))]
    output: std::sync::mpsc::Receiver<io::Result<u8>>,
}

impl Process {
    fn start(program: &mut Command) -> io::Result<Self> {
        let mut child = detached(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = (child.stdin.take().expect("it is piped"), child.stdout.take().expect("it is piped"));
        #[cfg(not(unix))]
        let output = {
            let (sender, receiver) = std::sync::mpsc::sync_channel(4096);
            std::thread::spawn(move || io::BufReader::new(output).bytes().try_for_each(|byte| sender.send(byte)));
            receiver
        };
        Ok(Self { child, input, output })
    }
}

impl Transport for Process {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.input.write_all(bytes)
    }

    #[cfg(unix)]
    fn receive(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>> {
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
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A serial port of this computer.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Port {
    pub port: String,
    pub desc: String,
}

/// The serial ports, those on USB first.
pub fn ports() -> Vec<Port> {
    let mut found = serialport::available_ports().unwrap_or_default();
    found.sort_by_key(|port| (!matches!(port.port_type, SerialPortType::UsbPort(_)), port.port_name.clone()));
    let describe = |kind: SerialPortType| match kind {
        SerialPortType::UsbPort(usb) => {
            let ids = format!("(USB {:04x}:{:04x})", usb.vid, usb.pid);
            [usb.manufacturer, usb.product, Some(ids)].into_iter().flatten().collect::<Vec<_>>().join(" ")
        }
        SerialPortType::BluetoothPort => "Bluetooth".into(),
        SerialPortType::PciPort | SerialPortType::Unknown => "serial port".into(),
    };
    found.into_iter().map(|port| Port { port: port.port_name, desc: describe(port.port_type) }).collect()
}
