//! `[materials.NAME]`.

use std::sync::Arc;

use super::texture::{Kind, constant};
use super::{Reader, look_up};
use crate::bsdf::{
    Coat, Conductor, Dielectric, Distribution, Layered, Material, Metal, MetallicRoughness, NormalConvention, Phong,
    Plastic, Roughness, Translucent,
};
use crate::scene::error::Result;
use crate::scene::table::{ANY, Entry, Table, Value};
use crate::scene::vocabulary::{self, DISTRIBUTIONS};

const TYPES: [&str; 13] = [
    "diffuse",
    "metal",
    "mirror",
    "glass",
    "thin-glass",
    "plastic",
    "phong",
    "principled",
    "gltf",
    "translucent",
    "measured",
    "formula",
    "blend",
];

impl<'a> Reader<'a> {
    /// A material's name, or its table.
    pub(super) fn material(&mut self, entry: &'a Entry) -> Result<Material> {
        self.parts.enter(std::ptr::from_ref(entry).addr(), &entry.origin)?;
        let material = match &entry.value {
            Value::Text(_) => self.material(look_up(entry, "material", &self.materials)?)?,
            Value::Table(table) => {
                let plain = self.plain(table)?;
                let material = self.wrapped(table, plain)?;
                table.finish().map(|()| material)?
            }
            _ => return Err(entry.must_be("a material's name, or a table such as { color = 0.5 }")),
        };
        self.parts.leave();
        Ok(material)
    }

    fn plain(&mut self, table: &'a Table) -> Result<Material> {
        let ior = || table.or("ior", 1.5, vocabulary::index_of_refraction);
        Ok(match table.or("type", "diffuse", Entry::text)? {
            "diffuse" => {
                let reflectance = self.texture(table, "color", 0.5, Kind::Color)?;
                let (alpha, fast) = (self.texture(table, "roughness", 0.0, Kind::Number)?, table.flag("fast", false)?);
                match alpha.constant() {
                    Some(alpha) if alpha.max_element() == 0.0 => Material::Diffuse { reflectance },
                    _ => Material::RoughDiffuse { reflectance, alpha, fast },
                }
            }
            kind @ ("metal" | "mirror") => Material::Conductor(Conductor {
                roughness: self.roughness(table, if kind == "metal" { 0.1 } else { 0.0 })?,
                metal: metal(table)?,
                reflectance: self.texture(table, "color", 1.0, Kind::Color)?,
            }),
            "glass" => Material::Dielectric(Dielectric {
                roughness: self.roughness(table, 0.0)?,
                eta: ior()?,
                reflectance: self.texture(table, "specular", 1.0, Kind::Color)?,
                transmittance: self.texture(table, "color", 1.0, Kind::Color)?,
            }),
            "thin-glass" => Material::ThinDielectric {
                eta: ior()?,
                reflectance: self.texture(table, "specular", 1.0, Kind::Color)?,
                transmittance: self.texture(table, "color", 1.0, Kind::Color)?,
            },
            "plastic" => {
                let distribution = table.choice("distribution", Distribution::Ggx, &DISTRIBUTIONS)?;
                Material::Plastic(Plastic {
                    coat: Coat::new(ior()?, distribution, self.texture(table, "roughness", 0.1, Kind::Number)?),
                    diffuse: self.texture(table, "color", 0.5, Kind::Color)?,
                    specular: self.texture(table, "specular", 1.0, Kind::Color)?,
                    nonlinear: table.flag("nonlinear", false)?,
                })
            }
            "phong" => {
                let diffuse = self.texture(table, "color", 0.5, Kind::Color)?;
                let specular = self.texture(table, "specular", 0.2, Kind::Color)?;
                let exponent = self.texture(table, "exponent", 30.0, Kind::Number)?;
                let exponent = table.or("roughness", exponent, |roughness| {
                    Ok(Phong::exponent_for(roughness.number(0.0..=1.0)? as f32).into())
                })?;
                let phong = Phong { diffuse, specular, exponent };
                Material::Phong(if table.flag("conserve_energy", true)? { phong.conserving() } else { phong })
            }
            "principled" => {
                let color = self.texture(table, "color", 0.5, Kind::Color)?;
                vocabulary::principled(color, ior()?, |key, default| self.texture(table, key, default, Kind::Share))?
            }
            "gltf" => self.gltf(table)?.into(),
            "translucent" => Material::Translucent(Translucent {
                reflectance: self.texture(table, "color", 0.25, Kind::Color)?,
                transmittance: self.texture(table, "transmission", 0.25, Kind::Color)?,
            }),
            "measured" => self.assets.measured(table.require("file")?)?,
            "formula" => self.formula(table)?,
            "blend" => Material::Blend {
                weight: self.texture(table, "weight", 0.5, Kind::Share)?,
                first: Arc::new(self.material(table.require("first")?)?),
                second: Arc::new(self.material(table.require("second")?)?),
            },
            other => return Err(table.require("type")?.unknown(other, TYPES)),
        })
    }

    fn gltf(&mut self, table: &'a Table) -> Result<Layered> {
        let base = MetallicRoughness {
            base_color: self.texture(table, "color", 1.0, Kind::Color)?,
            metallic: self.texture(table, "metallic", 0.0, Kind::Share)?,
            roughness: self.texture(table, "roughness", 0.5, Kind::Share)?,
            transmission: self.texture(table, "transmission", 0.0, Kind::Share)?,
            ior: table.or("ior", 1.5, vocabulary::index_of_refraction)?,
        };
        Ok(Layered {
            specular: self.texture(table, "specular", 1.0, Kind::Share)?,
            specular_color: self.texture(table, "specular_color", 1.0, Kind::Light)?,
            clearcoat: self.texture(table, "clearcoat", 0.0, Kind::Share)?,
            clearcoat_roughness: self.texture(table, "clearcoat_roughness", 0.0, Kind::Share)?,
            sheen_color: self.texture(table, "sheen", 0.0, Kind::Color)?,
            sheen_roughness: self.texture(table, "sheen_roughness", 0.5, Kind::Share)?,
            anisotropy: table.number("anisotropy", 0.0, 0.0..=1.0)?,
            anisotropy_rotation: table.number("anisotropy_rotation", 0.0, ANY)?.to_radians(),
            iridescence: self.texture(table, "iridescence", 0.0, Kind::Share)?,
            iridescence_ior: table.number("iridescence_ior", 1.3, 1.0..=10.0)?,
            iridescence_thickness: self.texture(table, "iridescence_thickness", 400.0, Kind::Number)?,
            is_solid: table.flag("solid", false)?,
            ..Layered::new(base)
        })
    }

    /// Applies the keys that every type has.
    fn wrapped(&mut self, table: &'a Table, mut material: Material) -> Result<Material> {
        // A blend's parts have sides of their own.
        let has_sides = material.is_transparent() || matches!(material, Material::Blend { .. });
        if let Some(heights) = table.get("bump") {
            let scale = table.number("bump_scale", 0.01, ANY)?;
            let height = self.texture_in(heights, Kind::Signed)?.scaled([scale; 3].into());
            material = Material::Bump { height, material: Arc::new(material) };
        }
        if let Some(normals) = table.get("normal_map") {
            let scale = table.number("normal_scale", 1.0, ANY)?;
            let [up, down] = [true, false].map(|flip_green| NormalConvention::Gltf { scale, flip_green });
            let conventions = [("opengl", up), ("directx", down), ("mitsuba", NormalConvention::Mitsuba)];
            let convention = table.choice("normal_convention", up, &conventions)?;
            let normals = self.texture_in(normals, Kind::Signed)?;
            material = Material::NormalMap { normals, convention, material: Arc::new(material) };
        }
        let back = table.get("back").map(|back| self.material(back).map(Arc::new)).transpose()?;
        if table.flag("two_sided", true)? && !has_sides || back.is_some() {
            material = Material::TwoSided { front: Arc::new(material), back };
        }
        if let Some(opacity) = table.get("opacity") {
            let cutoff = table.or("cutoff", None, |cutoff| Ok(Some(cutoff.number(0.0..=1.0)? as f32)))?;
            material = Material::Mask {
                opacity: self.texture_in(opacity, Kind::Share)?,
                cutoff,
                material: Arc::new(material),
            };
        }
        Ok(material)
    }

    fn roughness(&mut self, table: &'a Table, default: f32) -> Result<Roughness> {
        Ok(Roughness {
            distribution: table.choice("distribution", Distribution::Ggx, &DISTRIBUTIONS)?,
            alpha: self.texture(table, "roughness", default, Kind::Number)?,
            alpha_v: table.get("roughness_v").map(|alpha| self.texture_in(alpha, Kind::Number)).transpose()?,
        })
    }
}

fn metal(table: &Table) -> Result<Option<Metal>> {
    table.exclusive("metal", "eta")?;
    if table.get("eta").or(table.get("k")).is_none() {
        return table.or("metal", None, vocabulary::metal);
    }
    let [eta, k] = ["eta", "k"].map(|key| constant(table.require(key)?, Kind::Number));
    Ok(Some(Metal { eta: eta?, k: k? }))
}
