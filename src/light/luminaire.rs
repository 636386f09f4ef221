//! A point light with all that may shape its beam.

use glam::{Mat3A, Vec2, Vec3A};

use crate::bsdf::{Rgb, Texture};

/// A point light whose beam may have a cone, a picture and a range.
#[derive(Clone, Debug)]
pub struct Luminaire {
    /// Where it is.
    pub position: Vec3A,
    /// Power per solid angle, at its fullest.
    pub intensity: Rgb,
    /// From its own space, where it shines along +z. A stretch changes the beam's shape, and not its intensity.
    pub to_world: Mat3A,
    /// The cone that it shines into.
    pub cone: Option<Cone>,
    /// A picture that it projects.
    pub slide: Option<Slide>,
    /// How far it reaches, fading as in glTF by 1 - (distance / range)⁴. May be infinite.
    pub range: f32,
}

/// A spot light's cone.
#[derive(Clone, Copy, Debug)]
pub struct Cone {
    /// The half angle of full intensity, in degrees.
    pub inner: f32,
    /// The half angle beyond which it is dark, in degrees.
    pub outer: f32,
    /// How it fades between the two.
    pub falloff: Falloff,
}

/// How a spot light fades toward its rim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Falloff {
    /// Linearly in the angle, as in Mitsuba.
    Linear,
    /// As the square of a ramp in the angle's cosine, as in glTF.
    Smooth,
    /// As the smoothstep of that ramp, as in pbrt 4.
    Smoothstep,
    /// As its fourth power, as in pbrt 3.
    Quartic,
}

/// A picture in the plane z = 1 of a light's own space. No light passes beside it.
#[derive(Clone, Debug)]
pub struct Slide {
    /// A factor on the intensity.
    pub picture: Texture,
    /// Where its texture coordinates are (1, 1). They are (0, 0) opposite.
    pub corner: Vec2,
    /// Whether the intensity rises off the axis, so that a screen is lit evenly.
    pub even: bool,
}

impl Luminaire {
    /// A point that shines equally in all directions.
    pub fn point(position: Vec3A, intensity: Rgb) -> Self {
        Self { position, intensity, to_world: Mat3A::IDENTITY, cone: None, slide: None, range: f32::INFINITY }
    }

    /// A point that shines into a cone around `direction`.
    pub fn spot(position: Vec3A, intensity: Rgb, direction: Vec3A, cone: Cone) -> Self {
        let z = direction.normalize_or(Vec3A::Z);
        let (x, y) = z.any_orthonormal_pair();
        Self { to_world: Mat3A::from_cols(x, y, z), cone: Some(cone), ..Self::point(position, intensity) }
    }
}

impl Slide {
    /// What it lets through along a unit direction of the light's own space.
    pub(super) fn factor(&self, outward: Vec3A) -> Rgb {
        let point = outward.truncate() / (outward.z * self.corner);
        if outward.z > 0.0 && point.abs().max_element() <= 1.0 {
            self.picture.color(0.5 + 0.5 * point) / if self.even { outward.z.powi(3) } else { 1.0 }
        } else {
            Rgb::ZERO
        }
    }
}
