//! Signals over time, from a CSV or Parquet file that something else wrote.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::{DataType, TimeUnit};

use super::{Filter, log_csv, scan};

/// The most bytes in a log.
const MAX_BYTES: u64 = 2 << 30;

/// A column's values, or why they cannot be used. That matters only if a plan asks for the column.
pub(super) type Column<Values = Vec<f64>> = Result<Values, String>;

#[derive(Debug)]
pub struct Log {
    /// Seconds, rising.
    pub times: Arc<[f64]>,
    columns: Vec<(String, Column<Arc<[f64]>>)>,
}

/// A file's columns before one is known to be the time.
pub(super) struct Raw {
    pub names: Vec<String>,
    pub columns: Vec<Column>,
    /// The place of the time, and how many of its unit make a second.
    pub time: (usize, f64),
    /// The line of each row, if the file has lines.
    pub lines: Vec<u64>,
}

/// A column's name without its unit in brackets, its letter case or its spaces: `Motor Speed (rpm)` is `motor_speed`.
pub fn fold_name(name: &str) -> String {
    let bare = name.split(['(', '[']).next().filter(|bare| !bare.trim().is_empty()).unwrap_or(name);
    words(bare).join("_")
}

fn words(text: &str) -> Vec<String> {
    text.to_lowercase()
        .split(|c: char| !c.is_alphanumeric() && c != '.' && c != char::REPLACEMENT_CHARACTER)
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// How many of a unit of time make a second.
pub(super) fn per_second(unit: &str) -> Option<f64> {
    Some(match words(unit).concat().as_str() {
        "s" | "sec" | "secs" | "seconds" => 1.0,
        "ms" | "msec" | "millis" | "milliseconds" => 1e3,
        "us" | "µs" | "μs" | "micros" | "microseconds" => 1e6,
        "ns" | "nanoseconds" => 1e9,
        "min" | "minutes" => 1.0 / 60.0,
        "h" | "hours" => 1.0 / 3600.0,
        _ => return None,
    })
}

/// The place of the time among a header's names, and how many of its unit make a second.
pub(super) fn time_column<'a>(names: impl Iterator<Item = &'a str>) -> Result<(usize, f64), String> {
    let unit = |name: &str| match &words(name)[..] {
        [word, unit @ ..] if matches!(word.as_str(), "t" | "time" | "timestamp" | "datetime" | "elapsed") => match unit
        {
            [] => Some(1.0),
            [unit] | [_, unit] => per_second(unit),
            _ => None,
        },
        [unit] if unit.len() > 3 => per_second(unit),
        _ => None,
    };
    let found: Vec<_> = names.enumerate().filter_map(|(place, name)| Some((place, name, unit(name)?))).collect();
    // A capital T beside a time is a temperature or a torque.
    let times: Vec<_> = found
        .iter()
        .filter(|time| found.len() == 1 || !time.1.trim().starts_with('T') || words(time.1)[0] != "t")
        .collect();
    match (&times[..], times.iter().find(|time| time.1.trim() == "t")) {
        ([(place, _, unit)], _) | (_, Some((place, _, unit))) => Ok((*place, *unit)),
        ([first, second, ..], _) => {
            Err(format!("both `{}` and `{}` could be the time; call the right one `t`", first.1, second.1))
        }
        ([], _) => {
            Err("no column is the time; call it `t` or `time`, with a unit such as `time (ms)` if it is not in seconds"
                .into())
        }
    }
}

fn parquet(file: &Path) -> Result<Raw, String> {
    let frame = scan(&[file.to_owned()], &[], Filter::All)?;
    let read = |column: &polars::prelude::Column| {
        let name = column.name();
        if let DataType::Datetime(unit, _) | DataType::Duration(unit) = column.dtype() {
            let per_second = match unit {
                TimeUnit::Milliseconds => 1e3,
                TimeUnit::Microseconds => 1e6,
                TimeUnit::Nanoseconds => 1e9,
            };
            let ticks = frame.integers(name)?;
            let start = if column.dtype().is_datetime() { ticks.first().copied().unwrap_or(0) } else { 0 };
            return Ok(ticks.iter().map(|tick| tick.saturating_sub(start) as f64 / per_second).collect());
        }
        if !column.dtype().is_primitive_numeric() && !column.dtype().is_bool() {
            return Err(format!("`{name}` holds {}, not plain numbers", column.dtype()));
        }
        let values = frame.floats(name)?;
        match values.iter().position(|value| !value.is_finite()) {
            Some(row) => Err(format!("row {}: `{name}` has a gap", row + 1)),
            None => Ok(values),
        }
    };
    let (names, columns) = (frame.names(), frame.0.columns().iter().map(read).collect());
    let (place, unit) = time_column(names.iter().copied())?;
    Ok(Raw {
        time: (place, if frame.0.columns()[place].dtype().is_temporal() { 1.0 } else { unit }),
        names: names.into_iter().map(Into::into).collect(),
        columns,
        lines: Vec::new(),
    })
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
            [b'P', b'A', b'R', b'1', ..] => parquet(file)?,
            [b'P', b'K', 3, 4, ..] => return Err("is a workbook or an archive; save it as CSV".into()),
            _ => log_csv::read(&encoding_rs::UTF_8.decode(&bytes).0)?,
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
