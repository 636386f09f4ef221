//! The estimator: add the light that a ray meets, sample a light, and scatter.
//!
//! Light reaches a vertex by two techniques, a light sample and a scattered ray. Each divides what it finds by its own
//! density and takes its share by multiple importance sampling. The shares sum to 1, so each path counts once.
//!
//! Every value holds sixteen paths, and a mask stands in for each `if`.

use super::sink::{Draws, Sink};
use super::state::{Paths, Segments, Shadows, Vertices};
use super::strategy::{LightDraw, Vertex};
use super::tracer::Tracer;

use crate::geometry::{Hits, Rays};
use crate::mc::weight;
use crate::render::sequence::Purpose;
use crate::simd::{Floats, Mask, Simd, Uints};

impl Tracer<'_> {
    /// Adds the light that rays meet at their `hits`. If any has hit, fills in the vertices there and returns the class of material at each.
    #[inline(always)]
    pub(in crate::render) fn arrive<S: Simd>(
        &self,
        segments: &Segments<S>,
        (rays, hits): (&Rays<S>, &mut Hits<S>),
        active: Mask<S>,
        (vertices, sink): (&mut Vertices<S>, &mut Sink),
    ) -> Option<Uints<S>> {
        let (scene, paths, wi) = (self.scene, &segments.paths, rays.direction);
        let (from, from_camera) = (segments.receivers(), paths.depth[0] == 1);

        let crossed = scene.media.as_ref().map(|media| self.cross_media(media, (paths, rays), hits, active, sink));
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

        let at = scene.aggregate.interactions(rays, hits, hits.found());
        let object = scene.objects.of(at.object);
        let glows = hits.found() & object.glows;
        if glows.any() {
            let (radiance, light_pdf) = self.lights.emitted(&from, &wi, &at, object.lamp, glows);
            let left = self.camera_share(segments, object.lamp, hits.t, glows);
            sink.gather(paths, radiance * (self.scatter_share(segments.last.pdf, light_pdf) * left), glows);
        }

        let Vertices { departures, locations, .. } = vertices;
        (*departures, *locations) = (at.departures(hits), at.locations(hits));
        let materials = scene.material_table.classify(
            object.material,
            [at.normal, -wi],
            &|sites, lanes, tangents| {
                scene.aggregate.locate((departures, locations, &at.normal), sites, lanes, tangents)
            },
            #[inline(always)]
            || paths.address.branch(Purpose::Blend).square(self.sampler)[0],
            hits.found() & paths.depth.below(self.max_depth),
        );
        vertices.quota = self.quota(paths, departures.position, &materials, None, sink);
        vertices.paths = *paths;
        vertices.points = materials.points;
        vertices.last = segments.last.reaching(hits.t, object.thin);
        Some(materials.class)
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

    /// Draws light samples. Returns their shadow rays, and the lanes that may bring light.
    #[inline(always)]
    pub(super) fn sample_light(&self, active: Mask<S>, sink: &mut Sink) -> (Shadows<S>, Mask<S>) {
        let (at, rate) = (self.at, self.at.quota.light_rate);
        let address = at.paths.address.split(rate, self.round).branch(Purpose::Light);
        let LightDraw { light, weight } = match self.tracer.candidates {
            1 => self.draw_light(&address.square(self.tracer.sampler), active),
            _ => self.resample_lights(&address, active),
        };
        let aimed = active & light.pdf.above(0.0) & !weight.times(light.radiance).is_zero();
        let (paths, [nesting, key]) = (&at.paths, self.surroundings(light.wi, aimed));
        let draw = if let Some(log) = &mut sink.log {
            log.record(at, &Draws::toward(&light, weight, aimed), active)
        } else {
            paths.draw
        };
        let (rays, panes) =
            (at.departures.spawn_within(light.wi, light.reach), self.tracer.max_depth - paths.depth - 1);
        let light = paths.throughput.times(weight.times(light.radiance)) * (1.0 / rate);
        (Shadows { rays, light, sample: paths.sample, draw, panes, nesting, key }, aimed)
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
