//! A long render that is about to be replaced stays, under another name.

use std::path::{Path, PathBuf};

use super::output;
use crate::io::{WriteError, resolve};
use crate::render::Record;

/// Shorter renders are as soon made again.
const WORTH_KEEPING_SECONDS: f64 = 10.0;

pub(super) struct Kept {
    output: PathBuf,
    copy: PathBuf,
    record: Record,
}

impl Kept {
    /// Gives the render at `output` a second name, if it took long or does not say.
    pub fn aside(output: &Path) -> Result<Option<Self>, WriteError> {
        let is_long = |record: &Record| record.seconds().is_none_or(|seconds| seconds > WORTH_KEEPING_SECONDS);
        let Some(record) = output.is_file().then(|| Record::of(output)).flatten().filter(is_long) else {
            return Ok(None);
        };
        // The name does not end in .exr, so that `merge *.exr` finds what it found before.
        let mut names = (1..).map(|number| output.with_added_extension(format!("kept-{number}")));
        let copy = names.find(|name| !name.exists()).unwrap_or_default();
        let kept = std::fs::hard_link(resolve(output), &copy).or_else(|_| std::fs::copy(output, &copy).map(drop));
        kept.map_err(|cause| WriteError { path: copy.clone(), cause })?;
        output::notice(format_args!(
            "{} holds an earlier render, which is kept as {}; rename that back to --resume it",
            output.display(),
            copy.display()
        ));
        Ok(Some(Self { output: output.into(), copy, record }))
    }

    /// Removes the second name if the new file holds as much, so that a script that is run again piles nothing up.
    pub fn release(self) {
        if Record::of(&self.output).is_some_and(|new| new.supersedes(&self.record))
            && std::fs::remove_file(&self.copy).is_ok()
        {
            output::notice(format_args!("{} is removed: the new render holds as much", self.copy.display()));
        }
    }
}
