//! Text for a terminal. Colour is dropped for a pipe, and when NO_COLOR is set.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::judge::Verdict;
use crate::{Error, Result};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

pub fn style_of(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Fail => AnsiColor::Red,
        Verdict::Error => AnsiColor::Magenta,
        Verdict::Inconclusive | Verdict::Partial => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

/// Text in a style. Control characters in it cannot reach the terminal.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}"))
}

/// A reader that has gone away, as `head` does, is no error.
pub fn written(result: io::Result<()>) -> Result<()> {
    result
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
        .map_err(Error::io("write to", Path::new("standard output")))
}

pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    written(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    written(writeln!(
        io::stdout().lock(),
        "{}",
        serde_json::to_string_pretty(value).expect("results have only text keys")
    ))
}

/// A line on standard error.
pub fn remark(text: &str) {
    let _ = writeln!(anstream::stderr(), "{}", paint(PLAIN, text));
}

pub fn complain(error: &Error) {
    let label = paint(style_of(Verdict::Fail), "error:");
    let text = match error {
        Error::Plan(refusal) => {
            format!("{}\n{label} the plan was refused, and nothing was run", paint(PLAIN, &refusal.to_string()))
        }
        other => format!("{label} {}", paint(PLAIN, &other.to_string())),
    };
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// A cell: its text, its style, and whether it goes to the right of its column.
pub type Cell = (String, Style, bool);

/// Rows as lines, with their cells in columns.
pub fn table(rows: &[Vec<Cell>]) -> Vec<String> {
    let text = |cell: &Cell| cell.0.replace(['\n', '\t'], " ");
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| text(cell).width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let cell = |(cell, width): (&Cell, &usize)| {
        let (padding, text) = (" ".repeat(width - text(cell).width()), paint(cell.1, &text(cell)));
        if cell.2 { padding + &text } else { text + &padding }
    };
    rows.iter()
        .map(|row| row.iter().zip(&widths).map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned())
        .collect()
}

/// Tells how far today's engine is from another's evidence, if it was simulated again.
pub fn remark_on(drift: Option<crate::evidence::Drift>) {
    if let Some(drift) = drift {
        remark(&drift.to_string());
    }
}
