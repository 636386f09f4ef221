//! Lights that have a place: areas, points and spots.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::Vec3A;

use super::LightSamples;
use super::flat::Flat;
use super::patch::{FLAGS, Patch, Patches};
use super::tree::Cluster;
use crate::bsdf::{Rgb, Texture};
use crate::geometry::{Bounds, Interactions, Placement};
use crate::simd::{Floats, Mask, Simd, Table, Uints, Vectors};

const TWO_SIDED: u32 = FLAGS;
const TEXTURED: u32 = FLAGS << 1;
const POINT: u32 = FLAGS << 2;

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
                .map(|face| Patch::Flat(Flat::triangle(mesh.vertices(face), mesh.front(face))))
                .collect(),
            Placement::Nothing => Vec::new(),
        };
        let glow = Arc::new(glow);
        let light = |(face, patch): (u32, Patch)| {
            let Bounds { min, max } = patch.bounds();
            let error = min.abs().max(max.abs()).max_element() * 4.0 * f32::EPSILON;
            Self::Area(Area { patch, glow: glow.clone(), face, error })
        };
        (0..).zip(patches).map(light).collect()
    }

    /// What the light tree needs to know of it.
    pub(super) fn cluster(&self) -> Cluster {
        match self {
            Self::Area(area) => {
                let (size, normal) = area.patch.extent();
                let power = area.glow.radiance.mean().abs().element_sum() / 3.0 * size;
                let (sides, facing) = if area.glow.two_sided { (2.0, Vec3A::ZERO) } else { (1.0, normal) };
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
    /// The radiance at one of its points, and the chance that a ray meets the surface there.
    fn textured(&self, point: Vec3A) -> (Rgb, f32) {
        let uv = match (&self.glow.placement, &self.patch) {
            (Placement::Analytic(shape), _) => shape.parameterize(point, self.face).0,
            (Placement::Mesh(mesh), Patch::Flat(flat)) => mesh.uv(self.face, flat.coordinates(point)),
            _ => return (Rgb::ZERO, 0.0),
        };
        (self.glow.radiance.color(uv), self.glow.mask.as_ref().map_or(1.0, |mask| mask.opacity(uv)))
    }
}

/// All local lights, and their tables.
pub(super) struct Locals {
    pub all: Vec<Local>,
    patches: Table,
    /// The radiance and the rounding error.
    glows: Table,
}

impl Locals {
    pub fn new(all: Vec<Local>) -> Self {
        let patch = |light: &Local| match light {
            Local::Area(Area { patch, glow, .. }) => {
                let textured = glow.radiance.constant().is_none() || glow.mask.is_some();
                patch.row(if glow.two_sided { TWO_SIDED } else { 0 } | if textured { TEXTURED } else { 0 })
            }
            Local::Point { .. } => Patch::blank_row(POINT),
        };
        let glow = |light: &Local| match light {
            Local::Area(area) => {
                Table::row(&[&area.glow.radiance.constant().unwrap_or_default().to_array(), &[area.error]])
            }
            Local::Point { .. } => Table::row(&[]),
        };
        Self { patches: Table::new(all.iter().map(patch)), glows: Table::new(all.iter().map(glow)), all }
    }

    fn area(&self, light: u32) -> Option<&Area> {
        if let Local::Area(area) = &self.all[light as usize] { Some(area) } else { None }
    }

    /// Directions toward each lane's light.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &self,
        light: Uints<S>,
        from: Vectors<S>,
        square: [Floats<S>; 2],
        active: Mask<S>,
    ) -> LightSamples<S> {
        let (patches, glow) = (Patches::gather(&self.patches, light), self.glows.gather::<S, 4>(light));
        let (points, flags) = (active & patches.flags.has(POINT), patches.flags);
        let seen =
            patches.sample(from, square, active & !points, |lane| self.area(light[lane]).map(|area| &area.patch));
        let cos = flags.has(TWO_SIDED).select(seen.cos.abs(), seen.cos);
        let (lit, reach) =
            (cos.above(0.0) & seen.pdf.is_finite(), seen.distance - seen.distance.mul_add(1e-5, glow[3]) / cos);
        let (radiance, chance) = (Vectors::at(&glow, 0), lit.select(seen.pdf, 0.0));
        let mut samples = LightSamples { wi: seen.wi, reach, radiance, chance, discrete: points };
        for lane in (points | active & lit & flags.has(TEXTURED)).lanes() {
            let radiance = match &self.all[light[lane] as usize] {
                Local::Area(area) => {
                    let (radiance, opacity) = area.textured(from.get(lane) + seen.wi.get(lane) * seen.distance[lane]);
                    radiance * opacity
                }
                Local::Point { position, intensity, spot } => {
                    let (wi, distance) = (position - from.get(lane)).normalize_and_length();
                    let irradiance = intensity * spot.map_or(1.0, |spot| spot.falloff(-wi)) / (distance * distance);
                    samples.wi.set(lane, wi);
                    (samples.reach[lane], samples.chance[lane]) =
                        (distance * (1.0 - 1e-4), irradiance.is_finite().into());
                    irradiance
                }
            };
            samples.radiance.set(lane, radiance);
        }
        samples
    }

    /// What each lane's light sends back from a point that a ray has hit, and the density with which
    /// [`Locals::sample`] finds that point.
    #[inline(always)]
    pub fn emitted<S: Simd>(
        &self,
        light: Uints<S>,
        from: Vectors<S>,
        wi: Vectors<S>,
        at: &Interactions<S>,
        active: Mask<S>,
    ) -> (Vectors<S>, Floats<S>) {
        let (patches, glow) = (Patches::gather(&self.patches, light), self.glows.gather::<S, 3>(light));
        let shines = active & (patches.flags.has(TWO_SIDED) | patches.normal(at.geometric_normal).dot(wi).below(0.0));
        let mut radiance = shines.select(Vectors::at(&glow, 0), Rgb::ZERO);
        for lane in (shines & patches.flags.has(TEXTURED)).lanes() {
            // The ray has already had its chance to pass through a hole.
            radiance.set(lane, self.area(light[lane]).map_or(Rgb::ZERO, |area| area.textured(at.position.get(lane)).0));
        }
        let pdf = patches.pdf(from, at.position, shines, |lane| self.area(light[lane]).map(|area| &area.patch));
        (radiance, shines.select(pdf, 0.0))
    }
}
