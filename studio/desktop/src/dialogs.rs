//! Native dialogs. The page suggests where one starts; only the user picks what is read or written.
//!
//! The commands are `async` so that they wait off the main thread, which has to draw the dialog.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;
use tauri::{Manager, WebviewWindow, Wry};
use tauri_plugin_dialog::{DialogExt, FileDialogBuilder, FilePath};

use crate::memory;
use crate::window::Connection;

#[derive(Serialize)]
pub struct Opened {
    path: PathBuf,
    text: String,
}

fn dialog(window: &WebviewWindow, title: &str, start: &str) -> FileDialogBuilder<Wry> {
    window.dialog().file().set_parent(window).set_title(title).set_directory(start)
}

fn chosen(answer: Option<FilePath>) -> Option<PathBuf> {
    answer?.into_path().ok()
}

#[tauri::command]
pub async fn open_plan(window: WebviewWindow, start: String) -> Result<Option<Opened>, String> {
    let dialog = dialog(&window, "Open a plan", &start).add_filter("Plans", &["yaml", "yml", "json"]);
    let Some(path) = chosen(dialog.blocking_pick_file()) else { return Ok(None) };
    let text = fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(Some(Opened { path, text }))
}

/// Where the text was saved, unless the user thought better of it.
#[tauri::command]
pub async fn save_file(
    window: WebviewWindow,
    start: String,
    name: String,
    text: String,
) -> Result<Option<PathBuf>, String> {
    let dialog = dialog(&window, "Save as", &start).set_file_name(name);
    let Some(path) = chosen(dialog.blocking_save_file()) else { return Ok(None) };
    fs::write(&path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    Ok(Some(path))
}

/// The address of the new project's server. The page goes there itself: were it sent there from here, this call would
/// be cut off, and Tauri would make it again.
#[tauri::command]
pub async fn open_project(window: WebviewWindow, start: String) -> Result<Option<String>, String> {
    let dialog = dialog(&window, "Open a project folder", &start);
    let Some(folder) = chosen(dialog.blocking_pick_folder()) else { return Ok(None) };
    let url = window.state::<Connection>().serve(&folder)?;
    // The old server is gone, so nothing may now keep the page from the new one.
    if let Err(why) = memory::remember_project(window.app_handle(), &folder) {
        eprintln!("xiloop-studio: {why}");
    }
    Ok(Some(url.into()))
}
