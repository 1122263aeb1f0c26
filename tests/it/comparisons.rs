//! One campaign against another, and one device against another.

use crate::support::{DEMO, Desk};

#[test]
fn a_diff_names_what_changed_and_exits_1_only_for_the_worse() {
    let desk = Desk::new();
    desk.run(DEMO, "good", &[]).exits(0);
    desk.run(DEMO, "near", &["--set", "device.kp=2.1"]).exits(0);
    desk.run(DEMO, "bad", &["--set", "device.kp=12"]).exits(1);
    desk.run(&DEMO.replace("  - {id: over, metric: overshoot_pct, max: 30}\n", ""), "lax", &[]).exits(0);
    desk.xiloop(&["diff", "good", "near"]).exits(0).says("device.params.kp: 2.0 -> 2.1");
    desk.xiloop(&["diff", "good", "bad"]).exits(1).says("now FAIL in scenario `step`");
    desk.xiloop(&["diff", "bad", "good"]).exits(0);
    desk.xiloop(&["diff", "good", "lax"]).exits(1).says("no longer checked");
}

#[test]
fn a_baseline_must_be_matched_and_one_that_cannot_be_compared_never_passes() {
    let (desk, plan) = (Desk::new(), format!("{DEMO}  - {{id: same, matches: {{evidence: base}}, abs: 0.001}}"));
    desk.run(DEMO, "base", &[]).exits(0);
    desk.run(&plan, "same", &[]).exits(0);
    desk.run(&plan, "changed", &["--set", "device.kp=2.1"]).exits(1).says("first differs");
    desk.run(&plan.replace("duration: 3", "duration: 4"), "longer", &[]).exits(1).says("INCONCLUSIVE");
    desk.run(&plan.replace("name: step", "name: other"), "renamed", &[]).exits(1).says("INCONCLUSIVE");
    desk.write("base/report.md", "").run(&plan, "spoiled", &[]).exits(2).says("baseline");
    desk.xiloop(&["verify", "same", "--rerun"]).exits(0);
}

#[test]
fn a_worse_value_under_a_looser_bound_is_a_regression() {
    let (desk, plan) = (Desk::new(), DEMO.replace("  - {id: settle, metric: settling_time_s, max: 1.5}\n", ""));
    desk.run(&plan.replace("max: 30", "max: 20"), "strict", &[]).exits(0);
    desk.run(&plan.replace("max: 30", "max: 90"), "loose", &[]).exits(0);
    desk.run(&plan.replace("max: 30", "max: 90"), "worse", &["--set", "device.kd=0"]).exits(0);
    desk.xiloop(&["diff", "strict", "loose"]).exits(0);
    desk.xiloop(&["diff", "strict", "worse"]).exits(1).says("18.7").says("past the earlier bound of 20");
}

#[test]
fn trying_less_is_a_regression_and_trying_more_is_none() {
    let desk = Desk::new();
    let plan = format!(
        "{DEMO}  - {{id: low, always: measurement < 1.5, to: 2}}
sensors: {{measurement: {{noise: 1e-6}}}}
sweep: {{grid: {{device.kp: [2, 2.05, 2.1]}}, tolerances: {{plant.J: {{pct: 2}}}}, corners: true, samples: 4}}"
    );
    desk.run(&plan, "whole", &[]).exits(0);
    let sweep = &plan[plan.find("sweep:").unwrap()..];
    let changes = [
        (sweep, "", "grid"),
        (", 2.1]", "]", "narrower range"),
        ("pct: 2", "pct: 1", "tolerance"),
        ("corners: true", "corners: false", "corners"),
        ("samples: 4", "samples: 3", "samples"),
        ("duration: 3", "duration: 2.5", "shorter"),
        ("sensors: {measurement: {noise: 1e-6}}", "", "sensors.measurement.noise"),
        ("noise: 1e-6", "noise: 0", "sensors.measurement.noise"),
        ("to: 2", "to: 1", "`to`"),
        ("< 1.5", "< 1.6", "`always`"),
    ];
    for (number, (old, new, says)) in changes.into_iter().enumerate() {
        let less = number.to_string();
        desk.run(&plan.replace(old, new), &less, &[]).exits(0);
        desk.xiloop(&["diff", "whole", &less]).exits(1).says(says);
        desk.xiloop(&["diff", &less, "whole"]).exits(0);
    }
}

#[test]
fn a_damaged_table_is_never_compared() {
    let desk = Desk::new();
    desk.run(DEMO, "before", &[]).exits(0);
    desk.run(DEMO, "after", &[]).exits(0);
    let part = format!("telemetry/{}", desk.list("after/telemetry")[0]);
    desk.write(&format!("after/{part}"), "PAR1").xiloop(&["diff", "before", "after"]).exits(1).says(&part);
}

#[test]
fn a_reference_keeps_the_parameters_that_it_states_unless_they_follow() {
    let desk = Desk::new();
    let plan = |reference: &str| {
        format!("{DEMO}  - {{id: same, matches: {{{reference}}}}}\nsweep: {{grid: {{device.kp: [2, 2.1]}}}}")
    };
    let verdicts = |out| desk.column(out, "select verdict from checks where requirement = 'same'");
    desk.run(&plan("device: {type: pid, params: {kp: 2}}"), "stated", &[]).exits(1);
    desk.run(&plan("device: {type: pid, params: {kp: 2}}, follows: [device.kp]"), "follows", &[]).exits(0);
    assert_eq!(["stated", "follows"].map(verdicts), [["PASS", "FAIL"], ["PASS", "PASS"]]);
    desk.xiloop(&["verify", "stated", "--rerun"]).exits(0);
    desk.xiloop(&["verify", "follows", "--rerun"]).exits(0);
}
