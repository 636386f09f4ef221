//! Reflection and transmission at a boundary, smooth or rough (Walter et al. 2007). The material gives Fresnel's term.
//!
//! `eta` is the index beyond the boundary over that on the viewer's side. Radiance that crosses toward the viewer is
//! scaled by 1 / eta². Where it is 1 the boundary is a thin wall, whose transmitted lobe mirrors the reflected one.

use super::fresnel;
use super::listing::{GlossyDraws, Listed, Listing};
use super::lobe::{Deltas, Evaluations, Lobe, Profile, Variates, View, breadth, share, strength};
use super::microfacet::{FacetSampling, Microfacets, Roughnesses, reflect};
use crate::mc::weight;
use crate::simd::{Floats, Mask, Real, Simd, Vectors};

/// What a facet reflects and transmits of the light's power.
#[derive(Clone, Copy)]
pub(crate) struct Split<S: Simd> {
    pub reflected: Vectors<S>,
    pub transmitted: Vectors<S>,
}

impl<S: Simd> Split<S> {
    /// Times the shares of a clear boundary that has this reflectance.
    #[inline(always)]
    pub fn by(self, reflectance: Floats<S>) -> Self {
        Self { reflected: self.reflected * reflectance, transmitted: self.transmitted * (1.0 - reflectance) }
    }

    #[inline(always)]
    pub fn total(self) -> Vectors<S> {
        self.reflected + self.transmitted
    }
}

/// A lobe that reflects `fresnel(cos)` at each facet.
#[inline(always)]
pub(crate) fn reflection<S: Simd, F: Fn(Floats<S>) -> Vectors<S> + Send + Sync>(
    view: &View<S>,
    roughness: Roughnesses<S>,
    fresnel: F,
) -> impl Lobe<S> + use<S, F> {
    let simd = view.active.simd();
    Specular::<S, _, false>::new(
        view,
        roughness,
        Floats::splat(simd, 1.0),
        Mask::splat(simd, false),
        #[inline(always)]
        move |cos| Split { reflected: fresnel(cos), transmitted: Vectors::zero(simd) },
    )
}

/// A lobe that reflects and, in the lanes of `clear`, transmits `split(cos)` at each facet.
#[inline(always)]
pub(crate) fn boundary<S: Simd, F: Fn(Floats<S>) -> Split<S> + Send + Sync>(
    view: &View<S>,
    roughness: Roughnesses<S>,
    eta: Floats<S>,
    clear: Mask<S>,
    split: F,
) -> impl Lobe<S> + use<S, F> {
    Specular::<S, F, true>::new(view, roughness, eta, clear & view.active, split)
}

/// Snell's law about a unit `normal` on `wo`'s side.
#[inline(always)]
pub(crate) fn refract<S: Simd>(wo: Vectors<S>, normal: Vectors<S>, eta: Floats<S>) -> Vectors<S> {
    let (cos, inverse) = (wo.dot(normal), 1.0 / eta);
    normal.mul_add(cos * inverse - fresnel::refracted_cos(cos, eta), wo * -inverse)
}

/// Without `MAY_TRANSMIT`, the code for that is left out.
struct Specular<S: Simd, F, const MAY_TRANSMIT: bool> {
    wo: Vectors<S>,
    /// `None` if all lanes are smooth.
    facets: Option<Microfacets<S>>,
    rough: Mask<S>,
    alpha: [Floats<S>; 2],
    eta: Floats<S>,
    clear: Mask<S>,
    split: F,
    /// Whether a user's sampler draws for the lanes that only reflect.
    vacant: bool,
}

impl<S: Simd, F: Fn(Floats<S>) -> Split<S>, const MAY_TRANSMIT: bool> Specular<S, F, MAY_TRANSMIT> {
    #[inline(always)]
    fn new(view: &View<S>, roughness: Roughnesses<S>, eta: Floats<S>, clear: Mask<S>, split: F) -> Self {
        let (wo, rough) = (view.wo, roughness.rough & view.active);
        let sampling = if let GlossyDraws::Facets(sampling) = view.glossy { sampling } else { FacetSampling::Bounded };
        let facets =
            if rough.any() { Some(Microfacets::new(&roughness, wo, !clear | eta.is(1.0), sampling)) } else { None };
        let vacant = view.glossy == GlossyDraws::Foreign;
        Self { wo, facets, rough, alpha: roughness.alpha, eta, clear, split, vacant }
    }

    #[inline(always)]
    fn transmits(&self) -> bool {
        MAY_TRANSMIT && self.clear.any()
    }

    /// The probabilities of reflection and of transmission.
    #[inline(always)]
    fn probabilities(&self, split: &Split<S>) -> [Floats<S>; 2] {
        let (reflected, transmitted) = (strength(split.reflected), strength(split.transmitted));
        let through = self.clear & transmitted.above(0.0);
        [through.select(share(reflected, transmitted), 1.0), through.select(share(transmitted, reflected), 0.0)]
    }
}

impl<S, F, const MAY_TRANSMIT: bool> Lobe<S> for Specular<S, F, MAY_TRANSMIT>
where
    S: Simd,
    F: Fn(Floats<S>) -> Split<S> + Send + Sync,
{
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        let (transmits, reflects) = (self.clear & self.rough, self.rough & !self.clear);
        let [along, across] = self.alpha;
        Profile {
            transmits,
            eta: self.eta,
            needs_choice: MAY_TRANSMIT && transmits.any(),
            gloss: [reflects.select(along.constant(1.0), 0.0), reflects.select(along * across, 0.0)],
            ..Profile::opaque(!self.rough)
        }
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, _: Mask<S>) -> Evaluations<S> {
        let Some(facets) = &self.facets else { return Evaluations::zero(wi.simd()) };
        let (wo, reflects) = (self.wo, wi.z.above(0.0));
        let (mut h, mut valid, mut jacobian) = (wo + Vectors { z: wi.z.abs(), ..wi }, reflects, wi.z.constant(1.0));
        let mut cos = 0.5 * h.length_squared().sqrt();
        let crosses = self.clear & wi.z.below(0.0);
        if MAY_TRANSMIT && crosses.any() {
            let refracts = crosses & !self.eta.is(1.0);
            h = refracts.select(wi.mul_add(self.eta, wo), h);
            let normal = h * (h.z.signum() / h.length_squared().sqrt());
            let (cos_o, cos_i) = (wo.dot(normal), wi.dot(normal));
            // The Jacobian of refraction over that of reflection, without its eta², which in the value cancels.
            jacobian = refracts.select(-4.0 * cos_o * cos_i / h.length_squared(), 1.0);
            cos = refracts.select(cos_o, cos);
            valid = valid | crosses & (!refracts | cos_o.above(0.0) & cos_i.below(0.0));
        }
        let (density, split) = (facets.density(h) * jacobian, (self.split)(cos));
        let (mut color, mut pdf) = (split.reflected, density * facets.pdf_over_density(h, cos));
        if self.transmits() {
            let [reflection, transmission] = self.probabilities(&split);
            color = reflects.select(color, split.transmitted);
            pdf = pdf * reflects.select(reflection, transmission * self.eta.squared());
        }
        if self.vacant {
            pdf = self.clear.select(pdf, 0.0);
        }
        Evaluations { value: color * (density * facets.masking * facets.shadowing(wi)), pdf }.only(valid & self.rough)
    }

    #[inline(always)]
    fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let Some(facets) = &self.facets else { return Vectors::zero(active.simd()) };
        let normal = facets.sample(variates.square, active);
        let mirrored = reflect(self.wo, normal);
        let mirrored = mirrored.z.above(0.0).select(mirrored, 0.0);
        if !self.transmits() {
            return mirrored;
        }
        let normal = normal.normalize();
        let (cos, refracted) = (self.wo.dot(normal), refract(self.wo, normal, self.eta));
        let refracted = (refracted.z.below(0.0) & cos.above(0.0)).select(refracted, 0.0);
        let crossed = self.eta.is(1.0).select(Vectors { z: -mirrored.z, ..mirrored }, refracted);
        variates.choice.below(self.probabilities(&(self.split)(cos))[0]).select(mirrored, crossed)
    }

    #[inline(always)]
    fn sample_delta(&self, u: Floats<S>) -> Deltas<S> {
        let (wo, split) = (self.wo, (self.split)(self.wo.z));
        let (mut wi, mut color) = (Vectors { z: wo.z, ..-wo }, split.reflected);
        if self.transmits() {
            let [reflection, transmission] = self.probabilities(&split);
            let (mirror, across) = (u.below(reflection), -1.0 / self.eta);
            let refracted = Vectors::new(wo.x * across, wo.y * across, -fresnel::refracted_cos(wo.z, self.eta));
            let probability = mirror.select(reflection, transmission * self.eta.squared());
            (wi, color) = (mirror.select(wi, refracted), weight(mirror.select(color, split.transmitted), probability));
        }
        Deltas { wi, weight: (!self.rough).select(color, 0.0) }
    }

    #[inline(always)]
    fn list_glossy(&self, [start, width]: [Floats<S>; 2], listing: &mut Listing<S>) {
        let Some(facets) = &self.facets else { return };
        let roughness = Roughnesses { alpha: facets.alpha, beckmann: facets.beckmann, rough: self.rough };
        let (transmits, vacant) = (self.clear, !self.clear & Mask::splat(start.simd(), self.vacant));
        listing.push(Listed {
            start,
            probability: self.rough.select(width, 0.0),
            roughness,
            wo: self.wo,
            frames: None,
            behind: false,
            transmits,
            vacant,
        });
    }

    #[inline(always)]
    fn straight(&self, simd: S) -> Vectors<S> {
        if !self.transmits() {
            return Vectors::zero(simd);
        }
        (self.clear & !self.rough & self.eta.is(1.0)).select((self.split)(self.wo.z).transmitted, 0.0)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        // Refraction spreads light less than reflection does.
        (
            (self.split)(self.wo.z).total(),
            breadth(self.alpha[0].min(self.alpha[1])) * self.clear.select(self.eta.constant(0.5), 1.0),
        )
    }
}
