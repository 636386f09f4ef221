//! `<bsdf>`.

use std::sync::Arc;

use glam::Vec2;

use super::element::words;
use super::spectrum::Role;
use super::{Reader, unsupported};
use crate::bsdf::{
    Coat, Conductor, Dielectric, Distribution, FacetSampling, Material, NormalConvention, Phong, Plastic, Principled,
    PrincipledThin, Rgb, Roughness, Texture, Translucent, Ward, WardVariant,
};
use crate::scene::error::Result;
use crate::scene::table::{ANY, Table};
use crate::scene::vocabulary::{self, DISTRIBUTIONS, INDICES};

const KINDS: [&str; 22] = [
    "diffuse",
    "roughdiffuse",
    "conductor",
    "roughconductor",
    "dielectric",
    "roughdielectric",
    "thindielectric",
    "plastic",
    "roughplastic",
    "phong",
    "ward",
    "difftrans",
    "principled",
    "principledthin",
    "measured",
    "twosided",
    "mask",
    "blendbsdf",
    "mixturebsdf",
    "bumpmap",
    "normalmap",
    "null",
];

impl<'a> Reader<'a> {
    /// The index of a shape's material. One that has none is grey, or black if it glows.
    pub(super) fn material_index(&mut self, bsdf: Option<&'a Table>, glows: bool) -> Result<usize> {
        let key = (bsdf.map(std::ptr::from_ref), glows);
        (self.is_lamp, self.attributes_read) = (glows, 0);
        if let Some(&(index, attributes)) = self.materials.get(&key) {
            self.attributes_read = attributes;
            return Ok(index);
        }
        let (name, material) = match bsdf {
            Some(bsdf) => {
                let numbered = || format!("{}-{}", bsdf.kind, self.draft.scene.materials.len());
                (bsdf.id.clone().unwrap_or_else(numbered), self.material(bsdf)?)
            }
            None if glows => ("emitter".into(), Material::diffuse(0.0)),
            None => ("default".into(), Material::default()),
        };
        let index = self.draft.scene.add_material(name, material);
        self.materials.insert(key, (index, self.attributes_read));
        Ok(index)
    }

    fn material(&mut self, bsdf: &'a Table) -> Result<Material> {
        bsdf.ignore(&["ensure_energy_conservation"]);
        self.part(bsdf, |reader| match bsdf.kind.as_str() {
            "twosided" | "mask" | "blendbsdf" | "mixturebsdf" | "bumpmap" | "bump" | "normalmap" => {
                reader.wrapper(bsdf)
            }
            _ if bsdf.flag("sample_visible", true)? => reader.plain(bsdf),
            _ => Ok(Material::Sampled { facets: FacetSampling::Ndf, material: Arc::new(reader.plain(bsdf)?) }),
        })
    }

    fn plain(&mut self, bsdf: &'a Table) -> Result<Material> {
        Ok(match bsdf.kind.as_str() {
            "diffuse" | "roughdiffuse" => {
                let has_old_name = bsdf.is_old && bsdf.get("diffuse_reflectance").is_some();
                let reflectance =
                    self.share(bsdf, if has_old_name { "diffuse_reflectance" } else { "reflectance" }, 0.5)?;
                if bsdf.kind == "diffuse" {
                    return Ok(Material::Diffuse { reflectance });
                }
                let alpha = self.texture(bsdf, "alpha", 0.2, Role::Number)?;
                Material::RoughDiffuse { reflectance, alpha, fast: bsdf.flag("use_fast_approx", false)? }
            }
            "conductor" | "roughconductor" => Material::Conductor(self.conductor(bsdf)?),
            "dielectric" | "roughdielectric" => Material::Dielectric(Dielectric {
                roughness: self.roughness(bsdf)?,
                eta: relative_index(bsdf, "bk7")?,
                reflectance: self.share(bsdf, "specular_reflectance", 1.0)?,
                transmittance: self.share(bsdf, "specular_transmittance", 1.0)?,
            }),
            "thindielectric" => Material::ThinDielectric {
                eta: relative_index(bsdf, "bk7")?,
                reflectance: self.share(bsdf, "specular_reflectance", 1.0)?,
                transmittance: self.share(bsdf, "specular_transmittance", 1.0)?,
            },
            "plastic" | "roughplastic" => {
                let Roughness { distribution, alpha, alpha_v } = self.roughness(bsdf)?;
                if alpha_v.is_some() {
                    return Err(bsdf.origin.error("a plastic cannot be anisotropic; give one `alpha`"));
                }
                Material::Plastic(Plastic {
                    coat: Coat::new(relative_index(bsdf, "polypropylene")?, distribution, alpha),
                    diffuse: self.share(bsdf, "diffuse_reflectance", 0.5)?,
                    specular: self.share(bsdf, "specular_reflectance", 1.0)?,
                    nonlinear: bsdf.flag("nonlinear", false)?,
                })
            }
            "phong" => {
                let exponent = self.texture(bsdf, "exponent", 30.0, Role::Number)?;
                Material::Phong(self.phong(bsdf, exponent)?)
            }
            "principled" => {
                bsdf.ignore(&[
                    "main_specular_sampling_rate",
                    "clearcoat_sampling_rate",
                    "diffuse_reflectance_sampling_rate",
                ]);
                bsdf.exclusive("eta", "specular")?;
                let eta =
                    bsdf.number("eta", Principled::eta_for(bsdf.number("specular", 0.5, 0.0..=12.0)?), INDICES)?;
                let base_color = self.texture(bsdf, "base_color", 0.5, Role::Reflectance)?;
                vocabulary::principled(base_color, eta, |key, default| self.texture(bsdf, key, default, Role::Number))?
            }
            "principledthin" => {
                bsdf.ignore(&[
                    "specular_reflectance_sampling_rate",
                    "specular_transmittance_sampling_rate",
                    "diffuse_reflectance_sampling_rate",
                    "diffuse_transmittance_sampling_rate",
                ]);
                let base_color = self.texture(bsdf, "base_color", 0.5, Role::Reflectance)?;
                let thin =
                    PrincipledThin::from_fn(base_color, |key, default| self.texture(bsdf, key, default, Role::Number))?;
                Material::PrincipledThin(Arc::new(thin))
            }
            "ward" => {
                let Phong { diffuse, specular, .. } = self.phong(bsdf, 0.0.into())?;
                let both = self.texture(bsdf, "alpha", 0.1, Role::Number)?;
                let [u, v] = ["alpha_u", "alpha_v"]
                    .map(|key| bsdf.or(key, both.clone(), |at| self.texture_in(at, Role::Number)));
                let variants = [
                    ("ward", WardVariant::Original),
                    ("ward-duer", WardVariant::Duer),
                    ("balanced", WardVariant::Balanced),
                ];
                let variant = bsdf.choice("variant", WardVariant::Balanced, &variants)?;
                Material::Ward(Arc::new(Ward { diffuse, specular, alpha: [u?, v?], variant }))
            }
            "difftrans" => {
                let transmittance = self.share(bsdf, "transmittance", 0.5)?;
                Material::Translucent(Translucent { reflectance: 0.0.into(), transmittance })
            }
            "measured" => self.assets.measured(bsdf.require("filename")?)?,
            "null" => self.masked(0.0.into(), Arc::default()),
            _ => return Err(unsupported(bsdf, &KINDS)),
        })
    }

    /// A matte and a glossy albedo, which Mitsuba 0.6 scaled down if they sum to over 1.
    fn phong(&mut self, bsdf: &'a Table, exponent: Texture) -> Result<Phong> {
        let diffuse = self.texture(bsdf, "diffuse_reflectance", 0.5, Role::Reflectance)?;
        let phong =
            Phong { diffuse, specular: self.texture(bsdf, "specular_reflectance", 0.2, Role::Reflectance)?, exponent };
        Ok(if bsdf.flag("ensure_energy_conservation", true)? { phong.conserving() } else { phong })
    }

    /// Whether a tilted normal softens the terminator.
    fn softens(&mut self, bsdf: &Table) -> Result<bool> {
        if !bsdf.flag("flip_invalid_normals", true)? {
            self.assets.notice("normals that face away are flipped, in spite of `flip_invalid_normals`".into());
        }
        bsdf.flag("use_shadowing_function", true)
    }

    fn wrapper(&mut self, bsdf: &'a Table) -> Result<Material> {
        let inner = self.children(bsdf, "bsdf")?.into_iter().map(|inner| self.material(inner).map(Arc::new));
        let inner = inner.collect::<Result<Vec<_>>>()?;
        Ok(match (bsdf.kind.as_str(), &inner[..]) {
            ("twosided", [front, back @ ..]) if back.len() < 2 => {
                let transmits = inner.iter().any(|side| side.is_transparent() && !side.is_masked());
                if !bsdf.flag("allow_transmission", false)? && transmits && !self.is_lamp {
                    return Err(bsdf
                        .origin
                        .error("a material that transmits cannot be `twosided`; remove the wrapper, or set `allow_transmission`"));
                }
                if !back.is_empty() && inner.iter().any(|side| side.is_masked()) {
                    self.assets.notice("both sides of a `twosided` have the holes of its front".into());
                }
                Material::TwoSided { front: front.clone(), back: back.first().cloned() }
            }
            ("mask", [material]) => {
                let opacity = self.texture(bsdf, "opacity", 0.5, Role::Number)?;
                self.masked(opacity, material.clone())
            }
            ("blendbsdf", [first, second]) => {
                let weight = self.texture(bsdf, "weight", 0.5, Role::Number)?;
                Material::Blend { weight, first: first.clone(), second: second.clone() }
            }
            ("mixturebsdf", [_, ..]) => mixture(bsdf, &inner)?,
            ("bumpmap" | "bump", [material]) => {
                let height = self.only_texture(bsdf)?.scaled(Rgb::splat(bsdf.number("scale", 1.0, ANY)?));
                let (material, convention) = (material.clone(), NormalConvention::Unsoftened { heights: true });
                match self.softens(bsdf)? {
                    true => Material::Bump { height, material },
                    false => Material::NormalMap { normals: height, convention, material },
                }
            }
            ("normalmap", [material]) => {
                let (normals, sharp) = (self.only_texture(bsdf)?, NormalConvention::Unsoftened { heights: false });
                let convention = if self.softens(bsdf)? { NormalConvention::Mitsuba } else { sharp };
                Material::NormalMap { normals, convention, material: material.clone() }
            }
            (kind, _) => {
                let wanted = if kind == "blendbsdf" { "two" } else { "one" };
                return Err(bsdf.origin.error(format!("`{kind}` wraps {wanted} <bsdf>, but here has {}", inner.len())));
            }
        })
    }

    /// A lamp shines in full from its holes too, so rays must meet it everywhere, and pass by a lobe of its material.
    fn masked(&self, opacity: Texture, material: Arc<Material>) -> Material {
        if !self.is_lamp {
            return Material::Mask { opacity, cutoff: None, material };
        }
        let clear = Material::ThinDielectric { eta: 1.0, reflectance: 0.0.into(), transmittance: 1.0.into() };
        Material::Blend { weight: opacity, first: Arc::new(clear), second: material }
    }

    fn only_texture(&mut self, bsdf: &'a Table) -> Result<Texture> {
        match self.child(bsdf, "texture")? {
            Some(texture) => self.texture_plugin(texture, Role::Signed),
            None if bsdf.kind == "normalmap" => self.texture_in(bsdf.require("normalmap")?, Role::Signed),
            None => Err(bsdf.origin.error(format!("`{}` needs a <texture>", bsdf.kind))),
        }
    }

    /// A reflectance or transmittance. Mitsuba 0.6 scaled those above 1 down.
    fn share(&mut self, bsdf: &'a Table, key: &'static str, default: f32) -> Result<Texture> {
        let texture = self.texture(bsdf, key, default, Role::Reflectance)?;
        let peak = texture.constant().map_or(0.0, Rgb::max_element);
        if peak > 1.0 && bsdf.is_old && bsdf.flag("ensure_energy_conservation", true)? {
            self.assets.notice(format!("a `{key}` above 1 is scaled to 0.99, as in Mitsuba 0.6"));
            return Ok(texture.scaled(Rgb::splat(0.99 / peak)));
        }
        Ok(texture)
    }

    fn roughness(&mut self, bsdf: &'a Table) -> Result<Roughness> {
        if !bsdf.kind.starts_with("rough") {
            return Ok(Roughness::SMOOTH);
        }
        let distribution = bsdf.or("distribution", Distribution::Beckmann, |entry| match entry.text()?.trim() {
            "phong" | "as" => {
                self.assets.notice("the distribution `phong` is shown as Beckmann's of the same alpha".into());
                Ok(Distribution::Beckmann)
            }
            _ => entry.choice(&DISTRIBUTIONS),
        })?;
        if bsdf.get("alpha_u").or(bsdf.get("alpha_v")).is_none() {
            return Ok(Roughness {
                distribution,
                alpha: self.texture(bsdf, "alpha", 0.1, Role::Number)?,
                alpha_v: None,
            });
        }
        bsdf.exclusive("alpha_u", "alpha")?;
        let alpha = self.texture_in(bsdf.require("alpha_u")?, Role::Number)?;
        let alpha_v = self.texture_in(bsdf.require("alpha_v")?, Role::Number)?;
        let is_even = alpha.constant().is_some()
            && alpha_v.constant().is_some()
            && alpha.value(Vec2::ZERO) == alpha_v.value(Vec2::ZERO);
        Ok(Roughness { distribution, alpha, alpha_v: (!is_even).then_some(alpha_v) })
    }

    fn conductor(&mut self, bsdf: &'a Table) -> Result<Conductor> {
        let named = bsdf.or("material", None, vocabulary::metal)?;
        let metal = if bsdf.get("eta").or(bsdf.get("k")).is_some() {
            // Conversion from spectra leaves some slightly negative. Fresnel's equations square them.
            let (eta, k) = (self.color(bsdf, "eta", 0.0, Role::Signed)?, self.color(bsdf, "k", 1.0, Role::Signed)?);
            Some(crate::bsdf::Metal { eta: eta.abs(), k: k.abs() })
        } else {
            named
        };
        if bsdf.is_old && metal.is_none() && bsdf.get("material").is_none() {
            self.assets
                .notice("a conductor with no `material` is a mirror, as in Mitsuba 3; in 0.6 it was `Cu`".into());
        }
        let outside = bsdf.or("ext_eta", 1.0, vocabulary::index_of_refraction)?;
        Ok(Conductor {
            roughness: self.roughness(bsdf)?,
            metal: metal.map(|metal| crate::bsdf::Metal { eta: metal.eta / outside, k: metal.k / outside }),
            reflectance: self.share(bsdf, "specular_reflectance", 1.0)?,
        })
    }
}

fn relative_index(bsdf: &Table, inside: &str) -> Result<f32> {
    let index = |key, name| bsdf.or(key, crate::bsdf::named_ior(name).unwrap_or(1.0), vocabulary::index_of_refraction);
    Ok(index("int_ior", inside)? / index("ext_ior", "air")?)
}

/// A weighted sum, as a chain of blends that starts from black. Weights that sum to over 1 are scaled down.
fn mixture(bsdf: &Table, parts: &[Arc<Material>]) -> Result<Material> {
    let entry = bsdf.require("weights")?;
    let weight = |word: &str| word.parse().ok().filter(|weight: &f32| (0.0..1e30).contains(weight));
    let weights: Option<Vec<f32>> = words(&entry.text()?.replace(';', " ")).map(weight).collect();
    let weights = weights.filter(|weights| weights.len() == parts.len());
    let weights = weights.ok_or_else(|| entry.must_be("one number for each <bsdf>, none of them negative"))?;
    let mut total = (1.0 - weights.iter().sum::<f32>()).max(0.0);
    let mut mixed = Material::diffuse(0.0);
    for (part, weight) in parts.iter().zip(weights).filter(|(_, weight)| *weight > 0.0) {
        total += weight;
        mixed = match weight / total {
            0.999_999.. => Material::clone(part),
            share => Material::Blend { weight: share.into(), first: Arc::new(mixed), second: part.clone() },
        };
    }
    Ok(mixed)
}
