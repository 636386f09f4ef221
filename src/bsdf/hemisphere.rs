//! Ways to draw a direction that know nothing of the material, for one point or for a batch.

use std::f32::consts::FRAC_1_PI;

use glam::Vec3A;

use crate::geometry::{Frame, sin_cos_turns};
use crate::mc::{Proposal, Sample, Uniforms};
use crate::simd::Real;

/// The direction at height `z` and distance `radius` from the z axis, `turns` around it.
#[inline(always)]
pub(crate) fn polar<T: Real, V: From<[T; 3]>>(radius: T, z: T, turns: T) -> V {
    let (sin, cos) = sin_cos_turns(turns);
    [radius * cos, radius * sin, z].into()
}

/// A direction above the plane z = 0, with density z / π (Malley's method).
#[inline(always)]
pub(crate) fn cosine_direction<T: Real, V: From<[T; 3]>>([u, v]: [T; 2]) -> V {
    polar(u.root(), u.complement().root(), v)
}

/// A direction drawn evenly from the cap of the sphere that is `depth` deep: 1 for the hemisphere, 2 for all of it.
#[inline(always)]
pub(crate) fn uniform_direction<T: Real, V: From<[T; 3]>>([u, v]: [T; 2], depth: T) -> V {
    let drop = u * depth;
    polar((drop * (drop.constant(2.0) - drop)).root(), drop.complement(), v)
}

/// The `uniform` and `cosine` strategies, over `sides` hemispheres: the upper one, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blind {
    Uniform,
    Cosine,
}

impl Blind {
    #[inline(always)]
    pub fn sample<T: Real, V: From<[T; 3]>>(self, [u, v]: [T; 2], sides: T) -> V {
        // Over both sides, u runs from pole to pole.
        let height = (u * sides).complement();
        match self {
            Self::Uniform => uniform_direction([u, v], sides),
            Self::Cosine => {
                let (up, down) = (height.root(), (height * -1.0).root());
                polar((up * up + down * down).complement().root(), up - down, v)
            }
        }
    }

    /// The density of a direction that has this cosine with the normal.
    #[inline(always)]
    pub fn pdf<T: Real>(self, cos: T, sides: T) -> T {
        let covered = cos.at_least(cos * sides.complement());
        match self {
            Self::Uniform => (covered + (sides - 1.0)).step() * (0.5 * FRAC_1_PI) / sides,
            Self::Cosine => covered * FRAC_1_PI / sides,
        }
    }
}

macro_rules! blind_proposal {
    ($(#[$doc:meta])* $name:ident, $blind:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name {
            /// The surface.
            pub frame: Frame,
            /// Whether to cover the other side too.
            pub sphere: bool,
        }

        impl Proposal for $name {
            type Point = Vec3A;
            type Density = f32;
            type Source = Uniforms;

            #[inline]
            fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
                // The density of the rounded direction, so that a matte surface's weight is exactly its albedo.
                let x = self.frame.to_world($blind.sample(source.square, 1.0 + f32::from(self.sphere)));
                Some(Sample { x, pdf: self.pdf(&x) }).filter(|sample| sample.pdf > 0.0)
            }

            #[inline]
            fn pdf(&self, wi: &Vec3A) -> f32 {
                $blind.pdf(wi.dot(self.frame.normal), 1.0 + f32::from(self.sphere))
            }
        }
    };
}

blind_proposal!(
    /// Every direction above the surface alike.
    UniformHemisphere,
    Blind::Uniform
);
blind_proposal!(
    /// Directions in proportion to their cosine with the normal.
    CosineHemisphere,
    Blind::Cosine
);
