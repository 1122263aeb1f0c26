//! What is kept from one start to the next. The page's own storage cannot do it: its port changes every time.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tauri::{AppHandle, Manager};

const LAST_PROJECT: &str = "last-project";

fn place(app: &AppHandle, name: &str) -> Result<PathBuf, String> {
    app.path().app_data_dir().map(|folder| folder.join(name)).map_err(|error| format!("no data folder: {error}"))
}

/// Writes by way of a second file, so that a crash leaves the old text or the new.
fn replace(path: &Path, text: &str) -> Result<(), String> {
    let write = || -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let next = path.with_extension(std::process::id().to_string());
        fs::write(&next, text)?;
        fs::rename(next, path)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// A file name for a project's draft: the FNV-1a hash of its path, which is the same in every version.
fn draft_name(project: &str) -> String {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("drafts/{:016x}.json", project.bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}

#[tauri::command]
pub fn load_draft(app: AppHandle, project: &str) -> Result<Option<String>, String> {
    let path = place(&app, &draft_name(project))?;
    match fs::read_to_string(&path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

#[tauri::command]
pub fn save_draft(app: AppHandle, project: &str, text: &str) -> Result<(), String> {
    replace(&place(&app, &draft_name(project))?, text)
}

pub fn remember_project(app: &AppHandle, folder: &Path) -> Result<(), String> {
    replace(&place(app, LAST_PROJECT)?, &folder.to_string_lossy())
}

/// The working folder. A desktop's menu starts programs in the home folder or the root, and neither is a project:
/// there it is the project last opened, or else `XiLoop` in the home folder.
pub fn usual_folder(app: &AppHandle) -> Result<PathBuf, String> {
    let home = app.path().home_dir().map_err(|error| format!("no home folder: {error}"))?;
    if let Some(working) = std::env::current_dir().ok().filter(|folder| *folder != home && folder.parent().is_some()) {
        return Ok(working);
    }
    let last = fs::read_to_string(place(app, LAST_PROJECT)?).ok().map(PathBuf::from).filter(|folder| folder.is_dir());
    let folder = last.unwrap_or_else(|| home.join("XiLoop"));
    fs::create_dir_all(&folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    Ok(folder)
}
