//! Shading normals tilted by a height field or a normal map.
//!
//! A tilted normal breaks reciprocity, and directions on different sides of the two surfaces carry nothing. Mitsuba tilts
//! a normal that faces away from the viewer the other way, and softens the terminator (Estevez, Lecocq and Stein 2019).
//! That leaves black rings on polished metal, which glTF viewers lack, so a glTF normal is instead bent until the mirror
//! direction clears the surface (after Keller et al. 2017).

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
    /// If the normal is tilted, how much the terminator is softened per squared tangent of the tilt.
    softening: Option<f32>,
}

impl<'a> Place<'a> {
    #[inline]
    pub fn new(surface: &'a Surface) -> Self {
        Self { surface, normal: surface.normal, turned: false, softening: None }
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
        self.tilt_to(bumped * 1.0_f32.copysign(bumped.dot(normal)), NormalConvention::Mitsuba, wo);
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
        self.tilt_to(frame.to_world((2.0 * color - 1.0) * signs), convention, wo);
    }

    /// A direction that is zero, or not above the surface, is no normal and changes nothing.
    fn tilt_to(&mut self, direction: Vec3A, convention: NormalConvention, wo: Vec3A) {
        let scaled = direction / direction.abs().max_element();
        let Some(tilted) = scaled.try_normalize().filter(|tilted| tilted.dot(self.normal) > 0.0) else { return };
        let (normal, viewer) = (self.normal, wo * 1.0_f32.copysign(wo.dot(self.normal)));
        (self.normal, self.softening) = match convention {
            NormalConvention::Gltf { .. } => (clear_reflection(tilted, normal, viewer), Some(0.0)),
            NormalConvention::Mitsuba if viewer.dot(tilted) > 0.0 => (tilted, Some(0.125)),
            NormalConvention::Mitsuba => ((-tilted).reflect(normal).normalize(), Some(0.125)),
        };
    }

    /// What a BSDF has to know of the tilt, if there is one.
    #[inline]
    pub fn tilt(&self, wo: Vec3A) -> Option<Tilt> {
        let (softening, untilted) = (self.softening?, self.untilted_normal(wo));
        Some(Tilt {
            untilted,
            alpha2: (softening * (untilted.dot(self.normal).powi(-2).min(1e6) - 1.0)).clamp(0.0, 1.0),
        })
    }

    /// The normal before any tilt, on the viewer's side.
    #[inline]
    pub fn untilted_normal(&self, wo: Vec3A) -> Vec3A {
        self.surface.normal * 1.0_f32.copysign(self.surface.normal.dot(wo))
    }
}

/// The normal nearest to `tilted` about which `viewer` reflects clearly above the plane of `normal`.
fn clear_reflection(tilted: Vec3A, normal: Vec3A, viewer: Vec3A) -> Vec3A {
    let mirror = 2.0 * viewer.dot(tilted).max(0.0) * tilted - viewer;
    let (height, least) = (mirror.dot(normal), (0.9 * viewer.dot(normal)).min(0.1));
    if height >= least {
        return tilted;
    }
    let along = (mirror - height * normal).normalize_or_zero();
    (viewer + along * (1.0 - least * least).sqrt() + least * normal).normalize_or(normal)
}

/// The surface under a tilted normal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tilt {
    /// Its normal, on the viewer's side.
    untilted: Vec3A,
    /// The squared GGX roughness whose shadowing softens the terminator.
    alpha2: f32,
}

impl Tilt {
    /// What is left of light from `wi`.
    pub fn terminator(&self, tilted: Vec3A, wi: Vec3A) -> f32 {
        let cos = wi.dot(self.untilted);
        if cos * wi.dot(tilted) <= 0.0 {
            return 0.0;
        }
        2.0 * cos.abs() / (cos.abs() + (self.alpha2 + (1.0 - self.alpha2) * cos * cos).sqrt())
    }
}
