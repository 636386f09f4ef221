//! Pictures, and the textures that materials make of them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use glam::{Affine2, Vec2};
use gltf::json::extensions::texture::TextureTransform;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::data::{Data, Uri, item};
use super::json::extension;
use crate::bsdf::{Bitmap, Channel, Interpolation, Rgb, Texels, Texture, Wrap};
use crate::geometry::ATTRIBUTES;
use crate::scene::assets::{Assets, decode_texels};

/// A failure matters only to a material that uses the picture.
pub(super) type Images = Vec<Result<Arc<Texels>, String>>;

/// The image of a texture; `None` where only an extension that is not read gives one.
fn source(texture: &Value) -> Option<usize> {
    let webp = &texture["extensions"]["EXT_texture_webp"]["source"];
    texture["source"].as_u64().or(webp.as_u64()).map(|index| index as usize)
}

/// Adds the textures that a part of the materials names, but for the maps that paths have no need of.
fn named_textures(part: &Value, found: &mut Vec<usize>) {
    found.extend(part["index"].as_u64().map(|index| index as usize));
    let members = part.as_object().into_iter().flatten();
    let members = members.filter(|(key, _)| !["occlusionTexture", "thicknessTexture"].contains(&key.as_str()));
    members
        .map(|member| member.1)
        .chain(part.as_array().into_iter().flatten())
        .for_each(|inner| named_textures(inner, found));
}

/// Decodes the pictures in parallel.
pub(super) fn images(data: &Data, folder: &Path, assets: &mut Assets) -> Images {
    let used: HashSet<usize> = data.json["textures"].as_array().into_iter().flatten().filter_map(source).collect();
    let mut bytes = |(index, image): (usize, &gltf::json::Image)| match (&image.uri, image.buffer_view) {
        _ if !used.contains(&index) => Err(String::new()),
        (Some(uri), _) => match Uri::parse(uri, folder, &assets.files)? {
            Uri::Embedded(bytes) => Ok(Cow::Owned(bytes)),
            Uri::File(path) => assets.files.bytes(&path).map(Cow::Owned).map_err(|error| error.to_string()),
        },
        (None, Some(view)) => Ok(Cow::Borrowed(data.view(view)?.0)),
        (None, None) => Err(format!("image {index} has no source")),
    };
    let encoded: Vec<_> = data.root.images.iter().enumerate().map(&mut bytes).collect();
    let mut named = Vec::new();
    named_textures(&data.json["materials"], &mut named);
    let needed: HashSet<usize> =
        named.into_iter().filter_map(|texture| source(&data.json["textures"][texture])).collect();
    let decode = |(index, bytes): (usize, Result<Cow<[u8]>, String>)| {
        if !needed.contains(&index) {
            return Err(String::new());
        }
        let name = data.root.images[index].uri.as_deref().filter(|uri| !uri.starts_with("data:")).unwrap_or("embedded");
        decode_texels(&bytes?, name.as_ref()).map_err(|problem| format!("image {index} ({name}): {problem}"))
    };
    encoded.into_par_iter().enumerate().with_max_len(1).map(decode).collect()
}

/// The textures of one material.
pub(super) struct Textures<'a> {
    pub(super) json: &'a Value,
    pub(super) images: &'a Images,
    /// The sets of texture coordinates that they use, in the order of their first use.
    pub(super) uv_sets: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    index: usize,
    #[serde(default)]
    tex_coord: u32,
}

/// A number of an object, or its default.
pub(super) fn number(object: &Value, key: &str, default: f32) -> Result<f32, String> {
    let number = object.get(key).map_or(Some(default), |number| Some(number.as_f64()? as f32));
    number.filter(|number| number.is_finite()).ok_or_else(|| format!("its `{key}` is not a finite number"))
}

/// A colour or number of an object, which is not negative, or its default.
fn factor(object: &Value, key: &str, default: f32) -> Result<Rgb, String> {
    let Some(parts) = object.get(key).filter(|found| found.is_array()) else {
        return number(object, key, default).map(|number| Rgb::splat(number.max(0.0)));
    };
    let color =
        Vec::<f32>::deserialize(parts).ok().filter(|parts| parts.len() >= 3).map(|parts| Rgb::from_slice(&parts));
    let color = color.filter(|color| color.is_finite()).map(|color| color.max(Rgb::ZERO));
    color.ok_or_else(|| format!("its `{key}` is not a finite colour"))
}

impl Textures<'_> {
    /// An object's `NAMEFactor`, up to `most`, times its `NAMETexture`, which is sRGB.
    pub(super) fn color(&mut self, object: &Value, name: &str, default: f32, most: f32) -> Result<Texture, String> {
        let factor = factor(object, &format!("{name}Factor"), default)?.min(Rgb::splat(most));
        self.scaled(&object[format!("{name}Texture")], Channel::Rgb, true, factor)
    }

    /// An object's `NAMEFactor`, up to 1, times a channel of the texture that `info` names.
    pub(super) fn share(
        &mut self,
        object: &Value,
        name: &str,
        default: f32,
        info: &Value,
        channel: Channel,
    ) -> Result<Texture, String> {
        self.scaled(info, channel, false, factor(object, &format!("{name}Factor"), default)?.min(Rgb::ONE))
    }

    /// A normal map and its scale.
    pub(super) fn normals(&mut self, info: &Value) -> Result<Option<(Texture, f32)>, String> {
        let normals = self.scaled(info, Channel::Rgb, false, Rgb::ONE)?;
        Ok(normals.constant().is_none().then_some((normals, number(info, "scale", 1.0)?)))
    }

    /// `factor` times the texture that `info` names, if it does.
    pub(super) fn scaled(
        &mut self,
        info: &Value,
        channel: Channel,
        srgb: bool,
        factor: Rgb,
    ) -> Result<Texture, String> {
        if info.is_null() || factor == Rgb::ZERO {
            return Ok(factor.into());
        }
        let Info { index, mut tex_coord } =
            Info::deserialize(info).map_err(|cause| format!("a texture is not valid: {cause}"))?;
        let list = |name: &str| self.json[name].as_array().map_or(&[][..], Vec::as_slice);
        let texture = item(list("textures"), index, "texture")?;
        let Some(image) = source(texture) else { return Ok(factor.into()) };
        let mut bitmap =
            Bitmap { srgb, channel, scale: factor, ..Bitmap::new(item(self.images, image, "image")?.clone()?) };
        if let Some(sampler) = texture["sampler"].as_u64() {
            let sampler = item(list("samplers"), sampler as usize, "sampler")?;
            bitmap.wrap = ["wrapS", "wrapT"].map(|key| match sampler[key].as_u64().map(|mode| mode as u32) {
                Some(gltf::json::texture::CLAMP_TO_EDGE) => Wrap::Clamp,
                Some(gltf::json::texture::MIRRORED_REPEAT) => Wrap::Mirror,
                _ => Wrap::Repeat,
            });
            if sampler["magFilter"] == gltf::json::texture::NEAREST {
                bitmap.interpolation = Interpolation::Nearest;
            }
        }
        if let Some(transform) = extension::<TextureTransform>(info, "KHR_texture_transform")? {
            // The angle is counter-clockwise in the picture, where v runs down.
            let (scale, offset) = (Vec2::from(transform.scale.0), Vec2::from(transform.offset.0));
            bitmap.to_uv = Affine2::from_scale_angle_translation(scale, -transform.rotation.0, offset);
            tex_coord = transform.tex_coord.unwrap_or(tex_coord);
        }
        let slot = self.uv_sets.iter().position(|&set| set == tex_coord).unwrap_or_else(|| {
            self.uv_sets.push(tex_coord);
            self.uv_sets.len() - 1
        });
        match slot {
            0 => Ok(bitmap.into()),
            1..ATTRIBUTES => Ok(Texture::from(bitmap).on_uv_set(slot)),
            _ => Err(format!("it uses over {ATTRIBUTES} sets of texture coordinates")),
        }
    }
}
