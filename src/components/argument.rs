//! A word for another program, which may name a file.

use std::path::PathBuf;

use serde_json::Value;

use crate::plan::keys::Place;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Text(String),
    /// A file or folder beside the plan, which the evidence keeps.
    File(PathBuf),
}

impl Argument {
    pub fn as_os_str(&self) -> &std::ffi::OsStr {
        match self {
            Self::Text(text) => text.as_ref(),
            Self::File(path) => path.as_ref(),
        }
    }
}

/// Words as the sealed plan has them.
pub fn document(words: &[Argument], place: Place) -> Value {
    let word = |word: &Argument| match word {
        Argument::Text(text) => text.clone(),
        Argument::File(file) => place(file),
    };
    words.iter().map(word).collect()
}
