//! The tree that XML and TOML are both parsed into. Every value knows its line, and whether anything has read it.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use glam::{DAffine3, DVec3};
use xxhash_rust::xxh3::Xxh3;

use super::error::{Result, SceneError, suggest};
use super::files::Files;
use super::origin::Origin;

pub(super) const ANY: RangeInclusive<f64> = f32::MIN as f64..=f32::MAX as f64;
pub(super) const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=f32::MAX as f64;
pub(super) const POSITIVE: RangeInclusive<f64> = f32::MIN_POSITIVE as f64..=f32::MAX as f64;

pub(super) const BACKSLASHES: &str =
    "between double quotes a backslash starts an escape, so write a path with / or in 'single quotes'";

pub(super) enum Value {
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Entry>),
    Table(Table),
    /// A long list of numbers, from pbrt.
    Numbers(Vec<f64>),
    // The rest come only from XML and pbrt.
    Vector(DVec3),
    Transform(DAffine3),
    /// The text of a `<spectrum>`.
    Spectrum(String),
    /// The `id` of a table elsewhere.
    Reference(String),
}

pub(super) struct Entry {
    pub(super) key: String,
    pub(super) value: Value,
    pub(super) origin: Origin,
    pub(super) is_read: Cell<bool>,
}

impl Entry {
    pub(super) fn new(key: impl Into<String>, value: Value, origin: Origin) -> Self {
        Self { key: key.into(), value, origin, is_read: Cell::new(false) }
    }

    pub(super) fn error(&self, problem: impl ToString) -> SceneError {
        self.origin.error(problem)
    }

    pub(super) fn must_be(&self, wanted: &str) -> SceneError {
        self.error(format!("`{}` must be {wanted}", self.key))
    }

    pub(super) fn number(&self, range: RangeInclusive<f64>) -> Result<f64> {
        let number = match &self.value {
            Value::Number(number) => Some(*number),
            Value::Text(text) | Value::Spectrum(text) => text.trim().parse().ok(),
            _ => None,
        };
        number.filter(|number| range.contains(number)).ok_or_else(|| match range {
            _ if number.is_none() => self.must_be("a number, with a point for decimals"),
            range if range == ANY => self.must_be("finite"),
            range if range == NOT_NEGATIVE => self.must_be("finite and not negative"),
            range if range == POSITIVE => self.must_be("finite and above 0"),
            range => self.must_be(&format!("from {} to {}", range.start(), range.end())),
        })
    }

    pub(super) fn whole(&self, range: RangeInclusive<i64>) -> Result<i64> {
        let number = self.number(*range.start() as f64..=*range.end() as f64)?;
        if number.fract() == 0.0 { Ok(number as i64) } else { Err(self.must_be("a whole number")) }
    }

    pub(super) fn flag(&self) -> Result<bool> {
        match &self.value {
            Value::Bool(flag) => Ok(*flag),
            Value::Text(text) => text.trim().to_lowercase().parse().map_err(|_| self.must_be("true or false")),
            _ => Err(self.must_be("true or false")),
        }
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub(super) fn text(&self) -> Result<&str> {
        self.as_text().ok_or_else(|| self.must_be("a string"))
    }

    pub(super) fn list(&self) -> Result<&[Entry]> {
        if let Value::List(list) = &self.value { Ok(list) } else { Err(self.must_be("a list")) }
    }

    pub(super) fn table(&self) -> Result<&Table> {
        if let Value::Table(table) = &self.value { Ok(table) } else { Err(self.must_be("a table")) }
    }

    pub(super) fn path(&self, files: &Files) -> Result<PathBuf> {
        let name = self.text()?;
        if name.trim().contains(char::is_control) {
            return Err(self.error(format!("`{}` holds a control character; {BACKSLASHES}", name.escape_debug())));
        }
        Ok(files.find(self.origin.folder(), name))
    }

    /// A list of `N` finite numbers, or one that stands for all.
    pub(super) fn numbers<const N: usize>(&self) -> Result<[f64; N]> {
        let mut numbers = [0.0; N];
        match &self.value {
            Value::List(list) if list.len() == N => {
                for (number, entry) in numbers.iter_mut().zip(list) {
                    *number = entry.number(ANY)?;
                }
            }
            Value::Numbers(list) if list.len() == N => numbers.copy_from_slice(list),
            Value::Vector(vector) if N == 3 => numbers.copy_from_slice(&vector.to_array()),
            Value::Number(_) => numbers.fill(self.number(ANY)?),
            _ => return Err(self.must_be(&format!("{N} numbers, with a point for decimals"))),
        }
        Ok(numbers)
    }

    pub(super) fn vector(&self) -> Result<DVec3> {
        self.numbers().map(DVec3::from_array)
    }

    pub(super) fn direction(&self) -> Result<DVec3> {
        self.vector()?.try_normalize().ok_or_else(|| self.must_be("a direction, not zero"))
    }

    /// The option that the text names, in any letter case.
    pub(super) fn choice<T: Copy>(&self, options: &[(&str, T)]) -> Result<T> {
        let text = self.text()?;
        let found = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        found.map(|option| option.1).ok_or_else(|| self.unknown(text, options.iter().map(|option| option.0)))
    }

    pub(super) fn unknown<'a>(&self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> SceneError {
        self.error(format!("unknown {} `{typed:.60}`; {}", self.key, suggest(typed, known)))
    }
}

/// A TOML table, one of Mitsuba's plugins, or one of pbrt's statements.
pub(super) struct Table {
    /// A plugin's element, such as `bsdf`.
    pub(super) tag: String,
    /// A plugin's `type`.
    pub(super) kind: String,
    pub(super) id: Option<String>,
    /// Whether a plugin is in the dialect of Mitsuba 0.5 and 0.6.
    pub(super) is_old: bool,
    pub(super) origin: Origin,
    pub(super) entries: Vec<Entry>,
    asked: RefCell<Vec<&'static str>>,
}

impl Table {
    pub(super) fn new(origin: Origin, entries: Vec<Entry>) -> Self {
        let (tag, kind) = Default::default();
        Self { tag, kind, id: None, is_old: false, origin, entries, asked: RefCell::default() }
    }

    pub(super) fn get(&self, key: &'static str) -> Option<&Entry> {
        if !self.asked.borrow().contains(&key) {
            self.asked.borrow_mut().push(key);
        }
        self.entries.iter().find(|entry| entry.key == key).inspect(|entry| entry.is_read.set(true))
    }

    pub(super) fn require(&self, key: &'static str) -> Result<&Entry> {
        self.get(key).ok_or_else(|| {
            match self.unread().find(|entry| strsim::normalized_damerau_levenshtein(&entry.key, key) >= 0.6) {
                Some(misspelt) => misspelt.error(format!("unknown key `{}`; did you mean `{key}`?", misspelt.key)),
                None => self.origin.error(format!("`{key}` is missing here")),
            }
        })
    }

    /// `read` of the entry, or the default if there is none.
    pub(super) fn or<'a, T>(
        &'a self,
        key: &'static str,
        default: T,
        read: impl FnOnce(&'a Entry) -> Result<T>,
    ) -> Result<T> {
        self.get(key).map_or(Ok(default), read)
    }

    pub(super) fn number(&self, key: &'static str, default: f32, range: RangeInclusive<f64>) -> Result<f32> {
        self.or(key, default, |entry| Ok(entry.number(range)? as f32))
    }

    pub(super) fn flag(&self, key: &'static str, default: bool) -> Result<bool> {
        self.or(key, default, Entry::flag)
    }

    pub(super) fn choice<T: Copy>(&self, key: &'static str, default: T, options: &[(&str, T)]) -> Result<T> {
        self.or(key, default, |entry| entry.choice(options))
    }

    /// Accepts keys that cannot change the picture.
    pub(super) fn ignore(&self, keys: &[&str]) {
        let ignored = self.entries.iter().filter(|entry| keys.contains(&entry.key.as_str()));
        ignored.for_each(|entry| entry.is_read.set(true));
    }

    /// Refuses two keys that say the same thing.
    pub(super) fn exclusive(&self, first: &'static str, second: &'static str) -> Result<()> {
        match (self.get(first), self.get(second)) {
            (Some(_), Some(entry)) => Err(entry.error(format!("give `{first}` or `{second}`, not both"))),
            _ => Ok(()),
        }
    }

    /// The keys that nothing has read.
    pub(super) fn unread(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.is_read.get())
    }

    /// Refuses the first key that nothing has read.
    pub(super) fn finish(&self) -> Result<()> {
        self.unread().next().map_or(Ok(()), |entry| {
            let remedy = suggest(&entry.key, self.asked.borrow().iter().copied());
            Err(entry.error(format!("unknown key `{:.60}`; {remedy}", entry.key)))
        })
    }
}

/// Adds the entries to a hash, but for the keys in `skipped`: at any depth if `everywhere`, and else at the top.
pub(super) fn hash(entries: &[Entry], skipped: &[&str], everywhere: bool, sum: &mut Xxh3) {
    let inside = if everywhere { skipped } else { &[] };
    for Entry { key, value, .. } in entries.iter().filter(|entry| !skipped.contains(&entry.key.as_str())) {
        sum.update(key.as_bytes());
        sum.update(b"=");
        match value {
            Value::Bool(flag) => sum.update(&[u8::from(*flag)]),
            Value::Number(number) => sum.update(&number.to_le_bytes()),
            Value::Text(text) | Value::Reference(text) => sum.update(text.as_bytes()),
            Value::Spectrum(text) => sum.update(format!("spectrum {text}").as_bytes()),
            Value::Numbers(numbers) => sum.update(bytemuck::cast_slice(numbers)),
            Value::Vector(vector) => sum.update(bytemuck::cast_slice(&vector.to_array())),
            Value::Transform(transform) => sum.update(bytemuck::cast_slice(&transform.to_cols_array())),
            Value::List(list) => hash(list, inside, everywhere, sum),
            Value::Table(Table { tag, kind, id, is_old, entries, .. }) => {
                sum.update(format!("{:?}", (tag, kind, id, is_old)).as_bytes());
                hash(entries, inside, everywhere, sum);
            }
        }
        sum.update(b";");
    }
}
