//! Formulas in TOML: a sampler's file, and the parts of a `formula` material.

use std::path::Path;

use super::error::{Result, SceneError};
use super::files::Files;
use super::native::parse_toml;
use super::origin::Origin;
use super::table::{ANY, Entry, Table, Value};
use super::vocabulary::COUNTS;
use crate::bsdf::{FormulaError, Replaces, TypedSampler};

const VERSION: i64 = 1;

/// Reads a sampler's file.
pub fn load_sampler(path: &Path) -> Result<TypedSampler, SceneError> {
    let root = parse_toml(path, Files::default().source(path)?)?;
    if let Some(version) = root.get("version")
        && version.whole(COUNTS)? > VERSION
    {
        return Err(version.error(format!("this reweight reads samplers up to version {VERSION}; install a newer one")));
    }
    let Some(table) = root.get("sampler") else {
        return Err(SceneError::file(path, "it is no sampler; one has the line [sampler], then `sample` and `pdf`"));
    };
    let table = table.table()?;
    let texts = [table.require("sample")?.text()?, table.require("pdf")?.text()?];
    let replaces =
        table.choice("replaces", Replaces::Glossy, &[("glossy", Replaces::Glossy), ("all", Replaces::All)])?;
    let transmits = table.flag("transmits", false)?;
    let numbers = table.entries.iter().filter(|entry| matches!(entry.value, Value::Number(_)));
    let constants = numbers.map(|entry| Ok((own_name(entry)?, entry.number(ANY)?))).collect::<Result<Vec<_>>>()?;
    let mut sampler = TypedSampler::new(texts[0], texts[1], &constants).map_err(|error| placed(table, &error))?;
    (sampler.replaces, sampler.transmits, sampler.path) = (replaces, transmits, Some(path.into()));
    table.finish().and_then(|()| root.finish()).map(|()| sampler)
}

/// Takes a key as a name for formulas.
pub(super) fn own_name(entry: &Entry) -> Result<&str> {
    entry.is_read.set(true);
    match entry.key.as_str() {
        name @ ("wo" | "wi" | "u1" | "u2" | "u3" | "uv") => {
            Err(entry.error(format!("the formulas are given `{name}` already; choose another name")))
        }
        name => Ok(name),
    }
}

/// Whether a formula holds this name.
pub(super) fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !(c.is_alphanumeric() || c == '_')).any(|word| word.eq_ignore_ascii_case(name))
}

/// A mistake in one of a table's formulas, at its place in the file.
pub(super) fn placed(table: &Table, error: &FormulaError) -> SceneError {
    let Some(entry) = table.get(error.key) else { return table.origin.error(error) };
    let (formula, span) = (entry.as_text().unwrap_or_default(), &error.cause.span);
    let in_file = || {
        let Origin::File(source, whole) = &entry.origin else { return None };
        // Line by line, since TOML drops the first line break and may change the others. Escapes are not found.
        let (mut at, mut start) = (whole.start + source.text[whole.clone()].find(['"', '\''])?, 0);
        for line in formula.split_inclusive('\n') {
            at += source.text[at..whole.end].find(line.trim_end())?;
            if span.start < start + line.len().max(line.trim_end().len() + 1) {
                return Some(Origin::File(
                    source.clone(),
                    at + span.start - start..at + span.end.max(span.start + 1) - start,
                ));
            }
            (at, start) = (at + line.trim_end().len(), start + line.len());
        }
        None
    };
    in_file().map_or_else(|| entry.error(error), |origin| origin.error(&error.cause.message))
}
