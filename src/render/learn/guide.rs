//! A learned distribution of directions: eight lobes, one in each SIMD lane.
//!
//! Directions are projected stereographically on a plane. There each lobe is a Student t with four degrees of freedom,
//! whose tails forgive a poor fit and need no exponential. Its full covariance can follow a slit, and its centre moves
//! linearly with the position, which learns parallax and focusing alike (compare Dodik et al. 2022).

use std::f32::consts::{PI, TAU};

use fearless_simd::{f32x8, prelude::*};
use glam::{Vec2, Vec3A};

use crate::geometry::{Frame, sin_cos_turns};
use crate::simd::pick_lane;

pub(super) const LOBES: usize = 8;

/// One lobe, in the plane.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lobe {
    pub share: f32,
    /// At the pivot.
    pub center: Vec2,
    /// How each coordinate of the centre changes with the position.
    pub slopes: [Vec3A; 2],
    /// The scale matrix: xx, xy and yy.
    pub spread: [f32; 3],
}

#[derive(Clone, Debug)]
#[repr(align(32))]
pub(in crate::render) struct Guide {
    center: [[f32; LOBES]; 2],
    slopes: [[[f32; LOBES]; 3]; 2],
    /// The lower triangle that takes an offset from the centre to one whose density is ∝ (1 + |z|²)⁻³.
    whitening: [[f32; LOBES]; 3],
    /// Each lobe's share times its density at the centre.
    peak: [f32; LOBES],
    shares: [f32; LOBES],
    pub(super) pivot: Vec3A,
    frame: Frame,
}

impl Guide {
    /// Broad lobes over the hemisphere about `axis`.
    pub(super) fn new(axis: Vec3A) -> Self {
        let zero = [0.0; LOBES];
        let (center, slopes, whitening) = ([zero; 2], [[zero; 3]; 2], [zero; 3]);
        let mut guide = Self {
            center,
            slopes,
            whitening,
            peak: zero,
            shares: zero,
            pivot: Vec3A::ZERO,
            frame: Frame::around(axis),
        };
        for lane in 0..LOBES {
            let center = Vec2::from_angle(lane as f32 * TAU / 7.0) * if lane == 7 { 0.0 } else { 0.55 };
            guide.set(
                lane,
                &Lobe { share: 1.0 / LOBES as f32, center, slopes: [Vec3A::ZERO; 2], spread: [0.03, 0.0, 0.03] },
            );
        }
        guide
    }

    pub(super) fn set(&mut self, lane: usize, lobe: &Lobe) {
        let [xx, xy, yy] = lobe.spread;
        let (first, second) = (0.5 / xx.sqrt(), 0.5 / (yy - xy * xy / xx).max(1e-4 * yy).sqrt());
        for (row, value) in self.whitening.iter_mut().zip([first, -second * xy / xx, second]) {
            row[lane] = value;
        }
        for coordinate in 0..2 {
            self.center[coordinate][lane] = lobe.center[coordinate];
            (0..3).for_each(|axis| self.slopes[coordinate][axis][lane] = lobe.slopes[coordinate][axis]);
        }
        (self.shares[lane], self.peak[lane]) = (lobe.share, lobe.share * first * second * 2.0 / PI);
    }

    pub(super) fn lobe(&self, lane: usize) -> Lobe {
        let [a, b, c] = self.whitening.map(|row| row[lane]);
        let xx = 0.25 / (a * a);
        let xy = -b / c * xx;
        Lobe {
            share: self.shares[lane],
            center: Vec2::new(self.center[0][lane], self.center[1][lane]),
            slopes: self.slopes.each_ref().map(|[x, y, z]| Vec3A::new(x[lane], y[lane], z[lane])),
            spread: [xx, xy, 0.25 / (c * c) + xy * xy / xx],
        }
    }

    /// A direction's point of the plane, and the area there for a unit of solid angle.
    #[inline(always)]
    pub(super) fn project(&self, wi: Vec3A) -> (Vec2, f32) {
        let scale = 1.0 / (1.0 + wi.dot(self.frame.normal)).max(1e-4);
        (Vec2::new(wi.dot(self.frame.tangent), wi.dot(self.frame.bitangent)) * scale, scale * scale)
    }

    #[inline(always)]
    fn center_at<S: Simd>(&self, simd: S, coordinate: usize, offset: Vec3A) -> f32x8<S> {
        let [x, y, z] = &self.slopes[coordinate];
        let center =
            f32x8::load_array_ref(simd, x).mul_add(offset.x, f32x8::load_array_ref(simd, &self.center[coordinate]));
        f32x8::load_array_ref(simd, z).mul_add(offset.z, f32x8::load_array_ref(simd, y).mul_add(offset.y, center))
    }

    /// Each lobe's part of the density in the plane, its 1 / (1 + |z|²), and the point's offset from its centre.
    #[inline(always)]
    pub(super) fn parts<S: Simd>(&self, simd: S, offset: Vec3A, point: Vec2) -> [f32x8<S>; 4] {
        let (dx, dy) = (-self.center_at(simd, 0, offset) + point.x, -self.center_at(simd, 1, offset) + point.y);
        let [a, b, c] = &self.whitening;
        let first = f32x8::load_array_ref(simd, a) * dx;
        let second = f32x8::load_array_ref(simd, b).mul_add(dx, f32x8::load_array_ref(simd, c) * dy);
        let nearness = first.mul_add(first, second.mul_add(second, 1.0)).recip();
        [f32x8::load_array_ref(simd, &self.peak) * nearness * (nearness * nearness), nearness, dx, dy]
    }

    #[inline(always)]
    pub fn pdf<S: Simd>(&self, simd: S, position: Vec3A, wi: Vec3A) -> f32 {
        let (point, area) = self.project(wi);
        self.parts(simd, position - self.pivot, point)[0].reduce_sum() * area
    }

    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, position: Vec3A, [mut u, v]: [f32; 2]) -> Option<Vec3A> {
        let (lane, _) = pick_lane(f32x8::load_array_ref(simd, &self.shares), &mut u)?;
        let offset = position - self.pivot;
        let (radius, (sin, cos)) = ((1.0 / (1.0 - u).sqrt() - 1.0).sqrt(), sin_cos_turns(v));
        let dx = radius * cos / self.whitening[0][lane];
        let dy = (radius * sin - self.whitening[1][lane] * dx) / self.whitening[2][lane];
        let point = Vec2::new(self.center_at(simd, 0, offset)[lane] + dx, self.center_at(simd, 1, offset)[lane] + dy);
        let scale = 2.0 / (1.0 + point.length_squared());
        Some(self.frame.to_world(Vec3A::new(point.x * scale, point.y * scale, scale - 1.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mc::{Directions, Proposal, Sample, Uniforms, chi_square};
    use crate::simd::{Level, dispatch};

    /// A guide that is sampled at one position and evaluated at another.
    struct Seen(Guide, [Vec3A; 2]);

    impl Proposal for Seen {
        type Point = Vec3A;
        type Density = f32;
        type Source = Uniforms;

        fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
            let x = dispatch!(Level::new(), simd => self.0.sample(simd, self.1[0], source.square))?;
            Some(Sample { x, pdf: self.pdf(&x) })
        }

        fn pdf(&self, wi: &Vec3A) -> f32 {
            dispatch!(Level::new(), simd => self.0.pdf(simd, self.1[1], *wi))
        }
    }

    #[test]
    fn it_draws_its_own_pdf_and_not_that_of_a_point_nearby() {
        let mut guide = Guide::new(Vec3A::Y);
        let slopes = [Vec3A::new(0.2, 0.0, -0.1), Vec3A::new(0.0, 0.3, 0.1)];
        guide.set(2, &Lobe { share: 0.125, center: Vec2::new(0.3, -0.2), slopes, spread: [0.01, 0.006, 0.005] });
        let passes =
            |elsewhere| chi_square(&Seen(guide.clone(), [Vec3A::ONE, elsewhere]), &Directions, 200_000, 0).passes(1);
        assert!(passes(Vec3A::ONE) && !passes(Vec3A::splat(1.1)));
    }
}
