//! The command line.

use std::ffi::OsString;

use tauri::Url;

use crate::window::Target;

pub const USAGE: &str = "\
Usage: xiloop-studio [FOLDER]     start a server in a project folder, and stop it on closing
       xiloop-studio --url URL    show a server that is already running on this computer";

pub enum Request {
    Help,
    Version,
    Open(Target),
}

impl Request {
    pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Self, String> {
        let given: Vec<OsString> = arguments.collect();
        let words: Vec<_> = given.iter().map(|word| word.to_string_lossy()).collect();
        match words.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..] {
            [] => Ok(Self::Open(Target::Usual)),
            ["-h" | "--help"] => Ok(Self::Help),
            ["-V" | "--version"] => Ok(Self::Version),
            ["--url", url] => Ok(Self::Open(Target::Server(local_url(url)?))),
            [folder] if !folder.starts_with('-') => Ok(Self::Open(Target::Folder(given[0].clone().into()))),
            _ => Err(format!("cannot read the arguments `{}`", words.join(" "))),
        }
    }
}

fn local_url(text: &str) -> Result<Url, String> {
    let is_local = |url: &Url| url.scheme() == "http" && matches!(url.host_str(), Some("127.0.0.1" | "localhost"));
    let url = Url::parse(text).ok().filter(is_local);
    url.ok_or_else(|| format!("`{text}` is not a server on this computer, such as http://127.0.0.1:8765"))
}
