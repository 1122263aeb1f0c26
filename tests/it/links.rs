//! The host's side of the line protocol.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use crate::board::FakeBoard;
use crate::support::{Background, DEMO, DEMO_OVERSHOOT, Desk, Outcome, assert_close};

const SHORT: &str = "\
plant: actuator
device: {type: pid, params: {kp: 2.0, ki: 1.0, kd: 0.05}}
scenarios: [{name: s, setpoint: 1, duration: 0.05}]
requirements: [{id: effort, metric: peak_command, max: 10}]
";

fn socket(ports: impl std::fmt::Debug) -> String {
    format!("{{type: socket, port: {ports:?}}}")
}

fn sweep(runs: u32) -> String {
    format!("{SHORT}sweep: {{grid: {{device.kp: {{from: 1, to: 2, steps: {runs}}}}}}}")
}

#[test]
fn a_run_is_a_reset_its_parameters_its_setpoints_its_ticks_and_a_reset() {
    let (board, requests) = FakeBoard::new("none").recorded();
    let plan =
        SHORT.replace("setpoint: 1, duration: 0.05", "setpoint: {steps: [[5e-5, 2]]}, duration: 0.0001, dt: 5e-5");
    let device = format!("{{type: socket, port: {}, repeats: false}}", board.listen());
    Desk::new().run(&plan, "out", &["--device", &device]).exits(0);
    let requests = requests.lock().unwrap();
    let run: Vec<&String> = requests.iter().skip_while(|request| *request != "I").skip(1).collect();
    assert_eq!(run[..8], ["R", "P kp 2", "P ki 1", "P kd 0.05", "S 0", "T 0 0.00005", "S 2", "T 0 0.00005"]);
    assert!(run[8].starts_with("T ") && run[9..] == ["R"], "{run:?}");
}

#[test]
fn a_bad_reply_is_quoted_with_its_tick() {
    for (fault, says) in [
        ("ovf", "answered \"ovf\""),
        ("reboot", r"\x00\xfeboot v1"),
        ("echo", "echoes what it is sent"),
        ("endless", "no end of line"),
    ] {
        Desk::new()
            .run(SHORT, "out", &["--device", &socket(FakeBoard::new(fault).listen())])
            .exits(3)
            .says("at tick 31") // The board counts from 1, and the check of its reset took eight.
            .says(says);
    }
}

#[test]
fn a_port_that_cannot_be_had_exits_3_with_the_next_step() {
    let (desk, taken) = (Desk::new(), FakeBoard::new("none").plug_in());
    let holder = std::fs::File::open(&taken).unwrap();
    holder.lock().unwrap();
    desk.run(SHORT, "locked", &["--device", &format!("{{type: serial, port: {taken}}}")])
        .exits(3)
        .says("close the serial monitor");
    desk.run(SHORT, "missing", &["--device", "{type: serial, port: /dev/no-such-board}"]).exits(3).says("xiloop ports");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    desk.run(SHORT, "refused", &["--device", &socket(closed)]).exits(3).says("start the firmware");
    desk.run(SHORT, "absent", &["--device", "{type: process, command: [./no-such-firmware]}"])
        .exits(3)
        .says("build it first");
}

#[test]
fn a_dead_link_is_one_error_and_not_a_timeout_for_each_run() {
    let (desk, port) = (Desk::new(), FakeBoard::new("mute").listen());
    let outcome = desk
        .run(&sweep(300), "out", &["--device", &format!("{{type: socket, port: {port}, boot_timeout: 0.3}}")])
        .exits(3);
    assert_eq!(outcome.stdout.matches("did not answer").count(), 1);
    assert_eq!(desk.column("out", "select count(*) from runs group by status order by status"), [1, 299]);
    assert_eq!(desk.number("out", "select count(*) from checks where verdict != 'ERROR'"), 0.0);
}

#[test]
fn runs_never_overlap_on_one_port_while_two_ports_do() {
    let (meeting, overlapped) = (Arc::new(Barrier::new(2)), Arc::new(AtomicBool::new(false)));
    let board = || {
        let (meeting, overlapped, ticks, met) =
            (meeting.clone(), overlapped.clone(), AtomicI32::new(0), AtomicBool::new(false));
        let spy = move |request: &str| match &request[..1] {
            // Each board's first run waits for the other's, so the campaign ends only if both are under way at once.
            "S" if !met.swap(true, SeqCst) => _ = meeting.wait(),
            "T" => _ = ticks.fetch_add(1, SeqCst),
            "R" => _ = overlapped.fetch_or(![0, 3, 4, 51].contains(&ticks.swap(0, SeqCst)), SeqCst),
            _ => {}
        };
        FakeBoard::new("none").spied(spy).listen()
    };
    let desk = Desk::new();
    desk.run(
        &sweep(24),
        "out",
        &["--jobs", "8", "--device", &format!("{{type: socket, port: {:?}, timeout: 60}}", [board(), board()])],
    )
    .exits(0);
    assert!(!overlapped.load(SeqCst));
    assert_eq!(desk.manifest("out")["devices"].as_array().unwrap().len(), 2);
}

#[test]
fn the_virtual_board_is_the_built_in_pid_and_the_evidence_says_so() {
    let desk = Desk::new();
    let mut board = Background::start(&mut desk.command(&["firmware", "--port", "0"]));
    desk.run(DEMO, "out", &["--device", &socket(board.port())]).exits(0);
    assert_close(desk.number("out", "select overshoot_pct from runs"), DEMO_OVERSHOOT, 2e-5);
    let manifest = desk.manifest("out");
    assert_eq!((&manifest["rung"], &manifest["round_trip"]["count"]), (&"PiL".into(), &3001.into()));
    assert!(manifest["devices"][0]["identity"].as_str().unwrap().contains("virtual board"));
    drop(board);
    assert_eq!(desk.xiloop(&["replay", "out", "--run", "0"]).exits(0).stdout.lines().count(), 3002);
}

#[test]
fn real_time_leaves_the_physics_as_they_are_and_records_its_jitter() {
    let desk = Desk::new();
    desk.run(SHORT, "free", &[]).exits(0);
    desk.run(SHORT, "paced", &["--realtime"]).exits(0).says("jitter");
    assert_eq!(desk.tables("paced"), desk.tables("free"));
    assert_eq!(desk.manifest("paced")["realtime"]["jitter"]["count"], 51);
    assert!(desk.read("paced/report.md").contains("overruns in 51 ticks"));
}

#[test]
fn runs_of_two_firmwares_are_never_one_campaign() {
    let desk = Desk::new();
    let plan = "plant: actuator
device: {type: process, command: [sh, board.sh]}
scenarios: [{name: a, setpoint: 1, duration: 0.01}, {name: b, setpoint: 2, duration: 0.01}]
requirements: [{id: R, metric: max, max: 1}]";
    desk.write(
        "board.sh",
        "while read -r verb _; do case $verb in I) cat version;; T) echo 0;; *) echo OK;; esac; done",
    );
    let shard = |version, shard, out| desk.write("version", version).run(plan, out, &["--shard", shard]).exits(0);
    shard("v1\n", "1/2", "first");
    shard("v1\n", "2/2", "same");
    shard("v2\n", "2/2", "other");
    desk.xiloop(&["merge", "first", "same"]).exits(0);
    desk.xiloop(&["merge", "first", "other"]).exits(2).says("`v1` in some runs and `v2` in others");
}

/// A short plan on a shell script, whose answer to each tick is what `tick` prints.
fn scripted(desk: &Desk, tick: &str, more: &str) -> Outcome {
    let script = format!("n=0; while read -r verb value _; do case $verb in T) {tick};; *) echo OK;; esac; done");
    let device = format!("{{type: process, command: [sh, board.sh]{more}}}");
    desk.write("board.sh", script).run(SHORT, "out", &["--device", &device])
}

#[test]
fn a_reset_that_forgets_a_state_is_an_error_unless_the_device_dithers_on_purpose() {
    let counts = "n=$((n + 1)); echo 0.00$n";
    let forgets_only_a_long_run = "n=$((n + 1)); echo $((n > 40))";
    scripted(&Desk::new(), counts, "").exits(3).says("make `R` clear every state");
    scripted(&Desk::new(), forgets_only_a_long_run, "").exits(3).says("make `R` clear every state");
    let hidden_by_a_limit = "n=$((n + 1)); case $value in 0) echo 10;; 0.9*) echo $n;; *) echo 10;; esac";
    scripted(&Desk::new(), hidden_by_a_limit, "").exits(3).says("make `R` clear every state");
    scripted(&Desk::new(), counts, ", repeats: false").exits(0);
}

#[test]
fn a_board_that_echoes_or_rounds_to_two_decimals_is_named() {
    Desk::new().run(SHORT, "out", &["--device", "{type: process, command: [cat]}"]).exits(3).says("echoes");
    scripted(&Desk::new(), "echo 0.25", "").exits(0).says("two decimals");
    assert!(!scripted(&Desk::new(), "echo 0.250", "").exits(0).stdout.contains("two decimals"));
}
