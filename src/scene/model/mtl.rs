//! The materials of an OBJ file. Models travel without some of their files, so a missing one is only a notice.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::mtl_lines::{self, Definition, Map};
use crate::bsdf::{
    Bitmap, Channel, Conductor, Dielectric, Layered, Material, MetallicRoughness, NormalConvention, Phong, Rgb, Texels,
    Texture, Wrap,
};
use crate::scene::Emission;
use crate::scene::assets::{Assets, Request};

/// The height of a white bump texel, as a share of the model's size. The format gives it no unit.
const BUMP_HEIGHT: f32 = 0.002;

#[derive(Default)]
pub(super) struct Library(HashMap<String, Definition>);

pub(super) fn texels_or_notice(path: &Path, assets: &mut Assets) -> Option<Arc<Texels>> {
    assets.texels(path).inspect_err(|error| assets.notice(format!("a texture is left out: {error}"))).ok()
}

impl Library {
    pub(super) fn read(lines: &[String], folder: &Path, assets: &mut Assets) -> Self {
        let mut paths = Vec::new();
        for line in lines {
            // One name with spaces, or several names.
            let whole = assets.files.find(folder, line.trim_matches('"'));
            let several: Vec<_> = line.split_whitespace().map(|name| assets.files.find(folder, name)).collect();
            paths.extend(if whole.exists() || !several.iter().any(|path| path.exists()) {
                vec![whole]
            } else {
                several
            });
        }
        paths.sort();
        paths.dedup();
        let mut library = Self::default();
        for path in paths {
            match assets.files.text(&path) {
                Ok(text) => library.0.extend(mtl_lines::parse(&text, &path, assets)),
                Err(error) => assets.notice(format!("materials are left out: {error}")),
            }
        }
        let maps = library.0.values().flat_map(|definition| definition.maps.values());
        assets.preload(maps.map(|map| Request::Texels(map.path.clone())));
        library
    }

    pub(super) fn material(
        &self,
        name: &str,
        model_size: f32,
        assets: &mut Assets,
    ) -> Option<(Material, Option<Emission>)> {
        if !self.0.contains_key(name) && !self.0.is_empty() && !name.is_empty() {
            assets.notice(format!("no MTL file defines the material `{name:.60}`, so it is grey"));
        }
        let definition = self.0.get(name)?;
        let radiance = definition.texture("ke", "map_ke", 0.0, f32::MAX, assets);
        let emission = (radiance.constant() != Some(Rgb::ZERO)).then_some(Emission { radiance, two_sided: false });
        Some((definition.material(model_size, assets), emission))
    }
}

impl Map {
    /// `is_mask` reads the alpha channel, if the picture has one and no option names another.
    fn texture(&self, srgb: bool, is_mask: bool, assets: &mut Assets) -> Option<Texture> {
        let texels = texels_or_notice(&self.path, assets)?;
        let channel = self.channel.unwrap_or(if is_mask && texels.has_alpha() { Channel::Alpha } else { Channel::Rgb });
        let wrap = [if self.clamp { Wrap::Clamp } else { Wrap::Repeat }; 2];
        let plain = Bitmap { srgb, to_uv: self.to_uv, wrap, channel, ..Bitmap::new(texels) };
        Some(Texture::mix(self.base.into(), (self.base + self.gain).into(), plain.into()))
    }
}

impl Definition {
    fn number(&self, key: &str) -> Option<f32> {
        self.numbers.get(key).map(|color| color.element_sum() / 3.0)
    }

    /// A value times its map. Exporters write a value of 0 beside a map to mean the map alone.
    fn texture(&self, key: &str, map: &str, default: f32, most: f32, assets: &mut Assets) -> Texture {
        let value = self.numbers.get(key).map(|value| value.min(Rgb::splat(most)));
        match self.maps.get(map).and_then(|map| map.texture(key.starts_with('k'), false, assets)) {
            Some(texture) => texture.scaled(value.filter(|&value| value != Rgb::ZERO).unwrap_or(Rgb::ONE)),
            None => value.unwrap_or(Rgb::splat(default)).into(),
        }
    }

    fn material(&self, model_size: f32, assets: &mut Assets) -> Material {
        let diffuse = self.texture("kd", "map_kd", 0.6, 1.0, assets);
        let specular = self.texture("ks", "map_ks", 0.0, 1.0, assets);
        let opacity =
            self.number("d").or(self.number("tr").filter(|&clear| clear < 1.0).map(|clear| 1.0 - clear)).unwrap_or(1.0);
        let (model, ior) =
            (self.number("illum").unwrap_or(2.0) as u32, self.number("ni").unwrap_or(1.5).clamp(1.0, 10.0));
        let has = |keys: [&str; 2]| self.numbers.contains_key(keys[0]) || self.maps.contains_key(keys[1]);
        let is_layered = ["pc", "ps"].iter().any(|key| self.number(key).is_some_and(|strength| strength > 0.0));
        // Maya writes model 4 with a white filter for what is opaque.
        let filter = self.numbers.get("tf").copied();
        let is_filter =
            diffuse.is(0.0) && filter.is_some_and(|filter| model == 6 || matches!(model, 4 | 9) && filter != Rgb::ONE);
        if model == 7 || model == 6 && opacity < 1.0 && ior > 1.0 || is_filter {
            let (reflectance, transmittance) = (1.0.into(), filter.unwrap_or(Rgb::ONE).into());
            if model == 4 || model == 9 {
                return Material::ThinDielectric { eta: ior, reflectance, transmittance };
            }
            return Material::Dielectric(Dielectric { eta: ior, transmittance, ..Dielectric::default() });
        }
        let mut material = if has(["pr", "map_pr"]) || has(["pm", "map_pm"]) || is_layered {
            let base = MetallicRoughness {
                base_color: diffuse,
                metallic: self.texture("pm", "map_pm", 0.0, 1.0, assets),
                roughness: self.texture("pr", "map_pr", 0.5, 1.0, assets),
                ior,
                ..MetallicRoughness::default()
            };
            let layered = Layered {
                clearcoat: self.texture("pc", "map_pc", 0.0, 1.0, assets),
                clearcoat_roughness: self.texture("pcr", "map_pcr", 0.0, 1.0, assets),
                sheen_color: self.texture("ps", "map_ps", 0.0, 1.0, assets),
                sheen_roughness: 0.5.into(),
                anisotropy: self.number("aniso").unwrap_or(0.0).min(1.0),
                anisotropy_rotation: self.number("anisor").unwrap_or(0.0) * std::f32::consts::TAU,
                flip_green: true,
                ..Layered::new(base)
            };
            layered.into()
        } else if model < 2 || specular.constant() == Some(Rgb::ZERO) {
            Material::diffuse(diffuse)
        } else if matches!(model, 3 | 5) && diffuse.constant().is_some_and(|color| color.max_element() < 0.05) {
            Material::Conductor(Conductor { reflectance: specular, ..Conductor::default() })
        } else {
            let exponent = self.number("ns").unwrap_or(30.0).min(1e6);
            let varied = self.maps.get("map_ns").and_then(|map| map.texture(false, false, assets));
            let exponent = varied.map_or(exponent.into(), |varied| varied.scaled(Rgb::splat(exponent)));
            Material::Phong(Phong { diffuse, specular, exponent }.conserving())
        };
        if let Some(map) = ["norm", "map_bump", "bump", "disp"].iter().find_map(|key| self.maps.get(key))
            && let Some(texture) = map.texture(false, false, assets)
        {
            // Blender writes normal maps under the bump keyword. They are mostly blue, and heights are grey.
            let (mean, inner) = (texture.mean(), Arc::new(material));
            material = if self.maps.contains_key("norm") || mean.z > mean.x.max(mean.y) + 0.25 {
                let convention = NormalConvention::Gltf { scale: map.multiplier, flip_green: true };
                Material::NormalMap { normals: texture, convention, material: inner }
            } else {
                Material::Bump {
                    height: texture.scaled(Rgb::splat(BUMP_HEIGHT * model_size * map.multiplier)),
                    material: inner,
                }
            };
        }
        let opacity = match self.maps.get("map_d").and_then(|map| map.texture(false, true, assets)) {
            Some(texture) if opacity > 0.0 => texture.scaled(Rgb::splat(opacity.min(1.0))),
            Some(texture) => texture,
            None if opacity < 1.0 => opacity.into(),
            None => return material.two_sided(),
        };
        Material::Mask { opacity, cutoff: None, material: Arc::new(material.two_sided()) }
    }
}
