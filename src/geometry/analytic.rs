//! Spheres, rectangles, cubes, disks and cylinders under any affine transform, tested against many rays at once.

use std::f32::consts::{PI, TAU};

use fearless_simd::prelude::*;
use glam::{Affine3A, Mat3A, Vec2, Vec3A};

use super::ray::rounding_error;
use super::{Bounds, Interaction, Primitive, Ray, Surface};

/// The [`Shape`](super::Shape)s that need no triangles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Sphere,
    Rectangle,
    Cube,
    Disk,
    Cylinder,
}

/// An analytic shape in the world.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Analytic {
    pub kind: Kind,
    pub to_world: Affine3A,
    pub to_local: Mat3A,
    /// Carries normals to the world.
    pub normal_matrix: Mat3A,
    /// The unit normals of the local planes x, y and z = 0, and the world distance to each plane at 1.
    planes: [(Vec3A, f32); 3],
    /// -1 where normals are flipped.
    pub side: f32,
    pub object: u32,
}

/// One ray in each lane.
pub(super) struct Packet<F> {
    pub origin: [F; 3],
    pub direction: [F; 3],
    pub near: F,
}

impl Analytic {
    /// `None` for a shape that is squashed to nothing.
    pub fn new(kind: Kind, mut to_world: Affine3A, flip_normals: bool, object: u32) -> Option<Self> {
        let mut matrix = to_world.matrix3.as_dmat3();
        if matches!(kind, Kind::Rectangle | Kind::Disk) {
            // A flat shape's third axis only says which side is the front, and may be zero.
            let normal = matrix.x_axis.cross(matrix.y_axis).try_normalize()?;
            matrix.z_axis = if normal.dot(matrix.z_axis) < 0.0 { -normal } else { normal };
            to_world.matrix3 = matrix.as_mat3().into();
        }
        if matrix.determinant() == 0.0 {
            return None;
        }
        let inverse = matrix.inverse();
        let to_local = Mat3A::from(inverse.as_mat3());
        let planes =
            [0, 1, 2].map(|axis| inverse.row(axis)).map(|row| (row.normalize().as_vec3a(), row.length_recip() as f32));
        let side = if flip_normals { -1.0 } else { 1.0 };
        let shape = Self { kind, to_world, to_local, normal_matrix: to_local.transpose(), planes, side, object };
        (to_local.is_finite() && shape.bounds().is_finite()).then_some(shape)
    }

    pub fn bounds(&self) -> Bounds {
        let (bottom, top) = match self.kind {
            Kind::Sphere | Kind::Cube => (-1.0, 1.0),
            Kind::Rectangle | Kind::Disk => (0.0, 0.0),
            Kind::Cylinder => (0.0, 1.0),
        };
        Bounds { min: Vec3A::new(-1.0, -1.0, bottom), max: Vec3A::new(1.0, 1.0, top) }.transformed(&self.to_world)
    }

    /// Each ray's distance to the shape past its `near`; infinite or NaN where it misses.
    #[inline(always)]
    pub(super) fn distance<S: Simd, F: SimdFloat<S, Element = f32>>(&self, simd: S, rays: &Packet<F>) -> F {
        let center = self.to_world.translation;
        let offset = [rays.origin[0] - center.x, rays.origin[1] - center.y, rays.origin[2] - center.z];
        let ([ox, oy, oz], [dx, dy, dz]) = (self.localize(offset), self.localize(rays.direction));
        let (one, miss) = (F::splat(simd, 1.0), F::splat(simd, f32::INFINITY));
        let (first, second) = match self.kind {
            Kind::Rectangle | Kind::Disk => {
                let t = -oz / dz;
                let (x, y) = (t.mul_add(dx, ox), t.mul_add(dy, oy));
                let reach = if self.kind == Kind::Disk { x.mul_add(x, y * y) } else { x.abs().max(y.abs()) };
                // Walls overlap by their rounding, so that no ray leaves by the seam.
                let rim = (ox.abs() + oy.abs()).mul_add(4.0 * f32::EPSILON, 1.0 + 8.0 * f32::EPSILON);
                return (reach.simd_le(rim) & t.simd_gt(rays.near)).select(t, miss);
            }
            Kind::Cube => {
                let (mut entry, mut exit) = (-miss, miss);
                for (origin, direction) in [(ox, dx), (oy, dy), (oz, dz)] {
                    let (inverse, ahead) = (one / direction, one.copysign(direction));
                    entry = entry.max((-ahead - origin) * inverse);
                    exit = exit.min((ahead - origin) * inverse);
                }
                let crosses = entry.simd_le(exit);
                (crosses.select(entry, miss), crosses.select(exit, miss))
            }
            Kind::Sphere => unit_ball_roots([ox, oy, oz], [dx, dy, dz], one),
            Kind::Cylinder => {
                let zero = F::splat(simd, 0.0);
                let (entry, exit) = unit_ball_roots([ox, oy, zero], [dx, dy, zero], one);
                let on_tube = |t: F| (t.mul_add(dz, oz) - 0.5).abs().simd_le(0.5).select(t, -miss);
                (on_tube(entry), on_tube(exit))
            }
        };
        first.simd_gt(rays.near).select(first, second.simd_gt(rays.near).select(second, miss))
    }

    #[inline(always)]
    fn localize<S: Simd, F: SimdFloat<S, Element = f32>>(&self, [x, y, z]: [F; 3]) -> [F; 3] {
        let Mat3A { x_axis: a, y_axis: b, z_axis: c } = &self.to_local;
        [
            x.mul_add(a.x, y.mul_add(b.x, z * c.x)),
            x.mul_add(a.y, y.mul_add(b.y, z * c.y)),
            x.mul_add(a.z, y.mul_add(b.z, z * c.z)),
        ]
    }

    /// The point at `t` along `ray`, moved back onto the surface, from which a long ray strays.
    #[inline(always)]
    pub(super) fn interaction(&self, ray: &Ray, t: f32, primitive: Primitive, textured: bool) -> Interaction {
        let start = ray.origin - self.to_world.translation;
        let rough = start + ray.direction * t;
        let (offset, outward, face) = match self.kind {
            Kind::Rectangle | Kind::Disk => {
                let normal = self.planes[2].0;
                (rough - normal * normal.dot(rough), normal, 0)
            }
            Kind::Cube => {
                let (origin, direction) = (self.to_local * start, self.to_local * ray.direction);
                let sides = (origin + direction * t).signum();
                // The side whose own distance is `t`, which near an edge is surer than the largest coordinate.
                let gap = ((sides - origin) / direction - t).abs();
                let axis = Vec3A::select(gap.is_nan_mask(), Vec3A::INFINITY, gap).min_position();
                let ((normal, distance), sign) = (self.planes[axis], sides.to_array()[axis]);
                let normal = normal * sign;
                (rough - normal * (normal.dot(rough) - distance), normal, 2 * axis as u32 + u32::from(sign > 0.0))
            }
            Kind::Sphere | Kind::Cylinder => {
                let local = self.to_local * rough;
                let axial = if self.kind == Kind::Sphere { Vec3A::ZERO } else { Vec3A::Z * local.z };
                let radial = (local - axial).normalize_or(Vec3A::X);
                (self.to_world.matrix3 * (radial + axial), (self.normal_matrix * radial).normalize(), 0)
            }
        };
        let position = self.to_world.translation + offset;
        let normal = outward * self.side;
        let mut surface =
            Surface { geometric_normal: normal, normal, uv: Vec2::ZERO, dp_du: Vec3A::ZERO, dp_dv: Vec3A::ZERO };
        if textured {
            (surface.uv, [surface.dp_du, surface.dp_dv]) = self.parameterize(self.to_local * offset, face);
        }
        let error = rounding_error(position, normal, offset.abs());
        Interaction { position, surface, error, object: self.object, face, primitive }
    }

    /// The local middle of a cube's side, and the directions in which u and v grow on it.
    pub fn cube_side(face: u32) -> [Vec3A; 3] {
        let [x, y, z] = Vec3A::AXES;
        [[-x, y, z], [x, y, -z], [-y, z, x], [y, -x, -z], [-z, -y, x], [z, y, x]][face as usize % 6]
    }

    /// Mitsuba's texture coordinates at a local point, and how the world point moves with each.
    pub fn parameterize(&self, p: Vec3A, face: u32) -> (Vec2, [Vec3A; 2]) {
        let turn = || (p.y.atan2(p.x) / TAU).rem_euclid(1.0);
        let (around, radius) = (Vec3A::new(-p.y, p.x, 0.0) * TAU, p.truncate().length());
        let outward = Vec3A::new(p.x, p.y, 0.0).normalize_or(Vec3A::X);
        let (uv, tangents) = match self.kind {
            Kind::Rectangle => (p.truncate() * 0.5 + 0.5, [Vec3A::X * 2.0, Vec3A::Y * 2.0]),
            Kind::Cube => {
                let [_, u, v] = Self::cube_side(face);
                (Vec2::new(p.dot(u), p.dot(v)) * 0.5 + 0.5, [u * 2.0, v * 2.0])
            }
            Kind::Disk => (Vec2::new(radius, turn()), [outward, Vec3A::Z.cross(outward)]),
            Kind::Cylinder => (Vec2::new(turn(), p.z), [around, Vec3A::Z]),
            Kind::Sphere => {
                (Vec2::new(turn(), radius.atan2(p.z) / PI), [around, (outward * p.z - Vec3A::Z * radius) * PI])
            }
        };
        (uv, tangents.map(|tangent| self.to_world.matrix3 * tangent))
    }
}

/// Where rays cross the unit ball, or NaN. Working from the nearest point keeps far rays exact (Haines et al. 2019).
#[inline(always)]
fn unit_ball_roots<S: Simd, F: SimdFloat<S, Element = f32>>(origin: [F; 3], direction: [F; 3], one: F) -> (F, F) {
    let ([ox, oy, oz], [dx, dy, dz]) = (origin, direction);
    let inverse = one / dx.mul_add(dx, dy.mul_add(dy, dz * dz));
    let middle = -ox.mul_add(dx, oy.mul_add(dy, oz * dz)) * inverse;
    let (x, y, z) = (middle.mul_add(dx, ox), middle.mul_add(dy, oy), middle.mul_add(dz, oz));
    let half_chord = ((one - x.mul_add(x, y.mul_add(y, z * z))) * inverse).sqrt();
    (middle - half_chord, middle + half_chord)
}
