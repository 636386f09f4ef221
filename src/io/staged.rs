//! A file that is being written beside the one that it is to replace.
//!
//! On most of Linux's file systems it has no name until it is whole, so not even `kill -9` leaves it behind. Elsewhere it
//! has a hidden name, which the next command to write the same file removes.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempPath};
use xxhash_rust::xxh3::xxh3_64;

pub(super) struct Staged {
    pub file: File,
    name: Option<TempPath>,
}

impl Staged {
    pub fn beside(target: &Path) -> io::Result<Self> {
        let old = target.metadata().map(Some).or_else(|cause| match cause.kind() {
            ErrorKind::NotFound => Ok(None),
            _ => Err(cause),
        })?;
        match &old {
            Some(old) if !old.is_file() => return Err(io::Error::other("it is a folder")),
            Some(old) if old.permissions().readonly() => return Err(io::Error::other("it is write-protected")),
            _ => {}
        }
        let staged = unnamed::create(folder_of(target)).map_or_else(|| Self::named(target), Ok)?;
        // Some file systems have neither locks nor permissions, and can still be written to.
        let _ = staged.file.try_lock();
        let _ = old.map(|old| staged.file.set_permissions(old.permissions()));
        Ok(staged)
    }

    fn named(target: &Path) -> io::Result<Self> {
        // Opening it here gives the umask's permissions, and errors that do not name the temporary file.
        let (file, name) = hidden(target, |path| File::create_new(path))?.into_parts();
        Ok(Self { file, name: Some(name) })
    }

    pub fn replace(self, target: &Path) -> io::Result<()> {
        // Only a file that replaces another has something to lose in a power cut.
        if target.exists() {
            self.file.sync_data()?;
        }
        let name = match self.name {
            Some(name) => name,
            None => hidden(target, |path| unnamed::link(&self.file, path))?.into_temp_path(),
        };
        Ok(name.persist(target)?)
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Locks may not reach between the nodes of a cluster, so only writers of one target share a prefix.
fn prefix(target: &Path) -> String {
    format!(".reweight-{:016x}-", xxh3_64(target.file_name().unwrap_or_default().as_encoded_bytes()))
}

fn hidden<T>(target: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    Builder::new().prefix(&prefix(target)).suffix(".tmp").make_in(folder_of(target), create)
}

/// Removes what killed writers of `target` left. A living one holds a lock.
pub(super) fn remove_orphans(target: &Path) {
    let prefix = prefix(target);
    for entry in folder_of(target).read_dir().into_iter().flatten().flatten() {
        let is_held = || File::open(entry.path()).is_ok_and(|file| file.try_lock_shared().is_err());
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) && !is_held() {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, Staged, io};

    const DESCRIPTORS: &str = "/proc/self/fd";

    pub fn create(folder: &Path) -> Option<Staged> {
        let file = open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666)).ok()?;
        Path::new(DESCRIPTORS).exists().then(|| Staged { file: file.into(), name: None })
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(CWD, format!("{DESCRIPTORS}/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{ErrorKind, File, Path, Staged, io};

    pub fn create(_: &Path) -> Option<Staged> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_leavings_of_a_dead_writer_of_the_same_file_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, other] = ["a.exr", "b.exr"].map(|name| folder.path().join(name));
        let left = |target| Staged::named(target).unwrap().name.unwrap().keep().unwrap();
        let (dead, unrelated, living) = (left(&ours), left(&other), Staged::named(&ours).unwrap());
        living.file.lock().unwrap();
        remove_orphans(&ours);
        assert!(!dead.exists() && unrelated.exists());
        living.replace(&ours).unwrap();
    }
}
