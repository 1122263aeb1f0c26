//! Reports and exports.

use crate::support::{DEMO, Desk, repository};

const HOSTILE: &str = r#"name: <script>alert(1)</script>
plant: actuator
duration: 3
scenarios:
  - {name: ../escape, setpoint: 1}
  - {name: .._escape, setpoint: 2}
  - {name: "=cmd|' /C calc'!A0", setpoint: 0}
  - {name: Step, setpoint: 3}
  - {name: step, setpoint: 4}
requirements:
  - {id: "a|b <img src=x>", description: "[link](x) *bold*\nnext & ]]>", metric: overshoot_pct, max: 20}
"#;

#[test]
fn the_markdown_report_has_the_table_that_xiloop_1_had_and_its_plots() {
    let desk = Desk::new();
    desk.run(DEMO, "out", &["--report", "docs/my report.md"]).exits(0);
    let report = desk.read("docs/my report.md");
    assert!(report.starts_with("# XiLoop Test Report\n") && report.contains("**Verdict: PASS**"));
    assert!(report.contains("| Scenario | Requirement | Description | Metric | Measured | Bound | Result |"));
    assert!(report.contains("| step | over |  | overshoot_pct | 18.7 | <= 30 | PASS |"), "{report}");
    assert!(
        report.contains("(my%20report_plots/requirement-1.svg)")
            && desk.read("docs/my report_plots/requirement-1.svg").contains("30 % over")
    );
    desk.xiloop(&["report", "out", "--report", "again/report.md"]).exits(0);
    assert_eq!(desk.read("again/report.md"), desk.read("out/report.md"));
}

#[test]
fn users_text_stays_text_and_names_stay_in_their_folder() {
    let desk = Desk::new();
    desk.run(HOSTILE, "out", &["--html", "r.html", "--junit", "r.xml", "--csv", "csv"]).exits(1);
    let (html, markdown) = (desk.read("r.html"), desk.read("out/report.md"));
    assert!([&html, &markdown].iter().all(|text| !text.contains("<script") && !text.contains("<img")));
    assert!(markdown.contains(r"| a\|b &lt;img src=x> | \[link\](x) \*bold\* next & \]\]> |"), "{markdown}");
    for plot in desk.list("out/report_plots") {
        roxmltree::Document::parse(&desk.read(&format!("out/report_plots/{plot}"))).unwrap();
    }
    assert_eq!(
        desk.list("csv"),
        ["=cmd_' _C calc'!A0.csv", "Step.csv", "_.._escape.csv", "_.._escape~2.csv", "step~2.csv"]
    );
    assert!(desk.read("csv/Step.csv").starts_with("t,setpoint,measurement,command\n0.0,3.0,0.0,10.0\n"));
    desk.xiloop(&["query", "out", "select scenario, -1 from runs", "--format", "csv"]).says("\n'=cmd").says(",-1\n");
}

#[test]
fn junit_has_failures_and_errors_under_unique_names_and_stays_small_in_a_sweep() {
    let desk = Desk::new();
    let counts = |file: &str| {
        let text = desk.read(file);
        let document = roxmltree::Document::parse(&text).unwrap();
        let named = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
        let names: std::collections::HashSet<_> =
            named("testcase").map(|case| case.attribute("name").unwrap()).collect();
        [names.len(), named("failure").count(), named("error").count()]
    };
    desk.run(&HOSTILE.replace("max: 20", "max: 1"), "a", &["--junit", "a.xml"]).exits(1);
    desk.run(DEMO, "b", &["--junit", "b.xml", "--device", "{type: serial, port: /dev/no-such-board}"]).exits(3);
    desk.run(
        &format!("{DEMO}sweep: {{grid: {{device.kp: {{from: 2, to: 9, steps: 500}}}}}}"),
        "c",
        &["--junit", "c.xml"],
    )
    .exits(1);
    let unchecked = std::fs::read_to_string(repository("tests/cases/linear/unchecked_scenario_diverges.yaml")).unwrap();
    desk.run(&unchecked, "d", &["--junit", "d.xml"]).exits(1);
    assert_eq!(["a.xml", "b.xml", "c.xml", "d.xml"].map(counts), [[5, 5, 0], [2, 0, 2], [2, 1, 0], [2, 1, 0]]);
}

#[test]
fn a_template_of_ones_own_is_checked_first_and_cannot_cost_the_evidence_its_seal() {
    let (desk, example) = (Desk::new(), repository("templates/example.md").display().to_string());
    desk.run(DEMO, "out", &["--template", &example]).exits(0).says("Demo: PASS");
    desk.write("syntax.md", "{% if %}").run(DEMO, "never", &["--template", "syntax.md"]).exits(2);
    desk.write("name.md", "{{ verdikt }}")
        .run(DEMO, "kept", &["--template", "name.md", "--report", "kept/own.md"])
        .exits(2)
        .says("undefined");
    desk.xiloop(&["verify", "kept"]).exits(0);
    assert!(!desk.path("never").exists());
}

#[test]
fn a_report_inside_the_folder_is_sealed_with_it_and_none_is_added_later() {
    let desk = Desk::new();
    desk.run(DEMO, "out", &["--html", "out/report.html", "--report", "out/report.md", "--csv", "out/csv"]).exits(0);
    desk.xiloop(&["report", "out", "--html", "out/later.html"]).exits(2).says("sealed");
    desk.xiloop(&["verify", "out"]).exits(0);
    assert!(desk.manifest("out")["files"]["csv/step.csv"].is_string());
}

#[test]
fn no_report_replaces_an_input_or_the_evidences_own() {
    let desk = Desk::new();
    let plan = DEMO.replace("name: step, setpoint: 1", "name: 'up/down', setpoint: {file: up_down.csv, column: y}");
    desk.write("up_down.csv", "t,y\n0,1\n3,1\n");
    desk.run(&plan, "out", &["--csv", "."]).exits(2).says("would be overwritten");
    desk.run(&plan, "out", &["--junit", "out/report.md"]).exits(2).says("belongs to the evidence");
    desk.write("plan.yaml", format!("{plan}tune: {{device.kp: [1, 3]}}"));
    desk.xiloop(&["tune", "plan.yaml", "--html", "up_down.csv"]).exits(2).says("would be overwritten");
    desk.xiloop(&["tune", "plan.yaml", "--write", "new/tuned.yaml"]).exits(0);
    assert!(desk.read("new/tuned.yaml").contains("file: ../up_down.csv"));
}

#[test]
fn an_earlier_junit_does_not_outlive_a_plan_that_is_refused() {
    let desk = Desk::new();
    desk.run(DEMO, "good", &["--junit", "junit.xml"]).exits(0);
    assert!(desk.read("junit.xml").contains("errors=\"0\""));
    desk.run(&DEMO.replace("max: 30", "mx: 30"), "bad", &["--junit", "junit.xml"]).exits(2);
    assert!(desk.read("junit.xml").contains("errors=\"1\"") && desk.read("junit.xml").contains("`mx`"));
}

#[test]
fn junit_gives_each_reason_as_text_and_only_the_attributes_that_jenkins_allows() {
    let desk = Desk::new();
    desk.run(&DEMO.replace("max: 30", "max: 3"), "out", &["--junit", "junit.xml"]).exits(1);
    let text = desk.read("junit.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    // Those of `testsuites` in `junit-10.xsd`.
    let allowed = ["name", "time", "tests", "failures", "errors"];
    assert!(document.root_element().attributes().all(|attribute| allowed.contains(&attribute.name())), "{text}");
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().contains("18.7"), "{text}");
}

#[test]
fn a_limit_is_named_only_if_the_plan_never_set_it() {
    let (desk, plan) = (Desk::new(), DEMO.replace("max: 30", "max: 3"));
    desk.run(&plan, "unset", &[]).exits(1).says("`device.out_max`, a limit of 10 by default");
    let set = desk.run(&plan, "set", &["--set", "device.out_max=10", "--set", "plant.u_max=10"]).exits(1);
    assert!(!set.stdout.contains("by default"), "{set:?}");
}

#[test]
fn an_axis_that_changed_nothing_gets_a_note() {
    let desk = Desk::new();
    let plan = format!("{DEMO}sweep: {{grid: {{device.kp: [2, 2.1], plant.u_max: [20, 30]}}}}");
    let outcome = desk.run(&plan, "out", &[]).exits(0);
    let notes = desk.manifest("out")["notes"].as_array().unwrap().clone();
    assert!(notes.len() == 1 && notes[0].as_str().unwrap().contains("`plant.u_max`"), "{notes:?}");
    outcome.says(notes[0].as_str().unwrap());
}

#[test]
fn no_signal_can_be_mistaken_for_the_time() {
    let plan = "plant: {type: equations, inputs: [u], states: {x: 0}, derivatives: {x: u - x}, outputs: {T: x}}
scenarios: [{name: s, setpoint: 1, duration: 1}]
requirements: [{id: R, metric: max, max: 9}]";
    Desk::new().run(plan, "out", &[]).exits(2).says("`T`").says("letter case");
}
