//! What a strategy decides: the directions that are drawn at a vertex, and how two techniques share a light.

use super::log::Draws;
use super::sink::Sink;
use super::state::{Paths, Segments, Vertices};
use super::tracer::Tracer;
use crate::bsdf::{Bsdfs, Classified, Evaluations, Points, Variates};
use crate::geometry::{Departures, Hits, Interactions, Locations};
use crate::light::{LightSamples, Receivers};
use crate::render::sequence::{Addresses, Purpose};
use crate::render::technique::Technique;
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
    pub unguided_pdf: Floats<S>,
}

pub(super) struct Drawn<S: Simd> {
    /// Zero where the draw failed, and then so is the density.
    pub wi: Vectors<S>,
    pub bsdf: Densities<S>,
    /// The lanes that follow a delta lobe.
    pub delta: Mask<S>,
}

impl Tracer<'_> {
    /// Puts `vertices` at some hits, and finds the side of each one's material that `wo` sees.
    #[inline(always)]
    pub(super) fn classify<S: Simd>(
        &self,
        paths: &Paths<S>,
        (at, hits, material): (&Interactions<S>, &Hits<S>, Uints<S>),
        wo: Vectors<S>,
        Vertices { departures, locations, points, .. }: &mut Vertices<S>,
    ) -> Classified<S> {
        (*departures, *locations) = (at.departures(hits), at.locations(hits));
        let materials = self.scene.material_table.classify(
            material,
            [at.normal, wo],
            &self.scene.aggregate.locator(departures, locations, &at.normal),
            #[inline(always)]
            || paths.address.branch(Purpose::Blend).square(self.sampler)[0],
            hits.found() & paths.depth.below(self.max_depth),
        );
        *points = materials.points;
        Classified { ..materials }
    }

    /// Calls `receive` with the BSDFs at points of one class.
    #[inline(always)]
    pub(super) fn materials<S: Simd>(
        &self,
        (points, departures, locations): (&Points<S>, &Departures<S>, &Locations<S>),
        active: Mask<S>,
        receive: &mut dyn FnMut(&Bsdfs<S>),
    ) {
        let locate = self.scene.aggregate.locator(departures, locations, &points.normal);
        self.scene.material_table.shade(points, &locate, (self.directions, &departures.position), active, receive);
    }

    /// Calls `receive` with the proposal at vertices of one class.
    #[inline(always)]
    pub(in crate::render) fn shade<S: Simd>(
        &self,
        at: &Vertices<S>,
        active: Mask<S>,
        mut receive: impl FnMut(&Vertex<S>),
    ) {
        self.materials((&at.points, &at.departures, &at.locations), active, &mut |bsdfs| {
            crate::simd::outlined!(active.simd(), {
                let normal = (!bsdfs.profile.transmits).select(bsdfs.frames.normal, 0.0);
                let (wo, gloss) = (at.points.wo, bsdfs.profile.gloss);
                let receivers = self.lights.receivers(at.departures.lifted(wo), [normal, wo], gloss);
                receive(&Vertex { tracer: self, at, bsdfs, receivers, round: at.quota.round });
            });
        });
    }

    /// The part that goes to rays which have hit a `source` at this `distance`, where a light sample would have had this
    /// density. That is all of it where only the ray could have found it.
    #[inline(always)]
    pub(super) fn scatter_share<S: Simd>(
        &self,
        segments: &Segments<S>,
        (source, distance, light_pdf): (Uints<S>, Floats<S>, Floats<S>),
        active: Mask<S>,
    ) -> Floats<S> {
        let (scatter_pdf, light_pdf) = (segments.last.pdf, self.guided_light_pdf(segments, source, light_pdf, active));
        let shared = match self.heuristic {
            Some(heuristic) => heuristic.share(scatter_pdf, light_pdf, false),
            None => light_pdf.constant(0.0),
        };
        let share = (scatter_pdf.above(0.0) & light_pdf.above(0.0)).select(shared, 1.0);
        share * self.camera_share(segments, source, distance, active)
    }
}

impl<S: Simd> Vertex<'_, S> {
    /// The part of a light that goes to light samples, in whose directions the BSDF has these densities.
    #[inline(always)]
    pub(super) fn light_share(&self, light: &LightSamples<S>, bsdf: &Densities<S>, active: Mask<S>) -> Floats<S> {
        let share = match self.tracer.heuristic {
            Some(heuristic) => (!light.discrete).select(heuristic.share(light.pdf, self.rival(bsdf.pdf), true), 1.0),
            None => light.pdf.constant(1.0),
        };
        share * self.camera_share(light, bsdf.unguided_pdf, active)
    }

    /// A scattered ray's density as MIS weighs it: more of a light goes to the technique that draws more often.
    #[inline(always)]
    pub(super) fn rival(&self, pdf: Floats<S>) -> Floats<S> {
        pdf * (self.at.quota.scatter_rate.max(1.0)
            / (self.at.quota.light_rate.max(1.0) * self.tracer.candidates as f32))
    }

    #[inline(always)]
    pub fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Densities<S> {
        let (Evaluations { value, pdf: unguided_pdf }, at) = (self.bsdfs.eval(wi, active), self.at);
        let pdf = match self.guides(Technique::Scatter, active) {
            Some((guides, guided)) => {
                guides.pdf(&wi, guided).mixed(unguided_pdf, at.quota.guided[Technique::Scatter as usize])
            }
            None => unguided_pdf,
        };
        let smooth = 1.0 - self.bsdfs.profile.delta_probability;
        Densities { value, pdf: pdf * smooth, unguided_pdf: unguided_pdf * smooth }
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
        let (mut wi, mut bsdf) = (zero, Densities { value: zero, pdf: zero.x, unguided_pdf: zero.x });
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

    /// Enters the `active` light samples in the log, if one is kept, and returns their places.
    #[inline(always)]
    pub(super) fn log_light(
        &self,
        light: &LightSamples<S>,
        weight: Vectors<S>,
        [active, aimed]: [Mask<S>; 2],
        sink: &mut Sink,
    ) -> Uints<S> {
        let Some(log) = &mut sink.log else { return self.at.paths.draw };
        let lanes = [aimed, self.tracer.is_backdrop(light.source), self.tracer.shared_part_of(light).above(0.0)];
        log.record(self.at, &Draws::toward(light, weight, self.unguided_pdf(light, aimed), lanes), active)
    }

    /// The same for scattered rays.
    #[inline(always)]
    pub(super) fn log_ray(
        &self,
        drawn: &Drawn<S>,
        (weight, pdf): (Vectors<S>, Floats<S>),
        [active, going]: [Mask<S>; 2],
        sink: &mut Sink,
    ) -> Uints<S> {
        let Some(log) = &mut sink.log else { return self.at.paths.draw };
        log.record(self.at, &Draws::along(drawn.wi, weight, [pdf, drawn.bsdf.unguided_pdf], going), active)
    }

    /// Directions for the smooth part of the materials.
    #[inline(always)]
    fn sample_smooth(&self, mut variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let Some((guides, guided)) = self.guides(Technique::Scatter, active) else {
            return self.bsdfs.sample(variates, active);
        };
        let guided = guided & variates.square[0].bernoulli(self.at.quota.guided[Technique::Scatter as usize]);
        guided.select(guides.sample(&variates.square, guided), self.bsdfs.sample(variates, active & !guided))
    }
}
