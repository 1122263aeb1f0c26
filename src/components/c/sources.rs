//! What a `c` device is built from.

use std::path::PathBuf;
use std::time::Duration;

use crate::components::argument::Argument;
use crate::components::firmware::TIMEOUT_S;
use crate::plan::read::{Node, Reader};

/// The compiler's options that take a path, joined to them or as the next word.
const PATH_OPTIONS: [&str; 7] = ["-I", "-L", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct CSources {
    pub sources: Vec<PathBuf>,
    pub include: Vec<PathBuf>,
    pub flags: Vec<Argument>,
    pub sanitize: bool,
    /// How long one call may take.
    pub timeout: Duration,
}

pub fn read(reader: &Reader, node: &Node) -> Option<CSources> {
    let given = reader.items(reader.required(node, "sources", "a `c` device")?);
    if given.is_empty() {
        return reader.fail(node.at, "`sources` needs at least one C file");
    }
    let source = |node: &Node| {
        let file = reader.file(node, "sources")?;
        // The compiler hands any other file to the linker, which would obey it as a script.
        let is_c = file.extension().is_some_and(|ending| ending == "c");
        if is_c || reader.confinement(node.at).is_none() {
            Some(file)
        } else {
            reader.fail(node.at, "a request can name only `.c` files as sources")
        }
    };
    let sources = given.iter().filter_map(source).collect();
    let folders = node.get("include").map(|given| reader.items(given)).unwrap_or_default();
    let mut include: Vec<_> = folders.iter().filter_map(|folder| reader.path(folder, "include")).collect();
    let mut flags = Vec::new();
    let mut words = reader.arguments(node, "flags").iter();
    while let Some(word) = words.next() {
        let Some(text) = reader.text(word, "flags") else { continue };
        // A makefile's options for listing headers build nothing, and would hide that list from us.
        if text.starts_with("-M") {
            if ["-MF", "-MT", "-MQ"].contains(&text) {
                words.next();
            }
            continue;
        }
        if ["-D", "-U"].contains(&text) {
            flags.extend(
                words
                    .next()
                    .and_then(|name| reader.text(name, "flags"))
                    .map(|name| Argument::Text(format!("{text}{name}"))),
            );
            continue;
        }
        // A file or folder must be known as one, to be kept in the evidence and found again there.
        let Some(option) = PATH_OPTIONS.into_iter().find(|option| text.starts_with(option)) else {
            let is_file = !text.starts_with('-') && reader.locate(text, word.at).is_file();
            flags.extend(if is_file {
                reader.file(word, "flags").map(Argument::File)
            } else {
                Some(Argument::Text(text.into()))
            });
            continue;
        };
        let joined = Some(&text[option.len()..]).filter(|rest| !rest.is_empty());
        let Some(named) = joined.map(|rest| Node::text_at(rest, word.at)).or_else(|| words.next().cloned()) else {
            return reader.fail(word.at, format!("`{option}` needs a path after it"));
        };
        let name = reader.text(&named, "flags")?;
        match option {
            "-I" => include.extend(reader.path(&named, "flags")),
            // The compiler looks for such a header among the folders of `include`, and passes over such a folder.
            _ if !reader.locate(name, named.at).exists() => {
                flags.extend([option, name].map(|text| Argument::Text(text.into())))
            }
            _ => flags.extend([Argument::Text(option.into()), Argument::File(reader.path(&named, "flags")?)]),
        }
    }
    let is_asked = node.get("sanitize").and_then(|given| reader.boolean(given, "sanitize")) == Some(true);
    let sanitize = reader.take_sanitize_option() || is_asked;
    Some(CSources { sources, include, flags, sanitize, timeout: reader.timeout(node, "timeout", TIMEOUT_S) })
}
