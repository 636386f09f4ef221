//! `Material` and `MakeNamedMaterial`: those of pbrt 4, and what all have in common.

use std::sync::Arc;

use super::{Reader, unsupported};
use crate::bsdf::{
    Bitmap, Coat, Conductor, Dielectric, Distribution, Layered, Material, Metal, MetallicRoughness, NormalConvention,
    Plastic, Rgb, Roughness, Texture, Translucent,
};
use crate::scene::error::Result;
use crate::scene::parts::Parts;
use crate::scene::table::{Entry, Table};

const KINDS: [&str; 18] = [
    "diffuse",
    "coateddiffuse",
    "conductor",
    "coatedconductor",
    "dielectric",
    "thindielectric",
    "diffusetransmission",
    "mix",
    "interface",
    "matte",
    "plastic",
    "substrate",
    "uber",
    "metal",
    "mirror",
    "glass",
    "translucent",
    "disney",
];

impl<'a> Reader<'a> {
    /// The index of the current material.
    pub(super) fn material_index(&mut self) -> Result<usize> {
        let statement = self.state.material;
        if let Some(&index) = self.materials.get(&statement.map(std::ptr::from_ref)) {
            return Ok(index);
        }
        let (name, material) = match statement {
            None => ("default".into(), Material::default().two_sided()),
            Some(statement) => {
                let numbered = format!("{}-{}", statement.kind, self.draft.scene.materials.len());
                let name = if statement.tag == "Material" { numbered } else { statement.kind.clone() };
                (name, self.material(statement, &mut Parts::default())?)
            }
        };
        let index = self.draft.scene.add_material(name, material);
        self.materials.insert(statement.map(std::ptr::from_ref), index);
        Ok(index)
    }

    fn material(&mut self, statement: &'a Table, parts: &mut Parts) -> Result<Material> {
        parts.enter(std::ptr::from_ref(statement).addr(), &statement.origin)?;
        let kind = if statement.tag == "Material" { &statement.kind } else { statement.require("type")?.text()? };
        let mut material = match kind {
            "" | "none" | "interface" => Material::Mask { opacity: 0.0.into(), cutoff: None, material: Arc::default() },
            "mix" => self.mix(statement, parts)?,
            _ => match self.model(statement, kind)? {
                Some(material) => material,
                None => self.model_v3(statement, kind)?.ok_or_else(|| unsupported(statement, kind, &KINDS))?,
            },
        };
        let has_sides = material.is_transparent() || kind == "mix";
        if let Some(file) = statement.get("normalmap") {
            let normals = Bitmap { srgb: false, ..self.bitmap(file)? }.into();
            let convention = NormalConvention::Gltf { scale: 1.0, flip_green: false };
            material = Material::NormalMap { normals, convention, material: Arc::new(material) };
        }
        if let Some(height) = statement.get("displacement").or(statement.get("bumpmap")) {
            material = Material::Bump { height: self.texture_in(height, true)?, material: Arc::new(material) };
        }
        material = if has_sides { material } else { material.two_sided() };
        let opacity = self.texture(statement, "opacity", 1.0)?;
        parts.leave();
        self.finish(statement);
        Ok(masked(material, opacity))
    }

    fn mix(&mut self, statement: &'a Table, parts: &mut Parts) -> Result<Material> {
        let [first, second] = match statement.get("materials") {
            Some(names) => match names.list() {
                Ok([first, second]) => [first, second],
                _ => return Err(names.must_be("the names of two materials")),
            },
            // pbrt 3's amount is that of its first material.
            None => [statement.require("namedmaterial2")?, statement.require("namedmaterial1")?],
        };
        let mut part = |name: &Entry| self.material(self.named_material(name.text()?, statement)?, parts).map(Arc::new);
        let (first, second) = (part(first)?, part(second)?);
        Ok(Material::Blend { weight: self.scalar(statement, "amount", 0.5)?, first, second })
    }

    fn model(&mut self, statement: &'a Table, kind: &str) -> Result<Option<Material>> {
        Ok(Some(match kind {
            "diffuse" => Material::diffuse(self.texture(statement, "reflectance", 0.5)?),
            "conductor" => {
                let roughness = self.roughness(statement, ROUGHNESS, 0.0)?;
                match statement.get("reflectance").map(|entry| self.texture_in(entry, false)).transpose()? {
                    None => {
                        let metal = Some(self.metal(statement, ["eta", "k"])?);
                        Material::Conductor(Conductor { roughness, metal, ..Conductor::default() })
                    }
                    Some(color) => self.tinted_conductor(color, roughness),
                }
            }
            "dielectric" => Material::Dielectric(Dielectric {
                roughness: self.roughness(statement, ROUGHNESS, 0.0)?,
                eta: self.index(statement, "eta", 1.5)?,
                ..Dielectric::default()
            }),
            "thindielectric" => {
                let eta = self.index(statement, "eta", 1.5)?;
                Material::ThinDielectric { eta, reflectance: 1.0.into(), transmittance: 1.0.into() }
            }
            "diffusetransmission" => {
                let scale = self.scalar(statement, "scale", 1.0)?;
                Material::Translucent(Translucent {
                    reflectance: self.texture(statement, "reflectance", 0.25)?.times(scale.clone()),
                    transmittance: self.texture(statement, "transmittance", 0.25)?.times(scale),
                })
            }
            "coateddiffuse" => {
                self.approximate("`coateddiffuse` is shown as a plastic, whose coat is clear and isotropic".into());
                statement.ignore(&LAYER_KEYS);
                let (color, alpha) =
                    (self.texture(statement, "reflectance", 0.5)?, self.isotropic(statement, ROUGHNESS, 0.0)?);
                plastic(color, alpha, self.index(statement, "eta", 1.5)?, true)
            }
            "coatedconductor" => {
                self.approximate("`coatedconductor` is shown as glTF's metal under its clear coat".into());
                statement.ignore(&LAYER_KEYS);
                statement.ignore(&["interface.eta"]);
                let Metal { eta, k } = self.metal(statement, ["conductor.eta", "conductor.k"])?;
                let head_on = ((eta - 1.0).powf(2.0) + k * k) / ((eta + 1.0).powf(2.0) + k * k);
                let base_color = statement.or("reflectance", head_on.into(), |entry| self.texture_in(entry, false))?;
                let [metal, coat] = [
                    ["conductor.roughness", "conductor.uroughness", "conductor.vroughness"],
                    ["interface.roughness", "interface.uroughness", "interface.vroughness"],
                ]
                .map(|keys| self.isotropic(statement, keys, 0.0).map(|alpha| alpha.mapped(f32::sqrt)));
                let base = MetallicRoughness { base_color, roughness: metal?, ..MetallicRoughness::default() };
                Material::Layered(Arc::new(Layered {
                    clearcoat: 1.0.into(),
                    clearcoat_roughness: coat?,
                    ..Layered::new(base)
                }))
            }
            "subsurface" | "kdsubsurface" | "hair" | "measured" | "fourier" => {
                self.approximate(format!("`{kind}` is shown as a plastic"));
                let color = ["reflectance", "Kd", "color"].into_iter().find_map(|key| statement.get(key));
                let color = color.map_or(Ok(0.5.into()), |color| self.texture_in(color, false))?;
                let tilts = ["displacement", "bumpmap", "normalmap"];
                statement
                    .unread()
                    .filter(|entry| !tilts.contains(&&*entry.key))
                    .for_each(|entry| entry.is_read.set(true));
                plastic(color, self.isotropic(statement, ROUGHNESS, 0.04)?, 1.33, false)
            }
            _ => return Ok(None),
        }))
    }

    fn tinted_conductor(&mut self, color: Texture, roughness: Roughness) -> Material {
        let Some(color) = color.constant() else {
            self.approximate("a conductor with a textured `reflectance` is shown as glTF's metal".into());
            let roughness = roughness.alpha.mapped(f32::sqrt);
            return Material::MetallicRoughness(Arc::new(MetallicRoughness {
                base_color: color,
                roughness,
                ..Default::default()
            }));
        };
        // The metal of index 1 that reflects this much head on.
        let color = color.clamp(Rgb::ZERO, Rgb::splat(0.9999));
        let metal = Some(Metal { eta: Rgb::ONE, k: 2.0 * (color / (1.0 - color)).map(f32::sqrt) });
        Material::Conductor(Conductor { roughness, metal, ..Conductor::default() })
    }

    /// Copper, unless the keys say otherwise.
    pub(super) fn metal(&mut self, statement: &Table, [eta, k]: [&'static str; 2]) -> Result<Metal> {
        let copper = Metal::named("Cu").unwrap_or(Metal { eta: Rgb::ONE, k: Rgb::ONE });
        Ok(Metal { eta: self.even(statement, eta, copper.eta)?.abs(), k: self.even(statement, k, copper.k)?.abs() })
    }

    /// An index of refraction.
    pub(super) fn index(&mut self, statement: &Table, key: &'static str, default: f32) -> Result<f32> {
        let index = self.even(statement, key, Rgb::splat(default))?.y;
        if (0.001..=1000.0).contains(&index) {
            Ok(index)
        } else {
            Err(statement.require(key)?.must_be("from 0.001 to 1000"))
        }
    }

    /// A parameter that pbrt lets vary, and we do not.
    fn even(&mut self, statement: &Table, key: &'static str, default: Rgb) -> Result<Rgb> {
        let texture = statement.or(key, default.into(), |entry| self.texture_in(entry, false))?;
        if texture.constant().is_none() {
            self.approximate(format!("a textured `{key}` is shown as its mean"));
        }
        Ok(texture.mean())
    }

    /// The alphas that come of a roughness and of those along u and v.
    pub(super) fn roughness(
        &mut self,
        statement: &Table,
        [both, u, v]: [&'static str; 3],
        default: f32,
    ) -> Result<Roughness> {
        let (remap, is_v3, both) =
            (statement.flag("remaproughness", true)?, self.is_v3, self.scalar(statement, both, default)?);
        let mut alpha = |key| {
            let roughness = statement.or(key, both.clone(), |entry| self.texture_in(entry, true))?;
            Ok(match (remap, is_v3) {
                (false, _) => roughness,
                (true, false) => roughness.mapped(|roughness| roughness.max(0.0).sqrt()),
                (true, true) => roughness.mapped(alpha_v3),
            })
        };
        let along_u: Texture = alpha(u)?;
        let along_v = statement.get(u).or(statement.get(v)).map(|_| alpha(v)).transpose()?;
        let alpha_v =
            along_v.filter(|along_v| along_v.constant().is_none() || along_v.constant() != along_u.constant());
        Ok(Roughness { distribution: Distribution::Ggx, alpha: along_u, alpha_v })
    }

    /// The mean of the two alphas.
    pub(super) fn isotropic(&mut self, statement: &Table, keys: [&'static str; 3], default: f32) -> Result<Texture> {
        let Roughness { alpha, alpha_v, .. } = self.roughness(statement, keys, default)?;
        Ok(alpha_v.map_or(alpha.clone(), |alpha_v| Texture::mix(alpha, alpha_v, 0.5.into())))
    }
}

pub(super) const ROUGHNESS: [&str; 3] = ["roughness", "uroughness", "vroughness"];
/// What lies between pbrt's layers, and how it is traced.
const LAYER_KEYS: [&str; 5] = ["thickness", "albedo", "g", "maxdepth", "nsamples"];

/// pbrt 3's curve from roughness to alpha.
fn alpha_v3(roughness: f32) -> f32 {
    let log = roughness.max(1e-3).ln();
    [0.000_640_711, 0.017_120_1, 0.1734, 0.819_955, 1.621_42].into_iter().fold(0.0, |sum, term| sum * log + term)
}

fn plastic(diffuse: Texture, alpha: Texture, eta: f32, nonlinear: bool) -> Material {
    Material::Plastic(Plastic {
        coat: Coat::new(eta, Distribution::Ggx, alpha),
        diffuse,
        specular: 1.0.into(),
        nonlinear,
    })
}

pub(super) fn masked(material: Material, opacity: Texture) -> Material {
    if opacity.constant() == Some(Rgb::ONE) {
        material
    } else {
        Material::Mask { opacity, cutoff: None, material: Arc::new(material) }
    }
}
