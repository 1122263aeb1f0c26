//! An FMU's zip archive: checked, read and unpacked.

use std::env::consts::{ARCH, DLL_EXTENSION, OS};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};

use super::Description;

/// The most bytes in an archive, packed or unpacked, and in its description; and the most entries.
const MAX_BYTES: u64 = 1 << 30;
const MAX_DESCRIPTION_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 50_000;

#[derive(Debug)]
pub struct Fmu {
    pub file: PathBuf,
    pub description: Description,
    /// The path in the archive of the binary for this platform.
    pub binary: String,
}

struct Entry {
    name: String,
    size: u64,
    method: CompressionMethod,
    wayfinder: ZipArchiveEntryWayfinder,
}

struct Archive {
    zip: ZipSliceArchive<Vec<u8>>,
    files: Vec<Entry>,
}

impl Archive {
    fn open(file: &Path) -> Result<Self, String> {
        let too_large = || format!("it unpacks past the limit of {} GiB or {MAX_ENTRIES} files", MAX_BYTES >> 30);
        if fs::metadata(file).is_ok_and(|found| found.len() > MAX_BYTES) {
            return Err(too_large());
        }
        let not_zip = |error: rawzip::Error| format!("it is not a zip archive, as an FMU is: {error}");
        let zip = ZipArchive::from_slice(fs::read(file).map_err(|error| error.to_string())?).map_err(not_zip)?;
        let (mut entries, mut files, mut total) = (zip.entries(), Vec::new(), 0_u64);
        while let Some(entry) = entries.next_entry().map_err(not_zip)? {
            let name = String::from_utf8_lossy(entry.file_path().as_ref()).replace('\\', "/");
            if name.starts_with('/') || name.contains(':') || name.split('/').any(|part| part == "..") {
                return Err(format!("its entry `{name}` would escape the folder that it is unpacked into"));
            }
            total = total.saturating_add(entry.uncompressed_size_hint());
            if total > MAX_BYTES || files.len() == MAX_ENTRIES {
                return Err(too_large());
            }
            if !name.ends_with('/') {
                let name = name.trim_start_matches("./").to_owned();
                files.push(Entry {
                    name,
                    size: entry.uncompressed_size_hint(),
                    method: entry.compression_method(),
                    wayfinder: entry.wayfinder(),
                });
            }
        }
        Ok(Self { zip, files })
    }

    /// Copies an entry out. One that is longer than it claims is an error.
    fn extract(&self, entry: &Entry, sink: &mut impl Write) -> io::Result<()> {
        let found = self.zip.get_entry(entry.wayfinder).map_err(io::Error::other)?;
        let bytes: Box<dyn Read> = match entry.method {
            CompressionMethod::STORE => Box::new(found.data()),
            CompressionMethod::DEFLATE => Box::new(flate2::bufread::DeflateDecoder::new(found.data())),
            _ => return Err(io::Error::other("FMI allows only the deflate method")),
        };
        io::copy(&mut found.verifying_reader(bytes.take(entry.size + 1)), sink).map(drop)
    }
}

impl Fmu {
    /// Reads an FMU's description, and checks that it can run here. None of its code is run.
    pub fn open(file: &Path) -> Result<Self, String> {
        let archive = Archive::open(file)?;
        let find = |name: &str| archive.files.iter().find(|entry| entry.name == name);
        let entry = find("modelDescription.xml").ok_or("it has no modelDescription.xml")?;
        if entry.size > MAX_DESCRIPTION_BYTES {
            return Err(format!("its modelDescription.xml is past the limit of {} MiB", MAX_DESCRIPTION_BYTES >> 20));
        }
        let mut xml = Vec::new();
        archive.extract(entry, &mut xml).map_err(|error| format!("its modelDescription.xml is damaged: {error}"))?;
        // Names are ASCII. Only descriptions, which go unread, would show another encoding.
        let description = Description::parse(&encoding_rs::UTF_8.decode(&xml).0)?;
        let system = if OS == "macos" { "darwin" } else { OS };
        // FMI 2 has no folder for ARM, so tools borrow FMI 3's, or else use the one for x86.
        let platforms = [format!("{ARCH}-{system}"), format!("{}{}", system.replace("windows", "win"), usize::BITS)];
        let platforms = &platforms[..if description.version == 2 { 2 } else { 1 }];
        let binary_in = |platform: &String| format!("binaries/{platform}/{}.{DLL_EXTENSION}", description.identifier);
        let platform = platforms.iter().find(|platform| find(&binary_in(platform)).is_some());
        let platform = platform.unwrap_or(&platforms[platforms.len() - 1]);
        let binary = binary_in(platform);
        if find(&binary).is_none() {
            let mut others: Vec<&str> = archive
                .files
                .iter()
                .filter_map(|entry| Some(entry.name.strip_prefix("binaries/")?.split_once('/')?.0))
                .collect();
            others.dedup();
            let others = if others.is_empty() { "none".into() } else { others.join(", ") };
            return Err(format!(
                "it has no binary for this platform, {binary} (it has: {others}); export it for {platform}"
            ));
        }
        Ok(Self { file: file.to_owned(), description, binary })
    }

    /// Unpacks into a folder. Links become plain files, so nothing can lead out of it.
    pub fn unpack(&self, folder: &Path) -> Result<(), String> {
        let archive = Archive::open(&self.file)?;
        archive.files.iter().try_for_each(|entry| {
            let path = folder.join(&entry.name);
            let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(&path));
            file.and_then(|mut file| archive.extract(entry, &mut file))
                .map_err(|error| format!("cannot unpack `{}` from {}: {error}", entry.name, self.file.display()))
        })
    }
}
