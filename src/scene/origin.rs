//! Where a value of a scene was written, and errors that point there.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::error::SceneError;
use super::files::folder_of;

/// A scene file's text.
pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) text: String,
}

/// Where a value was written.
#[derive(Clone)]
pub(super) enum Origin {
    File(Rc<Source>, Range<usize>),
    /// The text after `--set`.
    Override(Rc<str>),
}

impl Origin {
    pub(super) fn error(&self, problem: impl ToString) -> SceneError {
        let problem = problem.to_string();
        let (Source { path, text }, span) = match self {
            Self::Override(setting) => return SceneError::Override { option: format!("--set {setting}"), problem },
            Self::File(source, span) => (&**source, span),
        };
        let start = text.floor_char_boundary(span.start);
        let line = text[..start].bytes().filter(|&byte| byte == b'\n').count() + 1;
        // A file may be one long line.
        let [earliest, latest] = [start.saturating_sub(60), start + 120].map(|at| text.floor_char_boundary(at));
        let first = text[earliest..start].rfind(['\n', '\r']).map_or(earliest, |at| earliest + at + 1);
        let last = text[start..latest].find(['\n', '\r']).map_or(latest, |at| start + at);
        let marked = start - first..text.floor_char_boundary(span.end).clamp(start, last) - first;
        let snippet =
            Snippet::source(&text[first..last]).line_start(line).annotation(AnnotationKind::Primary.span(marked));
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        SceneError::Line { path: path.clone(), line, problem, excerpt }
    }

    /// The folder that paths written here start from.
    pub(super) fn folder(&self) -> &Path {
        match self {
            Self::File(source, _) => folder_of(&source.path),
            Self::Override(_) => Path::new(""),
        }
    }
}
