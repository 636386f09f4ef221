//! Colours and textures: a number, three numbers, `#rrggbb`, a picture's path, a texture's name, or a table.

use glam::{Affine2, DVec2, Vec2};

use super::{Reader, look_up};
use crate::bsdf::{Bitmap, Channel, Checker, Interpolation, Rgb, Texture, Wrap};
use crate::scene::assets::Request;
use crate::scene::color;
use crate::scene::error::Result;
use crate::scene::files::Files;
use crate::scene::table::{ANY, Entry, Table, Value};
use crate::scene::vocabulary::WRAPS;

/// What a value stands for, which decides its range and whether a picture is taken as sRGB.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A reflectance.
    Color,
    Light,
    /// A number from 0 to 1.
    Share,
    Number,
    /// A height or a normal.
    Signed,
}

pub(super) fn constant(entry: &Entry, kind: Kind) -> Result<Rgb> {
    let hex = entry.as_text().and_then(color::from_hex);
    let color = hex.map_or_else(|| entry.vector().map(|vector| vector.as_vec3a()), Ok)?;
    match kind {
        Kind::Signed => Ok(color),
        _ if color.min_element() < 0.0 => Err(entry.must_be("0 or more")),
        Kind::Color if color.max_element() > 1.0 => {
            Err(entry.must_be("from 0 to 1, or an sRGB colour such as \"#ff8000\""))
        }
        Kind::Share if color.max_element() > 1.0 => Err(entry.must_be("from 0 to 1")),
        _ => Ok(color),
    }
}

fn is_picture(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(_, extension)| extension.starts_with(char::is_alphabetic))
}

/// The pictures named anywhere inside an entry.
pub(super) fn requests(entry: &Entry, files: &Files, found: &mut Vec<Request>) {
    match &entry.value {
        Value::Text(text) if is_picture(text) => found.extend(entry.path(files).map(Request::Texels)),
        Value::List(entries) | Value::Table(Table { entries, .. }) => {
            entries.iter().for_each(|inner| requests(inner, files, found));
        }
        _ => {}
    }
}

impl<'a> Reader<'a> {
    pub(super) fn texture(&mut self, owner: &'a Table, key: &'static str, default: f32, kind: Kind) -> Result<Texture> {
        owner.or(key, default.into(), |entry| self.texture_in(entry, kind))
    }

    pub(super) fn texture_in(&mut self, entry: &'a Entry, kind: Kind) -> Result<Texture> {
        self.parts.enter(std::ptr::from_ref(entry).addr(), &entry.origin)?;
        let texture = match &entry.value {
            Value::Text(text) if text.starts_with('#') => constant(entry, kind)?.into(),
            Value::Text(text) if is_picture(text) => self.bitmap(entry, kind)?.into(),
            Value::Text(_) if self.textures.is_empty() => {
                return Err(entry.must_be("a number, [red, green, blue], \"#rrggbb\", a picture's path or a texture"));
            }
            Value::Text(_) => self.texture_in(look_up(entry, "texture", &self.textures)?, kind)?,
            Value::Table(table) => self.texture_table(table, kind)?,
            _ => constant(entry, kind)?.into(),
        };
        self.parts.leave();
        Ok(texture)
    }

    fn texture_table(&mut self, table: &'a Table, kind: Kind) -> Result<Texture> {
        table.exclusive("checker", "image")?;
        let texture: Texture = if let Some(squares) = table.get("checker") {
            let [even, odd] = squares.list()? else { return Err(squares.must_be("two colours or textures")) };
            Checker { even: self.texture_in(even, kind)?, odd: self.texture_in(odd, kind)?, to_uv: to_uv(table)? }
                .into()
        } else {
            let plain = self.bitmap(table.require("image")?, kind)?;
            let wrap = table.choice("wrap", Wrap::Repeat, &WRAPS)?;
            let filters = [("bilinear", Interpolation::Bilinear), ("nearest", Interpolation::Nearest)];
            let channels = [
                ("rgb", Channel::Rgb),
                ("red", Channel::Red),
                ("green", Channel::Green),
                ("blue", Channel::Blue),
                ("alpha", Channel::Alpha),
            ];
            let bitmap = Bitmap {
                srgb: table.flag("srgb", plain.srgb)?,
                to_uv: to_uv(table)?,
                wrap: [wrap, table.choice("wrap_v", wrap, &WRAPS)?],
                interpolation: table.choice("filter", Interpolation::Bilinear, &filters)?,
                channel: table.choice("channel", Channel::Rgb, &channels)?,
                ..plain
            };
            bitmap.into()
        };
        let factor = table.or("factor", Rgb::ONE, |factor| constant(factor, kind))?;
        table.finish().map(|()| texture.scaled(factor))
    }

    fn bitmap(&mut self, file: &Entry, kind: Kind) -> Result<Bitmap> {
        let texels = self.assets.texels(&file.path(&self.assets.files)?).map_err(|error| file.error(error))?;
        Ok(Bitmap { srgb: matches!(kind, Kind::Color | Kind::Light), ..Bitmap::new(texels) })
    }
}

fn to_uv(table: &Table) -> Result<Affine2> {
    let pair = |key, default| table.or(key, default, |entry| Ok(DVec2::from(entry.numbers()?).as_vec2()));
    let angle = table.number("rotate", 0.0, ANY)?.to_radians();
    let steps = Affine2::from_scale_angle_translation(pair("tiles", Vec2::ONE)?, angle, pair("offset", Vec2::ZERO)?);
    let [a, b, c, d, e, f] = table.or("matrix", [1.0, 0.0, 0.0, 0.0, 1.0, 0.0], Entry::numbers)?;
    Ok(steps * Affine2::from_cols_array(&[a, d, b, e, c, f].map(|entry| entry as f32)))
}
