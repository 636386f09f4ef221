//! `<texture>`, and the colours that may stand in for one.

use glam::{Affine2, DAffine2, Vec2, Vec3Swizzles};

use super::spectrum::{self, Role};
use super::{Reader, transform, unsupported};
use crate::bsdf::{Bitmap, Channel, Checker, Interpolation, Rgb, Texture, Wrap};
use crate::geometry::ATTRIBUTES;
use crate::scene::error::Result;
use crate::scene::table::{ANY, Entry, Table};
use crate::scene::vocabulary::WRAPS;

/// With no ray differentials, a pixel's samples do the work of the last two.
const FILTERS: [(&str, Interpolation); 4] = [
    ("nearest", Interpolation::Nearest),
    ("bilinear", Interpolation::Bilinear),
    ("trilinear", Interpolation::Bilinear),
    ("ewa", Interpolation::Bilinear),
];
const CHANNELS: [(&str, Channel); 5] =
    [("", Channel::Rgb), ("r", Channel::Red), ("g", Channel::Green), ("b", Channel::Blue), ("a", Channel::Alpha)];

impl<'a> Reader<'a> {
    pub(super) fn texture(&mut self, owner: &'a Table, key: &'static str, default: f32, role: Role) -> Result<Texture> {
        owner.or(key, default.into(), |entry| self.texture_in(entry, role))
    }

    pub(super) fn texture_in(&mut self, entry: &'a Entry, role: Role) -> Result<Texture> {
        match self.plugin(entry)? {
            Some(plugin) if plugin.tag == "texture" || plugin.tag == "spectrum" => self.texture_plugin(plugin, role),
            _ => spectrum::color(entry, role).map(Texture::from),
        }
    }

    /// A colour that cannot vary.
    pub(super) fn color(&mut self, owner: &'a Table, key: &'static str, default: f32, role: Role) -> Result<Rgb> {
        owner.or(key, Rgb::splat(default), |entry| {
            self.texture_in(entry, role)?
                .constant()
                .ok_or_else(|| entry.must_be("constant: a texture is not supported"))
        })
    }

    pub(super) fn texture_plugin(&mut self, plugin: &'a Table, role: Role) -> Result<Texture> {
        self.part(plugin, |reader| match plugin.kind.as_str() {
            "bitmap" => reader.bitmap(plugin),
            "checkerboard" => {
                let mut even = reader.texture(plugin, "color0", 0.4, role)?;
                let mut odd = reader.texture(plugin, "color1", 0.2, role)?;
                // Mitsuba 3 swaps the squares of a board that is read as a number.
                if role == Role::Number {
                    // A colour counts as its mean there, where a picture counts as its luminance.
                    let number =
                        |square: Texture| square.constant().map_or(square, |rgb| (rgb.element_sum() / 3.0).into());
                    (even, odd) = (number(odd), number(even));
                }
                Ok(Checker { even, odd, to_uv: to_uv(plugin)? }.into())
            }
            "mesh_attribute" | "vertexcolors" => {
                let slot =
                    reader.attributes.iter().position(|known| attribute_name(plugin).is_ok_and(|name| name == known));
                let (name, slot) = (attribute_name(plugin)?, slot.unwrap_or(ATTRIBUTES));
                if slot >= ATTRIBUTES {
                    return Err(plugin
                        .origin
                        .error(format!("`{name:.40}` is past the {ATTRIBUTES} attributes that a scene may read")));
                }
                reader.attributes_read |= 1 << slot;
                Ok(Texture::attribute(slot, Channel::Rgb).scaled(Rgb::splat(plugin.number("scale", 1.0, ANY)?)))
            }
            "scale" => {
                let scale =
                    reader.texture(plugin, "scale", 1.0, if role == Role::Signed { role } else { Role::Number })?;
                let inner = match plugin.entries.iter().find(|entry| entry.key != "scale") {
                    Some(inner) => {
                        inner.is_read.set(true);
                        reader.texture_in(inner, role)?
                    }
                    None => reader.texture_in(plugin.require("value")?, role)?,
                };
                Ok(inner.times(scale))
            }
            kind if plugin.tag == "spectrum" || ["srgb", "uniform", "d65"].contains(&kind) => {
                spectrum::from_plugin(plugin, role).map(Texture::from)
            }
            _ => Err(unsupported(plugin, &["bitmap", "checkerboard", "mesh_attribute", "scale"])),
        })
    }

    fn bitmap(&mut self, plugin: &'a Table) -> Result<Texture> {
        let file = plugin.require("filename")?;
        let texels = self.assets.texels(&file.path(&self.assets.files)?).map_err(|error| file.error(error))?;
        // -1 is sRGB, and 0 the file's own curve. Exporters write 2.2 for pictures that are sRGB.
        let gamma = plugin.number("gamma", if plugin.flag("raw", false)? { 1.0 } else { -1.0 }, -1.0..=100.0)?;
        let srgb = gamma <= 0.0 || gamma == 2.2;
        let wraps = [&WRAPS[..], &[("zero", Wrap::Black), ("black", Wrap::Black)]].concat();
        let both = plugin.choice("wrap_mode", Wrap::Repeat, &wraps)?;
        plugin.ignore(&["accel", "format", "cache", "max_anisotropy"]);
        let bitmap = Bitmap {
            srgb,
            to_uv: to_uv(plugin)?,
            wrap: [plugin.choice("wrap_mode_u", both, &wraps)?, plugin.choice("wrap_mode_v", both, &wraps)?],
            interpolation: plugin.choice("filter_type", Interpolation::Bilinear, &FILTERS)?,
            channel: plugin.choice("channel", Channel::Rgb, &CHANNELS)?,
            ..Bitmap::new(texels)
        };
        Ok(if srgb || gamma == 1.0 {
            bitmap.into()
        } else {
            Texture::from(bitmap).mapped(move |value| value.powf(gamma))
        })
    }
}

pub(super) fn attribute_name(plugin: &Table) -> Result<&str> {
    if plugin.kind == "vertexcolors" { Ok("vertex_color") } else { plugin.require("name")?.text() }
}

fn to_uv(plugin: &Table) -> Result<Affine2> {
    let space = transform::named(plugin, "to_uv")?;
    let plane = DAffine2::from_cols(space.matrix3.x_axis.xy(), space.matrix3.y_axis.xy(), space.translation.xy());
    let both = plugin.number("uvscale", 1.0, ANY)?;
    let scale = Vec2::new(plugin.number("uscale", both, ANY)?, plugin.number("vscale", both, ANY)?);
    let offset = Vec2::new(plugin.number("uoffset", 0.0, ANY)?, plugin.number("voffset", 0.0, ANY)?);
    Ok(plane.as_affine2() * Affine2::from_scale(scale) * Affine2::from_translation(offset))
}
