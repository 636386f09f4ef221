//! The surface of one area light, seen from a point.

use glam::Vec3A;

use super::Sightings;
use super::flat::{Flat, Flats};
use super::round::{Cones, element, local_point};
use crate::geometry::{Analytic, Bounds, Kind};
use crate::simd::{Floats, Mask, Simd, Table, Uints, Vectors};

const FLAT: u32 = 1;
const TRIANGLE: u32 = 2;
const RECTANGLE: u32 = 4;
const BALL: u32 = 8;
/// The first flag that is left to a row's owner.
pub(super) const FLAGS: u32 = 16;

#[derive(Clone, Debug)]
pub(super) enum Patch {
    Flat(Flat),
    /// A round sphere, which from outside is a cone of directions.
    Ball {
        radius: f32,
        shape: Box<Analytic>,
    },
    /// A disk, cylinder or ellipsoid, sampled by area.
    Round(Box<Analytic>),
}

impl Patch {
    /// The patches of a shape, by face.
    pub fn of(shape: &Analytic) -> Vec<Self> {
        let side = |[middle, u, v]: [Vec3A; 3], outward: Vec3A| {
            let edges = [u, v].map(|edge| shape.to_world.matrix3 * edge * 2.0);
            let normal = (shape.normal_matrix * outward).normalize() * shape.side;
            Self::Flat(Flat::parallelogram(shape.to_world.transform_point3a(middle - u - v), edges, normal))
        };
        let gram = shape.to_world.matrix3.transpose() * shape.to_world.matrix3;
        let round = gram.abs_diff_eq(glam::Mat3A::IDENTITY * gram.x_axis.x, 1e-5 * gram.x_axis.x);
        match shape.kind {
            Kind::Rectangle => vec![side([Vec3A::ZERO, Vec3A::X, Vec3A::Y], Vec3A::Z)],
            Kind::Cube => (0..6).map(Analytic::cube_side).map(|axes| side(axes, axes[0])).collect(),
            Kind::Sphere if round => vec![Self::Ball { radius: gram.x_axis.x.sqrt(), shape: Box::new(*shape) }],
            _ => vec![Self::Round(Box::new(*shape))],
        }
    }

    /// Its row of the table that [`Patches::gather`] reads.
    pub fn row(&self, flags: u32) -> [f32; 16] {
        match self {
            Self::Flat(flat) => {
                let outline = if flat.is_triangle { TRIANGLE } else { RECTANGLE * u32::from(flat.is_rectangle()) };
                let vectors = [flat.corner, flat.edges[0], flat.edges[1], flat.normal].map(|v| v.to_array());
                Table::row(&[
                    &[f32::from_bits(flags | FLAT | outline), flat.area(), flat.near_squared()],
                    vectors.as_flattened(),
                ])
            }
            Self::Ball { radius, shape } => Table::row(&[
                &[f32::from_bits(flags | BALL), *radius, shape.side],
                &shape.to_world.translation.to_array(),
            ]),
            Self::Round(_) => Self::blank_row(flags),
        }
    }

    /// The row of something that is not sampled in SIMD.
    pub fn blank_row(flags: u32) -> [f32; 16] {
        Table::row(&[&[f32::from_bits(flags)]])
    }

    fn shape(&self) -> Option<&Analytic> {
        if let Self::Ball { shape, .. } | Self::Round(shape) = self { Some(shape) } else { None }
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Flat(flat) => Bounds::of(flat.corners()),
            Self::Ball { shape, .. } | Self::Round(shape) => shape.bounds(),
        }
    }

    /// Roughly its area, and its mean normal.
    pub fn extent(&self) -> (f32, Vec3A) {
        match self {
            Self::Flat(flat) => (flat.area(), flat.normal),
            Self::Ball { shape, .. } | Self::Round(shape) => {
                let elements =
                    [[0.5, 0.0], [0.5, 0.25], [0.1, 0.125]].map(|u| element(shape, local_point(shape.kind, u)));
                let area = elements.iter().map(|(area, _)| area / 3.0).sum();
                (area, if shape.kind == Kind::Disk { elements[0].1 } else { Vec3A::ZERO })
            }
        }
    }
}

/// A [`Patch`] in each lane. The round ones that are no cones go lane by lane, and `patch` has to supply them.
pub(super) struct Patches<S: Simd> {
    pub flags: Uints<S>,
    row: [Floats<S>; 15],
}

impl<S: Simd> Patches<S> {
    #[inline(always)]
    pub fn gather(table: &Table, index: Uints<S>) -> Self {
        let row = table.gather(index);
        Self { flags: row[0].to_bits(), row }
    }

    #[inline(always)]
    fn flats(&self, from: Vectors<S>) -> Flats<S> {
        let (row, flags) = (&self.row, self.flags);
        Flats {
            corner: Vectors::at(row, 3) - from,
            edges: [Vectors::at(row, 6), Vectors::at(row, 9)],
            normal: Vectors::at(row, 12),
            area: row[1],
            near_squared: row[2],
            triangle: flags.has(TRIANGLE),
            rectangle: flags.has(RECTANGLE),
        }
    }

    #[inline(always)]
    fn cones(&self, from: Vectors<S>) -> Cones<S> {
        Cones::new(Vectors::at(&self.row, 3) - from, self.row[1])
    }

    /// The normal by which they emit, where a round one has this.
    #[inline(always)]
    pub fn normal(&self, round: Vectors<S>) -> Vectors<S> {
        self.flags.has(FLAT).select(Vectors::at(&self.row, 12), round)
    }

    #[inline(always)]
    pub fn sample<'a>(
        &self,
        from: Vectors<S>,
        [u, v]: [Floats<S>; 2],
        active: Mask<S>,
        patch: impl Fn(usize) -> Option<&'a Patch>,
    ) -> Sightings<S> {
        let (flat, ball) = (active & self.flags.has(FLAT), active & self.flags.has(BALL));
        let (mut seen, mut left) = (Sightings { wi: from, distance: u, cos: u, pdf: u }, active & !flat);
        if flat.any() {
            seen = self.flats(from).sample([u, v], flat);
        }
        if ball.any() {
            let cones = self.cones(from);
            seen.replace(ball & cones.outside(), cones.sample([u, v], self.row[2]));
            left = left & !(ball & cones.outside());
        }
        if left.any() {
            seen.replace(
                left,
                sight_round(from, left, patch, |shape, lane| local_point(shape.kind, [u[lane], v[lane]])),
            );
        }
        seen
    }

    /// The density of the direction from `from` to their point `point`.
    #[inline(always)]
    pub fn pdf<'a>(
        &self,
        from: Vectors<S>,
        point: Vectors<S>,
        active: Mask<S>,
        patch: impl Fn(usize) -> Option<&'a Patch>,
    ) -> Floats<S> {
        let (flat, ball) = (active & self.flags.has(FLAT), active & self.flags.has(BALL));
        let (mut pdf, mut left) = (from.x, active & !flat);
        if flat.any() {
            pdf = self.flats(from).pdf(point - from, flat);
        }
        if ball.any() {
            let cones = self.cones(from);
            (pdf, left) = (ball.select(cones.pdf(), pdf), left & !(ball & cones.outside()));
        }
        if left.any() {
            let local = |shape: &Analytic, lane| shape.to_local * (point.get(lane) - shape.to_world.translation);
            pdf = left.select(sight_round(from, left, patch, local).pdf, pdf);
        }
        pdf
    }
}

/// Round patches by area, at the points that `local` gives in their own space.
#[inline(always)]
fn sight_round<'a, S: Simd>(
    from: Vectors<S>,
    active: Mask<S>,
    patch: impl Fn(usize) -> Option<&'a Patch>,
    local: impl Fn(&Analytic, usize) -> Vec3A,
) -> Sightings<S> {
    let (mut offset, mut normal, mut area) = (from, from, from.x);
    for lane in active.lanes() {
        let Some(shape) = patch(lane).and_then(Patch::shape) else { continue };
        let local = local(shape, lane);
        let (size, facing) = element(shape, local);
        offset.set(lane, shape.to_world.translation - from.get(lane) + shape.to_world.matrix3 * local);
        normal.set(lane, facing);
        area[lane] = size;
    }
    Sightings::by_area(offset, normal, area)
}
