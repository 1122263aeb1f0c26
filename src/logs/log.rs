//! Signals over time, from a CSV or Parquet file that something else wrote.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::columns::{Column, Raw, fold_name};
use super::{csv, parquet};

/// The most bytes in a log.
const MAX_BYTES: u64 = 2 << 30;

#[derive(Debug)]
pub struct Log {
    /// Seconds, rising.
    pub times: Arc<[f64]>,
    columns: Vec<(String, Column<Arc<[f64]>>)>,
}

impl Log {
    pub fn read(file: &Path) -> Result<Self, String> {
        let name = file.file_name().unwrap_or_default().display().to_string();
        Self::parse(file, &name).map_err(|why| format!("{name}: {why}"))
    }

    fn parse(file: &Path, file_name: &str) -> Result<Self, String> {
        let (mut bytes, cannot) = (Vec::new(), |error: std::io::Error| format!("cannot be read: {error}"));
        let mut opened = std::fs::File::open(file).map_err(cannot)?;
        if opened.metadata().map_err(cannot)?.len() > MAX_BYTES {
            return Err(format!("is past the limit of {} GiB", MAX_BYTES >> 30));
        }
        opened.read_to_end(&mut bytes).map_err(cannot)?;
        let Raw { mut names, mut columns, time: (place, per_second), lines } = match &bytes[..] {
            [b'P', b'A', b'R', b'1', ..] => parquet::read(file)?,
            [b'P', b'K', 3, 4, ..] => return Err("is a workbook or an archive; save it as CSV".into()),
            _ => csv::read(&encoding_rs::UTF_8.decode(&bytes).0)?,
        };
        names.remove(place);
        let times = columns.remove(place)?;
        if let Some(row) = times.windows(2).position(|pair| pair[1] <= pair[0]) {
            let place = lines.get(row + 1).map_or(format!("row {}", row + 2), |line| format!("line {line}"));
            let how = if times[row + 1] < times[row] { "runs backwards" } else { "stands still" };
            return Err(format!(
                "{place}: time {how}, from {} to {}; a log holds one run, in order",
                times[row],
                times[row + 1]
            ));
        }
        if times.len() < 2 {
            return Err("has under two rows".into());
        }
        let mut log = Self { times: times.iter().map(|time| time / per_second).collect(), columns: Vec::new() };
        for (name, column) in names.iter().zip(columns) {
            let folded = Some(fold_name(name)).filter(|folded| folded != "t").unwrap_or("T".into());
            match log.columns.iter_mut().find(|known| known.0 == folded) {
                Some(known) => known.1 = Err(format!("{file_name}: two columns are called `{folded}`; rename one")),
                None if folded.is_empty() => {}
                None => log.columns.push((folded, column.map(Arc::from).map_err(|why| format!("{file_name}: {why}")))),
            }
        }
        Ok(log)
    }

    /// The names of its columns but the time, folded.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.0.as_str())
    }

    pub fn find(&self, name: &str) -> Option<Result<&Arc<[f64]>, &str>> {
        let folded = fold_name(name);
        let column = self.columns.iter().find(|column| column.0 == folded || column.0 == name)?;
        Some(column.1.as_ref().map_err(String::as_str))
    }
}
