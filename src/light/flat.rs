//! Triangles and parallelograms seen from a point.
//!
//! Nearby ones are sampled by solid angle. Over a distant one the distance and cosine hardly vary, so sampling by area
//! is as good, and cheaper.

use std::f32::consts::{PI, TAU};

use glam::{Vec3A, Vec4, Vec4Swizzles};

use super::angles::{asin4, atan2};
use super::patch::Sighting;
use crate::geometry::sin_cos_turns;

/// Below this many steradians the spherical formulas lose their precision.
const SMALLEST_SOLID_ANGLE: f32 = 0.01;
/// Within this many radii of its middle, a light counts as near.
const NEAR: f32 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outline {
    Triangle,
    Rectangle,
    Parallelogram,
}

/// The points `corner + s * edges[0] + t * edges[1]`.
#[derive(Clone, Debug)]
pub(super) struct Flat {
    corner: Vec3A,
    edges: [Vec3A; 2],
    center: Vec3A,
    pub normal: Vec3A,
    pub area: f32,
    near_squared: f32,
    outline: Outline,
}

impl Flat {
    pub fn triangle([a, b, c]: [Vec3A; 3], normal: Vec3A) -> Self {
        Self::new(a, [b - a, c - a], normal, Outline::Triangle)
    }

    pub fn parallelogram(corner: Vec3A, edges: [Vec3A; 2], normal: Vec3A) -> Self {
        let square = edges[0].dot(edges[1]).abs() < 1e-5 * edges[0].length() * edges[1].length();
        Self::new(corner, edges, normal, if square { Outline::Rectangle } else { Outline::Parallelogram })
    }

    fn new(corner: Vec3A, edges: [Vec3A; 2], normal: Vec3A, outline: Outline) -> Self {
        let (middle, share) = if outline == Outline::Triangle { (1.0 / 3.0, 0.5) } else { (0.5, 1.0) };
        let area = edges[0].as_dvec3().cross(edges[1].as_dvec3()).length() as f32 * share;
        let center = corner + (edges[0] + edges[1]) * middle;
        let mut flat = Self { corner, edges, center, normal, area, near_squared: 0.0, outline };
        flat.near_squared = flat.corners().map(|p| p.distance_squared(center)).fold(0.0, f32::max) * NEAR * NEAR;
        flat
    }

    pub fn corners(&self) -> impl Iterator<Item = Vec3A> {
        let [s, t] = self.edges;
        let count = if self.outline == Outline::Triangle { 3 } else { 4 };
        [Vec3A::ZERO, s, t, s + t].map(|offset| self.corner + offset).into_iter().take(count)
    }

    /// The `[s, t]` of a point of the plane.
    pub fn coordinates(&self, point: Vec3A) -> [f32; 2] {
        let ([s, t], offset) = (self.edges, point - self.corner);
        let scale = s.cross(t).dot(self.normal);
        [offset.cross(t).dot(self.normal) / scale, s.cross(offset).dot(self.normal) / scale]
    }

    #[inline(always)]
    pub fn sample(&self, from: Vec3A, [u, v]: [f32; 2]) -> Sighting {
        if self.center.distance_squared(from) < self.near_squared
            && let Some(sighting) = self.sample_near(from, [u, v])
        {
            return sighting;
        }
        let [s, t] = if self.outline == Outline::Triangle { [u.sqrt() * v, u.sqrt() * (1.0 - v)] } else { [u, v] };
        Sighting::by_area(self.corner - from + self.edges[0] * s + self.edges[1] * t, self.normal, self.area)
    }

    fn sample_near(&self, from: Vec3A, square: [f32; 2]) -> Option<Sighting> {
        let (wi, solid_angle) = match self.outline {
            Outline::Triangle => SphericalTriangle::new(self, from).map(|seen| (seen.sample(square), seen.solid_angle)),
            Outline::Rectangle => {
                SphericalRectangle::new(self, from).map(|seen| (seen.sample(square), seen.solid_angle))
            }
            Outline::Parallelogram => None,
        }?;
        let cos = -self.normal.dot(wi);
        Some(Sighting { wi, distance: self.normal.dot(from - self.corner) / cos, cos, pdf: 1.0 / solid_angle })
    }

    /// The density of the direction from `from` to its point `point`.
    #[inline(always)]
    pub fn pdf(&self, from: Vec3A, point: Vec3A) -> f32 {
        let solid_angle = match self.outline {
            _ if self.center.distance_squared(from) >= self.near_squared => None,
            Outline::Triangle => SphericalTriangle::new(self, from).map(|seen| seen.solid_angle),
            Outline::Rectangle => SphericalRectangle::new(self, from).map(|seen| seen.solid_angle),
            Outline::Parallelogram => None,
        };
        match solid_angle {
            Some(solid_angle) => 1.0 / solid_angle,
            None => Sighting::by_area(point - from, self.normal, self.area).pdf,
        }
    }
}

/// A rectangle projected on the unit sphere (Ureña, Fajardo and King 2013).
struct SphericalRectangle {
    axes: [Vec3A; 2],
    /// From the viewer to the nearest point of the plane.
    drop: Vec3A,
    height: f32,
    /// The sides' coordinates about that point: y0, x1, y1, x0.
    sides: Vec4,
    /// The sines of the sides' angles, outward positive.
    sines: Vec4,
    start: f32,
    solid_angle: f32,
}

impl SphericalRectangle {
    #[inline]
    fn new(flat: &Flat, from: Vec3A) -> Option<Self> {
        let (offset, lengths) = (flat.corner - from, [flat.edges[0].length(), flat.edges[1].length()]);
        let axes = [flat.edges[0] / lengths[0], flat.edges[1] / lengths[1]];
        let (x0, y0, z) = (offset.dot(axes[0]), offset.dot(axes[1]), offset.dot(flat.normal));
        let sides = Vec4::new(y0, x0 + lengths[0], y0 + lengths[1], x0);
        let sines = sides * Vec4::new(-1.0, 1.0, 1.0, -1.0) / (sides * sides + z * z).sqrt();
        let excess = asin4(sines * sines.yzwx());
        let (solid_angle, start) = (excess.element_sum(), PI - excess.z - excess.w);
        // All but touching the plane, the sines round to 1 and say nothing.
        let clear = z.abs() > 2e-3 * lengths[0].max(lengths[1]);
        (clear && solid_angle > SMALLEST_SOLID_ANGLE).then_some(Self {
            axes,
            drop: flat.normal * z,
            height: z.abs(),
            sides,
            sines,
            start,
            solid_angle,
        })
    }

    #[inline]
    fn sample(&self, [u, v]: [f32; 2]) -> Vec3A {
        let (sin, cos) = sin_cos_turns((u * self.solid_angle + self.start) / TAU);
        let (b0, b1) = (self.sines.x, self.sines.z);
        let run = cos * b0 - b1;
        let x = self.height * sin * run.signum() / (run * run + (b0 * b0 - 1.0) * sin * sin).max(1e-20).sqrt();
        let x = x.max(self.sides.w).min(self.sides.y);
        let across = x * x + self.height * self.height;
        let [h0, h1] = [self.sides.x, self.sides.z].map(|y| y / (across + y * y).sqrt());
        let h = h0 + v * (h1 - h0);
        (self.axes[0] * x + self.drop) * ((1.0 - h * h).max(0.0) / across).sqrt() + self.axes[1] * h
    }
}

/// A triangle projected on the unit sphere (Arvo 1995, in the form of Peters 2021).
struct SphericalTriangle {
    vertices: [Vec3A; 3],
    volume: f32,
    /// `a·c + b·c` and `1 + a·b`.
    dots: [f32; 2],
    solid_angle: f32,
}

impl SphericalTriangle {
    #[inline]
    fn new(flat: &Flat, from: Vec3A) -> Option<Self> {
        let offset = flat.corner - from;
        let [a, b, c] = [offset, offset + flat.edges[0], offset + flat.edges[1]].map(Vec3A::normalize);
        let (volume, dots) = (a.cross(b).dot(c).abs(), [(a + b).dot(c), 1.0 + a.dot(b)]);
        let solid_angle = 2.0 * atan2(volume, dots[0] + dots[1]);
        (volume > 1e-3 && solid_angle > SMALLEST_SOLID_ANGLE).then_some(Self {
            vertices: [a, b, c],
            volume,
            dots,
            solid_angle,
        })
    }

    #[inline]
    fn sample(&self, [u, v]: [f32; 2]) -> Vec3A {
        let [a, b, c] = self.vertices;
        let (sin, cos) = sin_cos_turns(u * self.solid_angle / (2.0 * TAU));
        // The vertex that cuts off a share u of the area is a reflected in this vector.
        let halfway = a * (self.volume * cos - self.dots[0] * sin) + c * (self.dots[1] * sin);
        let cut = halfway * (2.0 * a.dot(halfway) / halfway.length_squared()) - a;
        let gap = 0.5 * cut.distance_squared(b);
        let along = (v * (2.0 - v * gap) / (2.0 - gap)).sqrt();
        (b * (1.0 - v * gap - along * (1.0 - gap)) + cut * along).normalize()
    }
}
