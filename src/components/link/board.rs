//! The virtual board: the built-in PID behind the line protocol, on a local port.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use crate::components::pid::ScalarPid;

const LONGEST_LINE: u64 = 256;
const MOST_CLIENTS: usize = 64;

/// Serves until it is dropped. Each client gets a controller of its own.
pub struct VirtualBoard {
    pub port: u16,
    stop: Arc<AtomicBool>,
    acceptor: Option<JoinHandle<()>>,
}

impl VirtualBoard {
    /// Starts on a port of the loopback address; 0 picks a free one.
    pub fn start(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (port, stop) = (listener.local_addr()?.port(), Arc::new(AtomicBool::new(false)));
        let stopped = stop.clone();
        let acceptor = thread::spawn(move || {
            let mut clients: Vec<Weak<TcpStream>> = Vec::new();
            for client in listener.incoming().take_while(|_| !stopped.load(Ordering::Relaxed)).flatten().map(Arc::new) {
                clients.retain(|client| client.strong_count() > 0);
                if clients.len() < MOST_CLIENTS {
                    clients.push(Arc::downgrade(&client));
                    thread::spawn(move || serve(&client));
                }
            }
            for client in clients.iter().filter_map(Weak::upgrade) {
                let _ = client.shutdown(Shutdown::Both);
            }
        });
        Ok(Self { port, stop, acceptor: Some(acceptor) })
    }
}

impl Drop for VirtualBoard {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        // Only a connection wakes the acceptor.
        if let (Ok(_waker), Some(acceptor)) =
            (TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)), self.acceptor.take())
        {
            let _ = acceptor.join();
        }
    }
}

fn serve(mut client: &TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (mut requests, mut line) = (BufReader::new(client), Vec::new());
    let (mut pid, mut setpoint) = (ScalarPid::default(), 0.0);
    while requests.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
        let reply = if line.ends_with(b"\n") {
            answer(&String::from_utf8_lossy(&line), &mut pid, &mut setpoint)
        } else {
            requests.skip_until(b'\n')?;
            Err("line too long")
        };
        client.write_all((reply.unwrap_or_else(|why| format!("ERR {why}")) + "\n").as_bytes())?;
        line.clear();
    }
    Ok(())
}

fn answer(request: &str, pid: &mut ScalarPid, setpoint: &mut f64) -> Result<String, &'static str> {
    let number = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("bad number");
    match request.split_whitespace().collect::<Vec<_>>()[..] {
        ["T", measurement, dt] => {
            let dt = Some(number(dt)?).filter(|&dt| dt > 0.0).ok_or("dt must be above zero")?;
            return Ok(format!("{:?}", pid.update(*setpoint, number(measurement)?, dt)));
        }
        ["I"] => return Ok(format!("xiloop virtual board {}", env!("CARGO_PKG_VERSION"))),
        ["R"] => pid.reset(),
        ["S", value] => *setpoint = number(value)?,
        ["P", "kp", value] => pid.kp = number(value)?,
        ["P", "ki", value] => pid.ki = number(value)?,
        ["P", "kd", value] => pid.kd = number(value)?,
        ["P", "out_max", value] => (pid.out_max, pid.out_min) = (number(value)?, None),
        ["P", "out_min", value] => pid.out_min = Some(number(value)?),
        ["P", _, _] => return Err("unknown parameter"),
        _ => return Err("unknown request"),
    }
    Ok("OK".into())
}
