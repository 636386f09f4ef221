//! The materials of pbrt 3.

use std::sync::Arc;

use super::Reader;
use super::material::ROUGHNESS;
use crate::bsdf::{Conductor, Dielectric, Layered, Material, MetallicRoughness, Rgb, Roughness, Translucent};
use crate::scene::error::Result;
use crate::scene::table::Table;
use crate::scene::vocabulary;

/// Our keys of the principled material, pbrt's, and pbrt's defaults.
const DISNEY: [(&str, &str, f32); 10] = [
    ("roughness", "roughness", 0.5),
    ("anisotropic", "anisotropic", 0.0),
    ("metallic", "metallic", 0.0),
    ("spec_trans", "spectrans", 0.0),
    ("spec_tint", "speculartint", 0.0),
    ("sheen", "sheen", 0.0),
    ("sheen_tint", "sheentint", 0.5),
    ("flatness", "flatness", 0.0),
    ("clearcoat", "clearcoat", 0.0),
    ("clearcoat_gloss", "clearcoatgloss", 1.0),
];

impl<'a> Reader<'a> {
    pub(super) fn model_v3(&mut self, statement: &'a Table, kind: &str) -> Result<Option<Material>> {
        Ok(Some(match kind {
            "matte" => {
                let (reflectance, sigma) = (self.texture(statement, "Kd", 0.5)?, self.scalar(statement, "sigma", 0.0)?);
                if sigma.constant() == Some(Rgb::ZERO) {
                    return Ok(Some(Material::Diffuse { reflectance }));
                }
                let alpha = sigma.scaled(Rgb::splat(std::f32::consts::SQRT_2.to_radians()));
                Material::RoughDiffuse { reflectance, alpha, fast: true }
            }
            "mirror" => Material::Conductor(Conductor {
                reflectance: self.texture(statement, "Kr", 0.9)?,
                ..Conductor::default()
            }),
            "metal" => Material::Conductor(Conductor {
                roughness: self.roughness(statement, ROUGHNESS, 0.01)?,
                metal: Some(self.metal(statement, ["eta", "k"])?),
                ..Conductor::default()
            }),
            "glass" => {
                let (u, v) = (self.scalar(statement, "uroughness", 0.0)?, self.scalar(statement, "vroughness", 0.0)?);
                let (is_smooth, rough) =
                    (u.max().max(v.max()) == Rgb::ZERO, self.roughness(statement, ROUGHNESS, 0.0)?);
                Material::Dielectric(Dielectric {
                    roughness: if is_smooth { Roughness::SMOOTH } else { rough },
                    eta: self.index_v3(statement)?,
                    reflectance: self.texture(statement, "Kr", 1.0)?,
                    transmittance: self.texture(statement, "Kt", 1.0)?,
                })
            }
            "plastic" | "uber" | "substrate" => self.glossy(statement, kind)?,
            "translucent" => {
                self.approximate("`translucent` is shown without its glossy lobes".into());
                statement.ignore(&["Ks", "roughness", "remaproughness"]);
                let color = self.texture(statement, "Kd", 0.25)?;
                Material::Translucent(Translucent {
                    reflectance: self.texture(statement, "reflect", 0.5)?.times(color.clone()),
                    transmittance: self.texture(statement, "transmit", 0.5)?.times(color),
                })
            }
            "disney" => {
                self.approximate("`disney` is shown as Mitsuba's `principled`".into());
                let (color, eta) = (self.texture(statement, "color", 0.5)?, self.index(statement, "eta", 1.5)?);
                vocabulary::principled(color, eta, |ours, default| match DISNEY.iter().find(|keys| keys.0 == ours) {
                    Some(&(_, theirs, default)) => self.scalar(statement, theirs, default),
                    None => Ok(default.into()),
                })?
            }
            _ => return Ok(None),
        }))
    }

    fn index_v3(&mut self, statement: &Table) -> Result<f32> {
        let index = self.index(statement, "index", 1.5)?;
        self.index(statement, "eta", index)
    }

    /// A matte and a glossy lobe, which pbrt 3 adds without regard to energy.
    fn glossy(&mut self, statement: &'a Table, kind: &str) -> Result<Material> {
        self.approximate(format!("`{kind}` is shown as glTF's material, where the gloss dims what lies under it"));
        let default = if kind == "substrate" { 0.5 } else { 0.25 };
        let (diffuse, specular) = (self.texture(statement, "Kd", default)?, self.texture(statement, "Ks", default)?);
        let roughness = self.isotropic(statement, ROUGHNESS, 0.1)?.mapped(f32::sqrt);
        let ior = self.index_v3(statement)?;
        let base =
            MetallicRoughness { base_color: diffuse, metallic: 0.0.into(), roughness, transmission: 0.0.into(), ior };
        if kind == "substrate" {
            return Ok(Material::Layered(Arc::new(Layered::with_reflectance(base, specular))));
        }
        let (mirror, clear) = (self.texture(statement, "Kr", 0.0)?, self.texture(statement, "Kt", 0.0)?);
        let (diffuse, through) = (base.base_color.mean().max_element(), clear.mean().max_element());
        let mut layered = Layered { specular, clearcoat: mirror, ..Layered::new(base) };
        if through > 0.0 {
            let share = through / (through + diffuse);
            layered.base.base_color = crate::bsdf::Texture::mix(layered.base.base_color, clear, share.into());
            (layered.base.transmission, layered.base.roughness, layered.is_solid) = (share.into(), 0.0.into(), true);
        }
        Ok(Material::Layered(Arc::new(layered)))
    }
}
