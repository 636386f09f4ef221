//! The two ways to go on from a surface point: toward a light, or where the strategy says.

use std::f32::consts::FRAC_1_PI;

use super::Strategy;
use super::path::Tracer;
use super::sequence::Purpose;
use super::trail::{Draws, Technique};
use super::wave::{Paths, Segments, Vertices, Wave};
use crate::bsdf::{Bsdfs, Evaluations, Rgb, cosine_direction, uniform_direction};
use crate::geometry::Rays;
use crate::light::Receivers;
use crate::mc::{Uniforms, power_heuristic, weight};
use crate::simd::{BELOW_ONE, Floats, Mask, Real, Simd, Vectors};

/// The work of a light sample without and with its shadow ray, where a scattered ray's is 1.
const LIGHT_COST: [f32; 2] = [0.4, 0.6];

/// A batch of points where paths scatter.
pub(super) struct Vertex<'a, S: Simd> {
    tracer: &'a Tracer<'a>,
    at: &'a Vertices<S>,
    bsdfs: &'a Bsdfs<'a, S>,
    pub receivers: Receivers<S>,
}

/// The directions' values, and their densities under the strategy and under the materials' lobes alone.
pub(super) struct Densities<S: Simd> {
    value: Vectors<S>,
    pub pdf: Floats<S>,
    lobe_pdf: Floats<S>,
}

impl<'a, S: Simd> Vertex<'a, S> {
    #[inline(always)]
    pub fn new(tracer: &'a Tracer<'a>, at: &'a Vertices<S>, bsdfs: &'a Bsdfs<'a, S>) -> Self {
        let normal = (!bsdfs.transmits).select(at.points.normal, Rgb::ZERO);
        Self { tracer, at, bsdfs, receivers: Receivers { position: at.departures.lifted(at.points.wo), normal } }
    }

    /// Draws points on lights, and adds those that nothing hides.
    #[inline(always)]
    pub fn sample_light(&self, active: Mask<S>, wave: &mut Wave) {
        let (at, rate) = (self.at, self.at.light_rate);
        let square = at.paths.address.split(rate, at.round).branch(Purpose::Light).square();
        let light = self.tracer.lights.sample(&self.receivers, &square, active);
        let drawn = active & light.pdf.above(0.0);
        let found = self.densities(light.wi, drawn);
        let share = match self.tracer.strategy {
            Strategy::Light => rate.constant(1.0),
            _ => (!light.discrete).select(power_heuristic(light.pdf, found.pdf * self.scatters_per_light()), 1.0),
        };
        let weight = weight(found.value * share, light.pdf);
        let aimed = drawn & !found.value.times(light.radiance).is_zero();

        // A ray through the surface starts a little nearer to the light.
        let far = light.reach - 2.0 * at.departures.lift.abs().element_sum();
        let rays = Rays { far, ..at.departures.spawn(light.wi) };
        let clear = aimed & !self.tracer.scene.occluded(&rays, aimed, &mut wave.stacks);
        wave.deposit(&at.paths, weight.times(light.radiance) * (1.0 / rate), clear);

        if let Some(trail) = &mut wave.trail {
            let (wi, weight, incoming) = (
                aimed.select(light.wi, Rgb::ZERO),
                aimed.select(weight, Rgb::ZERO),
                clear.select(light.radiance, Rgb::ZERO),
            );
            let (pdf, cost) = (
                (aimed & !light.discrete).select(light.pdf, 0.0),
                aimed.select(rate.constant(LIGHT_COST[1]), LIGHT_COST[0]),
            );
            trail.record(
                at,
                &Draws { technique: Technique::Light, wi, weight, incoming, pdf, lobe_pdf: pdf, rate, cost },
                active,
            );
        }
    }

    /// Draws directions, and queues the rays along them.
    #[inline(always)]
    pub fn scatter(&self, active: Mask<S>, wave: &mut Wave) {
        let (at, rate) = (self.at, self.at.scatter_rate);
        let address = at.paths.address.split(rate, at.round).branch(Purpose::Scatter);
        let [u, v] = address.square();
        // Roulette has passed only the numbers below the rate.
        let mut u = (u / rate.min(1.0)).min(BELOW_ONE);
        let has_deltas = (active & self.bsdfs.delta_probability.above(0.0)).any();
        let delta =
            if has_deltas { active & u.chance(self.bsdfs.delta_probability) } else { Mask::splat(u.simd(), false) };

        let (zero, smooth) = (Vectors::zero(u.simd()), active & !delta);
        let (mut wi, mut found) = (zero, Densities { value: zero, pdf: zero.x, lobe_pdf: zero.x });
        if smooth.any() {
            let needs_choice = self.bsdfs.needs_choice() || matches!(self.tracer.strategy, Strategy::Custom { .. });
            let choice = if needs_choice { address.branch(Purpose::Choice).square()[0] } else { u };
            (wi, found) = self.sample_smooth([u, v], choice, smooth);
        }
        let (pdf, useful) =
            ((smooth & !wi.is_zero()).select(found.pdf, 0.0), smooth & !found.pdf.is(0.0) & !found.value.is_zero());
        let mut weight = useful.select(weight(found.value, found.pdf), Rgb::ZERO);
        if delta.any() {
            let (mirrored, factor) = self.bsdfs.sample_delta(u, delta);
            wi = delta.select(mirrored, wi);
            weight = delta.select(crate::mc::weight(factor, self.bsdfs.delta_probability), weight);
        }
        let going = active & !weight.is_zero();

        let mut draw = at.paths.draw;
        if let Some(trail) = &mut wave.trail {
            let (wi, lobe_pdf, cost) =
                ((going | pdf.above(0.0)).select(wi, Rgb::ZERO), found.lobe_pdf, rate.constant(1.0));
            draw = trail.record(
                at,
                &Draws { technique: Technique::Scatter, wi, weight, incoming: zero, pdf, lobe_pdf, rate, cost },
                active,
            );
        }
        let (throughput, primary) = (at.paths.throughput.times(weight) * (1.0 / rate), at.paths.primary & delta);
        let paths = Paths { throughput, address, depth: at.paths.depth + 1, primary, sample: at.paths.sample, draw };
        let (Rays { origin, leaves, .. }, pdf) = (at.departures.spawn(wi), pdf * self.scatters_per_light());
        wave.segments
            .push(&Segments { paths, origin, direction: wi, leaves, normal: self.receivers.normal, pdf }, going);
    }

    /// MIS gives more of a light to the technique that draws more often.
    #[inline(always)]
    fn scatters_per_light(&self) -> Floats<S> {
        self.at.scatter_rate.max(1.0) / self.at.light_rate.max(1.0)
    }

    #[inline(always)]
    pub fn densities(&self, wi: Vectors<S>, active: Mask<S>) -> Densities<S> {
        let (Evaluations { value, pdf: lobe_pdf }, both_sides) = (self.bsdfs.eval(wi, active), self.bsdfs.transmits);
        let (cos, guided) = (wi.dot(self.at.points.normal), active & self.at.guided.above(0.0));
        let pdf = match (self.tracer.strategy, self.tracer.field) {
            (_, Some(field)) if guided.any() => {
                let learned = field.pdf(&self.at.site, &self.at.departures.position, &wi, guided);
                self.at.guided.mul_add(learned - lobe_pdf, lobe_pdf)
            }
            (Strategy::Uniform, _) => {
                both_sides.select(cos.constant(0.25), cos.above(0.0).select(cos.constant(0.5), 0.0)) * FRAC_1_PI
            }
            (Strategy::Cosine, _) => both_sides.select(0.5 * cos.abs(), cos.max(0.0)) * FRAC_1_PI,
            // A custom sampler shares no light with light sampling, and labels its own draws.
            _ => lobe_pdf,
        };
        let smooth = 1.0 - self.bsdfs.delta_probability;
        Densities { value, pdf: pdf * smooth, lobe_pdf: lobe_pdf * smooth }
    }

    /// Directions for the smooth part of the materials, with their densities.
    #[inline(always)]
    fn sample_smooth(
        &self,
        [mut u, v]: [Floats<S>; 2],
        choice: Floats<S>,
        active: Mask<S>,
    ) -> (Vectors<S>, Densities<S>) {
        let (bsdfs, at, mut claimed) = (self.bsdfs, self.at, None);
        let wi = match self.tracer.strategy {
            Strategy::Uniform => {
                bsdfs.frames.to_world(uniform_direction([u, v], bsdfs.transmits.select(u.constant(2.0), 1.0)))
            }
            Strategy::Cosine => {
                let behind = u.chance(bsdfs.transmits.select(u.constant(0.5), 0.0));
                let local: Vectors<S> = cosine_direction([u, v]);
                bsdfs.frames.to_world(Vectors { z: behind.select(-local.z, local.z), ..local })
            }
            Strategy::Custom { sampler, .. } => {
                let (mut wi, pdf) = (Vectors::zero(u.simd()), claimed.insert(u.constant(0.0)));
                for lane in active.lanes() {
                    let (frame, mut uniforms) =
                        (bsdfs.frame(lane), Uniforms { choice: choice[lane], square: [u[lane], v[lane]] });
                    let Some(drawn) = sampler.sample(frame.to_local(at.points.wo.get(lane)), &mut uniforms) else {
                        continue;
                    };
                    wi.set(lane, frame.to_world(drawn.x));
                    pdf[lane] = drawn.pdf;
                }
                wi
            }
            _ => {
                let field = self.tracer.field;
                let guided = if field.is_some() { active & u.chance(at.guided) } else { Mask::splat(u.simd(), false) };
                let wi = bsdfs.sample([u, v], choice, active & !guided);
                match field {
                    Some(field) if guided.any() => {
                        guided.select(field.sample(&at.site, &at.departures.position, &[u, v], guided), wi)
                    }
                    _ => wi,
                }
            }
        };
        let found = self.densities(wi, active);
        (
            wi,
            if let Some(pdf) = claimed {
                Densities { pdf: pdf * (1.0 - bsdfs.delta_probability), ..found }
            } else {
                found
            },
        )
    }
}
