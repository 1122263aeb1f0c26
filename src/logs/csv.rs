//! A log as people and spreadsheets save it: any usual separator, a title above the header, decimal commas.

use chrono::{DateTime, NaiveDateTime, NaiveTime};
use csv::{Reader, ReaderBuilder, StringRecord};

use super::columns::{Column, Raw, per_second, time_column};

/// The header must be among this many first rows.
const TITLE_ROWS: usize = 200;

const MARKS: [char; 2] = ['.', ','];

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Whether a row is empty or a comment. A spreadsheet's error, such as `#N/A` before a row's numbers, is no comment.
fn is_blank(row: &StringRecord) -> bool {
    let is_error = || {
        row[0].ends_with(['!', '?']) && !row[0].contains(char::is_lowercase)
            || ["#N/A", "#NV", "#N/D", "#N/B"].contains(&&row[0])
    };
    let is_data =
        || !row[0].contains(' ') && (is_error() || row.iter().skip(1).any(|cell| number(cell.trim()).is_some()));
    row.iter().all(|cell| cell.trim().is_empty()) || row[0].starts_with('#') && !is_data()
}

/// How a cell writes its number.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    /// With this one of [`MARKS`] as its decimal mark.
    Decimal(usize),
    /// As `1,234` or `1.234`, where the mark could also part thousands. It is read as a decimal mark.
    Either(usize),
}

/// Whether digits are parted in threes by a mark.
fn is_grouped(whole: &str, mark: char) -> bool {
    let mut groups = whole.trim_start_matches(['-', '+']).split(mark);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads =
        groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && digits(first) && !first.starts_with('0'));
    leads && groups.all(|group| group.len() == 3 && digits(group))
}

fn number(cell: &str) -> Option<(f64, Style)> {
    let finite = |text: &str| text.parse::<f64>().ok().filter(|value| value.is_finite());
    if let Some(value) = finite(cell) {
        let either = cell.len() > 4 && cell.as_bytes()[cell.len() - 4] == b'.' && is_grouped(cell, '.');
        return Some((
            value,
            if either {
                Style::Either(0)
            } else if cell.contains('.') {
                Style::Decimal(0)
            } else {
                Style::Plain
            },
        ));
    }
    if let Some(truth) = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell)) {
        return Some((truth as f64, Style::Plain));
    }
    if cell.contains('−') {
        return number(&cell.replace('−', "-"));
    }
    if let (1, Some(value)) = (cell.matches(',').count(), finite(&cell.replace(',', "."))) {
        return Some((value, if is_grouped(cell, ',') { Style::Either(1) } else { Style::Decimal(1) }));
    }
    // With its thousands parted, by a space or by the mark that is not the decimal one.
    let mut styles =
        (0..2).flat_map(|decimal| [MARKS[1 - decimal], ' ', '\u{a0}', '\u{202f}', '\''].map(|group| (decimal, group)));
    styles.find_map(|(decimal, group)| {
        let (whole, fraction) = cell.split_once(MARKS[decimal]).unwrap_or((cell, ""));
        let value = finite(&format!("{}.{fraction}", whole.replace(group, "")))
            .filter(|_| whole.contains(group) && is_grouped(whole, group))?;
        Some((
            value,
            if fraction.is_empty() && !MARKS.contains(&group) { Style::Plain } else { Style::Decimal(decimal) },
        ))
    })
}

/// A date and time as ISO 8601 writes them, or a time of day.
fn instant(cell: &str) -> Option<NaiveDateTime> {
    let cell = cell.replacen(',', ".", 1).replacen(' ', "T", 1);
    let zoned = || DateTime::parse_from_rfc3339(&cell).map(|instant| instant.naive_utc());
    let of_day =
        || NaiveTime::parse_from_str(&cell, "%H:%M:%S%.f").map(|time| NaiveDateTime::default().date().and_time(time));
    cell.parse().or_else(|_| zoned()).or_else(|_| of_day()).ok()
}

struct Header {
    separator: u8,
    names: StringRecord,
    time: (usize, f64),
    /// The first row's time, if times are those of a clock. They then count from it.
    start: Option<NaiveDateTime>,
    /// The rows before the first of data.
    skipped: usize,
}

/// The header is a row of names, one of them the time's, with numbers below it or below a row of units.
fn header(text: &str, separator: u8) -> Result<Header, Option<String>> {
    let rows: Vec<StringRecord> =
        reader(text, separator).into_records().take(TITLE_ROWS).map_while(Result::ok).collect();
    let mut objection = None;
    for (place, names) in rows.iter().enumerate() {
        if names.iter().filter(|name| !name.trim().is_empty()).count() < 2
            || names.iter().any(|name| number(name.trim()).is_some())
        {
            continue;
        }
        let (column, mut unit) = match time_column(names.iter()) {
            Ok(time) => time,
            Err(why) => {
                objection = objection.or(Some(why));
                continue;
            }
        };
        let mut below = rows
            .iter()
            .enumerate()
            .skip(place + 1)
            .filter(|row| !is_blank(row.1))
            .map(|(i, row)| (i, row, row.get(column).unwrap_or("").trim()))
            .peekable();
        // A row of units may follow, and may leave the time's open.
        let is_open = |row: &StringRecord, cell| {
            ["", "-"].contains(&cell) && row.iter().all(|cell| number(cell.trim()).is_none())
        };
        if let Some(stated) = below.peek().and_then(|row| per_second(row.2).or(is_open(row.1, row.2).then_some(unit))) {
            unit = stated;
            below.next();
        }
        match below.next() {
            Some((skipped, _, cell)) if number(cell).is_some() || instant(cell).is_some() => {
                let start = instant(cell);
                let time = (column, if start.is_some() { 1.0 } else { unit });
                return Ok(Header { separator, names: names.clone(), time, start, skipped });
            }
            Some((_, row, cell)) => {
                objection = Some(format!(
                    "line {}: the time `{cell}` is not a number of seconds, nor written as 2025-01-31 14:05:09.250 is",
                    line(text, row)
                ))
            }
            None => objection = Some("has no rows below its header".into()),
        }
    }
    Err(objection)
}

/// The line on which a row begins. The parser's own position is that of any empty lines before it.
fn line(text: &str, row: &StringRecord) -> u64 {
    row.position().map_or(0, |position| {
        let gap = text.as_bytes()[position.byte() as usize..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
        position.line() + gap.filter(|&&byte| byte == b'\n').count() as u64
    })
}

pub(super) fn read(text: &str) -> Result<Raw, String> {
    let (found, failed): (Vec<_>, Vec<_>) =
        [b'|', b',', b';', b'\t'].map(|separator| header(text, separator)).into_iter().partition(Result::is_ok);
    let Some(Header { separator, names, time, start, skipped }) =
        found.into_iter().flatten().max_by_key(|header| header.names.len())
    else {
        let why = failed.into_iter().filter_map(|failure| failure.err().flatten()).next_back();
        return Err(why.unwrap_or(
            "has no header; name the columns in a row above the numbers, parted by commas, semicolons or tabs".into(),
        ));
    };
    let mut columns: Vec<Column> = vec![Ok(Vec::new()); names.len()];
    // Which marks some cell shows to be decimal, and each column's first cell that is in doubt with each.
    let (mut decimal, mut doubts) = ([false; 2], vec![[None, None]; names.len()]);
    let mut whole = vec![false; names.len()];
    let (mut rows, mut row, mut lines, mut read) = (reader(text, separator), StringRecord::new(), Vec::new(), 0);
    let named = (0..names.len()).rfind(|&place| !names[place].trim().is_empty()).map_or(0, |last| last + 1);
    while rows.read_record(&mut row).map_err(|error| error.to_string())? {
        read += 1;
        if read <= skipped || is_blank(&row) {
            continue;
        }
        let line = line(text, &row);
        if row.iter().skip(named).any(|cell| !cell.trim().is_empty()) {
            return Err(format!(
                "line {line} has more cells than the header has names; with decimal commas, part the cells by semicolons"
            ));
        }
        let is_row = |text: &str| {
            text.split(char::from(separator)).nth(time.0).is_some_and(|cell| number(cell.trim()).is_some())
        };
        if row.as_slice().contains('\n')
            && row.as_slice().lines().skip(1).any(|text| text.contains(char::from(separator)) && is_row(text))
        {
            return Err(format!("line {line} opens a quote that takes in the rows below it; remove the quote"));
        }
        lines.push(line);
        for (place, column) in columns.iter_mut().enumerate() {
            let Ok(values) = column else { continue };
            let (cell, name) = (row.get(place).unwrap_or("").trim(), names[place].trim());
            let since =
                |start: NaiveDateTime| Some(((instant(cell)? - start).num_nanoseconds()? as f64 / 1e9, Style::Plain));
            match start.filter(|_| place == time.0).map_or_else(|| number(cell), since) {
                Some((value, style)) => {
                    values.push(value);
                    match style {
                        Style::Plain => whole[place] = true,
                        Style::Decimal(mark) => decimal[mark] = true,
                        Style::Either(mark) => _ = doubts[place][mark].get_or_insert_with(|| (line, cell.to_owned())),
                    }
                }
                None if cell.is_empty() => {
                    *column = Err(format!("line {line}: `{name}` has a gap; fill it, or remove the row"))
                }
                None => {
                    *column = Err(format!(
                        "line {line}: `{name}` has `{cell}`, which is not a number; fill the gap, or remove the row"
                    ))
                }
            }
        }
    }
    for ((column, doubts), whole) in columns.iter_mut().zip(doubts).zip(whole).filter(|column| column.0.0.is_ok()) {
        // With nothing to go by, the mark is the one usual with the separator, unless whole numbers stand beside it.
        let usual = [separator == b',' || separator != b';' && !whole, separator == b';' && !whole];
        let settled = [0, 1].map(|mark| !decimal[1 - mark] && (decimal[mark] || usual[mark]));
        if let Some((line, cell)) =
            doubts.into_iter().zip(settled).find_map(|(doubt, settled)| doubt.filter(|_| !settled))
        {
            *column = Err(format!(
                "line {line}: `{cell}` could be a decimal or a thousand; save the file with no thousands separator, and with one decimal mark that has other than three digits after it somewhere"
            ));
        }
    }
    Ok(Raw { names: names.iter().map(Into::into).collect(), columns, time, lines })
}
