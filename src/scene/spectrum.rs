//! Spectra as linear sRGB, converted as Mitsuba 3's RGB variants do.

use std::sync::LazyLock;

use glam::{DMat3, DVec3, DVec4};

pub(super) const SHORTEST: f64 = 360.0;
pub(super) const LONGEST: f64 = 830.0;
/// The integral of the observer's ȳ, in nanometres.
pub(super) const Y_INTEGRAL: f64 = 106.750_259;
pub(super) const XYZ_TO_SRGB: DMat3 = DMat3::from_cols_array(&[
    3.240_479, -0.969_256, 0.055_648, -1.537_15, 1.875_991, -0.204_043, -0.498_535, 0.041_556, 1.057_311,
]);

/// x̄, ȳ, z̄ and D65, every 5 nm.
static CIE: LazyLock<Vec<DVec4>> =
    LazyLock::new(|| table(include_str!("cie1931.csv")).map(|row| DVec4::from_slice(&row[1..])).collect());

/// The rows of a table of numbers that is built into the program.
pub(super) fn table(text: &str) -> impl Iterator<Item = Vec<f64>> {
    let rows = text.lines().filter(|line| !line.starts_with('#'));
    rows.map(|row| row.split(',').filter_map(|word| word.parse().ok()).collect())
}

/// The spectrum through pairs of wavelength and value, and 0 outside them. `None` unless there are two or more, by
/// rising wavelength.
pub(super) fn piecewise_linear(samples: &[(f64, f64)]) -> Option<impl Fn(f64) -> f64> {
    let is_sound = samples.iter().all(|sample| sample.1.is_finite()) && samples.is_sorted_by(|a, b| a.0 < b.0);
    (samples.len() >= 2 && is_sound).then_some(|nm: f64| {
        let next = samples.partition_point(|sample| sample.0 <= nm).clamp(1, samples.len() - 1);
        let [(left, low), (right, high)] = [samples[next - 1], samples[next]];
        if (left..=right).contains(&nm) { low + (high - low) * (nm - left) / (right - left) } else { 0.0 }
    })
}

/// The colour of light itself.
pub(super) fn emitted(spectrum: impl Fn(f64) -> f64) -> DVec3 {
    integrate(|nm, _| spectrum(nm))
}

/// The colour of a share of light, seen under D65.
pub(super) fn reflected(spectrum: impl Fn(f64) -> f64) -> DVec3 {
    integrate(|nm, d65| spectrum(nm) * d65)
}

fn integrate(spectrum: impl Fn(f64, f64) -> f64) -> DVec3 {
    const STEPS: usize = 1000;
    let term = |step: usize| {
        let nm = SHORTEST + (LONGEST - SHORTEST) * step as f64 / (STEPS - 1) as f64;
        let place = (nm - SHORTEST) / 5.0;
        let row = (place as usize).min(CIE.len() - 2);
        let cie = CIE[row].lerp(CIE[row + 1], place - row as f64);
        cie.truncate() * spectrum(nm, cie.w)
    };
    let xyz = (0..STEPS).map(term).sum::<DVec3>() * (LONGEST - SHORTEST) / (STEPS as f64 * Y_INTEGRAL);
    (XYZ_TO_SRGB * xyz).max(DVec3::ZERO)
}

/// Radiance in W / (m² sr nm).
pub(super) fn planck(nm: f64, kelvin: f64) -> f64 {
    let metres = nm * 1e-9;
    1e-9 * 1.191_042_972e-16 / (metres.powi(5) * (1.438_776_877e-2 / (metres * kelvin)).exp_m1())
}
