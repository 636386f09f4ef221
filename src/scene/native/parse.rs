//! TOML text as a [`Table`], and `--set` as edits to it.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use toml::de::{DeTable, DeValue};

use super::object::OBJECT_KEYS;
use crate::scene::error::Result;
use crate::scene::origin::{Origin, Source};
use crate::scene::table::{BACKSLASHES, Entry, Table, Value};

const SECTIONS: [&str; 5] = ["materials", "objects", "lights", "textures", "media"];
const SETTINGS: [&str; 7] = ["medium", "size", "spp", "max_depth", "hide_emitters", "filter", "filter_size"];

pub(in crate::scene) fn parse(path: &Path, text: String) -> Result<Table> {
    let source = Rc::new(Source { path: path.into(), text });
    let origin = |span| Origin::File(source.clone(), span);
    let root = DeTable::parse(&source.text).map_err(|error| {
        let span = error.span().unwrap_or(0..0);
        let before = source.text.get(..span.end).and_then(|before| before.lines().last()).unwrap_or_default();
        let hint = if before.split_once('"').is_some_and(|(_, quoted)| quoted.contains('\\')) {
            format!("; {BACKSLASHES}")
        } else if is_by_a_loose_decimal(source.text.as_bytes(), &span) {
            "; write decimals as in 0.25".into()
        } else {
            String::new()
        };
        origin(span).error(format!("{}{hint}", error.message()))
    })?;
    Ok(table(root.get_ref(), 0..0, &origin))
}

/// Whether a fault touches a number such as `0,25` or `.25`.
fn is_by_a_loose_decimal(text: &[u8], span: &Range<usize>) -> bool {
    let near = text.get(span.start.saturating_sub(8)..text.len().min(span.end + 2)).unwrap_or_default();
    near.windows(3)
        .any(|part| matches!(part, [b'0'..=b'9', b',', b'0'..=b'9'] | [b' ' | b'=' | b'[' | b'-', b'.', b'0'..=b'9']))
}

fn table(parsed: &DeTable, span: Range<usize>, origin: &dyn Fn(Range<usize>) -> Origin) -> Table {
    let mut pairs: Vec<_> = parsed.iter().collect();
    pairs.sort_by_key(|(key, _)| key.span().start);
    let entries = pairs.into_iter().map(|(key, value)| {
        let span = key.span().start..value.span().end.max(key.span().end);
        entry(key.get_ref(), value.get_ref(), span, origin)
    });
    Table::new(origin(span), entries.collect())
}

fn entry(key: &str, parsed: &DeValue, span: Range<usize>, origin: &dyn Fn(Range<usize>) -> Origin) -> Entry {
    let value = match parsed {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Datetime(time) => Value::Text(time.to_string()),
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Integer(whole) => {
            Value::Number(i128::from_str_radix(whole.as_str(), whole.radix()).map_or(f64::NAN, |whole| whole as f64))
        }
        DeValue::Float(number) => Value::Number(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| entry(key, item.get_ref(), item.span(), origin)).collect())
        }
        DeValue::Table(inner) => Value::Table(table(inner, span.clone(), origin)),
    };
    Entry::new(key, value, origin(span))
}

/// Applies `key=text`, if the key leads into this scene.
pub(super) fn set(root: &mut Table, key: &str, text: &str) -> Result<bool> {
    const MAX_STEPS: usize = 32;
    let Some(path) = locate(root, key).filter(|path| path.len() <= MAX_STEPS) else { return Ok(false) };
    let origin = Origin::Override(format!("{key}={text}").into());
    // A shell takes the quotes off strings, and brackets are a chore to type.
    // TOML also refuses numbers such as `.4`.
    let numbers: Result<Vec<f64>, _> = text.split(',').map(|word| word.trim().parse()).collect();
    let spelt = match numbers.as_deref() {
        Ok([number]) => format!("{number:?}"),
        Ok(numbers) => format!("{numbers:?}"),
        Err(_) => format!("[{text}]"),
    };
    let parsed = DeValue::parse(text.trim()).or_else(|_| DeValue::parse(&spelt));
    let parsed = parsed.map_or(DeValue::String(text.into()), toml::Spanned::into_inner);
    let mut entries = &mut root.entries;
    for (depth, step) in path.iter().enumerate() {
        let at = entries.iter().position(|entry| entry.key == *step).unwrap_or_else(|| {
            entries.push(Entry::new(step, Value::Table(Table::new(origin.clone(), Vec::new())), origin.clone()));
            entries.len() - 1
        });
        if depth + 1 == path.len() {
            entries[at] = entry(step, &parsed, 0..0, &|_| origin.clone());
            break;
        }
        let Value::Table(inner) = &mut entries[at].value else {
            return Err(origin.error(format!("`{step}` has no keys of its own; set it whole")));
        };
        entries = &mut inner.entries;
    }
    Ok(true)
}

fn find<'a>(table: &'a Table, key: &str) -> Option<&'a Entry> {
    table.entries.iter().find(|entry| entry.key == key)
}

/// The whole path of a key, which may start at a name: `floor.roughness` is `materials.floor.roughness`.
fn locate(root: &Table, key: &str) -> Option<Vec<String>> {
    let steps: Vec<&str> = key.split('.').collect();
    let member = |section: &str, name: &str| find(find(root, section)?.table().ok()?, name);
    let start = match steps[..] {
        [setting] => SETTINGS.contains(&setting).then(|| vec![setting])?,
        [section, ..] if section == "camera" || SECTIONS.contains(&section) => vec![section],
        [name, key, ..] => match member("objects", name).and_then(|object| object.table().ok()) {
            Some(_) if OBJECT_KEYS.contains(&key) => vec!["objects", name],
            Some(object) if member("materials", name).is_none() => {
                match find(object, "material").and_then(Entry::as_text) {
                    Some(material) => vec!["materials", material],
                    _ => vec!["objects", name, "material"],
                }
            }
            _ => vec![SECTIONS.into_iter().find(|section| member(section, name).is_some())?, name],
        },
        [] => return None,
    };
    Some(start.iter().chain(&steps[1..]).map(|step| step.to_string()).collect())
}

/// The keys that the scene has now, as `--set` takes them.
pub(super) fn keys(root: &Table) -> Vec<String> {
    let sections = SECTIONS.iter().filter_map(|section| find(root, section)?.table().ok());
    let named = sections.flat_map(|section| &section.entries).chain(find(root, "camera"));
    let keys = named.filter_map(|entry| {
        Some(entry.table().ok()?.entries.iter().map(|inner| format!("{}.{}", entry.key, inner.key)))
    });
    keys.flatten().chain(SETTINGS.map(String::from)).collect()
}
