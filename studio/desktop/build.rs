fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A page that comes from a server may call only the commands that are listed here and in its capability.
    let commands = &["open_plan", "save_file", "open_project", "load_draft", "save_draft"];
    let manifest = tauri_build::AppManifest::new().commands(commands);
    Ok(tauri_build::try_build(tauri_build::Attributes::new().app_manifest(manifest))?)
}
