//! Logs from a real bench, as people save them.

use crate::support::{Desk, Outcome, assert_close};

const PLAN: &str = "requirements:
  - {id: settle, metric: settling_time_s, max: 2}
  - {id: quick, when: setpoint > 0, then: measurement > 0.5, within: 0.4}";

/// A lag of 0.5 s, sampled at uneven times.
fn rows() -> impl Iterator<Item = [f64; 3]> {
    (0..400).map(|k| f64::from(k * 10 + k % 3) / 1000.0).map(|t| [t, 1.0, 1.0 - (-t / 0.5).exp()])
}

fn csv(header: &str, separator: &str) -> String {
    rows().fold(format!("{header}\n"), |text, row| text + &row.map(|value| value.to_string()).join(separator) + "\n")
}

fn judge(desk: &Desk, log: &str, out: &str) -> Outcome {
    desk.write("plan.yaml", PLAN).write("log.csv", log).xiloop(&[
        "judge",
        "plan.yaml",
        "--log",
        "log.csv",
        "--out",
        out,
    ])
}

#[test]
fn a_log_gives_the_same_result_however_it_was_saved() {
    let (desk, clean) = (Desk::new(), csv("t,setpoint,measurement", ","));
    judge(&desk, &clean, "clean").exits(0);
    // A lag reaches 2 % at tau ln 50, and interpolation errs by the step squared over tau. The row after tau ln 2 is at 0.352.
    assert_close(
        desk.number("clean", "select measured from checks where requirement = 'settle'"),
        0.5 * 50f64.ln(),
        1e-4,
    );
    assert_close(desk.number("clean", "select measured from checks where requirement = 'quick'"), 0.352, 1e-12);
    let in_ms = rows().fold("Time (ms),setpoint,measurement\n".to_owned(), |text, [t, r, y]| {
        format!("{text}{},{r},{y}\n", (t * 1e3).round())
    });
    let by_clock = |day: &str, zone: &str| {
        rows().fold("Timestamp,setpoint,measurement\n".to_owned(), |text, [t, r, y]| {
            format!("{text}{day}14:05:{:06.3}{zone},{r},{y}\n", 9.25 + t)
        })
    };
    for (i, saved) in [
        csv("t;setpoint;measurement", ";").replace('.', ","),
        csv("Time [s]\t Setpoint \tMEASUREMENT (rad)", "\t"),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("Bench 4, step test\nTime,12:30\n\n{}", clean.replace("\n1.", "\n,,\n\n1.")),
        csv("t,setpoint,measurement,remark\ns,rad,rad,", ","),
        csv("\"t\",\"setpoint\",\"measurement\"", ",").replace('\n', ",\n"),
        csv("t,setpoint,measurement\n-,-,rad\n# a comment, 5", ","),
        in_ms,
        by_clock("2025-01-31T", "+01:00"),
        by_clock("2025-01-31 ", ""),
        by_clock("", "").replace(',', ";").replace('.', ","),
    ]
    .iter()
    .enumerate()
    {
        judge(&desk, saved, &i.to_string()).exits(0);
        assert_eq!(
            desk.rows(&i.to_string(), "select * from checks"),
            desk.rows("clean", "select * from checks"),
            "{i}"
        );
    }
    let telemetry = format!("clean/telemetry/{}", desk.list("clean/telemetry")[0]);
    desk.xiloop(&["judge", "plan.yaml", "--log", &telemetry, "--out", "parquet"]).exits(0);
    assert_eq!(desk.rows("parquet", "select * from checks"), desk.rows("clean", "select * from checks"));
    desk.xiloop(&["verify", "clean", "--rerun"]).exits(0);
}

#[test]
fn what_is_missing_or_ambiguous_is_refused_with_its_line() {
    for (log, says) in [
        ("t,setpoint,measurement\n0,1,0\n\n1,1,\n2,1,1\n", "line 4: `measurement` has a gap"),
        ("t,setpoint,measurement\r\n0,1,0\r\n1,1,NaN\r\n", "line 3: `measurement` has `NaN`"),
        ("t,setpoint,measurement\n0,1,0\n2,1,1\n1,1,1\n", "line 4: time runs backwards"),
        ("t,setpoint,measurement\n0,1,0\n0,5,1,0,9\n", "line 3 has more cells"),
        ("t\tsetpoint\tmeasurement\n0\t1\t0\n1\t1\t1,250\n", "line 3: `1,250` could be"),
        ("t;setpoint;measurement\n0;1;0,5\n1;1;1.250\n", "line 3: `1.250` could be"),
        ("t,setpoint,measurement,Measurement\n0,1,0,0\n1,1,1,1\n", "two columns"),
        ("sample,setpoint,measurement\n0,1,0\n1,1,1\n", "no column is the time"),
        ("0,1,0\n1,1,1\n", "no header"),
        ("t,setpoint,measurement\n0,1,0\n#N/A,1,9\n2,1,1\n", "line 3: `t` has `#N/A`"),
        ("t,setpoint,measurement\n0,1,0\n#DIV/0!,#DIV/0!,#DIV/0!\n2,1,1\n", "line 3: `t` has `#DIV/0!`"),
        ("t\tsetpoint\tmeasurement\n0\t1\t950\n1\t1\t1.250\n", "line 3: `1.250` could be"),
        ("t;setpoint;measurement\n0;1;950\n1;1;1.250\n", "line 3: `1.250` could be"),
        ("time (\u{fffd}s),setpoint,measurement\n0,1,0\n1,1,1\n", "no column is the time"),
        ("t,setpoint,measurement,note\n0,1,0,\"a\n1,1,9,\n2,1,1,b\"\n3,1,1,\n", "line 2 opens a quote"),
        ("t,setpoint\n0,0\n1,1\n", "no signal `measurement`"),
        ("t,setpoint,speed\n0,1,0\n1,1,1\n", "no signal `measurement`"),
    ] {
        judge(&Desk::new(), log, "out").exits(2).says(says);
    }
}

#[test]
fn a_log_takes_what_it_lacks_from_its_scenario() {
    let desk = Desk::new();
    let log = rows().fold("t,Speed\n".to_owned(), |text, [t, _, y]| format!("{text}{t},{y}\n"));
    let plan = "plant: {type: state_space, outputs: [speed], params: {A: -2, B: 2, C: 1}}
scenarios: [{name: one, setpoint: 1, duration: 4}, {name: two, setpoint: 2, duration: 4}]
requirements: [{id: r, metric: steady_state_error, max: 0.01}, {id: late, always: speed < 3, to: 9, scenarios: [two]}]";
    let arguments = ["judge", "plan.yaml", "--log", "log.csv", "--scenario"];
    desk.write("plan.yaml", plan).write("log.csv", log).xiloop(&arguments[..4]).exits(2).says("--scenario");
    desk.xiloop(&[&arguments[..], &["one"]].concat()).exits(0).says("do not cover `one`: late");
    desk.xiloop(&[&arguments[..], &["two"]].concat()).exits(1).says("FAIL").says("outlasts");
}

#[test]
fn a_log_must_cover_its_scenario_and_is_never_overwritten() {
    let (desk, whole) = (Desk::new(), csv("t,setpoint,measurement", ","));
    let lines = |keep: fn(usize) -> bool| -> String {
        whole.lines().enumerate().filter(|line| keep(line.0)).map(|line| format!("{}\n", line.1)).collect()
    };
    desk.write("plan.yaml", format!("scenarios: [{{name: step, duration: 4}}]\n{PLAN}"));
    let judge = |log: &str, more: &[&str]| {
        desk.write("step.csv", log).xiloop(&[&["judge", "plan.yaml", "--log", "step.csv"], more].concat())
    };
    judge(&whole, &[]).exits(0);
    judge(&lines(|line| line < 300), &[]).exits(2).says("but its scenario 4 s");
    judge(&lines(|line| !(100..200).contains(&line)), &[]).exits(2).says("no rows from t = 0.982 s");
    judge(&lines(|line| line == 150 || !(100..200).contains(&line)), &[]).exits(2).says("no rows from t = 0.982 s");
    judge(&lines(|line| line % 35 < 5 || line > 395), &[]).exits(2).says("no rows from");
    judge(&lines(|line| line < 100 || line % 25 == 0), &[]).exits(0);
    judge(&whole, &["--csv", "."]).exits(2).says("would be overwritten");
    judge(&whole, &["--html", "plan.yaml"]).exits(2).says("would be overwritten");
    judge(&whole, &["--html", "same", "--junit", "same"]).exits(2).says("two options");
}

#[test]
fn a_mean_weighs_uneven_rows_by_their_time() {
    let desk = Desk::new();
    desk.write("plan.yaml", "requirements: [{id: M, metric: mean, signal: y, max: 1}]");
    desk.write("log.csv", "t,y\n0,10\n0.001,0\n10,0\n");
    desk.xiloop(&["judge", "plan.yaml", "--log", "log.csv", "--out", "out"]).exits(0);
    // The first row stands for 1 ms of the 10 s.
    assert_close(desk.number("out", "select measured from checks"), 0.001, 1e-6);
}

#[test]
fn a_recording_that_misses_the_run_is_refused() {
    let plan = "plant: actuator
scenarios: [{name: s, duration: 3, setpoint: {file: late.csv, column: y}}]
requirements: [{id: M, metric: max, max: 2}]";
    Desk::new().write("late.csv", "t,y\n10,1\n11,9\n").run(plan, "out", &[]).exits(2).says("after the run ends");
    Desk::new().write("late.csv", "t,y\n-9,9\n-1,1\n").run(plan, "out", &[]).exits(2).says("before the run begins");
    Desk::new().write("late.csv", "t,y\n0,0\n100,9\n200,9\n").run(plan, "out", &[]).exits(2).says("time (ms)");
}

#[test]
fn a_log_is_never_judged_as_a_scenario_that_it_does_not_record() {
    let desk = Desk::new();
    desk.write("log.csv", csv("t,setpoint,measurement", ","));
    for (setpoint, status) in [
        ("1", 0),
        ("2", 2),
        ("-1", 2),
        ("{steps: [[0, 1], [2, 3]]}", 2),
        ("{steps: [[0, 1], [2, 1.05]]}", 2),
        ("{steps: [[0, 1], [5, 3]]}", 0),
        ("0", 2),
        ("1 + 0 * t", 0),
        ("t", 2),
    ] {
        desk.write("plan.yaml", format!("scenarios: [{{name: s, setpoint: {setpoint}}}]\n{PLAN}"));
        desk.xiloop(&["judge", "plan.yaml", "--log", "log.csv"]).exits(status);
    }
}

#[test]
fn a_window_that_a_log_mostly_misses_never_passes() {
    let desk = Desk::new();
    desk.write("plan.yaml", "requirements: [{id: R, metric: min, signal: y, to: 2, max: 0}]");
    let judge =
        |log: &str, out| desk.write("log.csv", log).xiloop(&["judge", "plan.yaml", "--log", "log.csv", "--out", out]);
    judge("t,y\n1.9,0\n2,0\n2.1,0\n", "late").exits(1).says("INCONCLUSIVE");
    judge("t,y\n0,0\n2,\u{2212}3.125\n2.1,0\n", "whole").exits(0);
    assert_eq!(desk.number("whole", "select measured from checks"), -3.125);
    judge("millis\ty\n0\t-20.000\n#ready?\n2000\t-19.874\n", "fixed").exits(0);
    assert_eq!(desk.number("fixed", "select measured from checks"), -20.0);
}
