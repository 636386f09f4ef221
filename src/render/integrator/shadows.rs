//! Shadow rays: what is left of light samples after all that lies in their way.

use super::sink::Sink;
use super::state::Shadows;
use super::tracer::Tracer;
use crate::bsdf::Rgb;
use crate::geometry::{Hits, Rays};
use crate::simd::{Mask, Simd, Vectors, outlined};

impl Tracer<'_> {
    /// Traces shadow rays, for whose `hits` it needs room, and adds the light that gets through.
    #[inline(never)]
    pub(super) fn cast<S: Simd>(
        &self,
        shadows: &[Shadows<S>],
        rays: &[Rays<S>],
        active: u64,
        hits: &mut [Hits<S>],
        sink: &mut Sink,
    ) {
        let simd = rays[0].far.simd();
        outlined!(simd, {
            let blockers = self.scene.blockers(rays, active, hits, &mut sink.stacks);
            for (batch, shadows) in shadows.iter().enumerate() {
                let reached = [
                    Mask::of_stream(simd, active & !blockers.any, batch),
                    Mask::of_stream(simd, blockers.maybe_thin, batch),
                ];
                self.illuminate(shadows, reached, Mask::of_stream(simd, active, batch), sink);
            }
        });
    }

    /// Adds the light samples that are `clear`, and what thin glass leaves of those that may be `behind_panes`.
    #[inline(always)]
    fn illuminate<S: Simd>(
        &self,
        shadows: &Shadows<S>,
        [clear, behind_panes]: [Mask<S>; 2],
        active: Mask<S>,
        sink: &mut Sink,
    ) {
        let Shadows { rays, light, sample, draw, panes, nesting, key } = shadows;
        let mut through = clear.select(Vectors::splat(clear.simd(), Rgb::ONE), 0.0);
        if behind_panes.any() {
            through = through + self.scene.through_panes(rays, panes, behind_panes, &mut sink.stacks);
        }
        let visible = clear | behind_panes & !through.is_zero();
        if let Some(media) = self.scene.media.as_ref().filter(|_| visible.any()) {
            through = through.times(media.transmittance(rays, (nesting, key), visible, &mut sink.stacks).0);
        }
        sink.deposit(*sample, light.times(through), visible);
        if let Some(log) = &mut sink.log {
            log.shadow(draw, &through, active);
        }
    }
}
