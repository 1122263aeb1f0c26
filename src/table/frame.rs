//! The result of a scan or a query, as plain vectors or as text.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};

use polars::prelude::{AnyValue, Column, DataFrame, DataType};
use serde_json::Value;

use super::Texts;

pub struct Frame(pub(super) DataFrame);

/// Text that a spreadsheet will not take for a formula.
fn as_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}

/// Writes columns of numbers in the fewest digits that read back the same. A NaN is an empty cell.
pub fn write_csv(sink: &mut impl Write, names: &[&str], columns: &[&[f64]]) -> io::Result<()> {
    let mut csv = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(sink);
    csv.write_record(names.iter().map(|name| as_text(name).into_owned())).map_err(plain)?;
    let mut digits = zmij::Buffer::new();
    for row in 0..columns[0].len() {
        for column in columns {
            csv.write_field(if column[row].is_nan() { "" } else { digits.format(column[row]) }).map_err(plain)?;
        }
        csv.write_record(None::<&[u8]>).map_err(plain)?;
    }
    csv.flush()
}

/// Unlike `into`, this keeps the error's kind, by which a closed pipe is known.
fn plain(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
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

impl Frame {
    pub fn rows(&self) -> usize {
        self.0.height()
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.columns().iter().map(|column| column.name().as_str()).collect()
    }

    fn column(&self, name: &str, kind: &DataType) -> Result<Column, String> {
        self.0.column(name).and_then(|column| column.strict_cast(kind)).map_err(|error| error.to_string())
    }

    /// A null is a NaN.
    pub fn floats(&self, name: &str) -> Result<Vec<f64>, String> {
        let column = self.column(name, &DataType::Float64)?;
        let mut values = Vec::with_capacity(self.rows());
        for chunk in column.f64().map_err(|error| error.to_string())?.downcast_iter() {
            match chunk.validity() {
                None => values.extend_from_slice(chunk.values()),
                Some(_) => values.extend(chunk.iter().map(|value| value.copied().unwrap_or(f64::NAN))),
            }
        }
        Ok(values)
    }

    pub fn integers(&self, name: &str) -> Result<Vec<i64>, String> {
        let column = self.column(name, &DataType::Int64)?;
        if column.has_nulls() {
            return Err(format!("the column `{name}` has nulls"));
        }
        Ok(column
            .i64()
            .map_err(|error| error.to_string())?
            .downcast_iter()
            .map(|chunk| chunk.values().as_slice())
            .collect::<Vec<_>>()
            .concat())
    }

    pub fn texts(&self, name: &str) -> Result<Texts, String> {
        let column = self.column(name, &DataType::String)?;
        let (mut texts, mut keys, mut latest) = (Texts::default(), HashMap::new(), (None, -1));
        for text in column.str().map_err(|error| error.to_string())?.iter() {
            if text != latest.0 {
                let mut key = |text| {
                    *keys.entry(text).or_insert_with(|| {
                        texts.values.push(Cow::Owned(String::from(text)));
                        texts.values.len() as i32 - 1
                    })
                };
                latest = (text, text.map_or(-1, &mut key));
            }
            texts.keys.push(latest.1);
        }
        Ok(texts)
    }

    fn row(&self, row: usize) -> impl Iterator<Item = AnyValue<'_>> {
        self.0.columns().iter().map(move |column| column.get(row).unwrap_or(AnyValue::Null))
    }

    /// A row's values. What is not finite is null.
    pub fn json_row(&self, row: usize) -> Vec<Value> {
        self.row(row).map(json).collect()
    }

    /// A row's values as text, each with whether it is a number. A null is empty.
    pub fn text_row(&self, row: usize) -> Vec<(String, bool)> {
        let text = |value: AnyValue| match (
            value.extract::<f64>().filter(|number| value.is_float() && !number.is_finite()),
            json(value),
        ) {
            (Some(number), _) => (number.to_string(), true),
            (_, Value::Null) => (String::new(), true),
            (_, Value::String(text)) => (text, false),
            (_, other) => (other.to_string(), other.is_number()),
        };
        self.row(row).map(text).collect()
    }

    pub fn write_json(&self, sink: &mut impl Write) -> io::Result<()> {
        let names = self.names();
        sink.write_all(b"[")?;
        for row in 0..self.rows() {
            sink.write_all(if row == 0 { b"" } else { b",\n " })?;
            serde_json::to_writer(&mut *sink, &names.iter().copied().zip(self.json_row(row)).collect::<Value>())?;
        }
        sink.write_all(b"]\n")
    }

    pub fn write_csv(&self, sink: &mut impl Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(sink);
        csv.write_record(self.names().iter().map(|name| as_text(name).into_owned())).map_err(plain)?;
        for row in 0..self.rows() {
            let cells = self
                .text_row(row)
                .into_iter()
                .map(|(text, is_number)| if is_number { text } else { as_text(&text).into_owned() });
            csv.write_record(cells).map_err(plain)?;
        }
        csv.flush()
    }
}
