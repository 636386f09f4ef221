//! Light from a point or a sun that reaches a surface by way of mirrors and glass, where light paths cannot bring it to
//! the camera because that too looks through such surfaces: specular manifold sampling (Zeltner et al. 2020).
//!
//! A direction is drawn, followed through delta lobes, and moved by Newton's method until the ray ends on the light. The
//! probability of ending at that solution is unknown. But the number of further draws until it is found again has one
//! over that probability as its mean, so weighting by that number is unbiased.

use glam::Vec3A;

use super::light_paths::LightPaths;
use crate::bsdf::{Bsdfs, Directions, Rgb, cosine_direction, uniform_direction};
use crate::geometry::{Departures, Frames, Rays, Stacks};
use crate::light::Ball;
use crate::scene::{Property, Scene};
use crate::simd::{Floats, LANES, Mask, Real, Simd, Uints, Vectors, WorkQueue, columns, outlined};

/// The most delta lobes between a surface and its light.
const LONGEST: u32 = 16;
const ITERATIONS: usize = 16;
/// In radians: the longest step, and the widest and narrowest differences that a Jacobian is taken over.
const LONGEST_STEP: f32 = 0.5;
const DIFFERENCES: [f32; 2] = [1e-3, 1e-5];
/// A miss that is as good as none.
const ROUNDING: f32 = 4e-6;
/// A solution that this many draws do not find again is taken for an accident of rounding.
const MOST_TRIALS: u32 = 1 << 14;
/// The share of draws that go within a cap about the light's direction, and its depth: windows and water bend little.
const TOWARD_LIGHT: [f32; 2] = [0.6, 0.05];
/// The share of draws that keep every delta lobe that they meet.
const WHOLE_CHAIN: f32 = 0.85;

pub(in crate::render) struct Manifolds<'a> {
    pub scene: &'a Scene,
    pub paths: &'a LightPaths,
}

/// Points that look for the ways to a light.
#[derive(Clone, Copy)]
struct Searches<S: Simd> {
    from: Departures<S>,
    /// The side that light must come from, or zero if both count.
    normal: Vectors<S>,
    source: Uints<S>,
    /// Decides between reflection and refraction at each surface, alike in all trials.
    key: Uints<S>,
    longest: Uints<S>,
    lane: Uints<S>,
}

columns!(Searches { from, normal, source, key, longest, lane });

/// Where rays have come to through delta lobes.
struct Chains<S: Simd> {
    last: Departures<S>,
    direction: Vectors<S>,
    weight: Vectors<S>,
    length: Uints<S>,
    /// Those that a shadow ray could not have followed.
    bent: Mask<S>,
}

/// Directions that lead to the light through `length` delta lobes.
struct Solutions<S: Simd> {
    found: Mask<S>,
    wi: Vectors<S>,
    length: Uints<S>,
    /// The solid angle by which the light is missed, over that by which `wi` moves.
    jacobian: Floats<S>,
    /// Directions nearer to each other than this are the same.
    resolution: Floats<S>,
}

#[inline(always)]
fn random<S: Simd>(key: Uints<S>, number: u32) -> Floats<S> {
    (key + number.wrapping_mul(0x9e37_79b9)).hashed().to_unit()
}

impl Manifolds<'_> {
    /// An estimate of that light, as `bsdfs` scatter it, through at most `longest` delta lobes. `nesting` gives the media
    /// that rays from the points start in.
    #[inline(never)]
    pub fn sample<S: Simd>(
        &self,
        (&from, &normal, &longest): (&Departures<S>, &Vectors<S>, &Uints<S>),
        &[u, v]: &[Floats<S>; 2],
        bsdfs: &Bsdfs<S>,
        nesting: impl FnOnce(Vectors<S>, Mask<S>) -> Uints<S>,
        active: Mask<S>,
        stacks: &mut Stacks,
    ) -> Vectors<S> {
        outlined!(active.simd(), {
            let (source, probability) = self.paths.emitters.pick_discrete(u, active);
            let (key, lane) = (u.to_bits().hashed() ^ v.to_bits(), Uints::lane_numbers(u.simd()));
            let searches = Searches { from, normal, source, key, longest: longest.min(LONGEST), lane };
            let first = self.solve(&searches, &Uints::splat(u.simd(), 0), active, stacks);
            if !first.found.any() {
                return Vectors::zero(u.simd());
            }
            let mut nesting = nesting(first.wi, first.found);
            let chains = self.follow(&searches, (&first.wi, Some(&mut nesting)), &first.length, first.found, stacks);
            let whole = first.found & chains.length.is(first.length) & chains.bent;
            let light = self.paths.emitters.toward_discrete(&source, &chains.last.position, whole);
            let mut value = bsdfs.eval(first.wi, whole).value.times(chains.weight).times(light.radiance);
            let lit = whole & light.pdf.above(0.0) & !value.is_zero();
            let shadow_rays = chains.last.spawn_within(light.wi, light.reach);
            let lit = lit & !self.scene.occluded(&shadow_rays, lit, stacks);
            if let Some(media) = &self.scene.media {
                value = value.times(media.transmittance(&shadow_rays, (&nesting, &key), lit, stacks).0);
            }
            let trials = self.find_again(&searches, &first, lit, stacks).to_floats();
            lit.select(value * (trials / (first.jacobian * probability)), 0.0)
        })
    }

    /// The number of draws that it takes, or 0. Searches that are not done share the lanes of those that are.
    #[inline(always)]
    fn find_again<S: Simd>(
        &self,
        searches: &Searches<S>,
        first: &Solutions<S>,
        mut open: Mask<S>,
        stacks: &mut Stacks,
    ) -> Uints<S> {
        let (simd, none) = (open.simd(), Uints::splat(open.simd(), 0));
        if !open.any() {
            return none;
        }
        let (mut drawn, mut trials, mut queue) = (none, none, WorkQueue::<15>::default());
        while open.any() {
            (0..LANES / open.count()).for_each(|_| queue.push(searches, open));
            let (copies, active): (Searches<S>, _) = queue.pop(simd);
            let numbers = Uints::from_lanes(active, |lane| {
                drawn[copies.lane[lane] as usize] += 1;
                drawn[copies.lane[lane] as usize]
            });
            let again = self.solve(&copies, &numbers, active, stacks);
            for lane in again.found.lanes() {
                let own = copies.lane[lane] as usize;
                let near = again.wi.get(lane).distance(first.wi.get(own)) < first.resolution[own];
                if near && again.length[lane] == first.length[own] && trials[own] == 0 {
                    trials[own] = numbers[lane];
                }
            }
            open = open & trials.is(0) & drawn.below(MOST_TRIALS);
        }
        trials
    }

    /// The directions to begin from.
    #[inline(always)]
    fn seed<S: Simd>(&self, searches: &Searches<S>, key: Uints<S>, active: Mask<S>) -> Vectors<S> {
        let (position, normal, mut u) = (searches.from.position, searches.normal, random(key, 0));
        let (square, toward) = ([random(key, 1), random(key, 2)], u.bernoulli(u.constant(TOWARD_LIGHT[0])));
        let light = self.paths.emitters.toward_discrete(&searches.source, &position, active).wi;
        let targets = self.paths.mirrors.pick(&mut u, Ball { center: Vec3A::ZERO, radius: 0.0 });
        let side = random(key, 3).below(0.5).select(Vectors::splat(u.simd(), Vec3A::Z), Vec3A::NEG_Z);
        let any = Frames::around(normal.is_zero().select(side, normal)).to_world(cosine_direction(square));
        let near = Frames::around(light).to_world(uniform_direction(square, u.constant(TOWARD_LIGHT[1])));
        let wi = toward.select(near, targets.aimed.select(targets.direction(position, square), any));
        wi.dot(normal).below(0.0).select(any, wi).normalize()
    }

    /// Draws directions, and moves them until they lead to the light.
    #[inline(never)]
    fn solve<S: Simd>(
        &self,
        searches: &Searches<S>,
        trial: &Uints<S>,
        active: Mask<S>,
        stacks: &mut Stacks,
    ) -> Solutions<S> {
        outlined!(active.simd(), {
            let key = (searches.key ^ (*trial + 1).hashed()).hashed();
            let mut wi = self.seed(searches, key, active);
            let chains = self.follow(searches, (&wi, None), &searches.longest, active, stacks);
            let part = (random(key, 4) * chains.length.to_floats()).to_uints() + 1;
            let length = random(key, 5).below(WHOLE_CHAIN).select(chains.length, part);
            let (mut open, one) = (active & chains.length.above(0) & chains.bent, wi.x.constant(1.0));
            let (mut step, mut best, mut width) = (Vectors::zero(wi.simd()), one * f32::MAX, one * DIFFERENCES[0]);
            let mut solved = Solutions { found: open & !open, wi, length, jacobian: one, resolution: one };
            for _ in 0..ITERATIONS {
                if !open.any() {
                    break;
                }
                let tried = (wi + step).normalize();
                let (miss, reached) = self.miss(searches, &tried, &length, open, stacks);
                let better = reached & miss.length_squared().below(best);
                (wi, best, step) = (better.select(tried, wi), better.select(miss.length_squared(), best), step * 0.5);

                let frames = Frames::around(wi);
                let x = frames.to_world(Vectors::splat(wi.simd(), Vec3A::X));
                let y = wi.cross(x);
                let (along_x, has_x) = self.miss(searches, &x.mul_add(width, wi).normalize(), &length, better, stacks);
                let (along_y, both) = self.miss(searches, &y.mul_add(width, wi).normalize(), &length, has_x, stacks);
                let (a, b) = ((along_x - miss) * (1.0 / width), (along_y - miss) * (1.0 / width));
                // The step that cancels the part of the miss that lies in the plane of a and b.
                let across = a.cross(b);
                let area = across.length_squared();
                let newton = (x * b.cross(miss).dot(across) + y * miss.cross(a).dot(across)) * (1.0 / area);
                let (size, slope) = (newton.length_squared().sqrt(), a.length_squared().max(b.length_squared()).sqrt());
                let fitting = (2.0 * DIFFERENCES[0] / slope).clamp(DIFFERENCES[1], DIFFERENCES[0]);

                let sound = both & size.is_finite();
                // Near a focus the miss hardly changes along one direction, and rounding alone asks for long steps.
                let arrived = size.below(0.1 * width) & best.below(1e-4) | best.below(ROUNDING * ROUNDING);
                let done = sound & arrived & width.below(2.0 * fitting);
                solved.wi =
                    done.select(newton.mul_add((0.1 * width / size.max(1e-20)).min(1.0), wi).normalize(), solved.wi);
                solved.jacobian = done.select(area.sqrt(), solved.jacobian);
                (solved.resolution, solved.found) =
                    (done.select(size.mul_add(3.0, width), solved.resolution), solved.found | done);
                step = sound.select(newton * (LONGEST_STEP / size).min(1.0), step);
                // Where only the differences were too wide, the same direction may be tried again.
                best = (sound & arrived).select(one * f32::MAX, best);
                width = sound.select(fitting, width);
                open = open & !done & (sound | !better);
            }
            solved
        })
    }

    /// The difference between where chains lead and where the light is, and the lanes that get through `length` lobes.
    #[inline(always)]
    fn miss<S: Simd>(
        &self,
        searches: &Searches<S>,
        wi: &Vectors<S>,
        length: &Uints<S>,
        active: Mask<S>,
        stacks: &mut Stacks,
    ) -> (Vectors<S>, Mask<S>) {
        let chains = self.follow(searches, (wi, None), length, active, stacks);
        let light = self.paths.emitters.toward_discrete(&searches.source, &chains.last.position, active);
        (chains.direction - light.wi, active & chains.length.is(*length))
    }

    /// Follows rays for as long as they meet delta lobes, up to `length` of them. With a `nesting`, which is kept up to
    /// date, their weights include the media on the way.
    #[inline(never)]
    fn follow<S: Simd>(
        &self,
        searches: &Searches<S>,
        (wi, mut nesting): (&Vectors<S>, Option<&mut Uints<S>>),
        length: &Uints<S>,
        mut going: Mask<S>,
        stacks: &mut Stacks,
    ) -> Chains<S> {
        outlined!(going.simd(), {
            let (simd, none) = (going.simd(), Mask::splat(going.simd(), false));
            let (weight, zero) = (Vectors::splat(simd, Rgb::ONE), Uints::splat(simd, 0));
            let mut chains = Chains { last: searches.from, direction: *wi, weight, length: zero, bent: none };
            for event in 0.. {
                going = going & length.above(event);
                if !going.any() {
                    break;
                }
                let rays = Rays::new(chains.last.lifted(chains.direction), chains.direction, chains.last.leaves);
                let hits = self.scene.intersect(&rays, going, false, stacks);
                let at = self.scene.surface_hits(&rays, &hits, random(searches.key, 2 * event));
                let (wo, u) = (-rays.direction, random(searches.key, 2 * event + 1));
                going = none;
                self.scene.shade(
                    &at,
                    (&wo, &Directions::Lobes),
                    hits.found() & at.object.are(Property::Delta),
                    &mut |bsdfs, lanes| {
                        outlined!(simd, {
                            let followed = bsdfs.sample_delta(u);
                            let lanes = lanes & bsdfs.profile.delta_probability.above(0.0) & !followed.weight.is_zero();
                            chains.direction = lanes.select(followed.wi, chains.direction);
                            chains.weight = lanes.select(chains.weight.times(followed.weight), chains.weight);
                            chains.bent = chains.bent
                                | lanes & !(at.object.are(Property::Thin) & bsdfs.goes_straight(wo, followed.wi));
                            going = going | lanes;
                        });
                    },
                );
                if let (Some(media), Some(nesting)) = (&self.scene.media, &mut nesting) {
                    let key = searches.key ^ (event + 1).wrapping_mul(0x85eb_ca6b);
                    let (left, arrived) =
                        media.transmittance(&Rays { far: hits.t, ..rays }, (nesting, &key), going, stacks);
                    let way = [wo, chains.direction];
                    **nesting = media.nesting_along(&self.scene.aggregate, &at.departures, way, arrived, going);
                    chains.weight = chains.weight.times(left);
                }
                chains.last.replace(going, &at.departures);
                chains.length = chains.length + going.flag(1);
            }
            chains
        })
    }
}
