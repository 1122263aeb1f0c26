//! A native window onto a XiLoop server.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod arguments;
mod dialogs;
mod memory;
mod server;
mod window;

use std::process::ExitCode;

use tauri::{AppHandle, Manager, RunEvent};
use tauri_plugin_dialog::{DialogExt, MessageDialogKind};

use arguments::{Request, USAGE};
use window::{Connection, Target};

fn main() -> ExitCode {
    match Request::parse(std::env::args_os().skip(1)) {
        Ok(Request::Help) => println!("{USAGE}"),
        Ok(Request::Version) => println!("xiloop-studio {}", env!("CARGO_PKG_VERSION")),
        Ok(Request::Open(target)) => return run(target),
        Err(why) => {
            eprintln!("xiloop-studio: {why}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn run(target: Target) -> ExitCode {
    let app = tauri::Builder::default()
        .plugin(tauri_plugin_dialog::init())
        .manage(Connection::default())
        .invoke_handler(tauri::generate_handler![
            dialogs::open_plan,
            dialogs::save_file,
            dialogs::open_project,
            memory::load_draft,
            memory::save_draft
        ])
        .setup(|app| {
            if let Err(why) = window::open(app.handle(), target) {
                give_up(app.handle(), why);
            }
            Ok(())
        })
        .build(tauri::generate_context!());
    match app {
        Ok(app) => {
            // Tauri ends the process without dropping its state.
            app.run(|app, event| {
                if let RunEvent::Exit = event {
                    app.state::<Connection>().close();
                }
            });
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("xiloop-studio: cannot open a window: {error}");
            ExitCode::from(3)
        }
    }
}

/// Says why in a dialog too, since a program started from a menu has no terminal.
fn give_up(app: &AppHandle, why: String) {
    eprintln!("xiloop-studio: {why}");
    app.dialog().message(why).title("XiLoop Studio").kind(MessageDialogKind::Error).show(|_| std::process::exit(3));
}
