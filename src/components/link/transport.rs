//! Bytes to and from a socket, a serial port or a process.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::process::Command;
use std::time::{Duration, Instant};

use serde::Serialize;
use serialport::{SerialPort, SerialPortType};

use super::Address;
use super::process::Process;
use super::stream::{Transport, arrived};

/// A reply that comes within this is worth staying awake for.
const SPIN: Duration = Duration::from_micros(120);

fn is_present(port: &str) -> bool {
    let is_it = |known: &Port| port.trim_start_matches(r"\\.\").eq_ignore_ascii_case(&known.port);
    if cfg!(windows) { ports().iter().any(is_it) } else { std::path::Path::new(port).exists() }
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
            Ok(mut port) => {
                // An ESP32 board is held in reset, or in its loader, while the two lines differ. A pseudo-terminal has neither.
                let _ = port.write_request_to_send(*dtr);
                Ok(Box::new(port))
            }
            Err(error) => Err(match error.kind() {
                serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => {
                    format!("no permission to open {port}; on Linux, join the `dialout` group and log in again")
                }
                serialport::ErrorKind::NoDevice if is_present(port) => {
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
            match Process::start(program) {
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
        // Windows counts whole milliseconds, and takes none to mean no limit.
        self.set_timeout(patience.max(Duration::from_millis(1)))?;
        arrived(self.read(buffer))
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
    // The library panics on a Linux that has no such folder, as some containers do not.
    let can_list = !cfg!(target_os = "linux") || std::path::Path::new("/sys/class/tty").is_dir();
    let mut found = can_list.then(serialport::available_ports).and_then(Result::ok).unwrap_or_default();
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
