//! Colours and spectra, as linear sRGB.

use glam::DVec3;

use super::syntax::rows;
use super::{Reader, is_spectrum};
use crate::bsdf::{Metal, Rgb, luminance};
use crate::scene::error::Result;
use crate::scene::spectrum::{self, XYZ_TO_SRGB, planck};
use crate::scene::table::{Entry, Table, Value};

/// Schott's indices at 588 nm, under pbrt's names.
const GLASSES: [(&str, f64); 7] = [
    ("BK7", 1.5168),
    ("BAF10", 1.6700),
    ("FK51A", 1.4866),
    ("LASF9", 1.8503),
    ("F5", 1.6727),
    ("F10", 1.7283),
    ("F11", 1.7847),
];

/// The chromaticities of the CIE's illuminants, and of ACES's white.
const ILLUMINANTS: [(&str, [f64; 2]); 16] = [
    ("stdillum-A", [0.44757, 0.40745]),
    ("stdillum-D50", [0.34567, 0.35850]),
    ("stdillum-D65", [0.31271, 0.32902]),
    ("stdillum-F1", [0.31310, 0.33727]),
    ("stdillum-F2", [0.37208, 0.37529]),
    ("stdillum-F3", [0.40910, 0.39430]),
    ("stdillum-F4", [0.44018, 0.40329]),
    ("stdillum-F5", [0.31379, 0.34531]),
    ("stdillum-F6", [0.37790, 0.38835]),
    ("stdillum-F7", [0.31292, 0.32933]),
    ("stdillum-F8", [0.34588, 0.35875]),
    ("stdillum-F9", [0.37417, 0.37281]),
    ("stdillum-F10", [0.34609, 0.35986]),
    ("stdillum-F11", [0.38052, 0.37713]),
    ("stdillum-F12", [0.43695, 0.40441]),
    ("illum-acesD60", [0.32168, 0.33767]),
];

impl Reader<'_> {
    /// A light's colour, times its `scale` and the film's. pbrt 4 first brings a spectrum to a luminance of 1.
    pub(super) fn light_color(&mut self, light: &Table, key: &'static str) -> Result<Rgb> {
        let color = light.or(key, Rgb::ONE, |entry| {
            let color = self.color(entry, true)?;
            Ok(if is_spectrum(entry) && !self.is_v3 { color / luminance(color).max(f32::MIN_POSITIVE) } else { color })
        })?;
        let color = color * light.or("scale", Rgb::ONE, |scale| self.color(scale, false))? * self.gain;
        if color.is_finite() { Ok(color) } else { Err(light.origin.error("this light is too bright to be a number")) }
    }

    /// A number, an RGB colour or a spectrum: of light itself, or of a share of it.
    pub(super) fn color(&mut self, entry: &Entry, is_light: bool) -> Result<Rgb> {
        let color = match &entry.value {
            Value::Table(Table { kind, entries, .. }) => self.spectrum(kind, &entries[0], is_light)?,
            _ => entry.vector()?,
        };
        let color = color.as_vec3a();
        if color.is_finite() { Ok(color) } else { Err(entry.must_be("finite")) }
    }

    fn spectrum(&mut self, kind: &str, entry: &Entry, is_light: bool) -> Result<DVec3> {
        let numbers = match (kind, entry.as_text()) {
            ("xyz", _) => return Ok(XYZ_TO_SRGB * entry.vector()?),
            ("blackbody", _) => {
                let (kelvin, scale) = match *rows::<1>(entry)?.as_flattened() {
                    [kelvin] if kelvin > 0.0 => (kelvin, 1.0),
                    [kelvin, scale] if kelvin > 0.0 => (kelvin, scale),
                    _ => return Err(entry.must_be("a temperature in kelvin")),
                };
                // Its peak, by Wien's law, is 1.
                let peak = planck(2.897_772e6 / kelvin, kelvin);
                return Ok(spectrum::emitted(|nm| planck(nm, kelvin) * scale / peak));
            }
            (_, Some(name)) => match self.named_spectrum(name) {
                Some(color) => return Ok(color),
                None => {
                    let text = self.assets.files.text(&self.path(entry)?).map_err(|error| entry.error(error))?;
                    let words = text.lines().flat_map(|line| line.split('#').next()).flat_map(str::split_whitespace);
                    words.map(|word| word.parse().unwrap_or(f64::NAN)).collect()
                }
            },
            _ => rows::<2>(entry)?.as_flattened().to_vec(),
        };
        let mut samples: Vec<(f64, f64)> = numbers.as_chunks().0.iter().map(|&[nm, value]| (nm, value)).collect();
        if let [(_, level)] = samples[..] {
            return Ok(DVec3::splat(level));
        }
        // pbrt 3 holds the first and last value beyond them.
        if let (Some(&(_, first)), Some(&(_, last)), true) = (samples.first(), samples.last(), self.is_v3) {
            samples.insert(0, (f64::MIN_POSITIVE, first));
            samples.push((1e9, last));
        }
        let spectrum = spectrum::piecewise_linear(&samples);
        let spectrum = spectrum.ok_or_else(|| entry.must_be("pairs of wavelength and value, by rising wavelength"))?;
        Ok(if is_light { spectrum::emitted(spectrum) } else { spectrum::reflected(spectrum) })
    }

    fn named_spectrum(&mut self, name: &str) -> Option<DVec3> {
        match name.split('-').collect::<Vec<_>>()[..] {
            ["metal", symbol, part @ ("eta" | "k")] => {
                let Metal { eta, k } = Metal::named(symbol).or((symbol == "CuZn").then_some(BRASS))?;
                Some(if part == "eta" { eta } else { k }.as_dvec3())
            }
            ["glass", glass] => {
                self.approximate("glass does not disperse light".into());
                GLASSES.iter().find(|known| known.0 == glass).map(|known| DVec3::splat(known.1))
            }
            _ => {
                let [x, y] = ILLUMINANTS.iter().find(|known| known.0 == name)?.1;
                Some(XYZ_TO_SRGB * DVec3::new(x, y, 1.0 - x - y) / y)
            }
        }
    }
}

/// Querry's measurements of brass, at 650, 550 and 450 nm.
const BRASS: Metal = Metal { eta: Rgb::new(0.444, 0.527, 1.094), k: Rgb::new(3.695, 2.765, 1.829) };
