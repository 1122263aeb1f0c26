//! A log in a Parquet file.

use std::path::Path;

use super::columns::{Raw, time_column};
use crate::table::{Filter, Holds, scan};

pub(super) fn read(file: &Path) -> Result<Raw, String> {
    let frame = scan(&[file.to_owned()], &[], Filter::All)?;
    let names = frame.names();
    let holds = frame.holds();
    let read = |(name, holds): (&&str, &Holds)| match *holds {
        Holds::Times { per_second, are_dates } => {
            let ticks = frame.integers(name)?;
            let start = if are_dates { ticks.first().copied().unwrap_or(0) } else { 0 };
            Ok(ticks.iter().map(|tick| tick.saturating_sub(start) as f64 / per_second).collect())
        }
        Holds::Other(ref kind) => Err(format!("`{name}` holds {kind}, not plain numbers")),
        Holds::Numbers => {
            let values = frame.floats(name)?;
            match values.iter().position(|value| !value.is_finite()) {
                Some(row) => Err(format!("row {}: `{name}` has a gap", row + 1)),
                None => Ok(values),
            }
        }
    };
    let (place, unit) = time_column(names.iter().copied())?;
    Ok(Raw {
        time: (place, if matches!(holds[place], Holds::Numbers) { unit } else { 1.0 }),
        columns: names.iter().zip(&holds).map(read).collect(),
        names: names.into_iter().map(Into::into).collect(),
        lines: Vec::new(),
    })
}
