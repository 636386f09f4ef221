//! Path reuse (Bekaert, Sbert and Halton 2002): neighbouring pixels share the light that their paths find.
//!
//! Once a path has found the light at its second vertex, or in the sky, the first vertices of the other paths in its batch can
//! have it too. Any of them might have found that light, so it is divided in proportion to each one's own integrand F: lane j
//! gets Fⱼ / ΣF of it, unless its [link](super::links) is blocked. What lane i gives lane j then has the same mean as what
//! it gets back. Every sample keeps its mean, and has up to sixteen paths behind it.
//!
//! Light paths take a share of the light, which depends on the lobes at both ends of a path. So beside them, only those lanes
//! take part whose shares are the same.

use super::branches::{Branches, Firsts, NONE, Source, Spots};
use super::links::Links;
use super::sink::Sink;
use super::tracer::Tracer;
use super::wave::Wave;
use crate::bsdf::{Bsdfs, Rgb};
use crate::geometry::{Departures, Rays};
use crate::light::Receivers;
use crate::render::bidirectional::lobe;
use crate::render::learn::SHARED_IMPORTANCE;
use crate::simd::{BELOW_ONE, Floats, Mask, Real, Simd, Vectors, outlined};

/// A shadow ray stops this much of its length short.
const SHORTFALL: f32 = 1e-5;

impl Tracer<'_> {
    /// Once all paths have ended, hands out the light of their branches.
    #[inline(never)]
    pub(super) fn reuse<S: Simd>(&self, simd: S, Wave { starts, sink, links, .. }: &mut Wave) {
        outlined!(simd, {
            let Sink { radiance, branches, stacks, .. } = sink;
            let (samples, light) = radiance.split_at_mut(branches.samples());
            let mut links = Links::new(simd, self.scene, starts, stacks, links);
            let mut batch = 0;
            while let Some(Firsts { spots, class, sample }) = branches.firsts(simd, batch) {
                links.begin(sample);
                for (_, group) in (!class.is(NONE)).by(class) {
                    if group.count() == 1 || group.lanes().all(|lane| branches.on(sample[lane]).next().is_none()) {
                        continue;
                    }
                    self.materials(spots.parts(), group, &mut |bsdfs| {
                        outlined!(simd, {
                            for lane in group.lanes() {
                                let importance = starts.importance(sample[lane] as usize) * SHARED_IMPORTANCE;
                                let mut gift = Gift {
                                    tracer: self,
                                    branches,
                                    light,
                                    first: &spots,
                                    bsdfs,
                                    group,
                                    lane,
                                    importance,
                                };
                                for (number, source) in branches.on(sample[lane]) {
                                    match source {
                                        Source::Sky(wi) => gift.of_sky(number, wi, &mut links),
                                        Source::Vertex { place, .. } => gift.of_vertex(number, place, &mut links),
                                        Source::Draw(_) | Source::Glint => {}
                                    }
                                }
                            }
                        });
                    });
                }
                batch += 1;
            }
            links.settle(samples);
            branches.fold(radiance);
        });
    }
}

/// What one path of a batch has for the others.
struct Gift<'a, S: Simd> {
    tracer: &'a Tracer<'a>,
    branches: &'a Branches,
    /// That of the branches.
    light: &'a mut [Rgb],
    first: &'a Spots<S>,
    bsdfs: &'a Bsdfs<'a, S>,
    /// The lanes that those BSDFs hold for, and the path's own.
    group: Mask<S>,
    lane: usize,
    importance: Rgb,
}

impl<S: Simd> Gift<'_, S> {
    #[inline(always)]
    fn is_lit(&self, number: u32) -> bool {
        self.light[self.branches.index(number)] != Rgb::ZERO
    }

    /// Distant light is the same for all lanes.
    #[inline(always)]
    fn of_sky(&mut self, number: u32, wi: [f32; 3], links: &mut Links<S>) {
        let (at, wi) = (&self.first.departures, Vectors::splat(self.group.simd(), wi.into()));
        let (rays, integrand) = (Rays::new(at.lifted(wi), wi, at.leaves), self.bsdfs.eval(wi, self.group).value);
        let linked = links.screen(&rays, self.group & !integrand.is_zero(), self.lane);
        links.add(rays, None, self.divide(number, linked.select(integrand, 0.0)), self.lane);
    }

    /// The lanes that take part are those that would see the same side of the vertex.
    #[inline(always)]
    fn of_vertex(&mut self, number: u32, place: u32, links: &mut Links<S>) {
        let (simd, lane, branches) = (self.group.simd(), self.lane, self.branches);
        let has_lit_draws = branches.on(number).any(|(draw, _)| self.is_lit(draw));
        if !self.is_lit(number) && !has_lit_draws {
            return;
        }
        let mut second = branches.second(simd, place);
        let (at, end, points) = (&self.first.departures, &second.departures, &second.points);
        let origin = at.lifted(end.position - at.position);
        let way = end.lifted(points.wo) - origin;
        let (length, wi) = (way.length_squared().sqrt(), way.normalize());
        // Any factor that all lanes have in common cancels.
        let outward = end.lift * (end.lift.dot(points.wo).signum() / end.lift.abs().max_element());
        let slant = -wi.dot(outward);
        let bsdf = self.bsdfs.eval(wi, self.group);
        let pdf = bsdf.pdf * (1.0 - self.bsdfs.profile.delta_probability);
        let etendue = self.tracer.etendue(at, [self.first.points.wo, wi], pdf);
        let integrand = bsdf.value * (slant * (length.constant(length[lane]) / length).squared());
        let facing = slant.above(0.0) & wi.dot(points.normal).below(0.0) & integrand.element_sum().above(0.0);
        let linked = self.group & etendue.is(etendue[lane]) & facing;
        if !linked.has(lane) || linked.count() == 1 {
            return;
        }
        let link = Rays { far: length * (1.0 - SHORTFALL), ..Rays::new(origin, wi, at.leaves) };
        let linked = links.screen(&link, linked, lane);
        if linked.count() == 1 {
            return;
        }
        let integrand = linked.select(integrand, 0.0);
        let mut shares = self.divide(number, integrand);
        if has_lit_draws {
            // A glossy surface sends each lane another part of what arrives.
            second.points.wo = linked.select(-wi, second.points.wo);
            self.tracer.materials(second.parts(), linked, &mut |bsdfs| {
                outlined!(simd, {
                    for (draw, source) in branches.on(number) {
                        match source {
                            Source::Draw(wi) if self.is_lit(draw) => {
                                shares = shares + self.of_draw(draw, wi, (bsdfs, integrand), linked);
                            }
                            Source::Glint if self.tracer.light_paths.is_none() => {
                                let (mirrored, light) = self.glints(&second.departures, bsdfs, linked);
                                let lit = links.screen(&mirrored, !light.is_zero(), lane);
                                if lit.has(lane) {
                                    let shares = self.divide(draw, lit.select(integrand.times(light), 0.0));
                                    links.add(link, Some(&mirrored), shares, lane);
                                }
                            }
                            _ => {}
                        }
                    }
                });
            });
        }
        links.add(link, None, shares, lane);
    }

    /// The shares of a draw at a second vertex, given the BSDFs there and the lanes' integrands up to it.
    #[inline(always)]
    fn of_draw(
        &mut self,
        number: u32,
        wi: [f32; 3],
        (bsdfs, integrand): (&Bsdfs<S>, Vectors<S>),
        mut linked: Mask<S>,
    ) -> Vectors<S> {
        let bsdf = bsdfs.eval(Vectors::splat(linked.simd(), wi.into()), linked);
        if self.tracer.light_paths.is_some() {
            let lobe = lobe(bsdf.pdf * (1.0 - bsdfs.profile.delta_probability));
            linked = linked & lobe.is(lobe[self.lane]);
        }
        self.divide(number, linked.select(integrand.times(bsdf.value), 0.0))
    }

    /// Each lane's own mirrored ray at a second vertex, and what it would bring from the sky. Only lanes with a single delta
    /// lobe take part, since a weight would otherwise include the chance of its lobe.
    #[inline(always)]
    fn glints(&self, at: &Departures<S>, bsdfs: &Bsdfs<S>, linked: Mask<S>) -> (Rays<S>, Vectors<S>) {
        let zero = Floats::splat(linked.simd(), 0.0);
        let (first, last) = (bsdfs.sample_delta(zero), bsdfs.sample_delta(zero + BELOW_ONE));
        let single = (first.wi - last.wi).is_zero() & (first.weight - last.weight).is_zero();
        let active = linked & single & bsdfs.profile.delta_probability.above(0.0) & !bsdfs.profile.transmits;
        let (rays, mut sky) = (Rays::new(at.lifted(first.wi), first.wi, at.leaves), Vectors::zero(linked.simd()));
        self.tracer.lights.background(
            &Receivers::matte(rays.origin, sky),
            first.wi,
            active,
            #[inline(always)]
            |_, radiance, _| sky = sky + radiance,
        );
        (rays, active.select(first.weight.times(sky), 0.0))
    }

    /// Takes a branch's light, in proportion to the lanes' integrands. It keeps a channel in which they have none.
    #[inline(always)]
    fn divide(&mut self, number: u32, integrand: Vectors<S>) -> Vectors<S> {
        let total = integrand.total();
        if !total.is_finite() {
            return Vectors::zero(integrand.simd());
        }
        let light = &mut self.light[self.branches.index(number)];
        let unit = *light / (self.importance * total);
        *light = Rgb::select(unit.is_finite_mask(), Rgb::ZERO, *light);
        integrand.times(Vectors::splat(integrand.simd(), Rgb::select(unit.is_finite_mask(), unit, Rgb::ZERO)))
    }
}
