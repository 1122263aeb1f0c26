//! A user's C files to a shared library, cached by everything that goes into it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

use sha2::{Digest, Sha256};

use super::sanitizers::Sanitizers;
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
    #[error("cannot run the C compiler `{}`: {source}; install gcc or clang, or set CC", compiler().get_program().display())]
    NoCompiler { source: io::Error },
    #[error("the C code does not compile:\n{output}")]
    Rejected { output: String },
    #[error(
        "the C compiler cannot list the headers that the code includes, so a change in one would go unseen:\n{output}"
    )]
    Unlisted { output: String },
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
    pub preload: Option<PathBuf>,
}

/// A library that can be built.
pub struct Build<'a> {
    code: &'a CSources,
    folder: &'a Path,
    /// The sources, the headers that they include apart from the system's, and the files that the flags name.
    pub files: Vec<PathBuf>,
    /// What was said if the headers could not be listed.
    complaint: Option<String>,
}

/// `CC` may be several words, as `ccache gcc` is, unless it is the path of a file.
fn compiler() -> Command {
    let named = std::env::var("CC").unwrap_or_default();
    let mut words =
        if Path::new(&named).is_file() { vec![&*named] } else { named.split_whitespace().collect() }.into_iter();
    let mut command = Command::new(words.next().unwrap_or(if cfg!(windows) { "gcc" } else { "cc" }));
    command.args(words);
    command
}

fn run(command: &mut Command) -> Result<Output, BuildError> {
    command.output().map_err(|source| BuildError::NoCompiler { source })
}

/// What a compiler printed, if it succeeded.
fn succeeded(output: Output) -> Result<Vec<u8>, BuildError> {
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(BuildError::Rejected { output: String::from_utf8_lossy(&output.stderr).trim_end().into() }),
    }
}

/// One of the compiler's own libraries.
fn locate(name: &str) -> Option<PathBuf> {
    let printed = run(compiler().arg(format!("-print-file-name={name}"))).ok()?.stdout;
    Some(PathBuf::from(String::from_utf8_lossy(&printed).trim())).filter(|file| file.is_absolute() && file.is_file())
}

fn cache() -> Result<PathBuf, BuildError> {
    let path = dirs::cache_dir().ok_or(BuildError::NoHome)?.join("xiloop").join("c");
    fs::create_dir_all(&path).map(|()| path.clone()).map_err(|source| BuildError::NoCache { path, source })
}

fn digest(file: &Path) -> Result<impl AsRef<[u8]>, BuildError> {
    Ok(Sha256::digest(fs::read(file).map_err(BuildError::io("read", file))?))
}

fn mentions(files: &[PathBuf], word: &str) -> bool {
    files.iter().any(|file| fs::read(file).is_ok_and(|text| String::from_utf8_lossy(&text).contains(word)))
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
    /// Asks the compiler which headers the sources need. If it cannot tell, building fails and shows why.
    pub fn new(code: &'a CSources, folder: &'a Path) -> Self {
        let files = code.sources.iter().cloned().chain(linked(&code.flags)).collect();
        let mut build = Self { code, folder, files, complaint: None };
        match build.headers() {
            Ok(headers) => build.files.extend(headers),
            Err(why) => build.complaint = Some(why.to_string()),
        }
        build.files.sort();
        build.files.dedup();
        build
    }

    fn headers(&self) -> Result<Vec<PathBuf>, BuildError> {
        let mut headers = self.listed("-MM")?;
        // What a header that calls itself the system's includes is listed only among the system's own.
        if mentions(&headers, "system_header") {
            let folders = headers.iter().filter_map(|file| file.parent().map(Path::to_owned));
            let given =
                self.code.include.iter().map(PathBuf::as_path).chain([self.folder]).flat_map(dunce::canonicalize);
            let own: Vec<PathBuf> = folders.chain(given).collect();
            headers.extend(self.listed("-M")?.into_iter().filter(|file| own.iter().any(|own| file.starts_with(own))));
        }
        Ok(headers)
    }

    /// The files that the compiler lists with this option.
    fn listed(&self, option: &str) -> Result<Vec<PathBuf>, BuildError> {
        // Headers in a system folder would not be listed.
        let as_own = |flag: &'a OsStr| if flag == "-isystem" || flag == "-idirafter" { "-I".as_ref() } else { flag };
        let scratch = scratch(&cache()?)?;
        let mut command = self.command(scratch.path(), self.code.flags.iter().map(Argument::as_os_str).map(as_own));
        for folder in std::env::var_os("C_INCLUDE_PATH").iter().flat_map(std::env::split_paths) {
            command.env_remove("C_INCLUDE_PATH").arg("-I").arg(folder);
        }
        // clang warns of the linker's flags here, which `-Werror` would make an error.
        let rules = succeeded(run(command.args(["-w", option]))?)?;
        let rules = String::from_utf8_lossy(&rules).replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
        let ours = dunce::canonicalize(scratch.path()).unwrap_or_default();
        let named = rules.split_ascii_whitespace().map(|word| self.folder.join(word.replace('\0', " ")));
        Ok(named.flat_map(dunce::canonicalize).filter(|file| file.is_file() && !file.starts_with(&ours)).collect())
    }

    fn command(&self, scratch: &Path, flags: impl Iterator<Item = &'a OsStr>) -> Command {
        let mut command = compiler();
        command.current_dir(self.folder).args(FLAGS);
        for include in self.code.include.iter().map(PathBuf::as_path).chain([scratch]) {
            command.arg("-I").arg(include);
        }
        // The three functions must be found in the library, whatever the flags say.
        command.args(&self.code.sources).args(flags).arg("-fvisibility=default");
        command
    }

    /// What the compiler makes of flags that ask for this computer's own processor. A cache may be shared with others.
    fn processor(&self) -> Result<Vec<u8>, BuildError> {
        let mut command = compiler();
        let is_native = |flag: &&OsStr| flag.as_encoded_bytes().ends_with(b"=native");
        command.args(self.code.flags.iter().map(Argument::as_os_str).filter(is_native));
        if !command.get_args().any(|flag| is_native(&flag)) {
            return Ok(Vec::new());
        }
        Ok(run(command.args(["-dM", "-E", "-x", "c", "-"]))?.stdout)
    }

    /// Builds the library, unless the cache has it.
    pub fn library(&self) -> Result<Library, BuildError> {
        let version = run(compiler().arg("--version"))?.stdout;
        let mut content = Sha256::new();
        for file in &self.files {
            content.update(digest(file)?);
        }
        let content = hex::encode(content.finalize());
        let CSources { sources, include, flags, .. } = self.code;
        let is_clang = String::from_utf8_lossy(&version).contains("clang");
        let Sanitizers { flags: checks, preload } = Sanitizers::of(self.code, is_clang, locate);
        let recipe = format!(
            "{content} {sources:?} {include:?} {flags:?} {checks:?} {:?} {FLAGS:?} {LINKER_FLAGS:?} {HEADER}",
            self.files
        );
        let toolchain = [format!("{:?}", compiler()).into_bytes(), version.clone(), self.processor()?].concat();
        let key = hex::encode(Sha256::new().chain_update(recipe).chain_update(toolchain).finalize());
        let compiler = String::from_utf8_lossy(&version).lines().next().unwrap_or_default().to_owned();
        let identity = format!("sources {}, built by {compiler}", &content[..16]);

        let cache = cache()?;
        let named = |key: String| cache.join(key).with_extension(std::env::consts::DLL_EXTENSION);
        let mut path = named(key);
        // The assembler reads files that the compiler does not list.
        let repeats =
            flags.iter().all(is_plain) && ![".incbin", ".include"].iter().any(|word| mentions(&self.files, word));
        if repeats && self.complaint.is_none() && path.is_file() {
            return Ok(Library { path, identity, preload });
        }
        let scratch = scratch(&cache)?;
        let built = scratch.path().join("library").with_extension(std::env::consts::DLL_EXTENSION);
        let mut command = self.command(scratch.path(), flags.iter().map(Argument::as_os_str));
        command.args(checks);
        succeeded(run(command.arg(scratch.path().join("required.c")).args(LINKER_FLAGS).arg("-o").arg(&built))?)?;
        if let Some(output) = self.complaint.clone() {
            return Err(BuildError::Unlisted { output });
        }
        if !repeats {
            path = named(hex::encode(digest(&built)?));
        }
        // Windows cannot replace a library that is loaded, and one of this name is the same.
        match fs::rename(&built, &path) {
            Err(error) if !path.is_file() => Err(BuildError::io("write", &path)(error)),
            _ => Ok(Library { path, identity, preload }),
        }
    }
}
