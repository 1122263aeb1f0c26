//! The examples, and the commands around a campaign.

use regex_lite::Regex;

use crate::support::{DEMO, Desk, Outcome, assert_close, repository};

/// The examples that need no Python.
fn examples() -> impl Iterator<Item = xiloop::examples::Example> {
    xiloop::examples::all().into_iter().filter(|example| !example.needs_python())
}

#[test]
fn each_example_passes_and_its_plan_as_run_runs_again_to_the_same_tables() {
    assert!(examples().count() >= 8);
    for example in examples() {
        let desk = Desk::new();
        desk.xiloop(&["init", example.name]).exits(0);
        desk.xiloop(&["init", example.name]).exits(2).says("already exists");
        desk.xiloop(&["run", "testplan.yaml", "--out", "first"]).exits(0);
        desk.xiloop(&["run", "first/plan.yaml", "--out", "again"]).exits(0);
        assert_eq!(desk.read("first/plan.yaml"), desk.read("again/plan.yaml"));
        assert_eq!(desk.manifest("first")["requirements"], desk.manifest("again")["requirements"], "{}", example.name);
    }
}

#[test]
fn each_example_fails_with_the_change_that_it_names() {
    for example in examples().filter(|example| example.name != "firmware_pid") {
        let sets: Vec<&str> = Regex::new(r"--set (\S+)")
            .unwrap()
            .captures_iter(&example.plan)
            .flat_map(|found| ["--set", found.get(1).unwrap().as_str()])
            .collect();
        Desk::new()
            .run(&example.plan.replace("anti_windup: conditional", "anti_windup: none"), "out", &sets)
            .exits(1)
            .says("FAIL");
    }
}

#[test]
fn the_protection_passes_as_c_too() {
    let desk = Desk::new();
    desk.xiloop(&["init", "bms_protection"]).exits(0);
    desk.xiloop(&["run", "testplan.yaml", "--out", "model"]).exits(0);
    desk.xiloop(&["run", "testplan.yaml", "--out", "c", "--device", "{type: c, sources: [bms.c]}"]).exits(0);
    assert_eq!(desk.rows("c", "select * from checks"), desk.rows("model", "select * from checks"));
}

#[test]
fn a_failure_says_what_broke_in_which_run_and_by_how_much() {
    // SciPy gives kp 12 with no kd an overshoot of 64.118 %.
    let outcome =
        Desk::new().run(&format!("{DEMO}sweep: {{grid: {{device.kp: [2, 12]}}}}"), "out", &["--set", "device.kd=0"]);
    outcome.exits(1).says("run 1 (step, device.kp = 12)").says("overshoot_pct is 64.12, 34.12 above the maximum");
}

#[test]
fn a_sweep_prints_a_summary_and_keeps_its_worst_traces() {
    let desk = Desk::new();
    let outcome = desk
        .run(&format!("{DEMO}sweep: {{grid: {{device.kp: {{from: 1, to: 9, steps: 2000}}}}}}"), "out", &[])
        .exits(1);
    assert!(outcome.stdout.lines().count() < 15);
    let kept = desk.column("out", "select distinct run from telemetry");
    assert!(
        kept.len() < 60
            && desk.manifest("out")["requirements"]
                .as_array()
                .unwrap()
                .iter()
                .all(|found| kept.contains(&found["worst"]["run"]))
    );
    // Of 2000 values, 95 % of the way from the first to the last is at place 1899.05.
    let [below, above] = [1899, 1900]
        .map(|place| desk.number("out", &format!("select overshoot_pct from runs order by 1 limit 1 offset {place}")));
    let p95 = desk.manifest("out")["requirements"][0]["spread"]["p95"].as_f64().unwrap();
    assert_close(p95, 0.95 * below + 0.05 * above, 1e-12);
}

#[test]
fn colour_honours_no_color_and_json_stands_alone() {
    let desk = Desk::new();
    desk.write("plan.yaml", DEMO);
    let has_colour = |no_color: &str| {
        Outcome::of(desk.command(&["run", "plan.yaml"]).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color))
            .stdout
            .contains('\x1b')
    };
    assert_eq!([has_colour(""), has_colour("1")], [true, false]);
    let result = desk.xiloop(&["run", "plan.yaml", "--json", "--telemetry", "none"]).exits(0).json();
    assert_eq!((&result["verdict"], &result["requirements"][1]["id"]), (&"PASS".into(), &"settle".into()));
    assert_eq!(desk.number(result["evidence"].as_str().unwrap(), "select count(*) from telemetry where t > 1e-3"), 0.0);
}

#[test]
fn the_small_commands_answer() {
    let desk = Desk::new();
    desk.write("plan.yaml", format!("{DEMO}sweep: {{grid: {{device.kp: [1, 2, 3]}}}}"))
        .xiloop(&["check", "plan.yaml"])
        .exits(0)
        .says("3 runs, 9,003 rows");
    assert_eq!(desk.list(""), ["plan.yaml"]);
    assert_eq!(desk.xiloop(&["schema"]).exits(0).json()["title"], "XiLoop plan");
    desk.xiloop(&["completions", "bash"]).exits(0).says("--telemetry");
    desk.xiloop(&["ports"]).exits(0);
    desk.xiloop(&["query", ".", "select 1"]).exits(2).says("not a folder of evidence");
    desk.xiloop(&["run", "plan.yaml", "--cluster", "tcp://127.0.0.1:1"]).exits(2).says("[cluster]");
}

#[test]
fn the_plans_in_the_manual_are_valid() {
    let pages = std::fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([repository("README.md")]);
    let mut checked = 0;
    for text in pages
        .filter(|page| page.extension().is_some_and(|ending| ending == "md"))
        .map(|page| std::fs::read_to_string(page).unwrap())
    {
        let blocks = text.split("```yaml\n").skip(1).map(|block| block.split("```").next().unwrap());
        let is_whole = |block: &&str| {
            ["plant:", "scenarios:", "requirements:"].iter().all(|key| block.lines().any(|line| line.starts_with(key)))
        };
        for plan in blocks
            .filter(is_whole)
            .filter(|plan| !Regex::new(r"file:|sources:|evidence:|type: .?\w+:\w").unwrap().is_match(plan))
        {
            Desk::new().write("plan.yaml", plan).xiloop(&["check", "plan.yaml"]).exits(0);
            checked += 1;
        }
    }
    assert!(checked >= 3);
}

#[test]
fn the_tutorial_can_be_followed() {
    let (desk, text) = (Desk::new(), std::fs::read_to_string(repository("docs/tutorial.md")).unwrap());
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_xiloop")).parent().unwrap();
    let script: String = text.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-ec", &script]).current_dir(desk.path("")).env("XDG_CACHE_HOME", desk.path(".cache"));
    Outcome::of(shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap())))
        .exits(0)
        .says("Intact");
}

#[test]
fn tuning_overwrites_nothing_but_a_plan() {
    let desk = Desk::new();
    desk.write("plan.yaml", DEMO).write("profile.csv", "t,y\n");
    desk.xiloop(&["tune", "plan.yaml", "--write", "profile.csv"]).exits(2).says("would be overwritten");
}
