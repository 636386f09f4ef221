//! What gets through to a light, past thin glass, and to the camera, past what it does not see.

use super::surface_hits::SurfaceHits;
use super::visibility::coin;
use super::world::Scene;
use crate::bsdf::{Directions, Rgb};
use crate::geometry::{Rays, Stacks};
use crate::simd::{Mask, Simd, Uints, Vectors, outlined};

impl Scene {
    /// The share of light that comes straight along rays, through at most `panes` thin surfaces. It is 0 where inactive.
    #[inline(always)]
    pub(crate) fn transmittance<S: Simd>(
        &self,
        rays: &Rays<S>,
        panes: Uints<S>,
        active: Mask<S>,
        stacks: &mut Stacks,
    ) -> Vectors<S> {
        if self.objects.any_thin {
            return self.through_panes(rays, &panes, active, stacks);
        }
        (active & !self.occluded(rays, active, stacks)).select(Vectors::splat(active.simd(), Rgb::ONE), 0.0)
    }

    #[inline(never)]
    fn through_panes<S: Simd>(
        &self,
        rays: &Rays<S>,
        panes: &Uints<S>,
        active: Mask<S>,
        stacks: &mut Stacks,
    ) -> Vectors<S> {
        outlined!(active.simd(), {
            // Any hit on something solid settles it. The other rays take their hits nearest first.
            let any = self.aggregate.intersect::<S, true>(rays, active, stacks);
            let object = self.objects.of(self.aggregate.objects(&any));
            let (mut open, mut rays) = (any.found() & (object.thin | object.masked), *rays);
            let mut share = (active & !any.found() | open).select(Vectors::splat(active.simd(), Rgb::ONE), 0.0);
            for passed in 0_u32.. {
                if !open.any() {
                    break;
                }
                let hits = self.intersect(&rays, open, false, stacks);
                let at = self.surface_hits(&rays, &hits, coin(&rays, -hits.t, *panes));
                let (thin, wi) = (hits.found() & at.object.thin & panes.above(passed), rays.direction);
                let mut through = Vectors::zero(active.simd());
                self.shade(&at, (&-wi, &Directions::Lobes), thin, &mut |bsdfs, lanes| {
                    outlined!(lanes.simd(), through = lanes.select(bsdfs.straight(wi), through));
                });
                share = hits.found().select(share.times(through), share);
                (open, rays.near) = (thin & !share.is_zero(), hits.t);
            }
            share
        })
    }

    /// The points that the camera sees, given the rays from them to it.
    #[inline(always)]
    pub(crate) fn faces_camera<S: Simd>(
        &self,
        at: &SurfaceHits<S>,
        mut rays: Rays<S>,
        active: Mask<S>,
        stacks: &mut Stacks,
    ) -> Mask<S> {
        let hides = Mask::splat(active.simd(), self.description().hide_emitters);
        if !hides.any() && !self.objects.any_culled {
            return active & !self.occluded(&rays, active, stacks);
        }
        let wo = rays.direction;
        let (mut open, mut clear) = (active & !at.is_hidden(wo, hides), Mask::splat(active.simd(), false));
        while open.any() {
            let hits = self.intersect(&rays, open, false, stacks);
            clear = clear | open & !hits.found();
            (open, rays.near) = (hits.found() & self.surface_hits(&rays, &hits, wo.x).is_hidden(wo, hides), hits.t);
        }
        clear
    }
}

impl<S: Simd> SurfaceHits<S> {
    #[inline(always)]
    fn is_hidden(&self, wo: Vectors<S>, hides_emitters: Mask<S>) -> Mask<S> {
        self.object.glows & hides_emitters | self.object.culled & self.geometric_normal.dot(wo).below(0.0)
    }
}
