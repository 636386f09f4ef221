//! Output files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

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
    temporary_beside(&resolve(path)).map(drop).map_err(|cause| WriteError { path: path.into(), cause })
}

/// Lets `write` fill a temporary file, then renames that to `path`.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&mut File>) -> io::Result<()>,
) -> Result<(), WriteError> {
    let target = resolve(path);
    let attempt = || {
        let mut temporary = temporary_beside(&target)?;
        let mut buffered = BufWriter::with_capacity(1 << 18, temporary.as_file_mut());
        write(&mut buffered)?;
        buffered.flush()?;
        drop(buffered);
        // Only a file that replaces another has something to lose in a power cut.
        if target.exists() {
            temporary.as_file().sync_data()?;
        }
        temporary.persist(&target)?;
        Ok(())
    };
    attempt().map_err(|cause| WriteError { path: path.into(), cause })
}

/// A link is written through, not replaced.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is a folder or a device"));
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opening it here gives the umask's permissions, and errors that do not name the temporary file.
    tempfile::Builder::new().prefix(".reweight-").suffix(".tmp").make_in(folder, |path| File::create_new(path))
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
    fn missing_folders_and_folders_as_outputs_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        assert!(check_writable(&folder.path().join("no/out.png")).is_err());
        assert!(check_writable(folder.path()).is_err());
        assert!(check_writable(&folder.path().join("out.png")).is_ok());
    }
}
