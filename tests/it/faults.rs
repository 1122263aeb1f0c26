//! Seeded damage to everything that is parsed, and a world that does not cooperate. Nothing may panic or be lost.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use xiloop::campaign::{self, Settings};
use xiloop::evidence::Evidence;
use xiloop::expr::Expr;
use xiloop::fmi::Description;
use xiloop::logs::Log;
use xiloop::plan::{Options, Plan, Source};
use xiloop::sim::random::Stream;

use crate::support::{Background, DEMO, Desk, wait_until};

const SCRAPS: [&str; 32] = [
    "",
    "0",
    "-1",
    "1e308",
    "1e-320",
    ".nan",
    "null",
    "[]",
    "{}",
    "[[]]",
    "{a: 1}",
    ",",
    ":",
    "\n",
    "- ",
    "&a ",
    "*a",
    "<<: ",
    "'",
    "(",
    ")",
    "^",
    "t",
    "é",
    "command",
    "setpoint",
    "measurement",
    "99999999999999999999",
    "0.5",
    "1 ms",
    "end",
    "\"",
];

/// How many mutants each parser gets. `XILOOP_FUZZ` multiplies that, for a longer hunt.
fn rounds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("XILOOP_FUZZ").map_or(1, |times| times.parse().unwrap())
}

/// `text` with a few of its words or marks replaced, by scraps or by other words of its own.
fn mutant(text: &str, seed: u64) -> String {
    let (draws, mut pieces) = (
        Stream::new(seed),
        regex_lite::Regex::new(r"(?s)[\w.]+|.")
            .unwrap()
            .find_iter(text)
            .map(|piece| piece.as_str())
            .collect::<Vec<_>>(),
    );
    let words: Vec<usize> = (0..pieces.len()).filter(|&i| pieces[i].starts_with(char::is_alphanumeric)).collect();
    for edit in 0..=seed % 3 {
        let pick = |i: u64, count: usize| draws.bits(4 * edit + i) as usize % count;
        let place = if pick(0, 4) == 0 { pick(1, pieces.len()) } else { words[pick(1, words.len())] };
        pieces[place] =
            if pick(2, 3) == 0 { pieces[words[pick(3, words.len())]] } else { SCRAPS[pick(3, SCRAPS.len())] };
    }
    pieces.concat()
}

#[test]
fn no_plan_text_panics() {
    let cases =
        ["linear", "systems"].into_iter().flat_map(crate::cases::files).map(|file| fs::read_to_string(file).unwrap());
    let others = xiloop::examples::all()
        .into_iter()
        .map(|example| example.plan)
        .chain([format!("{DEMO}  - {{id: m, metric: gain_margin_db, min: 6}}\ntune: {{device.kp: [0, 9]}}")]);
    let plans: Vec<String> = cases
        .chain(others)
        .map(|text| text.lines().filter(|line| !line.contains("# ")).collect::<Vec<_>>().join("\n"))
        .collect();
    let (mut accepted, mut refused) = (0, 0);
    for seed in rounds(12_000) {
        let text = mutant(&plans[seed as usize / 3 % plans.len()], seed);
        let outcome = std::panic::catch_unwind(|| {
            match Plan::read(Source::new("plan", &text, Path::new(".")), &Options::default()) {
                Err(refusal) => {
                    assert!(!refusal.0.is_empty(), "it was refused for no reason");
                    false
                }
                Ok(plan) if plan.scenarios[0].timeline.rows() > 4000 || plan.has_links() => true,
                Ok(plan) => campaign::preview(&plan, &[0], &Settings::default()).is_ok(),
            }
        });
        *if outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{text}")) { &mut accepted } else { &mut refused } += 1;
    }
    assert!(accepted > 300 && refused > 3000, "{accepted} accepted, {refused} refused");
}

#[test]
fn no_expression_description_or_log_panics() {
    let expression = "if(not a < b <= 2 or x != 1e-3, table(x, [0, 1, k], [1, -2, 3]), -mod(x, 2)^2 / atan2(min(a, b, 1), clamp(x, 0, 1)))";
    let xml = r#"<fmiModelDescription fmiVersion="2.0" guid="g"><CoSimulation modelIdentifier="m"/><ModelVariables>
        <ScalarVariable name="u" valueReference="1" causality="input"><Real start="0"/></ScalarVariable></ModelVariables></fmiModelDescription>"#;
    let (log, desk, mut read) =
        ("Bench 4\n\nTime (ms);Speed;on\n0;1.234,5;TRUE\n1;2,5;FALSE\n;;\n2;\"3\";1\n", Desk::new(), [0; 3]);
    for seed in rounds(3000) {
        desk.write("log.csv", mutant(log, seed));
        let outcomes = [
            Expr::parse(&mutant(expression, seed)).is_ok(),
            Description::parse(&mutant(xml, seed)).is_ok(),
            Log::read(&desk.path("log.csv")).is_ok(),
        ];
        read.iter_mut().zip(outcomes).for_each(|(count, is_ok)| *count += u64::from(is_ok));
    }
    assert!(read.iter().all(|count| (100..rounds(3000).end).contains(count)), "{read:?}");
}

#[test]
fn no_changed_manifest_or_campaign_file_verifies() {
    let desk = Desk::new();
    desk.run(&format!("{DEMO}sweep: {{grid: {{device.kp: [1, 2]}}}}"), "out", &[]).exits(1);
    for name in ["out/manifest.json", "out/campaign.json"] {
        let text = desk.read(name);
        let parsed = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        for changed in rounds(400).map(|seed| mutant(&text, seed)).filter(|changed| parsed(changed) != parsed(&text)) {
            desk.write(name, &changed);
            assert!(
                !Evidence::open(&desk.path("out"))
                    .and_then(|evidence| evidence.verify())
                    .is_ok_and(|found| found.intact),
                "{changed}"
            );
        }
        desk.write(name, text);
    }
    desk.xiloop(&["verify", "out"]).exits(0);
}

#[test]
fn a_closed_pipe_changes_no_verdict_and_loses_nothing() {
    let desk = Desk::new();
    desk.write("plan.yaml", DEMO.replace("max: 30", "max: 3"));
    for (arguments, status) in [
        (&["run", "plan.yaml", "--out", "out"][..], 1),
        (&["query", "out", "select * from telemetry", "--format", "csv"], 0),
        (&["replay", "out", "--run", "0"], 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8_lossy(&output.stderr).as_ref()),
            (Some(status), ""),
            "{arguments:?}"
        );
    }
    desk.xiloop(&["verify", "out"]).exits(0);
}

#[test]
fn campaigns_at_once_never_share_a_folder() {
    let desk = Desk::new();
    desk.write("plan.yaml", DEMO);
    for (more, wanted) in [(&[][..], [0; 4]), (&["--out", "one"], [0, 2, 2, 2])] {
        let runs = [(); 4].map(|()| Background::start(&mut desk.command(&[&["run", "plan.yaml"], more].concat())));
        let mut statuses = runs.map(|mut run| run.0.wait().unwrap().code().unwrap());
        statuses.sort_unstable();
        assert_eq!(statuses, wanted);
    }
    assert_eq!(desk.list("artifacts").len(), 4);
    desk.xiloop(&["verify", "one"]).exits(0);
}

#[test]
fn a_run_too_long_to_judge_whole_is_refused() {
    let plan = format!("{DEMO}metrics: {{effort: sum(command)}}").replace("duration: 3", "duration: 900000");
    Desk::new().run(&plan, "out", &[]).exits(2).says("past the limit of 5 x 10^7 values");
}

#[cfg(target_os = "linux")]
#[test]
fn a_hung_process_ends_when_the_campaign_is_killed() {
    let desk = Desk::new();
    let device = "{type: process, boot_timeout: 100, command: [sh, -c, 'echo $$ > pid; exec sleep 1000']}";
    let run = Background::start(&mut desk.write("plan.yaml", DEMO).command(&["run", "plan.yaml", "--device", device]));
    wait_until(|| desk.path("pid").exists() && desk.read("pid").ends_with('\n'));
    let is_alive =
        || std::fs::read(format!("/proc/{}/cmdline", desk.read("pid").trim())).is_ok_and(|words| !words.is_empty());
    wait_until(is_alive);
    drop(run);
    wait_until(|| !is_alive());
}
