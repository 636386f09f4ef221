//! The materials of an OBJ file. Models travel without some of their files, so a missing one is only a notice.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{Affine2, Vec2};

use crate::bsdf::{
    Bitmap, Channel, Conductor, Dielectric, Material, MetallicRoughness, NormalConvention, Phong, Rgb, Texels, Texture,
    Wrap,
};
use crate::scene::assets::{Assets, Request};
use crate::scene::error::{Result, SceneError};
use crate::scene::{Emission, files};

const NUMBERS: [&str; 10] = ["kd", "ks", "ke", "ns", "ni", "d", "tr", "illum", "pr", "pm"];
const MAPS: [&str; 9] = ["map_kd", "map_ks", "map_ke", "map_d", "map_pr", "map_pm", "map_bump", "bump", "norm"];
/// The height of a white bump texel, as a share of the model's size. The format gives it no unit.
const BUMP_HEIGHT: f32 = 0.002;

#[derive(Default)]
pub(super) struct Library(HashMap<String, Definition>);

#[derive(Default)]
struct Definition {
    numbers: HashMap<&'static str, Rgb>,
    maps: HashMap<&'static str, Map>,
}

struct Map {
    path: PathBuf,
    to_uv: Affine2,
    clamp: bool,
    multiplier: f32,
}

pub(super) fn texels_or_notice(path: &Path, assets: &mut Assets) -> Option<Arc<Texels>> {
    assets.texels(path).inspect_err(|error| assets.notice(format!("a texture is left out: {error}"))).ok()
}

impl Library {
    pub(super) fn read(lines: &[String], folder: &Path, assets: &mut Assets) -> Result<Self> {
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
                Ok(text) => library.parse(&text, &path, assets)?,
                Err(error) => assets.notice(format!("materials are left out: {error}")),
            }
        }
        let maps = library.0.values().flat_map(|definition| definition.maps.values());
        assets.preload(maps.map(|map| Request::Texels(map.path.clone())));
        Ok(library)
    }

    fn parse(&mut self, text: &str, path: &Path, assets: &Assets) -> Result<()> {
        let mut current = None;
        for (index, line) in text.lines().enumerate() {
            for statement in line.split('\r') {
                let (keyword, rest) = split_word(statement);
                let among =
                    |names: &[&'static str]| names.iter().copied().find(|name| name.eq_ignore_ascii_case(keyword));
                if keyword.eq_ignore_ascii_case("newmtl") {
                    current = Some(self.0.entry(rest.into()).insert_entry(Definition::default()).into_mut());
                } else if let (Some(definition), Some(key)) = (&mut current, among(&NUMBERS)) {
                    let words = rest.split('#').next().unwrap_or_default().split_whitespace();
                    let numbers: Option<Vec<f32>> = words.filter(|word| *word != "-halo").map(number).collect();
                    let color = match numbers.as_deref() {
                        Some(&[grey]) => Rgb::splat(grey),
                        Some(&[red, green, blue, ..]) => Rgb::new(red, green, blue),
                        _ => {
                            let problem = format!("line {}: `{keyword}` needs one finite number, or three", index + 1);
                            return Err(SceneError::file(path, problem));
                        }
                    };
                    definition.numbers.insert(key, color.max(Rgb::ZERO));
                } else if let (Some(definition), Some(key), false) = (&mut current, among(&MAPS), rest.is_empty()) {
                    definition.maps.insert(key, Map::parse(rest, files::folder_of(path), assets));
                }
            }
        }
        Ok(())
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

fn split_word(text: &str) -> (&str, &str) {
    text.trim().split_once(char::is_whitespace).map_or((text.trim(), ""), |(word, rest)| (word, rest.trim()))
}

fn number(word: &str) -> Option<f32> {
    word.replace(',', ".").parse().ok().filter(|number: &f32| number.is_finite())
}

impl Map {
    /// Options, then a path that may have spaces.
    fn parse(mut text: &str, folder: &Path, assets: &Assets) -> Self {
        let (mut scale, mut offset, mut clamp, mut multiplier) = (Vec2::ONE, Vec2::ZERO, false, 1.0);
        while text.starts_with('-') && !split_word(text).1.is_empty() {
            let (option, rest) = split_word(text);
            let first;
            (first, text) = split_word(rest);
            let mut numbers = Vec::from_iter(number(first));
            while let Some(more) = number(split_word(text).0).filter(|_| ["-s", "-o", "-t", "-mm"].contains(&option)) {
                numbers.push(more);
                text = split_word(text).1;
            }
            let pair = |default| Vec2::from([0, 1].map(|axis| numbers.get(axis).copied().unwrap_or(default)));
            match option {
                "-s" => scale = pair(1.0),
                "-o" => offset = pair(0.0),
                "-bm" => multiplier = pair(1.0).x,
                "-clamp" => clamp = first == "on",
                _ => {}
            }
        }
        // The options speak of the file's own v, which runs up the picture.
        let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
        let to_uv = flip * Affine2::from_scale_angle_translation(scale, 0.0, offset) * flip;
        Self { path: assets.files.find(folder, text.trim_matches('"')), to_uv, clamp, multiplier }
    }

    fn bitmap(&self, srgb: bool, assets: &mut Assets) -> Option<Bitmap> {
        let wrap = [if self.clamp { Wrap::Clamp } else { Wrap::Repeat }; 2];
        Some(Bitmap { srgb, to_uv: self.to_uv, wrap, ..Bitmap::new(texels_or_notice(&self.path, assets)?) })
    }
}

impl Definition {
    fn number(&self, key: &str) -> Option<f32> {
        self.numbers.get(key).map(|color| color.element_sum() / 3.0)
    }

    /// A value times its map. Exporters write a value of 0 beside a map to mean the map alone.
    fn texture(&self, key: &str, map: &str, default: f32, most: f32, assets: &mut Assets) -> Texture {
        let value = self.numbers.get(key).map(|value| value.min(Rgb::splat(most)));
        match self.maps.get(map).and_then(|map| map.bitmap(key.starts_with('k'), assets)) {
            Some(bitmap) => {
                Bitmap { scale: value.filter(|&value| value != Rgb::ZERO).unwrap_or(Rgb::ONE), ..bitmap }.into()
            }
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
        if model == 7 || model == 6 && opacity < 1.0 && ior > 1.0 {
            return Material::Dielectric(Dielectric { eta: ior, ..Dielectric::default() });
        }
        let mut material = if has(["pr", "map_pr"]) || has(["pm", "map_pm"]) {
            Material::MetallicRoughness(Arc::new(MetallicRoughness {
                base_color: diffuse,
                metallic: self.texture("pm", "map_pm", 0.0, 1.0, assets),
                roughness: self.texture("pr", "map_pr", 0.5, 1.0, assets),
                ior,
                ..MetallicRoughness::default()
            }))
        } else if model < 2 || specular.constant() == Some(Rgb::ZERO) {
            Material::diffuse(diffuse)
        } else if matches!(model, 3 | 5) && diffuse.constant().is_some_and(|color| color.max_element() < 0.05) {
            Material::Conductor(Conductor { reflectance: specular, ..Conductor::default() })
        } else {
            Material::Phong(
                Phong { diffuse, specular, exponent: self.number("ns").unwrap_or(30.0).min(1e6).into() }.conserving(),
            )
        };
        if let Some(map) = ["norm", "map_bump", "bump"].iter().find_map(|key| self.maps.get(key))
            && let Some(texture) = map.bitmap(false, assets).map(Texture::from)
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
        let opacity = match self.maps.get("map_d").and_then(|map| map.bitmap(false, assets)) {
            Some(bitmap) if bitmap.texels.has_alpha() => Bitmap { channel: Channel::Alpha, ..bitmap }.into(),
            Some(bitmap) => bitmap.into(),
            None if opacity < 1.0 => opacity.into(),
            None => return material.two_sided(),
        };
        Material::Mask { opacity, cutoff: None, material: Arc::new(material.two_sided()) }
    }
}
