//! Reads what a `c` device is built from.

use super::reader::Reader;
use super::spec::{Argument, CSources};
use super::tree::Node;

/// The compiler's options that take a path, joined to them or as the next word.
const PATH_OPTIONS: [&str; 7] = ["-I", "-L", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];

impl Reader<'_> {
    pub(super) fn c_sources(&self, node: &Node) -> Option<CSources> {
        let given = self.items(self.required(node, "sources", "a `c` device")?);
        if given.is_empty() {
            return self.fail(node.at, "`sources` needs at least one C file");
        }
        let source = |node: &Node| {
            let file = self.file(node, "sources")?;
            // The compiler hands any other file to the linker, which would obey it as a script.
            let is_c = file.extension().is_some_and(|ending| ending == "c");
            if is_c || self.confinement(node.at).is_none() {
                Some(file)
            } else {
                self.fail(node.at, "a request can name only `.c` files as sources")
            }
        };
        let sources = given.iter().filter_map(source).collect();
        let folders = node.get("include").map(|given| self.items(given)).unwrap_or_default();
        let mut include: Vec<_> = folders.iter().filter_map(|folder| self.path(folder, "include")).collect();
        let (mut flags, mut words) = (Vec::new(), self.arguments(node, "flags").iter());
        while let Some(word) = words.next() {
            let Some(text) = self.text(word, "flags") else { continue };
            // A makefile's options for listing headers build nothing, and would hide that list from us.
            if text.starts_with("-M") {
                ["-MF", "-MT", "-MQ"].contains(&text).then(|| words.next());
                continue;
            }
            if ["-D", "-U"].contains(&text) {
                flags.extend(
                    words
                        .next()
                        .and_then(|name| self.text(name, "flags"))
                        .map(|name| Argument::Text(format!("{text}{name}"))),
                );
                continue;
            }
            // A file or folder must be known as one, to be kept in the evidence and found again there.
            let Some(option) = PATH_OPTIONS.into_iter().find(|option| text.starts_with(option)) else {
                let is_file = !text.starts_with('-') && self.locate(text, word.at).is_file();
                flags.extend(if is_file {
                    self.file(word, "flags").map(Argument::File)
                } else {
                    Some(Argument::Text(text.into()))
                });
                continue;
            };
            let joined = Some(&text[option.len()..]).filter(|rest| !rest.is_empty());
            let Some(named) = joined.map(|rest| Node::text_at(rest, word.at)).or_else(|| words.next().cloned()) else {
                return self.fail(word.at, format!("`{option}` needs a path after it"));
            };
            let name = self.text(&named, "flags")?;
            match option {
                "-I" => include.extend(self.path(&named, "flags")),
                // The compiler looks for such a header among the folders of `include`, and passes over such a folder.
                _ if !self.locate(name, named.at).exists() => {
                    flags.extend([option, name].map(|text| Argument::Text(text.into())))
                }
                _ => flags.extend([Argument::Text(option.into()), Argument::File(self.path(&named, "flags")?)]),
            }
        }
        Some(CSources { sources, include, flags, timeout: self.timeout(node, "timeout", 2.0) })
    }
}
