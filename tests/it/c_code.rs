//! C as a device: how it is built, and what becomes of code that misbehaves.

use std::process::Command;

use crate::support::{DEMO, Desk, Outcome, repository};

const C: &str = "{type: c, sources: [src/code.c]}";

fn reference() -> String {
    std::fs::read_to_string(repository("firmware/pid.c")).unwrap()
}

#[test]
fn a_crash_or_a_hang_costs_one_run_and_globals_and_prints_leak_into_none() {
    let code = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include \"xiloop.h\"
        static int ticks; static float kp;
        void xiloop_reset(void) {}
        int xiloop_set(const char *name, float value) { if (!strcmp(name, \"kp\")) kp = value; return 0; }
        void xiloop_step(const float *r, float *w, float dt) {
            printf(\"{\\\"status\\\":\\\"Ok\\\"}\\n\"); fflush(stdout);
            if (ticks == 7 && kp == 2) *(volatile int *)0 = 1;
            if (ticks == 8 && kp == 3) for (volatile int i = 0;; i = 1) {}
            if (ticks == 9 && kp == 4) exit(0);
            if (kp != 5) w[0] = ticks++;
        }";
    let plan = "plant: actuator
device: {type: c, sources: [code.c], params: {kp: 1}, timeout: 1}
scenarios: [{name: s, setpoint: 1, duration: 0.02}]
requirements: [{id: r, metric: peak_command, min: 20, max: 20}]
sweep: {grid: {device.kp: [1, 1, 2, 1, 3, 4, 5, 1]}}";
    let desk = Desk::new();
    desk.write("code.c", code).run(plan, "out", &[]).exits(3);
    assert_eq!(
        desk.column("out", "select verdict from runs"),
        ["PASS", "PASS", "ERROR", "PASS", "ERROR", "ERROR", "ERROR", "PASS"]
    );
    let notes = desk.column("out", "select note from runs where status = 'error'");
    for (note, says) in notes.iter().zip([
        "at tick 7, the code under test crashed with signal 11",
        "at tick 8, the code under test hung",
        "at tick 9",
        "did not set writes[0]",
    ]) {
        assert!(note.as_str().unwrap().contains(says), "{note}");
    }
    assert_eq!(desk.number("out", "select count(*) from telemetry where run = 2"), 7.0);
}

#[test]
fn a_changed_header_is_compiled_again_and_the_evidence_replays_without_the_originals() {
    let desk = Desk::new();
    let code = reference()
        .replace("writes[0] = command;", "writes[0] = GAIN * command;")
        .replace("#include <string.h>", "#include <string.h>\n#include \"../gain.h\"");
    desk.write("src/code.c", code)
        .write("gain.h", "#define GAIN 1")
        .run(DEMO, "one", &["--device", C, "--csv", "csv"])
        .exits(0);
    desk.write("gain.h", "#define GAIN 0").run(DEMO, "zero", &["--device", C]).exits(1);
    desk.write("gain.h", "#define GAIN oops")
        .run(DEMO, "broken", &["--device", C])
        .exits(3)
        .says("gain.h:1:")
        .says("oops");
    desk.xiloop(&["diff", "one", "zero"]).exits(1).says("inputs/gain.h");

    std::fs::remove_dir_all(desk.path("src"))
        .and_then(|()| std::fs::rename(desk.path("one"), desk.path("moved")))
        .unwrap();
    desk.xiloop(&["replay", "moved", "--run", "0"]).exits(2).says("--allow-code");
    desk.xiloop(&["verify", "moved", "--rerun"]).exits(2).says("--allow-code");
    assert_eq!(
        desk.xiloop(&["replay", "moved", "--run", "0", "--allow-code"]).exits(0).stdout,
        desk.read("csv/step.csv")
    );
}

#[test]
fn code_that_flags_bring_in_is_never_stale_and_is_kept() {
    let code = "#include \"xiloop.h\"\n#include <gain.h>\nfloat sign(void);\nvoid xiloop_reset(void) {}
int xiloop_set(const char *name, float value) { return 0; }
void xiloop_step(const float *reads, float *writes, float dt) { writes[0] = GAIN * sign(); }";
    for flags in [
        "-isystem, vendor, sign.o",
        "-MMD, -MF, deps, -I, vendor, -L., -lsign",
        "-include, vendor/gain.h, -Ivendor, libsign.a",
    ] {
        let desk = Desk::new();
        let plan = format!(
            "plant: actuator
device: {{type: c, sources: [code.c], flags: [{flags}]}}
scenarios: [{{name: s, setpoint: 1, duration: 0.1}}]
requirements: [{{id: R, metric: final, signal: command, max: 9}}]"
        );
        desk.write("code.c", code);
        for (out, gain, sign) in [("a", 2, 1), ("b", 3, 1), ("c", 3, -1)] {
            desk.write("vendor/gain.h", format!("#define GAIN {gain}"));
            desk.write("sign.c", format!("float sign(void) {{ return {sign}; }}"));
            let build = "cc -c -fPIC sign.c && ar rc libsign.a sign.o";
            Outcome::of(Command::new("sh").args(["-c", build]).current_dir(desk.path(""))).exits(0);
            desk.run(&plan, out, &[]).exits(0);
            assert_eq!(desk.number(out, "select measured from checks"), f64::from(gain * sign), "{flags}");
        }
        desk.xiloop(&["verify", "a", "--rerun", "--allow-code"]).exits(0);
        desk.xiloop(&["verify", "a"]).exits(0);
    }
}

#[test]
fn a_program_that_hung_code_started_is_ended_with_it() {
    let code = reference()
        .replace("writes[0] = command;", "writes[0] = system(\"sleep 100000\");")
        .replace("<string.h>", "<string.h>\n#include <stdlib.h>");
    let desk = Desk::new();
    desk.write("src/code.c", code)
        .run(DEMO, "out", &["--device", &C.replace('}', ", timeout: 0.2}")])
        .exits(3)
        .says("hung");
}

#[test]
fn no_compiler_or_flag_hides_a_changed_header() {
    let code = reference().replace("writes[0] = command;", "writes[0] = GAIN * command;");
    for (compiler, flags) in [
        ("clang", "-Wall, -Werror"),
        ("gcc", "-Wall, -Werror"),
        ("env gcc", "-fvisibility=hidden"),
        ("clang", "-fvisibility=hidden, -march=native"),
    ] {
        let (desk, device) = (Desk::new(), format!("{{type: c, sources: [code.c], flags: [{flags}]}}"));
        desk.write("code.c", format!("#include \"gain.h\"\n{code}")).write("plan.yaml", DEMO);
        for (out, gain, status) in [("one", 1, 0), ("zero", 0, 1)] {
            desk.write("gain.h", format!("#define GAIN {gain}\n"));
            let mut run = desk.command(&["run", "plan.yaml", "--out", out, "--device", &device]);
            Outcome::of(run.env("CC", compiler)).exits(status);
            assert_eq!(desk.read(&format!("{out}/inputs/gain.h")), desk.read("gain.h"));
        }
    }
}

#[test]
fn a_whole_number_that_a_float_would_change_is_refused() {
    let desk = Desk::new();
    let run =
        |out, limit| desk.run(DEMO, out, &["--device", &C.replace('}', &format!(", params: {{out_max: {limit}}}}}"))]);
    desk.write("src/code.c", reference());
    run("held", "16777216").exits(0);
    run("round", "1e12").exits(0);
    run("infinite", "1e39").exits(2).says("`float`");
    run("changed", "16777217").exits(2).says("16777217").says("`float`");
}

#[test]
fn the_kept_traces_of_code_that_fails_now_and_then_are_those_that_failed() {
    // Each run of a gain of 2 fails once, and leaves a file so that it never does again.
    let code = r#"#include <stdio.h>
        #include <string.h>
        #include "xiloop.h"
        static float spike;
        void xiloop_reset(void) {}
        int xiloop_set(const char *name, float value) {
            FILE *mark = !strcmp(name, "kp") && value == 2 ? fopen(MARK, "wx") : NULL;
            if (mark) { spike = 5; fclose(mark); }
            return 0;
        }
        void xiloop_step(const float *reads, float *writes, float dt) { writes[0] = spike; }"#;
    let plan = "plant: first_order
device: {type: c, sources: [code.c], params: {kp: 1}}
scenarios: [{name: short, setpoint: 1, duration: 0.01, set: {plant.K: 3}}, {name: long, setpoint: 1, duration: 1800}]
requirements: [{id: R, metric: peak_command, max: 1}]
sweep: {grid: {device.kp: [1, 2, 3]}}";
    let desk = Desk::new();
    desk.write("code.c", code.replace("MARK", &format!("{:?}", desk.path("mark")))).run(plan, "out", &[]).exits(1);
    let failed = desk.column("out", "select run from runs where verdict = 'FAIL'");
    assert_eq!(desk.column("out", "select distinct run from telemetry where command = 5"), failed);
    assert_eq!(failed.len(), 1);
}

#[test]
fn files_that_the_compiler_does_not_list_are_never_stale() {
    let hidden = "#include \"outer.h\"";
    let assembled = r#"__asm__(".data\n.local gain\ngain: .incbin \"gain.h\"\n.text"); extern char gain[] __attribute__((visibility("hidden")));
        #define GAIN (gain[13] - '0')"#;
    for opening in [hidden, assembled] {
        let code = reference().replace("writes[0] = command;", "writes[0] = GAIN * command;");
        let desk = Desk::new();
        desk.write("outer.h", "#pragma GCC system_header\n#include \"gain.h\"\n")
            .write("code.c", format!("{opening}\n{code}"));
        for (out, gain, status) in [("one", 1, 0), ("zero", 0, 1)] {
            desk.write("gain.h", format!("#define GAIN {gain}\n"));
            desk.run(DEMO, out, &["--device", "{type: c, sources: [code.c]}"]).exits(status);
        }
    }
}
