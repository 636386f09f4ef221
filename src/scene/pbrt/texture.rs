//! `Texture`, and the parameters that may be one.

use std::sync::Arc;

use glam::{Affine2, Vec2};

use super::{Reader, unsupported};
use crate::bsdf::{Bitmap, Channel, Checker, Interpolation, Rgb, Texels, Texture, Wrap};
use crate::scene::error::{Result, suggest};
use crate::scene::table::{ANY, Entry, POSITIVE, Table, Value};

/// Shared parts count at each use, so that a chain of mixes cannot take for ever to look up.
const MAX_PARTS: usize = 512;

/// pbrt's t runs up a picture.
const FLIP_V: Affine2 = Affine2::from_cols(Vec2::X, Vec2::NEG_Y, Vec2::Y);

impl<'a> Reader<'a> {
    /// A colour that may vary.
    pub(super) fn texture(&mut self, owner: &Table, key: &'static str, default: f32) -> Result<Texture> {
        owner.or(key, default.into(), |entry| self.texture_in(entry, false))
    }

    /// A number that may vary.
    pub(super) fn scalar(&mut self, owner: &Table, key: &'static str, default: f32) -> Result<Texture> {
        owner.or(key, default.into(), |entry| self.texture_in(entry, true))
    }

    pub(super) fn texture_in(&mut self, entry: &Entry, is_number: bool) -> Result<Texture> {
        let Value::Reference(name) = &entry.value else { return self.color(entry, false).map(Texture::from) };
        let known = &self.names.textures;
        let found = known.get(&(name.as_str(), is_number)).or(known.get(&(name.as_str(), !is_number)));
        let remedy = || suggest(name, known.keys().map(|key| key.0));
        found.cloned().ok_or_else(|| entry.error(format!("no texture is called `{name:.60}`; {}", remedy())))
    }

    pub(super) fn define_texture(&mut self, statement: &'a Table) -> Result<()> {
        let is_number = statement.require("")?.text()? == "float";
        let mut part = |key, default: f32| statement.or(key, default.into(), |entry| self.texture_in(entry, is_number));
        let texture = match statement.kind.as_str() {
            "constant" => part("value", 1.0)?,
            "scale" => part("tex", 1.0)?.times(part("scale", 1.0)?).times(part("tex1", 1.0)?).times(part("tex2", 1.0)?),
            "mix" => Texture::mix(part("tex1", 0.0)?, part("tex2", 1.0)?, part("amount", 0.5)?),
            "checkerboard" if statement.number("dimension", 2.0, ANY)? == 2.0 => {
                let (even, odd) = (part("tex1", 1.0)?, part("tex2", 0.0)?);
                Checker { even, odd, to_uv: Affine2::from_scale(Vec2::splat(0.5)) * self.mapping(statement)? }.into()
            }
            "bilerp" => {
                let corners = [part("v00", 0.0)?, part("v10", 0.0)?, part("v01", 1.0)?, part("v11", 1.0)?];
                let texels = Texels::from_floats(2, 2, corners.map(|corner| corner.mean().to_array()).into());
                let centres = Affine2::from_scale_angle_translation(Vec2::splat(0.5), 0.0, Vec2::splat(0.25));
                let to_uv = centres * self.mapping(statement)?;
                texels.map_or(0.0.into(), |texels| {
                    Bitmap { to_uv, wrap: [Wrap::Clamp; 2], ..Bitmap::new(Arc::new(texels)) }.into()
                })
            }
            "imagemap" => self.picture(statement, is_number)?,
            kind => {
                let mean = match kind {
                    "checkerboard" | "directionmix" => Texture::mix(part("tex1", 1.0)?, part("tex2", 0.0)?, 0.5.into()),
                    "dots" => Texture::mix(part("outside", 0.0)?, part("inside", 1.0)?, 0.2.into()),
                    "fbm" | "windy" => 0.0.into(),
                    "wrinkled" | "marble" | "ptex" | "uv" => 0.5.into(),
                    _ => {
                        return Err(unsupported(
                            statement,
                            kind,
                            &["constant", "scale", "mix", "checkerboard", "bilerp", "imagemap"],
                        ));
                    }
                };
                self.approximate(format!("the texture `{kind}` is shown as one even colour"));
                statement.entries.iter().for_each(|entry| entry.is_read.set(true));
                mean
            }
        };
        if texture.parts() > MAX_PARTS {
            return Err(statement.origin.error(format!("this texture has over {MAX_PARTS} parts; simplify it")));
        }
        statement.ignore(&["aamode"]);
        self.finish(statement);
        self.names.textures.insert((statement.id.as_deref().unwrap_or_default(), is_number), texture);
        Ok(())
    }

    fn mapping(&mut self, statement: &Table) -> Result<Affine2> {
        let mapping = statement.or("mapping", "uv", Entry::text)?;
        if mapping != "uv" {
            self.approximate(format!("the shape's own coordinates stand in for the mapping `{mapping:.20}`"));
            statement.ignore(&["v1", "v2"]);
        }
        let pair =
            |u, v, default| Ok(Vec2::new(statement.number(u, default, ANY)?, statement.number(v, default, ANY)?));
        Ok(Affine2::from_scale_angle_translation(pair("uscale", "vscale", 1.0)?, 0.0, pair("udelta", "vdelta", 0.0)?))
    }

    /// The picture that a parameter names, upright.
    pub(super) fn bitmap(&mut self, file: &Entry) -> Result<Bitmap> {
        let texels = self.assets.texels(&self.path(file)?).map_err(|error| file.error(error))?;
        Ok(Bitmap { to_uv: FLIP_V, ..Bitmap::new(texels) })
    }

    fn picture(&mut self, statement: &Table, is_number: bool) -> Result<Texture> {
        let mut bitmap = self.bitmap(statement.require("filename")?)?;
        bitmap.to_uv *= self.mapping(statement)?;
        let wraps = [
            ("repeat", Wrap::Repeat),
            ("clamp", Wrap::Clamp),
            ("black", Wrap::Black),
            ("octahedralsphere", Wrap::Clamp),
        ];
        bitmap.wrap = [statement.choice("wrap", Wrap::Repeat, &wraps)?; 2];
        if statement.or("filter", "", Entry::text)? == "point" {
            bitmap.interpolation = Interpolation::Nearest;
        }
        let encoding =
            statement.or("encoding", if statement.flag("gamma", true)? { "sRGB" } else { "linear" }, Entry::text)?;
        let gamma = match encoding.strip_prefix("gamma").map(|gamma| gamma.trim().parse::<f32>()) {
            Some(Ok(gamma)) if POSITIVE.contains(&gamma.into()) => Some(gamma),
            None if ["sRGB", "linear"].contains(&encoding) => None,
            _ => return Err(statement.require("encoding")?.must_be("sRGB, linear, or a power such as `gamma 2.2`")),
        };
        bitmap.srgb = encoding == "sRGB";
        // As a number, pbrt 4 reads a picture's alpha unless that is 1 all over.
        let alpha = Texture::from(Bitmap { channel: Channel::Alpha, ..bitmap.clone() });
        let reads_alpha = is_number && !self.is_v3 && bitmap.texels.has_alpha() && alpha.mean().x < 1.0;
        let texture = match gamma {
            _ if reads_alpha => alpha,
            Some(gamma) => Texture::from(bitmap).mapped(move |value| value.powf(gamma)),
            None => bitmap.into(),
        };
        let texture = texture.scaled(Rgb::splat(statement.number("scale", 1.0, ANY)?));
        statement.ignore(&["maxanisotropy", "trilinear"]);
        Ok(if statement.flag("invert", false)? { Texture::mix(1.0.into(), 0.0.into(), texture) } else { texture })
    }
}
