//! What holds for any plan, tried on seeded random ones.

use std::path::Path;

use xiloop::campaign::{self, Settings};
use xiloop::plan::{Options, Plan, Source};
use xiloop::sim::random::Stream;

use crate::support::{Desk, Outcome};

/// Plants that take each way through the engine, each with a parameter to sweep.
const PLANTS: [(&str, &str); 8] = [
    ("actuator", "plant.J: [0.005, 0.01, 0.03]"),
    ("{type: dc_motor, solver: euler}", "plant.L: [0, 0.01, 0.05]"),
    ("{type: first_order, params: {u_max: 3}}", "plant.delay: [0, 0.0125, 0.1]"),
    ("{type: transfer_function, params: {num: 1 64, den: 0.001 1 12 48 64}}", "plant.den.0: [0, 0.001, 0.1]"),
    (
        "{type: equations, params: {k: 1}, states: {v: 0, x: 0}, derivatives: {v: 'clamp(command, -2, 2) * 50 - k * v', x: v}, outputs: {y: x}}",
        "plant.k: [5, 10, 20]",
    ),
    (
        "{type: equations, params: {k: 1}, states: {x: 0, v: 0}, derivatives: {x: v, v: 20 * command - k * sin(x) - 3 * tanh(v)}, outputs: {y: x}}",
        "plant.k: [1, 10, 90]",
    ),
    (
        "{type: equations, params: {k: 1}, states: {v: 0}, derivatives: {v: command - k * sign(v) - v^3}, outputs: {y: v}}",
        "plant.k: [0.1, 1, 30]",
    ),
    (
        "{type: equations, params: {k: 1}, states: {i: 0, v: 0}, derivatives: {i: (command - i - v) * k, v: 9 * i - exp(v) + 1}, outputs: {y: v}}",
        "plant.k: [10, 1e4, 1e7]",
    ),
];

fn random_plan(seed: u64, sign: f64) -> String {
    let (draws, (plant, swept)) = (Stream::new(seed), PLANTS[seed as usize % PLANTS.len()]);
    let is_plain = (seed / PLANTS.len() as u64).is_multiple_of(2);
    let options = if is_plain { "" } else { "derivative: measurement, anti_windup: clamp, " };
    let sensors =
        if is_plain { "" } else { "sensors: {measurement: {noise: 0.01, lag: 0.01, delay: 0.003, resolution: 0.001}}" };
    format!(
        "plant: {plant}
device: {{type: pid, {options}params: {{ki: {}, kd: {}}}}}
{sensors}
scenarios: [{{name: s, setpoint: {}, duration: 0.4, dt: 0.002}}]
sweep: {{grid: {{device.kp: [0.5, 4, 30], {swept}}}, tolerances: {{device.ki: {{pct: 30}}}}, samples: 7, seed: {seed}}}
requirements:
  - {{id: a, metric: overshoot_pct, max: 10}}
  - {{id: b, metric: itae, from: 0.1, max: 0.01}}
  - {{id: c, always: abs(command) < 9, from: 0.05}}
  - {{id: d, when: abs(measurement) < 0.2, then: abs(measurement) > 0.3, within: 0.1}}",
        3.0 * draws.uniform(0),
        0.05 * draws.uniform(1),
        sign * (0.5 + 2.0 * draws.uniform(2)),
    )
}

fn read(text: &str) -> Plan {
    Plan::read(Source::new("plan", text, Path::new(".")), &Options::default()).unwrap()
}

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| if value.is_nan() { 0 } else { value.to_bits() }).collect()
}

#[test]
fn a_run_alone_equals_the_same_run_in_any_batch() {
    for seed in 0..16 {
        let (plan, settings) = (read(&random_plan(seed, 1.0)), Settings::default());
        let all = campaign::preview(&plan, &(0..plan.runs()).collect::<Vec<_>>(), &settings).unwrap();
        assert!(all.outcomes.status.iter().all(|&status| status == 0), "seed {seed}: {:?}", all.outcomes.note.values);
        for count in [1, 1, 3, 13, 20] {
            let mut runs: Vec<u64> =
                (0..count).map(|i| Stream::new(seed).numbered(count).bits(i) % plan.runs()).collect();
            runs.sort_unstable();
            runs.dedup();
            let some = campaign::preview(&plan, &runs, &settings).unwrap();
            for (place, run) in runs.into_iter().map(|run| run as usize).enumerate() {
                assert_eq!(
                    bits(&some.traces[place].trace.signals.concat()),
                    bits(&all.traces[run].trace.signals.concat()),
                    "seed {seed}, run {run}"
                );
                assert_eq!(
                    bits(&some.outcomes.checks.margin[4 * place..][..4]),
                    bits(&all.outcomes.checks.margin[4 * run..][..4]),
                    "seed {seed}, run {run}"
                );
            }
        }
    }
}

#[test]
fn every_vector_width_and_number_of_jobs_gives_the_same_bits() {
    for seed in 0..16 {
        let desk = Desk::new();
        desk.write(
            "plan.yaml",
            random_plan(seed, 1.0).replace("samples: 7", if seed == 0 { "samples: 900" } else { "samples: 7" }),
        );
        let files = [("widest", "1"), ("avx2", "2"), ("baseline", "5")].map(|(width, jobs)| {
            Outcome::of(desk.command(&["run", "plan.yaml", "--out", width, "--jobs", jobs]).env("XILOOP_SIMD", width))
                .exits(1);
            let mut files = desk.manifest(width)["files"].as_object().unwrap().clone();
            files.retain(|name, _| name.ends_with(".parquet"));
            files
        });
        assert_eq!(
            desk.manifest("baseline")["host"]["vectors"],
            if cfg!(target_arch = "aarch64") { "neon" } else { "baseline" }
        );
        assert!(files[0].len() >= 3 && files[0] == files[1] && files[0] == files[2], "seed {seed}");
    }
}

#[test]
fn negating_the_setpoint_changes_no_step_metric() {
    // These plants are odd functions, and have no noise.
    for seed in (0..7).chain(16..23) {
        let [up, down] = [1.0, -1.0]
            .map(|sign| read(&random_plan(seed, sign)))
            .map(|plan| campaign::preview(&plan, &(0..72).collect::<Vec<_>>(), &Settings::default()).unwrap());
        for (place, name) in up.outline.value_columns().enumerate().filter(|column| column.1 != "final") {
            for (a, b) in up.outcomes.values[place].iter().zip(&down.outcomes.values[place]) {
                // Friction's blend of two sides rounds differently in each direction.
                assert!(a == b || seed % 8 == 6 && (a - b).abs() < 1e-6, "seed {seed}: {name} is {a} and {b}");
            }
        }
    }
}

#[test]
fn a_period_of_one_row_gives_the_bits_of_no_period() {
    let runs: Vec<u64> = (0..72).collect();
    for seed in [0, 1, 4] {
        let plain = random_plan(seed, 1.0);
        let periodic = plain.replace("type: pid, ", "type: pid, period: 0.002, ");
        let [a, b] = [plain, periodic]
            .map(|text| campaign::preview(&read(&text), &runs, &Settings::default()).unwrap().outcomes);
        assert_eq!(a.first_difference(&b), None, "seed {seed}");
    }
    for (plant, options, scenario) in [
        ("actuator", "", ""),
        ("{type: transfer_function, params: {num: 30, den: 1 9 20 0}}", "", ""),
        (
            "{type: first_order, params: {delay: 0.0105}}",
            "anti_windup: clamp, params: {filter: 0.01}, ",
            "disturbance: sin(9 * t), ",
        ),
        ("{type: state_space, initial: [3], params: {A: -2, B: 2, C: 1}}", "derivative: measurement, ", ""),
        ("{type: transfer_function, params: {num: 1, den: 1 -900}}", "anti_windup: none, ", "disturbance: 0.1, "),
    ] {
        let plan = |period| {
            format!(
                "plant: {plant}
device: {{{options}{period}type: pid}}
scenarios: [{{{scenario}name: s, setpoint: 1, duration: 3}}]
requirements: [{{id: a, metric: settling_time_s, max: 1}}, {{id: b, metric: peak_error, from: 0.2, min: 0}}]
sweep: {{grid: {{device.kp: {{from: -3, to: 40, steps: 72}}}}}}"
            )
        };
        let [a, b] = ["", "period: 0.001, "]
            .map(|period| campaign::preview(&read(&plan(period)), &runs, &Settings::default()).unwrap());
        assert_eq!(a.outcomes.first_difference(&b.outcomes), None, "{plant}");
        let commands = |run: &xiloop::evidence::StoredRun| bits(&run.trace.signals[2]);
        assert!(a.traces.iter().map(commands).eq(b.traces.iter().map(commands)), "{plant}");
    }
}

#[test]
fn more_samples_extend_the_earlier_ones_and_noise_repeats() {
    let (desk, plan) = (Desk::new(), random_plan(8, 1.0));
    desk.run(&plan, "few", &[]).exits(1);
    desk.run(&plan.replace("samples: 7", "samples: 20"), "more", &[]).exits(1);
    let sql = "select design, unit, device_ki, final from runs where unit <= 7 order by design, unit";
    assert_eq!(desk.rows("few", sql), desk.rows("more", sql));
    assert_eq!(desk.number("more", "select count(distinct device_ki) from runs"), 21.0);
}

#[test]
fn a_sweep_that_keeps_no_trace_ends_its_runs_in_the_rows_that_a_trace_shows() {
    // The device's output overflows in a row that the gain sets, the last row included, and the plant hardly feels it.
    let plan = "plant: {type: equations, inputs: [u], states: {x: 0}, derivatives: {x: 1e-300 * u - sin(x)}, outputs: {y: x}}
device:
  - {name: slow, type: equations, period: 0.05, reads: [y], writes: [v], each_tick: {v: y + t}}
  - {name: fast, type: equations, params: {k: 1}, reads: [v], writes: [u], each_tick: {u: 'if(t * k > 99.5, 1e308 * 10, v)'}}
actuators: {u: {delay: 0.07}}
scenarios: [{name: s, duration: 1, dt: 0.01}]
requirements: [{id: a, always: y < 1}]
sweep: {grid: {device.fast.k: {from: 1, to: 200, steps: 200}}}";
    let desk = Desk::new();
    for telemetry in ["none", "all"] {
        desk.run(plan, telemetry, &["--telemetry", telemetry]).exits(1);
        assert_eq!(desk.number(telemetry, "select count(*) from runs where status = 'diverged'"), 101.0);
    }
    let checks = |folder| desk.rows(folder, "select * from checks order by run");
    assert_eq!(checks("none"), checks("all"));
}
