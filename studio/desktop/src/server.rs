//! A `xiloop serve` that lives as long as the window.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tauri::Url;

/// How long a server may take to stop its jobs and release their boards.
const GRACE: Duration = Duration::from_secs(2);

/// It stops when its standard input closes, so it ends with this process even if this one is killed.
pub struct Server(Child);

impl Server {
    pub fn start(folder: &Path) -> Result<(Self, Url), String> {
        if !folder.is_dir() {
            return Err(format!("{} is not a folder", folder.display()));
        }
        let mut command = Command::new(program());
        command.args(["serve", "--port", "0", "--until-stdin-closes"]).current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        let remedy = "install it beside xiloop-studio or on the PATH";
        let mut server = Self(command.spawn().map_err(|error| format!("cannot start `xiloop`: {error}; {remedy}"))?);

        let mut output = BufReader::new(server.0.stdout.take().ok_or("the server has no output")?);
        let address = |line: String| Url::parse(line.strip_prefix("listening on ")?.trim()).ok();
        let url = (&mut output).lines().map_while(Result::ok).find_map(address);
        let url = url.ok_or("`xiloop serve` ended before it listened; run it in a terminal to see why")?;
        // Controllers may print, and a full pipe would block them.
        thread::spawn(move || io::copy(&mut output, &mut io::stdout()));
        Ok((server, url))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let deadline = Instant::now() + GRACE;
        while matches!(self.0.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        // These fail only if it has already ended.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The `xiloop` beside this program, which is of the same version, or else the one on the search path.
fn program() -> PathBuf {
    let name = format!("xiloop{}", std::env::consts::EXE_SUFFIX);
    let beside = std::env::current_exe().map(|own| own.with_file_name(&name));
    beside.ok().filter(|path| path.is_file()).unwrap_or_else(|| name.into())
}
