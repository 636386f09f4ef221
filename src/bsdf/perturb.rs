//! Shading normals tilted by a height field or a normal map.
//!
//! A tilted normal breaks reciprocity and lets a little energy through or away. Mitsuba's three remedies are applied: a
//! normal that faces away from the viewer is tilted the other way, directions on different sides of the two surfaces
//! carry nothing, and the terminator is softened (Estevez, Lecocq and Stein 2019).

use glam::{Vec2, Vec3A};

use super::{Rgb, Texture};
use crate::geometry::{Frame, Surface};

/// What a normal map's red and green mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NormalConvention {
    /// Red runs along u, and green along the normal × that. A back side is the mirror image of the front.
    Mitsuba,
    /// Red runs along u, and green to the side of `dp_dv`, so that mirrored texture coordinates work. A back side has
    /// the front's normal reversed.
    Gltf {
        /// A factor on red and green.
        scale: f32,
        /// Whether green runs against `dp_dv`, as it does where a mesh has no tangents of its own.
        flip_green: bool,
    },
}

/// A surface point, as the wrappers around a material have left it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub surface: &'a Surface,
    /// The shading normal of the side that counts as the front.
    pub normal: Vec3A,
    /// Whether a two-sided material has turned the surface over.
    pub turned: bool,
    pub tilted: bool,
}

impl<'a> Place<'a> {
    #[inline]
    pub fn new(surface: &'a Surface) -> Self {
        Self { surface, normal: surface.normal, turned: false, tilted: false }
    }

    #[inline]
    pub fn turn_over(&mut self) {
        (self.normal, self.turned) = (-self.normal, !self.turned);
    }

    pub fn bump(&mut self, height: &Texture, wo: Vec3A) {
        let (normal, slope) = (self.normal, height.gradient(self.surface.uv));
        if slope == Vec2::ZERO {
            return;
        }
        let raised = |tangent: Vec3A, slope: f32| tangent + normal * (slope - normal.dot(tangent));
        let bumped = raised(self.surface.dp_du, slope.x).cross(raised(self.surface.dp_dv, slope.y));
        self.tilt_to(bumped * 1.0_f32.copysign(bumped.dot(normal)), wo);
    }

    pub fn map_normal(&mut self, color: Rgb, convention: NormalConvention, wo: Vec3A) {
        let frame = Frame::along(self.normal, self.surface.dp_du);
        let side = if self.turned { -1.0 } else { 1.0 };
        let signs = match convention {
            NormalConvention::Mitsuba => Vec3A::new(1.0, side, 1.0),
            NormalConvention::Gltf { scale, flip_green } => {
                let green = if (frame.bitangent.dot(self.surface.dp_dv) < 0.0) == flip_green { 1.0 } else { -1.0 };
                Vec3A::new(side * scale, side * scale * green, 1.0)
            }
        };
        self.tilt_to(frame.to_world((2.0 * color - 1.0) * signs), wo);
    }

    /// A direction that is zero, or not above the surface, is no normal and changes nothing.
    fn tilt_to(&mut self, direction: Vec3A, wo: Vec3A) {
        let scaled = direction / direction.abs().max_element();
        let Some(tilted) = scaled.try_normalize().filter(|tilted| tilted.dot(self.normal) > 0.0) else { return };
        let hidden = wo.dot(tilted) * wo.dot(self.normal) <= 0.0;
        self.normal = if hidden { (2.0 * tilted.dot(self.normal) * self.normal - tilted).normalize() } else { tilted };
        self.tilted = true;
    }

    /// The normal before any tilt, on the viewer's side.
    #[inline]
    pub fn untilted_normal(&self, wo: Vec3A) -> Vec3A {
        self.surface.normal * 1.0_f32.copysign(self.surface.normal.dot(wo))
    }
}

/// What is left of light from `wi` on a surface whose normal is tilted from `untilted` to `tilted`.
pub(super) fn terminator(untilted: Vec3A, tilted: Vec3A, wi: Vec3A) -> f32 {
    let cos = wi.dot(untilted);
    if cos * wi.dot(tilted) <= 0.0 {
        return 0.0;
    }
    let alpha2 = (0.125 * (untilted.dot(tilted).powi(-2) - 1.0)).clamp(0.0, 1.0);
    2.0 * cos.abs() / (cos.abs() + (alpha2 + (1.0 - alpha2) * cos * cos).sqrt())
}
