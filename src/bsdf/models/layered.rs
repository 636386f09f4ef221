//! glTF's material with its extensions: a clear coat over a sheen over a boundary, under which lies the base.
//!
//! Each layer gets what the albedo of the one above leaves, so the whole is reciprocal and conserves energy.

use std::sync::Arc;

use glam::{Vec2, Vec3A};

use super::Material;
use super::metallic_roughness::{MetallicRoughness, unreflected};
use crate::bsdf::color::Rgb;
use crate::bsdf::lobes::fresnel::{self, schlick_weight};
use crate::bsdf::lobes::{
    Behind, Dimmed, Lobe, Matte, Roughnesses, Sheen, Split, Sum, ThinFilm, Turned, View, boundary, glossy_share,
    reflection, share, strength,
};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::perturb::{NormalConvention, Normals, Perturbation};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::geometry::Frames;
use crate::simd::{Floats, Mask, Real, Simd, Vectors, outlined};

/// What a coat of index 1.5 reflects head on.
const COAT: f32 = 0.04;

/// A [`MetallicRoughness`] with the `KHR_materials_*` extensions, under their names.
#[derive(Clone, Debug)]
pub struct Layered {
    /// The material without them.
    pub base: MetallicRoughness,
    /// A factor on what the part that is not metal reflects, at all angles.
    pub specular: Texture,
    /// A factor on what it reflects head on.
    pub specular_color: Texture,
    /// The strength of a clear coat.
    pub clearcoat: Texture,
    /// The square root of its GGX alpha.
    pub clearcoat_roughness: Texture,
    /// Its normal map, and the factor on that. A normal map around the whole material does not tilt the coat.
    pub clearcoat_normals: Option<(Texture, f32)>,
    /// The colour of a sheen.
    pub sheen_color: Texture,
    /// The square root of its alpha.
    pub sheen_roughness: Texture,
    /// How far the alpha along the direction of anisotropy rises toward 1, as the square root of that share.
    pub anisotropy: f32,
    /// That direction's angle from u, in radians.
    pub anisotropy_rotation: f32,
    /// A direction in red and green, as in a normal map, and a factor on the strength in blue.
    pub anisotropy_map: Texture,
    /// Whether green runs against `dp_dv` in these maps, as it does where a mesh has no tangents of its own.
    pub flip_green: bool,
    /// The strength of a thin film.
    pub iridescence: Texture,
    /// Its index of refraction.
    pub iridescence_ior: f32,
    /// Its thickness in nanometres.
    pub iridescence_thickness: Texture,
    /// The share of the matte base's light that goes through.
    pub diffuse_transmission: Texture,
    /// The colour of that.
    pub diffuse_transmission_color: Texture,
    /// Whether the surface bounds a body and bends light, rather than being a thin wall.
    pub is_solid: bool,
}

impl Layered {
    /// With the extensions' defaults, which change nothing.
    pub fn new(base: MetallicRoughness) -> Self {
        Self {
            base,
            specular: 1.0.into(),
            specular_color: 1.0.into(),
            clearcoat: 0.0.into(),
            clearcoat_roughness: 0.0.into(),
            clearcoat_normals: None,
            sheen_color: 0.0.into(),
            sheen_roughness: 0.0.into(),
            anisotropy: 0.0,
            anisotropy_rotation: 0.0,
            anisotropy_map: Rgb::new(1.0, 0.5, 1.0).into(),
            flip_green: false,
            iridescence: 0.0.into(),
            iridescence_ior: 1.3,
            iridescence_thickness: 400.0.into(),
            diffuse_transmission: 0.0.into(),
            diffuse_transmission_color: 1.0.into(),
            is_solid: false,
        }
    }

    /// One whose part that is not metal reflects `head_on`, as in the specular-glossiness model.
    pub fn with_reflectance(base: MetallicRoughness, head_on: Texture) -> Self {
        Self {
            specular_color: head_on.scaled(Rgb::splat(1.0 / COAT)),
            ..Self::new(MetallicRoughness { ior: 1.5, ..base })
        }
    }

    fn is_plain(&self) -> bool {
        let off = [&self.clearcoat, &self.sheen_color, &self.iridescence, &self.diffuse_transmission];
        let bends = self.is_solid && !self.base.transmission.is(0.0);
        off.iter().all(|layer| layer.is(0.0))
            && self.specular.is(1.0)
            && self.specular_color.is(1.0)
            && self.anisotropy == 0.0
            && !bends
    }
}

impl From<Layered> for Material {
    /// The base alone, which is quicker to shade, if no layer changes it.
    fn from(layered: Layered) -> Self {
        if layered.is_plain() {
            Self::MetallicRoughness(Arc::new(layered.base))
        } else {
            Self::Layered(Arc::new(layered))
        }
    }
}

impl Model for Arc<Layered> {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (view, interface) = (at.view, Interface::read(at));
        let (wo, alpha) = (view.wo, at.fraction(|m| &m.base.roughness).squared());
        let (frames, finish) = anisotropy(at, alpha);
        let lobe = boundary(
            &View { wo: frames.to_local(wo), ..view },
            finish,
            interface.eta,
            !interface.clear.is_zero(),
            #[inline(always)]
            move |cos| interface.split(&cos),
        );
        // Tilted facets reflect less than the mean surface at grazing angles, and more head on.
        let of_boundary = strength(interface.split(&(wo.z + (0.6 - wo.z) * alpha)).total());
        let of_boundary = of_boundary + 0.01 * interface.specular.max(interface.metallic).max(interface.iridescence);

        let (through, [head_on, grazing]) = (at.fraction(|m| &m.diffuse_transmission), interface.bounds());
        let lanes = view.active & interface.matte.above(0.0);
        let weight = interface.matte * left(head_on, grazing, alpha, Some(&wo.z), lanes)
            / left(head_on, grazing, alpha, None, lanes).max(1e-3);
        let back = interface.color * (weight * (1.0 - through));
        let through = at.color(|m| &m.diffuse_transmission_color) * (weight * through);
        let matte = Matte::new(
            back,
            #[inline(always)]
            move |wi| back * left(head_on, grazing, alpha, Some(&wi.z), lanes),
        );
        let behind = Matte::new(
            through,
            #[inline(always)]
            move |wi| through * left(head_on, grazing, alpha, Some(&wi.z), lanes),
        );
        let behind = Behind { lobe: behind, lanes: lanes & !through.is_zero() };
        let of_matte = strength(back) + strength(through);
        let matte = Sum::new(behind, matte, share(strength(through), strength(back)));
        let base = Sum::new(Turned { lobe, frames }, matte, glossy_share(of_boundary, of_matte));
        let of_base = 2.0 * of_boundary + of_matte;

        // A body's inside has no layers.
        let outside = view.active & !interface.eta.below(1.0);
        let fibres = outside.select(at.color(|m| &m.sheen_color), 0.0);
        let sheen = Sheen::new(wo, fibres, at.fraction(|m| &m.sheen_roughness).squared(), outside);
        let of_sheen = strength(sheen.albedo_and_breadth().0);
        let base = Dimmed::new(
            base,
            wo,
            #[inline(always)]
            move |cos| sheen.transmittance(cos),
        );
        let base = Sum::new(sheen, base, share(of_sheen, of_base));

        let coat = outside.select(at.fraction(|m| &m.clearcoat), 0.0);
        let (coated, alpha) = (coat.above(0.0), at.fraction(|m| &m.clearcoat_roughness).squared());
        let frames = coat_frames(at, coated);
        let own = frames.to_local(wo);
        let own = View { wo: Vectors { z: own.z.max(1e-6), ..own }, active: coated, ..view };
        let lobe = reflection(
            &own,
            Roughnesses::ggx([alpha; 2]),
            #[inline(always)]
            move |cos| [coat * schlick_weight(cos).mul_add(1.0 - COAT, COAT); 3].into(),
        );
        let of_coat = 6.0 * coat * (COAT + schlick_weight(own.wo.z) * (1.0 - alpha));
        let base = Dimmed::new(
            base,
            wo,
            #[inline(always)]
            move |cos| left(coat.constant(COAT), coat, alpha, Some(&cos), coated),
        );
        Sum::new(Turned { lobe, frames }, base, share(of_coat, of_base + of_sheen))
    }

    fn traits(&self) -> Traits {
        let MetallicRoughness { metallic, roughness, transmission, .. } = &self.base;
        let is_smooth =
            roughness.is(0.0) && self.anisotropy == 0.0 && (self.clearcoat.is(0.0) || self.clearcoat_roughness.is(0.0));
        Traits {
            transparent: !transmission.is(0.0) || !self.diffuse_transmission.is(0.0),
            anisotropic: self.anisotropy != 0.0,
            specular: is_smooth && self.sheen_color.is(0.0) && (metallic.is(1.0) || transmission.is(1.0)),
            ..Traits::OPAQUE
        }
    }

    fn roughness(&self) -> Option<f32> {
        Some(self.base.roughness.value(Vec2::ZERO))
    }

    fn set_roughness(&mut self, value: f32) {
        Arc::make_mut(self).base.roughness = value.into();
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let over = |metallic: f32, roughness: f32, transmission: f32| {
            let [metallic, roughness, transmission] = [metallic, roughness, transmission].map(Texture::from);
            Layered::new(MetallicRoughness {
                base_color: Rgb::new(1.0, 0.5, 0.1).into(),
                metallic,
                roughness,
                transmission,
                ior: 1.5,
            })
        };
        let coat =
            |roughness: f32, base| Layered { clearcoat: 1.0.into(), clearcoat_roughness: roughness.into(), ..base };
        let sheen = |roughness: f32| Layered {
            sheen_color: 1.0.into(),
            sheen_roughness: roughness.into(),
            ..over(0.0, 0.8, 0.0)
        };
        let specimens = [
            ("glTF, clear coat", coat(0.3, over(0.5, 0.6, 0.0))),
            ("glTF, smooth coat", coat(0.0, over(0.0, 0.0, 0.3))),
            ("glTF, sheen", sheen(0.5)),
            ("glTF, fine sheen", sheen(0.1)),
            (
                "glTF, specular",
                Layered {
                    specular: 0.7.into(),
                    specular_color: Rgb::new(20.0, 5.0, 0.0).into(),
                    ..over(0.0, 0.4, 0.0)
                },
            ),
            ("glTF, anisotropy", Layered { anisotropy: 0.6, anisotropy_rotation: 1.0, ..over(0.7, 0.3, 0.0) }),
            ("glTF, iridescence", Layered { iridescence: 1.0.into(), iridescence_ior: 1.8, ..over(0.0, 0.3, 0.5) }),
            ("glTF, volume", Layered { is_solid: true, ..over(0.0, 0.5, 1.0) }),
            ("glTF, diffuse transmission", Layered { diffuse_transmission: 0.6.into(), ..over(0.0, 0.5, 0.0) }),
        ];
        specimens.map(|(name, material)| (name, Arc::new(material))).into()
    }
}

/// What a lobe leaves of light at a cosine or else from all directions. It reflects `grazing` at the most, and the
/// share `head_on` of that at the least.
#[inline(always)]
fn left<S: Simd>(
    head_on: Floats<S>,
    grazing: Floats<S>,
    alpha: Floats<S>,
    cos: Option<&Floats<S>>,
    lanes: Mask<S>,
) -> Floats<S> {
    if !lanes.any() {
        return alpha.constant(1.0);
    }
    lanes.select(1.0 - grazing * (1.0 - unreflected(&head_on, &alpha, cos, lanes)), 1.0)
}

/// The boundary between the base and what is over it.
#[derive(Clone, Copy)]
struct Interface<S: Simd> {
    color: Vectors<S>,
    metallic: Floats<S>,
    /// The shares of the base that are matte, and that are clear, the latter with its colour.
    matte: Floats<S>,
    clear: Vectors<S>,
    /// What the part that is not metal reflects head on, before `specular` scales all of that.
    head_on: Vectors<S>,
    specular: Floats<S>,
    eta: Floats<S>,
    iridescence: Floats<S>,
    film: ThinFilm<S>,
    filmed: Mask<S>,
}

impl<S: Simd> Interface<S> {
    #[inline(always)]
    fn read(at: &mut Shading<&Arc<Layered>, S>) -> Self {
        let (color, metallic, ior) =
            (at.color(|m| &m.base.base_color), at.fraction(|m| &m.base.metallic), at.number(|m| m.base.ior));
        let transmission = at.fraction(|m| &m.base.transmission);
        let Vectors { x, y, z } = at.color(|m| &m.specular_color) * fresnel::head_on(ior);
        let bends = at.flag(|m| m.is_solid) & transmission.above(0.0);
        let iridescence = at.fraction(|m| &m.iridescence);
        Self {
            color,
            metallic,
            matte: (1.0 - metallic) * (1.0 - transmission),
            clear: color * ((1.0 - metallic) * transmission),
            head_on: Vectors::new(x.saturate(), y.saturate(), z.saturate()),
            specular: at.fraction(|m| &m.specular),
            eta: bends.select(at.view.front.select(ior, 1.0 / ior), 1.0),
            iridescence,
            film: ThinFilm {
                ior: at.number(|m| m.iridescence_ior).max(1.0),
                thickness: at.value(|m| &m.iridescence_thickness).max(0.0),
            },
            filmed: at.view.active & iridescence.above(0.0),
        }
    }

    #[inline(never)]
    fn split(&self, &cos: &Floats<S>) -> Split<S> {
        outlined!(cos.simd(), {
            // Schlick's term goes by the angle outside, where there may be none.
            let inside = self.eta.below(1.0);
            let cos = inside.select(fresnel::refracted_cos(cos, self.eta), cos);
            let (rise, trapped) = (schlick_weight(cos), inside & !cos.above(0.0));
            let mut dielectric = self.head_on.mul_add(1.0 - rise, rise) * self.specular;
            let mut metal = self.color.mul_add(1.0 - rise, rise);
            for (reflected, base, share) in [
                (&mut dielectric, self.head_on * self.specular, 1.0 - self.metallic),
                (&mut metal, self.color, self.metallic),
            ] {
                if (self.filmed & share.above(0.0)).any() {
                    *reflected = (self.film.reflectance(cos, base) - *reflected).mul_add(self.iridescence, *reflected);
                }
            }
            let dielectric = trapped.select(Vectors::splat(cos.simd(), Rgb::ONE), dielectric);
            Split {
                reflected: (metal - dielectric).mul_add(self.metallic, dielectric),
                transmitted: self.clear * (1.0 - dielectric.max_element()),
            }
        })
    }

    /// The arguments of [`left`] that bound what the part that is not metal reflects.
    #[inline(always)]
    fn bounds(&self) -> [Floats<S>; 2] {
        let (plain, one) = (self.head_on.max_element(), self.eta.constant(1.0));
        if !(self.filmed & self.matte.above(0.0)).any() {
            return [plain, self.specular];
        }
        let (bare, mut most) = (Self { metallic: one * 0.0, eta: one, ..*self }, one * 0.0);
        for cos in [1.0, 0.8, 0.6] {
            most = most.max(bare.split(&(one * cos)).reflected.max_element());
        }
        let grazing = self.specular.lerp(one, self.iridescence);
        [self.filmed.select((most / grazing).min(1.0), plain), grazing]
    }
}

/// The frames whose x axis is the direction of anisotropy, and the alphas in them.
#[inline(always)]
fn anisotropy<S: Simd>(at: &mut Shading<&Arc<Layered>, S>, alpha: Floats<S>) -> (Frames<S>, Roughnesses<S>) {
    let (up, lanes) = (Vectors::splat(alpha.simd(), Vec3A::Z), at.view.active & at.flag(|m| m.anisotropy != 0.0));
    if !lanes.any() {
        return (Frames::around(up), Roughnesses::ggx([alpha; 2]));
    }
    let (map, turn) = (
        at.color(|m| &m.anisotropy_map),
        at.rgb(|m| Vec2::from_angle(m.anisotropy_rotation).extend(m.anisotropy).into()),
    );
    let (x, y) = (2.0 * map.x - 1.0, 2.0 * map.y - 1.0);
    let (x, y) = (turn.x * x - turn.y * y, turn.y * x + turn.x * y);
    let against = at.frames.to_local(at.surfaces.of(lanes).dp_dv).y.below(0.0) ^ at.flag(|m| m.flip_green);
    let along = alpha.lerp(alpha.constant(1.0), (turn.z * map.z).squared().saturate());
    let across = along.above(alpha).select(alpha.max(1e-3), alpha);
    (Frames::along(up, Vectors::new(x, against.select(-y, y), alpha.constant(0.0))), Roughnesses::ggx([along, across]))
}

/// The coat's frames within those of the base.
#[inline(always)]
fn coat_frames<S: Simd>(at: &mut Shading<&Arc<Layered>, S>, coated: Mask<S>) -> Frames<S> {
    let (mut normals, wo) = (Normals::new(*at.untilted), at.frames.to_world(at.view.wo));
    for (material, lanes) in at.materials.iter() {
        if let Some((texture, scale)) = &material.clearcoat_normals {
            let convention = Some(NormalConvention::Gltf { scale: *scale, flip_green: material.flip_green });
            let map = Perturbation { texture: texture.clone(), convention, front: true, turned: false };
            normals.perturb(&map, &wo, at.surfaces, coated & Mask::from_bits(coated.simd(), lanes));
        }
    }
    Frames::around(coated.select(at.frames.to_local(normals.tilted), Vec3A::Z))
}
