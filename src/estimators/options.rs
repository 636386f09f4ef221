//! Checks on the options of an experiment.

use std::fmt::Display;

/// The most samples of a streaming experiment: hours of work, and a tail of about 100 MB.
const MAX_SAMPLES: u64 = 100_000_000_000;

/// An option has a value with which the experiment means nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} is {value}, but it must be {expected}")]
pub struct InvalidOption {
    /// The option, as it is typed on the command line.
    pub name: &'static str,
    /// Its value.
    pub value: String,
    /// What would do.
    pub expected: String,
}

/// Fails unless `holds`.
pub(crate) fn require(
    holds: bool,
    name: &'static str,
    value: impl Display,
    expected: impl Display,
) -> Result<(), InvalidOption> {
    if holds { Ok(()) } else { Err(InvalidOption { name, value: value.to_string(), expected: expected.to_string() }) }
}

/// Fails unless `low <= value <= high`, so also on NaN.
pub(crate) fn require_within<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    low: T,
    high: T,
) -> Result<(), InvalidOption> {
    require(low <= value && value <= high, name, &value, format_args!("from {low} to {high}"))
}

/// Fails unless `n` samples give a standard error, and in a lifetime.
pub(crate) fn require_samples(n: u64) -> Result<(), InvalidOption> {
    require_within("-n", n, 2, MAX_SAMPLES)
}

/// Those of the `known` methods that are `chosen`, or all of them where none is.
pub(crate) fn chosen_methods(chosen: &[String], known: &[&'static str]) -> Result<Vec<&'static str>, InvalidOption> {
    let matches = |typed: &String, name: &str| typed.trim().eq_ignore_ascii_case(name);
    for typed in chosen {
        let expected = format!("one of {}", known.join(", "));
        require(known.iter().any(|name| matches(typed, name)), "--method", typed, expected)?;
    }
    Ok(known.iter().copied().filter(|name| chosen.is_empty() || chosen.iter().any(|c| matches(c, name))).collect())
}
