//! Plans that react, in the commands beside `run`. The oracles hold their rows to the definitions.

use crate::support::{Desk, assert_close};

/// A tank that is filled to 1, rests, and is then given a further `size` for a second. So it ends at 1 + `size`.
const TANK: &str = "\
params: {size: 0.5, delay: 200 ms}
plant: {type: equations, inputs: [flow], states: {h: 0}, derivatives: {h: flow}, outputs: {level: h}}
device: none
dt: 0.125
scenarios:
  - name: s
    inputs: {flow: 1}
    sequence:
      - {name: filling, until: level >= 0.875, timeout: 3}
      - {name: resting, for: delay, inputs: {flow: 0}}
      - {name: topping, for: 1, inputs: {flow: size}}
      - {name: full, for: 1, inputs: {flow: 0}}
requirements:
  - {id: END, metric: final, signal: level, max: 2}
";

/// 1 / (s + 1) under a gain of 2 crosses over at the root of 3, with a phase margin of 120 degrees.
const MARGIN: &str = "\
device: {type: pid, params: {kp: 2, ki: 0, kd: 0}}
requirements: [{id: PM, metric: phase_margin_deg, min: 100}]
";

fn measured(desk: &Desk, folder: &str) -> f64 {
    desk.number(folder, "select measured from checks")
}

#[test]
fn mistakes_are_refused_with_their_line_and_a_remedy() {
    let desk = Desk::new();
    for (old, new, line, said) in [
        ("resting, for: delay,", "resting,", 10, "give it `for` or `until`"),
        (", timeout: 3", "", 9, "give it a `timeout`"),
        ("name: resting", "name: size", 10, "`size`"),
        ("for: delay,", "for: delay + 3 ms,", 10, "no unit"),
        ("dt: 0.125", "dt: 0.125\nsignals: {a: b + 1, b: a + 1}", 5, "prev("),
        ("dt: 0.125", "dt: 0.125\nsignals: {level: 2}", 5, "`level`"),
    ] {
        desk.run(&TANK.replace(old, new), "out", &[]).exits(2).says(&format!("plan.yaml:{line}:")).says(said);
    }
    let refused = desk.run(&format!("{TANK}author: Someone"), "out", &[]).exits(2).says("`author`");
    assert!(!refused.stderr.contains("did you mean"), "{}", refused.stderr);
    let unbounded = TANK.replace("for: delay,", "for: 1 / delay^2,") + "sweep: {grid: {params.delay: [-1, 1]}}";
    desk.run(&unbounded, "out", &[]).exits(2).says("limit them by a `duration`");
}

#[test]
fn a_condition_that_never_mattered_points_to_during() {
    let desk = Desk::new();
    let plan = |level: f64| format!("{TANK}  - {{id: G, always: not (level == {level}) or flow < 2}}");
    desk.run(&plan(7.0), "idle", &[]).exits(0).says("`during`");
    assert!(!desk.run(&plan(1.0), "used", &[]).exits(0).stdout.contains("`during`"));
}

#[test]
fn a_search_finds_the_worst_size_and_moment_between_the_corners() {
    let desk = Desk::new();
    let plan = TANK.replace("flow: size}", "flow: 1.01 - (size - 0.63)^2 - (delay - 0.31)^2}")
        + "sweep: {corners: true, search: true, tolerances: {params.size: {uniform: [0, 1]}, params.delay: {uniform: [0, 1]}}}";
    desk.run(&plan, "out", &[]).exits(1);
    assert_eq!(desk.column("out", "select kind from runs where verdict = 'FAIL'"), ["search"]);
    assert_close(desk.number("out", "select params_size from runs where kind = 'search'"), 0.63, 0.02);
    assert_close(desk.number("out", "select params_delay from runs where kind = 'search'"), 0.31, 0.02);
}

#[test]
fn a_parameter_is_tuned_though_it_sets_the_length_of_a_run() {
    let desk = Desk::new();
    let plan = TANK.replace("for: 1, inputs: {flow: size}", "for: delay, inputs: {flow: size}");
    desk.write("plan.yaml", plan.replace("max: 2}", "min: 2.95, max: 3.05}") + "tune: {params.delay: [0.1, 6]}");
    desk.xiloop(&["tune", "plan.yaml", "--out", "out"]).exits(0);
    assert_close(measured(&desk, "out"), 3.0, 1e-9);
}

#[test]
fn evidence_with_a_timeout_verifies_and_runs_again() {
    let desk = Desk::new();
    desk.run(&TANK.replace("timeout: 3", "timeout: 0.8"), "out", &[]).exits(1).says("`filling`");
    assert_eq!(desk.column("out", "select status from runs"), ["timeout"]);
    desk.xiloop(&["verify", "out", "--rerun"]).exits(0);
}

#[test]
fn stored_runs_are_judged_by_new_windows_and_diff_names_what_changed() {
    let desk = Desk::new();
    desk.run(TANK, "first", &[]).exits(0);
    assert_close(measured(&desk, "first"), 1.5, 1e-12);
    desk.write(
        "later.yaml",
        TANK.replace("metric: final, signal: level,", "metric: mean, signal: level, during: resting,"),
    );
    desk.xiloop(&["judge", "later.yaml", "--evidence", "first", "--out", "judged"]).exits(0);
    assert_close(measured(&desk, "judged"), 1.0, 1e-12);

    desk.run(&TANK.replace("size: 0.5", "size: 1.5").replace("timeout: 3", "timeout: 4"), "second", &[]).exits(1);
    desk.xiloop(&["diff", "first", "second"]).exits(1).says("params.size").says("timeout");
}

#[test]
fn a_margin_is_that_of_the_loop_as_its_run_leaves_it() {
    let desk = Desk::new();
    let switched = "\
plant: {type: equations, inputs: [command, gain], states: {x: 0}, derivatives: {x: gain * command - x}, outputs: {measurement: x}}
scenarios:
  - name: s
    setpoint: 1
    sequence:
      - {name: strong, until: measurement > 0.5, timeout: 9, inputs: {gain: 9}}
      - {name: plain, for: 8, inputs: {gain: 1}}
";
    let two_plants = "\
plant:
  - {name: a, type: equations, inputs: [command], states: {x: 0}, derivatives: {x: command - x}, outputs: {inner: x}}
  - {name: b, type: equations, inputs: [inner], states: {y: 0}, derivatives: {y: 5000 * (inner - y)}, outputs: {measurement: y}}
scenarios: [{name: s, setpoint: 1, duration: 8}]
";
    // The input takes the place of the plant's own decay.
    let reacting = "\
plant: {type: equations, inputs: [command, loss], states: {x: 0}, derivatives: {x: command - loss}, outputs: {measurement: x}}
scenarios: [{name: s, setpoint: 1, duration: 8, inputs: {loss: measurement}}]
";
    for (out, plan) in [("switched", switched), ("two", two_plants), ("reacting", reacting)] {
        desk.run(&format!("{MARGIN}{plan}"), out, &[]).exits(0);
        assert_close(measured(&desk, out), 120.0, 1.0);
    }
}

#[test]
fn what_leaks_from_another_frequency_is_no_component() {
    let desk = Desk::new();
    let plan = "\
params: {hum: 1}
plant: {type: tf, num: [1], den: [0.01, 1]}
device: none
scenarios: [{name: s, duration: 1.5, inputs: {command: sin(2 * pi * hum * t)}}]
sweep: {grid: {params.hum: [3.3, 17.4, 20, 23.5, 77.7, 310.2]}}
requirements: [{id: G, metric: gain_db, reference: command, hz: 20, from: 0.5, max: 20}]
";
    desk.run(plan, "out", &[]).exits(1).says("no clear component");
    assert_eq!(desk.column("out", "select run from checks where verdict != 'INCONCLUSIVE'"), [2]);
}
