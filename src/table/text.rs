//! Tables as CSV and JSON.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use polars::prelude::{AnyValue, Column};
use rayon::prelude::*;
use serde_json::Value;

use super::Frame;

/// Rows that one thread turns into text at a time.
const STRETCH: usize = 4096;

/// Text that a spreadsheet will not take for a formula.
fn as_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}

/// Writes a row of names.
pub fn write_header(sink: &mut impl Write, names: &[&str]) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(names.iter().map(|name| as_text(name).into_owned()))?;
    sink.write_all(&csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// Turns rows into text on every core, a stretch at a time, and writes them in order.
fn write_rows(sink: &mut impl Write, rows: usize, text: impl Fn(Range<usize>) -> Vec<u8> + Sync) -> io::Result<()> {
    let stretches: Vec<_> = (0..rows).step_by(STRETCH).map(|first| first..rows.min(first + STRETCH)).collect();
    if let [only] = &stretches[..] {
        return sink.write_all(&text(only.clone()));
    }
    for stretches in stretches.chunks(8 * rayon::current_num_threads()) {
        let texts: Vec<Vec<u8>> = stretches.par_iter().cloned().map(&text).collect();
        texts.iter().try_for_each(|text| sink.write_all(text))?;
    }
    Ok(())
}

/// Writes columns of numbers as CSV, in the fewest digits that read back the same. A NaN is an empty cell.
pub fn write_numbers(sink: &mut impl Write, columns: &[&[f64]]) -> io::Result<()> {
    write_rows(sink, columns[0].len(), |rows| {
        let (mut text, mut digits) = (Vec::with_capacity(rows.len() * columns.len() * 20), zmij::Buffer::new());
        for row in rows {
            for column in columns {
                text.extend(if column[row].is_nan() { "" } else { digits.format(column[row]) }.as_bytes());
                text.push(b',');
            }
            text.pop();
            text.push(b'\n');
        }
        text
    })
}

fn json(value: AnyValue) -> Value {
    match value {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(truth) => truth.into(),
        AnyValue::List(items) => items.rechunk().iter().map(json).collect(),
        _ if value.is_integer() => value.extract::<i64>().map_or_else(|| value.extract::<f64>().into(), Value::from),
        _ if value.is_float() || matches!(value, AnyValue::Decimal(..)) => value.extract::<f64>().into(),
        _ => value.str_value().into(),
    }
}

/// A value as text, and whether it is a number. A null is empty.
fn text(value: AnyValue) -> (String, bool) {
    match (value.extract::<f64>().filter(|number| value.is_float() && !number.is_finite()), json(value)) {
        (Some(number), _) => (number.to_string(), true),
        (_, Value::Null) => (String::new(), true),
        (_, Value::String(text)) => (text, false),
        (_, other) => (other.to_string(), other.is_number()),
    }
}

impl Frame {
    fn row(&self, row: usize) -> impl Iterator<Item = AnyValue<'_>> {
        self.0.columns().iter().map(move |column| column.get(row).unwrap_or(AnyValue::Null))
    }

    /// A row's values. What is not finite is null.
    pub fn json_row(&self, row: usize) -> Vec<Value> {
        self.row(row).map(json).collect()
    }

    /// A row's values as text, each with whether it is a number. A null is empty.
    pub fn text_row(&self, row: usize) -> Vec<(String, bool)> {
        self.row(row).map(text).collect()
    }

    /// Some rows of each column.
    fn cells(&self, rows: Range<usize>) -> Vec<Vec<AnyValue<'static>>> {
        let cells = |column: &Column| {
            let stretch = column.slice(rows.start as i64, rows.len()).take_materialized_series().rechunk();
            stretch.iter().map(AnyValue::into_static).collect()
        };
        self.0.columns().iter().map(cells).collect()
    }

    pub fn write_json(&self, sink: &mut impl Write) -> io::Result<()> {
        let keys: Vec<String> = self.names().into_iter().map(|name| format!("{}:", Value::from(name))).collect();
        sink.write_all(b"[")?;
        write_rows(sink, self.rows(), |rows| {
            let (mut text, columns) = (Vec::new(), self.cells(rows.clone()));
            for row in 0..rows.len() {
                text.extend(if rows.start + row == 0 { "{" } else { ",\n {" }.as_bytes());
                for (key, column) in keys.iter().zip(&columns) {
                    text.extend(key.as_bytes());
                    serde_json::to_writer(&mut text, &json(column[row].as_borrowed())).expect("memory takes any value");
                    text.push(b',');
                }
                text.pop_if(|last| *last == b',');
                text.push(b'}');
            }
            text
        })?;
        sink.write_all(b"]\n")
    }

    pub fn write_csv(&self, sink: &mut impl Write) -> io::Result<()> {
        write_header(sink, &self.names())?;
        write_rows(sink, self.rows(), |rows| {
            let (mut csv, columns) = (csv::Writer::from_writer(Vec::new()), self.cells(rows.clone()));
            let mut digits = zmij::Buffer::new();
            let written = (0..rows.len()).try_for_each(|row| {
                for column in &columns {
                    match &column[row] {
                        AnyValue::Float64(number) => csv.write_field(digits.format(*number)),
                        other => match text(other.as_borrowed()) {
                            (number, true) => csv.write_field(number),
                            (text, false) => csv.write_field(&*as_text(&text)),
                        },
                    }?;
                }
                csv.write_record(None::<&[u8]>)
            });
            written.ok().and_then(|()| csv.into_inner().ok()).expect("memory takes any value")
        })
    }
}
