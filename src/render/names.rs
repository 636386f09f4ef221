//! Choices by their names.

/// A name that is none of the choices.
#[derive(Debug, thiserror::Error)]
#[error("choose from {0}")]
pub struct UnknownName(String);

pub(super) fn by_name<T: Clone>(text: &str, choices: &[T], name: impl Fn(&T) -> &str) -> Result<T, UnknownName> {
    let found = choices.iter().find(|choice| name(choice).eq_ignore_ascii_case(text.trim()));
    found.cloned().ok_or_else(|| UnknownName(choices.iter().map(name).collect::<Vec<_>>().join(", ")))
}
