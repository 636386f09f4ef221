//! The media that Jensen, Marschner, Levoy and Hanrahan (2001) measured, by the names that pbrt and Mitsuba 0.6 use.

use super::error::Result;
use super::table::Entry;
use crate::bsdf::Rgb;

/// σa and the reduced σs, per millimetre.
const MEDIA: [(&str, [[f32; 3]; 2]); 12] = [
    ("Apple", [[0.003, 0.0034, 0.046], [2.29, 2.39, 1.97]]),
    ("Chicken1", [[0.015, 0.077, 0.19], [0.15, 0.21, 0.38]]),
    ("Chicken2", [[0.018, 0.088, 0.2], [0.19, 0.25, 0.32]]),
    ("Cream", [[0.0002, 0.0028, 0.0163], [7.38, 5.47, 3.15]]),
    ("Ketchup", [[0.061, 0.97, 1.45], [0.18, 0.07, 0.03]]),
    ("Marble", [[0.0021, 0.0041, 0.0071], [2.19, 2.62, 3.0]]),
    ("Potato", [[0.0024, 0.009, 0.12], [0.68, 0.7, 0.55]]),
    ("Skimmilk", [[0.0014, 0.0025, 0.0142], [0.7, 1.22, 1.9]]),
    ("Skin1", [[0.032, 0.17, 0.48], [0.74, 0.88, 1.01]]),
    ("Skin2", [[0.013, 0.07, 0.145], [1.09, 1.59, 1.79]]),
    ("Spectralon", [[0.0; 3], [11.6, 20.4, 14.9]]),
    ("Wholemilk", [[0.0011, 0.0024, 0.014], [2.55, 3.21, 3.77]]),
];

/// σa and σs, per millimetre.
pub(super) fn named(name: &str) -> Option<[Rgb; 2]> {
    MEDIA.iter().find(|medium| medium.0 == name).map(|medium| medium.1.map(Rgb::from))
}

/// The same, for the name that an entry gives.
pub(super) fn read(entry: &Entry) -> Result<[Rgb; 2]> {
    Ok(entry.choice(&MEDIA)?.map(Rgb::from))
}
