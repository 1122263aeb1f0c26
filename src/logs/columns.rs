//! A log's columns, and what their names tell.

/// A column's values, or why they cannot be used. That matters only if a plan asks for the column.
pub(super) type Column<Values = Vec<f64>> = Result<Values, String>;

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
