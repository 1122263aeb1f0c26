//! What a compiler needs to be told, for a sanitizer's finding to end its run.

use std::env::consts::ARCH;
use std::ffi::OsString;
use std::path::PathBuf;

use super::sources::CSources;

/// gcc leaves the last out of `undefined`, though firmware often turns a float into counts.
const ALL: &str = "-fsanitize=address,undefined,float-cast-overflow";

#[derive(Default)]
pub struct Sanitizers {
    pub flags: Vec<OsString>,
    /// The address sanitizer's own library, which must be the first in its process.
    pub preload: Option<PathBuf>,
}

impl Sanitizers {
    /// Those that `sanitize` or the `flags` ask for. `locate` finds one of the compiler's libraries by its name.
    pub fn of(code: &CSources, is_clang: bool, locate: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let own = code.sanitize.then_some(ALL);
        let given = code.flags.iter().filter_map(|flag| flag.as_os_str().to_str()).chain(own);
        let asked: Vec<&str> = given.filter_map(|flag| flag.strip_prefix("-fsanitize=")).collect();
        if asked.is_empty() {
            return Self::default();
        }
        let always = ["-fno-sanitize-recover=all", "-fno-omit-frame-pointer", "-g"];
        let mut flags: Vec<OsString> = own.into_iter().chain(always).map(Into::into).collect();
        let runtime = match is_clang {
            true => locate(&format!("libclang_rt.asan-{ARCH}.so")).or_else(|| locate("libclang_rt.asan.so")),
            false => locate("libasan.so"),
        };
        // clang expects its runtime to be part of the program, and keeps it where the loader does not look.
        if let Some(folder) = runtime.as_deref().and_then(|file| file.parent()).filter(|_| is_clang) {
            flags.extend(["-shared-libsan", "-Xlinker", "-rpath", "-Xlinker"].map(Into::into));
            flags.push(folder.into());
        }
        let has_address = asked.iter().any(|list| list.split(',').any(|name| name == "address"));
        Self { flags, preload: runtime.filter(|_| has_address) }
    }
}
