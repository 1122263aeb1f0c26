//! Parquet, CSV and SQL. The only user of arrow, parquet and polars.

mod dialect;
mod frame;
mod pieces;
mod reduce;
mod sql;
mod text;
mod write;

pub use frame::{Frame, Holds};
pub use pieces::{RowGroup, RowGroups, labelled};
pub use reduce::{Groups, group, quantiles};
pub use sql::{Aggregate, Filter, Rows, query, reads_files, scan};
pub use text::{write_header, write_numbers};
pub use write::{Encoding, ParquetWriter, Values, read_note};

/// A column of texts, each a place among a few.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    /// -1 is null.
    pub keys: Vec<i32>,
    pub values: Vec<std::borrow::Cow<'static, str>>,
}

impl Texts {
    #[inline(always)]
    pub fn push(&mut self, text: Option<std::borrow::Cow<'static, str>>) {
        let key = text.map_or(-1, |text| self.key(text));
        self.keys.push(key);
    }

    /// The key of a text, which is added unless it is there.
    pub fn key(&mut self, text: std::borrow::Cow<'static, str>) -> i32 {
        // A column repeats a few texts or has a new one in each row, so only the latest are worth a look.
        let recent = self.values.iter().enumerate().rev().take(16);
        let known = recent.into_iter().find(|known| std::ptr::eq(&**known.1, &*text) || *known.1 == text);
        known.map(|known| known.0).unwrap_or_else(|| {
            self.values.push(text);
            self.values.len() - 1
        }) as i32
    }

    pub fn get(&self, row: usize) -> Option<&str> {
        usize::try_from(self.keys[row]).ok().map(|key| &*self.values[key])
    }
}

/// A file's text: UTF-8, or UTF-16 with its byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, ..) => {
            let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
            Err(format!("line {line} is not UTF-8 text; save the file as UTF-8"))
        }
    }
}
