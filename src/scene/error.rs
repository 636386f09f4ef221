//! What can be wrong with a scene's files.

use std::path::{Path, PathBuf};

/// A scene could not be loaded.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SceneError {
    /// A file is missing, unreadable or damaged.
    #[error("cannot read {}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A line of a scene file is wrong, or asks for something that is not supported.
    #[error("{}, line {line}: {problem}\n{excerpt}", path.display())]
    Line {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong there.
        problem: String,
        /// The line's text, with the place underlined.
        excerpt: String,
    },
    /// An override does not fit the scene.
    #[error("{option}: {problem}")]
    Override {
        /// The override, as it is typed on the command line.
        option: String,
        /// What is wrong with it.
        problem: String,
    },
}

pub(super) type Result<T, E = SceneError> = std::result::Result<T, E>;

impl SceneError {
    pub(super) fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.into(), problem: problem.to_string() }
    }
}

/// The remedy for an unknown name: the nearest known one, or else a list.
pub(super) fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 24;
    let mut known: Vec<&str> = known.into_iter().collect();
    known.sort_unstable();
    known.dedup();
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase());
    match known.iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        None => "there is nothing to choose from".into(),
        Some((likeness, name)) if likeness >= 0.6 => format!("did you mean `{name}`?"),
        Some(_) if known.len() > MOST_LISTED => format!("choose from {}, ...", known[..MOST_LISTED].join(", ")),
        Some(_) => format!("choose from {}", known.join(", ")),
    }
}
