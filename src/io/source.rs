//! Where the bytes of a table or an array come from: a file, standard input, or a caller's memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flate2::bufread::MultiGzDecoder;

/// Contents that their owner keeps.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

struct Shared(Bytes);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

fn loans() -> MutexGuard<'static, BTreeMap<PathBuf, Bytes>> {
    static LOANS: Mutex<BTreeMap<PathBuf, Bytes>> = Mutex::new(BTreeMap::new());
    LOANS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bytes that [`open`] gives in place of a file's, until this is dropped.
pub struct Loan(PathBuf);

impl Loan {
    /// Lends `bytes` under a path of their own, which shows `name` in messages and has the `ending`, such as `.toml`.
    pub fn new(name: &str, ending: &str, bytes: Bytes) -> Self {
        let mut loans = loans();
        let numbered = (2..).map(|number| format!("<{name} {number}>{ending}"));
        let mut paths = [format!("<{name}>{ending}")].into_iter().chain(numbered).map(PathBuf::from);
        let path = paths.find(|path| !loans.contains_key(path)).unwrap_or_default();
        loans.insert(path.clone(), bytes);
        Self(path)
    }

    /// The path to give to whatever reads them.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        loans().remove(&self.0);
    }
}

/// The bytes of a [`Loan`], if `path` is one's.
pub(crate) fn lent(path: &Path) -> Option<Bytes> {
    loans().get(path).cloned()
}

/// Opens a file, a [`Loan`], or standard input for `-`, and unpacks gzip.
pub fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    let mut source: Box<dyn BufRead> = match lent(path) {
        Some(bytes) => Box::new(Cursor::new(Shared(bytes))),
        None if path == Path::new("-") => Box::new(io::stdin().lock()),
        None => Box::new(BufReader::new(File::open(path)?)),
    };
    let is_packed = source.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    Ok(if is_packed { Box::new(BufReader::new(MultiGzDecoder::new(source))) } else { source })
}
