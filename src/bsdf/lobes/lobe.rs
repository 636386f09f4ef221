//! What a lobe offers.

use super::listing::{GlossyDraws, Listing};
use crate::mc::Uniforms;
use crate::simd::{Floats, Mask, Simd, Vectors};

/// How some points are seen.
#[derive(Clone, Copy)]
pub(crate) struct View<S: Simd> {
    /// Above the plane z = 0.
    pub wo: Vectors<S>,
    /// The lanes that show the front side.
    pub front: Mask<S>,
    pub active: Mask<S>,
    pub glossy: GlossyDraws,
}

/// The smooth part of a BSDF times |cos|, and the density with which its own sampler draws the direction.
#[derive(Clone, Copy)]
pub(crate) struct Evaluations<S: Simd> {
    pub value: Vectors<S>,
    pub pdf: Floats<S>,
}

impl<S: Simd> Evaluations<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self { value: Vectors::zero(simd), pdf: Floats::splat(simd, 0.0) }
    }

    /// Zero outside `mask`.
    #[inline(always)]
    pub fn only(self, mask: Mask<S>) -> Self {
        Self { value: mask.select(self.value, 0.0), pdf: mask.select(self.pdf, 0.0) }
    }
}

/// Perfect reflections or refractions, each with its factor on the light over its probability among the delta lobes.
#[derive(Clone, Copy)]
pub(crate) struct Deltas<S: Simd> {
    pub wi: Vectors<S>,
    pub weight: Vectors<S>,
}

/// The uniform numbers of one draw.
#[derive(Clone, Copy)]
pub(crate) struct Variates<S: Simd> {
    /// Its first coordinate also picks among lobes, and is stretched back over [0, 1) after each pick.
    pub square: [Floats<S>; 2],
    /// Independent of `square` only where [`Profile::needs_choice`] asks for that.
    pub choice: Floats<S>,
}

impl<S: Simd> Variates<S> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Uniforms {
        Uniforms { choice: self.choice[lane], square: [self.square[0][lane], self.square[1][lane]] }
    }
}

/// What a path has to know of a lobe before it draws from it.
#[derive(Clone, Copy)]
pub(crate) struct Profile<S: Simd> {
    /// The probability of following a delta lobe: 0 if there is none, and 1 if there is nothing else.
    pub delta_probability: Floats<S>,
    /// Where the smooth part carries light from behind the surface.
    pub transmits: Mask<S>,
    /// The index of refraction behind the surface over that on the viewer's side.
    pub eta: Floats<S>,
    pub needs_choice: bool,
    /// The share of the smooth part's draws that microfacets reflect, and that share times their mean α².
    pub gloss: [Floats<S>; 2],
}

impl<S: Simd> Profile<S> {
    /// Of a lobe that only reflects, and is a perfect mirror in the lanes of `mirror`.
    #[inline(always)]
    pub fn opaque(mirror: Mask<S>) -> Self {
        let one = Floats::splat(mirror.simd(), 1.0);
        let transmits = Mask::splat(mirror.simd(), false);
        let gloss = [Floats::splat(mirror.simd(), 0.0); 2];
        Self { delta_probability: mirror.select(one, 0.0), transmits, eta: one, needs_choice: false, gloss }
    }
}

/// A part of a BSDF, or a [`Sum`](super::Sum) of them. Lanes that are not `active` may hold anything.
pub(crate) trait Lobe<S: Simd>: Send + Sync {
    fn profile(&self) -> Profile<S>;

    /// Zero for a zero direction.
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S>;

    /// Draws from the smooth part. A zero direction is a draw of weight zero.
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S>;

    /// Picks a delta lobe by `u`. The weight is zero where there is none.
    #[inline(always)]
    fn sample_delta(&self, u: Floats<S>) -> Deltas<S> {
        Deltas { wi: Vectors::zero(u.simd()), weight: Vectors::zero(u.simd()) }
    }

    /// Enters its glossy lobes, given the start and the width of its own interval of the first random number. A lobe that
    /// holds others must pass this on.
    #[inline(always)]
    fn list_glossy(&self, _interval: [Floats<S>; 2], _listing: &mut Listing<S>) {}

    /// The share of light that a delta lobe lets through without bending it.
    #[inline(always)]
    fn straight(&self, simd: S) -> Vectors<S> {
        Vectors::zero(simd)
    }

    /// Cheap guesses at the share of light that it scatters, and at its [`breadth`]. They only steer sampling.
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>);
}

/// How much a lobe of this colour matters when choosing among lobes. Every channel counts alike.
#[inline(always)]
pub(crate) fn strength<S: Simd>(color: Vectors<S>) -> Floats<S> {
    color.abs().element_sum()
}

/// `part / (part + rest)`, or 0 where both are 0.
#[inline(always)]
pub(crate) fn share<S: Simd>(part: Floats<S>, rest: Floats<S>) -> Floats<S> {
    part / (part + rest).max(f32::MIN_POSITIVE)
}

/// 0 for a lobe of this roughness if it is narrow, up to 1 if it is about as broad as a matte one.
#[inline(always)]
pub(crate) fn breadth<S: Simd>(alpha: Floats<S>) -> Floats<S> {
    ((alpha - 0.05) * 2.5).saturate()
}
