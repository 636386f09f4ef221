//! Lights that have a place: areas, points and spots.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::Vec3A;

use super::flat::Flat;
use super::patch::Patch;
use super::tree::Cluster;
use super::{Chance, LightSample};
use crate::bsdf::{Rgb, Texture};
use crate::geometry::{Bounds, Interaction, Placement};

/// What an object's surface emits.
#[derive(Debug)]
pub(crate) struct Glow {
    pub radiance: Texture,
    pub two_sided: bool,
    /// Its cut-outs, which emit nothing, if it has any.
    pub mask: Option<crate::bsdf::Material>,
    pub placement: Placement,
}

/// One face of a glowing object.
#[derive(Clone, Debug)]
pub(crate) struct Area {
    patch: Patch,
    glow: Arc<Glow>,
    /// The radiance, if it is the same all over.
    even: Option<Rgb>,
    two_sided: bool,
    face: u32,
    /// How far rounding may move its surface.
    error: f32,
}

/// A point light's cone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub direction: Vec3A,
    /// Half angles in radians: full strength within the first, none beyond the second.
    pub angles: [f32; 2],
    /// Whether it fades as glTF has it, rather than linearly in the angle.
    pub smooth: bool,
}

impl Spot {
    fn falloff(&self, outward: Vec3A) -> f32 {
        let ([inner, outer], cos) = (self.angles, self.direction.dot(outward).clamp(-1.0, 1.0));
        if self.smooth {
            ((cos - outer.cos()) / (inner.cos() - outer.cos()).max(1e-3)).clamp(0.0, 1.0).powi(2)
        } else {
            ((outer - cos.acos()) / (outer - inner).max(1e-6)).clamp(0.0, 1.0)
        }
    }
}

/// A light within the scene.
#[derive(Clone, Debug)]
pub(crate) enum Local {
    Area(Area),
    Point { position: Vec3A, intensity: Rgb, spot: Option<Spot> },
}

impl Local {
    /// One light for each face of an object, in order.
    pub fn faces_of(glow: Glow) -> Vec<Self> {
        let patches = match &glow.placement {
            Placement::Analytic(shape) => Patch::of(shape),
            Placement::Mesh(mesh) => (0..mesh.faces())
                .map(|face| {
                    let [a, b, c] = mesh.vertices(face);
                    let normal = mesh.surface(face, [b - a, c - a], [1.0 / 3.0; 2], false).geometric_normal;
                    Patch::Flat(Flat::triangle([a, b, c], normal))
                })
                .collect(),
            Placement::Nothing => Vec::new(),
        };
        let even = glow.radiance.constant().filter(|_| glow.mask.is_none());
        let (two_sided, glow) = (glow.two_sided, Arc::new(glow));
        let light = |(face, patch): (u32, Patch)| {
            let Bounds { min, max } = patch.bounds();
            let error = min.abs().max(max.abs()).max_element() * 4.0 * f32::EPSILON;
            Self::Area(Area { patch, glow: glow.clone(), even, two_sided, face, error })
        };
        (0..).zip(patches).map(light).collect()
    }

    /// A direction toward it from `from`, unless it sends nothing that way.
    #[inline(always)]
    pub(super) fn sample(&self, from: Vec3A, square: [f32; 2]) -> Option<LightSample> {
        match self {
            Self::Area(area) => {
                let seen = area.patch.sample(from, square);
                let cos = if area.two_sided { seen.cos.abs() } else { seen.cos };
                if !(cos > 0.0 && seen.pdf.is_finite()) {
                    return None;
                }
                let radiance = match area.even {
                    Some(radiance) => radiance,
                    None => area.textured(from + seen.wi * seen.distance),
                };
                let reach = seen.distance - (area.error + seen.distance * 1e-5) / cos;
                Some(LightSample { wi: seen.wi, reach, radiance, chance: Chance::Density(seen.pdf) })
            }
            Self::Point { position, intensity, spot } => {
                let (wi, distance) = (position - from).normalize_and_length();
                let radiance = intensity * spot.map_or(1.0, |spot| spot.falloff(-wi)) / (distance * distance);
                let reach = distance * (1.0 - 1e-4);
                radiance.is_finite().then_some(LightSample { wi, reach, radiance, chance: Chance::Discrete(1.0) })
            }
        }
    }

    /// What it sends toward `wo` from a point that a ray has hit, unless that is its dark side.
    #[inline(always)]
    pub fn emitted(&self, at: &Interaction, wo: Vec3A) -> Option<Rgb> {
        let Self::Area(area) = self else { return None };
        let front = if let Patch::Flat(flat) = &area.patch { flat.normal } else { at.surface.geometric_normal };
        (area.two_sided || front.dot(wo) > 0.0)
            .then(|| area.even.unwrap_or_else(|| area.glow.radiance.color(at.surface.uv)))
    }

    /// The density with which [`Local::sample`] finds its point `point`.
    #[inline(always)]
    pub(super) fn pdf(&self, from: Vec3A, point: Vec3A) -> f32 {
        if let Self::Area(area) = self { area.patch.pdf(from, point) } else { 0.0 }
    }

    /// What the light tree needs to know of it.
    pub(super) fn cluster(&self) -> Cluster {
        match self {
            Self::Area(area) => {
                let (size, normal) = area.patch.extent();
                let power = area.glow.radiance.mean().abs().element_sum() / 3.0 * size;
                let (sides, facing) = if area.two_sided { (2.0, Vec3A::ZERO) } else { (1.0, normal) };
                let bounds = area.patch.bounds();
                Cluster {
                    bounds,
                    power: power * sides,
                    facing,
                    thickness: if facing == Vec3A::ZERO { 0.0 } else { area.error },
                }
            }
            Self::Point { position, intensity, spot } => {
                // As a ball of this power, it is equally bright.
                let power = intensity.abs().element_sum() / 3.0 * PI;
                let facing = spot.filter(|spot| spot.angles[1] < PI / 2.0).map_or(Vec3A::ZERO, |spot| spot.direction);
                Cluster { bounds: Bounds::of([*position]), power, facing, thickness: 0.0 }
            }
        }
    }
}

impl Area {
    fn textured(&self, point: Vec3A) -> Rgb {
        let uv = match (&self.glow.placement, &self.patch) {
            (Placement::Analytic(shape), _) => {
                shape.parameterize(shape.to_local * (point - shape.to_world.translation), self.face).0
            }
            (Placement::Mesh(mesh), Patch::Flat(flat)) => {
                let [a, b, c] = mesh.vertices(self.face);
                mesh.surface(self.face, [b - a, c - a], flat.coordinates(point), true).uv
            }
            _ => return Rgb::ZERO,
        };
        self.glow.radiance.color(uv) * self.glow.mask.as_ref().map_or(1.0, |mask| mask.opacity(uv))
    }
}
