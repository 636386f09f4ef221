//! A scene's materials as tables that each lane can look its own up in.

use glam::Vec2;

use super::Points;
use crate::bsdf::albedo_table::COSINES;
use crate::bsdf::lobes::breadth;
use crate::bsdf::microfacet::{MAX_ALPHA, MIN_ALPHA};
use crate::bsdf::shade::MIN_COS;
use crate::bsdf::{Bsdf, Distribution, Material, Rgb, Roughness, Texture};
use crate::geometry::Surface;
use crate::simd::{Floats, LANES, Mask, Simd, Table, Uints, Vectors, prefetch};

/// A material with less than this [`Bsdf::diffuse_share`] counts as narrow.
const NARROW_SHARE: f32 = 0.3;

const TWO_SIDED: u32 = 1;
const TEXTURED: u32 = 2;
const NARROW: u32 = 4;
pub(super) const BECKMANN: u32 = 8;
/// Without it, a facet reflects everything.
pub(super) const FRESNEL: u32 = 16;
pub(super) const PLASTIC: u32 = 32;
pub(super) const NONLINEAR: u32 = 64;
pub(super) const GLASS: u32 = 128;

/// Materials that share their formulas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Matte,
    /// Rough metals and rough plastics, of one isotropic roughness.
    Glossy,
    /// Mirrors and polished glass.
    Polished,
    /// Rough glass, of one isotropic roughness.
    Frosted,
    General,
}

impl Family {
    pub const ALL: [Self; 5] = [Self::Matte, Self::Glossy, Self::Polished, Self::Frosted, Self::General];
}

/// One material in the terms of its family.
struct Recipe {
    family: Family,
    flags: u32,
    color: Texture,
    alpha: f32,
    /// The real and imaginary parts of the index of refraction.
    eta: Rgb,
    k: Rgb,
    /// A factor on what a plastic's coat reflects, or on what glass transmits.
    tint: Rgb,
    /// What a plastic's coat reflects back inside, and what it lets in at each cosine.
    internal: f32,
    entering: [f32; COSINES],
}

impl Recipe {
    fn new(family: Family, flags: u32, color: &Texture) -> Self {
        let flags = flags | if color.constant().is_none() { TEXTURED } else { 0 };
        let (alpha, eta, k, tint) = (1.0, Rgb::ONE, Rgb::ZERO, Rgb::ZERO);
        Self { family, flags, color: color.clone(), alpha, eta, k, tint, internal: 0.0, entering: [0.0; COSINES] }
    }

    /// `None` for the general family.
    fn of(material: &Material) -> Option<Self> {
        let constant = |alpha: &Texture| alpha.constant().map(|_| alpha.value(Vec2::ZERO).min(MAX_ALPHA));
        let even = |roughness: &Roughness| {
            let alpha = constant(&roughness.alpha)?;
            roughness.alpha_v.as_ref().is_none_or(|other| constant(other) == Some(alpha)).then_some(alpha)
        };
        let flag = |flag: u32, set: bool| if set { flag } else { 0 };
        Some(match material {
            Material::TwoSided { front, back: None } => {
                Self::of(front).map(|recipe| Self { flags: recipe.flags | TWO_SIDED, ..recipe })?
            }
            Material::Mask { material, .. } => Self::of(material)?,
            Material::Diffuse { reflectance } => Self::new(Family::Matte, 0, reflectance),
            Material::Conductor(conductor) => {
                let alpha = even(&conductor.roughness)?;
                let flags = flag(BECKMANN, conductor.roughness.distribution == Distribution::Beckmann)
                    | flag(FRESNEL, conductor.metal.is_some())
                    | flag(NARROW, breadth(alpha) < NARROW_SHARE);
                let family = if alpha < MIN_ALPHA { Family::Polished } else { Family::Glossy };
                let (eta, k) = conductor.metal.as_ref().map_or((Rgb::ONE, Rgb::ZERO), |metal| (metal.eta, metal.k));
                Self { alpha, eta, k, ..Self::new(family, flags, &conductor.reflectance) }
            }
            // Between equal indices even a rough boundary bends nothing.
            Material::Dielectric(glass) if (glass.eta - 1.0).abs() > 1e-4 => {
                let (alpha, tint) = (even(&glass.roughness)?, glass.transmittance.constant()?);
                let flags = flag(BECKMANN, glass.roughness.distribution == Distribution::Beckmann)
                    | flag(NARROW, 0.5 * breadth(alpha) < NARROW_SHARE);
                let family = if alpha < MIN_ALPHA { Family::Polished } else { Family::Frosted };
                Self { alpha, eta: Rgb::splat(glass.eta), tint, ..Self::new(family, flags | GLASS, &glass.reflectance) }
            }
            Material::Plastic(plastic) => {
                let alpha = constant(plastic.coat.alpha()).filter(|&alpha| alpha >= MIN_ALPHA)?;
                let ((distribution, table), tint) = (plastic.coat.even()?, plastic.specular.constant()?);
                let flags = flag(BECKMANN, distribution == Distribution::Beckmann) | flag(NONLINEAR, plastic.nonlinear);
                let recipe = Self::new(Family::Glossy, flags | PLASTIC | FRESNEL, &plastic.diffuse);
                let eta = Rgb::splat(plastic.coat.eta());
                Self { alpha, eta, tint, internal: table.diffuse, entering: table.directional, ..recipe }
            }
            _ => return None,
        })
    }
}

/// A [`Recipe`] in each lane.
#[derive(Clone, Copy)]
pub(super) struct Recipes<S: Simd> {
    pub flags: Uints<S>,
    pub alpha: Floats<S>,
    pub eta: Vectors<S>,
    pub k: Vectors<S>,
    pub tint: Vectors<S>,
    pub internal: Floats<S>,
}

/// [`Points`], sorted by how they are to be shaded.
pub(crate) struct Sorted<S: Simd> {
    pub points: Points<S>,
    pub family: Uints<S>,
    /// The lanes that are not black.
    pub lit: Mask<S>,
    /// Those that have more than delta lobes.
    pub rough: Mask<S>,
    /// Those whose light comes from few directions.
    pub narrow: Mask<S>,
}

/// A scene's materials.
pub(crate) struct Palette {
    materials: Vec<Material>,
    colors: Vec<Texture>,
    looks: Table,
    recipes: Table,
    /// Each material's [`Recipe::entering`], one after the other.
    pub(super) entering: Vec<f32>,
}

impl Palette {
    pub fn new(materials: Vec<Material>) -> Self {
        let recipe = |material| Recipe::of(material).unwrap_or_else(|| Recipe::new(Family::General, 0, &0.0.into()));
        let recipes: Vec<Recipe> = materials.iter().map(recipe).collect();
        let look = |recipe: &Recipe| {
            let color = recipe.color.constant().unwrap_or_default().to_array();
            Table::row(&[&color, &[recipe.flags, recipe.family as u32].map(f32::from_bits)])
        };
        let row = |Recipe { flags, alpha, eta, k, tint, internal, .. }: &Recipe| {
            Table::row(&[
                &eta.to_array(),
                &k.to_array(),
                &tint.to_array(),
                &[f32::from_bits(*flags), *alpha, *internal],
            ])
        };
        Self {
            looks: Table::new(recipes.iter().map(look)),
            recipes: Table::new(recipes.iter().map(row)),
            entering: recipes.iter().flat_map(|recipe| recipe.entering).collect(),
            colors: recipes.into_iter().map(|recipe| recipe.color).collect(),
            materials,
        }
    }

    /// Looks up the lanes of `active`, and reads their textures. Adds the general ones that are lit to `general`.
    #[inline(always)]
    pub fn sort<'a, S: Simd>(
        &'a self,
        material: Uints<S>,
        [normal, wo]: [Vectors<S>; 2],
        active: Mask<S>,
        surface: impl Fn(usize) -> Surface,
        general: &mut Vec<Bsdf<'a>>,
    ) -> Sorted<S> {
        let row: [_; 5] = self.looks.gather(material);
        let (mut color, flags, family) = (Vectors::at(&row, 0), row[3].to_bits(), row[4].to_bits());
        let (cos, is_general) = (normal.dot(wo), active & family.is(Family::General as u32));
        let (mut normal, front) = (normal * cos.signum(), cos.above(0.0) | flags.has(TWO_SIDED));
        let mut lit = active & !is_general & cos.abs().above(MIN_COS) & (front | flags.has(GLASS));
        let (textured, mut uvs) = (lit & flags.has(TEXTURED), [Vec2::ZERO; LANES]);
        for lane in textured.lanes() {
            uvs[lane % LANES] = surface(lane).uv;
            if let Texture::Bitmap(bitmap) = &self.colors[material[lane] as usize] {
                bitmap
                    .rows_at(uvs[lane % LANES])
                    .into_iter()
                    .for_each(|texels| prefetch::<S, 1>(active.simd(), texels));
            }
        }
        for lane in textured.lanes() {
            color.set(lane, self.colors[material[lane] as usize].color(uvs[lane % LANES]));
        }
        lit = lit & (!color.is_zero() | flags.has(GLASS | PLASTIC));
        let (mut narrow, mut rough) = (flags.has(NARROW), !family.is(Family::Polished as u32));
        if is_general.any() {
            let (mut lit_bits, mut narrow_bits, mut delta_bits) = (0, 0, 0);
            for lane in is_general.lanes() {
                let Some(bsdf) = self.materials[material[lane] as usize].bsdf(&surface(lane), wo.get(lane)) else {
                    continue;
                };
                color.set(lane, bsdf.albedo());
                normal.set(lane, bsdf.normal());
                lit_bits |= 1 << lane;
                narrow_bits |= u32::from(bsdf.diffuse_share() < NARROW_SHARE) << lane;
                delta_bits |= u32::from(bsdf.delta_probability() >= 1.0) << lane;
                general.push(bsdf);
            }
            lit = lit | Mask::from_bits(active.simd(), lit_bits);
            rough = rough & !Mask::from_bits(active.simd(), delta_bits);
            narrow = narrow | Mask::from_bits(active.simd(), narrow_bits);
        }
        Sorted { points: Points { material, color, normal, wo, front }, family, lit, rough, narrow }
    }

    #[inline(always)]
    pub(super) fn recipes<S: Simd>(&self, material: Uints<S>) -> Recipes<S> {
        let row: [_; 12] = self.recipes.gather(material);
        let (eta, k, tint) = (Vectors::at(&row, 0), Vectors::at(&row, 3), Vectors::at(&row, 6));
        Recipes { flags: row[9].to_bits(), alpha: row[10], eta, k, tint, internal: row[11] }
    }
}

impl<S: Simd> Recipes<S> {
    /// What a facet reflects at this cosine.
    #[inline(always)]
    pub fn fresnel(&self, cos: Floats<S>) -> Vectors<S> {
        use crate::bsdf::fresnel::conductor;
        let (Self { eta, k, .. }, fresnel) = (self, self.flags.has(FRESNEL));
        if !fresnel.any() {
            return Vectors::splat(cos.simd(), Rgb::ONE);
        }
        let color = Vectors::new(conductor(cos, eta.x, k.x), conductor(cos, eta.y, k.y), conductor(cos, eta.z, k.z));
        fresnel.select(color, Rgb::ONE)
    }
}
