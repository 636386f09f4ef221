//! Rays aimed at balls: in a cone from a point, or through a disk from infinitely far away.

use std::f32::consts::{PI, TAU};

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
    targets: Vec<(Ball, f32)>,
    pub unaimed: f32,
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
        let mut targets: Vec<_> = targets.into_iter().filter(sound).collect();
        let total = unaimed + targets.iter().map(|(_, weight)| weight).sum::<f32>();
        targets.iter_mut().for_each(|(_, weight)| *weight /= total);
        Self { targets, unaimed: unaimed / total }
    }

    /// Stretches `u` back over [0, 1). Lanes that are not aimed get the ball `rest`.
    #[inline(always)]
    pub fn pick<S: Simd>(&self, u: &mut Floats<S>, rest: Ball) -> Targets<S> {
        let (simd, drawn, mut start) = (u.simd(), *u, self.unaimed);
        let (mut center, mut radius) = (Vectors::splat(simd, rest.center), u.constant(rest.radius));
        let mut index = Uints::splat(simd, u32::MAX);
        *u = drawn * start.recip();
        for (place, &(ball, share)) in (0..).zip(&self.targets) {
            let before = drawn.below(start);
            (center, radius) = (before.select(center, ball.center), before.select(radius, ball.radius));
            (index, *u) = (before.select(index, place), before.select(*u, (drawn - start) * share.recip()));
            start += share;
        }
        *u = u.min(BELOW_ONE);
        Targets { aimed: !index.is(u32::MAX), index, center, radius }
    }

    /// The aimed rays' density per solid angle. Rays count for the target that they were `drawn` at, whatever the rounding.
    #[inline(always)]
    pub fn pdf<S: Simd>(&self, origin: Vectors<S>, direction: Vectors<S>, drawn: &Targets<S>) -> Floats<S> {
        let mut pdf = origin.x.constant(0.0);
        for (place, &(ball, share)) in (0..).zip(&self.targets) {
            let offset = -(origin - ball.center);
            let cones = Cones::new(offset, pdf.constant(ball.radius));
            let meets = passes(offset, direction, ball) & offset.dot(direction).above(0.0) | !cones.outside();
            pdf = pdf + (meets | drawn.index.is(place)).select(share / TAU / cones.depth(), 0.0);
        }
        pdf
    }

    /// The same within a factor of two and with no division, which is enough for MIS.
    #[inline(always)]
    pub fn rough_pdf<S: Simd>(&self, origin: Vectors<S>, direction: Vectors<S>) -> Floats<S> {
        let mut pdf = origin.x.constant(0.0);
        for &(ball, share) in &self.targets {
            let (offset, area) = (origin - ball.center, PI * ball.radius * ball.radius);
            let density = offset.length_squared().mul_add(share / area, -0.375 * share / PI);
            let inside = offset.length_squared().below(ball.radius * ball.radius);
            let meets = passes(offset, direction, ball) & offset.dot(direction).below(0.0);
            pdf = pdf + inside.select(pdf.constant(0.25 * share / PI), meets.select(density, 0.0));
        }
        pdf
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
        for (place, &(ball, share)) in (0..).zip(&self.targets) {
            let meets = passes(point - ball.center, direction, ball);
            let meets = if let Some(drawn) = drawn { meets | drawn.index.is(place) } else { meets };
            pdf = meets.select(pdf + share / (PI * ball.radius * ball.radius), pdf);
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

/// Whether lines that are `offset` from a ball's center pass through it.
#[inline(always)]
fn passes<S: Simd>(offset: Vectors<S>, direction: Vectors<S>, ball: Ball) -> Mask<S> {
    offset.cross(direction).length_squared().below(ball.radius * ball.radius)
}
