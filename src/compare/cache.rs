//! The folder in which rendered references are kept.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::render::Picture;

/// Past this many bytes, the oldest references are deleted.
const ROOM: u64 = 2 << 30;

/// `reweight` in the user's cache folder.
pub(super) fn user_folder() -> Option<PathBuf> {
    let named = |variable: &str| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let folder =
        named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA")).or_else(|| Some(named("HOME")?.join(".cache")));
    Some(folder?.join("reweight"))
}

/// A hash of the colours.
pub(super) fn digest(picture: &Picture) -> u64 {
    let mut hash = Xxh3::with_seed(picture.width as u64);
    picture.pixels.iter().for_each(|pixel| hash.update(bytemuck::bytes_of(&pixel.mean)));
    hash.digest()
}

/// The file of the reference that `recipe` describes.
pub(super) fn file(folder: &Path, recipe: &str) -> PathBuf {
    folder.join(format!("reference-{:016x}.exr", xxh3_64(format!("{} {recipe}", env!("CARGO_PKG_VERSION")).as_bytes())))
}

pub(super) fn keep(picture: &Picture, file: &Path) -> Result<(), String> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder).map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
    // A folder that the user named may hold references that they mean to keep.
    if user_folder().as_deref() == Some(folder) {
        prune(folder, ROOM);
    }
    picture.write_exr(file).map_err(|error| error.to_string())
}

/// Deletes the oldest references until the others fit in `room`.
fn prune(folder: &Path, room: u64) {
    let reference = |entry: std::fs::DirEntry| {
        let (name, about) = (entry.file_name().into_string().ok()?, entry.metadata().ok()?);
        let key = name.strip_prefix("reference-")?.strip_suffix(".exr")?;
        (key.len() == 16 && u64::from_str_radix(key, 16).is_ok()).then_some((
            about.modified().ok()?,
            about.len(),
            entry,
        ))
    };
    let mut files: Vec<_> = std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(reference).collect();
    files.sort_by_key(|(modified, ..)| std::cmp::Reverse(*modified));
    let mut total = 0;
    for (_, length, entry) in files {
        total += length;
        if total > room {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn only_the_oldest_references_are_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [folder.path().join("reference-mine.exr"), file(folder.path(), "old"), file(folder.path(), "new")];
        for (age, path) in (1..).zip(&paths) {
            std::fs::write(path, [0; 10]).unwrap();
            let opened = std::fs::File::options().write(true).open(path).unwrap();
            opened.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age)).unwrap();
        }
        prune(folder.path(), 15);
        assert_eq!(paths.map(|path| path.exists()), [true, false, true]);
    }
}
