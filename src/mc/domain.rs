//! Spaces laid over the unit square, so that a test can divide them into cells.

use std::f64::consts::{PI, TAU};

use glam::{DVec3, Vec3A};

/// A space of one or two dimensions, with coordinates in [0, 1]. A line ignores the second.
pub trait Domain {
    /// Its elements.
    type Point;
    /// 1 or 2.
    const DIMENSIONS: u32;

    /// The coordinates of `x`, or `None` if it is not in the space.
    fn coordinates(&self, x: &Self::Point) -> Option<[f64; 2]>;

    /// The point at some coordinates.
    fn point(&self, coordinates: [f64; 2]) -> Self::Point;

    /// The space's measure there, per unit of the coordinates.
    fn jacobian(&self, coordinates: [f64; 2]) -> f64;
}

/// Unit vectors under solid angle. The coordinates are the azimuth from -π to π, and the angle from the z axis.
#[derive(Clone, Copy, Debug)]
pub struct Directions;

impl Domain for Directions {
    type Point = Vec3A;
    const DIMENSIONS: u32 = 2;

    fn coordinates(&self, direction: &Vec3A) -> Option<[f64; 2]> {
        let DVec3 { x, y, z } = direction.as_dvec3();
        let unit = (direction.length_squared() - 1.0).abs() < 2e-3;
        unit.then(|| [y.atan2(x) / TAU + 0.5, (x * x + y * y).sqrt().atan2(z) / PI])
    }

    fn point(&self, [u, v]: [f64; 2]) -> Vec3A {
        let ((sin_phi, cos_phi), (sin, cos)) = (((u - 0.5) * TAU).sin_cos(), (v * PI).sin_cos());
        DVec3::new(sin * cos_phi, sin * sin_phi, cos).as_vec3a()
    }

    fn jacobian(&self, [_, v]: [f64; 2]) -> f64 {
        TAU * PI * (v * PI).sin()
    }
}

/// The whole real line. Its middle half is `center` ± `scale`, which need only be right to a few powers of ten.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// Roughly where the mass is.
    pub center: f64,
    /// Roughly how wide it is.
    pub scale: f64,
}

impl Domain for Line {
    type Point = f64;
    const DIMENSIONS: u32 = 1;

    fn coordinates(&self, x: &f64) -> Option<[f64; 2]> {
        x.is_finite().then(|| [((x - self.center) / self.scale).atan() / PI + 0.5, 0.0])
    }

    fn point(&self, [u, _]: [f64; 2]) -> f64 {
        self.center + self.scale * ((u - 0.5) * PI).tan()
    }

    fn jacobian(&self, [u, _]: [f64; 2]) -> f64 {
        self.scale * PI / ((u - 0.5) * PI).cos().powi(2)
    }
}
