//! Light behind glass and in mirrors: what MIS keeps across thin glass, the share that is left to light paths, and the
//! search for what those too would miss.

use super::sink::Sink;
use super::state::{Scattering, Segments};
use super::strategy::{Drawn, Vertex};
use super::tracer::Tracer;
use crate::bsdf::Rgb;
use crate::geometry::Departures;
use crate::light::{LightSamples, Receivers};
use crate::render::bidirectional::{End, Manifolds, lobe};
use crate::render::learn::NO_SITE;
use crate::render::sequence::Purpose;
use crate::render::technique::Technique;
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors};

/// The work of a search that finds light, in scattered rays.
const MANIFOLD_COST: f32 = 40.0;

impl Tracer<'_> {
    /// At the camera's first hits, where the materials give `wi` this density. It is 0 without light paths.
    #[inline(always)]
    pub(super) fn etendue<S: Simd>(&self, at: &Departures<S>, [wo, wi]: [Vectors<S>; 2], pdf: Floats<S>) -> Floats<S> {
        let Some(light_paths) = self.light_paths else { return pdf.constant(0.0) };
        light_paths.etendue(self.scene.viewpoint.footprint(at.position, wo), [at.lift, wo, wi], pdf)
    }

    /// The part that light paths leave of a `source` that rays have hit at this distance.
    #[inline(always)]
    pub(super) fn camera_share<S: Simd>(
        &self,
        segments: &Segments<S>,
        source: Uints<S>,
        distance: Floats<S>,
        active: Mask<S>,
    ) -> Floats<S> {
        let Some(light_paths) = self.light_paths else { return distance.constant(1.0) };
        let (last, position, wi) = (&segments.last, segments.receivers().position, segments.direction);
        let end = End { position, wi, lobe: last.lobe, source, distance: last.travelled + distance };
        light_paths.camera_share(last.etendue, &end, active)
    }
}

impl<S: Simd> Vertex<'_, S> {
    /// The part that light paths leave of light samples, to which the materials give this density.
    #[inline(always)]
    pub(super) fn camera_share(&self, light: &LightSamples<S>, pdf: Floats<S>, active: Mask<S>) -> Floats<S> {
        let Some(light_paths) = self.tracer.light_paths else { return pdf.constant(1.0) };
        let (position, lobe) = (self.at.departures.position, lobe(pdf));
        let end = End { position, wi: light.wi, lobe, source: light.source, distance: light.distance };
        light_paths.camera_share(self.at.last.etendue, &end, active)
    }

    /// What MIS needs of a draw that has this density. A ray that goes straight through thin glass keeps what it had,
    /// since a shadow ray goes the same way.
    #[inline(always)]
    pub(super) fn scattering(&self, drawn: &Drawn<S>, pdf: Floats<S>) -> Scattering<S> {
        let ([lobe, etendue], before) = (self.against_light_paths(drawn), &self.at.last);
        let (Receivers { normal, highlights, .. }, travelled) = (self.receivers, pdf.constant(0.0));
        let site = self.at.quota.guided[Technique::Light as usize].above(0.0).select(self.at.quota.site, NO_SITE);
        let own = Scattering { normal, highlights, site, pdf: self.rival(pdf), lobe, etendue, travelled };
        let thin = drawn.delta & !before.travelled.below(0.0);
        if thin.any() { own.unless(thin & self.bsdfs.goes_straight(self.at.points.wo, drawn.wi), before) } else { own }
    }

    /// The `lobe` and `etendue` of scattered rays.
    #[inline(always)]
    fn against_light_paths(&self, drawn: &Drawn<S>) -> [Floats<S>; 2] {
        let (at, pdf) = (self.at, drawn.bsdf.unguided_pdf);
        if self.tracer.light_paths.is_none() {
            return [at.last.lobe, at.last.etendue];
        }
        let (first, wo) = (at.paths.depth.is(1) & !drawn.delta, at.points.wo);
        let one_way = drawn.delta & !self.bsdfs.is_reversible(wo, drawn.wi);
        let mut etendue = one_way.select(-at.last.etendue.abs(), at.last.etendue);
        if first.any() {
            etendue = first.select(self.tracer.etendue(&at.departures, [wo, drawn.wi], pdf), etendue);
        }
        [first.select(pdf.constant(f32::INFINITY), (!drawn.delta).select(lobe(pdf), 0.0)), etendue]
    }

    /// Adds to the latest light samples the caustics of points and suns, where light paths do not bring them: if the
    /// camera's first hit was a delta lobe, or the scene has media.
    #[inline(always)]
    pub(super) fn sample_manifolds(&self, active: Mask<S>, sink: &mut Sink) {
        let (tracer, at, rate) = (self.tracer, self.at, self.at.quota.light_rate);
        let Some(paths) = tracer.light_paths.filter(|paths| paths.any_discrete) else { return };
        let longest = tracer.max_depth - at.paths.depth - 1;
        let beyond_light_paths = at.last.etendue.is(0.0) & at.paths.depth.above(u32::from(paths.per_sample > 0));
        let wanted = active & beyond_light_paths & longest.above(0);
        if !wanted.any() {
            return;
        }
        let square = at.paths.address.split(rate, self.round).branch(Purpose::Manifold).square(tracer.sampler);
        let from = (&at.departures, &self.receivers.normal, &longest);
        let light = Manifolds { scene: tracer.scene, paths }.sample(
            from,
            &square,
            self.bsdfs,
            #[inline(always)]
            |wi, lanes| self.nesting(wi, lanes),
            wanted,
            &mut sink.stacks,
        );
        sink.deposit(at.paths.sample, at.paths.throughput.times(light) * (1.0 / rate), wanted);
        if let Some(log) = &mut sink.log {
            let first = log.draws.len() - active.count();
            for (lane, draw) in
                active.lanes().zip(&mut log.draws[first..]).filter(|(lane, _)| light.get(*lane) != Rgb::ZERO)
            {
                (draw.caustics, draw.cost) = (light.get(lane).into(), draw.cost + MANIFOLD_COST);
            }
        }
    }
}
