//! `<rgb>` and `<spectrum>`.

use glam::DVec3;

use super::element::words;
use crate::bsdf::Rgb;
use crate::scene::error::Result;
use crate::scene::spectrum::{self, LONGEST, SHORTEST, XYZ_TO_SRGB, planck};
use crate::scene::table::{Entry, NOT_NEGATIVE, POSITIVE, Table, Value};

/// What a value stands for, which decides how it is converted and checked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A share of light: seen under D65, and at most 1.
    Reflectance,
    /// Light itself.
    Emission,
    /// An index, a roughness, a weight.
    Number,
    /// A height or a normal, which may be negative.
    Signed,
}

/// The colour of a number, an `<rgb>` or a `<spectrum>`.
pub(super) fn color(entry: &Entry, role: Role) -> Result<Rgb> {
    let color = match &entry.value {
        Value::Spectrum(text) | Value::Text(text) if text.contains(':') => {
            let pair =
                |word: &str| word.split_once(':').and_then(|(at, value)| at.parse().ok().zip(value.parse().ok()));
            let tight = text.split(':').map(str::trim).collect::<Vec<_>>().join(":");
            let samples: Option<Vec<(f64, f64)>> = words(&tight).map(pair).collect();
            from_samples(entry, &samples.unwrap_or_default(), role)?
        }
        Value::Spectrum(text) => match words(text).map(str::parse).collect::<Result<Vec<f64>, _>>().as_deref() {
            // Equal energy at every wavelength is not sRGB's white.
            Ok(&[level]) if role == Role::Emission => XYZ_TO_SRGB * DVec3::splat(level),
            Ok(&[level]) => DVec3::splat(level),
            Ok(&[red, green, blue]) => DVec3::new(red, green, blue),
            _ => return Err(entry.must_be("one number, three, or pairs such as 400:0.1, 700:0.8")),
        },
        Value::Number(_) | Value::Vector(_) => entry.vector()?,
        Value::Table(plugin) if plugin.tag == "spectrum" => return from_plugin(plugin, role),
        _ => return Err(entry.must_be("a number, an <rgb> or a <spectrum>")),
    };
    let color = color.as_vec3a();
    let is_valid = color.is_finite() && (role == Role::Signed || color.min_element() >= 0.0);
    if is_valid { Ok(color) } else { Err(entry.must_be("finite and not negative")) }
}

pub(super) fn from_plugin(plugin: &Table, role: Role) -> Result<Rgb> {
    let list = |key| {
        let entry = plugin.require(key)?;
        let numbers: Result<Vec<f64>, _> = words(entry.text()?).map(str::parse).collect();
        numbers.map(|numbers| (entry, numbers)).map_err(|_| entry.must_be("a list of numbers"))
    };
    let range = ["wavelength_min", "wavelength_max"].map(|key| plugin.get(key).map(|entry| entry.number(POSITIVE)));
    let [shortest, longest] = [range[0].clone().unwrap_or(Ok(SHORTEST))?, range[1].clone().unwrap_or(Ok(LONGEST))?];
    let result = match plugin.kind.as_str() {
        "uniform" | "rawconstant" => color(plugin.require("value")?, role)?,
        "srgb" | "d65" => plugin.or("color", Rgb::ONE, |entry| color(entry, role))?,
        "blackbody" => {
            let kelvin = plugin.require("temperature")?.number(POSITIVE)?;
            let within = |nm: f64| f64::from((shortest..=longest).contains(&nm));
            spectrum::emitted(|nm| within(nm) * planck(nm, kelvin)).as_vec3a()
        }
        "regular" | "irregular" => {
            let (entry, values) = list("values")?;
            let step = (longest - shortest) / (values.len() as f64 - 1.0);
            let even = || (0..values.len()).map(|index| shortest + index as f64 * step).collect();
            let wavelengths = if plugin.kind == "regular" { even() } else { list("wavelengths")?.1 };
            from_samples(entry, &wavelengths.into_iter().zip(values).collect::<Vec<_>>(), role)?.as_vec3a()
        }
        _ => return Err(super::unsupported(plugin, &["uniform", "srgb", "d65", "blackbody", "regular", "irregular"])),
    };
    let result = result * plugin.number("scale", 1.0, NOT_NEGATIVE)?;
    plugin.ignore(&["unbounded"]);
    plugin.finish()?;
    if result.is_finite() { Ok(result) } else { Err(plugin.origin.error("this spectrum is not finite")) }
}

/// A file of two columns, as the text of a `<spectrum>`.
pub(super) fn from_columns(file: &str) -> String {
    let rows = file.lines().map(str::trim).filter(|row| !row.is_empty() && !row.starts_with('#'));
    rows.map(|row| words(row).collect::<Vec<_>>().join(":") + " ").collect()
}

fn from_samples(entry: &Entry, samples: &[(f64, f64)], role: Role) -> Result<DVec3> {
    let spectrum = spectrum::piecewise_linear(samples).ok_or_else(|| {
        entry.must_be("two or more pairs such as 400:0.1, 700:0.8, by rising wavelength in nanometres")
    })?;
    Ok(match role {
        Role::Emission => spectrum::emitted(spectrum),
        Role::Reflectance => spectrum::reflected(spectrum).min(DVec3::ONE),
        Role::Number | Role::Signed => spectrum::reflected(spectrum),
    })
}
