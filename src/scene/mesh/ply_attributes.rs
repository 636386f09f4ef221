//! The colours and other values that a PLY's vertices or faces carry.

use glam::{Vec3A, Vec4};

use super::SHOWN_COLOR;
use super::ply_header::{Element, Scalar};
use crate::scene::color;

/// Where in an element's rows one attribute lies.
pub(super) struct Columns {
    /// The properties of its three components, which are the same one for a single number.
    properties: [usize; 3],
    /// The value of full strength.
    white: f32,
    is_srgb: bool,
}

impl Columns {
    /// `name` is [`SHOWN_COLOR`] or Mitsuba's: `vertex_color` for `red` or `r` and so on, `face_wear` for `wear_0` or
    /// `wear_x`, and `vertex_soil_color` for `soil_r`.
    pub(super) fn find(element: &Element, name: &str) -> Option<Self> {
        let stem = match name {
            SHOWN_COLOR => name.into(),
            _ => name.strip_prefix(&element.name)?.strip_prefix('_')?.to_lowercase(),
        };
        let suffixed = |stem: &str, letters: [&str; 3]| letters.map(|letter| format!("{stem}{letter}"));
        let spellings = match stem.strip_suffix("color") {
            Some(prefix) => vec![
                suffixed(prefix, ["r", "g", "b"]),
                suffixed(prefix, ["red", "green", "blue"]),
                suffixed(prefix, ["diffuse_red", "diffuse_green", "diffuse_blue"]),
            ],
            None => [["_0", "_1", "_2"], ["_x", "_y", "_z"], ["_u", "_v", "_w"], ["_0"; 3], ["_x"; 3], [""; 3]]
                .map(|letters| suffixed(&stem, letters))
                .into(),
        };
        let column = |name: &String| element.properties.iter().position(|at| at.name == *name && at.length.is_none());
        let properties = spellings.iter().find_map(|[a, b, c]| Some([column(a)?, column(b)?, column(c)?]))?;
        let white = match element.properties[properties[0]].scalar {
            _ if stem != "color" => 1.0,
            Scalar::F32 | Scalar::F64 => 1.0,
            Scalar::U16 => 65535.0,
            _ => 255.0,
        };
        // Mitsuba takes only whole numbers as sRGB.
        Some(Self { properties, white, is_srgb: name == SHOWN_COLOR || white != 1.0 })
    }

    /// Its value in a row, in linear light if it is a colour.
    pub(super) fn value(&self, row: &[f64]) -> Vec4 {
        let value = Vec3A::from(self.properties.map(|property| row[property] as f32)) / self.white;
        (if self.is_srgb { color::from_srgb(value) } else { value }).extend(1.0)
    }
}
