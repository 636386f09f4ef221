//! Finding and reading the files of a scene, and keeping account of them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::error::{Result, SceneError};

/// For scene files, whose trees take many times their size in memory.
pub(super) const MAX_TEXT_BYTES: usize = 256 << 20;

/// Deflate shrinks nothing by more.
pub(super) const MAX_COMPRESSION: u64 = 1032;

/// The files that a scene has used so far.
#[derive(Default)]
pub(super) struct Files {
    /// Folders to look in after that of the file that names another.
    pub(super) search: Vec<PathBuf>,
    /// Folders to look in before it, the last one first.
    pub(super) preferred: Vec<PathBuf>,
    pub(super) paths: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    pub(super) hash: Xxh3,
    /// As `hash`, but of what scene files say and not of their text.
    pub(super) content: Xxh3,
}

impl Files {
    pub(super) fn record(&mut self, path: &Path, hash: u64) {
        self.record_source(path, hash);
        self.content.update(&hash.to_le_bytes());
    }

    fn record_source(&mut self, path: &Path, hash: u64) {
        if self.seen.insert(path.into()) {
            self.paths.push(path.into());
        }
        self.hash.update(&hash.to_le_bytes());
    }

    pub(super) fn bytes(&mut self, path: &Path) -> Result<Vec<u8>> {
        let (bytes, hash) = read_bytes(path)?;
        self.record(path, hash);
        Ok(bytes)
    }

    pub(super) fn text(&mut self, path: &Path) -> Result<String> {
        self.source(path).inspect(|text| self.content.update(text.as_bytes()))
    }

    /// The text of a scene file, whose reader must add what it says to `content`.
    pub(super) fn source(&mut self, path: &Path) -> Result<String> {
        let (bytes, hash) = stream(path, |file, length| {
            let mut bytes = Vec::new();
            if extension(path) == "gz" || length <= MAX_TEXT_BYTES as u64 {
                file.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
                if bytes.len() <= MAX_TEXT_BYTES {
                    return Ok(bytes);
                }
            }
            Err(format!("it is over the limit of {} MB", MAX_TEXT_BYTES >> 20))
        })?;
        self.record_source(path, hash);
        to_text(&bytes).map_err(|cause| SceneError::file(path, cause))
    }

    /// The file that `name` means in a file in `folder`. Scenes made on Windows have backslashes, careless letter case
    /// and the maker's own absolute paths. If nothing fits, the path as written.
    pub(super) fn find(&self, folder: &Path, name: &str) -> PathBuf {
        let written = folder.join(name);
        let preferred = self.preferred.iter().rev().map(|folder| folder.join(name));
        if let Some(found) = preferred.chain([written.clone()]).find(|path| path.exists()) {
            return found;
        }
        let name = name.trim().replace('\\', "/");
        let parts: Vec<&str> = name.split('/').filter(|part| !part.is_empty()).collect();
        let is_absolute = name.starts_with('/') || parts.first().is_some_and(|drive| drive.ends_with(':'));
        let starts = if is_absolute { 1..parts.len() } else { 0..1 };
        let folders = || {
            let others = self.preferred.iter().rev().chain(&self.search);
            std::iter::once(folder).chain(others.map(PathBuf::as_path))
        };
        let found =
            starts.flat_map(|start| folders().map(move |folder| (start, folder))).find_map(|(start, folder)| {
                parts[start..].iter().try_fold(folder.to_path_buf(), |folder, part| in_any_case(&folder, part))
            });
        found.unwrap_or(written)
    }
}

fn in_any_case(folder: &Path, name: &str) -> Option<PathBuf> {
    if folder.join(name).exists() {
        return Some(folder.join(name));
    }
    let entries = folder.join(".").read_dir().ok()?.flatten().map(|entry| entry.file_name());
    entries.filter(|entry| entry.eq_ignore_ascii_case(name)).min().map(|entry| folder.join(entry))
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The bytes after a byte order mark, as UTF-8 if the mark says UTF-16.
pub(super) fn decoded(bytes: &mut dyn Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub(super) fn to_text(mut bytes: &[u8]) -> io::Result<String> {
    let mut utf8 = Vec::with_capacity(bytes.len());
    decoded(&mut bytes).read_to_end(&mut utf8)?;
    Ok(String::from_utf8_lossy(&utf8).into_owned())
}

pub(super) fn read_bytes(path: &Path) -> Result<(Vec<u8>, u64)> {
    let mut bytes = Vec::new();
    open(path)?.0.read_to_end(&mut bytes).map_err(|cause| SceneError::file(path, cause))?;
    let hash = xxh3_64(&bytes);
    Ok((bytes, hash))
}

/// Gives `read` the file, unzipped if its name ends in `.gz`, and the most bytes that it can hold. Hashes what is read.
pub(super) fn stream<T>(path: &Path, read: impl FnOnce(&mut dyn Read, u64) -> Result<T, String>) -> Result<(T, u64)> {
    struct Hashing(File, Xxh3);
    impl Read for Hashing {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer).inspect(|&count| self.1.update(&buffer[..count]))
        }
    }
    if let Some(lent) = crate::io::lent(path) {
        let bytes = (*lent).as_ref();
        let value = read(&mut { bytes }, bytes.len() as u64).map_err(|problem| SceneError::file(path, problem))?;
        return Ok((value, xxh3_64(bytes)));
    }
    let (file, length) = open(path)?;
    let mut file = Hashing(file, Xxh3::new());
    let value = match extension(path).as_str() {
        "gz" => read(&mut flate2::read::MultiGzDecoder::new(&mut file), length.saturating_mul(MAX_COMPRESSION)),
        _ => read(&mut file, length),
    };
    let value = value.map_err(|problem| SceneError::file(path, problem))?;
    Ok((value, file.1.digest()))
}

pub(super) fn open(path: &Path) -> Result<(File, u64)> {
    let opened = path.metadata().and_then(|found| {
        // A pipe or a device may never end.
        if found.is_file() { Ok((File::open(path)?, found.len())) } else { Err(io::Error::other("it is not a file")) }
    });
    opened.map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => SceneError::file(path, "there is no such file; check the path"),
        _ => SceneError::file(path, cause),
    })
}
