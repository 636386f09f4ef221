//! Triangles and parallelograms seen from a point.
//!
//! Nearby ones are sampled by solid angle. Over a distant one the distance and cosine hardly vary, so sampling by area
//! is as good, and cheaper.

use std::f32::consts::{PI, TAU};

use super::sample::{ShapeSamples, SurfacePoints};
use crate::geometry::sin_cos_turns;
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// Below this many steradians the spherical formulas lose their precision.
const SMALLEST_SOLID_ANGLE: f32 = 0.01;

/// In each lane the points `corner + s * edges[0] + t * edges[1]`, with the viewer at the origin.
pub(super) struct Flats<S: Simd> {
    pub corner: Vectors<S>,
    pub edges: [Vectors<S>; 2],
    pub normal: Vectors<S>,
    pub area: Floats<S>,
    /// The square of the distance from its middle within which it is sampled by solid angle.
    pub near_squared: Floats<S>,
    pub triangle: Mask<S>,
    pub rectangle: Mask<S>,
}

impl<S: Simd> Flats<S> {
    #[inline(always)]
    fn near(&self) -> Mask<S> {
        let middle = self.triangle.select(self.area.constant(1.0 / 3.0), 0.5);
        (self.edges[0] + self.edges[1]).mul_add(middle, self.corner).length_squared().below(self.near_squared)
    }

    /// Coordinates that cover it evenly.
    #[inline(always)]
    pub fn spread(&self, [u, v]: [Floats<S>; 2]) -> [Floats<S>; 2] {
        let root = u.sqrt();
        [self.triangle.select(root * v, u), self.triangle.select(root * (1.0 - v), v)]
    }

    #[inline(always)]
    pub fn at(&self, [s, t]: [Floats<S>; 2]) -> SurfacePoints<S> {
        let offset = self.edges[0].mul_add(s, self.edges[1].mul_add(t, self.corner));
        SurfacePoints { offset, normal: self.normal, area: self.area }
    }

    /// The inverse of [`Flats::at`].
    #[inline(always)]
    pub fn coordinates(&self, offset: Vectors<S>) -> [Floats<S>; 2] {
        let ([s, t], offset) = (self.edges, offset - self.corner);
        let scale = 1.0 / s.cross(t).dot(self.normal);
        [offset.cross(t).dot(self.normal) * scale, s.cross(offset).dot(self.normal) * scale]
    }

    #[inline(always)]
    pub fn sample(&self, [u, v]: [Floats<S>; 2], active: Mask<S>) -> ShapeSamples<S> {
        let near = active & self.near();
        let mut samples = ShapeSamples::by_area(self.at(self.spread([u, v])));
        if (near & self.rectangle).any() {
            let rectangles = SphericalRectangles::new(self);
            samples.replace(near & rectangles.sound, self.along(rectangles.sample([u, v]), rectangles.solid_angle));
        }
        if (near & self.triangle).any() {
            let triangles = SphericalTriangles::new(self);
            samples.replace(near & triangles.sound, self.along(triangles.sample([u, v]), triangles.solid_angle));
        }
        samples
    }

    #[inline(always)]
    fn along(&self, wi: Vectors<S>, solid_angle: Floats<S>) -> ShapeSamples<S> {
        let cos = -self.normal.dot(wi);
        ShapeSamples { wi, distance: -self.normal.dot(self.corner) / cos, cos, pdf: 1.0 / solid_angle }
    }

    /// The density of the direction to their point at `offset`.
    #[inline(always)]
    pub fn pdf(&self, offset: Vectors<S>, active: Mask<S>) -> Floats<S> {
        let near = active & self.near();
        let mut pdf = ShapeSamples::by_area(SurfacePoints { offset, normal: self.normal, area: self.area }).pdf;
        if (near & self.rectangle).any() {
            let rectangles = SphericalRectangles::new(self);
            pdf = (near & rectangles.sound).select(1.0 / rectangles.solid_angle, pdf);
        }
        if (near & self.triangle).any() {
            let triangles = SphericalTriangles::new(self);
            pdf = (near & triangles.sound).select(1.0 / triangles.solid_angle, pdf);
        }
        pdf
    }
}

/// Rectangles projected on the unit sphere (Ureña, Fajardo and King 2013).
struct SphericalRectangles<S: Simd> {
    axes: [Vectors<S>; 2],
    /// From the viewer to the nearest point of the plane.
    drop: Vectors<S>,
    height: Floats<S>,
    /// The sides' coordinates about that point: y0, x1, y1, x0.
    sides: [Floats<S>; 4],
    /// The sines of the sides' angles, outward positive.
    sines: [Floats<S>; 4],
    start: Floats<S>,
    solid_angle: Floats<S>,
    sound: Mask<S>,
}

impl<S: Simd> SphericalRectangles<S> {
    #[inline(always)]
    fn new(&Flats { corner, edges, normal, rectangle, .. }: &Flats<S>) -> Self {
        let lengths = [edges[0].length_squared().sqrt(), edges[1].length_squared().sqrt()];
        let axes = [edges[0] * (1.0 / lengths[0]), edges[1] * (1.0 / lengths[1])];
        let (x0, y0, z) = (corner.dot(axes[0]), corner.dot(axes[1]), corner.dot(normal));
        let sides = [y0, x0 + lengths[0], y0 + lengths[1], x0];
        let mut sines = [-sides[0], sides[1], sides[2], -sides[3]];
        for sine in &mut sines {
            *sine = *sine / sine.mul_add(*sine, z * z).sqrt();
        }
        let [a, b, c, d] = sines;
        let behind = (c * d).asin() + (d * a).asin();
        let solid_angle = (a * b).asin() + (b * c).asin() + behind;
        // All but touching the plane, the sines round to 1 and say nothing.
        let sound =
            rectangle & z.abs().above(2e-3 * lengths[0].max(lengths[1])) & solid_angle.above(SMALLEST_SOLID_ANGLE);
        Self { axes, drop: normal * z, height: z.abs(), sides, sines, start: PI - behind, solid_angle, sound }
    }

    #[inline(always)]
    fn sample(&self, [u, v]: [Floats<S>; 2]) -> Vectors<S> {
        let (sin, cos) = sin_cos_turns(u.mul_add(self.solid_angle, self.start) * (1.0 / TAU));
        let ([b0, _, b1, _], [y0, x1, y1, x0]) = (self.sines, self.sides);
        let run = cos * b0 - b1;
        let x = self.height * sin * run.signum() / (run * run + (b0 * b0 - 1.0) * sin * sin).max(1e-20).sqrt();
        let x = x.max(x0).min(x1);
        let across = x * x + self.height * self.height;
        let (h0, h1) = (y0 / y0.mul_add(y0, across).sqrt(), y1 / y1.mul_add(y1, across).sqrt());
        let h = v.mul_add(h1 - h0, h0);
        self.axes[0].mul_add(x, self.drop).mul_add(((1.0 - h * h) / across).root(), self.axes[1] * h)
    }
}

/// Triangles projected on the unit sphere (Arvo 1995, in the form of Peters 2021).
struct SphericalTriangles<S: Simd> {
    vertices: [Vectors<S>; 3],
    volume: Floats<S>,
    /// `a·c + b·c` and `1 + a·b`.
    dots: [Floats<S>; 2],
    solid_angle: Floats<S>,
    sound: Mask<S>,
}

impl<S: Simd> SphericalTriangles<S> {
    #[inline(always)]
    fn new(&Flats { corner, edges, triangle, .. }: &Flats<S>) -> Self {
        let [a, b, c] = [corner.normalize(), (corner + edges[0]).normalize(), (corner + edges[1]).normalize()];
        let (volume, dots) = (a.cross(b).dot(c).abs(), [(a + b).dot(c), 1.0 + a.dot(b)]);
        let solid_angle = 2.0 * volume.atan2(dots[0] + dots[1]);
        let sound = triangle & volume.above(1e-3) & solid_angle.above(SMALLEST_SOLID_ANGLE);
        Self { vertices: [a, b, c], volume, dots, solid_angle, sound }
    }

    #[inline(always)]
    fn sample(&self, [u, v]: [Floats<S>; 2]) -> Vectors<S> {
        let [a, b, c] = self.vertices;
        let (sin, cos) = sin_cos_turns(u * self.solid_angle * (0.5 / TAU));
        // The vertex that cuts off a share u of the area is a reflected in this vector.
        let halfway = a * (self.volume * cos - self.dots[0] * sin) + c * (self.dots[1] * sin);
        let cut = halfway * (2.0 * a.dot(halfway) / halfway.length_squared()) - a;
        let gap = 0.5 * (cut - b).length_squared();
        let along = (v * (2.0 - v * gap) / (2.0 - gap)).sqrt();
        (b * (1.0 - v * gap - along * (1.0 - gap)) + cut * along).normalize()
    }
}
