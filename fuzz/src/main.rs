//! libFuzzer's entry to each parser of ours. `scripts/fuzz` builds it, and names one in `XILOOP_PARSER`.
#![no_main]

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{fs, io};

use xiloop::campaign::{self, Settings};
use xiloop::components::link::{Link, Session, Transport, read_numbers};
use xiloop::evidence::{self, Evidence};
use xiloop::expr::Expr;
use xiloop::fmi::Description;
use xiloop::logs::Log;
use xiloop::plan::{self, Options, Plan, Source};
use xiloop::report::{self, Report, Template};
use xiloop::sim::Curve;

static PARSER: LazyLock<String> =
    LazyLock::new(|| std::env::var("XILOOP_PARSER").expect("XILOOP_PARSER names a parser"));
static SCRATCH: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().keep());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match PARSER.as_str() {
        "expression" => expression(&text),
        "plan" => plan(&text),
        "description" => drop(Description::parse(&text)),
        "log" => log(bytes),
        "reply" => reply(bytes),
        "manifest" => stored(evidence::MANIFEST, bytes),
        "campaign" => stored(evidence::CAMPAIGN, bytes),
        other => panic!("there is no parser `{other}`"),
    }
});

fn expression(text: &str) {
    let Ok(expr) = Expr::parse(text) else { return };
    expr.levels();
    if expr.names.iter().all(|name| ["t", "dt"].contains(&name.0.as_str())) {
        let values = Curve::of_time(&expr, 0.5).at_times(&[2.0, -1.0, 2.0]);
        assert!(values[0] == values[2] || values[0].is_nan(), "a value depends on its lane");
    }
}

/// A plan is refused for a reason, or else reads back from its own document as the same, and runs.
fn plan(text: &str) {
    let options = Options { confined: Some(SCRATCH.clone()), ..Options::default() };
    let read = |text: &str| Plan::read(Source::new("plan", text, &SCRATCH), &options);
    let plan = match read(text) {
        Ok(plan) => plan,
        Err(refusal) => return assert!(!refusal.0.is_empty()),
    };
    let document = |plan: &Plan| plan.document(&|path| path.display().to_string());
    let written = plan::yaml(&document(&plan));
    assert_eq!(document(&read(&written).unwrap_or_else(|why| panic!("{why}\n{written}"))), document(&plan));
    if plan.scenarios[0].timeline.rows() <= 400 && !plan.has_links() && !plan.has_code() {
        let _ = campaign::preview(&plan, &[0], &Settings::default());
    }
}

fn log(bytes: &[u8]) {
    let file = SCRATCH.join("log.csv");
    fs::write(&file, bytes).unwrap();
    let Ok(log) = Log::read(&file) else { return };
    assert!(log.times.len() >= 2 && log.times.is_sorted_by(|a, b| a < b) && log.times.iter().all(|t| t.is_finite()));
    for values in log.names().filter_map(|name| log.find(name)?.ok()) {
        assert!(values.len() == log.times.len() && values.iter().all(|value| value.is_finite()));
    }
}

/// A device that sends these pieces, one at a time, and then closes the link.
struct Script(VecDeque<Vec<u8>>);

impl Transport for Script {
    fn send(&mut self, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8], _: Duration) -> io::Result<Option<usize>> {
        let Some(piece) = self.0.pop_front() else { return Ok(Some(0)) };
        buffer[..piece.len()].copy_from_slice(&piece);
        Ok(Some(piece.len()).filter(|&count| count > 0))
    }
}

/// `|` parts the pieces, and an empty one is a silence.
fn reply(bytes: &[u8]) {
    let pieces =
        bytes.split(|&byte| byte == b'|').flat_map(|piece| piece.chunks(200).chain(piece.is_empty().then_some(piece)));
    let patience = Duration::from_millis(40);
    let link = Link { addresses: Vec::new(), timeout: patience, boot_timeout: patience, repeats: true };
    let Ok(mut session) = Session::over(Box::new(Script(pieces.map(Vec::from).collect())), &link, &Arc::default())
    else {
        return;
    };
    while let Ok(line) = session.ask("T 0 1\n") {
        let mut values = [0.0; 2];
        if read_numbers(line, &mut values).is_some() {
            assert!(
                line.iter().all(|byte| b"0123456789+-.eE \t".contains(byte))
                    && values.iter().all(|value| value.is_finite())
            );
        }
    }
}

/// Stored evidence with one of its two JSON files replaced is an error, or else can be shown.
fn stored(name: &str, bytes: &[u8]) {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().flatten() {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            if from.is_dir() { copy(&from, &to) } else { fs::copy(from, to).map(drop).unwrap() }
        }
    }
    if !SCRATCH.join(name).exists() {
        copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/format-1"), &SCRATCH);
    }
    fs::write(SCRATCH.join(name), bytes).unwrap();
    let Ok(evidence) = Evidence::open(&SCRATCH) else { return };
    let _ = (evidence.verify(), evidence.outcome(3), evidence::diff(&evidence, &evidence));
    let _ =
        (report::junit(&evidence), report::pass_map(&evidence, [None, None], None), xiloop::cli::summary(&evidence));
    let _ = Report::new(&evidence).and_then(|mut report| report.render(&Template::html(), None));
}
