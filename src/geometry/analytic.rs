//! Spheres, rectangles, cubes, disks and cylinders under any affine transform, tested against many rays at once.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Mat3A, Vec3A};

use super::{Bounds, Departures, Hits, Interactions, Rays, Sites};
use crate::simd::{Floats, Mask, Real, Simd, Table, Uints, Vectors};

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
    /// Carries normals to the world.
    pub normal_matrix: Mat3A,
    /// That of a sphere that is not stretched.
    radius: Option<f32>,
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

        let radius = Some(to_world.matrix3.x_axis.x).filter(|&scale| {
            kind == Kind::Sphere && (scale * scale).is_normal() && to_world.matrix3 == Mat3A::IDENTITY * scale
        });
        let side = if flip_normals { -1.0 } else { 1.0 };
        let shape = Self { kind, to_world, normal_matrix: to_local.transpose(), radius, side, object, is_vast: false };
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

    /// Each ray's distance to the shape past `near`. It is infinite where it misses, and may be so beyond `far`.
    #[inline(always)]
    pub(super) fn distance<S: Simd>(&self, rays: &Rays<S>, [near, far]: [Floats<S>; 2]) -> Floats<S> {
        let (start, miss) = (rays.origin - self.to_world.translation, Floats::splat(near.simd(), f32::INFINITY));
        let Mat3A { x_axis, y_axis, z_axis } = self.normal_matrix;
        let rows = [x_axis, y_axis, z_axis];
        let (first, second) = match (self.kind, self.radius) {
            (_, Some(radius)) => ball_roots(start, rays.direction, radius),
            (Kind::Rectangle | Kind::Disk, _) => {
                let t = -start.dot(z_axis) / rays.direction.dot(z_axis);
                let crosses = t.above(near) & !t.above(far);
                // Shadow rays in a room cross none of its walls.
                if !crosses.any() {
                    return miss;
                }
                let (origin, direction) = (start.on_axes(rows), rays.direction.on_axes(rows));
                let Vectors { x, y, .. } = direction.mul_add(t, origin);
                let reach = if self.kind == Kind::Disk { x.mul_add(x, y * y) } else { x.abs().max(y.abs()) };
                // Walls overlap by their rounding, so that no ray leaves by the seam.
                let rim = (origin.x.abs() + origin.y.abs()).mul_add(4.0 * f32::EPSILON, 1.0 + 9.0 * f32::EPSILON);
                return (crosses & reach.below(rim)).select(t, miss);
            }
            (Kind::Cube, _) => {
                let (origin, direction) = (start.on_axes(rows), rays.direction.on_axes(rows));
                let (mut entry, mut exit) = (-miss, miss);
                for (origin, direction) in [(origin.x, direction.x), (origin.y, direction.y), (origin.z, direction.z)] {
                    let (inverse, ahead) = (1.0 / direction, direction.signum());
                    entry = entry.max((-ahead - origin) * inverse);
                    exit = exit.min((ahead - origin) * inverse);
                }
                let crosses = !entry.above(exit);
                (crosses.select(entry, miss), crosses.select(exit, miss))
            }
            (Kind::Sphere, _) => ball_roots(start.on_axes(rows), rays.direction.on_axes(rows), 1.0),
            (Kind::Cylinder, _) => {
                let (origin, direction) = (start.on_axes(rows), rays.direction.on_axes(rows));
                let z = Floats::splat(near.simd(), 0.0);
                let (entry, exit) = ball_roots(Vectors { z, ..origin }, Vectors { z, ..direction }, 1.0);
                let entry_on_tube = entry.mul_add(direction.z, origin.z - 0.5).abs().below(0.5);
                let exit_on_tube = exit.mul_add(direction.z, origin.z - 0.5).abs().below(0.5);
                (entry_on_tube.select(entry, -miss), exit_on_tube.select(exit, -miss))
            }
        };
        first.above(near).select(first, second.above(near).select(second, miss))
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

    /// Its row of the table of axes that [`parameterize`] reads.
    pub(super) fn axes_row(&self) -> [f32; 16] {
        Table::row(&[&self.to_world.matrix3.to_cols_array()])
    }
}

/// Mitsuba's texture coordinates at points of shapes, and if there is a table of `axes`, how the points move with each.
#[inline(always)]
pub(super) fn parameterize<S: Simd>(
    (shapes, axes): (&Table, Option<&Table>),
    (at, side): (&Departures<S>, Uints<S>),
    active: Mask<S>,
    sites: &mut Sites<S>,
) {
    let row: [_; 14] = shapes.gather(at.leaves.index);
    let (offset, kind, simd) = (at.position - Vectors::at(&row, 9), row[13].to_bits(), active.simd());
    let p = offset.on_axes(Vectors::axes(&row));
    let (mut along_u, mut along_v) = (Vectors::splat(simd, Vec3A::X), Vectors::splat(simd, Vec3A::Y));
    let cube = active & kind.is(Kind::Cube as u32);
    for face in (0..6).filter(|_| cube.any()) {
        let ([_, u, v], elsewhere) = (Analytic::cube_side(face), !(cube & side.is(face)));
        (along_u, along_v) = (elsewhere.select(along_u, u), elsewhere.select(along_v, v));
    }
    let (mut u, mut v) = (p.dot(along_u).mul_add(0.5, 0.5), p.dot(along_v).mul_add(0.5, 0.5));
    (along_u, along_v) = (along_u * 2.0, along_v * 2.0);

    let round = active & !cube & !kind.is(Kind::Rectangle as u32);
    if round.any() {
        let (disk, sphere, zero) = (kind.is(Kind::Disk as u32), kind.is(Kind::Sphere as u32), p.x.constant(0.0));
        let (turn, radius) = (p.y.atan2(p.x) * (1.0 / TAU), p.x.mul_add(p.x, p.y * p.y).sqrt());
        let turn = turn.below(0.0).select(turn + 1.0, turn);
        u = round.select(disk.select(radius, turn), u);
        v = round.select(disk.select(turn, sphere.select(radius.atan2(p.z) * (1.0 / PI), p.z)), v);
        let outward = radius.above(1e-19).select(Vectors::new(p.x, p.y, zero) * (1.0 / radius), Vec3A::X);
        let around = Vectors::new(-outward.y, outward.x, zero);
        let southward = Vectors { z: -radius, ..outward * p.z } * PI;
        along_u = round.select(disk.select(outward, around * (radius * TAU)), along_u);
        along_v = round.select(disk.select(around, sphere.select(southward, Vec3A::Z)), along_v);
    }
    (sites.uv.u, sites.uv.v) = (active.select(u, sites.uv.u), active.select(v, sites.uv.v));
    if let Some(axes) = axes {
        let row: [_; 9] = axes.gather(at.leaves.index);

        sites.dp_du = active.select(along_u.of_axes(Vectors::axes(&row)), sites.dp_du);
        sites.dp_dv = active.select(along_v.of_axes(Vectors::axes(&row)), sites.dp_dv);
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
    let (rows, center) = (Vectors::axes(&row), Vectors::at(&row, 9));
    let (side, kind, object) = (row[12], row[13].to_bits(), row[14].to_bits());
    let (start, zero) = (rays.origin - center, Floats::splat(side.simd(), 0.0));
    let mut offset = rays.direction.mul_add(hits.t, start);
    let local = offset.on_axes(rows);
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
    let gradient = outward.of_axes(rows);
    let scale = 1.0 / gradient.length_squared().sqrt();
    let (offset, normal) = ((gradient * scale).mul_add(-height * scale, offset), gradient * (scale * side));
    (
        Interactions { position: center + offset, geometric_normal: normal, normal, error: zero, object, face },
        offset.abs(),
    )
}

/// Where rays cross a ball about the origin, or NaN. Working from the nearest point keeps far rays exact (Haines et al. 2019).
#[inline(always)]
fn ball_roots<S: Simd>(origin: Vectors<S>, direction: Vectors<S>, radius: f32) -> (Floats<S>, Floats<S>) {
    let inverse = 1.0 / direction.length_squared();
    let middle = -origin.dot(direction) * inverse;
    let half_chord = ((radius * radius - direction.mul_add(middle, origin).length_squared()) * inverse).sqrt();
    (middle - half_chord, middle + half_chord)
}
