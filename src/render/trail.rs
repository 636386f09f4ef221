//! The record of every direction drawn, for learning and for the inspector.

use glam::Vec3A;

use super::wave::Vertices;
use crate::bsdf::Rgb;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors};

/// The parent of a draw at a camera ray's hit.
pub(super) const NO_DRAW: u32 = u32::MAX;

/// How a direction was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Technique {
    Light,
    Scatter,
}

/// One direction drawn at a vertex. Those that failed count too.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draw {
    pub position: Vec3A,
    pub wi: Vec3A,
    /// f / pdf, with the MIS weight of a light sample.
    pub weight: Rgb,
    /// The radiance found along `wi`.
    pub incoming: Rgb,
    /// The density of `wi`; 0 for a delta lobe or light, and for a draw that failed.
    pub pdf: f32,
    /// The density that the material's own lobes give it.
    pub lobe_pdf: f32,
    /// The expected number of such draws at the vertex.
    pub rate: f32,
    /// The work of this draw and all that followed from it, in scattered rays.
    pub cost: f32,
    pub parent: u32,
    pub sample: u32,
    pub site: u32,
    pub primary: bool,
    pub technique: Technique,
}

impl Draw {
    /// Its one-sample estimate of the reflected radiance.
    pub fn value(&self) -> Rgb {
        self.weight * self.incoming
    }
}

/// The parts of a [`Draw`] that its vertex does not hold, in each lane.
pub(super) struct Draws<S: Simd> {
    pub technique: Technique,
    pub wi: Vectors<S>,
    pub weight: Vectors<S>,
    pub incoming: Vectors<S>,
    pub pdf: Floats<S>,
    pub lobe_pdf: Floats<S>,
    pub rate: Floats<S>,
    pub cost: Floats<S>,
}

#[derive(Default)]
pub(super) struct Trail {
    /// Parents come before their children.
    pub draws: Vec<Draw>,
}

impl Trail {
    /// Enters the lanes of `active`, and returns their places.
    #[inline(always)]
    pub fn record<S: Simd>(&mut self, at: &Vertices<S>, draws: &Draws<S>, active: Mask<S>) -> Uints<S> {
        let (mut places, primary) = (at.paths.draw, at.paths.primary.bits());
        for lane in active.lanes() {
            places[lane] = self.draws.len() as u32;
            self.draws.push(Draw {
                position: at.departures.position.get(lane),
                wi: draws.wi.get(lane),
                weight: draws.weight.get(lane),
                incoming: draws.incoming.get(lane),
                pdf: draws.pdf[lane],
                lobe_pdf: draws.lobe_pdf[lane],
                rate: draws.rate[lane],
                cost: draws.cost[lane],
                parent: at.paths.draw[lane],
                sample: at.paths.sample[lane],
                site: at.site[lane],
                primary: primary >> lane & 1 == 1,
                technique: draws.technique,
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
