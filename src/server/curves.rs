//! The single loop's signals, as the studio draws them.

use std::sync::Mutex;

use serde::Serialize;
use utoipa::ToSchema;

use crate::lock;
use crate::report::RunView;

const BYTES_PER_ROW: usize = 56;
const NUMBERS_AT_ONCE: usize = 16;

/// A single loop's trace.
#[derive(Default, Serialize, ToSchema)]
pub struct Curves {
    pub t: Vec<f64>,
    /// The measurement.
    pub y: Vec<f64>,
    /// The command.
    pub u: Vec<f64>,
    /// The setpoint's latest value.
    pub setpoint: Option<f64>,
}

impl Curves {
    pub fn take(view: &mut RunView) -> Self {
        Self {
            t: std::mem::take(&mut view.t),
            y: view.take("measurement"),
            u: view.take("command"),
            setpoint: view.take("setpoint").pop(),
        }
    }

    /// One JSON object of these and of the fields of `more`, as serde would write it but sooner.
    pub fn json_with(&self, more: &impl Serialize) -> Vec<u8> {
        let mut text = Vec::with_capacity(BYTES_PER_ROW * (self.t.len() + 1));
        text.extend(br#"{"t":["#);
        write_times(&self.t, &mut text);
        for (start, values) in [(r#"],"y":["#, &self.y), (r#"],"u":["#, &self.u)] {
            text.extend(start.as_bytes());
            write_numbers(values, &mut text);
        }
        let more = serde_json::to_string(more).expect("replies have only text keys");
        text.extend(format!(r#"],"setpoint":{},{}"#, serde_json::json!(self.setpoint), &more[1..]).as_bytes());
        text
    }
}

/// A slider asks for the same times again and again, so the latest are kept with their text.
fn write_times(times: &[f64], text: &mut Vec<u8>) {
    static LATEST: Mutex<(Vec<f64>, Vec<u8>)> = Mutex::new((Vec::new(), Vec::new()));
    let (known, known_text) = &mut *lock(&LATEST);
    if known != times {
        times.clone_into(known);
        known_text.clear();
        write_numbers(times, known_text);
    }
    text.extend_from_slice(known_text);
}

/// Digits that are copied as soon as they are written stall the processor, so several numbers are written first.
fn write_numbers(values: &[f64], text: &mut Vec<u8>) {
    let mut buffers: [zmij::Buffer; NUMBERS_AT_ONCE] = std::array::from_fn(|_| zmij::Buffer::new());
    for values in values.chunks(NUMBERS_AT_ONCE) {
        let mut numbers = ["null"; NUMBERS_AT_ONCE];
        for ((number, buffer), &value) in numbers.iter_mut().zip(&mut buffers).zip(values) {
            if value.is_finite() {
                *number = buffer.format_finite(value);
            }
        }
        for number in &numbers[..values.len()] {
            text.extend(number.as_bytes());
            text.push(b',');
        }
    }
    text.pop_if(|last| *last == b',');
}
