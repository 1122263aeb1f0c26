//! The window, and which server it shows.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tauri::{AppHandle, Manager, Url, WebviewUrl, WebviewWindowBuilder};

use crate::memory;
use crate::server::Server;

pub enum Target {
    /// A server that someone else started.
    Server(Url),
    Folder(PathBuf),
    /// Nothing was named.
    Usual,
}

struct Shown {
    url: Url,
    /// Held to keep it running.
    _server: Option<Server>,
}

#[derive(Default)]
pub struct Connection(Mutex<Option<Shown>>);

impl Connection {
    fn shown(&self) -> MutexGuard<'_, Option<Shown>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a server in a folder, and only then stops the one before.
    pub fn serve(&self, folder: &Path) -> Result<Url, String> {
        let (server, url) = Server::start(folder)?;
        let before = self.shown().replace(Shown { url: url.clone(), _server: Some(server) });
        drop(before);
        Ok(url)
    }

    pub fn close(&self) {
        self.shown().take();
    }

    /// Whether the window may go there: to the server's pages, or to a frame that one of them fills itself.
    fn allows(&self, url: &Url) -> bool {
        url.scheme() == "about" || self.shown().as_ref().is_some_and(|shown| shown.url.origin() == url.origin())
    }
}

pub fn open(app: &AppHandle, target: Target) -> Result<(), String> {
    let connection = app.state::<Connection>();
    let url = match target {
        Target::Server(url) => {
            *connection.shown() = Some(Shown { url: url.clone(), _server: None });
            url
        }
        Target::Folder(folder) => connection.serve(&folder)?,
        Target::Usual => connection.serve(&memory::usual_folder(app)?)?,
    };
    let handle = app.clone();
    WebviewWindowBuilder::new(app, "studio", WebviewUrl::External(url))
        .title("XiLoop Studio")
        .inner_size(1440.0, 900.0)
        .min_inner_size(900.0, 600.0)
        .prevent_overflow()
        .on_navigation(move |url| handle.state::<Connection>().allows(url))
        .on_document_title_changed(|window, title| drop(window.set_title(&title)))
        .build()
        .map(drop)
        .map_err(|error| format!("cannot open a window: {error}"))
}
