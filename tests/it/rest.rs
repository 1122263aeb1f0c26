//! The REST API, over a real socket.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::board::FakeBoard;
use crate::support::{Background, DEMO, DEMO_OVERSHOOT, Desk, assert_close, wait_until};

struct Server {
    port: u16,
    _process: Background,
    desk: Desk,
}

impl Server {
    /// Serves the folder `project` of a desk.
    fn start() -> Self {
        let desk = Desk::new();
        desk.write("project/plan.yaml", DEMO);
        let mut process = Background::start(desk.command(&["serve", "--port", "0"]).current_dir(desk.path("project")));
        Self { port: process.port(), _process: process, desk }
    }

    fn send(&self, request: &str, headers: &str, body: &str) -> TcpStream {
        let mut link = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        // HTTP/1.0 has no chunks, so a body simply lasts until the link closes.
        let _ = write!(link, "{request} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        link
    }

    fn raw(&self, request: &str, headers: &str, body: &str) -> (u16, String) {
        let mut reply = Vec::new();
        let _ = self.send(request, headers, body).read_to_end(&mut reply);
        let reply = String::from_utf8(reply).unwrap();
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn call(&self, request: &str, body: &Value) -> (u16, Value) {
        let (status, reply) = self.raw(request, JSON, &if body.is_null() { String::new() } else { body.to_string() });
        (status, serde_json::from_str(&reply).unwrap())
    }

    #[track_caller]
    fn ok(&self, request: &str, body: Value) -> Value {
        let (status, reply) = self.call(request, &body);
        assert_eq!(status, 200, "{reply}");
        reply
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET /api/{path}"), Value::Null)
    }

    fn job(&self, request: Value) -> String {
        format!("jobs/{}", self.ok("POST /api/jobs", request)["id"].as_str().unwrap())
    }

    fn ended(&self, job: &str) -> Value {
        wait_until(|| self.get(&format!("{job}?since=999999999"))["status"] != "running");
        self.get(job)
    }
}

const JSON: &str = "Host: localhost\r\nContent-Type: application/json";

#[test]
fn clients_of_xiloop_1_get_what_they_expect() {
    let server = Server::start();
    assert_eq!(server.get("health")["ok"], true);
    let catalog = server.get("catalog");
    assert_eq!(
        (&catalog["plants"]["actuator"]["params"]["J"], &catalog["devices"]["pid"]["kp"]),
        (&json!(0.01), &json!(2.0))
    );
    assert!(catalog["metrics"]["overshoot_pct"].is_string() && server.get("ports").is_array());

    let step = server.ok("POST /api/simulate", json!({}));
    assert_close(step["metrics"]["overshoot_pct"].as_f64().unwrap(), DEMO_OVERSHOOT, 2e-5);
    assert_eq!((&step["samples"], &step["setpoint"], &step["u"][0]), (&json!(3001), &json!(1.0), &json!(10.0)));
    let long = server.ok(
        "POST /api/simulate",
        json!({"plant": {"type": "first_order"}, "device": {"type": "pid", "params": {"ki": 0}}, "duration": 100}),
    );
    assert!(long["t"].as_array().unwrap().len() <= 4000 && long["metrics"]["settling_time_s"].is_null());

    let plan = server.ok("POST /api/plan/parse", json!({"yaml": DEMO}))["plan"].clone();
    let yaml = server.ok("POST /api/plan/dump", json!({"plan": plan}))["yaml"].clone();
    assert_eq!(server.ok("POST /api/plan/parse", json!({"yaml": yaml}))["plan"], plan);
    let failed = server
        .ok("POST /api/campaign", json!({"plan": yaml, "device": {"type": "pid", "params": {"kp": 12, "kd": 0}}}));
    let over = &failed["scenarios"][0]["requirements"][0];
    assert_eq!((&failed["passed"], &over["req_id"], &over["passed"]), (&json!(false), &json!("over"), &json!(false)));
    assert_close(over["measured"].as_f64().unwrap(), 64.118_385, 1e-4);
    assert!(failed["markdown"].as_str().unwrap().starts_with("# XiLoop Test Report"));
    assert_eq!(server.ok("POST /api/campaign", json!({"plan": server.get("examples")[0]["plan"]}))["passed"], true);
    assert_eq!(server.desk.list("project/artifacts").len(), 2);
}

#[test]
fn a_job_on_the_virtual_board_shows_its_rows_and_can_be_stopped() {
    let server = Server::start();
    let port = server.ok("POST /api/firmware", json!({"port": 0}))["port"].clone();
    let job = server.job(
        json!({"kind": "simulate", "device": {"type": "socket", "port": port}, "duration": 3600, "realtime": true}),
    );
    wait_until(|| server.get(&job)["n"].as_u64() > Some(20));
    assert_eq!(server.get(&format!("{job}?since=10"))["live"]["t"][0], 0.01);
    assert_eq!(server.ok(&format!("DELETE /api/{job}"), Value::Null)["stopping"], true);
    assert_eq!(server.ended(&job)["status"], "stopped");
    assert_eq!(server.ok("DELETE /api/firmware", Value::Null)["running"], false);
    assert_eq!(server.ended(&server.job(json!({"device": {"type": "socket", "port": port}})))["status"], "error");
    assert!(server.desk.list("project/artifacts").is_empty());
}

#[test]
fn a_sweep_is_followed_by_events_and_then_reviewed() {
    let server = Server::start();
    let job = server.job(json!({"kind": "campaign", "plan": format!("{DEMO}sweep: {{grid: {{device.kp: [2, 12], device.kd: [0, 0.05]}}}}")}));
    let events = server.raw(&format!("GET /api/{job}/events"), JSON, "").1;
    let last: Value = serde_json::from_str(events.trim().rsplit("data: ").next().unwrap()).unwrap();
    assert_eq!((&last["status"], &last["progress"]["runs"]), (&json!("done"), &json!(4)));
    let evidence = format!("evidence/{}", last["result"]["evidence"].as_str().unwrap());
    assert_eq!(server.get("evidence")[0]["verdict"], "FAIL");
    let map = server.get(&format!("{evidence}/map?requirement=over"));
    assert_eq!((&map["run"], &map["passed"][1], &map["passed"][2]), (&json!([0, 2, 1, 3]), &json!(0.0), &json!(1.0)));
    assert_close(map["margin"][2].as_f64().unwrap(), (30.0 - DEMO_OVERSHOOT) / 30.0, 1e-4);
    assert_eq!(server.get(&format!("{evidence}/runs/1"))["checks"][0]["guides"][0]["value"], 1.3);
    assert_eq!(
        server.ok(&format!("POST /api/{evidence}/query"), json!({"sql": "select count(*) from runs"}))["rows"],
        json!([[4]])
    );
    assert_eq!(server.ok(&format!("POST /api/{evidence}/verify"), json!({}))["intact"], true);
    assert!(server.raw(&format!("GET /api/{evidence}/report.html"), JSON, "").1.contains("Pass map"));
    let paths = server.get("openapi.json")["paths"].clone();
    assert!(["/api/simulate", "/api/jobs/{id}/events", "/api/diff"].iter().all(|path| paths[path].is_object()));
}

#[test]
fn margins_and_tuning_are_served() {
    let server = Server::start();
    let lag = "{plant: {type: first_order, params: {K: 1, tau: 1}}, device: {params: {kp: 5, ki: 0, kd: 0}}, scenarios: [{name: s, setpoint: 1, duration: 9, dt: 0.1}]}";
    // At the Nyquist frequency this loop's gain is -5 tanh(dt / 2).
    assert_close(
        server.ok("POST /api/bode", json!({"plan": lag}))["gain_margin_db"].as_f64().unwrap(),
        -20.0 * (5.0 * 0.05f64.tanh()).log10(),
        1e-6,
    );
    let job = server.job(json!({"kind": "tune", "plan": format!("{}tune: {{device.kd: [0, 1]}}", DEMO.replace("max: 30", "max: 10")), "set": ["device.kp=9"]}));
    assert_eq!(server.ended(&job)["result"]["passed"], true);
}

#[test]
fn each_guard_holds() {
    let server = Server::start();
    let status = |request: &str, headers: &str, body: &str| {
        let (status, reply) = server.raw(request, headers, body);
        assert!(status == 200 || serde_json::from_str::<Value>(&reply).unwrap()["error"].is_string());
        status
    };
    assert_eq!(status("GET /api/health", "Host: localhost.example", ""), 403);
    assert_eq!(status("GET /api/health", "Host: localhost\r\nOrigin: http://127.0.0.1.example", ""), 403);
    assert_eq!(status("GET /api/health", "Host: localhost\r\nOrigin: null", ""), 403);
    assert_eq!(status("GET /api/health", "Host: 127.0.0.1:1\r\nOrigin: http://localhost:2", ""), 200);
    assert_eq!(status("POST /api/simulate", "Host: localhost\r\nContent-Type: text/plain", "{}"), 415);
    assert_eq!(status("POST /api/simulate", JSON, &" ".repeat((4 << 20) + 1)), 413);
    assert_eq!(
        ["{", r#"{"setpont": 2}"#, r#"{"dt": 0}"#, r#"{"duration": 1e5}"#].map(|body| status(
            "POST /api/simulate",
            JSON,
            body
        )),
        [400; 4]
    );
    assert_eq!(
        ["nothing", "jobs/9", "evidence/..", "evidence/..%2F.."].map(|path| status(
            &format!("GET /api/{path}"),
            JSON,
            ""
        )),
        [404; 4]
    );
}

#[test]
fn a_request_names_only_files_in_the_project_and_carries_no_command() {
    let server = Server::start();
    let (desk, command) = (&server.desk, "{type: process, command: [touch, ran], boot_timeout: 1}");
    desk.write("outside.csv", "t,y\n0,1\n1,1\n").write("outside.yaml", DEMO).write("project/pid.c", "");
    desk.write("project/own.yaml", DEMO.replace("{type: pid, params: {kp: 2.0, ki: 1.0, kd: 0.05}}", command));
    std::os::unix::fs::symlink(desk.path("outside.csv"), desk.path("project/link.csv")).unwrap();
    let recorded =
        |file: &str| json!({"plan": DEMO.replace("setpoint: 1", &format!("setpoint: {{file: {file}, column: y}}"))});
    for (request, says) in [
        (recorded("../outside.csv"), "inside the project"),
        (recorded("link.csv"), "inside the project"),
        (json!({"path": "../outside.yaml"}), "inside the project"),
        (json!({"plan": DEMO, "folder": ".."}), "inside the project"),
        (json!({"path": "plan.yaml", "set": ["setpoint={file: ../outside.csv, column: y}"]}), "inside the project"),
        (json!({"plan": desk.read("project/own.yaml")}), "cannot carry `command`"),
        (json!({"plan": format!("{DEMO}  - {{id: m, matches: {{device: {command}}}}}")}), "cannot carry `command`"),
        (
            json!({"path": "plan.yaml", "device": {"type": "process", "command": ["touch", "ran"]}}),
            "cannot carry `command`",
        ),
        (
            json!({"plan": DEMO, "device": {"type": "c", "sources": ["pid.c"], "flags": ["-O0"]}}),
            "cannot carry `flags`",
        ),
        (
            json!({"plan": format!("{DEMO}metrics: {{m: \"(select max(y) from read_csv('../outside.csv'))\"}}")}),
            "cannot read files",
        ),
    ] {
        let (status, reply) = server.call("POST /api/campaign", &request);
        assert!(status == 400 && reply["error"].as_str().unwrap().contains(says), "{request}: {reply}");
    }
    assert!(!desk.path("project/ran").exists());
    let evidence =
        server.ok("POST /api/campaign", json!({"path": "own.yaml"}))["evidence"].as_str().unwrap().to_owned();
    assert!(desk.path("project/ran").exists());
    assert_eq!(
        server
            .call(
                &format!("POST /api/evidence/{evidence}/query"),
                &json!({"sql": "select * from READ_CSV('../outside.csv')"})
            )
            .0,
        400
    );
}

#[test]
fn fifty_clients_are_all_answered_and_take_turns_with_one_board() {
    let (server, overlapped, ticks) = (Server::start(), Arc::new(AtomicBool::new(false)), AtomicI32::new(0));
    let seen = overlapped.clone();
    let spy = move |request: &str| match &request[..1] {
        "T" => _ = ticks.fetch_add(1, SeqCst),
        "R" => _ = seen.fetch_or(![0, 3, 4, 101].contains(&ticks.swap(0, SeqCst)), SeqCst),
        _ => {}
    };
    let on_board = json!({"device": {"type": "socket", "port": FakeBoard::new("none").spied(spy).listen(), "timeout": 60}, "duration": 0.1});
    std::thread::scope(|threads| {
        for client in 0..50 {
            let (server, request) =
                (&server, if client % 10 == 0 { on_board.clone() } else { json!({"duration": 0.1}) });
            threads.spawn(move || {
                (0..6).for_each(|_| assert_eq!(server.ok("POST /api/simulate", request.clone())["samples"], 101))
            });
        }
    });
    assert!(!overlapped.load(SeqCst));
}

#[test]
fn a_client_that_goes_away_frees_its_board_and_jobs_are_bounded() {
    let (server, (board, requests)) = (Server::start(), FakeBoard::new("none").recorded());
    let device = json!({"type": "socket", "port": board.listen(), "timeout": 60});
    let endless = json!({"device": device, "duration": 3600, "realtime": true});
    let link = server.send("POST /api/simulate", JSON, &endless.to_string());
    wait_until(|| requests.lock().unwrap().len() > 20);
    drop(link);
    assert_eq!(server.ok("POST /api/simulate", json!({"device": device, "duration": 0.01}))["samples"], 11);
    let statuses: Vec<u16> = (0..17).map(|_| server.call("POST /api/jobs", &endless).0).collect();
    assert_eq!((statuses[15], statuses[16]), (200, 429));
}

#[test]
fn a_design_that_only_a_search_fails_is_not_green() {
    let plan = "plant: actuator
scenarios: [{name: s, setpoint: 1, duration: 0.1}]
requirements: [{id: R, always: abs(setpoint - 0.3) > 0.05}]
sweep: {grid: {device.kp: [1, 2]}, tolerances: {setpoint: {uniform: [-1, 3]}}, corners: true, search: true}";
    let server = Server::start();
    assert_eq!(server.ok("POST /api/campaign", json!({"plan": plan}))["passed"], false);
    // The nominal unit and two corners pass.
    let map = server.get(&format!("evidence/{}/map", server.get("evidence")[0]["id"].as_str().unwrap()));
    assert_eq!(map["passed"], json!([0.75, 0.75]));
}

#[test]
fn a_query_is_bounded_and_ends_when_its_client_leaves() {
    let server = Server::start();
    let campaign = || server.ok("POST /api/campaign", json!({"plan": DEMO.replace("duration: 3", "duration: 30")}));
    let query = format!("POST /api/evidence/{}/query", campaign()["evidence"].as_str().unwrap());
    let huge = json!({"sql": "select median(a.t * b.t) from telemetry as a join telemetry as b on a.run = b.run"});
    for _ in 0..4 {
        drop(server.send(&query, JSON, &huge.to_string()));
    }
    assert_eq!(campaign()["passed"], true);
    let (status, reply) = server.call(&query, &huge);
    assert!(status == 400 && reply["error"].as_str().unwrap().contains("past the limit"), "{reply}");
    assert_eq!(server.ok(&query, json!({"sql": "select count(*) from telemetry"}))["rows"], json!([[30_001]]));
}
