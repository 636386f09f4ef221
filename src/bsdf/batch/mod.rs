//! Materials a batch at a time.
//!
//! The commonest materials fall into families whose formulas run in all lanes at once. All others go lane by lane
//! through [`Bsdf`], which also defines what the families must compute.

mod clear;
mod facets;
mod glossy;
mod palette;
#[cfg(test)]
mod tests;

use std::f32::consts::FRAC_1_PI;

use clear::{Frosted, Polished};
use glossy::Glossy;
pub(crate) use palette::{Family, Palette, Sorted};

use super::{Bsdf, cosine_direction};
use crate::geometry::{Frame, Frames};
use crate::mc::Uniforms;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors, columns};

/// Surface points, each with its material and its viewer.
#[derive(Clone, Copy)]
pub(crate) struct Points<S: Simd> {
    pub material: Uints<S>,
    /// The material's one colour that may be a texture. In the general family, a guess at the albedo.
    pub color: Vectors<S>,
    /// The shading normal, on the viewer's side.
    pub normal: Vectors<S>,
    pub wo: Vectors<S>,
    /// Whether the viewer sees the front side.
    pub front: Mask<S>,
}

columns!(Points { material, color, normal, wo, front });

/// An [`Evaluation`](super::Evaluation) in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Evaluations<S: Simd> {
    pub value: Vectors<S>,
    pub pdf: Floats<S>,
}

enum Lobes<'a, S: Simd> {
    Matte(Vectors<S>),
    Glossy(Glossy<'a, S>),
    Polished(Polished<S>),
    Frosted(Frosted<S>),
    /// One for each of the first lanes.
    General(&'a [Bsdf<'a>]),
}

/// A [`Bsdf`] in each lane, all of one family. A draw that fails is a zero direction, for which all values are zero.
pub(crate) struct Bsdfs<'a, S: Simd> {
    pub frames: Frames<S>,
    pub delta_probability: Floats<S>,
    pub transmits: Mask<S>,
    lobes: Lobes<'a, S>,
}

impl<'a, S: Simd> Bsdfs<'a, S> {
    /// In the general family, the last of `general` are the materials of the lanes in `active`.
    #[inline(always)]
    pub fn new(
        palette: &'a Palette,
        family: Family,
        points: &Points<S>,
        active: Mask<S>,
        general: &'a [Bsdf<'a>],
    ) -> Self {
        let (simd, frames) = (active.simd(), Frames::around(points.normal));
        let (never, opaque) = (Floats::splat(simd, 0.0), Mask::splat(simd, false));
        // Each kind is put in place where it is made: moving `Lobes` of unknown variant would copy the largest.
        match family {
            Family::Matte => {
                Self { frames, delta_probability: never, transmits: opaque, lobes: Lobes::Matte(points.color) }
            }
            Family::Glossy => {
                let lobes = Lobes::Glossy(Glossy::new(palette, points, frames.to_local(points.wo)));
                Self { frames, delta_probability: never, transmits: opaque, lobes }
            }
            Family::Polished => {
                let lobes = Lobes::Polished(Polished::new(&palette.recipes(points.material), points));
                Self { frames, delta_probability: never + 1.0, transmits: opaque, lobes }
            }
            Family::Frosted => {
                let lobes =
                    Lobes::Frosted(Frosted::new(&palette.recipes(points.material), points, frames.to_local(points.wo)));
                Self { frames, delta_probability: never, transmits: active, lobes }
            }
            Family::General => {
                let own = &general[general.len() - active.count()..];
                let delta_probability = Floats::from_lanes(active, |lane| own[lane].delta_probability());
                Self {
                    frames,
                    delta_probability,
                    transmits: active.filter(|lane| own[lane].transmits()),
                    lobes: Lobes::General(own),
                }
            }
        }
    }

    /// One lane's shading frame, which follows the texture where the material is anisotropic.
    #[inline(always)]
    pub fn frame(&self, lane: usize) -> Frame {
        if let Lobes::General(bsdfs) = self.lobes { bsdfs[lane].frame() } else { self.frames.get(lane) }
    }

    /// See [`Bsdf::eval`].
    #[inline(always)]
    pub fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let mut found = Evaluations { value: Vectors::zero(wi.simd()), pdf: Floats::splat(wi.simd(), 0.0) };
        match &self.lobes {
            Lobes::Matte(albedo) => {
                let pdf = wi.dot(self.frames.normal).max(0.0) * FRAC_1_PI;
                found = Evaluations { value: *albedo * pdf, pdf };
            }
            Lobes::Glossy(glossy) => found = glossy.eval(&self.frames.to_local(wi)),
            Lobes::Frosted(frosted) => found = frosted.eval(&self.frames.to_local(wi)),
            Lobes::Polished(_) => {}
            Lobes::General(bsdfs) => {
                for lane in (active & !wi.is_zero()).lanes() {
                    let one = bsdfs[lane].eval(wi.get(lane));
                    found.value.set(lane, one.value);
                    found.pdf[lane] = one.pdf;
                }
            }
        }
        found
    }

    /// Whether [`Bsdfs::sample`] reads its `choice`.
    #[inline(always)]
    pub fn needs_choice(&self) -> bool {
        matches!(self.lobes, Lobes::Frosted(_) | Lobes::General(_))
    }

    /// See [`Bsdf::sample_direction`].
    #[inline(always)]
    pub fn sample(&self, square: [Floats<S>; 2], choice: Floats<S>, active: Mask<S>) -> Vectors<S> {
        let mut wi = Vectors::zero(active.simd());
        match &self.lobes {
            Lobes::Matte(_) => wi = self.frames.to_world(cosine_direction(square)),
            Lobes::Glossy(glossy) => wi = self.frames.to_world(glossy.sample(square, active)),
            Lobes::Frosted(frosted) => wi = self.frames.to_world(frosted.sample(square, choice, active)),
            Lobes::Polished(_) => {}
            Lobes::General(bsdfs) => {
                for lane in active.lanes() {
                    let mut uniforms = Uniforms { choice: choice[lane], square: [square[0][lane], square[1][lane]] };
                    wi.set(lane, bsdfs[lane].sample_direction(&mut uniforms).unwrap_or_default());
                }
            }
        }
        wi
    }

    /// The direction and weight of [`Bsdf::sample_delta`].
    #[inline(always)]
    pub fn sample_delta(&self, u: Floats<S>, active: Mask<S>) -> (Vectors<S>, Vectors<S>) {
        let (mut wi, mut weight) = (Vectors::zero(u.simd()), Vectors::zero(u.simd()));
        match &self.lobes {
            Lobes::Polished(polished) => (wi, weight) = polished.sample(u),
            Lobes::General(bsdfs) => {
                for lane in active.lanes() {
                    let Some(delta) = bsdfs[lane].sample_delta(u[lane]) else { continue };
                    wi.set(lane, delta.wi);
                    weight.set(lane, delta.weight);
                }
            }
            _ => {}
        }
        (wi, weight)
    }
}
