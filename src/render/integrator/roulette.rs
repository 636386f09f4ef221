//! How many draws each vertex gets.

use super::sink::Sink;
use super::state::{Paths, Quota};
use super::tracer::Tracer;
use crate::bsdf::Classified;
use crate::render::learn::NO_SITE;
use crate::render::sequence::Purpose;
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors};

/// With nothing learned, roulette takes paths past their first rough surface whose throughput falls below this.
const ROULETTE_THROUGHPUT: f32 = 0.15;
/// Past this depth some paths must end, even between perfect mirrors.
pub(super) const DEEP: u32 = 64;

/// 1 less the weight that roulette gives a draw. Its mean is 0, so any multiple of it can be added without bias.
#[inline(always)]
fn left_out<S: Simd>(u: Floats<S>, rate: Floats<S>) -> Floats<S> {
    (rate.above(0.0) & rate.below(1.0)).select(1.0 - u.below(rate).select(1.0 / rate, 0.0), 0.0)
}

impl Tracer<'_> {
    /// The rates go by what has been learned only where the paths are `rated`: their throughput includes an importance.
    /// `most` may cap those of light samples and of scattered rays.
    #[inline(always)]
    pub(super) fn quota<S: Simd>(
        &self,
        paths: &Paths<S>,
        position: Vectors<S>,
        at: &Classified<S>,
        most: Option<[Floats<S>; 2]>,
        sink: &mut Sink,
    ) -> Quota<S> {
        let (one, none) = (Floats::splat(at.lit.simd(), 1.0), Uints::splat(at.lit.simd(), 0));
        let strength = paths.throughput.times(at.albedo).max_element() * (1.0 / ROULETTE_THROUGHPUT);
        let (mut light, mut scatter) = (one, paths.primary.select(one, strength.clamp(0.05, 1.0)));
        let (mut site, mut guided) = (none + NO_SITE, [one.constant(0.0); 2]);
        let mut controls = None;
        if let Some(field) = self.field {
            let last = (paths.depth + 1).is(self.max_depth);
            let advice = field.advise(position, at, [paths.primary, last], paths.throughput);
            site = at.rough.select(advice.site, NO_SITE);
            guided = [at.rough.select(advice.guided[0], 0.0), at.rough.select(advice.guided[1], 0.0)];
            if sink.rated {
                ([light, scatter], controls) = (advice.rates, Some(advice.controls));
            }
        }
        // A mirror has nothing to choose from, and no light sample can reach it.
        light = (at.lit & at.rough & Mask::splat(one.simd(), !self.lights.is_empty())).select(light, 0.0);
        scatter = at.lit.select(at.rough.select(scatter, 1.0), 0.0);
        if let Some(most) = most {
            (light, scatter) = (light.min(most[0]), scatter.min(most[1]));
        }
        if (at.lit & paths.depth.above(DEEP)).any() {
            scatter = paths.depth.above(DEEP).select(scatter.min(1.0 - 2.0 / paths.depth.to_floats()), scatter);
        }
        if (at.lit & (scatter.below(1.0) | light.below(1.0) & light.above(0.0))).any() {
            // This is the scattered ray's own first number, so that the rays that survive are still stratified.
            let [u, _] = paths.address.split(one, none).branch(Purpose::Scatter).square(self.sampler);
            if let Some([of_light, of_scatter]) = controls {
                let control = of_light.mul_add(left_out(u, light), of_scatter * left_out(u, scatter));
                sink.gather(paths, control, at.lit & at.rough & !control.is_zero());
            }
            (light, scatter) = (u.below(light).select(light, 0.0), u.below(scatter).select(scatter, 0.0));
        }
        Quota { light_rate: light, scatter_rate: scatter, round: none, site, guided }
    }
}
