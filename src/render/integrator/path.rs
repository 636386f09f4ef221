//! The estimator: add the light that a ray meets, sample a light, and scatter.
//!
//! Light reaches a vertex by two techniques, a light sample and a scattered ray. Each divides what it finds by its own
//! density and takes its share by multiple importance sampling. The shares sum to 1, so each path counts once.
//!
//! Every value holds sixteen paths, and a mask stands in for each `if`.

use super::sink::{Draws, Sink};
use super::state::{Paths, Segments, Vertices};
use super::strategy::{LightDraw, Vertex};
use super::tracer::Tracer;
use crate::geometry::Rays;
use crate::mc::weight;
use crate::render::sequence::Purpose;
use crate::simd::{Floats, Mask, Simd, Uints};

impl Tracer<'_> {
    /// Follows rays to the next surface, and adds the light that they meet. Returns the vertices there, and the class of
    /// material at each.
    #[inline(always)]
    pub(super) fn arrive<S: Simd>(
        &self,
        segments: &Segments<S>,
        rays: &Rays<S>,
        active: Mask<S>,
        sink: &mut Sink,
    ) -> Option<(Vertices<S>, Uints<S>)> {
        let (scene, paths, wi) = (self.scene, &segments.paths, rays.direction);
        let (from, from_camera) = (segments.receivers(), paths.depth[0] == 1);
        let mut hits = scene.intersect(rays, active, from_camera, &mut sink.stacks);
        let crossed = scene.media.as_ref().map(|media| self.cross_media(media, (paths, rays), &mut hits, active, sink));
        let (paths, active) = crossed.as_ref().map_or((paths, active), |(paths, active)| (paths, *active));

        let escaped = active & !hits.found();
        if escaped.any() && !(from_camera && scene.description().hide_emitters) {
            self.lights.background(
                &from,
                wi,
                escaped,
                #[inline(always)]
                |source, radiance, light_pdf| {
                    let left = self.camera_share(segments, Uints::splat(wi.simd(), source), hits.t, escaped);
                    sink.gather(paths, radiance * (self.scatter_share(segments.last.pdf, light_pdf) * left), escaped)
                },
            );
        }
        if !hits.found().any() {
            return None;
        }

        let at = scene.aggregate.interactions(rays, &hits, hits.found());
        let object = scene.objects.of(at.object);
        let glows = hits.found() & object.glows;
        if glows.any() {
            let (radiance, light_pdf) = self.lights.emitted(&from, &wi, &at, object.lamp, glows);
            let left = self.camera_share(segments, object.lamp, hits.t, glows);
            sink.gather(paths, radiance * (self.scatter_share(segments.last.pdf, light_pdf) * left), glows);
        }

        let (departures, locations) = (at.departures(&hits), at.locations(&hits));
        let materials = scene.material_table.classify(
            object.material,
            [at.normal, -wi],
            &|lane| scene.aggregate.surface(&departures, &locations, at.normal.get(lane), lane),
            #[inline(always)]
            || paths.address.branch(Purpose::Blend).square()[0],
            hits.found() & paths.depth.below(self.max_depth),
        );
        let quota = self.quota(paths, departures.position, &materials, None, sink);
        let (points, last) = (materials.points, segments.last.reaching(hits.t, object.thin));
        Some((Vertices { paths: *paths, last, points, departures, locations, quota }, materials.class))
    }
}

impl<S: Simd> Vertex<'_, S> {
    /// Draws points on lights, whatever may hide them.
    #[inline(always)]
    pub(super) fn draw_light(&self, square: &[Floats<S>; 2], active: Mask<S>) -> LightDraw<S> {
        let light = self.tracer.lights.sample(&self.receivers, square, active);
        let drawn = active & light.pdf.above(0.0);
        let bsdf = self.eval(light.wi, drawn);
        let share = (!light.discrete).select(self.tracer.light_share(light.pdf, self.rival(bsdf.pdf)), 1.0);
        let share = share * self.camera_share(&light, bsdf.lobe_pdf, drawn);
        LightDraw { light, weight: drawn.select(weight(bsdf.value * share, light.pdf), 0.0) }
    }

    /// Adds the light samples that nothing hides.
    #[inline(always)]
    pub(super) fn sample_light(&self, active: Mask<S>, sink: &mut Sink) {
        let (at, rate) = (self.at, self.at.quota.light_rate);
        let address = at.paths.address.split(rate, self.round).branch(Purpose::Light);
        let LightDraw { mut light, weight } = match self.tracer.candidates {
            1 => self.draw_light(&address.square(), active),
            _ => self.resample_lights(&address, active),
        };
        let aimed = active & light.pdf.above(0.0) & !weight.times(light.radiance).is_zero();
        let shadow_rays = at.departures.spawn_within(light.wi, light.reach);
        let panes = self.tracer.max_depth - at.paths.depth - 1;
        let through = self.tracer.scene.transmittance(&shadow_rays, panes, aimed, &mut sink.stacks);
        let visible = !through.is_zero();
        light.radiance = self.attenuate(light.radiance.times(through), &shadow_rays, visible, sink);
        sink.deposit(&at.paths, weight.times(light.radiance) * (1.0 / rate), visible);
        if let Some(log) = &mut sink.log {
            log.record(at, &Draws::toward(&light, weight, aimed, visible), active);
        }
    }

    /// Draws directions. Returns the rays along them, and the lanes that go on.
    #[inline(always)]
    pub(super) fn scatter(&self, active: Mask<S>, sink: &mut Sink) -> (Segments<S>, Mask<S>) {
        let (at, rate) = (self.at, self.at.quota.scatter_rate);
        let address = at.paths.address.split(rate, self.round).branch(Purpose::Scatter);
        let drawn = self.sample(address, active);

        // A perfect mirror has no density: its `pdf` is the probability of having picked it.
        let going = active & !drawn.bsdf.pdf.is(0.0) & !drawn.bsdf.value.is_zero();
        let weight = going.select(weight(drawn.bsdf.value, drawn.bsdf.pdf), 0.0);
        let pdf = (!drawn.delta).select(drawn.bsdf.pdf, 0.0);

        let mut paths = Paths {
            throughput: at.paths.throughput.times(weight) * (1.0 / rate),
            address,
            depth: at.paths.depth + 1,
            primary: at.paths.primary & drawn.delta,
            nesting: self.nesting(drawn.wi, going),
            ..at.paths
        };
        if let Some(log) = &mut sink.log {
            paths.draw = log.record(at, &Draws::along(drawn.wi, weight, [pdf, drawn.bsdf.lobe_pdf], going), active);
        }
        let (origin, leaves) = (at.departures.lifted(drawn.wi), at.departures.leaves);
        (Segments { paths, origin, direction: drawn.wi, leaves, last: self.scattering(&drawn, pdf) }, going)
    }
}
