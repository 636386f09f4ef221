//! Spheres, cylinders and cubes so large that they serve as ground or walls, traced in double precision.
//!
//! Single precision places such a surface only to a ten-millionth of its size, which may be more than the height of
//! what stands on it.

use glam::{DMat3, DVec3, Vec3A};

use super::{Analytic, Kind, Ray, Rays};
use crate::simd::{Floats, Mask, Simd};

/// How many times the scene's smallest object a shape must measure.
const DWARFING: f32 = 1000.0;
/// Larger objects count as this large, since they may stand as near to the ground as small ones.
const LARGEST: f32 = 10.0;

/// Whether double precision pays: the shape dwarfs another, and passes by the origin, where coordinates are fine.
pub(super) fn is_vast(shape: &Analytic, smallest: f32) -> bool {
    let origin = Local::of(shape).point(DVec3::ZERO);
    let size = shape.bounds().size().max_element();
    !matches!(shape.kind, Kind::Rectangle | Kind::Disk)
        && size > DWARFING * smallest.min(LARGEST)
        && outward(shape.kind, origin).1.abs() < 0.125
}

/// The way into a shape's own space.
struct Local {
    matrix: DMat3,
    center: DVec3,
}

impl Local {
    fn of(shape: &Analytic) -> Self {
        Self { matrix: shape.to_world.matrix3.as_dmat3().inverse(), center: shape.to_world.translation.as_dvec3() }
    }

    fn point(&self, point: DVec3) -> DVec3 {
        self.matrix * (point - self.center)
    }
}

/// In the shape's own space: the outward normal nearest to a point, and the point's height over the surface.
fn outward(kind: Kind, point: DVec3) -> (DVec3, f64) {
    let normal = match kind {
        Kind::Cube => (DVec3::AXES[point.abs().max_position()] * point).normalize_or_zero(),
        Kind::Cylinder => point.with_z(0.0).normalize_or_zero(),
        _ => point.normalize_or_zero(),
    };
    (normal, normal.dot(point) - 1.0)
}

/// Each ray's distance to the shape past its `near`; infinite where it misses.
#[inline(never)]
pub(super) fn distances<S: Simd>(shape: &Analytic, rays: &Rays<S>) -> Floats<S> {
    let local = Local::of(shape);
    Floats::from_lanes(Mask::splat(rays.near.simd(), true), |lane| {
        let origin = local.point(rays.origin.get(lane).as_dvec3());
        let direction = local.matrix * rays.direction.get(lane).as_dvec3();
        let is_on_shape = |t: &f64| shape.kind != Kind::Cylinder || (0.0..1.0).contains(&(origin.z + t * direction.z));
        let ahead = crossings(shape.kind, origin, direction).into_iter().filter(is_on_shape).map(|t| t as f32);
        ahead.filter(|&t| t > rays.near[lane]).fold(f32::INFINITY, f32::min)
    })
}

/// Where a line enters and leaves, or NaN.
fn crossings(kind: Kind, origin: DVec3, direction: DVec3) -> [f64; 2] {
    if kind == Kind::Cube {
        let entry = ((-direction.signum() - origin) / direction).max_element();
        let exit = ((direction.signum() - origin) / direction).min_element();
        return if entry <= exit { [entry, exit] } else { [f64::NAN; 2] };
    }
    let [origin, direction] = [origin, direction].map(|v| if kind == Kind::Cylinder { v.with_z(0.0) } else { v });
    let middle = -origin.dot(direction) / direction.length_squared();
    let half_chord = ((1.0 - (origin + middle * direction).length_squared()) / direction.length_squared()).sqrt();
    [middle - half_chord, middle + half_chord]
}

/// The point of a hit, moved back onto the surface, and the unit normal on its front side.
pub(super) fn settle(shape: &Analytic, ray: &Ray, t: f32) -> (Vec3A, Vec3A) {
    let local = Local::of(shape);
    let point = ray.origin.as_dvec3() + ray.direction.as_dvec3() * f64::from(t);
    let (normal, height) = outward(shape.kind, local.point(point));
    let (normal, slope) = (local.matrix.transpose() * normal).normalize_and_length();
    ((point - normal * (height / slope)).as_vec3a(), normal.as_vec3a() * shape.side)
}
