//! A log of every direction drawn, for learning and for the inspector.

use glam::{Vec3, Vec3A};

use super::state::{Paths, Vertices};
use crate::bsdf::Rgb;
use crate::light::LightSamples;
use crate::render::learn::NO_SITE;
use crate::render::technique::Technique;
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors};

/// The parent of a draw at a camera ray's hit.
pub(in crate::render) const NO_DRAW: u32 = u32::MAX;

/// The work of a light sample without and with its shadow ray, where a scattered ray's is 1.
const LIGHT_COST: [f32; 2] = [0.4, 0.6];
const FLIGHT_COST: f32 = 0.3;
/// That of the shadow rays from a second vertex to a whole batch, and of those with shading it again.
const REUSE_COST: [u8; 2] = [3, 6];

/// One direction drawn at a vertex. Those that failed count too.
#[derive(Clone, Copy, Debug)]
pub(in crate::render) struct Draw {
    pub position: Vec3A,
    pub wi: Vec3A,
    /// f / pdf, with the MIS weight of a light sample.
    pub weight: Rgb,
    /// The radiance found along `wi`.
    pub incoming: Rgb,
    /// What a search for caustics has found beside a light sample.
    pub caustics: Vec3,
    /// The density of `wi`; 0 for a delta lobe or light, and for a draw that failed.
    pub pdf: f32,
    /// Its density without any guide.
    pub unguided_pdf: f32,
    /// The expected number of such draws at the vertex.
    pub rate: f32,
    /// The work of this draw and all that followed from it, in scattered rays.
    pub cost: f32,
    pub parent: u32,
    pub sample: u32,
    pub site: u32,
    pub primary: bool,
    /// Whether it leads straight to the environment map, or would if nothing were in the way.
    pub to_backdrop: bool,
    /// The same for any distant light that pixels could share.
    pub to_sky: bool,
    pub technique: Technique,
    /// The work of [sharing](super::reuse) what it has found with other pixels, if that could be done.
    pub reuse_cost: Option<u8>,
}

impl Draw {
    /// Its one-sample estimate of the reflected radiance.
    pub fn value(&self) -> Rgb {
        self.weight * self.incoming + Rgb::from(self.caustics)
    }
}

/// The parts of a [`Draw`] that its vertex does not hold, in each lane.
pub(in crate::render) struct Draws<S: Simd> {
    pub technique: Technique,
    pub wi: Vectors<S>,
    pub weight: Vectors<S>,
    pub incoming: Vectors<S>,
    pub pdf: Floats<S>,
    pub unguided_pdf: Floats<S>,
    pub cost: Floats<S>,
    pub to_backdrop: Mask<S>,
    pub to_sky: Mask<S>,
}

impl<S: Simd> Draws<S> {
    /// Light samples, of which those that are `aimed` get a shadow ray.
    #[inline(always)]
    pub fn toward(
        light: &LightSamples<S>,
        weight: Vectors<S>,
        unguided_pdf: Floats<S>,
        [aimed, to_backdrop, to_sky]: [Mask<S>; 3],
    ) -> Self {
        let pdf = (aimed & !light.discrete).select(light.pdf, 0.0);
        Self {
            technique: Technique::Light,
            wi: aimed.select(light.wi, 0.0),
            weight: aimed.select(weight, 0.0),
            incoming: aimed.select(light.radiance, 0.0),
            pdf,
            unguided_pdf,
            to_backdrop,
            to_sky,
            cost: aimed.select(pdf.constant(LIGHT_COST[1]), LIGHT_COST[0]),
        }
    }

    /// Scattered rays, whose light is credited later.
    #[inline(always)]
    pub fn along(wi: Vectors<S>, weight: Vectors<S>, [pdf, unguided_pdf]: [Floats<S>; 2], going: Mask<S>) -> Self {
        let (wi, incoming) = ((going | pdf.above(0.0)).select(wi, 0.0), Vectors::zero(wi.simd()));
        Self {
            technique: Technique::Scatter,
            wi,
            weight,
            incoming,
            pdf,
            unguided_pdf,
            cost: pdf.constant(1.0),
            to_backdrop: Mask::splat(going.simd(), false),
            to_sky: Mask::splat(going.simd(), false),
        }
    }
}

#[derive(Default)]
pub(in crate::render) struct DrawLog {
    /// Parents come before their children.
    pub draws: Vec<Draw>,
}

impl DrawLog {
    /// Enters the lanes of `active`, and returns their places.
    #[inline(always)]
    pub fn record<S: Simd>(&mut self, at: &Vertices<S>, draws: &Draws<S>, active: Mask<S>) -> Uints<S> {
        let (mut places, primary) = (at.paths.draw, at.paths.primary.bits());
        let rate = if draws.technique == Technique::Light { at.quota.light_rate } else { at.quota.scatter_rate };
        for lane in active.lanes() {
            places[lane] = self.draws.len() as u32;
            self.draws.push(Draw {
                position: at.departures.position.get(lane),
                wi: draws.wi.get(lane),
                weight: draws.weight.get(lane),
                incoming: draws.incoming.get(lane),
                caustics: Vec3::ZERO,
                pdf: draws.pdf[lane],
                unguided_pdf: draws.unguided_pdf[lane],
                rate: rate[lane],
                cost: draws.cost[lane],
                parent: at.paths.draw[lane],
                sample: at.paths.sample[lane],
                site: at.quota.site[lane],
                primary: primary >> lane & 1 == 1,
                to_backdrop: draws.to_backdrop.has(lane),
                to_sky: draws.to_sky.has(lane),
                technique: draws.technique,
                reuse_cost: None,
            });
        }
        places
    }

    /// Enters flights through media, which only pass light on by their `weight`. Returns their places.
    #[inline(never)]
    pub fn record_flight<S: Simd>(&mut self, paths: &Paths<S>, weight: &Vectors<S>, active: Mask<S>) -> Uints<S> {
        let mut places = paths.draw;
        for lane in active.lanes() {
            places[lane] = self.draws.len() as u32;
            self.draws.push(Draw {
                position: Vec3A::ZERO,
                wi: Vec3A::ZERO,
                weight: weight.get(lane),
                incoming: Rgb::ZERO,
                caustics: Vec3::ZERO,
                pdf: 0.0,
                unguided_pdf: 0.0,
                rate: 1.0,
                cost: FLIGHT_COST,
                parent: paths.draw[lane],
                sample: paths.sample[lane],
                site: NO_SITE,
                primary: false,
                to_backdrop: false,
                to_sky: false,
                technique: Technique::Scatter,
                reuse_cost: None,
            });
        }
        places
    }

    /// Adds light that some draws have led to.
    #[inline(always)]
    pub fn credit<S: Simd>(&mut self, places: &Uints<S>, radiance: &Vectors<S>, active: Mask<S>) {
        for lane in active.lanes() {
            if let Some(draw) = self.draws.get_mut(places[lane] as usize) {
                draw.incoming += radiance.get(lane);
            }
        }
    }

    /// Notes that some draws' rays have left the scene.
    #[inline(always)]
    pub fn escape<S: Simd>(&mut self, places: &Uints<S>, active: Mask<S>, to_sky: Mask<S>) {
        for lane in active.lanes() {
            self.draws
                .get_mut(places[lane] as usize)
                .into_iter()
                .for_each(|draw| (draw.to_backdrop, draw.to_sky) = (true, to_sky.has(lane)));
        }
    }

    /// Notes that some draws have led to second vertices, of which some are `matte`.
    #[inline(always)]
    pub fn mark_reusable<S: Simd>(&mut self, places: &Uints<S>, matte: Mask<S>, active: Mask<S>) {
        for lane in active.lanes() {
            let cost = Some(REUSE_COST[usize::from(!matte.has(lane))]);
            self.draws.get_mut(places[lane] as usize).into_iter().for_each(|draw| draw.reuse_cost = cost);
        }
    }

    /// Leaves of some light samples the share that has come `through`.
    #[inline(always)]
    pub fn shadow<S: Simd>(&mut self, places: &Uints<S>, through: &Vectors<S>, active: Mask<S>) {
        for lane in active.lanes() {
            self.draws[places[lane] as usize].incoming *= through.get(lane);
        }
    }

    /// Carries radiance and cost from the ends of the paths back to the draws that led there.
    pub fn settle(&mut self) {
        for index in (0..self.draws.len()).rev() {
            let Draw { parent, rate, cost, .. } = self.draws[index];
            let estimate = self.draws[index].value() / rate;
            if let Some(parent) = self.draws.get_mut(parent as usize) {
                parent.incoming += estimate;
                parent.cost += cost;
            }
        }
    }
}
