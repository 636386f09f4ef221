//! Materials, with their extensions.

use std::sync::Arc;

use serde_json::Value;

use super::texture::{Images, Textures, number};
use crate::bsdf::{Channel, Layered, Material, MetallicRoughness, NormalConvention, Rgb, Texture};
use crate::medium::Medium;
use crate::scene::Emission;

/// A material before it meets a mesh, whose tangents and colours it depends on.
pub(super) struct Template {
    pub(super) name: String,
    pub(super) surface: Layered,
    /// What absorbs light inside it.
    pub(super) medium: Option<Arc<Medium>>,
    normals: Option<(Texture, f32)>,
    /// Opacity, and its cutoff.
    mask: Option<(Texture, Option<f32>)>,
    radiance: Texture,
    /// Whether it shows its base colour whatever the light.
    pub(super) is_unlit: bool,
    pub(super) double_sided: bool,
    /// The sets of texture coordinates that its textures use. The first is the mesh's own.
    pub(super) uv_sets: Vec<u32>,
}

/// White light has the attenuation colour once it has gone the attenuation distance.
fn attenuation(volume: &Value) -> Result<Option<Arc<Medium>>, String> {
    let Some(distance) = volume["attenuationDistance"].as_f64() else { return Ok(None) };
    if distance <= 0.0 {
        return Err("its `attenuationDistance` must be above 0".into());
    }
    let left = |channel: usize| volume["attenuationColor"][channel].as_f64().unwrap_or(1.0).clamp(1e-30, 1.0);
    let extinction = Rgb::from([0, 1, 2].map(|channel| (left(channel).ln().abs() / distance).min(1e20) as f32));
    Ok((extinction != Rgb::ZERO).then(|| Arc::new(Medium { extinction, ..Medium::default() })))
}

impl Template {
    pub(super) fn read(json: &Value, material: &Value, images: &Images) -> Result<Self, String> {
        let mut textures = Textures { json, images, uv_sets: Vec::new() };
        let extension = |name: &str| &material["extensions"][format!("KHR_materials_{name}")];
        // Tangents, and the search for a lamp's bright parts, go by the first set.
        let normals = textures.normals(&material["normalTexture"])?;
        let strength = number(extension("emissive_strength"), "emissiveStrength", 1.0)?.max(0.0);
        let radiance = textures.color(material, "emissive", 0.0, f32::MAX)?.scaled(Rgb::splat(strength));
        if radiance.constant().is_some_and(|radiance| !radiance.is_finite()) {
            return Err("its emission is not finite".into());
        }

        let (glossy, metallic) = (extension("pbrSpecularGlossiness"), &material["pbrMetallicRoughness"]);
        let (colors, name) = if glossy.is_null() { (metallic, "baseColor") } else { (glossy, "diffuse") };
        let base_color = textures.color(colors, name, 1.0, 1.0)?;
        let surface = match glossy {
            Value::Null => layers(&mut textures, material, base_color)?,
            _ => specular_glossiness(&mut textures, glossy, base_color)?,
        };
        let alpha =
            Rgb::splat(colors[format!("{name}Factor")][3].as_f64().map_or(1.0, |alpha| alpha.clamp(0.0, 1.0) as f32));
        let mut opacity = || textures.scaled(&colors[format!("{name}Texture")], Channel::Alpha, false, alpha);
        let mask = match material["alphaMode"].as_str().unwrap_or("OPAQUE") {
            "OPAQUE" => None,
            "MASK" => Some((opacity()?, Some(number(material, "alphaCutoff", 0.5)?))),
            "BLEND" => Some((opacity()?, None)),
            _ => return Err("it has an unknown alpha mode".into()),
        };
        Ok(Self {
            name: material["name"].as_str().unwrap_or("default").into(),
            // The coat keeps back what it reflects.
            radiance: radiance.scaled(1.0 - 0.04 * surface.clearcoat.constant().unwrap_or(Rgb::ZERO)),
            medium: attenuation(extension("volume"))?
                .filter(|_| surface.is_solid && !surface.base.transmission.is(0.0)),
            surface,
            normals,
            mask,
            is_unlit: !extension("unlit").is_null(),
            double_sided: material["doubleSided"] == true,
            uv_sets: textures.uv_sets,
        })
    }

    /// On a mesh with or without tangents and colours. Only the camera culls a back face; to other rays it looks like the
    /// front.
    pub(super) fn finish(&self, has_tangents: bool, has_colors: bool, is_unlit: bool) -> (Material, Option<Emission>) {
        let painted = |texture: &Texture, channel| match has_colors {
            true => texture.clone().times(Texture::attribute(0, channel)),
            false => texture.clone(),
        };
        let mut surface = Layered { flip_green: !has_tangents, ..self.surface.clone() };
        surface.base.base_color = painted(&surface.base.base_color, Channel::Rgb);
        let has_inside = surface.is_solid && !surface.base.transmission.is(0.0);
        let radiance = if is_unlit { surface.base.base_color.clone() } else { self.radiance.clone() };
        let mut material = if is_unlit { Material::diffuse(0.0) } else { surface.into() };
        if let Some((normals, scale)) = self.normals.clone() {
            let convention = NormalConvention::Gltf { scale, flip_green: !has_tangents };
            material = Material::NormalMap { normals, convention, material: Arc::new(material) };
        }
        material = if has_inside { material } else { material.two_sided() };
        if let Some((opacity, cutoff)) = &self.mask {
            material = Material::Mask {
                opacity: painted(opacity, Channel::Alpha),
                cutoff: *cutoff,
                material: Arc::new(material),
            };
        }
        (material, (!radiance.is(0.0)).then_some(Emission { radiance, two_sided: self.double_sided }))
    }
}

fn specular_glossiness(textures: &mut Textures, glossy: &Value, base_color: Texture) -> Result<Layered, String> {
    let both = &glossy["specularGlossinessTexture"];
    let specular =
        textures.color(glossy, "specular", 1.0, 1.0)?.times(textures.scaled(both, Channel::Rgb, true, Rgb::ONE)?);
    let roughness =
        Texture::mix(1.0.into(), 0.0.into(), textures.share(glossy, "glossiness", 1.0, both, Channel::Alpha)?);
    let base = MetallicRoughness { base_color, metallic: 0.0.into(), roughness, ..MetallicRoughness::default() };
    Ok(Layered::with_reflectance(base, specular))
}

fn layers(textures: &mut Textures, material: &Value, base_color: Texture) -> Result<Layered, String> {
    let names = [
        "transmission",
        "ior",
        "specular",
        "clearcoat",
        "sheen",
        "anisotropy",
        "iridescence",
        "diffuse_transmission",
        "volume",
    ];
    let [clear, ior, specular, coat, sheen, anisotropy, film, translucent, volume] =
        names.map(|name| &material["extensions"][format!("KHR_materials_{name}")]);
    let pbr = &material["pbrMetallicRoughness"];
    let base = MetallicRoughness {
        base_color,
        metallic: textures.share(pbr, "metallic", 1.0, &pbr["metallicRoughnessTexture"], Channel::Blue)?,
        roughness: textures.share(pbr, "roughness", 1.0, &pbr["metallicRoughnessTexture"], Channel::Green)?,
        transmission: textures.share(clear, "transmission", 0.0, &clear["transmissionTexture"], Channel::Red)?,
        ior: match number(ior, "ior", 1.5)? {
            // It stands for infinity.
            0.0 => 1000.0,
            ior => ior.clamp(1.0, 1000.0),
        },
    };
    let mut layered = Layered::new(base);
    let mut share = |object: &Value, name: &str, default, channel| {
        textures.share(object, name, default, &object[format!("{name}Texture")], channel)
    };
    layered.specular = share(specular, "specular", 1.0, Channel::Alpha)?;
    layered.clearcoat = share(coat, "clearcoat", 0.0, Channel::Red)?;
    layered.clearcoat_roughness = share(coat, "clearcoatRoughness", 0.0, Channel::Green)?;
    layered.sheen_roughness = share(sheen, "sheenRoughness", 0.0, Channel::Alpha)?;
    layered.iridescence = share(film, "iridescence", 0.0, Channel::Red)?;
    layered.diffuse_transmission = share(translucent, "diffuseTransmission", 0.0, Channel::Alpha)?;
    let thickness = share(film, "iridescenceThickness", 1.0, Channel::Green)?;
    let (least, most) =
        (number(film, "iridescenceThicknessMinimum", 100.0)?, number(film, "iridescenceThicknessMaximum", 400.0)?);
    let map = textures.scaled(&anisotropy["anisotropyTexture"], Channel::Rgb, false, Rgb::ONE)?;
    Ok(Layered {
        specular_color: textures.color(specular, "specularColor", 1.0, f32::MAX)?,
        clearcoat_normals: textures.normals(&coat["clearcoatNormalTexture"])?,
        sheen_color: textures.color(sheen, "sheenColor", 0.0, 1.0)?,
        anisotropy: number(anisotropy, "anisotropyStrength", 0.0)?.clamp(0.0, 1.0),
        anisotropy_rotation: number(anisotropy, "anisotropyRotation", 0.0)?,
        anisotropy_map: if map.constant().is_some() { layered.anisotropy_map.clone() } else { map },
        iridescence_ior: number(film, "iridescenceIor", 1.3)?.clamp(1.0, 1000.0),
        iridescence_thickness: Texture::mix(least.into(), most.into(), thickness),
        diffuse_transmission_color: textures.color(translucent, "diffuseTransmissionColor", 1.0, 1.0)?,
        is_solid: number(volume, "thicknessFactor", 0.0)? > 0.0,
        ..layered
    })
}
