//! Shading normals tilted by a height field or a normal map.
//!
//! A tilted normal breaks reciprocity, and directions on different sides of the two surfaces carry nothing. Mitsuba tilts
//! a normal that faces away from the viewer the other way, and softens the terminator (Estevez, Lecocq and Stein 2019).
//! That leaves black rings on polished metal, which glTF viewers lack, so a glTF normal is instead bent until the mirror
//! direction clears the surface (after Keller et al. 2017).

use super::shading::Surfaces;
use super::texture::Texture;
use crate::geometry::{Frames, Sites};
use crate::simd::{Floats, Mask, Real, Simd, Vectors, outlined};

/// The height above the surface to which a glTF normal is bent to lift the mirror direction, at most.
const CLEARANCE: f32 = 0.1;

/// What a normal map's red and green mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NormalConvention {
    /// Red runs along u, and green along the normal × that. A back side is the mirror image of the front.
    Mitsuba,
    /// Mitsuba's without `use_shadowing_function`, which leaves the terminator sharp.
    Unsoftened {
        /// Whether the texture holds heights, as a bump map's does, and not normals.
        heights: bool,
    },
    /// Red runs along u, and green to the side of `dp_dv`, so that mirrored texture coordinates work. A back side has
    /// the front's normal reversed.
    Gltf {
        /// A factor on red and green.
        scale: f32,
        /// Whether green runs against `dp_dv`, as it does where a mesh has no tangents of its own.
        flip_green: bool,
    },
}

/// A bump map or a normal map, on one side of a surface.
#[derive(Clone, Debug)]
pub(crate) struct Perturbation {
    pub texture: Texture,
    /// `None` for a height field.
    pub convention: Option<NormalConvention>,
    /// Whether the side that counts as the front faces the viewer, and whether a two-sided material has turned it over.
    pub front: bool,
    pub turned: bool,
}

/// Shading normals on the viewer's side, and what has become of them.
#[derive(Clone, Copy)]
pub(crate) struct Normals<S: Simd> {
    pub untilted: Vectors<S>,
    pub tilted: Vectors<S>,
    /// How much the terminator is softened per squared tangent of the tilt.
    softening: Floats<S>,
    /// The lanes that are tilted, and those whose tilt faced away from the viewer.
    moved: Mask<S>,
    averted: Mask<S>,
}

impl<S: Simd> Normals<S> {
    #[inline(always)]
    pub fn new(normal: Vectors<S>) -> Self {
        let none = Mask::splat(normal.simd(), false);
        Self { untilted: normal, tilted: normal, softening: normal.x.constant(0.0), moved: none, averted: none }
    }

    #[inline(never)]
    pub fn perturb(&mut self, by: &Perturbation, &wo: &Vectors<S>, surfaces: &mut Surfaces<S>, active: Mask<S>) {
        outlined!(active.simd(), {
            let (normal, side) = (self.tilted, if by.front { 1.0 } else { -1.0 });
            let direction = by.direction(normal * side, surfaces.of(active), active) * side;
            // A direction that is zero, or not above the surface, is no normal and changes nothing.
            let tilted = (direction * (1.0 / direction.abs().max_element())).normalize();
            let sound = active & tilted.dot(normal).above(0.0);
            (self.moved, self.averted) = (self.moved | sound, self.averted | sound & !wo.dot(tilted).above(0.0));
            let (tilted, softening) = match by.convention {
                Some(NormalConvention::Gltf { .. }) => (clear_reflection(tilted, normal, wo), 0.0),
                Some(NormalConvention::Mitsuba | NormalConvention::Unsoftened { .. }) | None => {
                    let softening =
                        if matches!(by.convention, Some(NormalConvention::Unsoftened { .. })) { 0.0 } else { 0.125 };
                    (
                        wo.dot(tilted).above(0.0).select(tilted, normal.mul_add(2.0 * normal.dot(tilted), -tilted)),
                        softening,
                    )
                }
            };
            self.tilted = sound.select(tilted, normal);
            self.softening = sound.select(wo.x.constant(softening), self.softening);
        });
    }

    /// Whether the tilt is the map's own, and would be for a viewer at `w` on either side.
    #[inline(always)]
    pub fn hold_for(&self, w: Vectors<S>) -> Mask<S> {
        let w = w * w.dot(self.untilted).signum();
        let (cos, clear) = (w.dot(self.tilted), 1.01 * CLEARANCE);
        !self.moved
            | !self.averted & cos.above(0.0) & self.tilted.mul_add(2.0 * cos, -w).dot(self.untilted).above(clear)
    }

    /// What is left of light from `wi`.
    #[inline(always)]
    pub fn terminator(&self, wi: Vectors<S>) -> Floats<S> {
        let alpha2 = (self.softening * ((1.0 / self.untilted.dot(self.tilted).squared()).min(1e6) - 1.0)).saturate();
        let cos = wi.dot(self.untilted);
        let shadowing = 2.0 * cos.abs() / (cos.abs() + (alpha2 + (1.0 - alpha2) * cos * cos).sqrt());
        (cos * wi.dot(self.tilted)).above(0.0).select(shadowing, 0.0)
    }
}

impl Perturbation {
    /// Where it tilts a normal to, at any length.
    #[inline(always)]
    fn direction<S: Simd>(&self, normal: Vectors<S>, at: &Sites<S>, active: Mask<S>) -> Vectors<S> {
        let Some(convention) = self.convention.filter(|&kind| kind != NormalConvention::Unsoftened { heights: true })
        else {
            let [along_u, along_v] = self.texture.gradients(&at.uv, active);
            let raised_u = normal.mul_add(along_u - normal.dot(at.dp_du), at.dp_du);
            let bumped = raised_u.cross(normal.mul_add(along_v - normal.dot(at.dp_dv), at.dp_dv));
            return (along_u.is(0.0) & along_v.is(0.0)).select(normal, bumped * bumped.dot(normal).signum());
        };
        let (frames, side) = (Frames::along(normal, at.dp_du), if self.turned { -1.0 } else { 1.0 });
        let Vectors { x, y, z } = self.texture.colors(&at.uv, active) * 2.0 - 1.0;
        frames.to_world(match convention {
            NormalConvention::Mitsuba | NormalConvention::Unsoftened { .. } => Vectors::new(x, y * side, z),
            NormalConvention::Gltf { scale, flip_green } => {
                let against = frames.to_local(at.dp_dv).y.below(0.0) ^ Mask::splat(active.simd(), flip_green);
                Vectors::new(x * (side * scale), against.select(-y, y) * (side * scale), z)
            }
        })
    }
}

/// The normal nearest to `tilted` about which `wo` reflects clearly above the plane of `normal`.
#[inline(always)]
fn clear_reflection<S: Simd>(tilted: Vectors<S>, normal: Vectors<S>, wo: Vectors<S>) -> Vectors<S> {
    let mirror = tilted.mul_add(2.0 * wo.dot(tilted).max(0.0), -wo);
    let (height, least) = (mirror.dot(normal), (0.9 * wo.dot(normal)).min(CLEARANCE));
    let along = normal.mul_add(-height, mirror);
    let reach = ((1.0 - least * least) / along.length_squared().max(1e-30)).sqrt();
    let bent = along.mul_add(reach, normal.mul_add(least, wo)).normalize();
    height.below(least).select(bent, tilted)
}
