//! The host's side of the line protocol, over any transport.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::stream::Transport;
use super::transport;
use super::{Address, Link};

/// The most bytes in a line from a device.
const LONGEST_LINE: usize = 4096;
/// The most characters in a number to a device.
const LONGEST_NUMBER: usize = 24;
/// How often a wait looks up to see if the campaign was stopped.
const STOP_POLL: Duration = Duration::from_millis(50);
/// How long a booting device has to answer before it is asked again.
const BOOT_RETRY: Duration = Duration::from_millis(250);
/// Opening a serial port resets an Arduino, and a Mega's bootloader then stays for as long as bytes arrive. It leaves
/// after about a second of silence, or after 9 s if it has heard anything. So the host first keeps silent, and once
/// it has asked in vain for a while, it keeps silent for long.
const FIRST_SILENCE: Duration = Duration::from_secs(2);
const ASKS_FOR: Duration = Duration::from_secs(5);
const LONG_SILENCE: Duration = Duration::from_secs(10);

const ECHOES: &str = "echoes what it is sent; turn off the echo in its firmware, its shell or its adapter";

/// What a device did in place of answering.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Misbehaviour {
    #[error("did not answer within {0:?}{1}; check its power, its baud rate and `timeout`")]
    Silent(Duration, String),
    #[error("closed the link{0}; check its cable, and that it has not crashed")]
    Closed(String),
    #[error("answered {0}, not {1}")]
    Wrong(String, String),
    #[error("{ECHOES}")]
    Echo,
    #[error("sent {0} after its answer; it must send one line for each request")]
    Surplus(String),
    #[error("sent over {LONGEST_LINE} bytes with no end of line, beginning {0}; check its baud rate")]
    Endless(String),
}

pub(super) fn quote(bytes: &[u8]) -> String {
    format!("\"{}\"{}", bytes[..bytes.len().min(80)].escape_ascii(), if bytes.len() > 80 { ".." } else { "" })
}

/// Appends a number as small parsers can read it: 9 significant digits, and no exponent up to 1e15.
pub(super) fn write_number(line: &mut String, value: f64) {
    let start = line.len();
    let _ = write!(line, "{value:.8e}");
    let exponent: i32 = line[start..].rsplit('e').next().and_then(|digits| digits.parse().ok()).unwrap_or(0);
    if value.abs() > 1e15 {
        return;
    }
    let rounded: f64 = line[start..].parse().unwrap_or(value);
    line.truncate(start);
    let room = LONGEST_NUMBER - "-0.".len();
    if 8 - exponent <= room as i32 {
        let _ = write!(line, "{}", rounded + 0.0);
    } else {
        let text = format!("{value:.room$}");
        line.push_str(if text.ends_with(&"0".repeat(room)) { "0" } else { text.trim_end_matches('0') });
    }
}

/// The numbers of a reply, if it has exactly as many as `values` and all are finite.
pub fn read_numbers(line: &[u8], values: &mut [f64]) -> Option<()> {
    let mut words = str::from_utf8(line).ok()?.split([' ', '\t']).filter(|word| !word.is_empty());
    for value in values {
        *value = words.next()?.parse().ok().filter(|number: &f64| number.is_finite())?;
    }
    words.next().is_none().then_some(())
}

/// Whether each number of a reply has two decimals, as Arduino's `print` gives by default.
pub(super) fn has_two_decimals(line: &[u8]) -> bool {
    line.split(u8::is_ascii_whitespace).all(|word| matches!(word, [] | [.., b'.', b'0'..=b'9', b'0'..=b'9']))
}

/// A device that has booted and is in step.
pub struct Session {
    transport: Box<dyn Transport>,
    timeout: Duration,
    stop: Arc<AtomicBool>,
    /// Bytes received and not yet taken as a line.
    pending: Vec<u8>,
    /// The latest line.
    line: Vec<u8>,
    pub identity: String,
    pub has_run: bool,
}

impl Session {
    pub fn open(address: &Address, link: &Link, stop: &Arc<AtomicBool>) -> Result<Self, String> {
        Self::over(transport::open(address, link.boot_timeout)?, link, stop).map_err(|why| format!("{address} {why}"))
    }

    pub fn over(transport: Box<dyn Transport>, link: &Link, stop: &Arc<AtomicBool>) -> Result<Self, String> {
        let mut session = Self {
            transport,
            timeout: link.timeout,
            stop: stop.clone(),
            pending: Vec::new(),
            line: Vec::new(),
            identity: String::new(),
            has_run: false,
        };
        session
            .boot(link.boot_timeout, matches!(link.addresses.first(), Some(Address::Serial { .. })))
            .map(|()| session)
    }

    /// Repeats `R` until the device answers, then lets everything that it still has to say go by.
    fn boot(&mut self, patience: Duration, has_bootloader: bool) -> Result<(), String> {
        let (start, mut attempts, mut heard) = (Instant::now(), 0, Vec::new());
        // A bootloader prints no line, so one ends the silence.
        if has_bootloader && self.read_line(start + FIRST_SILENCE.min(patience / 2)).is_ok() {
            heard.extend(self.line.iter().chain(b"\n"));
        }
        'asking: loop {
            let left = patience.saturating_sub(start.elapsed());
            if left.is_zero() || self.stop.load(Ordering::Relaxed) {
                heard.append(&mut self.pending);
                if heard.split(|&byte| byte == b'\n').any(|line| line == b"R") {
                    return Err(ECHOES.into());
                }
                let said = if heard.is_empty() { "nothing".into() } else { quote(&heard) };
                return Err(format!(
                    "did not answer `R` with `OK` within {patience:?}, and sent {said}; check its power, its baud rate, its firmware and `boot_timeout`"
                ));
            }
            self.send("R\n").map_err(|why| why.to_string())?;
            attempts += 1;
            let is_stuck = has_bootloader && heard.is_empty() && start.elapsed() > ASKS_FOR && left > LONG_SILENCE;
            let deadline = Instant::now() + if is_stuck { LONG_SILENCE } else { BOOT_RETRY.min(left) };
            while Instant::now() < deadline {
                match self.read_line(deadline) {
                    Ok(()) if is_ok_after_noise(&self.line) => break 'asking,
                    Ok(()) if heard.len() < 80 => heard.extend(self.line.iter().chain(b"\n")),
                    Ok(()) => {}
                    Err(closed @ Misbehaviour::Closed(_)) => return Err(format!("did not start: it {closed}")),
                    Err(Misbehaviour::Endless(_)) => heard = std::mem::take(&mut self.pending),
                    Err(_) => break,
                }
            }
        }
        let quiet = Duration::from_millis(if attempts == 1 && heard.is_empty() { 5 } else { 100 });
        let limit = Instant::now() + patience;
        while Instant::now() < limit && self.read_line(Instant::now() + quiet).is_ok() {}
        self.pending.clear();

        // A slow device may still owe an answer to each attempt. Its answer to `I` comes after them all.
        self.send("I\n").map_err(|why| why.to_string())?;
        for _ in 0..attempts {
            if self.read_line(Instant::now() + self.timeout).is_err() {
                break;
            }
            if self.line.trim_ascii() == b"I" {
                return Err(ECHOES.into());
            }
            if self.line.trim_ascii() != b"OK" {
                if !self.line.starts_with(b"ERR") {
                    self.identity = self.line.trim_ascii().escape_ascii().take(200).map(char::from).collect();
                }
                break;
            }
        }
        Ok(())
    }

    fn send(&mut self, request: &str) -> Result<(), Misbehaviour> {
        self.transport.send(request.as_bytes()).map_err(|error| Misbehaviour::Closed(format!(" ({error})")))
    }

    /// Takes the next line, less its ending. One deadline covers all of it.
    fn read_line(&mut self, deadline: Instant) -> Result<(), Misbehaviour> {
        let mut buffer = [0; 256];
        loop {
            if let Some(end) = self.pending.iter().position(|&byte| byte == b'\n') {
                self.line.clear();
                self.line.extend(self.pending.drain(..=end).take(end));
                self.line.pop_if(|last| *last == b'\r');
                return Ok(());
            }
            let so_far = |pending: &[u8]| {
                if pending.is_empty() { String::new() } else { format!(" after sending {}", quote(pending)) }
            };
            if self.pending.len() > LONGEST_LINE {
                return Err(Misbehaviour::Endless(quote(&self.pending)));
            }
            let left = deadline.saturating_duration_since(Instant::now());
            match self.transport.receive(&mut buffer, left.min(STOP_POLL)) {
                Ok(Some(0)) => return Err(Misbehaviour::Closed(so_far(&self.pending))),
                Ok(Some(count)) => self.pending.extend(&buffer[..count]),
                Ok(None) if left > STOP_POLL && !self.stop.load(Ordering::Relaxed) => {}
                Ok(None) => return Err(Misbehaviour::Silent(self.timeout, so_far(&self.pending))),
                Err(error) => return Err(Misbehaviour::Closed(format!("{} ({error})", so_far(&self.pending)))),
            }
        }
    }

    /// Sends a line, with its ending, and returns the one line that answers it.
    pub fn ask(&mut self, request: &str) -> Result<&[u8], Misbehaviour> {
        self.send(request)?;
        self.read_line(Instant::now() + self.timeout)?;
        if self.line.trim_ascii() == request.trim_end().as_bytes() {
            return Err(Misbehaviour::Echo);
        }
        if self.pending.is_empty() {
            return Ok(&self.line);
        }
        Err(Misbehaviour::Surplus(format!("{}, on top of {},", quote(&self.pending), quote(&self.line))))
    }

    pub fn latest_line(&self) -> &[u8] {
        &self.line
    }

    pub fn command(&mut self, request: &str) -> Result<&[u8], Misbehaviour> {
        let reply = self.ask(request)?;
        if reply.trim_ascii() == b"OK" { Ok(reply) } else { Err(Misbehaviour::Wrong(quote(reply), "`OK`".into())) }
    }
}

/// Whether a line is `OK`, perhaps after telnet's bytes or the noise of a reset.
fn is_ok_after_noise(line: &[u8]) -> bool {
    let before = line.trim_ascii().strip_suffix(b"OK");
    before.is_some_and(|before| matches!(before, [] | [.., 0xff, _, _] | [.., 0..0x20 | 0x7f..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_plain_decimals_that_small_parsers_read() {
        for (value, wanted) in [
            (5e-5, "0.00005"),
            (-0.0, "0"),
            (100.0, "100"),
            (2.0 / 3.0, "0.666666667"),
            (0.999_999_999_9, "1"),
            (123_456_789_012.0, "123456789000"),
            (1e15, "1000000000000000"),
            (-2.5e20, "-2.50000000e20"),
            (-1.234_567_89e-13, "-0.000000000000123456789"),
            (-1.234_567_89e-17, "-0.000000000000000012346"),
            (-1e-40, "0"),
        ] {
            let mut line = String::new();
            write_number(&mut line, value);
            assert_eq!(line, wanted);
        }
    }

    #[test]
    fn a_reply_is_exactly_so_many_finite_numbers() {
        let mut values = [0.0; 2];
        assert_eq!(read_numbers(b" 1.5e+00  -2", &mut values).map(|()| values), Some([1.5, -2.0]));
        for reply in ["", "1", "1 2 3", "1 nan", "inf 1", "1 ovf", "1,5 2", "1 1e999", "T 1 2"] {
            assert_eq!(read_numbers(reply.as_bytes(), &mut values), None, "{reply}");
        }
    }
}
