//! The result of a scan or a query, as plain vectors.

use std::borrow::Cow;
use std::collections::HashMap;

use polars::prelude::{Column, DataFrame, DataType, TimeUnit};

use super::Texts;

pub struct Frame(pub(super) DataFrame);

/// What a column holds.
pub enum Holds {
    /// Numbers or Booleans.
    Numbers,
    /// Dates or durations, as whole ticks.
    Times { per_second: f64, are_dates: bool },
    /// Values of the type with this name.
    Other(String),
}

impl Frame {
    pub fn holds(&self) -> Vec<Holds> {
        let holds = |column: &Column| match column.dtype() {
            kind @ (DataType::Datetime(unit, _) | DataType::Duration(unit)) => {
                let per_second = match unit {
                    TimeUnit::Milliseconds => 1e3,
                    TimeUnit::Microseconds => 1e6,
                    TimeUnit::Nanoseconds => 1e9,
                };
                Holds::Times { per_second, are_dates: kind.is_datetime() }
            }
            kind if kind.is_primitive_numeric() || kind.is_bool() => Holds::Numbers,
            kind => Holds::Other(kind.to_string()),
        };
        self.0.columns().iter().map(holds).collect()
    }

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
}
