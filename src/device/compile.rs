//! A user's C files to a shared library, cached by everything that goes into it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use sha2::{Digest, Sha256};

use crate::plan::{Argument, CSources};

/// The functions that a controller implements.
pub const HEADER: &str = include_str!("../../firmware/xiloop.h");

/// Makes the linker name any of the three functions that is missing.
const REQUIRED: &str = "#include \"xiloop.h\"\ntypedef void (*any)(void);\n\
    const any xiloop_required[] = {(any)xiloop_reset, (any)xiloop_set, (any)xiloop_step};\n";

/// Contraction into fused multiply-add is off, so that the code gives the same numbers here as on a board.
const FLAGS: [&str; 4] = ["-O2", "-ffp-contract=off", "-fPIC", "-shared"];

/// `-Bsymbolic` keeps a global such as `y0` or `step` from meaning the C library's. Each run loads the library anew,
/// which takes less time the fewer segments it has.
const LINKER_FLAGS: &[&str] = if cfg!(target_os = "linux") {
    &["-lm", "-Wl,--no-undefined", "-Wl,-Bsymbolic", "-Wl,-z,norelro,-z,noseparate-code"]
} else {
    &["-lm"]
};

/// A library that can be built.
pub struct Build<'a> {
    code: &'a CSources,
    folder: &'a Path,
    /// The sources, the headers that they include apart from the system's, and the files that the flags name.
    pub files: Vec<PathBuf>,
}

fn compiler() -> OsString {
    std::env::var_os("CC").unwrap_or_else(|| if cfg!(windows) { "gcc" } else { "cc" }.into())
}

fn run(command: &mut Command) -> Result<Output, String> {
    command.output().map_err(|error| {
        format!("cannot run the C compiler `{}`: {error}; install gcc or clang, or set CC", compiler().display())
    })
}

/// Whether a flag reads no file that we do not know of, so that a build with it can be used again.
fn is_plain(flag: &Argument) -> bool {
    let Argument::Text(flag) = flag else { return false };
    let is_option =
        ["-D", "-U", "-O", "-W", "-f", "-m", "-g", "-std=", "-pedantic"].iter().any(|start| flag.starts_with(start));
    flag == "-lm"
        || is_option && !["-Wl,", "-Wp,", "-Wa,", "-fplugin", "-fprofile"].iter().any(|start| flag.starts_with(start))
}

/// The files that flags name, outright or as a library in one of their folders.
fn linked(flags: &[Argument]) -> Vec<PathBuf> {
    let paths = || flags.iter().filter_map(|flag| if let Argument::File(path) = flag { Some(path) } else { None });
    let libraries = flags.iter().filter_map(|flag| flag.as_os_str().to_str()?.strip_prefix("-l"));
    let names =
        libraries.flat_map(|name| ["a", std::env::consts::DLL_EXTENSION].map(|ending| format!("lib{name}.{ending}")));
    let found = names.flat_map(|name| paths().map(move |folder| folder.join(&name)));
    paths().cloned().chain(found).filter(|path| path.is_file()).collect()
}

/// A private folder that holds our header.
fn scratch(within: &Path) -> Result<tempfile::TempDir, String> {
    let make = || {
        let folder = tempfile::tempdir_in(within)?;
        fs::write(folder.path().join("xiloop.h"), HEADER)?;
        fs::write(folder.path().join("required.c"), REQUIRED).map(|()| folder)
    };
    make().map_err(|error| format!("cannot write in {}: {error}", within.display()))
}

impl<'a> Build<'a> {
    /// Asks the compiler which headers the sources need. If it cannot tell, building will show why.
    pub fn new(code: &'a CSources, folder: &'a Path) -> Self {
        let mut build = Self { code, folder, files: code.sources.iter().cloned().chain(linked(&code.flags)).collect() };
        // Headers in a system folder would not be listed.
        let listing = code
            .flags
            .iter()
            .map(Argument::as_os_str)
            .map(|flag| if flag == "-isystem" || flag == "-idirafter" { "-I".as_ref() } else { flag });
        if let Ok(scratch) = scratch(&std::env::temp_dir())
            && let Ok(rules) = run(build.command(scratch.path(), listing).arg("-MM"))
        {
            let ours = dunce::canonicalize(scratch.path()).unwrap_or_default();
            let rules =
                String::from_utf8_lossy(&rules.stdout).replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
            let named = rules
                .split_ascii_whitespace()
                .filter_map(|word| dunce::canonicalize(folder.join(word.replace('\0', " "))).ok());
            build.files.extend(named.filter(|file| file.is_file() && !file.starts_with(&ours)));
        }
        build.files.sort();
        build.files.dedup();
        build
    }

    fn command(&self, scratch: &Path, flags: impl Iterator<Item = &'a OsStr>) -> Command {
        let mut command = Command::new(compiler());
        command.current_dir(self.folder).args(FLAGS);
        for include in self.code.include.iter().map(PathBuf::as_path).chain([scratch]) {
            command.arg("-I").arg(include);
        }
        command.args(&self.code.sources).args(flags);
        command
    }

    /// The library, and a line that identifies it. On failure, the compiler's own words.
    pub fn library(&self) -> Result<(PathBuf, String), String> {
        let version = run(Command::new(compiler()).arg("--version"))?.stdout;
        let mut content = Sha256::new();
        for file in &self.files {
            content.update(Sha256::digest(
                fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?,
            ));
        }
        let content = hex::encode(content.finalize());
        let CSources { sources, include, flags, .. } = self.code;
        let recipe =
            format!("{content} {sources:?} {include:?} {flags:?} {:?} {FLAGS:?} {LINKER_FLAGS:?} {HEADER}", self.files);
        let key = hex::encode(Sha256::new().chain_update(recipe).chain_update(&version).finalize());
        let compiler = String::from_utf8_lossy(&version).lines().next().unwrap_or_default().to_owned();
        let identity = format!("sources {}, built by {compiler}", &content[..16]);

        let cache =
            dirs::cache_dir().ok_or("there is no folder to cache builds in; set HOME")?.join("xiloop").join("c");
        let named = |key: String| cache.join(key).with_extension(std::env::consts::DLL_EXTENSION);
        let (mut library, repeats) = (named(key), flags.iter().all(is_plain));
        if !repeats || !library.is_file() {
            fs::create_dir_all(&cache)
                .map_err(|error| format!("cannot create {}: {error}; set XDG_CACHE_HOME", cache.display()))?;
            let scratch = scratch(&cache)?;
            let built = scratch.path().join("library").with_extension(std::env::consts::DLL_EXTENSION);
            let output = run(self
                .command(scratch.path(), flags.iter().map(Argument::as_os_str))
                .arg(scratch.path().join("required.c"))
                .args(LINKER_FLAGS)
                .arg("-o")
                .arg(&built))?;
            if !output.status.success() {
                return Err(format!(
                    "the C code does not compile:\n{}",
                    String::from_utf8_lossy(&output.stderr).trim_end()
                ));
            }
            if !repeats {
                library = named(hex::encode(Sha256::digest(
                    fs::read(&built).map_err(|error| format!("cannot read {}: {error}", built.display()))?,
                )));
            }
            // Windows cannot replace a library that is loaded, and one of this name is the same.
            fs::rename(&built, &library)
                .or_else(|error| if library.is_file() { Ok(()) } else { Err(error) })
                .map_err(|error| format!("cannot write {}: {error}", library.display()))?;
        }
        Ok((library, identity))
    }
}
