//! What gets through to a light, past thin glass, and to the camera, past what it does not see.

use super::objects::Property;
use super::surface_hits::SurfaceHits;
use super::visibility::coin;
use super::world::Scene;
use crate::bsdf::{Directions, Rgb};
use crate::geometry::{Query, Rays, Stacks};
use crate::simd::{Mask, Simd, Uints, Vectors, outlined};

impl Scene {
    /// The share of light that comes straight along rays, through at most `panes` thin surfaces. It is 0 where inactive.
    #[inline(never)]
    pub(crate) fn through_panes<S: Simd>(
        &self,
        rays: &Rays<S>,
        panes: &Uints<S>,
        active: Mask<S>,
        stacks: &mut Stacks,
    ) -> Vectors<S> {
        outlined!(active.simd(), {
            let (mut open, mut rays) = (active, *rays);
            let mut share = active.select(Vectors::splat(active.simd(), Rgb::ONE), 0.0);
            for passed in 0_u32.. {
                if !open.any() {
                    break;
                }
                let hits = self.intersect(&rays, open, false, stacks);
                let at = self.surface_hits(&rays, &hits, coin(&rays, -hits.t, *panes));
                let (thin, wi) = (hits.found() & at.object.are(Property::Thin) & panes.above(passed), rays.direction);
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

    /// Leaves those rays of a stream active that get through to the camera.
    #[inline(always)]
    pub(crate) fn reach_camera<S: Simd>(&self, stream: &mut [Query<S>], stacks: &mut Stacks) {
        self.find_blockers(stream, stacks);
        let hides = self.description().hide_emitters || self.objects.any_culled;
        for Query { rays, active, hits } in stream {
            let mut open = hits.found();
            *active = *active & !open;
            while hides && open.any() {
                let hits = self.intersect(rays, open, false, stacks);
                *active = *active | open & !hits.found();
                let at = self.surface_hits(rays, &hits, rays.direction.x);
                (open, rays.near) = (hits.found() & self.is_hidden(&at, rays.direction), hits.t);
            }
        }
    }

    /// The points that the camera, which lies along `wo`, looks through.
    #[inline(always)]
    pub(crate) fn is_hidden<S: Simd>(&self, at: &SurfaceHits<S>, wo: Vectors<S>) -> Mask<S> {
        at.object.are(Property::Glowing) & Mask::splat(wo.simd(), self.description().hide_emitters)
            | at.object.are(Property::Culled) & at.geometric_normal.dot(wo).below(0.0)
    }
}
