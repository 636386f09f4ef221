//! Where the bytes of a table or an array come from: a file, standard input, or a caller's memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flate2::bufread::MultiGzDecoder;

fn loans() -> MutexGuard<'static, BTreeMap<PathBuf, Arc<[u8]>>> {
    static LOANS: Mutex<BTreeMap<PathBuf, Arc<[u8]>>> = Mutex::new(BTreeMap::new());
    LOANS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bytes that [`open`] gives in place of a file's, until this is dropped.
pub struct Loan(PathBuf);

impl Loan {
    /// Lends `bytes` under a path of their own, which shows `name` in messages.
    pub fn new(name: &str, bytes: Arc<[u8]>) -> Self {
        let (mut loans, mut path) = (loans(), format!("<{name}>"));
        while loans.contains_key(Path::new(&path)) {
            path.push('\'');
        }
        loans.insert(path.clone().into(), bytes);
        Self(path.into())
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

/// Opens a file, a [`Loan`], or standard input for `-`, and unpacks gzip.
pub fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    let lent = loans().get(path).cloned();
    let mut source: Box<dyn BufRead> = match lent {
        Some(bytes) => Box::new(Cursor::new(bytes)),
        None if path == Path::new("-") => Box::new(io::stdin().lock()),
        None => Box::new(BufReader::new(File::open(path)?)),
    };
    let is_packed = source.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    Ok(if is_packed { Box::new(BufReader::new(MultiGzDecoder::new(source))) } else { source })
}
