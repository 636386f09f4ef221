//! Scene files that include others, within limits.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::error::{Result, SceneError};
use super::files::Files;
use super::origin::{Origin, Source};

const MAX_DEPTH: usize = 16;
const MAX_FILES: usize = 10_000;

pub(super) struct Includes {
    open: Vec<PathBuf>,
    count: usize,
    /// The text so far, and its limit.
    pub(super) bytes: usize,
    max_bytes: usize,
}

impl Includes {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { open: Vec::new(), count: 0, bytes: 0, max_bytes }
    }

    /// Reads a file, which stays open until [`Includes::leave`].
    pub(super) fn enter(&mut self, path: &Path, included_at: Option<&Origin>, files: &mut Files) -> Result<Rc<Source>> {
        let blame = |error: SceneError| included_at.map_or(error.clone(), |origin| origin.error(&error));
        let source = Rc::new(Source { path: path.into(), text: files.source(path).map_err(blame)? });
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        self.count += 1;
        self.bytes += source.text.len();
        if self.open.contains(&identity) {
            return Err(blame(SceneError::file(path, "it would include itself; remove this include")));
        }
        if self.open.len() > MAX_DEPTH || self.count > MAX_FILES || self.bytes > self.max_bytes {
            let limits = format!("{MAX_DEPTH} deep, {MAX_FILES} files or {} MB", self.max_bytes >> 20);
            return Err(blame(SceneError::file(path, format!("the includes go beyond {limits}"))));
        }
        self.open.push(identity);
        Ok(source)
    }

    pub(super) fn leave(&mut self) {
        self.open.pop();
    }
}
