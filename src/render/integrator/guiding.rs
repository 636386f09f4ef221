//! Learned guides, mixed into the two techniques.
//!
//! A scattered ray's guide stands beside the material's lobes. A light sample's looks for the environment map, which from
//! indoors shows only through a few windows.

use super::state::Segments;
use super::strategy::Vertex;
use super::tracer::Tracer;
use crate::light::LightSamples;
use crate::render::learn::{Guides, NO_SITE};
use crate::render::technique::Technique;
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors, outlined};

impl Tracer<'_> {
    #[inline(always)]
    pub(super) fn is_backdrop<S: Simd>(&self, source: Uints<S>) -> Mask<S> {
        source.is(self.scene.lights.backdrop.unwrap_or(u32::MAX))
    }

    /// The density of light samples in the directions of rays that have met a `source`, from that without guides.
    #[inline(always)]
    pub(super) fn guided_light_pdf<S: Simd>(
        &self,
        segments: &Segments<S>,
        source: Uints<S>,
        pdf: Floats<S>,
        active: Mask<S>,
    ) -> Floats<S> {
        let (site, guided) = (&segments.last.site, active & !segments.last.site.is(NO_SITE));
        let Some(field) = self.field.filter(|_| guided.any()) else { return pdf };
        let guides = Guides { field, technique: Technique::Light, site, position: &segments.receivers().position };
        guides
            .pdf(&segments.direction, guided & self.is_backdrop(source))
            .mixed(pdf, field.guided_lights(*site, guided))
    }
}

impl<S: Simd> Vertex<'_, S> {
    /// A technique's guides and the lanes among `active` that have one, unless none has.
    #[inline(always)]
    pub(super) fn guides(&self, technique: Technique, active: Mask<S>) -> Option<(Guides<'_, S>, Mask<S>)> {
        let (quota, position) = (&self.at.quota, &self.receivers.position);
        let guided = active & quota.guided[technique as usize].above(0.0);
        let field = self.tracer.field.filter(|_| guided.any())?;
        Some((Guides { field, technique, site: &quota.site, position }, guided))
    }

    /// Directions toward lights, whatever may hide them.
    #[inline(always)]
    pub(super) fn toward_lights(&self, square: &[Floats<S>; 2], active: Mask<S>) -> LightSamples<S> {
        match self.guides(Technique::Light, active) {
            Some((guides, guided)) => self.guide_lights(&guides, square, [active, guided]),
            None => self.tracer.lights.sample(&self.receivers, square, active),
        }
    }

    /// What their densities would have been without guides, which the learning asks.
    #[inline(always)]
    pub(super) fn unguided_pdf(&self, light: &LightSamples<S>, active: Mask<S>) -> Floats<S> {
        let Some((_, guided)) = self.guides(Technique::Light, active) else { return light.pdf };
        let (mixed, share) =
            (guided & self.tracer.is_backdrop(light.source), self.at.quota.guided[Technique::Light as usize]);
        mixed
            .select(self.tracer.lights.toward_backdrop(&self.receivers, light.wi, mixed).pdf, light.pdf / (1.0 - share))
    }

    #[inline(never)]
    fn guide_lights(
        &self,
        guides: &Guides<S>,
        &[mut u, v]: &[Floats<S>; 2],
        [active, guided]: [Mask<S>; 2],
    ) -> LightSamples<S> {
        outlined!(active.simd(), {
            let (lights, share) = (&self.tracer.lights, self.at.quota.guided[Technique::Light as usize]);
            let drawn = guided & u.bernoulli(share);
            let wi: Vectors<S> = guides.sample(&[u, v], drawn);
            let (mut found, rest) = (drawn & !wi.is_zero(), active & !drawn);
            let mut light = lights.toward_backdrop(&self.receivers, wi, found);
            if rest.any() {
                light.replace(rest, &lights.sample(&self.receivers, &[u, v], rest), u.constant(1.0));
                found = found | rest & light.pdf.above(0.0);
            }
            let density = guides.pdf(&light.wi, guided & found & self.tracer.is_backdrop(light.source));
            LightSamples { pdf: found.select(density.mixed(light.pdf, share), 0.0), ..light }
        })
    }
}
