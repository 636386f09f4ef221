//! Point lights, with or without a cone.

use std::f32::consts::PI;

use glam::Vec3A;

use super::sample::LightSamples;
use super::tree::Cluster;
use crate::bsdf::Rgb;
use crate::geometry::Bounds;
use crate::simd::{Floats, Mask, Real, Simd, Table, Uints, Vectors, outlined};

#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub position: Vec3A,
    pub intensity: Rgb,
    pub spot: Option<Spot>,
}

/// A point light's cone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub direction: Vec3A,
    /// Half angles in radians: full strength within the first, none beyond the second.
    pub angles: [f32; 2],
    /// Whether it fades as glTF has it, rather than linearly in the angle.
    pub smooth: bool,
}

impl Point {
    pub(super) fn cluster(&self) -> Cluster {
        // As a ball of this power, it is equally bright.
        let power = self.intensity.abs().element_sum() / 3.0 * PI;
        let facing = self.spot.filter(|spot| spot.angles[1] < PI / 2.0).map_or(Vec3A::ZERO, |spot| spot.direction);
        Cluster { bounds: Bounds::of([self.position]), power, facing, thickness: 0.0 }
    }

    /// Its row of the table that [`Points::gather`] reads.
    pub(super) fn row(&self) -> [f32; 16] {
        let (axis, ramp) = match self.spot {
            None => (Vec3A::ZERO, [0.0; 3]),
            Some(Spot { direction, angles: [inner, outer], smooth: true }) => {
                (direction, [outer.cos(), (inner.cos() - outer.cos()).max(1e-3), 1.0])
            }
            Some(Spot { direction, angles: [inner, outer], smooth: false }) => {
                (direction, [outer, (outer - inner).max(1e-6), 0.0])
            }
        };
        Table::row(&[&self.position.to_array(), &self.intensity.to_array(), &axis.to_array(), &ramp])
    }
}

/// A [`Point`] in each lane.
pub(super) struct Points<S: Simd> {
    pub position: Vectors<S>,
    peak: Vectors<S>,
    /// Zero where there is no cone.
    axis: Vectors<S>,
    /// Where the light begins, and how much further in it is full: in the cosine if `smooth`, or else in the angle.
    rim: Floats<S>,
    width: Floats<S>,
    smooth: Mask<S>,
}

impl<S: Simd> Points<S> {
    #[inline(always)]
    pub fn gather(table: &Table, index: Uints<S>) -> Self {
        let row: [_; 12] = table.gather(index);
        let (position, peak, axis) = (Vectors::at(&row, 0), Vectors::at(&row, 3), Vectors::at(&row, 6));
        Self { position, peak, axis, rim: row[9], width: row[10], smooth: row[11].above(0.0) }
    }

    /// Power per solid angle.
    #[inline(always)]
    pub fn intensity(&self, outward: Vectors<S>) -> Vectors<S> {
        let spot = !self.axis.is_zero();
        if !spot.any() {
            return self.peak;
        }
        let cos = self.axis.dot(outward);
        let angle = self.axis.cross(outward).length_squared().sqrt().atan2(cos);
        let ramp = (self.smooth.select(cos - self.rim, self.rim - angle) / self.width).max(0.0).min(1.0);
        self.peak * spot.select(self.smooth.select(ramp.squared(), ramp), 1.0)
    }

    #[inline(never)]
    pub fn sample(table: &Table, index: Uints<S>, from: &Vectors<S>, active: Mask<S>) -> LightSamples<S> {
        outlined!(active.simd(), {
            let points = Self::gather(table, index);
            let offset = points.position - *from;
            let distance = offset.length_squared().sqrt();
            let wi = offset * (1.0 / distance);
            let radiance = points.intensity(-wi) * (1.0 / distance.squared());
            let pdf = radiance.element_sum().is_finite().select(distance.constant(1.0), 0.0);
            LightSamples { wi, reach: distance * (1.0 - 1e-4), radiance, pdf, discrete: active }
        })
    }
}
