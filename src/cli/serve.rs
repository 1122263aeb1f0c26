//! The server, alone or with a window onto it.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::tools::port_taken;
use super::{Front, terminal};
use crate::{Error, Result, server};

/// Listens, and says where.
fn listen(port: u16, front: &Front) -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(port_taken(port))?;
    let url = format!("http://{}", listener.local_addr().map_err(port_taken(port))?);
    front.catch_interrupt();
    terminal::print(&format!("listening on {url}\n")).map(|()| (listener, url))
}

fn run(listener: TcpListener, front: &Front) -> Result<u8> {
    server::serve(listener, Path::new("."), &front.settings)
        .map(|()| 0)
        .map_err(|error| Error::Bench(format!("the server failed: {error}")))
}

pub fn serve(port: u16, until_stdin_closes: bool, front: &Front) -> Result<u8> {
    let (listener, _) = listen(port, front)?;
    if until_stdin_closes {
        let stop = front.settings.stop.clone();
        std::thread::spawn(move || {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            stop.store(true, Ordering::Relaxed);
        });
    }
    run(listener, front)
}

/// The desktop app, from beside this program or from the search path.
fn open_window(url: &str) -> Option<Child> {
    let name = format!("xiloop-studio{}", std::env::consts::EXE_SUFFIX);
    let beside = std::env::current_exe().ok().map(|program| program.with_file_name(&name));
    beside.into_iter().chain([name.into()]).find_map(|program| Command::new(program).args(["--url", url]).spawn().ok())
}

pub fn studio(port: u16, front: &Front) -> Result<u8> {
    if !server::has_studio() {
        let remedy = "install Node.js 20 or later with npm, and build XiLoop again after `cargo clean -p xiloop`. `xiloop serve` still gives the API";
        return Err(Error::Usage(format!(
            "this build has no studio, since Node.js was missing when it was made; {remedy}"
        )));
    }
    let ((listener, url), stop) = (listen(port, front)?, &front.settings.stop);
    let in_browser = || {
        if webbrowser::open(&url).is_err() {
            terminal::remark(&format!("Open {url} in a browser. Ctrl-C stops the server."));
        }
    };
    std::thread::scope(|threads| {
        threads.spawn(|| {
            let Some(mut window) = open_window(&url) else { return in_browser() };
            while !stop.load(Ordering::Relaxed) {
                match window.try_wait() {
                    Ok(None) => std::thread::sleep(Duration::from_millis(50)),
                    Ok(Some(status)) if status.success() => stop.store(true, Ordering::Relaxed),
                    _ => return in_browser(),
                }
            }
            let _ = window.kill().and_then(|()| window.wait());
        });
        let served = run(listener, front);
        stop.store(true, Ordering::Relaxed);
        served
    })
}
