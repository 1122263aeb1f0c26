//! The studio's files.

use axum::http::{Method, Uri, header};
use axum::response::IntoResponse;
use include_dir::{Dir, include_dir};

use super::guard::{Failure, Reply};

static STUDIO: Dir = include_dir!("$OUT_DIR/studio/dist");

/// A built-in file, or for work on the studio itself, one from the folder that `XILOOP_STUDIO_DIR` names.
fn file(name: &str) -> Option<Vec<u8>> {
    match std::env::var_os("XILOOP_STUDIO_DIR") {
        Some(_) if name.contains("..") || name.contains([':', '\\']) => None,
        Some(folder) => std::fs::read(std::path::Path::new(&folder).join(name)).ok(),
        None => STUDIO.get_file(name).map(|file| file.contents().to_vec()),
    }
}

/// Whether the studio was built into this program.
pub fn has_studio() -> bool {
    file("index.html").is_some()
}

pub async fn serve(method: Method, uri: Uri) -> Reply {
    let name = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    match file(name).filter(|_| method == Method::GET || method == Method::HEAD) {
        Some(bytes) => Ok(([(header::CONTENT_TYPE, kind)], bytes).into_response()),
        None if name == "index.html" => {
            Err(Failure::missing("studio in this build, which was made without Node.js; the API is under /api"))
        }
        None => Err(Failure::missing(format!("{method} {}; see /api/openapi.json", uri.path()))),
    }
}
