//! Spheres, disks and cylinders seen from a point.

use std::f32::consts::{PI, TAU};

use glam::Vec3A;

use super::Sightings;
use crate::bsdf::polar;
use crate::geometry::{Analytic, Frames, Kind};
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// A point drawn evenly over the shape in its own space.
pub(super) fn local_point(kind: Kind, [u, v]: [f32; 2]) -> Vec3A {
    let (radius, z) = match kind {
        Kind::Sphere => (2.0 * (u * (1.0 - u)).sqrt(), 1.0 - 2.0 * u),
        Kind::Cylinder => (1.0, u),
        _ => (u.sqrt(), 0.0),
    };
    polar(radius, z, v)
}

/// The shape's area if it were stretched everywhere as at `local` (Nanson's formula), and the normal there.
pub(super) fn element(shape: &Analytic, local: Vec3A) -> (f32, Vec3A) {
    let (area, normal) = match shape.kind {
        Kind::Sphere => (2.0 * TAU, local),
        Kind::Cylinder => (TAU, local.with_z(0.0)),
        _ => (PI, Vec3A::Z),
    };
    let (normal, stretch) = (shape.normal_matrix * normal).normalize_and_length();
    (area * stretch * shape.to_world.matrix3.determinant().abs(), normal * shape.side)
}

/// The directions that meet spheres.
pub(super) struct Cones<S: Simd> {
    offset: Vectors<S>,
    squared: Floats<S>,
    sin2: Floats<S>,
    /// 1 - cos of the half angle, from the sine so that a tiny sphere keeps its precision.
    versine: Floats<S>,
}

impl<S: Simd> Cones<S> {
    #[inline(always)]
    pub fn new(offset: Vectors<S>, radius: Floats<S>) -> Self {
        let squared = offset.length_squared();
        let sin2 = radius * radius / squared;
        Self { offset, squared, sin2, versine: sin2 / (1.0 + (1.0 - sin2).root()) }
    }

    /// From inside, a sphere is no cone.
    #[inline(always)]
    pub fn outside(&self) -> Mask<S> {
        self.sin2.below(1.0)
    }

    #[inline(always)]
    pub fn pdf(&self) -> Floats<S> {
        1.0 / (TAU * self.versine)
    }

    #[inline(always)]
    pub fn sample(&self, [u, v]: [Floats<S>; 2], side: Floats<S>) -> Sightings<S> {
        let (drop, length) = (u * self.versine, self.squared.sqrt());
        let sin2 = drop * (2.0 - drop);
        let wi = Frames::around(self.offset * (1.0 / length)).to_world(polar(sin2.sqrt(), 1.0 - drop, v));
        let facing = (1.0 - sin2 / self.sin2).max(1e-6).sqrt();
        Sightings {
            wi,
            distance: length * (1.0 - drop - self.sin2.sqrt() * facing),
            cos: facing * side,
            pdf: self.pdf(),
        }
    }
}
