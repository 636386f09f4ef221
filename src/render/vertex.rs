//! The two ways to go on from a surface point: toward a light, or where the strategy says.

use fearless_simd::Simd;
use glam::Vec3A;

use super::Strategy;
use super::learn::{Cell, Site, Stage};
use super::path::Tracer;
use super::sequence::Address;
use super::wave::{Draw, NO_DRAW, Path, Pending, Technique, Yield};
use crate::bsdf::{Bsdf, CosineHemisphere, Rgb, UniformHemisphere};
use crate::geometry::{Interaction, Ray};
use crate::light::{Chance, Receiver};
use crate::mc::{Density, Proposal, Source, Uniforms, power_heuristic, weight};

/// With nothing learned, roulette begins at this vertex, and takes paths whose throughput is below this.
const ROULETTE: (u32, f32) = (2, 0.3);
/// Past this depth some paths must end, even between perfect mirrors.
const DEEP: u32 = 64;
/// The work of a light sample before and with its shadow ray, where a scattered ray's is 1.
const LIGHT_COST: [f32; 2] = [0.3, 0.6];

/// A point where a path scatters.
pub(super) struct Vertex<'a> {
    tracer: &'a Tracer<'a>,
    path: &'a Path,
    at: &'a Interaction,
    bsdf: &'a Bsdf<'a>,
    wo: Vec3A,
    pub receiver: Receiver,
    /// What has been learned around here.
    learned: Option<(Site, &'a Cell)>,
    /// The probability of a guided direction.
    guided: f32,
}

/// A direction's value, and its density under the strategy and under the material's lobes alone.
pub(super) struct Densities {
    pub value: Rgb,
    pub pdf: f32,
    lobe_pdf: f32,
}

impl<'a> Vertex<'a> {
    #[inline(always)]
    pub fn new(
        tracer: &'a Tracer<'a>,
        path: &'a Path,
        at: &'a Interaction,
        bsdf: &'a Bsdf<'a>,
        wo: Vec3A,
        stage: Stage,
    ) -> Self {
        let normal = if bsdf.transmits() { Vec3A::ZERO } else { bsdf.normal() };
        let learned = match tracer.field {
            Some(field) if bsdf.delta_probability() < 1.0 => Some(field.find(at.position, bsdf, stage)),
            _ => None,
        };
        let guided = learned.map_or(0.0, |(_, cell)| cell.guided_share);
        Self { tracer, path, at, bsdf, wo, receiver: Receiver { position: at.lifted(wo), normal }, learned, guided }
    }

    /// The expected numbers of light samples and of scattered rays.
    #[inline(always)]
    pub fn rates(&self, depth: u32, importance: Rgb) -> [f32; 2] {
        let Path { throughput, eta_scale, primary, .. } = *self.path;
        let lit = f32::from(self.bsdf.delta_probability() < 1.0 && !self.tracer.lights.is_empty());
        let [light, scatter] = match self.learned {
            Some((site, cell)) if importance != Rgb::ZERO => cell.rates(site.stage, throughput * importance),
            // Learned rates leave throughput no measure of a path's worth, and a mirror has none of its own.
            _ if depth < ROULETTE.0 || primary || importance != Rgb::ZERO => [1.0; 2],
            _ => [
                1.0,
                ((throughput * self.bsdf.albedo()).max_element() * eta_scale / (ROULETTE.1 * 0.5)).clamp(0.05, 1.0),
            ],
        };
        [light * lit, if depth < DEEP { scatter } else { scatter.min(1.0 - 2.0 / depth as f32) }]
    }

    #[inline(always)]
    pub fn densities<S: Simd>(&self, simd: S, wi: Vec3A) -> Densities {
        let lobes = self.bsdf.eval(wi);
        let pdf = match (self.tracer.strategy, self.learned) {
            (_, Some((_, cell))) if self.guided > 0.0 => {
                cell.guide.pdf(simd, self.at.position, wi).mix(lobes.pdf, self.guided.into())
            }
            (Strategy::Uniform, _) => self.uniform().pdf(&wi),
            (Strategy::Cosine, _) => self.cosine().pdf(&wi),
            (Strategy::Custom { sampler, .. }, _) => {
                let frame = self.bsdf.frame();
                sampler.pdf(frame.to_local(self.wo), frame.to_local(wi))
            }
            _ => lobes.pdf,
        };
        let smooth = 1.0 - self.bsdf.delta_probability();
        Densities { value: lobes.value, pdf: pdf * smooth, lobe_pdf: lobes.pdf * smooth }
    }

    /// A direction for the smooth part of the material, with its densities.
    #[inline(always)]
    fn sample_smooth<S: Simd>(&self, simd: S, uniforms: &mut Uniforms) -> Option<(Vec3A, Densities)> {
        let wi = match (self.tracer.strategy, self.learned) {
            (_, Some((_, cell))) if self.guided > 0.0 && uniforms.chance(self.guided.into()) => {
                cell.guide.sample(simd, self.at.position, uniforms)?
            }
            (Strategy::Uniform, _) => self.uniform().sample(uniforms)?.x,
            (Strategy::Cosine, _) => self.cosine().sample(uniforms)?.x,
            (Strategy::Custom { sampler, .. }, _) => {
                let frame = self.bsdf.frame();
                let drawn = sampler.sample(frame.to_local(self.wo), uniforms)?;
                let (wi, pdf) = (frame.to_world(drawn.x), drawn.pdf * (1.0 - self.bsdf.delta_probability()));
                return Some((wi, Densities { value: self.bsdf.eval(wi).value, pdf, lobe_pdf: pdf }));
            }
            _ => self.bsdf.sample_direction(uniforms)?,
        };
        Some((wi, self.densities(simd, wi)))
    }

    #[inline(always)]
    fn uniform(&self) -> UniformHemisphere {
        UniformHemisphere { frame: self.bsdf.frame(), sphere: self.bsdf.transmits() }
    }

    #[inline(always)]
    fn cosine(&self) -> CosineHemisphere {
        CosineHemisphere { frame: self.bsdf.frame(), sphere: self.bsdf.transmits() }
    }

    /// Draws a point on a light, and queues the shadow ray that decides whether it counts.
    #[inline(always)]
    pub fn sample_light<S: Simd>(&self, simd: S, uniforms: Uniforms, rate: f32, out: &mut Yield) {
        let draw = self.record(Technique::Light, rate, LIGHT_COST[0], out);
        let Some(light) = self.tracer.lights.sample(simd, &self.receiver, uniforms) else { return };
        let found = self.densities(simd, light.wi);
        let (pdf, weight) = match (light.chance, self.tracer.strategy) {
            (Chance::Discrete(probability), _) => (0.0, weight(found.value, probability)),
            (Chance::Density(pdf), Strategy::Light) => (pdf, weight(found.value, pdf)),
            (Chance::Density(pdf), _) => (pdf, weight(found.value * power_heuristic(pdf, found.pdf), pdf)),
        };
        if (found.value * light.radiance) == Rgb::ZERO || light.chance == Chance::Density(0.0) {
            return;
        }
        if let Some(trail) = &mut out.trail {
            let entry = &mut trail[draw as usize];
            *entry = Draw { wi: light.wi, weight, incoming: light.radiance, pdf, cost: LIGHT_COST[1], ..*entry };
        }
        let ray = self.at.spawn(light.wi);
        // A ray through the surface starts a little nearer to the light.
        let far = light.reach - 4.0 * self.at.error;
        let contribution = self.path.throughput * weight * light.radiance / rate;
        out.shadows.push(Ray { far, ..ray }, Pending { contribution, sample: self.path.sample, draw });
    }

    /// Draws a direction, and queues the ray along it.
    #[inline(always)]
    pub fn scatter<S: Simd>(&self, simd: S, mut uniforms: Uniforms, rate: f32, address: Address, out: &mut Yield) {
        let draw = self.record(Technique::Scatter, rate, 1.0, out);
        let delta_probability = self.bsdf.delta_probability();
        let (wi, weight, eta, found) = if delta_probability > 0.0 && uniforms.chance(delta_probability.into()) {
            // The square is the best stratified part of a draw, and a delta lobe has no other use for it.
            let Some(delta) = self.bsdf.sample_delta(uniforms.square[0]) else { return };
            (delta.wi, weight(delta.weight, delta_probability), delta.eta, None)
        } else {
            let Some((wi, found)) = self.sample_smooth(simd, &mut uniforms) else { return };
            if found.value == Rgb::ZERO || found.pdf == 0.0 {
                return;
            }
            (wi, weight(found.value, found.pdf), self.bsdf.eta(wi), Some([found.pdf, found.lobe_pdf]))
        };
        if let Some(trail) = &mut out.trail {
            let (entry, [pdf, lobe_pdf]) = (&mut trail[draw as usize], found.unwrap_or_default());
            *entry = Draw { wi, weight, pdf, lobe_pdf, ..*entry };
        }
        let path = Path {
            throughput: self.path.throughput * weight / rate,
            normal: self.receiver.normal,
            address,
            pdf: found.map(|[pdf, _]| pdf),
            eta_scale: self.path.eta_scale * eta * eta,
            primary: self.path.primary && found.is_none(),
            sample: self.path.sample,
            draw,
        };
        out.next.push(self.at.spawn(wi), path);
    }

    /// Enters a draw in the trail as one that found nothing, since those count too.
    #[inline(always)]
    fn record(&self, technique: Technique, rate: f32, cost: f32, out: &mut Yield) -> u32 {
        let Some(trail) = &mut out.trail else { return NO_DRAW };
        let Path { sample, draw: parent, primary, .. } = *self.path;
        let (position, site, zero) = (self.at.position, self.learned.map(|(site, _)| site), Vec3A::ZERO);
        let (wi, weight, incoming, pdf, lobe_pdf) = (zero, zero, zero, 0.0, 0.0);
        trail.push(Draw {
            position,
            wi,
            weight,
            incoming,
            pdf,
            lobe_pdf,
            rate,
            cost,
            parent,
            sample,
            site,
            primary,
            technique,
        });
        trail.len() as u32 - 1
    }
}
