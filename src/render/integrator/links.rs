//! The shadow rays of [reuse](super::reuse): a share of light goes to its lane if the way is clear, and else back to the giver.
//!
//! Neighbours mostly see what the giver sees. So a share is handed over on trust, and only a sample of the links is traced. One
//! that proves blocked is taken back, divided by its chance of being traced, which leaves the mean exact. That chance grows
//! with the share's worth, and with how often the lane's earlier links were blocked.

use super::starts::{IDLE, Starts};
use crate::bsdf::Rgb;
use crate::geometry::{Query, Rays, Stacks, WithRays};
use crate::render::learn::CHEAP_BOUNCE;
use crate::scene::Scene;
use crate::simd::{BATCHES, Floats, LANES, Mask, STREAM, Simd, Uints, Vectors, WorkQueue, blank, columns, outlined};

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

/// Links that wait to be traced, and the light that goes to their lanes or else back to their givers.
#[derive(Clone, Copy)]
struct Stakes<S: Simd> {
    rays: Rays<S>,
    light: Vectors<S>,
    /// The batch, the giver and the lane, as digits to the base [`LANES`].
    place: Uints<S>,
}

columns!(Stakes { rays, light, place });

impl<S: Simd> WithRays<S> for Stakes<S> {
    #[inline(always)]
    fn rays(&self) -> Rays<S> {
        self.rays
    }
}

pub(super) type LinkQueue = WorkQueue<14>;

/// The links within one square of pixels, each of which has a lane.
pub(super) struct Links<'a, S: Simd> {
    scene: &'a Scene,
    stacks: &'a mut Stacks,
    starts: &'a Starts,
    /// The samples of each batch, and the light that they have got.
    batches: Vec<(Uints<S>, Vectors<S>)>,
    importance: Vectors<S>,
    bits: Uints<S>,
    /// A gift has few links to trace, so they wait until they fill some batches.
    queue: &'a mut LinkQueue,
    stakes: [Stakes<S>; BATCHES],
    stream: [Query<S>; BATCHES],
    /// How many links of each lane were traced and blocked.
    traced: Floats<S>,
    blocked: Floats<S>,
    /// The root of the share that were, and the least chance that follows from it.
    doubt: Floats<S>,
    least: Floats<S>,
}

impl<'a, S: Simd> Links<'a, S> {
    #[inline(always)]
    pub fn new(
        simd: S,
        scene: &'a Scene,
        starts: &'a Starts,
        stacks: &'a mut Stacks,
        queue: &'a mut LinkQueue,
    ) -> Self {
        let (zero, light) = (Floats::splat(simd, 0.0), Vectors::zero(simd));
        Self {
            scene,
            stacks,
            starts,
            batches: Vec::new(),
            importance: light,
            bits: Uints::splat(simd, 0),
            stream: [Query::new(blank(simd), Mask::splat(simd, false)); _],
            stakes: [blank(simd); _],
            queue,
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
        lanes & !self.blocked_now(rays, lanes & !Mask::from_bits(lanes.simd(), 1 << giver))
    }

    #[inline(always)]
    fn blocked_now(&mut self, rays: &Rays<S>, lanes: Mask<S>) -> Mask<S> {
        let mut query = [Query::new(*rays, lanes)];
        self.scene.find_blockers(&mut query, self.stacks);
        lanes & query[0].hits.found()
    }

    /// Hands out the `shares` of what the lane `giver` has found, by way of these rays and any `mirrored` ones at their ends.
    #[inline(always)]
    pub fn add(&mut self, rays: Rays<S>, mirrored: Option<&Rays<S>>, shares: Vectors<S>, giver: usize) {
        let batch = self.batches.len() - 1;
        if are_cheap(self.scene) {
            self.batches[batch].1 = self.batches[batch].1 + shares;
            return;
        }
        let worth = shares.times(self.importance).abs().max_element();
        let chance = (self.doubt * worth * STAKE).max(self.least).min(1.0);
        self.bits = self.bits + LANES as u32;
        let chosen = self.bits.hashed().to_unit().below(chance);
        let mut traced = chosen & !shares.is_zero() & !Mask::from_bits(shares.simd(), 1 << giver);
        let light = traced.select(shares * (1.0 / chance), 0.0);
        self.batches[batch].1 = self.batches[batch].1 + (shares - light);
        let place = Uints::lane_numbers(shares.simd()) + ((batch * LANES + giver) * LANES) as u32;
        let stakes = Stakes { rays, light, place };
        if let Some(mirrored) = mirrored.filter(|_| traced.any()) {
            let blocked = self.blocked_now(mirrored, traced);
            pay(&mut self.batches, [&mut self.traced, &mut self.blocked], &stakes, [blocked, blocked]);
            traced = traced & !blocked;
        }
        self.queue.push(&stakes, traced);
        if self.queue.ready() >= STREAM / 2 {
            self.trace();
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
        if self.queue.ready() == 0 {
            return;
        }
        outlined!(self.doubt.simd(), {
            let count = Query::take(self.queue, &mut self.stakes, &mut self.stream);
            self.scene.find_blockers(&mut self.stream[..count], self.stacks);
            for (stakes, &Query { active, ref hits, .. }) in self.stakes.iter().zip(&self.stream[..count]) {
                pay(&mut self.batches, [&mut self.traced, &mut self.blocked], stakes, [active, active & hits.found()]);
            }
            self.learn();
        });
    }
}

/// Pays out the stakes of some links, which are or are not `blocked`, and counts both by lane.
#[inline(always)]
fn pay<S: Simd>(
    batches: &mut [(Uints<S>, Vectors<S>)],
    counts: [&mut Floats<S>; 2],
    Stakes { light, place, .. }: &Stakes<S>,
    [traced, blocked]: [Mask<S>; 2],
) {
    let takers = blocked.select(*place >> LANES.ilog2(), *place);
    for link in traced.lanes() {
        let (sum, taker) = (&mut batches[place[link] as usize / (LANES * LANES)].1, takers[link] as usize);
        sum.set(taker, sum.get(taker) + light.get(link));
    }
    for (counts, links) in counts.into_iter().zip([traced, blocked]) {
        links.lanes().for_each(|link| counts[place[link] as usize] += 1.0);
    }
}
