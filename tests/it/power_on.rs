//! C that misbehaves without crashing: sanitizers find it, and no run pays for an earlier one.

use crate::support::{Background, Desk, Outcome, wait_until};

/// A controller whose tick is `body`, in line 3 of its file. It has the parameter `kp`, and counts its `ticks`.
fn desk_with(body: &str) -> Desk {
    let headers =
        ["limits", "pthread", "stdio", "stdlib", "string", "unistd"].map(|name| format!("#include <{name}.h>\n"));
    let code = format!(
        "#include \"headers.h\"
        static int ticks; static float kp; void *spin(void *none) {{ for (;;) usleep(100); }}
        void xiloop_step(const float *r, float *w, float dt) {{ w[0] = 0; {body} ticks++; }}
        void xiloop_reset(void) {{}}
        int xiloop_set(const char *name, float value) {{ if (!strcmp(name, \"kp\")) kp = value; return 0; }}"
    );
    let desk = Desk::new();
    desk.write("headers.h", headers.concat()).write("code.c", code);
    desk
}

/// Runs with `kp` from 1 to `runs`. `more` are further keys of the device.
fn plan(runs: usize, more: &str) -> String {
    format!(
        "plant: actuator
device: {{type: c, sources: [code.c], params: {{kp: 1}}, {more}}}
scenarios: [{{name: s, setpoint: 1, duration: 0.02}}]
requirements: [{{id: r, metric: peak_command, max: 1}}]
sweep: {{grid: {{device.kp: {{from: 1, to: {runs}, steps: {runs}}}}}}}"
    )
}

#[test]
fn a_sanitizers_finding_is_its_runs_error_with_the_line_and_the_tick() {
    let desk = desk_with(
        "static volatile int big = INT_MAX, place = 4; static float table[4]; float *volatile start = table; \
         if (ticks == 5 && kp == 2) big += 1; \
         if (ticks == 6 && kp == 3) w[0] = start[place]; \
         if (ticks == 7 && kp == 4) memset(start, 0, 8 * place); \
         if (ticks == 8 && kp == 5) place = (short)(1e6f * kp);",
    );
    let findings = [
        (5, "signed integer overflow"),
        (6, "global-buffer-overflow"),
        (7, "global-buffer-overflow"),
        (8, "outside the range"),
    ];
    for compiler in ["gcc", "clang"] {
        let run = |plan: String, out: &str, more: &[&str]| {
            let out = format!("{compiler}_{out}");
            let arguments = [&["run", "plan.yaml", "--out", &out], more].concat();
            Outcome::of(desk.write("plan.yaml", plan).command(&arguments).env("CC", compiler)).exits(3);
            out
        };
        let out = run(plan(6, "timeout: 30"), "all", &["--sanitize"]);
        assert_eq!(desk.column(&out, "select run from runs where verdict = 'PASS'"), [0, 5]);
        for (note, (tick, what)) in
            desk.column(&out, "select note from runs where verdict = 'ERROR'").iter().zip(findings)
        {
            let (note, start) =
                (note.as_str().unwrap(), format!("at tick {tick}, a sanitizer stopped the code at code.c:3"));
            assert!(note.starts_with(&start) && note.contains(what), "{compiler}: {note}");
        }
        let out = run(plan(2, "timeout: 30, flags: [-fsanitize=undefined]"), "flags", &[]);
        assert_eq!(desk.column(&out, "select verdict from runs"), ["PASS", "ERROR"]);
    }
    desk.run(&plan(2, ""), "out", &["--sanitize", "--device", "pid"]).exits(2).says("would check nothing");
}

#[test]
fn what_runs_leave_behind_does_not_pile_up() {
    let memory = "if (!ticks) { static char *volatile kept; long pages; kept = malloc(40 << 20); memset(kept, 1, 40 << 20); \
        FILE *f = fopen(\"/proc/self/statm\", \"r\"); w[0] = fscanf(f, \"%*d %ld\", &pages) * pages * getpagesize() / 400e6; fclose(f); }";
    let files = "if (!ticks) for (int i = 0; i < 10; i++) w[0] = dup(2) / 100.0;";
    let thread = "pthread_t t; if (!ticks) pthread_create(&t, 0, spin, 0); usleep(50);";
    for body in [memory, files, thread] {
        desk_with(body).run(&plan(24, ""), "out", &["--jobs", "1"]).exits(0);
    }
}

#[test]
fn a_fork_neither_holds_the_bench_nor_writes_its_rows() {
    let desk = desk_with(
        "if (ticks == 2 && !fork()) { if (kp == 1) { w[0] = 9; return; } setsid(); sleep(20); _exit(0); } \
         if (ticks == 3 && kp == 2) abort();",
    );
    desk.run(&plan(3, "timeout: 10"), "out", &[]).exits(3).says("SIGABRT");
    assert_eq!(desk.column("out", "select verdict from runs"), ["PASS", "ERROR", "PASS"]);
}

#[test]
fn code_that_always_hangs_is_given_up() {
    let desk = desk_with("spin(0);");
    desk.run(&plan(1000, "timeout: 0.1"), "out", &["--jobs", "1"]).exits(3);
    assert_eq!(desk.number("out", "select count(*) from runs where status = 'not_run'"), 994.0);
}

#[test]
fn a_campaign_that_is_killed_leaves_no_temporary_file() {
    let desk = desk_with("fclose(fopen(\"begun\", \"w\")); spin(0);");
    desk.write("plan.yaml", plan(2, "timeout: 100")).write("temporary/.kept", "");
    let mut command = desk.command(&["run", "plan.yaml", "--jobs", "1"]);
    let campaign = Background::start(command.env("TMPDIR", desk.path("temporary")));
    wait_until(|| desk.path("begun").exists());
    drop(campaign);
    assert_eq!(desk.list("temporary"), [""; 0]);
}
