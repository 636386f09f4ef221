//! The estimator: add the light that a ray meets, sample a light, and scatter.
//!
//! Light reaches a vertex by two techniques, a light sample and a scattered ray. Each divides what it finds by its own
//! density and takes its share by multiple importance sampling. The shares sum to 1, so each path counts once.
//!
//! Every value holds sixteen paths, and a mask stands in for each `if`.

use super::sink::Sink;
use super::state::{Paths, Segments, Shadows, Vertices};
use super::strategy::Vertex;
use super::tracer::Tracer;
use crate::geometry::Query;
use crate::light::LightSamples;
use crate::mc::weight;
use crate::render::sequence::Purpose;
use crate::scene::Property;
use crate::simd::{Mask, Simd, Uints, Vectors};

impl Tracer<'_> {
    /// Adds the light that rays have met. If any has hit a surface, fills in the vertices there and returns the class
    /// of material at each.
    #[inline(always)]
    pub(in crate::render) fn arrive<S: Simd>(
        &self,
        segments: &Segments<S>,
        &mut Query { ref rays, active, ref mut hits }: &mut Query<S>,
        (vertices, sink): (&mut Vertices<S>, &mut Sink),
    ) -> Option<Uints<S>> {
        let (scene, paths, wi) = (self.scene, &segments.paths, rays.direction);
        let (from, from_camera) = (segments.receivers(), paths.depth[0] == 1);

        let crossed = scene.media.as_ref().map(|media| self.cross_media(media, (paths, rays), hits, active, sink));
        let (paths, active) = crossed.as_ref().map_or((paths, active), |(paths, active)| (paths, *active));

        let escaped = active & !hits.found();
        if escaped.any() && !(from_camera && scene.description().hide_emitters) {
            let [mut sky, mut shared] = [Vectors::zero(wi.simd()); 2];
            self.lights.background(
                &from,
                wi,
                escaped,
                #[inline(always)]
                |source, radiance, light_pdf| {
                    let found = (Uints::splat(wi.simd(), source), hits.t, light_pdf);
                    let light = radiance * self.scatter_share(segments, found, escaped);
                    (sky, shared) = (sky + light, shared + light * self.shared_part(radiance.max_element()));
                },
            );
            sink.escape(paths, escaped, !shared.is_zero());
            if self.reuses {
                let (first, smooth) = (escaped & paths.depth.is(2), segments.last.pdf.above(0.0));
                sink.branches.mark_glints(paths.sample, escaped & !smooth & paths.depth.is(3) & !sky.is_zero());
                let kept = sink.keep_sky(paths.sample, &wi, paths.throughput.times(shared), first & smooth);
                sky = sky - kept.select(shared, 0.0);
            }
            sink.gather(paths, sky, escaped & !sky.is_zero());
        }
        if !hits.found().any() {
            return None;
        }

        let at = scene.aggregate.interactions(rays, hits, hits.found());
        let object = scene.objects.of(at.object);
        let glows = hits.found() & object.are(Property::Glowing);
        if glows.any() {
            let (radiance, light_pdf) = self.lights.emitted(&from, &wi, &at, object.lamp, glows);
            sink.gather(paths, radiance * self.scatter_share(segments, (object.lamp, hits.t, light_pdf), glows), glows);
        }

        let materials = self.classify(paths, (&at, hits, object.material), -wi, vertices);
        // Field by field, since a copy of this size would be a call.
        (vertices.paths, vertices.last) =
            (Paths { ..*paths }, segments.last.reaching(hits.t, object.are(Property::Thin)));
        self.keep(vertices, &materials, glows, sink);
        vertices.quota = self.quota(&vertices.paths, at.position, &materials, None, sink);
        Some(materials.class)
    }
}

impl<S: Simd> Vertex<'_, S> {
    /// f / pdf of light samples, times their share of the light.
    #[inline(always)]
    pub(super) fn weigh(&self, light: &LightSamples<S>, active: Mask<S>) -> Vectors<S> {
        let drawn = active & light.pdf.above(0.0);
        let bsdf = self.eval(light.wi, drawn);
        drawn.select(weight(bsdf.value * self.light_share(light, &bsdf, drawn), light.pdf), 0.0)
    }

    /// Draws light samples. Returns their shadow rays, and the lanes that may bring light.
    #[inline(always)]
    pub(super) fn sample_light(&self, active: Mask<S>, sink: &mut Sink) -> (Shadows<S>, Mask<S>) {
        let (Vertices { paths, departures, .. }, rate) = (self.at, self.at.quota.light_rate);
        let address = paths.address.split(rate, self.round).branch(Purpose::Light);
        let light = match self.tracer.candidates {
            1 => self.toward_lights(&address.square(self.tracer.sampler), active),
            _ => self.resample_lights(&address, active),
        };
        let weight = self.weigh(&light, active);
        let aimed = active & light.pdf.above(0.0) & !weight.times(light.radiance).is_zero();

        let draw = self.log_light(&light, weight, [active, aimed], sink);
        let (rays, [nesting, key]) =
            (departures.spawn_within(light.wi, light.reach), self.surroundings(light.wi, aimed));
        let shared = paths.depth.is(1).select(self.tracer.shared_part_of(&light), 0.0);
        let light = paths.throughput.times(weight.times(light.radiance)) * (1.0 / rate);
        let panes = self.tracer.max_depth - paths.depth - 1;
        let sample = self.destinations(&rays.direction, aimed, sink);
        (Shadows { rays, light, sample, shared, draw, panes, nesting, key }, aimed)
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

        let paths = Paths {
            throughput: at.paths.throughput.times(weight) * (1.0 / rate),
            address,
            depth: at.paths.depth + 1,
            primary: at.paths.primary & drawn.delta,
            nesting: self.nesting(drawn.wi, going),
            draw: self.log_ray(&drawn, (weight, pdf), [active, going], sink),
            sample: self.destinations(&(!drawn.delta).select(drawn.wi, 0.0), going, sink),
        };
        let (origin, leaves) = (at.departures.lifted(drawn.wi), at.departures.leaves);
        (Segments { paths, origin, direction: drawn.wi, leaves, last: self.scattering(&drawn, pdf) }, going)
    }
}
