//! A user's C files to a shared library, cached by everything that goes into it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

use sha2::{Digest, Sha256};

use super::sources::CSources;
use crate::components::argument::Argument;

/// The functions that a controller implements.
pub const HEADER: &str = include_str!("../../../firmware/xiloop.h");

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

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("cannot run the C compiler `{}`: {source}; install gcc or clang, or set CC", compiler().display())]
    NoCompiler { source: io::Error },
    #[error("the C code does not compile:\n{output}")]
    Rejected { output: String },
    #[error("there is no folder to cache builds in; set HOME")]
    NoHome,
    #[error("cannot create {}: {source}; set XDG_CACHE_HOME", path.display())]
    NoCache { path: PathBuf, source: io::Error },
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

impl BuildError {
    fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.into(), source }
    }
}

pub struct Library {
    pub path: PathBuf,
    /// A line that tells it from other builds.
    pub identity: String,
}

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

fn run(command: &mut Command) -> Result<Output, BuildError> {
    command.output().map_err(|source| BuildError::NoCompiler { source })
}

fn digest(file: &Path) -> Result<impl AsRef<[u8]>, BuildError> {
    Ok(Sha256::digest(fs::read(file).map_err(BuildError::io("read", file))?))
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
fn scratch(within: &Path) -> Result<tempfile::TempDir, BuildError> {
    let make = || {
        let folder = tempfile::tempdir_in(within)?;
        fs::write(folder.path().join("xiloop.h"), HEADER)?;
        fs::write(folder.path().join("required.c"), REQUIRED).map(|()| folder)
    };
    make().map_err(BuildError::io("write in", within))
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

    /// Builds the library, unless the cache has it.
    pub fn library(&self) -> Result<Library, BuildError> {
        let version = run(Command::new(compiler()).arg("--version"))?.stdout;
        let mut content = Sha256::new();
        for file in &self.files {
            content.update(digest(file)?);
        }
        let content = hex::encode(content.finalize());
        let CSources { sources, include, flags, .. } = self.code;
        let recipe =
            format!("{content} {sources:?} {include:?} {flags:?} {:?} {FLAGS:?} {LINKER_FLAGS:?} {HEADER}", self.files);
        let key = hex::encode(Sha256::new().chain_update(recipe).chain_update(&version).finalize());
        let compiler = String::from_utf8_lossy(&version).lines().next().unwrap_or_default().to_owned();
        let identity = format!("sources {}, built by {compiler}", &content[..16]);

        let cache = dirs::cache_dir().ok_or(BuildError::NoHome)?.join("xiloop").join("c");
        let named = |key: String| cache.join(key).with_extension(std::env::consts::DLL_EXTENSION);
        let mut path = named(key);
        let repeats = flags.iter().all(is_plain);
        if repeats && path.is_file() {
            return Ok(Library { path, identity });
        }
        fs::create_dir_all(&cache).map_err(|source| BuildError::NoCache { path: cache.clone(), source })?;
        let scratch = scratch(&cache)?;
        let built = scratch.path().join("library").with_extension(std::env::consts::DLL_EXTENSION);
        let mut command = self.command(scratch.path(), flags.iter().map(Argument::as_os_str));
        let output = run(command.arg(scratch.path().join("required.c")).args(LINKER_FLAGS).arg("-o").arg(&built))?;
        if !output.status.success() {
            return Err(BuildError::Rejected { output: String::from_utf8_lossy(&output.stderr).trim_end().into() });
        }
        if !repeats {
            path = named(hex::encode(digest(&built)?));
        }
        // Windows cannot replace a library that is loaded, and one of this name is the same.
        match fs::rename(&built, &path) {
            Err(error) if !path.is_file() => Err(BuildError::io("write", &path)(error)),
            _ => Ok(Library { path, identity }),
        }
    }
}
