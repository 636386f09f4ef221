//! Spheres, rectangles, cubes, disks and cylinders under any affine transform, tested against many rays at once.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Mat3A, Vec2, Vec3A};

use super::{Bounds, Hits, Interactions, Rays};
use crate::simd::{Floats, Simd, Table, Vectors};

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

    /// -1 where normals are flipped.
    pub side: f32,
    pub object: u32,
    /// Whether it dwarfs what stands on it, and so is traced in double precision.
    pub(super) is_vast: bool,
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

        let side = if flip_normals { -1.0 } else { 1.0 };
        let shape =
            Self { kind, to_world, to_local, normal_matrix: to_local.transpose(), side, object, is_vast: false };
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

    /// Each ray's distance to the shape past `near`; infinite or NaN where it misses. `None` where none is under `far`.
    #[inline(always)]
    pub(super) fn distance<S: Simd>(&self, rays: &Rays<S>, near: Floats<S>, far: Floats<S>) -> Option<Floats<S>> {
        let (start, miss) = (rays.origin - self.to_world.translation, Floats::splat(far.simd(), f32::INFINITY));
        let rows = &self.normal_matrix;
        let origin = Vectors::new(start.dot(rows.x_axis), start.dot(rows.y_axis), start.dot(rows.z_axis));
        let direction = rays.direction;
        let direction =
            Vectors::new(direction.dot(rows.x_axis), direction.dot(rows.y_axis), direction.dot(rows.z_axis));
        let (first, second) = match self.kind {
            Kind::Rectangle | Kind::Disk => {
                let t = -origin.z / direction.z;
                let ahead = t.above(near) & t.below(far);
                if !ahead.any() {
                    return None;
                }
                let Vectors { x, y, .. } = direction.mul_add(t, origin);
                let reach = if self.kind == Kind::Disk { x.mul_add(x, y * y) } else { x.abs().max(y.abs()) };
                // Walls overlap by their rounding, so that no ray leaves by the seam.
                let rim = (origin.x.abs() + origin.y.abs()).mul_add(4.0 * f32::EPSILON, 1.0 + 9.0 * f32::EPSILON);
                return Some((ahead & reach.below(rim)).select(t, miss));
            }
            Kind::Cube => {
                let (mut entry, mut exit) = (-miss, miss);
                for (origin, direction) in [(origin.x, direction.x), (origin.y, direction.y), (origin.z, direction.z)] {
                    let (inverse, ahead) = (1.0 / direction, direction.signum());
                    entry = entry.max((-ahead - origin) * inverse);
                    exit = exit.min((ahead - origin) * inverse);
                }
                let crosses = !entry.above(exit);
                (crosses.select(entry, miss), crosses.select(exit, miss))
            }
            Kind::Sphere => unit_ball_roots(origin, direction),
            Kind::Cylinder => {
                let z = Floats::splat(far.simd(), 0.0);
                let (entry, exit) = unit_ball_roots(Vectors { z, ..origin }, Vectors { z, ..direction });
                let entry_on_tube = entry.mul_add(direction.z, origin.z - 0.5).abs().below(0.5);
                let exit_on_tube = exit.mul_add(direction.z, origin.z - 0.5).abs().below(0.5);
                (entry_on_tube.select(entry, -miss), exit_on_tube.select(exit, -miss))
            }
        };
        Some(first.above(near).select(first, second.above(near).select(second, miss)))
    }

    /// Its row of the table that [`settle_on_shapes`] reads.
    pub(super) fn row(&self) -> [f32; 16] {
        let labels = [self.side, f32::from_bits(self.kind as u32), f32::from_bits(self.object)];
        Table::row(&[&self.normal_matrix.to_cols_array(), &self.to_world.translation.to_array(), &labels])
    }

    /// The local middle of a cube's side, and the directions in which u and v grow on it.
    pub fn cube_side(face: u32) -> [Vec3A; 3] {
        let [x, y, z] = Vec3A::AXES;
        [[-x, y, z], [x, y, -z], [-y, z, x], [y, -x, -z], [-z, -y, x], [z, y, x]][face as usize % 6]
    }

    /// Mitsuba's texture coordinates at a point, and how the point moves with each.
    pub fn parameterize(&self, point: Vec3A, face: u32) -> (Vec2, [Vec3A; 2]) {
        let p = self.to_local * (point - self.to_world.translation);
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

/// The points of hits on shapes, moved back onto the surfaces, from which long rays stray. Also returns the sizes of
/// their offsets from the shapes' middles.
#[inline(always)]
pub(super) fn settle_on_shapes<S: Simd>(
    shapes: &Table,
    rays: &Rays<S>,
    hits: &Hits<S>,
) -> (Interactions<S>, Vectors<S>) {
    let row: [_; 15] = shapes.gather(hits.primitive.index);
    let (rows, center) = ([Vectors::at(&row, 0), Vectors::at(&row, 3), Vectors::at(&row, 6)], Vectors::at(&row, 9));
    let (side, kind, object) = (row[12], row[13].to_bits(), row[14].to_bits());
    let (start, zero) = (rays.origin - center, Floats::splat(side.simd(), 0.0));
    let mut offset = rays.direction.mul_add(hits.t, start);
    let local = Vectors::new(offset.dot(rows[0]), offset.dot(rows[1]), offset.dot(rows[2]));
    // In the shape's own space: the outward normal, and the point's height over the surface.
    let (mut outward, mut height, mut face) = (Vectors::new(zero, zero, zero + 1.0), local.z, zero.to_bits());

    let cube = kind.is(Kind::Cube as u32);
    if cube.any() {
        // The side that the ray crosses nearest to the point, which near an edge is surer than the largest coordinate.
        let (sides, direction) = (local.abs() - Vec3A::ONE, rays.direction);
        let gap_x = sides.x.abs() / (direction.dot(rows[0]).abs() + 1e-20);
        let gap_y = sides.y.abs() / (direction.dot(rows[1]).abs() + 1e-20);
        let gap_z = sides.z.abs() / (direction.dot(rows[2]).abs() + 1e-20);
        let x = cube & gap_x.below(gap_y.min(gap_z));
        let y = cube & !x & gap_y.below(gap_z);
        let sign = x.select(local.x, y.select(local.y, local.z)).signum();
        let z = cube & !x & !y;
        outward = Vectors::new(x.select(sign, 0.0), y.select(sign, 0.0), cube.select(z.select(sign, 0.0), 1.0));
        height = x.select(sides.x, y.select(sides.y, z.select(sides.z, height)));
        face = y.flag(2) | z.flag(4) | (cube & sign.above(0.0)).flag(1);
    }
    let (sphere, cylinder) = (kind.is(Kind::Sphere as u32), kind.is(Kind::Cylinder as u32));
    if (sphere | cylinder).any() {
        let radial = Vectors { z: sphere.select(local.z, 0.0), ..local };
        let radius = radial.length_squared().max(1e-30).sqrt();
        let inverse = 1.0 / radius;
        outward = (sphere | cylinder).select(radial * inverse, outward);
        offset = offset * sphere.select(inverse, 1.0);
        height = sphere.select(zero, cylinder.select(radius - 1.0, height));
    }
    let gradient = rows[0].mul_add(outward.x, rows[1].mul_add(outward.y, rows[2] * outward.z));
    let scale = 1.0 / gradient.length_squared().sqrt();
    let (offset, normal) = ((gradient * scale).mul_add(-height * scale, offset), gradient * (scale * side));
    (
        Interactions { position: center + offset, geometric_normal: normal, normal, error: zero, object, face },
        offset.abs(),
    )
}

/// Where rays cross the unit ball, or NaN. Working from the nearest point keeps far rays exact (Haines et al. 2019).
#[inline(always)]
fn unit_ball_roots<S: Simd>(origin: Vectors<S>, direction: Vectors<S>) -> (Floats<S>, Floats<S>) {
    let inverse = 1.0 / direction.length_squared();
    let middle = -origin.dot(direction) * inverse;
    let half_chord = ((1.0 - direction.mul_add(middle, origin).length_squared()) * inverse).sqrt();
    (middle - half_chord, middle + half_chord)
}
