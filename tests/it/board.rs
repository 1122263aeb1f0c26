//! A PID board of its own making, with one fault of a real one, on a socket or a pseudo-terminal.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

const FAULT_TICK: u32 = 40;

/// Sees each request before it is answered.
type Spy = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub struct FakeBoard {
    fault: String,
    spy: Spy,
}

impl FakeBoard {
    pub fn new(fault: &str) -> Self {
        Self { fault: fault.into(), spy: Arc::new(|_| {}) }
    }

    pub fn spied(self, spy: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { spy: Arc::new(spy), ..self }
    }

    /// The board, and every request that it gets.
    pub fn recorded(self) -> (Self, Arc<Mutex<Vec<String>>>) {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        (self.spied(move |request| log.lock().unwrap().push(request.into())), requests)
    }

    /// Serves any number of clients at once, and returns the port.
    pub fn listen(self) -> u16 {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            for link in listener.incoming().flatten() {
                let board = self.clone();
                link.set_nodelay(true).unwrap();
                thread::spawn(move || board.serve(&link, &link));
            }
        });
        port
    }

    /// Serves a new pseudo-terminal, and returns its path.
    pub fn plug_in(self) -> String {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let path = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        // While this end is open too, the master waits for a host and does not see a hang-up.
        let held = rustix::fs::open(
            &path,
            rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC,
            rustix::fs::Mode::empty(),
        )
        .unwrap();
        let mut raw = tcgetattr(&held).unwrap();
        raw.make_raw();
        tcsetattr(&held, OptionalActions::Now, &raw).unwrap();
        thread::spawn(move || {
            let (master, _held) = (File::from(master), held);
            self.serve(&master, &master)
        });
        path
    }

    fn serve(&self, input: impl Read, mut output: impl Write) -> std::io::Result<()> {
        let fault = self.fault.as_str();
        let mut gains = HashMap::from([("kp", 2.0), ("ki", 1.0), ("kd", 0.05), ("out_max", 10.0)]);
        let (mut integral, mut before, mut setpoint, mut ticks, mut first_heard) = (0.0, 0.0, 0.0, 0, None);
        let mut greeting: &[u8] = match fault {
            "slow_boot" => b"\x00\xfe\x8cboot v1\r\n",
            "telnet" => b"\xff\xfb\x01\xff\xfb\x03",
            _ => b"",
        };
        let number = |word: &str| {
            if fault == "no_exponents" { word.split(['e', 'E']).next().unwrap() } else { word }.parse::<f64>().unwrap()
        };
        for line in BufReader::new(input).lines() {
            let line = line?;
            (self.spy)(&line);
            if fault == "mute"
                || fault == "slow_boot"
                    && first_heard.get_or_insert_with(Instant::now).elapsed() < Duration::from_millis(1500)
            {
                continue;
            }
            let mut reply = b"OK\r\n".to_vec();
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["R"] => (integral, before) = (0.0, 0.0),
                ["S", value] => setpoint = number(value),
                ["P", name, value] if gains.contains_key(name) => *gains.get_mut(name).unwrap() = number(value),
                ["T", measurement, dt] => {
                    let (error, dt) = (setpoint - number(measurement), number(dt));
                    let wanted = gains["kp"] * error
                        + gains["ki"] * (integral + error * dt)
                        + gains["kd"] * (error - before) / dt;
                    let command = wanted.clamp(-gains["out_max"], gains["out_max"]);
                    (integral, before, ticks) =
                        (integral + error * dt * f64::from(command == wanted), error, ticks + 1);
                    reply = format!("{command:.8e}\r\n").into_bytes();
                    reply = match if ticks == FAULT_TICK { fault } else { "" } {
                        "nan" => b"nan\n".to_vec(),
                        "ovf" => b"ovf\r\n".to_vec(),
                        "empty" => b"\r\n".to_vec(),
                        "reboot" => b"\x00\xfeboot v1\r\n".to_vec(),
                        "echo" => format!("{line}\n").into_bytes(),
                        "endless" => vec![b'1'; 10_000],
                        "silent" => Vec::new(),
                        "surplus" => reply.repeat(2),
                        "unplugged" => return output.write_all(&reply[..4]),
                        "pieces" => {
                            output.write_all(&reply[..4])?;
                            thread::sleep(Duration::from_millis(50));
                            reply[4..].to_vec()
                        }
                        _ => reply,
                    };
                }
                _ => reply = b"ERR unknown\r\n".to_vec(),
            }
            output.write_all(&[std::mem::take(&mut greeting), &reply].concat())?;
        }
        Ok(())
    }
}
