//! Names and limits that Mitsuba's XML and our TOML have in common.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::FovAxis;
use super::error::Result;
use super::table::{Entry, Value};
use crate::bsdf::{Distribution, Material, Metal, Principled, Texture, Wrap, ior_names, named_ior};

pub(super) const DISTRIBUTIONS: [(&str, Distribution); 2] =
    [("ggx", Distribution::Ggx), ("beckmann", Distribution::Beckmann)];
pub(super) const WRAPS: [(&str, Wrap); 3] =
    [("repeat", Wrap::Repeat), ("mirror", Wrap::Mirror), ("clamp", Wrap::Clamp)];
pub(super) const FOV_AXES: [(&str, FovAxis); 5] = [
    ("x", FovAxis::X),
    ("y", FovAxis::Y),
    ("diagonal", FovAxis::Diagonal),
    ("smaller", FovAxis::Smaller),
    ("larger", FovAxis::Larger),
];
pub(super) const INDICES: RangeInclusive<f64> = 0.001..=1000.0;
pub(super) const FOVS: RangeInclusive<f64> = 0.000_000_001..=179.999;
pub(super) const SIDES: RangeInclusive<i64> = 1..=65_536;
pub(super) const COUNTS: RangeInclusive<i64> = 1..=u32::MAX as i64;

/// A number, or a name such as `water`.
pub(super) fn index_of_refraction(entry: &Entry) -> Result<f32> {
    match &entry.value {
        Value::Text(name) if name.starts_with(char::is_alphabetic) => {
            named_ior(name.trim()).ok_or_else(|| entry.unknown(name, ior_names().map(|name| name as &str)))
        }
        _ => Ok(entry.number(INDICES)? as f32),
    }
}

/// A metal's name, or `none` for a perfect mirror.
pub(super) fn metal(entry: &Entry) -> Result<Option<Metal>> {
    let name = entry.text()?.trim();
    if name.eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    Metal::named(name).map(Some).ok_or_else(|| entry.unknown(name, Metal::names().map(|name| name as &str)))
}

/// The principled material, whose numbers `read` gives from their keys and defaults.
pub(super) fn principled(
    base_color: Texture,
    eta: f32,
    mut read: impl FnMut(&'static str, f32) -> Result<Texture>,
) -> Result<Material> {
    Ok(Material::Principled(Arc::new(Principled {
        base_color,
        eta,
        roughness: read("roughness", 0.5)?,
        anisotropic: read("anisotropic", 0.0)?,
        metallic: read("metallic", 0.0)?,
        spec_trans: read("spec_trans", 0.0)?,
        spec_tint: read("spec_tint", 0.0)?,
        sheen: read("sheen", 0.0)?,
        sheen_tint: read("sheen_tint", 0.0)?,
        flatness: read("flatness", 0.0)?,
        clearcoat: read("clearcoat", 0.0)?,
        clearcoat_gloss: read("clearcoat_gloss", 0.0)?,
    })))
}

/// A limit on a path's segments, where -1 is none.
pub(super) fn max_depth(entry: &Entry) -> Result<Option<u32>> {
    Ok(u32::try_from(entry.whole(-1..=u32::MAX.into())?).ok())
}
