//! Rays that leave the lights, for light paths.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::Vec3A;

use super::aim::{Aim, Ball};
use super::distribution::Distribution1d;
use super::sample::{LightSamples, Receivers};
use super::sampler::Lights;
use crate::bsdf::{cosine_direction, uniform_direction};
use crate::geometry::{Bounds, Frames};
use crate::simd::{Floats, Mask, Real, Simd, Table, Uints, Vectors, columns, outlined};

/// Nothing else finds the caustics of lights that no ray can hit, so those get this many more paths, however dim.
const DISCRETE_BONUS: f32 = 0.3;
/// The part of a lamp's area that a point sees, about.
const SEEN_AREA: f32 = 0.3;

/// A scene's lights, ready to send out paths.
pub(crate) struct Emitters {
    lights: Arc<Lights>,
    /// Over the lights that have a place, and then the distant ones.
    choice: Distribution1d,
    /// Over the points, and then the distant lights, of which only those count that no ray can hit.
    discrete: Distribution1d,
    /// For each source: its probability, and the area that a point sees of it.
    sources: Table,
    aim: Aim,
    scene: Bounds,
}

/// Rays from lights.
pub(crate) struct Emissions<S: Simd> {
    pub origin: Vectors<S>,
    pub direction: Vectors<S>,
    /// What they carry over their density: its mean is the power of all lights.
    pub power: Vectors<S>,
    pub source: Uints<S>,
}

/// How lights look from some points, for MIS. It need not be exact, as long as both kinds of path go by it.
#[derive(Clone, Copy)]
pub(crate) struct Arrivals<S: Simd> {
    /// Of the rays of [`Emitters::sample`] that come from that light, per area across them.
    pub density: Floats<S>,
    /// The light's, which is 0 if no ray can hit it.
    pub solid_angle: Floats<S>,
}

columns!(Arrivals { density, solid_angle });

impl Emitters {
    /// A light sends out paths in proportion to the irradiance that it may bring to the ball `seen`. `None` if all are dark.
    pub fn new(lights: Arc<Lights>, scene: Bounds, seen: Ball, aim: Aim) -> Option<Self> {
        let (first, placed) = (lights.first_point as usize, lights.clusters.len());
        let near = lights.clusters.iter().map(|light| {
            light.power / (light.bounds.center().distance_squared(seen.center) + seen.radius * seen.radius) / 2.0
        });
        let irradiance = near.chain(lights.distant.iter().map(|light| light.irradiance()));
        let mut weights: Vec<f32> = irradiance.map(|weight| if weight.is_finite() { weight } else { 0.0 }).collect();
        let is_discrete = |light: usize| light < placed || lights.distant[light - placed].is_discrete();
        let own = |_, step: usize| if is_discrete(first + step) { weights[first + step] } else { 0.0 };
        let (discrete, of_discrete) = Distribution1d::new(1, weights.len() - first, own);
        let total = weights.iter().copied().map(f64::from).sum::<f64>() as f32;
        for (light, weight) in weights.iter_mut().enumerate().skip(first).filter(|(_, weight)| **weight > 0.0) {
            *weight += if is_discrete(light) { DISCRETE_BONUS * total * (*weight / of_discrete[0]) } else { 0.0 };
        }
        let (choice, total) = Distribution1d::new(1, weights.len(), |_, light| weights[light]);

        let (mut rows, mut start) = (Vec::new(), 0);
        let row = |weight: f32, area| Table::row(&[&[weight / total[0].max(f32::MIN_POSITIVE), area]]);
        for (count, radiance) in lights.areas.lamps() {
            let power: f32 = lights.clusters[start..start + count].iter().map(|light| light.power).sum();
            let area = if power > 0.0 { SEEN_AREA * power / radiance } else { 0.0 };
            rows.push(row(weights[start..start + count].iter().sum(), area));
            start += count;
        }
        rows.extend(weights[first..].iter().map(|&weight| row(weight, 0.0)));
        (total[0] > 0.0).then(|| Self { choice, discrete, sources: Table::new(rows), aim, scene, lights })
    }

    /// Rays, from numbers for the light, for the point on it or the direction to it, and for the aim.
    #[inline(never)]
    pub fn sample<S: Simd>(&self, &[[mut u, _], place, aim]: &[[Floats<S>; 2]; 3], active: Mask<S>) -> Emissions<S> {
        outlined!(active.simd(), {
            let (simd, lights) = (active.simd(), &*self.lights);
            let (light, probability) = self.choice.sample(Uints::splat(simd, 0), &mut u, active);
            let (zero, source) = (Vectors::zero(simd), light + lights.sources[0] - lights.first_point);
            let mut rays = Emissions { origin: zero, direction: zero, power: zero, source };
            let (lamp, local) = (light.below(lights.first_point), light.below(lights.clusters.len() as u32));
            if (active & lamp).any() {
                self.leave_lamps(&mut rays, light, [place, aim], active & lamp);
            }
            if (active & local & !lamp).any() {
                self.leave_points(&mut rays, light - lights.first_point, aim, active & local & !lamp);
            }
            if (active & !local).any() {
                self.leave_distant(&mut rays, [place, aim], active & !local);
            }
            Emissions { power: rays.power * (1.0 / probability), ..rays }
        })
    }

    #[inline(always)]
    fn leave_lamps<S: Simd>(
        &self,
        rays: &mut Emissions<S>,
        light: Uints<S>,
        [place, [mut u, v]]: [[Floats<S>; 2]; 2],
        active: Mask<S>,
    ) {
        let at = self.lights.areas.sample_origins(light, place, active);
        let targets = self.aim.pick(&mut u, Ball::around(self.scene));
        let aimed = targets.direction(at.position, [u, v]);
        let back = u.bernoulli(at.two_sided.select(u.constant(0.5), 0.0));
        let free = Frames::around(back.select(-at.normal, at.normal)).to_world(cosine_direction([u, v]));
        let direction = targets.aimed.select(aimed, free).normalize();
        let signed = direction.dot(at.normal);
        let cos = at.two_sided.select(signed.abs(), signed.max(0.0));
        let own = at.two_sided.select(0.5 * cos, cos) * (self.aim.unaimed / PI);
        let pdf = own + self.aim.pdf(at.position, direction, Some(&targets));
        let origin = at.normal.mul_add((8.0 * at.error).copysign(signed), at.position);
        rays.replace(active, [origin, direction, cos.above(0.0).select(at.intensity * (cos / pdf), Vec3A::ZERO)]);
        rays.source = active.select(at.lamp, rays.source);
    }

    #[inline(always)]
    fn leave_points<S: Simd>(
        &self,
        rays: &mut Emissions<S>,
        index: Uints<S>,
        [mut u, v]: [Floats<S>; 2],
        active: Mask<S>,
    ) {
        let (at, targets) = (self.lights.points.gather(index), self.aim.pick(&mut u, Ball::around(self.scene)));
        let axis = (!at.axis.is_zero()).select(at.axis, Vec3A::Z);
        let free = Frames::around(axis).to_world(uniform_direction([u, v], at.depth));
        let direction = targets.aimed.select(targets.direction(at.position, [u, v]), free).normalize();
        let pdf = self.aim.unaimed / TAU / at.depth + self.aim.pdf(at.position, direction, Some(&targets));
        // As for shadow rays, a surface that the point lies in does not hide it.
        let origin = direction.mul_add(at.position.abs().max_element().mul_add(1e-5, 1e-30), at.position);
        rays.replace(active, [origin, direction, at.intensity(direction, active) * (1.0 / pdf)]);
    }

    #[inline(always)]
    fn leave_distant<S: Simd>(
        &self,
        rays: &mut Emissions<S>,
        [place, [mut u, v]]: [[Floats<S>; 2]; 2],
        active: Mask<S>,
    ) {
        let (zero, whole) = (Vectors::zero(active.simd()), Ball::around(self.scene));
        let drawn = self.sample_distant(rays.source, place, active);
        let targets = self.aim.pick(&mut u, whole);
        let point = targets.point(drawn.wi, [u, v]);
        let pdf = drawn.pdf * self.aim.parallel_pdf([point, drawn.wi], whole, Some(&targets));
        // They start just outside the scene's box, since from farther off they would be coarsely placed.
        let (offset, half) = (point - whole.center, zero + (self.scene.size() * 0.5 + 1e-3 * whole.radius));
        let farthest = offset.abs().element_sum() + 2.0 * whole.radius;
        let mut exit = farthest;
        for [wi, offset, half] in
            [[drawn.wi.x, offset.x, half.x], [drawn.wi.y, offset.y, half.y], [drawn.wi.z, offset.z, half.z]]
        {
            exit = exit.min((half - offset * wi.signum()) / wi.abs().max(1e-20));
        }
        let power = drawn.pdf.above(0.0).select(drawn.radiance * (1.0 / pdf), Vec3A::ZERO);
        rays.replace(active, [drawn.wi.mul_add(exit.max(-farthest), point), -drawn.wi, power]);
    }

    #[inline(always)]
    fn sample_distant<S: Simd>(&self, source: Uints<S>, square: [Floats<S>; 2], active: Mask<S>) -> LightSamples<S> {
        let zero = Vectors::zero(active.simd());
        let (mut drawn, anywhere) = (LightSamples::distant(zero, zero, zero.x), Receivers::matte(zero, zero));
        for (index, light) in (self.lights.sources[1]..).zip(&self.lights.distant) {
            let lanes = active & source.is(index);
            if lanes.any() {
                drawn.replace(lanes, &light.sample(&anywhere, square, lanes), zero.x.constant(1.0));
            }
        }
        drawn
    }

    /// For the light of a `source` that comes to `position` from this distance along `wi`.
    #[inline(never)]
    pub fn arrivals<S: Simd>(
        &self,
        &source: &Uints<S>,
        &[position, wi]: &[Vectors<S>; 2],
        &distance: &Floats<S>,
        active: Mask<S>,
    ) -> Arrivals<S> {
        outlined!(active.simd(), {
            let ([probability, area], [points, distant]) = (self.sources.gather(source), self.lights.sources);
            let (local, falloff) = (active & source.below(distant), 1.0 / distance.squared());
            let (mut density, mut solid_angle) = (area, local.select((area * falloff).min(TAU), 0.0));
            if local.any() {
                let (mut depth, point) = (area.constant(1.0), local & !source.below(points));
                if point.any() {
                    depth = point.select(self.lights.points.gather(source - points).depth, depth);
                }
                let aimed = self.aim.pdf(wi.mul_add(distance, position), -wi, None);
                density = (self.aim.unaimed / TAU / depth + aimed) * falloff;
            }
            for (index, light) in (distant..).zip(&self.lights.distant) {
                let lanes = active & source.is(index);
                if lanes.any() {
                    let (_, pdf) = light.eval(&Receivers::matte(position, Vectors::zero(wi.simd())), wi, lanes);
                    let across = self.aim.parallel_pdf([position, wi], Ball::around(self.scene), None);
                    density = lanes.select(across, density);
                    if !light.is_discrete() {
                        solid_angle = lanes.select(1.0 / pdf.max(1e-18), solid_angle);
                    }
                }
            }
            Arrivals { density: density * probability, solid_angle }
        })
    }

    /// What is left at this distance of the light of sources that have a range.
    #[inline(always)]
    pub fn fade<S: Simd>(&self, source: Uints<S>, distance: Floats<S>) -> Floats<S> {
        let [points, distant] = self.lights.sources;
        let point = source.below(distant) & !source.below(points);
        if point.any() {
            point.select(self.lights.points.gather(source - points).fade(distance), 1.0)
        } else {
            distance.constant(1.0)
        }
    }

    /// Picks sources that no ray can hit, of which the scene must have one. Also returns their probabilities.
    #[inline(always)]
    pub fn pick_discrete<S: Simd>(&self, mut u: Floats<S>, active: Mask<S>) -> (Uints<S>, Floats<S>) {
        let (step, probability) = self.discrete.sample(Uints::splat(active.simd(), 0), &mut u, active);
        (step + self.lights.sources[0], probability)
    }

    /// The directions to such sources, and the irradiance from them.
    #[inline(never)]
    pub fn toward_discrete<S: Simd>(&self, &source: &Uints<S>, from: &Vectors<S>, active: Mask<S>) -> LightSamples<S> {
        outlined!(active.simd(), {
            let ([points, distant], one) = (self.lights.sources, from.x.constant(1.0));
            let (mut drawn, point) = (self.sample_distant(source, [one; 2], active), active & source.below(distant));
            if point.any() {
                drawn.replace(point, &self.lights.points.sample(source - points, from, point), one);
            }
            drawn
        })
    }
}

impl<S: Simd> Emissions<S> {
    #[inline(always)]
    fn replace(&mut self, mask: Mask<S>, [origin, direction, power]: [Vectors<S>; 3]) {
        self.origin = mask.select(origin, self.origin);
        self.direction = mask.select(direction, self.direction);
        self.power = mask.select(power, self.power);
    }
}
