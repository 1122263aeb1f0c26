//! One plan on each rung. The emulators and compilers are those that `scripts/check-firmware` installs.

use std::process::Command;

use crate::support::{Background, DEMO, Desk, Outcome, assert_close, repository};

const C: &str = "{type: c, sources: [src/code.c]}";

fn make(desk: &Desk, more: &[&str]) {
    Outcome::of(
        Command::new("make")
            .arg("-C")
            .arg(repository("firmware"))
            .arg(format!("OUT={}", desk.path("").display()))
            .args(more),
    )
    .exits(0);
}

fn reference() -> String {
    std::fs::read_to_string(repository("firmware/pid.c")).unwrap()
}

/// Runs the demo on a device, and holds each of its metrics against the built-in PID's to four significant figures.
fn agrees(desk: &Desk, device: &str) {
    let demo = std::fs::read_to_string(repository("examples/actuator_pid/testplan.yaml")).unwrap();
    desk.run(&demo, "model", &[]).exits(0);
    desk.run(&demo, "rung", &["--device", device]).exits(0);
    for (ours, theirs) in desk
        .column("model", "select measured from checks")
        .iter()
        .zip(desk.column("rung", "select measured from checks"))
    {
        assert_close(theirs.as_f64().unwrap() / ours.as_f64().unwrap(), 1.0, 5e-5);
    }
}

#[test]
fn c_called_directly() {
    agrees(Desk::new().write("src/code.c", reference()), C);
}

#[test]
fn the_host_build_over_tcp() {
    let desk = Desk::new();
    make(&desk, &["host"]);
    let mut firmware = Background::start(Command::new(desk.path("xiloop-host")).args(["--port", "0"]));
    agrees(&desk, &format!("{{type: socket, port: {}}}", firmware.port()));
}

#[test]
fn the_cortex_m_image_under_qemu() {
    let desk = Desk::new();
    make(&desk, &["cortex-m"]);
    let qemu = "qemu-system-arm, -M, mps2-an385, -kernel, xiloop-cortex-m.elf, -display, none, -monitor, none, -nic, none, -serial, stdio";
    agrees(&desk, &format!("{{type: process, command: [{qemu}], timeout: 30, boot_timeout: 60}}"));
    assert!(desk.path("rung/inputs/xiloop-cortex-m.elf").exists());
}

#[test]
fn the_uno_sketch_under_simavr_through_serial() {
    let desk = Desk::new();
    make(&desk, &["uno", "simavr"]);
    let mut uno = Background::start(Command::new(desk.path("xiloop-simavr")).arg(desk.path("xiloop-uno.elf")));
    agrees(&desk, &format!("{{type: serial, port: {}, timeout: 30, boot_timeout: 60}}", uno.first_line()));
    assert_eq!(desk.manifest("rung")["rung"], "HiL");
}

/// Opening the port resets the board into its bootloader, which starts the sketch only after a silence.
#[test]
fn the_mega_sketch_under_simavr_behind_its_bootloader() {
    let bootloader = "/usr/share/arduino/hardware/arduino/avr/bootloaders/stk500v2/stk500boot_v2_mega2560.hex";
    let desk = Desk::new();
    make(&desk, &["mega", "simavr"]);
    let mut mega =
        Background::start(Command::new(desk.path("xiloop-simavr")).arg(desk.path("xiloop-mega.elf")).arg(bootloader));
    agrees(&desk, &format!("{{type: serial, port: {}, timeout: 30, boot_timeout: 60}}", mega.first_line()));
}

#[test]
fn many_signals_cross_the_line_protocol_and_c_in_order() {
    let code = "#include \"xiloop.h\"
        void xiloop_reset(void) {}
        int xiloop_set(const char *name, float value) { (void)name; (void)value; return 1; }
        void xiloop_step(const float *r, float *w, float dt) { w[0] = r[0] - r[1]; w[1] = r[2] * dt; }\n";
    let plan = "plant: {type: state_space, inputs: [u, v], params: {A: -1, B: [[1, 1]], C: 1}}
device: {reads: [a, b, c], writes: [u, v], type: equations, each_tick: {u: 0, v: 0}}
scenarios: [{name: s, duration: 1, dt: 0.25, inputs: {a: 5, b: 2, c: 8}}]
requirements: [{id: r, always: u == 3 and v == 2}]";
    let desk = Desk::new();
    desk.write("src/code.c", code).run(plan, "c", &["--device", C]).exits(0);
    make(&desk, &["host", "READS=3", "WRITES=2", &format!("CONTROLLER={}", desk.path("src/code.c").display())]);
    desk.run(plan, "process", &["--device", "{type: process, command: [./xiloop-host, --stdio]}"]).exits(0);
    desk.xiloop(&["verify", "process", "--rerun", "--allow-code"]).exits(0);
}

#[test]
fn a_port_with_no_anti_windup_fails_to_match_once_a_step_saturates() {
    let desk = Desk::new();
    desk.xiloop(&["init", "firmware_pid"]).exits(0);
    desk.write(
        "pid.c",
        reference().replace("if (command == wanted) { integral = next_integral; }", "integral = next_integral;"),
    );
    desk.xiloop(&["run", "testplan.yaml", "--out", "out"]).exits(1).says("first differs at t = ");
    assert_eq!(
        desk.column("out", "select verdict from checks where run = 1 and requirement like 'B2B%'"),
        ["FAIL", "FAIL"]
    );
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
