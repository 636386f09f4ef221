//! A strategy's sampler, where it draws in place of a material's glossy lobes or of all its lobes.

use glam::Vec2;

use super::directions::Directions;
use super::hemisphere::Blind;
use super::lobes::{
    Distribution, FacetSampling, GlossyDraws, Listed, Listing, MOST_GLOSSY, Microfacets, Profile, Roughnesses,
    Variates, View,
};
use super::sampler::{GlossyLobe, Replaces, SurfacePoint};
use super::shading::Surfaces;
use super::typed::Columns;
use crate::geometry::{Frame, Frames};
use crate::simd::{BELOW_ONE, Floats, Mask, Real, Simd, Vectors, outlined};

pub(super) struct StandIn<'a, S: Simd> {
    directions: &'a Directions,
    view: View<S>,
    listing: Listing<S>,
    /// The lanes in which it makes the whole choice of direction.
    whole: Mask<S>,
    /// These are found only for the samplers that can see them.
    uv: [Floats<S>; 2],
    albedo: Vectors<S>,
    position: Vectors<S>,
}

/// The surface that it draws on.
pub(super) struct Ground<'a, S: Simd> {
    pub frames: &'a Frames<S>,
    pub profile: &'a Profile<S>,
}

/// What it draws for: one lobe, or all.
struct Target<'a, S: Simd> {
    wo: &'a Vectors<S>,
    alpha: [Floats<S>; 2],
    frames: Option<&'a Frames<S>>,
}

impl<'a, S: Simd> From<&'a Listed<S>> for Target<'a, S> {
    #[inline(always)]
    fn from(lobe: &'a Listed<S>) -> Self {
        Self { wo: &lobe.wo, alpha: lobe.roughness.alpha, frames: lobe.frames.as_ref() }
    }
}

impl<'a, S: Simd> StandIn<'a, S> {
    /// It is large, so [`StandIn::fill`] completes it where it stays.
    #[inline(always)]
    pub fn new(directions: &'a Directions, position: &Vectors<S>, view: &View<S>, profile: &Profile<S>) -> Self {
        let whole = match directions {
            Directions::Uniform | Directions::Cosine => view.active,
            Directions::Typed(typed) if typed.replaces == Replaces::All && !typed.transmits => {
                view.active & !profile.transmits
            }
            _ => view.active & Mask::splat(view.active.simd(), directions.replaces() == Some(Replaces::All)),
        };
        let (uv, albedo) = ([view.wo.z; 2], view.wo);
        Self { directions, view: *view, listing: Listing::EMPTY, whole, uv, albedo, position: *position }
    }

    /// Finds what its sampler can see. Returns whether there is anything for it to draw.
    #[inline(always)]
    pub fn fill(
        &mut self,
        list: impl FnOnce(&mut Listing<S>),
        albedo: impl FnOnce() -> Vectors<S>,
        surfaces: &mut Surfaces<S>,
        profile: &mut Profile<S>,
    ) -> bool {
        if !matches!(self.directions, Directions::Uniform | Directions::Cosine) {
            list(&mut self.listing);
        }
        let (active, mut needed) = (self.view.active, self.whole);
        for lobe in self.listing.iter() {
            needed = needed | lobe.vacant & active;
        }
        match self.directions {
            _ if !needed.any() => return false,
            Directions::Typed(typed) => {
                profile.needs_choice |= typed.formulas.needs_choice;
                self.uv = surfaces.coordinates(active & Mask::splat(active.simd(), typed.formulas.needs_uv));
            }
            Directions::Own(_) => {
                (profile.needs_choice, self.uv, self.albedo) = (true, surfaces.coordinates(active), albedo())
            }
            _ => {}
        }
        true
    }

    /// The density of the whole mixture, from that of the lobes which still draw for themselves.
    #[inline(never)]
    pub fn pdf(&self, on: &Ground<S>, wi: &Vectors<S>, own: &Floats<S>, &active: &Mask<S>) -> Floats<S> {
        outlined!(active.simd(), {
            let (mut pdf, active) = (*own, active & !wi.is_zero());
            if (active & self.whole).any() {
                pdf = (active & self.whole).select(self.density(on, &self.all(), wi, &(active & self.whole)), pdf);
            }
            for lobe in self.listing.iter() {
                let wi = if lobe.behind { Vectors { z: -wi.z, ..*wi } } else { *wi };
                let seen = if let Some(frames) = &lobe.frames { frames.to_local(wi) } else { wi };
                let lanes = active & lobe.vacant & lobe.probability.above(0.0) & reflects(wi) & reflects(seen);
                if lanes.any() {
                    pdf = pdf + lanes.select(lobe.probability * self.density(on, &lobe.into(), &seen, &lanes), 0.0);
                }
            }
            pdf
        })
    }

    /// Its draws, and the lanes that they are for.
    #[inline(never)]
    pub fn sample(&self, on: &Ground<S>, variates: &Variates<S>, &active: &Mask<S>) -> (Vectors<S>, Mask<S>) {
        outlined!(active.simd(), {
            let (mut all, mut taken) = (Vectors::zero(active.simd()), active & self.whole);
            if taken.any() {
                all = self.draw(on, &self.all(), variates, &taken);
            }
            for lobe in self.listing.iter() {
                let (u, v) = (variates.square[0] - lobe.start, variates.square[1]);
                let picked = active & lobe.vacant & !u.below(0.0) & u.below(lobe.probability);
                if picked.any() {
                    let own = Variates { square: [(u / lobe.probability).min(BELOW_ONE), v], ..*variates };
                    let drawn = self.draw(on, &lobe.into(), &own, &picked);
                    let wi = if let Some(frames) = &lobe.frames { frames.to_world(drawn) } else { drawn };
                    let wi = (reflects(drawn) & reflects(wi)).select(wi, 0.0);
                    all = picked.select(if lobe.behind { Vectors { z: -wi.z, ..wi } } else { wi }, all);
                    taken = taken | picked;
                }
            }
            (all, taken)
        })
    }

    /// The whole material, with the roughness of its likeliest glossy lobe.
    #[inline(always)]
    fn all(&self) -> Target<'_, S> {
        let (mut alpha, mut most) = ([self.view.wo.z.constant(1.0); 2], self.view.wo.z.constant(0.0));
        for Listed { probability, roughness, .. } in self.listing.iter() {
            let likelier = probability.above(most);
            alpha = [likelier.select(roughness.alpha[0], alpha[0]), likelier.select(roughness.alpha[1], alpha[1])];
            most = most.max(*probability);
        }
        Target { wo: &self.view.wo, alpha, frames: None }
    }

    #[inline(never)]
    fn density(&self, on: &Ground<S>, target: &Target<S>, wi: &Vectors<S>, &lanes: &Mask<S>) -> Floats<S> {
        outlined!(
            lanes.simd(),
            match self.directions {
                Directions::Uniform => Blind::Uniform.pdf(wi.z, sides(on)),
                Directions::Cosine => Blind::Cosine.pdf(wi.z, sides(on)),
                Directions::Lobes | Directions::Facets(_) => self.facets(target).reflection_pdf(*wi),
                Directions::Typed(typed) => typed.formulas.pdf(&self.columns(target).toward(*wi), &[]),
                Directions::Own(sampler) => Floats::from_lanes(lanes, |lane| {
                    self.with_point(on, target, lane, |at| sampler.pdf(at, wi.get(lane)))
                }),
            }
        )
    }

    #[inline(never)]
    fn draw(&self, on: &Ground<S>, target: &Target<S>, variates: &Variates<S>, &lanes: &Mask<S>) -> Vectors<S> {
        outlined!(
            lanes.simd(),
            match self.directions {
                Directions::Uniform => Blind::Uniform.sample(variates.square, sides(on)),
                Directions::Cosine => Blind::Cosine.sample(variates.square, sides(on)),
                Directions::Lobes | Directions::Facets(_) =>
                    self.facets(target).sample_reflection(variates.square, lanes),
                Directions::Typed(typed) => typed.formulas.sample(&self.columns(target).drawing(variates), &[]),
                Directions::Own(sampler) => {
                    let mut wi = Vectors::zero(lanes.simd());
                    for lane in lanes.lanes() {
                        let ask = |at: &SurfacePoint| sampler.sample(at, &mut variates.get(lane));
                        wi.set(lane, self.with_point(on, target, lane, ask).unwrap_or_default());
                    }
                    wi
                }
            }
        )
    }

    #[inline(always)]
    fn facets(&self, target: &Target<S>) -> Microfacets<S> {
        let sampling =
            if let GlossyDraws::Facets(sampling) = self.view.glossy { sampling } else { FacetSampling::Bounded };
        Microfacets::new(&Roughnesses::ggx(target.alpha), *target.wo, self.view.active, sampling)
    }

    #[inline(always)]
    fn columns(&self, target: &Target<S>) -> Columns<S> {
        Columns::new(*target.wo, self.uv).of_roughness(&target.alpha)
    }

    fn with_point<T>(
        &self,
        on: &Ground<S>,
        target: &Target<S>,
        lane: usize,
        ask: impl FnOnce(&SurfacePoint) -> T,
    ) -> T {
        let pair = |[x, y]: &[Floats<S>; 2]| Vec2::new(x[lane], y[lane]);
        let none = GlossyLobe { probability: 0.0, alpha: Vec2::ONE, distribution: Distribution::Ggx, transmits: false };
        let (mut lobes, mut count) = ([none; MOST_GLOSSY], 0);
        for lobe in self.listing.iter().filter(|lobe| lobe.probability[lane] > 0.0) {
            lobes[count] = GlossyLobe {
                probability: lobe.probability[lane],
                alpha: pair(&lobe.roughness.alpha),
                distribution: if lobe.roughness.beckmann.has(lane) {
                    Distribution::Beckmann
                } else {
                    Distribution::Ggx
                },
                transmits: lobe.behind || lobe.transmits.has(lane),
            };
            count += 1;
        }
        let shading = on.frames.get(lane);
        let frame = target.frames.map(|frames| frames.get(lane)).map_or(shading, |own| {
            let [tangent, bitangent, normal] =
                [own.tangent, own.bitangent, own.normal].map(|axis| shading.to_world(axis));
            Frame { tangent, bitangent, normal }
        });
        ask(&SurfacePoint {
            wo: target.wo.get(lane),
            alpha: pair(&target.alpha),
            lobes: &lobes[..count],
            albedo: self.albedo.get(lane),
            transmits: on.profile.transmits.has(lane),
            eta: on.profile.eta[lane],
            uv: pair(&self.uv),
            position: self.position.get(lane),
            frame,
        })
    }
}

/// A direction that is not a number is let through, so that `check` reports it.
#[inline(always)]
fn reflects<S: Simd>(wi: Vectors<S>) -> Mask<S> {
    !wi.z.below(f32::MIN_POSITIVE)
}

/// The hemispheres that light may come from.
#[inline(always)]
fn sides<S: Simd>(on: &Ground<S>) -> Floats<S> {
    on.profile.transmits.select(on.profile.eta.constant(2.0), 1.0)
}
