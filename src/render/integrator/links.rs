//! The shadow rays of [reuse](super::reuse): a share of light goes to its lane if the way is clear, and else back to the giver.
//!
//! Neighbours mostly see what the giver sees. So a share is handed over on trust, and only a sample of the links is traced. One
//! that proves blocked is taken back, divided by its chance of being traced, which leaves the mean exact. That chance grows
//! with the share's worth, and with how often the lane's earlier links were blocked.

use super::starts::{IDLE, Starts};
use crate::bsdf::Rgb;
use crate::geometry::{Query, Rays, Stacks};
use crate::render::learn::CHEAP_BOUNCE;
use crate::scene::Scene;
use crate::simd::{BATCHES, Floats, LANES, Mask, Simd, Uints, Vectors, blank, outlined};

/// A link's chance is this many times the standard deviation that its share would have without a ray, in importance.
const STAKE: f32 = 5.0;
const LEAST_CHANCE: f32 = 0.03;
/// Each lane begins as if this many links had been blocked.
const DISTRUST: f32 = 0.3;

/// Whether rays cost so little that all links are traced before any light is divided.
#[inline(always)]
pub(super) fn are_cheap(scene: &Scene) -> bool {
    scene.aggregate.bounce_cost < CHEAP_BOUNCE
}

/// What goes back to a giver from each lane that proves blocked.
#[derive(Clone, Copy)]
struct Stake<S: Simd> {
    light: Vectors<S>,
    batch: usize,
    giver: usize,
}

/// The links within one square of pixels, each of which has a lane.
pub(super) struct Links<'a, S: Simd> {
    scene: &'a Scene,
    stacks: &'a mut Stacks,
    starts: &'a Starts,
    /// The samples of each batch, and the light that they have got.
    batches: Vec<(Uints<S>, Vectors<S>)>,
    importance: Vectors<S>,
    bits: Uints<S>,
    /// The rays that wait, and after the last of each link what depends on it.
    stream: [Query<S>; BATCHES],
    stakes: [Option<Stake<S>>; BATCHES],
    waiting: usize,
    /// How many links of each lane were traced and blocked.
    traced: Floats<S>,
    blocked: Floats<S>,
    /// The root of the share that were, and the least chance that follows from it.
    doubt: Floats<S>,
    least: Floats<S>,
}

impl<'a, S: Simd> Links<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, scene: &'a Scene, starts: &'a Starts, stacks: &'a mut Stacks) -> Self {
        let (zero, light) = (Floats::splat(simd, 0.0), Vectors::zero(simd));
        Self {
            scene,
            stacks,
            starts,
            batches: Vec::new(),
            importance: light,
            bits: Uints::splat(simd, 0),
            stream: [Query::new(blank(simd), Mask::splat(simd, false)); _],
            stakes: [None; _],
            waiting: 0,
            traced: zero,
            blocked: zero,
            doubt: zero,
            least: zero,
        }
    }

    /// Goes on to the batch of these samples.
    #[inline(always)]
    pub fn begin(&mut self, samples: Uints<S>) {
        let simd = samples.simd();
        let is_same_square = self.batches.last().is_some_and(|(last, _)| last[0] + 1 == samples[0]);
        self.batches.push((samples, Vectors::zero(simd)));
        if are_cheap(self.scene) {
            return;
        }
        if !is_same_square {
            self.trace();
            (self.traced, self.blocked) = (Floats::splat(simd, 0.0), Floats::splat(simd, 0.0));
            self.learn();
            for lane in samples.below(IDLE).lanes() {
                self.importance.set(lane, self.starts.importance(samples[lane] as usize));
            }
        }
        let [key, index] = [0, 1].map(|word| self.starts.words[word][samples[0] as usize]);
        self.bits = (Uints::splat(simd, index).hashed() ^ key).hashed() + Uints::lane_numbers(simd);
    }

    /// Those of some lanes that are not known to be blocked along these rays.
    #[inline(always)]
    pub fn screen(&mut self, rays: &Rays<S>, lanes: Mask<S>, giver: usize) -> Mask<S> {
        if !are_cheap(self.scene) {
            return lanes;
        }
        let mut query = [Query::new(*rays, lanes & !Mask::from_bits(lanes.simd(), 1 << giver))];
        self.scene.find_blockers(&mut query, self.stacks);
        lanes & !(query[0].active & query[0].hits.found())
    }

    /// Hands out the `shares` of what the lane `giver` has found, by way of these rays.
    #[inline(always)]
    pub fn add<const N: usize>(&mut self, rays: [Rays<S>; N], shares: Vectors<S>, giver: usize) {
        let batch = self.batches.len() - 1;
        if are_cheap(self.scene) {
            self.batches[batch].1 = self.batches[batch].1 + shares;
            return;
        }
        let worth = shares.times(self.importance).abs().max_element();
        let chance = (self.doubt * worth * STAKE).max(self.least).min(1.0);
        self.bits = self.bits + LANES as u32;
        let chosen = self.bits.hashed().to_unit().below(chance);
        let traced = chosen & !shares.is_zero() & !Mask::from_bits(shares.simd(), 1 << giver);
        let light = traced.select(shares * (1.0 / chance), 0.0);
        self.batches[batch].1 = self.batches[batch].1 + (shares - light);
        if traced.any() {
            if self.waiting + N > BATCHES {
                self.trace();
            }
            for (part, rays) in rays.into_iter().enumerate() {
                self.stream[self.waiting] = Query::new(rays, traced);
                self.stakes[self.waiting] = (part + 1 == N).then_some(Stake { light, batch, giver });
                self.waiting += 1;
            }
        }
    }

    /// Adds to each sample what it has got.
    #[inline(always)]
    pub fn settle(mut self, radiance: &mut [Rgb]) {
        self.trace();
        for (samples, light) in &self.batches {
            for (lane, sample) in samples.below(IDLE).lanes().map(|lane| (lane, samples[lane] as usize)) {
                radiance[sample] += light.get(lane) * self.starts.importance(sample);
            }
        }
    }

    /// A lane that has seen nothing yet has all its links traced, so a pixel in the dark stays black.
    #[inline(always)]
    fn learn(&mut self) {
        let rate = (self.blocked + DISTRUST) / (self.traced + DISTRUST);
        (self.doubt, self.least) = (rate.sqrt(), rate.squared().max(LEAST_CHANCE));
    }

    #[inline(never)]
    fn trace(&mut self) {
        let count = std::mem::take(&mut self.waiting);
        if count == 0 {
            return;
        }
        outlined!(self.doubt.simd(), {
            self.scene.find_blockers(&mut self.stream[..count], self.stacks);
            let clear = Mask::splat(self.doubt.simd(), false);
            let mut found = clear;
            for (stake, Query { active, hits, .. }) in self.stakes.iter().zip(&self.stream[..count]) {
                found = found | *active & hits.found();
                let Some(stake) = stake else { continue };
                let blocked = std::mem::replace(&mut found, clear);
                self.traced = self.traced + active.flag(1).to_floats();
                let light = &mut self.batches[stake.batch].1;
                *light = *light + (!blocked).select(stake.light, 0.0);
                if blocked.any() {
                    self.blocked = self.blocked + blocked.flag(1).to_floats();
                    light.set(stake.giver, light.get(stake.giver) + blocked.select(stake.light, 0.0).total());
                }
            }
            self.learn();
        });
    }
}
