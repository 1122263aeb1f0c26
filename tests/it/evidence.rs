//! What a reviewer can do with a folder.

use sha2::{Digest, Sha256};

use crate::support::{DEMO, DEMO_OVERSHOOT, Desk, assert_close, repository};

/// Past the rows at which every trace is kept.
const SWEEP: &str =
    "sweep: {grid: {device.kp: [1.5, 2, 9]}, tolerances: {plant.J: {pct: 20}}, corners: true, samples: 600}\n";

#[test]
fn a_flipped_byte_a_missing_file_and_an_extra_one_are_each_named() {
    let desk = Desk::new();
    desk.run(DEMO, "out", &[]).exits(0);
    desk.xiloop(&["verify", "out", "--rerun"]).exits(0).says("bit for bit");
    for (name, hash) in desk.manifest("out")["files"].as_object().unwrap() {
        let (path, mut bytes) = (format!("out/{name}"), std::fs::read(desk.path("out").join(name)).unwrap());
        assert_eq!(hash, &hex::encode(Sha256::digest(&bytes)));
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        desk.write(&path, &bytes).xiloop(&["verify", "out"]).exits(1).says(name);
        desk.write(&path, &bytes[..middle]).xiloop(&["report", "out"]).exits(1);
        std::fs::remove_file(desk.path(&path)).unwrap();
        desk.xiloop(&["verify", "out"]).exits(1).says("missing");
        bytes[middle] ^= 1;
        desk.write(&path, bytes);
    }
    desk.write("out/notes.txt", "").xiloop(&["verify", "out"]).exits(1).says("extra: notes.txt");
    desk.run(DEMO, "out", &[]).exits(2).says("already holds");
}

#[test]
fn a_forged_verdict_is_found_though_the_seal_is_made_anew() {
    let desk = Desk::new();
    desk.run(&DEMO.replace("max: 30", "max: 3"), "out", &[]).exits(1);
    let mut manifest: serde_json::Value =
        serde_json::from_str(&desk.read("out/manifest.json").replace("FAIL", "PASS")).unwrap();
    manifest.as_object_mut().unwrap().shift_remove("seal");
    manifest["seal"] = hex::encode(Sha256::digest(manifest.to_string())).into();
    desk.write("out/manifest.json", manifest.to_string())
        .xiloop(&["verify", "out"])
        .exits(1)
        .says("the tables give FAIL");
}

#[test]
fn any_run_replays_bit_for_bit_and_is_judged_again_whether_or_not_its_trace_was_kept() {
    let (desk, plan) = (
        Desk::new(),
        format!("{DEMO}{SWEEP}").replace("duration: 3}", "duration: 3, disturbance: {file: load.csv, column: Load}}"),
    );
    desk.write("load.csv", "t;load\n0;0\n2;0,01\n").run(&plan, "all", &["--telemetry", "all"]).exits(1);
    desk.run(&plan, "few", &[]).exits(1);
    let stricter = plan.replace("requirements:", "metrics: {effort: sum(command * command) * 1e-3}\nrequirements:\n  - {id: e, metric: effort, from: 1, max: 1}\n  - {id: c, never: measurement > 1.2}");
    desk.run(&stricter, "direct", &[]).exits(1);
    std::fs::remove_file(desk.path("load.csv")).unwrap();

    assert_eq!(desk.number("few", "select count(*) from telemetry where run = 1000"), 0.0);
    let stored = desk
        .xiloop(&["query", "all", "select * exclude (run) from telemetry where run = 1000", "--format", "csv"])
        .stdout;
    assert!(stored == desk.xiloop(&["replay", "few", "--run", "1000"]).exits(0).stdout);
    desk.xiloop(&["replay", "few", "--run", "1809"]).exits(2).says("no run 1809");
    for (source, out) in [("all", "stored"), ("few", "replayed")] {
        desk.xiloop(&["judge", "plan.yaml", "--evidence", source, "--out", out]).exits(1);
        let sql = "select run, requirement, verdict, round(measured, 10) as measured, t from checks";
        assert!(desk.rows(out, sql) == desk.rows("direct", sql));
        desk.xiloop(&["verify", out]).exits(0);
    }
}

#[test]
fn a_run_that_can_be_neither_read_nor_replayed_is_inconclusive() {
    let (desk, device) = (Desk::new(), format!("{{type: c, sources: [{}]}}", repository("firmware/pid.c").display()));
    desk.run(DEMO, "out", &["--device", &device, "--telemetry", "none"]).exits(0);
    desk.xiloop(&["judge", "plan.yaml", "--evidence", "out"]).exits(1).says("INCONCLUSIVE");
    desk.xiloop(&["judge", "plan.yaml", "--evidence", "out", "--allow-code"]).exits(0);
}

#[test]
fn a_plans_own_metric_is_sql_over_each_run() {
    let desk = Desk::new();
    let plan = "plant: first_order
scenarios: [{name: s, setpoint: 2 * t, duration: 1, dt: 0.01}]
metrics: {area: sum(setpoint) * 1e-2, latest: max(t)}
requirements: [{id: r, metric: Area, to: 0.5, max: 0.25}]
sweep: {grid: {device.kp: [1, 2, 3]}}";
    desk.run(plan, "out", &["--telemetry", "none"]).exits(1);
    // The sums of 0.02 k for k up to 100 and up to 50, times the tick.
    assert_eq!(desk.column("out", "select round(area + latest, 9) from runs"), [2.01; 3]);
    assert_eq!(desk.column("out", "select round(measured, 9) from checks"), [0.255; 3]);
}

#[test]
fn shards_merge_into_the_unbroken_campaign_and_alone_never_pass() {
    let (desk, plan) = (Desk::new(), format!("{DEMO}{SWEEP}").replace("max: 30", "max: 30, min_yield: 0.9"));
    desk.run(&plan, "whole", &[]).exits(1);
    for shard in ["1", "2", "3"] {
        assert_eq!(
            desk.run(&plan, shard, &["--shard", &format!("{shard}/3"), "--json"]).exits(0).json()["verdict"],
            "PARTIAL"
        );
    }
    desk.run(&plan, "foreign", &["--shard", "3/3", "--set", "device.ki=2"]).exits(0);
    for (shards, says) in [
        (&["1", "3"][..], "missing: 2/3"),
        (&["1", "2", "2", "3"], "twice"),
        (&["1", "2", "foreign"], "another campaign"),
        (&["whole"], "not a shard"),
    ] {
        desk.xiloop(&[&["merge", "--out", "merged"], shards].concat()).exits(2).says(says);
    }
    desk.xiloop(&["merge", "3", "1", "2", "--out", "merged"]).exits(1);
    assert!(desk.tables("merged") == desk.tables("whole"));
    assert_eq!(desk.manifest("merged")["requirements"], desk.manifest("whole")["requirements"]);
    desk.xiloop(&["verify", "merged", "--rerun"]).exits(0);
}

#[test]
fn there_may_be_more_shards_than_runs() {
    let desk = Desk::new();
    ["1", "2"]
        .into_iter()
        .for_each(|shard| _ = desk.run(DEMO, shard, &["--shard", &format!("{shard}/2")]).exits(0).says("PARTIAL"));
    desk.xiloop(&["verify", "2"]).exits(0);
    desk.xiloop(&["merge", "1", "2", "--out", "merged"]).exits(0);
    assert_close(desk.number("merged", "select overshoot_pct from runs"), DEMO_OVERSHOOT, 2e-5);
}

#[test]
fn an_sql_metric_neither_wraps_nor_passes_over_a_nan() {
    let desk = Desk::new();
    let plan = "plant: actuator
scenarios: [{name: s, setpoint: 1, duration: 3, dt: 0.01}]
metrics:
  early: count(*) filter (where t < 1) - count(*)
  sums: sum(t < 1) - sum(t >= 1)
  root: max(sqrt(measurement - 0.5))
  end: max(t)
requirements: [{id: R, metric: root, max: 1}]";
    desk.run(plan, "out", &[]).exits(1).says("INCONCLUSIVE");
    let values = ["early", "sums", "\"end\""].map(|name| desk.number("out", &format!("select {name} from runs")));
    assert_eq!(values, [100.0 - 301.0, 100.0 - 201.0, 3.0]);
    desk.write("more.yaml", plan.replace("name: s,", "name: other,"));
    desk.xiloop(&["judge", "more.yaml", "--evidence", "out"]).exits(2).says("never run");
}

#[test]
fn sql_means_what_it_does_elsewhere() {
    let desk = Desk::new();
    let plan = "plant: actuator
scenarios: [{name: s, setpoint: 2 * t, duration: 3, dt: 0.01}]
metrics:
  slew: max(setpoint - lag(setpoint) over (order by t))
  time: sum(0.01)
  root: quantile_cont(sqrt(1 - setpoint), 0.01)
requirements: [{id: R, metric: root, max: 1}]";
    desk.run(plan, "out", &[]).exits(1).says("INCONCLUSIVE");
    assert_eq!(desk.column("out", "select round(slew + time, 9) from runs"), [3.03]);
    for (sql, value) in [
        ("select count(*) filter (where t < 1) - count(*) from telemetry", -201.0),
        ("select 1 - n from (select count(*) as n from telemetry) as counted", -300.0),
        ("select -sum(1) from telemetry", -301.0),
        ("select sum(2) filter (where t < 1) from telemetry", 200.0),
        ("select max(t) - min(t) - 0.5 from telemetry", 2.5),
    ] {
        assert_eq!(desk.number("out", sql), value, "{sql}");
    }
    desk.xiloop(&["query", "out", "select avg(command) over (order by t) from telemetry"])
        .exits(2)
        .says("no running `avg`");
    let sum = |terms| format!("select {} from telemetry limit 1", vec!["1"; terms].join("+"));
    assert_eq!(desk.number("out", &sum(100)), 100.0);
    desk.xiloop(&["query", "out", &sum(20_000)]).exits(2).says("past the limit");
}

#[test]
fn a_changed_table_answers_no_query() {
    let desk = Desk::new();
    desk.run(DEMO, "good", &[]).exits(0);
    desk.run(DEMO, "bad", &["--set", "device.kp=20"]).exits(1);
    let part = format!("checks/{}", desk.list("bad/checks")[0]);
    std::fs::copy(desk.path(&format!("good/{part}")), desk.path(&format!("bad/{part}"))).unwrap();
    desk.xiloop(&["query", "bad", "select count(*) from checks where verdict != 'PASS'"]).exits(1).says(&part);
}

#[test]
fn runs_are_never_judged_as_a_scenario_or_a_sweep_that_they_were_not() {
    let desk = Desk::new();
    desk.run(DEMO, "out", &[]).exits(0);
    let judge = |plan: &str| desk.write("new.yaml", plan).xiloop(&["judge", "new.yaml", "--evidence", "out"]);
    judge(&DEMO.replace("duration: 3", "duration: 3000 ms, description: the same")).exits(0);
    judge(&DEMO.replace(", setpoint: 1, duration: 3", "")).exits(0);
    judge(&DEMO.replace("setpoint: 1", "setpoint: 2")).exits(2).says("setpoint` is 2.0, but these runs had 1.0");
    judge(&DEMO.replace("setpoint: 1", "setpoint: 1, disturbance: {file: gone.csv, column: y}"))
        .exits(2)
        .says("gone.csv");
    judge(&format!("{DEMO}sensors: {{measurement: {{noise: 0.1}}}}")).exits(2).says("noise");
    judge(&format!("{DEMO}sweep: {{tolerances: {{plant.J: {{pct: 50}}}}, corners: true}}")).exits(2).says("`sweep");
}

#[test]
fn a_long_run_is_written_read_and_drawn_in_stretches() {
    let desk = Desk::new();
    // The command is at its limit in the 300,000 rows before 300 s, of 600,001.
    let plan = "plant: {type: first_order, params: {K: 0.01}}
device: {type: pid, params: {kp: 100, ki: 0, kd: 0}}
scenarios: [{name: s, setpoint: {steps: [[0, 5], [300, 0.1]]}, duration: 600}]
requirements: [{id: R, metric: max, max: 1}]";
    desk.run(plan, "out", &["--csv", "traces"]).exits(0);
    assert!(desk.read("out/report.md").contains("| 50 % |"));
    let stored = desk.read("traces/s.csv");
    assert_eq!(stored.lines().count(), 1 + 600_001);
    assert!(stored.lines().last().unwrap().starts_with("600.0,0.1,"));
    desk.xiloop(&["replay", "out", "--run", "0", "--csv", "again.csv"]).exits(0).says("600,001 rows");
    assert!(stored == desk.read("again.csv"));
    desk.xiloop(&["verify", "out", "--rerun"]).exits(0);
    desk.run(plan, "none", &["--csv", "replayed", "--telemetry", "none"]).exits(0);
    assert!(stored == desk.read("replayed/s.csv"));
}
