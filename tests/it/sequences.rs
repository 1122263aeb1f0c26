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
        ("dt: 0.125", "dt: 0.125\nsignals: {a: b + 1, b: a + 1}", 5, "break that cycle"),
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
plant: {type: transfer_function, params: {num: [1], den: [0.01, 1]}}
device: none
scenarios: [{name: s, duration: 1.5, inputs: {command: sin(2 * pi * hum * t)}}]
sweep: {grid: {params.hum: [3.3, 17.4, 20, 23.5, 77.7, 310.2]}}
requirements: [{id: G, metric: gain_db, reference: command, hz: 20, from: 0.5, max: 20}]
";
    desk.run(plan, "out", &[]).exits(1).says("no clear component");
    assert_eq!(desk.column("out", "select run from checks where verdict != 'INCONCLUSIVE'"), [2]);
}

/// An integrator with no device, for plans that differ in their scenario and requirement.
const OPEN: &str = "\
plant: {type: equations, inputs: [u], states: {x: 0}, derivatives: {x: u}, outputs: {y: x}}
device: none
";

#[test]
fn a_glitch_of_one_row_breaks_a_rule_under_during() {
    let plan = format!(
        "{OPEN}scenarios: [{{name: s, dt: 0.1, duration: 1, inputs: {{u: t == 0.6}}}}]
requirements:
  - {{id: A, never: u, during: t < 0.3 or t == 0.6}}
  - {{id: B, metric: max, signal: u, max: 0.5, during: t < 0.3 or t == 0.6}}
  - {{id: C, when: u, then: y < 0, within: 0.1, during: t == 0.6}}"
    );
    let desk = Desk::new();
    desk.run(&plan, "out", &[]).exits(1);
    assert_eq!(desk.column("out", "select verdict from checks"), ["FAIL"; 3]);
}

#[test]
fn distortion_is_seen_when_the_fundamental_is_a_little_off() {
    let plan = format!(
        "{OPEN}params: {{f: 50}}
scenarios: [{{name: s, dt: 0.0001, duration: 1, inputs: {{u: sin(2 * pi * f * t) + 0.2 * sin(10 * pi * f * t)}}}}]
sweep: {{grid: {{params.f: [49.8, 50, 50.01, 50.1, 50.2, 50.3]}}}}
requirements: [{{id: THD, metric: thd_pct, signal: u, hz: 50, max: 5}}]"
    );
    let desk = Desk::new();
    desk.run(&plan, "out", &[]).exits(1);
    for found in desk.column("out", "select measured from checks") {
        assert_close(found.as_f64().unwrap(), 20.0, 0.05);
    }
}

#[test]
fn a_ramp_neither_oscillates_nor_settles() {
    let plan = format!(
        "{OPEN}scenarios: [{{name: s, duration: 1, inputs: {{u: 40}}}}]
requirements:
  - {{id: A, metric: amplitude, signal: y, hz: 10, min: 1}}
  - {{id: B, metric: settling_time_s, signal: y, reference: final, band: 8, max: 1}}"
    );
    let desk = Desk::new();
    desk.run(&plan, "out", &[]).exits(1);
    assert_eq!(desk.column("out", "select verdict from checks"), ["INCONCLUSIVE"; 2]);
}

#[test]
fn a_stimulus_that_the_loop_never_meets_is_no_pass() {
    let desk = Desk::new();
    let plan = |scenario: &str| {
        format!("{OPEN}requirements: [{{id: R, always: y < 9}}]\nscenarios: [{{name: s, {scenario}}}]\n")
    };
    for (out, input) in [("steps", "{steps: [[5, 100]]}"), ("formula", "100 * (t >= 5)")] {
        let early = plan(&format!("inputs: {{u: {input}}}, sequence: [{{name: a, until: t > 1, timeout: 10}}]"));
        desk.run(&early, out, &[]).exits(1).says("ended before the loop met `u`");
    }
    let swept =
        plan("duration: 3, inputs: {u: {steps: [[at, 1]]}}") + "params: {at: 5}\nsweep: {grid: {params.at: [5, 10]}}";
    desk.run(&swept, "out", &[]).exits(2).says("would never meet that");
    let replaced = plan("inputs: {u: 0}, sequence: [{name: a, for: 1, inputs: {u: 1}}]");
    desk.run(&replaced, "out", &["--set", "inputs.u=100"]).exits(2).says("the first step replaces");
}

#[test]
fn a_new_parameter_is_not_overridden_unseen_by_stored_runs() {
    let desk = Desk::new();
    let rule = "requirements: [{id: R, always: y < most}]\n";
    let scenario = "scenarios: [{name: s, duration: 2, inputs: {u: 1}, set: {params.most: 5}}]";
    desk.run(&format!("{OPEN}{rule}params: {{most: 5}}\n{scenario}"), "out", &[]).exits(0);
    desk.write("strict.yaml", format!("{rule}params: {{most: 1}}"));
    desk.xiloop(&["judge", "strict.yaml", "--evidence", "out"]).exits(2).says("their own `params.most`");
}

#[test]
fn a_log_is_held_to_the_plans_steps_and_signals() {
    let desk = Desk::new();
    let plan = "\
signals: {error: y - 1}
scenarios: [{name: s, dt: 0.5, inputs: {u: 0}, sequence: [{name: a, for: 1}, {name: b, for: 1, inputs: {u: 5}}]}]
requirements: [{id: R, always: error < 1, during: b}]
";
    desk.write("plan.yaml", format!("{OPEN}{plan}"));
    for (out, log, status, said) in [
        ("sound", "t,y,u\n-1,0,0\n-0.5,9,0\n0,9,0\n0.5,9,0\n1,0,5\n1.5,0,5\n2,0,5", 0, "PASS"),
        ("pre_trigger", "t,y\n-1,0\n-0.5,0\n0,0\n0.5,0\n1,9\n1.5,9\n2,9", 1, "at t = 1 s"),
        ("other_test", "t,y,u\n0,0,0\n0.5,0,0\n1,0,0\n1.5,0,0\n2,0,0", 1, "never near the 5 of step `b`"),
        ("namesake", "t,y,Error\n0,9,0\n0.5,9,0\n1,9,0\n1.5,9,0\n2,9,0", 1, "the worst miss is 7"),
    ] {
        desk.write("log.csv", log)
            .xiloop(&["judge", "plan.yaml", "--log", "log.csv", "--out", out])
            .exits(status)
            .says(said);
        desk.xiloop(&["verify", out, "--rerun"]).exits(0);
    }
}

#[test]
fn a_longer_timeout_is_a_regression() {
    let desk = Desk::new();
    desk.run(TANK, "first", &[]).exits(0);
    desk.run(&TANK.replace("timeout: 3", "timeout: 30"), "second", &[]).exits(0);
    desk.xiloop(&["diff", "first", "second"]).exits(1).says("sequence.filling");
}
