//! Builds the one function that must be C, and the studio if Node is there to do it. Without Node, all else builds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const SOURCES: [&str; 6] =
    ["package.json", "package-lock.json", "index.html", "vite.config.ts", "tsconfig.json", "src"];

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    let _ = fs::remove_dir_all(to);
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name()))))
}

fn npm(folder: &Path, arguments: &[&str]) -> io::Result<()> {
    let output =
        Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" }).args(arguments).current_dir(folder).output()?;
    let complaint = || String::from_utf8_lossy(&output.stderr).replace('\n', " ");
    if output.status.success() { Ok(()) } else { Err(io::Error::other(complaint())) }
}

/// Works on a copy, since a build may not write among its sources.
fn build(folder: &Path) -> io::Result<()> {
    let installed = folder.join("node_modules/.installed-from");
    for source in SOURCES {
        println!("cargo::rerun-if-changed=studio/{source}");
        copy(&Path::new("studio").join(source), &folder.join(source))?;
    }
    let lock = fs::read("studio/package-lock.json")?;
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(folder, &["ci", "--omit=dev", "--no-audit", "--no-fund"])?;
        fs::write(installed, lock)?;
    }
    npm(folder, &["run", "build"])
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/fmi/logger.c");
    cc::Build::new().file("src/fmi/logger.c").compile("xiloop_fmi_logger");

    println!("cargo::rerun-if-env-changed=XILOOP_NO_STUDIO");
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("studio");
    let _ = fs::remove_dir_all(folder.join("dist"));
    fs::create_dir_all(folder.join("dist"))?;
    if env::var_os("XILOOP_NO_STUDIO").is_none()
        && let Err(why) = build(&folder)
    {
        println!("cargo::warning=the studio is left out, as it needs Node.js 20 and npm: {why}");
    }
    fs::create_dir_all(folder.join("dist"))
}
