//! One plan on each rung. The emulators and compilers are those that `scripts/check-firmware` installs.

use std::process::Command;

use crate::support::{Background, Desk, Outcome, assert_close, repository};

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
    let desk = Desk::new();
    agrees(desk.write("src/code.c", reference()), C);
    assert_eq!(desk.manifest("rung")["rung"], "SiL");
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
