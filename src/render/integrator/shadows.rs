//! Shadow rays: what is left of light samples after all that lies in their way.

use super::sink::Sink;
use super::state::Shadows;
use super::tracer::Tracer;
use crate::bsdf::Rgb;
use crate::geometry::Query;
use crate::simd::{Simd, Vectors, outlined};

impl Tracer<'_> {
    /// Traces a stream of shadow rays, and adds the light that gets through.
    #[inline(never)]
    pub(super) fn cast<S: Simd>(&self, shadows: &[Shadows<S>], stream: &mut [Query<S>], sink: &mut Sink) {
        outlined!(stream[0].active.simd(), {
            self.scene.find_blockers(stream, &mut sink.stacks);
            for (shadows, query) in shadows.iter().zip(stream) {
                self.illuminate(shadows, query, sink);
            }
        });
    }

    /// Adds the light samples that nothing blocks, and what thin glass leaves of the others.
    #[inline(always)]
    fn illuminate<S: Simd>(&self, shadows: &Shadows<S>, &Query { active, ref hits, .. }: &Query<S>, sink: &mut Sink) {
        let (clear, behind_panes) = (active & !hits.found(), self.scene.are_thin(hits));
        let Shadows { rays, light, sample, shared, draw, panes, nesting, key } = shadows;
        let mut through = clear.select(Vectors::splat(clear.simd(), Rgb::ONE), 0.0);
        if behind_panes.any() {
            through = through + self.scene.through_panes(rays, panes, behind_panes, &mut sink.stacks);
        }
        let mut visible = clear | behind_panes & !through.is_zero();
        if let Some(media) = self.scene.media.as_ref().filter(|_| visible.any()) {
            through = through.times(media.transmittance(rays, (nesting, key), visible, &mut sink.stacks).0);
        }
        let mut own = light.times(through);
        if self.reuses {
            let kept = sink.keep_sky(*sample, &rays.direction, *light * *shared, clear);
            (own, visible) = (own * (1.0 - kept.select(*shared, 0.0)), visible & !(kept & shared.is(1.0)));
        }
        sink.deposit(*sample, own, visible);
        if let Some(log) = &mut sink.log {
            log.shadow(draw, &through, active);
        }
    }
}
