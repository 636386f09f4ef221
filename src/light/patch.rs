//! One face of a lamp, flat or round, as a row of a table.

use std::f32::consts::{PI, TAU};

use glam::{Mat3A, Vec3A};

use super::flat::Flats;
use super::round::{Cones, Rounds};
use super::sample::{ShapeSamples, SurfacePoints};
use crate::geometry::{Analytic, Bounds, Kind, Placement};
use crate::simd::{Floats, Mask, Simd, Table, Uints, Vectors};

/// Within this many radii of its middle, a flat patch counts as near.
const NEAR: f32 = 1.5;

/// The flat ones come first.
#[derive(Clone, Copy)]
enum Outline {
    Triangle,
    Rectangle,
    Parallelogram,
    Disk,
    Cylinder,
    Ellipsoid,
    Sphere,
}

const OUTLINE_BITS: u32 = 3;

pub(super) struct Patch {
    outline: Outline,
    /// The fields of [`Flats`] or [`Rounds`].
    numbers: [f32; 2],
    vectors: [Vec3A; 4],
    pub bounds: Bounds,
    /// Roughly, for a stretched sphere or cylinder.
    pub area: f32,
    /// The mean normal.
    pub facing: Vec3A,
}

/// How many patches a shape has.
pub(super) fn faces(placement: &Placement) -> u32 {
    match placement {
        Placement::Mesh(mesh) => mesh.faces(),
        Placement::Analytic(Analytic { kind: Kind::Cube, .. }) => 6,
        Placement::Analytic(_) => 1,
        Placement::Nothing => 0,
    }
}

impl Patch {
    pub fn new(placement: &Placement, face: u32) -> Self {
        let shape = match placement {
            Placement::Analytic(shape) => shape,
            Placement::Mesh(mesh) => {
                let [a, b, c] = mesh.vertices(face);
                return Self::flat(Outline::Triangle, a, [b - a, c - a], mesh.front(face));
            }
            Placement::Nothing => return Self::flat(Outline::Triangle, Vec3A::ZERO, [Vec3A::ZERO; 2], Vec3A::ZERO),
        };
        let normal = |outward: Vec3A| (shape.normal_matrix * outward).normalize() * shape.side;
        let side = |[middle, u, v]: [Vec3A; 3], outward: Vec3A| {
            let [s, t] = [u, v].map(|edge| shape.to_world.matrix3 * edge * 2.0);
            let square = s.dot(t).abs() < 1e-5 * s.length() * t.length();
            let outline = if square { Outline::Rectangle } else { Outline::Parallelogram };
            Self::flat(outline, shape.to_world.transform_point3a(middle - u - v), [s, t], normal(outward))
        };
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = shape.to_world.matrix3;
        let scale = x.length();
        let (x, y, z) = (x / scale, y / scale, if shape.kind == Kind::Disk { z } else { z / scale });
        let round = |outline, area: f32, facing| Self {
            outline,
            numbers: [scale, shape.side],
            vectors: [shape.to_world.translation, x, y, z],
            bounds: shape.bounds(),
            area: area * scale * scale,
            facing,
        };
        let (base, walls) = (x.cross(y).length(), x.cross(z).length() + y.cross(z).length());
        let axes = Mat3A::from_cols(x, y, z);
        match shape.kind {
            Kind::Rectangle => side([Vec3A::ZERO, Vec3A::X, Vec3A::Y], Vec3A::Z),
            Kind::Cube => side(Analytic::cube_side(face), Analytic::cube_side(face)[0]),
            Kind::Disk => round(Outline::Disk, PI * base, normal(Vec3A::Z)),
            Kind::Cylinder => round(Outline::Cylinder, PI * walls, Vec3A::ZERO),
            Kind::Sphere if (axes.transpose() * axes).abs_diff_eq(Mat3A::IDENTITY, 1e-5) => {
                round(Outline::Sphere, 2.0 * TAU, Vec3A::ZERO)
            }
            Kind::Sphere => round(Outline::Ellipsoid, 2.0 * TAU * (base + walls) / 3.0, Vec3A::ZERO),
        }
    }

    fn flat(outline: Outline, corner: Vec3A, [s, t]: [Vec3A; 2], normal: Vec3A) -> Self {
        let (count, middle, part) = if let Outline::Triangle = outline { (3, 1.0 / 3.0, 0.5) } else { (4, 0.5, 1.0) };
        let corners = &[Vec3A::ZERO, s, t, s + t][..count];
        let radius = corners.iter().map(|offset| offset.distance((s + t) * middle)).fold(0.0, f32::max);
        let area = s.as_dvec3().cross(t.as_dvec3()).length() as f32 * part;
        let bounds = Bounds::of(corners.iter().map(|offset| corner + offset));
        Self {
            outline,
            numbers: [area, (NEAR * radius).powi(2)],
            vectors: [corner, s, t, normal],
            bounds,
            area,
            facing: normal,
        }
    }

    /// How far rounding may move its surface.
    pub fn error(&self) -> f32 {
        self.bounds.min.abs().max(self.bounds.max.abs()).max_element() * 4.0 * f32::EPSILON
    }

    /// Its row of the table that [`Patches::gather`] reads.
    pub fn row(&self, lamp: u32) -> [f32; 16] {
        let label = f32::from_bits(lamp << OUTLINE_BITS | self.outline as u32);
        Table::row(&[&[label], &self.numbers, self.vectors.map(|v| v.to_array()).as_flattened(), &[self.error()]])
    }
}

/// A [`Patch`] in each lane, seen from a point.
#[derive(Clone, Copy)]
pub(super) struct Patches<S: Simd> {
    row: [Floats<S>; 16],
    from: Vectors<S>,
}

impl<S: Simd> Patches<S> {
    #[inline(always)]
    pub fn gather(table: &Table, index: Uints<S>, from: Vectors<S>) -> Self {
        Self { row: table.gather(index), from }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, row: [f32; 16]) {
        self.row.iter_mut().zip(row).for_each(|(column, value)| column[lane] = value);
    }

    #[inline(always)]
    pub fn lamp(&self) -> Uints<S> {
        self.row[0].to_bits() >> OUTLINE_BITS
    }

    #[inline(always)]
    pub fn error(&self) -> Floats<S> {
        self.row[15]
    }

    #[inline(always)]
    fn outline(&self) -> Uints<S> {
        self.row[0].to_bits() & ((1 << OUTLINE_BITS) - 1)
    }

    #[inline(always)]
    fn flat(&self) -> Mask<S> {
        self.outline().below(Outline::Disk as u32)
    }

    #[inline(always)]
    pub fn triangle(&self) -> Mask<S> {
        self.outline().is(Outline::Triangle as u32)
    }

    #[inline(always)]
    fn flats(&self) -> Flats<S> {
        Flats {
            area: self.row[1],
            near_squared: self.row[2],
            corner: Vectors::at(&self.row, 3) - self.from,
            edges: [Vectors::at(&self.row, 6), Vectors::at(&self.row, 9)],
            normal: Vectors::at(&self.row, 12),
            triangle: self.triangle(),
            rectangle: self.outline().is(Outline::Rectangle as u32),
        }
    }

    #[inline(always)]
    fn rounds(&self) -> Rounds<S> {
        Rounds {
            scale: self.row[1],
            side: self.row[2],
            center: Vectors::at(&self.row, 3) - self.from,
            axes: [Vectors::at(&self.row, 6), Vectors::at(&self.row, 9), Vectors::at(&self.row, 12)],
            disk: self.outline().is(Outline::Disk as u32),
            cylinder: self.outline().is(Outline::Cylinder as u32),
        }
    }

    /// The cones of the spheres among `active`, with the lanes in which they are seen from outside.
    #[inline(always)]
    fn cones(&self, active: Mask<S>) -> Option<(Cones<S>, Mask<S>)> {
        let sphere = active & self.outline().is(Outline::Sphere as u32);
        if !sphere.any() {
            return None;
        }
        let cones = Cones::new(self.rounds().center, self.rounds().scale);
        let outside = sphere & cones.outside();
        Some((cones, outside))
    }

    /// The normal by which they emit, where a round one has this.
    #[inline(always)]
    pub fn normal(&self, round: Vectors<S>) -> Vectors<S> {
        self.flat().select(self.flats().normal, round)
    }

    /// Coordinates that cover them evenly.
    #[inline(always)]
    pub fn spread(&self, square: [Floats<S>; 2]) -> [Floats<S>; 2] {
        self.flats().spread(square)
    }

    /// Their points at `[s, t]`, with the density of an even draw.
    #[inline(always)]
    pub fn at(&self, coordinates: [Floats<S>; 2]) -> SurfacePoints<S> {
        let (flat, round, is_flat) = (self.flats().at(coordinates), self.rounds().at(coordinates), self.flat());
        SurfacePoints {
            offset: is_flat.select(flat.offset, round.offset),
            normal: is_flat.select(flat.normal, round.normal),
            area: is_flat.select(flat.area, round.area),
        }
    }

    /// The inverse of [`Patches::at`].
    #[inline(always)]
    pub fn coordinates(&self, offset: Vectors<S>) -> [Floats<S>; 2] {
        let (flat, round) = (self.flats().coordinates(offset), self.rounds().coordinates(offset));
        [self.flat().select(flat[0], round[0]), self.flat().select(flat[1], round[1])]
    }

    /// Directions toward them: by solid angle where that pays, and otherwise by area.
    #[inline(always)]
    pub fn sample(&self, square: [Floats<S>; 2], active: Mask<S>) -> ShapeSamples<S> {
        let (flat, mut left) = (active & self.flat(), active & !self.flat());
        let mut samples = ShapeSamples { wi: self.from, distance: square[0], cos: square[0], pdf: square[0] };
        if flat.any() {
            samples = self.flats().sample(square, flat);
        }
        if let Some((cones, outside)) = self.cones(left) {
            samples.replace(outside, cones.sample(square, self.rounds().side));
            left = left & !outside;
        }
        if left.any() {
            samples.replace(left, ShapeSamples::by_area(self.rounds().at(square)));
        }
        samples
    }

    /// The density with which [`Patches::sample`] draws the direction to their point at `offset`.
    #[inline(always)]
    pub fn pdf(&self, offset: Vectors<S>, normal: Vectors<S>, active: Mask<S>) -> Floats<S> {
        let (flat, mut left, mut pdf) = (active & self.flat(), active & !self.flat(), offset.x);
        if flat.any() {
            pdf = self.flats().pdf(offset, flat);
        }
        if let Some((cones, outside)) = self.cones(left) {
            pdf = outside.select(cones.pdf(), pdf);
            left = left & !outside;
        }
        if left.any() {
            let area = self.rounds().area(normal);
            pdf = left.select(ShapeSamples::by_area(SurfacePoints { offset, normal, area }).pdf, pdf);
        }
        pdf
    }
}
