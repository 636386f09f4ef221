//! Rays aimed at balls: in a cone from a point, or through a disk from infinitely far away.

use std::f32::consts::{FRAC_1_PI, PI, TAU};

use glam::Vec3A;

use super::round::Cones;
use crate::bsdf::{polar, uniform_direction};
use crate::geometry::{Bounds, Frames};
use crate::simd::{BELOW_ONE, Floats, Mask, Real, Simd, Uints, Vectors};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ball {
    pub center: Vec3A,
    pub radius: f32,
}

impl Ball {
    pub fn around(bounds: Bounds) -> Self {
        Self { center: bounds.center(), radius: bounds.size().length() * 0.5 }
    }

    pub fn bounds(self) -> Bounds {
        Bounds { min: self.center - self.radius, max: self.center + self.radius }
    }
}

/// A mixture of targets. What their shares leave of 1 goes to rays that are not aimed, so that all can be drawn.
#[derive(Clone, Debug)]
pub(crate) struct Aim {
    targets: Vec<Target>,
    pub unaimed: f32,
}

/// With the reciprocals of its share and of its squared radius, since each ray is tested against all.
#[derive(Clone, Copy, Debug)]
struct Target {
    ball: Ball,
    share: f32,
    per_share: f32,
    per_radius2: f32,
}

/// The target that each lane has drawn.
pub(crate) struct Targets<S: Simd> {
    pub aimed: Mask<S>,
    index: Uints<S>,
    center: Vectors<S>,
    radius: Floats<S>,
}

impl Aim {
    /// From weights of any sum. Balls without a finite size are left out.
    pub fn new(targets: impl IntoIterator<Item = (Ball, f32)>, unaimed: f32) -> Self {
        let sound = |(ball, weight): &(Ball, f32)| ball.radius.powi(2).is_normal() && *weight > 0.0;
        let targets: Vec<_> = targets.into_iter().filter(sound).collect();
        let total = unaimed + targets.iter().map(|(_, weight)| weight).sum::<f32>();
        let target = |(ball, weight): (Ball, f32)| Target {
            ball,
            share: weight / total,
            per_share: total / weight,
            per_radius2: ball.radius.powi(-2),
        };
        Self { targets: targets.into_iter().map(target).collect(), unaimed: unaimed / total }
    }

    /// Stretches `u` back over [0, 1). Lanes that are not aimed get the ball `rest`.
    #[inline(always)]
    pub fn pick<S: Simd>(&self, u: &mut Floats<S>, rest: Ball) -> Targets<S> {
        let (simd, drawn, mut start) = (u.simd(), *u, self.unaimed);
        let (mut center, mut radius) = (Vectors::splat(simd, rest.center), u.constant(rest.radius));
        let mut index = Uints::splat(simd, u32::MAX);
        *u = drawn * start.recip();
        for (place, &Target { ball, share, per_share, .. }) in (0..).zip(&self.targets) {
            let before = drawn.below(start);
            (center, radius) = (before.select(center, ball.center), before.select(radius, ball.radius));
            (index, *u) = (before.select(index, place), before.select(*u, (drawn - start) * per_share));
            start += share;
        }
        *u = u.min(BELOW_ONE);
        Targets { aimed: !index.is(u32::MAX), index, center, radius }
    }

    /// The aimed rays' density per solid angle. Rays count for any target that they were `drawn` at, whatever the rounding.
    #[inline(always)]
    pub fn pdf<S: Simd>(&self, origin: Vectors<S>, direction: Vectors<S>, drawn: Option<&Targets<S>>) -> Floats<S> {
        let mut pdf = origin.x.constant(0.0);
        for (place, target) in (0..).zip(&self.targets) {
            let (along, across2) = target.pass(origin, direction);
            // One over the squared sine of the cone's half angle, and one over its versine, without a division.
            let cosecant2 = (along * along).mul_add(target.per_radius2, across2).min(1e18);
            let (inside, sharpness) =
                (!cosecant2.above(1.0), cosecant2 + cosecant2.mul_add(cosecant2, -cosecant2).sqrt());
            let meets = across2.below(1.0) & along.above(0.0) | inside;
            let meets = if let Some(drawn) = drawn { meets | drawn.index.is(place) } else { meets };
            pdf = meets.select(inside.select(pdf.constant(0.5), sharpness).mul_add(target.share, pdf), pdf);
        }
        pdf * (1.0 / TAU)
    }

    /// The density per area of parallel lines, where those that are not aimed pass through `rest`.
    #[inline(always)]
    pub fn parallel_pdf<S: Simd>(
        &self,
        [point, direction]: [Vectors<S>; 2],
        rest: Ball,
        drawn: Option<&Targets<S>>,
    ) -> Floats<S> {
        let mut pdf = point.x.constant(self.unaimed / (PI * rest.radius * rest.radius));
        for (place, target) in (0..).zip(&self.targets) {
            let meets = target.pass(point, direction).1.below(1.0);
            let meets = if let Some(drawn) = drawn { meets | drawn.index.is(place) } else { meets };
            pdf = meets.select(pdf + target.share * target.per_radius2 * FRAC_1_PI, pdf);
        }
        pdf
    }
}

impl<S: Simd> Targets<S> {
    #[inline(always)]
    pub fn direction(&self, origin: Vectors<S>, square: [Floats<S>; 2]) -> Vectors<S> {
        let cones = Cones::new(self.center - origin, self.radius);
        let axis = cones.outside().select((self.center - origin).normalize(), Vec3A::Z);
        Frames::around(axis).to_world(uniform_direction(square, cones.depth()))
    }

    /// Points of the disks that face `direction`.
    #[inline(always)]
    pub fn point(&self, direction: Vectors<S>, [u, v]: [Floats<S>; 2]) -> Vectors<S> {
        self.center + Frames::around(direction).to_world(polar(u.sqrt() * self.radius, u.constant(0.0), v))
    }
}

impl Target {
    /// How far along lines their points nearest to its center lie, and their squared distances from it in radii.
    #[inline(always)]
    fn pass<S: Simd>(&self, point: Vectors<S>, direction: Vectors<S>) -> (Floats<S>, Floats<S>) {
        let offset = point - self.ball.center;
        let along = -offset.dot(direction);
        (along, direction.mul_add(along, offset).length_squared() * self.per_radius2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{LANES, Level, dispatch};

    #[test]
    fn the_density_toward_one_ball_is_its_share_over_its_solid_angle_from_inside_and_from_afar() {
        let aim = Aim::new([(Ball { center: Vec3A::ZERO, radius: 2.0 }, 3.0)], 1.0);
        dispatch!(Level::new(), simd => for distance in [0.0, 1.9, 2.001, 3.0, 50.0, 2e4_f32] {
            let versine = if distance < 2.0 { 2.0 } else { 1.0 - (1.0 - 4.0 / f64::from(distance).powi(2)).sqrt() };
            let origin = Vectors::splat(simd, Vec3A::X * distance);
            let [toward, away] = [-Vec3A::X, Vec3A::X].map(|way| aim.pdf(origin, Vectors::splat(simd, way), None)[LANES - 1]);
            assert!((f64::from(toward * TAU) * versine / 0.75 - 1.0).abs() < 1e-4, "{distance}: {toward}");
            assert_eq!(away, if distance < 2.0 { toward } else { 0.0 });
        });
    }
}
