//! The one check of a command's files, made before its work: no output may cost the user an input or another output.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::io::{Channels, WriteError, check_writable, is_stream, resolve};
use crate::render::RECORD_ATTRIBUTE;

#[derive(Debug, thiserror::Error)]
pub(super) enum GuardError {
    #[error("{} is an input, and would be overwritten; choose another output", .0.display())]
    Input(PathBuf),
    #[error("two outputs would be written to {}; give each a name of its own", .0.display())]
    Twice(PathBuf),
    #[error("{} is not from an earlier run, and would be overwritten; move it, or choose another folder", .0.display())]
    Foreign(PathBuf),
    #[error(transparent)]
    Unwritable(#[from] WriteError),
}

/// Every file that a command reads or writes. They may be declared in any order, and as they become known.
#[derive(Default)]
pub(super) struct Guard(HashMap<PathBuf, Role>);

#[derive(Clone, Copy)]
enum Role {
    Input,
    Output,
}

impl Guard {
    /// Declares inputs, such as a scene's `files`. `-` is standard input, which may be a file too.
    pub fn read(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<(), GuardError> {
        paths.into_iter().try_for_each(|path| {
            let path = path.as_ref();
            self.declare(if path == Path::new("-") { Path::new("/dev/stdin") } else { path }, Role::Input)
        })
    }

    /// Declares outputs that the user has named, and tries whether they can be written.
    pub fn write(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<(), GuardError> {
        paths.into_iter().try_for_each(|path| {
            let path = path.as_ref();
            if !is_stream(path) {
                self.declare(path, Role::Output)?;
            }
            Ok(check_writable(path)?)
        })
    }

    /// Declares outputs whose names we choose, in a user's folder. An EXR there is only replaced if it is such an output.
    pub fn write_unnamed(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<(), GuardError> {
        paths.into_iter().try_for_each(|path| {
            let path = path.as_ref();
            self.write([path])?;
            let is_panel = |file: Channels| file.is_ours() && file.note(RECORD_ATTRIBUTE).is_none();
            let is_exr = path.extension().is_some_and(|ending| ending == "exr");
            let is_foreign = is_exr && path.exists() && !Channels::open(path).is_ok_and(is_panel);
            if is_foreign { Err(GuardError::Foreign(path.into())) } else { Ok(()) }
        })
    }

    fn declare(&mut self, path: &Path, role: Role) -> Result<(), GuardError> {
        match (self.0.insert(resolve(path), role), role) {
            (None, _) | (Some(Role::Input), Role::Input) => Ok(()),
            (Some(Role::Output), Role::Output) => Err(GuardError::Twice(path.into())),
            _ => Err(GuardError::Input(path.into())),
        }
    }
}
