//! Hits that can be shaded from any direction, whatever their materials.

use super::objects::Bindings;
use super::world::Scene;
use crate::bsdf::{Bsdfs, Classified, Directions, Evaluations};
use crate::geometry::{Departures, Hits, Locations, Rays};
use crate::simd::{Floats, Mask, Simd, Vectors, columns, outlined};

#[derive(Clone, Copy)]
pub(crate) struct SurfaceHits<S: Simd> {
    pub object: Bindings<S>,
    /// On the front side.
    pub normal: Vectors<S>,
    pub geometric_normal: Vectors<S>,
    pub departures: Departures<S>,
    locations: Locations<S>,
    /// The number that picks a blend's part.
    blend: Floats<S>,
}

columns!(SurfaceHits { object, normal, geometric_normal, departures, locations, blend });

impl Scene {
    #[inline(always)]
    pub(crate) fn surface_hits<S: Simd>(&self, rays: &Rays<S>, hits: &Hits<S>, blend: Floats<S>) -> SurfaceHits<S> {
        let at = self.aggregate.interactions(rays, hits, hits.found());
        SurfaceHits {
            object: self.objects.of(at.object),
            normal: at.normal,
            geometric_normal: at.geometric_normal,
            departures: at.departures(hits),
            locations: at.locations(hits),
            blend,
        }
    }

    /// The sides of the materials that `wo` sees.
    #[inline(always)]
    pub(crate) fn classify<S: Simd>(&self, at: &SurfaceHits<S>, wo: Vectors<S>, active: Mask<S>) -> Classified<S> {
        let locate = self.aggregate.locator(&at.departures, &at.locations, &at.normal);
        self.material_table.classify(at.object.material, [at.normal, wo], &locate, || at.blend, active)
    }

    /// Calls `receive` with the BSDFs toward `wo` of each class of material among the lanes that are not black.
    #[inline(never)]
    pub(crate) fn shade<S: Simd>(
        &self,
        at: &SurfaceHits<S>,
        (wo, directions): (&Vectors<S>, &Directions),
        active: Mask<S>,
        receive: &mut dyn FnMut(&Bsdfs<S>, Mask<S>),
    ) {
        outlined!(active.simd(), {
            let locate = self.aggregate.locator(&at.departures, &at.locations, &at.normal);
            let materials = self.classify(at, *wo, active);
            for (_, lanes) in materials.lit.by(materials.class) {
                self.material_table.shade(
                    &materials.points,
                    &locate,
                    (directions, &at.departures.position),
                    lanes,
                    &mut |bsdfs| receive(bsdfs, lanes),
                );
            }
        });
    }

    /// The smooth part for light from `wi`, and the density with which a camera's path would draw that direction.
    #[inline(always)]
    pub(crate) fn eval<S: Simd>(
        &self,
        at: &SurfaceHits<S>,
        [wo, wi]: [Vectors<S>; 2],
        directions: &Directions,
        active: Mask<S>,
    ) -> Evaluations<S> {
        let mut all = Evaluations::zero(active.simd());
        self.shade(at, (&wo, directions), active, &mut |bsdfs, lanes| {
            outlined!(lanes.simd(), {
                let Evaluations { value, pdf } = bsdfs.eval(wi, lanes);
                all.value = lanes.select(value, all.value);
                all.pdf = lanes.select(pdf * (1.0 - bsdfs.profile.delta_probability), all.pdf);
            });
        });
        all
    }
}
