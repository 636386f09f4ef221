//! The attributes of one XML element, as text and as numbers.

use glam::DVec3;

use crate::scene::error::{Result, suggest};
use crate::scene::origin::Origin;

/// An element, with `$name` replaced in its attributes.
pub(super) struct Element {
    pub(super) tag: String,
    pub(super) attributes: Vec<(String, String)>,
    pub(super) origin: Origin,
}

impl Element {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| attribute.1.as_str())
    }

    pub(super) fn require(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| self.origin.error(format!("<{}> needs the attribute `{name}`", self.tag)))
    }

    pub(super) fn allow(&self, names: &[&str]) -> Result<()> {
        self.attributes.iter().find(|attribute| !names.contains(&attribute.0.as_str())).map_or(Ok(()), |(name, _)| {
            let remedy = suggest(name, names.iter().copied());
            Err(self.origin.error(format!("<{}> has no attribute `{name}`; {remedy}", self.tag)))
        })
    }

    /// An attribute's finite numbers, of which there must be one of `counts`.
    pub(super) fn numbers(&self, name: &str, counts: &[usize]) -> Result<Vec<f64>> {
        let text = self.require(name)?;
        let parse = |word: &str| word.parse().ok().filter(|&number: &f64| (number as f32).is_finite());
        let numbers: Option<Vec<f64>> = words(text).map(parse).collect();
        numbers.filter(|numbers| counts.contains(&numbers.len())).ok_or_else(|| {
            let counts = counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
            self.origin.error(format!("`{name}` must hold {counts} finite numbers, with a point for decimals"))
        })
    }

    pub(super) fn triple(&self, name: &str) -> Result<DVec3> {
        self.numbers(name, &[1, 3]).map(|numbers| DVec3::from([0, 1, 2].map(|axis| numbers[axis % numbers.len()])))
    }

    /// `value`, or else `x`, `y` and `z`.
    pub(super) fn vector(&self, default: f64) -> Result<DVec3> {
        if self.get("value").is_some() {
            return self.triple("value");
        }
        let axis = |name| self.get(name).map_or(Ok(default), |_| Ok(self.numbers(name, &[1])?[0]));
        Ok(DVec3::new(axis("x")?, axis("y")?, axis("z")?))
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|word| !word.is_empty())
}
