//! What goes into a flight through a medium, and what comes out.

use crate::simd::{Floats, Mask, Simd, Uints, Vectors};

/// σt and σs in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Coefficients<S: Simd> {
    pub(super) extinction: Vectors<S>,
    pub(super) scattering: Vectors<S>,
}

/// Pieces of rays that each lie in one medium.
pub(crate) struct Stretches<S: Simd> {
    pub origin: Vectors<S>,
    pub direction: Vectors<S>,
    pub near: Floats<S>,
    pub far: Floats<S>,
    /// The medium's place in the table.
    pub index: Uints<S>,
    pub medium: Properties<S>,
}

/// A medium in each lane.
pub(crate) struct Properties<S: Simd> {
    pub coefficients: Coefficients<S>,
    /// How many mean free paths it is across, at its densest; 0 if nothing bounds it.
    pub depth: Floats<S>,
    /// The lanes whose density is a grid, and those whose albedo is.
    pub varying: Mask<S>,
    pub(super) painted: Mask<S>,
}

impl<S: Simd> Properties<S> {
    #[inline(always)]
    pub fn is_empty(&self) -> Mask<S> {
        self.coefficients.extinction.is_zero()
    }

    #[inline(always)]
    pub fn scatters(&self) -> Mask<S> {
        !self.coefficients.scattering.is_zero()
    }
}

impl<S: Simd> Stretches<S> {
    #[inline(always)]
    pub fn length(&self) -> Floats<S> {
        (self.far - self.near).max(0.0)
    }

    /// The points at `t`, kept so far from the ends that rounding leaves them in the medium.
    #[inline(always)]
    pub fn at(&self, t: Floats<S>) -> Vectors<S> {
        let margin = ((self.origin.abs().max_element() + t) * (4.0 * f32::EPSILON)).min(self.length() * 0.5);
        self.direction.mul_add(t.max(self.near + margin).min(self.far - margin), self.origin)
    }
}

/// How far rays have come through [`Stretches`].
pub(crate) struct Flights<S: Simd> {
    pub t: Floats<S>,
    /// The lanes that scatter at `t`. The others have reached the end.
    pub collided: Mask<S>,
    /// f / pdf, where f is the transmittance, times σs at a collision.
    pub weight: Vectors<S>,
}
