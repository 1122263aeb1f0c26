//! Evidence that earlier formats and engines sealed.

use crate::support::{Desk, assert_close, repository};

/// Sealed by revision 1 of the engine with no traces. It charged a capacitor to 117 V from 1.7 V, and passed.
const WRONG_PASS: &str = "tests/engine-1";

/// What SciPy charges that capacitor to.
const TRUE_VOLTS: f64 = 1.15711488;

fn fixture(name: &str) -> String {
    repository(name).display().to_string()
}

fn opens_verifies_and_answers(name: &str) {
    let (desk, folder) = (Desk::new(), fixture(name));
    desk.xiloop(&["verify", &folder]).exits(0).says("FAIL");
    // An open lag of 0.5 s that is given 1 reaches K (1 - exp(-2)) after a second.
    assert_close(desk.number(&folder, "select final from runs where run = 0"), 1.0 - (-2f64).exp(), 1e-12);
    assert_eq!(
        [desk.number(&folder, "select count(*) from checks"), desk.number(&folder, "select count(*) from telemetry")],
        [24.0, 132.0]
    );
    desk.xiloop(&["report", &folder, "--html", "report.html", "--junit", "junit.xml"]).exits(0);
    desk.xiloop(&["diff", &folder, &folder]).exits(0);
    assert_eq!(desk.xiloop(&["replay", &folder, "--run", "7"]).exits(0).stdout.lines().count(), 12);
    desk.xiloop(&["verify", &folder, "--rerun"]).exits(0).says("Intact");
}

#[test]
fn evidence_of_format_1_opens_verifies_and_answers() {
    opens_verifies_and_answers("tests/format-1");
}

#[test]
fn evidence_of_format_2_opens_verifies_and_answers() {
    opens_verifies_and_answers("tests/format-2");
}

#[test]
fn a_pass_that_todays_engine_does_not_give_is_reported_and_is_no_damage() {
    let (desk, folder) = (Desk::new(), fixture(WRONG_PASS));
    desk.xiloop(&["verify", &folder]).exits(0).says("PASS");
    desk.xiloop(&["verify", &folder, "--rerun"]).exits(1).says("Intact").says("today's engine gives FAIL");
    let found = desk.xiloop(&["verify", &folder, "--rerun", "--json"]).exits(1).json();
    assert_eq!((&found["intact"], &found["drift"]["changed_runs"]), (&true.into(), &1.into()));
    let stored = desk.number(&folder, "select final from runs");
    assert_close(found["drift"]["largest"]["final"].as_f64().unwrap(), stored - TRUE_VOLTS, 1e-5);
}

#[test]
fn replay_and_judge_simulate_with_todays_engine_and_say_so() {
    let (desk, folder) = (Desk::new(), fixture(WRONG_PASS));
    let replayed = desk.xiloop(&["replay", &folder, "--run", "0"]).exits(0).says("R was PASS and is now FAIL");
    let volts = replayed.stdout.lines().last().unwrap().split(',').nth(1).unwrap();
    assert_close(volts.parse().unwrap(), TRUE_VOLTS, 1e-5);
    let plan = format!("{folder}/plan.yaml");
    desk.xiloop(&["judge", &plan, "--evidence", &folder, "--out", "judged"])
        .exits(1)
        .says("R was PASS and is now FAIL");
    desk.xiloop(&["verify", "judged", "--rerun"]).exits(0).says("bit for bit");
}

#[test]
fn traces_that_are_judged_again_keep_the_revision_that_made_them() {
    let (desk, folder) = (Desk::new(), fixture("tests/format-1"));
    let plan = format!("{folder}/plan.yaml");
    desk.xiloop(&["judge", &plan, "--evidence", &folder, "--out", "judged"]).exits(1).says("revision 1");
    desk.xiloop(&["verify", "judged", "--rerun"]).exits(0).says("revision 1");
}

#[test]
fn an_unsealed_campaign_of_another_engine_is_not_resumed() {
    let (desk, folder) = (Desk::new(), repository(WRONG_PASS));
    for name in ["campaign.json", "plan.yaml"] {
        desk.write(&format!("out/{name}"), std::fs::read(folder.join(name)).unwrap());
    }
    let plan = folder.join("plan.yaml").display().to_string();
    desk.xiloop(&["run", &plan, "--out", "out", "--resume"]).exits(2).says("revision 1 of the engine");
}
