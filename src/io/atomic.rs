//! Output files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::staged::{Staged, folder_of, remove_orphans};

/// An output file could not be written. Whatever was at its path is untouched.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}; {}", path.display(), remedy(cause))]
pub struct WriteError {
    /// The output.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::NotFound => "create its folder, or choose another path",
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "free some space, or choose another disk",
        _ => "choose another path",
    }
}

/// Fails now if `path` cannot be written later, so that long work is not lost.
pub fn check_writable(path: &Path) -> Result<(), WriteError> {
    if is_stream(path) {
        return Ok(());
    }
    let target = resolve(path);
    remove_orphans(&target);
    Staged::beside(&target).map(drop).map_err(|cause| WriteError { path: path.into(), cause })
}

/// Lets `write` fill a new file, which then takes the place and the permissions of the one at `path`.
/// A pipe, a device or a descriptor such as `/dev/stdout` is appended to instead.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&mut File>) -> io::Result<()>,
) -> Result<(), WriteError> {
    write_beside(path, write)?.commit()
}

/// A whole file that has yet to take its place.
#[must_use]
pub(crate) struct Written {
    path: PathBuf,
    /// With its target. A stream has had its bytes already.
    staged: Option<(Staged, PathBuf)>,
}

impl Written {
    /// This mostly waits for the disk.
    pub fn commit(self) -> Result<(), WriteError> {
        let Some((staged, target)) = self.staged else { return Ok(()) };
        staged.replace(&target).map_err(|cause| WriteError { path: self.path, cause })
    }
}

/// The first half of [`write_atomically`].
pub(super) fn write_beside(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&mut File>) -> io::Result<()>,
) -> Result<Written, WriteError> {
    let fill = |file: &mut File| {
        let mut buffered = BufWriter::with_capacity(1 << 18, file);
        write(&mut buffered)?;
        buffered.flush()
    };
    let attempt = || {
        if is_stream(path) {
            return fill(&mut standard_stream(path).map_or_else(|| File::options().append(true).open(path), Ok)?)
                .map(|()| None);
        }
        let target = resolve(path);
        let mut staged = Staged::beside(&target)?;
        fill(&mut staged.file)?;
        Ok(Some((staged, target)))
    };
    attempt()
        .map(|staged| Written { path: path.into(), staged })
        .map_err(|cause| WriteError { path: path.into(), cause })
}

/// Whether writing to `path` adds to what is there, and replaces nothing.
pub(crate) fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
        || ["/dev/fd", "/proc/self/fd"].iter().any(|descriptors| path.starts_with(descriptors))
        || standard_stream(path).is_some()
}

/// Our own stdout or stderr, if `path` leads there. Opened anew, it would have an offset of its own.
#[cfg(unix)]
fn standard_stream(path: &Path) -> Option<File> {
    use std::os::{fd::AsFd, unix::fs::MetadataExt};
    let identity = |found: std::fs::Metadata| (found.dev(), found.ino());
    let wanted = path.metadata().map(identity).ok()?;
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    streams.into_iter().flatten().map(File::from).find(|file| file.metadata().map(identity).ok() == Some(wanted))
}

#[cfg(not(unix))]
fn standard_stream(_: &Path) -> Option<File> {
    None
}

/// The one name of the file that `path` leads to, which need not exist. A link is written through, not replaced.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let links = std::iter::successors(Some(path.to_owned()), |link| Some(folder_of(link).join(link.read_link().ok()?)));
    let end = links.take(40).last().unwrap_or_default();
    let in_folder = || Some(folder_of(&end).canonicalize().ok()?.join(end.file_name()?));
    end.canonicalize().ok().or_else(in_folder).unwrap_or(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.txt");
        write_atomically(&path, |file| file.write_all(b"good")).unwrap();
        let error = write_atomically(&path, |file| file.write_all(b"half").and(Err(ErrorKind::StorageFull.into())));
        assert!(error.unwrap_err().to_string().contains("free some space"));
        assert_eq!(std::fs::read(&path).unwrap(), b"good");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn the_old_file_stays_until_the_new_one_is_committed_and_for_good_if_it_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.txt");
        std::fs::write(&path, b"old").unwrap();
        let [dropped, kept] = [b"one", b"two"].map(|text| write_beside(&path, |file| file.write_all(text)).unwrap());
        drop(dropped);
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        kept.commit().unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"two");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn missing_folders_and_folders_as_outputs_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        assert!(check_writable(&folder.path().join("no/out.png")).is_err());
        assert!(check_writable(folder.path()).is_err());
        assert!(check_writable(&folder.path().join("out.png")).is_ok());
    }
}
