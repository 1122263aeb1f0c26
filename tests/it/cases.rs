//! The plans in `tests/cases`, whose comments say what must happen:
//!
//! ```text
//! # exit: 1|2                    the exit status of `xiloop run`, or those allowed
//! # says: REGEX                  found in its output, in any letter case
//! # args: --jobs 2               more of its arguments
//! # board: FAULT                 run against a board with that fault
//! # expect: 18.7 +- 0.01 <- SQL  the first value that `xiloop query` returns
//! ```

use std::fs;
use std::path::PathBuf;

use regex_lite::Regex;
use serde_json::Value;

use crate::board::FakeBoard;
use crate::support::{Desk, repository};

pub fn files(folder: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(repository("tests/cases").join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = all.filter(|file| file.extension().is_some_and(|ending| ending == "yaml")).collect();
    assert!(files.len() >= 9);
    files
}

fn check(folder: &str, connect: fn(FakeBoard) -> String) {
    for file in files(folder) {
        let (text, desk, name) = (fs::read_to_string(&file).unwrap(), Desk::new(), file.display());
        let notes =
            |kind: &str| text.lines().filter_map(|line| line.strip_prefix(&format!("# {kind}: "))).collect::<Vec<_>>();
        let device = notes("board").first().map(|fault| connect(FakeBoard::new(fault)));
        let mut arguments = vec!["run", file.to_str().unwrap(), "--out", "out"];
        arguments.extend(device.iter().flat_map(|device| ["--device", device]));
        arguments.extend(notes("args").into_iter().flat_map(str::split_whitespace));
        let outcome = desk.xiloop(&arguments);
        assert!(notes("exit")[0].split('|').any(|status| status == outcome.status.to_string()), "{name}: {outcome:?}");
        assert_eq!(desk.path("out").exists(), outcome.status != 2, "{name}");
        let output = Regex::new("# .*").unwrap().replace_all(&(outcome.stdout + &outcome.stderr), "").into_owned();
        for pattern in notes("says") {
            assert!(
                Regex::new(&format!("(?i){pattern}")).unwrap().is_match(&output),
                "{name}: no /{pattern}/ in {output}"
            );
        }
        for (wanted, sql) in notes("expect").iter().map(|note| note.split_once(" <- ").unwrap()) {
            let (value, tolerance) = wanted.split_once(" +- ").unwrap_or((wanted, "0"));
            let (got, value): (Value, Value) =
                (desk.column("out", sql).remove(0), serde_json::from_str(value).unwrap());
            let close = got
                .as_f64()
                .zip(value.as_f64())
                .is_some_and(|(got, value)| (got - value).abs() <= tolerance.parse().unwrap());
            assert!(close || got == value, "{name}: {sql} gave {got}, not {wanted}");
        }
    }
}

fn over_tcp(board: FakeBoard) -> String {
    format!("{{type: socket, port: {}}}", board.listen())
}

#[test]
fn linear() {
    check("linear", over_tcp);
}

#[test]
fn plants() {
    check("plants", over_tcp);
}

#[test]
fn refused() {
    check("refused", over_tcp);
}

#[test]
fn systems() {
    check("systems", over_tcp);
}

#[test]
fn language() {
    check("language", over_tcp);
}

#[test]
fn verdicts() {
    check("verdicts", over_tcp);
}

#[test]
fn links_over_tcp() {
    check("links", over_tcp);
}

#[test]
fn links_over_a_pseudo_terminal() {
    check("links", |board| format!("{{type: serial, port: {}}}", board.plug_in()));
}
