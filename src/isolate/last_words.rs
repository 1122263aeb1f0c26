//! What a child printed last, and what a sanitizer found if that is among it.

use std::io::Read;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::lock;

/// The bytes that are kept, which hold a sanitizer's whole report, and the characters of them that are quoted.
const KEPT: usize = 1 << 16;
const QUOTED: usize = 400;

/// A program that the code started may hold the pipe open for ever.
const PATIENCE: Duration = Duration::from_millis(250);

/// Leaks are no finding, since firmware never ends. The format is the one that [`place_of_frame`] reads.
pub const ADDRESS_SANITIZER_OPTIONS: &str =
    "detect_leaks=0:allow_addr2line=1:malloc_context_size=0:print_legend=0:stack_trace_format='frame at %s:%l'";

pub struct LastWords {
    kept: Arc<Mutex<Vec<u8>>>,
    /// It is closed once the pipe is.
    reading: Receiver<()>,
}

/// A file and line with no folder.
fn shortened(place: &str) -> &str {
    place.rsplit('/').next().unwrap_or(place)
}

/// The file and line of a frame, unless it has none or is the sanitizer's own.
fn place_of_frame(line: &str) -> Option<&str> {
    let is_foreign =
        |place: &&str| place.ends_with(":0") || place.contains("/libsanitizer/") || place.contains("/compiler-rt/");
    line.strip_prefix("frame at ").filter(|place| !is_foreign(place)).map(shortened)
}

/// As in "at pid.c:5:28: signed integer overflow".
pub fn finding(printed: &str) -> Option<String> {
    if let Some((_, report)) = printed.rsplit_once("ERROR: AddressSanitizer: ") {
        let first = report.lines().next()?;
        let what = [" on ", " (", ": "].iter().fold(first, |text, end| text.split(end).next().unwrap_or(text));
        let place = report.lines().find_map(place_of_frame).unwrap_or("an unknown line");
        return Some(format!("at {place}: {what}"));
    }
    let (place, what) = printed.lines().rev().find_map(|line| line.split_once(": runtime error: "))?;
    Some(format!("at {}: {what}", shortened(place)))
}

/// The end of a message, which quotes the last of what was printed.
pub fn quotation(printed: &str) -> String {
    let printed = printed.trim();
    let start = printed.char_indices().rev().nth(QUOTED - 1).map_or(0, |(start, _)| start);
    if printed.is_empty() { String::new() } else { format!("; it last printed {:?}", &printed[start..]) }
}

impl LastWords {
    pub fn of(mut output: impl Read + Send + 'static) -> Self {
        let (kept, (closer, reading)) = (Arc::<Mutex<Vec<u8>>>::default(), mpsc::channel());
        let shared = kept.clone();
        thread::spawn(move || {
            let (mut buffer, _closer) = ([0; 1 << 14], closer);
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                let mut kept = lock(&shared);
                kept.extend(&buffer[..count]);
                if kept.len() > 2 * KEPT {
                    kept.drain(..KEPT);
                }
            }
        });
        Self { kept, reading }
    }

    /// Those of a child that has ended.
    pub fn text(&self) -> String {
        let _closed = self.reading.recv_timeout(PATIENCE);
        String::from_utf8_lossy(&lock(&self.kept)).into()
    }
}
