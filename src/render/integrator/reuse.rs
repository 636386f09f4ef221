//! Path reuse (Bekaert, Sbert and Halton 2002): neighbouring pixels share the light that their paths find.
//!
//! Once a path has found the light at its second vertex, the first vertices of the other paths in its batch can have it
//! for a shadow ray each. Any of them might have found that light, so it is divided by multiple importance sampling. With
//! weights in proportion to each one's own integrand F, lane i gets Fᵢ / ΣF of what the path would have kept for itself.
//! Every sample keeps its mean, and has up to sixteen paths behind it.
//!
//! Light paths take a share of the light, which depends on the lobes at both ends of a path. So beside them, only those lanes
//! take part whose shares are the same.

use super::branches::{Branch, Branches, Firsts, NONE, Spots};
use super::sink::Sink;
use super::tracer::Tracer;
use super::wave::Wave;
use crate::bsdf::{Bsdfs, Rgb};
use crate::geometry::{Query, Rays, Stacks};
use crate::render::bidirectional::lobe;
use crate::render::learn::SHARED_IMPORTANCE;
use crate::simd::{BATCHES, Mask, Real, Simd, Vectors, blank, outlined};

/// A shadow ray stops this much of its length short.
const SHORTFALL: f32 = 1e-5;

impl Tracer<'_> {
    /// Once all paths have ended, hands out the light of their branches.
    #[inline(never)]
    pub(super) fn reuse<S: Simd>(&self, simd: S, Wave { starts, sink, .. }: &mut Wave) {
        outlined!(simd, {
            let Sink { radiance, branches, stacks, .. } = sink;
            let (mut links, mut batch) = (Links::new(simd, self, branches, radiance, stacks), 0);
            while let Some(Firsts { spots, class, sample }) = branches.firsts(simd, batch) {
                let mut left = !class.is(NONE);
                while let Some(lane) = left.lanes().next() {
                    let group = left & class.is(class[lane]);
                    left = left & !group;
                    if group.count() == 1 || group.lanes().all(|lane| branches.on(sample[lane]).next().is_none()) {
                        continue;
                    }
                    self.materials(spots.parts(), group, &mut |bsdfs| {
                        outlined!(simd, {
                            for lane in group.lanes() {
                                let importance = starts.importance(sample[lane] as usize) * SHARED_IMPORTANCE;
                                for (number, branch) in branches.on(sample[lane]) {
                                    links.add((&spots, bsdfs, group), Found { branch, number, lane, importance });
                                }
                            }
                            links.trace();
                        });
                    });
                    let light = std::mem::replace(&mut links.light, Vectors::zero(simd));
                    for (lane, sample) in group.lanes().map(|lane| (lane, sample[lane] as usize)) {
                        links.radiance[sample] += light.get(lane) * starts.importance(sample);
                    }
                }
                batch += 1;
            }
            branches.fold(radiance);
        });
    }
}

/// A second vertex, with the lane and the importance of the path that found it.
#[derive(Clone, Copy)]
struct Found<'a> {
    branch: &'a Branch,
    number: u32,
    lane: usize,
    importance: Rgb,
}

/// Shadow rays from the first vertices of a batch to each of some second ones.
struct Links<'a, S: Simd> {
    tracer: &'a Tracer<'a>,
    branches: &'a Branches,
    radiance: &'a mut [Rgb],
    stacks: &'a mut Stacks,
    found: Vec<Found<'a>>,
    stream: [Query<S>; BATCHES],
    /// Each lane's integrand as far as the second vertex.
    integrands: [Vectors<S>; BATCHES],
    /// What each lane has got so far.
    light: Vectors<S>,
}

impl<'a, S: Simd> Links<'a, S> {
    #[inline(always)]
    fn new(
        simd: S,
        tracer: &'a Tracer,
        branches: &'a Branches,
        radiance: &'a mut [Rgb],
        stacks: &'a mut Stacks,
    ) -> Self {
        let (stream, light) = ([Query::new(blank(simd), Mask::splat(simd, false)); _], Vectors::zero(simd));
        Self { tracer, branches, radiance, stacks, found: Vec::new(), stream, integrands: [light; _], light }
    }

    #[inline(always)]
    fn is_lit(&self, number: u32) -> bool {
        self.radiance[number as usize] != Rgb::ZERO
    }

    #[inline(always)]
    fn has_lit_draws(&self, number: u32) -> bool {
        self.branches.on(number).any(|(draw, _)| self.is_lit(draw))
    }

    /// The lanes that take part are those that would see the same side of the vertex.
    #[inline(always)]
    fn add(&mut self, (first, bsdfs, group): (&Spots<S>, &Bsdfs<S>, Mask<S>), found: Found<'a>) {
        if !self.is_lit(found.number) && !self.has_lit_draws(found.number) {
            return;
        }
        let Spots { points, departures: end, .. } = self.branches.second(group.simd(), found.branch);
        let at = &first.departures;
        let origin = at.lifted(end.position - at.position);
        let way = end.lifted(points.wo) - origin;
        let (length, wi) = (way.length_squared().sqrt(), way.normalize());
        // Any factor that all lanes have in common cancels.
        let outward = end.lift * (end.lift.dot(points.wo).signum() / end.lift.abs().max_element());
        let slant = -wi.dot(outward);
        let bsdf = bsdfs.eval(wi, group);
        let etendue =
            self.tracer.etendue(at, [first.points.wo, wi], bsdf.pdf * (1.0 - bsdfs.profile.delta_probability));
        let group = group & etendue.is(etendue[found.lane]);
        let integrand = bsdf.value * (slant * (length.constant(length[found.lane]) / length).squared());
        let linked = group & slant.above(0.0) & wi.dot(points.normal).below(0.0) & integrand.element_sum().above(0.0);
        let others = linked & !Mask::from_bits(group.simd(), 1 << found.lane);
        if linked.has(found.lane) && others.any() {
            let rays = Rays { far: length * (1.0 - SHORTFALL), ..Rays::new(origin, wi, at.leaves) };
            let place = self.found.len() % BATCHES;
            (self.stream[place], self.integrands[place]) = (Query::new(rays, others), integrand);
            self.found.push(found);
            if self.found.len() == BATCHES {
                self.trace();
            }
        }
    }

    /// Traces the rays that wait, and divides the light among the lanes that they reach.
    #[inline(never)]
    fn trace(&mut self) {
        let (simd, count) = (self.light.simd(), self.found.len());
        outlined!(simd, {
            if count > 0 {
                self.tracer.scene.find_blockers(&mut self.stream[..count], self.stacks);
            }
            while let Some(Found { branch, number, lane, importance }) = self.found.pop() {
                let Query { rays, active, hits } = &self.stream[self.found.len()];
                let (reached, wo) = (*active & !hits.found() | Mask::from_bits(simd, 1 << lane), -rays.direction);
                let integrand = reached.select(self.integrands[self.found.len()], 0.0);
                self.divide(number, importance, integrand);
                if reached.count() == 1 || !self.has_lit_draws(number) {
                    continue;
                }
                // A glossy surface sends each lane another part of what arrives.
                let mut second = self.branches.second(simd, branch);
                second.points.wo = reached.select(wo, second.points.wo);
                self.tracer.materials(second.parts(), reached, &mut |bsdfs| {
                    outlined!(simd, {
                        for (draw, &Branch { wi, .. }) in self.branches.on(number) {
                            if self.is_lit(draw) {
                                let (bsdf, mut alike) = (bsdfs.eval(Vectors::splat(simd, wi.into()), reached), reached);
                                if self.tracer.light_paths.is_some() {
                                    let lobe = lobe(bsdf.pdf * (1.0 - bsdfs.profile.delta_probability));
                                    alike = alike & lobe.is(lobe[lane]);
                                }
                                self.divide(draw, importance, alike.select(integrand.times(bsdf.value), 0.0));
                            }
                        }
                    });
                });
            }
        });
    }

    /// Hands out a branch's light in proportion to the lanes' integrands. It keeps a channel in which they have none.
    #[inline(always)]
    fn divide(&mut self, number: u32, importance: Rgb, integrand: Vectors<S>) {
        let total = Rgb::new(integrand.x.sum(), integrand.y.sum(), integrand.z.sum());
        if total.is_finite() {
            let light = &mut self.radiance[number as usize];
            let unit = *light / (importance * total);
            *light = Rgb::select(unit.is_finite_mask(), Rgb::ZERO, *light);
            let unit = Rgb::select(unit.is_finite_mask(), unit, Rgb::ZERO);
            self.light = self.light + integrand.times(Vectors::splat(integrand.simd(), unit));
        }
    }
}
