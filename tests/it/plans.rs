//! What the reader accepts and refuses, and what it says.

use crate::support::{DEMO, DEMO_OVERSHOOT, Desk, assert_close};

#[test]
fn every_mistake_is_reported_at_once_with_its_place_and_a_suggestion() {
    let plan = "\
plant: {type: actuator, params: {j: 0.01, b: -1}}
device: {type: pid, params: {kd: 0,05}}
scenarios:
  - {name: step, setpoint: 1, duration: 3, distrubance: 1}
requirements:
  - {id: a, metric: overshot_pct, max: 30}
  - {id: b, always: 'abs(measurment) < 2', scenarios: [step, stepp]}
";
    let said = Desk::new().run(plan, "out", &[]).exits(2).stderr;
    let places: Vec<&str> = said.lines().filter(|line| line.starts_with("plan.yaml")).collect();
    let wanted = [
        "plan.yaml:1:34: this `actuator` plant has no parameter `j`; did you mean `J`?",
        "plan.yaml:1:46: `b` cannot be negative, but is -1",
        "plan.yaml:2:36: `0,05` has a decimal comma; write `0.05`",
        "plan.yaml:4:44: a scenario has no key `distrubance`; did you mean `disturbance`?",
        "plan.yaml:6:21: there is no metric `overshot_pct`; did you mean `overshoot_pct`?",
        "plan.yaml:7:26: in scenario `step`, there is no signal `measurment`; did you mean `measurement`? The signals are `measurement`, `setpoint`, `command`",
        "plan.yaml:7:62: there is no scenario `stepp`; did you mean `step`?",
    ];
    assert_eq!(places, wanted);
}

#[test]
fn slips_that_could_change_a_verdict_are_refused() {
    let transfer = |params: &str| format!("plant: {{type: transfer_function, params: {params}}}");
    let bomb = (1..10).fold("a0: &a0 [x, x, x, x, x, x, x, x, x]".into(), |text, i| {
        format!("{text}\na{i}: &a{i} [{}]", format!("*a{}, ", i - 1).repeat(9))
    });
    for (from, to, says) in [
        ("max: 30", "min: 40, max: 30", "is above"),
        ("max: 30", "max: .inf", "finite"),
        ("max: 30", "min: 1, max: ", "no value"),
        ("max: 30", "max: 30 %", "no unit"),
        ("max: 30", "max: 30, scenarios: []", "never be checked"),
        ("max: 30", "max: 30, from: 1, to: 1.0005", "under two rows"),
        ("max: 30", "max: 30, band: 1", "takes no `band`"),
        ("max: 30", "max: 30, min_yield: 99", "share below 1"),
        ("id: settle", "id: over", "duplicate requirement"),
        ("setpoint: 1, ", "", "no default"),
        ("duration: 3", "duration: 3, dt: 0", "above zero"),
        ("duration: 3", "duration: 3, inputs: {distrubance: 1}", "nothing reads"),
        ("duration: 3", "duration: 3, set: {plant.delay: -1}", "negative"),
        ("duration: 3", "duration: 3, sensors: {speed: {noise: 1}}", "choose from `measurement`"),
        ("type: pid,", "type: pid, period: 1.5 ms,", "whole multiple"),
        ("type: pid,", "type: pid, kp: 3,", "under `params`"),
        ("type: pid,", "type: pid, anti_windup: back_calculation,", "`tracking`"),
        ("type: pid,", "type: pid, writes: [torque],", "nothing writes"),
        ("type: pid,", "type: 'mine:Controller',", "pip install"),
        ("plant: actuator", &transfer("{den: '0,5 1'}"), "decimal comma"),
        ("plant: actuator", &transfer("{den: [0,5, 1]}"), "decimal comma"),
        ("plant: actuator", &transfer("{den: 0 0}"), "is zero"),
        ("plant: actuator", &transfer(&format!("{{den: {}}}", "1 ".repeat(66))), "limit of 64"),
        ("plant: actuator", "plant: {type: transfer_function, solver: euler}", "has none"),
        ("name: Demo", "sweep: {tolerances: {plant.J: {pct: 5}}}", "never be tried"),
        ("name: Demo", "sweep: {grid: {plant.J: [0, 1]}}", "above zero"),
        ("name: Demo", "sweep: {grid: {device.kp: {from: 1, to: 2, steps: 1e9}}}", "limit of 10^8"),
        ("name: Demo", "metrics: {effort: command * 2}", "one number"),
        ("name: Demo", "metrics: {effort: 'sum(command) oops'}", "not valid SQL"),
        ("name: Demo", "name: Demo\n---", "one YAML document"),
        ("name: Demo", "name:\u{a0}Demo", "no-break space"),
        ("name: Demo", "```yaml\nname: Demo", "remove the ```"),
        ("name: Demo", &bomb, "aliases"),
        ("name: Demo", &"#".repeat(5 << 20), "4 MiB"),
    ] {
        let desk = Desk::new();
        assert!(DEMO.contains(from));
        desk.run(&DEMO.replace(from, to), "out", &[]).exits(2).says(says);
        assert_eq!(desk.list(""), ["plan.yaml"]);
    }
}

#[test]
fn a_plan_in_utf16_or_json_is_the_same_plan() {
    let desk = Desk::new();
    let wide: Vec<u8> =
        format!("\u{feff}{DEMO}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let json = "{\n\t\"plant\": \"actuator\",\n\t\"scenarios\": [{\"name\": 1, \"setpoint\": 1, \"duration\": \"0.05 min\", \"dt\": \"1000us\"}],\n\t\"requirements\": [{\"id\": 1, \"metric\": \"overshoot_pct\", \"min\": null, \"max\": 30}]}";
    for (name, bytes) in [("wide", &wide[..]), ("json", json.as_bytes())] {
        desk.write("plan", bytes).xiloop(&["run", "plan", "--out", name]).exits(0);
        assert_close(desk.number(name, "select overshoot_pct from runs"), DEMO_OVERSHOOT, 2e-5);
    }
}

#[test]
fn the_plan_gives_way_to_set_and_that_to_a_scenario_and_a_tolerance_follows() {
    let (desk, plan) = (
        Desk::new(),
        DEMO.replace("duration: 3}", "duration: 3}\n  - {name: heavy, setpoint: 1, duration: 3, set: {plant.J: 0.04}}"),
    );
    desk.run(
        &format!("{plan}sweep: {{tolerances: {{plant.J: {{pct: 50}}}}, corners: true}}"),
        "out",
        &["--set", "plant.J=0.02"],
    )
    .exits(1);
    assert_eq!(desk.column("out", "select round(plant_J, 9) from runs"), [0.02, 0.01, 0.03, 0.04, 0.02, 0.06]);
    desk.run(DEMO, "x", &["--set", "device.kpp=1"]).exits(2).says("did you mean `device.kp`");
    desk.run(&format!("{DEMO}sweep: {{grid: {{device.kp: [1, 2]}}}}"), "x", &["--set", "device.kp=3"])
        .exits(2)
        .says("would do nothing");
}

#[test]
fn a_draw_that_is_not_physical_is_that_runs_error_alone() {
    let desk = Desk::new();
    desk.run(
        &format!("{DEMO}sweep: {{tolerances: {{plant.J: {{normal: {{mean: 0.01, sd: 0.01}}}}}}, samples: 60}}"),
        "out",
        &[],
    )
    .exits(3)
    .says("must be above zero");
    assert!(desk.number("out", "select count(*) from runs where plant_J <= 0") > 0.0);
    assert_eq!(desk.number("out", "select count(*) from runs where (plant_J <= 0) != (status = 'error')"), 0.0);
}

#[test]
fn another_device_keeps_the_params_but_cannot_drop_an_option() {
    let desk = Desk::new();
    desk.run(&DEMO.replace("type: pid,", "type: pid, derivative: measurement,"), "x", &["--device", "socket"])
        .exits(2)
        .says("cannot honour");
    desk.run(&DEMO.replace("kd: 0.05", "kd: 0.05, filter: 5 ms"), "x", &["--device", "socket"])
        .exits(2)
        .says("cannot honour");
    desk.run(&format!("{DEMO}sweep: {{grid: {{device.out_max: [5, 9]}}}}"), "x", &["--device", "socket"])
        .exits(2)
        .says("no base value");
}

#[test]
fn a_slowly_unstable_loop_never_passes_its_measured_margins() {
    // With ki below zero, the characteristic polynomial 0.5 s^2 + 5 s + 2 ki has a root just right of the origin.
    let plan = "plant: first_order
device:
  type: equations
  params: {ki: 0}
  states: {i: 0}
  each_tick: {i: i + (setpoint - measurement) * dt, command: 2 * (setpoint - measurement) + ki * i}
scenarios: [{name: s, setpoint: 1, duration: 5}]
requirements: [{id: PM, metric: phase_margin_deg, min: 45}]
sweep: {grid: {device.ki: [-0.05, -0.005, 0, 0.005, 0.05, 2]}}";
    let desk = Desk::new();
    desk.run(plan, "out", &[]).exits(1);
    assert_eq!(desk.column("out", "select verdict = 'PASS' from runs"), [false, false, true, true, true, true]);
    // With ki below zero, s (s + 1)^3 + 1.9 s + ki has such a root too, which shows only once the others have died.
    let slow = plan
        .replace("first_order", "{type: transfer_function, params: {num: 1, den: 1 3 3 1}}")
        .replace("duration: 5", "duration: 40, dt: 0.01");
    desk.run(&slow.replace("2 * (", "1.9 * (").replace("-0.05, -0.005", "-0.02, -0.005"), "slow", &[]).exits(1);
    assert_eq!(desk.column("slow", "select verdict = 'PASS' from runs limit 3"), [false, false, true]);
}

#[test]
fn a_measured_gain_margin_counts_the_gain_that_an_unstable_plant_needs() {
    let plan = "plant: {type: transfer_function, params: {num: 1, den: 1 -0.01}}
device: {type: equations, each_tick: {command: 0.5 * (setpoint - measurement)}}
scenarios: [{name: s, setpoint: 1, duration: 40, dt: 0.01}]
requirements: [{id: GM, metric: gain_margin_db, min: 40}]";
    let desk = Desk::new();
    desk.run(plan, "out", &[]).exits(1);
    // The pole is at 0.01 less the gain, so a fiftieth of this gain is on the edge.
    crate::support::assert_close(desk.number("out", "select measured from checks"), 20.0 * 50f64.log10(), 0.03);
}

#[test]
fn a_list_of_empty_scenarios_is_refused_with_a_reason() {
    Desk::new()
        .run("plant: actuator\nscenarios:\n- # none yet\nrequirements: [{id: R, always: t >= 0}]", "out", &[])
        .exits(2)
        .says("no `scenarios`");
}
