//! Spheres, disks and cylinders seen from a point.

use std::f32::consts::{PI, TAU};

use glam::Vec2;

use super::sample::{ShapeSamples, SurfacePoints};
use crate::bsdf::polar;
use crate::geometry::{Frames, Kind};
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// A round shape in each lane, with the viewer at the origin.
///
/// Its coordinates `[s, t]` cover it evenly before it is stretched: `s` goes outward or along the axis, and `t` around.
pub(super) struct Rounds<S: Simd> {
    pub center: Vectors<S>,
    /// The images of its own axes over `scale`, which keeps their products within `f32`.
    pub axes: [Vectors<S>; 3],
    pub scale: Floats<S>,
    /// -1 where it faces inward.
    pub side: Floats<S>,
    pub disk: Mask<S>,
    pub cylinder: Mask<S>,
}

/// The texture coordinates at `[s, t]` of a shape.
pub(super) fn uv(kind: Kind, [s, t]: [f32; 2]) -> Vec2 {
    match kind {
        Kind::Rectangle | Kind::Cube => Vec2::new(s, t),
        Kind::Disk => Vec2::new(s.sqrt(), t),
        Kind::Cylinder => Vec2::new(t, s),
        Kind::Sphere => Vec2::new(t, (1.0 - 2.0 * s).clamp(-1.0, 1.0).acos() / PI),
    }
}

impl<S: Simd> Rounds<S> {
    /// The rows of the inverse of `axes`, and the volume that those span.
    #[inline(always)]
    fn inverse(&self) -> ([Vectors<S>; 3], Floats<S>) {
        let [x, y, z] = self.axes;
        let volume = x.dot(y.cross(z));
        let scale = 1.0 / volume;
        ([y.cross(z) * scale, z.cross(x) * scale, x.cross(y) * scale], volume.abs())
    }

    #[inline(always)]
    pub fn at(&self, [s, t]: [Floats<S>; 2]) -> SurfacePoints<S> {
        let (disk, cylinder) = (self.disk, self.cylinder);
        let radius = cylinder.select(s.constant(1.0), disk.select(s, 4.0 * s * (1.0 - s))).root();
        let local: Vectors<S> = polar(radius, cylinder.select(s, (!disk).select(1.0 - 2.0 * s, 0.0)), t);
        let outward = (!disk).select(Vectors { z: (!cylinder).select(local.z, 0.0), ..local }, glam::Vec3A::Z);
        let normal = outward.of_axes(self.inverse().0).normalize() * self.side;
        SurfacePoints {
            offset: local.of_axes(self.axes).mul_add(self.scale, self.center),
            normal,
            area: self.area(normal),
        }
    }

    /// The area that each would have if it were stretched everywhere as where it has this normal (Nanson's formula).
    #[inline(always)]
    pub fn area(&self, normal: Vectors<S>) -> Floats<S> {
        let own = self.disk.select(self.scale.constant(PI), self.cylinder.select(self.scale.constant(TAU), 2.0 * TAU));
        own * self.scale.squared() * self.inverse().1 / normal.on_axes(self.axes).length_squared().sqrt()
    }

    /// The inverse of [`Rounds::at`].
    #[inline(always)]
    pub fn coordinates(&self, offset: Vectors<S>) -> [Floats<S>; 2] {
        let Vectors { x, y, z } = ((offset - self.center) * (1.0 / self.scale)).on_axes(self.inverse().0);
        let turns = y.atan2(x) * (1.0 / TAU);
        let s = self.disk.select(x * x + y * y, self.cylinder.select(z, 0.5 - 0.5 * z));
        [s, turns.below(0.0).select(turns + 1.0, turns)]
    }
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

    /// Of the cap of directions that meet it: 2 from inside.
    #[inline(always)]
    pub fn depth(&self) -> Floats<S> {
        self.outside().select(self.versine, 2.0)
    }

    #[inline(always)]
    pub fn pdf(&self) -> Floats<S> {
        1.0 / (TAU * self.versine)
    }

    #[inline(always)]
    pub fn sample(&self, [u, v]: [Floats<S>; 2], side: Floats<S>) -> ShapeSamples<S> {
        let (drop, length) = (u * self.versine, self.squared.sqrt());
        let sin2 = drop * (2.0 - drop);
        let wi = Frames::around(self.offset * (1.0 / length)).to_world(polar(sin2.sqrt(), 1.0 - drop, v));
        let facing = (1.0 - sin2 / self.sin2).max(1e-6).sqrt();
        ShapeSamples {
            wi,
            distance: length * (1.0 - drop - self.sin2.sqrt() * facing),
            cos: facing * side,
            pdf: self.pdf(),
        }
    }
}
