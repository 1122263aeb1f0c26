//! `--resume`, after each way that a campaign can be cut short.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use xiloop::sim::random::Stream;

use crate::support::{Background, DEMO, Desk, Outcome, wait_until};

/// Long enough to be caught in the middle, in 32 parts.
const SWEEP: &str =
    "sweep: {grid: {device.kp: {from: 1, to: 4, steps: 128}, device.kd: {from: 0, to: 0.1, steps: 192}}}";

fn table_hashes(desk: &Desk, folder: &str) -> Vec<(String, serde_json::Value)> {
    desk.manifest(folder)["files"]
        .as_object()
        .unwrap()
        .clone()
        .into_iter()
        .filter(|file| file.0.ends_with(".parquet"))
        .collect()
}

#[test]
fn a_campaign_that_is_interrupted_or_killed_resumes_to_the_same_tables() {
    let desk = Desk::new();
    desk.run(&format!("{DEMO}{SWEEP}"), "whole", &[]).exits(1);
    let arguments = ["run", "plan.yaml", "--out", "broken", "--resume", "--jobs", "1"];
    for (round, signal) in [Signal::INT, Signal::KILL, Signal::KILL, Signal::TERM, Signal::KILL].into_iter().enumerate()
    {
        let (done, mut run) = (desk.list("broken/runs").len(), Background::start(&mut desk.command(&arguments)));
        wait_until(|| desk.list("broken/runs").len() > done || desk.path("broken/manifest.json").exists());
        std::thread::sleep(std::time::Duration::from_micros(Stream::new(1).bits(round as u64) % 5000));
        kill_process(Pid::from_child(&run.0), signal).unwrap();
        let status = run.0.wait().unwrap();
        if round == 0 {
            assert_eq!(status.code(), Some(130));
            desk.xiloop(&["verify", "broken"]).exits(1).says("unsealed");
            assert!(desk.number("broken", "select count(*) from runs") > 0.0);
            desk.xiloop(&["run", "plan.yaml", "--out", "broken", "--resume", "--set", "device.ki=2"])
                .exits(2)
                .says("another campaign");
        }
    }
    desk.xiloop(&arguments).exits(1);
    assert_eq!(table_hashes(&desk, "broken"), table_hashes(&desk, "whole"));
    desk.xiloop(&["verify", "broken"]).exits(0);
}

#[test]
fn a_write_that_fails_is_an_error_that_can_be_resumed_from() {
    let desk = Desk::new();
    desk.run(DEMO, "whole", &[]).exits(0);
    // No file may grow past 8 KiB, which the telemetry does.
    let limited =
        format!("trap '' XFSZ; ulimit -f 16; exec '{}' run plan.yaml --out full", env!("CARGO_BIN_EXE_xiloop"));
    Outcome::of(Command::new("sh").args(["-c", &limited]).current_dir(desk.path("")))
        .exits(3)
        .says("cannot write")
        .says("--resume");
    assert_eq!(desk.list("full/telemetry"), [""; 0]);
    desk.run(DEMO, "full", &["--resume"]).exits(0);
    assert_eq!(table_hashes(&desk, "full"), table_hashes(&desk, "whole"));
    desk.run(DEMO, "plan.yaml/below", &[]).exits(3).says("cannot create");
}

#[test]
fn a_part_whose_trace_was_lost_is_run_again_on_resuming() {
    let (desk, plan) = (Desk::new(), format!("{DEMO}sweep: {{grid: {{device.kp: {{from: 2, to: 2.1, steps: 700}}}}}}"));
    desk.run(&plan, "out", &[]).exits(0);
    let (whole, parts) = (table_hashes(&desk, "out"), desk.list("out/telemetry"));
    desk.write(&format!("out/telemetry/{}", parts[0]), "PAR1");
    for lost in ["out/manifest.json".into(), format!("out/telemetry/{}", parts[1])] {
        std::fs::remove_file(desk.path(&lost)).unwrap();
    }
    desk.run(&plan, "out", &["--resume"]).exits(0);
    assert_eq!(table_hashes(&desk, "out"), whole);
}

#[test]
fn a_bit_flipped_before_the_seal_is_never_sealed() {
    let desk = Desk::new();
    desk.run(&format!("{DEMO}{SWEEP}"), "whole", &[]).exits(1);
    let arguments = ["run", "plan.yaml", "--out", "broken", "--resume", "--jobs", "1"];
    let run = Background::start(&mut desk.command(&arguments));
    wait_until(|| desk.list("broken/runs").len() > 2);
    drop(run);
    for (table, place) in [("runs", 0), ("checks", 1)] {
        let part = format!("broken/{table}/{}", desk.list(&format!("broken/{table}"))[place]);
        let mut bytes = std::fs::read(desk.path(&part)).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        desk.write(&part, bytes);
    }
    desk.xiloop(&arguments).exits(1).says("were damaged");
    assert_eq!(table_hashes(&desk, "broken"), table_hashes(&desk, "whole"));
    desk.xiloop(&["verify", "broken", "--rerun"]).exits(0);
}

#[test]
fn the_runs_that_a_dead_board_left_are_finished_and_that_is_recorded() {
    let desk = Desk::new();
    // Its command is its gain. While `broken` exists, it dies for good when the gain reaches 5.
    let board = r#"while read -r verb name value; do
        [ -e dead ] && exit
        case $verb in
            P) kp=$value; [ -e broken ] && [ "$kp" = 5 ] && touch dead; echo OK;;
            T) echo "$kp";;
            *) echo OK;;
        esac
    done"#;
    let plan = "plant: actuator
device: {type: process, command: [sh, board.sh], params: {kp: 1}}
scenarios: [{name: s, setpoint: 1, duration: 0.01}]
requirements: [{id: R, metric: peak_command, max: 10}]
sweep: {grid: {device.kp: {from: 1, to: 10, steps: 10}}}";
    desk.write("board.sh", board).write("broken", "").run(plan, "out", &["--jobs", "1"]).exits(3);
    assert_eq!(desk.number("out", "select count(*) from runs where status = 'ok'"), 4.0);
    for file in ["broken", "dead"] {
        std::fs::remove_file(desk.path(file)).unwrap();
    }
    desk.run(plan, "out", &["--resume"]).exits(0).says("6 of the runs again");
    assert_eq!(desk.column("out", "select measured from checks"), (1..=10).map(f64::from).collect::<Vec<_>>());
    assert_eq!(desk.number("out", "select count(*) from telemetry"), 110.0);
    assert_eq!(desk.manifest("out")["resumed"][0]["runs"], 6);
    assert_eq!(desk.manifest("out/resumed/1")["verdict"], "ERROR");
    desk.xiloop(&["verify", "out"]).exits(0);
}

#[test]
fn runs_that_had_no_temporary_folder_are_finished() {
    let desk = Desk::new();
    let source = crate::support::repository("firmware/pid.c");
    let device = format!("{{type: c, sources: [{}]}}", source.display());
    let arguments = ["run", "plan.yaml", "--out", "out", "--resume", "--device", &device];
    desk.run(DEMO, "whole", &["--device", &device]).exits(0);
    Outcome::of(desk.command(&arguments).env("TMPDIR", desk.path("plan.yaml/below"))).exits(3);
    desk.xiloop(&arguments).exits(0);
    assert_eq!(desk.tables("out"), desk.tables("whole"));
    desk.xiloop(&["verify", "out"]).exits(0);
}

#[test]
fn a_requirement_that_was_broken_before_the_board_died_stays_broken() {
    let desk = Desk::new();
    // While `broken` exists, it runs away and then dies.
    let board = "while read -r verb _; do case $verb in
        R) n=0; echo OK;;
        T) n=$((n + 1)); if [ -e broken ] && [ $n -gt 20 ]; then [ $n -gt 30 ] && exit; echo 50; else echo 1; fi;;
        *) echo OK;;
    esac; done";
    let plan = "plant: actuator
device: {type: process, command: [sh, board.sh]}
scenarios: [{name: s, setpoint: 1, duration: 0.1}]
requirements: [{id: A, always: command < 9}, {id: B, metric: peak_command, max: 9}]";
    desk.write("board.sh", board).write("broken", "").run(plan, "out", &[]).exits(3).says("broken at t = 0.02 s");
    std::fs::remove_file(desk.path("broken")).unwrap();
    desk.run(plan, "out", &["--resume"]).exits(3);
    assert_eq!(desk.column("out", "select t from checks"), [0.02, 0.02]);
}

#[test]
fn a_failure_outlives_damage_to_its_trace_and_is_not_replayed_away() {
    let desk = Desk::new();
    // It fails while the file `glitch` exists.
    let code = format!(
        "#include <unistd.h>\n#include \"xiloop.h\"\nvoid xiloop_reset(void) {{}}
        int xiloop_set(const char *name, float value) {{ return 0; }}
        void xiloop_step(const float *r, float *w, float dt) {{ w[0] = access({:?}, F_OK) ? 1 : 50; }}",
        desk.path("glitch")
    );
    let plan = "plant: actuator
device: {type: c, sources: [code.c]}
scenarios: [{name: s, setpoint: 1, duration: 0.1}]
requirements: [{id: R, metric: peak_command, max: 9}]";
    desk.write("code.c", code).write("glitch", "").run(plan, "untraced", &["--telemetry", "none"]).exits(1);
    desk.run(plan, "out", &[]).exits(1);
    std::fs::remove_file(desk.path("glitch")).unwrap();
    desk.xiloop(&["judge", "plan.yaml", "--evidence", "untraced", "--allow-code"]).exits(2).says("does not repeat");

    // The folder as it was just before its seal, but for one damaged trace.
    let mut files = desk.manifest("out")["files"].as_object().unwrap().clone();
    files.retain(|name, _| name.ends_with(".parquet"));
    std::fs::remove_file(desk.path("out/manifest.json")).unwrap();
    desk.write("out/.pending/journal", serde_json::json!(files).to_string());
    desk.write(&format!("out/telemetry/{}", desk.list("out/telemetry")[0]), "PAR1");
    desk.run(plan, "out", &["--resume"]).exits(1).says("its verdicts stand");
    desk.xiloop(&["verify", "out"]).exits(0);
}
