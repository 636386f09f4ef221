//! The surface of one area light, seen from a point.

use std::f32::consts::{PI, TAU};

use glam::Vec3A;

use super::flat::Flat;
use crate::geometry::{Analytic, Bounds, Frame, Kind, sin_cos_turns};

/// A point of a light, from the receiver.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    pub wi: Vec3A,
    pub distance: f32,
    /// The cosine at the light; negative from behind.
    pub cos: f32,
    pub pdf: f32,
}

impl Sighting {
    /// For a point at `offset` that was drawn with density `1 / area`.
    #[inline(always)]
    pub fn by_area(offset: Vec3A, normal: Vec3A, area: f32) -> Self {
        let squared = offset.length_squared();
        let distance = squared.sqrt();
        let wi = offset / distance;
        let cos = -normal.dot(wi);
        Self { wi, distance, cos, pdf: squared / (cos.abs() * area) }
    }
}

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

    #[inline(always)]
    pub fn sample(&self, from: Vec3A, square: [f32; 2]) -> Sighting {
        match self {
            Self::Flat(flat) => flat.sample(from, square),
            Self::Ball { radius, shape } => match Cone::new(shape.to_world.translation - from, *radius) {
                Some(cone) => cone.sample(square, shape.side),
                None => sight_round(shape, from, local_point(shape.kind, square)),
            },
            Self::Round(shape) => sight_round(shape, from, local_point(shape.kind, square)),
        }
    }

    /// The density of the direction from `from` to its point `point`.
    #[inline(always)]
    pub fn pdf(&self, from: Vec3A, point: Vec3A) -> f32 {
        match self {
            Self::Flat(flat) => flat.pdf(from, point),
            Self::Ball { radius, shape } if let Some(cone) = Cone::new(shape.to_world.translation - from, *radius) => {
                cone.pdf()
            }
            Self::Ball { shape, .. } | Self::Round(shape) => {
                sight_round(shape, from, shape.to_local * (point - shape.to_world.translation)).pdf
            }
        }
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
            Self::Flat(flat) => (flat.area, flat.normal),
            Self::Ball { shape, .. } | Self::Round(shape) => {
                let elements =
                    [[0.5, 0.0], [0.5, 0.25], [0.1, 0.125]].map(|u| element(shape, local_point(shape.kind, u)));
                let area = elements.iter().map(|(area, _)| area / 3.0).sum();
                (area, if shape.kind == Kind::Disk { elements[0].1 } else { Vec3A::ZERO })
            }
        }
    }
}

/// A point drawn evenly over the shape in its own space.
fn local_point(kind: Kind, [u, v]: [f32; 2]) -> Vec3A {
    let (radius, z) = match kind {
        Kind::Sphere => (2.0 * (u * (1.0 - u)).sqrt(), 1.0 - 2.0 * u),
        Kind::Cylinder => (1.0, u),
        _ => (u.sqrt(), 0.0),
    };
    let (sin, cos) = sin_cos_turns(v);
    Vec3A::new(radius * cos, radius * sin, z)
}

/// The shape's area if it were stretched everywhere as at `local` (Nanson's formula), and the normal there.
fn element(shape: &Analytic, local: Vec3A) -> (f32, Vec3A) {
    let (area, normal) = match shape.kind {
        Kind::Sphere => (2.0 * TAU, local),
        Kind::Cylinder => (TAU, local.with_z(0.0)),
        _ => (PI, Vec3A::Z),
    };
    let (normal, stretch) = (shape.normal_matrix * normal).normalize_and_length();
    (area * stretch * shape.to_world.matrix3.determinant().abs(), normal * shape.side)
}

fn sight_round(shape: &Analytic, from: Vec3A, local: Vec3A) -> Sighting {
    let (area, normal) = element(shape, local);
    Sighting::by_area(shape.to_world.translation - from + shape.to_world.matrix3 * local, normal, area)
}

/// The directions that meet a sphere.
struct Cone {
    offset: Vec3A,
    squared: f32,
    sin2: f32,
    /// 1 - cos of the half angle, from the sine so that a tiny sphere keeps its precision.
    versine: f32,
}

impl Cone {
    #[inline(always)]
    fn new(offset: Vec3A, radius: f32) -> Option<Self> {
        let squared = offset.length_squared();
        let sin2 = radius * radius / squared;
        (sin2 < 1.0).then_some(Self { offset, squared, sin2, versine: sin2 / (1.0 + (1.0 - sin2).sqrt()) })
    }

    #[inline(always)]
    fn pdf(&self) -> f32 {
        1.0 / (TAU * self.versine)
    }

    #[inline(always)]
    fn sample(&self, [u, v]: [f32; 2], side: f32) -> Sighting {
        let (drop, length) = (u * self.versine, self.squared.sqrt());
        let sin2 = drop * (2.0 - drop);
        let ((sin, cos), across) = (sin_cos_turns(v), sin2.sqrt());
        let wi = Frame::around(self.offset / length).to_world(Vec3A::new(across * cos, across * sin, 1.0 - drop));
        let facing = (1.0 - sin2 / self.sin2).max(1e-6).sqrt();
        Sighting {
            wi,
            distance: length * (1.0 - drop - self.sin2.sqrt() * facing),
            cos: facing * side,
            pdf: self.pdf(),
        }
    }
}
