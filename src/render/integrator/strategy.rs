//! What a strategy decides: the directions that are drawn at a vertex, and how two techniques share a light.

use super::state::Vertices;
use super::tracer::Tracer;
use crate::bsdf::{Bsdfs, Evaluations, Variates};
use crate::light::{LightSamples, Receivers};
use crate::render::sequence::{Addresses, Purpose};
use crate::simd::{BELOW_ONE, Floats, Mask, Real, Simd, Uints, Vectors};

/// A batch of points where paths scatter, and the strategy's proposal there.
pub(in crate::render) struct Vertex<'a, S: Simd> {
    pub(super) tracer: &'a Tracer<'a>,
    pub(super) at: &'a Vertices<S>,
    pub(super) bsdfs: &'a Bsdfs<'a, S>,
    pub receivers: Receivers<S>,
    /// How many draws of each technique have been made here.
    pub(super) round: Uints<S>,
}

/// The BSDF times the cosine in some directions, and their densities under the strategy and without its guide.
pub(in crate::render) struct Densities<S: Simd> {
    pub value: Vectors<S>,
    pub pdf: Floats<S>,
    pub lobe_pdf: Floats<S>,
}

/// A light sample before its shadow ray.
#[derive(Clone, Copy)]
pub(super) struct LightDraw<S: Simd> {
    pub light: LightSamples<S>,
    /// f / pdf, times its share of the light.
    pub weight: Vectors<S>,
}

pub(super) struct Drawn<S: Simd> {
    /// Zero where the draw failed, and then so is the density.
    pub wi: Vectors<S>,
    pub bsdf: Densities<S>,
    /// The lanes that follow a delta lobe.
    pub delta: Mask<S>,
}

impl Tracer<'_> {
    /// Calls `receive` with the proposal at vertices of one class.
    #[inline(always)]
    pub(in crate::render) fn shade<S: Simd>(
        &self,
        at: &Vertices<S>,
        active: Mask<S>,
        mut receive: impl FnMut(&Vertex<S>),
    ) {
        let locate = |sites: &mut _, lanes, tangents| {
            self.scene.aggregate.locate((&at.departures, &at.locations, &at.points.normal), sites, lanes, tangents)
        };
        let drawing = (self.directions, &at.departures.position);
        self.scene.material_table.shade(&at.points, &locate, drawing, active, &mut |bsdfs| {
            crate::simd::outlined!(active.simd(), {
                let normal = (!bsdfs.profile.transmits).select(bsdfs.frames.normal, 0.0);
                let receivers = Receivers { position: at.departures.lifted(at.points.wo), normal };
                receive(&Vertex { tracer: self, at, bsdfs, receivers, round: at.quota.round });
            });
        });
    }

    /// The part of a light that goes to a light sample.
    #[inline(always)]
    pub(super) fn light_share<S: Simd>(&self, light_pdf: Floats<S>, scatter_pdf: Floats<S>) -> Floats<S> {
        match self.heuristic {
            Some(heuristic) => heuristic.share(light_pdf, scatter_pdf, true),
            None => light_pdf.constant(1.0),
        }
    }

    /// The rest, which goes to a scattered ray that hits it. That is all of it where only the ray could have found it.
    #[inline(always)]
    pub(super) fn scatter_share<S: Simd>(&self, scatter_pdf: Floats<S>, light_pdf: Floats<S>) -> Floats<S> {
        let shared = match self.heuristic {
            Some(heuristic) => heuristic.share(scatter_pdf, light_pdf, false),
            None => light_pdf.constant(0.0),
        };
        (scatter_pdf.above(0.0) & light_pdf.above(0.0)).select(shared, 1.0)
    }
}

impl<S: Simd> Vertex<'_, S> {
    /// A scattered ray's density as MIS weighs it: more of a light goes to the technique that draws more often.
    #[inline(always)]
    pub(super) fn rival(&self, pdf: Floats<S>) -> Floats<S> {
        pdf * (self.at.quota.scatter_rate.max(1.0)
            / (self.at.quota.light_rate.max(1.0) * self.tracer.candidates as f32))
    }

    #[inline(always)]
    pub fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Densities<S> {
        let (Evaluations { value, pdf: lobe_pdf }, at) = (self.bsdfs.eval(wi, active), self.at);
        let guided = active & at.quota.guided.above(0.0);
        let pdf = match self.tracer.field {
            Some(field) if guided.any() => {
                field.pdf(&at.quota.site, &at.departures.position, &wi, guided).mixed(lobe_pdf, at.quota.guided)
            }
            _ => lobe_pdf,
        };
        let smooth = 1.0 - self.bsdfs.profile.delta_probability;
        Densities { value, pdf: pdf * smooth, lobe_pdf: lobe_pdf * smooth }
    }

    /// Follows a delta lobe, as every strategy does, or draws from the strategy's directions.
    #[inline(always)]
    pub(super) fn sample(&self, address: Addresses<S>, active: Mask<S>) -> Drawn<S> {
        let ([u, v], probability) = (address.square(self.tracer.sampler), self.bsdfs.profile.delta_probability);
        // Roulette has passed only the numbers below the rate.
        let mut u = (u / self.at.quota.scatter_rate.min(1.0)).min(BELOW_ONE);
        let mut delta = active & probability.above(0.0);
        if delta.any() {
            delta = delta & u.bernoulli(probability);
        }
        let (zero, smooth) = (Vectors::zero(u.simd()), active & !delta);
        let (mut wi, mut bsdf) = (zero, Densities { value: zero, pdf: zero.x, lobe_pdf: zero.x });
        if smooth.any() {
            let choice = if self.bsdfs.profile.needs_choice {
                address.branch(Purpose::Choice).square(self.tracer.sampler)[0]
            } else {
                u
            };
            wi = self.sample_smooth(Variates { square: [u, v], choice }, smooth);
            bsdf = self.eval(wi, smooth);
            bsdf.pdf = (!wi.is_zero()).select(bsdf.pdf, 0.0);
        }
        if delta.any() {
            let followed = self.bsdfs.sample_delta(u);
            wi = delta.select(followed.wi, wi);
            (bsdf.value, bsdf.pdf) = (delta.select(followed.weight, bsdf.value), delta.select(probability, bsdf.pdf));
        }
        Drawn { wi, bsdf, delta }
    }

    /// Directions for the smooth part of the materials.
    #[inline(always)]
    fn sample_smooth(&self, mut variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let at = self.at;
        let mut guided = active & at.quota.guided.above(0.0);
        if guided.any() {
            guided = guided & variates.square[0].bernoulli(at.quota.guided);
        }
        let wi = self.bsdfs.sample(variates, active & !guided);
        let Some(field) = self.tracer.field.filter(|_| guided.any()) else { return wi };
        guided.select(field.sample(&at.quota.site, &at.departures.position, &variates.square, guided), wi)
    }
}
