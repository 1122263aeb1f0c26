//! A scratch folder in which to run the program.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// The demo. SciPy's `expm` and a plain loop give it this overshoot.
pub const DEMO: &str = "\
name: Demo
plant: actuator
device: {type: pid, params: {kp: 2.0, ki: 1.0, kd: 0.05}}
scenarios:
  - {name: step, setpoint: 1, duration: 3}
requirements:
  - {id: over, metric: overshoot_pct, max: 30}
  - {id: settle, metric: settling_time_s, max: 1.5}
";
pub const DEMO_OVERSHOOT: f64 = 18.696_142;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Desk(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder, in order, less those of unfinished files.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let names = fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xiloop"));
        command.args(arguments).current_dir(self.0.path()).env("XDG_CACHE_HOME", self.path(".cache"));
        command
    }

    pub fn xiloop(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Runs a plan's text into the folder `out`.
    pub fn run(&self, plan: &str, out: &str, more: &[&str]) -> Outcome {
        self.write("plan.yaml", plan).xiloop(&[&["run", "plan.yaml", "--out", out], more].concat())
    }

    #[track_caller]
    pub fn rows(&self, folder: &str, sql: &str) -> Vec<Value> {
        self.xiloop(&["query", folder, sql, "--format", "json"]).exits(0).json().as_array().unwrap().clone()
    }

    /// The first column of a query.
    #[track_caller]
    pub fn column(&self, folder: &str, sql: &str) -> Vec<Value> {
        self.rows(folder, sql).iter().map(|row| row.as_object().unwrap().values().next().unwrap().clone()).collect()
    }

    #[track_caller]
    pub fn number(&self, folder: &str, sql: &str) -> f64 {
        self.column(folder, sql)[0].as_f64().unwrap()
    }

    /// All three tables at full precision, so that equal text means equal bits.
    pub fn tables(&self, folder: &str) -> String {
        let table =
            |name| self.xiloop(&["query", folder, &format!("select * from {name}"), "--format", "csv"]).exits(0).stdout;
        ["runs", "checks", "telemetry"].map(table).concat()
    }

    pub fn manifest(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/manifest.json"))).unwrap()
    }
}

/// A process that ends with its test.
pub struct Background(pub Child);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    pub fn first_line(&mut self) -> String {
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    /// The port at the end of its first line.
    pub fn port(&mut self) -> u16 {
        self.first_line().rsplit(':').next().unwrap().parse().unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
pub fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came to be");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
pub fn assert_close(got: f64, wanted: f64, tolerance: f64) {
    assert!((got - wanted).abs() <= tolerance, "{got} is not within {tolerance} of {wanted}");
}
