//! From a material and a surface point to a [`Bsdf`].

use glam::{Vec2, Vec3A};

use super::blend::Blend;
use super::boundary::Split;
use super::custom::CustomLobes;
use super::dielectric::Glass;
use super::diffuse::{Lambert, OrenNayar};
use super::lobes::share;
use super::perturb::{Place, Tilt};
use super::scattering::Kind;
use super::{Bsdf, Material, Rgb};
use crate::geometry::{Frame, Surface};

/// Nearer to the tangent plane than this, squares of cosines would underflow.
pub(super) const MIN_COS: f32 = 1e-9;

/// Where a material is asked for its lobes.
pub(super) struct Site {
    frame: Frame,
    tilt: Option<Tilt>,
    pub uv: Vec2,
    /// In the frame, so above the plane z = 0.
    pub wo: Vec3A,
    /// Whether the viewer sees the front side.
    pub front: bool,
}

impl Site {
    /// Each kind is put in place where it is made: moving a [`Kind`] of unknown variant would copy the largest.
    #[inline(always)]
    pub fn with<'a>(&self, kind: Kind<'a>) -> Option<Bsdf<'a>> {
        Some(Bsdf::new(self.frame, kind, self.tilt))
    }
}

impl Material {
    /// How a solid part of the surface scatters light toward `wo`, with the textures read once. `None` is black.
    ///
    /// Only a blend allocates.
    pub fn bsdf(&self, surface: &Surface, wo: Vec3A) -> Option<Bsdf<'_>> {
        self.shade(Place::new(surface), wo)
    }

    /// Peels off the wrappers.
    fn shade(&self, mut place: Place<'_>, wo: Vec3A) -> Option<Bsdf<'_>> {
        let mut current = self;
        loop {
            current = match current {
                Self::TwoSided { front, back } if place.normal.dot(wo) < 0.0 => {
                    place.turn_over();
                    back.as_ref().unwrap_or(front)
                }
                Self::TwoSided { front: material, .. } | Self::Mask { material, .. } => material,
                Self::Bump { height, material } => {
                    place.bump(height, wo);
                    material
                }
                Self::NormalMap { normals, convention, material } => {
                    place.map_normal(normals.color(place.surface.uv), *convention, wo);
                    material
                }
                Self::Blend { weight, first, second } => {
                    return blend([first, second], weight.value(place.surface.uv).clamp(0.0, 1.0), place, wo);
                }
                _ => return current.shade_unwrapped(place, wo),
            };
        }
    }

    #[inline(always)]
    fn shade_unwrapped(&self, place: Place<'_>, wo: Vec3A) -> Option<Bsdf<'_>> {
        let (uv, front) = (place.surface.uv, place.normal.dot(wo) > 0.0);
        let normal = if front { place.normal } else { -place.normal };
        let frame =
            if self.is_anisotropic() { Frame::along(normal, place.surface.dp_du) } else { Frame::around(normal) };
        let (tilt, wo) = (place.tilt(wo), frame.to_local(wo));
        if wo.z < MIN_COS || wo.z.is_nan() {
            return None;
        }
        let site = Site { frame, tilt, uv, wo, front };
        match self {
            Self::Dielectric(material) => material.bsdf(&site),
            Self::ThinDielectric { eta, reflectance, transmittance } => {
                let tints = Split { reflected: reflectance.color(uv), transmitted: transmittance.color(uv) };
                site.with(Kind::Glass(Glass::pane(wo, *eta, tints)))
            }
            Self::Principled(material) => site.with(Kind::Principled(material.lobes(uv, wo, front)?)),
            Self::MetallicRoughness(material) => site.with(Kind::Gltf(material.lobes(uv, wo, front)?)),
            Self::Diffuse { reflectance } if front => site.with(Kind::Lambert(Lambert(reflectance.color(uv)))),
            Self::RoughDiffuse { reflectance, alpha, fast } if front => {
                let (albedo, alpha) = (reflectance.color(uv), alpha.value(uv));
                site.with(Kind::OrenNayar(OrenNayar::new(wo, albedo, alpha, *fast)))
            }
            Self::Conductor(material) if front => material.bsdf(&site),
            Self::Plastic(material) if front => material.bsdf(&site),
            Self::Phong(material) if front => site.with(Kind::Phong(material.lobes(uv, wo))),
            Self::Custom(brdf) if front => site.with(Kind::Custom(CustomLobes { brdf: &**brdf, wo })),
            _ => None,
        }
    }

    #[inline]
    fn is_anisotropic(&self) -> bool {
        match self {
            Self::Conductor(material) => material.roughness.alpha_v.is_some(),
            Self::Dielectric(material) => material.roughness.alpha_v.is_some(),
            Self::Principled(material) => material.anisotropic.constant() != Some(Rgb::ZERO),
            _ => matches!(self, Self::Custom(_)),
        }
    }
}

fn blend<'a>([first, second]: [&'a Material; 2], weight: f32, place: Place<'_>, wo: Vec3A) -> Option<Bsdf<'a>> {
    // The ray has met something solid, which is likelier to be the part with fewer holes.
    let uv = place.surface.uv;
    let weight = share(weight * second.opacity(uv), (1.0 - weight) * first.opacity(uv));
    if weight == 0.0 || weight == 1.0 {
        return if weight == 0.0 { first } else { second }.shade(place, wo);
    }
    let parts = [first.shade(place, wo), second.shade(place, wo)];
    // However the parts are tilted, their light comes from the sides of the untilted surface.
    let frame = Frame::around(place.untilted_normal(wo));
    let lit = parts.iter().any(Option::is_some);
    lit.then(|| Bsdf::new(frame, Kind::Blend(Box::new(Blend::new(parts, [1.0 - weight, weight]))), None))
}
