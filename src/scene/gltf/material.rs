//! Materials and their textures.

use std::sync::Arc;

use glam::{Affine2, Vec2};
use gltf::json::extensions::texture::TextureTransform;
use gltf::json::material::AlphaMode;
use gltf::json::texture::{Info, MagFilter, WrappingMode};
use gltf::json::validation::Checked;
use gltf::json::{Index, Root};

use super::data::{item, valid};
use crate::bsdf::{
    Bitmap, Channel, Interpolation, Material, MetallicRoughness, NormalConvention, Rgb, Texels, Texture, Wrap,
};
use crate::scene::Emission;

/// A material before it meets a mesh, whose tangents and colours it depends on.
pub(super) struct Look {
    pub(super) name: String,
    surface: MetallicRoughness,
    normals: Option<(Texture, f32)>,
    /// Opacity, and its cutoff.
    mask: Option<(Texture, Option<f32>)>,
    pub(super) emission: Option<Emission>,
    pub(super) double_sided: bool,
    /// The sets of texture coordinates that its textures use, the base colour's first.
    pub(super) uv_sets: Vec<u32>,
}

struct Textures<'a> {
    root: &'a Root,
    images: &'a [Result<Arc<Texels>, String>],
    uv_sets: Vec<u32>,
}

impl Look {
    pub(super) fn read(
        root: &Root,
        material: &gltf::json::Material,
        images: &[Result<Arc<Texels>, String>],
    ) -> Result<Self, String> {
        let mut textures = Textures { root, images, uv_sets: Vec::new() };
        let (pbr, extensions) = (&material.pbr_metallic_roughness, material.extensions.clone().unwrap_or_default());
        let share = |factor: f32| Rgb::splat(factor.clamp(0.0, 1.0));
        let [red, green, blue, alpha] = pbr.base_color_factor.0.map(|factor| factor.clamp(0.0, 1.0));
        let transmission = extensions.transmission.unwrap_or_default();
        let surface = MetallicRoughness {
            base_color: textures.slot(&pbr.base_color_texture, Channel::Rgb, Rgb::new(red, green, blue))?,
            metallic: textures.slot(&pbr.metallic_roughness_texture, Channel::Blue, share(pbr.metallic_factor.0))?,
            roughness: textures.slot(&pbr.metallic_roughness_texture, Channel::Green, share(pbr.roughness_factor.0))?,
            transmission: textures.slot(
                &transmission.transmission_texture,
                Channel::Red,
                share(transmission.transmission_factor.0),
            )?,
            // An index of 0 stands for infinity.
            ior: extensions.ior.map_or(1.5, |ior| if ior.ior.0 == 0.0 { 1000.0 } else { ior.ior.0.clamp(1.0, 1000.0) }),
        };
        let strength = extensions.emissive_strength.map_or(1.0, |strength| strength.emissive_strength.0);
        let radiance = (Rgb::from(material.emissive_factor.0) * strength).max(Rgb::ZERO);
        if !radiance.is_finite() {
            return Err("its emission is not finite".into());
        }
        let radiance = textures.slot(&material.emissive_texture, Channel::Rgb, radiance)?;
        let double_sided = material.double_sided;
        let emission =
            (radiance.constant() != Some(Rgb::ZERO)).then_some(Emission { radiance, two_sided: double_sided });

        let normals = material.normal_texture.as_ref().map(|normals| {
            let transform =
                normals.extensions.as_ref().and_then(|extensions| extensions.others.get("KHR_texture_transform"));
            let transform = transform.and_then(|json| serde_json::from_value(json.clone()).ok());
            let bitmap = textures.bitmap(normals.index, normals.tex_coord, transform.as_ref())?;
            Ok::<_, String>(bitmap.map(|bitmap| (Bitmap { srgb: false, ..bitmap }.into(), normals.scale)))
        });
        let mut opacity = || textures.slot(&pbr.base_color_texture, Channel::Alpha, Rgb::splat(alpha));
        let mask = match valid(&material.alpha_mode, "alpha mode")? {
            AlphaMode::Opaque => None,
            AlphaMode::Mask => Some((opacity()?, Some(material.alpha_cutoff.map_or(0.5, |cutoff| cutoff.0)))),
            AlphaMode::Blend => Some((opacity()?, None)),
        };
        let name = material.name.clone().unwrap_or_else(|| "default".into());
        Ok(Self {
            name,
            surface,
            normals: normals.transpose()?.flatten(),
            mask,
            emission,
            double_sided,
            uv_sets: textures.uv_sets,
        })
    }

    /// Only the camera culls a back face. To other rays it looks like the front.
    pub(super) fn material(&self, has_tangents: bool, paint: Option<Texture>) -> Material {
        let mut surface = self.surface.clone();
        if let Some(paint) = paint {
            surface.base_color = match (paint.constant(), surface.base_color.constant()) {
                (Some(tint), _) => surface.base_color.scaled(tint),
                (None, tint) => paint.scaled(tint.unwrap_or(Rgb::ONE)),
            };
        }
        let mut material = Material::MetallicRoughness(Arc::new(surface));
        if let Some((normals, scale)) = self.normals.clone() {
            let convention = NormalConvention::Gltf { scale, flip_green: !has_tangents };
            material = Material::NormalMap { normals, convention, material: Arc::new(material) };
        }
        match self.mask.clone() {
            Some((opacity, cutoff)) => Material::Mask { opacity, cutoff, material: Arc::new(material.two_sided()) },
            None => material.two_sided(),
        }
    }
}

impl Textures<'_> {
    /// A factor times a texture. Only colours are sRGB.
    fn slot(&mut self, info: &Option<Info>, channel: Channel, factor: Rgb) -> Result<Texture, String> {
        let Some(info) = info.as_ref().filter(|_| factor != Rgb::ZERO) else { return Ok(factor.into()) };
        let transform = info.extensions.as_ref().and_then(|extensions| extensions.texture_transform.as_ref());
        let bitmap = self.bitmap(info.index, info.tex_coord, transform)?;
        Ok(bitmap.map_or(factor.into(), |bitmap| {
            Bitmap { srgb: channel == Channel::Rgb, channel, scale: factor, ..bitmap }.into()
        }))
    }

    /// `None` where only an extension gives the picture.
    fn bitmap(
        &mut self,
        index: Index<gltf::json::Texture>,
        uv_set: u32,
        transform: Option<&TextureTransform>,
    ) -> Result<Option<Bitmap>, String> {
        let texture = item(&self.root.textures, index.value(), "texture")?;
        if texture.source.value() == u32::MAX as usize {
            return Ok(None);
        }
        let mut bitmap = Bitmap::new(item(self.images, texture.source.value(), "image")?.clone()?);
        if let Some(sampler) = texture.sampler {
            let sampler = item(&self.root.samplers, sampler.value(), "sampler")?;
            bitmap.wrap = [sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
                Checked::Valid(WrappingMode::ClampToEdge) => Wrap::Clamp,
                Checked::Valid(WrappingMode::MirroredRepeat) => Wrap::Mirror,
                _ => Wrap::Repeat,
            });
            if sampler.mag_filter == Some(Checked::Valid(MagFilter::Nearest)) {
                bitmap.interpolation = Interpolation::Nearest;
            }
        }
        if let Some(TextureTransform { offset, rotation, scale, .. }) = transform {
            // The angle is counter-clockwise in the picture, where v runs down.
            bitmap.to_uv =
                Affine2::from_scale_angle_translation(Vec2::from(scale.0), -rotation.0, Vec2::from(offset.0));
        }
        self.uv_sets.push(transform.and_then(|transform| transform.tex_coord).unwrap_or(uv_set));
        Ok(Some(bitmap))
    }
}
